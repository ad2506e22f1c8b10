//! What the threads of one warp have accessed since they all last met, and which of them have met since.

use std::ops::Range;

use lanedb_machine::{Lane, LaneMask, Space};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::runs::Runs;
use crate::access::Stretch;
use crate::sites::SiteId;

/// The lanes of a warp that can meet in parts, as only CUDA's do. An OpenCL wave may have 64.
const WIDTH: usize = 32;

/// A wave's count of instructions.
type Time = u64;

/// An access to one address by some lanes.
#[derive(Clone, Copy)]
pub struct Touch {
    pub site: SiteId,
    pub lanes: u64,
    pub time: Time,
    pub writes: bool,
    /// Whether each of the lanes makes an atomic update of its own.
    pub is_update: bool,
}

/// The accesses to a word, each with a bit for each of its bytes that it has. There is one for each site at most.
type Word = SmallVec<[(Touch, u8); 2]>;

/// The accesses to one space.
#[derive(Default)]
struct Accesses {
    runs: Runs,
    /// Those that are in no run.
    words: FxHashMap<u64, Word>,
}

#[derive(Default)]
pub struct Warp {
    /// Those to global memory, and those to shared memory.
    spaces: [Accesses; 2],
    /// For each lane, the time up to which each other lane's accesses happen before its next one. Absent if all are 0.
    clocks: Option<Box<[[Time; WIDTH]; WIDTH]>>,
}

fn members(lanes: impl Into<u64>) -> impl Iterator<Item = Lane> {
    LaneMask(lanes.into()).iter()
}

impl Warp {
    /// All that its threads have done happens before all that they will.
    pub fn clear(&mut self) {
        self.forget(Space::Global);
        self.forget(Space::Local);
        self.clocks = None;
    }

    /// The same, for one space.
    pub fn forget(&mut self, space: Space) {
        let Accesses { runs, words } = &mut self.spaces[usize::from(space == Space::Local)];
        // Clearing takes as long as the table is large.
        if words.capacity() > 8 * words.len().max(64) {
            *words = FxHashMap::default();
        }
        words.clear();
        runs.clear();
    }

    /// Keeps the access of a whole stretch if it surely conflicts with none, and returns whether it did. If not, each
    /// of its parts must go to [`access`](Warp::access).
    #[inline]
    pub fn access_apart(&mut self, space: Space, stretch: Stretch, touch: Touch) -> bool {
        let runs = &mut self.spaces[usize::from(space == Space::Local)].runs;
        if runs.add(stretch, touch) {
            return true;
        }
        for (bytes, earlier) in runs.make_exact(&stretch) {
            self.access(space, bytes, earlier, false, &mut |_, _, _| {});
        }
        false
    }

    /// The latest stores of threads other than `lanes`. None is known after a meeting of part of the warp.
    pub fn stores_outside(&self, lanes: LaneMask) -> Vec<(Space, Range<u64>)> {
        let spaces = [Space::Global, Space::Local].into_iter().zip(&self.spaces).filter(|_| self.clocks.is_none());
        spaces.flat_map(|(space, it)| it.runs.stores_outside(lanes).map(move |bytes| (space, bytes))).collect()
    }

    /// Each of `lanes` meets those in its mask.
    pub fn meet(&mut self, lanes: LaneMask, used: LaneMask, time: Time, mask_of: &impl Fn(Lane) -> u32) {
        let (present, used) = (lanes.0 as u32, used.0 as u32);
        if present == used && members(present).all(|lane| used & !mask_of(lane) == 0) {
            return self.clear();
        }
        let clocks = self.clocks.get_or_insert_default();
        let mut rest = present;
        while let Some(first) = members(rest).next() {
            let party = mask_of(first) & present | 1 << first;
            let mut joint = [0; WIDTH];
            for lane in members(party) {
                clocks[lane as usize][lane as usize] = time;
                joint = std::array::from_fn(|other| joint[other].max(clocks[lane as usize][other]));
            }
            members(party).for_each(|lane| clocks[lane as usize] = joint);
            rest &= !party;
        }
    }

    /// Keeps an access, and gives `conflict` one of its lanes, another lane and that one's access, for each earlier
    /// access that it isn't ordered with. `is_repeat` is for a store of the value that is there.
    pub fn access(
        &mut self,
        space: Space,
        bytes: Range<u64>,
        touch: Touch,
        is_repeat: bool,
        conflict: &mut impl FnMut(Lane, Lane, Touch),
    ) {
        let clocks = self.clocks.as_deref();
        let follows = |lane: Lane, other: Lane, time: Time| {
            lane == other || clocks.is_some_and(|clocks| clocks[lane as usize][other as usize] > time)
        };
        for address in (bytes.start & !3..bytes.end).step_by(4) {
            let ours = (0..4).filter(|byte| bytes.contains(&(address + byte))).fold(0, |bits, byte| bits | 1 << byte);
            let word = self.spaces[usize::from(space == Space::Local)].words.entry(address).or_default();
            for (earlier, _) in word.iter().filter(|(earlier, theirs)| theirs & ours != 0 && earlier.time != touch.time)
            {
                let unordered = |lane: Lane| members(earlier.lanes).find(|&other| !follows(lane, other, earlier.time));
                // The lanes of a write stored one value, so it is enough to follow any of them.
                let follows_one = |lane: Lane| members(earlier.lanes).any(|other| follows(lane, other, earlier.time));
                let found = members(touch.lanes).find_map(|lane| match (earlier.writes, touch.writes) {
                    (false, false) => None,
                    _ if earlier.is_update && touch.is_update => None,
                    (true, _) if !earlier.is_update && (is_repeat || follows_one(lane)) => None,
                    _ => Some((lane, unordered(lane)?)),
                });
                found.into_iter().for_each(|(lane, other)| conflict(lane, other, *earlier));
            }
            if touch.writes && !is_repeat && !touch.is_update {
                word.retain(|(earlier, theirs)| *theirs & !ours != 0 || earlier.time == touch.time);
            }
            let is_alike = |earlier: &Touch| {
                if is_repeat { earlier.writes && !earlier.is_update } else { earlier.site == touch.site }
            };
            match word.iter_mut().find(|(earlier, theirs)| *theirs == ours && is_alike(earlier)) {
                Some((earlier, _)) if is_repeat => earlier.lanes |= touch.lanes,
                Some((earlier, _)) => {
                    // The time is now the new access's, so lanes whose older one it follows must go.
                    let first = touch.lanes.trailing_zeros();
                    let open = members(earlier.lanes).filter(|&other| !follows(first, other, earlier.time));
                    *earlier = Touch { lanes: open.fold(touch.lanes, |lanes, other| lanes | 1 << other), ..touch };
                }
                None => word.push((touch, ours)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn meetings_of_parts_of_a_warp_order_only_those_who_met_and_those_whom_they_meet() {
        let (mut warp, all) = (Warp::default(), LaneMask::first_n(32));
        let touch = |warp: &mut Warp, lane: Lane, time, writes| {
            let mut others = Vec::new();
            let touch = Touch { site: SiteId(time as u32), lanes: 1 << lane, time, writes, is_update: false };
            warp.access(Space::Global, 8..12, touch, false, &mut |_, other, _| others.push(other));
            others
        };
        assert_eq!(touch(&mut warp, 0, 1, true), []);
        warp.meet(LaneMask(0b011), all, 2, &|_| 0b011);
        warp.meet(LaneMask(0b110), all, 3, &|_| 0b110);
        assert_eq!(touch(&mut warp, 2, 4, false), []);
        assert_eq!(touch(&mut warp, 3, 5, false), [0]);
        assert_eq!(touch(&mut warp, 0, 6, true), [2, 3]);
    }
}
