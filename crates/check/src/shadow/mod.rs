//! Shadow memory: for each byte of a range, the earlier accesses that a later one could race with.
//!
//! A cell of a [`page`] has its last write, and two accesses of each kind that commutes. While barriers are all that
//! orders a dispatch's waves, two that are well chosen stand for all: whoever is concurrent with any is concurrent with
//! one of those. Fences and streams can order any two and leave a third, so then the others go to the [`overflow`].
//! Cells cost time for each lane, so a page's accesses wait in its [`backlog`] until one may conflict. Those of a
//! large dispatch may wait before that, in a [`log`] for the whole range.

mod backlog;
mod log;
mod logs;
mod overflow;
mod page;

use std::ops::Range;

use self::backlog::Backlog;
pub use self::log::Shape;
use self::logs::Logs;
use self::overflow::Overflow;
use self::page::{Notes, Page, Part};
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
    /// Those of them with lower serials have ended and released nothing, so none of the others can come after them.
    pub silent: Serial,
    /// Waves with lower serials happen before all that is running or yet to come.
    pub settled: Serial,
    pub retention: Retention,
}

/// Which of a cell's concurrent accesses of one kind must be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    Two,
    /// Other dispatches are concurrent with this one.
    TwoPerDispatch,
    /// Waves synchronize through fences and atomics, or may be about to.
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

    /// These two open accesses were kept for a cell in place of others, before their dispatch was seen to synchronize.
    fn relies_on(&mut self, _kept: [Stamp; 2]) {}

    /// Its store may conflict. Says whether it is to be judged and remembered all the same.
    fn goes_on(&mut self) -> bool {
        true
    }
}

/// The maker of an access in the backlog, which has been judged.
struct Judged;

impl Accessor for Judged {
    fn conflicts_with(&mut self, _: Conflict) {}

    fn leaves_unchanged(&self, _: Range<u64>) -> bool {
        false
    }

    fn rewrites(&mut self, _: u64, _: Stamp) {}

    fn follows_dispatch_of(&self, _: Stamp) -> bool {
        false
    }

    fn follows(&mut self, _: Stamp) -> bool {
        false
    }

    fn may_overlap(&self, _: SiteId) -> bool {
        true
    }
}

/// Pages and their planes are allocated on first use, so memory that is only read or only written costs less.
#[derive(Default)]
pub struct Shadow {
    pages: Vec<Option<Box<History>>>,
    overflow: Option<Box<Overflow>>,
    logs: Logs,
}

/// All that is remembered of one page.
#[derive(Default)]
struct History {
    backlog: Backlog,
    /// The highest serial in its cells that can be open.
    newest: Serial,
    cells: AnyPage,
}

/// A page holds packed stamps until it meets one that doesn't fit.
enum AnyPage {
    Packed(Page<Packed>),
    Wide(Page<Stamp>),
}

impl Default for AnyPage {
    fn default() -> AnyPage {
        AnyPage::Packed(Page::default())
    }
}

impl Shadow {
    /// Tells `accessor` of an access's conflicts, and remembers the access.
    #[inline(always)]
    pub fn access(&mut self, touch: &Touch, accessor: &mut impl Accessor) {
        if !(self.logs.concern(touch) && self.log(touch)) {
            self.access_pages(touch, accessor);
        }
    }

    #[inline(always)]
    fn access_pages(&mut self, touch: &Touch, accessor: &mut impl Accessor) {
        self.logs.note_unlogged(touch);
        let packed = Packed::new(touch.stamp).filter(|_| matches!(touch.effect, Effect::Read | Effect::Write));
        let mut start = touch.bytes.start;
        while start < touch.bytes.end {
            let (index, end) = ((start / PAGE) as usize, touch.bytes.end.min((start / PAGE + 1) * PAGE));
            if self.pages.len() <= index {
                self.pages.resize_with(index + 1, || None);
            }
            let page = self.pages[index].get_or_insert_with(History::new);
            let part = Part { touch, bytes: start..end, overflow: &mut self.overflow };
            let is_deferred = packed.is_some_and(|stamp| {
                (page.backlog.has_list_for(touch)
                    || page.newest < touch.first_concurrent() && page.start_list(touch, start, part.overflow))
                    && page.backlog.add(touch, &part.bytes, stamp)
            });
            if !is_deferred {
                page.access(part, accessor);
            }
            start = end;
        }
    }

    /// A quick test that a plain read by the dispatch of `first_peer` needs no [`access`](Shadow::access), as waves that are
    /// [silent](Touch::silent) have read all its words.
    #[inline(always)]
    pub fn stands_for_read(&self, bytes: &Range<u64>, first_peer: Serial, silent: Serial) -> bool {
        let (start, end) = (bytes.start % PAGE, bytes.end - bytes.start / PAGE * PAGE);
        let Some(Some(page)) = self.pages.get((bytes.start / PAGE) as usize) else { return false };
        end <= PAGE && page.backlog.stands_for_read(start as u16..end as u16, first_peer, silent)
    }

    /// The accesses of one commuting kind that are remembered for the byte at `offset`.
    pub fn remembered(&mut self, effect: Effect, offset: u64) -> impl Iterator<Item = Stamp> {
        self.catch_up(0, offset..offset + 1);
        let overflow = self.overflow.iter().flat_map(move |overflow| overflow.within(effect, offset..offset + 1));
        let page = self.pages.get((offset / PAGE) as usize).into_iter().flatten();
        let cells = page.flat_map(move |page| page.cells.within(effect, offset..offset + 1));
        cells.chain(overflow).map(|(_, stamp)| stamp)
    }

    /// The accesses by waves from `floor` on that conflict with a read of `bytes`, or a write, each with an offset.
    pub fn since(&mut self, floor: Serial, bytes: Range<u64>, writes: bool) -> impl Iterator<Item = (u64, Stamp)> {
        self.catch_up(floor, bytes.clone());
        let Shadow { pages, overflow, .. } = &*self;
        let effects = [Effect::Write].into_iter().chain(Effect::COMMUTING).filter(move |it| writes || it.writes());
        let of_effect = move |effect| {
            let (start, end) = (bytes.start, bytes.end);
            let pages = pages.iter().zip(0..end.div_ceil(PAGE)).skip((start / PAGE) as usize);
            let pages = pages.filter_map(|(page, index)| Some((page.as_ref()?, index * PAGE)));
            let cells = pages
                .filter(move |(page, _)| page.newest >= floor)
                .flat_map(move |(page, base)| page.cells.within(effect, start.max(base)..end.min(base + PAGE)));
            cells.chain(overflow.iter().flat_map(move |overflow| overflow.within(effect, start..end)))
        };
        effects.flat_map(of_effect).filter(move |(_, stamp)| stamp.wave() >= floor)
    }

    /// Tells the cells of `bytes` of all accesses by waves from `floor` on.
    fn catch_up(&mut self, floor: Serial, bytes: Range<u64>) {
        if self.logs.reach(floor) {
            self.play_logs(None);
        }
        let pages = self.pages.iter_mut().zip(0..bytes.end.div_ceil(PAGE)).skip((bytes.start / PAGE) as usize);
        for (page, index) in pages.filter_map(|(page, index)| Some((page.as_mut()?, index))) {
            if page.backlog.reaches(floor) {
                page.catch_up(index * PAGE, None, &mut self.overflow);
            }
        }
    }

    /// All that it remembers happens before all that is to come, as in shared memory at a barrier.
    #[inline]
    pub fn pass_barrier(&mut self) {
        self.overflow = None;
        for page in self.pages.iter_mut().flatten() {
            page.backlog.clear();
            if std::mem::take(&mut page.newest) != 0 {
                page.cells.notes().thinned_by = 0;
            }
        }
    }
}

impl History {
    #[cold]
    fn new() -> Box<History> {
        Box::default()
    }

    /// Makes room in the backlog for accesses like this one, if they need none of what the cells have.
    #[inline(never)]
    fn start_list(&mut self, touch: &Touch, offset: u64, overflow: &mut Option<Box<Overflow>>) -> bool {
        let History { backlog, newest, cells } = self;
        let has_agreed = touch.effect == Effect::Write && cells.notes().rewritten_by == touch.peers.start;
        let make = &mut |old: &Touch| cells.access_judged(old, newest, overflow);
        !has_agreed && backlog.start_list(touch, offset / PAGE * PAGE, make)
    }

    #[inline(never)]
    fn catch_up(&mut self, base: u64, cause: Option<&Touch>, overflow: &mut Option<Box<Overflow>>) {
        let History { backlog, newest, cells } = self;
        backlog.drain(base, cause, &mut |old| cells.access_judged(old, newest, overflow));
    }

    #[inline(always)]
    fn access(&mut self, part: Part<'_>, accessor: &mut impl Accessor) {
        if !self.backlog.is_empty() {
            self.catch_up(part.bytes.start / PAGE * PAGE, Some(part.touch), part.overflow);
        }
        self.cells.access(part, &mut self.newest, accessor);
    }
}

impl AnyPage {
    fn notes(&mut self) -> &mut Notes {
        match self {
            AnyPage::Packed(page) => &mut page.notes,
            AnyPage::Wide(page) => &mut page.notes,
        }
    }

    fn access_judged(&mut self, touch: &Touch, newest: &mut Serial, overflow: &mut Option<Box<Overflow>>) {
        self.access(Part { touch, bytes: touch.bytes.clone(), overflow }, newest, &mut Judged);
    }

    #[inline(always)]
    fn access(&mut self, part: Part<'_>, newest: &mut Serial, accessor: &mut impl Accessor) {
        *newest = part.touch.stamp.wave().max(*newest);
        match (self, Packed::new(part.touch.stamp)) {
            (AnyPage::Packed(page), Some(stamp)) if is_x86_feature_detected!("avx2") => {
                // SAFETY: the processor has AVX2.
                unsafe { page.access_with_avx2(part, stamp, accessor) }
            }
            (page, _) => page.access_slowly(part, accessor),
        }
    }

    #[cold]
    #[inline(never)]
    fn access_slowly(&mut self, part: Part<'_>, accessor: &mut impl Accessor) {
        if let AnyPage::Packed(page) = self {
            if let Some(stamp) = Packed::new(part.touch.stamp) {
                return page.access(part, stamp, accessor);
            }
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
    /// One that has waited in a list, with how far its clock was past its group's last barrier. Of its dispatch it takes the
    /// waves, how many each group has, and the floor.
    #[inline(always)]
    fn replayed(
        (stamp, lag): (Stamp, u16),
        (bytes, lane_size): (Range<u64>, u64),
        effect: Effect,
        (peers, group_size, floor): (Range<Serial>, u64, Serial),
        retention: Retention,
    ) -> Touch {
        let first = stamp.wave() - (stamp.wave() - peers.start) % group_size;
        let (group, barrier) = (first..first + group_size, stamp.clock() - u64::from(lag));
        let horizon = Horizon { wave: stamp.wave(), group, barrier, floor };
        Touch { bytes, lane_size, effect, stamp, horizon, peers, silent: 0, settled: 0, retention }
    }

    /// The accesses of waves with lower serials can't be open to it, nor to any of its peers.
    #[inline(always)]
    fn first_concurrent(&self) -> Serial {
        self.horizon.floor.min(self.peers.start)
    }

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
