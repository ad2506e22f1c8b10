//! Why a wave stops running.

use lanedb_machine::{Address, LaneMask};

use crate::AccessKind;

/// Why a wave stopped running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It ended. `pc` is at the `s_endpgm`.
    Ended,
    /// It has arrived at a barrier. `pc` is after the `s_barrier`, which is 4 bytes long.
    Barrier,
    /// It has arrived at the barrier of its whole grid, which opens once this many waves have. `pc` is after the
    /// `ds_gws_barrier`.
    GridBarrier(u32),
    /// It is waiting for someone else, and has run `s_sleep`.
    Sleep,
    /// It has run as many instructions as it was allowed.
    Budget,
    /// It has run nearly as many. See [`Interpreter::allow_pauses`](crate::Interpreter::allow_pauses).
    Paused,
    /// `pc` is at a breakpoint.
    Breakpoint,
    /// The observer asked for a stop. `pc` is after the instruction that it saw.
    Observed,
    /// It has run `s_sendmsg` with this operand, which is how it rings the host's doorbell.
    Message(u16),
    /// `pc` is at an `s_trap`, 4 bytes long, with this operand: 2 aborts, and 3 asks for a debugger.
    Trap(u8),
    /// `pc` is at an instruction that can't reach its memory, and that has changed no register.
    Fault(Box<Fault>),
    /// `pc` is at an instruction that raises the enabled exception with this name in these lanes. It has changed no
    /// register.
    Exception(&'static str, LaneMask),
    /// `pc` is at an instruction that is invalid or not implemented. This names it.
    Unknown(Box<str>),
    /// `pc` is not in this code.
    OutsideCode,
}

/// A memory access that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The lanes whose addresses are bad. For a scalar access, all that are active.
    pub lanes: LaneMask,
    /// The address of the first of them.
    pub address: Address,
    /// How many bytes a lane accesses.
    pub size: u32,
    /// What the access was to do.
    pub kind: AccessKind,
}
