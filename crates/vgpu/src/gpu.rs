use std::sync::Arc;

use lanedb_check::{Detector, WaveStatus};

use crate::execute::Dispatch;
use crate::schedule::{Debugger, Scheduler};
use crate::{Options, Schedule};

/// The devices that one program at a time runs on. Clones are handles to the same devices.
#[derive(Clone)]
pub struct VirtualGpu(Arc<Workers>);

/// Ends the worker threads when the last handle goes.
struct Workers(Arc<Scheduler>);

impl Drop for Workers {
    fn drop(&mut self) {
        self.0.shut_down();
    }
}

impl VirtualGpu {
    /// A GPU that runs whatever is submitted. It starts its threads when it has work for them.
    pub fn new(options: Options) -> VirtualGpu {
        VirtualGpu::with_debugger(&options, None)
    }

    pub(crate) fn with_debugger(options: &Options, debugger: Option<Debugger>) -> VirtualGpu {
        VirtualGpu(Arc::new(Workers(Scheduler::new(options, debugger))))
    }

    /// How many devices there are.
    pub fn agents(&self) -> u32 {
        self.scheduler().agents
    }

    /// Changes the order that waves run in from now on.
    pub fn set_schedule(&self, schedule: Schedule) {
        self.scheduler().paused().set_schedule(schedule);
    }

    /// Installs or removes the observer, and returns the one before. It is first told of all that has begun.
    pub(crate) fn set_observer(&self, mut observer: Option<Box<Detector>>) -> Option<Box<Detector>> {
        let mut state = self.scheduler().paused();
        if let (Some(observer), Some(client)) = (&mut observer, &state.client) {
            observer.connected(client.pid);
            client.memory.allocations().iter().for_each(|allocation| observer.allocated(allocation));
            state.modules.iter().for_each(|module| observer.loaded(module.describe()));
        }
        if let Some(observer) = &mut observer {
            state.running.values().for_each(|progress| observer.dispatch_began(progress.dispatch.describe()));
            state.groups.values().for_each(|group| observer.group_began(group.id.dispatch.id, group.id.number));
            observer.installed();
        }
        std::mem::replace(&mut state.tools.observer, observer)
    }

    /// Each dispatch that has begun and not ended, with how many of its groups have ended.
    pub fn progress(&self) -> Vec<(Arc<Dispatch>, u64)> {
        self.scheduler().lock().running.values().map(|progress| (progress.dispatch.clone(), progress.ended)).collect()
    }

    /// The waves that have begun and not ended, oldest first.
    pub fn waves(&self) -> Vec<WaveStatus> {
        let state = self.scheduler().paused();
        let waves = state.groups.values().flat_map(|group| group.live().map(move |index| (group, index)));
        waves
            .map(|(group, index)| WaveStatus {
                module: group.id.dispatch.launch.kernel.object.module(),
                threads: group.view(index).used_lanes.count(),
                position: group.id.position(index),
                activity: group.activity(index),
                stack: group.view(index).stack().collect(),
            })
            .collect()
    }

    pub(crate) fn scheduler(&self) -> &Arc<Scheduler> {
        &self.0.0
    }
}
