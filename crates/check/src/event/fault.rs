use std::fmt;

use lanedb_machine::{AccessKind, Address, LaneMask};
use lanedb_target::{Module, WavePosition};

use super::{Bytes, Misuse, Nowhere};

/// What [`Cause::Starved`] means.
pub(crate) const STARVED: &str = "threads wait in a loop for others of their own warp; NVIDIA's GPUs let those take turns, \
    but the virtual GPU runs them only once the loop has ended";

/// What [`Cause::Latecomers`] means.
pub(crate) const LATECOMERS: &str = "threads wait at a _sync function for others of their own warp that called one on \
    another path; NVIDIA's GPUs let the paths take turns, but the virtual GPU has run the other past its call";

/// Why a wave can't go on, and where it was.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What went wrong.
    pub cause: Cause,
    /// The program.
    pub pid: u32,
    /// The kernel's mangled name.
    pub kernel: String,
    /// The code object that it is in.
    pub module: Module,
    /// The wave.
    pub position: WavePosition,
    /// The lanes to blame.
    pub lanes: LaneMask,
    /// The instruction to blame, and then the return address of each call that led there.
    pub stack: Vec<u64>,
    /// The host's return addresses at the launch, innermost first, if it gave them.
    pub launched_from: Vec<u64>,
}

/// What went wrong in a wave.
#[derive(Clone, Debug)]
pub enum Cause {
    /// It used a bad address.
    Memory {
        /// The address in the first lane to blame.
        address: Address,
        /// How many bytes.
        size: u32,
        /// What it tried.
        kind: AccessKind,
        /// What is wrong with the address.
        misuse: Misuse,
    },
    /// An `assert` failed, or it called `abort` or `__builtin_trap`.
    Abort,
    /// It ran some other trap instruction.
    Trap(u8),
    /// It raised this arithmetic exception, which it had enabled.
    Arithmetic(&'static str),
    /// It jumped out of its code, to this address.
    Jump(u64),
    /// It is CUDA code that spins with some lanes off, and nothing but those lanes could end its wait.
    Starved,
    /// It is CUDA code whose lanes wait at a `_sync` function for others, which have gone past one without them.
    Latecomers,
    /// It needs something that is invalid or not implemented. This is a sentence that names it.
    Unsupported(String),
}

impl Cause {
    /// Whether it is [`Cause::Memory`].
    pub fn is_bad_address(&self) -> bool {
        matches!(self, Cause::Memory { .. })
    }

    /// Linux's number for the signal that ROCm reports.
    pub fn signal(&self) -> i32 {
        match self {
            Cause::Memory { misuse: Misuse::NotCanonical, .. } => libc::SIGBUS,
            Cause::Memory { .. } | Cause::Jump(_) => libc::SIGSEGV,
            Cause::Abort | Cause::Starved | Cause::Latecomers => libc::SIGABRT,
            Cause::Arithmetic(_) => libc::SIGFPE,
            Cause::Trap(_) => libc::SIGTRAP,
            Cause::Unsupported(_) => libc::SIGILL,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Memory { address, size, kind, misuse } => {
                let verb = match kind {
                    AccessKind::Load => "read",
                    AccessKind::Store => "write",
                    AccessKind::Atomic => "atomic update",
                };
                let (size, place) = (u64::from(*size), misuse.describe(address.offset, u64::from(*size), &Nowhere));
                write!(f, "Invalid {verb} of {} at {address}: the address is {place}.", Bytes(size))
            }
            Cause::Abort => f.write_str("The kernel aborted: an assertion failed, or it called abort or trap."),
            Cause::Arithmetic(name) => write!(f, "The kernel raised an exception that it had enabled: {name}."),
            Cause::Trap(number) => write!(f, "The kernel ran trap {number}."),
            Cause::Jump(address) => write!(f, "The kernel jumped to {address:#x}, which is not in its code."),
            Cause::Starved => write!(f, "The kernel can't go on: {STARVED}."),
            Cause::Latecomers => write!(f, "The kernel can't go on: {LATECOMERS}."),
            Cause::Unsupported(what) => f.write_str(what),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], [i, j, k]) = (self.position.group, self.position.work_item(self.lanes.first().unwrap_or(0)));
        write!(f, "kernel {}, block ({x},{y},{z}), thread ({i},{j},{k}): {}", self.kernel.escape_debug(), self.cause)
    }
}
