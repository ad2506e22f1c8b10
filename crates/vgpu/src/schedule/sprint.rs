//! Runs a new group as a whole, which saves the scheduler's work at every barrier when nobody watches single waves.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lanedb_amdgcn::{Environment, Exit, GroupExit, Wave, Waves};

use super::group::Slot;
use super::quantum::{QUANTUM, SLICE};
use super::{Executor, Group, Outcome, Port};

struct Slots<'a>(&'a mut [Slot]);

impl Waves for Slots<'_> {
    fn wave(&mut self, index: usize) -> &mut Wave {
        &mut self.0[index].wave
    }
}

impl Executor<'_> {
    /// Runs a group that has just begun until it ends or needs the scheduler. Gives the wave that does, and why.
    pub(super) fn sprint(&mut self, port: &mut dyn Port, group: &mut Group) -> Option<(usize, Outcome)> {
        let Group { place, slots, shared, ready, .. } = group;
        let code = &place.dispatch.launch.kernel.object.code;
        let mut environment = Environment { global: port, local: shared, strict_local: false, observer: None };
        let run = || self.interpreter.run_group(code, &mut Slots(slots), *ready, &mut environment, [SLICE, QUANTUM]);
        let exit = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
            let stopped = Some((0, Exit::Unknown("this kernel (an internal error in lanedb)".into())));
            GroupExit { ready: *ready, waiting: 0, retired: 0, stopped }
        });
        (group.ready, group.waiting) = (exit.ready, exit.waiting);
        self.steps += exit.retired;
        let (index, exit) = exit.stopped?;
        group.next = index + 1;
        Some((index, self.handle(exit, None, port, group, index)?))
    }
}
