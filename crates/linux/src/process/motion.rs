//! Setting a thread going: its motion, its signal, and the breakpoint that it stands on.

use std::io;

use lanedb_target::{Error, Motion, Result, Resume, ThreadId};

use super::Process;
use super::thread::{Role, State, Thread};
use crate::watch::DebugRegisters;
use crate::x86::registers;

impl Process {
    pub fn resume(&mut self, id: ThreadId, resume: Resume) -> Result<()> {
        self.hold(id)?;
        let destination = if let Motion::To(address) = resume.motion { Some(address) } else { None };
        // The thread may have ended while it was being stopped, and then its end is in the queue.
        let Some(thread) = self.threads.get_mut(&id) else { return Ok(()) };
        if let Some(address) = destination {
            self.program.traps.plant(address)?;
        }
        let stepping = &mut thread.stepping;
        if let Some(address) = std::mem::replace(&mut stepping.destination, destination) {
            self.program.traps.release(address);
        }

        // Steps that wait for a signal handler go on waiting if the engine only dealt with a stop inside it.
        let is_taken_up_again = stepping.motion == resume.motion
            && (stepping.stop_signal.is_some() || matches!(resume.motion, Motion::Range(_)));
        if !is_taken_up_again {
            stepping.handlers.iter_mut().for_each(|handler| handler.suspends_steps = false);
        }
        stepping.motion = resume.motion;
        stepping.stop_signal = None;
        stepping.signal = resume.signal.or(stepping.signal);
        thread.is_held = false;
        self.run_if_free(id)
    }

    /// Lets a thread that is still go on with its motion.
    pub fn run(&mut self, id: ThreadId) -> Result<()> {
        let (leader, masks_signals) = (self.leader, self.masks_signals(self.thread(id)?));
        let is_in_call = self.is_in_call(self.thread(id)?);
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        thread.stepping.masked_steps = if masks_signals { thread.stepping.masked_steps - 1 } else { 0 };
        if !masks_signals && !is_in_call {
            thread.admit_signals();
        }
        let mut signal = thread.stepping.signal.take();
        if let Some(number) = signal.take_if(|_| !thread.takes_signal) {
            thread.sent_signals.push(number);
            _ = thread.task.send(leader, number);
        }

        // The kernel will move it back to an interrupted system call, whose breakpoint it has already passed.
        let restart = registers::restart_address(&thread.registers);
        let next = restart.unwrap_or(thread.registers.rip);
        let passes = (restart.is_some() || thread.stepping.pass == Some(next)) && self.program.traps.is_planted(next);
        thread.stepping.pass = passes.then_some(next);

        let mut step = thread.stepping.is_stepping()
            || masks_signals
            || (thread.role == Role::Program && self.program.watches.need_steps());
        if signal.is_some_and(|number| !thread.has_postponed(number)) {
            // A step stops at the handler's first instruction, where its return address can be read.
            step |= passes;
        } else if passes && restart.is_none() {
            step |= self.start_displaced_step(id, next)?;
        }

        let wanted = self.program.watches.registers();
        let traces_calls = self.traces_system_calls && !is_in_call && self.thread(id)?.role == Role::Program;
        match release(self.thread_mut(id)?, wanted, step, traces_calls, signal) {
            // It has been killed, which a wait will tell.
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(()),
            outcome => outcome.map_err(|error| Error::io("Cannot resume the thread", error)),
        }
    }

    /// Points the thread at a copy of the instruction at `address`. Tells whether it must stop after that.
    fn start_displaced_step(&mut self, id: ThreadId, address: u64) -> Result<bool> {
        let is_busy = |slot| self.threads.values().any(|thread| thread.displaced.is_some_and(|used| used.slot == slot));
        let pad = self.program.scratch_pad.as_mut().ok_or_else(crate::modules::foreign_program)?;
        let mut copy = pad.prepare(address, &self.program.traps, is_busy)?;
        let thread = self.thread_mut(id)?;
        copy.enter(&mut thread.registers);
        thread.displaced = Some(copy);
        thread.stepping.pass = None;
        Ok(copy.needs_step())
    }
}

fn release(
    thread: &mut Thread,
    wanted: DebugRegisters,
    step: bool,
    traces_calls: bool,
    signal: Option<i32>,
) -> io::Result<()> {
    thread.state = State::Running;
    (thread.was_stepped, thread.is_entering_call) = (step, false);
    thread.flush_registers()?;
    thread.debug_registers.update(thread.task, wanted)?;
    if traces_calls && !step { thread.task.resume_to_system_call(signal) } else { thread.task.resume(step, signal) }
}
