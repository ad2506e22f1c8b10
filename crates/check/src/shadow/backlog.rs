//! The plain loads and stores of one page that its cells have not been told of.
//!
//! Most accesses conflict with nothing, and are overtaken by a barrier or a later dispatch before anything asks about
//! them. So a whole stretch of lanes is only added to a list, and a bit for each word shows that it meets no other. The
//! lists are played into the cells once anything is in doubt.

use std::ops::Range;

use super::{Effect, PAGE, Retention, Touch};
use crate::stamp::{Packed, Record, Serial};

/// A list with more entries would take more room than the cells do.
const LONGEST: usize = 1024;
/// A list with more entries takes longer to search than the cells do.
const LONGEST_SEARCHED: usize = 64;

const WORD: usize = 4;
const BITS: usize = u64::BITS as usize;

/// The lists of reads, and of writes.
#[derive(Default)]
pub struct Backlog([Lists; 2]);

#[derive(Default)]
struct Lists {
    current: Option<Box<List>>,
    /// That of an earlier dispatch, which is dropped if the current one comes to have all its bytes.
    earlier: Option<Box<List>>,
}

/// The accesses of one kind by one dispatch, or in shared memory by one group since its last barrier.
#[derive(Default)]
struct List {
    peers: Range<Serial>,
    entries: Vec<Entry>,
    /// A bit for each word that any entry has a byte of.
    words: [u64; PAGE as usize / WORD / BITS],
    /// Whether some entry has only a part of a word.
    is_ragged: bool,
    /// The last wave, by serial, that added to `words`.
    widened_by: Serial,
    /// Whether any entry's retention was [`Retention::All`].
    keeps_all: bool,
    group_size: u64,
    floor: Serial,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    /// The first lane's.
    stamp: Packed,
    start: u16,
    end: u16,
    lane_size: u16,
    /// How far its clock is past its group's last barrier.
    lag: u16,
}

impl Entry {
    /// The elements of [`List::words`] that it has bits in, and those bits.
    #[inline(always)]
    fn masks(self) -> impl Iterator<Item = (usize, u64)> {
        let (first, last) = (usize::from(self.start) / WORD, (usize::from(self.end) - 1) / WORD);
        (first / BITS..last / BITS + 1).map(move |index| {
            let from = if index == first / BITS { u64::MAX << (first % BITS) } else { u64::MAX };
            let to = if index == last / BITS { u64::MAX >> (BITS - 1 - last % BITS) } else { u64::MAX };
            (index % (PAGE as usize / WORD / BITS), from & to)
        })
    }
}

impl List {
    /// Whether an entry that has any of the bytes of `new` passes `test`, or there are too many to tell.
    #[inline(always)]
    fn may_have(&self, new: Entry, test: impl Fn(&Entry) -> bool) -> bool {
        let is_rival = |old: &Entry| old.start < new.end && new.start < old.end && test(old);
        new.masks().any(|(index, mask)| self.words[index] & mask != 0)
            && (self.entries.len() > LONGEST_SEARCHED || self.entries.iter().any(is_rival))
    }

    #[inline(always)]
    fn add(&mut self, entry: Entry, touch: &Touch) {
        let mut added = 0;
        for (index, mask) in entry.masks() {
            added |= mask & !self.words[index];
            self.words[index] |= mask;
        }
        self.is_ragged |= usize::from(entry.start | entry.end) % WORD != 0;
        if added != 0 {
            self.widened_by = self.widened_by.max(touch.stamp.wave());
        } else if touch.effect == Effect::Read && !self.is_ragged && self.widened_by < touch.silent {
            return;
        }
        self.keeps_all |= touch.retention == Retention::All;
        self.entries.push(entry);
    }

    fn covers(&self, other: &List) -> bool {
        !self.is_ragged && self.words.iter().zip(other.words).all(|(ours, theirs)| theirs & !ours == 0)
    }

    fn clear(&mut self) {
        self.entries.clear();
        (self.words, self.is_ragged, self.widened_by, self.keeps_all) = Default::default();
    }

    /// Its accesses as they were made, in the page at the offset `base`.
    fn play(&self, effect: Effect, base: u64, keeps_all: bool, make: &mut impl FnMut(&Touch)) {
        let retention = if self.keeps_all || keeps_all { Retention::All } else { Retention::Two };
        for entry in &self.entries {
            let (bytes, dispatch) = (
                base + u64::from(entry.start)..base + u64::from(entry.end),
                (self.peers.clone(), self.group_size, self.floor),
            );
            make(&Touch::replayed(
                (entry.stamp.stamp(), entry.lag),
                (bytes, entry.lane_size.into()),
                effect,
                dispatch,
                retention,
            ));
        }
    }
}

impl Backlog {
    /// Whether it has a list for accesses like this one.
    #[inline(always)]
    pub fn has_list_for(&self, touch: &Touch) -> bool {
        self.list_of(touch, touch.effect == Effect::Write).is_some()
    }

    #[inline(always)]
    fn list_of(&self, touch: &Touch, writes: bool) -> Option<&List> {
        self.0[usize::from(writes)].current.as_deref().filter(|list| list.peers.start == touch.peers.start)
    }

    /// Starts such a list, unless it has accesses of other dispatches that may be concurrent. `make` is given the old
    /// ones that it no longer has room for.
    pub fn start_list(&mut self, touch: &Touch, base: u64, make: &mut impl FnMut(&Touch)) -> bool {
        let is_foreign = |list: &List| list.peers.start != touch.peers.start && !list.entries.is_empty();
        let mut lists = self.0.iter().filter_map(|lists| lists.current.as_deref());
        if lists.any(|list| is_foreign(list) && list.peers.end > touch.first_concurrent()) {
            return false;
        }
        let Lists { current, earlier } = &mut self.0[usize::from(touch.effect == Effect::Write)];
        if let Some(last) = current.take_if(|list| !list.entries.is_empty()) {
            if let Some(oldest) = earlier.as_ref().filter(|oldest| !last.covers(oldest)) {
                oldest.play(touch.effect, base, false, make);
            }
            *current = earlier.replace(last);
        }
        let list = current.get_or_insert_default();
        list.clear();
        (list.peers, list.floor) = (touch.peers.clone(), touch.horizon.floor);
        list.group_size = touch.horizon.group.end - touch.horizon.group.start;
        true
    }

    /// Adds the part of an access that is in this page to its list, if it certainly conflicts with nothing.
    #[inline(always)]
    pub fn add(&mut self, touch: &Touch, bytes: &Range<u64>, first_lane: Packed) -> bool {
        let skipped = bytes.start - touch.bytes.start;
        if skipped != 0 && !skipped.is_multiple_of(touch.lane_size) {
            return false;
        }
        let start = (bytes.start % PAGE) as u16;
        let new = Entry {
            stamp: first_lane.plus_lanes(touch.lanes_before(bytes.start)),
            start,
            end: start + (bytes.end - bytes.start) as u16,
            lane_size: touch.lane_size as u16,
            lag: (touch.stamp.clock() - touch.horizon.barrier) as u16,
        };
        let (writes, is_open) = (touch.effect == Effect::Write, |old: &Entry| touch.horizon.is_open(old.stamp));
        let is_twin = |old: &Entry| old.stamp.has_instruction_of(new.stamp) && *old != new;
        if self.list_of(touch, true).is_some_and(|list| list.may_have(new, |old| is_open(old) || is_twin(old)))
            || writes && self.list_of(touch, false).is_some_and(|list| list.may_have(new, is_open))
        {
            return false;
        }
        let list = self.0[usize::from(writes)].current.as_mut().filter(|list| list.entries.len() < LONGEST);
        list.map(|list| list.add(new, touch)).is_some()
    }

    /// Whether [`Backlog::add`] would take a read of whole words by the dispatch of `first_peer`, and keep nothing of it.
    #[inline(always)]
    pub fn stands_for_read(&self, bytes: Range<u16>, first_peer: Serial, silent: Serial) -> bool {
        let [reads, writes] = self.0.each_ref().map(|lists| lists.current.as_deref());
        let is_settled = |list: &&List| {
            list.peers.start == first_peer
                && list.widened_by < silent
                && !list.is_ragged
                && list.entries.len() < LONGEST
        };
        let new = Entry { stamp: Packed::default(), start: bytes.start, end: bytes.end, lane_size: 0, lag: 0 };
        usize::from(bytes.start | bytes.end) % WORD == 0
            && writes.is_none_or(|list| list.peers.start != first_peer)
            && reads
                .filter(is_settled)
                .is_some_and(|list| new.masks().all(|(index, mask)| mask & !list.words[index] == 0))
    }

    /// Gives `make` all its accesses, each kind's in their order, and forgets them. `cause` is the access that asks.
    #[inline(always)]
    pub fn drain(&mut self, base: u64, cause: Option<&Touch>, make: &mut impl FnMut(&Touch)) {
        let [reads, writes] = std::mem::take(&mut self.0);
        for (effect, Lists { current, earlier }) in [(Effect::Write, writes), (Effect::Read, reads)] {
            let earlier = earlier.filter(|earlier| current.as_ref().is_none_or(|current| !current.covers(earlier)));
            for list in earlier.into_iter().chain(current) {
                let keeps_all = cause.is_some_and(|it| it.retention == Retention::All && it.peers == list.peers);
                list.play(effect, base, keeps_all, make);
            }
        }
    }

    /// Whether it may have accesses by waves from `floor` on.
    pub fn reaches(&self, floor: Serial) -> bool {
        self.0.iter().filter_map(|lists| lists.current.as_ref()).any(|list| list.peers.end > floor)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|lists| lists.current.is_none())
    }

    /// Forgets the accesses of its current lists.
    #[inline]
    pub fn clear(&mut self) {
        let lists = self.0.iter_mut().filter_map(|lists| lists.current.as_mut());
        lists.filter(|list| !list.entries.is_empty()).for_each(|list| list.clear());
    }
}
