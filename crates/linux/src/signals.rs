//! What becomes of a signal that a thread has stopped to take.

use lanedb_target::{Error, Result, Signal, StopReason, ThreadId};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGSTOP, SIGSYS, SIGTRAP};

use crate::call::CallOutcome;
use crate::process::Process;
use crate::stops::LANE;
use crate::thread::{Role, Thread};
use crate::x86::registers;

/// An instruction raises these, so the thread can't go on until it has taken them.
const FAULTS: [i32; 7] = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP];

/// How many instructions a step runs with signals postponed, once it has found one waiting after each handler.
pub const RESPITE: u32 = 256;

fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

impl Thread {
    /// Blocks the signal that it is about to be given, which makes the kernel queue it again.
    fn postpone(&mut self, signal: i32) {
        // It fails only for a thread that is dying.
        if signal != SIGSTOP
            && self.task.signal_mask().and_then(|mask| self.task.set_signal_mask(mask | bit(signal))).is_ok()
        {
            self.postponed |= bit(signal);
        }
    }

    pub fn has_postponed(&self, signal: i32) -> bool {
        self.postponed & bit(signal) != 0
    }

    /// Unblocks the signals that were postponed.
    pub fn admit_signals(&mut self) {
        let postponed = std::mem::take(&mut self.postponed);
        if postponed != 0 {
            _ = self.task.signal_mask().and_then(|mask| self.task.set_signal_mask(mask & !postponed));
        }
    }
}

impl Process {
    pub fn took_signal(&mut self, id: ThreadId, number: i32) -> Result<Option<StopReason>> {
        let thread = self.thread(id)?;
        let is_starved =
            !FAULTS.contains(&number) && number != SIGSTOP && self.may_run(thread) && self.has_respite(thread);
        let is_quiet = (self.signals.stop | self.signals.print) & bit(number) == 0;
        let passes = self.signals.pass & bit(number) != 0;
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        let sent = thread.sent_signals.iter().position(|&sent| sent == number);
        let was_sent = sent.map(|index| thread.sent_signals.remove(index)).is_some();
        match thread.role {
            _ if was_sent => {}
            Role::Guest => {}
            Role::Caller => return self.called_function_took(id, number).map(|()| None),
            Role::Program if is_starved => thread.postpone(number),
            Role::Program if is_quiet && passes => {}
            Role::Program if is_quiet => return Ok(None),
            Role::Program => return Ok(Some(StopReason::Signal(Signal { number, lanes: LANE, explanation: None }))),
        }
        thread.course.signal = Some(number);
        Ok(None)
    }

    /// Whether the thread's next instruction is to run with signals postponed. A timer that is quicker than a handler
    /// under a debugger would otherwise keep it from ever running. A system call is never run so, as it may wait for a
    /// signal or read the mask.
    pub fn has_respite(&self, thread: &Thread) -> bool {
        let (course, pc) = (&thread.course, thread.registers.rip);
        let calls_system = || {
            let mut code = [0; 2];
            self.program.traps.read(pc, &mut code).is_err() || registers::SYSTEM_CALLS.contains(&code)
        };
        course.respite > 0
            && (course.is_stepping() || course.pass == Some(pc))
            && registers::restart_address(&thread.registers).is_none()
            && !calls_system()
    }

    fn called_function_took(&mut self, id: ThreadId, number: i32) -> Result<()> {
        let (program, signals, leader) = (&self.program, self.signals, self.leader);
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        let pc = thread.registers.rip;
        let is_back = program.detours.as_ref().is_some_and(|detours| pc == detours.return_trap() + 1);
        let stops = signals.stop & bit(number) != 0;
        // One that comes before the function's first instruction was waiting already.
        let is_own = || pc != self.called && thread.task.signal_sender() == Some(leader);
        if number == SIGTRAP && is_back {
            self.call_outcome = Some(CallOutcome::Returned);
        } else if FAULTS.contains(&number) || number == SIGINT || (stops && is_own()) {
            self.call_outcome = Some(CallOutcome::Signalled(number));
        } else {
            if stops {
                thread.postpone(number);
            }
            thread.course.signal = (stops || signals.pass & bit(number) != 0).then_some(number);
            return Ok(());
        }
        (thread.role, thread.is_held) = (Role::Program, true);
        Ok(())
    }
}
