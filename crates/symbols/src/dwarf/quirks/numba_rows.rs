//! Numba's line tables.
//!
//! Beside the code of a line, Numba emits bookkeeping: it copies between the versions of a variable where paths are
//! about to meet, zeroes variables after their last use, and jumps. That code carries the line of some other statement,
//! often the one where the paths meet. So a line's rows also lie on paths that don't run it, and may start before the
//! paths have met. This starts a row at each basic block, and leaves as statements only those that do their line's work.

use std::ops::Range;

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind};
use rustc_hash::FxHashMap;

use crate::code::stack_stores::{self, Source, Step, Store};
use crate::code::x86::{self, stack_operand};
use crate::dwarf::{DebugInfo, Die, Row, Unit};
use crate::names::numba::{is_wrapper_name, source_name};

/// How sure it is that a row is its line's own work, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    None,
    /// It zeroes a variable that its line defines, which either assigns 0 or deletes it.
    Zeroes,
    /// It computes something, or assigns to a variable that its line defines.
    Works,
}

pub(super) fn fix_rows(rows: &mut Vec<Row>, unit: &Unit, debug: &DebugInfo) {
    let is_wrapper = |die: &Die| die.linkage_name().is_some_and(|name| is_wrapper_name(&name));
    for function in unit.entries(debug).filter(|die| die.tag() == gimli::DW_TAG_subprogram && !is_wrapper(die)) {
        let Some(range) = function.ranges().next() else { continue };
        let index = |address| {
            rows.partition_point(|row| row.address < address || (row.address == address && row.ends_sequence))
        };
        let own = index(range.start)..index(range.end - 1);
        if let Some(fixed) = function_rows(function, range, &rows[own.clone()]) {
            rows.splice(own, fixed);
        }
    }
}

fn function_rows(function: Die, range: Range<u64>, stated: &[Row]) -> Option<Vec<Row>> {
    let code = x86::instructions(function.debug.elf(), range.clone())?;
    let steps = stack_stores::steps(&code)?;
    let mut rows = stated.to_vec();
    for &address in x86::flow_graph(&code).block_starts() {
        let row = stated[..stated.partition_point(|row| row.address <= address)].last()?;
        rows.extend((row.address < address && !row.ends_sequence).then_some(Row {
            address,
            ends_prologue: false,
            ..*row
        }));
    }
    rows.sort_by_key(|row| row.address);

    let definitions = definitions(function, &steps);
    let evidence = |line: u32, index: usize| match steps[index].store {
        _ if !is_bookkeeping(&code[index]) => Evidence::Works,
        Some(store) if definitions.get(&store.slot.start.1) == Some(&line) => {
            if store.source == Source::Zero {
                Evidence::Zeroes
            } else {
                Evidence::Works
            }
        }
        _ => Evidence::None,
    };
    let index = |address| steps.partition_point(|step| step.address < address);
    let ends = rows.iter().skip(1).map(|row| row.address).chain([range.end]);
    let of_row = |(row, end): (&Row, u64)| (index(row.address)..index(end)).map(|at| evidence(row.line, at)).max();
    let of_rows: Vec<_> = rows.iter().zip(ends).map(of_row).collect();
    let mut best = FxHashMap::default();
    for (row, &evidence) in rows.iter().zip(&of_rows).filter(|(row, _)| row.is_statement) {
        best.entry(row.line).and_modify(|best: &mut Option<_>| *best = evidence.max(*best)).or_insert(evidence);
    }
    let first_line = rows.first()?.line;
    for (row, evidence) in rows.iter_mut().zip(of_rows).filter(|(row, _)| row.line != first_line) {
        row.is_statement &= best.get(&row.line) == Some(&evidence);
    }
    Some(rows)
}

/// Whether copying a variable, converting it or counting references to it could be all that `instruction` is for.
fn is_bookkeeping(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    match instruction.mnemonic() {
        _ if instruction.op0_kind() == OpKind::Memory && stack_operand(instruction).is_none() => false,
        Lea | Movzx | Movsx | Movsxd | Nop | Vzeroupper => true,
        Cvtsi2sd | Cvtsi2ss | Cvtss2sd | Vcvtsi2sd | Vcvtsi2ss | Vcvtss2sd => true,
        // A truth value is narrowed whenever it is stored.
        And => instruction.try_immediate(1).is_ok_and(|mask| mask == 1),
        // A line's own call also tests a status, or assigns the result.
        Call | Jmp => instruction.flow_control() != FlowControl::IndirectBranch,
        mnemonic => stack_stores::is_move(mnemonic) || stack_stores::cancels_itself(instruction),
    }
}

/// The line that assigns to each version of a variable, by the offset of its slot. This leaves out the versions that
/// only gather others where paths meet: they are stored to more than once, or from another version.
fn definitions(function: Die, steps: &[Step]) -> FxHashMap<i64, u32> {
    let versions = function.descendants().filter_map(|die| Some((stack_offset(die)?, die)));
    let versions: FxHashMap<i64, Die> = versions.collect();
    let name = |offset| Some(source_name(&versions.get(&offset)?.name()?).to_owned());
    let mut assignments: FxHashMap<i64, usize> = FxHashMap::default();
    for Store { slot, source } in steps.iter().filter_map(|step| step.store) {
        *assignments.entry(slot.start.1).or_default() += match source {
            Source::Zero => 0,
            Source::Stack((_, offset)) if name(offset) == name(slot.start.1) => 2,
            _ => 1,
        };
    }
    let defined = versions.iter().filter(|(offset, _)| assignments.get(offset).is_none_or(|&count| count < 2));
    defined.filter_map(|(&offset, die)| Some((offset, die.unsigned(gimli::DW_AT_decl_line)? as u32))).collect()
}

fn stack_offset(variable: Die) -> Option<i64> {
    let mut expression = variable.attribute(gimli::DW_AT_location)?.exprloc_value()?;
    match gimli::Operation::parse(&mut expression.0, variable.part.inner.encoding()).ok()? {
        gimli::Operation::FrameOffset { offset } | gimli::Operation::RegisterOffset { offset, .. } => Some(offset),
        _ => None,
    }
}

/// In code for a GPU, only the commonest case is corrected.
///
/// At the top of a loop, before its variable is assigned, Numba copies between versions of other variables under the
/// line of an inner loop. A breakpoint on that line would stop there, too early.
pub(super) fn fix_device_rows(rows: &mut [Row]) {
    for at in 0..rows.len().saturating_sub(3) {
        if let [header, early, again, real] = &mut rows[at..at + 4]
            && header.line == again.line
            && early.line == real.line
            && header.line < early.line
            && !(early.ends_sequence || again.ends_sequence)
        {
            early.line = header.line;
        }
    }
}
