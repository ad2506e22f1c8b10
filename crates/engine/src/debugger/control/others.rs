//! What the other inferiors do while one runs or stops.

use std::time::Duration;

use crate::debugger::Debugger;
use crate::error::Result;
use crate::ids::{InferiorKey, ThreadKey};
use crate::inferior::Inferior;
use crate::notice::Warning;

impl Debugger {
    /// The other inferiors that are `wanted`, of those that the user can see and resume.
    fn others(&self, wanted: impl Fn(&Inferior) -> bool) -> Vec<InferiorKey> {
        let is_live = |other: &Inferior| other.process.as_ref().is_some_and(|process| process.is_live());
        let others = self.inferiors.listed().filter(|other| other.key != self.current_key() && is_live(other));
        others.filter(|other| !other.detaches_after_vfork && wanted(other)).map(|other| other.key).collect()
    }

    /// Does `work` in each of `keys`. A failure in one is no reason to leave the rest.
    fn in_all(&mut self, keys: Vec<InferiorKey>, work: impl Fn(&mut Debugger) -> Result) {
        for key in keys {
            if let Err(error) = self.in_inferior(key, &work) {
                self.warn(Warning::Failed(error));
            }
        }
    }

    /// Lets go of the held threads of the current process that are `chosen`. Its queued stops get their turns later.
    pub(crate) fn release_threads(&mut self, chosen: impl Fn(ThreadKey) -> bool) -> Result {
        let process = self.inferiors.process_mut().ok_or(crate::Error::NoProcess)?;
        process.release_held(chosen, &self.settings.signals)?;
        // A thread that is about to be handed over to its child must not move first.
        if process.control.forks.is_empty() { process.apply_scopes() } else { Ok(()) }
    }

    pub(crate) fn release_all_threads(&mut self) -> Result {
        self.release_threads(|_| true)
    }

    /// Resumes the inferiors that run along with the current one, or with `every` all of them.
    pub(super) fn release_others(&mut self, every: bool) {
        let (Inferior { key, family, .. }, non_stop) = (self.inferiors.current(), self.is_non_stop());
        let is_bound = |other: &Inferior| other.family == *family || other.vfork_parent == Some(*key);
        let others = self.others(|other| every || (!non_stop && (self.settings.schedule_multiple || is_bound(other))));
        self.in_all(others, |debugger| {
            debugger.process_mut()?.control.locked = None;
            debugger.release_all_threads()
        });
    }

    /// Pauses the other inferiors. Children that the user hasn't heard of run on, and their stops wait.
    pub(crate) fn pause_others(&mut self) {
        self.in_all(self.others(Inferior::is_running), Debugger::pause);
    }

    pub(super) fn interrupt_others(&mut self) {
        self.in_all(self.others(Inferior::is_running), |debugger| debugger.interrupt_threads(true));
    }

    /// Another inferior that is running, if the current one isn't.
    pub(super) fn running_instead(&self) -> Option<InferiorKey> {
        self.others(Inferior::is_running).first().copied().filter(|_| !self.inferiors.current().is_running())
    }

    /// Whether the current process's stops must wait: for another's step or call, or for its family to be resumed.
    pub(super) fn waits_for_others(&self) -> bool {
        let Some(own) = self.inferiors.process().map(|process| &process.control) else { return false };
        let runs_freely = |inferior: &Inferior| {
            inferior.process.as_ref().is_some_and(|process| process.control.running && process.control.locked.is_none())
        };
        let is_expected = || self.inferiors.relatives().any(|other| other.is_listed() && runs_freely(other));
        let is_busy = || {
            let mut controls = self.inferiors.processes().map(|process| &process.control);
            controls.any(|control| control.step_priority().is_some() || !control.calls.is_empty())
        };
        !own.non_stop
            && own.calls.is_empty()
            && own.steps.is_empty()
            && (is_busy() || !(self.is_listed() || is_expected()))
    }

    /// How long until some process, or one of its stops, has waited enough for a step.
    pub(super) fn next_deadline(&self) -> Option<Duration> {
        let controls = || self.inferiors.processes().map(|process| &process.control);
        let is_waiting =
            controls().any(|control| control.running && control.steps.is_empty() && !control.queue.is_empty());
        let priorities = controls().filter_map(|control| control.step_priority()).filter(|_| is_waiting);
        controls().filter_map(|control| control.next_deadline()).chain(priorities).min()
    }

    /// Whether an earlier member of the family gets Ctrl-C from the terminal too, and so will report it.
    pub(super) fn elder_is_running(&self) -> bool {
        let mut elders = self.inferiors.relatives().take_while(|other| other.key != self.current_key());
        !self.is_listed() || elders.any(|other| other.is_listed() && other.is_running())
    }
}
