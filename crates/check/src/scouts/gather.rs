//! A load whose lanes are in many stretches, kept whole in a journal.

use lanedb_machine::LaneMask;
use lanedb_machine::skim::SkimmedAccess;

use crate::stretches::Stretches;

pub(super) struct Gather {
    /// What is added to each of `offsets`.
    segment: u64,
    pub offsets: [u32; LaneMask::WIDTH],
    pub lanes: u64,
    /// As [`Stretches::new`] takes them.
    steps: [u64; 2],
    pub size: u8,
    /// The lanes that are a stretch on their own.
    pub lone: u64,
    /// The first lanes of the stretches that shadow memory isn't told of, as in lockstep they have the bytes of the one before.
    pub repeating: u64,
}

impl Gather {
    /// With fewer stretches, an entry for each is quicker.
    pub const FEWEST_STRETCHES: u32 = 6;

    #[inline(always)]
    pub fn new(access: &SkimmedAccess<'_>, steps: [u64; 2], lockstep: bool) -> Gather {
        let (segment, offsets, lanes, size) = (access.segment, *access.offsets, access.lanes.0, access.size as u8);
        let mut gather = Gather { segment, offsets, lanes, steps, size, lone: lanes, repeating: 0 };
        let has_gap = (lanes ^ lanes << 1).count_ones() > 2;
        if has_gap || gather.stretches(lanes).joined() != 0 {
            let (mut lone, mut repeating, mut previous) = (0, 0, None);
            for stretch in gather.stretches(lanes) {
                let bytes = Some((stretch.address, stretch.length()));
                lone |= u64::from(stretch.count == 1) << stretch.first;
                repeating |= u64::from(std::mem::replace(&mut previous, bytes) == bytes && lockstep) << stretch.first;
            }
            (gather.lone, gather.repeating) = (lone, repeating);
        }
        gather
    }

    pub fn first_address(&self) -> u64 {
        self.segment + u64::from(self.offsets[self.lanes.trailing_zeros() as usize])
    }

    /// Those of some of its lanes, from the start of one on.
    #[inline(always)]
    pub fn stretches(&self, lanes: u64) -> Stretches<'_, u32> {
        Stretches::new((self.segment, &self.offsets), self.size.into(), lanes, self.steps)
    }
}
