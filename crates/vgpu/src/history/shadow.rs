//! Notices what the host writes with its own instructions, to memory that it shares with the device.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Page, pages};
use crate::Allocation;
use crate::memory::{Memory, PAGE};

/// A copy of all memory that the host can write, as the history last knew it.
#[derive(Default)]
pub(super) struct Shadow {
    pages: BTreeMap<u64, Box<Page>>,
    /// Those that something else has written since.
    stale: BTreeSet<u64>,
}

/// A page that the host has written.
pub(super) struct Change {
    pub page: u64,
    pub before: Box<Page>,
    /// The addresses of the bytes that differ, with runs that nearly touch joined.
    pub ranges: Vec<Range<u64>>,
}

impl Shadow {
    pub fn add(&mut self, memory: &Memory, allocation: &Allocation) {
        if memory.changes_unseen(allocation) {
            let pages = pages(allocation.address, allocation.size);
            self.pages.extend(pages.filter_map(|page| Some((page, Box::new(read(memory, page)?)))));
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
            if let (Some(copy), Some(now)) = (self.pages.get_mut(&page), read(memory, page)) {
                **copy = now;
            }
        }
    }

    /// Takes in and returns what the host has written, among these pages.
    pub fn changes(&mut self, memory: &Memory, among: Range<u64>) -> Vec<Change> {
        self.refresh(memory);
        let changed = self.pages.range_mut(among).filter_map(|(&page, copy)| {
            let now = read(memory, page).filter(|now| now != &**copy)?;
            Some(Change {
                page,
                ranges: differences(page * PAGE, copy, &now),
                before: std::mem::replace(copy, Box::new(now)),
            })
        });
        changed.collect()
    }
}

pub(super) fn read(memory: &Memory, page: u64) -> Option<Page> {
    let mut bytes = [0; PAGE as usize];
    memory.load(page * PAGE, &mut bytes).ok().map(|()| bytes)
}

fn differences(address: u64, before: &Page, after: &Page) -> Vec<Range<u64>> {
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for (at, _) in (address..).zip(before.iter().zip(after)).filter(|(_, (before, after))| before != after) {
        match ranges.last_mut() {
            // The high bytes of neighbouring numbers often keep their values.
            Some(last) if at - last.end < 4 => last.end = at + 1,
            _ => ranges.push(at..at + 1),
        }
    }
    ranges
}
