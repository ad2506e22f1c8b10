//! Hints about where the pages of managed memory should be. They are read back, and change nothing.

use std::collections::BTreeMap;

use super::{Allocation, Gpu};
use crate::status::{Error, Result};

const PAGE: u64 = 4096;

#[derive(Clone, Copy, Default)]
pub struct Advice {
    pub read_mostly: bool,
    pub coarse: bool,
    pub preferred: Option<i32>,
    pub prefetched: Option<i32>,
    /// Bit 0 is the host, and bit `n + 1` device `n`.
    pub accessed_by: u64,
}

impl Advice {
    /// What holds for both.
    fn common(self, other: Advice) -> Advice {
        Advice {
            read_mostly: self.read_mostly && other.read_mostly,
            coarse: self.coarse && other.coarse,
            preferred: self.preferred.filter(|_| self.preferred == other.preferred),
            prefetched: self.prefetched.filter(|_| self.prefetched == other.prefetched),
            accessed_by: self.accessed_by & other.accessed_by,
        }
    }
}

/// For each allocation by its address, the advice that holds from each of some pages up to the next of them.
pub(super) type Advised = BTreeMap<u64, BTreeMap<u64, Advice>>;

impl Gpu {
    /// The allocation that has all of a range that isn't empty.
    pub fn allocation_with(&self, address: u64, size: u64) -> Result<Allocation> {
        self.allocation(address).filter(|it| size > 0 && it.holds(address, size)).copied().ok_or(Error::InvalidValue)
    }

    /// The advice for the pages of a range, in runs that lie within them.
    fn runs(&mut self, address: u64, size: u64) -> Result<impl Iterator<Item = &mut Advice>> {
        let start = self.allocation_with(address, size)?.span.address;
        let (runs, pages) = (self.advised.entry(start).or_default(), address / PAGE..(address + size).div_ceil(PAGE));
        for page in [pages.start, pages.end] {
            runs.insert(page, runs.range(..=page).next_back().map(|(_, &advice)| advice).unwrap_or_default());
        }
        Ok(runs.range_mut(pages).map(|(_, advice)| advice))
    }

    pub fn advise(&mut self, address: u64, size: u64, change: impl Fn(&mut Advice)) -> Result {
        self.runs(address, size).map(|runs| runs.for_each(change))
    }

    /// What holds for every page of a range.
    pub fn advice(&mut self, address: u64, size: u64) -> Result<Advice> {
        Ok(self.runs(address, size)?.map(|advice| *advice).reduce(Advice::common).unwrap_or_default())
    }
}
