use serde::{Deserialize, Serialize};

/// A lane's number in its thread. A host thread has only lane 0.
pub type Lane = u32;

/// A set of lanes of one thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LaneMask(pub u64);

impl LaneMask {
    /// The most lanes that a thread can have.
    pub const WIDTH: usize = 64;
    /// No lane.
    pub const NONE: LaneMask = LaneMask(0);

    /// Just `lane`.
    #[inline]
    pub const fn only(lane: Lane) -> LaneMask {
        LaneMask(if lane < u64::BITS { 1 << lane } else { 0 })
    }

    /// Lanes 0 to `count - 1`.
    #[inline]
    pub const fn first_n(count: u32) -> LaneMask {
        LaneMask(if count < u64::BITS { (1 << count) - 1 } else { u64::MAX })
    }

    /// Whether `lane` is in the set.
    #[inline]
    pub const fn contains(self, lane: Lane) -> bool {
        self.0 & LaneMask::only(lane).0 != 0
    }

    /// Whether the set has no lane.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// How many lanes are in the set.
    #[inline]
    pub const fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The lowest lane.
    pub fn first(self) -> Option<Lane> {
        self.iter().next()
    }

    /// The lanes, lowest first.
    pub fn iter(self) -> impl Iterator<Item = Lane> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let lane = (rest != 0).then(|| rest.trailing_zeros())?;
            rest &= rest - 1;
            Some(lane)
        })
    }
}

impl FromIterator<Lane> for LaneMask {
    fn from_iter<I: IntoIterator<Item = Lane>>(lanes: I) -> LaneMask {
        LaneMask(lanes.into_iter().fold(0, |mask, lane| mask | LaneMask::only(lane).0))
    }
}
