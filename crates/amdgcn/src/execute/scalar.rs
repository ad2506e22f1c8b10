//! Scalar arithmetic, and the instructions that set EXEC.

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

#[inline(always)]
pub(super) fn switch_exec(wave: &mut Wave, new: u64) -> Flow {
    wave.set_pair(sgpr::EXEC, new);
    wave.scc = new != 0;
    Flow::Next
}

/// `s_or_saveexec` or `s_xor_saveexec` with -1, which start the spill of a whole register.
pub fn borrow_exec<const INVERT: bool>(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let old = wave.exec().0;
    let actual = wave.all_lanes ^ if INVERT { old } else { 0 };
    wave.borrowed_exec = Some(BorrowedExec { logical: wave.logical_exec().0, actual });
    wave.set_mask(step.scalar_result, old);
    switch_exec(wave, actual)
}

/// `s_not exec, exec`, which compilers use in pairs to spill the inactive lanes.
pub fn invert_exec(wave: &mut Wave, _: &Step, _: &mut Context<'_, '_>) -> Flow {
    let (logical, actual) = (wave.logical_exec().0, wave.all_lanes ^ wave.exec().0);
    wave.borrowed_exec = (logical != actual).then_some(BorrowedExec { logical, actual });
    switch_exec(wave, actual)
}

/// `s_mov exec` from registers, which is how a spill ends.
pub fn restore_exec(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    wave.borrowed_exec = None;
    wave.set_mask(sgpr::EXEC, step.scalar_pair(wave, 0));
    Flow::Next
}

/// `s_mov exec` from a constant. A few lanes start a spill, and all of them continue one.
pub fn force_exec(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let actual = step.constants[0];
    let is_spill = actual != 0 && (actual != wave.all_lanes || wave.borrowed_exec.is_some());
    wave.borrowed_exec = is_spill.then_some(BorrowedExec { logical: wave.logical_exec().0, actual });
    wave.set_pair(sgpr::EXEC, actual);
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
