//! What is waiting, running and parked.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;

use lanedb_target::ThreadId;

use super::order::Order;
use super::progress::Progress;
use super::queue::Admission;
use super::tools::Tools;
use super::{Completion, Debugger, Queue, Threads};
use crate::execute::{Client, Group};
use crate::{Fault, Module, QueueId, Schedule};

/// All that the scheduler's lock guards.
#[derive(Default)]
pub(crate) struct State {
    pub client: Option<Arc<Client>>,
    pub modules: Vec<Arc<Module>>,
    pub queues: BTreeMap<QueueId, Queue>,
    /// Dispatches that have begun, by id.
    pub running: BTreeMap<u64, Progress>,
    /// Parked groups, by [key](super::GroupId::key).
    pub groups: BTreeMap<u64, Box<Group>>,
    pub debugger: Option<Debugger>,
    pub tools: Tools,
    /// Whether the running turn has the tools.
    pub(super) tools_lent: bool,
    /// The queues that could begin a dispatch, by its id.
    pub(super) ready_queues: BTreeMap<u64, QueueId>,
    /// Dispatches whose completion is due.
    pub(super) finished: VecDeque<Progress>,
    pub(super) order: Order,
    pub(super) admission: Admission,
    pub(super) threads: Threads,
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

    /// Whether accesses must happen one at a time: for the tools, or for a watchpoint, whose new value is read after the
    /// stop and must not be overwritten by then.
    pub fn is_watched(&self) -> bool {
        let has_watchpoints = self.debugger.as_ref().is_some_and(|debugger| !debugger.traps.watches.is_empty());
        self.tools_lent || !self.tools.is_empty() || has_watchpoints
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
        self.ready_queues.clear();
        self.set_awaited(false);
        (self.client, self.tools.recorder) = (client, None);
        self.update_recorder();
        self.tools.observer.iter_mut().for_each(|observer| observer.disconnected());
        let waiting = mem::take(&mut self.queues).into_values().flat_map(|queue| queue.waiting);
        waiting
            .map(|waiting| waiting.completion)
            .chain(self.finished.drain(..).map(|progress| progress.completion))
            .collect()
    }

    /// Starts or stops the recording, as the debugger has asked. No turn may be running.
    pub fn update_recorder(&mut self) {
        match self.debugger.as_ref().and_then(|debugger| debugger.new_recorder.as_ref()).zip(self.client.as_ref()) {
            None => self.tools.recorder = None,
            Some(_) if self.tools.recorder.is_some() => {}
            Some((new_recorder, client)) => {
                self.groups.values_mut().for_each(|group| (group.born_in, group.saved_in) = (0, 0));
                self.tools.recorder = Some(new_recorder(client.memory.clone()));
            }
        }
    }

    /// Whether the debugger is looking at the past.
    pub fn is_rewound(&self) -> bool {
        self.tools.recorder.as_ref().is_some_and(|recorder| recorder.is_rewound())
    }

    pub fn add_module(&mut self, module: Arc<Module>) {
        self.tools.allocated(&module.object.allocation);
        if let Some(observer) = &mut self.tools.observer {
            observer.loaded(module.describe());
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

    /// Ends a dispatch without running the rest of it.
    pub fn abandon(&mut self, id: u64, fault: Option<Fault>) {
        let Some(progress) = self.running.get_mut(&id) else { return };
        progress.abandoned = true;
        progress.fault = fault.or(progress.fault.take());
        for (_, mut group) in self.groups.extract_if(.., |_, group| group.id.dispatch.id == id) {
            progress.resident -= 1;
            if let Some(debugger) = &mut self.debugger {
                debugger.dropped(&group);
            }
            self.tools.record(|recorder| recorder.will_change_group(&mut group));
        }
        self.order.run_queue.retain(|key| self.groups.contains_key(key));
        self.finish_if_done(id);
    }

    pub(super) fn finish_if_done(&mut self, id: u64) {
        if self.running.get(&id).is_some_and(Progress::is_over)
            && let Some(progress) = self.running.remove(&id)
        {
            progress.dispatch.print_buffered();
            if let Some(observer) = &mut self.tools.observer {
                observer.dispatch_ended(progress.dispatch.id);
            }
            self.tools.record(|recorder| recorder.settle());
            self.finished.push_back(progress);
        }
    }
}
