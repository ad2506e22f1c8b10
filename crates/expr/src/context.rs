//! What an expression needs from the debugger.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use lanedb_machine::{Address, Lane, Register, Space};
use lanedb_symbols::{Function, Module};
use lanedb_target::{Architecture, Call, WavePosition};

use crate::{Error, Result, Value};

/// The point of view of one frame of one lane of one thread. The defaults stand for there being no process.
pub trait Context {
    /// The loaded modules, in the order to search them for a name.
    fn modules(&self) -> Vec<Module>;

    /// Where the frame is, if that is in a module.
    fn frame(&self) -> Option<LexicalScope> {
        None
    }

    /// The frame, if CPython interprets it.
    fn interpreted(&self) -> Option<Rc<lanedb_cpython::Frame>> {
        None
    }

    /// Reads memory. A host thread takes a generic address as a global one.
    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> Result<()> {
        let in_file = |module: Module| module.object.read(module.file_address(address.offset), bytes);
        let found = address.space == Space::Global && self.modules().into_iter().any(in_file);
        found.then_some(()).ok_or(Error::Memory(address))
    }

    /// Writes memory.
    fn write_memory(&self, address: Address, _bytes: &[u8]) -> Result<()> {
        Err(Error::Memory(address))
    }

    /// The thread's instruction set.
    fn architecture(&self) -> Option<Arc<dyn Architecture>> {
        None
    }

    /// A whole register as this frame sees it, or `None` if a callee overwrote it without saving it.
    fn read_register(&self, _register: Register) -> Result<Option<Vec<u8>>> {
        Err(Error::new("No registers."))
    }

    /// Replaces a whole register, wherever this frame's value of it is kept.
    fn write_register(&self, _register: Register, _bytes: &[u8]) -> Result<()> {
        Err(Error::new("No registers."))
    }

    /// The frame's canonical frame address.
    fn cfa(&self) -> Result<Address> {
        Err(Error::new("No frame selected."))
    }

    /// What `register` held when the frame's function was entered, if the caller tells.
    fn entry_value(&self, _register: Register) -> Option<u64> {
        None
    }

    /// The address of the thread-local variable at `offset` in the block of `module`.
    fn thread_local(&self, _module: &Module, _offset: u64) -> Result<u64> {
        Err(Error::new("Cannot find thread-local storage without a running process."))
    }

    /// The lane, if the thread is a wave.
    fn lane(&self) -> Option<LanePosition> {
        None
    }

    /// The value that a pointer in the program must hold to reach `address`.
    fn generic_pointer(&self, address: Address) -> Result<u64> {
        Ok(address.offset)
    }

    /// Calls one of the program's functions, and gives the bytes of its result.
    fn call(&self, _call: &Call<'_>) -> Result<Vec<u8>> {
        Err(Error::new("You can't do that without a process to debug."))
    }

    /// A convenience variable that the debugger maintains, such as `_thread`. The name has no `$`.
    fn variable(&self, _name: &str) -> Option<Value> {
        None
    }

    /// Lends `work` the debugger that this is a view of, if there is a process. A script that an expression runs may
    /// ask about any frame.
    fn lend_debugger(&self, _work: &mut dyn FnMut(&dyn Any)) {}

    /// The next frame out, inlined or not.
    fn caller(&self) -> Option<Box<dyn Context + '_>> {
        None
    }
}

/// A place in the code, which decides what names mean.
#[derive(Clone, Debug)]
pub struct LexicalScope {
    /// The module that the code is in.
    pub module: Module,
    /// The run-time address. In a caller it is one less than the return address.
    pub pc: u64,
    /// Which of the functions at `pc`, where 0 is the innermost inlined one.
    pub inline_depth: usize,
}

impl LexicalScope {
    /// Its function, if debug information describes it.
    pub fn function(&self) -> Option<Function> {
        self.module.object.functions_at(self.module.file_address(self.pc)).into_iter().nth(self.inline_depth)
    }
}

/// A lane, and where its wave is.
#[derive(Clone, Copy, Debug)]
pub struct LanePosition {
    /// The lane.
    pub lane: Lane,
    /// How many lanes of the wave hold a work-item.
    pub used_lanes: u32,
    /// The wave.
    pub wave: WavePosition,
}

/// A context with no process: before the program runs, or at a breakpoint that no thread has reached.
#[derive(Clone, Debug, Default)]
pub struct StaticContext {
    /// See [`Context::modules`].
    pub modules: Vec<Module>,
    /// See [`Context::frame`].
    pub place: Option<LexicalScope>,
}

impl Context for StaticContext {
    fn modules(&self) -> Vec<Module> {
        self.modules.clone()
    }

    fn frame(&self) -> Option<LexicalScope> {
        self.place.clone()
    }
}
