//! The events that wait for the debugger, and when they are reported to it.

use std::collections::VecDeque;
use std::sync::Arc;

use lanedb_target::{Event, Scope, StopReason};
use nix::sys::eventfd::{EfdFlags, EventFd};

use super::NewRecorder;
use crate::execute::{Group, Traps};
use crate::{CodeObject, Error, Result};

/// How many instructions other groups get to reach a breakpoint before its first hit is reported.
const SETTLING_STEPS: u64 = 1 << 23;

/// Whether nothing else should run until the debugger has seen the event.
pub(super) fn is_urgent(event: &Event) -> bool {
    !matches!(event, Event::Stopped { reason: StopReason::Breakpoint, .. })
}

/// Where the reporting of events stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// There is no event.
    Idle,
    /// Waves have hit breakpoints, and other groups are still arriving at them, in order, for so many more steps.
    /// So a stop looks the same in every run, and much as on hardware, where all resident waves start at once.
    Settling(u64),
    /// The debugger has been notified, and nothing runs.
    Pending,
    /// The debugger has taken every event, but may not have acted on them. Nothing runs until it asks for the next, so a
    /// stop shows the GPU just as the event left it.
    Drained,
}

/// The debugger's part of the scheduler's state.
pub(crate) struct Debugger {
    pub scope: Scope,
    pub traps: Arc<Traps>,
    /// Present if each program is to be recorded.
    pub new_recorder: Option<NewRecorder>,
    events: VecDeque<Event>,
    phase: Phase,
    event_fd: Arc<EventFd>,
}

impl Debugger {
    pub fn new() -> Result<Debugger> {
        let event_fd = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)
            .map_err(|error| Error::io("making the GPU's event descriptor", error))?;
        Ok(Debugger {
            scope: Scope::None,
            traps: Arc::default(),
            new_recorder: None,
            events: VecDeque::new(),
            phase: Phase::Idle,
            event_fd: event_fd.into(),
        })
    }

    pub fn event_fd(&self) -> Arc<EventFd> {
        self.event_fd.clone()
    }

    /// Who may run now.
    pub fn effective_scope(&self) -> Scope {
        if matches!(self.phase, Phase::Pending | Phase::Drained) { Scope::None } else { self.scope }
    }

    pub fn is_settling(&self) -> bool {
        matches!(self.phase, Phase::Settling(_))
    }

    /// Takes the events of a turn that ran `steps` instructions and left the group `parked`.
    pub fn turn_ended(&mut self, events: Vec<Event>, steps: u64, parked: Option<&Group>) {
        let all_stopped = !events.is_empty()
            && !events.iter().any(is_urgent)
            && parked.is_some_and(|group| group.runnable(Scope::All) == 0 && group.live().count() == group.slots.len());
        self.events.extend(events);
        match self.phase {
            Phase::Idle if all_stopped => self.phase = Phase::Settling(SETTLING_STEPS),
            Phase::Settling(left) if all_stopped && steps < left => self.phase = Phase::Settling(left - steps),
            _ => self.report(),
        }
    }

    /// Ends the wait for other groups to reach the breakpoint, as none can run.
    pub fn settled(&mut self) {
        if self.is_settling() {
            self.report();
        }
    }

    pub fn raise(&mut self, events: impl IntoIterator<Item = Event>) {
        self.events.extend(events);
        self.report();
    }

    /// Puts `events` first, for a debugger that has just come. They tell it all about the code that is loaded.
    pub fn start_over(&mut self, events: impl IntoIterator<Item = Event>) {
        self.events.retain(|event| !matches!(event, Event::Loaded(_) | Event::Unloaded(_)));
        let later = std::mem::take(&mut self.events);
        self.raise(events.into_iter().chain(later));
    }

    fn report(&mut self) {
        if !self.events.is_empty() && self.phase != Phase::Pending {
            self.phase = Phase::Pending;
            self.notify();
        }
    }

    /// Makes the debugger ask for an event.
    pub fn notify(&self) {
        // This fails only if the counter is full, and then the descriptor is readable already.
        let _ = self.event_fd.write(1);
    }

    /// Drops the stops that the debugger hasn't taken, as their waves will come to them again.
    pub fn forget_stops(&mut self) {
        self.events.retain(|event| !matches!(event, Event::Stopped { .. } | Event::Blocked { .. }));
    }

    pub fn next_event(&mut self) -> Option<Event> {
        if self.is_settling() {
            return None;
        }
        let event = self.events.pop_front();
        if event.is_none() && self.phase == Phase::Pending {
            self.phase = Phase::Drained;
        } else if event.is_none() {
            self.phase = Phase::Idle;
            // This fails only if the counter is 0 already.
            let _ = self.event_fd.read();
        }
        event
    }

    pub fn loaded(&mut self, object: &CodeObject) {
        self.raise([Event::Loaded(vec![object.module()])]);
    }

    pub fn unloaded(&mut self, object: &CodeObject) {
        Arc::make_mut(&mut self.traps).breakpoints.retain(|&address, _| !object.has_code_at(address));
        self.raise([Event::Unloaded(vec![object.module().id])]);
    }

    /// Notes that a group is gone without having ended.
    pub fn dropped(&mut self, group: &Group) {
        let scope = self.scope;
        let followed = group.live().filter(|&index| group.is_followed(index, scope));
        self.raise(followed.map(|index| Event::ThreadExited(group.id.wave_id(index))));
    }
}
