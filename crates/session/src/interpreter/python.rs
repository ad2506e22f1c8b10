//! The points at which Python's scripts get their turn.

use lanedb_engine::{Hit, Notice, Selection};
use lanedb_machine::LaneMask;
use lanedb_python::{Completion, Script};

use super::{Session, complete};
use crate::error::{Error, Result};

impl From<lanedb_python::Error> for Error {
    fn from(error: lanedb_python::Error) -> Error {
        match error {
            lanedb_python::Error::Message(message) | lanedb_python::Error::Memory(message) => Error::Message(message),
            lanedb_python::Error::Interrupted => Error::Interrupted,
            lanedb_python::Error::Exit(status) => Error::Exit(status),
        }
    }
}

impl From<Error> for lanedb_python::Error {
    fn from(error: Error) -> lanedb_python::Error {
        match error {
            Error::Message(message) => lanedb_python::Error::Message(message),
            Error::Interrupted => lanedb_python::Error::Interrupted,
            Error::Exit(status) => lanedb_python::Error::Exit(status),
        }
    }
}

impl Session {
    /// Gives scripts their turn before the user is prompted for a command. One may change the prompt.
    pub fn before_prompt(&mut self) -> Result {
        let prompt = self.options.prompt.clone();
        match self.python.clone().before_prompt(self, &prompt) {
            Ok(new) => self.options.prompt = new.unwrap_or(prompt),
            Err(lanedb_python::Error::Exit(status)) => return Err(Error::Exit(status)),
            Err(error) => self.output.error(Error::from(error)),
        }
        Ok(())
    }

    /// Tells scripts that the session is ending with this status.
    pub fn finish(&mut self, status: i32) {
        self.python.clone().finish(self, status);
    }

    pub(crate) fn run_python(&mut self, script: Script<'_>) -> Result {
        self.start_python()?;
        Ok(self.python.clone().run(self, script, None)?)
    }

    pub(crate) fn invoke_script(&mut self, name: &str, arguments: &str) -> Result {
        self.start_python()?;
        let typed = self.is_typed();
        Ok(self.python.clone().invoke(self, name, arguments, typed)?)
    }

    fn start_python(&mut self) -> Result {
        self.python.clone().start(self)?;
        self.auto_load()
    }

    /// Loads the scripts of new objects, and tells all scripts of what has changed.
    pub(crate) fn update_scripts(&mut self) -> Result {
        self.auto_load()?;
        Ok(self.python.clone().synchronize(self)?)
    }

    /// Gives scripts a notice that has been shown. Says whether they let the program go or ended it.
    pub(super) fn notify_scripts(&mut self, notice: &Notice) -> Result<bool> {
        let before = (self.foreground.resumptions, self.debugger.pid());
        self.python.clone().notify(self, notice)?;
        Ok(before != (self.foreground.resumptions, self.debugger.pid()))
    }

    /// Asks each hit's script whether to stop, once for each lane. If that fails, the program stops.
    pub(crate) fn consult(&mut self, thread: u32, hits: &[Hit]) -> Result {
        self.keeping_selection(|session| {
            let lane = session.debugger.thread(thread)?.lane;
            for hit in hits {
                let (number, mut stopping) = (hit.breakpoint.number, Vec::new());
                for lane in hit.lanes.iter() {
                    session.debugger.select(Selection { thread, lane, level: 0 })?;
                    stopping.extend(session.python.clone().should_stop(session, number)?.then_some(lane));
                }
                session.debugger.narrow_hit(number, LaneMask::from_iter(stopping));
            }
            // A stop prefers the lane that its thread had.
            Ok(session.debugger.select(Selection { thread, lane, level: 0 })?)
        })
    }

    /// Completes the arguments of the script's command with this full name.
    pub(super) fn complete_for_script(&self, name: &str, text: &str) -> (usize, Vec<String>) {
        let start = text.trim_end_matches(|c: char| c.is_alphanumeric() || "_-".contains(c)).len();
        let completion =
            self.debugger.evaluate(|evaluator| self.python.complete(evaluator, name, text, &text[start..]));
        match completion.unwrap_or(Completion::Words(Vec::new())) {
            Completion::Words(words) => (start, words),
            Completion::File => complete::path(self, text),
            Completion::Location => complete::location(self, text),
            Completion::Command => complete::command(self, text),
            Completion::Expression => self.debugger.evaluate(|evaluator| evaluator.complete(text)),
        }
    }
}
