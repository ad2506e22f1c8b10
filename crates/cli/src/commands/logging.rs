//! Keeping a record of the session.

use std::fs::File;
use std::path::PathBuf;

use crate::arguments;
use crate::command::{Command, Family, Topic};
use crate::console::{Log, outln};
use crate::error::{Result, bail, file_error};
use crate::setting::{OFF_ON, Setting};
use crate::shell::Shell;

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("set logging on", |shell, _| set_enabled(shell, 1))
            .once()
            .summary("The same as `set logging enabled on`."),
        Command::new("set logging off", |shell, _| set_enabled(shell, 0))
            .once()
            .summary("The same as `set logging enabled off`."),
    ],
    settings: &[
        Setting::choice("logging enabled", OFF_ON, |shell| shell.output.log.is_some().into(), set_enabled)
            .summary("Whether lanedb's output is copied to a file. The program's is not.")
            .shows("Logging is {}."),
        Setting::text("logging file", |shell| shell.options.logging.file.display().to_string(), set_file)
            .summary("The file to log to, `gdb.txt` at first.")
            .shows("The current logfile is \"{}\"."),
        Setting::switch("logging overwrite", |shell| &mut shell.options.logging.overwrite)
            .summary("Whether logging starts by emptying its file.")
            .shows("Whether logging overwrites or appends to the log file is {}."),
        Setting::switch("logging redirect", |shell| &mut shell.options.logging.redirect)
            .summary("Whether output goes to the log alone.")
            .shows("The logging output mode is {}."),
        Setting::switch("trace-commands", |shell| &mut shell.options.trace_commands)
            .summary("Whether each command is printed before it runs.")
            .shows("Tracing of commands is {}."),
    ],
};

/// How the next log is to be kept.
pub struct Logging {
    file: PathBuf,
    overwrite: bool,
    redirect: bool,
}

impl Default for Logging {
    fn default() -> Logging {
        Logging { file: "gdb.txt".into(), overwrite: false, redirect: false }
    }
}

fn set_file(shell: &mut Shell, text: &str) -> Result {
    if text.is_empty() {
        bail!("Argument required (filename to set it to.).");
    }
    shell.options.logging.file = arguments::path(text);
    if shell.output.log.is_some() {
        shell.output.warning("Currently logging.  Turn the logging off and on to make the new setting effective.");
    }
    Ok(())
}

fn set_enabled(shell: &mut Shell, on: usize) -> Result {
    let Logging { file: path, overwrite, redirect } = &shell.options.logging;
    match (on == 1, shell.output.log.is_some()) {
        (true, false) => {
            let file = File::options().create(true).write(true).truncate(*overwrite).append(!overwrite).open(path);
            let file = file.map_err(|error| file_error(path, &error))?;
            if shell.is_typed() {
                outln!(shell, "{} output to {}.", if *redirect { "Redirecting" } else { "Copying" }, path.display());
            }
            shell.output.log = Some(Log { file, alone: *redirect });
        }
        (false, true) => {
            shell.output.log = None;
            if shell.is_typed() {
                outln!(shell, "Done logging to {}.", path.display());
            }
        }
        _ => {}
    }
    Ok(())
}
