//! The compiler without the debugger, for `toolchain/hipcc` and the tests: `lanedb-toolchain hipcc ARG...`.

use std::process::ExitCode;

fn main() -> ExitCode {
    lanedb_toolchain::run_if_asked().unwrap_or_else(|| {
        eprintln!("Usage: lanedb-toolchain hipcc|nvcc ARG...");
        ExitCode::FAILURE
    })
}
