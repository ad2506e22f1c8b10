use std::ops::Range;

use lanedb_machine::skim::{SkimmedAccess, SkimmedSum};
use lanedb_machine::taint::{AccessTaint, FloatUpdate, Label, Labels, NonFinite, PointerSum, Selection};
use lanedb_machine::{AccessKind, Lane, LaneMask, Space};

use crate::{LANES, Row, Wave};

/// Watches what a wave does. In every call the wave's `pc` is at the instruction, which has changed nothing yet.
pub trait Observer {
    /// An instruction is about to access memory, or to fault trying. One that reaches several spaces, or two
    /// addresses a lane, calls this for each.
    fn access(&mut self, wave: &Wave, access: &Access<'_>) -> Verdict;

    /// An instruction orders memory accesses.
    fn fence(&mut self, _wave: &Wave, _fence: Fence) {}

    /// Lanes have just come together again, at the end of a branch or a loop. Here the instruction has run.
    fn reconverged(&mut self, _wave: &Wave) {}

    /// The wave has taken the backward branch at this address, as each round of a loop does.
    fn branched_back(&mut self, _branch: u64) {}

    /// Itself, if it wants values followed.
    fn values(&mut self) -> Option<&mut dyn ValueObserver> {
        None
    }

    /// Itself, if it only skims. It must then follow values too.
    fn skimmer(&mut self) -> Option<&mut dyn Skimmer> {
        None
    }
}

/// An observer that gives no verdicts and no marks: it only finds out whether a run is plain, and discards it if not.
///
/// So compiled code tells it of an access late, through this trait, and leaves each store to global memory for it to make or not. It is not told
/// there of waits, branches, reconvergence and slots of private memory that have been written. What the interpreter runs is told to the [`Observer`] as ever.
pub trait Skimmer {
    /// The addresses of the kernel's arguments, loads of which it need not be told of.
    fn arguments(&self) -> Range<u64>;

    /// Whether it must be told of the wait that a wave is at. The answer must depend on nothing but the `pc`.
    fn is_in_fence(&mut self, wave: &Wave) -> bool;

    /// A wave has loaded or stored. It is named by its [slot](crate::WaveSlot::slot).
    fn access(&mut self, access: &SkimmedAccess<'_>);

    /// A wave has made sums, where [`ValueObserver::bounds_pointers`] says so.
    fn sum(&mut self, sum: &SkimmedSum<'_>);

    /// A wave has come to the barrier in [`Interpreter::run_group`](crate::Interpreter::run_group).
    /// Returns whether to go on.
    fn barrier(&mut self, wave: &Wave) -> bool;

    /// The run is to be discarded.
    fn give_up(&mut self);
}

/// Puts [marks](lanedb_machine::taint) on values, and is told what becomes of them. An access's marks come with it.
pub trait ValueObserver {
    /// In each lane, a bit for each byte that has the label of the last [`Verdict`].
    fn marked_bytes(&self) -> &[u64; LANES];

    /// Marked values decide where the wave goes, or which of its lanes run. Returns whether to stop it there.
    fn used(&mut self, wave: &Wave, lanes: LaneMask, labels: &Labels) -> bool;

    /// The mark for what these lanes fetch from lanes that are off.
    fn absent_lanes(&mut self, wave: &Wave, lanes: LaneMask) -> Label;

    /// Whether to call [`ValueObserver::pointer_sum`] for this instruction. Compiled code remembers the answer for each
    /// `pc` and each answer of [`ValueObserver::looks_for_bugs`], so it must depend on nothing else.
    fn bounds_pointers(&mut self, wave: &Wave) -> bool;

    /// An instruction adds, in those of `lanes` for which `sum` says so, to a pointer. Returns whether it has put any
    /// mark for the result in `labels`.
    fn pointer_sum(
        &mut self,
        wave: &Wave,
        lanes: LaneMask,
        sum: &dyn Fn(Lane) -> Option<PointerSum>,
        labels: &mut Labels,
    ) -> bool;

    /// Whether it checks this dispatch.
    fn looks_for_bugs(&self) -> bool {
        true
    }

    /// Whether to look for what [`ValueObserver::non_finite`] is told.
    fn watches_floats(&self) -> bool;

    /// The origin that stands for the call of a math function which the wave is in, if floats are watched.
    fn math_call(&mut self, wave: &Wave) -> Option<u32>;

    /// An instruction outside the math library selects between a marked value and another, while floats are watched.
    /// Returns whether a value that replaces it gets its mark.
    fn selects(&mut self, wave: &Wave, label: Label, selection: Selection) -> bool;

    /// An instruction gives a NaN or an infinity. Returns its mark, and whether to stop after the instruction.
    fn non_finite(&mut self, wave: &Wave, event: &NonFinite) -> (Label, bool);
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
    /// The mark for the [bytes](ValueObserver::marked_bytes) that it loads.
    pub label: Label,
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
    /// What an atomic that has one operand and returns nothing makes of the old value and that operand.
    pub blind_update: Option<fn([u64; 3]) -> u64>,
    /// Present for a floating-point atomic that has one operand.
    pub float_update: Option<FloatUpdate>,
    /// The group's shared memory as it is before the access.
    pub local: &'a [u8],
    /// What the instruction adds to a generic pointer, if it has one.
    pub pointer_offset: Option<i32>,
    /// Whether the address is always the same: a constant, or a slot of the function's frame.
    pub is_fixed: bool,
    /// Whether it is one of two that its instruction makes.
    pub is_paired: bool,
    /// The marks that it meets, if there are any.
    pub taint: Option<&'a AccessTaint>,
}

/// How an access treats caches, which is the only trace that an atomic or volatile load or store leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CachePolicy {
    /// `sc0` on gfx942, and `glc` on most others. On an atomic it asks for the old value, on gfx12 too.
    pub sc0: bool,
    /// `sc1` on gfx942, `scc` on gfx90a, `dlc` on gfx10 and gfx11.
    pub sc1: bool,
    /// `nt` on gfx942, and `slc` on most others.
    pub non_temporal: bool,
    /// On gfx12, who must see it.
    pub scope: Scope,
    /// On gfx12, `th`: how long caches should keep it.
    pub hint: u8,
}

/// The waves for which an access or a fence of gfx12 is coherent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// Those of one compute unit.
    #[default]
    Unit,
    /// Those of one shader engine, which is enough for a work-group.
    Engine,
    /// All of one device.
    Device,
    /// Other devices and the host too.
    System,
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
    /// Does either to a cache that only a part of the device uses, which orders accesses within a work-group.
    Group,
}
