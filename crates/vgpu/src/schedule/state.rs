//! What is waiting, running and parked, and whose turn is next.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;

use lanedb_target::{Event, Scope, ThreadId};

use super::dispatch::Progress;
use super::quantum::Quantum;
use super::queue::Admission;
use super::random::Random;
use super::tools::Tools;
use super::turn::{Report, Turn, Work};
use super::{Completion, Crew, Group, Queue};
use crate::context::Client;
use crate::debug::Debugger;
use crate::history::{Past, Recorder};
use crate::{Fault, Module, QueueId, Schedule, limits};

/// A deterministic schedule begins another queue's dispatch after this many turns that ended no group.
const STALLED_TURNS: u32 = 8;

/// Groups that are working get this many turns for each that begins, so that few of those that take a while are in
/// memory at once. Some must begin all the same, since a wait isn't always recognized.
const WORKING_TURNS: u32 = 6;

/// All that the scheduler's lock guards.
#[derive(Default)]
pub(crate) struct State {
    pub client: Option<Arc<Client>>,
    pub modules: Vec<Arc<Module>>,
    pub queues: BTreeMap<QueueId, Queue>,
    /// Dispatches that have begun, by id.
    pub running: BTreeMap<u64, Progress>,
    /// Parked groups, by [key](super::GroupPlace::key).
    pub groups: BTreeMap<u64, Box<Group>>,
    pub debugger: Option<Debugger>,
    /// What the debugger sees in place of the present. Nothing runs meanwhile.
    pub past: Option<Past>,
    pub tools: Tools,
    /// Whether the running turn has the tools.
    tools_lent: bool,
    /// The queues that could begin a dispatch, by its id.
    pub(super) heads: BTreeMap<u64, QueueId>,
    /// Dispatches whose completion is due.
    pub(super) over: VecDeque<Progress>,
    /// The keys of parked groups that can run, in the order of their turns.
    line: VecDeque<u64>,
    /// The group whose deterministic turn a debugger's event cut short, and what was left of the turn.
    interrupted: Option<(u64, Quantum)>,
    /// How many turns the line has had since a new group had one.
    line_turns: u32,
    /// Whether the last turn's group was left spinning.
    has_spun: bool,
    /// The dispatch that last started a group.
    last_starter: u64,
    stalled_turns: u32,
    seed: Option<u64>,
    random: Option<Random>,
    pub(super) admission: Admission,
    pub(super) crew: Crew,
    pub(super) last_queue: u32,
    pub(super) last_dispatch: u64,
    pub(super) last_wave: u64,
}

impl State {
    pub fn new(schedule: Schedule, debugger: Option<Debugger>) -> State {
        let mut state = State { debugger, ..State::default() };
        state.set_schedule(schedule);
        state
    }

    pub fn set_schedule(&mut self, schedule: Schedule) {
        self.seed = match schedule {
            Schedule::Parallel => None,
            Schedule::Deterministic { seed } => Some(seed),
        };
        self.random = self.seed.filter(|&seed| seed != 0).map(Random);
        self.admit_submitted();
    }

    pub fn schedule(&self) -> Schedule {
        self.seed.map_or(Schedule::Parallel, |seed| Schedule::Deterministic { seed })
    }

    pub fn is_deterministic(&self) -> bool {
        self.seed.is_some()
    }

    /// Whether anyone must see accesses in one order. A watchpoint's new value is read later, so no second write may
    /// follow the one that set it off.
    pub fn is_watched(&self) -> bool {
        let has_watchpoints = self.debugger.as_ref().is_some_and(|debugger| !debugger.traps.watches.is_empty());
        self.tools_lent || !self.tools.is_empty() || has_watchpoints
    }

    fn is_serial(&self) -> bool {
        self.is_deterministic() || self.is_watched() || self.debugger.as_ref().is_some_and(Debugger::is_settling)
    }

    fn turns_must_wait(&self) -> bool {
        // What a completion submits or copies must take the same place in every run.
        let is_completing = self.crew.completions > 0 && self.is_deterministic();
        self.crew.pausers > 0 || is_completing || (self.crew.turns > 0 && self.is_serial())
    }

    fn scope(&self) -> Scope {
        if self.past.is_some() {
            Scope::None
        } else {
            self.debugger.as_ref().map_or(Scope::All, Debugger::effective_scope)
        }
    }

    /// Forgets the program that was connected, and returns the completions that will never be called. No turn may be
    /// running.
    pub fn replace_client(&mut self, client: Option<Arc<Client>>) -> Vec<Completion> {
        for id in self.running.keys().copied().collect::<Vec<_>>() {
            self.abandon(id, None);
        }
        for module in self.modules.clone() {
            self.remove_module(&module);
        }
        self.heads.clear();
        (self.client, self.tools.recorder, self.past) = (client, None, None);
        self.update_recorder();
        self.tools.observer.iter_mut().for_each(|observer| observer.disconnected());
        let waiting = mem::take(&mut self.queues).into_values().flat_map(|queue| queue.waiting);
        waiting.map(|waiting| waiting.completion).chain(self.over.drain(..).map(|over| over.completion)).collect()
    }

    /// Starts, stops or limits the recording, as the debugger has asked. No turn may be running.
    pub fn update_recorder(&mut self) {
        let options = self.debugger.as_ref().map(|debugger| debugger.history).unwrap_or_default();
        let Some(client) = self.client.as_ref().filter(|_| options.record) else {
            self.tools.recorder = None;
            return;
        };
        let groups = self.groups.values_mut().map(|group| &mut **group);
        self.tools.recorder.get_or_insert_with(|| Recorder::new(client.memory.clone(), groups).into()).limit =
            options.limit;
    }

    pub fn add_module(&mut self, module: Arc<Module>) {
        self.tools.allocated(&module.object.allocation);
        if let Some(observer) = &mut self.tools.observer {
            observer.loaded(&module);
        }
        if let Some(debugger) = &mut self.debugger {
            debugger.loaded(&module.object);
        }
        self.modules.push(module);
    }

    /// Returns whether the module was loaded.
    pub fn remove_module(&mut self, module: &Module) -> bool {
        let Some(at) = self.modules.iter().position(|other| std::ptr::eq(&**other, module)) else { return false };
        self.modules.remove(at);
        if let Some(debugger) = &mut self.debugger {
            debugger.unloaded(&module.object);
        }
        true
    }

    /// The parked group that has this wave, and the wave's number in it.
    pub fn find(&self, wave: ThreadId) -> Option<(&Group, usize)> {
        let (_, group) = self.groups.range(..=wave.0).next_back()?;
        Some((group, group.index_of(wave)?))
    }

    /// The same as [`State::find`], for changing.
    pub fn find_mut(&mut self, wave: ThreadId) -> Option<(&mut Group, usize)> {
        let (_, group) = self.groups.range_mut(..=wave.0).next_back()?;
        group.index_of(wave).map(|index| (&mut **group, index))
    }

    /// Puts a parked group in line if it can run.
    fn line_up(&mut self, key: u64) {
        let Some(group) = self.groups.get_mut(&key).filter(|group| group.runnable(Scope::All) != 0) else { return };
        if !mem::replace(&mut group.in_line, true) {
            self.line.push_back(key);
        }
    }

    /// Gives turns again to a wave that was held. One that is `urgent` has the next slice.
    pub fn release(&mut self, wave: ThreadId, urgent: bool) {
        let Some((key, index)) = self.find(wave).map(|(group, index)| (group.place.key(), index)) else { return };
        self.line_up(key);
        let is_next = self.interrupted.as_ref().is_some_and(|(other, quantum)| *other == key && quantum.is_with(index));
        if urgent && !is_next {
            self.interrupted = Some((key, Quantum::starting_with(index)));
        }
    }

    /// Ends every hold and motion.
    pub fn release_all(&mut self) {
        for key in self.groups.keys().copied().collect::<Vec<_>>() {
            self.groups.entry(key).and_modify(|group| group.forget_debugger());
            self.line_up(key);
        }
    }

    /// Whether a worker that woke now might find something to do.
    pub(super) fn needs_worker(&self) -> bool {
        if !self.over.is_empty() {
            return true;
        }
        if self.turns_must_wait() {
            return false;
        }
        self.debugger.as_ref().is_some_and(Debugger::is_settling)
            || match self.scope() {
                Scope::None => false,
                scope @ Scope::Only(wave) => self.find(wave).is_some_and(|(group, _)| group.runnable(scope) != 0),
                Scope::All => !self.heads.is_empty() || self.has_runnable_group(),
            }
    }

    /// How many waves each dispatch may have. A parked group that is not in line is one that the debugger holds, and
    /// only those make room for more, so a run with no stops keeps few groups in memory.
    fn room(&self) -> u32 {
        if self.line.is_empty() && self.crew.turns == 0 { limits::STOPPED_WAVES } else { limits::RESIDENT_WAVES }
    }

    fn has_runnable_group(&self) -> bool {
        !self.line.is_empty() || self.running.values().any(|progress| progress.can_start_group(self.room()))
    }

    /// The next turn, if one can start now. There are `workers` to share a dispatch's groups between.
    pub(super) fn next_turn(&mut self, workers: usize) -> Option<Turn> {
        if self.turns_must_wait() {
            return None;
        }
        let scope = self.scope();
        let interrupted = self.interrupted.take_if(|_| scope != Scope::None);
        let can_run = |key: &u64| self.groups.get(key).is_some_and(|group| group.runnable(scope) != 0);
        let (resumed, quantum) = interrupted.filter(|(key, _)| can_run(key)).unzip();
        let found = match (resumed, scope) {
            (Some(key), _) => self.take_out_of_line(key),
            (_, Scope::None) => None,
            (_, Scope::Only(wave)) => {
                let key = self.find(wave).map(|(group, _)| group.place.key());
                key.filter(can_run).and_then(|key| self.take_out_of_line(key))
            }
            (_, Scope::All) => self.take_any(if self.is_serial() { 1 } else { 4 * workers as u64 }),
        };
        let Some((id, work)) = found else {
            if let Some(debugger) = &mut self.debugger {
                debugger.settled();
            }
            return None;
        };
        let dispatch = self.running.get(&id)?.dispatch.clone();
        self.crew.turns += 1;
        self.tools_lent = !self.tools.is_empty();
        Some(Turn {
            dispatch,
            work,
            scope,
            traps: self.debugger.as_ref().map(|debugger| debugger.traps.clone()),
            tools: mem::take(&mut self.tools),
            deterministic: self.is_deterministic(),
            quantum: quantum.unwrap_or_else(|| Quantum::new(self.random.as_mut().map(|random| Random(random.next())))),
        })
    }

    fn take_out_of_line(&mut self, key: u64) -> Option<(u64, Work)> {
        self.line.retain(|&other| other != key);
        self.take_parked(key)
    }

    fn take_parked(&mut self, key: u64) -> Option<(u64, Work)> {
        let mut group = self.groups.remove(&key)?;
        group.in_line = false;
        Some((group.place.dispatch.id, Work::Resume(group)))
    }

    fn take_any(&mut self, shares: u64) -> Option<(u64, Work)> {
        // Beginning a dispatch only when the others are over or stuck keeps the host's timing out of the order.
        if self.seed != Some(0) {
            while self.begin_next() {}
        } else if (self.stalled_turns >= STALLED_TURNS || !self.has_runnable_group()) && self.begin_next() {
            self.stalled_turns = 0;
        }
        // How often a worker looks in vain is chance, so looking must change nothing.
        if !self.has_runnable_group() {
            return None;
        }
        let room = self.room();
        let is_left_out = |progress: &Progress| progress.resident == 0 && progress.can_start_group(room);
        let line_is_next = match &mut self.random {
            Some(random) => random.below(4) == 0,
            None if self.has_spun || self.running.values().any(is_left_out) => self.line_turns == 0,
            None => self.line_turns < WORKING_TURNS,
        };
        if line_is_next {
            self.take_from_line().or_else(|| self.take_unstarted(shares))
        } else {
            self.take_unstarted(shares).or_else(|| self.take_from_line())
        }
    }

    fn take_from_line(&mut self) -> Option<(u64, Work)> {
        if let Some(random) = self.random.as_mut().filter(|_| !self.line.is_empty()) {
            self.line.swap(0, random.below(self.line.len()));
        }
        let key = self.line.pop_front()?;
        self.line_turns = self.line_turns.saturating_add(1);
        self.take_parked(key)
    }

    fn take_unstarted(&mut self, shares: u64) -> Option<(u64, Work)> {
        let mut in_turn = self.running.range(self.last_starter + 1..).chain(self.running.range(..=self.last_starter));
        let id = *in_turn.find(|(_, progress)| progress.can_start_group(self.room()))?.0;
        (self.last_starter, self.line_turns) = (id, 0);
        // A stop may cut a run of groups short, so a deterministic one must be what single turns would give.
        let has_choice = self.random.is_some() || self.running.len() > 1 || !self.line.is_empty();
        let one_by_one =
            (self.is_deterministic() && has_choice) || self.debugger.as_ref().is_some_and(Debugger::is_settling);
        let groups = self.running.get_mut(&id)?.claim(if one_by_one { u64::MAX } else { shares })?;
        Some((id, if self.random.is_some() { Work::Park(groups.start) } else { Work::Start(groups) }))
    }

    /// Takes back what a turn took.
    pub(super) fn finish_turn(&mut self, report: Report) {
        let Report { dispatch, tools, parked, interrupted, unstarted, ended, steps, events, fault, fatal } = report;
        self.crew.turns -= 1;
        if mem::take(&mut self.tools_lent) {
            self.tools = tools;
        }
        if ended > 0 {
            self.stalled_turns = 0;
        }
        match parked.as_ref().zip(interrupted) {
            Some((group, quantum)) => self.interrupted = Some((group.place.key(), quantum)),
            None => {
                self.stalled_turns = self.stalled_turns.saturating_add(parked.is_some().into());
                self.has_spun = parked.as_ref().is_some_and(|group| group.spinning != 0);
            }
        }
        if let Some(debugger) = &mut self.debugger {
            // A deterministic schedule goes on exactly where it stopped, so no other group may run meanwhile.
            debugger.turn_ended(events, steps, parked.as_deref().filter(|_| self.seed.is_none()));
            self.tools.record(|recorder| debugger.raise(recorder.take_warning().map(Event::Warning)));
        }
        let Some(progress) = self.running.get_mut(&dispatch.id) else { return };
        progress.give_back(unstarted);
        progress.ended += ended;
        progress.leading = false;
        progress.fault = progress.fault.take().or(fault.map(|fault| *fault));
        match parked.filter(|_| !progress.abandoned) {
            Some(group) => {
                let key = group.place.key();
                self.groups.insert(key, group);
                self.line_up(key);
            }
            None => progress.resident -= 1,
        }
        if fatal { self.abandon(dispatch.id, None) } else { self.conclude(dispatch.id) }
    }

    /// Ends a dispatch without running the rest of it.
    pub fn abandon(&mut self, id: u64, fault: Option<Fault>) {
        let Some(progress) = self.running.get_mut(&id) else { return };
        progress.abandoned = true;
        progress.fault = fault.or(progress.fault.take());
        for (_, mut group) in self.groups.extract_if(.., |_, group| group.place.dispatch.id == id) {
            progress.resident -= 1;
            if let Some(debugger) = &mut self.debugger {
                debugger.dropped(&group);
            }
            self.tools.record(|recorder| recorder.will_change_group(&mut group));
        }
        self.line.retain(|key| self.groups.contains_key(key));
        self.conclude(id);
    }

    fn conclude(&mut self, id: u64) {
        if self.running.get(&id).is_some_and(Progress::is_over)
            && let Some(progress) = self.running.remove(&id)
        {
            if let Some(observer) = &mut self.tools.observer {
                observer.dispatch_ended(&progress.dispatch);
            }
            self.tools.record(Recorder::settle);
            self.over.push_back(progress);
        }
    }
}
