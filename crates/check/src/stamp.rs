//! Who made an access and when, and the quick test of whether that happens before a wave's next one.

use std::ops::Range;

use lanedb_machine::Lane;

use crate::sites::SiteId;

/// A wave's number among all that are remembered, from 1. Those of a group, and of a dispatch, are consecutive.
pub type Serial = u64;

/// A group's count of its barriers and fences. A wave and a clock together are an *epoch*.
pub type Clock = u64;

/// One lane's access. The default is no access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    wave: Serial,
    clock: Clock,
    site: SiteId,
    lane: Lane,
}

impl Stamp {
    #[inline(always)]
    pub fn new(wave: Serial, clock: Clock, site: SiteId, lane: Lane) -> Stamp {
        Stamp { wave, clock, site, lane }
    }

    #[inline(always)]
    pub fn wave(self) -> Serial {
        self.wave
    }

    #[inline(always)]
    pub fn clock(self) -> Clock {
        self.clock
    }

    pub fn site(self) -> SiteId {
        self.site
    }

    pub fn lane(self) -> Lane {
        self.lane
    }

    /// Whether both are by one instruction of one wave, in one epoch.
    pub fn is_of_instruction(self, other: Stamp) -> bool {
        (self.wave, self.clock, self.site) == (other.wave, other.clock, other.site)
    }
}

/// A form in which shadow memory holds stamps.
pub trait Record: Copy + Default + PartialEq {
    fn stamp(self) -> Stamp;

    /// The same access in a lane that is `count` higher.
    fn plus_lanes(self, count: u64) -> Self;

    /// See [`Stamp::is_of_instruction`].
    fn has_instruction_of(self, other: Self) -> bool;
}

impl Record for Stamp {
    fn stamp(self) -> Stamp {
        self
    }

    fn plus_lanes(self, count: u64) -> Stamp {
        Stamp { lane: self.lane + count as Lane, ..self }
    }

    fn has_instruction_of(self, other: Stamp) -> bool {
        self.is_of_instruction(other)
    }
}

/// A stamp in 64 bits, which nearly all fit in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Packed(u64);

const SITE_SHIFT: u32 = 6;
const CLOCK_SHIFT: u32 = 22;
const SERIAL_SHIFT: u32 = 38;

impl Packed {
    /// The first serial that doesn't fit.
    pub const SERIALS: Serial = 1 << (u64::BITS - SERIAL_SHIFT);
    const CLOCKS: Clock = 1 << (SERIAL_SHIFT - CLOCK_SHIFT);
    /// The first site that doesn't fit.
    pub const SITES: u64 = 1 << (CLOCK_SHIFT - SITE_SHIFT);

    #[inline(always)]
    pub fn new(Stamp { wave, clock, site, lane }: Stamp) -> Option<Packed> {
        let site = u64::from(site.0);
        (wave < Packed::SERIALS && clock < Packed::CLOCKS && site < Packed::SITES)
            .then_some(Packed(wave << SERIAL_SHIFT | clock << CLOCK_SHIFT | site << SITE_SHIFT | u64::from(lane)))
    }
}

impl Record for Packed {
    #[inline(always)]
    fn stamp(self) -> Stamp {
        Stamp {
            wave: self.0 >> SERIAL_SHIFT,
            clock: (self.0 >> CLOCK_SHIFT) % Packed::CLOCKS,
            site: SiteId(((self.0 >> SITE_SHIFT) % Packed::SITES) as u32),
            lane: (self.0 % (1 << SITE_SHIFT)) as Lane,
        }
    }

    #[inline(always)]
    fn plus_lanes(self, count: u64) -> Packed {
        Packed(self.0 + count)
    }

    #[inline(always)]
    fn has_instruction_of(self, other: Packed) -> bool {
        self.0 >> SITE_SHIFT == other.0 >> SITE_SHIFT
    }
}

/// What happens before a wave's next access by program order, by its group's barriers and by the order of streams.
/// It settles nearly every access with a few comparisons.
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
    /// The floor in shared memory, where the stamps of other groups are merely left over.
    pub const NO_OTHER_GROUP: Serial = i64::MAX as Serial;

    /// Whether an earlier access may be concurrent with this wave's: it is *open* until a slower test settles that.
    #[inline(always)]
    pub fn is_open(&self, record: impl Record) -> bool {
        // AVX2 compares only signed numbers.
        let (wave, clock) = (record.stamp().wave as i64, record.stamp().clock as i64);
        let in_group = self.is_in_group(record);
        let is_concurrent = (wave != self.wave as i64) & (clock >= self.barrier as i64);
        (in_group & is_concurrent) | (!in_group & (wave >= self.floor as i64))
    }

    #[inline(always)]
    pub fn is_in_group(&self, record: impl Record) -> bool {
        let wave = record.stamp().wave as i64;
        (wave >= self.group.start as i64) & (wave < self.group.end as i64)
    }
}
