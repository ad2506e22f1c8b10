//! The debugger's own session: leaving it, and how it talks.

use crate::command::{Command, Family, Topic};
use crate::console::outln;
use crate::error::{Error, Result};
use crate::setting::Setting;
use crate::shell::{Mode, Shell};

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("quit", quit)
            .aliases(&["q", "exit"])
            .once()
            .usage("[STATUS]")
            .summary("Leave. A program that was started here is killed, and one that was attached to runs on."),
        Command::new("show version", version).summary("Show lanedb's version."),
    ],
    settings: &[
        Setting::switch("confirm", |shell| &mut shell.options.confirm)
            .summary("Whether to ask before something that loses work.")
            .shows("Whether to confirm potentially dangerous operations is {}."),
        Setting::choice("interactive-mode", Mode::NAMES, |shell| shell.options.interactive as usize, set_interactive)
            .summary("Whether questions wait for an answer. `auto` means on a terminal.")
            .shows("Debugger's interactive mode is {}."),
        Setting::text("prompt", |shell| shell.options.prompt.clone(), set_prompt)
            .summary("The prompt. A space is added.")
            .shows("The prompt is \"{}\"."),
        Setting::switch("style enabled", |shell| &mut shell.output.styled)
            .summary("Whether output is coloured. It starts on, on a terminal, unless `NO_COLOR` is set.")
            .shows("CLI output styling is {}."),
    ],
};

fn set_interactive(shell: &mut Shell, index: usize) -> Result {
    shell.options.interactive = Mode::ALL[index];
    Ok(())
}

fn set_prompt(shell: &mut Shell, text: &str) -> Result {
    shell.options.prompt = format!("{} ", text.trim_end());
    Ok(())
}

fn quit(shell: &mut Shell, text: &str) -> Result {
    let status = if text.is_empty() { 0 } else { shell.integer(text)? as i32 };
    if let Some(pid) = shell.debugger.pid() {
        let fate = if shell.debugger.is_attached() { "detached" } else { "killed" };
        shell.confirm(&format!(
            "A debugging session is active.\n\n\tInferior 1 [process {pid}] will be {fate}.\n\nQuit anyway? "
        ))?;
    }
    Err(Error::Exit(status))
}

fn version(shell: &mut Shell, _: &str) -> Result {
    outln!(shell, "lanedb {}", env!("CARGO_PKG_VERSION"));
    Ok(())
}
