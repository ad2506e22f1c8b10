//! Decides which conflicting accesses are races.

use std::ops::Range;

use lanedb_machine::{Address, Lane, Space};
use lanedb_target::{FindingKind, GridThread};

use crate::access::{Inspection, Stretch};
use crate::explain::{self, Spot};
use crate::host::streams::{Moment, PastDispatch};
use crate::publication::{Channel, Location};
use crate::shadow::{Conflict, Effect, Shadow, Touch};
use crate::sites::{Class, Sites};
use crate::stamp::{CLOCK_LIMIT, Horizon, Serial, Stamp};
use crate::{AccessKind, Allocation};

/// The widest store that a lane makes.
const WIDEST: usize = 16;

impl Inspection<'_> {
    #[inline(always)]
    pub fn check_races(
        &mut self,
        shadow: &mut Shadow,
        allocation: Option<&Allocation>,
        stretch: Stretch,
        bytes: Range<u64>,
    ) {
        let site = &self.world.sites[self.site];
        let (effect, base) = (site.effect, stretch.address - bytes.start);
        let floor = if allocation.is_some() { self.run.floor } else { Serial::MAX };
        let horizon = self.group.horizon(self.wave.index, floor);
        let lane = if self.access.scalar { self.wave.active_lanes.first().unwrap_or(0) } else { stretch.first };
        let is_remembered = self.group.clock < CLOCK_LIMIT && self.site != Sites::SPARE;
        let stamp = is_remembered.then(|| Stamp::new(horizon.wave, self.group.clock, self.site, lane));
        self.group.waves[self.wave.index].is_covered &= matches!(site.class, Class::Atomic | Class::Poll);

        let mut conflicts = std::mem::take(&mut self.world.conflicts);
        let unchanged = |cell: Range<u64>| self.leaves_unchanged(stretch, base + cell.start..base + cell.end);
        shadow.access(&Touch { bytes, lane_size: stretch.size, effect, stamp }, &horizon, &unchanged, &mut conflicts);
        self.is_suspicious |= !conflicts.is_empty();
        for Conflict { offset, earlier } in conflicts.drain(..) {
            self.judge(stretch.at(base + offset), self.spot(base + offset, allocation), earlier, &horizon);
        }
        self.world.conflicts = conflicts;

        if effect == Effect::Write && stretch.is_uniform && stretch.count > 1 {
            for lane in stretch.lanes().iter().skip(1) {
                let part = Stretch { first: lane, count: 1, ..stretch };
                self.judge_twins(part, stretch.first, self.spot(stretch.address, allocation));
            }
        }
        if let Some(allocation) = allocation.filter(|it| self.run.meets_transfers || it.kind.is_host_visible()) {
            self.check_against_host(allocation, stretch);
        }
    }

    fn spot<'a>(&self, address: u64, allocation: Option<&'a Allocation>) -> Spot<'a> {
        Spot { address: Address::new(self.access.space, address), allocation }
    }

    /// Whether this store puts in `addresses`, which are one lane's, the bytes that are there.
    fn leaves_unchanged(&self, stretch: Stretch, addresses: Range<u64>) -> bool {
        let (part, length) = (stretch.at(addresses.start), (addresses.end - addresses.start) as usize);
        let mut buffer = [0; WIDEST];
        let old = match self.access.space {
            Space::Local => self.access.local.get(addresses.start as usize..addresses.end as usize),
            _ => self.run.dispatch.memory.load(addresses.start, &mut buffer[..length]).then(|| &buffer[..length]),
        };
        let new = self.access.stored_bytes(part.first).skip((addresses.start - part.address) as usize).take(length);
        old.is_some_and(|old| new.eq(old.iter().copied()))
    }

    #[inline(never)]
    fn judge(&mut self, part: Stretch, spot: Spot<'_>, earlier: Stamp, horizon: &Horizon) {
        if earlier.wave() == horizon.wave {
            return self.judge_twins(part, earlier.lane(), spot);
        }
        let (ours, theirs) = (&self.world.sites[self.site], &self.world.sites[earlier.site()]);
        if ours.class.may_overlap(theirs.class) || ours.seeds(theirs) || theirs.seeds(ours) {
            if theirs.class == Class::Flag && self.access.kind != AccessKind::Store {
                self.acquire(Location::StoresOf(earlier.wave()));
            }
            return;
        }
        // An atomic that follows a fence is published with what the fence covered: by its own location, if no other.
        let is_publisher = theirs.class != Class::Plain && (theirs.shape.after_fence || theirs.release.is_some());
        let clock = if is_publisher && theirs.class != Class::Flag { 0 } else { earlier.clock() };
        let Some(past) = self.world.streams.dispatch_of(earlier.wave()) else { return };
        let is_streamed = past.dispatch.id != self.run.dispatch.id
            && self.world.streams.is_before(Moment::Operation(past.end), Some(self.run.dispatch.queue));
        let state = &mut self.group.waves[self.wave.index];
        if !is_streamed && !self.world.publications.holds(state.knowledge, &mut state.search, earlier.wave(), clock) {
            let other = thread_of(past, earlier);
            self.report_race(part, spot, (earlier, other), horizon.group.contains(&earlier.wave()));
        }
    }

    /// Lanes of one instruction that store different values in one place race, as any of them may win.
    fn judge_twins(&mut self, part: Stretch, other: Lane, spot: Spot<'_>) {
        let access = self.access;
        if access.lanes.contains(other)
            && access.addresses[other as usize] == part.address
            && !access.stored_bytes(other).eq(access.stored_bytes(part.first))
        {
            self.report_race(part, spot, (Stamp::new(0, 0, self.site, other), self.thread(other)), true);
        }
    }

    fn report_race(
        &mut self,
        part: Stretch,
        spot: Spot<'_>,
        (earlier, other): (Stamp, GridThread),
        within_group: bool,
    ) {
        let lanes = self.culprits(part);
        let Some(thread) = lanes.first().map(|lane| self.thread(lane)) else { return };
        let (site, other_place) = (self.site, self.world.sites[earlier.site()].stack.id);
        self.report((FindingKind::Race, other_place), lanes, within_group, |world, explainer| {
            let sites = &world.sites;
            explainer.race(explain::party(&sites[site], thread), explain::party(&sites[earlier.site()], other), spot)
        });
    }

    /// Hands knowledge to, and takes it from, the locations of an access that isn't plain.
    pub fn synchronize(&mut self, stretch: Stretch) {
        let site = &self.world.sites[self.site];
        let (class, effect, index) = (site.class, site.effect, self.wave.index);
        if let Some(scope) = site.release {
            self.group.fence(index, scope, &mut self.world.publications);
        }
        let is_idle = self.world.publications.is_empty() && self.group.waves[index].has_nothing_to_publish();
        match class {
            Class::Flag => self.release(Location::StoresOf(self.group.serials.start + index as Serial)),
            Class::Atomic | Class::Poll if !is_idle => {
                for address in (stretch.address..stretch.address + stretch.length()).step_by(stretch.size as usize) {
                    let is_shared = self.access.space == Space::Local;
                    let location = if is_shared { Location::Shared(address) } else { Location::Global(address) };
                    if self.access.kind != AccessKind::Store {
                        self.acquire(location);
                    }
                    if effect == Effect::Update {
                        self.release(location);
                    }
                }
            }
            _ => {}
        }
    }

    /// The channels of a location: its group's own, and unless it is the group's own memory, everyone's.
    fn channels(&self, location: Location) -> (Channel, Option<Channel>) {
        let public = (!matches!(location, Location::Shared(_))).then_some(Channel { location, group: None });
        (Channel { location, group: Some(self.group.serials.start) }, public)
    }

    /// Any atomic or volatile read acquires. Code that publishes correctly often leaves out the reader's fence.
    fn acquire(&mut self, location: Location) {
        let (own, public) = self.channels(location);
        let knowledge = &mut self.group.waves[self.wave.index].knowledge;
        for channel in std::iter::once(own).chain(public) {
            *knowledge = self.world.publications.acquire(channel, *knowledge);
        }
    }

    fn release(&mut self, location: Location) {
        let (own, public) = self.channels(location);
        let state = &self.group.waves[self.wave.index];
        if public.is_none() || state.fenced_for_group != state.fenced_for_device {
            self.world.publications.release(own, state.fenced_for_group);
        }
        if let Some(public) = public {
            self.world.publications.release(public, state.fenced_for_device);
        }
    }
}

pub fn thread_of(past: &PastDispatch, stamp: Stamp) -> GridThread {
    let (wave, per_group) = (u64::from(stamp.wave() - past.waves.start), past.dispatch.waves_per_group());
    past.dispatch.thread(wave / per_group, (wave % per_group) as usize, stamp.lane())
}
