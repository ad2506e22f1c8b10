//! Runs commands that nobody has vetted, such as a fuzzer's.

use lanedb_engine::Debugger;

use crate::script::logical_lines;
use crate::shell::Shell;
use crate::startup::Startup;

/// Runs the texts of command files, each up to its first failure, and gives what they print. A command fails unless
/// `allows` takes its full name, however it was spelled and whichever other command runs it.
pub fn rehearse<'a>(debugger: Debugger, files: impl Iterator<Item = &'a str>, allows: fn(&str) -> bool) -> String {
    let mut shell = match Shell::new(debugger, &Startup { batch: true, ..Startup::default() }) {
        Ok(shell) => shell,
        Err(error) => return error.to_string(),
    };
    (shell.allows, shell.output.styled) = (allows, false);
    let run = |shell: &mut Shell| {
        files.for_each(|text| drop(shell.attempt(&|shell| shell.run_lines(&logical_lines(text.as_bytes())))));
    };
    shell.capture(run).1
}
