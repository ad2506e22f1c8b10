//! What the topics share.

use lanedb_testkit::Program;

/// The binary under test.
pub const LANEDB: &str = env!("CARGO_BIN_EXE_lanedb");

/// The program with this name under `tests/programs`.
pub fn program(name: &str) -> Program {
    Program::new(format!("crates/lanedb/tests/programs/{name}"))
}
