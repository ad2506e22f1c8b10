//! Compiles hot code to the host's vector instructions.
//!
//! Where waves often arrive, one of them is recorded as it runs on: through branches and calls, up to a barrier or until it
//! comes round again. Each instruction's row gives its code through its [twin](crate::symbolic). One that has none is
//! left to the interpreter, which the trace calls.
//!
//! A trace assumes much of what it saw, such as the way of each branch, a full EXEC and the stack pointer, and tests that.
//! Where a test fails, or an address is bad, it leaves with the wave as it was at some earlier instruction. So a fault is
//! always the interpreter's to find. Another trace may go on from there, or another *version* of the same.

mod arithmetic;
mod control;
mod filter;
mod groups;
mod lanes;
mod memory;
mod record;
mod registers;
mod runner;
mod skim;
mod traces;

pub use self::filter::{Filter, SymbolicWave};
pub use self::groups::{GroupTrace, GroupsExit};
pub use self::runner::Runner;
pub use self::traces::{Compiler, Traces};

/// The most instructions in a trace.
pub const LONGEST: u64 = 512;
