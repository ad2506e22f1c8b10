//! Runs dispatches on worker threads.
//!
//! The unit of work is a *turn*: a worker takes one group, or a run of groups that haven't begun, out of the shared
//! [`State`], runs it with no lock held, and gives back what is left. A group normally ends within its first turn, so
//! a grid of any size keeps one group a worker in memory. One that doesn't is parked, and takes turns with the other
//! parked groups and with new ones, up to the number that may be resident.

mod ahead;
mod assistant;
mod debugger;
mod options;
mod order;
mod port;
mod progress;
mod quantum;
mod queue;
mod random;
mod recorder;
mod runner;
mod scout;
mod state;
mod tools;
mod turn;
mod worker;

use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) use assistant::Assistant;
pub(crate) use debugger::Debugger;
pub use options::{Options, Schedule};
pub use progress::Completion;
pub(crate) use queue::Queue;
pub(crate) use recorder::{NewRecorder, Recorder};
pub(crate) use state::State;

use crate::lock;

/// What the workers and everyone else share.
pub(crate) struct Scheduler {
    pub agents: u32,
    pub device: crate::DeviceChoice,
    most_workers: usize,
    state: Mutex<State>,
    /// Idle workers sleep on this.
    work: Condvar,
    /// Those who want the GPU paused sleep on this.
    no_turns: Condvar,
    /// Asks the turns that are running to end soon.
    attention: AtomicBool,
}

impl Scheduler {
    pub fn new(options: &Options, debugger: Option<Debugger>) -> Arc<Scheduler> {
        let workers = options.workers.or_else(|| std::thread::available_parallelism().ok());
        Arc::new(Scheduler {
            agents: options.agents,
            device: options.device,
            most_workers: workers.map_or(1, NonZeroUsize::get),
            state: Mutex::new(State::new(options.schedule, debugger)),
            work: Condvar::new(),
            no_turns: Condvar::new(),
            attention: AtomicBool::new(false),
        })
    }

    /// The state, less the groups and tools that running turns have taken out of it.
    pub fn lock(self: &Arc<Self>) -> Locked<'_> {
        Locked { scheduler: self, state: Some(lock(&self.state)) }
    }

    /// The whole state, with no wave running for as long as it is held.
    pub fn paused(self: &Arc<Self>) -> Locked<'_> {
        self.lock().paused()
    }

    pub fn shut_down(&self) {
        lock(&self.state).threads.is_shut_down = true;
        self.work.notify_all();
    }
}

/// Counts of the threads that use the scheduler.
#[derive(Default)]
struct Threads {
    workers: usize,
    /// Workers that are asleep.
    idle: usize,
    /// Turns that are running.
    turns: usize,
    /// Threads that wait for those to end. No turn starts meanwhile.
    pausers: usize,
    /// Completions that are being called.
    completions: usize,
    assistance: assistant::Assistance,
    is_shut_down: bool,
}

/// The scheduler's lock. Releasing it wakes a worker if there is work.
pub(crate) struct Locked<'a> {
    scheduler: &'a Arc<Scheduler>,
    /// Empty only while a condition variable has the guard.
    state: Option<MutexGuard<'a, State>>,
}

impl<'a> Locked<'a> {
    /// Waits until no turn is running.
    pub fn paused(mut self) -> Locked<'a> {
        let scheduler = self.scheduler;
        self.threads.pausers += 1;
        while self.threads.turns > 0 {
            scheduler.attention.store(true, Ordering::Relaxed);
            self.wait(&scheduler.no_turns, None);
        }
        self.threads.pausers -= 1;
        scheduler.attention.store(false, Ordering::Relaxed);
        self
    }

    fn wait(&mut self, condition: &Condvar, limit: Option<Duration>) {
        self.state = self.state.take().map(|state| match limit {
            Some(limit) => condition.wait_timeout(state, limit).unwrap_or_else(PoisonError::into_inner).0,
            None => condition.wait(state).unwrap_or_else(PoisonError::into_inner),
        });
    }
}

impl Deref for Locked<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("the lock is held")
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("the lock is held")
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if self.threads.assistance.is_coming || !self.needs_worker() {
            return;
        }
        if self.threads.idle > 0 {
            self.state = None;
            self.scheduler.work.notify_one();
        } else if self.threads.workers < self.scheduler.most_workers && worker::spawn(self.scheduler.clone()).is_ok() {
            self.threads.workers += 1;
        }
    }
}
