//! The shadow of one page of memory. Its loops have no early exits, so that they compile to vector instructions.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::overflow::Overflow;
use super::{Accessor, Conflict, Effect, PAGE, Retention, Touch};
use crate::stamp::{Record, Serial, Stamp};

/// A page has a cell for each 4 bytes, until an access to less splits all its cells.
const WORD_SHIFT: u32 = 2;

/// A plane has a record for each cell, as far as cells have been used.
pub struct Page<R> {
    shift: u32,
    /// A bit for each commuting effect that has a plane.
    effects: u8,
    write: Vec<R>,
    /// Two planes for each commuting effect.
    others: [[Vec<R>; 2]; Effect::COMMUTING.len()],
    pub notes: Notes,
}

/// What has happened to any of a page's cells. A dispatch, or in shared memory a group, is named by its first wave.
#[derive(Clone, Copy, Default)]
pub struct Notes {
    /// Whether the overflow has been given an access.
    overflows: bool,
    /// The last that has had an access dropped, as two others stood for it.
    pub thinned_by: Serial,
    /// The last that has made a [rewrite](Effect::Rewrite).
    pub rewritten_by: Serial,
}

/// The part of a [`Touch`] that is in one page.
pub struct Part<'a> {
    pub touch: &'a Touch,
    pub bytes: Range<u64>,
    pub overflow: &'a mut Option<Box<Overflow>>,
}

/// A part's cells.
struct Cells<'a, R> {
    touch: &'a Touch,
    range: Range<usize>,
    /// The offset of the first.
    start: u64,
    shift: u32,
    /// The record of the touch's first lane.
    record: R,
}

impl<R> Default for Page<R> {
    fn default() -> Page<R> {
        Page { shift: WORD_SHIFT, effects: 0, write: Vec::new(), others: Default::default(), notes: Notes::default() }
    }
}

impl<R: Record> Page<R> {
    pub fn map<S>(&self, convert: fn(R) -> S) -> Page<S> {
        let plane = |plane: &Vec<R>| plane.iter().copied().map(convert).collect();
        let others = self.others.each_ref().map(|pair| pair.each_ref().map(plane));
        Page { shift: self.shift, effects: self.effects, write: plane(&self.write), others, notes: self.notes }
    }

    /// The accesses of one kind to `bytes`, each with an offset.
    pub fn within(&self, effect: Effect, bytes: Range<u64>) -> impl Iterator<Item = (u64, Stamp)> {
        let planes = self.others.get(effect as usize).map_or(std::slice::from_ref(&self.write), |pair| pair);
        let (base, shift) = (bytes.start / PAGE * PAGE, self.shift);
        let cells = planes.iter().flat_map(move |plane| {
            let records = plane.iter().zip(0..(bytes.end - base).div_ceil(1 << shift));
            records.skip((bytes.start - base) as usize >> shift)
        });
        let used = cells.filter(|(record, _)| **record != R::default());
        used.map(move |(record, cell)| (bytes.start.max(base + (cell << shift)), record.stamp()))
    }

    #[cold]
    fn split(&mut self, shift: u32) {
        let copies = 1 << (self.shift - shift);
        for plane in std::iter::once(&mut self.write).chain(self.others.as_flattened_mut()) {
            *plane = plane.iter().flat_map(|&record| std::iter::repeat_n(record, copies)).collect();
        }
        self.shift = shift;
    }

    #[inline(always)]
    fn has(&self, effect: Effect) -> bool {
        self.effects >> effect as u8 & 1 != 0
    }

    /// The loops over cells are all inlined here.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    pub fn access_with_avx2(&mut self, part: Part<'_>, record: R, accessor: &mut impl Accessor) {
        self.access(part, record, accessor);
    }

    #[inline(always)]
    pub fn access(&mut self, mut part: Part<'_>, record: R, accessor: &mut impl Accessor) {
        let (touch, start) = (part.touch, part.bytes.start);
        let shift = (touch.bytes.start | touch.bytes.end | touch.lane_size).trailing_zeros();
        if shift < self.shift {
            self.split(shift);
        }
        let first = (start % PAGE) as usize >> self.shift;
        let range = first..first + ((part.bytes.end - start) as usize >> self.shift);
        let cells = &Cells { touch, range, start, shift: self.shift, record };
        if touch.effect == Effect::Write {
            return self.write(&mut part, cells, accessor);
        }
        if cells.any_open(&self.write) {
            cells.report_open(&self.write, accessor);
        }
        if touch.effect.rivals().iter().any(|&rival| self.has(rival)) {
            self.report_rivals(touch.effect, &mut part, cells, accessor);
        }
        self.remember(touch.effect, &mut part, cells, accessor);
    }

    #[inline(never)]
    fn report_rivals(&self, effect: Effect, part: &mut Part<'_>, cells: &Cells<'_, R>, accessor: &mut impl Accessor) {
        for &rival in effect.rivals().iter().filter(|&&rival| self.has(rival)) {
            self.others[rival as usize].iter().for_each(|plane| cells.report_open(plane, accessor));
            if cells.touch.retention == Retention::All && self.notes.thinned_by == cells.touch.peers.start {
                let [first, second] = self.others[rival as usize].each_ref().map(|plane| cells.of(plane));
                let pairs = first.iter().zip(second).map(|(first, second)| [first.stamp(), second.stamp()]);
                let open = pairs.filter(|pair| pair.iter().all(|&stamp| cells.touch.horizon.is_open(stamp)));
                open.for_each(|kept| accessor.relies_on(kept));
            }
            if let Some(overflow) = part.overflow {
                overflow.report(rival, cells.bytes(), cells.touch, accessor);
            }
        }
    }

    #[inline(always)]
    fn write(&mut self, part: &mut Part<'_>, cells: &Cells<'_, R>, accessor: &mut impl Accessor) {
        let horizon = &cells.touch.horizon;
        let mut is_notable = cells.any(&self.write, |cell, it| horizon.is_open(it) | cells.is_twin(cell, it));
        for effect in [Effect::Read, Effect::Poll, Effect::Update] {
            if self.has(effect) {
                let [first, second] = &self.others[effect as usize];
                is_notable |= cells.any_open(first) | cells.any_open(second);
            }
        }
        is_notable |= cells.any(&self.others[Effect::Rewrite as usize][0], |_, it| it != R::default());
        if !(is_notable || self.notes.overflows && part.overflow.is_some()) {
            cells.fill(&mut self.write);
        } else if accessor.goes_on() {
            self.write_with_care(part, cells, accessor);
        }
    }

    /// Takes apart the cells that a store rewrites and those that it writes.
    #[inline(never)]
    fn write_with_care(&mut self, part: &mut Part<'_>, cells: &Cells<'_, R>, accessor: &mut impl Accessor) {
        let mut run = (0, Effect::Write);
        for cell in 0..cells.range.len() {
            let effect = self.effect_of_store(cells, cell, accessor);
            if effect != run.1 {
                self.store(run.1, part, &cells.slice(run.0..cell), accessor);
                run = (cell, effect);
            }
        }
        self.store(run.1, part, &cells.slice(run.0..cells.range.len()), accessor);
    }

    fn effect_of_store(&self, cells: &Cells<'_, R>, cell: usize, accessor: &mut impl Accessor) -> Effect {
        let (touch, offset) = (cells.touch, cells.offset(cell));
        let at = |plane: &Vec<R>| plane.get(cells.range.start + cell).copied().unwrap_or_default();
        let (last, [first, second]) = (at(&self.write), self.others[Effect::Rewrite as usize].each_ref().map(at));
        for earlier in [last, first, second] {
            if cells.is_twin(cell, earlier) {
                accessor.conflicts_with(Conflict { offset, earlier: earlier.stamp() });
            }
        }
        // Once a dispatch's waves have agreed on a value, they may go on storing it.
        let is_agreed = [first, second].iter().any(|rewrite| touch.peers.contains(&rewrite.stamp().wave()));
        if (is_agreed || touch.horizon.is_open(last)) && accessor.leaves_unchanged(offset..cells.offset(cell + 1)) {
            accessor.rewrites(offset, last.stamp());
            return Effect::Rewrite;
        }
        Effect::Write
    }

    fn store(&mut self, effect: Effect, part: &mut Part<'_>, cells: &Cells<'_, R>, accessor: &mut impl Accessor) {
        if cells.range.is_empty() {
            return;
        }
        self.report_rivals(effect, part, cells, accessor);
        if effect == Effect::Rewrite {
            self.notes.rewritten_by = cells.touch.peers.start;
            return self.remember(effect, part, cells, accessor);
        }
        cells.report_open(&self.write, accessor);
        cells.fill(&mut self.write);
        for plane in self.others[Effect::Rewrite as usize].iter_mut().filter(|plane| !plane.is_empty()) {
            cells.of_mut(plane).fill(R::default());
        }
        if part.overflow.as_mut().is_some_and(|overflow| overflow.remove(cells.bytes())) {
            *part.overflow = None;
        }
    }

    /// An access takes the place of one that happens before it.
    #[inline(always)]
    fn remember(&mut self, effect: Effect, part: &mut Part<'_>, cells: &Cells<'_, R>, accessor: &mut impl Accessor) {
        self.effects |= 1 << effect as u8;
        let (touch, [first, second]) = (cells.touch, &mut self.others[effect as usize]);
        if !cells.any_open(first) {
            return cells.fill(first);
        }
        if touch.retention != Retention::Two {
            return cells.remember_with_care(effect, [first, second], (part.overflow, &mut self.notes), accessor);
        }
        let mut drops = 0;
        for (cell, (first, second)) in cells.of_mut(first).iter_mut().zip(cells.of_mut(second)).enumerate() {
            let (record, keeps_first) = (cells.record(cell), touch.horizon.is_open(*first));
            let takes_second = keeps_first & (touch.displaces_second(*first) | !touch.horizon.is_open(*second));
            drops |= u64::from(keeps_first & touch.horizon.is_open(*second));
            *first = select_unpredictable(keeps_first, *first, record);
            *second = select_unpredictable(takes_second, record, *second);
        }
        if drops != 0 {
            self.notes.thinned_by = touch.peers.start;
        }
    }
}

impl<R: Record> Cells<'_, R> {
    fn slice(&self, cells: Range<usize>) -> Self {
        let range = self.range.start + cells.start..self.range.start + cells.end;
        Cells { range, start: self.offset(cells.start), ..*self }
    }

    fn bytes(&self) -> Range<u64> {
        self.start..self.offset(self.range.len())
    }

    #[inline(always)]
    fn offset(&self, cell: usize) -> u64 {
        self.start + ((cell as u64) << self.shift)
    }

    #[inline(always)]
    fn record(&self, cell: usize) -> R {
        self.record.plus_lanes(self.touch.lanes_before(self.offset(cell)))
    }

    #[inline(always)]
    fn of<'a>(&self, plane: &'a [R]) -> &'a [R] {
        plane.get(self.range.start..self.range.end.min(plane.len())).unwrap_or_default()
    }

    #[inline(always)]
    fn of_mut<'a>(&self, plane: &'a mut Vec<R>) -> &'a mut [R] {
        if plane.len() < self.range.end {
            self.grow(plane);
        }
        &mut plane[self.range.clone()]
    }

    /// A small allocation gets a small plane.
    #[cold]
    fn grow(&self, plane: &mut Vec<R>) {
        let is_small = self.start < PAGE;
        let length = if is_small { self.range.end.next_power_of_two() } else { PAGE as usize >> self.shift };
        plane.reserve_exact(length - plane.len());
        plane.resize(length, R::default());
    }

    #[inline(always)]
    fn any(&self, plane: &[R], test: impl Fn(usize, R) -> bool) -> bool {
        let mut any = 0;
        for (cell, &record) in self.of(plane).iter().enumerate() {
            any |= u64::from(test(cell, record));
        }
        any != 0
    }

    #[inline(always)]
    fn any_open(&self, plane: &[R]) -> bool {
        self.any(plane, |_, record| self.touch.horizon.is_open(record))
    }

    /// Whether `earlier` is by the same instruction, in another lane than the one that has this cell now.
    #[inline(always)]
    fn is_twin(&self, cell: usize, earlier: R) -> bool {
        earlier.has_instruction_of(self.record) & (earlier != self.record(cell))
    }

    #[inline(always)]
    fn fill(&self, plane: &mut Vec<R>) {
        for (cell, slot) in self.of_mut(plane).iter_mut().enumerate() {
            *slot = self.record(cell);
        }
    }

    #[inline(never)]
    fn report_open(&self, plane: &[R], accessor: &mut impl Accessor) {
        for (cell, &record) in self.of(plane).iter().enumerate().filter(|(_, it)| self.touch.horizon.is_open(**it)) {
            accessor.conflicts_with(Conflict { offset: self.offset(cell), earlier: record.stamp() });
        }
    }

    /// Drops no access that the others that are kept don't stand for.
    #[inline(never)]
    fn remember_with_care(
        &self,
        effect: Effect,
        [first, second]: [&mut Vec<R>; 2],
        (overflow, notes): (&mut Option<Box<Overflow>>, &mut Notes),
        accessor: &mut impl Accessor,
    ) {
        let touch = self.touch;
        let is_peer = |record: R| touch.peers.contains(&record.stamp().wave());
        let mut last_asked = (0, false);
        let mut is_superseded = |record: R| {
            let stamp = record.stamp();
            if touch.horizon.is_open(record) && !is_peer(record) && last_asked.0 != stamp.wave() {
                last_asked = (stamp.wave(), accessor.follows_dispatch_of(stamp));
            }
            !touch.horizon.is_open(record) || last_asked == (stamp.wave(), true)
        };
        let mut has_no_room = false;
        for (cell, (first, second)) in self.of_mut(first).iter_mut().zip(self.of_mut(second)).enumerate() {
            if is_superseded(*first) {
                *first = self.record(cell);
            } else if is_superseded(*second) {
                *second = self.record(cell);
            } else if touch.retention == Retention::All || !is_peer(*first) || !is_peer(*second) {
                has_no_room = true;
            } else {
                notes.thinned_by = touch.peers.start;
                if touch.displaces_second(*first) {
                    *second = self.record(cell);
                }
            }
        }
        if has_no_room {
            notes.overflows = true;
            overflow.get_or_insert_default().add(effect, self.bytes(), touch, accessor);
        }
    }
}
