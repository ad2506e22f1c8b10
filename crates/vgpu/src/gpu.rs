use std::num::NonZeroUsize;
use std::sync::Arc;

use lanedb_target::{Activity, WavePosition};

use crate::debug::Debugger;
use crate::schedule::Scheduler;
use crate::{Context, Dispatch, Observer, Program, Result, VirtualTarget};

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

/// A wave that has begun and not ended.
#[derive(Clone, Debug)]
pub struct WaveStatus {
    /// Its dispatch.
    pub dispatch: Arc<Dispatch>,
    /// Where it is in its grid.
    pub position: WavePosition,
    /// What it is doing.
    pub activity: Activity,
    /// Its program counter, and then the return address of each call that led there.
    pub stack: Vec<u64>,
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
    pub fn set_observer(&self, mut observer: Option<Box<dyn Observer>>) -> Option<Box<dyn Observer>> {
        let mut state = self.scheduler().still();
        if let (Some(observer), Some(client)) = (&mut observer, &state.client) {
            client.memory.allocations().iter().for_each(|allocation| observer.allocated(allocation));
            state.modules.iter().for_each(|module| observer.loaded(module));
        }
        for dispatch in state.running.values().map(|progress| &progress.dispatch) {
            dispatch.set_observed(observer.as_mut().is_some_and(|observer| observer.dispatch_began(dispatch)));
        }
        if let Some(observer) = &mut observer {
            let places = state.groups.values().map(|group| &group.place).filter(|place| place.dispatch.is_observed());
            places.for_each(|place| observer.group_began(&place.dispatch, place.number));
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
                dispatch: group.place.dispatch.clone(),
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
