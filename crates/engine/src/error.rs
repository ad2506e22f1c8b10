//! Why a request fails. The front end has the words.

use std::path::PathBuf;

use lanedb_expr::ContextError;
use lanedb_machine::Lane;
use lanedb_symbols::OpenError;

use crate::ids::InferiorId;

/// Why a request was refused. The debugger and the program are as they were.
#[derive(Debug)]
pub enum Error {
    /// There is no program to run.
    NoProgram,
    /// The program's file can't be read.
    Open(PathBuf, OpenError),
    /// There is no live process.
    NoProcess,
    /// There is no such inferior.
    NoInferior(InferiorId),
    /// The current inferior can't be removed.
    InferiorIsCurrent(InferiorId),
    /// Nor can one that has a process.
    InferiorIsActive(InferiorId),
    /// The process is a `vfork` child, and can't run free of its parent's breakpoints.
    SharesMemory,
    /// No thread is selected.
    NoSelection,
    /// No thread has this number.
    UnknownThread(u32),
    /// The thread has ended.
    ThreadExited,
    /// The thread must be stopped for this.
    ThreadRunning,
    /// The thread has no such lane.
    NoLane(Lane),
    /// There are no frames.
    NoStack,
    /// There is no frame at this level.
    NoFrame(usize),
    /// The frame has no caller to run to.
    OutermostFrame,
    /// No breakpoint has this number.
    NoBreakpoint(u32),
    /// A location names neither a line nor a function.
    EmptyLocation,
    /// This text follows a location that is complete.
    AfterLocation(String),
    /// A location has no such option.
    UnknownLocationOption(String),
    /// These digits are too many for a line.
    LineOutOfRange(String),
    /// This is not a pattern of files or functions.
    InvalidPattern(String),
    /// There are no waves.
    NoKernel,
    /// The work-item is in the grid, but in no resident wave.
    WorkItemNotResident,
    /// The work-item is in no running grid.
    WorkItemOutsideGrid,
    /// The thread's target can't record.
    NotRecordable,
    /// Recording is off.
    NotRecording,
    /// The movement has no reverse.
    NotReversible,
    /// Going back needs all-stop mode.
    ReverseInNonStop,
    /// Nothing earlier is recorded.
    NoMoreHistory,
    /// The user interrupted it.
    Cancelled,
    /// The value has no bytes in memory to find the writer of.
    NotInMemory,
    /// The value has no address.
    NoAddress,
    /// A wave's function can't be made to return.
    ReturnOnDevice,
    /// Nor can an inlined one.
    ReturnFromInlined,
    /// The program has no Python interpreter that lanedb's helper can run in.
    NoInterpreter,
    /// The helper can't be made to run on this thread.
    PythonThread,
    /// The place or the frame is interpreted, and has no code of its own.
    Interpreted,
    /// The frame has no caller to return to.
    PopOutermost,
    /// The caller's registers can't be found.
    CallerRegistersLost,
    /// The calling convention gives no registers for the result.
    UnknownReturnLocation,
    /// This expression depends on no memory.
    WatchedConstant(String),
    /// A value that is watched for reads is in a register.
    WatchedRegister,
    /// History can't be searched for a change of a register.
    RegisterWatchInHistory,
    /// The target can't watch memory.
    NoWatchpoints,
    /// No loaded code matches a location.
    Unresolved(Unresolved),
    /// A condition means nothing at any of its breakpoint's locations.
    Condition(InvalidCondition),
    /// An expression has no value.
    Expression(lanedb_expr::Error),
    /// A target refused.
    Target(lanedb_target::Error),
}

impl Error {
    /// Whether the thread in question ended under the request, which an event will tell.
    pub(crate) fn is_lost_thread(&self) -> bool {
        matches!(self, Error::Target(lanedb_target::Error::NoThread))
    }
}

impl From<lanedb_expr::Error> for Error {
    fn from(error: lanedb_expr::Error) -> Error {
        Error::Expression(error)
    }
}

impl From<ContextError> for Error {
    fn from(error: ContextError) -> Error {
        Error::Expression(error.into())
    }
}

impl From<lanedb_target::Error> for Error {
    fn from(error: lanedb_target::Error) -> Error {
        Error::Target(error)
    }
}

/// Reading memory and registers, and calling functions, fail only in ways that an expression has an error for.
impl From<Error> for lanedb_expr::Error {
    fn from(error: Error) -> lanedb_expr::Error {
        match error {
            Error::Expression(error) => error,
            Error::Target(error) => error.into(),
            Error::ThreadRunning => lanedb_target::Error::Running.into(),
            Error::NoProcess => ContextError::NoProcess.into(),
            other => lanedb_expr::Error::new(format!("{other:?}")),
        }
    }
}

/// The result of a request to the debugger.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why no loaded code matches. Code that is loaded later may.
#[derive(Clone, Debug)]
pub enum Unresolved {
    /// There is no debug information.
    Symbols,
    /// No source file has this name.
    File(String),
    /// No function has this name, in the file if one was named.
    Function(String, Option<String>),
    /// This label is not in this function.
    Label(String, String),
    /// No code is at or after this line, in the file if one was named.
    Line(u32, Option<String>),
}

/// Why a breakpoint's condition means nothing at a location.
#[derive(Clone, Debug)]
pub enum InvalidCondition {
    /// A name in it is unknown there.
    Names(lanedb_expr::Error),
    /// It asks about lanes, in host code.
    NeedsLanes,
}
