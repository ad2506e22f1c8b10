//! What the operands of `s_trap` mean, by the convention of AMD's runtime.

use super::Wave;

/// A failed assertion, `abort` or `__builtin_trap`.
pub(crate) const ABORT: u8 = 2;
/// `__builtin_debugtrap`, after which the wave goes on.
pub(crate) const DEBUG: u8 = 3;
/// The instruction's bytes.
pub(crate) const SIZE: u64 = 4;

/// Of `lanedb nvcc` alone: a `_sync` function whose mask names lanes that aren't active. The wave goes on after it.
pub(crate) const MEETING: u8 = 9;

/// What the code before a [`MEETING`] has left in registers. The toolchain's `lanedb/warp.h` has that code.
pub(crate) struct Meeting {
    /// Each lane's mask.
    pub masks: [u32; 32],
    /// The lanes that each one's result depends on.
    pub needed: [u32; 32],
    /// Whether all 32 lanes have met since the last such trap.
    pub follows_whole_warp: bool,
}

pub(crate) fn take_meeting(wave: &mut Wave) -> Meeting {
    const TTMP0: usize = 108;
    let row = |number: usize| std::array::from_fn(|lane| wave.vgprs().get(number).map_or(0, |row| row.0[lane]));
    let (masks, needed) = (row(0), row(1));
    Meeting { masks, needed, follows_whole_warp: std::mem::replace(&mut wave.sgprs_mut()[TTMP0], 1) == 0 }
}
