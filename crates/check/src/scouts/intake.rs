//! How the detector takes in a scout's journal.

use std::ops::Range;

use super::journal::{Entry, Journal};
use crate::buffers::Tracked;
use crate::detector::Detector;
use crate::run::RunFacts;
use crate::shadow::{Accessor, Conflict, Touch};
use crate::sites::SiteId;
use crate::stamp::{Horizon, Record, Stamp};
use crate::world::World;
use crate::{Memory, Update};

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
        let is_made = journal.writes_through();
        let groups = journal.groups().take_while(|&(number, entries, data)| {
            self.remember_group(number, entries, is_made).is_some()
                && (is_made || self.make_changes(entries, data).is_some())
        });
        let count = groups.count();
        journal.undo_from(count);
        self.runs.iter_mut().for_each(|run| run.facts.prospects.needs_memory |= journal.is_stale);
        count as u64
    }

    /// Tells shadow memory of a group's accesses. Gives `None` at the first that may conflict. `is_made` is for a
    /// group that wrote through.
    fn remember_group(&mut self, number: u64, entries: &[Entry], is_made: bool) -> Option<()> {
        let (run, world) = (&mut self.runs.first_mut()?.facts, &self.world);
        let (group, retention) = (run.serials_of(number), run.retention(world.next_wave));
        let mut tracked = None::<&mut Tracked>;
        for (count, entry) in entries.iter().enumerate() {
            if tracked.as_ref().is_none_or(|tracked| !tracked.allocation.range().contains(&entry.address)) {
                tracked = self.buffers.find(entry.address);
            }
            let (Tracked { allocation, contents, .. }, stamp) = (&mut **tracked.as_mut()?, entry.stamp.stamp());
            let (start, length) = (entry.address - allocation.address, u64::from(entry.length));
            // Earlier groups have read those words, so they are in the footprint too.
            if !entry.changes()
                && contents.written.is_whole()
                && contents.shadow.stands_for_read(&(start..start + length), run.waves.start, run.silent)
            {
                continue;
            }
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
            let loaded = start..allocation.size.min(start + entry.loaded());
            // An update must be one step where others can reach the memory.
            let is_plain = !(entry.update.is_some() && contents.has_pattern)
                && (entry.loaded() == 0 || contents.is_written(allocation, loaded, &*run.dispatch.memory));
            let mut wary = Wary { world, run, may_conflict: !is_plain };
            if is_plain {
                contents.shadow.access(&touch, &mut wary);
            }
            if wary.may_conflict {
                run.prospects.begun = Some((number, count));
                return None;
            }
            if is_made && entry.changes() {
                contents.written.mark(touch.bytes);
            }
            if allocation.kind.is_host_visible() {
                run.footprint.add(allocation, entry.bytes(), effect.writes());
            }
        }
        run.silent = group.end;
        Some(())
    }

    /// Makes a group's stores and updates.
    fn make_changes(&mut self, entries: &[Entry], mut data: &[u8]) -> Option<()> {
        let memory = &*self.runs.first()?.facts.dispatch.memory;
        let mut changes = entries.iter().filter(|entry| entry.changes()).peekable();
        while let Some(entry) = changes.next() {
            if let Some(update) = entry.update {
                let operands = data.split_off(..usize::from(entry.count) * usize::from(entry.lane_size))?;
                apply(entry, update, operands, memory);
                continue;
            }
            let (contents, offsets) = self.buffers.locate(&(entry.address..u64::MAX))?;
            // Waves mostly store one after another.
            let (mut end, last) = (entry.bytes().end, entry.address + (offsets.end - offsets.start));
            while let Some(next) = changes.next_if(|next| next.address == end && end < last && next.update.is_none()) {
                end = next.bytes().end;
            }
            contents.written.mark(offsets.start..offsets.start + (end - entry.address));
            memory.store(entry.address, data.split_off(..(end - entry.address) as usize)?);
        }
        Some(())
    }
}

/// Makes the updates of an entry's lanes.
fn apply(entry: &Entry, update: Update, operands: &[u8], memory: &dyn Memory) {
    let (size, mut buffer) = (usize::from(entry.lane_size), [0; 8 * 64]);
    let bytes = &mut buffer[..entry.length.into()];
    memory.load(entry.address, bytes);
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
    let step = if bytes.len() == size { 0 } else { size };
    for (lane, operand) in operands.chunks_exact(size).enumerate() {
        let own = &mut bytes[lane * step..][..size];
        let new = update([number(own), number(operand), 0]);
        own.iter_mut().zip(new.to_le_bytes()).for_each(|(to, byte)| *to = byte);
    }
    memory.store(entry.address, bytes);
}
