//! `lanedb env`.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, Command};

use crate::{check, compile, hip};

/// Its arguments.
pub fn command() -> Command {
    Command::new("env")
        .about("Print shell commands that put every HIP program on the virtual GPU: eval \"$(lanedb env)\"")
        .args(hip::device_flags())
        .arg(hip::core_flag())
        .args(check::environment_flags())
}

/// Prints the commands, for any POSIX shell.
pub fn print(arguments: &ArgMatches) -> Result<ExitCode> {
    let of_check = check::environment_settings(arguments)?;
    let mut changes = hip::shell_settings(&of_check)?;
    changes.extend(hip::device_settings(arguments));
    changes.extend(hip::core_setting(arguments)?);
    changes.extend(of_check);
    changes.extend(compile::shell_settings());
    let mut output = std::io::stdout().lock();
    for (name, value) in changes {
        let quoted = value.as_bytes().split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&br"'\''"[..]);
        output.write_all(&[b"export ", name.as_bytes(), b"='", &quoted, b"'\n"].concat())?;
    }
    Ok(ExitCode::SUCCESS)
}
