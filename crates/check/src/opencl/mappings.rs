//! The parts of buffers that the host has mapped. The device may not write those, nor read what is mapped for writing.

use std::hash::BuildHasher;
use std::ops::Range;

use lanedb_machine::Address;
use lanedb_target::{Finding, FindingKind, Party};
use rustc_hash::FxBuildHasher;

use crate::access::{Inspection, Stretch};
use crate::explain::{self, Explainer, Spot};
use crate::{Allocation, Bytes, Detector, HostCall};

#[derive(Default)]
pub struct Mappings(Vec<Mapping>);

#[derive(Clone)]
struct Mapping {
    bytes: Range<u64>,
    writes: bool,
    callers: Vec<u64>,
}

impl Mappings {
    /// A mapping that forbids an access, and the first byte that they share.
    #[inline]
    fn conflict(&self, bytes: Range<u64>, writes: bool) -> Option<(Mapping, u64)> {
        let forbids = |it: &&Mapping| (writes || it.writes) && it.bytes.start < bytes.end && bytes.start < it.bytes.end;
        self.0.iter().find(forbids).map(|it| (it.clone(), it.bytes.start.max(bytes.start)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Forgets those of an allocation that was freed.
    pub fn forget(&mut self, allocation: &Allocation) {
        self.0.retain(|it| !allocation.range().contains(&it.bytes.start));
    }
}

impl Mapping {
    fn race(&self, explainer: Explainer<'_>, culprit: Party, spot: Spot<'_>) -> Finding {
        let action = format!("mapping for {}", if self.writes { "writing" } else { "reading" });
        let other = Party { action, thread: None, trace: explainer.call(&self.callers).unwrap_or_default().into() };
        let place = explainer.spot(spot);
        let message =
            format!("{}, {place}, before the host has ended its {} at {}", culprit.action, other.action, other.trace);
        explainer.about(spot, Finding { other: Some(other), ..Finding::new(FindingKind::Race, message, culprit) })
    }
}

impl Detector {
    /// A queue reaches the start of a mapping.
    pub fn mapping_began(&mut self, call: &HostCall, bytes: Range<u64>, writes: bool) {
        self.world.mappings.0.push(Mapping { bytes, writes, callers: call.callers.clone() });
    }

    /// A queue reaches its end.
    pub fn mapping_ended(&mut self, bytes: Range<u64>, writes: bool) {
        let all = &mut self.world.mappings.0;
        all.iter().position(|it| (&it.bytes, it.writes) == (&bytes, writes)).map(|index| all.swap_remove(index));
    }

    /// Reports one side of a copy or a fill if a mapping forbids it.
    pub(crate) fn check_against_mappings(&mut self, call: &HostCall, bytes: Range<u64>, writes: bool) {
        let world = &self.world;
        let is_judged = world.options.bugs && world.options.kernels.is_empty() && call.queue.is_some();
        let Some((mapping, address)) = world.mappings.conflict(bytes.clone(), writes).filter(|_| is_judged) else {
            return;
        };
        let allocation = self.buffers.find(address).map(|tracked| &*tracked.allocation);
        let [ours, theirs] = [&call.callers, &mapping.callers].map(|callers| FxBuildHasher.hash_one(callers));
        world.report_many((FindingKind::Race, ours, theirs), 1, false, || {
            let (explainer, verb) = (world.explainer(), if writes { "copy or fill to" } else { "copy from" });
            let trace = explainer.call(&call.callers).unwrap_or_default().into();
            let culprit = Party { action: format!("{verb} {}", Bytes(bytes.end - bytes.start)), thread: None, trace };
            mapping.race(explainer, culprit, Spot { address: Address::global(address), allocation })
        });
    }
}

impl Inspection<'_> {
    /// Reports a kernel's access if a mapping forbids it.
    #[inline]
    pub fn check_against_mappings(&mut self, allocation: &Allocation, stretch: Stretch) {
        let (site, bytes) = (self.site, stretch.address..stretch.address + stretch.length());
        let writes = self.world.sites[site].effect.writes();
        let Some((mapping, address)) = self.world.mappings.conflict(bytes, writes) else { return };
        let lanes = self.culprits(stretch.at(address));
        let Some(thread) = lanes.first().map(|lane| self.thread(lane)) else { return };
        let spot = Spot { address: Address::global(address), allocation: Some(allocation) };
        self.report((FindingKind::Race, FxBuildHasher.hash_one(&mapping.callers)), lanes, false, |world, explainer| {
            mapping.race(explainer, explain::party(&world.sites[site], thread), spot)
        });
    }
}
