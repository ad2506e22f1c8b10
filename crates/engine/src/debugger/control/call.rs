//! Calling the program's functions.
//!
//! A call runs under the ordinary event loop, so breakpoints, watchpoints and new code are served in it as anywhere.
//! Its thread goes alone at first, which leaves the rest of the program as the user saw it. A call that takes long may
//! be waiting for another thread or a GPU, so they are then let go too.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use lanedb_expr::ContextError;
use lanedb_target::{Call, StopReason};

use super::events::sleep;
use crate::debugger::Debugger;
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::control::{AwaitedCall, Goal, QueuedStop};
use crate::notice::Cause;
use crate::settings::SchedulerLocking;

impl Debugger {
    /// Calls a function on a host thread that is still, and gives the bytes of its result.
    pub(crate) fn call(&mut self, thread: ThreadKey, call: &Call<'_>) -> Result<Vec<u8>> {
        self.in_inferior(thread.target.inferior, |debugger| debugger.call_in_current(thread, call))
    }

    fn call_in_current(&mut self, thread: ThreadKey, call: &Call<'_>) -> Result<Vec<u8>> {
        let process = self.process_mut()?;
        let index = process.control.dummy_frames(thread).count();
        let was_running = process.control.running;
        if !was_running {
            process.hold(thread)?;
        }
        let frame = process.push_dummy_frame(thread, call)?;
        let control = &mut process.control;
        let (locked, logging, step) = (control.locked, control.logging.take(), control.steps.remove(&thread));
        control.locked = (!was_running || locked.is_some()).then_some(thread);
        control.running = true;
        control.calls.push(AwaitedCall { thread, frame, began: Instant::now(), outcome: None });

        let frees_others = !was_running && self.settings.scheduler_locking != SchedulerLocking::On;
        let outcome = self.await_return(thread, call.function, frees_others);

        let Some(process) = self.inferiors.process_mut() else {
            self.unfinished_calls += 1;
            return Err(ContextError::CallExited.into());
        };
        process.control.calls.pop();
        process.control.locked = locked;
        let has_stopped = !process.control.running;
        if !was_running {
            self.pause()?;
        }
        if let Err(Error::Expression(lanedb_expr::Error::Context(error))) = &outcome
            && matches!(error, ContextError::CallStopped { .. } | ContextError::CallExited | ContextError::CallExeced)
        {
            self.unfinished_calls += 1;
            if matches!(error, ContextError::CallStopped { .. }) {
                // So that its next motion replaces the one to the return.
                self.process_mut()?.hold(thread)?;
            }
            return Err(error.clone().into());
        }
        self.unfinished_calls += u64::from(has_stopped);
        if outcome.is_err() {
            // Its last stop may be on its way still, and is dropped with its frame.
            self.process_mut()?.host_mut()?.hold(thread.id)?;
            while self.collect_from(thread.target)? {}
        }
        let process = self.process_mut()?;
        let result = outcome.and_then(|()| process.returned_bytes(thread, &call.result));
        process.pop_dummy_frames(thread, index, true)?;
        process.control.logging = logging;
        if let Some(step) = step.filter(|_| !has_stopped) {
            process.control.steps.insert(thread, step);
            self.sync_sites();
        }
        result
    }

    /// Runs the program until the innermost call has ended, or the program has stopped in it.
    fn await_return(&mut self, thread: ThreadKey, function: u64, mut frees_others: bool) -> Result {
        let process = self.inferiors.process_mut().ok_or(Error::NoProcess)?;
        process.tell_host_of(&self.settings.signals)?;
        process.keep_going(thread, None)?;
        loop {
            let (own, mut busy) = (self.current_key(), false);
            // The function may be waiting for a child, which must get past its loader's stops.
            self.in_each_inferior(|debugger| busy |= debugger.current_key() != own && debugger.collect_events());
            busy |= self.serve_own_events();
            let process = self.inferiors.process_mut().ok_or(ContextError::CallExited)?;
            let call = process.control.calls.last_mut().ok_or(ContextError::CallExited)?;
            if let Some(outcome) = call.outcome.take() {
                return Ok(outcome?);
            }
            let (priority, has_stopped) = (call.priority_left(), process.control.held.contains_key(&thread));
            if has_stopped || !process.control.running {
                let function = self.location_at(function).function.map_or(format!("at {function:#x}"), |it| it.name());
                return Err(ContextError::CallStopped { function, elsewhere: !has_stopped }.into());
            }
            if priority.is_none() && std::mem::take(&mut frees_others) {
                let all_stop = !process.control.non_stop;
                process.control.locked = None;
                process.release_held(|_| all_stop, &self.settings.signals)?;
                continue;
            }
            let limit = if busy { Some(Duration::ZERO) } else { priority.or(process.control.next_deadline()) };
            let cancel = self.cancel.as_ref().map(AsFd::as_fd);
            if sleep(cancel.as_slice(), self.inferiors.processes(), limit)?.is_some() {
                return Err(ContextError::CallCancelled.into());
            }
        }
    }

    /// Serves a stop that ends a call, and says whether it was one.
    pub(super) fn serve_call_end(&mut self, stop: &QueuedStop) -> Result<bool> {
        let thread = stop.thread;
        let process = self.inferiors.process_mut().ok_or(Error::NoProcess)?;
        if let StopReason::Signal(signal) = &stop.reason {
            let unwinds = self.settings.unwind_on_signal && self.settings.signals.get(signal.number).stop;
            let call = process.control.call_of(thread).filter(|_| unwinds);
            return Ok(call.map(|call| call.outcome = Some(Err(ContextError::CallSignalled(signal.number)))).is_some());
        }
        if process.control.dummy_frames(thread).all(|frame| frame.return_address != stop.pc) {
            return Ok(false);
        }
        let stack = process.stack(thread, 0)?;
        let Some(index) = stack.innermost().dummy else { return Ok(false) };
        let frame = process.control.dummy_frames(thread).nth(index);
        if let Some(call) = process.control.call_of(thread).filter(|call| Some(call.frame) == frame) {
            call.outcome = Some(Ok(()));
            return Ok(true);
        }
        let cause = match process.control.steps.remove(&thread).map(|step| step.goal) {
            Some(Goal::Return(result)) => Cause::Finished(result.map(|result| self.returned(&stack, &result))),
            Some(_) => Cause::Reached,
            None => Cause::CallReturned,
        };
        self.process_mut()?.pop_dummy_frames(thread, index, true)?;
        self.report(thread, None, None, cause).map(|()| true)
    }

    /// Puts threads back where they were before any call that they are still in, as there is nothing to return to
    /// without the debugger.
    pub(crate) fn abandon_calls(&mut self) -> Result {
        let process = self.process_mut()?;
        for thread in process.control.suspended.iter().map(|stop| stop.thread).collect::<Vec<_>>() {
            // One that `longjmp` has left is not in the stack.
            let stack = process.stack(thread, 0)?;
            if let Some(index) = (0..).map_while(|at| stack.frame(process, at)).filter_map(|frame| frame.dummy).last() {
                process.hold(thread)?;
                process.pop_dummy_frames(thread, index, true)?;
            }
        }
        Ok(())
    }
}
