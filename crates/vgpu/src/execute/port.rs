use crate::amd;

/// How far a group's own clock advances each time it is read, in nanoseconds.
const TICK: u64 = 1000;

/// Global memory and the time, as waves reach them.
pub(crate) trait Port: amd::Memory {
    /// The last time that the running group read.
    fn clock(&mut self) -> &mut u64;

    /// Reads for a breakpoint's condition. Returns whether it could.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool;
}

/// The next reading of a clock that depends on nothing but how often it was read.
pub(crate) fn tick(clock: &mut u64) -> u64 {
    *clock += TICK;
    *clock
}
