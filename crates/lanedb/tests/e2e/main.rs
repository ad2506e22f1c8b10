//! The end-to-end tests: the transcripts, and a module for each topic that a transcript can't express.

mod check_cases;
mod device_variables;
mod differential;
mod editors;
mod faults;
mod hot_conditions;
mod instructions;
mod line_stops;
mod mi;
mod numpy;
mod progress;
mod support;
mod terminal;
mod toolchain;

use std::path::Path;

use lanedb_testkit::{run_tests, transcript};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let mut tests = transcript::tests(&root, Path::new(support::LANEDB));
    tests.extend(device_variables::tests());
    tests.extend(differential::tests());
    tests.extend(hot_conditions::tests());
    tests.extend(instructions::tests());
    tests.extend(line_stops::tests());
    tests.extend(numpy::tests());
    tests.extend(check_cases::tests());
    tests.extend(progress::tests());
    tests.extend(terminal::tests());
    tests.extend(toolchain::tests());
    tests.extend(editors::tests());
    tests.extend(mi::tests());
    tests.extend(faults::tests());
    run_tests(tests)
}
