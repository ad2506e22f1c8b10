//! Runs a group as a whole, which saves the scheduler's work at every barrier when nobody watches single waves.
//!
//! The waves run in the order that slices would give them, so a schedule doesn't depend on where this is done.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Executor, Group, Outcome, Port};
use crate::amd::{GroupExit, Wave, Waves};

use super::executor::internal_error;
use super::group::Slot;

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

struct Slots<'a> {
    slots: &'a mut [Slot],
    /// The wave that is running, and its count of instructions when its slice began.
    current: (usize, u64),
}

impl Waves for Slots<'_> {
    fn wave(&mut self, index: usize) -> &mut Wave {
        let wave = &mut self.slots[index].wave;
        self.current = (index, wave.retired());
        wave
    }
}

impl Executor<'_> {
    /// Runs a group that [can run together](Group::can_run_together) until it ends, has run `budget` instructions or needs the
    /// scheduler.
    pub fn run_together(&mut self, port: &mut dyn Port, group: &mut Group, budget: u64) -> Option<Interruption> {
        let Group { id, slots, shared, ready, clock, .. } = group;
        let (code, mut waves) = (id.dispatch.launch.kernel.code(), Slots { slots, current: (0, 0) });
        *port.clock() = *clock;
        let mut environment = self.environment(port, id, shared, None);
        let run = || self.interpreter.run_group(code, &mut waves, *ready, &mut environment, [SLICE, budget]);
        let exit = catch_unwind(AssertUnwindSafe(run));
        let (index, retired) = waves.current;
        let broken = |_| GroupExit { ready: *ready, waiting: 0, retired: 0, stopped: Some((index, internal_error())) };
        let exit = exit.unwrap_or_else(broken);
        (group.ready, group.waiting, group.clock) = (exit.ready, exit.waiting, *port.clock());
        self.steps += exit.retired;
        let (_, exit) = exit.stopped?;
        group.next = index + 1;
        let (ran, before) = (group.slots[index].wave.retired() - retired, self.steps);
        let outcome = self.handle(exit, None, port, group, index);
        Some(Interruption { index, steps: ran + (self.steps - before), outcome })
    }
}
