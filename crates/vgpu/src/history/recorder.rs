//! Keeps what it takes to go back.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::{Address, LaneMask};
use lanedb_target::{HistoryStatus, Watch, WatchKind, Writer};

use super::interval::{Entry, Interval, OutsideWrite};
use super::shadow::{self, Shadow};
use super::versions::Versions;
use super::{Page, pages};
use crate::memory::{Memory, PAGE};
use crate::schedule::Group;
use crate::{Allocation, Bytes, MemoryKind};

/// How many instructions there are between checkpoints. Going back replays that many a few times.
const INTERVAL_STEPS: u64 = 1 << 17;
/// About what it takes to index one version.
const INDEX_SIZE: u64 = 96;

/// The history of one program.
pub(crate) struct Recorder {
    pub(super) memory: Arc<Memory>,
    /// Never empty. Some have no instruction.
    intervals: VecDeque<Interval>,
    /// The number of the first interval. Those before it were dropped. A group's marks are 0 until it is recorded.
    first: u64,
    /// `None` for a page of zeros.
    pub(super) pages: Versions<Option<Box<Page>>>,
    pub(super) groups: Versions<Group>,
    shadow: Shadow,
    /// A page that is known to be saved in the last interval.
    saved_page: Option<u64>,
    size: u64,
    pub limit: Option<u64>,
    has_warned: bool,
}

impl Recorder {
    /// Starts a history at the present.
    pub fn new<'a>(memory: Arc<Memory>, groups: impl Iterator<Item = &'a mut Group>) -> Recorder {
        groups.for_each(|group| (group.born_in, group.saved_in) = (0, 0));
        let mut shadow = Shadow::default();
        memory.allocations().iter().for_each(|allocation| shadow.add(&memory, allocation));
        let (intervals, pages, groups) = ([Interval::default()].into(), Versions::new(), Versions::new());
        Recorder {
            memory,
            intervals,
            first: 1,
            pages,
            groups,
            shadow,
            saved_page: None,
            size: 0,
            limit: None,
            has_warned: false,
        }
    }

    pub fn status(&self, past: Option<u64>) -> HistoryStatus {
        let (oldest, newest) = (self.intervals[0].start, self.interval(self.last()).end());
        HistoryStatus { oldest, newest, past, checkpoints: self.intervals.len() as u64, size: self.size }
    }

    /// What the user should hear, once, when the oldest part has gone.
    pub fn take_warning(&mut self) -> Option<String> {
        let limit = self.limit.filter(|_| self.first > 1 && !self.has_warned)?;
        self.has_warned = true;
        Some(format!("The history has reached its limit of {}, and from now on loses its oldest part.", Bytes(limit)))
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
        last.entries.shrink_to_fit();
        let start = last.end();
        self.intervals.push_back(Interval { start, ..Interval::default() });
        self.grow(size_of::<Interval>() as u64);
        self.saved_page = None;
        // The interval that just ended stays whatever its size, so that there is always something to go back through.
        while self.intervals.len() > 2 && self.limit.is_some_and(|limit| self.size > limit) {
            let Some(oldest) = self.intervals.pop_front() else { break };
            oldest.pages.iter().for_each(|&page| self.pages.drop_oldest(page));
            oldest.groups.iter().for_each(|&key| self.groups.drop_oldest(key));
            self.size -= oldest.size;
            self.first += 1;
        }
    }

    /// Makes the next instruction start from a new checkpoint.
    pub fn close(&mut self) {
        self.grow(0).closed = true;
    }

    /// A group has begun, from registers and memory that are all zeros.
    pub fn began(&mut self, group: &mut Group) {
        self.open();
        (group.born_in, group.saved_in) = (self.last(), self.last());
        let dispatch = &group.place.dispatch;
        if !self.grow(0).dispatches.last().is_some_and(|last| Arc::ptr_eq(last, dispatch)) {
            self.grow(dispatch.size()).dispatches.push(dispatch.clone());
        }
        let dispatch = self.grow(0).dispatches.len() as u32 - 1;
        self.log(Entry::Begin { dispatch, number: group.place.number });
    }

    /// A wave of the group is about to run.
    pub fn will_run(&mut self, group: &mut Group) {
        self.open();
        self.save_group(group);
    }

    /// A wave has run a slice.
    pub fn ran(&mut self, group: &Group, index: usize, steps: u16) {
        if steps == 0 {
            return;
        }
        let (key, pc) = (group.place.key(), group.slots[index].wave.pc as u32);
        let interval = self.log(Entry::Run { group: key, index: index as u8, steps, pc });
        interval.steps += u64::from(steps);
        interval.keys =
            Some(interval.keys.take().map_or(key..=key, |keys| key.min(*keys.start())..=key.max(*keys.end())));
    }

    /// A wave is about to write global memory.
    pub fn will_write(&mut self, addresses: &[u64], lanes: LaneMask, size: u32) {
        let is_saved = |saved: Option<u64>, address: u64| {
            saved.is_some_and(|page| address.wrapping_sub(page * PAGE) <= PAGE - u64::from(size))
        };
        // Counting compiles to vector instructions, and nearly always finds that there is nothing to do.
        if addresses.iter().filter(|&&address| is_saved(self.saved_page, address)).count() == addresses.len() {
            return;
        }
        for address in lanes.iter().map(|lane| addresses[lane as usize]) {
            if !is_saved(self.saved_page, address) {
                self.save(address, size.into());
            }
        }
    }

    /// A hostcall's answer is about to be stored.
    pub fn will_store(&mut self, address: u64, value: u64) {
        self.save(address, 8);
        let interval = self.grow(size_of::<(u64, u64)>() as u64);
        let word = interval.words.len() as u32;
        interval.words.push((address, value));
        self.log(Entry::Store { word });
    }

    /// Something other than a wave is about to change global memory. [`Recorder::settle`] must follow.
    pub fn will_change(&mut self, range: Range<u64>, writer: Writer) {
        self.find_host_writes(pages(range.start, range.end - range.start));
        self.save(range.start, range.end - range.start);
        self.note(global(range), writer);
    }

    /// Something other than a wave is about to change a group, or drop it.
    pub fn will_change_group(&mut self, group: &mut Group) {
        self.save_group(group);
        self.close();
    }

    /// Notes who wrote some memory, after the last instruction.
    pub fn note(&mut self, memory: Watch, writer: Writer) {
        let callers = if let Writer::Transfer(callers) = &writer { size_of_val(&callers[..]) } else { 0 };
        self.grow((size_of::<OutsideWrite>() + callers) as u64).afterwards.push(OutsideWrite { memory, writer });
        self.close();
    }

    /// A dispatch or a copy is over, and the host may now write what it wrote.
    pub fn settle(&mut self) {
        self.shadow.refresh(&self.memory);
        self.close();
    }

    pub fn allocated(&mut self, allocation: &Allocation) {
        self.shadow.add(&self.memory, allocation);
        let writer = match allocation.kind {
            MemoryKind::Module | MemoryKind::Runtime => Writer::Runtime,
            MemoryKind::Registered => Writer::Host,
            _ => Writer::Nobody,
        };
        self.note(global(allocation.range()), writer);
    }

    pub fn will_free(&mut self, allocation: &Allocation) {
        self.find_host_writes(pages(allocation.address, allocation.size));
        self.save(allocation.address, allocation.size);
        self.shadow.remove(allocation);
        self.close();
    }

    /// Records what the host has written with its own instructions since this was last called.
    pub fn catch_up(&mut self) {
        self.find_host_writes(0..u64::MAX);
    }

    fn find_host_writes(&mut self, among: Range<u64>) {
        for change in self.shadow.changes(&self.memory, among) {
            if !self.pages.changed_in(change.page, self.last()) {
                self.keep_page(change.page, &change.before);
            }
            change.ranges.into_iter().for_each(|range| self.note(global(range), Writer::Host));
        }
    }

    #[cold]
    fn save(&mut self, address: u64, size: u64) {
        for page in pages(address, size) {
            self.shadow.will_change(page);
            self.saved_page = Some(page);
            if !self.pages.changed_in(page, self.last())
                && let Some(bytes) = shadow::read(&self.memory, page)
            {
                self.keep_page(page, &bytes);
            }
        }
    }

    fn keep_page(&mut self, page: u64, bytes: &Page) {
        let copy = (bytes != &[0; PAGE as usize]).then(|| Box::new(*bytes));
        self.grow(INDEX_SIZE + if copy.is_some() { PAGE } else { 0 }).pages.push(page);
        self.pages.push(page, self.last(), copy);
    }

    fn save_group(&mut self, group: &mut Group) {
        if group.saved_in != self.last() {
            group.saved_in = self.last();
            self.grow(INDEX_SIZE + group.size()).groups.push(group.place.key());
            self.groups.push(group.place.key(), self.last(), group.snapshot());
        }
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
