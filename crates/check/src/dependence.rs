//! Two questions about races that only the flow of values answers. A site's first values get the marks of
//! [speculated](crate::speculation) loads, and what they show holds for the site from then on.
//!
//! - Does a store put back what its lane loaded from there, changed? Then lanes with one address lose updates. Where
//!   the marks have shown nothing, the machine code is asked.
//! - Does a wave use the result of an atomic? If not, it has learnt nothing from it, and so acquires nothing.

use std::sync::Arc;

use lanedb_machine::taint::{Label, Propagation};
use lanedb_machine::{Lane, LaneMask, Space};
use lanedb_target::{FindingKind, Role};

use crate::access::Inspection;
use crate::publication::Knowledge;
use crate::run::Wave;
use crate::sites::SiteId;
use crate::speculation::Speculated;
use crate::stretches::{Stretch, Stretches};
use crate::world::World;
use crate::{AccessKind, lock};

/// How many of a site's loads are searched for lanes with one address, and how many of those that have any are marked.
const SEARCHED_LOADS: u8 = 64;
const MARKED_LOADS: u8 = 4;

/// The rest of a wave's marks are left for speculated loads.
const MOST_MARKS: usize = 16;

/// What has been learnt of a site.
#[derive(Clone, Debug, Default)]
pub struct Dependence {
    /// Counts up to [`SEARCHED_LOADS`].
    loads: u8,
    /// For a load: the store that waits to see its mark, for which all that have such lanes are marked.
    wanted_by: Option<SiteId>,
    /// For a store: whether its value is computed from a load of its own address, once that is known.
    updates_in_place: Option<bool>,
    /// For a store: the addresses of the loads that the code may compute its value from, once it has been asked.
    sources: Option<Arc<[u64]>>,
    /// For a store: that its value has been seen to come from a load of another address.
    relays: bool,
    /// For an atomic.
    is_result_used: bool,
}

/// A wave's last load at each of a few sites.
#[derive(Default)]
pub struct LastLoads([LastLoad; 16]);

#[derive(Clone, Copy, Default)]
struct LastLoad {
    pc: u64,
    lanes: u64,
    /// See [`digest`].
    digest: u64,
}

/// Adds a stretch to the number that stands for all the addresses of an access.
#[inline(always)]
pub fn digest(before: u64, stretch: Stretch) -> u64 {
    before
        .rotate_left(13)
        .wrapping_add((stretch.address ^ u64::from(stretch.count) << 56).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// What goes with one site's mark in one wave.
#[derive(Default)]
pub struct Marked {
    /// Each lane's address in the last marked load.
    addresses: Option<Box<[u64; LaneMask::WIDTH]>>,
    /// What the wave acquires if it uses the result.
    acquires: Knowledge,
}

impl Inspection<'_> {
    /// Marks what a load gives if it is one of its site's first with several lanes at one address.
    #[inline]
    pub fn follow_common_load(&mut self, digest: u64) {
        if self.access.kind != AccessKind::Load {
            return;
        }
        let last = &mut self.group.waves[self.wave.index].last_loads.0;
        last[self.site.0 as usize % last.len()] = LastLoad { pc: self.wave.pc, lanes: self.access.lanes.0, digest };
        let Dependence { loads, wanted_by, .. } = self.world.sites[self.site].dependence;
        if loads < SEARCHED_LOADS || wanted_by.is_some() {
            self.mark_common_load();
        }
    }

    #[cold]
    fn mark_common_load(&mut self) {
        let access = self.access;
        let addresses = if access.scalar { [access.addresses[0]; _] } else { *access.addresses };
        let lanes = if access.scalar { self.wave.active_lanes } else { access.lanes };
        let mut sorted: Vec<u64> = lanes.iter().map(|lane| addresses[lane as usize]).collect();
        sorted.sort_unstable();
        let is_common = sorted.windows(2).any(|pair| pair[0] == pair[1]);
        let Dependence { loads, wanted_by, .. } = self.world.sites[self.site].dependence;
        let is_open = |it: &Dependence| it.updates_in_place.is_none() && !it.relays;
        let wanted_by = wanted_by.filter(|&store| is_open(&self.world.sites[store].dependence));
        let dependence = &mut self.world.sites[self.site].dependence;
        dependence.loads = loads.saturating_add(if is_common { SEARCHED_LOADS / MARKED_LOADS } else { 1 });
        dependence.wanted_by = wanted_by;
        if let Some(marked) = is_common.then(|| self.mark_result()).flatten() {
            marked.addresses = Some(Box::new(addresses));
        }
    }

    /// Whether this store's value comes from a load of the address that `lane` stores at, if the marks or the code say
    /// so or rule it out. Otherwise it depends on [who has read](Inspection::updates_what_was_read) that address.
    pub fn updates_in_place(&mut self, lane: Lane) -> Option<bool> {
        let (lane, site, known) = (lane as usize, self.site, self.world.sites[self.site].dependence.updates_in_place);
        let label = self.access.taint.map(|taint| taint.data[lane]);
        let marks = label.filter(|label| label.propagation == Propagation::Speculated).map_or(0, |label| label.origin);
        let loads = self.group.waves[self.wave.index].speculated.iter().enumerate();
        let of_address = loads.fold(0, |slots, (slot, it)| {
            slots
                | u32::from(it.marked.addresses.as_ref().is_some_and(|it| it[lane] == self.access.addresses[lane]))
                    << slot
        });
        if marks & of_address != 0 {
            self.settle_update(true);
            return Some(true);
        }
        if known.is_some() {
            return known;
        }
        let has_addresses = |(slot, it): (usize, &Speculated)| marks >> slot & 1 != 0 && it.marked.addresses.is_some();
        if !self.world.sites[site].dependence.relays
            && self.group.waves[self.wave.index].speculated.iter().enumerate().any(has_addresses)
        {
            self.world.sites[site].dependence.relays = true;
            lock(&self.world.tally).settle((FindingKind::Race, self.world.sites[site].stack.id, 0));
        }
        let function = self.world.variables.function(self.wave.pc, &self.run.dispatch).cloned();
        // Optimized code has said all that there is to say, and may take another path the next time.
        if of_address != 0 && function.as_ref().is_none_or(|function| !function.is_optimized) {
            self.settle_update(false);
            return Some(false);
        }
        if self.world.sites[site].dependence.sources.is_none() {
            let sources = function.map(|it| self.run.dispatch.code.loads_behind(it.addresses, self.wave.pc));
            self.world.sites[site].dependence.sources = Some(sources.unwrap_or_default().into());
        }
        let Dependence { sources, relays, .. } = &self.world.sites[site].dependence;
        let sources = sources.as_deref().unwrap_or_default();
        let loads = self.group.waves[self.wave.index].last_loads.0.iter();
        let loads = loads.filter(|load| load.lanes == self.access.lanes.0 && sources.contains(&load.pc));
        if loads.clone().any(|load| load.digest == Stretches::of(self.access, load.lanes).fold(0, digest)) {
            return Some(true);
        }
        (sources.is_empty() || *relays || loads.count() == sources.len()).then_some(false)
    }

    /// The same, given the sites at which its group has read that address.
    pub fn updates_what_was_read(&mut self, loads: &[SiteId]) -> bool {
        let (site, sites) = (self.site, &self.world.sites);
        let sources = sites[site].dependence.sources.as_deref().unwrap_or_default();
        if loads.iter().any(|&load| sources.contains(&sites[load].pc)) {
            return true;
        }
        // Unoptimized code may have kept the value in a local meanwhile, and only a mark follows it there.
        let function = self.world.variables.function(self.wave.pc, &self.run.dispatch);
        if let (Some(&load), Some(false)) = (loads.first(), function.map(|function| function.is_optimized))
            && self.world.looks_for_bugs(self.run)
            && self.world.sites[load].dependence.wanted_by != Some(site)
        {
            self.world.sites[load].dependence.wanted_by = Some(site);
            let [store, load] = [site, load].map(|site| &self.world.sites[site].stack);
            lock(&self.world.tally).doubt((FindingKind::Race, store.id, 0), || {
                format!(
                    "Lanes that store one value at one address at {} lose updates if it comes from their read at {}, \
                    which was not followed. A build with -O1 tells.",
                    store.trace, load.trace
                )
            });
        }
        false
    }

    fn settle_update(&mut self, is_in_place: bool) {
        if self.world.sites[self.site].dependence.updates_in_place != Some(is_in_place) {
            self.world.sites[self.site].dependence.updates_in_place = Some(is_in_place);
            lock(&self.world.tally).settle((FindingKind::Race, self.world.sites[self.site].stack.id, 0));
        }
    }

    /// Puts off acquiring `released` until the wave uses this atomic's result, unless it is sure to. Says if it has.
    pub fn defer_acquire(&mut self, released: Knowledge) -> bool {
        let site = &self.world.sites[self.site];
        let is_trusted = matches!(site.stack.trace.role, Role::Library | Role::Unknown);
        let is_moot = released == Knowledge::default() || site.dependence.is_result_used;
        if self.access.kind != AccessKind::Atomic || is_moot || is_trusted {
            return false;
        }
        // In global memory, an optimizer shows that a result is unused by not asking for it.
        let function = self.world.variables.function(self.wave.pc, &self.run.dispatch);
        if self.access.space == Space::Global && function.is_none_or(|function| function.is_optimized) {
            return false;
        }
        let Some(earlier) = self.mark_result().map(|marked| marked.acquires) else { return false };
        let joined = self.world.publications.join(earlier, released);
        self.mark_result().map(|marked| marked.acquires = joined).is_some()
    }

    /// Gives all that this access loads its site's mark, unless it has another or the wave has too many.
    fn mark_result(&mut self) -> Option<&mut Marked> {
        let state = &mut self.group.waves[self.wave.index];
        let slot = state.slot_of(self.site, MOST_MARKS)?;
        let label = Label { propagation: Propagation::Speculated, origin: 1 << slot };
        if !self.verdict.label.is_some() {
            self.verdict.label = label;
            self.world.marked_bytes.fill(u64::MAX);
        }
        (self.verdict.label == label).then(|| &mut state.speculated[slot].marked)
    }
}

impl World {
    /// A wave uses a value that has the mark of `site`, which is in this slot.
    pub fn use_result(&mut self, wave: &mut Wave, site: SiteId, slot: usize) {
        let released = std::mem::take(&mut wave.speculated[slot].marked.acquires);
        if released != Knowledge::default() {
            if !self.sites[site].dependence.is_result_used {
                self.sites[site].dependence.is_result_used = true;
            }
            wave.knowledge = self.publications.join(wave.knowledge, released);
            // The wave may have fenced between the atomic and the use.
            if wave.has_invalidated {
                wave.acquired = self.publications.join(wave.acquired, released);
            }
        }
    }
}
