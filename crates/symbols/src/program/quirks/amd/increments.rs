//! The counter of a `for` loop, where the scheduler has moved its increment ahead of the end of the loop's body.
//!
//! LLVM then gives the rest of the body the next turn's value. A step of 1 is taken back. Any other may stand for several
//! turns of an unrolled loop, so the counter is optimized out there.

use std::sync::PoisonError;

use lanedb_amdgcn::{Effect, Outline, Output};
use lanedb_machine::{FileAddress, Register};

use super::{lane_of, read};
use crate::code::amd;
use crate::dwarf::quirks::amd::is_optimized;
use crate::location::Op;
use crate::program::function::Function;
use crate::program::variable::Variable;
use crate::source::LineRow;
use crate::tokens::tokenize;

/// How many bytes of code are looked through on each side.
const REACH: u64 = 2048;

#[derive(Clone, Copy)]
pub(crate) struct EarlyIncrement {
    /// The constant that it adds, if it is that simple.
    step: Option<i32>,
}

/// What to take for `ops` at `pc`, if they give the value that `variable` will have in its loop's next turn.
pub(super) fn before_increment(variable: &Variable, ops: &[Op], pc: u64) -> Option<Vec<Op>> {
    let &Op::Register(register) = ops.first().filter(|_| !computes(ops))? else { return None };
    let known = || variable.0.object.early_increments().lock().unwrap_or_else(PoisonError::into_inner);
    let key = (variable.0.die().id(), pc);
    let earlier = known().get(&key).copied();
    let increment = earlier.unwrap_or_else(|| early_increment(variable, register, pc));
    known().insert(key, increment);
    Some(match increment?.step.filter(|step| matches!(step, -1 | 1) && variable.ty().size() == Some(4)) {
        Some(step) => {
            let undo = [read(4), Op::AddConstant(i64::from(-step).cast_unsigned()), Op::StackValue];
            lane_of(register).into_iter().chain(undo).collect()
        }
        None => Vec::new(),
    })
}

fn early_increment(variable: &Variable, register: Register, pc: u64) -> Option<EarlyIncrement> {
    let object = &variable.0.object;
    let code = object.scopes_at(pc).first().filter(|outermost| is_optimized(**outermost))?.ranges().next()?;
    let start = object.line_at(FileAddress(pc.saturating_sub(REACH).max(code.start)))?.range.start.0;
    let instructions = amd::instructions(object.elf(), start..(pc + REACH).min(code.end))?;
    let (before, after) = instructions.split_at(instructions.partition_point(|it| it.address < pc));
    let is_branch = |it: &&Outline| matches!(it.effect, Effect::Branch { .. });
    let setting = |it: &Outline| Some((it.address, it.outputs.iter().flatten().find(|it| sets(it, register))?.step));

    // The register is set once between the branches around `pc`, and the second of those is the loop's.
    let (increment, step) = before.iter().rev().take_while(|it| !is_branch(it)).find_map(setting)?;
    let latch = after.iter().find(|it| is_branch(it) || setting(it).is_some()).filter(is_branch)?;
    let header = object.line_at(FileAddress(increment))?;
    let function = Function::new(object, variable.0.die().ancestors().find(|die| die.is_function())?);
    let is_in_header = |at| function.source_at(FileAddress(at)).is_some_and(|line| line == header.source());
    let is_early = is_in_header(latch.address) && !is_in_header(pc) && is_third_clause(&header, variable)?;
    is_early.then_some(EarlyIncrement { step })
}

/// Whether a location does more than to name registers, or one lane of them.
fn computes(ops: &[Op]) -> bool {
    ops.iter().any(|op| matches!(op, Op::StackValue | Op::InSpace))
}

/// `register` has the number that DWARF gives it, which for a vector register depends on the wave's width.
fn sets(output: &Output, register: Register) -> bool {
    let (is_vector, number) = match register.0 as usize {
        number @ 32..96 => (false, number - 32),
        number @ 1088..1130 => (false, number - 1024),
        number @ 1536..2048 => (true, number - 1536),
        number @ 2560..3072 => (true, number - 2560),
        _ => return false,
    };
    output.is_vector == is_vector && output.numbers.contains(&number)
}

/// Whether `row` is of the third clause of a `for`, and that names `variable`.
fn is_third_clause(row: &LineRow, variable: &Variable) -> Option<bool> {
    let bytes = row.file.as_compiled(variable.0.object.built())?;
    let line = bytes.split(|&byte| byte == b'\n').nth(row.line.checked_sub(1)? as usize)?;
    let (whole, start) = (String::from_utf8_lossy(line), String::from_utf8_lossy(line.get(..row.column as usize)?));
    let (tokens, read) = (tokenize(&whole).0, tokenize(&start).0.len());
    let keyword = tokens.get(..read)?.iter().rposition(|token| token.text == "for")?;
    let mut depth = 0;
    let header = tokens[keyword + 1..].iter().take_while(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth > 0
    });
    let header = &tokens[..keyword + 1 + header.count()];
    let clause = keyword + header[keyword..].iter().rposition(|token| token.text == ";")? + 1;
    Some((clause + 1..=header.len()).contains(&read) && header[clause..].iter().any(|it| it.text == variable.name()))
}
