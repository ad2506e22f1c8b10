//! Decides which loads of bytes that nothing has written are bugs.
//!
//! Two kinds are not. An optimizer may load a shared variable ahead of its guard, so such a load is in [`Doubt`] until
//! its value is used. And a copy of a struct loads its padding, so a load that may be one is a [`Suspect`] until its
//! dispatch ends.

use std::ops::Range;

use lanedb_machine::{Address, LaneMask, Space};
use lanedb_target::{FindingKind, GridThread, Signal};

use crate::Allocation;
use crate::access::{Inspection, Stretch};
use crate::buffers::{Buffers, Contents};
use crate::detector::World;
use crate::explain::{self, Spot};
use crate::run::{Group, RunFacts};
use crate::sites::{Class, SiteId};
use crate::tally::Failure;

/// Lanes of one wave that have loaded unwritten bytes.
#[derive(Clone, Copy)]
struct Load {
    site: SiteId,
    address: Address,
    lanes: LaneMask,
    may_be_padding: bool,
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
            let signal = self.world.blame(load, allocation, self.run, self.group, self.wave.index);
            self.verdict.stop = self.verdict.stop.take().or(signal);
        }
    }
}

impl World {
    fn blame(
        &self,
        Load { site, address, lanes, may_be_padding }: Load,
        allocation: Option<&Allocation>,
        run: &mut RunFacts,
        group: &mut Group,
        wave: usize,
    ) -> Option<Signal> {
        let thread = run.dispatch.thread(group.number, wave, lanes.first()?);
        if may_be_padding {
            let first = Suspect { thread, address, count: 0, last: (u64::MAX, 0, LaneMask::NONE) };
            run.suspects.entry(site).or_insert(first).add(group.number, wave, lanes);
            return None;
        }
        let (site, spot) = (&self.sites[site], Spot { address, allocation });
        let (key, counted) = ((FindingKind::Uninitialized, site.stack.id, 0), &mut group.waves[wave].counted);
        self.report(Failure { key, lanes, counted, within_group: spot.is_shared() }, || {
            self.explainer().uninitialized(explain::party(site, thread), spot)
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
            let explainer = self.explainer();
            let finding = explainer.uninitialized(explain::party(site, suspect.thread), spot);
            let key = (FindingKind::Uninitialized, site.stack.id, 0);
            self.report_many(key, suspect.count, is_shared, || finding);
        }
    }
}
