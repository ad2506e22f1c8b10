//! Going back through a recorded run. Only the recording target moves, and it does so at once, with no events.

use std::os::fd::AsFd;
use std::time::Duration;

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::{Moment, PastStop, StopReason, WatchId};

use super::events::sleep;
use crate::breakpoint::{Hit, HitDetail};
use crate::debugger::Debugger;
use crate::error::{Error, Result};
use crate::ids::{TargetId, ThreadKey};
use crate::inferior::Movement;
use crate::inferior::control::StepBack;
use crate::notice::Cause;

impl Debugger {
    /// Runs the virtual GPU backwards to a breakpoint, a watchpoint or the start of its history. A
    /// [`Notice`](crate::Notice) tells where it stopped.
    pub fn reverse_continue(&mut self) -> Result {
        let (target, now) = self.prepare_to_reverse()?;
        let mut earliest = None;
        while !self.is_cancelled() {
            let before = earliest.map_or(now, Moment::Before);
            let Some(stretch) = self.process_mut()?.history()?.look_back(before, None)? else {
                let thread = self.go_to_moment(target, Moment::Before(earliest.ok_or(Error::NoMoreHistory)?))?;
                return self.report_past(thread, None, Cause::HistoryStart);
            };
            if self.stop_at_any(target, stretch.stops.into_iter().rev())? {
                return Ok(());
            }
            earliest = Some(stretch.start);
        }
        let thread = self.go_to_moment(target, Moment::Before(earliest.ok_or(Error::Cancelled)?))?;
        self.report_past(thread, None, Cause::Interrupted)
    }

    /// Moves the selected lane backwards by a line or an instruction, or to the call of the selected frame. Only its
    /// own wave's breakpoints and watchpoints stop it sooner. A [`Notice`](crate::Notice) tells where it stopped.
    pub fn reverse_step(&mut self, movement: &Movement) -> Result {
        let selection = self.selection()?;
        let process = self.process()?;
        let selected = process.threads.borrow().selected.map(|(thread, _)| thread);
        if let Some(ended) = selected.filter(|&thread| !thread.is_host() && !process.is_alive(thread)) {
            return self.return_to_last_instruction(ended, selection.lane);
        }
        let thread = self.process()?.stopped_thread(selection.thread)?;
        if thread.is_host() {
            return Err(Error::NotRecordable);
        }
        let (target, mut before) = self.prepare_to_reverse()?;
        let frame = match movement {
            Movement::Finish => self.frame(selection)?,
            Movement::Line { .. } if selection.level > 0 => self.users_frame(thread, selection.lane)?,
            _ => self.frames_of(thread, selection.lane)?.next().ok_or(Error::NoStack)?,
        };
        if matches!(movement, Movement::Finish) {
            self.caller_of(&frame).ok_or(Error::OutermostFrame)?;
        }
        let (mut step_back, mut stops, mut earliest) = (StepBack::new(&frame, movement)?, Vec::new(), None);
        let destination = loop {
            let history = self.process_mut()?.history()?;
            let Some(stretch) = history.look_back(before, Some(thread.focus(selection.lane)))? else {
                break step_back.earliest();
            };
            stops.extend(stretch.stops.into_iter().rev());
            (before, earliest) =
                (Moment::Before(stretch.start), stretch.trail.first().map(|step| step.number).or(earliest));
            let process = self.process()?;
            if let Some(destination) =
                stretch.trail.iter().rev().find_map(|&step| step_back.see(process, &self.settings, step))
            {
                break Some(destination);
            }
            if self.is_cancelled() {
                return Err(Error::Cancelled);
            }
        };
        // All that is left is a prologue, in which variables have no values yet.
        if destination.is_none() && stops.is_empty() && matches!(movement, Movement::Line { .. }) {
            return self.report(
                thread,
                None,
                Some(frame.inline_depth).filter(|_| frame.machine.index == 0),
                Cause::HistoryStart,
            );
        }
        let number =
            destination.as_ref().map(|destination| destination.number).or(earliest).ok_or(Error::NoMoreHistory)?;
        if self.stop_at_any(target, stops.into_iter().take_while(|stop| stop.number >= number))? {
            return Ok(());
        }
        self.go_to_moment(target, Moment::Before(number))?;
        match destination {
            Some(destination) => {
                self.report_past(thread, destination.hidden, Cause::Stepped { new_frame: destination.new_frame })
            }
            None => self.report_past(thread, None, Cause::HistoryStart),
        }
    }

    /// Brings back a wave that has ended, as after one step too many.
    fn return_to_last_instruction(&mut self, thread: ThreadKey, lane: Lane) -> Result {
        let (target, mut before) = self.prepare_to_reverse()?;
        loop {
            let stretch = self.process_mut()?.history()?.look_back(before, Some(thread.focus(lane)))?;
            let stretch = stretch.ok_or(Error::NoMoreHistory)?;
            if let Some(last) = stretch.trail.last() {
                self.go_to_moment(target, Moment::Before(last.number))?;
                return self.report_past(thread, None, Cause::Stepped { new_frame: true });
            }
            before = Moment::Before(stretch.start);
        }
    }

    fn prepare_to_reverse(&mut self) -> Result<(TargetId, Moment)> {
        let control = &self.process()?.control;
        if control.non_stop {
            return Err(Error::ReverseInNonStop);
        }
        if control.running {
            return Err(Error::ThreadRunning);
        }
        let watches_register = |breakpoint: &crate::Breakpoint| {
            breakpoint.enabled && matches!(&breakpoint.kind, crate::BreakpointKind::Watch(watch) if watch.in_registers)
        };
        if self.breakpoints().any(watches_register) {
            return Err(Error::RegisterWatchInHistory);
        }
        self.collect_all_events();
        self.recording().map(|(target, status)| (target, status.now()))
    }

    fn is_cancelled(&self) -> bool {
        let cancel = self.cancel.as_ref().map(AsFd::as_fd);
        sleep(cancel.as_slice(), None, Some(Duration::ZERO)).is_ok_and(|ready| ready.is_some())
    }

    /// Moves the target, and gives the thread whose instruction the moment is at.
    fn go_to_moment(&mut self, target: TargetId, moment: Moment) -> Result<ThreadKey> {
        let process = self.process_mut()?;
        let thread = ThreadKey { target, id: process.history()?.go_to(moment)? };
        // The waves whose stops were waiting their turn will come to them again.
        process.control.forget_threads_of(target);
        process.control.replaying = Some(target);
        process.invalidate();
        Ok(thread)
    }

    /// Reports the first of `stops` that holds up, and says whether one did.
    fn stop_at_any(&mut self, target: TargetId, stops: impl Iterator<Item = PastStop>) -> Result<bool> {
        for PastStop { number, reason } in stops {
            let thread = self.go_to_moment(target, Moment::Before(number))?;
            let mut hits = match reason {
                StopReason::Watchpoints(triggers) => self.watch_hits_backwards(thread, number, &triggers)?,
                _ => {
                    let pc = self.process()?.pc(thread)?;
                    self.hits_at(thread, pc)?
                }
            };
            hits.retain(|hit| hit.breakpoint.log.is_none() && !matches!(hit.detail, HitDetail::OutOfScope));
            let hits = self.count_hits(hits);
            if !hits.is_empty() {
                self.reread_watchpoints(thread);
                return self.report_hits(thread, hits, false).map(|()| true);
            }
            if self.is_cancelled() {
                return self.report_past(thread, None, Cause::Interrupted).map(|()| true);
            }
        }
        Ok(false)
    }

    /// The hits of the instruction that a thread is before. They are those that it has going forwards, so a condition
    /// sees the value that was written, but as in GDB the old value is the later one.
    fn watch_hits_backwards(
        &mut self,
        thread: ThreadKey,
        number: u64,
        triggers: &[(WatchId, LaneMask)],
    ) -> Result<Vec<Hit>> {
        self.watch_hits(thread, triggers);
        self.go_to_moment(thread.target, Moment::After(number))?;
        let mut hits = self.watch_hits(thread, triggers);
        self.go_to_moment(thread.target, Moment::Before(number))?;
        for hit in &mut hits {
            if let HitDetail::Changed { old, new } = &mut hit.detail {
                std::mem::swap(old, new);
            }
        }
        Ok(hits)
    }

    fn report_past(&mut self, thread: ThreadKey, hidden: Option<usize>, cause: Cause) -> Result {
        self.reread_watchpoints(thread);
        self.report(thread, None, hidden, cause)
    }

    /// Follows a target that has left the past without replaying it.
    pub(crate) fn return_to_present(&mut self) {
        let Some(process) = self.inferiors.process_mut() else { return };
        let Some(target) = process.control.replaying.take() else { return };
        process.control.forget_threads_of(target);
        process.invalidate();
        let selected = process.threads.get_mut().selected.map(|(thread, _)| thread);
        if let Some(thread) =
            selected.filter(|&thread| process.is_alive(thread)).or(process.live_threads().first().copied())
        {
            process.threads.get_mut().selected = Some((thread, 0));
            self.reread_watchpoints(thread);
        }
    }
}
