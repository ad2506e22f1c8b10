//! Run control.
//!
//! Every stop that a target raises joins one queue. When its turn comes it is checked against the breakpoints as they
//! are then, and either reported or resumed. All-stop mode is the policy of pausing every target at each report.

mod barrier;
mod events;
mod movement;
mod queue;
mod resume;
mod retrace;
mod reverse;
mod step;

use std::collections::VecDeque;

use lanedb_target::{Motion, Resume, Scope};
use rustc_hash::{FxHashMap, FxHashSet};

pub use events::Wakeup;
pub use movement::Movement;

use crate::Result;
use crate::process::{Process, TargetId, ThreadKey};
use queue::QueuedStop;
use step::Step;

/// Which threads run, and why the others don't.
#[derive(Default)]
pub(crate) struct RunControl {
    non_stop: bool,
    /// Whether the user has let the process go. Otherwise every target is paused.
    running: bool,
    /// The one thread that scheduler locking lets run.
    locked: Option<ThreadKey>,
    /// The target that is in the past. The others wait until it has caught up.
    replaying: Option<TargetId>,
    /// The scope that each target was last given.
    scopes: FxHashMap<TargetId, Scope>,
    /// Threads that are held for the user, each with the signal that it is to get.
    held: FxHashMap<ThreadKey, Option<Delivery>>,
    /// Stops that have yet to be reported. Their threads are held too.
    queue: VecDeque<QueuedStop>,
    steps: FxHashMap<ThreadKey, Step>,
    /// Threads on their way to a barrier that a stepping thread waits at.
    escorts: FxHashSet<ThreadKey>,
    /// A thread that stays still while the front end prints its log messages.
    logging: Option<ThreadKey>,
    /// How many inlined calls a stopped thread is not shown to have entered, where its stop decided that.
    pub hidden_frames: FxHashMap<ThreadKey, usize>,
}

/// A signal for a held thread.
#[derive(Clone, Copy)]
enum Delivery {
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
        let held = self.non_stop && self.held.contains_key(&thread) && !self.escorts.contains(&thread);
        self.running && !held && self.logging != Some(thread)
    }

    /// Whether the thread's end will be announced and acted on.
    pub fn is_awaited(&self, thread: ThreadKey) -> bool {
        self.steps.contains_key(&thread) || self.escorts.contains(&thread) || self.locked == Some(thread)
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
    }

    /// Forgets the holds and stops of a target that has moved to another time.
    fn forget_threads_of(&mut self, target: TargetId) {
        self.held.retain(|thread, _| thread.target != target);
        self.queue.retain(|stop| stop.thread.target != target);
        self.hidden_frames.retain(|thread, _| thread.target != target);
    }

    /// Whether the thread is held at a stop that has yet to be reported.
    fn has_queued(&self, thread: ThreadKey) -> bool {
        self.queue.iter().any(|stop| stop.thread == thread)
    }
}

impl Process {
    /// Holds a thread for the user.
    pub fn hold(&mut self, thread: ThreadKey) -> Result {
        self.target_mut(thread.target).hold(thread.id)?;
        self.control.held.entry(thread).or_default();
        Ok(())
    }

    /// Releases a thread. One that has ended meanwhile is no failure.
    fn resume(&mut self, thread: ThreadKey, resume: Resume) -> Result {
        self.invalidate();
        self.control.hidden_frames.remove(&thread);
        match self.target_mut(thread.target).resume(thread.id, resume) {
            Ok(()) | Err(lanedb_target::Error::NoThread) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Releases a thread to do what it was doing.
    fn carry_on(&mut self, thread: ThreadKey, signal: Option<i32>) -> Result {
        let resume = match self.control.steps.get(&thread) {
            Some(step) => step.resume(),
            // Its end may leave nothing running, which the user must hear of.
            None if self.control.non_stop && self.threads.get_mut().selected.is_some_and(|(key, _)| key == thread) => {
                Resume { motion: Motion::End, ..Resume::default() }
            }
            None => Resume::default(),
        };
        self.resume(thread, Resume { signal, ..resume })
    }

    /// Gives every target the scope that the user's last command calls for.
    fn apply_scopes(&mut self) -> Result {
        for target in self.target_ids() {
            let scope = match self.control.locked {
                _ if !self.control.running || self.control.replaying.is_some_and(|past| past != target) => Scope::None,
                None if target == TargetId::HOST && self.control.host_delay().is_some() => Scope::None,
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

    fn set_scope(&mut self, target: TargetId, scope: Scope) -> Result {
        if self.control.scopes.insert(target, scope).unwrap_or(Scope::None) != scope {
            self.invalidate();
            self.target_mut(target).set_scope(scope)?;
        }
        Ok(())
    }
}
