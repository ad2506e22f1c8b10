//! The latest accesses to each byte of a range of memory.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::stamp::{Horizon, Serial, Stamp};

const PAGE: u64 = 4096;

/// A page has a cell for each 4 bytes, until an access to less splits all its cells.
const WORD_SHIFT: u32 = 2;

/// What an access does to its bytes. Reads commute with reads, and updates with updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// Any atomic operation that writes.
    Update,
}

/// Neighbouring lanes' accesses to neighbouring bytes.
#[derive(Clone, Debug)]
pub struct Touch {
    pub bytes: Range<u64>,
    /// How many of them each lane has. It is a power of two unless there is one lane.
    pub lane_size: u64,
    pub effect: Effect,
    /// The first lane's stamp, unless the access is not to be remembered.
    pub stamp: Option<Stamp>,
}

/// An earlier access that doesn't commute with a [`Touch`], and is either [open](Horizon::is_open) or its twin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub offset: u64,
    pub earlier: Stamp,
}

/// Pages and their planes are allocated on first use, so memory that is only read or only written costs less.
#[derive(Default)]
pub struct Shadow {
    pages: Vec<Option<Box<Page>>>,
}

/// A stamp for each cell of a page, or none at all.
type Plane = Vec<Stamp>;

struct Page {
    shift: u32,
    write: Plane,
    /// Two unordered accesses are enough: a later one by the wave of either is still compared with the other.
    reads: [Plane; 2],
    updates: [Plane; 2],
}

/// The part of a [`Touch`] that is in one page.
struct Part<'a> {
    touch: &'a Touch,
    horizon: &'a Horizon,
    cells: Range<usize>,
    /// The offset of the first cell.
    start: u64,
    shift: u32,
}

impl Shadow {
    /// Adds an access's conflicts to `conflicts`, and remembers it. `unchanged` says if a write leaves bytes as they are.
    #[inline(always)]
    pub fn access(
        &mut self,
        touch: &Touch,
        horizon: &Horizon,
        unchanged: &impl Fn(Range<u64>) -> bool,
        conflicts: &mut Vec<Conflict>,
    ) {
        let shift = (touch.bytes.start | touch.bytes.end | touch.lane_size).trailing_zeros().min(WORD_SHIFT);
        let mut start = touch.bytes.start;
        while start < touch.bytes.end {
            let end = touch.bytes.end.min((start / PAGE + 1) * PAGE);
            if let Some(page) = self.page((start / PAGE) as usize, touch.stamp.is_some()) {
                if shift < page.shift {
                    page.split(shift);
                }
                let first = (start % PAGE) as usize >> page.shift;
                let cells = first..first + ((end - start) as usize >> page.shift);
                page.access(&Part { touch, horizon, cells, start, shift: page.shift }, unchanged, conflicts);
            }
            start = end;
        }
    }

    /// The accesses to `bytes` by waves from `floor` on that don't commute with a read or a write, with their offsets.
    pub fn since(&self, floor: Serial, bytes: Range<u64>, writes: bool) -> impl Iterator<Item = (u64, Stamp)> {
        let pages =
            self.pages.iter().enumerate().take(bytes.end.div_ceil(PAGE) as usize).skip((bytes.start / PAGE) as usize);
        pages.filter_map(|(index, page)| Some((index as u64 * PAGE, page.as_deref()?))).flat_map(move |(base, page)| {
            let cells =
                bytes.start.saturating_sub(base) >> page.shift..(bytes.end - base).min(PAGE).div_ceil(1 << page.shift);
            let planes =
                std::iter::once(&page.write).chain(&page.updates).chain(page.reads.iter().filter(move |_| writes));
            let stamps = planes.filter(|plane| !plane.is_empty()).flat_map(move |plane| {
                cells.clone().map(move |cell| ((base + (cell << page.shift)).max(bytes.start), plane[cell as usize]))
            });
            stamps.filter(move |(_, stamp)| stamp.wave() >= floor)
        })
    }

    #[inline(always)]
    fn page(&mut self, index: usize, create: bool) -> Option<&mut Page> {
        if create && self.pages.get(index).is_none_or(Option::is_none) {
            self.pages.resize_with(self.pages.len().max(index + 1), || None);
            let (write, reads, updates) = Default::default();
            self.pages[index] = Some(Box::new(Page { shift: WORD_SHIFT, write, reads, updates }));
        }
        self.pages.get_mut(index)?.as_deref_mut()
    }
}

impl Page {
    #[cold]
    fn split(&mut self, shift: u32) {
        let copies = 1 << (self.shift - shift);
        for plane in std::iter::once(&mut self.write).chain(&mut self.reads).chain(&mut self.updates) {
            *plane = plane.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, copies)).collect();
        }
        self.shift = shift;
    }

    #[inline(always)]
    fn access(&mut self, part: &Part<'_>, unchanged: &impl Fn(Range<u64>) -> bool, conflicts: &mut Vec<Conflict>) {
        let (rivals, own) = match part.touch.effect {
            Effect::Write => return self.write(part, unchanged, conflicts),
            Effect::Read => (&self.updates, &mut self.reads),
            Effect::Update => (&self.reads, &mut self.updates),
        };
        for plane in [&self.write, &rivals[0], &rivals[1]] {
            if part.any_open(plane) {
                let stamps = part.of(plane).iter().enumerate();
                // Each of those who agreed on a value may use it, and only the last of them is known.
                let open = stamps.filter(|&(_, &stamp)| part.horizon.is_open(stamp) && !stamp.is_agreed());
                conflicts.extend(open.map(|(cell, &earlier)| Conflict { offset: part.offset(cell), earlier }));
            }
        }
        if let Some(stamp) = part.touch.stamp {
            part.remember(own, stamp);
        }
    }

    #[inline(always)]
    fn write(&mut self, part: &Part<'_>, unchanged: &impl Fn(Range<u64>) -> bool, conflicts: &mut Vec<Conflict>) {
        let others = [&self.reads[0], &self.reads[1], &self.updates[0], &self.updates[1]];
        let mut any_other = false;
        for plane in others {
            any_other |= part.any_open(plane);
        }
        if let Some(stamp) = part.touch.stamp.filter(|&stamp| !any_other && !part.any_notable(&self.write, stamp)) {
            return part.fill(&mut self.write, stamp);
        }
        for (cell, slot) in part.of_mut(&mut self.write).iter_mut().enumerate() {
            let (earlier, offset) = (*slot, part.offset(cell));
            let stamp = part.touch.stamp.map(|first| part.stamp(first, cell));
            let is_open = part.horizon.is_open(earlier);
            if stamp.is_some_and(|stamp| earlier.is_twin_of(stamp)) {
                conflicts.push(Conflict { offset, earlier });
            }
            if (is_open || earlier.is_agreed()) && unchanged(offset..part.offset(cell + 1)) {
                *slot = stamp.unwrap_or(earlier).agreed();
                continue;
            }
            if any_other {
                let stamps = others.iter().filter_map(|plane| plane.get(part.cells.start + cell));
                let open = stamps.filter(|&&stamp| part.horizon.is_open(stamp));
                conflicts.extend(open.map(|&earlier| Conflict { offset, earlier }));
            }
            if is_open {
                conflicts.push(Conflict { offset, earlier });
            }
            *slot = stamp.unwrap_or(earlier);
        }
    }
}

impl Part<'_> {
    #[inline(always)]
    fn of<'a>(&self, plane: &'a Plane) -> &'a [Stamp] {
        plane.get(self.cells.clone()).unwrap_or_default()
    }

    #[inline(always)]
    fn of_mut<'a>(&self, plane: &'a mut Plane) -> &'a mut [Stamp] {
        if plane.is_empty() {
            *plane = vec![Stamp::default(); PAGE as usize >> self.shift];
        }
        &mut plane[self.cells.clone()]
    }

    /// It has no early exit, so that it compiles to vector instructions.
    #[inline(always)]
    fn any_open(&self, plane: &Plane) -> bool {
        let mut any = 0;
        for &stamp in self.of(plane) {
            any |= u64::from(self.horizon.is_open(stamp));
        }
        any != 0
    }

    /// Whether a write with the stamp `first` must look at any earlier write more closely.
    #[inline(always)]
    fn any_notable(&self, plane: &Plane, first: Stamp) -> bool {
        let mut any = 0;
        for &stamp in self.of(plane) {
            any |= u64::from(self.horizon.is_open(stamp) | stamp.is_agreed() | stamp.is_of_instruction(first));
        }
        any != 0
    }

    #[inline(always)]
    fn fill(&self, plane: &mut Plane, first: Stamp) {
        for (cell, slot) in self.of_mut(plane).iter_mut().enumerate() {
            *slot = self.stamp(first, cell);
        }
    }

    #[inline(always)]
    fn offset(&self, cell: usize) -> u64 {
        self.start + ((cell as u64) << self.shift)
    }

    #[inline(always)]
    fn stamp(&self, first: Stamp, cell: usize) -> Stamp {
        let lane_shift = self.touch.lane_size.next_power_of_two().trailing_zeros();
        first.plus_lanes(((self.offset(cell) - self.touch.bytes.start) >> lane_shift) as usize)
    }

    /// Replaces the first of two stamps if this access is after it, and else the second.
    #[inline(always)]
    fn remember(&self, [first, second]: &mut [Plane; 2], stamp: Stamp) {
        if second.is_empty() && !self.any_open(first) {
            return self.fill(first, stamp);
        }
        for (cell, (first, second)) in self.of_mut(first).iter_mut().zip(self.of_mut(second)).enumerate() {
            let (stamp, is_open) = (self.stamp(stamp, cell), self.horizon.is_open(*first));
            (*first, *second) =
                (select_unpredictable(is_open, *first, stamp), select_unpredictable(is_open, stamp, *second));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::sites::SiteId;
    use super::Effect::{Read, Update, Write};
    use super::*;

    /// Waves 1 and 2 are a group, as are 3 and 4. Gives the waves that the access conflicts with.
    fn access(shadow: &mut Shadow, wave: u32, clock: u32, effect: Effect, bytes: Range<u64>, same: bool) -> Vec<u32> {
        let start = wave - (wave + 1) % 2;
        let horizon = Horizon { wave, group: start..start + 2, barrier: clock, floor: 1 };
        let stamp = Some(Stamp::new(wave, clock, SiteId(0), 0));
        let touch = Touch { lane_size: bytes.end - bytes.start, bytes, effect, stamp };
        let mut conflicts = Vec::new();
        shadow.access(&touch, &horizon, &|_| same, &mut conflicts);
        conflicts.iter().map(|conflict| conflict.earlier.wave()).collect()
    }

    #[test]
    fn a_barrier_orders_only_its_own_group() {
        let shadow = &mut Shadow::default();
        assert_eq!(access(shadow, 1, 0, Write, 0..4, false), []);
        assert_eq!(access(shadow, 2, 0, Read, 0..4, false), [1]);
        assert_eq!(access(shadow, 2, 1, Read, 0..4, false), []);
        assert_eq!(access(shadow, 3, 1, Read, 0..4, false), [1]);
    }

    #[test]
    fn a_reader_that_writes_is_compared_with_another_reader() {
        for (writer, other) in [(1, 3), (3, 1)] {
            let shadow = &mut Shadow::default();
            access(shadow, 1, 0, Read, 0..4, false);
            access(shadow, 3, 0, Read, 0..4, false);
            assert_eq!(access(shadow, writer, 0, Write, 0..4, false), [other]);
        }
    }

    #[test]
    fn bytes_of_a_word_are_apart_even_across_pages() {
        let shadow = &mut Shadow::default();
        access(shadow, 1, 0, Write, 4092..4097, false);
        assert_eq!(access(shadow, 2, 0, Write, 4097..4098, false), []);
        assert_eq!(access(shadow, 3, 0, Read, 4096..4100, false), [1, 2]);
    }

    #[test]
    fn writers_of_one_value_may_each_read_it() {
        let shadow = &mut Shadow::default();
        access(shadow, 1, 0, Write, 0..4, false);
        access(shadow, 1, 0, Read, 0..4, false);
        assert_eq!(access(shadow, 2, 0, Write, 0..4, true), []);
        assert_eq!(access(shadow, 1, 0, Read, 0..4, false), []);
        assert_eq!(access(shadow, 3, 0, Write, 0..4, false), [1, 2]);
    }

    #[test]
    fn updates_commute_but_hide_no_write() {
        let shadow = &mut Shadow::default();
        access(shadow, 1, 0, Write, 0..4, false);
        assert_eq!(access(shadow, 1, 0, Update, 0..4, false), []);
        assert_eq!(access(shadow, 2, 0, Update, 0..4, false), [1]);
        assert_eq!(access(shadow, 1, 0, Read, 0..4, false), [2]);
    }
}
