//! The registers that describe a wave's state and its place on the chip.

use super::control::{immediate, unknown};
use super::{Context, Flow, Step};
use crate::Generation::{Gfx9, Gfx10, Gfx11, Gfx12};
use crate::math::field;
use crate::wave::mode;
use crate::{LOCAL_APERTURE, PRIVATE_APERTURE, Wave};

/// The operand of `s_getreg_b32` and `s_setreg_b32`.
pub struct HardwareField {
    pub register: u32,
    pub lowest: u32,
    pub width: u32,
}

const MODE: u32 = 1;
const STATUS: u32 = 2;
const HW_ID: u32 = 4;
const SH_MEM_BASES: u32 = 15;
const HW_ID1: u32 = 23;
const SHADER_CYCLES: u32 = 29;
const SHADER_CYCLES_HI: u32 = 30;

impl HardwareField {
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

pub fn get_field(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let HardwareField { register, lowest, width } = HardwareField::new(immediate(step));
    let (cycles, place) = (context.retired_before(step.position()), wave.place);
    let whole = match (register, step.instruction.subtarget.generation()) {
        (MODE, _) => wave.mode,
        (STATUS, _) => wave.status(),
        // A shader engine has 16 compute units.
        (HW_ID, Gfx9) => place.slot & 15 | (place.unit % 16) << 8 | (place.unit / 16) << 13,
        // Or two arrays of 16 work-group processors.
        (HW_ID1, Gfx10 | Gfx11 | Gfx12) => {
            place.slot | (place.unit % 16) << 10 | (place.unit / 16 % 2) << 16 | (place.unit / 32) << 18
        }
        (SH_MEM_BASES, Gfx9 | Gfx10 | Gfx11) => (LOCAL_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32,
        (SHADER_CYCLES, Gfx10 | Gfx11) => cycles as u32 & 0xf_ffff,
        (SHADER_CYCLES, Gfx12) => cycles as u32,
        (SHADER_CYCLES_HI, Gfx12) => (cycles >> 32) as u32,
        // No exception is pending, no trap handler is installed, and the chip has one die.
        _ => 0,
    };
    wave.set_sgpr(step.scalar_result, field(whole.into(), lowest, width) as u32);
    Flow::Next
}

/// Of the registers that a kernel may write, only MODE has an effect.
pub fn set_field(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let HardwareField { register, lowest, width } = HardwareField::new(immediate(step));
    if register == MODE {
        let writable = match step.instruction.subtarget.generation() {
            Gfx9 => u32::MAX,
            Gfx10 | Gfx11 => !mode::INDEXING,
            Gfx12 => mode::ROUNDING | mode::DENORMALS | mode::HALF_OVERFLOW,
        };
        let mask = (field(u64::MAX, 0, width) << lowest) as u32 & writable;
        wave.mode = wave.mode & !mask | step.scalar(wave, 0) << lowest & mask;
    }
    Flow::Next
}

/// Sets the four bits of MODE from `LOWEST` on.
pub fn set_float_mode<const LOWEST: u32>(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    wave.mode = wave.mode & !(15 << LOWEST) | u32::from(immediate(step) & 15) << LOWEST;
    Flow::Next
}

/// A message with an answer of `WORDS` registers. Kernels ask only for the time, in steps of 10 ns.
pub fn ask<const WORDS: usize>(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    const GET_REALTIME: u16 = 131;
    if immediate(step) != GET_REALTIME {
        return unknown(wave, step, context);
    }
    let time = context.environment.global.nanoseconds() / 10;
    if WORDS == 1 {
        wave.set_sgpr(step.scalar_result, time as u32)
    } else {
        wave.set_pair(step.scalar_result, time)
    }
    Flow::Next
}
