//! A warp's accesses, a whole stretch of lanes at a time, for as long as no two of its threads may conflict.
//!
//! Most memory is only read between two meetings, or each thread keeps to its own elements. Then an access costs one
//! look-up for each *line* of 256 bytes. A line where that isn't so is *exact*: it is kept word by word from then on.

use std::ops::{Range, RangeInclusive};

use lanedb_machine::LaneMask;
use rustc_hash::FxHashMap;

use super::warp::Touch;
use crate::access::Stretch;

const LINE: u64 = 256;

/// The kinds of access. Reads commute with each other, and so do atomic updates.
const READ: usize = 0;
const UPDATE: usize = 1;
const WRITE: usize = 2;

/// The most of each kind that a line keeps, as each access is compared with all that it doesn't commute with.
const MOST: [u16; 3] = [256, 256, 16];

/// How many of the last are looked through at a fence.
const RECENT: usize = 256;

#[derive(Default)]
pub struct Runs {
    lines: FxHashMap<u64, Line>,
    all: Vec<Run>,
}

#[derive(Default)]
struct Line {
    /// Its last of each kind, as indices from 1 into [`Runs::all`].
    last: [u32; 3],
    counts: [u16; 3],
    is_exact: bool,
}

#[derive(Clone, Copy)]
struct Run {
    stretch: Stretch,
    touch: Touch,
    /// The one of its line and kind before it.
    previous: u32,
}

fn lines_of(stretch: &Stretch) -> RangeInclusive<u64> {
    stretch.address / LINE..=(stretch.address + stretch.length() - 1) / LINE
}

fn chain(all: &[Run], last: u32) -> impl Iterator<Item = usize> {
    let index = |link: u32| (link as usize).checked_sub(1);
    std::iter::successors(index(last), move |&at| index(all[at].previous))
}

/// Whether no byte of both is one lane's in the one, and another's in the other.
#[inline]
pub fn keep_apart(a: &Stretch, b: &Stretch) -> bool {
    let origin = |it: &Stretch| {
        (!it.is_uniform || it.count == 1).then(|| (it.address.wrapping_sub(u64::from(it.first) * it.size), it.size))
    };
    a.address + a.length() <= b.address
        || b.address + b.length() <= a.address
        || origin(a).is_some() && origin(a) == origin(b)
        || (a.count, b.count, a.first) == (1, 1, b.first)
}

impl Runs {
    pub fn clear(&mut self) {
        // Clearing takes as long as the table is large.
        if self.lines.capacity() > 8 * self.lines.len().max(64) {
            self.lines = FxHashMap::default();
        }
        self.lines.clear();
        self.all.clear();
    }

    /// Keeps an access, unless it may conflict with another lane's or reaches a line that is exact. Returns whether it
    /// did. If not, [`make_exact`](Runs::make_exact) must follow.
    #[inline]
    pub fn add(&mut self, stretch: Stretch, touch: Touch) -> bool {
        let (kind, all) = (
            if touch.is_update {
                UPDATE
            } else if touch.writes {
                WRITE
            } else {
                READ
            },
            &mut self.all,
        );
        for number in lines_of(&stretch) {
            let line = self.lines.entry(number).or_default();
            let is_clear = |last| chain(all, last).all(|at| keep_apart(&all[at].stretch, &stretch));
            if line.is_exact || (0..3).any(|other| (other != kind || kind == WRITE) && !is_clear(line.last[other])) {
                return false;
            }
            // A loop makes the same access again.
            let is_same = |run: &Run| {
                (run.touch.site, run.touch.lanes, run.stretch.address, run.stretch.is_uniform)
                    == (touch.site, touch.lanes, stretch.address, stretch.is_uniform)
            };
            let same = chain(all, line.last[kind]).next().filter(|&at| is_same(&all[at]));
            if let Some(at) = same {
                all[at].touch = touch;
            } else if line.counts[kind] < MOST[kind] && all.len() < u32::MAX as usize {
                all.push(Run { stretch, touch, previous: line.last[kind] });
                line.last[kind] = all.len() as u32;
                line.counts[kind] += 1;
            } else {
                return false;
            }
        }
        true
    }

    /// The bytes of the recent stores that have a lane other than `lanes`.
    pub fn stores_outside(&self, lanes: LaneMask) -> impl Iterator<Item = Range<u64>> {
        let is_wanted = move |it: &&Run| it.touch.writes && !it.touch.is_update && it.touch.lanes & !lanes.0 != 0;
        self.all
            .iter()
            .rev()
            .take(RECENT)
            .filter(is_wanted)
            .map(|it| it.stretch.address..it.stretch.address + it.stretch.length())
    }

    /// Makes the lines of a stretch exact, and gives the accesses that they had in order, each with its bytes.
    pub fn make_exact(&mut self, stretch: &Stretch) -> Vec<(Range<u64>, Touch)> {
        let mut parts = Vec::new();
        for number in lines_of(stretch) {
            let line =
                std::mem::replace(self.lines.entry(number).or_default(), Line { is_exact: true, ..Line::default() });
            for Run { stretch, touch, .. } in
                line.last.iter().flat_map(|&last| chain(&self.all, last)).map(|at| self.all[at])
            {
                let clipped = |part: Stretch| {
                    let bytes = part.address.max(number * LINE)..(part.address + part.size).min((number + 1) * LINE);
                    let LaneMask(lanes) = part.lanes();
                    (!bytes.is_empty()).then_some((bytes, Touch { lanes, ..touch }))
                };
                parts.extend(stretch.split().filter_map(clipped));
            }
        }
        parts.sort_by_key(|(_, touch)| touch.time);
        parts
    }
}
