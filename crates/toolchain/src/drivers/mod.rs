//! The commands that users and build systems run.

mod clang;
mod environment;
mod hipcc;
mod hipconfig;
mod nvcc;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

pub use environment::shell_settings;
pub use hipcc::users_hipcc;

/// A command's `main`.
type Tool = fn(&[OsString]) -> Result<ExitCode>;

/// The command of this name.
pub fn tool(name: &str) -> Option<Tool> {
    Some(match name {
        "hipcc" => hipcc::run,
        "hipconfig" => hipconfig::run,
        "rocm_agent_enumerator" => hipconfig::enumerate_agents,
        "clang++" | "amdclang++" => clang::run,
        "nvcc" => nvcc::run,
        "lanedb-dlink" => nvcc::keep_device_code,
        "lld" => crate::stages::link,
        _ => return None,
    })
}
