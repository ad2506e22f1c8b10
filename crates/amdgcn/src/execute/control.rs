//! Branches, calls, hardware registers and the ways out of the interpreter.
//!
//! A step's second constant is the address that it branches to, or else the address after it.

use super::{Context, Flow, Step};
use crate::execute::instruction::Body;
use crate::math::field;
use crate::wave::{mode, sgpr};
use crate::{Exit, Fence, LOCAL_APERTURE, PRIVATE_APERTURE, Wave};

/// The operand of `s_waitcnt`: how many accesses of each kind may still be under way.
pub struct Counters {
    pub vector: u16,
    pub export: u16,
    pub local: u16,
}

impl Counters {
    pub fn new(immediate: u16) -> Counters {
        Counters {
            vector: immediate & 15 | immediate >> 14 << 4,
            export: immediate >> 4 & 7,
            local: immediate >> 8 & 15,
        }
    }
}

/// The operand of `s_getreg_b32` and `s_setreg_b32`.
pub struct HardwareField {
    pub register: u32,
    pub lowest: u32,
    pub width: u32,
}

impl HardwareField {
    const MODE: u32 = 1;
    const STATUS: u32 = 2;
    const HW_ID: u32 = 4;
    const SH_MEM_BASES: u32 = 15;

    pub fn new(immediate: u16) -> HardwareField {
        let bits = u32::from(immediate);
        HardwareField { register: bits & 63, lowest: bits >> 6 & 31, width: (bits >> 11) + 1 }
    }
}

impl Wave {
    /// The STATUS register, as far as it is modelled: SCC, EXECZ, VCCZ, and the bit that says the wave is valid.
    pub fn status(&self) -> u32 {
        u32::from(self.scc) | u32::from(self.exec().is_empty()) << 9 | u32::from(self.vcc() == 0) << 10 | 1 << 16
    }
}

fn immediate(step: &Step) -> u16 {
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

pub fn wait(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let counters = Counters::new(immediate(step));
    report_fence(wave, step, context, Fence::Wait { vector: counters.vector == 0, local: counters.local == 0 })
}

pub fn get_field(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let HardwareField { register, lowest, width } = HardwareField::new(immediate(step));
    let whole = match register {
        HardwareField::MODE => wave.mode,
        HardwareField::STATUS => wave.status(),
        HardwareField::HW_ID => wave.hardware_id,
        HardwareField::SH_MEM_BASES => (LOCAL_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32,
        // No exception is pending, no trap handler is installed, and the chip has one die.
        _ => 0,
    };
    wave.set_sgpr(step.scalar_result, field(whole.into(), lowest, width) as u32);
    Flow::Next
}

/// Of the registers that a kernel may write, only MODE has an effect.
pub fn set_field(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let HardwareField { register, lowest, width } = HardwareField::new(immediate(step));
    if register == HardwareField::MODE {
        let mask = (field(u64::MAX, 0, width) << lowest) as u32;
        wave.mode = wave.mode & !mask | step.scalar(wave, 0) << lowest & mask;
    }
    Flow::Next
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
