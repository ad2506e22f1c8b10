//! What a scout's groups do in global memory.

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::{AccessKind, LaneMask};
use rustc_hash::FxHashMap;
use zerocopy::IntoBytes;

use super::gather::Gather;
use crate::access::Stretch;
use crate::cuda::keep_apart;
use crate::shadow::Shape;
use crate::stamp::{Clock, Packed, Record, Stamp};
use crate::written::masks;
use crate::{Memory, Update};

/// The most bytes that a journal takes.
const LARGEST: usize = 16 << 20;

/// The accesses to global memory of some groups that follow each other.
#[derive(Default)]
pub struct Journal {
    /// Each group's number, and where its entries, its data and its gathers end.
    groups: Vec<(u64, [usize; 3])>,
    entries: Vec<Entry>,
    /// One for each entry that [is a gather](Entry::is_gather).
    gathers: Vec<Gather>,
    /// The allocations that the current group has gathers in, and those that any group has changed, by id.
    gathered: Vec<u64>,
    ever_changed: Vec<u64>,
    /// Present if the groups [write through](super) to it.
    memory: Option<Arc<dyn Memory>>,
    /// One after another: the bytes of the stores and the operands of the updates, or else the bytes that they replaced.
    data: Vec<u8>,
    /// For each allocation that the current group changes: its id, and from the lowest byte of those to the highest.
    extents: Vec<(u64, Range<u64>)>,
    /// The bytes that it changes, as bits by their block. It has those of the entries before `indexed`.
    changed: FxHashMap<usize, u64>,
    indexed: usize,
    /// Whether two of its changes may have a byte in common.
    changes_twice: bool,
    /// Whether it was given up as it used what it had changed.
    pub(super) is_stale: bool,
}

/// What all the stretches of an access have in common.
pub struct Transfer<'a> {
    pub kind: AccessKind,
    pub size: u32,
    pub stored: [&'a [u32; LaneMask::WIDTH]; 4],
    pub update: Option<Update>,
    /// Whether it is a store that compiled code has left out.
    pub is_left_out: bool,
}

/// A stretch of lanes' access.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub address: u64,
    pub stamp: Packed,
    pub update: Option<Update>,
    /// How far its clock is past its group's last barrier.
    pub lag: u16,
    pub length: u16,
    pub kind: AccessKind,
    /// How many more bytes a scalar load may need.
    pub excess: u8,
    pub lane_size: u8,
    /// How many lanes it has.
    pub count: u8,
}

impl Entry {
    pub fn bytes(&self) -> Range<u64> {
        self.address..self.address + u64::from(self.length)
    }

    /// Whether it has no bytes or lanes of its own, and stands for all the stretches of a [`Gather`].
    pub fn is_gather(&self) -> bool {
        self.count == 0
    }

    pub fn shape(&self) -> Shape {
        Shape { length: self.length, lane_size: self.lane_size, lag: self.lag }
    }

    pub fn changes(&self) -> bool {
        self.kind != AccessKind::Load
    }

    /// How many bytes must have been written.
    pub fn loaded(&self) -> u64 {
        if self.kind == AccessKind::Store { 0 } else { u64::from(self.length) + u64::from(self.excess) }
    }

    fn stretch(&self) -> Stretch {
        let (first, count, size) = (self.stamp.stamp().lane(), self.count.into(), self.lane_size.into());
        Stretch { first, count, address: self.address, size, is_uniform: u64::from(self.length) == size }
    }
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Journal {
    /// How many bytes it takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.entries[..]) + self.data.len() + size_of_val(&self.gathers[..])
    }

    /// Each group's number, entries, data and gathers.
    pub(super) fn groups(&self) -> impl Iterator<Item = (u64, &[Entry], &[u8], &[Gather])> {
        self.groups.iter().enumerate().map(|(index, &(number, ends))| {
            let [entries, data, gathers] = [0, 1, 2].map(|part| self.ends_of(index)[part]..ends[part]);
            (number, &self.entries[entries], &self.data[data], &self.gathers[gathers])
        })
    }

    /// Where the entries, the data and the gathers of the first so many groups end.
    fn ends_of(&self, groups: usize) -> [usize; 3] {
        groups.checked_sub(1).map_or([0; 3], |last| self.groups[last].1)
    }

    /// Whether a load in the allocation with this id may be listed as a gather, which is never compared with a change.
    #[inline(always)]
    pub(super) fn may_gather(&self, allocation: u64) -> bool {
        !self.ever_changed.contains(&allocation) && self.size() < LARGEST
    }

    /// Lists one. The stamp is that of lane 0.
    #[inline(always)]
    pub(super) fn add_gather(&mut self, gather: Gather, allocation: u64, (stamp, lag): (Stamp, Clock)) -> Option<()> {
        let (address, stamp, kind) = (gather.first_address(), Packed::new(stamp)?, AccessKind::Load);
        let (lag, lane_size) = (lag as u16, gather.size);
        self.entries.push(Entry { address, stamp, update: None, lag, length: 0, kind, excess: 0, lane_size, count: 0 });
        self.gathers.push(gather);
        self.gathered.extend((!self.gathered.contains(&allocation)).then_some(allocation));
        Some(())
    }

    pub(super) fn writes_through(&self) -> bool {
        self.memory.is_some()
    }

    /// Lists a plain access or an atomic in the allocation with this id, unless it must be made in its group's turn.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        transfer: &Transfer<'_>,
        allocation: u64,
        stretch: Stretch,
        (stamp, lag): (Stamp, Clock),
    ) -> bool {
        let (&Transfer { kind, update, .. }, address, length) = (transfer, stretch.address, stretch.length());
        let excess = u64::from(transfer.size).saturating_sub(length);
        let bytes = address..address + length + excess;
        let extent = self.extents.iter_mut().find(|(id, _)| *id == allocation).map(|(_, extent)| extent);
        let is_within = extent.as_ref().is_some_and(|extent| overlap(extent, &bytes));
        match extent {
            _ if kind == AccessKind::Load => {}
            Some(extent) => *extent = extent.start.min(bytes.start)..extent.end.max(bytes.end),
            None => {
                self.extents.push((allocation, bytes.clone()));
                self.ever_changed.extend((!self.ever_changed.contains(&allocation)).then_some(allocation));
                if self.gathered.contains(&allocation) {
                    return false;
                }
            }
        }
        // Memory may lack what the group has changed, which matters to all but an update.
        if is_within && (update.is_some() || self.writes_through()) {
            self.changes_twice |= kind != AccessKind::Load;
        } else if is_within && self.has_changed(bytes) {
            self.is_stale = true;
            return false;
        }
        let is_possible = kind != AccessKind::Atomic
            || (update.is_some() || self.writes_through()) && address & (stretch.size - 1) == 0;
        let Some(stamp) = Packed::new(stamp).filter(|_| is_possible && self.size() < LARGEST) else { return false };
        let (length, excess, lane_size, count) = (length as u16, excess as u8, stretch.size as u8, stretch.count as u8);
        self.entries.push(Entry { address, stamp, update, lag: lag as u16, length, kind, excess, lane_size, count });
        if kind != AccessKind::Load {
            self.keep_change(transfer, stretch);
        }
        true
    }

    #[inline(always)]
    fn keep_change(&mut self, transfer: &Transfer<'_>, stretch: Stretch) {
        let writers = if stretch.is_uniform && transfer.kind == AccessKind::Store { 1 } else { stretch.count };
        let (lanes, start) = (stretch.first as usize..(stretch.first + writers) as usize, self.data.len());
        let Some(memory) = &self.memory else { return append_stored(&mut self.data, transfer, lanes) };
        let end = start + stretch.length() as usize;
        self.data.resize(end, 0);
        memory.load(stretch.address, &mut self.data[start..]);
        if transfer.is_left_out {
            append_stored(&mut self.data, transfer, lanes);
            memory.store(stretch.address, &self.data[end..]);
            self.data.truncate(end);
        }
    }

    /// Takes back what has been written through by all but the first so many groups.
    pub(super) fn undo_from(&self, group: usize) {
        let Some(memory) = &self.memory else { return };
        let [start, ..] = self.ends_of(group);
        let mut data = &self.data[..];
        for entry in self.entries[start..].iter().rev().filter(|entry| entry.changes()) {
            let (earlier, own) = data.split_at(data.len() - usize::from(entry.length));
            memory.store(entry.address, own);
            data = earlier;
        }
    }

    /// Whether the current group has changed any of `bytes`.
    #[inline(never)]
    fn has_changed(&mut self, bytes: Range<u64>) -> bool {
        let pending = &self.entries[std::mem::replace(&mut self.indexed, self.entries.len())..];
        for (block, bits) in pending.iter().filter(|entry| entry.changes()).flat_map(|entry| masks(entry.bytes())) {
            *self.changed.entry(block).or_default() |= bits;
        }
        masks(bytes).any(|(block, bits)| self.changed.get(&block).is_some_and(|changed| changed & bits != 0))
    }

    fn own_entries(&self) -> &[Entry] {
        &self.entries[self.ends_of(self.groups.len())[0]..]
    }

    /// Whether the current group may have loaded the byte at `address`.
    pub(crate) fn has_loaded(&self, address: u64) -> bool {
        self.own_entries().iter().any(|entry| address.wrapping_sub(entry.address) < entry.loaded())
    }

    /// Whether a lane of the current group may have changed a byte that another of its wave had used, with no barrier
    /// between. Shadow memory doesn't look for such races. In `lockstep`, lanes that were active together have none.
    pub(super) fn has_rival_lanes(&self, lockstep: bool) -> bool {
        let is_near_change = |entry: &Entry| {
            self.extents.iter().any(|(_, extent)| !entry.is_gather() && overlap(extent, &entry.bytes()))
        };
        if !self.changes_twice && !self.own_entries().iter().any(|entry| !entry.changes() && is_near_change(entry)) {
            return false;
        }
        let near = || self.own_entries().iter().filter(|entry| is_near_change(entry));
        if near().all(|entry| entry.kind == AccessKind::Atomic) {
            return false;
        }
        let interval = |entry: &Entry| (entry.stamp.stamp().wave(), entry.stamp.stamp().clock() - u64::from(entry.lag));
        let key = |entry: &&Entry| {
            (interval(entry), entry.address, entry.length, entry.stamp.stamp().lane(), entry.count, entry.kind as u8)
        };
        let mut all: Vec<&Entry> = near().collect();
        all.sort_unstable_by_key(key);
        // A loop makes the same access again.
        all.dedup_by_key(|entry| key(entry));
        all.iter().enumerate().any(|(index, one)| {
            let overlapping = |other: &&&Entry| interval(other) == interval(one) && other.address < one.bytes().end;
            all[index + 1..].iter().take_while(overlapping).any(|other| {
                let (ours, theirs) = (one.stretch(), other.stretch());
                let commute = one.kind == other.kind && one.kind != AccessKind::Store;
                !(commute || lockstep && ours.lanes().0 & theirs.lanes().0 != 0 || keep_apart(&ours, &theirs))
            })
        })
    }

    pub(super) fn end_group(&mut self, number: u64) {
        self.groups.push((number, [self.entries.len(), self.data.len(), self.gathers.len()]));
        self.drop_group();
    }

    /// Forgets all that the current group has done, and takes it back.
    pub(super) fn drop_group(&mut self) {
        self.undo_from(self.groups.len());
        let [entries, bytes, gathers] = self.ends_of(self.groups.len());
        self.gathers.truncate(gathers);
        self.gathered.clear();
        self.entries.truncate(entries);
        self.data.truncate(bytes);
        self.extents.clear();
        self.changed.clear();
        (self.indexed, self.changes_twice) = (entries, false);
    }

    /// Has it go on from another's knowledge of what groups change.
    pub(super) fn succeed(&mut self, other: &Journal) {
        self.ever_changed.clone_from(&other.ever_changed);
    }

    /// Makes it empty, for groups that write through to this memory if there is one.
    pub(super) fn reset(&mut self, memory: Option<Arc<dyn Memory>>) {
        (self.memory, self.is_stale) = (None, false);
        self.groups.clear();
        self.drop_group();
        self.memory = memory;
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
