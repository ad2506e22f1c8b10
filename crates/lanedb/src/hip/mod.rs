//! Puts HIP programs on the virtual GPU: their environment, `lanedb exec`, and the debugger's GPU back end.

mod backend;
mod child;
mod descendants;
mod environment;
mod exec;
mod library;
mod progress;

use anyhow::{Context, Result};
use clap::{Arg, ArgMatches, value_parser};
use lanedb_vgpu::Options;

pub use backend::VirtualBackend;
pub use child::{Child, Signals, imitate, program_argument};
pub use descendants::ProcessStatus;
pub use environment::{Environment, shell_settings};
pub use exec::{exec, exec_command};
pub use progress::progress;

/// The environment variable that says how many devices a program sees.
const DEVICES: &str = "LANEDB_DEVICES";
const MOST_DEVICES: u32 = 16;

/// The `--devices` flag.
pub fn devices_flag() -> Arg {
    let flag = Arg::new("devices").long("devices").value_name("N").help("How many GPUs the program sees [default: 1]");
    flag.value_parser(value_parser!(u32).range(1..=i64::from(MOST_DEVICES)))
}

/// What `--devices` adds to an environment.
pub fn devices_setting(arguments: &ArgMatches) -> Option<(std::ffi::OsString, std::ffi::OsString)> {
    arguments.get_one::<u32>("devices").map(|devices| (DEVICES.into(), devices.to_string().into()))
}

/// The GPU that a program with this environment gets.
pub fn options(environment: &environment::Environment) -> Result<Options> {
    let Some(text) = environment.get(std::ffi::OsStr::new(DEVICES)) else { return Ok(Options::default()) };
    let agents = text.to_str().and_then(|text| text.parse().ok()).filter(|agents| (1..=MOST_DEVICES).contains(agents));
    let agents =
        agents.with_context(|| format!("{DEVICES} is {text:?}, and must be a number from 1 to {MOST_DEVICES}"))?;
    Ok(Options { agents, ..Options::default() })
}

/// The same for a program that is started with these arguments of lanedb's.
pub fn options_for(arguments: &ArgMatches) -> Result<Options> {
    options(&std::env::vars_os().chain(devices_setting(arguments)).collect())
}
