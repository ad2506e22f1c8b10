//! Branches, calls and the ways out of the interpreter.
//!
//! A step's second constant is the address that it branches to, or else the address after it.

use super::{Context, Flow, Step};
use crate::execute::instruction::Body;
use crate::wave::{mode, sgpr};
use crate::{Exit, Fence, Generation, Wave};

/// The barrier of a wave's own work-group, where gfx12 numbers them.
const GROUP_BARRIER: u16 = u16::MAX;

pub(super) fn immediate(step: &Step) -> u16 {
    if let Body::Scalar(scalar) = &step.instruction.body { scalar.immediate } else { 0 }
}

#[inline(always)]
fn jump(wave: &mut Wave, address: u64) -> Flow {
    wave.pc = address;
    Flow::Jump
}

pub fn nothing(_: &mut Wave, _: &Step, _: &mut Context<'_, '_>) -> Flow {
    Flow::Next
}

#[inline(always)]
pub fn branch_if(taken: bool, wave: &mut Wave, step: &Step) -> Flow {
    if taken { jump(wave, step.constants[1]) } else { Flow::Next }
}

pub fn get_pc(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    wave.set_pair(step.scalar_result, step.constants[1]);
    Flow::Next
}

pub fn jump_or_return(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let target = step.scalar_pair(wave, 0);
    wave.calls.pop_if(|call| call.return_address == target);
    jump(wave, target)
}

#[inline(always)]
fn call_to(wave: &mut Wave, step: &Step, target: u64, return_address: u64) -> Flow {
    wave.enter_call(return_address);
    wave.set_pair(step.scalar_result, return_address);
    jump(wave, target)
}

pub fn call(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    call_to(wave, step, step.constants[1], step.instruction.next())
}

pub fn call_indirect(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    call_to(wave, step, step.scalar_pair(wave, 0), step.constants[1])
}

pub fn end(_: &mut Wave, _: &Step, _: &mut Context<'_, '_>) -> Flow {
    Flow::End
}

pub fn barrier(_: &mut Wave, _: &Step, _: &mut Context<'_, '_>) -> Flow {
    Flow::Barrier
}

/// A wave counts as having arrived only once it waits, which hardware may delay it until too.
pub fn signal_barrier(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    if step.scalar(wave, 0) as u16 == GROUP_BARRIER { Flow::Next } else { unknown(wave, step, context) }
}

pub fn wait_at_barrier(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    if immediate(step) == GROUP_BARRIER { Flow::Barrier } else { unknown(wave, step, context) }
}

pub fn sleep(_: &mut Wave, _: &Step, context: &mut Context<'_, '_>) -> Flow {
    context.stop_after(Exit::Sleep)
}

pub fn send_message(_: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    /// From gfx11 on, a wave that is about to end gives up its registers early.
    const DEALLOC_VGPRS: u16 = 3;
    match immediate(step) {
        DEALLOC_VGPRS if step.instruction.subtarget.generation() >= Generation::Gfx11 => Flow::Next,
        message => context.stop_after(Exit::Message(message)),
    }
}

pub fn trap(_: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    context.stop_before(Exit::Trap(immediate(step) as u8))
}

/// Only a debugger can wake a wave that has halted itself, so it asks for one.
pub fn halt(_: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    if immediate(step) & 1 == 0 { Flow::Next } else { context.stop_before(Exit::Trap(3)) }
}

pub fn unknown(_: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let name = match (&step.instruction.body, step.instruction.mnemonic) {
        (Body::Unknown(word), "") => format!(".long {word:#010x}"),
        (Body::Vector(_), mnemonic) => format!("{mnemonic} with clamp"),
        (_, mnemonic) => mnemonic.to_owned(),
    };
    context.stop_before(Exit::Unknown(name.into()))
}

pub(super) fn report_fence(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>, fence: Fence) -> Flow {
    context.settle(wave, step);
    if let Some(observer) = &mut context.environment.observer {
        observer.fence(wave, fence);
    }
    Flow::Next
}

pub(super) fn report_reconvergence(wave: &mut Wave, _: &Step, context: &mut Context<'_, '_>) -> Flow {
    if let Some(observer) = &mut context.environment.observer {
        observer.reconverged(wave);
    }
    Flow::Next
}

/// Runs a backward branch, and tells the observer if it is taken.
pub(super) unsafe fn report_branch_back(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    // SAFETY: the caller vouches for the step, whose own handler this is.
    let flow = unsafe { (step.inner)(wave, step, context) };
    if let (Flow::Jump, Some(observer)) = (flow, &mut context.environment.observer) {
        observer.branched_back(step.instruction.address);
    }
    flow
}

pub fn set_index(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    wave.set_sgpr(sgpr::M0, wave.sgpr(sgpr::M0) & !0xff | step.scalar(wave, 0) & 0xff);
    Flow::Next
}

pub fn set_index_mode(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    wave.set_sgpr(sgpr::M0, wave.sgpr(sgpr::M0) & !0xf000 | u32::from(immediate(step) & 15) << 12);
    Flow::Next
}

pub fn start_indexing(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    wave.mode |= mode::INDEXING;
    set_index(wave, step, context);
    set_index_mode(wave, step, context)
}

pub fn stop_indexing(wave: &mut Wave, _: &Step, _: &mut Context<'_, '_>) -> Flow {
    wave.mode &= !mode::INDEXING;
    Flow::Next
}
