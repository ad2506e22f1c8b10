//! How the detector takes in a scout's journal.

use std::ops::Range;

use lanedb_machine::LaneMask;

use super::gather::Gather;
use super::journal::{Entry, Journal};
use crate::buffers::Tracked;
use crate::detector::Detector;
use crate::run::RunFacts;
use crate::shadow::{Accessor, Conflict, Retention, Shape, Touch};
use crate::sites::SiteId;
use crate::stamp::{Horizon, Record, Serial, Stamp};
use crate::stretches::Stretch;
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

/// Tells shadow memory of one group's accesses.
struct Intake<'a> {
    world: &'a World,
    run: &'a mut RunFacts,
    group: Range<Serial>,
    retention: Retention,
    /// Whether the group wrote through.
    is_made: bool,
    /// How many of its stretches have been told of.
    told: usize,
}

impl Intake<'_> {
    /// Gives `false` if a stretch may conflict, and has then told of those before it.
    #[inline(never)]
    fn tell_gather(&mut self, tracked: &mut Tracked, entry: &Entry, gather: &Gather) -> bool {
        let Tracked { allocation, contents, .. } = &*tracked;
        let (effect, is_simple) = (
            self.world.sites[entry.stamp.stamp().site()].effect,
            contents.written.is_whole() && !allocation.kind.is_host_visible(),
        );
        let part = |stretch: Stretch| Entry {
            address: stretch.address,
            stamp: entry.stamp.plus_lanes(stretch.first.into()),
            length: stretch.length() as u16,
            count: stretch.count as u8,
            ..*entry
        };
        let (base, shape) = (allocation.address as u32, Shape { length: gather.size.into(), ..entry.shape() });
        let (mut rest, is_simple) = (gather.lanes, is_simple && allocation.size <= u32::MAX.into());
        let &Gather { lone, repeating, .. } = gather;
        while rest != 0 {
            // The lanes up to the next stretch of several go in one step.
            let run = rest & LaneMask::first_n((rest & !lone).trailing_zeros()).0;
            let log = tracked.contents.shadow.open_log(effect, self.run.waves.start, self.retention);
            let (lanes, addresses) = (run & !repeating, (&gather.offsets, base));
            if run != 0
                && is_simple
                && log.is_some_and(|log| log.add_reads(entry.stamp, lanes, addresses, shape, self.run.silent))
            {
                (rest, self.told) = (rest & !run, self.told + lanes.count_ones() as usize);
                continue;
            }
            let Some(stretch) = gather.stretches(rest).next() else { break };
            if repeating >> stretch.first & 1 == 0 && !self.tell(tracked, &part(stretch)) {
                return false;
            }
            rest &= !stretch.lanes().0;
        }
        true
    }

    /// The same for one stretch.
    #[inline(always)]
    fn tell(&mut self, Tracked { allocation, contents, .. }: &mut Tracked, entry: &Entry) -> bool {
        let (world, run, stamp) = (self.world, &mut *self.run, entry.stamp.stamp());
        let (start, effect) = (entry.address - allocation.address, world.sites[stamp.site()].effect);
        let (bytes, loaded) =
            (start..start + u64::from(entry.length), start..allocation.size.min(start + entry.loaded()));
        // An update must be one step where others can reach the memory.
        if entry.update.is_some() && contents.has_pattern
            || entry.loaded() != 0 && !contents.is_written(allocation, loaded, &*run.dispatch.memory)
        {
            return false;
        }
        let log = contents.shadow.open_log(effect, run.waves.start, self.retention);
        let is_logged = log.map(|log| log.add(entry.stamp, start, entry.shape(), run.silent));
        // Earlier groups have read those words, so they are in the footprint too.
        if is_logged.is_none()
            && !entry.changes()
            && contents.shadow.stands_for_read(&bytes, run.waves.start, run.silent)
        {
            self.told += 1;
            return true;
        }
        if is_logged != Some(true) {
            let (group, barrier) = (self.group.clone(), stamp.clock() - u64::from(entry.lag));
            let touch = Touch {
                bytes: bytes.clone(),
                lane_size: entry.lane_size.into(),
                effect,
                stamp,
                horizon: Horizon { wave: stamp.wave(), group, barrier, floor: run.floor },
                peers: run.waves.clone(),
                silent: run.silent,
                settled: run.settled,
                retention: self.retention,
            };
            let mut wary = Wary { world, run, may_conflict: false };
            contents.shadow.access(&touch, &mut wary);
            if wary.may_conflict {
                return false;
            }
        }
        if self.is_made && entry.changes() {
            contents.written.mark(bytes);
        }
        if allocation.kind.is_host_visible() {
            run.footprint.add(allocation, entry.bytes(), effect.writes());
        }
        self.told += 1;
        true
    }
}

impl Detector {
    /// Makes the accesses of the next groups, up to the first that may conflict. Gives how many those groups are.
    pub fn take_in(&mut self, journal: &Journal) -> u64 {
        let is_made = journal.writes_through();
        let groups = journal.groups().take_while(|&(number, entries, data, gathers)| {
            self.remember_group(number, entries, gathers, is_made).is_some()
                && (is_made || self.make_changes(entries, data).is_some())
        });
        let count = groups.count();
        journal.undo_from(count);
        self.runs.iter_mut().for_each(|run| run.facts.prospects.needs_memory |= journal.is_stale);
        count as u64
    }

    /// Tells shadow memory of a group's accesses. Gives `None` at the first that may conflict. `is_made` is for a
    /// group that wrote through.
    fn remember_group(&mut self, number: u64, entries: &[Entry], gathers: &[Gather], is_made: bool) -> Option<()> {
        let (run, world) = (&mut self.runs.first_mut()?.facts, &self.world);
        let (group, retention) = (run.serials_of(number), run.retention(world.next_wave));
        let mut intake = Intake { world, run, group, retention, is_made, told: 0 };
        let (mut tracked, mut gathers) = (None::<&mut Tracked>, gathers.iter());
        for entry in entries {
            if tracked.as_ref().is_none_or(|tracked| !tracked.allocation.range().contains(&entry.address)) {
                tracked = self.buffers.find(entry.address);
            }
            let tracked = &mut **tracked.as_mut()?;
            let told = intake.told;
            let is_plain = match entry.is_gather() {
                true => intake.tell_gather(tracked, entry, gathers.next()?),
                false => intake.tell(tracked, entry),
            };
            // Not all loads of constants are listed, so a group that runs again tells of them again.
            if entry.address - tracked.allocation.address < tracked.allocation.read_only {
                intake.told = told;
            }
            if !is_plain {
                intake.run.prospects.begun = Some((number, intake.told));
                return None;
            }
        }
        intake.run.silent = intake.group.end;
        Some(())
    }

    /// Makes a group's stores and updates.
    fn make_changes(&mut self, entries: &[Entry], mut data: &[u8]) -> Option<()> {
        let memory = &*self.runs.first()?.facts.dispatch.memory;
        let mut buffer = [0; 8 * LaneMask::WIDTH];
        let mut changes = entries.iter().filter(|entry| entry.changes()).peekable();
        while let Some(entry) = changes.next() {
            if let Some(update) = entry.update {
                let operands = data.split_off(..usize::from(entry.count) * usize::from(entry.lane_size))?;
                let apply = if entry.lane_size == 8 { apply::<8> } else { apply::<4> };
                apply(entry, update, operands, memory, &mut buffer);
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

/// Makes the updates of an entry's lanes, which have `SIZE` bytes each. `buffer` has room for all.
#[inline(always)]
fn apply<const SIZE: usize>(entry: &Entry, update: Update, operands: &[u8], memory: &dyn Memory, buffer: &mut [u8]) {
    let bytes = &mut buffer[..entry.length.into()];
    memory.load(entry.address, bytes);
    let number = |bytes: &[u8; SIZE]| u64::from_le_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
    let (values, _) = bytes.as_chunks_mut::<SIZE>();
    let last = values.len() - 1;
    for (lane, operand) in operands.as_chunks().0.iter().enumerate() {
        let own = &mut values[lane.min(last)];
        let new = update([number(own), number(operand), 0]);
        own.copy_from_slice(&new.to_le_bytes()[..SIZE]);
    }
    memory.store(entry.address, bytes);
}
