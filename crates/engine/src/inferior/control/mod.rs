//! The state of run control in one process.
//!
//! Every stop that a target raises joins one queue. When its turn comes it is checked against the breakpoints as they
//! are then, and either reported or resumed. All-stop mode is the policy of pausing every target at each report.

mod call;
mod queue;
mod signals;
mod step;
mod step_back;

use std::collections::VecDeque;

use lanedb_expr::ContextError;
use lanedb_target::StopReason;
use lanedb_target::{ExitStatus, Motion, Resume, Scope, Signal};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use call::AwaitedCall;
use call::SuspendedStop;
pub(crate) use queue::{QueuedStop, Stage};
pub(crate) use signals::Heed;
pub use step::Movement;
pub(crate) use step::{Arrival, ExpectedResult, Goal, Next, NonLocalExits, Origin, Step};
pub(crate) use step_back::StepBack;

use super::process::Process;
use crate::error::Result;
use crate::ids::{TargetId, ThreadKey};
use crate::settings::SignalTable;

/// Which threads run, and why the others don't.
#[derive(Default)]
pub(crate) struct RunControl {
    pub non_stop: bool,
    /// Whether the user has let the process go. Otherwise every target is paused.
    pub running: bool,
    /// The one thread that scheduler locking lets run.
    pub locked: Option<ThreadKey>,
    /// The target that is in the past. The others wait until it has caught up.
    pub replaying: Option<TargetId>,
    /// The scope that each target was last given.
    scopes: FxHashMap<TargetId, Scope>,
    /// Threads that are held for the user, each with the signal that it is to get.
    pub held: FxHashMap<ThreadKey, Option<Delivery>>,
    /// Those of them that the user has let go, and whose signals [wait for the queue](Process::deliver), each with its
    /// signal and its program counter.
    pub withheld: FxHashMap<ThreadKey, (i32, u64)>,
    /// Stops that have yet to be reported. Their threads are held too.
    pub queue: VecDeque<QueuedStop>,
    pub steps: FxHashMap<ThreadKey, Step>,
    /// Threads on their way to a barrier that a stepping thread waits at.
    pub bound_for_barrier: FxHashSet<ThreadKey>,
    /// The calls that expressions are waiting for, innermost last.
    pub calls: Vec<AwaitedCall>,
    /// The dummy frames of all threads, oldest first.
    pub suspended: Vec<SuspendedStop>,
    /// A thread that stays still while the front end prints its log messages.
    pub logging: Option<ThreadKey>,
    /// How many inlined calls a stopped thread is not shown to have entered, where its stop decided that.
    pub hidden_frames: FxHashMap<ThreadKey, usize>,
    /// Forks that were caught. What becomes of each child is decided when its thread runs on.
    pub forks: Vec<Fork>,
    /// Which of the host's signals the user's settings apply to.
    pub heed: Heed,
    /// The signals that catchpoints are for, one bit each.
    pub caught_signals: u64,
    /// The last signal that was reported.
    pub last_signal: Option<(ThreadKey, Signal)>,
    /// How the process ended, if it did so while it was paused and has yet to be resumed.
    pub exit: Option<ExitStatus>,
}

/// A child that is still, and the thread that made it.
#[derive(Clone, Copy)]
pub(crate) struct Fork {
    pub thread: ThreadKey,
    pub pid: u32,
    pub vfork: bool,
}

/// A signal for a held thread.
#[derive(Clone, Copy)]
pub(crate) enum Delivery {
    /// It stopped with this, and gets it if the user passes such signals.
    Received(i32),
    /// The user sends it.
    Sent(i32),
}

impl RunControl {
    pub fn new(non_stop: bool) -> RunControl {
        RunControl { non_stop, ..RunControl::default() }
    }

    /// Whether the thread is running as far as the user knows.
    pub fn is_running(&self, thread: ThreadKey) -> bool {
        let is_let_go = self.bound_for_barrier.contains(&thread) || self.withheld.contains_key(&thread);
        let held = self.non_stop && self.held.contains_key(&thread) && !is_let_go;
        self.running && !held && self.logging != Some(thread)
    }

    /// Whether the thread's end will be announced and acted on.
    pub fn is_awaited(&self, thread: ThreadKey) -> bool {
        self.steps.contains_key(&thread) || self.bound_for_barrier.contains(&thread) || self.locked == Some(thread)
    }

    /// Whether the target is in the past, where a thread that isn't there may be at another moment.
    pub fn is_replaying(&self, target: TargetId) -> bool {
        self.replaying == Some(target)
    }

    /// The addresses that threads have been sent to.
    pub fn destinations(&self) -> impl Iterator<Item = (ThreadKey, u64)> {
        self.steps.iter().flat_map(|(&thread, step)| step.destinations().map(move |address| (thread, address)))
    }

    /// Forgets the host threads of a program that `survivor` has replaced.
    pub fn keep_only_host_thread(&mut self, survivor: ThreadKey) {
        self.held.retain(|&thread, _| !thread.is_host() || thread == survivor);
        self.queue.retain(|stop| !stop.thread.is_host());
        self.steps.retain(|thread, _| !thread.is_host());
        self.locked = self.locked.map(|_| survivor);
        self.forks.clear();
        self.lose_calls(|_| true, ContextError::CallExeced);
    }

    /// Forgets the holds and stops of a target that has moved to another time.
    pub fn forget_threads_of(&mut self, target: TargetId) {
        self.held.retain(|thread, _| thread.target != target);
        self.queue.retain(|stop| stop.thread.target != target);
        self.hidden_frames.retain(|thread, _| thread.target != target);
    }

    /// Takes those of a thread's stops that are `wanted` out of the queue.
    pub fn take_stops(&mut self, thread: ThreadKey, wanted: impl Fn(&QueuedStop) -> bool) -> Vec<QueuedStop> {
        let mut taken = Vec::new();
        while let Some(index) = self.queue.iter().position(|stop| stop.thread == thread && wanted(stop)) {
            taken.extend(self.queue.remove(index));
        }
        taken
    }

    /// Whether the thread is held at a stop that has yet to be reported.
    pub fn has_queued(&self, thread: ThreadKey) -> bool {
        self.queue.iter().any(|stop| stop.thread == thread)
    }
}

impl Process {
    /// Holds a thread for the user.
    pub fn hold(&mut self, thread: ThreadKey) -> Result {
        self.live_mut(thread.target)?.hold(thread.id)?;
        self.control.held.entry(thread).or_default();
        Ok(())
    }

    /// Releases a thread. One that has ended meanwhile is no failure.
    pub fn resume(&mut self, thread: ThreadKey, resume: Resume) -> Result {
        self.invalidate();
        self.control.hidden_frames.remove(&thread);
        match self.live_mut(thread.target)?.resume(thread.id, resume) {
            Ok(()) | Err(lanedb_target::Error::NoThread) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Releases a thread to do what it was doing.
    pub fn keep_going(&mut self, thread: ThreadKey, signal: Option<i32>) -> Result {
        let return_address = self.control.call_of(thread).map(|call| call.frame.return_address);
        let resume = match self.control.steps.get(&thread) {
            Some(step) => step.resume(),
            None if let Some(address) = return_address => Resume { motion: Motion::To(address), ..Resume::default() },
            // Its end may leave nothing running, which the user must hear of.
            None if self.control.non_stop && self.threads.get_mut().selected.is_some_and(|(key, _)| key == thread) => {
                Resume { motion: Motion::End, ..Resume::default() }
            }
            None => Resume::default(),
        };
        self.resume(thread, Resume { signal, ..resume })
    }

    /// Gives every target the scope that the user's last command calls for.
    pub fn apply_scopes(&mut self) -> Result {
        for target in self.target_ids() {
            let scope = match self.control.locked {
                _ if !self.control.running => Scope::None,
                // A called function runs even while a GPU is in the past.
                Some(thread) if thread.target == target && !self.control.calls.is_empty() => Scope::Only(thread.id),
                _ if self.control.replaying.is_some_and(|past| past != target) => Scope::None,
                None if target.is_host() && self.control.host_delay().is_some() => Scope::None,
                None => Scope::All,
                Some(thread) if thread.target == target => Scope::Only(thread.id),
                Some(_) => Scope::None,
            };
            self.set_scope(target, scope)?;
        }
        Ok(())
    }

    /// Keeps a target's threads still until the events at hand have been served.
    pub fn pause_briefly(&mut self, target: TargetId) -> Result {
        self.set_scope(target, Scope::None)
    }

    pub fn set_scope(&mut self, target: TargetId, scope: Scope) -> Result {
        if self.control.scopes.insert(target, scope).unwrap_or(Scope::None) != scope {
            self.invalidate();
            self.live_mut(target)?.set_scope(scope)?;
        }
        Ok(())
    }

    /// Lets go of those held threads that are `chosen`. One with a stop in the queue goes when that has been served.
    pub fn release_held(&mut self, chosen: impl Fn(ThreadKey) -> bool, signals: &SignalTable) -> Result {
        self.tell_host_of(signals)?;
        let queued: FxHashSet<ThreadKey> = self.control.queue.iter().map(|stop| stop.thread).collect();
        let mut released: Vec<_> = self.control.held.extract_if(|&thread, _| chosen(thread)).collect();
        released.sort_by_key(|&(thread, _)| thread);
        let mut outcome = Ok(());
        for (thread, delivery) in released.into_iter().filter(|(thread, _)| !queued.contains(thread)) {
            let is_passed = |delivery: &Delivery| match *delivery {
                Delivery::Received(signal) => signals.get(signal).pass,
                Delivery::Sent(_) => true,
            };
            if let Err(error) = self.deliver(thread, delivery.filter(is_passed)) {
                self.control.held.insert(thread, None);
                self.control.steps.remove(&thread);
                outcome = Err(error);
            }
        }
        self.control.running |= outcome.is_ok();
        outcome
    }

    /// Hands back the signals that have been taken from threads and lets the GPUs run, before the host is detached.
    pub fn release_for_detach(&mut self, signals: &SignalTable) -> Result {
        for stop in std::mem::take(&mut self.control.queue) {
            let signal = if let StopReason::Signal(signal) = stop.reason { Some(signal.number) } else { None };
            let signal = signal.filter(|&n| self.handling(stop.thread, n, signals).pass);
            self.resume(stop.thread, Resume { signal, ..Resume::default() })?;
        }
        self.release_held(|_| true, signals)?;
        self.target_ids().skip(1).try_for_each(|gpu| self.set_scope(gpu, Scope::All))
    }
}
