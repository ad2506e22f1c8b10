//! Notices what the host writes with its own instructions, to memory that it shares with the device.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Page, pages};
use crate::Allocation;
use crate::memory::{Memory, PAGE};

/// A copy of all memory that the host can write, as the history last knew it.
#[derive(Default)]
pub(super) struct Shadow {
    /// `None` for a page of zeros, as all of a new allocation's are.
    pages: BTreeMap<u64, Option<Box<Page>>>,
    /// Those that something else has written since.
    stale: BTreeSet<u64>,
}

const ZEROS: &Page = &[0; _];

/// A page that the host has written.
pub(super) struct Change {
    pub page: u64,
    before: Option<Box<Page>>,
    pub written: Box<Written>,
}

impl Change {
    pub fn before(&self) -> &Page {
        self.before.as_deref().unwrap_or(ZEROS)
    }
}

/// A bit for each byte of a page that the host has changed. Runs of them could be as many as the bytes.
pub(super) struct Written([u8; PAGE as usize / 8]);

impl Written {
    fn between(before: &Page, after: &Page) -> Written {
        const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        // Multiplying by this gathers the lowest bits of a word's bytes in its top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let (before, after) = (before.as_chunks().0, after.as_chunks().0);
        Written(std::array::from_fn(|word| {
            let differences = u64::from_le_bytes(before[word]) ^ u64::from_le_bytes(after[word]);
            let is_not_zero = (((differences & LOW_BITS) + LOW_BITS) | differences) & !LOW_BITS;
            ((is_not_zero >> 7).wrapping_mul(GATHER) >> 56) as u8
        }))
    }

    /// Whether the host wrote any of these bytes of the page. A few between two that it changed count, as the high bytes
    /// of neighbouring numbers often keep their values.
    pub fn touches(&self, offsets: Range<u64>) -> bool {
        const LONGEST_GAP: u64 = 3;
        let has = |at: &u64| self.0[*at as usize / 8] >> (at % 8) & 1 != 0;
        let Some(next) = (offsets.start..PAGE).find(has) else { return false };
        next < offsets.end || (0..offsets.start).rfind(has).is_some_and(|last| next - last - 1 <= LONGEST_GAP)
    }
}

impl Shadow {
    pub fn add(&mut self, memory: &Memory, allocation: &Allocation) {
        if memory.changes_unseen(allocation) {
            let copy = |page| match memory.has_bytes(page * PAGE, ZEROS) {
                true => Some((page, None)),
                false => Some((page, Some(Box::new(read(memory, page)?)))),
            };
            self.pages.extend(pages(allocation.address, allocation.size).filter_map(copy));
        }
    }

    pub fn remove(&mut self, allocation: &Allocation) {
        self.pages.extract_if(pages(allocation.address, allocation.size), |_, _| true).for_each(drop);
    }

    pub fn has(&self, page: u64) -> bool {
        self.pages.contains_key(&page)
    }

    /// Notes that something other than the host is about to write a page.
    pub fn will_change(&mut self, page: u64) {
        if self.has(page) {
            self.stale.insert(page);
        }
    }

    /// Takes in what others have written, before the host can hear that they are done.
    pub fn refresh(&mut self, memory: &Memory) {
        for page in std::mem::take(&mut self.stale) {
            if let Some(copy) = self.pages.get_mut(&page) {
                // The program's own page may have been unmapped, and then keeps its last contents.
                _ = memory.load(page * PAGE, &mut **copy.get_or_insert_with(|| Box::new(*ZEROS)));
            }
        }
    }

    /// Takes in and returns what the host has written, among these pages.
    pub fn changes(&mut self, memory: &Memory, among: Range<u64>) -> Vec<Change> {
        self.refresh(memory);
        let changed = self.pages.range_mut(among).filter_map(|(&page, copy)| {
            let known = copy.as_deref().unwrap_or(ZEROS);
            let now =
                (!memory.has_bytes(page * PAGE, known)).then(|| read(memory, page))?.filter(|now| now != known)?;
            Some(Change { page, written: Written::between(known, &now).into(), before: copy.replace(Box::new(now)) })
        });
        changed.collect()
    }
}

pub(super) fn read(memory: &Memory, page: u64) -> Option<Page> {
    let mut bytes = [0; PAGE as usize];
    memory.load(page * PAGE, &mut bytes).ok().map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_gap_between_changed_bytes_counts_as_written() {
        let mut after = *ZEROS;
        for (at, byte) in [(5, 0x80), (9, 1), (14, 0x7f), (4095, 0xff)] {
            after[at] = byte;
        }
        let written = Written::between(ZEROS, &after);
        assert!((0..PAGE).filter(|&at| written.touches(at..at + 1)).eq([5, 6, 7, 8, 9, 14, 4095]));
        assert!(written.touches(10..15) && !written.touches(10..14));
    }
}
