//! Decides which conflicting accesses are races.

use std::ops::Range;

use lanedb_machine::{Address, Lane, Space};
use lanedb_target::{Finding, FindingKind, GridThread};

use crate::access::{Inspection, Stretch};
use crate::explain::{self, Spot};
use crate::host::streams::PastDispatch;
use crate::publication::Location;
use crate::scouts::Transfer;
use crate::shadow::{Accessor, Conflict, Effect, Retention, Shadow, Touch};
use crate::sites::{Class, SiteId};
use crate::stamp::{Horizon, Stamp};
use crate::world::World;
use crate::{Access, AccessKind, Allocation, MemoryKind};

/// The widest store that a lane makes.
const WIDEST: usize = 16;

/// One stretch of an access, as shadow memory sees it.
struct Toucher<'a, 'b> {
    inspection: &'a mut Inspection<'b>,
    stretch: Stretch,
    /// The address of the shadow's first byte.
    base: u64,
}

impl Accessor for Toucher<'_, '_> {
    fn conflicts_with(&mut self, conflict: Conflict) {
        self.inspection.world.conflicts.push(conflict);
    }

    fn leaves_unchanged(&self, bytes: Range<u64>) -> bool {
        self.inspection.leaves_unchanged(self.stretch, self.base + bytes.start..self.base + bytes.end)
    }

    fn rewrites(&mut self, offset: u64, first: Stamp) {
        let Inspection { group, wave, .. } = self.inspection;
        group.rewrites.entry(((self.base + offset) / 4, first)).or_insert((0, group.clock)).0 |= 1 << wave.index;
    }

    fn follows_dispatch_of(&self, earlier: Stamp) -> bool {
        self.inspection.world.is_dispatch_before(earlier, self.inspection.run)
    }

    fn follows(&mut self, earlier: Stamp) -> bool {
        self.inspection.follows(earlier)
    }

    fn may_overlap(&self, site: SiteId) -> bool {
        let sites = &self.inspection.world.sites;
        sites[self.inspection.site].may_overlap(&sites[site])
    }

    fn relies_on(&mut self, kept: [Stamp; 2]) {
        let inspection = &mut *self.inspection;
        let is_own = |stamp: &Stamp| inspection.run.waves.contains(&stamp.wave());
        if inspection.world.looks_for_bugs(inspection.run)
            && kept.iter().all(is_own)
            && kept.iter().all(|&stamp| inspection.follows(stamp))
        {
            let [ours, theirs] =
                [inspection.site, kept[0].site()].map(|site| &inspection.world.sites[site].stack.trace);
            inspection.world.give_up(format!(
                "A race of the access at {ours} may be missed: only two of the waves that had used its word, as at \
                {theirs}, were remembered, since the kernel's first block had not fenced."
            ));
        }
    }
}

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
        let (effect, base, run, group) = (site.effect, stretch.address - bytes.start, &*self.run, &mut *self.group);
        group.waves[self.wave.index].is_covered &= matches!(site.class, Class::Atomic | Class::Poll);
        let (floor, peers, retention) = match allocation {
            None if group.synchronizes || run.may_synchronize && effect == Effect::Read => {
                (Horizon::NO_OTHER_GROUP, &group.serials, Retention::All)
            }
            None => (Horizon::NO_OTHER_GROUP, &group.serials, Retention::Two),
            Some(_) => (run.floor, &run.waves, run.retention(self.world.next_wave)),
        };
        let silent = if allocation.is_some() { run.silent } else { 0 };
        let (mut horizon, peers) = (group.horizon(self.wave.index, floor), peers.clone());
        let lane = if self.access.scalar { self.wave.active_lanes.first().unwrap_or(0) } else { stretch.first };
        let stamp = Stamp::new(horizon.wave, group.clock, self.site, lane);
        // An asynchronous copy is no wave's own.
        if group.waves[self.wave.index].copies.is_copying {
            horizon.wave = 0;
        }
        let touch = &Touch {
            bytes,
            lane_size: stretch.size,
            effect,
            stamp,
            horizon,
            peers,
            silent,
            settled: run.settled,
            retention,
        };
        if let (Some(allocation), Effect::Update | Effect::Poll) = (allocation, effect)
            && (self.world.sites[self.site].is_for_group()
                || effect == Effect::Update && !self.run.narrow_updates.is_empty())
        {
            self.check_scopes(shadow, allocation, stretch, touch);
        }
        let group = &mut *self.group;
        match (allocation, &mut self.world.scouting) {
            (Some(_), Some(scouting)) if scouting.has_given_up => {}
            (Some(allocation), Some(scouting)) => {
                let &Access { kind, size, stored, blind_update: update, .. } = self.access;
                let (transfer, lag) = (
                    Transfer { kind, size, stored, update, is_left_out: false },
                    stamp.clock() - touch.horizon.barrier,
                );
                scouting.has_given_up = allocation.kind == MemoryKind::Registered
                    || !scouting.journal.add(&transfer, allocation.id, stretch, (stamp, lag))
            }
            (Some(allocation), None) if group.taken_in > 0 && touch.bytes.start >= allocation.read_only => {
                group.taken_in -= 1
            }
            _ => shadow.access(touch, &mut Toucher { inspection: self, stretch, base }),
        }

        if !self.world.conflicts.is_empty() {
            self.is_suspicious = true;
            if allocation.is_some() {
                self.world.needs_turn(self.run);
            }
            let mut conflicts = std::mem::take(&mut self.world.conflicts);
            for Conflict { offset, earlier } in conflicts.drain(..) {
                let spot = self.spot(base + offset, allocation);
                self.judge(stretch.at(base + offset), spot, earlier, (shadow, &touch.horizon));
            }
            self.world.conflicts = conflicts;
        }
        if effect == Effect::Write && stretch.is_uniform && stretch.count > 1 {
            let twins = Stretch { first: stretch.first + 1, count: stretch.count - 1, ..stretch };
            self.judge_twins(twins, lane, self.spot(stretch.address, allocation), shadow);
        }
        if !self.run.has_lockstep() {
            self.check_other_threads(allocation, stretch);
        }
        if self.run.dispatch.bindings.is_some() {
            self.check_against_copies(allocation, stretch);
        } else if self.wave.active_lanes != self.wave.used_lanes {
            self.check_other_sides(allocation, stretch, lane);
        } else {
            self.group.waves[self.wave.index].divergent.clear();
        }
        if let Some(allocation) = allocation.filter(|it| self.run.meets_transfers || it.kind.is_host_visible()) {
            self.check_against_host(allocation, stretch);
        }
    }

    fn spot<'a>(&self, address: u64, allocation: Option<&'a Allocation>) -> Spot<'a> {
        Spot { address: Address::new(self.access.space, address), allocation }
    }

    /// Whether this store puts in `addresses`, which are one lane's, the bytes that are there.
    pub fn leaves_unchanged(&self, stretch: Stretch, addresses: Range<u64>) -> bool {
        let (part, length) = (stretch.at(addresses.start), (addresses.end - addresses.start) as usize);
        let mut buffer = [0; WIDEST];
        let old = match self.access.space {
            Space::Local => self.access.local.get(addresses.start as usize..addresses.end as usize),
            _ => self.run.dispatch.memory.load(addresses.start, &mut buffer[..length]).then(|| &buffer[..length]),
        };
        let new = self.access.stored_bytes(part.first).skip((addresses.start - part.address) as usize).take(length);
        old.is_some_and(|old| new.eq(old.iter().copied()))
    }

    /// Whether an open access happens before this one all the same.
    pub fn follows(&mut self, earlier: Stamp) -> bool {
        let later = (self.access.space, self.access.kind);
        self.world.happens_before(earlier, self.run, &self.group.waves[self.wave.index], later)
    }

    #[inline(never)]
    fn judge(&mut self, part: Stretch, spot: Spot<'_>, earlier: Stamp, (shadow, horizon): (&mut Shadow, &Horizon)) {
        if earlier.wave() == horizon.wave {
            return self.judge_twins(part, earlier.lane(), spot, shadow);
        }
        let (ours, theirs) = (&self.world.sites[self.site], &self.world.sites[earlier.site()]);
        if ours.may_overlap(theirs) {
            if theirs.class == Class::Flag && self.access.kind != AccessKind::Store {
                self.acquire(Location::StoresOf(earlier.wave()));
            }
            return;
        }
        // Such a library loads what only some of its waves go on to use.
        if spot.allocation.is_none() && ours.stack.trace.is_all_library && theirs.stack.trace.is_all_library {
            return;
        }
        let reads_a_store = !ours.effect.writes() && theirs.effect == Effect::Write;
        let (part, reason) = match self.follows(earlier) {
            true if !self.run.is_cuda() => return,
            true => match self.left_out(part, earlier) {
                Some((part, reason)) => (part, Some(reason)),
                None => return,
            },
            false if reads_a_store && self.follows_rewrite(spot, earlier, shadow, horizon) => return,
            false => (part, None),
        };
        if let Some(other) = self.world.streams.dispatch_of(earlier.wave()).map(|past| thread_of(past, earlier)) {
            self.report_race_for(reason, part, spot, (earlier, other), horizon.is_in_group(earlier));
        }
    }

    /// Whether a store of the same value as `first` stored happens before this load, which then has that value whatever
    /// the order of the others.
    fn follows_rewrite(&mut self, spot: Spot<'_>, first: Stamp, shadow: &mut Shadow, horizon: &Horizon) -> bool {
        let own = self.group.rewrites.get(&(spot.address.offset / 4, first));
        own.is_some_and(|&(waves, clock)| waves >> self.wave.index & 1 != 0 || clock < horizon.barrier)
            || shadow.remembered(Effect::Rewrite, offset_of(spot)).any(|it| !horizon.is_open(it) || self.follows(it))
    }

    /// Lanes of one instruction that store at one address race if their values differ, as any of them may win. They do
    /// too if they each add to what was there, as all but one of those updates are lost.
    fn judge_twins(&mut self, twins: Stretch, other: Lane, spot: Spot<'_>, shadow: &mut Shadow) {
        let access = self.access;
        if !access.lanes.contains(other) || access.addresses[other as usize] != twins.address {
            return;
        }
        if access.space == Space::Local && self.world.sites[self.site].is_tritons() {
            return;
        }
        let is_in_place = self.updates_in_place(other);
        let is_lost = is_in_place != Some(false)
            && !self.leaves_unchanged(twins, twins.address..twins.address + twins.size)
            && is_in_place.unwrap_or_else(|| {
                if spot.allocation.is_some()
                    && self.world.scouting.as_ref().is_some_and(|it| it.journal.has_loaded(twins.address))
                {
                    self.world.needs_turn(self.run);
                }
                let reads =
                    [Effect::Read, Effect::Poll].map(|it| shadow.remembered(it, offset_of(spot)).collect::<Vec<_>>());
                let own = reads.iter().flatten().filter(|read| self.group.serials.contains(&read.wave()));
                self.updates_what_was_read(&own.map(|read| read.site()).collect::<Vec<_>>())
            });
        for lane in twins.lanes().iter().filter(|&lane| lane != other) {
            if is_lost || !access.stored_bytes(other).eq(access.stored_bytes(lane)) {
                let earlier = (Stamp::new(0, 0, self.site, other), self.thread(other));
                self.report_race(Stretch { first: lane, count: 1, ..twins }, spot, earlier, true);
            }
        }
    }

    pub fn report_race(&mut self, part: Stretch, spot: Spot<'_>, earlier: (Stamp, GridThread), within_group: bool) {
        self.report_race_for(None, part, spot, earlier, within_group);
    }

    /// A `reason` ends the message.
    fn report_race_for(
        &mut self,
        reason: Option<&str>,
        part: Stretch,
        spot: Spot<'_>,
        (earlier, other): (Stamp, GridThread),
        within_group: bool,
    ) {
        let lanes = self.culprits(part);
        let Some(thread) = lanes.first().map(|lane| self.thread(lane)) else { return };
        let (site, other_place) = (self.site, self.world.sites[earlier.site()].stack.id);
        let reason = match [site, earlier.site()].map(|site| self.world.sites[site].effect) {
            [Effect::Update | Effect::Poll, Effect::Update] if !within_group => {
                ", as one is atomic only within its block".into()
            }
            _ => reason.map_or_else(|| self.why_unordered(earlier), str::to_owned),
        };
        let describe = |world: &World| {
            let [ours, theirs] =
                [(site, thread), (earlier.site(), other)].map(|(site, by)| explain::party(&world.sites[site], by));
            let race = world.explainer().race(ours, theirs, spot);
            Finding { message: race.message + &reason, ..race }
        };
        let key = (FindingKind::Race, self.world.sites[site].stack.id, other_place);
        let is_uncertain = self.distrust(earlier);
        if let Some(loads) = self.unused_side(earlier) {
            return self.defer_race(loads, (key, lanes, within_group), describe);
        }
        self.note_certainty(key, earlier, !is_uncertain);
        self.report((FindingKind::Race, other_place), lanes, within_group, |world, _| describe(world));
    }
}

/// Where a spot is in its shadow.
fn offset_of(spot: Spot<'_>) -> u64 {
    spot.address.offset - spot.allocation.map_or(0, |allocation| allocation.address)
}

pub fn thread_of(past: &PastDispatch, stamp: Stamp) -> GridThread {
    let (wave, per_group) = (stamp.wave() - past.waves.start, past.dispatch.waves_per_group());
    past.dispatch.thread(wave / per_group, (wave % per_group) as usize, stamp.lane())
}
