//! How a command fails.

mod engine;

use std::fmt;

use lanedb_engine::plain_words;

pub use engine::refusal_text;

/// Why a command ended early.
#[derive(Debug)]
pub enum Error {
    /// A message for the user.
    Message(String),
    /// The user pressed Ctrl-C.
    Interrupted,
    /// The debugger must exit with this status.
    Exit(i32),
}

/// The result of a command.
pub type Result<T = ()> = std::result::Result<T, Error>;

impl From<lanedb_engine::Error> for Error {
    fn from(error: lanedb_engine::Error) -> Error {
        Error::Message(refusal_text(&error))
    }
}

/// Errors that have words of their own.
macro_rules! worded {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Error {
                Error::Message(plain_words(error))
            }
        }
    )*};
}

worded!(lanedb_expr::Error, fmt::Error, std::io::Error);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Message(message) => f.write_str(message),
            Error::Interrupted => f.write_str("Quit"),
            Error::Exit(status) => write!(f, "Exiting with status {status}."),
        }
    }
}

/// An [`Error::Message`], formatted.
macro_rules! error {
    ($($argument:tt)*) => { $crate::error::Error::Message(format!($($argument)*)) };
}

/// Returns an [`Error::Message`], formatted.
macro_rules! bail {
    ($($argument:tt)*) => { return Err($crate::error::Error::Message(format!($($argument)*))) };
}

pub(crate) use {bail, error};

/// A failed operation on a file, worded as GDB does: `name: No such file or directory.`
pub fn file_error(path: &std::path::Path, error: &std::io::Error) -> Error {
    error!("{}: {}.", path.display(), plain_words(error))
}
