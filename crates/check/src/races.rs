//! Decides which conflicting accesses are races.

use std::ops::Range;

use lanedb_machine::{Address, Lane, Space};
use lanedb_target::{FindingKind, GridThread};

use crate::access::{Inspection, Stretch};
use crate::buffers::{Buffers, Tracked};
use crate::detector::World;
use crate::explain::{self, Spot};
use crate::host::streams::{PastDispatch, Seen, Transfer};
use crate::publication::{Channel, Location};
use crate::shadow::{Conflict, Effect, Shadow, Touch};
use crate::sites::{Class, Sites};
use crate::stamp::{CLOCK_LIMIT, Horizon, Serial, Stamp};
use crate::{AccessKind, Allocation, lock};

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
        if allocation.is_some() && !self.run.transfers.is_empty() {
            self.check_against_transfers(allocation, stretch);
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
        let is_streamed = past.dispatch.id != self.run.dispatch.id && self.run.seen.has(past.tick);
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

    #[cold]
    fn check_against_transfers(&mut self, allocation: Option<&Allocation>, stretch: Stretch) {
        self.is_suspicious = true;
        let site = self.site;
        let (class, effect) = (self.world.sites[site].class, self.world.sites[site].effect);
        let clashes = |transfer: &&std::sync::Arc<Transfer>| {
            (transfer.writes || effect != Effect::Read)
                && transfer.bytes.start < stretch.address + stretch.length()
                && stretch.address < transfer.bytes.end
        };
        // The host may poll a flag, or set one, with a copy.
        let Some(transfer) = self.run.transfers.iter().find(clashes).filter(|_| class == Class::Plain).cloned() else {
            return;
        };
        let start = transfer.bytes.start.max(stretch.address);
        let end = transfer.bytes.end.min(stretch.address + stretch.length());
        let (first, last) = (stretch.at(start), stretch.at(end - 1));
        let lanes = self.culprits(Stretch { count: last.first + last.count - first.first, ..first });
        let Some(thread) = lanes.first().map(|lane| self.thread(lane)) else { return };
        let spot = self.spot(start, allocation);
        self.report((FindingKind::Race, transfer.stack_id()), lanes, false, |world, explainer| {
            explainer.race(explain::party(&world.sites[site], thread), explainer.transfer(&transfer), spot)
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

/// Reports the accesses of kernels on other streams that a copy or a fill is not ordered with.
pub fn check_transfer(world: &mut World, buffers: &mut Buffers, transfer: &Transfer, seen: &Seen) {
    const CHUNK: u64 = 1 << 16;
    let Some(floor) = world.streams.first_unordered_wave(seen) else { return };
    let Some(Tracked { allocation, contents, .. }) = buffers.find(transfer.bytes.start) else { return };
    let horizon = Horizon { wave: 0, group: 0..0, barrier: 0, floor };
    let effect = if transfer.writes { Effect::Write } else { Effect::Read };
    let (start, end) = (transfer.bytes.start - allocation.address, transfer.bytes.end - allocation.address);
    let mut previous = Stamp::default();
    for chunk in (start..end).step_by(CHUNK as usize) {
        let touch = Touch { bytes: chunk..end.min(chunk + CHUNK), lane_size: CHUNK, effect, stamp: None };
        contents.shadow.access(&touch, &horizon, &|_| false, &mut world.conflicts);
        for Conflict { offset, earlier } in std::mem::take(&mut world.conflicts) {
            let site = &world.sites[earlier.site()];
            let past = world.streams.dispatch_of(earlier.wave()).filter(|past| past.is_checked && !seen.has(past.tick));
            let Some(past) = past.filter(|_| site.class == Class::Plain && earlier != previous) else { continue };
            previous = earlier;
            let spot = Spot { address: Address::global(allocation.address + offset), allocation: Some(allocation) };
            let explainer = world.explainer(past.dispatch.pid);
            let key = (FindingKind::Race, site.stack.id, transfer.stack_id());
            lock(&world.tally).add_many(key, 1, false, || {
                explainer.race(explain::party(site, thread_of(past, earlier)), explainer.transfer(transfer), spot)
            });
        }
    }
}

fn thread_of(past: &PastDispatch, stamp: Stamp) -> GridThread {
    let (wave, per_group) = (u64::from(stamp.wave() - past.waves.start), past.dispatch.waves_per_group());
    past.dispatch.thread(wave / per_group, (wave % per_group) as usize, stamp.lane())
}
