//! Loads of bytes that nothing has written. Each gets a mark, and is a bug only if the wave goes on to use the value.
//!
//! Storing it in shared or global memory is a use, unless it is the padding of a struct that is being copied. Those
//! bytes stay unwritten where they are stored, so a real use of them is still found. So do bytes that are put back where
//! they came from, as in setting a bit-field, and [spare](Contents::has_spare_bytes) ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanedb_machine::taint::{AccessTaint, Label, Propagation};
use lanedb_machine::{Address, Lane, LaneMask, Space};
use lanedb_target::{Finding, FindingKind, NamedRange, Role};

use crate::access::{Inspection, Stretch};
use crate::buffers::Contents;
use crate::origins::{Source, UnwrittenLoad, by_origin};
use crate::run::RunFacts;
use crate::sites::SiteId;
use crate::world::World;
use crate::{AccessKind, MemoryKind};

/// The stores of a dispatch that may be copying padding, by their site and the origin's stack.
pub type PaddingStores = BTreeMap<(SiteId, u64), PaddingStore>;

/// What such a store is if it turns out not to.
pub struct PaddingStore {
    finding: Finding,
    /// The group, the wave and the lanes that were counted last.
    last: (u64, usize, LaneMask),
}

/// Whether the bytes with these bits, from `address` on, can be padding. That fills any word that it starts.
fn is_shaped_like_padding(bytes: u64, address: u64, size: u32) -> bool {
    let bytes = (bytes | if bytes >> (size - 1) & 1 == 0 { 0 } else { u64::MAX << size }) << (address % 4);
    (0..16).map(|word| bytes >> (4 * word) & 0xf).all(|word| word & 1 == 0 || word == 0xf)
}

impl Inspection<'_> {
    /// Marks what the lanes of `stretch` load from `contents`, from the offset `start` on, and nothing has written.
    #[cold]
    pub fn load_unwritten(&mut self, contents: &Contents, stretch: Stretch, start: u64) {
        for part in stretch.split() {
            let offset = start + (part.address - stretch.address);
            // A scalar load's last bytes may be in use too, unless the compiler only widened it.
            let size = if self.access.scalar { self.access.size.into() } else { part.size };
            let bytes = contents.written.missing(offset..offset + size);
            let first = offset + u64::from(bytes.trailing_zeros());
            if bytes != 0 {
                self.is_suspicious = true;
                let address = Address::new(self.access.space, part.address);
                let variable = self.world.variables.at(address, self.wave, &self.run.dispatch);
                let may_be_padding = variable.is_none_or(|each| each.may_pad(part.address, bytes))
                    && (u64::from(bytes.count_ones()) < size || contents.written.may_be_padding(first));
                if let Some(load) = self.mark_loaded(part, bytes, may_be_padding, None) {
                    load.is_spare = contents.has_spare_bytes;
                }
            }
        }
    }

    /// The same for private memory, whose unwritten bytes the wave keeps track of.
    #[cold]
    pub fn load_unwritten_private(&mut self, taint: &AccessTaint) {
        let lanes = if self.group.is_joined_late { 0 } else { self.access.lanes.0 & !self.verdict.skip.0 };
        for lane in LaneMask(lanes).iter().filter(|&lane| taint.bytes[lane as usize] != 0) {
            let (address, bytes) = (self.access.addresses[lane as usize], taint.bytes[lane as usize]);
            let first = Address::new(Space::PrivateLane, address + u64::from(bytes.trailing_zeros()));
            let variable = self.world.variables.at(first, self.wave, &self.run.dispatch);
            // What else is at a fixed place in a frame is a spilled register, whose unused lanes were never stored.
            if variable.is_some() || !self.access.is_fixed {
                let may_be_padding = variable.as_ref().is_none_or(|each| each.may_pad(address, bytes));
                let part = Stretch { first: lane, count: 1, address, size: self.access.size.into(), is_uniform: true };
                self.mark_loaded(part, bytes, may_be_padding, variable);
            }
        }
    }

    /// Marks the bytes with these bits of what the lanes of `part` load.
    pub fn mark_loaded(
        &mut self,
        part: Stretch,
        bytes: u64,
        may_be_padding: bool,
        variable: Option<Arc<NamedRange>>,
    ) -> Option<&mut UnwrittenLoad> {
        let (lanes, site, access) = (self.culprits(part), &self.world.sites[self.site], self.access);
        if lanes.is_empty()
            || site.loads_librarys_own(access.space)
            || !site.uses_old_value()
            || site.stack.trace.role == Role::Assertion
        {
            return None;
        }
        let (space, size, addresses) = (access.space, access.size, [0; _]);
        let new = || {
            Source::Unwritten(Box::new(UnwrittenLoad {
                space,
                size,
                addresses,
                may_be_padding: LaneMask::NONE,
                partial: LaneMask::NONE,
                is_spare: false,
                variable: None,
            }))
        };
        // One instruction can reach every space.
        let key = site.stack.id ^ (u64::from(site.shape.part) << 8 | space as u64);
        let (index, origin) = self.group.waves[self.wave.index].origins.entry(key, &site.stack, new);
        origin.lanes.0 |= lanes.0;
        if let Source::Unwritten(load) = &mut origin.source {
            lanes.iter().for_each(|lane| load.addresses[lane as usize] = part.address);
            load.may_be_padding.0 = load.may_be_padding.0 & !lanes.0 | if may_be_padding { lanes.0 } else { 0 };
            load.partial.0 = load.partial.0 & !lanes.0 | if bytes.count_ones() < size { lanes.0 } else { 0 };
            load.variable = variable;
        }
        let label = Label { propagation: Propagation::Copied, origin: index };
        // An atomic operation leaves in memory what it has made of the value.
        if access.kind == AccessKind::Atomic {
            self.blame(lanes, &[label; _]);
            return None;
        }
        if !std::mem::replace(&mut self.verdict.label, label).is_some() {
            self.world.marked_bytes.fill(0);
        }
        part.lanes().iter().for_each(|lane| self.world.marked_bytes[lane as usize] = bytes);
        let Source::Unwritten(load) = &mut self.group.waves[self.wave.index].origins.of_mut(label)?.source else {
            return None;
        };
        Some(load)
    }

    /// Judges the marked values that an access uses as addresses, and those that it stores.
    #[cold]
    pub fn use_marked(&mut self, taint: &AccessTaint) {
        let lanes = self.access.lanes;
        let is_used = |label: Label| label.is_some() && label.propagation != Propagation::Pointer;
        let in_address: LaneMask = lanes.iter().filter(|&lane| is_used(taint.address[lane as usize])).collect();
        self.blame(in_address, &taint.address);
        let in_address: LaneMask = in_address
            .iter()
            .filter(|&lane| taint.address[lane as usize].propagation != Propagation::Speculated)
            .collect();
        // Whatever is wrong with such an address is a consequence.
        self.group.waves[self.wave.index].misled.0 |= in_address.0;

        let stored: LaneMask = lanes.iter().filter(|&lane| taint.data[lane as usize].is_some()).collect();
        if stored != lanes {
            self.note_moved_data();
        }
        for (label, lanes) in by_origin(stored, &taint.data) {
            let origin = self.group.waves[self.wave.index].origins.of(label);
            let is_copy = |lane: Lane| taint.data[lane as usize].propagation == Propagation::Copied;
            let may_be_moved = |load: &UnwrittenLoad| {
                load.is_spare || load.space != Space::Global && self.world.sites[self.site].moves_tiles()
            };
            if (self.access.kind, label.propagation) == (AccessKind::Store, Propagation::Copied)
                && origin.is_some_and(|it| matches!(&it.source, Source::Unwritten(load) if may_be_moved(load)))
            {
                (self.padding.0, self.stores_spare_bytes) = (self.padding.0 | lanes.0, true);
                continue;
            }
            let (candidates, partial, put_back): (_, _, LaneMask) = match origin.map(|origin| &origin.source) {
                Some(Source::Unwritten(load)) if self.access.kind == AccessKind::Store && !self.is_printing() => {
                    let is_put_back = |&lane: &Lane| {
                        (load.space, load.addresses[lane as usize])
                            == (self.access.space, self.access.addresses[lane as usize])
                            && is_copy(lane)
                    };
                    (load.may_be_padding, load.partial, lanes.iter().filter(is_put_back).collect())
                }
                _ => Default::default(),
            };
            self.padding.0 |= put_back.0;
            let lanes = LaneMask(lanes.0 & !put_back.0);
            let is_whole = |&lane: &Lane| taint.bytes[lane as usize].count_ones() == self.access.size;
            let may_be_padding = |&lane: &Lane| {
                is_copy(lane)
                    && candidates.contains(lane)
                    && (is_whole(&lane)
                        || partial.contains(lane)
                        || is_shaped_like_padding(
                            taint.bytes[lane as usize],
                            self.access.addresses[lane as usize],
                            self.access.size,
                        ))
            };
            let padding: LaneMask = lanes.iter().filter(may_be_padding).collect();
            let whole: LaneMask = padding.iter().filter(is_whole).collect();
            // A store that has had data in other lanes, or at other times, is not one of padding.
            let has_had_data =
                whole != self.access.lanes || self.world.sites[self.site].moved_data_in == self.run.dispatch.id;
            let is_memcpy = self.world.sites[self.site].stack.trace.role == Role::Copy;
            let unsure = if has_had_data || is_memcpy { LaneMask::NONE } else { whole };
            let excused = padding.0 & !if has_had_data && !is_memcpy { whole.0 } else { 0 };
            self.padding.0 |= excused;
            if whole != lanes {
                self.note_moved_data();
            }
            self.blame(LaneMask(lanes.0 & !excused), &taint.data);
            self.doubt(label, unsure);
        }
    }

    /// Whether this access is to a buffer of the device library's, as in `printf`, which is given no struct.
    fn is_printing(&self) -> bool {
        let address = self.access.lanes.first().map(|lane| self.access.addresses[lane as usize]);
        let allocation =
            address.filter(|_| self.access.space == Space::Global).and_then(|it| self.run.dispatch.memory.find(it));
        allocation.is_some_and(|allocation| allocation.kind == MemoryKind::Runtime)
    }

    /// Notes that this access, if it is a store, is of bytes that had been written where they came from.
    #[inline]
    pub fn note_moved_data(&mut self) {
        if self.access.kind != AccessKind::Load && self.world.sites[self.site].moved_data_in != self.run.dispatch.id {
            self.world.sites[self.site].moved_data_in = self.run.dispatch.id;
        }
    }

    fn blame(&mut self, lanes: LaneMask, labels: &[Label; LaneMask::WIDTH]) {
        let users = if self.access.scalar && !lanes.is_empty() { self.wave.active_lanes } else { lanes };
        let labels = if self.access.scalar { &[labels[0]; _] } else { labels };
        let signal = self.world.blame_origins(self.run, self.group, self.wave.index, users, labels);
        self.verdict.stop = self.verdict.stop.take().or(signal);
    }

    /// Puts off judging stores of nothing but unwritten bytes until the rest of their statement has been seen.
    fn doubt(&mut self, label: Label, lanes: LaneMask) {
        let at = (self.group.number, self.wave.index);
        let Some(origin) = self.group.waves[at.1].origins.of(label).filter(|_| !lanes.is_empty()) else { return };
        let key = (self.site, origin.stack.id);
        if !self.run.padding_stores.contains_key(&key) {
            let finding =
                Finding { count: 0, ..self.world.describe_origin(self.run, at, origin, origin.blamed(lanes)) };
            self.run.padding_stores.insert(key, PaddingStore { finding, last: (at.0, at.1, LaneMask::NONE) });
        }
        if let Some(PaddingStore { finding, last }) = self.run.padding_stores.get_mut(&key) {
            let counted = if (last.0, last.1) == at { last.2.0 } else { 0 };
            finding.count += u64::from((lanes.0 & !counted).count_ones());
            *last = (at.0, at.1, LaneMask(lanes.0 | counted));
        }
    }

    /// Notes the bytes that the lanes of `stretch` write in `contents`, from the offset `start` on.
    #[inline(always)]
    pub fn store_written(&mut self, contents: &mut Contents, stretch: Stretch, start: u64) {
        let Some(taint) = self.access.taint.filter(|_| self.padding.0 & stretch.lanes().0 != 0) else {
            return contents.written.mark(start..start + stretch.length());
        };
        contents.has_spare_bytes |= self.stores_spare_bytes;
        for part in stretch.split() {
            let padding = if self.padding.contains(part.first) { taint.bytes[part.first as usize] } else { 0 };
            let offsets = (0..part.size)
                .filter(|byte| padding >> byte & 1 == 0)
                .map(|byte| start + (part.address - stretch.address) + byte);
            offsets.for_each(|offset| contents.written.mark(offset..offset + 1));
        }
    }
}

impl World {
    /// Reports the stores of a dispatch that turned out to be no copies of padding.
    pub fn settle_padding_stores(&self, run: RunFacts) {
        for ((site, origin), PaddingStore { finding, .. }) in run.padding_stores {
            if !self.sites.copies_padding(site, run.dispatch.id) {
                let within_group = finding.address.is_some_and(|address| address.space != Space::Global);
                self.report_many((FindingKind::Uninitialized, origin, 0), finding.count, within_group, || finding);
            }
        }
    }
}
