//! What becomes of a signal that a thread has stopped to take.

use lanedb_target::{Error, Result, Signal, StopReason, ThreadId};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGSTOP, SIGSYS, SIGTRAP};

use super::Process;
use super::stops::LANE;
use super::thread::{Role, Thread};
use crate::x86::registers;

/// An instruction raises these, so the thread can't go on until it has taken them.
const FAULTS: [i32; 7] = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP];

/// How many instructions a step runs with signals postponed, once it has found one waiting after each handler.
pub const MASKED_STEPS: u32 = 256;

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
        let is_masked =
            !FAULTS.contains(&number) && number != SIGSTOP && self.may_run(thread) && self.masks_signals(thread);
        let waits_for_call = self.waits_for_call(thread, number);
        let is_quiet = (self.signals.stop | self.signals.print) & bit(number) == 0;
        let passes = self.signals.pass & bit(number) != 0;
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        let sent = thread.sent_signals.iter().position(|&sent| sent == number);
        let was_sent = sent.map(|index| thread.sent_signals.remove(index)).is_some();
        match thread.role {
            _ if was_sent => {}
            Role::VforkChild => {}
            Role::Program if is_masked || waits_for_call => thread.postpone(number),
            Role::Program if is_quiet && passes => {}
            Role::Program if is_quiet => return Ok(None),
            Role::Program => return Ok(Some(StopReason::Signal(Signal { number, lanes: LANE, explanation: None }))),
        }
        thread.stepping.signal = Some(number);
        Ok(None)
    }

    /// Whether the thread is on its way to the return of a function that lanedb has called.
    pub fn is_in_call(&self, thread: &Thread) -> bool {
        self.program.scratch_pad.as_ref().is_some_and(|pad| thread.stepping.destination == Some(pad.return_trap()))
    }

    /// Whether a signal would stop a called function that has not raised it, and so is put off until that returns.
    fn waits_for_call(&self, thread: &Thread, number: i32) -> bool {
        let Some(saved) = thread.dummy_frames.last().filter(|_| self.is_in_call(thread)) else { return false };
        // One that comes before the function's first instruction was waiting already.
        let is_own = || thread.registers.rip != saved.function && thread.task.signal_sender() == Some(self.leader);
        let is_urgent = FAULTS.contains(&number) || [SIGINT, SIGSTOP].contains(&number);
        self.signals.stop & bit(number) != 0 && !is_urgent && !is_own()
    }

    /// Whether the thread's next instruction is to run with signals postponed. A timer that is quicker than a handler
    /// under a debugger would otherwise keep it from ever running. A system call is never run so, as it may wait for a
    /// signal or read the mask.
    pub fn masks_signals(&self, thread: &Thread) -> bool {
        let (stepping, pc) = (&thread.stepping, thread.registers.rip);
        let calls_system = || {
            let mut code = [0; 2];
            self.program.traps.read(pc, &mut code).is_err() || registers::SYSTEM_CALLS.contains(&code)
        };
        stepping.masked_steps > 0
            && (stepping.is_stepping() || stepping.pass == Some(pc))
            && registers::restart_address(&thread.registers).is_none()
            && !calls_system()
    }
}
