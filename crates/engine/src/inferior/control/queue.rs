//! The queue of stops, and whose turn it is.

use lanedb_target::{Scope, StopReason};
use std::time::Duration;

use super::RunControl;
use crate::breakpoint::Hit;
use crate::ids::ThreadKey;

/// How long other threads' stops wait for a step. A step that takes longer may be waiting for one of those threads.
/// A host thread often is, as when it synchronizes with a kernel. A wave seldom is, barriers apart.
pub(super) const HOST_STEP_PRIORITY: Duration = Duration::from_millis(500);

const WAVE_STEP_PRIORITY: Duration = Duration::from_secs(10);

pub(crate) struct QueuedStop {
    pub thread: ThreadKey,
    pub pc: u64,
    pub reason: StopReason,
    /// Hits that can't be worked out again: those of watchpoints, and all of them once the stop is no longer fresh.
    pub hits: Vec<Hit>,
    pub stage: Stage,
    /// Whether the user has asked for the thread to stop, so that it does even if nothing was hit.
    pub interrupted: bool,
    /// Whether it doesn't wait for another thread's step.
    pub urgent: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The thread is where it stopped, and the breakpoints there have yet to be tested.
    Fresh,
    /// The thread is in the middle of an event that was caught, and has reached no breakpoint.
    Caught,
    /// They have been tested, and the thread has been moved on to a barrier.
    Moved,
    /// Scripts have had their say on the hits, which have yet to be counted.
    Consulted { moved: bool },
    /// The hits have been counted, and their messages printed.
    Logged { moved: bool },
}

impl QueuedStop {
    pub fn has_moved(&self) -> bool {
        matches!(self.stage, Stage::Moved | Stage::Consulted { moved: true } | Stage::Logged { moved: true })
    }

    /// Whether it is a signal or a fault, which is never put aside to let its thread move.
    pub fn is_signal(&self) -> bool {
        matches!(self.reason, StopReason::Signal(_))
    }

    /// Whether it is that signal at that instruction again, as when many waves overrun one buffer.
    pub(super) fn repeats(&self, (number, pc): (i32, u64)) -> bool {
        self.pc == pc && matches!(&self.reason, StopReason::Signal(signal) if signal.number == number)
    }
}

impl RunControl {
    /// In all-stop mode, the stepping thread and how much longer it keeps other stops waiting.
    fn precedence(&self) -> Option<(ThreadKey, Duration)> {
        let (&thread, step) =
            self.steps.iter().find(|(thread, _)| !self.non_stop && !self.withheld.contains_key(thread))?;
        let limit = if thread.is_host() { HOST_STEP_PRIORITY } else { WAVE_STEP_PRIORITY };
        Some((thread, limit.saturating_sub(step.began.elapsed())))
    }

    /// How much longer a step keeps the stops of other processes waiting.
    pub(crate) fn step_priority(&self) -> Option<Duration> {
        self.precedence().map(|(_, left)| left).filter(|left| !left.is_zero())
    }

    /// How much longer the host stays still for a wave's step. Otherwise a step off the end of a kernel would race
    /// with the end of the program. It isn't for long, as the wave may be waiting for the host.
    pub(crate) fn host_delay(&self) -> Option<Duration> {
        let (_, step) = self.steps.iter().find(|(thread, _)| !thread.is_host() && !self.non_stop)?;
        HOST_STEP_PRIORITY.checked_sub(step.began.elapsed())
    }

    /// How long until the host, or a stop, has waited enough for a step.
    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        let waits = |stop: &QueuedStop| !self.bound_for_barrier.contains(&stop.thread);
        let waiting = self.running && self.locked.is_none() && self.queue.iter().any(waits);
        let host_is_due = self.running && self.locked.is_none() && self.replaying.is_none() && !self.host_may_run();
        let host = host_is_due.then(|| self.host_delay().unwrap_or_default());
        host.or(self.precedence().map(|(_, left)| left).filter(|_| waiting))
    }

    pub(crate) fn host_may_run(&self) -> bool {
        self.scopes.iter().any(|(target, &scope)| target.is_host() && scope != Scope::None)
    }

    pub fn next_turn(&mut self) -> Option<QueuedStop> {
        if !self.running || self.logging.is_some() {
            return None;
        }
        if let Some(call) = self.calls.last() {
            let own = self.queue.iter().position(|stop| stop.thread == call.thread);
            if own.is_some() || call.outcome.is_some() || call.priority_left().is_some() {
                return self.queue.remove(own.filter(|_| call.outcome.is_none())?);
            }
        }
        let precedence = self.precedence();
        let leader = self.locked.or(precedence.map(|(thread, _)| thread));
        let leaders = leader.and_then(|leader| self.queue.iter().position(|stop| stop.thread == leader));
        let is_due = |stop: &QueuedStop| match precedence {
            _ if self.bound_for_barrier.contains(&stop.thread) => false,
            _ if self.withheld.values().any(|&signal| stop.repeats(signal)) => false,
            _ if self.locked.is_some() => stop.urgent && !stop.thread.is_host(),
            Some((_, left)) if !left.is_zero() => stop.urgent,
            _ => true,
        };
        let index = leaders.or_else(|| self.queue.iter().position(is_due))?;
        self.queue.remove(index)
    }
}
