//! Races between the lanes of one wave.
//!
//! Lanes run in lockstep, so one lane's access happens before another's if there is a moment between the two at which
//! both lanes are active. There is none between the two sides of a divergent branch, which the compiler runs in either
//! order. So a wave keeps the accesses that it makes with some lanes off, until its lanes have reconverged.

use lanedb_machine::{Address, Lane, LaneMask, Space};

use crate::access::{Inspection, Stretch};
use crate::detector::{Detector, group_of};
use crate::explain::Spot;
use crate::shadow::Effect;
use crate::sites::SiteId;
use crate::stamp::{Serial, Stamp};
use crate::{Allocation, WaveView};

/// The most bytes that a [`Span`] has: all that the lanes of one instruction can access.
const LONGEST: u64 = 16 * LaneMask::WIDTH as u64;

/// A list of spans is first sorted and merged when it has this many.
const MANY: usize = 256;

/// Set in the addresses of shared memory, to keep them apart from global ones.
const SHARED: u64 = 1 << 63;

/// The accesses of one wave that don't yet happen before all its lanes' next ones.
#[derive(Default)]
pub struct Divergent {
    /// No two have the same lanes.
    sides: Vec<Side>,
    /// Emptied, and kept for their memory.
    spare: Vec<Side>,
}

#[derive(Default)]
struct Side {
    /// The lanes that have been active together with those that made the accesses, since then.
    lanes: u64,
    reads: Spans,
    writes: Spans,
}

#[derive(Default)]
struct Spans {
    all: Vec<Span>,
    /// How many of the first are in order.
    sorted: usize,
}

/// Bytes that one site accessed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: u64,
    site: SiteId,
    lane: u8,
    /// The bytes of each lane from `lane` on, or 0 if all are that lane's.
    step: u8,
    length: u16,
}

impl Span {
    fn end(&self) -> u64 {
        self.start + u64::from(self.length)
    }

    fn lane_at(&self, address: u64) -> Lane {
        Lane::from(self.lane) + (address - self.start).checked_div(self.step.into()).unwrap_or(0) as Lane
    }

    /// Takes in a span that starts no lower, if it is the same, or the same lane's next bytes.
    fn absorb(&mut self, next: &Span) -> bool {
        let length = self.end().max(next.end()) - self.start;
        let continues = (self.site, self.lane, self.step, next.step) == (next.site, next.lane, 0, 0)
            && (self.start..=self.end()).contains(&next.start)
            && length <= LONGEST;
        if continues {
            self.length = length as u16;
        }
        continues || self == next
    }
}

impl Spans {
    #[inline]
    fn push(&mut self, span: Span) {
        if !self.all[self.sorted..].last_mut().is_some_and(|last| last.absorb(&span)) {
            self.all.push(span);
            self.bound();
        }
    }

    /// Keeps its length in proportion to the bytes that were accessed, however often they were.
    #[inline]
    fn bound(&mut self) {
        if self.all.len() >= MANY.max(2 * self.sorted) {
            self.sort();
        }
    }

    fn sort(&mut self) {
        if self.sorted < self.all.len() {
            self.all.sort();
            self.all.dedup_by(|next, last| last.absorb(next));
            self.sorted = self.all.len();
        }
    }

    fn overlapping(&mut self, span: Span) -> impl Iterator<Item = Span> {
        self.sort();
        let first = self.all.partition_point(|earlier| earlier.start + LONGEST <= span.start);
        let near = self.all[first..].iter().take_while(move |earlier| earlier.start < span.end());
        near.filter(move |earlier| earlier.end() > span.start).copied()
    }

    fn take_all(&mut self, other: &mut Spans) {
        if self.all.len() < other.all.len() {
            std::mem::swap(self, other);
        }
        self.all.append(&mut other.all);
        self.bound();
    }
}

impl Divergent {
    /// The lanes `active` are together, in a wave whose threads are in the lanes `used`.
    fn reconverge(&mut self, active: LaneMask, used: LaneMask) {
        for index in (0..self.sides.len()).rev() {
            let lanes = self.sides[index].lanes;
            if lanes & active.0 == 0 || active.0 & !lanes == 0 {
                continue;
            }
            let lanes = lanes | active.0;
            match self.sides.iter().position(|side| side.lanes == lanes) {
                None if used.0 & !lanes != 0 => self.sides[index].lanes = lanes,
                same => {
                    let mut side = std::mem::take(&mut self.sides[index]);
                    if let Some(same) = same.map(|same| &mut self.sides[same]) {
                        same.reads.take_all(&mut side.reads);
                        same.writes.take_all(&mut side.writes);
                    }
                    self.sides.swap_remove(index);
                    self.spare.push(side);
                }
            }
        }
    }

    /// All the wave's lanes have been together.
    #[inline]
    pub fn clear(&mut self) {
        if !self.sides.is_empty() {
            self.spare.append(&mut self.sides);
        }
    }

    fn side(&mut self, lanes: LaneMask) -> &mut Side {
        let index = self.sides.iter().rposition(|side| side.lanes == lanes.0).unwrap_or_else(|| {
            let mut side = self.spare.pop().unwrap_or_default();
            side.lanes = lanes.0;
            for spans in [&mut side.reads, &mut side.writes] {
                spans.all.clear();
                spans.sorted = 0;
            }
            self.sides.push(side);
            self.sides.len() - 1
        });
        &mut self.sides[index]
    }
}

impl Detector {
    /// A wave's active lanes have come together, at the end of a branch or a loop.
    pub fn reconverged(&mut self, wave: &WaveView<'_>) {
        if let Some((_, group)) = group_of(&mut self.runs, wave.dispatch, wave.group) {
            group.waves[wave.index].divergent.reconverge(wave.active_lanes, wave.used_lanes);
        }
    }
}

impl Inspection<'_> {
    /// Compares an access with those of the other sides of the branches that its wave is in, and keeps it.
    #[inline(never)]
    pub fn check_other_sides(&mut self, allocation: Option<&Allocation>, stretch: Stretch, lane: Lane) {
        let (active, used, site) = (self.wave.active_lanes, self.wave.used_lanes, self.site);
        let (space, effect) = (self.access.space, self.world.sites[site].effect);
        let divergent = &mut self.group.waves[self.wave.index].divergent;
        divergent.reconverge(active, used);
        let start = stretch.address | if space == Space::Local { SHARED } else { 0 };
        let step = if stretch.is_uniform { 0 } else { stretch.size as u8 };
        let span = Span { start, site, lane: lane as u8, step, length: stretch.length() as u16 };
        let mut conflicts = Vec::new();
        for side in divergent.sides.iter_mut().filter(|side| side.lanes & active.0 == 0) {
            conflicts.extend(side.writes.overlapping(span));
            if effect.writes() {
                conflicts.extend(side.reads.overlapping(span));
            }
        }
        let side = divergent.side(active);
        if effect.writes() { &mut side.writes } else { &mut side.reads }.push(span);

        for earlier in conflicts {
            self.is_suspicious = true;
            let (ours, theirs) = (&self.world.sites[site], &self.world.sites[earlier.site]);
            let common = (span.start.max(earlier.start) & !SHARED)..(span.end().min(earlier.end()) & !SHARED);
            let (may_overlap, are_stores) =
                (ours.may_overlap(theirs), [ours.effect, theirs.effect] == [Effect::Write; 2]);
            for part in stretch.split().filter(|_| !may_overlap) {
                let bytes = part.address.max(common.start)..(part.address + part.size).min(common.end);
                if bytes.is_empty() || (are_stores && self.leaves_unchanged(part, bytes.clone())) {
                    continue;
                }
                let other = earlier.lane_at(bytes.start | (start & SHARED));
                let spot = Spot { address: Address::new(space, bytes.start), allocation };
                let serial = self.group.serials.start + self.wave.index as Serial;
                let stamp = Stamp::new(serial, self.group.clock, earlier.site, other);
                self.report_race(part, spot, (stamp, self.thread(other)), true);
            }
        }
    }
}
