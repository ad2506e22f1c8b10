//! Branches, calls and the ways out of the interpreter.
//!
//! A step's second constant is the address that it branches to, or else the address after it.

use super::{Context, Flow, Step};
use crate::execute::instruction::{Body, Instruction, Operand};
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

/// When a branch is taken.
#[derive(Clone, Copy)]
pub struct Branch {
    pub tested: Tested,
    pub if_zero: bool,
}

#[derive(Clone, Copy)]
pub enum Tested {
    /// It counts as zero.
    Nothing,
    Scc,
    Vcc,
    Exec,
}

impl Branch {
    #[inline(always)]
    pub fn run(self, wave: &mut Wave, step: &Step) -> Flow {
        let value = match self.tested {
            Tested::Nothing => 0,
            Tested::Scc => wave.scc.into(),
            Tested::Vcc => wave.vcc(),
            Tested::Exec => wave.exec().0,
        };
        if (value == 0) == self.if_zero { jump(wave, step.constants[1]) } else { Flow::Next }
    }
}

/// Whether its operand makes an instruction one that nobody can tell has run.
pub fn has_no_effect(instruction: &Instruction) -> bool {
    /// From gfx11 on, a wave that is about to end gives up its registers early.
    const DEALLOC_VGPRS: u16 = 3;
    let Body::Scalar(scalar) = &instruction.body else { return false };
    match (scalar.op.name, scalar.sources[0]) {
        // A wave counts as having arrived only once it waits, which hardware may delay it until too.
        ("s_barrier_signal", Operand::Constant(number, _)) => number as u16 == GROUP_BARRIER,
        ("s_sendmsg", _) => {
            scalar.immediate == DEALLOC_VGPRS && instruction.subtarget.generation() >= Generation::Gfx11
        }
        _ => false,
    }
}

/// Whether an instruction waits at the barrier of its own work-group.
pub fn is_group_barrier(instruction: &Instruction) -> bool {
    let Body::Scalar(scalar) = &instruction.body else { return false };
    scalar.op.name == "s_barrier" || scalar.op.name == "s_barrier_wait" && scalar.immediate == GROUP_BARRIER
}

pub fn get_pc(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    wave.set_pair(step.scalar_result, step.constants[1]);
    Flow::Next
}

pub fn jump_or_return(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let target = step.scalar_pair(wave, 0);
    wave.leave_call(target);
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

/// Where the barrier's number is in a register. See [`has_no_effect`].
pub fn signal_barrier(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    if step.scalar(wave, 0) as u16 == GROUP_BARRIER { Flow::Next } else { unknown(wave, step, context) }
}

pub fn sleep(_: &mut Wave, _: &Step, context: &mut Context<'_, '_>) -> Flow {
    context.stop_after(Exit::Sleep)
}

pub fn send_message(_: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    context.stop_after(Exit::Message(immediate(step)))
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
