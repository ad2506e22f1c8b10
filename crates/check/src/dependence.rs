//! Two questions about races that only the flow of values answers. A site's first values get the marks of
//! [speculated](crate::speculation) loads, and what they show holds for the site from then on.
//!
//! - Does a store put back what its lane loaded from there, changed? Then lanes with one address lose updates.
//! - Does a wave use the result of an atomic? If not, it has learnt nothing from it, and so acquires nothing.

use lanedb_machine::taint::{Label, Propagation};
use lanedb_machine::{Lane, LaneMask, Space};
use lanedb_target::Role;

use crate::AccessKind;
use crate::access::Inspection;
use crate::detector::World;
use crate::publication::Knowledge;
use crate::run::Wave;
use crate::sites::SiteId;

/// How many of a site's loads are searched for lanes with one address, and how many of those that have any are marked.
const SEARCHED_LOADS: u8 = 64;
const MARKED_LOADS: u8 = 4;

/// The rest of a wave's marks are left for speculated loads.
const MOST_MARKS: usize = 16;

/// What has been learnt of a site.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dependence {
    /// Counts up to [`SEARCHED_LOADS`].
    loads: u8,
    /// For a store: that its value has been computed from a load of its own address.
    updates_in_place: bool,
    /// For an atomic.
    is_result_used: bool,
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
    pub fn follow_common_load(&mut self) {
        if self.access.kind == AccessKind::Load && self.world.sites[self.site].dependence.loads < SEARCHED_LOADS {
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
        self.world.sites[self.site].dependence.loads += if is_common { SEARCHED_LOADS / MARKED_LOADS } else { 1 };
        if let Some(marked) = is_common.then(|| self.mark_result()).flatten() {
            marked.addresses = Some(Box::new(addresses));
        }
    }

    /// Whether this store's value comes from a load of the address that `lane` stores at.
    pub fn updates_in_place(&mut self, lane: Lane) -> bool {
        let (lane, dependence) = (lane as usize, &mut self.world.sites[self.site].dependence);
        let label = self.access.taint.map(|taint| taint.data[lane]);
        if let Some(label) = label.filter(|label| label.propagation == Propagation::Speculated) {
            let slots = self.group.waves[self.wave.index].speculated.iter().enumerate();
            let mut loads =
                slots.filter_map(|(slot, it)| it.marked.addresses.as_ref().filter(|_| label.origin >> slot & 1 != 0));
            dependence.updates_in_place |= loads.any(|addresses| addresses[lane] == self.access.addresses[lane]);
        }
        dependence.updates_in_place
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
            self.sites[site].dependence.is_result_used = true;
            wave.knowledge = self.publications.join(wave.knowledge, released);
            // The wave may have fenced between the atomic and the use.
            if wave.has_invalidated {
                wave.acquired = self.publications.join(wave.acquired, released);
            }
        }
    }
}
