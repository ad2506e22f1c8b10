//! Lets the groups of a dispatch run on several cores, and gives the findings that they have on one.
//!
//! A *scout* is a copy of the detector that watches later groups while earlier ones still run. It checks all that is
//! within a group. Global memory it leaves as it is, and lists what the group loads and would store there in a
//! [`Journal`]. The detector then takes the groups in order: it tells shadow memory of their accesses, and if none may
//! conflict, it makes their stores. Such a group has read nothing that an earlier one wrote, so it has done what it
//! would have in its turn.
//!
//! A scout gives a group up as soon as it is anything but plain: if it has a finding, teaches anything about a site,
//! or synchronizes through global memory. That group then runs in its turn, as does one that may conflict.

use std::ops::Range;

use lanedb_machine::{AccessKind, LaneMask};
use rustc_hash::FxHashMap;

use crate::access::Stretch;
use crate::detector::{Detector, World};
use crate::publication::{Knowledge, Publications};
use crate::run::{Run, RunFacts};
use crate::shadow::{Accessor, Conflict, Effect, Touch};
use crate::sites::SiteId;
use crate::stamp::{Clock, Horizon, Stamp};
use crate::{Access, Allocation, MemoryKind, lock};

/// A group with more stretches of global accesses than this takes too much room to wait.
const MOST_ENTRIES: usize = 1 << 18;

/// The bytes that one element of [`Scouting::stored`] is for.
const BLOCK: u64 = 4 * u64::BITS as u64;

/// What some groups that follow each other do in global memory.
#[derive(Default)]
pub struct Journal {
    /// Each group's number, and where its entries and its data end.
    groups: Vec<(u64, usize, usize)>,
    entries: Vec<Entry>,
    /// The bytes of the stores, one after another.
    data: Vec<u8>,
}

/// A stretch of lanes' load or store.
struct Entry {
    address: u64,
    stamp: Stamp,
    barrier: Clock,
    length: u16,
    lane_size: u16,
    /// How many bytes must have been written. It is 0 for a store.
    loaded: u16,
}

/// What only a scout has.
#[derive(Default)]
pub struct Scouting {
    journal: Journal,
    /// The words that the current group stores, as bits by their block, and the ids of their allocations.
    stored: FxHashMap<u64, u64>,
    stored_in: Vec<u64>,
    /// Whether it has given that group up.
    pub has_given_up: bool,
    /// [`Sites::changes`](crate::sites::Sites::changes) when it was made.
    changes: u64,
}

/// Whether scouts are worth sending in a dispatch.
#[derive(Default)]
pub struct Prospects {
    /// Whether the last group that began has done what a scout would give it up for.
    pub is_unfit: bool,
    /// [`Sites::changes`](crate::sites::Sites::changes) when it began.
    changes: u64,
    /// How many groups are to run in turn first, and how many were when scouts last came back with little.
    delay: u64,
    last_delay: u64,
    /// A group that may conflict, and how many of its stretches shadow memory has been told of.
    begun: Option<(u64, usize)>,
}

impl Prospects {
    /// A group begins in its turn. Gives the number of its first stretches that shadow memory has been told of.
    pub fn begin(&mut self, group: u64, changes: u64) -> usize {
        (self.is_unfit, self.changes, self.delay) = (false, changes, self.delay.saturating_sub(1));
        self.begun.take_if(|(number, _)| *number == group).map_or(0, |(_, count)| count)
    }
}

impl Scouting {
    /// Lists a plain access to global memory.
    #[inline]
    pub fn note(&mut self, access: &Access<'_>, allocation: &Allocation, stretch: Stretch, touch: &Touch) {
        let (address, length, is_store) = (stretch.address, stretch.length(), access.kind == AccessKind::Store);
        if is_store && !self.stored_in.contains(&allocation.id) {
            self.stored_in.push(allocation.id);
        }
        let loaded = if is_store { 0 } else { length.max(access.size.into()) };
        // Memory lacks what the group has stored.
        if self.stored_in.contains(&allocation.id) {
            let last = address + length.max(loaded) - 1;
            for block in address / BLOCK..=last / BLOCK {
                let word = |at: u64| (at.clamp(block * BLOCK, block * BLOCK + BLOCK - 1) % BLOCK / 4) as u32;
                let words = u64::MAX << word(address) & u64::MAX >> (u64::BITS - 1 - word(last));
                self.has_given_up |= self.stored.get(&block).is_some_and(|stored| stored & words != 0);
                if is_store {
                    *self.stored.entry(block).or_default() |= words;
                }
            }
        }
        let Journal { entries, data, .. } = &mut self.journal;
        self.has_given_up |= entries.len() >= MOST_ENTRIES || allocation.kind == MemoryKind::Registered;
        let (stamp, barrier, lane_size) = (touch.stamp, touch.horizon.barrier, stretch.size as u16);
        entries.push(Entry { address, stamp, barrier, length: length as u16, lane_size, loaded: loaded as u16 });
        if is_store {
            let lanes = stretch.first as usize..(u64::from(stretch.first) + length / stretch.size) as usize;
            append_stored(data, access, lanes);
        }
    }

    /// Whether the current group may have loaded the byte at `address`.
    pub fn has_loaded(&self, address: u64) -> bool {
        let Journal { groups, entries, .. } = &self.journal;
        let own = &entries[groups.last().map_or(0, |&(_, end, _)| end)..];
        own.iter().any(|entry| address.wrapping_sub(entry.address) < entry.loaded.into())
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

impl World {
    /// The current group does what can't be done ahead of its turn.
    #[inline]
    pub fn needs_turn(&mut self, run: &mut RunFacts) {
        run.prospects.is_unfit = true;
        if let Some(scouting) = &mut self.scouting {
            scouting.has_given_up = true;
        }
    }
}

impl Detector {
    /// If the next groups of the one dispatch that runs are likely to be plain: how many things a scout has to copy.
    pub fn cost_of_scout(&self) -> Option<usize> {
        let ([Run { facts: run, groups }], world) = (&self.runs[..], &self.world) else { return None };
        let is_plain = !(run.synchronizes || run.may_synchronize || run.meets_transfers || run.prospects.is_unfit)
            && (run.prospects.delay, run.prospects.changes) == (0, world.sites.changes())
            && run.knowledge == Knowledge::default()
            && groups.is_empty()
            && world.mappings.is_empty()
            && world.looks_for_bugs(run)
            && !world.options.interactive
            && !self.buffers.has_had_aliases;
        is_plain.then(|| world.sites.len() + world.variables.len() + self.buffers.len())
    }

    /// A scout for that dispatch, which is to be told of whole groups, one after another.
    pub fn scout(&self) -> Detector {
        let (mut scout, world) = (self.world.copy_for_scout(), &self.world);
        scout.buffers = self.buffers.without_contents();
        scout.world.scouting = Some(Box::new(Scouting { changes: world.sites.changes(), ..Scouting::default() }));
        for Run { facts: run, .. } in &self.runs {
            scout.world.streams.add_dispatch(run.dispatch.clone(), run.waves.clone(), true);
            let facts = RunFacts { signals: run.signals, ..RunFacts::new(run.dispatch.clone(), run.waves.clone()) };
            scout.runs.push(Run { facts, groups: Default::default() });
        }
        scout
    }

    /// A scout's group has ended. Says whether it is in the journal. If it isn't, the scout is of no more use.
    pub fn keeps_group(&mut self, number: u64) -> bool {
        let world = &mut self.world;
        let (Some(scouting), [Run { facts: run, .. }]) = (&mut world.scouting, &self.runs[..]) else { return false };
        let is_plain = !(scouting.has_given_up || run.synchronizes || run.grace.is_some())
            && scouting.changes == world.sites.changes()
            && run.padding_stores.is_empty()
            && run.unused.is_empty()
            && lock(&world.tally).is_empty();
        let Journal { groups, entries, data } = &mut scouting.journal;
        groups.extend(is_plain.then_some((number, entries.len(), data.len())));
        scouting.stored.clear();
        scouting.stored_in.clear();
        world.publications = Publications::default();
        is_plain
    }

    /// Gives a scout's journal, and has it go on in one that is of no more use.
    pub fn exchange_journal(&mut self, mut spent: Journal) -> Journal {
        spent.groups.clear();
        spent.entries.clear();
        spent.data.clear();
        self.world.scouting.as_mut().map(|it| std::mem::replace(&mut it.journal, spent)).unwrap_or_default()
    }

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
        for (count, &Entry { address, stamp, barrier, length, lane_size, loaded }) in entries.iter().enumerate() {
            let tracked = self.buffers.find(address)?;
            let (allocation, contents) = (&*tracked.allocation, &mut tracked.contents);
            let (start, effect) =
                (address - allocation.address, if loaded == 0 { Effect::Write } else { Effect::Read });
            let loaded = start..allocation.size.min(start + u64::from(loaded));
            let is_written = effect == Effect::Write || contents.is_written(allocation, loaded, &*run.dispatch.memory);
            let touch = Touch {
                bytes: start..start + u64::from(length),
                lane_size: lane_size.into(),
                effect,
                stamp,
                horizon: Horizon { wave: stamp.wave(), group: group.clone(), barrier, floor: run.floor },
                peers: run.waves.clone(),
                silent: run.silent,
                retention,
            };
            let mut wary = Wary { world, run, may_conflict: !is_written };
            if is_written {
                contents.shadow.access(&touch, &mut wary);
            }
            if wary.may_conflict {
                run.prospects.begun = Some((number, count));
                return None;
            }
            if allocation.kind.is_host_visible() {
                run.footprint.add(allocation, address..address + u64::from(length), effect.writes());
            }
        }
        for Entry { address, length, .. } in entries.iter().filter(|entry| entry.loaded == 0) {
            let bytes = data.split_off(..usize::from(*length))?;
            let (contents, offsets) = self.buffers.locate(&(*address..address + u64::from(*length)))?;
            contents.written.mark(offsets);
            run.dispatch.memory.store(*address, bytes);
        }
        run.silent = group.end;
        Some(())
    }

    /// The scouts are back. If they have not repaid their cost, the next ones wait twice as long as they did.
    pub fn scouts_returned(&mut self, have_repaid: bool) {
        for prospects in self.runs.iter_mut().map(|run| &mut run.facts.prospects) {
            prospects.last_delay = if have_repaid { 1 } else { 2 * prospects.last_delay.max(4) };
            prospects.delay = prospects.last_delay;
        }
    }
}

/// The lanes of an access that a scout keeps from memory.
pub fn withheld(access: &Access<'_>) -> LaneMask {
    let writes_global = access.space == lanedb_machine::Space::Global && access.kind != AccessKind::Load;
    if writes_global { access.lanes } else { LaneMask::NONE }
}
