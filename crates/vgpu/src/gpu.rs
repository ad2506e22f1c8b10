use std::num::NonZeroUsize;
use std::sync::Arc;

use lanedb_check::{Detector, WaveStatus};

use crate::debug::Debugger;
use crate::schedule::Scheduler;
use crate::{Context, Dispatch, Program, Result, VirtualTarget};

/// How to build a virtual GPU.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many devices the program sees.
    pub agents: u32,
    /// The most threads that run waves. `None` is one for each core that the process may use.
    pub workers: Option<NonZeroUsize>,
    /// The order that waves run in.
    pub schedule: Schedule,
}

impl Default for Options {
    fn default() -> Options {
        Options { agents: 1, workers: None, schedule: Schedule::Parallel }
    }
}

/// The order that waves run in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// On all workers, as fast as they can.
    Parallel,
    /// One at a time, in turns that depend only on the program, its input and the seed.
    Deterministic {
        /// 0 runs groups and waves in order. Any other shuffles them.
        seed: u64,
    },
}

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
        VirtualGpu(Arc::new(Workers(Scheduler::new(&options, None))))
    }

    /// A GPU that runs only what the target allows.
    pub fn debugged(options: Options) -> Result<(VirtualGpu, VirtualTarget)> {
        let debugger = Debugger::new()?;
        let bell = debugger.bell();
        let gpu = VirtualGpu(Arc::new(Workers(Scheduler::new(&options, Some(debugger)))));
        Ok((gpu.clone(), VirtualTarget::new(gpu, bell)))
    }

    /// Gives a program its memory and the use of the devices.
    pub fn connect(&self, program: Program) -> Result<Context> {
        Context::new(self.clone(), program)
    }

    /// How many devices there are.
    pub fn agents(&self) -> u32 {
        self.scheduler().agents
    }

    /// Changes the order that waves run in from now on.
    pub fn set_schedule(&self, schedule: Schedule) {
        self.scheduler().still().set_schedule(schedule);
    }

    /// Installs or removes the observer, and returns the one before. It is first told of all that has begun.
    pub(crate) fn set_observer(&self, mut observer: Option<Box<Detector>>) -> Option<Box<Detector>> {
        let mut state = self.scheduler().still();
        if let (Some(observer), Some(client)) = (&mut observer, &state.client) {
            client.memory.allocations().iter().for_each(|allocation| observer.allocated(allocation));
            state.modules.iter().for_each(|module| observer.loaded(module.describe()));
        }
        if let Some(observer) = &mut observer {
            state.running.values().for_each(|progress| observer.dispatch_began(progress.dispatch.describe()));
            state.groups.values().for_each(|group| observer.group_began(group.place.dispatch.id, group.place.number));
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
        let state = self.scheduler().still();
        let waves = state.groups.values().flat_map(|group| group.live().map(move |index| (group, index)));
        waves
            .map(|(group, index)| WaveStatus {
                module: group.place.dispatch.launch.kernel.object.module(),
                threads: group.view(index).used_lanes.count(),
                position: group.place.position(index),
                activity: group.activity(index),
                stack: group.view(index).stack().collect(),
            })
            .collect()
    }

    pub(crate) fn scheduler(&self) -> &Arc<Scheduler> {
        &self.0.0
    }
}
