use lanedb_machine::{Address, Register};

/// Why a request failed. The target stays usable after every one of these.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The first byte that could not be reached.
    #[error("Cannot access memory at address {0}")]
    Memory(Address),
    /// The thread doesn't have this register.
    #[error("Register {} is not available.", .0.0)]
    Register(Register),
    /// The thread has exited.
    #[error("The thread has exited.")]
    NoThread,
    /// The request needs a thread that is still.
    #[error("Selected thread is running.")]
    Running,
    /// Anything else, as a sentence for the user.
    #[error("{0}")]
    Refused(String),
    /// A system call failed.
    #[error("{what}: {}.", crate::plain_words(source))]
    Io {
        /// What was being done.
        what: String,
        /// The system's answer.
        source: std::io::Error,
    },
}

impl Error {
    /// A failed system call.
    pub fn io(what: impl Into<String>, source: impl Into<std::io::Error>) -> Error {
        Error::Io { what: what.into(), source: source.into() }
    }
}

/// The result of a request to a target.
pub type Result<T, E = Error> = std::result::Result<T, E>;
