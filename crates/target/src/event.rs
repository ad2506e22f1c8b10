use std::path::PathBuf;
use std::sync::Arc;

use lanedb_machine::LaneMask;
use serde::{Deserialize, Serialize};

use crate::{ThreadId, WatchId};

/// Something that happened in a target.
#[derive(Debug)]
pub enum Event {
    /// The thread stopped, and is now held.
    Stopped {
        /// Which thread.
        thread: ThreadId,
        /// Why.
        reason: StopReason,
    },
    /// A thread that has a motion, or is alone in the scope, waits at a barrier for threads that are held. It is
    /// raised again whenever another of them becomes held, after that thread's own [`Event::Stopped`].
    Blocked {
        /// The waiting thread.
        thread: ThreadId,
        /// The held threads that have yet to arrive.
        on: Vec<ThreadId>,
    },
    /// A host thread began, other than the first. Waves are too many to announce.
    ThreadStarted(ThreadId),
    /// A host thread ended, or a wave that had a motion or was alone in the scope.
    ThreadExited(ThreadId),
    /// Code was loaded. None of it runs before the next call of [`next_event`](crate::Control::next_event), so the
    /// engine can set breakpoints in it first.
    Loaded(Vec<Module>),
    /// Code is gone, and the target has forgotten the breakpoints in it.
    Unloaded(Vec<ModuleId>),
    /// The process replaced its program. All its modules, breakpoints and watchpoints are gone, and all its threads
    /// but the one given. [`Event::Loaded`] follows.
    Exec {
        /// The thread that is left.
        thread: ThreadId,
        /// The new program.
        path: PathBuf,
    },
    /// The process made a child, which stays still until it is [taken](crate::Host::take_child) or
    /// [released](crate::Host::release_child). The thread waits as it does for [`Event::Loaded`].
    Forked {
        /// The thread that made it.
        thread: ThreadId,
        /// The child.
        pid: u32,
        /// Whether by `vfork`.
        vfork: bool,
    },
    /// A thread is entering or leaving a system call, and waits as it does for [`Event::Loaded`].
    SystemCall {
        /// The thread.
        thread: ThreadId,
        /// The call's number.
        number: u32,
        /// Whether it is leaving.
        returning: bool,
    },
    /// A thread of the host is launching a kernel, and waits as it does for [`Event::Loaded`].
    Launched {
        /// The system's number for the thread.
        task: u32,
        /// As in a [`WavePosition`](crate::WavePosition).
        agent: u32,
        /// Likewise.
        dispatch: u64,
        /// The kernel's first instruction.
        kernel: u64,
    },
    /// The process ended. Only a host raises this.
    Exited(ExitStatus),
    /// Watched memory may have changed with no thread to stop for it, as in a copy by the host. Nothing runs before the
    /// engine has had the chance to read it again.
    Overwritten(Vec<WatchId>),
    /// A target that was in the past has replayed all of its [`History`](crate::History), and is live again.
    ReachedPresent,
    /// A sentence that the user should see.
    Warning(String),
}

/// Why a thread stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopReason {
    /// It is at a breakpoint, with some lane active, and hasn't run that instruction.
    Breakpoint,
    /// Its motion is complete.
    Arrived,
    /// The instruction just run touched watched memory, in these lanes.
    Watchpoints(Vec<(WatchId, LaneMask)>),
    /// A signal arrived, or a wave faulted. A wave's program counter is at the instruction to blame.
    Signal(Signal),
}

/// A signal or a fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal {
    /// Linux's number.
    pub number: i32,
    /// The lanes to blame.
    pub lanes: LaneMask,
    /// The cause in words, where the target knows more than the number says.
    pub explanation: Option<String>,
}

/// `SIGSEGV`, `SIG34`.
pub fn signal_name(number: i32) -> String {
    nix::sys::signal::Signal::try_from(number).map_or_else(|_| format!("SIG{number}"), |signal| signal.to_string())
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    /// It exited with this code.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
}

impl ExitStatus {
    /// The status that a shell would give.
    pub fn shell_code(self) -> i32 {
        match self {
            ExitStatus::Code(code) => code,
            ExitStatus::Signal(number) => 128 + number,
        }
    }
}

/// A loaded module of one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ModuleId(pub u64);

/// An ELF image in a target's memory.
#[derive(Clone, Debug)]
pub struct Module {
    /// Its id.
    pub id: ModuleId,
    /// A path, or a URI for code that has no file of its own.
    pub name: String,
    /// How it came to be loaded.
    pub kind: ModuleKind,
    /// Where to read it.
    pub image: Image,
    /// Run-time address minus file address, wrapping.
    pub bias: u64,
}

/// How a module came to be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    /// The program itself.
    Executable,
    /// A shared library, the dynamic loader or the vDSO.
    Library,
    /// Code announced through GDB's JIT interface.
    Jit,
    /// Code for a GPU.
    Device,
}

/// Where an ELF image's bytes are.
#[derive(Clone, Debug)]
pub enum Image {
    /// In a file.
    File(PathBuf),
    /// Here.
    Bytes(Arc<[u8]>),
}
