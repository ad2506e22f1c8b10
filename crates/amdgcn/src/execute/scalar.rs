//! Scalar arithmetic, and the instructions that set EXEC.

use lanedb_jit::symbolic;

use super::instruction::{Body, Instruction, Operand, Registers};
use super::{Context, Flow, Step};
use crate::Wave;
use crate::rule::{Inputs, Output, Rule};
use crate::wave::{BorrowedExec, sgpr};

pub fn arithmetic<R: Rule>(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let source = |index: usize| match R::In::KINDS[index].rows() {
        0 => 0,
        1 => step.scalar(wave, index).into(),
        _ => step.scalar_pair(wave, index),
    };
    let (value, flag) = R::on_bits([source(0), source(1), 0], wave.scc, 0);
    match R::Out::KIND.rows() {
        0 => {}
        1 => wave.set_sgpr(step.scalar_result, value as u32),
        _ => wave.set_pair(step.scalar_result, value),
    }
    if R::Out::HAS_FLAG {
        wave.scc = flag;
    }
    Flow::Next
}

/// Sets EXEC, and gives the destination its old value if `SAVE`, or else its new one.
pub fn set_exec<R: Rule, const SAVE: bool>(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let old = wave.exec().0;
    let (new, _) = R::on_bits([step.scalar_pair(wave, 0), old, 0], false, 0);
    let saved = if SAVE { old } else { new };
    if R::Out::KIND.rows() == 1 {
        wave.set_sgpr(step.scalar_result, saved as u32);
        wave.set_sgpr(sgpr::EXEC, new as u32);
    } else {
        wave.set_pair(step.scalar_result, saved);
        wave.set_pair(sgpr::EXEC, new);
    }
    wave.scc = new != 0;
    Flow::Next
}

/// What an instruction does to a stretch in which the compiler has borrowed EXEC to spill registers.
#[derive(Clone, Copy)]
pub enum Spill {
    /// `s_or_saveexec` or `s_xor_saveexec` with -1 starts one, and `s_not exec, exec` starts or ends one.
    Toggle,
    /// `s_mov exec` from registers.
    End,
    /// `s_mov exec` from a constant. See [`continues_spill`].
    Force,
}

impl Spill {
    pub fn of(instruction: &Instruction) -> Option<Spill> {
        let Body::Scalar(scalar) = &instruction.body else { return None };
        let (to_exec, all_lanes) = (scalar.result.is_some_and(Registers::is_exec), instruction.subtarget.all_lanes());
        match (instruction.mask_operation()?, scalar.sources[0]) {
            ("s_or_saveexec" | "s_xor_saveexec", Operand::Constant(lanes, _)) => {
                (lanes == all_lanes).then_some(Spill::Toggle)
            }
            ("s_not", Operand::Registers(source)) => (to_exec && source.is_exec()).then_some(Spill::Toggle),
            ("s_mov", Operand::Constant(..)) => to_exec.then_some(Spill::Force),
            ("s_mov", _) => to_exec.then_some(Spill::End),
            _ => None,
        }
    }
}

/// Forcing a few lanes on starts a spill, and forcing all of them continues one.
#[symbolic]
pub fn continues_spill(forced: u64, all_lanes: u64, is_borrowed: bool) -> bool {
    forced != 0 && (forced != all_lanes || is_borrowed)
}

/// Runs the step's arithmetic, and takes EXEC to be borrowed from then on.
pub unsafe fn toggle_spill(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let logical = wave.logical_exec().0;
    // SAFETY: the caller vouches for the step.
    let flow = unsafe { (step.inner)(wave, step, context) };
    wave.borrowed_exec = BorrowedExec { logical, actual: wave.exec().0 };
    flow
}

pub fn end_spill(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    wave.borrowed_exec = BorrowedExec::NONE;
    wave.set_mask(sgpr::EXEC, step.scalar_pair(wave, 0));
    Flow::Next
}

pub fn force_exec(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let (old, actual) = (wave.borrowed_exec, step.constants[0] & wave.all_lanes);
    let is_spill = continues_spill(actual, wave.all_lanes, old.logical != old.actual);
    wave.borrowed_exec =
        if is_spill { BorrowedExec { logical: wave.logical_exec().0, actual } } else { BorrowedExec::NONE };
    wave.set_mask(sgpr::EXEC, actual);
    Flow::Next
}

/// A move with M0 added to the number of the source if `FROM`, or else to that of the destination.
pub fn move_relative<const COUNT: u8, const FROM: bool>(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let moved = |first: u8| {
        let index = u8::try_from(wave.sgpr(sgpr::M0)).ok()?;
        first.checked_add(index).filter(|&moved| moved <= sgpr::ZERO - COUNT)
    };
    // Out of range, a source is `s0` and a destination is left alone.
    let (value, result) = if FROM {
        (wave.pair(moved(step.scalars[0]).unwrap_or(0)), Some(step.scalar_result))
    } else {
        (step.scalar_pair(wave, 0), moved(step.scalar_result))
    };
    match result {
        Some(result) if COUNT == 1 => wave.set_sgpr(result, value as u32),
        Some(result) => wave.set_pair(result, value),
        None => {}
    }
    Flow::Next
}

/// Puts VCCZ, EXECZ and SCC where the next step, which has one as an operand, reads them.
pub fn store_conditions(wave: &mut Wave, _: &Step, _: &mut Context<'_, '_>) -> Flow {
    let conditions = [wave.vcc() == 0, wave.exec().is_empty(), wave.scc];
    for (index, condition) in (0..).zip(conditions) {
        wave.set_pair(sgpr::CONDITIONS + 2 * index, condition.into());
    }
    Flow::Next
}
