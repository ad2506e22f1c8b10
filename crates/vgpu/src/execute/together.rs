//! Runs a group as a whole, or many as compiled code, which saves the scheduler's work at every barrier when nobody watches single waves.
//!
//! The waves run in the order that slices would give them, so a schedule doesn't depend on where this is done.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use lanedb_check::Detector;
use smallvec::SmallVec;

use super::{Executor, Group, Outcome, Port, WaveSet};
use crate::amd::{GroupExit, GroupTrace, GroupsExit, Observer};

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
        let size = self.local_size(group);
        let Group { id, slots, shared, ready, clock, .. } = group;
        let (code, mut waves) = (
            id.dispatch.launch.kernel.code(),
            slots.iter_mut().map(|slot| &mut slot.wave).collect::<SmallVec<[_; WaveSet::BITS as usize]>>(),
        );
        *port.clock() = *clock;
        let mut hooks = Hooks::new(id, None, None, skimmer);
        let mut environment =
            self.environment(port, &mut shared[..size], hooks.as_mut().map(|hooks| hooks as &mut dyn Observer));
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

    /// The trace for the whole groups of `group`'s dispatch, which has `dispatched` more.
    pub fn find_group_trace(&self, group: &Group, dispatched: u64) -> Option<Arc<GroupTrace>> {
        let dispatch = &group.id.dispatch;
        dispatch.launch.kernel.code().group_trace(&dispatch.shapes.whole().start, self.local_size(group), dispatched)
    }

    /// Makes that trace from the group with this number, if it is worth it for groups of `length` instructions. `spare` has
    /// ended, and lends its shared memory.
    pub fn compile_groups(
        &mut self,
        port: &mut dyn Port,
        spare: &mut Group,
        number: u64,
        length: u64,
    ) -> Option<Arc<GroupTrace>> {
        let (dispatch, size) = (&*spare.id.dispatch, self.local_size(spare));
        let coordinates = Some(dispatch.coordinates(number)).filter(|&at| dispatch.shapes.is_whole(at))?;
        let mut environment = self.environment(port, &mut spare.shared[..size], None);
        let (code, start) = (dispatch.launch.kernel.code(), &dispatch.shapes.whole().start);
        let compile = || self.interpreter.compile_groups(code, (start, coordinates), length, &mut environment);
        catch_unwind(AssertUnwindSafe(compile)).ok()?
    }

    /// Runs the first of these groups with their trace, for about `budget` instructions at most.
    pub fn run_groups(
        &mut self,
        port: &mut dyn Port,
        (trace, spare): (&GroupTrace, &mut Group),
        numbers: Range<u64>,
        budget: u64,
    ) -> GroupsExit {
        let (dispatch, size) = (&*spare.id.dispatch, self.local_size(spare));
        let groups = numbers.map(|number| dispatch.coordinates(number)).take_while(|&at| dispatch.shapes.is_whole(at));
        let mut environment = self.environment(port, &mut spare.shared[..size], None);
        let exit =
            self.interpreter.run_groups((trace, &dispatch.shapes.whole().start), groups, &mut environment, budget);
        self.steps += exit.retired;
        exit
    }
}
