//! Shadow memory: for each byte of a range, the earlier accesses that a later one could race with.
//!
//! A cell of a [`page`] has its last write, and two accesses of each kind that commutes. While barriers are all that
//! orders a dispatch's waves, two that are well chosen stand for all: whoever is concurrent with any is concurrent with
//! one of those. Fences and streams can order any two and leave a third, so then the others go to the [`overflow`].

mod overflow;
mod page;

use std::ops::Range;

use self::overflow::Overflow;
use self::page::{Page, Part};
use crate::sites::SiteId;
use crate::stamp::{Horizon, Packed, Record, Serial, Stamp};

const PAGE: u64 = 4096;

/// What an access does to its bytes. All but the last commute with their own kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// An atomic or volatile load, which commutes with updates too.
    Poll,
    /// Any atomic operation that writes.
    Update,
    /// A store of the value that a concurrent write has stored. Only shadow memory tells that from a write.
    Rewrite,
    Write,
}

impl Effect {
    const COMMUTING: [Effect; 4] = [Effect::Read, Effect::Poll, Effect::Update, Effect::Rewrite];

    pub fn writes(self) -> bool {
        !matches!(self, Effect::Read | Effect::Poll)
    }

    /// The commuting kinds that it conflicts with. Every kind conflicts with the last write.
    #[inline(always)]
    fn rivals(self) -> &'static [Effect] {
        match self {
            Effect::Read | Effect::Rewrite => &[Effect::Update],
            Effect::Poll => &[],
            Effect::Update => &[Effect::Read, Effect::Rewrite],
            Effect::Write => &Effect::COMMUTING,
        }
    }
}

/// Neighbouring lanes' accesses to neighbouring bytes.
#[derive(Clone, Debug)]
pub struct Touch {
    pub bytes: Range<u64>,
    /// How many of them each lane has. It is a power of two unless there is one lane.
    pub lane_size: u64,
    pub effect: Effect,
    /// The first lane's.
    pub stamp: Stamp,
    pub horizon: Horizon,
    /// The waves that can reach this memory and belong to its dispatch.
    pub peers: Range<Serial>,
    pub retention: Retention,
}

/// Which of a cell's concurrent accesses of one kind must be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    Two,
    /// Other dispatches are concurrent with this one.
    TwoPerDispatch,
    /// Waves synchronize through fences and atomics.
    All,
}

/// An earlier access that doesn't commute with a [`Touch`], and is either [open](Horizon::is_open) or by another lane
/// of the same instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub offset: u64,
    pub earlier: Stamp,
}

/// What shadow memory asks and tells the maker of a [`Touch`]. None of it happens on the quick path.
pub trait Accessor {
    fn conflicts_with(&mut self, conflict: Conflict);

    /// Whether its store puts in these bytes, which are one lane's, what is there.
    fn leaves_unchanged(&self, bytes: Range<u64>) -> bool;

    /// Its store at `offset` is a [rewrite](Effect::Rewrite) of what `first` stored.
    fn rewrites(&mut self, offset: u64, first: Stamp);

    /// Whether the order of streams puts the whole dispatch of `earlier` before its own.
    fn follows_dispatch_of(&self, earlier: Stamp) -> bool;

    /// Whether `earlier`, which is open, happens before it all the same.
    fn follows(&mut self, earlier: Stamp) -> bool;

    /// Whether it is meant to be concurrent with the accesses of this site.
    fn may_overlap(&self, site: SiteId) -> bool;
}

/// Pages and their planes are allocated on first use, so memory that is only read or only written costs less.
#[derive(Default)]
pub struct Shadow {
    pages: Vec<Option<Box<AnyPage>>>,
    overflow: Option<Box<Overflow>>,
}

/// A page holds packed stamps until it meets one that doesn't fit.
enum AnyPage {
    Packed(Page<Packed>),
    Wide(Page<Stamp>),
}

impl Shadow {
    /// Tells `accessor` of an access's conflicts, and remembers the access.
    #[inline(always)]
    pub fn access(&mut self, touch: &Touch, accessor: &mut impl Accessor) {
        let packed = Packed::new(touch.stamp);
        let mut start = touch.bytes.start;
        while start < touch.bytes.end {
            let (index, end) = ((start / PAGE) as usize, touch.bytes.end.min((start / PAGE + 1) * PAGE));
            if self.pages.len() <= index {
                self.pages.resize_with(index + 1, || None);
            }
            let page = self.pages[index].get_or_insert_with(AnyPage::new);
            let part = Part { touch, bytes: start..end, overflow: &mut self.overflow };
            match (&mut **page, packed) {
                (AnyPage::Packed(page), Some(stamp)) => page.access(part, stamp, accessor),
                (page, _) => page.access_wide(part, accessor),
            }
            start = end;
        }
    }

    /// The accesses of one commuting kind that are remembered for the byte at `offset`.
    pub fn remembered(&self, effect: Effect, offset: u64) -> impl Iterator<Item = Stamp> {
        let overflow = self.overflow.iter().flat_map(move |overflow| overflow.within(effect, offset..offset + 1));
        let page = self.pages.get((offset / PAGE) as usize).into_iter().flatten();
        page.flat_map(move |page| page.within(effect, offset..offset + 1)).chain(overflow).map(|(_, stamp)| stamp)
    }

    /// The accesses by waves from `floor` on that conflict with a read of `bytes`, or a write, each with an offset.
    pub fn since(&self, floor: Serial, bytes: Range<u64>, writes: bool) -> impl Iterator<Item = (u64, Stamp)> {
        let effects = [Effect::Write].into_iter().chain(Effect::COMMUTING).filter(move |it| writes || it.writes());
        let of_effect = move |effect| {
            let (start, end) = (bytes.start, bytes.end);
            let pages = self.pages.iter().zip(0..end.div_ceil(PAGE)).skip((start / PAGE) as usize);
            let pages = pages.filter_map(|(page, index)| Some((page.as_ref()?, index * PAGE)));
            let cells = pages.flat_map(move |(page, base)| page.within(effect, start.max(base)..end.min(base + PAGE)));
            cells.chain(self.overflow.iter().flat_map(move |overflow| overflow.within(effect, start..end)))
        };
        effects.flat_map(of_effect).filter(move |(_, stamp)| stamp.wave() >= floor)
    }

    /// Drops the overflow, once all in it happens before all that is to come.
    pub fn forget_overflow(&mut self) {
        self.overflow = None;
    }
}

impl AnyPage {
    #[cold]
    fn new() -> Box<AnyPage> {
        Box::new(AnyPage::Packed(Page::default()))
    }

    #[cold]
    #[inline(never)]
    fn access_wide(&mut self, part: Part<'_>, accessor: &mut impl Accessor) {
        if let AnyPage::Packed(page) = self {
            *self = AnyPage::Wide(page.map(Record::stamp));
        }
        if let AnyPage::Wide(page) = self {
            let stamp = part.touch.stamp;
            page.access(part, stamp, accessor);
        }
    }

    fn within(&self, effect: Effect, bytes: Range<u64>) -> impl Iterator<Item = (u64, Stamp)> {
        let (packed, wide) = match self {
            AnyPage::Packed(page) => (Some(page.within(effect, bytes)), None),
            AnyPage::Wide(page) => (None, Some(page.within(effect, bytes))),
        };
        packed.into_iter().flatten().chain(wide.into_iter().flatten())
    }
}

impl Touch {
    /// How many lanes lie between the first and the one that has the byte at `offset`.
    #[inline(always)]
    fn lanes_before(&self, offset: u64) -> u64 {
        (offset - self.bytes.start) >> self.lane_size.next_power_of_two().trailing_zeros()
    }

    /// Of two open accesses by its own dispatch, whether it takes the second's place. The two that stay are of
    /// different groups if any are, and else of different waves.
    #[inline(always)]
    fn displaces_second(&self, first: impl Record) -> bool {
        !self.horizon.is_in_group(first)
    }
}
