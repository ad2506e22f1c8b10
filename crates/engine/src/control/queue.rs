//! The queue of stops: whose turn it is, and what becomes of a stop when its turn comes.

use std::time::Duration;

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::{Scope, Signal, StopReason};

use super::events::BATCH;
use super::movement::Completion;
use super::{Delivery, RunControl};
use crate::process::{TargetId, ThreadKey};
use crate::{Cause, Debugger, Hit, HitDetail, Notice, Result, Selection, Stop};

/// How long other threads' stops wait for a step. A step that takes longer may be waiting for one of those threads.
/// A host thread often is, as when it synchronizes with a kernel. A wave seldom is, barriers apart.
const HOST_PATIENCE: Duration = Duration::from_millis(500);
const WAVE_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct QueuedStop {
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
pub(super) enum Stage {
    /// The thread is where it stopped, and the breakpoints there have yet to be tested.
    Fresh,
    /// They have been tested, and the thread has been moved on to a barrier.
    Moved,
    /// The hits have been counted, and their messages printed.
    Logged { moved: bool },
}

impl QueuedStop {
    fn has_moved(&self) -> bool {
        matches!(self.stage, Stage::Moved | Stage::Logged { moved: true })
    }

    /// Whether it is a signal or a fault, which is never put aside to let its thread move.
    pub fn is_signal(&self) -> bool {
        matches!(self.reason, StopReason::Signal(_))
    }
}

impl RunControl {
    /// In all-stop mode, the stepping thread and how much longer it keeps other stops waiting.
    fn precedence(&self) -> Option<(ThreadKey, Duration)> {
        let (&thread, step) = self.steps.iter().next().filter(|_| !self.non_stop)?;
        let patience = if thread.is_host() { HOST_PATIENCE } else { WAVE_PATIENCE };
        Some((thread, patience.saturating_sub(step.began.elapsed())))
    }

    /// How much longer the host stays still for a wave's step. Otherwise a step off the end of a kernel would race
    /// with the end of the program. It isn't for long, as the wave may be waiting for the host.
    pub(super) fn host_delay(&self) -> Option<Duration> {
        let (_, step) = self.steps.iter().find(|(thread, _)| !thread.is_host() && !self.non_stop)?;
        HOST_PATIENCE.checked_sub(step.began.elapsed())
    }

    /// How long until the host, or a stop, has waited enough for a step.
    pub(super) fn patience_left(&self) -> Option<Duration> {
        let waits = |stop: &QueuedStop| !self.escorts.contains(&stop.thread);
        let waiting = self.running && self.locked.is_none() && self.queue.iter().any(waits);
        let host_is_due = self.running && self.locked.is_none() && self.replaying.is_none() && !self.host_may_run();
        let host = host_is_due.then(|| self.host_delay().unwrap_or_default());
        host.or(self.precedence().map(|(_, left)| left).filter(|_| waiting))
    }

    pub(super) fn host_may_run(&self) -> bool {
        self.scopes.get(&TargetId::HOST).is_some_and(|&scope| scope != Scope::None)
    }

    fn next_turn(&mut self) -> Option<QueuedStop> {
        if !self.running || self.logging.is_some() {
            return None;
        }
        let precedence = self.precedence();
        let leader = self.locked.or(precedence.map(|(thread, _)| thread));
        let leaders = leader.and_then(|leader| self.queue.iter().position(|stop| stop.thread == leader));
        let is_due = |stop: &QueuedStop| match precedence {
            _ if self.escorts.contains(&stop.thread) => false,
            _ if self.locked.is_some() => stop.urgent && !stop.thread.is_host(),
            Some((_, left)) if !left.is_zero() => stop.urgent,
            _ => true,
        };
        let index = leaders.or_else(|| self.queue.iter().position(is_due))?;
        self.queue.remove(index)
    }
}

impl Debugger {
    pub(super) fn enqueue(&mut self, thread: ThreadKey, reason: StopReason) -> Result {
        let process = self.process_mut()?;
        process.invalidate();
        if process.control.escorts.remove(&thread) && reason == StopReason::Arrived {
            return Ok(());
        }
        let pc = process.pc(thread)?;
        // Another thread may change the value before this stop's turn.
        let (hits, reason) = match &reason {
            StopReason::Watchpoints(triggers) => (self.watch_hits(thread, triggers), reason),
            // It comes after its instruction, and is from here on like a watchpoint's stop.
            StopReason::Signal(signal) if let Some(hits) = self.nan_hits(thread, signal) => {
                (hits, StopReason::Watchpoints(Vec::new()))
            }
            _ => (Vec::new(), reason),
        };
        let urgent = thread.is_host() && matches!(reason, StopReason::Signal(_));
        let stop = QueuedStop { thread, pc, reason, hits, stage: Stage::Fresh, interrupted: false, urgent };
        self.process_mut()?.control.queue.push_back(stop);
        Ok(())
    }

    /// Serves a batch of the stops that are due, and says how many.
    pub(super) fn serve_queue(&mut self) -> Result<usize> {
        for served in 0..BATCH {
            let Some(stop) = self.process.as_mut().and_then(|process| process.control.next_turn()) else {
                return Ok(served);
            };
            match self.serve(stop) {
                Err(error) if !error.is_lost_thread() => return Err(error),
                _ => {}
            }
        }
        Ok(BATCH)
    }

    /// Tests the breakpoints under a stop's thread, while it is still there.
    pub(super) fn settle(&self, stop: &mut QueuedStop) -> Result {
        if stop.stage == Stage::Fresh && !stop.is_signal() {
            stop.hits.extend(self.hits_at(stop.thread, stop.pc)?);
            stop.hits.sort_by_key(|hit| hit.breakpoint.number);
        }
        Ok(())
    }

    fn serve(&mut self, mut stop: QueuedStop) -> Result {
        let (thread, moved) = (stop.thread, stop.has_moved());
        if let StopReason::Signal(signal) = stop.reason {
            return self.serve_signal(thread, signal, stop.interrupted);
        }
        if !matches!(stop.stage, Stage::Logged { .. }) {
            self.settle(&mut stop)?;
            let counted = self.count_hits(std::mem::take(&mut stop.hits));
            let (logged, stopping): (Vec<_>, Vec<_>) =
                counted.into_iter().partition(|hit| hit.breakpoint.log.is_some());
            stop.hits = stopping;
            if !logged.is_empty() {
                return self.log(QueuedStop { stage: Stage::Logged { moved }, ..stop }, logged);
            }
        }
        if !stop.hits.is_empty() {
            return self.report_hits(thread, stop.hits, moved);
        }
        let completion = if moved { None } else { self.advance_step(thread, stop.pc, &stop.reason)? };
        match completion {
            Some(Completion { cause, hidden }) => self.report(thread, None, hidden, cause),
            None if stop.interrupted => self.report(thread, None, None, Cause::Interrupted),
            None => {
                let process = self.process_mut()?;
                let stays = process.control.held.contains_key(&thread) || (moved && process.control.has_queued(thread));
                if stays { Ok(()) } else { process.carry_on(thread, None) }
            }
        }
    }

    fn log(&mut self, stop: QueuedStop, hits: Vec<Hit>) -> Result {
        let process = self.process_mut()?;
        let thread = process.number_of(stop.thread).ok_or(lanedb_target::Error::NoThread)?;
        process.control.logging = Some(stop.thread);
        process.control.queue.push_front(QueuedStop { urgent: true, ..stop });
        self.notify(Notice::Logged { thread, hits });
        Ok(())
    }

    fn serve_signal(&mut self, thread: ThreadKey, signal: Signal, interrupted: bool) -> Result {
        let (number, handling) = (signal.number, self.settings.signals.get(signal.number));
        if handling.stop || interrupted {
            let lane = self.lane_among(thread, signal.lanes)?;
            self.process_mut()?.control.held.insert(thread, Some(Delivery::Received(number)));
            return self.report(thread, lane, None, Cause::Signal(signal));
        }
        if handling.print {
            let described = self.process()?.describe(thread);
            self.notices.extend(described.map(|thread| Notice::Signalled { thread, signal: number }));
        }
        self.process_mut()?.carry_on(thread, handling.pass.then_some(number))
    }

    pub(super) fn report_hits(&mut self, thread: ThreadKey, hits: Vec<Hit>, moved: bool) -> Result {
        let lane = self.lane_among(thread, hits[0].lanes)?;
        // A breakpoint on a line that starts with an inlined call stops before that call.
        let hidden = hits.iter().filter(|_| !moved).find_map(|hit| {
            let HitDetail::Location(index) = hit.detail else { return None };
            let function = hit.breakpoint.locations[index].place.function.as_ref()?;
            let innermost = self.process().ok()?.stack(thread, lane.unwrap_or(0)).ok()?.innermost();
            innermost.functions.iter().position(|candidate| candidate == function)
        });
        self.report(thread, lane, hidden, Cause::Hits { hits, moved })
    }

    /// The thread's selected lane if it is one of `lanes`, or else their first.
    fn lane_among(&self, thread: ThreadKey, lanes: LaneMask) -> Result<Option<Lane>> {
        let selected = self.process()?.lane_of(thread);
        Ok(if lanes.contains(selected) { Some(selected) } else { lanes.first() })
    }

    /// Tells the user of a stop of a thread that is held.
    pub(super) fn report(
        &mut self,
        thread: ThreadKey,
        lane: Option<Lane>,
        hidden: Option<usize>,
        cause: Cause,
    ) -> Result {
        let process = self.process_mut()?;
        process.control.held.entry(thread).or_default();
        process.control.steps.remove(&thread);
        process.control.hidden_frames.extend(hidden.map(|count| (thread, count)));
        let non_stop = process.control.non_stop;
        if !non_stop {
            self.pause()?;
            // The user can see every thread now.
            self.process()?.live_threads();
        }
        self.expire_watchpoints();
        self.sync_sites();

        let process = self.process()?;
        let number = process.number_of(thread).ok_or(lanedb_target::Error::NoThread)?;
        let (old_lane, selected) = (process.lane_of(thread), process.threads.borrow().selected);
        let lane = lane.unwrap_or(old_lane);
        process.set_lane(thread, lane);
        let by_users_choice = hidden.is_some() || matches!(cause, Cause::Stepped { .. } | Cause::Finished(_));
        let level = if by_users_choice { 0 } else { self.users_frame(thread, lane)?.level };
        // In non-stop mode the user may be busy with another thread.
        let takes_focus = !non_stop || selected.is_none_or(|(key, _)| key == thread || !process.is_alive(key));
        if takes_focus {
            process.threads.borrow_mut().selected = Some((thread, level));
        }
        let switched = takes_focus && (selected.map(|(key, _)| key) != Some(thread) || lane != old_lane);
        self.notify(Notice::Stopped(Stop { at: Selection { thread: number, lane, level }, switched, cause }));
        Ok(())
    }
}
