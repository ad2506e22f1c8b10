//! Gives the waves of a group their slices, and acts on how each ends.

use std::mem::take;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use lanedb_target::{Scope, Signal, StopReason};

use super::ahead::run_ahead;
use super::debugger::is_urgent;
use super::port::LivePort;
use super::quantum::{QUANTUM, Quantum, Slice};
use super::tools::Tools;
use crate::amd::Effect;
use crate::execute::{Executor, Group, Interruption, Outcome, SLICE};
use crate::{Cause, Fault, Output};

/// The most quanta in a row that a new group gets.
const MOST_QUANTA: u32 = 16;

/// In a dispatch of fewer groups, even looking for compiled code that runs them whole costs more than it saves.
const FEWEST_TO_COMPILE: u64 = 16;

/// See [`Runner::slice_length`].
const LONG_SLICE: u64 = 8 * SLICE;

pub(super) struct Runner<'a> {
    pub executor: Executor<'a>,
    pub port: LivePort<'a>,
    pub attention: Option<&'a AtomicBool>,
    /// Less the recorder, which the port has.
    pub tools: Tools,
    pub quantum: Quantum,
    pub is_deadlocked: bool,
    pub ended: u64,
    pub fault: Option<Box<Fault>>,
    pub fatal: bool,
}

impl Runner<'_> {
    /// Runs groups for as long as each ends and nobody is waiting, and returns those that are left.
    pub fn run_new_groups(&mut self, group: &mut Group, mut numbers: Range<u64>, workers: usize) -> Range<u64> {
        let dispatched = group.id.dispatch.launch.groups();
        let mut may_compile = dispatched >= FEWEST_TO_COMPILE && self.is_unwatched() && self.tools.observer.is_none();
        may_compile &= self.port.recorder.is_none();
        let newly_dispatched = if numbers.start == 0 { dispatched } else { 0 };
        let mut trace = may_compile.then(|| self.executor.find_group_trace(group, newly_dispatched)).flatten();
        loop {
            let mut ended_waves = 0;
            if let Some(trace) = &trace {
                let budget = QUANTUM - self.executor.steps;
                let exit = self.executor.run_groups(&mut self.port, (trace, group), numbers.clone(), budget);
                (numbers.start, self.ended) = (numbers.start + exit.groups, self.ended + exit.groups);
                ended_waves = exit.waves;
                if ended_waves == 0 && self.executor.steps >= QUANTUM {
                    break;
                }
            }
            let Some(number) = numbers.next() else { break };
            let before = self.executor.steps;
            self.begin(group, number);
            group.skip_waves(ended_waves);
            self.run_new_group(group);
            if let Some(checker) = self.tools.observer.as_deref_mut()
                && (self.executor.traps.is_none() && self.port.recorder.is_none() && !self.fatal)
            {
                let steps = self.executor.steps - before;
                let ended = run_ahead(checker, &group.id.dispatch, numbers.clone(), steps, workers);
                (numbers.start, self.ended) = (numbers.start + ended, self.ended + ended);
                self.executor.steps += ended * steps;
            }
            if !group.has_ended() || self.executor.steps >= QUANTUM || self.must_end() {
                break;
            }
            self.quantum = Quantum::new(None);
            if trace.is_none() && !numbers.is_empty() && take(&mut may_compile) {
                let length = self.executor.steps - before;
                trace = self.executor.compile_groups(&mut self.port, group, numbers.start, length);
            }
        }
        numbers
    }

    /// Under the checker, a group that is on its own gets more time, as only one that ends in its first turn can run ahead.
    pub fn run_new_group(&mut self, group: &mut Group) {
        self.run_group(group);
        for _ in 1..MOST_QUANTA {
            let is_on_its_own = || self.tools.observer.as_ref().is_some_and(|checker| checker.is_group_on_its_own());
            if group.has_ended() || group.spinning != 0 || self.must_end() || !is_on_its_own() {
                break;
            }
            self.quantum = Quantum::new(None);
            self.run_group(group);
        }
    }

    /// The ends of a checked slice are interpreted, which is slow. So it is longer while no wave has waited for another.
    fn slice_length(&self) -> u64 {
        let is_on_its_own = self.tools.observer.as_ref().is_some_and(|checker| checker.is_group_on_its_own());
        if is_on_its_own { LONG_SLICE } else { SLICE }
    }

    /// Whether nobody needs to see single waves' accesses and barriers.
    fn is_unwatched(&self) -> bool {
        self.executor.scope == Scope::All
            && self.executor.traps.is_none_or(|traps| traps.watches.is_empty() && traps.stepped.is_empty())
            && self.tools.observer.as_ref().is_none_or(|checker| checker.is_skimming())
    }

    pub fn begin(&mut self, group: &mut Group, number: u64) {
        let is_checked_in_full = self.tools.observer.as_deref_mut().is_some_and(|checker| {
            checker.group_began(group.id.dispatch.id, number);
            !checker.is_skimming()
        });
        // What an earlier group left depends on which core ran that. A skimmed group uses none of it.
        if is_checked_in_full || self.port.recorder.is_some() {
            group.wipe();
        }
        group.start(number);
        if let Some(recorder) = &mut self.port.recorder {
            recorder.began(group);
        }
    }

    fn must_end(&self) -> bool {
        let events = &self.executor.events;
        self.fatal
            || self.tools.observer.as_ref().is_some_and(|checker| checker.has_given_up())
            || self.attention.map_or(!events.is_empty(), |attention| {
                attention.load(Ordering::Relaxed) || events.last().is_some_and(is_urgent)
            })
    }

    /// Gives the group's waves slices until it ends, waits or has had its quantum.
    pub fn run_group(&mut self, group: &mut Group) {
        let is_unwatched = self.is_unwatched();
        while !group.has_ended() {
            if let Some(budget) = self.quantum.group_budget().filter(|_| is_unwatched && group.can_run_together()) {
                self.run_together(group, budget);
            } else if let Some(slice) = self.quantum.next_slice(group, self.executor.scope, self.slice_length()) {
                let (index, (outcome, steps)) = (slice.index, self.run_slice(group, &slice));
                self.quantum.account(slice, &outcome, steps);
                self.conclude(outcome, group, index);
            } else {
                break;
            }
            if self.must_end() {
                break;
            }
        }
        if group.has_ended() {
            self.ended += 1;
            if let Some(observer) = self.tools.observer.as_deref_mut() {
                observer.group_ended(group.id.dispatch.id, group.id.number);
            }
        } else if self.executor.traps.is_some() {
            group.report_blocked(self.executor.scope, &mut self.executor.events);
        }
    }

    /// Returns how the slice ended, and after how many instructions.
    fn run_slice(&mut self, group: &mut Group, slice: &Slice) -> (Outcome, u64) {
        let (index, before) = (slice.index, self.executor.steps);
        if group.slots[index].awaits.is_some() && !self.passes_grid_barrier(group, index) {
            return (Outcome::Yielded, 0);
        }
        self.will_run(group);
        // A wave that spins never ends, and so its group is run again anyway.
        let is_skimmed = self.tools.observer.as_ref().is_some_and(|checker| checker.is_skimming());
        let outcome = if slice.is_probe() && !is_skimmed {
            self.probe(group, slice)
        } else {
            self.advance(group, index, slice.left)
        };
        let steps = self.executor.steps - before;
        self.ran(group, Some(index), steps);
        (outcome, steps)
    }

    fn run_together(&mut self, group: &mut Group, budget: u64) {
        let (before, slice) = (self.executor.steps, self.slice_length());
        self.will_run(group);
        let interruption =
            self.executor.run_together(&mut self.port, self.tools.observer.as_deref_mut(), group, [slice, budget]);
        let steps = self.executor.steps - before;
        self.ran(group, None, steps);
        self.quantum.account_group(interruption.as_ref(), steps, slice);
        if let Some(Interruption { index, outcome: Some(outcome), .. }) = interruption {
            self.conclude(outcome, group, index);
        }
    }

    fn will_run(&mut self, group: &mut Group) {
        if let Some(recorder) = &mut self.port.recorder {
            recorder.will_run(group);
        }
    }

    fn ran(&mut self, group: &Group, wave: Option<usize>, steps: u64) {
        if let Some(recorder) = &mut self.port.recorder {
            recorder.ran(group, wave, steps as u32);
        }
    }

    fn advance(&mut self, group: &mut Group, index: usize, budget: u64) -> Outcome {
        let observer = self.tools.observer.as_deref_mut();
        self.executor.advance(&mut self.port, observer, group, index, budget)
    }

    /// Single-steps a wave to see whether it comes back to the same registers, as one does that polls memory.
    fn probe(&mut self, group: &mut Group, slice: &Slice) -> Outcome {
        // Single steps are slow beside compiled code, so a free schedule looks for long loops only after a long time.
        let patience = self.attention.map_or(u64::MAX, |_| 4 * u64::from(group.slots[slice.index].streak));
        for ran in 0..slice.left.min(patience) {
            if slice.has_looped(&group.slots[slice.index].wave, ran) {
                return Outcome::Yielded;
            }
            match self.advance(group, slice.index, 1) {
                Outcome::Spent => {}
                other => return other,
            }
        }
        Outcome::Spent
    }

    fn reach_grid_barrier(&mut self, group: &mut Group, index: usize, waves: u32) {
        let arrived = group.id.dispatch.grid_arrivals.fetch_add(1, Ordering::AcqRel) + 1;
        group.slots[index].awaits = Some(arrived.next_multiple_of(waves.max(1).into()));
        if let Some(observer) = self.tools.observer.as_deref_mut() {
            observer.grid_barrier_reached(&group.view(index));
        }
    }

    fn passes_grid_barrier(&mut self, group: &mut Group, index: usize) -> bool {
        let arrived = group.id.dispatch.grid_arrivals.load(Ordering::Acquire);
        let passes = group.slots[index].awaits.take_if(|awaited| arrived >= *awaited).is_some();
        if let Some(observer) = self.tools.observer.as_deref_mut().filter(|_| passes) {
            observer.grid_barrier_passed(&group.view(index));
        }
        passes
    }

    fn conclude(&mut self, outcome: Outcome, group: &mut Group, index: usize) {
        match outcome {
            Outcome::Spent => {
                group.spinning &= !(1 << index);
                group.slots[index].streak = group.slots[index].streak.wrapping_add(1);
                // The checker must know whose request each is, so none may wait for another wave to ring.
                if self.tools.observer.is_some() && group.id.dispatch.client.hostcalls.has_requests() {
                    self.serve(group, index);
                }
            }
            Outcome::Yielded
                if self.is_deadlocked && group.view(index).active_lanes != group.view(index).used_lanes =>
            {
                self.fail(group.fault(index, Cause::Starved, group.view(index).active_lanes), group, index);
            }
            Outcome::Yielded => group.spinning |= 1 << index,
            Outcome::Stopped => {}
            Outcome::Called => self.serve(group, index),
            Outcome::GridBarrier(waves) => self.reach_grid_barrier(group, index, waves),
            Outcome::Barrier => self.retire(group, index, true),
            Outcome::Ended => self.retire(group, index, false),
            Outcome::Faulted(fault) => self.fail(fault, group, index),
        }
    }

    fn retire(&mut self, group: &mut Group, index: usize, at_barrier: bool) {
        let Some(observer) = self.tools.observer.as_deref_mut() else {
            group.retire(index, at_barrier);
            return;
        };
        if !at_barrier {
            observer.wave_ended(&group.view(index));
        } else if let Some(signal) = observer.barrier_reached(&group.view(index))
            && self.executor.traps.is_some()
        {
            self.executor.events.push(group.stop_at_barrier(index, StopReason::Signal(signal)));
        }
        if group.retire(index, at_barrier)
            && let Some((waiter, signal)) = observer.barrier_released(group.id.dispatch.id, group.id.number)
            && self.executor.traps.is_some()
            && group.held >> waiter & 1 == 0
        {
            self.executor.events.push(group.stop_at_barrier(waiter, StopReason::Signal(signal)));
        }
    }

    fn serve(&mut self, group: &mut Group, index: usize) {
        let (dispatch, tools) = (&group.id.dispatch, &mut self.tools);
        tools.recorder = self.port.recorder.take();
        let (wave, mut signal) = (group.view(index), None);
        let callers: Vec<u64> = wave.stack().collect();
        let served = dispatch.client.hostcalls.serve(dispatch.agent, &callers, &mut |effect| match effect {
            Effect::Store(address, word) => tools.record(|recorder| recorder.will_store(address, word)),
            Effect::AsksToFree(lane, address) => {
                let found = tools.observer.as_mut().and_then(|observer| observer.will_free(&wave, lane, address));
                signal = signal.take().or(found);
            }
            Effect::WillFree(slab) => tools.record(|recorder| recorder.will_free(slab)),
            Effect::Print(output, text) => {
                if output == Output::Standard
                    || tools.observer.as_mut().is_none_or(|observer| observer.prints_error(text))
                {
                    dispatch.client.print(output, text);
                }
            }
            Effect::Allocated(allocation) => tools.allocated(&allocation),
            Effect::Freed(freed) => {
                self.port.forget_regions();
                tools.freed(&freed);
            }
        });
        self.port.recorder = tools.recorder.take();
        if let Err(problem) = served {
            let cause = Cause::Unsupported(format!("The kernel called the host, and {problem}."));
            self.fail(group.fault(index, cause, group.view(index).active_lanes), group, index);
        } else if let Some(signal) = signal.filter(|_| self.executor.traps.is_some()) {
            self.executor.stop(group, index, StopReason::Signal(signal));
        }
    }

    fn fail(&mut self, fault: Box<Fault>, group: &mut Group, index: usize) {
        // The lanes before the bad one may have stored, and a replay doesn't try the instruction.
        self.port.recorder.iter_mut().for_each(|recorder| recorder.close());
        if self.executor.traps.is_some() {
            let signal =
                Signal { number: fault.cause.signal(), lanes: fault.lanes, explanation: Some(fault.cause.to_string()) };
            group.slots[index].control.fault = Some(fault);
            self.executor.stop(group, index, StopReason::Signal(signal));
            return;
        }
        if self.tools.observer.as_mut().is_some_and(|observer| observer.fault(&fault)) {
            self.retire(group, index, false);
        } else {
            self.fatal = true;
        }
        self.fault.get_or_insert(fault);
    }
}
