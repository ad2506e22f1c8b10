//! What a scout's groups do in global memory, and how the detector takes that in.

use std::ops::Range;

use lanedb_machine::AccessKind;
use rustc_hash::FxHashMap;

use crate::access::Stretch;
use crate::detector::{Detector, World};
use crate::run::RunFacts;
use crate::shadow::{Accessor, Conflict, Touch};
use crate::sites::SiteId;
use crate::stamp::{Horizon, Packed, Record, Stamp};
use crate::{Access, Allocation, Memory, MemoryKind, Update};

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
    /// The words that the current group changes, as bits by their block, and the ids of their allocations.
    changed: FxHashMap<u64, u64>,
    changed_in: Vec<u64>,
}

/// A stretch of lanes' access.
struct Entry {
    address: u64,
    stamp: Packed,
    update: Option<Update>,
    /// How far its clock is past its group's last barrier.
    lag: u16,
    length: u16,
    /// How many bytes must have been written. It is 0 for a store.
    loaded: u16,
    lane_size: u8,
    /// How many lanes have their data in the journal. It is 0 for a load.
    writers: u8,
}

impl Journal {
    /// How many bytes it takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.entries[..]) + self.data.len()
    }

    /// Lists a plain access or a blind update, unless it must be made in its group's turn.
    #[inline]
    pub(crate) fn add(
        &mut self,
        access: &Access<'_>,
        allocation: &Allocation,
        stretch: Stretch,
        touch: &Touch,
    ) -> bool {
        let (address, length, update) = (stretch.address, stretch.length(), access.blind_update);
        let (loaded, writers, is_possible) = match access.kind {
            AccessKind::Load => (length.max(access.size.into()), 0, true),
            AccessKind::Store => (0, if stretch.is_uniform { 1 } else { stretch.count }, true),
            AccessKind::Atomic => (length, stretch.count, update.is_some() && address.is_multiple_of(stretch.size)),
        };
        if writers > 0 && !self.changed_in.contains(&allocation.id) {
            self.changed_in.push(allocation.id);
        }
        // Memory lacks what the group has changed, which matters to all but an update.
        let is_stale = self.changed_in.contains(&allocation.id)
            && self.meets_changes(address..address + length.max(loaded), writers > 0)
            && update.is_none();
        let is_possible =
            is_possible && !is_stale && allocation.kind != MemoryKind::Registered && self.size() < LARGEST;
        let Some(stamp) = Packed::new(touch.stamp).filter(|_| is_possible) else { return false };
        let (lag, lane_size) = ((touch.stamp.clock() - touch.horizon.barrier) as u16, stretch.size as u8);
        let (length, loaded) = (length as u16, loaded as u16);
        self.entries.push(Entry { address, stamp, update, lag, length, loaded, lane_size, writers: writers as u8 });
        if writers > 0 {
            append_stored(&mut self.data, access, stretch.first as usize..(stretch.first + writers) as usize);
        }
        true
    }

    /// Whether the current group has changed any word of `bytes`. It may be about to.
    #[inline]
    fn meets_changes(&mut self, bytes: Range<u64>, is_changing: bool) -> bool {
        (bytes.start / BLOCK..bytes.end.div_ceil(BLOCK)).fold(false, |meets, block| {
            let word = |at: u64| (at.clamp(block * BLOCK, block * BLOCK + BLOCK - 1) % BLOCK / 4) as u32;
            let words = u64::MAX << word(bytes.start) & u64::MAX >> (u64::BITS - 1 - word(bytes.end - 1));
            let before = if is_changing {
                let changed = self.changed.entry(block).or_default();
                std::mem::replace(changed, *changed | words)
            } else {
                self.changed.get(&block).copied().unwrap_or(0)
            };
            meets || before & words != 0
        })
    }

    /// Whether the current group may have loaded the byte at `address`.
    pub(crate) fn has_loaded(&self, address: u64) -> bool {
        let own = &self.entries[self.groups.last().map_or(0, |&(_, end, _)| end)..];
        own.iter().any(|entry| address.wrapping_sub(entry.address) < entry.loaded.into())
    }

    pub(super) fn end_group(&mut self, number: u64) {
        self.groups.push((number, self.entries.len(), self.data.len()));
        self.changed.clear();
        self.changed_in.clear();
    }

    pub(super) fn clear(&mut self) {
        self.end_group(0);
        self.groups.clear();
        self.entries.clear();
        self.data.clear();
    }
}

#[inline]
fn append_stored(data: &mut Vec<u8>, access: &Access<'_>, lanes: Range<usize>) {
    let (size, start) = (access.size as usize, data.len());
    data.resize(start + size * lanes.len(), 0);
    for index in 0..size.div_ceil(4) {
        let (words, data) = (&access.stored[index][lanes.clone()], &mut data[start..]);
        match size {
            4 => data.as_chunks_mut().0.iter_mut().zip(words).for_each(|(to, word)| *to = word.to_le_bytes()),
            _ => data.chunks_exact_mut(size).zip(words).for_each(|(lane, word)| {
                lane[4 * index..].iter_mut().zip(word.to_le_bytes()).for_each(|(to, byte)| *to = byte);
            }),
        }
    }
}

impl Entry {
    /// Makes its store or its update with these bytes of its lanes.
    fn write(&self, data: &[u8], memory: &dyn Memory) {
        let Some(update) = self.update else { return memory.store(self.address, data) };
        let size = usize::from(self.lane_size);
        for (lane, operand) in data.chunks_exact(size).enumerate() {
            let (address, mut values) = (self.address + (lane * size % usize::from(self.length)) as u64, [[0; 8]; 3]);
            memory.load(address, &mut values[0][..size]);
            values[1][..size].copy_from_slice(operand);
            memory.store(address, &update(values.map(u64::from_le_bytes)).to_le_bytes()[..size]);
        }
    }
}

/// The maker of an access in a journal, which goes no further if it may conflict.
struct Wary<'a> {
    world: &'a World,
    run: &'a RunFacts,
    may_conflict: bool,
}

impl Accessor for Wary<'_> {
    fn conflicts_with(&mut self, _: Conflict) {
        self.may_conflict = true;
    }

    fn leaves_unchanged(&self, _: Range<u64>) -> bool {
        false
    }

    fn rewrites(&mut self, _: u64, _: Stamp) {}

    fn follows_dispatch_of(&self, earlier: Stamp) -> bool {
        self.world.is_dispatch_before(earlier, self.run)
    }

    fn follows(&mut self, earlier: Stamp) -> bool {
        self.follows_dispatch_of(earlier)
    }

    fn may_overlap(&self, _: SiteId) -> bool {
        false
    }

    fn goes_on(&mut self) -> bool {
        self.may_conflict = true;
        false
    }
}

impl Detector {
    /// Makes the accesses of the next groups, up to the first that may conflict. Gives how many those groups are.
    pub fn take_in(&mut self, journal: &Journal) -> u64 {
        let (mut first_entry, mut first_byte) = (0, 0);
        let groups = journal.groups.iter().take_while(|&&(number, end, last_byte)| {
            let entries = &journal.entries[std::mem::replace(&mut first_entry, end)..end];
            let data = &journal.data[std::mem::replace(&mut first_byte, last_byte)..last_byte];
            self.take_in_group(number, entries, data).is_some()
        });
        groups.count() as u64
    }

    fn take_in_group(&mut self, number: u64, entries: &[Entry], mut data: &[u8]) -> Option<()> {
        let (run, world) = (&mut self.runs.first_mut()?.facts, &self.world);
        let (group, retention) = (run.serials_of(number), run.retention(world.next_wave));
        for (count, entry) in entries.iter().enumerate() {
            let (tracked, stamp) = (self.buffers.find(entry.address)?, entry.stamp.stamp());
            let (allocation, contents) = (&*tracked.allocation, &mut tracked.contents);
            let (start, length) = (entry.address - allocation.address, u64::from(entry.length));
            let (effect, barrier) = (world.sites[stamp.site()].effect, stamp.clock() - u64::from(entry.lag));
            let touch = Touch {
                bytes: start..start + length,
                lane_size: entry.lane_size.into(),
                effect,
                stamp,
                horizon: Horizon { wave: stamp.wave(), group: group.clone(), barrier, floor: run.floor },
                peers: run.waves.clone(),
                silent: run.silent,
                retention,
            };
            let loaded = start..allocation.size.min(start + u64::from(entry.loaded));
            // An update must be one step where others can reach the memory.
            let is_plain = !(entry.update.is_some() && contents.has_pattern)
                && (loaded.is_empty() || contents.is_written(allocation, loaded, &*run.dispatch.memory));
            let mut wary = Wary { world, run, may_conflict: !is_plain };
            if is_plain {
                contents.shadow.access(&touch, &mut wary);
            }
            if wary.may_conflict {
                run.prospects.begun = Some((number, count));
                return None;
            }
            if allocation.kind.is_host_visible() {
                run.footprint.add(allocation, entry.address..entry.address + length, effect.writes());
            }
        }
        for entry in entries.iter().filter(|entry| entry.writers > 0) {
            let (contents, offsets) = self.buffers.locate(&(entry.address..entry.address + u64::from(entry.length)))?;
            contents.written.mark(offsets);
            entry.write(
                data.split_off(..usize::from(entry.writers) * usize::from(entry.lane_size))?,
                &*run.dispatch.memory,
            );
        }
        run.silent = group.end;
        Some(())
    }
}
