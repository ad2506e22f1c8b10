//! A wave, and what its instructions do.

use std::ops::Range;

use lanedb_machine::taint::{AccessTaint, FloatUpdate, Label};
use lanedb_machine::{AccessKind, Call, Lane, LaneMask, Space};
use lanedb_target::{Activity, Module, Signal, WavePosition};

/// A wave that is running.
#[derive(Clone, Copy, Debug, Default)]
pub struct WaveView<'a> {
    /// Its dispatch's id.
    pub dispatch: u64,
    /// Its group's number in the dispatch.
    pub group: u64,
    /// Its number in its group.
    pub index: usize,
    /// The lanes that hold a work-item.
    pub used_lanes: LaneMask,
    /// The lanes that the source program has active.
    pub active_lanes: LaneMask,
    /// The address of its instruction.
    pub pc: u64,
    /// The calls that led there, outermost first.
    pub calls: &'a [Call],
    /// Its stack pointer and its frame pointer.
    pub frame_registers: [u32; 2],
    /// How many instructions it has finished.
    pub instructions: u64,
}

impl<'a> WaveView<'a> {
    /// The lanes that called the function that it is in.
    pub fn calling_lanes(&self) -> LaneMask {
        self.calls.last().map_or(self.used_lanes, |call| call.exec)
    }

    /// The program counter, and then the return address of each call that led there.
    #[inline]
    pub fn stack(&self) -> impl Iterator<Item = u64> + Clone + use<'a> {
        std::iter::once(self.pc).chain(self.calls.iter().rev().map(|call| call.return_address))
    }
}

/// A wave that has begun and not ended.
#[derive(Clone, Debug)]
pub struct WaveStatus {
    /// The code object that it runs.
    pub module: Module,
    /// Where it is in its grid.
    pub position: WavePosition,
    /// How many work-items it holds.
    pub threads: u32,
    /// What it is doing.
    pub activity: Activity,
    /// Its program counter, and then the return address of each call that led there.
    pub stack: Vec<u64>,
}

/// One instruction's access to one space. An instruction that reaches several spaces, or two addresses a lane, makes
/// one for each.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// Global, local or a lane's private memory. Generic addresses are already resolved.
    pub space: Space,
    /// What it does.
    pub kind: AccessKind,
    /// The lanes that take part. A scalar access is lane 0's, whether or not that is active.
    pub lanes: LaneMask,
    /// Each lane's address.
    pub addresses: &'a [u64; LaneMask::WIDTH],
    /// How many bytes each lane accesses.
    pub size: u32,
    /// Whether it is made once for the whole wave. Compilers widen such loads.
    pub scalar: bool,
    /// What its encoding says of it.
    pub coherence: Coherence,
    /// What each lane stores, in a row for each 4 bytes.
    pub stored: [&'a [u32; LaneMask::WIDTH]; 4],
    /// Present for an atomic that has one operand, which is in `stored`, and returns nothing.
    pub blind_update: Option<Update>,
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
    /// The low half of the constant in its address, unless the code of its function, at the given addresses, may give it
    /// one array or another. The flag is for the second of an instruction's two accesses.
    pub constant_base: &'a dyn Fn(Range<u64>, bool) -> Option<u32>,
}

/// What an atomic makes of the old value and its operands.
pub type Update = fn([u64; 3]) -> u64;

impl Access<'_> {
    /// The bytes that `lane` stores.
    pub fn stored_bytes(&self, lane: Lane) -> impl Iterator<Item = u8> {
        let words = (0..self.size.div_ceil(4) as usize).map(move |index| self.stored[index][lane as usize]);
        words.flat_map(u32::to_le_bytes).take(self.size as usize)
    }
}

/// What a load's or a store's encoding says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coherence {
    /// It may be served by a cache.
    Ordinary,
    /// It passes the caches, as both volatile and atomic accesses do.
    VolatileOrAtomic,
    /// Only an atomic access is encoded so.
    Atomic,
    /// It is an atomic update that doesn't return the old value, and so tells its wave nothing.
    WriteOnly,
}

/// What the encoding of an instruction that orders accesses says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FenceSign {
    /// It is a device-wide fence.
    Certain,
    /// It invalidates the caches, as the acquiring half of a fence does.
    Invalidate,
    /// It waits for all the wave's accesses to global memory, and may be a fence.
    Drain,
    /// It may be a fence, or be there for another reason.
    Possible,
}

/// What is to be done about an access.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// Lanes that leave memory alone, and so can't fault. They load 0.
    pub skip: LaneMask,
    /// A signal that stops the wave before the instruction, if there is a debugger. Delivering it does nothing, and
    /// the access is then seen again.
    pub stop: Option<Signal>,
    /// Whether the wave goes no further than this instruction, as if it had trapped.
    pub abort: bool,
    /// Whether other groups are to run first. The access is then seen again.
    pub yields: bool,
    /// Whether it must return to its scheduler after the instruction, as its group is no longer
    /// [on its own](crate::Detector::is_group_on_its_own).
    pub pauses: bool,
    /// The mark for the [bytes](crate::Detector::marked_bytes) that it loads.
    pub label: Label,
}
