//! Running and changing threads.

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use lanedb_machine::{Address, Register};

use crate::{
    Call, Checks, Condition, Error, Event, Focus, History, Inspect, Result, Resume, Scope, ThreadId, Watchpoints,
};

/// A function that one of the host's libraries exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hook {
    /// The start of the name of the library's file.
    pub library: &'static str,
    /// The function's symbol.
    pub function: &'static str,
}

/// A live target: one whose threads can be run and changed.
pub trait Control: Inspect {
    /// Readable when [`next_event`](Control::next_event) may have something.
    fn event_fd(&self) -> BorrowedFd<'_>;

    /// The oldest event not yet delivered. It never blocks, and the engine calls it until it gives `None`.
    fn next_event(&mut self) -> Result<Option<Event>>;

    /// Sets which threads may run, and returns once the others are still. A new target's scope is [`Scope::None`].
    /// Threads that stop for reasons of their own meanwhile raise their events as usual.
    fn set_scope(&mut self, scope: Scope) -> Result<()>;

    /// Holds one thread, and returns once it is still. This raises no event of its own.
    fn hold(&mut self, thread: ThreadId) -> Result<()>;

    /// Releases a thread and replaces its motion. A thread that last stopped with [`Event::Stopped`] passes a
    /// breakpoint at that address, and no other thread misses the breakpoint meanwhile.
    fn resume(&mut self, thread: ThreadId, resume: Resume) -> Result<()>;

    /// Writes memory, and leaves breakpoints in place.
    fn write_memory(&self, focus: Option<Focus>, address: Address, bytes: &[u8]) -> Result<()>;

    /// Replaces a whole register.
    fn write_register(&self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()>;

    /// Sets a breakpoint, or replaces the filter of the one at `address`.
    ///
    /// A filter only saves time. The target may skip a hit where the filter is false in every active lane; where it
    /// is true, can't be evaluated or isn't supported, the thread stops and the engine decides.
    fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()>;

    /// Removes the breakpoint at `address`. Threads that it has stopped stay held.
    fn remove_breakpoint(&mut self, address: u64) -> Result<()>;

    /// Calls a function in one lane of a GPU's thread that is still, and gives the bytes of its result. No other thread
    /// runs, and the thread's registers stay as they were.
    fn call(&self, _focus: Focus, _call: &Call<'_>) -> Result<Vec<u8>> {
        Err(Error::Refused("lanedb can call the program's functions only on the host and the virtual GPU.".into()))
    }

    /// Its watchpoints, if it can watch memory.
    fn watchpoints(&mut self) -> Option<&mut dyn Watchpoints> {
        None
    }

    /// Its history, if it can record a run and go back in it.
    fn history(&mut self) -> Option<&mut dyn History> {
        None
    }

    /// Sets what a GPU is to stop at, if it can.
    fn set_checks(&mut self, _checks: Checks) {}

    /// The host's functions whose calls a GPU must hear of. They change only in
    /// [`hook_reached`](Control::hook_reached) and [`host_replaced`](Control::host_replaced).
    fn hooks(&self) -> &'static [Hook] {
        &[]
    }

    /// A thread of the host stands at the start of one of those functions.
    fn hook_reached(&mut self, _hook: Hook, _pid: u32) {}

    /// Has a GPU that can't name a launch's place itself raise [`Event::Launched`] from now on.
    fn announce_launches(&mut self) {}

    /// The host has called `exec`.
    fn host_replaced(&mut self) {}

    /// The host has been detached, and no more events will be fetched. The program must not wait for that.
    fn host_detached(&mut self) {}
}
