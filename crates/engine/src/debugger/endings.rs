//! How a process ends or is let go, with the watched children that are part of its program.

use lanedb_expr::Value;
use lanedb_target::ExitStatus;

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::{InferiorId, InferiorKey};
use crate::inferior::process::Targets;
use crate::notice::{Notice, VforkEnd, Warning};

impl Debugger {
    /// Ends the current inferior's family, or closes a snapshot. Children that the user has nothing to do with run on.
    pub fn kill(&mut self) -> Result {
        self.end_family(|debugger| {
            let is_debugged = debugger.is_listed() || debugger.uses_gpu() || debugger.may_hit_breakpoint();
            if is_debugged { debugger.kill_process() } else { debugger.detach_process() }
        })
    }

    /// Lets the current inferior's family run on by itself, with no breakpoint left in it.
    pub fn detach(&mut self) -> Result {
        self.require_own_memory(self.inferiors.current().family)?;
        self.end_family(Debugger::detach_process)
    }

    /// Ends one watched child, or any other inferior with its family.
    pub fn kill_inferior(&mut self, id: InferiorId) -> Result {
        self.end_inferior(self.key_of_inferior(id)?, Debugger::kill_process, Debugger::kill)
    }

    /// Lets go of one watched child, or of any other inferior with its family.
    pub fn detach_inferior(&mut self, id: InferiorId) -> Result {
        let key = self.key_of_inferior(id)?;
        self.require_own_memory(key)?;
        self.end_inferior(key, Debugger::detach_process, Debugger::detach)
    }

    /// Kills every process that was started here, and detaches from the others.
    pub fn let_process_go(&mut self) -> Result {
        let mut outcome = Ok(());
        self.in_each_inferior(|debugger| {
            outcome = std::mem::replace(&mut outcome, Ok(())).and(debugger.let_family_go())
        });
        outcome
    }

    pub(super) fn let_family_go(&mut self) -> Result {
        match self.inferiors.process() {
            None => Ok(()),
            Some(_) if self.is_attached() => self.detach(),
            Some(_) => self.kill(),
        }
    }

    /// A `vfork` child that ran free would run into its parent's breakpoints.
    fn require_own_memory(&self, key: InferiorKey) -> Result {
        let parent = self.inferiors.get(key).vfork_parent.filter(|&parent| self.process_in(parent).is_ok());
        match parent.map(|parent| self.inferiors.get(parent)) {
            Some(parent) if !parent.detaches_after_vfork => Err(Error::SharesMemory),
            _ => Ok(()),
        }
    }

    fn end_inferior(
        &mut self,
        key: InferiorKey,
        alone: fn(&mut Self) -> Result,
        all: fn(&mut Self) -> Result,
    ) -> Result {
        self.in_inferior(key, |debugger| {
            if !debugger.inferiors.current().is_watched_child() {
                return all(debugger);
            }
            alone(debugger)?;
            debugger.release_strays();
            debugger.select_heir();
            Ok(())
        })
    }

    fn end_family(&mut self, end: fn(&mut Debugger) -> Result) -> Result {
        self.next_relative(None).ok_or(Error::NoProcess)?;
        let (mut outcome, mut done) = (Ok(()), None);
        // Parents go first. More children may come to light as each is paused.
        while let Some(key) = self.next_relative(done) {
            (outcome, done) = (outcome.and(self.in_inferior(key, end)), Some(key));
        }
        self.select_heir();
        outcome
    }

    fn next_relative(&self, after: Option<InferiorKey>) -> Option<InferiorKey> {
        self.inferiors.relatives().map(|inferior| inferior.key).find(|&key| Some(key) > after)
    }

    /// The first of the current family that the user can still debug.
    fn heir(&self) -> Option<InferiorKey> {
        self.inferiors.relatives().find(|inferior| inferior.is_listed()).map(|inferior| inferior.key)
    }

    /// Moves the selection off a member of the current family that has ended. With none left, it goes to the inferior
    /// that `run` starts the family from.
    fn select_heir(&mut self) {
        let (selected, family) = (self.inferiors.get(self.inferiors.selected), self.inferiors.current().family);
        if selected.family == family && selected.process.is_none() {
            self.switch_to(self.heir().unwrap_or(family));
        }
    }

    /// Lets go of the current family's watched children, if none of it is left for the user to resume.
    pub(super) fn release_strays(&mut self) {
        let mut done = None;
        while let Some(key) = self.next_relative(done).filter(|_| self.heir().is_none()) {
            let pid = self.process_in(key).map(|process| process.pid());
            match pid.and_then(|pid| self.in_inferior(key, Debugger::detach_process).map(|()| pid)) {
                Ok(pid) => self.notify(Notice::Forked { pid, vfork: false }),
                Err(Error::NoProcess) => {}
                Err(error) => self.warn(Warning::Failed(error)),
            }
            done = Some(key);
        }
    }

    fn kill_process(&mut self) -> Result {
        let killed = self.process_mut()?.host_mut().map_or(Ok(()), |host| host.kill());
        self.forget_process();
        Ok(killed?)
    }

    pub(super) fn detach_process(&mut self) -> Result {
        if self.process()?.is_live() {
            self.pause()?;
            self.collect_all_events();
        }
        // It may have ended just now.
        if self.inferiors.process().is_some_and(|process| process.is_live() && process.control.exit.is_none()) {
            self.disarm_watchpoints();
            self.abandon_calls()?;
            self.dismiss_helper();
            let process = self.inferiors.process_mut().ok_or(Error::NoProcess)?;
            process.remove_sites();
            process.release_for_detach(&self.settings.signals)?;
            if let Targets::Live { host, gpus, .. } = &mut process.targets {
                // One that isn't in use yet goes first, so that the program starts its own, which outlives the debugger.
                gpus.retain(|gpu| gpu.gpu().is_none_or(|gpu| !gpu.agents().is_empty()));
                host.detach()?;
                gpus.iter_mut().for_each(|gpu| gpu.host_detached());
                self.released_gpus.append(gpus);
            }
        }
        self.forget_process();
        Ok(())
    }

    fn forget_process(&mut self) {
        let inferior = self.inferiors.current_mut();
        (inferior.process, inferior.detaches_after_vfork) = (None, false);
        if inferior.is_watched_child() {
            inferior.program = None;
        }
        self.end_vfork(VforkEnd::Exit);
        let mut notices = std::mem::take(&mut self.notices);
        notices.retain(|notice| match notice {
            Notice::Stopped(stop) => self.thread(stop.at.thread).is_ok(),
            Notice::Logged { thread, .. } | Notice::Consulted { thread, .. } => self.thread(*thread).is_ok(),
            Notice::StepAbandoned | Notice::NothingRunning => !self.is_listed(),
            _ => true,
        });
        self.notices = notices;
        self.expire_watchpoints();
        self.rebind_breakpoints();
    }

    pub(super) fn on_exit(&mut self, status: ExitStatus) -> Result {
        let (key, is_child) = (self.current_key(), self.inferiors.current().is_watched_child());
        let (is_selected, inferior) = (key == self.inferiors.selected, self.current_inferior());
        let has_company = self.inferiors.listed().any(|other| other.key != key && other.process.is_some());
        let process = self.process_mut()?;
        let (pid, control) = (process.pid(), &mut process.control);
        if !control.running && !control.non_stop && !is_child && has_company {
            // Several may end at once, and each end is reported as a stop would be.
            control.exit = Some(status);
            return Ok(());
        }
        let (was_awaited, non_stop) = (!control.steps.is_empty() || control.locked.is_some(), control.non_stop);
        if !is_child {
            let (code, signal) = match status {
                ExitStatus::Code(code) => (Value::int(code), Value::void()),
                ExitStatus::Signal(signal) => (Value::void(), Value::int(signal)),
            };
            self.store.set("_exitcode", code);
            self.store.set("_exitsignal", signal);
        }
        self.explain_unbound_breakpoints();
        self.forget_process();
        if !self.is_listed() {
            return Ok(());
        }
        if self.heir().is_none() {
            // A daemon, or a program that a script has left in the background.
            self.list_children(Debugger::may_hit_breakpoint);
            self.release_strays();
        }
        let goes_on = (self.heir().is_some() && !was_awaited) || (non_stop && !is_selected);
        if !goes_on {
            self.switch_to(key);
        }
        self.select_heir();
        self.notify(Notice::Exited { inferior, pid, status, is_child, goes_on });
        Ok(())
    }
}
