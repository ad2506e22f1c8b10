//! Puts HIP programs on the virtual GPU: their environment, `lanedb exec`, and the debugger's GPU back end.

mod backend;
mod child;
pub mod compiler;
mod core_file;
mod descendants;
mod environment;
mod exec;
mod library;
mod progress;
mod python;
mod vendors;

use std::ffi::{OsStr, OsString};

use anyhow::{Context, Result, anyhow};
use clap::{Arg, ArgMatches, value_parser};
use lanedb_vgpu::{DeviceChoice, Options, TargetId};

pub use backend::VirtualBackend;
pub use child::{Child, Signals, imitate, program_argument};
pub use core_file::{WRITE_CORE_ARGUMENT, core_flag, core_setting, monitor, write_core};
pub use descendants::ProcessStatus;
pub use environment::{Environment, NO_FILL, shell_settings};
pub use exec::{exec, exec_command};
pub use progress::progress;

/// The environment variable that says how many devices a program sees.
const DEVICES: &str = "LANEDB_DEVICES";
const MOST_DEVICES: u32 = 16;

/// The one that says which chip they are.
const ARCHITECTURE: &str = "LANEDB_ARCH";
/// ROCm's, which turns `xnack` on or off.
const XNACK: &str = "HSA_XNACK";

/// The `--devices` and `--arch` flags.
pub fn device_flags() -> [Arg; 2] {
    let count = Arg::new("devices").long("devices").value_name("N").help("How many GPUs the program sees [default: 1]");
    let chip = Arg::new("arch").long("arch").value_name("NAME").value_parser(str::parse::<TargetId>);
    [
        count.value_parser(value_parser!(u32).range(1..=i64::from(MOST_DEVICES))),
        chip.help("Which chip they are, such as gfx1100 [default: one that the program has code for]"),
    ]
}

/// What those add to an environment.
pub fn device_settings(arguments: &ArgMatches) -> impl Iterator<Item = (OsString, OsString)> {
    let count = arguments.get_one::<u32>("devices").map(|count| (DEVICES, count.to_string()));
    let chip = arguments.get_one::<TargetId>("arch").map(|chip| (ARCHITECTURE, chip.to_string()));
    count.into_iter().chain(chip).map(|(name, value)| (name.into(), value.into()))
}

/// The GPU that a program with this environment gets.
pub fn options(environment: &environment::Environment) -> Result<Options> {
    let variable = |name: &str| environment.get(OsStr::new(name)).map(|text| text.to_string_lossy());
    let agents = variable(DEVICES).map_or(Ok(1), |text| {
        let agents = text.parse().ok().filter(|agents| (1..=MOST_DEVICES).contains(agents));
        agents.with_context(|| format!("{DEVICES} is {text:?}, and must be a number from 1 to {MOST_DEVICES}"))
    })?;
    let target = variable(ARCHITECTURE)
        .filter(|text| !text.is_empty())
        .map(|text| text.parse().map_err(|problem: String| anyhow!("{ARCHITECTURE} is {text:?}, and {problem}")));
    let xnack = variable(XNACK).filter(|text| text == "0" || text == "1").map(|text| text == "1");
    Ok(Options { agents, device: DeviceChoice { target: target.transpose()?, xnack }, ..Options::default() })
}

/// The same for a program that is started with these arguments of lanedb's.
pub fn options_for(arguments: &ArgMatches) -> Result<Options> {
    options(&std::env::vars_os().chain(device_settings(arguments)).collect())
}
