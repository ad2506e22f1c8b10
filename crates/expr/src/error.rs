use lanedb_machine::{Address, Space};
use lanedb_symbols::LocationError;
use lanedb_target::signal_name;

/// Why an expression has no value. The text is GDB's where GDB has the same error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text from the first token that makes no sense.
    #[error("A syntax error in expression, near `{0}'.")]
    Syntax(String),
    /// A name that isn't in scope.
    #[error("No symbol \"{0}\" in current context.")]
    NoSymbol(String),
    /// The expression needs a value that the compiler didn't keep.
    #[error("value has been optimized out")]
    OptimizedOut,
    /// The first byte that could not be reached.
    #[error("Cannot access memory at address {0}")]
    Memory(Address),
    /// The debugger refused.
    #[error(transparent)]
    Context(#[from] ContextError),
    /// Anything else, as a sentence for the user.
    #[error("{0}")]
    Other(String),
}

/// Why a [`Context`](crate::Context) could not do what an expression needs. Scripts look for GDB's words after a stop.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum ContextError {
    #[error("The program is not being run.")]
    NoProcess,
    #[error("No frame selected.")]
    NoFrame,
    #[error("The variable's library is not loaded.")]
    LibraryNotLoaded,
    #[error("Attempt to assign to a register that was not saved.")]
    RegisterNotSaved,
    #[error("The program's functions can't be called from this command.")]
    CallNotAllowed,
    #[error("Cannot call functions in the program: may-call-functions is off.")]
    CallsAreOff,
    #[error(
        "The program being debugged {} while in a function called from GDB.\n\
         Evaluation of the expression containing the function\n({function}) will be abandoned.\n\
         When the function is done executing, GDB will silently stop.",
        if *elsewhere { "stopped in another thread" } else { "stopped" }
    )]
    CallStopped { function: String, elsewhere: bool },
    #[error(
        "The called function received {}. The call was abandoned, and the thread is where it was before.",
        signal_name(*.0)
    )]
    CallSignalled(i32),
    #[error("The called function was interrupted. The call was abandoned, and the thread is where it was before.")]
    CallCancelled,
    #[error("The program being debugged exited while in a function called from lanedb.")]
    CallExited,
    #[error("The program being debugged called exec while in a function called from lanedb.")]
    CallExeced,
}

impl Error {
    /// An error that is only a message.
    pub fn new(message: impl Into<String>) -> Error {
        Error::Other(message.into())
    }

    pub(crate) fn without_generic_prefix(self) -> Error {
        match self {
            Error::Memory(Address { space: Space::Generic, offset }) => Error::Memory(Address::global(offset)),
            other => other,
        }
    }
}

impl From<lanedb_target::Error> for Error {
    fn from(error: lanedb_target::Error) -> Error {
        match error {
            lanedb_target::Error::Memory(address) => Error::Memory(address),
            other => Error::Other(other.to_string()),
        }
    }
}

impl From<LocationError> for Error {
    fn from(error: LocationError) -> Error {
        match error {
            LocationError::OptimizedOut => Error::OptimizedOut,
            other => Error::Other(other.to_string()),
        }
    }
}

/// The result of parsing or evaluating.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error::Other`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Other(format!($($message)*)))
    };
}
pub(crate) use refuse;
