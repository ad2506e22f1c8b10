use std::path::PathBuf;

use lanedb_machine::Lane;

use crate::Unresolved;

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
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub(crate) fn refused(sentence: impl Into<String>) -> Error {
        Error::Refused(sentence.into())
    }

    /// Whether the thread in question ended under the request, which an event will tell.
    pub(crate) fn is_lost_thread(&self) -> bool {
        matches!(self, Error::Target(lanedb_target::Error::NoThread))
    }
}

/// The result of a request to the debugger.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;
