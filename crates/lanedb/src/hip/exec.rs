//! `lanedb exec`: runs a program as its child, and otherwise stays out of sight.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::{ArgMatches, Command};
use lanedb_vgpu::{Service, VirtualGpu};

use super::{Child, Environment, Signals, core_flag, device_flags, imitate, options_for, program_argument};
use crate::findings::FaultReporter;

/// Its arguments.
pub fn exec_command() -> Command {
    Command::new("exec")
        .about("Run a HIP program on the virtual GPU")
        .args(device_flags())
        .arg(core_flag())
        .arg(program_argument())
}

/// Runs the program, and ends as it does, unless it had no code for the chosen chip.
pub fn exec(arguments: &ArgMatches) -> Result<ExitCode> {
    let signals = Signals::block()?;
    let reporter = Arc::new(FaultReporter::default());
    let service = Service { progress: super::progress(), supervisor: Some(reporter.clone()), ..Service::default() };
    let gpu = VirtualGpu::new(options_for(arguments)?);
    let status = Child::start(arguments, Environment::new(), signals, gpu, service)?.wait()?;
    Ok(if status.success() && reporter.had_wrong_chip() { ExitCode::FAILURE } else { imitate(status) })
}
