//! What becomes of a stop when its turn comes.

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::{Signal, StopReason};

use super::events::BATCH;
use super::movement::Completion;
use crate::breakpoint::{Hit, HitDetail, Incident};
use crate::debugger::Debugger;
use crate::error::Result;
use crate::ids::{Selection, ThreadKey};
use crate::inferior::control::{Delivery, QueuedStop, Stage};
use crate::notice::{Cause, Notice, Stop};

impl Debugger {
    pub(super) fn enqueue(&mut self, thread: ThreadKey, reason: StopReason) -> Result {
        let process = self.process_mut()?;
        process.invalidate();
        if process.control.bound_for_barrier.remove(&thread) && reason == StopReason::Arrived {
            return Ok(());
        }
        let (pc, dummy_frames) = (process.pc(thread)?, process.control.dummy_frames(thread).count());
        if thread.is_host() {
            self.serve_hooks(pc)?;
        }
        // Another thread may change the value before this stop's turn.
        let (hits, reason) = match &reason {
            StopReason::Watchpoints(triggers) => (self.watch_hits(thread, triggers), reason),
            // It comes after its instruction, and is from here on like a watchpoint's stop.
            StopReason::Signal(signal) if let Some(hits) = self.nan_hits(thread, signal) => {
                (hits, StopReason::Watchpoints(Vec::new()))
            }
            _ => (Vec::new(), reason),
        };
        if thread.is_host() && self.has_stopped_in_call(thread, dummy_frames) {
            return Ok(());
        }
        let urgent = thread.is_host() && matches!(reason, StopReason::Signal(_));
        let stop = QueuedStop { thread, pc, reason, hits, stage: Stage::Fresh, interrupted: false, urgent };
        self.process_mut()?.control.queue.push_back(stop);
        Ok(())
    }

    /// Whether a condition has left a thread that had so many dummy frames in a function that it called, or ended the
    /// program. The stop that the condition was for is then over: the thread stops again when the function returns.
    fn has_stopped_in_call(&self, thread: ThreadKey, dummy_frames: usize) -> bool {
        self.inferiors.process().is_none_or(|process| {
            process.control.dummy_frames(thread).count() > dummy_frames || process.pc(thread).is_err()
        })
    }

    /// Serves a batch of the stops that are due, and says how many.
    pub(super) fn serve_queue(&mut self) -> Result<usize> {
        if self.waits_for_others() {
            return Ok(0);
        }
        for served in 0..BATCH {
            let Some(stop) = self.inferiors.process_mut().and_then(|process| process.control.next_turn()) else {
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
    pub(super) fn test_breakpoints(&mut self, stop: &mut QueuedStop) -> Result {
        if stop.stage == Stage::Fresh && !stop.is_signal() {
            stop.hits.extend(self.hits_at(stop.thread, stop.pc)?);
            stop.hits.sort_by_key(|hit| hit.breakpoint.number);
        }
        Ok(())
    }

    fn serve(&mut self, mut stop: QueuedStop) -> Result {
        let (thread, moved) = (stop.thread, stop.has_moved());
        if self.serve_call_end(&stop)? {
            return Ok(());
        }
        if let StopReason::Signal(signal) = &stop.reason {
            return self.serve_signal(signal.clone(), stop);
        }
        if !matches!(stop.stage, Stage::Logged { .. }) {
            let before = (self.unfinished_calls, self.process()?.control.dummy_frames(thread).count());
            let tested = self.test_breakpoints(&mut stop);
            if self.unfinished_calls != before.0 {
                // Another stop has been reported meanwhile, so this one waits.
                if !self.has_stopped_in_call(thread, before.1) {
                    self.process_mut()?.control.queue.push_front(stop);
                }
                return Ok(());
            }
            tested?;
            if self.needs_consulting(&stop) {
                return self.consult(stop);
            }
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
        self.meet_helper(thread, stop.pc);
        if let Some(cause) = self.advance_python_step(thread, stop.pc)? {
            return self.report(thread, None, None, cause);
        }
        let completion = if moved { None } else { self.advance_step(thread, stop.pc, &stop.reason)? };
        match completion {
            Some(Completion { cause, .. }) if self.step_on_in_python(thread, &cause)? => {
                self.process_mut()?.keep_going(thread, None)
            }
            Some(Completion { cause, hidden }) => self.report(thread, None, hidden, cause),
            None if stop.interrupted => self.report(thread, None, None, Cause::Interrupted),
            None => {
                let process = self.process_mut()?;
                let stays = process.control.held.contains_key(&thread) || (moved && process.control.has_queued(thread));
                if stays { Ok(()) } else { process.keep_going(thread, None) }
            }
        }
    }

    fn log(&mut self, stop: QueuedStop, hits: Vec<Hit>) -> Result {
        self.list_current()?;
        let process = self.process_mut()?;
        if !process.control.calls.is_empty() {
            for hit in &hits {
                for lane in hit.lanes.iter() {
                    let (frame, format) = (self.users_frame(stop.thread, lane)?, self.format_log);
                    let text = self.evaluate_mut_in(&frame, |evaluator| format(evaluator, &hit.breakpoint));
                    self.notify(Notice::LoggedInCall(text));
                }
            }
            return self.serve(stop);
        }
        let thread = process.number_of(stop.thread).ok_or(lanedb_target::Error::NoThread)?;
        process.control.logging = Some(stop.thread);
        process.control.queue.push_front(QueuedStop { urgent: true, ..stop });
        self.notify(Notice::Logged { thread, hits });
        Ok(())
    }

    fn serve_signal(&mut self, signal: Signal, stop: QueuedStop) -> Result {
        let (thread, interrupted, is_told) =
            (stop.thread, stop.interrupted, matches!(stop.stage, Stage::Logged { .. }));
        let (process, number) = (self.process()?, signal.number);
        let mut handling = process.handling(thread, number, &self.settings.signals);
        if self.inferiors.current().is_watched_child() && process.has_terminals_interrupt(thread) {
            handling = self.settings.signals.get(number);
            if self.elder_is_running() {
                return self.process_mut()?.keep_going(thread, handling.pass.then_some(number));
            }
        }
        let lanes = if signal.lanes.is_empty() { LaneMask::only(0) } else { signal.lanes };
        let hits = if is_told { Vec::new() } else { self.incident_hits(thread, lanes, &Incident::Signal(number))? };
        let hits = self.count_hits(hits);
        if handling.stop || interrupted || !hits.is_empty() {
            let lane = self.lane_among(thread, signal.lanes)?;
            let control = &mut self.process_mut()?.control;
            control.held.insert(thread, Some(Delivery::Received(number)));
            control.last_signal = Some((thread, signal.clone()));
            let cause = if hits.is_empty() { Cause::Signal(signal) } else { Cause::Hits { hits, moved: false } };
            return self.report(thread, lane, None, cause);
        }
        if handling.print && !is_told {
            let described = self.process()?.describe(thread);
            self.notices.extend(described.map(|thread| Notice::Signalled { thread, signal: number }));
            let control = &mut self.process_mut()?.control;
            // The thread waits until the user has been told, so that what it prints next comes after that.
            if control.calls.is_empty() {
                control.logging = Some(thread);
                control.queue.push_front(QueuedStop { stage: Stage::Logged { moved: false }, urgent: true, ..stop });
                return Ok(());
            }
        }
        self.process_mut()?.deliver(thread, handling.pass.then_some(Delivery::Sent(number)))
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
        self.list_current()?;
        if matches!(&cause, Cause::Signal(signal) if signal.number == nix::libc::SIGINT) {
            // The kernel that seems to hang may be a child's.
            self.list_children(Debugger::uses_gpu);
        }
        let process = self.process_mut()?;
        process.control.held.entry(thread).or_default();
        process.control.steps.remove(&thread);
        process.python.step.take_if(|step| step.thread == thread || !thread.is_host() || !process.control.non_stop);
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
        let mut switched = takes_focus && (selected.map(|(key, _)| key) != Some(thread) || lane != old_lane);
        if thread.target.inferior != self.inferiors.selected {
            switched = !non_stop || self.process_in(self.inferiors.selected).is_err();
            if switched {
                self.switch_to(thread.target.inferior);
            }
        }
        self.notify(Notice::Stopped(Stop { at: Selection { thread: number, lane, level }, switched, cause }));
        Ok(())
    }
}
