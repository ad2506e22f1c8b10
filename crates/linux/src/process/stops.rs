//! Why a thread stopped, and whether the engine should hear of it.

use lanedb_machine::{LaneMask, Register, Space};
use lanedb_target::{
    Builtin, ConditionInputs, Error, Event, ExitStatus, LaneValues, Motion, Result, StopReason, ThreadId,
};

use super::Process;
use super::signals::MASKED_STEPS;
use super::thread::{HandlerReturn, Role, State, Thread};
use crate::task::{Status, Task};
use crate::traps::Traps;
use crate::x86::registers::{self, SignalContext};
use crate::x86::trampoline::Progress;

/// A host thread's one lane.
pub const LANE: LaneMask = LaneMask::only(0);
/// How many handlers' returns a thread waits for. One that leaves by `longjmp` never returns.
const HANDLER_LIMIT: usize = 16;

/// What made a thread stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// It was asked to, or is new, or job control stopped it.
    Pause,
    /// It ran an `int3` of lanedb's.
    Trap,
    /// It ran one instruction, or touched watched memory.
    Debug,
    /// It was stepped into a signal handler.
    Handler,
    Signal(i32),
}

impl Process {
    /// Acts on what a wait said about `task`.
    pub fn handle(&mut self, task: Task, status: Status) -> Result<()> {
        match (status, self.ids.get(&task).copied()) {
            (Status::Exited(code), _) => self.task_ended(task, ExitStatus::Code(code)),
            (Status::Killed(signal), _) => self.task_ended(task, ExitStatus::Signal(signal)),
            (Status::Event(libc::PTRACE_EVENT_EXIT), _) => self.task_exiting(task),
            (Status::Event(libc::PTRACE_EVENT_EXEC), _) if task == self.leader => return self.replace_program(),
            (Status::Event(libc::PTRACE_EVENT_EXEC), Some(child)) => self.free_vfork_child(child),
            // A thread that `exec` has since ended.
            (_, None) => {}
            (Status::Event(libc::PTRACE_EVENT_STOP), Some(id)) => return self.paused(id),
            (Status::Event(event), Some(id)) => return self.child_created(id, event),
            (Status::SystemCall, Some(id)) => return self.at_system_call(id),
            (Status::Signal(signal), Some(id)) => return self.signalled(id, signal),
        }
        Ok(())
    }

    pub fn paused(&mut self, id: ThreadId) -> Result<()> {
        let thread = self.thread(id)?;
        if thread.task.has_queued_trap() {
            // The pause overtook a trap, which comes before the thread runs anything more.
            _ = thread.task.resume(thread.was_stepped, None);
            return Ok(());
        }
        self.stopped(id, Cause::Pause)
    }

    fn at_system_call(&mut self, id: ThreadId) -> Result<()> {
        let task = self.thread(id)?.task;
        // Both fail only if it has been killed, which a wait will tell.
        let (Ok(registers), Ok(returning)) = (task.registers(), task.is_leaving_system_call()) else { return Ok(()) };
        self.thread_mut(id)?.is_entering_call = !returning;
        if self.traces_system_calls && !(returning && registers::restart_address(&registers).is_some()) {
            self.raise(Event::SystemCall { thread: id, number: registers.orig_rax as u32, returning });
            self.gate(id);
        }
        self.stopped(id, Cause::Pause)
    }

    /// Handles a stop of a thread that is in the middle of a system call, as if it had been paused there.
    pub fn paused_in_system_call(&mut self, id: ThreadId) -> Result<()> {
        self.stopped(id, Cause::Pause)
    }

    fn signalled(&mut self, id: ThreadId, signal: i32) -> Result<()> {
        if signal != libc::SIGTRAP {
            return self.stopped(id, Cause::Signal(signal));
        }
        let thread = self.thread(id)?;
        let is_watching = thread.debug_registers.are_in_use();
        let cause = match thread.task.signal_info().map(|info| info.si_code) {
            Ok(libc::SI_KERNEL) => Cause::Trap,
            // A step over a system call ends with `TRAP_BRKPT`.
            Ok(libc::TRAP_TRACE | libc::TRAP_BRKPT) if thread.was_stepped => Cause::Debug,
            Ok(libc::TRAP_HWBKPT) if is_watching => Cause::Debug,
            Ok(libc::SIGTRAP) if thread.was_stepped => Cause::Handler,
            _ => Cause::Signal(signal),
        };
        self.stopped(id, cause)
    }

    fn stopped(&mut self, id: ThreadId, cause: Cause) -> Result<()> {
        let thread = self.thread_mut(id)?;
        if thread.fetch_registers().is_err() {
            // It has been killed, which a wait will tell.
            return Ok(());
        }
        thread.state = State::Still;
        thread.takes_signal = !matches!(cause, Cause::Pause | Cause::Handler);
        let cause = self.restore_position(id, cause)?;
        let reason = match cause {
            Cause::Pause => None,
            Cause::Trap => self.trapped(id)?,
            Cause::Debug => self.stepped(id)?,
            Cause::Handler => self.entered_handler(id).map(|()| None)?,
            Cause::Signal(number) => self.took_signal(id, number)?,
        };
        let stays = reason.is_some() || !self.may_run(self.thread(id)?);
        if let Some(thread) = self.threads.get_mut(&id).filter(|_| stays) {
            thread.admit_signals();
            // If lanedb dies now, the thread goes on from the registers that the kernel has.
            if self.program.rescue.is_some() {
                _ = thread.flush_registers();
            }
        }
        match reason {
            Some(reason) => self.report(id, reason),
            None => self.run_if_free(id),
        }
    }

    /// Undoes what traps and displaced steps did to the thread's registers, and works out whether a breakpoint
    /// where it stands has been reported already.
    fn restore_position(&mut self, id: ThreadId, mut cause: Cause) -> Result<Cause> {
        let was_testing = self.leave_trampoline(id)?.is_some_and(|progress| !matches!(progress, Progress::Past(_)));
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        let (program, stepping, registers) = (&mut self.program, &mut thread.stepping, &mut thread.registers);
        let is_fault = || thread.task.signal_info().is_ok_and(|info| info.si_code > 0);
        if was_testing {
            // A fault is the filter's, so the debugger tests it again and the program never hears of it.
            match cause {
                Cause::Debug => cause = Cause::Trap,
                Cause::Signal(libc::SIGSEGV | libc::SIGBUS) if is_fault() => cause = Cause::Trap,
                _ => {}
            }
        } else if cause == Cause::Trap {
            if program.traps.explains_trap(registers.rip.wrapping_sub(1)) {
                registers.rip -= 1;
            } else {
                cause = Cause::Signal(libc::SIGTRAP);
            }
        }
        // A thread can be born in a slot, if its parent had a breakpoint on the system call.
        let copy = thread.displaced.take().or_else(|| program.scratch_pad.as_ref()?.containing(registers.rip));
        if let Some(copy) = copy
            && copy.leave(registers, &program.traps.memory, cause == Cause::Debug)
        {
            stepping.pass = Some(copy.origin);
        }
        match cause {
            Cause::Handler => return Ok(cause),
            Cause::Pause => registers::undo_interruption(registers),
            _ => {}
        }
        stepping.pass.take_if(|&mut address| address != registers.rip);
        if let Some(index) = stepping.handlers.iter().position(|handler| handler.context.is_at(registers)) {
            // Other registers differ if the handler left by `longjmp`, and the thread has come here afresh.
            if stepping.handlers[index].passes && stepping.handlers[index].context.equals(registers) {
                stepping.pass = Some(registers.rip);
            }
            stepping.masked_steps = if matches!(cause, Cause::Signal(_)) { MASKED_STEPS } else { 0 };
            stepping.handlers.drain(index..).for_each(|handler| program.traps.release(handler.context.pc()));
        }
        Ok(cause)
    }

    fn trapped(&mut self, id: ThreadId) -> Result<Option<StopReason>> {
        let pc = self.thread(id)?.registers.rip;
        self.program.traps.count_detour(pc);
        if self.thread_mut(id)?.stepping.pass.replace(pc) == Some(pc) {
            return Ok(None);
        }
        self.run_hook(id, pc);
        let thread = self.thread(id)?;
        if thread.stepping.destination == Some(pc) {
            return Ok(Some(StopReason::Arrived));
        }
        let Some(filter) = self.program.breakpoints.get(&pc).filter(|_| thread.role == Role::Program) else {
            return Ok(None);
        };
        let mut inputs = Inputs { thread, traps: &self.program.traps };
        if filter.as_ref().is_none_or(|filter| filter.may_hold(LANE, &mut inputs)) {
            return Ok(Some(StopReason::Breakpoint));
        }
        self.note_miss(pc);
        Ok(None)
    }

    fn stepped(&mut self, id: ThreadId) -> Result<Option<StopReason>> {
        let changed = self.program.watches.changed(&self.program.traps.memory, id);
        let thread = self.thread(id)?;
        let pc = thread.registers.rip;
        let touched = [self.program.watches.triggered(thread.task, thread.debug_registers), changed].concat();
        if !touched.is_empty() && thread.role == Role::Program {
            return Ok(Some(StopReason::Watchpoints(touched.into_iter().map(|watch| (watch, LANE)).collect())));
        }
        let is_in_system_call = registers::restart_address(&thread.registers).is_some();
        let is_in_range = matches!(&thread.stepping.motion, Motion::Range(range) if range.contains(&pc));
        Ok((thread.stepping.is_stepping() && !is_in_system_call && !is_in_range).then_some(StopReason::Arrived))
    }

    /// Lets the handler run freely, with a trap where it will return to.
    fn entered_handler(&mut self, id: ThreadId) -> Result<()> {
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        let (traps, stepping) = (&mut self.program.traps, &mut thread.stepping);
        let pass = stepping.pass.take();
        // With no code to return to, as after a call through a bad pointer, a step ends in the handler.
        if let Ok(context) = SignalContext::of_handler(&thread.registers, &traps.memory)
            && traps.plant(context.pc()).is_ok()
        {
            let (passes, suspends_steps) = (pass == Some(context.pc()), stepping.is_stepping());
            stepping.handlers.push(HandlerReturn { context, passes, suspends_steps });
        }
        if stepping.handlers.len() > HANDLER_LIMIT {
            traps.release(stepping.handlers.remove(0).context.pc());
        }
        Ok(())
    }

    fn report(&mut self, id: ThreadId, reason: StopReason) -> Result<()> {
        let thread = self.threads.get_mut(&id).ok_or(Error::NoThread)?;
        let (traps, stepping, pc) = (&mut self.program.traps, &mut thread.stepping, thread.registers.rip);
        (thread.is_held, stepping.masked_steps) = (true, 0);
        stepping.stop_signal = if let StopReason::Signal(signal) = &reason { Some(signal.number) } else { None };
        // A signal can stop a thread at a breakpoint before the trap has run. That hit has yet to be reported.
        let passes_anew = stepping.pass != Some(pc) && (stepping.stop_signal.is_none() || !traps.is_planted(pc));
        stepping.destination.take().into_iter().for_each(|address| traps.release(address));
        if passes_anew {
            stepping.pass = Some(pc);
            self.run_hook(id, pc);
        }
        self.raise(Event::Stopped { thread: id, reason });
        Ok(())
    }
}

/// A thread at a trap, as a breakpoint's filter reads it.
struct Inputs<'a> {
    thread: &'a Thread,
    traps: &'a Traps,
}

impl ConditionInputs for Inputs<'_> {
    fn builtin(&mut self, builtin: Builtin, _: LaneMask, values: &mut LaneValues) -> Option<()> {
        values[0] = match builtin {
            Builtin::Thread => self.thread.id.0,
            Builtin::Lane => 0,
            _ => return None,
        };
        Some(())
    }

    fn register(
        &mut self,
        register: Register,
        offset: u32,
        _stride: u32,
        size: u8,
        _: LaneMask,
        values: &mut LaneValues,
    ) -> Option<()> {
        let bytes = self.thread.read_register(register).ok()?;
        let mut value = [0; 8];
        value.get_mut(..size.into())?.copy_from_slice(bytes.get(offset as usize..)?.get(..size.into())?);
        values[0] = u64::from_le_bytes(value);
        Some(())
    }

    fn load(&mut self, space: Space, size: u8, _: LaneMask, values: &mut LaneValues) -> Option<()> {
        let mut value = [0; 8];
        let address = crate::memory::host_offset(lanedb_machine::Address::new(space, values[0])).ok()?;
        self.traps.read(address, value.get_mut(..size.into())?).ok()?;
        values[0] = u64::from_le_bytes(value);
        Some(())
    }
}
