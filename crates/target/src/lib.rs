//! The traits that a back end implements.
//!
//! A debugged process is several *targets*: one for its host threads, and one for each kind of GPU. Every target
//! implements [`Inspect`], and a live one [`Control`] too. The engine calls all of them from one thread, and sleeps on
//! their [descriptors](Control::event_fd) in between.
//!
//! # Who runs
//!
//! A thread runs while it is not *held* and the target's [`Scope`] includes it. A thread becomes held when it
//! raises [`Event::Stopped`] or through [`Control::hold`], and stays so until [`Control::resume`]. The scope pauses
//! and releases thousands of threads in one call, and leaves each thread's [`Motion`] as it was.

mod architecture;
mod backend;
mod condition;
mod control;
mod error;
mod event;
mod finding;
mod gpu;
mod history;
mod inspect;
mod snapshot;
mod suppression;
mod text;
mod thread;
mod trace;
mod watch;

pub use architecture::*;
pub use backend::*;
pub use condition::*;
pub use control::*;
pub use error::*;
pub use event::*;
pub use finding::*;
pub use gpu::*;
pub use history::*;
pub use inspect::*;
pub use snapshot::*;
pub use suppression::*;
pub use text::*;
pub use thread::*;
pub use trace::*;
pub use watch::*;
