//! Keeping a record of the session.

use std::fs::File;

use crate::error::{Result, bail, file_error};
use crate::interpreter::arguments;
use crate::interpreter::{Command, Family, Logging, OFF_ON, Session, Setting, Topic};
use crate::output::{Log, outln};

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("set logging on", |session, _| set_enabled(session, 1))
            .once()
            .summary("The same as `set logging enabled on`."),
        Command::new("set logging off", |session, _| set_enabled(session, 0))
            .once()
            .summary("The same as `set logging enabled off`."),
    ],
    settings: &[
        Setting::choice("logging enabled", OFF_ON, |session| session.output.log.is_some().into(), set_enabled)
            .summary("Whether lanedb's output is copied to a file. The program's is not.")
            .shows("Logging is {}."),
        Setting::text("logging file", |session| session.options.logging.file.display().to_string(), set_file)
            .summary("The file to log to, `gdb.txt` at first.")
            .shows("The current logfile is \"{}\"."),
        Setting::switch("logging overwrite", |session| &mut session.options.logging.overwrite)
            .summary("Whether logging starts by emptying its file.")
            .shows("Whether logging overwrites or appends to the log file is {}."),
        Setting::switch("logging redirect", |session| &mut session.options.logging.redirect)
            .summary("Whether output goes to the log alone.")
            .shows("The logging output mode is {}."),
        Setting::switch("trace-commands", |session| &mut session.options.trace_commands)
            .summary("Whether each command is printed before it runs.")
            .shows("Tracing of commands is {}."),
    ],
};

fn set_file(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Argument required (filename to set it to.).");
    }
    session.options.logging.file = arguments::path(text);
    if session.output.log.is_some() {
        session.output.warning("Currently logging.  Turn the logging off and on to make the new setting effective.");
    }
    Ok(())
}

fn set_enabled(session: &mut Session, on: usize) -> Result {
    let Logging { file: path, overwrite, redirect } = &session.options.logging;
    match (on == 1, session.output.log.is_some()) {
        (true, false) => {
            let file = File::options().create(true).write(true).truncate(*overwrite).append(!overwrite).open(path);
            let file = file.map_err(|error| file_error(path, &error))?;
            if session.is_typed() {
                outln!(session, "{} output to {}.", if *redirect { "Redirecting" } else { "Copying" }, path.display());
            }
            session.output.log = Some(Log { file, alone: *redirect });
        }
        (false, true) => {
            session.output.log = None;
            if session.is_typed() {
                outln!(session, "Done logging to {}.", path.display());
            }
        }
        _ => {}
    }
    Ok(())
}
