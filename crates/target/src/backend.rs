use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanedb_machine::Register;

use crate::{Architecture, Control, CoreFile, FilePart, Gpu, Result, SavedStop, SavedTarget, Shape, ThreadId};

/// How to start a program.
#[derive(Debug, Default)]
pub struct Launch {
    /// The executable, or a script with a `#!` line.
    pub program: PathBuf,
    /// Its arguments as a shell would take them, with quotes, variables, patterns and redirections.
    pub arguments: OsString,
    /// Its whole environment.
    pub environment: BTreeMap<OsString, OsString>,
    /// Its working directory, if not the debugger's.
    pub directory: Option<PathBuf>,
    /// Its standard input, output and error, if not the debugger's.
    pub streams: Option<[OwnedFd; 3]>,
    /// Whether to leave address-space randomization on.
    pub randomize: bool,
}

/// Starts and attaches to processes.
pub trait HostBackend {
    /// Starts a program in a process group of its own, paused before its first instruction. Its first event is
    /// [`Event::Loaded`](crate::Event::Loaded). It dies when the host is dropped, or the debugger dies.
    fn launch(&self, launch: Launch) -> Result<Box<dyn Host>>;

    /// Takes control of a running process and pauses it. Dropping the host detaches.
    fn attach(&self, pid: u32) -> Result<Box<dyn Host>>;

    /// Reads a core file. `program` is its executable, if that isn't where the process had it.
    fn open_core(&self, core: &Path, program: Option<&Path>) -> Result<CoreFile>;

    /// Every system call's number and name.
    fn system_calls(&self) -> Vec<(u32, &'static str)> {
        Vec::new()
    }

    /// The instruction set of its processes, for reading a program that isn't running.
    fn architecture(&self) -> Arc<dyn Architecture>;
}

/// Gives a process a GPU target.
pub trait GpuBackend {
    /// A target for a program that is about to start, which may or may not use this kind of GPU. It may change the
    /// environment. The target has no threads or modules until the program uses it.
    fn prepare(&self, launch: &mut Launch) -> Result<Box<dyn Control>>;

    /// A target for the child of a debugged process, before the child has run. `None` if it can't have such a GPU.
    fn follow(&self, _pid: u32) -> Result<Option<Box<dyn Control>>> {
        Ok(None)
    }

    /// A target for a process whose host has just been attached to. `None` if it has no such GPU.
    fn attach(&self, _pid: u32) -> Result<Option<Box<dyn Control>>> {
        Ok(None)
    }

    /// The same, just before the host is attached to, for a GPU whose driver needs the program to run meanwhile.
    fn attach_first(&self, _pid: u32) -> Result<Option<Box<dyn Control>>> {
        Ok(None)
    }

    /// Reads what a GPU has [saved](Gpu::save). `None` if it was another kind of GPU.
    fn restore(&self, _saved: &FilePart) -> Result<Option<SavedTarget>> {
        Ok(None)
    }

    /// The ELF images for this kind of GPU that are in the device code of a host's module.
    fn code_objects(&self, _device_code: &[u8]) -> Vec<Arc<[u8]>> {
        Vec::new()
    }

    /// How its run-time library tells a debugger of a call that failed, if it does.
    fn error_hook(&self) -> Option<ErrorHook> {
        None
    }
}

/// A function that a run-time library calls when one of the program's calls fails.
#[derive(Clone, Copy, Debug)]
pub struct ErrorHook {
    /// Its symbol.
    pub function: &'static str,
    /// An expression for the error's number, at the function's start.
    pub code: &'static str,
    /// One for the address of the error's name.
    pub name: &'static str,
    /// One for the address of the text that describes it.
    pub text: &'static str,
    /// The number's type.
    pub code_type: &'static str,
    /// The convenience variable that has the number, without its `$`.
    pub variable: &'static str,
}

/// The target that is the process itself.
pub trait Host: Control {
    /// The process id.
    fn pid(&self) -> u32;

    /// Ends the process, and waits until it is gone.
    fn kill(&mut self) -> Result<()>;

    /// Removes all breakpoints and lets the process run on by itself.
    fn detach(&mut self) -> Result<()>;

    /// Takes control of a child that [`Event::Forked`](crate::Event::Forked) has told of. It is paused, and has the
    /// parent's modules under the same ids but none of its breakpoints. A thread that made it by `vfork` stays still
    /// until the child has called `exec` or ended.
    fn take_child(&mut self, pid: u32) -> Result<Box<dyn Host>>;

    /// Lets such a child run free.
    fn release_child(&mut self, pid: u32) -> Result<()>;

    /// The thread that waits for the engine to act on the last event.
    fn waiting_thread(&self) -> Option<ThreadId>;

    /// Whether threads raise [`Event::SystemCall`](crate::Event::SystemCall), but for those that are being stepped.
    fn trace_system_calls(&mut self, on: bool) -> Result<()>;

    /// Writes a core file of the paused process into an empty `file`, with each of `gpus` and its stop. `stop` is the
    /// host's thread to open at. Gives a sentence for each thing that had to be left out.
    fn write_core(
        &self,
        file: &File,
        stop: Option<&SavedStop>,
        gpus: &[(&dyn Gpu, Option<&SavedStop>)],
    ) -> Result<Vec<String>>;

    /// Saves the state of a thread that is held, and puts it at the first instruction of a function. It runs like any
    /// other thread from there, and stops when the function returns, as if there were a breakpoint.
    fn push_dummy_frame(&mut self, thread: ThreadId, call: &Call<'_>) -> Result<DummyFrame>;

    /// Drops the newest dummy frame of a thread that is held. With `restore`, the thread is as it was before that call.
    fn pop_dummy_frame(&mut self, thread: ThreadId, restore: bool) -> Result<()>;

    /// A register as it was before the call of the thread's dummy frame with this index, from 0 for the oldest.
    fn saved_register(&self, thread: ThreadId, index: usize, register: Register) -> Result<Vec<u8>>;

    /// Says what the user wants done with signals. The host need not report one that is neither to stop the program
    /// nor to be printed. While a thread is on its way [to](crate::Motion::To) the return address of a dummy frame, one
    /// from elsewhere that would stop it waits.
    fn handle_signals(&self, _masks: SignalMasks) {}

    /// Where a thread that is at the first instruction of `longjmp` will land.
    fn long_jump_destination(&self, _thread: ThreadId) -> Option<u64> {
        None
    }
}

/// Sets of signals, with bit 0 for signal 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignalMasks {
    /// Those that stop the program.
    pub stop: u64,
    /// Those that the user is told of.
    pub print: u64,
    /// Those that the program gets.
    pub pass: u64,
}

/// A call of one of the program's functions.
#[derive(Debug)]
pub struct Call<'a> {
    /// Its first instruction.
    pub function: u64,
    /// The arguments.
    pub arguments: &'a [Argument],
    /// What it returns.
    pub result: Shape,
}

/// The frame that stands for the debugger as the caller of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DummyFrame {
    /// Where the function returns to.
    pub return_address: u64,
    /// The stack pointer once it has, which tells this call from others on the same thread.
    pub stack_pointer: u64,
}

/// An argument of a [`Call`].
#[derive(Clone, Debug)]
pub enum Argument {
    /// A value, passed as the calling convention says.
    Value(Shape, Vec<u8>),
    /// Bytes to put on the stack and pass the address of, such as a string literal.
    Buffer(Vec<u8>),
}
