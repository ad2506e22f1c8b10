//! Looking at threads and memory.

use std::sync::Arc;

use lanedb_machine::{Address, LaneMask, Register};

use crate::{Architecture, Caller, Error, Focus, Gpu, ModuleId, Result, ThreadId, ThreadInfo};

/// Threads, their registers and their memory. This is all that frames and values need, and all that a core file has.
pub trait Inspect {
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

    /// Reads memory as the program would see it with no breakpoints. Only global memory needs no `focus`.
    fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()>;

    /// A register of a thread that is still, as wide as DWARF takes it to be: an AMD vector register has all lanes.
    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>>;

    /// Where an inactive lane will go on, on a GPU that keeps a program counter for each lane.
    fn waiting_lane_pc(&self, _focus: Focus) -> Option<u64> {
        None
    }

    /// The calls that led to the thread's position, innermost first, if the target keeps them itself.
    fn callers(&self, _focus: Focus) -> Result<Option<Vec<Caller>>> {
        Ok(None)
    }

    /// Where the function that has just returned left a result of this size, if only the code of the call tells.
    fn result_address(&self, _focus: Focus, _size: u64) -> Option<Address> {
        None
    }

    /// The value that a pointer in the program must hold to reach `address`.
    fn generic_pointer(&self, _focus: Focus, address: Address) -> Result<u64> {
        Ok(address.offset)
    }

    /// What only a GPU has.
    fn gpu(&self) -> Option<&dyn Gpu> {
        None
    }

    /// The address in `thread` of the thread-local variable at `offset` in the block of the module with this id.
    fn thread_local(&self, _thread: ThreadId, _module: ModuleId, _offset: u64) -> Result<u64> {
        Err(Error::Refused("Thread-local variables belong to host threads.".into()))
    }

    /// The `siginfo_t` of the last stop of a thread that is still.
    fn signal_info(&self, _thread: ThreadId) -> Option<Vec<u8>> {
        None
    }
}
