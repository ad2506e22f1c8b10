//! Whole ELF files, with their DWARF.

use lanedb_testkit::Result;

use crate::{samples, survey};

/// Reads all that `input` describes.
pub fn run(input: &[u8]) {
    survey::file(input);
}

/// Programs and code objects.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    samples::files()
}
