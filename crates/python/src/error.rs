//! How a call fails, in either direction.

/// Why a script, or something that it asked for, ended early.
#[derive(Clone, Debug)]
pub enum Error {
    /// A message for the user. A script sees it as `gdb.error`.
    Message(String),
    /// Memory can't be reached. A script sees it as `gdb.MemoryError`.
    Memory(String),
    /// The user pressed Ctrl-C.
    Interrupted,
    /// The debugger must exit with this status.
    Exit(i32),
}

/// The result of a call.
pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Error {
        Error::Message(message.into())
    }
}

impl From<lanedb_expr::Error> for Error {
    fn from(error: lanedb_expr::Error) -> Error {
        match error {
            lanedb_expr::Error::Memory(_) => Error::Memory(error.to_string()),
            _ => Error::Message(error.to_string()),
        }
    }
}

impl From<Error> for lanedb_expr::Error {
    fn from(error: Error) -> lanedb_expr::Error {
        match error {
            Error::Message(message) | Error::Memory(message) => lanedb_expr::Error::new(message),
            Error::Interrupted => lanedb_expr::Error::new("Quit"),
            Error::Exit(_) => lanedb_expr::Error::new("A script can't end the debugger from inside an expression."),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Error {
        Error::Message(format!("Invalid argument from Python: {error}."))
    }
}
