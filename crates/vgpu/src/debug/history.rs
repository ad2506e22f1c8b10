//! The debugger's way into the past, and back to the present.

use std::any::Any;
use std::os::fd::BorrowedFd;

use crate::amd::{Interpreter, resolve};
use crate::execute::Group;
use crate::schedule::{NewRecorder, State};
use lanedb_machine::Space;
use lanedb_target::{
    Error, Event, Focus, History, HistoryOptions, HistoryStatus, Moment, Result, Scope, Stretch, ThreadId, Watch,
    Writer,
};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::VirtualTarget;
use crate::Schedule;
use crate::history::{Past, Recording, Replay, Sources};

fn not_recording() -> Error {
    Error::Refused("Nothing has been recorded.".into())
}

impl State {
    fn recording(&self) -> Option<&Recording> {
        (self.tools.recorder.as_deref()? as &dyn Any).downcast_ref()
    }

    fn recording_mut(&mut self) -> Option<&mut Recording> {
        (self.tools.recorder.as_deref_mut()? as &mut dyn Any).downcast_mut()
    }

    fn sources(&self) -> Result<Sources<'_>> {
        Ok(Sources { recording: self.recording().ok_or_else(not_recording)?, live: &self.groups })
    }

    fn past(&self) -> Option<(&Past, Sources<'_>)> {
        self.recording()?.past.as_ref().zip(self.sources().ok())
    }

    pub(super) fn past_mut(&mut self) -> Option<&mut Past> {
        self.recording_mut()?.past.as_mut()
    }

    /// Lets `change` move the past, if the debugger is there.
    fn with_past<T>(&mut self, change: impl FnOnce(&mut Past, Sources<'_>) -> T) -> Option<T> {
        let mut past = self.recording_mut()?.past.take()?;
        let result = change(&mut past, self.sources().ok()?);
        self.recording_mut()?.past = Some(past);
        Some(result)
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
        self.with_past(|past, sources| past.read(sources, address, bytes))
    }

    pub(super) fn refuse_in_past(&self) -> Result<()> {
        let reason = "The past can't be changed: what followed is recorded, and the host has seen it. Continue to the present first.";
        if self.is_rewound() { Err(Error::Refused(reason.into())) } else { Ok(()) }
    }

    /// Replays a little, if the debugger is in the past and has let it run.
    pub(super) fn replay(&mut self, interpreter: &mut Interpreter) {
        let scope = self.debugger_mut().effective_scope();
        if scope == Scope::None {
            return;
        }
        let traps = self.debugger_mut().traps.clone();
        let replayed = self.with_past(|past, sources| {
            let mut replay = Replay { past, sources, interpreter };
            (replay.go_on(&traps, scope), replay.is_at_end(), replay.host_has_acted())
        });
        let Some((events, is_at_end, host_has_acted)) = replayed else { return };
        let stopped = events
            .iter()
            .find_map(|event| if let Event::Stopped { thread, .. } = event { Some(*thread) } else { None });
        if is_at_end && (stopped.is_none() || !host_has_acted) {
            self.return_to_present(stopped);
        }
        self.debugger_mut().raise(events);
    }

    /// Has the debugger come back for more of the replay, if it has let that run.
    pub(super) fn keep_replaying(&self) {
        if let Some(debugger) =
            self.debugger.as_ref().filter(|debugger| self.is_rewound() && debugger.scope != Scope::None)
        {
            debugger.notify();
        }
    }

    /// Hands what the debugger has asked of waves in the past to the same waves now.
    fn return_to_present(&mut self, stopped: Option<ThreadId>) {
        let Some(past) = self.recording_mut().and_then(|recording| recording.past.take()) else { return };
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
        if !self.is_rewound() {
            self.tools.record(|recorder| recorder.catch_up());
        }
    }

    pub(super) fn index_in_group(&self, wave: ThreadId) -> Result<usize> {
        Ok(self.find_shown(wave).ok_or(Error::NoThread)?.1)
    }
}

impl History for VirtualTarget {
    fn configure(&mut self, options: HistoryOptions) {
        let mut state = self.gpu.scheduler().paused();
        let seed = options.seed.or(options.record.then_some(0));
        let schedule = seed.map_or(self.own_schedule, |seed| Schedule::Deterministic { seed });
        if schedule != state.schedule() {
            state.set_schedule(schedule);
        }
        if !options.record && state.is_rewound() {
            state.debugger_mut().raise([Event::ReachedPresent]);
        }
        let new_recorder: NewRecorder = Box::new(move |memory| Box::new(Recording::new(memory, options.limit)));
        state.debugger_mut().new_recorder = options.record.then_some(new_recorder);
        state.update_recorder();
        if let Some(recording) = state.recording_mut() {
            recording.limit = options.limit;
        }
    }

    fn status(&self) -> Option<HistoryStatus> {
        let state = self.paused();
        let empty = HistoryStatus { oldest: 0, newest: 0, past: None, checkpoints: 0, size: 0 };
        state.debugger.as_ref()?.new_recorder.as_ref().map(|_| state.recording().map_or(empty, Recording::status))
    }

    fn look_back(&mut self, before: Moment, follow: Option<Focus>) -> Result<Option<Stretch>> {
        let mut state = self.gpu.scheduler().paused();
        state.catch_up();
        let before = match before {
            Moment::Before(step) => step,
            Moment::After(step) => step + 1,
        };
        let index = |wave| state.index_in_group(wave).or_else(|gone| state.sources()?.index_in_group(wave).ok_or(gone));
        let follow = follow.map(|focus| index(focus.thread).map(|index| (focus, index))).transpose()?;
        let traps = state.debugger_mut().traps.clone();
        state.sources().map_or(Ok(None), |sources| sources.look_back(&mut self.interpreter, &traps, before, follow))
    }

    fn go_to(&mut self, moment: Moment) -> Result<ThreadId> {
        let mut state = self.gpu.scheduler().paused();
        state.catch_up();
        let (past, wave) = Past::at(state.sources()?, &mut self.interpreter, moment)?;
        if state.recording_mut().and_then(|recording| recording.past.replace(past)).is_none() {
            state.release_all();
            state.debugger_mut().forget_stops();
        }
        Ok(wave)
    }

    fn last_write(&mut self, memory: Watch, cancel: Option<BorrowedFd<'_>>) -> Result<Writer> {
        let mut state = self.gpu.scheduler().paused();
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
        state.sources()?.last_write(
            &mut self.interpreter,
            state.past().map(|(past, _)| past),
            (memory, index),
            cancelled,
        )
    }
}
