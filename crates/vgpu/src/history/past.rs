//! The GPU's state at some point of its history.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::amd::{self, Region};
use crate::execute::{Control, Group, Port, tick};
use lanedb_machine::LaneMask;
use lanedb_target::{Error, Result, ThreadId};
use rustc_hash::FxHashSet;

use super::{Page, Recording, pages, shadow};
use crate::memory::{Mirror, PAGE};

/// What a past state is rebuilt from: the recording, and the present state of whatever has not changed since.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub recording: &'a Recording,
    /// The groups as they are now.
    pub live: &'a BTreeMap<u64, Box<Group>>,
}

impl<'a> Sources<'a> {
    /// The group with this key at the start of `interval`, if it had begun and not ended.
    pub(super) fn group(self, key: u64, interval: u64) -> Option<&'a Group> {
        let group = self.recording.groups.at(key, interval).or_else(|| self.live.get(&key).map(|group| &**group))?;
        (group.born_in < interval).then_some(group)
    }

    /// A page at the start of `interval`.
    fn page(self, page: u64, interval: u64) -> Option<Page> {
        self.recording.pages.at(page, interval).or_else(|| shadow::read(&self.recording.memory, page))
    }
}

/// How far a replay has come.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub interval: u64,
    pub entry: usize,
    /// How many instructions of that entry have run.
    pub within: u64,
    /// How many instructions of the whole run have.
    pub step: u64,
}

/// The state at a cursor: a checkpoint, and what has changed since.
pub(crate) struct Past {
    pub(super) cursor: Cursor,
    /// Groups that have run since the checkpoint. `None` for one that has ended.
    pub(super) groups: BTreeMap<u64, Option<Box<Group>>>,
    pub(super) overlay: Overlay,
    /// What the debugger has asked of waves, which outlasts checkpoints.
    pub controls: BTreeMap<ThreadId, Control>,
}

impl Past {
    /// The state at the start of an interval.
    pub(super) fn new(sources: Sources<'_>, interval: u64) -> Result<Past> {
        let mirror = sources
            .recording
            .memory
            .blank_mirror()
            .map_err(|error| Error::Refused(format!("Can't replay: {error}.")))?;
        let overlay = Overlay { mirror, loaded: FxHashSet::default(), last_loaded: None, host_pages: BTreeMap::new() };
        Ok(Past { cursor: start_of(sources, interval), groups: BTreeMap::new(), overlay, controls: BTreeMap::new() })
    }

    /// Moves to the start of an interval.
    pub(super) fn restart(&mut self, sources: Sources<'_>, interval: u64) {
        self.cursor = start_of(sources, interval);
        self.groups.clear();
        self.overlay.loaded.clear();
        self.overlay.last_loaded = None;
        self.overlay.host_pages.clear();
    }

    /// How many instructions have run.
    pub fn step(&self) -> u64 {
        self.cursor.step
    }

    pub(super) fn group<'a>(&'a self, sources: Sources<'a>, key: u64) -> Option<&'a Group> {
        self.groups.get(&key).map_or_else(|| sources.group(key, self.cursor.interval), Option::as_deref)
    }

    /// The groups that have begun and not ended, in order.
    pub fn groups<'a>(&'a self, sources: Sources<'a>) -> impl Iterator<Item = &'a Group> {
        let keys: BTreeSet<u64> =
            self.groups.keys().chain(sources.live.keys()).copied().chain(sources.recording.groups.keys(..)).collect();
        keys.into_iter().filter_map(move |key| self.group(sources, key))
    }

    /// The group that has this wave, and the wave's number in it.
    pub fn find<'a>(&'a self, sources: Sources<'a>, wave: ThreadId) -> Option<(&'a Group, usize)> {
        let replayed = self.groups.range(..=wave.0).next_back().map(|(&key, _)| key);
        let live = sources.live.range(..=wave.0).next_back().map(|(&key, _)| key);
        let group =
            self.group(sources, replayed.max(live).max(sources.recording.groups.keys(..=wave.0).next_back())?)?;
        Some((group, group.index_of(wave)?))
    }

    /// Reads global memory, whether it was allocated or not.
    pub fn read(&mut self, sources: Sources<'_>, address: u64, bytes: &mut [u8]) -> bool {
        PastPort::new(&mut self.overlay, sources, self.cursor.interval).read(address, bytes)
    }
}

fn start_of(sources: Sources<'_>, interval: u64) -> Cursor {
    Cursor { interval, entry: 0, within: 0, step: sources.recording.interval(interval).start }
}

/// The pages that a replay has touched.
pub(super) struct Overlay {
    mirror: Mirror,
    /// The pages of the mirror that hold something.
    loaded: FxHashSet<u64>,
    last_loaded: Option<u64>,
    /// Pages of the program's own memory.
    host_pages: BTreeMap<u64, Box<Page>>,
}

/// Global memory as it was. It checks no bounds, as every instruction that is replayed once ran without a fault.
pub(super) struct PastPort<'a> {
    overlay: &'a mut Overlay,
    sources: Sources<'a>,
    interval: u64,
    clock: u64,
}

impl<'a> PastPort<'a> {
    pub fn new(overlay: &'a mut Overlay, sources: Sources<'a>, interval: u64) -> PastPort<'a> {
        PastPort { overlay, sources, interval, clock: 0 }
    }

    /// The bytes of a page, which are fetched the first time.
    fn page(&mut self, page: u64) -> Option<&mut Page> {
        let Overlay { mirror, loaded, last_loaded, host_pages } = &mut *self.overlay;
        let Some(pointer) = mirror.pointer(page * PAGE..(page * PAGE).checked_add(PAGE)?) else {
            return Some(match host_pages.entry(page) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(Box::new(self.sources.page(page, self.interval)?)),
            });
        };
        // SAFETY: the mirror has this page, and belongs to the overlay alone, which is borrowed for as long.
        let bytes = unsafe { pointer.cast::<Page>().as_mut() };
        if last_loaded.replace(page) != Some(page) && loaded.insert(page) {
            *bytes = self.sources.page(page, self.interval)?;
        }
        Some(bytes)
    }

    /// Calls `visit` with each page's part of `size` bytes at `address`, and where that is among them.
    fn visit(&mut self, address: u64, size: usize, mut visit: impl FnMut(&mut [u8], Range<usize>)) -> bool {
        let mut done = 0;
        while done < size {
            let at = address.wrapping_add(done as u64);
            let Some(page) = self.page(at / PAGE) else { return false };
            let rest = &mut page[(at % PAGE) as usize..];
            let count = rest.len().min(size - done);
            visit(&mut rest[..count], done..done + count);
            done += count;
        }
        true
    }
}

// SAFETY: the region is the overlay's mirror, which stays mapped and writable while it is borrowed, and which keeps
// each address's place in its page.
unsafe impl amd::Memory for PastPort<'_> {
    fn region(&mut self, address: u64) -> Option<Region> {
        let window = Some(self.overlay.mirror.window()).filter(|window| window.contains(&address))?;
        let host = self.overlay.mirror.pointer(window.clone())?.as_ptr();
        Some(Region { start: window.start, size: window.end - window.start, host, writable: true })
    }

    fn read_unmapped(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.read(address, bytes)
    }

    fn write_unmapped(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.visit(address, bytes.len(), |part, at| part.copy_from_slice(&bytes[at]))
    }

    fn nanoseconds(&mut self) -> u64 {
        tick(&mut self.clock)
    }

    fn tracks(&self, _write: bool) -> bool {
        true
    }

    fn touch(&mut self, addresses: &[u64], lanes: LaneMask, size: u32, _write: bool) {
        for page in lanes.iter().flat_map(|lane| pages(addresses[lane as usize], size.into())) {
            if self.overlay.last_loaded != Some(page) {
                self.page(page);
            }
        }
    }
}

impl Port for PastPort<'_> {
    fn clock(&mut self) -> &mut u64 {
        &mut self.clock
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.visit(address, bytes.len(), |part, at| bytes[at].copy_from_slice(part))
    }
}
