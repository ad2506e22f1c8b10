//! What is kept about a process whose Python lines may be stopped at.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use lanedb_cpython::Version;
use lanedb_symbols::{Module, SourceLine};

use crate::ids::ThreadKey;

/// A process's CPython, and the addresses of what is used of it.
pub(crate) struct Interpreter {
    pub module: Module,
    pub version: Version,
    pub runtime: u64,
    /// The start of its loop, where it is safe to start the helper in a program that is running.
    pub evaluate: u64,
    pub is_initialized: u64,
    pub add_pending_call: u64,
    pub run_string: u64,
}

/// The state of the helper that runs in the interpreter, and of a step by Python lines.
#[derive(Default)]
pub(crate) struct PythonControl {
    /// The modules that were last searched for an interpreter, and what was found.
    pub interpreter: RefCell<(Vec<Module>, Option<Rc<Interpreter>>)>,
    /// The memory that holds the helper's text and its plan, once there is any.
    pub mailbox: Option<u64>,
    /// The function that the helper calls when a line is due to stop.
    pub signal: Option<u64>,
    /// Where to meet an interpreter that was found to be still starting.
    pub later_meetings: Vec<u64>,
    /// The plan that the helper has. It is empty when nothing is watched.
    pub sent: String,
    pub step: Option<PythonStep>,
    /// Tells a step from the last, which may have had the same plan.
    pub steps: u64,
    /// Whether the functions that start the helper are being called, or have failed to.
    pub is_busy: bool,
    /// Whether the process is being let go, so that nothing is to be watched.
    pub is_dismissed: bool,
}

pub(crate) struct PythonStep {
    pub thread: ThreadKey,
    /// Its `pthread_t`.
    pub handle: u64,
    /// How many Python calls deep the frame is that is being stepped.
    pub depth: usize,
    /// Where that frame is kept, unless a stop in it counts as one in a new frame.
    pub frame: Option<u64>,
    pub goal: PythonGoal,
    /// When it launched a kernel that it is to enter.
    pub launched: Option<Instant>,
    /// The functions whose calls tell it so.
    pub launches: Vec<u64>,
}

pub(crate) enum PythonGoal {
    /// A line after this one in its frame, or any in a caller.
    Line {
        beyond: u32,
    },
    /// Any line of the user's, compiled or not.
    AnyLine,
    Return,
    /// One of these, or else its return.
    Places(Vec<SourceLine>),
}
