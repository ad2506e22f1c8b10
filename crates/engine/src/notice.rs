//! What the debugger tells a front end.

use std::path::PathBuf;

use lanedb_expr::Value;
use lanedb_machine::{Lane, LaneMask};
use lanedb_symbols::Type;
use lanedb_target::{ExitStatus, Signal};

use crate::{Breakpoint, Selection, Thread};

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
    /// A sentence that the user should see.
    Warning(String),
    /// A line of information that is no cause for concern.
    Note(String),
    /// A host thread began.
    ThreadStarted(Thread),
    /// A host thread ended, or a wave that the user was running.
    ThreadExited(Thread),
    /// The thread that was being stepped has ended, and the program is stopped as after any step.
    StepAbandoned,
    /// Every thread that was running has ended, and the others are stopped.
    NothingRunning,
    /// Run control failed for this reason, and the program is stopped.
    Failed(String),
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
    /// The process ended.
    Exited {
        /// The process.
        pid: u32,
        /// How.
        status: ExitStatus,
    },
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
                | Notice::Exited { .. }
        )
    }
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

/// One breakpoint's part in a stop.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The breakpoint as it was then. A temporary one is gone by now.
    pub breakpoint: Breakpoint,
    /// The lanes in which its condition held.
    pub lanes: LaneMask,
    /// What set it off.
    pub detail: HitDetail,
    /// Why its condition couldn't be evaluated, and in which lane.
    pub condition_error: Option<(Lane, String)>,
}

/// What set a breakpoint off.
#[derive(Clone, Debug)]
pub enum HitDetail {
    /// The thread reached the location with this index.
    Location(usize),
    /// An instruction did what this sentence says.
    Event(String),
    /// The watched value changed. `None` is a value that can't be read.
    Changed {
        /// Before.
        old: Option<Value>,
        /// After.
        new: Option<Value>,
    },
    /// The watched value was touched, and is still this.
    Touched(Option<Value>),
    /// The frame whose variables were watched has returned, and the watchpoint is gone.
    OutOfScope,
}
