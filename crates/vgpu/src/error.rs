/// Why the virtual GPU refused a request. It stays usable after every one of these.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Device memory, or the address range for it, is used up.
    #[error("out of device memory")]
    OutOfMemory,
    /// An address that isn't what the request needs.
    #[error("{0}")]
    Address(String),
    /// The range overlaps host memory that is registered already.
    #[error("the host memory is already registered")]
    AlreadyRegistered,
    /// The program has code only for these chips, and not for the device that the user has chosen, or any other.
    #[error(
        "the program has GPU code for {}, and {}",
        if .0.is_empty() { "no architecture".into() } else { .0.join(", ") },
        match .1 {
            Some(device) => format!("the virtual GPU was told to be {device}"),
            None => "the virtual GPU runs gfx906, gfx908, gfx90a, gfx942, gfx950, gfx103x, gfx11xx and gfx120x: \
                     rebuild it with --offload-arch=gfx942".into(),
        }
    )]
    NoCodeForDevice(Vec<String>, Option<String>),
    /// A fat binary or code object is malformed.
    #[error("invalid GPU code: {0}")]
    Image(String),
    /// A launch asks for more than a device has, or for nothing.
    #[error("invalid launch: {0}")]
    Launch(String),
    /// There is no such agent or queue.
    #[error("no such {0}")]
    Unknown(&'static str),
    /// A system call failed.
    #[error("{what}: {}", lanedb_target::plain_words(source))]
    Io {
        /// What was being done.
        what: &'static str,
        /// The system's answer.
        source: std::io::Error,
    },
}

impl Error {
    pub(crate) fn io(what: &'static str, source: impl Into<std::io::Error>) -> Error {
        Error::Io { what, source: source.into() }
    }

    pub(crate) fn image(problem: impl ToString) -> Error {
        Error::Image(problem.to_string())
    }
}

/// The result of a request to the virtual GPU.
pub type Result<T, E = Error> = std::result::Result<T, E>;
