//! Asking the user yes or no.

use crate::error::{Result, bail};
use crate::interpreter::{Mode, Session};
use crate::output::{out, outln};

impl Session {
    /// Whether there is someone to answer a question.
    pub(crate) fn can_ask(&self) -> bool {
        let mode = self.options.interactive;
        self.is_typed() && (mode == Mode::On || (mode == Mode::Auto && self.output.caller().is_interactive()))
    }

    /// Asks before something that loses work. With no one to ask the answer is yes.
    pub fn confirm(&mut self, question: &str) -> Result {
        if self.ask(question, None)? { Ok(()) } else { bail!("Not confirmed.") }
    }

    /// Asks a question. With no one to ask, the answer is `default` or else yes.
    pub(crate) fn ask(&mut self, question: &str, default: Option<bool>) -> Result<bool> {
        let assumed = default.unwrap_or(true);
        if default.is_none() && (!self.options.confirm || self.scripts.is_running()) {
            return Ok(assumed);
        }
        let choices = match default {
            None => "(y or n)",
            Some(true) => "([y] or n)",
            Some(false) => "(y or [n])",
        };
        let letter = if assumed { 'Y' } else { 'N' };
        if !self.can_ask() {
            outln!(self, "{question}{choices} [answered {letter}; input not from terminal]");
            return Ok(assumed);
        }
        let (earlier_lines, last_line) = question.split_at(question.rfind('\n').map_or(0, |index| index + 1));
        out!(self, "{earlier_lines}");
        loop {
            let Some(answer) = self.output.caller().clone().read_line(self, &format!("{last_line}{choices} "))? else {
                outln!(self, "EOF [answered {letter}; input not from terminal]");
                return Ok(assumed);
            };
            match (answer.trim().chars().next(), default) {
                (Some('y' | 'Y'), _) => return Ok(true),
                (Some('n' | 'N'), _) => return Ok(false),
                (None, Some(default)) => return Ok(default),
                _ => outln!(self, "Please answer {}.", choices.trim_matches(['(', ')'])),
            }
        }
    }
}
