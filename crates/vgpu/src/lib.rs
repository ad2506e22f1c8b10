//! The virtual GPU: it runs a program's real machine code on the host's cores, outside the program.
//!
//! A [`VirtualGpu`] has the worker threads. A program [connects](VirtualGpu::connect) to get a [`Context`], in which
//! it loads code, allocates memory and submits launches. A debugger controls the waves through a [`VirtualTarget`],
//! and other tools watch them as an [`Observer`].

mod amd;
mod check;
mod console;
mod context;
mod debug;
mod error;
mod fault;
mod gpu;
mod history;
mod launch;
pub mod limits;
mod loader;
mod memory;
mod observer;
mod schedule;
mod server;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use check::{CheckOptions, CheckResults, Checker};
pub use context::{Context, HostCall, Output, Program};
pub use debug::VirtualTarget;
pub use error::{Error, Result};
pub use fault::{Cause, Fault};
pub use gpu::{Options, Schedule, VirtualGpu, WaveStatus};
pub use lanedb_target::Activity;
pub use launch::{Launch, QueueId};
pub use loader::{Argument, CodeObject, Kernel, Module, Origin, Variable, architecture_of, code_objects};
pub use memory::{Allocation, Bytes, Freed, MemoryKind, Misuse};
pub use observer::{Access, AccessKind, CachePolicy, Fence, NonFinite, Observer, Timeline, Verdict, WaveView};
pub use schedule::{Completion, Dispatch};
pub use server::{Server, Service, Supervisor, serve};

/// Locks a mutex even if a thread panicked with it, so that one failure doesn't take the session with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
