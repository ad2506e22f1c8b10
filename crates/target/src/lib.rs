//! The traits that a back end implements.
//!
//! A debugged process is several [`Target`]s: one for its host threads, and one for each kind of GPU. The engine
//! calls all of them from one thread, and sleeps on their [descriptors](Target::event_fd) in between.
//!
//! # Who runs
//!
//! A thread runs while it is not *held* and the target's [`Scope`] includes it. A thread becomes held when it
//! raises [`Event::Stopped`] or through [`Target::hold`], and stays so until [`Target::resume`]. The scope pauses
//! and releases thousands of threads in one call, and leaves each thread's [`Motion`] as it was.

mod architecture;
mod backend;
mod condition;
mod error;
mod event;
mod finding;
mod gpu;
mod history;
mod suppression;
mod text;
mod thread;
mod trace;

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use lanedb_machine::{Address, LaneMask, Register};

pub use architecture::*;
pub use backend::*;
pub use condition::*;
pub use error::*;
pub use event::*;
pub use finding::*;
pub use gpu::*;
pub use history::*;
pub use suppression::*;
pub use text::*;
pub use thread::*;
pub use trace::*;

/// Threads, their memory and their code, under a debugger's control.
pub trait Target {
    /// Readable when [`next_event`](Target::next_event) may have something.
    fn event_fd(&self) -> BorrowedFd<'_>;

    /// The oldest event not yet delivered. It never blocks, and the engine calls it until it gives `None`.
    fn next_event(&mut self) -> Result<Option<Event>>;

    /// The live threads, oldest first.
    fn threads(&self) -> Vec<ThreadId>;

    /// What the thread is. It works while the thread runs.
    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo>;

    /// The instruction set that the thread runs.
    fn architecture(&self, thread: ThreadId) -> Result<Arc<dyn Architecture>>;

    /// The instruction set of the code in `module`.
    fn module_architecture(&self, module: ModuleId) -> Result<Arc<dyn Architecture>>;

    /// The lanes that the source program has active: a compiler's whole-wave window for spills doesn't count.
    fn active_lanes(&self, thread: ThreadId) -> Result<LaneMask>;

    /// Sets which threads may run, and returns once the others are still. A new target's scope is [`Scope::None`].
    /// Threads that stop for reasons of their own meanwhile raise their events as usual.
    fn set_scope(&mut self, scope: Scope) -> Result<()>;

    /// Holds one thread, and returns once it is still. This raises no event of its own.
    fn hold(&mut self, thread: ThreadId) -> Result<()>;

    /// Releases a thread and replaces its motion. A thread that last stopped with [`Event::Stopped`] passes a
    /// breakpoint at that address, and no other thread misses the breakpoint meanwhile.
    fn resume(&mut self, thread: ThreadId, resume: Resume) -> Result<()>;

    /// Reads memory as the program would see it with no breakpoints. Only global memory needs no `focus`.
    fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()>;

    /// Writes memory, and leaves breakpoints in place.
    fn write_memory(&self, focus: Option<Focus>, address: Address, bytes: &[u8]) -> Result<()>;

    /// A register of a thread that is still, as wide as DWARF takes it to be: an AMD vector register has all lanes.
    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>>;

    /// Replaces a whole register.
    fn write_register(&self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()>;

    /// Sets a breakpoint, or replaces the filter of the one at `address`.
    ///
    /// A filter only saves time. The target may skip a hit where the filter is false in every active lane; where it
    /// is true, can't be evaluated or isn't supported, the thread stops and the engine decides.
    fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()>;

    /// Removes the breakpoint at `address`. Threads that it has stopped stay held.
    fn remove_breakpoint(&mut self, address: u64) -> Result<()>;

    /// Where an inactive lane will go on, on a GPU that keeps a program counter for each lane.
    fn waiting_lane_pc(&self, _focus: Focus) -> Option<u64> {
        None
    }

    /// The calls that led to the thread's position, innermost first, if the target keeps them itself.
    fn callers(&self, _focus: Focus) -> Result<Option<Vec<Caller>>> {
        Ok(None)
    }

    /// The value that a pointer in the program must hold to reach `address`.
    fn generic_pointer(&self, _focus: Focus, address: Address) -> Result<u64> {
        Ok(address.offset)
    }

    /// The power to watch memory.
    fn watchpoints(&mut self) -> Option<&mut dyn Watchpoints> {
        None
    }

    /// The power to record a run and go back in it.
    fn history(&mut self) -> Option<&mut dyn History> {
        None
    }

    /// What only a GPU has.
    fn gpu(&mut self) -> Option<&mut dyn Gpu> {
        None
    }
}

/// A watchpoint's name, chosen by the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatchId(pub u32);

/// Which accesses set off a watchpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchKind {
    /// Stores.
    Write,
    /// Loads. A target that can't tell them apart reports stores too.
    Read,
    /// Both.
    Access,
}

/// A watched range of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watch {
    /// The first byte.
    pub address: Address,
    /// How many bytes.
    pub length: u64,
    /// Which accesses.
    pub kind: WatchKind,
    /// Whose copy, for memory that a group or a lane has to itself.
    pub owner: Option<Focus>,
}

/// Stops a thread right after the instruction that touched watched memory.
pub trait Watchpoints {
    /// Starts watching.
    fn insert(&mut self, id: WatchId, watch: Watch) -> Result<()>;
    /// Starts watching for changes by comparing the memory after every instruction, where [`insert`](Self::insert) has
    /// no means left. Says whether the target can.
    fn insert_in_software(&mut self, _id: WatchId, _watch: Watch) -> Result<bool> {
        Ok(false)
    }

    /// Stops watching.
    fn remove(&mut self, id: WatchId) -> Result<()>;
}
