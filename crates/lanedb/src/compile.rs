//! `lanedb setup`, and what the compilers add to the help and to `lanedb env`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, Command};

/// The compilers are here only to be listed: the toolchain takes their arguments before clap sees them.
pub fn commands() -> [Command; 2] {
    let compiler = |name| Command::new(name).arg(Arg::new("ARG").num_args(..).allow_hyphen_values(true));
    [
        compiler("hipcc").about("Compile HIP, with ROCm if it is installed and otherwise with the open toolchain"),
        Command::new("setup").about("Install the open toolchain in your cache folder"),
    ]
}

pub fn setup() -> Result<ExitCode> {
    println!("The toolchain is ready in {}", lanedb_toolchain::setup()?.display());
    Ok(ExitCode::SUCCESS)
}

/// What a shell must set to find the compilers. It can run programs without them, so a failure is only a warning.
pub fn shell_settings() -> impl Iterator<Item = (OsString, OsString)> {
    let settings = lanedb_toolchain::shell_settings();
    let settings = settings.inspect_err(|error| eprintln!("lanedb: warning: this shell gets no compilers: {error:#}"));
    settings.into_iter().flatten().map(|(name, value)| (name.into(), value))
}
