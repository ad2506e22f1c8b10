//! Setting a thread going: its motion, its signal, and the breakpoint that it stands on.

use std::io;

use lanedb_target::{Error, Motion, Result, Resume, ThreadId};

use crate::process::Process;
use crate::thread::{Role, State, Thread};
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
        let course = &mut thread.course;
        if let Some(address) = std::mem::replace(&mut course.destination, destination) {
            self.program.traps.release(address);
        }

        // Steps that wait for a signal handler go on waiting if the engine only dealt with a stop inside it.
        let is_taken_up_again = course.motion == resume.motion
            && (course.stop_signal.is_some() || matches!(resume.motion, Motion::Range(_)));
        if !is_taken_up_again {
            course.handlers.iter_mut().for_each(|handler| handler.suspends_steps = false);
        }
        course.motion = resume.motion;
        course.stop_signal = None;
        course.signal = resume.signal.or(course.signal);
        thread.is_held = false;
        self.run_if_free(id)
    }

    /// Lets a thread that is still go on with its course.
    pub fn run(&mut self, id: ThreadId) -> Result<()> {
        let (leader, has_respite) = (self.leader, self.has_respite(self.thread(id)?));
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        thread.course.respite = if has_respite { thread.course.respite - 1 } else { 0 };
        if !has_respite && thread.role == Role::Program {
            thread.admit_signals();
        }
        let mut signal = thread.course.signal.take();
        if let Some(number) = signal.take_if(|_| !thread.takes_signal) {
            thread.sent_signals.push(number);
            _ = thread.task.send(leader, number);
        }

        // The kernel will move it back to an interrupted system call, whose breakpoint it has already passed.
        let restart = registers::restart_address(&thread.registers);
        let next = restart.unwrap_or(thread.registers.rip);
        let passes = (restart.is_some() || thread.course.pass == Some(next)) && self.program.traps.is_planted(next);
        thread.course.pass = passes.then_some(next);

        let mut step = thread.course.is_stepping()
            || has_respite
            || (thread.role == Role::Program && self.program.watches.need_steps());
        if signal.is_some_and(|number| !thread.has_postponed(number)) {
            // A step stops at the handler's first instruction, where its return address can be read.
            step |= passes;
        } else if passes && restart.is_none() {
            step |= self.start_detour(id, next)?;
        }

        let wanted = self.program.watches.registers();
        match release(self.thread_mut(id)?, wanted, step, signal) {
            // It has been killed, which a wait will tell.
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(()),
            outcome => outcome.map_err(|error| Error::io("Cannot resume the thread", error)),
        }
    }

    /// Points the thread at a copy of the instruction at `address`. Tells whether it must stop after that.
    fn start_detour(&mut self, id: ThreadId, address: u64) -> Result<bool> {
        let is_busy = |slot| self.threads.values().any(|thread| thread.detour.is_some_and(|used| used.slot == slot));
        let detours = self.program.detours.as_mut().ok_or_else(crate::lifetime::foreign_program)?;
        let mut detour = detours.prepare(address, &self.program.traps, is_busy)?;
        let thread = self.thread_mut(id)?;
        detour.enter(&mut thread.registers);
        thread.detour = Some(detour);
        thread.course.pass = None;
        Ok(detour.needs_step())
    }
}

fn release(thread: &mut Thread, wanted: DebugRegisters, step: bool, signal: Option<i32>) -> io::Result<()> {
    thread.state = State::Running;
    thread.was_stepped = step;
    thread.flush_registers()?;
    thread.debug_registers.update(thread.task, wanted)?;
    thread.task.resume(step, signal)
}
