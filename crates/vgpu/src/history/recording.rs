//! The checkpoints and the log of a run.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::{Address, LaneMask};
use lanedb_target::{HistoryStatus, Watch, WatchKind, Writer};
use rustc_hash::FxHashSet;

use super::interval::{self, Entry, ExternalWrite, Interval};
use super::pages::Pages;
use super::shadow::Shadow;
use super::versions::Versions;
use super::{Page, Past, pages};
use crate::execute::Group;
use crate::memory::{Memory, PAGE};
use crate::schedule::Recorder;
use crate::{Allocation, Bytes, MemoryKind};

/// How many instructions there are between checkpoints. Going back replays that many a few times.
const INTERVAL_STEPS: u64 = 1 << 17;
/// About what it takes to index one version.
const INDEX_SIZE: u64 = 96;

/// The history of one program.
pub(crate) struct Recording {
    pub(super) memory: Arc<Memory>,
    /// Never empty. Some have no instruction.
    intervals: VecDeque<Interval>,
    /// The number of the first interval. Those before it were dropped. A group's marks are 0 until it is recorded.
    first: u64,
    pub(super) pages: Pages,
    pub(super) groups: Versions<Group>,
    shadow: Shadow,
    /// Pages that can be written at once: they are saved in the last interval, and stale in the shadow.
    writable: FxHashSet<u64>,
    size: u64,
    pub limit: Option<u64>,
    /// What the debugger sees in place of the present.
    pub past: Option<Past>,
    has_warned: bool,
}

impl Recording {
    /// Starts a history at the present.
    pub fn new(memory: Arc<Memory>, limit: Option<u64>) -> Recording {
        let mut shadow = Shadow::default();
        memory.allocations().iter().for_each(|allocation| shadow.add(&memory, allocation));
        Recording {
            memory,
            intervals: [Interval::default()].into(),
            first: 1,
            pages: Pages::default(),
            groups: Versions::default(),
            shadow,
            writable: FxHashSet::default(),
            size: 0,
            limit,
            past: None,
            has_warned: false,
        }
    }

    pub fn status(&self) -> HistoryStatus {
        let past = self.past.as_ref().map(Past::step);
        let (oldest, newest) = (self.intervals[0].start, self.interval(self.last()).end());
        HistoryStatus { oldest, newest, past, checkpoints: self.intervals.len() as u64, size: self.size }
    }

    pub(super) fn first(&self) -> u64 {
        self.first
    }

    pub(super) fn last(&self) -> u64 {
        self.first + self.intervals.len() as u64 - 1
    }

    pub(super) fn interval(&self, number: u64) -> &Interval {
        &self.intervals[(number - self.first) as usize]
    }

    /// The interval that has the instruction with this number.
    pub(super) fn interval_of(&self, step: u64) -> Option<u64> {
        let at = self.intervals.partition_point(|interval| interval.end() <= step);
        self.intervals.get(at).filter(|interval| interval.start <= step).map(|_| self.first + at as u64)
    }

    /// The last interval, which is about to grow by `size` bytes.
    fn grow(&mut self, size: u64) -> &mut Interval {
        let last = self.intervals.len() - 1;
        self.size += size;
        self.intervals[last].size += size;
        &mut self.intervals[last]
    }

    fn log(&mut self, entry: Entry) -> &mut Interval {
        let interval = self.grow(size_of::<Entry>() as u64);
        interval.entries.push(entry);
        interval
    }

    /// Takes a checkpoint if one is due.
    fn open(&mut self) {
        let last = self.grow(0);
        if !last.closed && last.steps < INTERVAL_STEPS {
            return;
        }
        let start = last.end();
        self.seal();
        self.intervals.push_back(Interval { start, ..Interval::default() });
        self.grow(size_of::<Interval>() as u64);
        self.writable.clear();
        // The interval that just ended stays whatever its size, so that there is always something to go back through.
        while self.intervals.len() > 2 && self.limit.is_some_and(|limit| self.size > limit) {
            let Some(oldest) = self.intervals.pop_front() else { break };
            self.pages.drop_oldest(self.first, &oldest.pages);
            oldest.groups.iter().for_each(|&key| drop(self.groups.drop_oldest(key, self.first)));
            self.size -= oldest.size;
            self.first += 1;
        }
    }

    /// Ends the last interval, and frees what it turned out not to need.
    fn seal(&mut self) {
        let number = self.last();
        let Some(last) = self.intervals.back_mut() else { return };
        // The host can change its own and shared pages unseen, so what is there now may not stay.
        let is_current = |page, copy: &Page| !self.shadow.has(page) && self.memory.has_bytes(page * PAGE, copy);
        let freed = self.pages.seal(number, &last.pages, is_current);
        last.entries.shrink_to_fit();
        last.size -= freed;
        self.size -= freed;
    }

    #[cold]
    fn make_writable(&mut self, page: u64) {
        self.writable.insert(page);
        self.save(page * PAGE, 1);
    }

    fn find_host_writes(&mut self, among: Range<u64>) {
        self.writable.clear();
        for change in self.shadow.changes(&self.memory, among) {
            self.keep_page(change.page, Some(change.before()));
            let (memory, extra) = (global(change.page * PAGE..(change.page + 1) * PAGE), size_of_val(&*change.written));
            self.note_write(ExternalWrite { memory, writer: Writer::Host, written: Some(change.written) }, extra);
        }
    }

    /// `extra` is the bytes that it owns.
    fn note_write(&mut self, write: ExternalWrite, extra: usize) {
        self.grow((size_of_val(&write) + extra) as u64).afterwards.push(write);
        self.close();
    }

    fn save(&mut self, address: u64, size: u64) {
        for page in pages(address, size) {
            self.shadow.will_change(page);
            self.keep_page(page, None);
        }
    }

    /// Keeps the last interval's version of a page, unless it has one: the `given` bytes, or else those there now.
    fn keep_page(&mut self, page: u64, given: Option<&Page>) {
        let read = |copy: &mut Page| match given {
            Some(bytes) => {
                *copy = *bytes;
                true
            }
            None => self.memory.load(page * PAGE, copy).is_ok(),
        };
        if let Some(size) = self.pages.keep(page, read) {
            self.grow(INDEX_SIZE + size).pages.push(page);
        }
    }

    fn save_group(&mut self, group: &mut Group) {
        if group.saved_in != self.last() {
            group.saved_in = self.last();
            self.grow(INDEX_SIZE + group.size()).groups.push(group.id.key());
            self.groups.push(group.id.key(), self.last(), group.snapshot());
        }
    }
}

impl Recorder for Recording {
    fn began(&mut self, group: &mut Group) {
        self.open();
        (group.born_in, group.saved_in) = (self.last(), self.last());
        let dispatch = &group.id.dispatch;
        if !self.grow(0).dispatches.last().is_some_and(|last| Arc::ptr_eq(last, dispatch)) {
            self.grow(dispatch.size()).dispatches.push(dispatch.clone());
        }
        let dispatch = self.grow(0).dispatches.len() as u32 - 1;
        self.log(Entry::Begin { dispatch, number: group.id.number });
    }

    fn will_run(&mut self, group: &mut Group) {
        self.open();
        self.save_group(group);
    }

    fn ran(&mut self, group: &Group, wave: Option<usize>, steps: u32) {
        if steps == 0 {
            return;
        }
        let (key, wave) = (group.id.key(), wave.map(|index| index as u8));
        let interval = self.log(Entry::Run { group: key, wave, steps, fingerprint: interval::fingerprint(group) });
        interval.steps += u64::from(steps);
        interval.keys =
            Some(interval.keys.take().map_or(key..=key, |keys| key.min(*keys.start())..=key.max(*keys.end())));
    }

    fn will_write(&mut self, addresses: &[u64], lanes: LaneMask, size: u32) {
        for lane in lanes.iter() {
            for page in pages(addresses[lane as usize], size.into()) {
                if !self.writable.contains(&page) {
                    self.make_writable(page);
                }
            }
        }
    }

    fn will_store(&mut self, address: u64, value: u64) {
        self.save(address, 8);
        let interval = self.grow(size_of::<(u64, u64)>() as u64);
        let word = interval.words.len() as u32;
        interval.words.push((address, value));
        self.log(Entry::Store { word });
    }

    fn will_change(&mut self, range: Range<u64>, writer: Writer) {
        self.find_host_writes(pages(range.start, range.end - range.start));
        self.save(range.start, range.end - range.start);
        self.note(global(range), writer);
    }

    fn will_change_group(&mut self, group: &mut Group) {
        self.save_group(group);
        self.close();
    }

    fn note(&mut self, memory: Watch, writer: Writer) {
        let callers = if let Writer::Transfer(callers) = &writer { size_of_val(&callers[..]) } else { 0 };
        self.note_write(ExternalWrite { memory, writer, written: None }, callers);
    }

    fn settle(&mut self) {
        self.shadow.refresh(&self.memory);
        self.close();
    }

    fn allocated(&mut self, allocation: &Allocation) {
        self.shadow.add(&self.memory, allocation);
        let writer = match allocation.kind {
            MemoryKind::Module | MemoryKind::Runtime => Writer::Runtime,
            MemoryKind::Registered => Writer::Host,
            MemoryKind::Device if self.memory.changes_unseen(allocation) => Writer::Host,
            _ => Writer::Nobody,
        };
        self.note(global(allocation.range()), writer);
    }

    fn will_free(&mut self, allocation: &Allocation) {
        self.find_host_writes(pages(allocation.address, allocation.size));
        self.save(allocation.address, allocation.size);
        self.shadow.remove(allocation);
        self.close();
    }

    fn catch_up(&mut self) {
        self.find_host_writes(0..u64::MAX);
    }

    fn close(&mut self) {
        self.grow(0).closed = true;
    }

    fn take_warning(&mut self) -> Option<String> {
        let limit = self.limit.filter(|_| self.first > 1 && !self.has_warned)?;
        self.has_warned = true;
        Some(format!("The history has reached its limit of {}, and from now on loses its oldest part.", Bytes(limit)))
    }

    fn is_rewound(&self) -> bool {
        self.past.is_some()
    }
}

fn global(range: Range<u64>) -> Watch {
    Watch {
        address: Address::global(range.start),
        length: range.end - range.start,
        kind: WatchKind::Write,
        owner: None,
    }
}
