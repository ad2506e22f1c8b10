//! Whose turn is next.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use lanedb_target::{Event, Scope, ThreadId};

use super::progress::Progress;
use super::quantum::Quantum;
use super::random::Random;
use super::turn::{Report, Turn, Work};
use super::{Debugger, State};
use crate::execute::Client;
use crate::{Schedule, limits};

/// A deterministic schedule begins another queue's dispatch after this many turns that ended no group.
const STALLED_TURNS: u32 = 8;

/// Parked groups get this many turns for each new group that starts, which keeps few groups in memory. New ones must
/// still start, as a parked group may be waiting for one in a loop that isn't recognized as a spin.
const WORKING_TURNS: u32 = 6;

/// CUDA code is taken to wait for itself after this many turns in which every wave only spun and the host waited.
const FUTILE_TURNS: u32 = 100_000;

/// What the choice of the next turn depends on.
#[derive(Default)]
pub(super) struct Order {
    /// The keys of parked groups that can run, in the order of their turns.
    pub run_queue: VecDeque<u64>,
    /// The group whose deterministic turn a debugger's event cut short, and what was left of the turn.
    interrupted: Option<(u64, Quantum)>,
    /// How many turns queued groups have had since a new group had one.
    queued_turns: u32,
    /// Whether the last turn's group was left spinning.
    was_spinning: bool,
    /// The dispatch that last started a group.
    last_starter: u64,
    stalled_turns: u32,
    /// See [`FUTILE_TURNS`].
    futile_turns: u32,
    /// Whether the program waits for the GPU.
    is_awaited: bool,
    seed: Option<u64>,
    random: Option<Random>,
}

impl State {
    pub fn set_schedule(&mut self, schedule: Schedule) {
        self.order.seed = match schedule {
            Schedule::Parallel => None,
            Schedule::Deterministic { seed } => Some(seed),
        };
        self.order.random = self.order.seed.filter(|&seed| seed != 0).map(Random);
        self.admit_submitted();
    }

    pub fn schedule(&self) -> Schedule {
        self.order.seed.map_or(Schedule::Parallel, |seed| Schedule::Deterministic { seed })
    }

    pub fn is_deterministic(&self) -> bool {
        self.order.seed.is_some()
    }

    /// Whether no group has ended for a while, the last one to run was polling, and no other dispatch can begin.
    pub fn is_spinning(&self) -> bool {
        self.order.was_spinning && self.order.stalled_turns >= STALLED_TURNS && self.ready_queues.is_empty()
    }

    pub fn set_awaited(&mut self, is_awaited: bool) {
        self.order.is_awaited = is_awaited;
    }

    /// Whether any of the code that is loaded was written in CUDA.
    pub fn has_cuda(&self) -> bool {
        self.modules.iter().any(|module| module.object.is_cuda)
    }

    /// Whether a CUDA program has long done nothing but spin and wait.
    fn is_deadlocked(&self) -> bool {
        // Another of the host's threads may yet give the kernel what it waits for, so that gets much longer.
        let threads = |client: &Arc<Client>| std::fs::read_dir(format!("/proc/{}/task", client.pid)).ok();
        let patience =
            || if self.client.as_ref().and_then(threads).is_some_and(|all| all.count() == 1) { 1 } else { 50 };
        self.order.futile_turns >= FUTILE_TURNS
            && self.has_cuda()
            && self.order.futile_turns >= FUTILE_TURNS * patience()
    }

    pub(super) fn is_serial(&self) -> bool {
        self.is_deterministic() || self.is_watched() || self.debugger.as_ref().is_some_and(Debugger::is_settling)
    }

    fn turns_must_wait(&self) -> bool {
        // A completion may submit or copy, which must come at the same point of the schedule in every run.
        let is_completing = self.threads.completions > 0 && self.is_deterministic();
        self.threads.pausers > 0 || is_completing || (self.threads.turns > 0 && self.is_serial())
    }

    fn scope(&self) -> Scope {
        if self.is_rewound() {
            Scope::None
        } else {
            self.debugger.as_ref().map_or(Scope::All, Debugger::effective_scope)
        }
    }

    /// Puts a parked group in the run queue if it can run.
    fn enqueue(&mut self, key: u64) {
        let Some(group) = self.groups.get_mut(&key).filter(|group| group.runnable(Scope::All) != 0) else { return };
        if !mem::replace(&mut group.is_queued, true) {
            self.order.run_queue.push_back(key);
        }
    }

    /// Gives turns again to a wave that was held. One that is `urgent` has the next slice.
    pub fn release(&mut self, wave: ThreadId, urgent: bool) {
        let Some((key, index)) = self.find(wave).map(|(group, index)| (group.id.key(), index)) else { return };
        self.enqueue(key);
        let is_next =
            self.order.interrupted.as_ref().is_some_and(|(other, quantum)| *other == key && quantum.is_with(index));
        if urgent && !is_next {
            self.order.interrupted = Some((key, Quantum::starting_with(index)));
        }
    }

    /// Ends every hold and motion.
    pub fn release_all(&mut self) {
        for key in self.groups.keys().copied().collect::<Vec<_>>() {
            self.groups.entry(key).and_modify(|group| group.forget_debugger());
            self.enqueue(key);
        }
    }

    /// Whether a worker that woke now might find something to do.
    pub(super) fn needs_worker(&self) -> bool {
        if !self.finished.is_empty() {
            return true;
        }
        if self.turns_must_wait() {
            return false;
        }
        self.debugger.as_ref().is_some_and(Debugger::is_settling)
            || match self.scope() {
                Scope::None => false,
                scope @ Scope::Only(wave) => self.find(wave).is_some_and(|(group, _)| group.runnable(scope) != 0),
                Scope::All => !self.ready_queues.is_empty() || self.has_runnable_group(),
            }
    }

    /// How many resident waves each dispatch may have. The higher limit applies only while the debugger holds every
    /// resident group, so a run with no stops keeps few groups in memory.
    fn room(&self) -> u32 {
        if self.order.run_queue.is_empty() && self.threads.turns == 0 {
            limits::STOPPED_WAVES
        } else {
            limits::RESIDENT_WAVES
        }
    }

    fn has_runnable_group(&self) -> bool {
        !self.order.run_queue.is_empty() || self.running.values().any(|progress| progress.can_start_group(self.room()))
    }

    /// The next turn, if one can start now. There are `workers` to share a dispatch's groups between, if any.
    pub(super) fn next_turn(&mut self, workers: usize) -> Option<Turn> {
        if self.turns_must_wait() {
            return None;
        }
        let scope = self.scope();
        let interrupted = self.order.interrupted.take_if(|_| scope != Scope::None);
        let can_run = |key: &u64| self.groups.get(key).is_some_and(|group| group.runnable(scope) != 0);
        let (resumed, quantum) = interrupted.filter(|(key, _)| can_run(key)).unzip();
        let found = match (resumed, scope) {
            (Some(key), _) => self.dequeue(key),
            (_, Scope::None) => None,
            (_, Scope::Only(wave)) => {
                let key = self.find(wave).map(|(group, _)| group.id.key());
                key.filter(can_run).and_then(|key| self.dequeue(key))
            }
            (_, Scope::All) => self.take_any(if self.is_serial() { 1 } else { (4 * workers as u64).max(1) }),
        };
        let Some((id, work)) = found else {
            if let Some(debugger) = &mut self.debugger {
                debugger.settled();
            }
            return None;
        };
        let dispatch = self.running.get(&id)?.dispatch.clone();
        self.threads.turns += 1;
        self.tools_lent = !self.tools.is_empty();
        Some(Turn {
            dispatch,
            work,
            scope,
            traps: self.debugger.as_ref().map(|debugger| debugger.traps.clone()),
            tools: mem::take(&mut self.tools),
            deterministic: self.is_deterministic(),
            workers,
            is_deadlocked: self.is_deadlocked(),
            quantum: quantum
                .unwrap_or_else(|| Quantum::new(self.order.random.as_mut().map(|random| Random(random.next())))),
        })
    }

    fn dequeue(&mut self, key: u64) -> Option<(u64, Work)> {
        self.order.run_queue.retain(|&other| other != key);
        self.take_parked(key)
    }

    fn take_parked(&mut self, key: u64) -> Option<(u64, Work)> {
        let mut group = self.groups.remove(&key)?;
        group.is_queued = false;
        Some((group.id.dispatch.id, Work::Resume(group)))
    }

    fn take_any(&mut self, shares: u64) -> Option<(u64, Work)> {
        // Beginning a dispatch only when the others are over or stuck keeps the host's timing out of the order.
        if self.order.seed != Some(0) {
            while self.begin_next() {}
        } else if (self.order.stalled_turns >= STALLED_TURNS || !self.has_runnable_group()) && self.begin_next() {
            self.order.stalled_turns = 0;
        }
        // Workers wake at random times, so a search that finds no work must not advance the random numbers.
        if !self.has_runnable_group() {
            return None;
        }
        let room = self.room();
        let is_starved = |progress: &Progress| progress.resident == 0 && progress.can_start_group(room);
        let queued_is_next = match &mut self.order.random {
            Some(random) => random.below(4) == 0,
            None if self.order.was_spinning || self.running.values().any(is_starved) => self.order.queued_turns == 0,
            None => self.order.queued_turns < WORKING_TURNS,
        };
        if queued_is_next {
            self.take_queued().or_else(|| self.take_unstarted(shares))
        } else {
            self.take_unstarted(shares).or_else(|| self.take_queued())
        }
    }

    fn take_queued(&mut self) -> Option<(u64, Work)> {
        if let Some(random) = self.order.random.as_mut().filter(|_| !self.order.run_queue.is_empty()) {
            self.order.run_queue.swap(0, random.below(self.order.run_queue.len()));
        }
        let key = self.order.run_queue.pop_front()?;
        self.order.queued_turns = self.order.queued_turns.saturating_add(1);
        self.take_parked(key)
    }

    fn take_unstarted(&mut self, shares: u64) -> Option<(u64, Work)> {
        let mut in_turn =
            self.running.range(self.order.last_starter + 1..).chain(self.running.range(..=self.order.last_starter));
        let id = *in_turn.find(|(_, progress)| progress.can_start_group(self.room()))?.0;
        (self.order.last_starter, self.order.queued_turns) = (id, 0);
        // A breakpoint can end a turn at any group, so a deterministic schedule takes several only if it has no choice.
        let has_choice = self.order.random.is_some() || self.running.len() > 1 || !self.order.run_queue.is_empty();
        let one_by_one =
            (self.is_deterministic() && has_choice) || self.debugger.as_ref().is_some_and(Debugger::is_settling);
        let groups = self.running.get_mut(&id)?.claim(if one_by_one { u64::MAX } else { shares })?;
        Some((id, if self.order.random.is_some() { Work::Park(groups.start) } else { Work::Start(groups) }))
    }

    /// Puts a turn's group and tools back into the state, and accounts for what it did.
    pub(super) fn finish_turn(&mut self, report: Report) {
        let Report { dispatch, tools, parked, interrupted, unstarted, ended, steps, events, fault, fatal } = report;
        self.threads.turns -= 1;
        if mem::take(&mut self.tools_lent) {
            self.tools = tools;
        }
        if ended > 0 {
            self.order.stalled_turns = 0;
        }
        let only_spun =
            ended == 0 && parked.as_ref().is_some_and(|group| group.runnable(Scope::All) & !group.spinning == 0);
        let is_futile = only_spun && self.order.is_awaited;
        self.order.futile_turns = if is_futile { self.order.futile_turns.saturating_add(1) } else { 0 };
        match parked.as_ref().zip(interrupted) {
            Some((group, quantum)) => self.order.interrupted = Some((group.id.key(), quantum)),
            None => {
                self.order.stalled_turns = self.order.stalled_turns.saturating_add(parked.is_some().into());
                self.order.was_spinning = parked.as_ref().is_some_and(|group| group.spinning != 0);
            }
        }
        if let Some(debugger) = &mut self.debugger {
            // A deterministic schedule goes on exactly where it stopped, so no other group may run meanwhile.
            debugger.turn_ended(events, steps, parked.as_deref().filter(|_| self.order.seed.is_none()));
            self.tools.record(|recorder| debugger.raise(recorder.take_warning().map(Event::Warning)));
        }
        let Some(progress) = self.running.get_mut(&dispatch.id) else { return };
        progress.give_back(unstarted);
        progress.ended += ended;
        progress.first_group_only = false;
        progress.fault = progress.fault.take().or(fault.map(|fault| *fault));
        match parked.filter(|_| !progress.abandoned) {
            Some(group) => {
                let key = group.id.key();
                self.groups.insert(key, group);
                self.enqueue(key);
            }
            None => progress.resident -= 1,
        }
        if fatal { self.abandon(dispatch.id, None) } else { self.finish_if_done(dispatch.id) }
    }
}
