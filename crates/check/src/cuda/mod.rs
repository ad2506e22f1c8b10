//! CUDA's rules, where they are stricter than those of the chip that runs it: a warp's threads aren't in lockstep, each
//! must be in the mask that it gives a `_sync` function, and every access is aligned.
//!
//! The instructions show neither masks nor types, so `lanedb nvcc` makes the code [signal](crate::signals) those.

mod absences;
mod leaders;
mod runs;
mod warp;

use lanedb_machine::taint::{Label, Propagation};
use lanedb_machine::{AccessKind, Address, Lane, LaneMask};
use lanedb_target::{AtomicOperation, Finding, FindingKind, Role};

pub use absences::Absences;
pub use leaders::{Informed, Unfenced, note_fence};
pub use runs::keep_apart;
pub use warp::Warp;

use crate::Allocation;
use crate::access::{Inspection, Stretch};
use crate::explain::{self, Spot};
use crate::origins::Source;
use crate::shadow::Effect;
use crate::sites::Class;
use crate::stamp::Stamp;
use warp::Touch;

/// The variable that a code object has if it was compiled from CUDA. The toolchain's `lanedb/warp.h` defines it.
pub const CUDA_SIGNALS: &str = "__lanedb_cuda_signals";

/// CUDA's message for a failed assertion as it is for every thread, with `mark` before the condition.
pub fn without_thread(message: &str, mark: &str) -> Option<String> {
    let (place, rest) = message.split_once(": block: [")?;
    Some(format!("{place}{mark}{}'", rest.split_once("] Assertion ")?.1.rsplit_once('`')?.0))
}

impl Inspection<'_> {
    /// The active lanes call a `_sync` function, each with its own mask.
    pub fn meet(&mut self, mask_of: impl Fn(Lane) -> u32) {
        let (lanes, used, site) = (self.access.lanes, self.wave.used_lanes, self.site);
        self.group.waves[self.wave.index].warp.meet(lanes, used, self.wave.instructions, &mask_of);
        self.group.waves[self.wave.index].informed = None;
        let named = lanes.iter().fold(0, |named, lane| named | u64::from(mask_of(lane)));
        if let Some(owed) = self.group.waves[self.wave.index].absences.meet(site, lanes, LaneMask(named & used.0)) {
            let signal = self.world.report_absences(owed, self.run, self.group, self.wave);
            self.verdict.stop = self.verdict.stop.take().or(signal);
        }
        let party_of = |lane| LaneMask(u64::from(mask_of(lane)) & lanes.0);
        let is_uniform = lanes.iter().all(|lane| party_of(lane) == lanes);
        let dissenter = |lane| party_of(lane).iter().find(|&other| party_of(other) != party_of(lane));
        let is_wrong = |&lane: &Lane| !is_uniform && (!party_of(lane).contains(lane) || dissenter(lane).is_some());
        let wrong: LaneMask = lanes.iter().filter(is_wrong).collect();
        let Some(lane) = wrong.first().filter(|_| self.world.looks_for_bugs(self.run)) else { return };
        let thread = self.thread(lane);
        self.report((FindingKind::BarrierDivergence, 0), wrong, true, |world, _| {
            let culprit =
                lanedb_target::Party { action: "_sync call".into(), ..explain::party(&world.sites[site], thread) };
            let fault = match dissenter(lane).filter(|_| party_of(lane).contains(lane)) {
                Some(other) => format!("and lane {other} with {:#010x}", mask_of(other)),
                None => "which leaves it out".into(),
            };
            let message = format!("lane {lane} calls a _sync function with the mask {:#010x}, {fault}", mask_of(lane));
            Finding::new(FindingKind::BarrierDivergence, message, culprit)
        });
    }

    /// The active lanes have shuffled from outside their mask, and what they load now is to stand for that.
    pub fn mark_undefined(&mut self) {
        let (stack, lanes) = (&self.world.sites[self.site].stack, self.wave.active_lanes);
        if self.world.looks_for_bugs(self.run) {
            let (index, origin) =
                self.group.waves[self.wave.index].origins.entry(stack.id, stack, || Source::AbsentLane);
            origin.lanes.0 |= lanes.0;
            self.verdict.label = Label { propagation: Propagation::Computed, origin: index };
            self.world.marked_bytes.fill(u64::MAX);
        }
    }

    /// Compares an access with those that the other threads of its warp have made since they last met, and keeps it.
    #[inline(never)]
    pub fn check_other_threads(&mut self, allocation: Option<&Allocation>, stretch: Stretch) {
        let (space, site, time) = (self.access.space, self.site, self.wave.instructions);
        let (class, effect) = (self.world.sites[site].class, self.world.sites[site].effect);
        let state = &mut self.group.waves[self.wave.index];
        // A thread can publish to its own warp through a fence and an atomic, as to any other.
        let is_ordering = matches!(self.world.sites[site].stack.trace.role, Role::Atomic { relaxed: false, .. });
        if (state.has_fenced || is_ordering) && matches!(class, Class::Atomic | Class::Poll) {
            return state.warp.clear();
        }
        // The compiler makes a load scalar only if nothing before it in the kernel may have written there.
        if self.access.scalar {
            return;
        }
        // A compare-and-swap that fails writes nothing, and which of them did is not known here.
        let role = self.world.sites[site].stack.trace.role;
        let may_fail = matches!(role, Role::Atomic { operation: AtomicOperation::CompareAndSwap, .. });
        let is_update = self.access.kind == AccessKind::Atomic && !may_fail;
        let touch = Touch { site, lanes: stretch.lanes().0, time, writes: effect.writes(), is_update };
        if state.warp.access_apart(space, stretch, touch) {
            return;
        }
        let mut conflicts = Vec::new();
        for part in stretch.split() {
            let touch = Touch { lanes: part.lanes().0, ..touch };
            let may_repeat = (class, effect) == (Class::Plain, Effect::Write);
            let is_repeat = may_repeat && self.leaves_unchanged(part, part.address..part.address + part.size);
            self.is_suspicious |= is_repeat;
            let warp = &mut self.group.waves[self.wave.index].warp;
            warp.access(
                space,
                part.address..part.address + part.size,
                touch,
                is_repeat,
                &mut |lane, other, earlier| conflicts.push((part, lane, other, earlier)),
            );
        }
        for (part, lane, other, Touch { site: earlier, time: then, .. }) in conflicts {
            let (ours, theirs) = (&self.world.sites[site], &self.world.sites[earlier]);
            // Thrust and CUB are AMD's here, and count on lockstep.
            let are_in_headers = self.run.is_cuda() && ours.stack.trace.blamed > 0 && theirs.stack.trace.blamed > 0;
            if !ours.may_overlap(theirs) && !are_in_headers {
                self.is_suspicious = true;
                let spot = Spot { address: Address::new(space, part.address), allocation };
                let state = &self.group.waves[self.wave.index];
                let clock = if then < state.instructions_at_barrier { 0 } else { self.group.clock };
                let stamp = Stamp::new(self.group.serials.start + self.wave.index as u64, clock, earlier, other);
                self.report_race(Stretch { first: lane, count: 1, ..part }, spot, (stamp, self.thread(other)), true);
            }
        }
    }
}
