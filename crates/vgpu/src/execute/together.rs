//! Runs a group as a whole, which saves the scheduler's work at every barrier when nobody watches single waves.
//!
//! The waves run in the order that slices would give them, so a schedule doesn't depend on where this is done.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lanedb_check::Detector;
use smallvec::SmallVec;

use super::{Executor, Group, Outcome, Port, WaveSet};
use crate::amd::{GroupExit, Observer};

use super::executor::internal_error;
use super::hooks::Hooks;

/// How many instructions a wave runs before the next of its group does.
pub(crate) const SLICE: u64 = 4096;

/// The wave that needs the scheduler.
pub(crate) struct Interruption {
    pub index: usize,
    /// How much of its slice it has used.
    pub steps: u64,
    /// `None` if the slice goes on.
    pub outcome: Option<Outcome>,
}

impl Executor<'_> {
    /// Runs a group that [can run together](Group::can_run_together) until it ends, has run `budget` instructions or needs the
    /// scheduler, as a wave does that has run a whole `slice`.
    pub fn run_together(
        &mut self,
        port: &mut dyn Port,
        skimmer: Option<&mut Detector>,
        group: &mut Group,
        [slice, budget]: [u64; 2],
    ) -> Option<Interruption> {
        let Group { id, slots, shared, ready, clock, .. } = group;
        let (code, mut waves) = (
            id.dispatch.launch.kernel.code(),
            slots.iter_mut().map(|slot| &mut slot.wave).collect::<SmallVec<[_; WaveSet::BITS as usize]>>(),
        );
        *port.clock() = *clock;
        let mut hooks = Hooks::new(id, None, None, skimmer);
        let mut environment =
            self.environment(port, id, shared, hooks.as_mut().map(|hooks| hooks as &mut dyn Observer));
        let run = || self.interpreter.run_group(code, &mut waves, *ready, &mut environment, [slice, budget]);
        let exit = catch_unwind(AssertUnwindSafe(run));
        drop(waves);
        let index = ready.trailing_zeros() as usize;
        let broken = |_| GroupExit {
            ready: *ready,
            waiting: 0,
            retired: 0,
            last_retired: 0,
            stopped: Some((index, internal_error())),
        };
        let exit = exit.unwrap_or_else(broken);
        (group.ready, group.waiting, group.clock) = (exit.ready, exit.waiting, *port.clock());
        self.steps += exit.retired;
        let (ran, (index, exit)) = (exit.last_retired, exit.stopped?);
        group.next = index + 1;
        let before = self.steps;
        let outcome = self.handle(exit, None, port, group, index);
        Some(Interruption { index, steps: ran + (self.steps - before), outcome })
    }
}
