//! Lets the thread that submits a small launch run it, which takes less time than waking a worker does.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::turn::Workspace;
use super::{Scheduler, State, worker};
use crate::Launch;

/// The most waves of a launch that may be small.
const MOST_WAVES: u64 = 16;
/// A kernel that has once run more instructions than this is the workers' from then on, who can run several at a time.
const MOST_STEPS: u64 = 1 << 12;
/// After so many turns the workers take over, so that the thread's own work doesn't wait long.
const MOST_TURNS: u32 = 1 << 10;

/// What the scheduler knows of its assistant.
#[derive(Default)]
pub(super) struct Assistance {
    /// Whether it is about to run all that there is, so that no worker is to be woken.
    pub is_coming: bool,
    /// By the addresses of their descriptors.
    long_kernels: FxHashSet<u64>,
}

impl Assistance {
    /// Leaves everything to the workers, unless the launch is small. One that prints may have to wait for its reader.
    pub fn consider(&mut self, launch: &Launch) {
        let kernel = &launch.kernel;
        self.is_coming &= launch.groups().saturating_mul(launch.waves_per_group()) <= MOST_WAVES
            && !self.long_kernels.contains(&kernel.descriptor_address)
            && !kernel.may_print();
    }
}

/// A thread that is no worker, but takes turns as one.
pub(crate) struct Assistant {
    scheduler: Arc<Scheduler>,
    workspace: Workspace,
}

impl State {
    fn is_at_rest(&self) -> bool {
        self.running.is_empty() && self.ready_queues.is_empty() && self.finished.is_empty()
    }
}

impl Assistant {
    pub fn new(scheduler: Arc<Scheduler>) -> Assistant {
        Assistant { scheduler, workspace: Workspace::default() }
    }

    /// Promises to [work](Assistant::work) soon, if the GPU has nothing to do now. The thread must not wait for a kernel
    /// before then.
    pub fn stand_by(&self) {
        let mut state = self.scheduler.lock();
        state.threads.assistance.is_coming = state.is_at_rest() && !state.is_serial();
    }

    /// Runs what has been submitted since, for as long as it is small. The thread must hold no lock that a completion takes.
    pub fn work(&mut self) {
        let (mut state, mut spent) = (self.scheduler.lock(), (0, 0));
        for _ in 0..MOST_TURNS {
            while let Some(progress) = state.threads.assistance.is_coming.then(|| state.finished.pop_front()).flatten()
            {
                state = worker::complete(state, progress);
            }
            let Some(turn) = state.threads.assistance.is_coming.then(|| state.next_turn(0)).flatten() else { break };
            let (id, kernel) = (turn.dispatch.id, turn.dispatch.launch.kernel.descriptor_address);
            let steps;
            (state, steps) = worker::take_turn(state, turn, &mut self.workspace);
            spent = (id, steps + if spent.0 == id { spent.1 } else { 0 });
            if spent.1 > MOST_STEPS {
                state.threads.assistance.long_kernels.insert(kernel);
                break;
            }
        }
        state.threads.assistance.is_coming = false;
    }
}
