//! Adding, listing, choosing and removing inferiors.

use std::path::PathBuf;

use lanedb_expr::Value;

use super::Debugger;
use crate::breakpoint::{Breakpoint, Location};
use crate::error::{Error, Result};
use crate::ids::{InferiorId, InferiorKey};
use crate::inferior::process::{Process, Targets};
use crate::inferior::{Frame, Inferior};
use crate::settings::{Invocation, Settings};

/// An inferior as the user sees it.
#[derive(Clone, Debug)]
pub struct InferiorInfo {
    /// Its number.
    pub id: InferiorId,
    /// Its process, live or in a core file.
    pub pid: Option<u32>,
    /// Its program.
    pub program: Option<PathBuf>,
    /// The core file that its process is in.
    pub core: Option<PathBuf>,
    /// Whether its process was attached to rather than started.
    pub attached: bool,
    /// The inferior that it runs and ends with: the one that a watched child descends from, or else itself.
    pub family: InferiorId,
    /// The inferior that waits for it to call `exec` or to end.
    pub vfork_parent: Option<InferiorId>,
}

impl Debugger {
    /// The inferiors, by number.
    pub fn inferiors(&self) -> Vec<InferiorInfo> {
        let describe = |inferior: &Inferior| {
            let process = inferior.process.as_ref();
            Some(InferiorInfo {
                id: inferior.id?,
                pid: process.map(Process::pid),
                program: inferior.program.as_ref().map(|program| program.path.clone()),
                core: match process.map(|process| &process.targets) {
                    Some(Targets::Snapshot { core, .. }) => core.clone(),
                    _ => None,
                },
                attached: process.is_some_and(Process::is_attached),
                family: self.inferiors.get(inferior.family).id?,
                vfork_parent: inferior.vfork_parent.and_then(|parent| self.inferiors.find(parent)?.id),
            })
        };
        let is_kept = |inferior: &&Inferior| !self.is_spent(inferior);
        let mut all: Vec<_> = self.inferiors.listed().filter(is_kept).filter_map(describe).collect();
        all.sort_by_key(|inferior| inferior.id);
        all
    }

    /// The inferior with this number.
    pub fn inferior(&self, id: InferiorId) -> Result<InferiorInfo> {
        self.inferiors().into_iter().find(|inferior| inferior.id == id).ok_or(Error::NoInferior(id))
    }

    /// Whether a thread's number must say which inferior it is in.
    pub fn has_several_inferiors(&self) -> bool {
        self.inferiors.listed().any(|inferior| inferior.id != Some(InferiorId(1)) && !self.is_spent(inferior))
    }

    /// Adds an inferior that has no program.
    pub fn add_inferior(&mut self) -> InferiorId {
        let id = self.inferiors.next_id();
        self.inferiors.add(Settings::default().invocation()).id = Some(id);
        id
    }

    /// Adds an inferior with the program, arguments and environment of another.
    pub fn clone_inferior(&mut self, original: InferiorId) -> Result<InferiorId> {
        let (original, id) = (self.key_of_inferior(original)?, self.inferiors.next_id());
        self.add_copy(original, id);
        Ok(id)
    }

    pub(super) fn add_copy(&mut self, original: InferiorKey, id: InferiorId) {
        let key = self.inferiors.add(self.invocation_of(original)).key;
        let program = self.inferiors.get(original).program.as_ref().map(|program| program.copy_for(key));
        let copy = self.inferiors.get_mut(key);
        (copy.id, copy.program) = (Some(id), program);
        self.in_inferior(key, Debugger::rebind_breakpoints);
    }

    /// Removes an inferior that isn't the current one and has no process.
    pub fn remove_inferior(&mut self, id: InferiorId) -> Result {
        let key = self.key_of_inferior(id)?;
        if key == self.inferiors.selected {
            return Err(Error::InferiorIsCurrent(id));
        }
        if self.is_in_use(self.inferiors.get(key)) {
            return Err(Error::InferiorIsActive(id));
        }
        self.forget_inferior(key);
        self.inferiors.remove(key);
        Ok(())
    }

    fn is_in_use(&self, inferior: &Inferior) -> bool {
        let is_member = |other: &Inferior| other.key == inferior.key || other.family == inferior.key;
        let is_needed = |member: &Inferior| member.process.is_some() || member.key == self.inferiors.selected;
        self.inferiors.iter().any(|other| is_member(other) && is_needed(other))
    }

    fn is_spent(&self, inferior: &Inferior) -> bool {
        inferior.process.is_none() && inferior.is_forked && !self.is_in_use(inferior)
    }

    /// Removes the children that have ended.
    pub(super) fn prune_inferiors(&mut self) {
        if self.inferiors.visited.get().is_none() {
            let spent = self.inferiors.iter().filter(|inferior| self.is_spent(inferior)).map(|inferior| inferior.key);
            for key in spent.collect::<Vec<_>>() {
                self.forget_inferior(key);
                self.inferiors.remove(key);
            }
        }
    }

    /// The inferior that commands apply to. A stop makes its own inferior the current one.
    pub fn current_inferior(&self) -> InferiorId {
        let current = self.inferiors.current();
        current.id.or(self.inferiors.get(current.family).id).unwrap_or(InferiorId(1))
    }

    /// Chooses the inferior that commands apply to.
    pub fn select_inferior(&mut self, id: InferiorId) -> Result {
        self.switch_to(self.key_of_inferior(id)?);
        self.prune_inferiors();
        Ok(())
    }

    /// The inferior that a breakpoint was set in, or whose thread it is for.
    pub fn home_of(&self, breakpoint: &Breakpoint) -> InferiorId {
        self.viewing(breakpoint.inferior, || self.current_inferior())
    }

    /// The inferior whose code a place is in.
    pub fn inferior_of(&self, place: &Location) -> Option<InferiorId> {
        self.inferiors.find(place.target.inferior)?.id
    }

    pub(super) fn key_of_inferior(&self, id: InferiorId) -> Result<InferiorKey> {
        let found = self.inferiors.iter().find(|inferior| inferior.id == Some(id) && !self.is_spent(inferior));
        found.map(|inferior| inferior.key).ok_or(Error::NoInferior(id))
    }

    pub(super) fn switch_to(&mut self, key: InferiorKey) {
        let families = [self.inferiors.selected, key].map(|key| self.inferiors.get(key).family);
        for family in families {
            self.settings.swap_invocation(&mut self.inferiors.get_mut(family).invocation);
        }
        self.inferiors.selected = key;
        self.set_inferior_variables();
    }

    /// An expression sees these where there is no process to ask.
    pub(super) fn set_inferior_variables(&self) {
        let id = self.inferiors.get(self.inferiors.selected).id;
        self.store.set("_inferior", Value::int(id.map_or(0, |id| id.0 as i32)));
        self.store.set("_inferior_thread_count", Value::int(0));
    }

    pub(super) fn invocation_of(&self, key: InferiorKey) -> Invocation {
        let [family, selected] = [key, self.inferiors.selected].map(|key| self.inferiors.get(key).family);
        if family == selected { self.settings.invocation() } else { self.inferiors.get(family).invocation.clone() }
    }

    pub(super) fn current_key(&self) -> InferiorKey {
        self.inferiors.current().key
    }

    pub(super) fn is_listed(&self) -> bool {
        self.inferiors.current().is_listed()
    }

    /// The inferior that has the thread with this number, or else the current one.
    pub(super) fn owner_of(&self, thread: u32) -> InferiorKey {
        let has_it = |process: &Process| process.threads.borrow().has_number(thread);
        let owner = self.inferiors.listed().find(|inferior| inferior.process.as_ref().is_some_and(has_it));
        owner.unwrap_or_else(|| self.inferiors.current()).key
    }

    pub(super) fn process_in(&self, key: InferiorKey) -> Result<&Process> {
        self.inferiors.find(key).and_then(|inferior| inferior.process.as_ref()).ok_or(Error::NoProcess)
    }

    /// The process that has the thread with this number.
    pub(super) fn process_with(&self, thread: u32) -> Result<&Process> {
        self.process_in(self.owner_of(thread))
    }

    /// Runs `work` while an inferior is the current one, whichever is selected meanwhile.
    pub(super) fn in_inferior<T>(&mut self, key: InferiorKey, work: impl FnOnce(&mut Debugger) -> T) -> T {
        let outer = self.inferiors.visited.replace(Some(key));
        let outcome = work(self);
        self.inferiors.visited.set(outer);
        outcome
    }

    pub(super) fn in_each_inferior(&mut self, mut work: impl FnMut(&mut Debugger)) {
        self.inferiors.keys().into_iter().for_each(|key| self.in_inferior(key, &mut work));
    }

    /// Runs `work`, which only looks, while an inferior is the current one.
    pub(super) fn viewing<T>(&self, key: InferiorKey, work: impl FnOnce() -> T) -> T {
        if key == self.current_key() || self.inferiors.find(key).is_none() {
            return work();
        }
        let outer = self.inferiors.visited.replace(Some(key));
        let outcome = work();
        self.inferiors.visited.set(outer);
        outcome
    }

    /// Runs `work` while the inferior of `frame` is the current one, so that addresses mean what they do there.
    pub fn viewing_from<T>(&self, frame: &Frame, work: impl FnOnce() -> T) -> T {
        self.viewing(frame.stack.thread.target.inferior, work)
    }
}
