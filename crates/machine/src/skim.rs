//! What a checker is told of a wave that it only *skims*: it gives no verdicts, and discards the run unless that is plain.

use crate::{AccessKind, Address, Call, Lane, LaneMask, Space};

/// An access that has been made, or a store to global memory that has been left out.
#[derive(Clone, Copy)]
pub struct SkimmedAccess<'a> {
    /// The wave's number in its group.
    pub wave: usize,
    /// The address of its instruction.
    pub pc: u64,
    /// The calls that led there, outermost first.
    pub calls: &'a [Call],
    /// Which of the instruction's accesses it is.
    pub part: u8,
    /// Global, local or a lane's private memory.
    pub space: Space,
    /// What it does.
    pub kind: AccessKind,
    /// The lanes that take part, or for a scalar access those that are active.
    pub lanes: LaneMask,
    /// The high word that all its addresses have, in place.
    pub segment: u64,
    /// Their low words. A scalar access has the same in every lane.
    pub offsets: &'a [u32; LaneMask::WIDTH],
    /// What is still to be added to those. It is 0 in global memory.
    pub displacement: u32,
    /// How many bytes each lane accesses.
    pub size: u32,
    /// Whether it is made once for the whole wave.
    pub scalar: bool,
    /// What each lane stores in global memory, in a row for each 4 bytes.
    pub stored: [&'a [u32; LaneMask::WIDTH]; 4],
    /// For an atomic that has one operand and returns nothing: what it makes of the old value and that.
    pub blind_update: Option<fn([u64; 3]) -> u64>,
}

impl SkimmedAccess<'_> {
    /// A lane's address.
    #[inline(always)]
    pub fn address(&self, lane: Lane) -> u64 {
        self.segment | u64::from(self.offsets[lane as usize].wrapping_add(self.displacement))
    }
}

/// The sums that some lanes have made with a term that may be a pointer.
#[derive(Clone, Copy)]
pub struct SkimmedSum<'a> {
    /// The address of the instruction that completes them.
    pub pc: u64,
    /// The calls that led there, outermost first.
    pub calls: &'a [Call],
    /// The lanes.
    pub lanes: LaneMask,
    /// What the term would point to if its low word were 0.
    pub segment: Address,
    /// The term's low word.
    pub bases: &'a [u32; LaneMask::WIDTH],
    /// The sum's low word, or one that is far from the term's if their high words differ.
    pub results: &'a [u32; LaneMask::WIDTH],
}
