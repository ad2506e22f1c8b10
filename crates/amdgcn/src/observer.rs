use lanedb_machine::{AccessKind, LaneMask, Space};

use crate::{LANES, Row, Wave};

/// Watches what a wave does. In every call the wave's `pc` is at the instruction, which has changed nothing yet.
pub trait Observer {
    /// An instruction is about to access memory, or to fault trying. One that reaches several spaces, or two
    /// addresses a lane, calls this for each.
    fn access(&mut self, wave: &Wave, access: &Access<'_>) -> Verdict;

    /// An instruction orders memory accesses.
    fn fence(&mut self, _wave: &Wave, _fence: Fence) {}

    /// Whether to look for what [`Observer::non_finite`] reports.
    fn watches_floats(&self) -> bool {
        false
    }

    /// An instruction makes a NaN or an infinity from finite operands. Returns whether to stop after it.
    fn non_finite(&mut self, _wave: &Wave, _event: &NonFinite) -> bool {
        false
    }
}

/// What an observer wants done about an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// Lanes that leave memory alone, and so can't fault. They load 0.
    pub skip: LaneMask,
    /// Whether to return [`Exit::Observed`](crate::Exit::Observed) after the instruction.
    pub stop: bool,
    /// Whether to return it at once instead, with the instruction still to run.
    pub hold: bool,
}

/// One instruction's access to one space.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// Global, local or a lane's private memory. Generic addresses are already resolved.
    pub space: Space,
    /// What it does.
    pub kind: AccessKind,
    /// The lanes that take part. A scalar access is lane 0's, whether or not that is active.
    pub lanes: LaneMask,
    /// Each lane's address.
    pub addresses: &'a [u64; LANES],
    /// How many bytes each lane accesses.
    pub size: u32,
    /// Whether the scalar unit makes it, once for the wave. Compilers widen such loads.
    pub scalar: bool,
    /// Its cache bits.
    pub policy: CachePolicy,
    /// What a store writes, or an atomic's operands: a row for each 4 bytes.
    pub data: &'a [Row],
    /// The group's shared memory as it is before the access.
    pub local: &'a [u8],
}

/// How an access treats caches, which is the only trace that an atomic or volatile load or store leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CachePolicy {
    /// `sc0` on gfx942, `glc` on gfx90a. On an atomic it asks for the old value.
    pub sc0: bool,
    /// `sc1` on gfx942, `scc` on gfx90a.
    pub sc1: bool,
    /// `nt` on gfx942, `slc` on gfx90a.
    pub non_temporal: bool,
}

/// An instruction that orders memory accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// `s_waitcnt`, which compilers also put before the first use of any loaded value.
    Wait {
        /// It waits for every vector memory access.
        vector: bool,
        /// It waits for every shared memory and scalar access.
        local: bool,
    },
    /// Writes a cache back: the release half of a fence.
    WriteBack,
    /// Invalidates a cache: the acquire half of a fence.
    Invalidate,
}

/// The birth of a NaN or an infinity.
#[derive(Clone, Debug, PartialEq)]
pub struct NonFinite {
    /// The instruction's name.
    pub instruction: &'static str,
    /// The lanes that got a NaN.
    pub nan: LaneMask,
    /// The lanes that got an infinity.
    pub infinite: LaneMask,
    /// The operands in the lowest of all those lanes.
    pub operands: Vec<f64>,
}
