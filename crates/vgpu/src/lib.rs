//! The virtual GPU: it runs a program's real machine code on the host's cores, outside the program.
//!
//! A [`VirtualGpu`] has the worker threads. A program [connects](VirtualGpu::connect) to get a [`Context`], in which
//! it loads code, allocates memory and submits launches. A debugger controls the waves through a [`VirtualTarget`],
//! and a [`Checker`] watches them for bugs.
//!
//! Each folder uses only those before it: `memory`, `loader`, `amd`, `execute`, `schedule`, `history`, `server`, `debug`.

mod amd;
mod check;
mod console;
mod context;
mod debug;
mod error;
mod execute;
mod gpu;
mod history;
mod launch;
mod ledger;
pub mod limits;
mod loader;
mod memory;
mod schedule;
mod server;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use check::Checker;
pub use console::Output;
pub use context::{Context, Program};
pub use debug::{Monitor, RemoteTarget, VirtualTarget, restore};
pub use error::{Error, Result};
pub use execute::Dispatch;
pub use gpu::VirtualGpu;
pub use lanedb_check::{
    Allocation, Bytes, Cause, CheckOptions, CheckResults, Fault, Freed, HostCall, MemoryKind, Misuse, QueueId,
    Variable, WaveStatus,
};
pub use lanedb_machine::AccessKind;
pub use lanedb_target::Activity;
pub use launch::Launch;
pub use loader::{Argument, Chip, CodeObject, DeviceChoice, Kernel, Module, Origin, TargetId, chip_of, code_objects};
pub use schedule::{Completion, Options, Schedule};
pub use server::{DrawProgress, Progress, Server, Service, Supervisor, serve};

/// Locks a mutex even if a thread panicked with it, so that one failure doesn't take the session with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
