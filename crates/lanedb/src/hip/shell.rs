//! `lanedb env`.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, Command};

use super::{devices_flag, devices_setting, environment, library};
use crate::check;

/// Its arguments.
pub fn env_command() -> Command {
    Command::new("env")
        .about("Print shell commands that put every HIP program on the virtual GPU: eval \"$(lanedb env)\"")
        .arg(devices_flag())
        .args(check::environment_flags())
}

/// Prints the commands, for any POSIX shell.
pub fn env(arguments: &ArgMatches) -> Result<ExitCode> {
    let mut changes = environment::changes(&std::env::vars_os().collect(), &library::unpack()?)?;
    changes.extend(devices_setting(arguments));
    changes.extend(check::environment_setting(arguments)?);
    let mut output = std::io::stdout().lock();
    for (name, value) in changes {
        let quoted = value.as_bytes().split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&br"'\''"[..]);
        output.write_all(&[b"export ", name.as_bytes(), b"='", &quoted, b"'\n"].concat())?;
    }
    Ok(ExitCode::SUCCESS)
}
