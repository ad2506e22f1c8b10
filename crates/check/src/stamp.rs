//! Who made an access and when, in 64 bits.

use std::ops::Range;

use lanedb_machine::Lane;

use crate::sites::SiteId;

/// A wave's number among all that are remembered. Those of a group, and of a dispatch, are consecutive.
pub type Serial = u32;

/// A group's count of its barriers and fences.
pub type Clock = u32;

/// Serials are below this, and never 0.
pub const SERIAL_LIMIT: Serial = 1 << 26;

/// Clocks stop here. Accesses made from then on are checked, but not remembered.
pub const CLOCK_LIMIT: Clock = (1 << 15) - 1;

const AGREED: u64 = 1 << 6;
const SITE_SHIFT: u32 = 7;
const CLOCK_SHIFT: u32 = 23;
const SERIAL_SHIFT: u32 = 38;

/// One lane's access. The default is no access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    pub fn new(wave: Serial, clock: Clock, site: SiteId, lane: Lane) -> Stamp {
        let when = u64::from(wave) << SERIAL_SHIFT | u64::from(clock) << CLOCK_SHIFT;
        Stamp(when | u64::from(site.0) << SITE_SHIFT | u64::from(lane))
    }

    pub fn wave(self) -> Serial {
        (self.0 >> SERIAL_SHIFT) as Serial
    }

    pub fn clock(self) -> Clock {
        (self.0 >> CLOCK_SHIFT) as Clock & CLOCK_LIMIT
    }

    pub fn site(self) -> SiteId {
        SiteId((self.0 >> SITE_SHIFT) as u16)
    }

    pub fn lane(self) -> Lane {
        (self.0 % AGREED) as Lane
    }

    /// The same access in a lane that is `count` higher.
    pub fn plus_lanes(self, count: usize) -> Stamp {
        Stamp(self.0 + count as u64)
    }

    /// Marks a write as one of several unordered ones that all stored the same value.
    pub fn agreed(self) -> Stamp {
        Stamp(self.0 | AGREED)
    }

    pub fn is_agreed(self) -> bool {
        self.0 & AGREED != 0
    }

    /// Whether both are by one instruction of one wave.
    pub fn is_of_instruction(self, other: Stamp) -> bool {
        self.0 >> SITE_SHIFT == other.0 >> SITE_SHIFT
    }

    /// The same, in different lanes.
    pub fn is_twin_of(self, other: Stamp) -> bool {
        self.is_of_instruction(other) && self.lane() != other.lane()
    }
}

/// What a wave is after by program order, by its group's barriers and by the order of streams. It settles nearly
/// every access with a few comparisons.
#[derive(Clone, Debug)]
pub struct Horizon {
    pub wave: Serial,
    pub group: Range<Serial>,
    /// The group's accesses with lower clocks came before its last barrier.
    pub barrier: Clock,
    /// Waves of other groups with lower serials ended before this dispatch began.
    pub floor: Serial,
}

impl Horizon {
    /// Whether an earlier access may be unordered with this wave.
    #[inline(always)]
    pub fn is_open(&self, stamp: Stamp) -> bool {
        // Vector instructions compare signed numbers of a stamp's own width with no conversion.
        let (wave, clock) = (i64::from(stamp.wave()), i64::from(stamp.clock()));
        let in_group = (wave >= self.group.start.into()) & (wave < self.group.end.into());
        let is_mate = (wave != i64::from(self.wave)) & (clock >= self.barrier.into());
        (in_group & is_mate) | (!in_group & (wave >= self.floor.into()))
    }
}
