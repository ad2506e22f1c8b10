//! OpenCL's rules for memory: a kernel reaches only what its arguments stand for, and only as their flags allow.

use std::ops::Range;

use lanedb_machine::{Address, Space};
use lanedb_target::{Finding, FindingKind};

use crate::access::{Inspection, Stretch};
use crate::buffers::Contents;
use crate::explain::{self, Spot};
use crate::{AccessKind, Allocation, Binding, Misuse, Variable};

/// What is wrong with an address that none of `bindings` has, if there are any.
fn beside_nearest<'a>(bindings: impl Iterator<Item = &'a Binding>, address: u64) -> Option<Misuse> {
    let distance = |it: &&Binding| address.abs_diff(it.range.address.offset).min(address.abs_diff(it.range.end()));
    let range = &bindings.min_by_key(distance)?.range;
    Some(Misuse::OutsideVariable(range.name.clone(), Variable { address: range.address.offset, size: range.size }))
}

impl Binding {
    fn is_part_of(&self, allocation: &Allocation) -> bool {
        self.range.address.space == Space::Global && allocation.holds(self.range.address.offset, 1)
    }

    fn forbids(&self, kind: AccessKind) -> bool {
        self.forbidden.is_some_and(|forbidden| kind == forbidden || kind == AccessKind::Atomic)
    }
}

impl Inspection<'_> {
    /// After a kernel's own variables, local memory has its `__local` arguments, with gaps between them.
    #[inline]
    pub fn is_in_gap(&self, stretch: Stretch) -> bool {
        let (dispatch, start) = (&self.run.dispatch, Address::new(Space::Local, stretch.address));
        // A greater address is a negative index, which is explained as for any kernel.
        stretch.address <= i32::MAX as u64
            && stretch.address + stretch.length() > dispatch.static_shared_size.into()
            && self.local_arguments().next().is_some()
            && !self.local_arguments().any(|it| it.range.holds(start, stretch.length()))
    }

    /// Judges an access of which some lanes reach a gap.
    #[cold]
    pub fn in_gap(&mut self, shared: &mut Contents, stretch: Stretch) {
        for part in stretch.split() {
            match self.is_in_gap(part) {
                true => self.refuse(part, beside_nearest(self.local_arguments(), part.address)),
                false => self.in_shared_memory(shared, part),
            }
        }
    }

    #[inline]
    fn local_arguments(&self) -> impl Iterator<Item = &Binding> {
        self.run.dispatch.bindings.iter().flatten().filter(|it| it.range.address.space == Space::Local)
    }

    /// The bytes around `address` that this access may reach, as far as the kernel's arguments say.
    pub fn bound_range(&self, allocation: &Allocation, address: Address) -> Option<Range<u64>> {
        let mut parts = self.run.dispatch.bindings.iter().flatten().filter(|it| it.is_part_of(allocation)).peekable();
        if parts.peek().is_none() {
            return Some(allocation.range());
        }
        let holder = parts.find(|it| it.range.holds(address, 1) && !it.forbids(self.access.kind))?;
        Some(holder.range.address.offset..holder.range.end())
    }

    /// Judges an access of `length` bytes of an allocation. Returns whether it is to be made.
    #[inline(never)]
    pub fn keeps_to_bindings(&mut self, allocation: &Allocation, stretch: Stretch, length: u64) -> bool {
        self.check_against_mappings(allocation, stretch);
        let (bindings, kind) = (self.run.dispatch.bindings.as_deref().unwrap_or_default(), self.access.kind);
        let parts = bindings.iter().filter(|it| it.is_part_of(allocation));
        let holders = parts.clone().filter(|it| it.range.holds(Address::global(stretch.address), length));
        if holders.clone().any(|it| !it.forbids(kind)) {
            return true;
        }
        let Some(holder) = holders.clone().next() else {
            let Some(misuse) = beside_nearest(parts, stretch.address) else { return true };
            if stretch.is_uniform {
                self.refuse(stretch, Some(misuse));
            }
            return false;
        };
        // GPUs allow such an access, so it is made, and the program's results are those that its author sees.
        let flag = if holder.forbidden == Some(AccessKind::Load) { "CL_MEM_WRITE_ONLY" } else { "CL_MEM_READ_ONLY" };
        let (name, lanes, site) = (holder.range.name.clone(), self.culprits(stretch), self.site);
        if let Some(thread) = lanes.first().map(|lane| self.thread(lane)) {
            let spot = Spot { address: Address::global(stretch.address), allocation: Some(allocation) };
            self.report((FindingKind::InvalidAddress, 0), lanes, false, |world, explainer| {
                let (culprit, place) = (explain::party(&world.sites[site], thread), explainer.spot(spot));
                let message = format!("{}, {place}, but {} is {flag}", culprit.action, name.escape_debug());
                explainer.about(spot, Finding::new(FindingKind::InvalidAddress, message, culprit))
            });
        }
        true
    }
}
