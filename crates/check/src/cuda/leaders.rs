//! Threads that fence or wait on behalf of their warp.
//!
//! The order that fences and atomics give is kept for whole waves. In CUDA it holds only for the threads that ran them,
//! and for those that meet these at a `_sync` call or a barrier. This keeps the exceptions.

use std::ops::Range;

use lanedb_machine::{LaneMask, Space};

use crate::WaveView;
use crate::access::{Inspection, Stretch};
use crate::publication::Knowledge;
use crate::run::{Group, RunFacts};
use crate::stamp::{Clock, Serial, Stamp};

/// Present in a warp of which only some threads have acquired anything since it last met.
#[derive(Clone, Copy)]
pub struct Informed {
    lanes: LaneMask,
    /// What the others know.
    others: Knowledge,
}

/// The stores that a warp's last fence left out, as other threads made them.
pub struct Unfenced {
    /// The clocks of the fence before it, and its own.
    clocks: Range<Clock>,
    /// The threads that ran it.
    lanes: LaneMask,
    stores: Vec<(Space, Range<u64>)>,
}

/// Notes that a warp's active threads have fenced. The group's clock was `before`.
pub fn note_fence(run: &mut RunFacts, group: &mut Group, wave: &WaveView<'_>, before: Clock) {
    let (serial, state) = (group.serials.start + wave.index as Serial, &mut group.waves[wave.index]);
    state.informed.iter_mut().for_each(|informed| informed.lanes.0 |= wave.active_lanes.0);
    let last = run.unfenced.remove(&serial);
    let (clocks, lanes) = match last {
        _ if group.clock != before => {
            (std::mem::replace(&mut state.fenced_at, group.clock)..group.clock, wave.active_lanes)
        }
        // With no access since the last fence, this one is taken for a part of it.
        Some(last) => (last.clocks, LaneMask(last.lanes.0 | wave.active_lanes.0)),
        None => return,
    };
    let stores = if lanes == wave.used_lanes { Vec::new() } else { state.warp.stores_outside(lanes) };
    if !stores.is_empty() {
        run.unfenced.insert(serial, Unfenced { clocks, lanes, stores });
    }
}

impl Inspection<'_> {
    /// The active threads are about to acquire something.
    pub fn note_acquire(&mut self) {
        let state = &mut self.group.waves[self.wave.index];
        let informed = state.informed.get_or_insert(Informed { lanes: LaneMask(0), others: state.knowledge });
        informed.lanes.0 |= self.wave.active_lanes.0;
        state.informed.take_if(|informed| informed.lanes == self.wave.used_lanes);
    }

    /// For an `earlier` access that is before this warp's: those of `part` that it is not before, and why not.
    pub fn left_out(&mut self, part: Stretch, earlier: Stamp) -> Option<(Stretch, &'static str)> {
        let (ours, theirs) = (&self.world.sites[self.site], &self.world.sites[earlier.site()]);
        // Thrust and CUB are AMD's here, and count on lockstep.
        if ours.stack.trace.blamed > 0 && theirs.stack.trace.blamed > 0 || !self.run.waves.contains(&earlier.wave()) {
            return None;
        }
        let (state, publications) = (&self.group.waves[self.wave.index], &mut self.world.publications);
        let mut holds = |knowledge, clock| publications.holds(knowledge, earlier.wave(), clock);
        if !holds(state.knowledge, earlier.clock()) {
            return None;
        }
        let is_stored =
            |(space, bytes): &(Space, Range<u64>)| *space == self.access.space && bytes.contains(&part.address);
        let fence = self.run.unfenced.get(&earlier.wave()).filter(|fence| {
            fence.clocks.contains(&earlier.clock())
                && !fence.lanes.contains(earlier.lane())
                && fence.stores.iter().any(is_stored)
        });
        if fence.is_some_and(|fence| !theirs.writes_coherently() && !holds(state.knowledge, fence.clocks.end)) {
            return Some((part, ", as another thread of that warp fenced, with no __syncwarp before"));
        }
        let informed = state.informed.filter(|informed| !holds(informed.others, earlier.clock()))?;
        let first = LaneMask(self.lanes_of(part).0 & !informed.lanes.0).first().filter(|_| !self.access.scalar)?;
        Some((Stretch { first, count: 1, ..part }, ", as another thread of this warp waited, with no __syncwarp after"))
    }
}
