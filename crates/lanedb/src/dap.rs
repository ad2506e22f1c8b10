//! `lanedb dap`.

use std::io::{stdin, stdout};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::Result;
use clap::Command;

pub fn command() -> Command {
    Command::new("dap").about("Serve an editor: speak the Debug Adapter Protocol on standard input and output")
}

pub fn serve() -> Result<ExitCode> {
    lanedb_dap::serve(
        crate::debug::debugger(),
        |_| true,
        stdin(),
        stdout(),
        Some(stdout().as_fd().try_clone_to_owned()?),
    )?;
    Ok(ExitCode::SUCCESS)
}
