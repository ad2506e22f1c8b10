//! What is said to the lanedb that the library starts to compile code at run time.
//!
//! The library writes one [`Job`] to a socket that is that lanedb's standard input and closes its half, and reads one
//! [`Outcome`]. Neither has a frame or a limit.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Malformed;

/// The argument that makes lanedb do a job.
pub const ARGUMENT: &str = "--compile-for-hip-program";

/// Device code to compile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// The name of the source's file.
    pub name: String,
    /// The source.
    pub source: Vec<u8>,
    /// What it may include, each with its name.
    pub headers: Vec<(String, Vec<u8>)>,
    /// Modules of LLVM's bitcode to link with it.
    pub bitcode: Vec<Vec<u8>>,
    /// The compiler's flags. With `-fgpu-rdc` the result is bitcode.
    pub options: Vec<String>,
    /// Kernels and variables to instantiate, whose mangled names are wanted.
    pub expressions: Vec<String>,
    /// What to compile for, unless the flags say.
    pub chip: String,
    /// What it is written in.
    pub language: Language,
}

/// The language of a [`Job`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    /// HIP, for hipRTC.
    #[default]
    Hip,
    /// OpenCL C. The job has a source to compile or bitcode to link, and no name, flags or expressions.
    OpenCl {
        /// The program's options, as one line.
        options: String,
        /// The extensions and features that the device claims.
        features: Vec<String>,
        /// Whether the result is a code object, and not bitcode.
        is_last: bool,
        /// What watches the program, if anything.
        watcher: Option<Watcher>,
    },
}

/// What watches a program, and so wants its code not optimized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Watcher {
    /// A debugger, which may run the checker too.
    Debugger,
    /// The checker alone.
    Checker,
}

/// What came of a [`Job`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// A code object or bitcode, unless there were errors.
    pub code: Option<Vec<u8>>,
    /// The errors and warnings.
    pub log: String,
    /// The mangled name for each of [`Job::expressions`], if it names anything.
    pub names: Vec<Option<String>>,
    /// Whether the errors are in OpenCL's options.
    pub has_bad_options: bool,
}

/// The bytes to send.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(message, Vec::new()).expect("every list in a message knows its length")
}

/// What was sent.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Malformed> {
    postcard::from_bytes(bytes).map_err(|_| Malformed)
}
