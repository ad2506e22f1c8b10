//! Joins the steps of common idioms: the start of an `if`, and the spills of whole registers and runs of moves between
//! scalar registers and lanes that make up most of unoptimized code.
//!
//! A wave can't enter or stop inside a joined step. When it must, it takes the steps of another [`super::Variant`].

use super::{Context, Flow, Handler, Step, avx2, control, scalar};
use crate::execute::instruction::{Body, File, Operand, Registers};
use crate::wave::{BorrowedExec, sgpr};
use crate::{LANES, Wave};

/// How many moves fit in a step's constants, at 32 bits each.
const MOST_MOVES: usize = 4;

const READS: [Handler; MOST_MOVES] = [moves::<1, true>, moves::<2, true>, moves::<3, true>, moves::<4, true>];
const WRITES: [Handler; MOST_MOVES] = [moves::<1, false>, moves::<2, false>, moves::<3, false>, moves::<4, false>];

/// Joins the last of `steps` to those before it, if they form an idiom. Gives the position of the idiom's start.
pub(super) fn fuse(steps: &mut Vec<Step>) -> Option<usize> {
    fuse_spill(steps).or_else(|| fuse_moves(steps)).or_else(|| fuse_if(steps))
}

fn fuse_if(steps: &mut Vec<Step>) -> Option<usize> {
    let [narrow, skip] = steps.last_chunk_mut()?;
    if narrow.instruction.mask_operation() != Some("s_and_saveexec") || skip.instruction.name() != "s_cbranch_execz" {
        return None;
    }
    let start = narrow.position();
    let constants = [narrow.constants[0], skip.constants[1]];
    *narrow = Step {
        handler: enter_if,
        constants,
        scalars: narrow.scalars,
        scalar_result: narrow.scalar_result,
        ..skip.clone()
    };
    steps.pop();
    Some(start)
}

fn enter_if(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let old = wave.exec().0;
    let new = old & step.scalar_pair(wave, 0);
    wave.set_mask(step.scalar_result, old);
    scalar::switch_exec(wave, new);
    control::branch_if(new == 0, wave, step)
}

fn fuse_spill(steps: &mut Vec<Step>) -> Option<usize> {
    let [open, inner, close] = steps.last_chunk()?;
    let (Body::Scalar(first), Body::Scalar(last)) = (&open.instruction.body, &close.instruction.body) else {
        return None;
    };
    let saved = first.result.filter(|saved| !saved.is_exec())?;
    let opens = open.instruction.mask_operation() == Some("s_or_saveexec")
        && matches!(first.sources[0], Operand::Constant(lanes, _) if lanes == open.instruction.subtarget.all_lanes());
    let closes = close.instruction.mask_operation() == Some("s_mov")
        && last.result.is_some_and(Registers::is_exec)
        && last.sources[0] == Operand::Registers(saved);
    if !(opens && inner.may_spill && closes) {
        return None;
    }
    let handler: Handler = if let Body::Memory(_) = inner.instruction.body { in_all_lanes } else { avx2::spill };
    let start = open.position();
    let joined = Step { handler, inner: inner.handler, scalar_result: saved.first, may_spill: false, ..inner.clone() };
    steps.splice(steps.len() - 3.., [joined]);
    Some(start)
}

/// What remains of a spill's first and last instructions.
#[inline(always)]
pub(super) fn save_exec(wave: &mut Wave, step: &Step) {
    wave.set_mask(step.scalar_result, wave.exec().0);
    (wave.scc, wave.borrowed_exec) = (true, None);
}

/// A spill to private memory. If the access faults, the wave is left in the middle of it.
unsafe fn in_all_lanes(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let (exec, logical) = (wave.exec().0, wave.logical_exec().0);
    save_exec(wave, step);
    wave.set_pair(sgpr::EXEC, wave.all_lanes);
    // SAFETY: the caller vouches for the step, which is the access's in all that its handler reads.
    let flow = unsafe { (step.inner)(wave, step, context) };
    if flow == Flow::Next {
        wave.set_pair(sgpr::EXEC, exec);
    } else {
        wave.borrowed_exec = Some(BorrowedExec { logical, actual: wave.all_lanes });
    }
    flow
}

/// Whether a step reads a lane or writes one, and the move as bytes: scalar register, vector register, lane.
fn as_move(step: &Step) -> Option<(bool, u32)> {
    let Body::Vector(vector) = &step.instruction.body else { return None };
    let (result, source) = (vector.result?, vector.sources[0].registers()?);
    let Operand::Constant(lane, _) = vector.sources[1] else { return None };
    let (reads, scalar, row) = match vector.op.name {
        "v_readlane_b32" => (true, result, source),
        "v_writelane_b32" if source.file == File::Scalar => (false, source, result),
        _ => return None,
    };
    Some((reads, u32::from_le_bytes([scalar.first, row.first, step.lane(lane as u32) as u8, 0])))
}

/// A joined step counts its moves in `spread`.
fn fuse_moves(steps: &mut Vec<Step>) -> Option<usize> {
    let [run, next] = steps.last_chunk_mut()?;
    let ((reads, first), (next_reads, added)) = (as_move(run)?, as_move(next)?);
    let count = usize::from(run.spread).max(1);
    if reads != next_reads || count == MOST_MOVES {
        return None;
    }
    if count == 1 {
        run.constants = [first.into(), 0];
    }
    run.constants[count / 2] |= u64::from(added) << (32 * (count % 2));
    (run.spread, run.handler) = (count as u8 + 1, if reads { READS[count] } else { WRITES[count] });
    let start = run.position();
    steps.pop();
    Some(start)
}

fn moves<const COUNT: usize, const READ: bool>(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    for index in 0..COUNT {
        let [scalar, row, lane, _] =
            ((step.constants[index / 2] >> (32 * (index % 2))) as u32).to_le_bytes().map(usize::from);
        let (scalar, lane) = (&mut wave.sgprs[scalar], &mut wave.vgprs[row][lane % LANES]);
        if READ { *scalar = *lane } else { *lane = *scalar }
    }
    Flow::Next
}
