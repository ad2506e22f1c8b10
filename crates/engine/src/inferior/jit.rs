//! What is kept about a process that compiles code as it runs.

use lanedb_symbols::SourceFile;
use rustc_hash::FxHashSet;
use std::fs::{self};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

/// What is kept about a process that may compile code.
#[derive(Default)]
pub(crate) struct Jit {
    /// Where its runtimes cache code. There is one only if it is such a program.
    pub scratch: Option<Scratch>,
    /// The files that it has compiled code from, which it unloads again before it exits.
    pub sources: FxHashSet<SourceFile>,
}

/// A folder that a runtime makes if it caches anything, and that is removed with the process.
pub(crate) struct Scratch(pub PathBuf);

impl Scratch {
    /// Numba runs what it finds in its cache, so the name must be one that no other user can guess.
    pub fn new() -> Scratch {
        Scratch(std::env::temp_dir().join(format!("lanedb-{:016x}", RandomState::new().hash_one(0))))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
