//! Why a request fails.

use std::path::PathBuf;

use lanedb_machine::Lane;
use lanedb_target::signal_name;

use crate::ids::InferiorId;

/// Why a request was refused. The debugger and the program are as they were.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("No executable file specified.\nUse the \"file\" command.")]
    NoProgram,
    #[error("{}: {reason}.", path.display())]
    Open { path: PathBuf, reason: String },
    #[error("The program is not being run.")]
    NoProcess,
    #[error("No thread selected.")]
    NoSelection,
    #[error("Unknown thread {0}.")]
    UnknownThread(u32),
    #[error("Cannot execute this command without a live selected thread.")]
    ThreadExited,
    #[error("Selected thread is running.")]
    ThreadRunning,
    #[error("Lane {0} does not exist on this thread.")]
    NoLane(Lane),
    #[error("No stack.")]
    NoStack,
    #[error("No frame at level {0}.")]
    NoFrame(usize),
    #[error("\"finish\" not meaningful in the outermost frame.")]
    OutermostFrame,
    #[error("No breakpoint number {0}.")]
    NoBreakpoint(u32),
    #[error(transparent)]
    Unresolved(#[from] Unresolved),
    #[error(transparent)]
    Expression(#[from] lanedb_expr::Error),
    #[error(transparent)]
    Target(#[from] lanedb_target::Error),
    #[error(transparent)]
    Condition(#[from] InvalidCondition),
    #[error(transparent)]
    Call(#[from] CallError),
    #[error("Inferior ID {} not known.", .0.0)]
    NoInferior(InferiorId),
    #[error("No frame selected.")]
    NoFrameSelected,
    #[error("The variable's library is not loaded.")]
    LibraryNotLoaded,
    #[error("That thread has ended or has yet to start. A breakpoint with a condition on blockIdx will catch it.")]
    WorkItemNotResident,
    #[error("That thread is outside the grid.")]
    WorkItemOutsideGrid,
    #[error("Nothing is being recorded.  Type \"record\" before the kernel runs; it needs the virtual GPU.")]
    NotRecording,
    #[error("Invalid pattern \"{0}\".")]
    InvalidPattern(String),
    #[error("Line number {0} out of range.")]
    LineOutOfRange(String),
    #[error("Cannot watch constant value `{0}'.")]
    WatchedConstant(String),
    #[error("Expected \"block\" or \"thread\", as in `focus block 3,1 thread 70`.")]
    NoWorkItemKeyword,
    #[error("Expected one to three coordinates, as in `focus block 3,1 thread 70`.")]
    BadCoordinates,
    #[error("No kernel is running.")]
    NoKernel,
    #[error("That can't be done backwards.")]
    NotReversible,
    #[error("No more reverse-execution history.")]
    NoMoreHistory,
    #[error("Quit")]
    Cancelled,
    #[error("Every wave goes back together, which non-stop mode doesn't allow.")]
    ReverseInNonStop,
    #[error("Only kernels on the virtual GPU can be recorded and run backwards, not the host or a real GPU.")]
    NotRecordable,
    #[error("The value is not in memory.")]
    NotInMemory,
    #[error("Attempt to take address of value not located in memory.")]
    NoAddress,
    #[error("lanedb can make a function return only on a host thread.")]
    ReturnOnDevice,
    #[error("Can not force return from an inlined function.")]
    ReturnFromInlined,
    #[error("Cannot pop the outermost frame.")]
    PopOutermost,
    #[error("The frame doesn't say where it has saved its caller's registers.")]
    CallerRegistersLost,
    #[error("The place for a result of this type is unknown. Return with no value.")]
    UnknownReturnLocation,
    #[error("Attempt to assign to a register that was not saved.")]
    RegisterNotSaved,
    #[error("The value is kept in a register, and lanedb can watch only memory.")]
    WatchedRegister,
    #[error("This device can't watch memory.")]
    NoWatchpoints,
    #[error("malformed linespec error: unexpected end of input")]
    EmptyLocation,
}

impl Error {
    /// Whether the thread in question ended under the request, which an event will tell.
    pub(crate) fn is_lost_thread(&self) -> bool {
        matches!(self, Error::Target(lanedb_target::Error::NoThread))
    }
}

/// The result of a request to the debugger.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why no loaded code matches. Code that is loaded later may.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Unresolved {
    #[error("No symbol table is loaded.  Use the \"file\" command.")]
    Symbols,
    #[error("No source file named {0}.")]
    File(String),
    #[error("Function \"{0}\" not defined.")]
    Function(String),
    #[error("Function \"{name}\" not defined in \"{file}\".")]
    FunctionInFile { name: String, file: String },
    #[error("No compiled code for line {0} in the current file.")]
    Line(u32),
    #[error("No compiled code for line {line} in file \"{file}\".")]
    LineInFile { line: u32, file: String },
}

/// Why a breakpoint's condition means nothing at a location.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum InvalidCondition {
    #[error(transparent)]
    Names(lanedb_expr::Error),
    #[error("The condition has a meaning only on a GPU.")]
    NeedsLanes,
}

/// Why a call of one of the program's functions gave no result. Scripts look for GDB's words after a stop.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum CallError {
    #[error("lanedb can call the program's functions only on a host thread.")]
    OnDevice,
    #[error("The program's functions can't be called from this command.")]
    NotAllowed,
    #[error(
        "The program being debugged {} while in a function called from GDB.\n\
         Evaluation of the expression containing the function\n({function}) will be abandoned.\n\
         When the function is done executing, the program will silently stop.",
        if *elsewhere { "stopped in another thread" } else { "stopped" }
    )]
    Stopped { function: String, elsewhere: bool },
    #[error(
        "The called function received {}. The call was abandoned, and the thread is where it was before.",
        signal_name(*.0)
    )]
    Signalled(i32),
    #[error("The called function was interrupted. The call was abandoned, and the thread is where it was before.")]
    Cancelled,
    #[error("The program being debugged exited while in a function called from lanedb.")]
    Exited,
    #[error("The program being debugged called exec while in a function called from lanedb.")]
    Replaced,
}
