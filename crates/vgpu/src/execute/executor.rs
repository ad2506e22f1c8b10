//! Runs one wave for a while, and stops it where the debugger wants.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::hooks::Hooks;
use super::{Group, Port, Traps};
use crate::amd::{self, Environment, Exit, Interpreter, trap};
use lanedb_check::{Detector, Memory};
use lanedb_machine::LaneMask;
use lanedb_target::{Event, Motion, Scope, Signal, StopReason};
use nix::libc;

use crate::{Cause, Fault};

/// Why a wave's slice ended.
pub(crate) enum Outcome {
    /// It ran all the instructions that it was allowed.
    Spent,
    /// It is waiting in a loop for someone else.
    Yielded,
    /// It has rung the host's doorbell.
    Called,
    /// It arrived at the barrier.
    Barrier,
    /// It arrived at the barrier of its grid, which opens when this many waves have.
    GridBarrier(u32),
    /// It ended.
    Ended,
    /// It is now held, and the debugger has an event.
    Stopped,
    /// It can't run its instruction.
    Faulted(Box<Fault>),
}

/// Runs waves under a debugger's traps and motions, if there is a debugger.
pub(crate) struct Executor<'a> {
    pub interpreter: &'a mut Interpreter,
    pub traps: Option<&'a Traps>,
    pub scope: Scope,
    /// For the debugger.
    pub events: Vec<Event>,
    /// How many instructions have run.
    pub steps: u64,
}

impl Executor<'_> {
    /// Runs a wave that is ready for up to `budget` instructions. The caller moves it on from a barrier or its end.
    pub fn advance(
        &mut self,
        port: &mut dyn Port,
        mut observer: Option<&mut Detector>,
        group: &mut Group,
        index: usize,
        budget: u64,
    ) -> Outcome {
        let limit = self.steps + budget;
        loop {
            let slot = &group.slots[index];
            let moving = slot.control.is_stepping();
            if moving && slot.control.has_arrived(&slot.wave) {
                return self.stop(group, index, StopReason::Arrived);
            }
            if self.steps == limit {
                return Outcome::Spent;
            }
            let stepped = self.traps.and_then(|traps| traps.after_instruction(group.id.wave_id(index)));
            let budget = if moving || stepped.is_some() { 1 } else { limit - self.steps };
            let (exit, hit) = match self.interpret(port, observer.as_deref_mut(), group, index, budget) {
                (Exit::Budget, None) if stepped.is_some() => (Exit::Observed, stepped),
                other => other,
            };
            if let Some(outcome) = self.handle(exit, hit, port, group, index) {
                return outcome;
            }
        }
    }

    fn interpret(
        &mut self,
        port: &mut dyn Port,
        observer: Option<&mut Detector>,
        group: &mut Group,
        index: usize,
        budget: u64,
    ) -> (Exit, Option<StopReason>) {
        let size = self.local_size(group);
        let Group { id, slots, shared, clock, .. } = group;
        let (slot, code) = (&mut slots[index], id.dispatch.launch.kernel.code());
        let mut hooks = Hooks::new(id, Some(index), self.traps, observer);
        let (before, passes) = (slot.wave.retired(), slot.control.passes == Some(slot.wave.pc));
        *port.clock() = *clock;
        let observer = hooks.as_mut().map(|hooks| hooks as &mut dyn amd::Observer);
        let mut environment = self.environment(port, &mut shared[..size], observer);
        let run = if passes { Interpreter::resume } else { Interpreter::run };
        // A panic must not strand the threads that wait for this turn.
        let exit =
            catch_unwind(AssertUnwindSafe(|| run(self.interpreter, code, &mut slot.wave, &mut environment, budget)))
                .unwrap_or_else(|_| internal_error());
        *clock = *port.clock();
        let ran = slot.wave.retired() - before;
        if ran > 0 {
            slot.control.moved();
        }
        self.steps += ran;
        if hooks.as_ref().is_some_and(|hooks| hooks.is_aborted) {
            return (Exit::Trap(trap::ABORT), None);
        }
        if hooks.as_ref().is_some_and(|hooks| hooks.yields) {
            return (Exit::Sleep, None);
        }
        (exit, hooks.and_then(Hooks::into_stop))
    }

    /// The hardware lets an overrun of shared memory pass, but whoever is debugging wants to know of it.
    #[inline]
    pub(super) fn local_size(&self, group: &Group) -> usize {
        if self.traps.is_some() { group.id.dispatch.launch.shared_size() as usize } else { group.shared.len() }
    }

    #[inline]
    pub(super) fn environment<'e>(
        &self,
        global: &'e mut dyn Port,
        local: &'e mut [u8],
        observer: Option<&'e mut dyn amd::Observer>,
    ) -> Environment<'e> {
        Environment { global, local, strict_local: self.traps.is_some(), observer }
    }

    /// What ends the slice, if `exit` does.
    pub(super) fn handle(
        &mut self,
        exit: Exit,
        hit: Option<StopReason>,
        port: &mut dyn Port,
        group: &mut Group,
        index: usize,
    ) -> Option<Outcome> {
        let active = |group: &Group| group.view(index).active_lanes;
        let (cause, lanes) = match exit {
            Exit::Budget => return None,
            Exit::Paused => return Some(Outcome::Spent),
            Exit::Observed => return hit.map(|reason| self.stop(group, index, reason)),
            Exit::Sleep => return Some(Outcome::Yielded),
            Exit::Message(_) => return Some(Outcome::Called),
            Exit::Barrier => return Some(self.at_barrier(group, index)),
            Exit::Ended => return Some(self.end(group, index)),
            Exit::Breakpoint => return self.at_breakpoint(port, group, index),
            Exit::Trap(trap::DEBUG) => return self.at_debug_trap(group, index),
            Exit::Trap(trap::MEETING) if group.id.dispatch.launch.kernel.object.is_cuda => match group.meet(index) {
                late if late.is_empty() => {
                    self.pass_trap(group, index);
                    return None;
                }
                late => (Cause::Latecomers, late),
            },
            Exit::Trap(trap::ABORT) => (Cause::Abort, active(group)),
            Exit::Trap(number) => (Cause::Trap(number), active(group)),
            Exit::Fault(fault) => (group.id.dispatch.diagnose(fault.address, fault.size, fault.kind), fault.lanes),
            Exit::Exception(name, lanes) => (Cause::Arithmetic(name), lanes),
            Exit::Unknown(what) => (Cause::Unsupported(format!("The virtual GPU can't run {what}.")), active(group)),
            Exit::GridBarrier(waves) => return Some(Outcome::GridBarrier(waves)),
            Exit::OutsideCode => (Cause::Jump(group.slots[index].wave.pc), active(group)),
        };
        Some(Outcome::Faulted(group.fault(index, cause, lanes)))
    }

    fn at_breakpoint(&mut self, port: &mut dyn Port, group: &mut Group, index: usize) -> Option<Outcome> {
        if self.traps.is_some_and(|traps| traps.stops(port, group, index)) {
            return Some(self.stop(group, index, StopReason::Breakpoint));
        }
        let slot = &mut group.slots[index];
        slot.control.passes = Some(slot.wave.pc);
        None
    }

    fn pass_trap(&mut self, group: &mut Group, index: usize) {
        let slot = &mut group.slots[index];
        slot.wave.pc += trap::SIZE;
        slot.control.moved();
        self.steps += 1;
    }

    fn at_debug_trap(&mut self, group: &mut Group, index: usize) -> Option<Outcome> {
        self.pass_trap(group, index);
        let signal = Signal { number: libc::SIGTRAP, lanes: group.view(index).active_lanes, explanation: None };
        self.traps.map(|_| self.stop(group, index, StopReason::Signal(signal)))
    }

    fn at_barrier(&mut self, group: &mut Group, index: usize) -> Outcome {
        if group.slots[index].control.motion == Motion::Barrier {
            self.events.push(group.stop_at_barrier(index, StopReason::Arrived));
        }
        Outcome::Barrier
    }

    fn end(&mut self, group: &Group, index: usize) -> Outcome {
        if self.traps.is_some() && group.is_followed(index, self.scope) {
            self.events.push(Event::ThreadExited(group.id.wave_id(index)));
        }
        Outcome::Ended
    }

    /// Holds a wave, and tells the debugger why.
    pub fn stop(&mut self, group: &mut Group, index: usize, reason: StopReason) -> Outcome {
        self.events.push(group.stop(index, reason));
        Outcome::Stopped
    }
}

/// What stands for a panic in the interpreter.
pub(super) fn internal_error() -> Exit {
    Exit::Unknown("this instruction (an internal error in lanedb)".into())
}

impl Group {
    pub fn fault(&self, index: usize, cause: Cause, lanes: LaneMask) -> Box<Fault> {
        let (kernel, stack) = (&self.id.dispatch.launch.kernel, self.view(index).stack().collect());
        Box::new(Fault {
            cause,
            pid: self.id.dispatch.client.pid,
            kernel: kernel.name.clone(),
            module: kernel.object.module(),
            position: self.id.position(index),
            lanes,
            stack,
            launched_from: self.id.dispatch.launch.callers.clone(),
        })
    }
}
