//! What the operands of `s_trap` mean, by the convention of AMD's runtime.

/// A failed assertion, `abort` or `__builtin_trap`.
pub(crate) const ABORT: u8 = 2;
/// `__builtin_debugtrap`, after which the wave goes on.
pub(crate) const DEBUG: u8 = 3;
/// The instruction's bytes.
pub(crate) const SIZE: u64 = 4;
