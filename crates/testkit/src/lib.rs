//! What lanedb's tests and benchmarks share.
//!
//! - [`needs`] is the table of outside tools, and installs them.
//! - [`Program`] compiles a test program once, and keeps it in the user's cache folder.
//! - [`run_tests`] and [`tests!`] make a test binary that reports a test as skipped when a need is missing.
//! - [`transcript`] runs recorded debugging sessions, on a [`Terminal`].

mod cache;
mod harness;
mod measure;
pub mod needs;
mod process;
mod program;
mod terminal;
pub mod transcript;

use std::path::Path;

pub use anyhow::{Context, Result, bail, ensure};

pub use cache::cache_folder;
pub use harness::{Skip, Test, run_tests, skip};
pub use measure::{Measurement, measure};
pub use process::{Finished, PATIENCE, capture, run};
pub use program::{Architecture, Compiler, Program, Variant};
pub use terminal::Terminal;

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders below the root")
}
