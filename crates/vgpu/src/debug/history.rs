//! The debugger's way into the past, and back to the present.

use std::os::fd::BorrowedFd;

use lanedb_amdgcn::Interpreter;
use lanedb_machine::Space;
use lanedb_target::{
    Error, Event, Focus, History, HistoryOptions, HistoryStatus, Moment, Result, Scope, Stretch, ThreadId, Watch,
    Writer,
};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::VirtualTarget;
use super::memory::resolve;
use crate::Schedule;
use crate::history::{Past, Replay, Sources};
use crate::schedule::{Group, State};

fn not_recording() -> Error {
    Error::Refused("Nothing has been recorded.".into())
}

impl State {
    fn sources(&self) -> Result<Sources<'_>> {
        Ok(Sources { recorder: self.tools.recorder.as_deref().ok_or_else(not_recording)?, live: &self.groups })
    }

    fn past(&self) -> Option<(&Past, Sources<'_>)> {
        self.past.as_ref().zip(self.sources().ok())
    }

    /// The group that has this wave at the time that the debugger sees, and the wave's number in it.
    pub(super) fn find_shown(&self, wave: ThreadId) -> Option<(&Group, usize)> {
        self.past().map_or_else(|| self.find(wave), |(past, sources)| past.find(sources, wave))
    }

    /// The groups at the time that the debugger sees.
    pub(super) fn shown_groups(&self) -> Vec<&Group> {
        match self.past() {
            Some((past, sources)) => past.groups(sources).collect(),
            None => self.groups.values().map(|group| &**group).collect(),
        }
    }

    /// Reads global memory as it was, if the debugger is in the past. Returns whether it could.
    pub(super) fn read_past(&mut self, address: u64, bytes: &mut [u8]) -> Option<bool> {
        let sources = Sources { recorder: self.tools.recorder.as_deref()?, live: &self.groups };
        Some(self.past.as_mut()?.read(sources, address, bytes))
    }

    pub(super) fn refuse_in_past(&self) -> Result<()> {
        let reason = "The past can't be changed: what followed is recorded, and the host has seen it. Continue to the present first.";
        self.past.as_ref().map_or(Ok(()), |_| Err(Error::Refused(reason.into())))
    }

    /// Replays a little, if the debugger is in the past and has let it run.
    pub(super) fn replay(&mut self, interpreter: &mut Interpreter) {
        let State { past: Some(past), debugger: Some(debugger), tools, groups, .. } = self else { return };
        let (Some(recorder), scope @ (Scope::All | Scope::Only(_))) =
            (tools.recorder.as_deref(), debugger.effective_scope())
        else {
            return;
        };
        let mut replay = Replay { past, sources: Sources { recorder, live: groups }, interpreter };
        let events = replay.go_on(&debugger.traps, scope);
        let stopped = events
            .iter()
            .find_map(|event| if let Event::Stopped { thread, .. } = event { Some(*thread) } else { None });
        let is_present = replay.is_at_end() && (stopped.is_none() || !replay.host_has_acted());
        if is_present {
            self.return_to_present(stopped);
        }
        self.debugger_mut().raise(events);
    }

    /// Has the debugger come back for more of the replay, if it has let that run.
    pub(super) fn keep_replaying(&self) {
        if let Some(debugger) =
            self.debugger.as_ref().filter(|debugger| self.past.is_some() && debugger.scope != Scope::None)
        {
            debugger.ring();
        }
    }

    /// Hands what the debugger has asked of waves in the past to the same waves now.
    fn return_to_present(&mut self, stopped: Option<ThreadId>) {
        let Some(past) = self.past.take() else { return };
        for (wave, control) in past.controls {
            let Some((group, index)) = self.find_mut(wave) else { continue };
            let moving = control.is_stepping();
            group.slots[index].control = control;
            group.held |= u32::from(stopped == Some(wave)) << index;
            self.release(wave, moving);
        }
        self.debugger_mut().raise([Event::ReachedPresent]);
    }

    /// Makes the recording complete up to the present, for a question about it.
    fn catch_up(&mut self) {
        if let (None, Some(recorder)) = (&self.past, &mut self.tools.recorder) {
            recorder.catch_up();
        }
    }

    pub(super) fn index_in_group(&self, wave: ThreadId) -> Result<usize> {
        Ok(self.find_shown(wave).ok_or(Error::NoThread)?.1)
    }
}

impl History for VirtualTarget {
    fn configure(&mut self, options: HistoryOptions) {
        let mut state = self.gpu.scheduler().still();
        let seed = options.seed.or(options.record.then_some(0));
        let schedule = seed.map_or(self.own_schedule, |seed| Schedule::Deterministic { seed });
        if schedule != state.schedule() {
            state.set_schedule(schedule);
        }
        if !options.record && state.past.take().is_some() {
            state.debugger_mut().raise([Event::ReachedPresent]);
        }
        state.debugger_mut().history = options;
        state.update_recorder();
    }

    fn status(&self) -> Option<HistoryStatus> {
        let state = self.still();
        let empty = HistoryStatus { oldest: 0, newest: 0, past: None, checkpoints: 0, size: 0 };
        let status =
            state.sources().map_or(empty, |sources| sources.recorder.status(state.past.as_ref().map(Past::step)));
        state.debugger.as_ref()?.history.record.then_some(status)
    }

    fn look_back(&mut self, before: Moment, follow: Option<Focus>) -> Result<Option<Stretch>> {
        let mut state = self.gpu.scheduler().still();
        state.catch_up();
        let before = match before {
            Moment::Before(step) => step,
            Moment::After(step) => step + 1,
        };
        let index = |wave| state.index_in_group(wave).or_else(|gone| state.sources()?.index_in_group(wave).ok_or(gone));
        let follow = follow.map(|focus| Ok((focus, index(focus.thread)?))).transpose()?;
        let traps = state.debugger_mut().traps.clone();
        state.sources().map_or(Ok(None), |sources| sources.look_back(&mut self.interpreter, &traps, before, follow))
    }

    fn go_to(&mut self, moment: Moment) -> Result<ThreadId> {
        let mut state = self.gpu.scheduler().still();
        state.catch_up();
        let (past, wave) = Past::at(state.sources()?, &mut self.interpreter, moment)?;
        if state.past.replace(past).is_none() {
            state.release_all();
            state.debugger_mut().forget_stops();
        }
        Ok(wave)
    }

    fn last_write(&mut self, memory: Watch, cancel: Option<BorrowedFd<'_>>) -> Result<Writer> {
        let mut state = self.gpu.scheduler().still();
        state.catch_up();
        let memory = Watch { address: resolve(memory.address), ..memory };
        let index = match (memory.address.space, memory.owner) {
            (Space::Global, _)
                if state
                    .client
                    .as_ref()
                    .is_some_and(|client| client.memory.find_ever(memory.address.offset).is_some()) =>
            {
                0
            }
            (Space::Local | Space::PrivateLane, Some(owner)) => state.index_in_group(owner.thread)?,
            _ => return Err(Error::Refused(format!("{} is not in memory that kernels use.", memory.address))),
        };
        let cancelled =
            || cancel.is_some_and(|fd| poll(&mut [PollFd::new(fd, PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1));
        state.sources()?.last_write(&mut self.interpreter, state.past.as_ref(), (memory, index), cancelled)
    }
}
