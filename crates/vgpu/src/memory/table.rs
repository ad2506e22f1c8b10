use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::mirror::PAGE;
use super::{Allocation, Freed, MemoryKind, Misuse};

/// How many freed allocations are remembered.
const REMEMBERED: usize = 1 << 16;
/// Addresses below this are offsets from a null pointer.
const NEAR_NULL: u64 = 1 << 24;
/// How far from an allocation an address is still blamed on it.
const NEAR: u64 = 1 << 30;

/// This many allocations are spread over an eighth of the window, so that even a wild index seldom reaches another.
const SPACED: u64 = 256;

/// The empty room on each side of an allocation, so that an index that is somewhat wrong reaches no other. No two
/// share a page, so each can move into a file of its own.
fn margin(size: u64) -> u64 {
    size.saturating_mul(2).clamp(PAGE, 32 << 20)
}

/// How an allocation of device memory comes to be in a file.
#[derive(Clone, Copy)]
pub(super) struct Backed {
    /// Whether the file was there first, so that its bytes are counted elsewhere.
    pub is_mapping: bool,
    /// Whether it may change through another mapping, of this process or another.
    pub is_exposed: bool,
}

/// Which addresses are in use, and which were.
///
/// It hands out addresses in rising order and goes back to the start only at the end of the window, so a freed range
/// stays unused for as long as it can.
pub(super) struct Table {
    window: Range<u64>,
    cursor: u64,
    live: BTreeMap<u64, Arc<Allocation>>,
    freed: BTreeMap<u64, Freed>,
    freed_in_order: VecDeque<u64>,
    /// The ends of the ranges that only mappings may be put in, by their starts.
    pub reserved: BTreeMap<u64, u64>,
    /// The allocations of device memory whose pages are a file's, by address.
    pub backed: BTreeMap<u64, Backed>,
    /// Bytes allocated in the window.
    pub used: u64,
    /// How many allocations the host can see.
    pub host_visible: usize,
    pub last_id: u64,
}

impl Table {
    pub fn new(window: Range<u64>) -> Table {
        let (live, freed, freed_in_order, reserved, backed) = Default::default();
        Table {
            cursor: window.start,
            window,
            live,
            freed,
            freed_in_order,
            reserved,
            backed,
            used: 0,
            host_visible: 0,
            last_id: 0,
        }
    }

    /// An unused address for `size` bytes, which must be no more than the window has.
    pub fn place(&mut self, size: u64, alignment: u64) -> Option<u64> {
        let address = self
            .first_fit(self.cursor, size, alignment)
            .or_else(|| self.first_fit(self.window.start, size, alignment))?;
        let spacing = if self.last_id < SPACED { (self.window.end - self.window.start) / (8 * SPACED) } else { 0 };
        self.cursor = address + size + margin(size) + spacing;
        Some(address)
    }

    fn first_fit(&self, mut from: u64, size: u64, alignment: u64) -> Option<u64> {
        loop {
            let address = self.first_gap(from, size, alignment)?;
            match self.reservation_in(&(address - PAGE..address + size + PAGE)) {
                Some(end) => from = end,
                None => return Some(address),
            }
        }
    }

    /// The end of the last reservation that has a part of `range`.
    pub fn reservation_in(&self, range: &Range<u64>) -> Option<u64> {
        self.reserved.range(..range.end).next_back().map(|(_, &end)| end).filter(|&end| end > range.start)
    }

    fn is_counted(&self, allocation: &Allocation) -> bool {
        allocation.kind != MemoryKind::Registered
            && !self.backed.get(&allocation.address).is_some_and(|it| it.is_mapping)
    }

    fn first_gap(&self, from: u64, size: u64, alignment: u64) -> Option<u64> {
        let margin = margin(size);
        let mut address = (from + margin).next_multiple_of(alignment);
        for other in self.at_or_below(from).into_iter().chain(self.live.range(from..).map(|(_, other)| other)) {
            if address + size + margin <= other.address {
                break;
            }
            address = address.max(
                (other.end().next_multiple_of(if other.kind.is_host_visible() { PAGE } else { 1 }) + margin)
                    .next_multiple_of(alignment),
            );
        }
        (address + size + margin <= self.window.end).then_some(address)
    }

    pub fn insert(&mut self, allocation: Arc<Allocation>) {
        while let Some((&start, _)) = self
            .freed
            .range(..allocation.end())
            .next_back()
            .filter(|(_, old)| old.allocation.end() > allocation.address)
        {
            self.freed.remove(&start);
        }
        if self.is_counted(&allocation) {
            self.used += allocation.size;
        }
        self.host_visible += usize::from(allocation.kind.is_host_visible());
        self.live.insert(allocation.address, allocation);
    }

    pub fn remove(&mut self, address: u64, callers: Vec<u64>) -> Option<Freed> {
        let freed = Freed { allocation: self.live.remove(&address)?, callers };
        self.host_visible -= usize::from(freed.allocation.kind.is_host_visible());
        if self.is_counted(&freed.allocation) {
            self.used -= freed.allocation.size;
        }
        if freed.allocation.kind != MemoryKind::Registered {
            self.freed.insert(address, freed.clone());
            self.freed_in_order.push_back(address);
            if self.freed_in_order.len() > REMEMBERED {
                self.freed_in_order.pop_front().and_then(|oldest| self.freed.remove(&oldest));
            }
        }
        Some(freed)
    }

    /// The pages that `range` touches and no allocation does.
    pub fn vacant_pages(&self, range: Range<u64>) -> Range<u64> {
        let floor = self.at_or_below(range.start).map_or(0, |below| below.end().next_multiple_of(PAGE));
        let ceiling = self.above(range.start).map_or(u64::MAX, |above| above.address / PAGE * PAGE);
        (range.start / PAGE * PAGE).max(floor)..range.end.next_multiple_of(PAGE).min(ceiling)
    }

    pub fn live(&self) -> impl Iterator<Item = &Arc<Allocation>> {
        self.live.values()
    }

    pub fn find(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.at_or_below(address).filter(|allocation| address < allocation.end())
    }

    pub fn find_freed(&self, address: u64) -> Option<&Freed> {
        self.freed
            .range(..=address)
            .next_back()
            .map(|(_, freed)| freed)
            .filter(|freed| address < freed.allocation.end())
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.at_or_below(range.end - 1).is_some_and(|allocation| allocation.end() > range.start)
    }

    /// What is wrong with an access at `address` that was refused.
    pub fn diagnose(&self, address: u64, size: u64) -> Misuse {
        if let Some(allocation) = self.find(address) {
            let read_only = address - allocation.address < allocation.read_only && allocation.holds(address, size);
            return if read_only { Misuse::ReadOnly(allocation.clone()) } else { Misuse::Outside(allocation.clone()) };
        }
        if let Some(freed) = self.find_freed(address) {
            return Misuse::Freed(freed.clone());
        }
        match address {
            ..NEAR_NULL => Misuse::Null,
            0x1_0000_0000_0000.. => Misuse::NotCanonical,
            _ => self.nearest(address).map_or(Misuse::Wild, |allocation| Misuse::Outside(allocation.clone())),
        }
    }

    /// The program's own allocation that is nearest to an address outside all of them.
    fn nearest(&self, address: u64) -> Option<&Arc<Allocation>> {
        let own = |allocation: &&Arc<Allocation>| allocation.kind != MemoryKind::Runtime;
        let below =
            self.live.range(..address).map(|(_, below)| below).rfind(own).map(|below| (address - below.end(), below));
        let above =
            self.live.range(address..).map(|(_, above)| above).find(own).map(|above| (above.address - address, above));
        let (distance, allocation) = below.into_iter().chain(above).min_by_key(|&(distance, _)| distance)?;
        (distance < if self.window.contains(&address) { NEAR } else { PAGE }).then_some(allocation)
    }

    fn at_or_below(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.live.range(..=address).next_back().map(|(_, allocation)| allocation)
    }

    fn above(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.live.range(address..).next().map(|(_, allocation)| allocation)
    }
}
