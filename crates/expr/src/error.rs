use lanedb_machine::{Address, Space};
use lanedb_symbols::LocationError;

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
    /// Anything else, as a sentence for the user.
    #[error("{0}")]
    Other(String),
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
