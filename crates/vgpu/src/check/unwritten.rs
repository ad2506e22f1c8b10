//! Decides which loads of bytes that nothing has written are bugs.
//!
//! Two kinds are not. An optimizer may load a shared variable ahead of its guard, so such a load is in [`Doubt`] until
//! its value is used. And a copy of a struct loads its padding, so a load that may be one is a [`Suspect`] until its
//! dispatch ends.

use std::ops::Range;

use lanedb_amdgcn::{Fate, Taint};
use lanedb_machine::{Address, LaneMask, Space};
use lanedb_target::{FindingKind, GridThread, Signal};

use super::access::{Inspection, Stretch};
use super::buffers::{Buffers, Contents};
use super::detector::World;
use super::explain::{self, Spot};
use super::run::{Group, RunFacts, thread_in};
use super::sites::{Class, SiteId};
use super::tally::Failure;
use crate::{Allocation, WaveView, lock};

/// The most sites whose values one wave is followed for. The loads of any more are blamed at once.
const MOST_DOUBTS: usize = 16;

/// Lanes of one wave that have loaded unwritten bytes.
#[derive(Clone, Copy)]
struct Load {
    site: SiteId,
    address: Address,
    lanes: LaneMask,
    may_be_padding: bool,
}

/// A site's loads whose values a wave holds, and has not used.
pub struct Doubt {
    load: Load,
    taint: Taint,
}

/// The first of a site's loads of what may be padding, and how many there were.
pub struct Suspect {
    thread: GridThread,
    address: Address,
    count: u64,
    /// The group, the wave and the lanes that were counted last.
    last: (u64, usize, LaneMask),
}

impl Suspect {
    fn add(&mut self, group: u64, wave: usize, lanes: LaneMask) {
        let counted = if (self.last.0, self.last.1) == (group, wave) { self.last.2.0 } else { 0 };
        self.count += u64::from((lanes.0 & !counted).count_ones());
        self.last = (group, wave, LaneMask(lanes.0 | counted));
    }
}

impl Inspection<'_> {
    /// Looks at a load of `contents` from the offset `start`, not all of whose bytes were written.
    #[cold]
    pub fn check_written(
        &mut self,
        contents: &Contents,
        allocation: Option<&Allocation>,
        stretch: Stretch,
        start: u64,
    ) {
        self.is_suspicious = true;
        let bytes = |part: &Stretch| -> Range<u64> {
            let offset = start + (part.address - stretch.address);
            offset..offset + part.size
        };
        let site = &mut self.world.sites[self.site];
        if stretch.split().any(|part| contents.written.any(bytes(&part))) {
            site.loaded_data_in = self.run.dispatch.id;
        }
        let may_copy_padding = site.loaded_data_in != self.run.dispatch.id && site.class == Class::Plain;
        for part in stretch.split().filter(|part| !contents.written.any(bytes(part))) {
            let load = Load {
                site: self.site,
                address: Address::new(self.access.space, part.address),
                lanes: self.culprits(part),
                may_be_padding: may_copy_padding && contents.written.may_be_padding(bytes(&part).start),
            };
            // Only a load from a constant address is known to be safe, and so can be moved.
            if !(part.lanes() == self.access.lanes && self.doubt(load)) {
                let signal = self.world.blame(load, allocation, self.run, self.group, self.wave.index());
                self.verdict.stop = self.verdict.stop.take().or(signal);
            }
        }
    }

    /// Puts off judging a load until its value is used. Returns whether it could.
    fn doubt(&mut self, load: Load) -> bool {
        let (site, doubts) = (&self.world.sites[load.site], &mut self.group.waves[self.wave.index()].doubts);
        if load.address.space != Space::Local || load.lanes.is_empty() || site.class != Class::Plain {
            return false;
        }
        if let Some(known) = doubts.iter_mut().find(|doubt| doubt.load.site == load.site) {
            known.load = Load { lanes: LaneMask(known.load.lanes.0 | load.lanes.0), ..load };
            return self.wave.taint_load(&mut known.taint, site.shape.part);
        }
        let mut taint = Taint::default();
        let is_doubted = doubts.len() < MOST_DOUBTS && self.wave.taint_load(&mut taint, site.shape.part);
        doubts.extend(is_doubted.then_some(Doubt { load, taint }));
        self.world.has_doubted |= is_doubted;
        is_doubted
    }
}

impl World {
    /// Blames the loads whose values a wave's next instruction uses.
    pub fn follow_doubts(&mut self, run: &mut RunFacts, group: &mut Group, wave: &WaveView<'_>) -> Option<Signal> {
        let (mut doubts, mut stop) = (std::mem::take(&mut group.waves[wave.index()].doubts), None);
        doubts.retain_mut(|Doubt { load, taint }| match wave.follow(taint) {
            Fate::Used(users) => {
                let lanes = Some(LaneMask(load.lanes.0 & users.0)).filter(|lanes| !lanes.is_empty());
                let load = Load { lanes: lanes.unwrap_or(load.lanes), ..*load };
                stop = stop.take().or(self.blame(load, None, run, group, wave.index()));
                false
            }
            fate => fate == Fate::Held,
        });
        group.waves[wave.index()].doubts = doubts;
        stop
    }

    fn blame(
        &self,
        Load { site, address, lanes, may_be_padding }: Load,
        allocation: Option<&Allocation>,
        run: &mut RunFacts,
        group: &mut Group,
        wave: usize,
    ) -> Option<Signal> {
        let thread = thread_in(&run.dispatch, group.number, wave, lanes.first()?);
        if may_be_padding {
            let first = Suspect { thread, address, count: 0, last: (u64::MAX, 0, LaneMask::NONE) };
            run.suspects.entry(site).or_insert(first).add(group.number, wave, lanes);
            return None;
        }
        let (site, spot) = (&self.sites[site], Spot { address, allocation });
        let (key, counted) = ((FindingKind::Uninitialized, site.place.id, 0), &mut group.waves[wave].counted);
        self.report(Failure { key, lanes, counted, within_group: spot.is_shared() }, || {
            self.explainer(run.dispatch.client.pid).uninitialized(explain::party(site, thread), spot)
        })
    }

    /// Reports the loads of a dispatch that turned out to be no copies of padding.
    pub fn settle_suspects(&self, run: RunFacts, buffers: &mut Buffers) {
        let mut suspects: Vec<_> = run.suspects.into_iter().collect();
        suspects.sort_by_key(|(site, _)| site.0);
        for (id, suspect) in suspects {
            let site = &self.sites[id];
            if site.loaded_data_in != run.dispatch.id && self.sites.is_part_of_copy(id) {
                continue;
            }
            let is_shared = suspect.address.space == Space::Local;
            let tracked = buffers.find(suspect.address.offset).filter(|_| !is_shared);
            let spot = Spot { address: suspect.address, allocation: tracked.map(|tracked| &*tracked.allocation) };
            let explainer = self.explainer(run.dispatch.client.pid);
            let finding = explainer.uninitialized(explain::party(site, suspect.thread), spot);
            let key = (FindingKind::Uninitialized, site.place.id, 0);
            lock(&self.tally).add_many(key, suspect.count, is_shared, || finding);
        }
    }
}
