//! What is known of the bytes of each allocation, and of each group's shared memory.

use std::ops::Range;
use std::sync::Arc;

use crate::shadow::Shadow;
use crate::written::Written;
use crate::{Allocation, MemoryKind, Misuse, Module, Variable};

/// The linker leaves at least this much room before a segment, so a negative index lands on nothing else.
const NEAR: u64 = 2048;

/// The history of a range of memory, by offset.
#[derive(Default)]
pub struct Contents {
    pub written: Written,
    pub shadow: Shadow,
}

pub struct Tracked {
    pub allocation: Arc<Allocation>,
    pub contents: Contents,
    pub variables: Variables,
    /// Where its bytes end, or 0 once it is freed.
    end: u64,
}

/// A code object's writable variables, which share one allocation.
#[derive(Default)]
pub struct Variables {
    /// The address from which on every byte in use is in one of them.
    start: u64,
    by_address: Vec<(String, Variable)>,
}

impl Variables {
    pub fn of(module: &Module) -> Variables {
        let start = module.data.unwrap_or(u64::MAX);
        // The compiler adds a byte that names the translation unit, and that no code uses.
        let own = module
            .variables
            .iter()
            .filter(|(name, variable)| variable.address >= start && !name.starts_with("__hip_cuid"));
        let mut by_address: Vec<_> = own.cloned().collect();
        by_address.sort_by(|(name, ours), (other, theirs)| (ours.address, name).cmp(&(theirs.address, other)));
        Variables { start, by_address }
    }

    /// What is wrong with `length` bytes at `address`, if they are among the variables and not all in one.
    #[inline]
    pub fn overrun(&self, address: u64, length: u64) -> Option<Misuse> {
        if self.by_address.is_empty() || address < self.start - NEAR.min(self.start) {
            return None;
        }
        let after = self.by_address.partition_point(|(_, variable)| variable.address <= address);
        let distance = |variable: &Variable| {
            variable.address.saturating_sub(address)
                + (address + length).saturating_sub(variable.address + variable.size)
        };
        let neighbours = self.by_address[after.saturating_sub(1)..].iter().take(2);
        let (name, near) = neighbours.min_by_key(|(_, variable)| distance(variable))?;
        (distance(near) > 0).then(|| Misuse::OutsideVariable(name.clone(), *near))
    }
}

/// The allocations by address, and how many of them are freed. Those are dropped in batches, as a kernel may free
/// a million blocks.
#[derive(Default)]
pub struct Buffers(Vec<Tracked>, usize);

impl Buffers {
    /// `is_new` says that nothing can have written it yet.
    pub fn insert(&mut self, allocation: &Arc<Allocation>, is_new: bool) {
        let is_unwritten = is_new
            && matches!(
                allocation.kind,
                MemoryKind::Device | MemoryKind::Pinned | MemoryKind::Managed | MemoryKind::Block
            );
        let written = if is_unwritten { Written::none(allocation.size) } else { Written::default() };
        let contents = Contents { written, shadow: Shadow::default() };
        // One that is freed would hide the rest of it.
        if self.count_up_to(allocation.end() - 1) > self.count_up_to(allocation.address) {
            self.drop_freed();
        }
        let (variables, end) = (Variables::default(), allocation.end());
        self.0.insert(
            self.count_up_to(allocation.address),
            Tracked { allocation: allocation.clone(), contents, variables, end },
        );
    }

    pub fn remove(&mut self, allocation: &Allocation) {
        if let Some(tracked) = self.find(allocation.address).filter(|tracked| tracked.allocation.id == allocation.id) {
            (tracked.contents, tracked.end) = Default::default();
            self.1 += 1;
        }
        if self.1 > self.0.len() / 2 {
            self.drop_freed();
        }
    }

    fn drop_freed(&mut self) {
        self.0.retain(|tracked| tracked.end != 0);
        self.1 = 0;
    }

    /// The allocation that has the byte at `address`.
    #[inline]
    pub fn find(&mut self, address: u64) -> Option<&mut Tracked> {
        let index = self.count_up_to(address).checked_sub(1)?;
        self.0.get_mut(index).filter(|tracked| address < tracked.end)
    }

    /// The contents that have these addresses, and their offsets there.
    pub fn locate(&mut self, addresses: &Range<u64>) -> Option<(&mut Contents, Range<u64>)> {
        let Tracked { allocation, contents, .. } = self.find(addresses.start)?;
        let offsets = addresses.start - allocation.address..addresses.end.min(allocation.end()) - allocation.address;
        Some((contents, offsets))
    }

    /// A copy writes only those bytes that were written where they come from.
    pub fn transfer(&mut self, from: Option<&Range<u64>>, to: &Range<u64>) {
        // The host's own stores to memory that it can see pass unseen.
        let from = from.filter(|from| self.find(from.start).is_some_and(|it| !it.allocation.kind.is_host_visible()));
        let source = from.and_then(|from| self.locate(from));
        let stretches = source.map(|(contents, offsets)| contents.written.stretches(offsets));
        if let Some((contents, offsets)) = self.locate(to) {
            let Some(stretches) = stretches else { return contents.written.mark(offsets) };
            for stretch in stretches {
                contents.written.mark(offsets.start + stretch.start..offsets.end.min(offsets.start + stretch.end));
            }
        }
    }

    pub fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        self.0.iter().filter(|tracked| tracked.end != 0).map(|tracked| &*tracked.allocation)
    }

    pub fn forget_accesses(&mut self) {
        self.0.iter_mut().for_each(|tracked| tracked.contents.shadow = Shadow::default());
    }

    fn count_up_to(&self, address: u64) -> usize {
        self.0.partition_point(|tracked| tracked.allocation.address <= address)
    }
}
