//! `quit`, and the settings of the user interface.

use crate::error::{Error, Result};
use crate::interpreter::arguments::{self, number_or};
use crate::interpreter::{Command, Family, Mode, Session, Setting, Topic};
use crate::output::outln;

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
        Setting::switch("confirm", |session| &mut session.options.confirm)
            .summary("Whether to ask before something that loses work.")
            .shows("Whether to confirm potentially dangerous operations is {}."),
        Setting::choice(
            "interactive-mode",
            Mode::NAMES,
            |session| session.options.interactive as usize,
            set_interactive,
        )
        .summary("Whether questions wait for an answer. `auto` means on a terminal.")
        .shows("Debugger's interactive mode is {}."),
        Setting::text("prompt", |session| session.options.prompt.clone(), set_prompt)
            .summary("The prompt, with C's escapes. A space is added.")
            .shows("The prompt is \"{}\"."),
        Setting::switch("editing", |session| &mut session.options.editing)
            .summary("Whether lines are edited and remembered, on a terminal that can move its cursor.")
            .shows("Editing of command lines as they are typed is {}."),
        Setting::switch("history save", |session| &mut session.options.history.save)
            .summary("Whether typed lines are written to the history file.")
            .shows("Saving of the history record on exit is {}."),
        Setting::text("history size", history_size, set_history_size)
            .summary("How many typed lines are kept: a number, or `unlimited`.")
            .shows("The size of the command history is {}."),
        Setting::text("history filename", history_file, set_history_file)
            .summary("The file that history is read from and written to, or nothing for none.")
            .shows("The filename in which to record the command history is \"{}\"."),
        Setting::text("max-completions", max_completions, set_max_completions)
            .summary("The most ways to complete a word that are offered: a number, or `unlimited`.")
            .shows("Maximum number of completion candidates is {}."),
        Setting::switch("startup-quietly", |session| &mut session.options.starts_quietly)
            .summary("In GDB's early start-up file, whether to leave out the greeting.")
            .shows("Whether to start up quietly is {}."),
        Setting::switch("style enabled", |session| &mut session.output.styled)
            .summary("Whether output is coloured. It starts on, on a terminal, unless `NO_COLOR` is set.")
            .shows("CLI output styling is {}."),
    ],
};

fn set_interactive(session: &mut Session, index: usize) -> Result {
    session.options.interactive = Mode::ALL[index];
    Ok(())
}

fn set_prompt(session: &mut Session, text: &str) -> Result {
    // Readline wants the bytes 1 and 2 round each colour.
    let prompt = String::from_utf8_lossy(&lanedb_expr::unescape(text)).replace(['\x01', '\x02'], "");
    let is_spaced = anstream::adapter::strip_str(&prompt).to_string().ends_with(char::is_whitespace);
    session.options.prompt = if is_spaced { prompt } else { prompt + " " };
    Ok(())
}

fn max_completions(session: &Session) -> String {
    session.options.max_completions.map_or("unlimited".to_owned(), |count| count.to_string())
}

fn set_max_completions(session: &mut Session, text: &str) -> Result {
    session.options.max_completions = number_or(session, text, "unlimited")?.map(|count| count as usize);
    Ok(())
}

fn history_size(session: &Session) -> String {
    session.options.history.size.map_or("unlimited".to_owned(), |size| size.to_string())
}

fn set_history_size(session: &mut Session, text: &str) -> Result {
    session.options.history.size = number_or(session, text, "unlimited")?.map(|size| size as usize);
    Ok(())
}

fn history_file(session: &Session) -> String {
    session.options.history.file.as_ref().map(|file| file.display().to_string()).unwrap_or_default()
}

fn set_history_file(session: &mut Session, text: &str) -> Result {
    session.options.history.file =
        (!text.is_empty()).then(|| std::path::absolute(arguments::path(text))).transpose()?;
    Ok(())
}

fn quit(session: &mut Session, text: &str) -> Result {
    let status = if text.is_empty() { 0 } else { session.integer(text)? as i32 };
    let fates =
        session.debugger.inferiors().into_iter().filter(|inferior| inferior.core.is_none()).filter_map(|inferior| {
            let fate = if inferior.attached { "detached" } else { "killed" };
            Some(format!("\tInferior {} [process {}] will be {fate}.\n", inferior.id.0, inferior.pid?))
        });
    let ranks = session.job.iter().map(|job| job.live_ranks()).filter(|&count| count > 0);
    let fates: String = fates
        .chain(ranks.map(|count| format!("\tThe job will be killed, with {count} of its ranks live.\n")))
        .collect();
    if !fates.is_empty() {
        session.confirm(&format!("A debugging session is active.\n\n{fates}\nQuit anyway? "))?;
    }
    Err(Error::Exit(status))
}

fn version(session: &mut Session, _: &str) -> Result {
    outln!(session, "lanedb {}", env!("CARGO_PKG_VERSION"));
    Ok(())
}
