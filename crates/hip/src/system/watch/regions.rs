//! Ranges of watched memory, in lists that need no allocator.

use std::ops::Range;

pub const PAGE: u64 = 4096;
pub const EVERY_PAGE: Range<u64> = 0..u64::MAX / PAGE * PAGE;

/// Linux allows a process no more mappings than this, and each protected range is one.
const CAPACITY: usize = 1 << 16;

/// What else is on the first and last pages of a [`Region`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edges {
    /// Nothing.
    Own,
    /// Other data, which any system call may be given.
    Shared,
    /// A thread's stack or control block, which must never be protected.
    Stack,
    /// Whatever it is, none of the region's pages can be protected.
    Unprotectable,
}

/// A buffer, or a range of pages in one.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: u64,
    pub end: u64,
    pub edges: Edges,
}

/// The pages that have any of `bytes`.
pub fn pages_of(bytes: Range<u64>) -> Range<u64> {
    bytes.start / PAGE * PAGE..bytes.end.checked_next_multiple_of(PAGE).unwrap_or(EVERY_PAGE.end)
}

impl Region {
    pub fn pages(&self) -> Range<u64> {
        pages_of(self.start..self.end)
    }

    pub fn overlaps(&self, bytes: &Range<u64>) -> bool {
        self.start < bytes.end && bytes.start < self.end
    }

    /// The pages that have nothing else on them.
    pub fn own_pages(&self) -> Range<u64> {
        match self.edges {
            Edges::Own => self.pages(),
            Edges::Unprotectable => self.end..self.end,
            _ => self.start.next_multiple_of(PAGE)..self.end / PAGE * PAGE,
        }
    }

    /// Its bytes before and after those pages.
    pub fn ends(&self) -> [Range<u64>; 2] {
        let own = self.own_pages();
        [self.start..own.start.min(self.end), own.end.max(own.start)..self.end]
    }
}

/// Regions in order of address. They are not on the heap, which may share a page with registered memory.
pub struct Regions {
    items: [Region; CAPACITY],
    count: usize,
}

impl Regions {
    pub const EMPTY: Regions = Regions { items: [Region { start: 0, end: 0, edges: Edges::Own }; CAPACITY], count: 0 };

    pub fn all(&self) -> &[Region] {
        &self.items[..self.count]
    }

    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// The indices of those that have any of the pages of `bytes`. No region may be inside another.
    fn indices(&self, bytes: &Range<u64>) -> Range<usize> {
        let first = self.all().partition_point(|region| region.pages().end <= bytes.start);
        first..first + self.all()[first..].partition_point(|region| region.pages().start < bytes.end)
    }

    pub fn near(&self, bytes: &Range<u64>) -> &[Region] {
        &self.items[self.indices(bytes)]
    }

    /// Says whether there is room for it.
    pub fn insert(&mut self, region: Region) -> bool {
        let (at, has_room) = (self.all().partition_point(|other| other.start < region.start), self.count < CAPACITY);
        if has_room {
            self.items.copy_within(at..self.count, at + 1);
            (self.items[at], self.count) = (region, self.count + 1);
        }
        has_room
    }

    pub fn remove(&mut self, index: usize) -> Region {
        let region = self.items[index];
        self.items.copy_within(index + 1..self.count, index);
        self.count -= 1;
        region
    }

    /// Removes and gives the last that is near `bytes` and is wanted.
    pub fn take(&mut self, bytes: &Range<u64>, is_wanted: impl Fn(&Region) -> bool) -> Option<Region> {
        let index = self.indices(bytes).rfind(|&index| is_wanted(&self.items[index]))?;
        Some(self.remove(index))
    }
}
