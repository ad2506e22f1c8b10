//! The debug console, which takes commands as well as expressions.

use std::collections::VecDeque;

use dapts::{EvaluateArguments, EvaluateArgumentsContext, Request};
use lanedb_engine::Selection;
use lanedb_session::{CommandLine, Event, Session};
use serde::Deserialize;

use super::Adapter;
use super::threads::title;

/// Lines from the console that are not an expression.
pub struct ConsoleInput {
    pub lines: VecDeque<String>,
    /// What the first is, unless the user marked it as a command or another command is reading it.
    pub command: Option<CommandLine>,
    /// The selected thread and lane before they ran, and its program counter.
    before: Option<(u32, u32, u64)>,
}

impl ConsoleInput {
    fn selects_lane(&self) -> bool {
        let is_named = |command: &CommandLine| ["focus", "lane", "thread"].contains(&command.name.as_str());
        self.command.as_ref().is_some_and(is_named) && self.lines.len() == 1 && self.lines[0].trim().contains(' ')
    }
}

fn position(session: &Session) -> Option<(u32, u32, u64)> {
    let at = session.debugger.selection().ok()?;
    Some((at.thread, at.lane, session.debugger.frame(Selection { level: 0, ..at }).ok()?.pc()))
}

impl Adapter {
    /// The lines of a request, if they are for the session to run, or for the command that is `reading`.
    pub fn console_input(&mut self, session: &mut Session, request: &Request, reading: bool) -> Option<ConsoleInput> {
        let arguments =
            (request.command == "evaluate").then(|| EvaluateArguments::deserialize(&request.arguments).ok())?;
        let EvaluateArguments { expression, frame_id, .. } =
            arguments.filter(|arguments| arguments.context == Some(EvaluateArgumentsContext::Repl))?;
        // The console follows the editor to another frame, and otherwise stays where `up` or `frame` left it.
        if let Ok(Some(at)) = self.viewpoint(session, frame_id)
            && self.console_frame.replace(at) != Some(at)
        {
            let _ = session.debugger.select(at);
        }
        let marked = expression.strip_prefix('`');
        let lines = marked.unwrap_or(&expression).lines().filter(|line| !line.trim().is_empty());
        let mut lines: VecDeque<_> = lines.map(str::to_owned).collect();
        if reading && lines.is_empty() {
            lines.push_back(String::new());
        }
        let command = if reading || marked.is_some() { None } else { Some(session.command_in(lines.front()?)?) };
        Some(ConsoleInput { lines, command, before: position(session) })
    }

    /// The answer to a command that only selects a lane: its name in the editor's list of threads.
    pub fn focus_title(&self, session: &Session, input: &ConsoleInput) -> Option<String> {
        let at = session.debugger.selection().ok().filter(|_| input.selects_lane())?;
        let inactive = !session.debugger.active_lanes(at.thread).ok()?.contains(at.lane);
        Some(title(&session.debugger.thread(at.thread).ok()?) + if inactive { ", which is inactive" } else { "" })
    }

    /// Tells the editor what commands may have changed. `events` are those that it has yet to hear of.
    pub fn after_commands(&mut self, session: &Session, input: &ConsoleInput, succeeded: bool, events: &[Event]) {
        let resumed = events.iter().any(|event| matches!(event, Event::Resumed));
        self.update_breakpoints(session);
        if resumed || self.running || self.pid != session.debugger.pid() {
            return;
        }
        match position(session) {
            Some((thread, ..)) if (succeeded && input.selects_lane()) || position(session) != input.before => {
                self.show_thread(session, thread)
            }
            Some(_) => self.refresh_variables(),
            None => {}
        }
    }
}
