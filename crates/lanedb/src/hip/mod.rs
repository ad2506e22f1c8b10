//! Puts HIP programs on the virtual GPU: `lanedb exec`, `lanedb env`, and the debugger's GPU back end.

mod backend;
mod environment;
mod exec;
mod library;
mod progress;
mod shell;

use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Arg, ArgMatches, value_parser};
use lanedb_vgpu::Options;

pub use backend::VirtualBackend;
pub use environment::Environment;
pub use exec::{Child, exec, exec_command, imitate, program_argument};
pub use progress::progress;
pub use shell::{env, env_command};

/// The environment variable that says how many devices a program sees.
const DEVICES: &str = "LANEDB_DEVICES";
const MOST_DEVICES: u32 = 16;

/// The `--devices` flag.
pub fn devices_flag() -> Arg {
    let flag = Arg::new("devices").long("devices").value_name("N").help("How many GPUs the program sees [default: 1]");
    flag.value_parser(value_parser!(u32).range(1..=i64::from(MOST_DEVICES)))
}

/// What `--devices` adds to an environment.
fn devices_setting(arguments: &ArgMatches) -> Option<(std::ffi::OsString, std::ffi::OsString)> {
    arguments.get_one::<u32>("devices").map(|devices| (DEVICES.into(), devices.to_string().into()))
}

/// The GPU that a program with this environment gets.
fn options(environment: &environment::Environment) -> Result<Options> {
    let Some(text) = environment.get(std::ffi::OsStr::new(DEVICES)) else { return Ok(Options::default()) };
    let agents = text.to_str().and_then(|text| text.parse().ok()).filter(|agents| (1..=MOST_DEVICES).contains(agents));
    let agents =
        agents.with_context(|| format!("{DEVICES} is {text:?}, and must be a number from 1 to {MOST_DEVICES}"))?;
    Ok(Options { agents, ..Options::default() })
}

/// Serves the program whose socket is standard input. Its library starts this when no lanedb is above it.
pub fn serve() -> Result<ExitCode> {
    // A pipe or a lock that the program has let go of must not stay open here.
    // SAFETY: nothing in this process owns a descriptor above the standard three yet.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
    let socket = std::io::stdin().as_fd().try_clone_to_owned()?;
    crate::check::serve(options(&std::env::vars_os().collect())?, socket.into())?;
    Ok(ExitCode::SUCCESS)
}
