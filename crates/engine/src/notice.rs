//! What the debugger tells a front end.

use std::ffi::OsString;
use std::path::PathBuf;

use lanedb_expr::Value;
use lanedb_symbols::{OpenError, SourceLine, Type};
use lanedb_target::{ExitStatus, Signal};

use crate::breakpoint::{Hit, LocationSpec};
use crate::error::Error;
use crate::ids::{InferiorId, Selection};
use crate::inferior::Thread;

/// Something that happened to the program.
#[derive(Debug)]
pub enum Notice {
    /// A thread stopped. In all-stop mode so did all the others.
    Stopped(Stop),
    /// A thread reached breakpoints that don't stop it. It stays still until the next wait, so that the front end
    /// can evaluate their messages.
    Logged {
        /// The thread.
        thread: u32,
        /// The breakpoints.
        hits: Vec<Hit>,
    },
    /// A thread reached breakpoints whose scripts decide whether it stops. It stays still until the next wait, and then
    /// stops unless [`narrow_hit`](crate::Debugger::narrow_hit) has left no lanes.
    Consulted {
        /// The thread.
        thread: u32,
        /// The breakpoints.
        hits: Vec<Hit>,
    },
    /// A breakpoint that doesn't stop was reached while a called function ran, and this is its message.
    LoggedInCall(String),
    /// A thread is about to leave, or has left, breakpoints whose turn to be reported never came.
    Overtaken {
        /// The thread.
        thread: Thread,
        /// The breakpoints.
        hits: Vec<Hit>,
    },
    /// A thread got a signal that doesn't stop it.
    Signalled {
        /// The thread.
        thread: Thread,
        /// The signal's number.
        signal: i32,
    },
    /// Something went wrong, and the program goes on.
    Warning(Warning),
    /// These variables were added to the program's environment, so that its JIT compiler's code can be debugged.
    EnvironmentSet(Vec<(&'static str, OsString)>),
    /// A breakpoint had no code in a whole run of a program with a JIT compiler.
    NeverBound {
        /// The breakpoint.
        number: u32,
        /// Where it was set.
        spec: LocationSpec,
        /// Why.
        reason: Unbound,
    },
    /// The line that a breakpoint was set on has no code, so it is on a later one.
    BreakpointMoved {
        /// The breakpoint.
        number: u32,
        /// The line that was asked for.
        from: u32,
        /// Where it is.
        to: SourceLine,
    },
    /// A host thread began.
    ThreadStarted(Thread),
    /// A host thread ended, or a wave that the user was running.
    ThreadExited(Thread),
    /// The thread that was being stepped has ended, and the program is stopped as after any step.
    StepAbandoned,
    /// Every thread that was running has ended, and the others are stopped.
    NothingRunning,
    /// Run control failed for this reason, and the program is stopped.
    Failed(Error),
    /// This breakpoint's locations changed, as code was loaded or unloaded.
    BreakpointChanged(u32),
    /// This watchpoint is gone, as the thread whose variables it named has ended.
    WatchpointExpired(u32),
    /// The process replaced its program.
    Exec {
        /// The process.
        pid: u32,
        /// The new program.
        path: PathBuf,
    },
    /// The process made a child, which runs free.
    Forked {
        /// The child.
        pid: u32,
        /// Whether by `vfork`.
        vfork: bool,
    },
    /// The process made a child, which takes over from it.
    FollowingChild {
        /// The thread that made it.
        parent: Thread,
        /// The child.
        pid: u32,
        /// Whether by `vfork`.
        vfork: bool,
    },
    /// The parent of such a child runs free.
    ParentDetached {
        /// Its inferior.
        inferior: InferiorId,
        /// Its process.
        pid: u32,
        /// What it had to wait for, if it called `vfork`.
        vfork: Option<VforkEnd>,
    },
    /// A process has become an inferior of its own, with the threads that it has by now.
    InferiorAdded {
        /// The inferior.
        id: InferiorId,
        /// The process.
        pid: u32,
    },
    /// A process ended.
    Exited {
        /// Its inferior.
        inferior: InferiorId,
        /// The process.
        pid: u32,
        /// How.
        status: ExitStatus,
        /// Whether it was a watched child, whose status is for its parent and not the program's.
        is_child: bool,
        /// Whether the command that ran it goes on with other processes.
        goes_on: bool,
    },
}

/// How a `vfork` child came to be done with its parent's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VforkEnd {
    /// It called `exec`.
    Exec,
    /// It ended.
    Exit,
}

impl Notice {
    /// Whether a command that ran the program and waited for it is over.
    pub fn ends_command(&self) -> bool {
        matches!(
            self,
            Notice::Stopped(_)
                | Notice::StepAbandoned
                | Notice::NothingRunning
                | Notice::Failed(_)
                | Notice::Exited { goes_on: false, .. }
        )
    }
}

/// What went wrong without stopping the program.
#[derive(Debug)]
pub enum Warning {
    /// A back end says this.
    Backend(String),
    /// Setting up a target, or serving one of its events, failed.
    Failed(Error),
    /// The symbols of the module with this name can't be read.
    UnreadableSymbols(String, OpenError),
    /// The condition of the breakpoint with this number means nothing in any code that has loaded.
    InvalidCondition(u32, Error),
    /// The helper that stops at Python's lines could not be started.
    PythonHelper(Error),
    /// The condition of the breakpoint with this number called a function that did not return.
    ConditionAbandoned(u32, lanedb_expr::Error),
    /// A target refused a breakpoint at this address.
    BreakpointNotInserted(u64, Error),
    /// A new process refused the watchpoint with this number.
    WatchpointNotInserted(u32, Error),
    /// A watched expression is at another address now, and can't be watched there.
    WatchpointNotMoved(Error),
    /// A core file has a GPU that no back end can read.
    UnknownSavedGpu,
}

/// Why a JIT compiler made no code for a breakpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unbound {
    /// Its file was compiled, but no function with its line.
    LineNotCompiled,
    /// Its file is OpenCL C, and no kernel with debug information was built from it.
    KernelNotBuilt,
    /// The environment turns Numba's compiler off.
    JitDisabled,
    /// The environment turns Numba's debug information off.
    DebugInfoDisabled,
    /// Nothing was compiled from its file.
    FileNotCompiled,
    /// No function of its name was compiled.
    FunctionNotCompiled,
}

/// A reported stop.
#[derive(Clone, Debug)]
pub struct Stop {
    /// The thread, its lane to blame, and the innermost frame of the user's own code.
    pub at: Selection,
    /// Whether the selected thread or lane changed to this one.
    pub switched: bool,
    /// Why it stopped.
    pub cause: Cause,
}

/// Why a thread stopped.
#[derive(Clone, Debug)]
pub enum Cause {
    /// It hit breakpoints.
    Hits {
        /// At least one, lowest number first.
        hits: Vec<Hit>,
        /// Whether it has since run on to a barrier, so that another thread could step across it.
        moved: bool,
    },
    /// A step by lines or instructions is complete.
    Stepped {
        /// Whether it ended in another frame than it began in.
        new_frame: bool,
    },
    /// The frame returned.
    Finished(Option<Returned>),
    /// It reached the place that it was sent to, or its frame returned first.
    Reached,
    /// A function that was called from an expression, and stopped in, has returned. It is where it was before the call.
    CallReturned,
    /// It got a signal or faulted.
    Signal(Signal),
    /// It went back as far as its recorded history does.
    HistoryStart,
    /// The user asked.
    Interrupted,
}

/// What a function returned.
#[derive(Clone, Debug)]
pub enum Returned {
    /// This.
    Value(Value),
    /// Something of this type, which the calling convention doesn't leave to be found.
    Unknown(Type),
}
