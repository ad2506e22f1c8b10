//! AMD GPUs, as LLVM's `AMDGPUUsage` numbers them.

use lanedb_machine::{Register, Space};

use super::RegisterShape;

pub(crate) const GENERIC: u64 = 1;
pub(crate) const LOCAL: u64 = 3;
pub(crate) const PRIVATE_LANE: u64 = 5;
/// A kernel's arguments. LLVM has no number for them, so this is one that it doesn't use.
pub(crate) const KERNARG: u64 = 1 << 32;

pub(crate) fn register_shape(register: Register) -> RegisterShape {
    match register.0 {
        // The program counter, and the 64-lane EXEC and VCC.
        16 | 17 | 768 => RegisterShape { size: 8, stride: 0 },
        // Vector and accumulation registers.
        1536..=3583 => RegisterShape { size: 4, stride: 4 },
        _ => RegisterShape { size: 4, stride: 0 },
    }
}

pub(crate) fn space(number: u64) -> Option<Space> {
    match number {
        0 => Some(Space::Global),
        GENERIC => Some(Space::Generic),
        LOCAL => Some(Space::Local),
        PRIVATE_LANE => Some(Space::PrivateLane),
        KERNARG => Some(Space::Parameter),
        6 => Some(Space::PrivateWave),
        _ => None,
    }
}
