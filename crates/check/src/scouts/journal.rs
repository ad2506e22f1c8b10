//! What a scout's groups do in global memory.

use std::ops::Range;

use lanedb_machine::{AccessKind, LaneMask};
use rustc_hash::FxHashMap;
use zerocopy::IntoBytes;

use crate::Update;
use crate::access::Stretch;
use crate::cuda::keep_apart;
use crate::stamp::{Clock, Packed, Record, Stamp};

/// The most bytes that a journal takes.
const LARGEST: usize = 16 << 20;

/// The bytes that one element of [`Journal::changed`] is for.
const BLOCK: u64 = 4 * u64::BITS as u64;

/// The accesses to global memory of some groups that follow each other.
#[derive(Default)]
pub struct Journal {
    /// Each group's number, and where its entries and its data end.
    groups: Vec<(u64, usize, usize)>,
    entries: Vec<Entry>,
    /// The bytes of the stores and the operands of the updates, one after another.
    data: Vec<u8>,
    /// For each allocation that the current group changes: its id, and from the lowest byte of those to the highest.
    extents: Vec<(u64, Range<u64>)>,
    /// The words that it changes, as bits by their block. It has those of the entries before `indexed`.
    changed: FxHashMap<u64, u64>,
    indexed: usize,
    /// Whether it has made an update.
    has_updates: bool,
}

/// What all the stretches of an access have in common.
pub struct Transfer<'a> {
    pub kind: AccessKind,
    pub size: u32,
    pub stored: [&'a [u32; LaneMask::WIDTH]; 4],
    pub update: Option<Update>,
}

/// A stretch of lanes' access.
pub(super) struct Entry {
    pub address: u64,
    pub stamp: Packed,
    pub update: Option<Update>,
    /// How far its clock is past its group's last barrier.
    pub lag: u16,
    pub length: u16,
    /// How many bytes must have been written. It is 0 for a store.
    pub loaded: u16,
    pub lane_size: u8,
    /// How many lanes it has.
    pub count: u8,
}

impl Entry {
    pub fn bytes(&self) -> Range<u64> {
        self.address..self.address + u64::from(self.length)
    }

    pub fn changes(&self) -> bool {
        self.loaded == 0 || self.update.is_some()
    }

    fn stretch(&self) -> Stretch {
        let (first, count, size) = (self.stamp.stamp().lane(), self.count.into(), self.lane_size.into());
        Stretch { first, count, address: self.address, size, is_uniform: u64::from(self.length) == size }
    }
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

/// The blocks that have any of `bytes`, each with a bit for each of those words.
fn words_of(bytes: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    (bytes.start / BLOCK..bytes.end.div_ceil(BLOCK)).map(move |block| {
        let word = |at: u64| (at.clamp(block * BLOCK, block * BLOCK + BLOCK - 1) % BLOCK / 4) as u32;
        (block, u64::MAX << word(bytes.start) & u64::MAX >> (u64::BITS - 1 - word(bytes.end - 1)))
    })
}

impl Journal {
    /// How many bytes it takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.entries[..]) + self.data.len()
    }

    /// Each group's number, entries and data.
    pub(super) fn groups(&self) -> impl Iterator<Item = (u64, &[Entry], &[u8])> {
        let starts = [(0, 0, 0)].into_iter().chain(self.groups.iter().copied());
        self.groups.iter().zip(starts).map(|(&(number, end, last_byte), (_, start, first_byte))| {
            (number, &self.entries[start..end], &self.data[first_byte..last_byte])
        })
    }

    /// Lists a plain access or a blind update in the allocation with this id, unless it must be made in its group's turn.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        transfer: &Transfer<'_>,
        allocation: u64,
        stretch: Stretch,
        (stamp, lag): (Stamp, Clock),
    ) -> bool {
        let (address, length, update) = (stretch.address, stretch.length(), transfer.update);
        let (loaded, writers, is_possible) = match transfer.kind {
            AccessKind::Load => (length.max(transfer.size.into()), 0, true),
            AccessKind::Store => (0, if stretch.is_uniform { 1 } else { stretch.count }, true),
            AccessKind::Atomic => (length, stretch.count, update.is_some() && address & (stretch.size - 1) == 0),
        };
        let bytes = address..address + length.max(loaded);
        let extent = self.extents.iter_mut().find(|(id, _)| *id == allocation).map(|(_, extent)| extent);
        let is_within = extent.as_ref().is_some_and(|extent| overlap(extent, &bytes));
        match extent {
            _ if writers == 0 => {}
            Some(extent) => *extent = extent.start.min(bytes.start)..extent.end.max(bytes.end),
            None => self.extents.push((allocation, bytes.clone())),
        }
        self.has_updates |= update.is_some();
        // Memory lacks what the group has changed, which matters to all but an update.
        let is_stale = is_within && update.is_none() && self.has_changed(bytes);
        let Some(stamp) = Packed::new(stamp).filter(|_| is_possible && !is_stale && self.size() < LARGEST) else {
            return false;
        };
        let (length, loaded, lane_size, count) =
            (length as u16, loaded as u16, stretch.size as u8, stretch.count as u8);
        self.entries.push(Entry { address, stamp, update, lag: lag as u16, length, loaded, lane_size, count });
        if writers > 0 {
            append_stored(&mut self.data, transfer, stretch.first as usize..(stretch.first + writers) as usize);
        }
        true
    }

    /// Whether the current group has changed any word of `bytes`.
    #[inline(never)]
    fn has_changed(&mut self, bytes: Range<u64>) -> bool {
        let pending = &self.entries[std::mem::replace(&mut self.indexed, self.entries.len())..];
        for (block, words) in pending.iter().filter(|entry| entry.changes()).flat_map(|entry| words_of(entry.bytes())) {
            *self.changed.entry(block).or_default() |= words;
        }
        words_of(bytes).any(|(block, words)| self.changed.get(&block).is_some_and(|changed| changed & words != 0))
    }

    fn own_entries(&self) -> &[Entry] {
        &self.entries[self.groups.last().map_or(0, |&(_, end, _)| end)..]
    }

    /// Whether the current group may have loaded the byte at `address`.
    pub(crate) fn has_loaded(&self, address: u64) -> bool {
        self.own_entries().iter().any(|entry| address.wrapping_sub(entry.address) < entry.loaded.into())
    }

    /// Whether a lane of the current group may have changed a byte that another of its wave had used, with no barrier
    /// between. Shadow memory doesn't look for such races. In `lockstep`, lanes that were active together have none.
    pub(super) fn has_rival_lanes(&self, lockstep: bool) -> bool {
        // A store can be followed only by an update, as anything else would be stale.
        let may_be_first = |entry: &&Entry| {
            (if entry.changes() { self.has_updates && entry.update.is_none() } else { true })
                && self.extents.iter().any(|(_, extent)| overlap(extent, &entry.bytes()))
        };
        let mut firsts = self.own_entries().iter().filter(may_be_first).peekable();
        if firsts.peek().is_none() {
            return false;
        }
        let key = |entry: &Entry| (entry.stamp.stamp().wave(), entry.address);
        let mut changes: Vec<&Entry> = self.own_entries().iter().filter(|entry| entry.changes()).collect();
        changes.sort_unstable_by_key(|change| key(change));
        let longest = changes.iter().map(|change| u64::from(change.length)).max().unwrap_or(0);
        firsts.any(|first| {
            let ((wave, address), ours) = (key(first), first.stretch());
            let near =
                &changes[changes.partition_point(|change| key(change) <= (wave, address.saturating_sub(longest)))..];
            near.iter().take_while(|change| key(change) < (wave, first.bytes().end)).any(|&change| {
                let (theirs, barrier) = (change.stretch(), change.stamp.stamp().clock() - u64::from(change.lag));
                let is_ordered =
                    first.stamp.stamp().clock() < barrier || lockstep && ours.lanes().0 & theirs.lanes().0 != 0;
                !(is_ordered || std::ptr::eq(first, change) || keep_apart(&ours, &theirs))
            })
        })
    }

    pub(super) fn end_group(&mut self, number: u64) {
        self.groups.push((number, self.entries.len(), self.data.len()));
        self.drop_group();
    }

    /// Forgets all that the current group has done.
    pub(super) fn drop_group(&mut self) {
        let (_, entries, bytes) = self.groups.last().copied().unwrap_or_default();
        self.entries.truncate(entries);
        self.data.truncate(bytes);
        self.extents.clear();
        self.changed.clear();
        (self.indexed, self.has_updates) = (entries, false);
    }

    pub(super) fn clear(&mut self) {
        self.groups.clear();
        self.drop_group();
    }
}

#[inline(always)]
fn append_stored(data: &mut Vec<u8>, transfer: &Transfer<'_>, lanes: Range<usize>) {
    let (size, start) = (transfer.size as usize, data.len());
    if size == 4 {
        return data.extend_from_slice(transfer.stored[0][lanes].as_bytes());
    }
    data.resize(start + size * lanes.len(), 0);
    for (index, row) in transfer.stored[..size.div_ceil(4)].iter().enumerate() {
        let lanes = data[start..].chunks_exact_mut(size).zip(&row[lanes.clone()]);
        match size {
            1 => lanes.for_each(|(lane, word)| lane[0] = *word as u8),
            2 => lanes.for_each(|(lane, word)| lane.copy_from_slice(&word.to_le_bytes()[..2])),
            _ => lanes.for_each(|(lane, word)| lane[4 * index..][..4].copy_from_slice(&word.to_le_bytes())),
        }
    }
}
