//! Compiles a trace, which is straight-line code over the 32 or 64 lanes of a wave, to AVX2 or AVX-512. It knows no GPU.
//!
//! Arithmetic on [`Symbol`]s builds a graph, in which constants fold and what is the same in all lanes stays scalar. A
//! [`Trace`] adds reads, writes and exits. Writes wait until it [commits](Trace::commit), so code that meets anything
//! unusual just leaves, and its caller finds everything as it was at the last commit.
//!
//! The vector code runs in *phases*. Each takes one *chunk* of lanes, as many as a host register has, through all its
//! operations before the next chunk, so that values stay in registers. A phase ends where a scalar needs its result.

mod executable;
mod frame;
mod graph;
mod number;
mod schedule;
mod symbol;
mod trace;
mod x86;

pub use executable::Compiled;
pub use frame::{Base, Frame, Place};
pub use graph::Exit;
pub use lanedb_symbolic::{symbolic, symbolic_closure};
pub use number::Number;
pub use symbol::{Choose, Compare, Symbol};
pub use trace::{Access, Argument, Trace, Variables, Window};
pub use x86::Vectors;
