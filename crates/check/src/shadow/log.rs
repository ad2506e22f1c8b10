//! The accesses of a large dispatch that does only one thing to an allocation, such as reading it.
//!
//! Those can't conflict, unless they are stores and have a byte in common, which a bit for each byte shows. So however the
//! lanes scatter, each is only appended to a log. Pages are told of them once anything else is done there. Often they never
//! are: a log is dropped when its dispatch has settled, or when a later one has done the same to all its bytes.

use std::ops::Range;

use lanedb_machine::LaneMask;

use super::{Effect, PAGE, Retention, Touch};
use crate::stamp::{Packed, Record, Serial};
use crate::written::masks;

/// A log may take this many bytes, and [`BYTES_FOR_PAGE`] more for each page that it has.
const LEAST_ROOM: usize = 8 << 20;
const BYTES_FOR_PAGE: usize = 8 * PAGE as usize;

const WORDS_OF_PAGE: usize = PAGE as usize / u64::BITS as usize;

pub struct Log {
    pub(super) effect: Effect,
    /// Its dispatch's waves.
    pub(super) peers: Range<Serial>,
    group_size: u64,
    entries: Vec<Entry>,
    /// The offset of each stretch of the entries, in order.
    starts: Vec<u32>,
    /// For each page, a bit for each byte that any entry has.
    bytes: Vec<Option<Box<[u64; WORDS_OF_PAGE]>>>,
    /// The last wave, by serial, that added to those.
    widened_by: Serial,
    /// How many more bytes it may take.
    room: isize,
}

/// Stretches of one instruction that have the same length.
struct Entry {
    /// The first stretch's.
    stamp: Packed,
    /// A bit for the first lane of each.
    lanes: u64,
    shape: Shape,
}

/// What a [`Touch`] has besides its stamp and its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub length: u16,
    pub lane_size: u8,
    /// How far its clock is past its group's last barrier.
    pub lag: u16,
}

impl Log {
    /// An empty one for accesses like this.
    pub(super) fn new(touch: &Touch) -> Log {
        Log {
            effect: touch.effect,
            peers: touch.peers.clone(),
            group_size: touch.horizon.group.end - touch.horizon.group.start,
            entries: Vec::new(),
            starts: Vec::new(),
            bytes: Vec::new(),
            widened_by: 0,
            room: LEAST_ROOM as isize,
        }
    }

    /// Takes an access at the offset `start`, unless it may conflict or there is no room. Then the log must be played.
    /// `silent` is [`Touch::silent`].
    #[inline(always)]
    pub fn add(&mut self, stamp: Packed, start: u64, shape: Shape, silent: Serial) -> bool {
        let Some(offset) = u32::try_from(start).ok().filter(|_| self.room > 0) else { return false };
        let (new, old) = self.mark(start..start + u64::from(shape.length));
        if self.effect == Effect::Write && old {
            return false;
        }
        if new || self.widened_by >= silent {
            self.append(stamp, 1 << stamp.stamp().lane(), shape, new);
            self.starts.push(offset);
        }
        true
    }

    /// Does what [`Log::add`] would for each of these lanes' reads, which are of 64 bytes at most, or else nothing. The
    /// stamp is that of lane 0, and a lane's offset is its word of `addresses` less `base`.
    #[inline(always)]
    pub fn add_reads(
        &mut self,
        stamp: Packed,
        lanes: u64,
        (addresses, base): (&[u32; 64], u32),
        shape: Shape,
        silent: Serial,
    ) -> bool {
        if self.effect != Effect::Read || self.room <= (size_of::<Entry>() + size_of_val(addresses)) as isize {
            return false;
        }
        let (ones, mut fresh) = (u64::MAX >> (64 - shape.length), 0u64);
        for lane in LaneMask(lanes).iter() {
            let start = addresses[lane as usize % 64].wrapping_sub(base) as usize;
            let is_new = if start % 64 + usize::from(shape.length) <= 64 {
                let (word, mask) = (self.word(start / 64), ones << (start % 64));
                mask & !std::mem::replace(word, *word | mask) != 0
            } else {
                self.mark(start as u64..start as u64 + u64::from(shape.length)).0
            };
            fresh |= u64::from(is_new) << lane;
        }
        let kept = LaneMask(if self.widened_by >= silent { lanes } else { lanes & (fresh | fresh.wrapping_neg()) });
        if let Some(first) = kept.first() {
            self.append(stamp.plus_lanes(first.into()), kept.0, shape, fresh != 0);
            let start = self.starts.len();
            self.starts.resize(start + kept.0.count_ones() as usize, 0);
            let offsets = kept.iter().map(|lane| addresses[lane as usize % 64].wrapping_sub(base));
            self.starts[start..].iter_mut().zip(offsets).for_each(|(slot, offset)| *slot = offset);
        }
        true
    }

    /// Sets the bits of some bytes. Says whether any was new, and whether any wasn't.
    #[inline(always)]
    pub(super) fn mark(&mut self, bytes: Range<u64>) -> (bool, bool) {
        let (mut new, mut old) = (0, 0);
        for (index, mask) in masks(bytes) {
            let word = self.word(index);
            (new, old, *word) = (new | mask & !*word, old | mask & *word, *word | mask);
        }
        (new != 0, old != 0)
    }

    #[inline(always)]
    fn word(&mut self, index: usize) -> &mut u64 {
        if self.bytes.get(index / WORDS_OF_PAGE).is_none_or(Option::is_none) {
            self.make_room_for_page(index / WORDS_OF_PAGE);
        }
        &mut self.bytes[index / WORDS_OF_PAGE].get_or_insert_with(|| Box::new([0; _]))[index % WORDS_OF_PAGE]
    }

    /// Lists stretches whose offsets are about to be added. One that `widens` nothing needn't be listed once only silent waves
    /// have done so, as whatever conflicts with it conflicts with those.
    #[inline(always)]
    fn append(&mut self, stamp: Packed, lanes: u64, shape: Shape, widens: bool) {
        if widens {
            self.widened_by = self.widened_by.max(stamp.stamp().wave());
        }
        let continues = |last: &&mut Entry| {
            last.stamp.has_instruction_of(stamp) && last.shape == shape && last.lanes >> stamp.stamp().lane() == 0
        };
        if let Some(last) = self.entries.last_mut().filter(continues) {
            last.lanes |= lanes;
        } else {
            self.entries.push(Entry { stamp, lanes, shape });
            self.room -= size_of::<Entry>() as isize;
        }
        self.room -= (size_of::<u32>() * lanes.count_ones() as usize) as isize;
    }

    #[cold]
    fn make_room_for_page(&mut self, index: usize) {
        self.room += BYTES_FOR_PAGE as isize;
        self.bytes.resize_with(self.bytes.len().max(index + 1), || None);
    }

    /// Whether it stands for an earlier dispatch's log.
    pub(super) fn covers(&self, earlier: &Log) -> bool {
        let has = |(index, theirs): (usize, &Option<Box<[u64; WORDS_OF_PAGE]>>)| {
            let ours = self.bytes.get(index).and_then(Option::as_ref);
            theirs.as_ref().is_none_or(|theirs| {
                ours.is_some_and(|ours| ours.iter().zip(&theirs[..]).all(|(ours, theirs)| theirs & !ours == 0))
            })
        };
        self.effect == earlier.effect && earlier.bytes.iter().enumerate().all(has)
    }

    /// Its accesses as they were made.
    pub(super) fn touches(&self, retention: Retention) -> impl Iterator<Item = Touch> {
        let stretches =
            self.entries.iter().flat_map(|entry| LaneMask(entry.lanes).iter().map(move |lane| (entry, lane)));
        stretches.zip(&self.starts).map(move |((&Entry { stamp, shape, .. }, lane), &start)| {
            let stamp = stamp.plus_lanes((lane - stamp.stamp().lane()).into()).stamp();
            let bytes = u64::from(start)..u64::from(start) + u64::from(shape.length);
            let dispatch = (self.peers.clone(), self.group_size, self.peers.start);
            Touch::replayed((stamp, shape.lag), (bytes, shape.lane_size.into()), self.effect, dispatch, retention)
        })
    }
}
