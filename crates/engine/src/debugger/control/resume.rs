//! The commands that let the program go and make it stop.

use lanedb_machine::LaneMask;
use lanedb_target::{Signal, StopReason};
use nix::libc::SIGINT;

use super::movement::inlined_call_entered;
use crate::debugger::Debugger;
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::Movement;
use crate::inferior::control::{Delivery, QueuedStop, Stage};
use crate::inferior::stack::Registers;
use crate::notice::Cause;
use crate::settings::SchedulerLocking;

impl Debugger {
    /// Whether the process is in non-stop mode, or with none, whether the next will be.
    pub fn is_non_stop(&self) -> bool {
        self.inferiors.process().map_or(self.settings.non_stop, |process| process.control.non_stop)
    }

    /// Whether any thread of any inferior may be running.
    pub fn is_running(&self) -> bool {
        self.inferiors.listed().any(|inferior| inferior.is_running())
    }

    /// Whether no host thread is kept from running, so that the program can take a Ctrl-C from the terminal.
    pub fn host_runs_freely(&self) -> bool {
        let control = self.inferiors.process().map(|process| &process.control);
        control.is_some_and(|control| {
            control.host_may_run() && !control.held.keys().any(|thread| thread.is_host() && control.non_stop)
        })
    }

    /// Whether resuming the selected thread is sure to let a host thread run.
    pub fn resumes_host(&self) -> bool {
        let selected = self.inferiors.process().and_then(|process| process.threads.borrow().selected);
        selected.is_some_and(|(thread, _)| thread.is_host())
            || (!self.is_non_stop() && self.settings.scheduler_locking == SchedulerLocking::Off)
    }

    /// Lets the selected thread go, and in all-stop mode the others too unless the scheduler is locked.
    pub fn resume(&mut self) -> Result {
        let process = self.process()?;
        let locking = self.settings.scheduler_locking == SchedulerLocking::On;
        if process.control.non_stop || locking {
            let thread = process.stopped_thread(self.selection()?.thread)?;
            return self.release(thread, locking);
        }
        if process.control.running {
            return Err(Error::ThreadRunning);
        }
        self.resume_all()
    }

    /// Resumes the selected thread at another address, where a breakpoint stops it at once.
    pub fn jump(&mut self, address: u64) -> Result {
        let (process, selection) = (self.process()?, self.selection()?);
        let thread = process.stopped_thread(selection.thread)?;
        if self.frame(selection)?.is_interpreted() {
            return Err(Error::Interpreted);
        }
        let stack = process.stack(thread, selection.lane)?;
        self.announce_queued_hits(thread)?;
        let process = self.process_mut()?;
        process.hold(thread)?;
        Registers::new(process, &stack, 0).write(stack.architecture.program_counter(), 0, &address.to_le_bytes())?;
        self.enqueue(thread, StopReason::Breakpoint)?;
        self.resume()
    }

    /// Lets every thread of the current inferior go, and the inferiors that run along with it.
    pub fn resume_all(&mut self) -> Result {
        self.release_process(false)
    }

    /// Lets every thread of every inferior go.
    pub fn resume_every_inferior(&mut self) -> Result {
        self.release_process(true)
    }

    /// Takes the stops that the targets still have, if a signal is to be delivered that could end their threads.
    fn collect_before_signals(&mut self) {
        if self.inferiors.process().is_some_and(|process| process.control.held.values().any(Option::is_some)) {
            self.collect_all_events();
        }
    }

    fn release_process(&mut self, with_every_other: bool) -> Result {
        self.collect_before_signals();
        self.update_helper();
        let process = self.inferiors.process_mut().ok_or(Error::NoProcess)?;
        process.control.locked = None;
        process.release_held(|_| true, &self.settings.signals)?;
        self.release_others(with_every_other);
        self.advance();
        Ok(())
    }

    /// Moves the selected lane. A [`Notice`](crate::Notice) tells when it is there.
    pub fn step(&mut self, movement: &Movement) -> Result {
        self.collect_events();
        let (process, selection) = (self.process()?, self.selection()?);
        let thread = process.stopped_thread(selection.thread)?;
        let frame = self.frame(selection)?;
        if let Some(hidden) = inlined_call_entered(&frame, movement, &self.settings) {
            return self.report(thread, None, Some(hidden), Cause::Stepped { new_frame: true });
        }
        if self.plan_python_step(&frame, movement)? {
            return self.release(thread, false);
        }
        let step = self.plan_step(&frame, movement)?;
        self.update_helper();
        self.announce_queued_hits(thread)?;
        let process = self.process_mut()?;
        process.set_lane(thread, selection.lane);
        process.control.held.entry(thread).or_default();
        process.control.steps.insert(thread, step);
        self.sync_sites();
        let locked = match self.settings.scheduler_locking {
            SchedulerLocking::Off => false,
            SchedulerLocking::On => true,
            SchedulerLocking::Step => matches!(movement, Movement::Line { .. } | Movement::Instruction { .. }),
        };
        self.release(thread, locked)
    }

    fn release(&mut self, leader: ThreadKey, locked: bool) -> Result {
        self.collect_before_signals();
        self.update_helper();
        let process = self.inferiors.process_mut().ok_or(Error::NoProcess)?;
        let non_stop = process.control.non_stop;
        process.control.locked = (locked && !non_stop).then_some(leader);
        process.release_held(|thread| thread == leader || !(locked || non_stop), &self.settings.signals)?;
        if !locked {
            self.release_others(false);
        }
        self.advance();
        Ok(())
    }

    /// Chooses the signal that the selected thread gets when it is resumed, in place of the one that it stopped with.
    pub fn set_signal(&mut self, signal: Option<i32>) -> Result {
        let thread = self.process()?.stopped_thread(self.selection()?.thread)?;
        let process = self.process_mut()?;
        process.hold(thread)?;
        process.control.held.insert(thread, signal.map(Delivery::Sent));
        Ok(())
    }

    /// Stops the program. In non-stop mode it stops just the selected thread, unless `all`.
    pub fn interrupt(&mut self, all: bool) -> Result {
        if !self.is_non_stop() {
            self.running_instead().into_iter().for_each(|other| self.switch_to(other));
        } else if all {
            self.interrupt_others();
        }
        let control = &self.process()?.control;
        match (control.running, control.non_stop) {
            (false, _) => Ok(()),
            (true, true) => self.in_inferior(self.current_key(), |debugger| debugger.interrupt_threads(all)),
            (true, false) => self.in_inferior(self.current_key(), Debugger::interrupt_process),
        }
    }

    fn interrupt_process(&mut self) -> Result {
        let control = &self.process()?.control;
        let leader = control.locked.or(control.steps.keys().next().copied());
        self.pause()?;
        self.collect_all_events();
        let host = self.host_id();
        let Some(process) = self.inferiors.process_mut() else { return Ok(()) };
        let first = process.host()?.threads().first().map(|&id| ThreadKey { target: host, id });
        let Some(thread) = leader.filter(|&thread| process.is_alive(thread)).or(first) else { return Ok(()) };
        process.hold(thread)?;
        let signal = Signal { number: SIGINT, lanes: LaneMask::NONE, explanation: None };
        self.report(thread, None, None, Cause::Signal(signal))
    }

    pub(super) fn interrupt_threads(&mut self, all: bool) -> Result {
        let process = self.process_mut()?;
        let selected = process.threads.get_mut().selected.map(|(thread, _)| thread);
        // New waves must not start while the others are being stopped.
        process.target_ids().filter(|_| all).try_for_each(|target| process.pause_briefly(target))?;
        let mut threads = if all { process.live_threads() } else { selected.into_iter().collect() };
        threads.retain(|&thread| {
            process.control.is_running(thread)
                && process.live_mut(thread.target).is_ok_and(|target| target.hold(thread.id).is_ok())
        });
        while self.collect_events() && all {}
        let Some(process) = self.inferiors.process_mut() else { return Ok(()) };
        for thread in threads {
            process.control.bound_for_barrier.remove(&thread);
            if let Some(stop) = process.control.queue.iter_mut().find(|stop| stop.thread == thread) {
                stop.interrupted = true;
            } else if let Ok(pc) = process.pc(thread) {
                // It counts as moved, since a breakpoint under it has yet to be reached.
                let (reason, stage) = (StopReason::Arrived, Stage::Moved);
                let stop = QueuedStop { thread, pc, reason, hits: Vec::new(), stage, interrupted: true, urgent: true };
                process.control.queue.push_back(stop);
            }
        }
        while self.serve_queue()? > 0 {}
        if all { self.pause() } else { self.process_mut()?.apply_scopes() }
    }

    /// Pauses every target, and ends the steps in progress where they are.
    pub(crate) fn pause(&mut self) -> Result {
        let process = self.process_mut()?;
        process.control.running = false;
        process.control.withheld.clear();
        process.apply_scopes()?;
        let control = &mut process.control;
        let stepping = control.steps.drain().map(|(thread, _)| thread);
        for thread in stepping.chain(control.bound_for_barrier.iter().copied()).collect::<Vec<_>>() {
            match process.hold(thread) {
                Err(error) if !error.is_lost_thread() => return Err(error),
                _ => {}
            }
        }
        process.control.bound_for_barrier.clear();
        Ok(())
    }
}
