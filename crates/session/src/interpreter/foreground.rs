//! Waiting for a program that a command has let go, and acting on its stops.

use lanedb_engine::{Cause, Debugger, Movement, Notice, Stop};
use nix::unistd::{Pid, getpgid};

use crate::error::{Error, Result};
use crate::interpreter::Session;
use crate::output::{Audience, Event};

/// What is left to do of commands that ran the program.
#[derive(Default)]
pub struct Foreground {
    /// A movement, and how many more times to make it.
    pub repeats: Option<(Movement, u64)>,
    /// The breakpoint that the program last stopped at.
    pub stopped_at: Option<u32>,
    /// Whether the last command left its outcome to be told after the prompt.
    pub in_background: bool,
    /// The commands of the breakpoints that were last hit.
    actions: Vec<String>,
    running_actions: bool,
    /// How many times the program has been let go.
    pub(super) resumptions: u64,
    /// How many notices have ended a command.
    endings: u64,
    /// Whether the front end, not a command, last let the program go. It then shows the stop in its own way.
    pub quiet: bool,
    /// The stop that the process with this id is at.
    pub stop: Option<(u32, Stop)>,
}

impl Foreground {
    pub fn abandon(&mut self) {
        self.actions.clear();
    }
}

impl Session {
    /// Lets the program go for a front end's own control, such as an editor's button. It doesn't wait, and unless
    /// [`describes`](Session::describes) says so the stop is not put into words.
    pub fn resume_quietly(&mut self, resume: impl FnOnce(&mut Debugger) -> lanedb_engine::Result) -> Result {
        resume(&mut self.debugger)?;
        self.foreground.repeats = None;
        self.note_resumption(true, true);
        Ok(())
    }

    fn note_resumption(&mut self, background: bool, quiet: bool) {
        self.foreground.resumptions += 1;
        (self.foreground.in_background, self.foreground.quiet, self.foreground.stop) = (background, quiet, None);
        self.announce(Event::Resumed);
    }

    /// Why the program is stopped, if it has not run since.
    pub fn last_stop(&self) -> Option<&Stop> {
        self.foreground.stop.as_ref().filter(|(pid, _)| self.debugger.pid() == Some(*pid)).map(|(_, stop)| stop)
    }

    /// Whether the session's output says where and why the program made this stop.
    pub fn describes(&self, stop: &Stop) -> bool {
        !self.foreground.quiet
            || matches!(&stop.cause, Cause::Hits { hits, .. } if hits.iter().any(|hit| !hit.breakpoint.commands.is_empty()))
    }

    /// Lets the program go with `resume`, and waits for it to stop unless it is to run in the `background`.
    pub(crate) fn resume_and_wait(
        &mut self,
        background: bool,
        resume: impl FnOnce(&mut Debugger) -> lanedb_engine::Result,
    ) -> Result {
        // The terminal changes hands first, or a program that read it at once would be stopped for that.
        self.lend_terminal(!background && self.debugger.resumes_host());
        let outcome = resume(&mut self.debugger).map_err(Error::from).and_then(|()| {
            self.note_resumption(background, false);
            self.python.clone().resumed(self)?;
            if background { Ok(()) } else { self.wait_for_stop() }
        });
        self.frontend.lend_terminal(None);
        outcome
    }

    /// Moves the program backwards with `reverse`, which stops at once. Says whether that completed a step.
    pub(crate) fn run_backwards(
        &mut self,
        reverse: impl FnOnce(&mut Debugger) -> lanedb_engine::Result,
    ) -> Result<bool> {
        let outcome = reverse(&mut self.debugger);
        (self.foreground.repeats, self.foreground.in_background) = (None, false);
        if outcome.is_ok() {
            self.note_resumption(false, false);
        }
        let mut stepped = false;
        while let Some(notice) = self.debugger.take_notice() {
            stepped |= matches!(&notice, Notice::Stopped(stop) if matches!(stop.cause, Cause::Stepped { .. }));
            self.process_notice(notice)?;
        }
        self.check_interrupt()?;
        Ok(outcome.map(|()| stepped)?)
    }

    fn lend_terminal(&mut self, lend: bool) {
        let lend = lend && !self.debugger.is_attached() && self.options.program_terminal.is_none();
        // A child is in its parent's process group.
        let group = |pid: u32| Some(getpgid(Some(Pid::from_raw(pid as i32))).ok()?.as_raw() as u32);
        self.frontend.lend_terminal(self.debugger.pid().filter(|_| lend).and_then(group));
    }

    fn wait_for_stop(&mut self) -> Result {
        let endings = self.foreground.endings;
        loop {
            let notice = match self.debugger.take_notice() {
                Some(notice) => notice,
                // The front end has meanwhile ended the process, or run a command that saw it stop.
                None if !self.debugger.is_running() || self.foreground.endings != endings => return Ok(()),
                None => match self.next_notice()? {
                    Some(notice) => notice,
                    None => continue,
                },
            };
            if notice.ends_command() {
                self.frontend.lend_terminal(None);
            }
            if self.process_notice(notice)? {
                return Ok(());
            }
        }
    }

    fn next_notice(&mut self) -> Result<Option<Notice>> {
        // While the program has the terminal, Ctrl-C goes to it and comes back as a stop. One that can't run to take
        // the signal doesn't get the terminal, and is interrupted from here.
        self.lend_terminal(self.debugger.host_runs_freely());
        let (notice, signal) = match self.frontend.clone().wait(self) {
            Ok(Some(notice)) => (Some(notice), self.check_interrupt()),
            other => (None, other.map(drop)),
        };
        match signal {
            Err(Error::Interrupted) if notice.as_ref().is_some_and(Notice::ends_command) => {
                self.foreground.repeats = None;
                self.process_notices(notice)?;
                Err(Error::Interrupted)
            }
            Err(Error::Interrupted) => {
                self.process_notices(notice)?;
                let all = !self.selected_thread().is_ok_and(|thread| thread.running);
                self.debugger.interrupt(all)?;
                // With nothing left to stop there is no stop to wait for.
                self.debugger.take_notice().map(Some).ok_or(Error::Interrupted)
            }
            signal => signal.map(|()| notice),
        }
    }

    /// Shows a notice, and says whether the command that ran the program is over.
    fn process_notice(&mut self, notice: Notice) -> Result<bool> {
        if matches!(notice, Notice::Stopped(_)) {
            // A called function can stop with no command having resumed the program.
            self.foreground.resumptions += 1;
            let resumptions = self.foreground.resumptions;
            match self.run_hook("hook", "stop") {
                Err(Error::Message(message)) => {
                    self.output.error(format_args!("Error while running hook_stop:\n{message}"))
                }
                outcome => outcome?,
            }
            // The hook has let the program go or ended it, so this stop is in the past.
            if self.foreground.resumptions != resumptions || self.debugger.pid().is_none() {
                return Ok(true);
            }
        }
        if matches!(notice, Notice::Stopped(_) | Notice::Consulted { .. } | Notice::Logged { .. }) {
            self.auto_load()?;
        }
        self.python.flush(self);
        let is_stop = matches!(notice, Notice::Stopped(_));
        let audience = self.output.audience.replace(if is_stop { Audience::Report } else { Audience::Everyone });
        self.show_notice(&notice);
        self.output.audience.set(audience);
        let for_scripts = match &notice {
            Notice::Stopped(stop) => Some(Notice::Stopped(stop.clone())),
            &Notice::Exited { inferior, pid, status, is_child, goes_on } => {
                Some(Notice::Exited { inferior, pid, status, is_child, goes_on })
            }
            _ => None,
        };
        let (ends_command, stop) =
            (notice.ends_command(), if let Notice::Stopped(stop) = &notice { Some(stop.clone()) } else { None });
        let repeats = self.foreground.repeats.take_if(|_| ends_command);
        self.foreground.stopped_at.take_if(|_| ends_command);
        if !matches!((&stop, &repeats), (Some(Stop { cause: Cause::Stepped { .. }, .. }), Some((_, 1..)))) {
            self.foreground.endings += u64::from(ends_command);
            self.announce(Event::Notice(notice));
            if for_scripts.map_or(Ok(false), |notice| self.notify_scripts(&notice))? {
                return Ok(true);
            }
        }
        let Some(stop) = stop else { return Ok(ends_command) };
        self.foreground.stop = self.debugger.pid().map(|pid| (pid, stop.clone()));
        match (stop.cause, repeats) {
            (Cause::Stepped { .. }, Some((movement, left @ 1..))) => {
                self.lend_terminal(!self.foreground.in_background && self.debugger.resumes_host());
                self.debugger.step(&movement)?;
                (self.foreground.repeats, self.foreground.stop) = (Some((movement, left - 1)), None);
                return Ok(false);
            }
            (Cause::Hits { hits, .. }, _) => {
                self.foreground.stopped_at = Some(hits[0].breakpoint.number);
                self.foreground.actions = hits.into_iter().flat_map(|hit| hit.breakpoint.commands).collect();
                // They apply to the thread that hit the breakpoint, which non-stop mode has not selected.
                if !self.foreground.actions.is_empty() {
                    self.debugger.select(stop.at)?;
                }
            }
            _ => {}
        }
        Ok(true)
    }

    fn process_notices(&mut self, notices: impl IntoIterator<Item = Notice>) -> Result {
        notices.into_iter().try_for_each(|notice| self.process_notice(notice).map(drop))
    }

    /// Shows the notices that a command has given rise to without waiting. Those of a program in the background come
    /// after the prompt, as in GDB.
    pub(crate) fn show_notices(&mut self) -> Result {
        self.python.flush(self);
        let waits = self.foreground.in_background && self.is_typed();
        while !waits
            && !self.debugger.is_running()
            && let Some(notice) = self.debugger.take_notice()
        {
            self.process_notice(notice)?;
        }
        Ok(())
    }

    /// Acts on a notice that arrives while no command is waiting for the program.
    pub fn handle_notice(&mut self, notice: Notice) -> Result {
        let selection = self.debugger.selection().ok().filter(|_| self.debugger.is_non_stop());
        let acted = self.process_notice(notice);
        let has_actions = !self.foreground.actions.is_empty();
        self.attempt(&|session| session.run_breakpoint_commands())?;
        if let Some(selection) = selection.filter(|_| has_actions) {
            // The user's thread may have ended meanwhile.
            let _ = self.debugger.select(selection);
        }
        if let Err(error) = acted {
            self.output.error(error);
        }
        Ok(())
    }

    /// Runs the commands of the breakpoints that were hit. One that lets the program go ends them, and the next
    /// stop's commands follow, so that `continue` loops rather than nests.
    pub(crate) fn run_breakpoint_commands(&mut self) -> Result {
        if std::mem::replace(&mut self.foreground.running_actions, true) {
            return Ok(());
        }
        let mut outcome = Ok(());
        while outcome.is_ok() && !self.foreground.actions.is_empty() {
            let (lines, resumptions) = (std::mem::take(&mut self.foreground.actions), self.foreground.resumptions);
            outcome = self.run_lines_while(&lines, |session| session.foreground.resumptions == resumptions);
        }
        self.foreground.running_actions = false;
        outcome
    }
}
