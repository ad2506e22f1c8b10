//! Memory instructions.

use lanedb_machine::taint::FloatUpdate;

use super::{Operand, Registers};
use crate::execute::memory::{BlindUpdate, LocalUpdate, update_global_blindly, update_local, update_local_blindly};
use crate::rule::{Kind, Output, Rule};
use crate::{CachePolicy, Fence};

/// A memory instruction. The name of a flat, global, scratch or buffer instruction lacks that prefix.
#[derive(Clone, Copy)]
pub struct MemoryOp {
    pub name: &'static str,
    pub action: Action,
    pub addressing: Addressing,
}

#[derive(Clone, Copy)]
pub enum Action {
    Load(Transfer),
    Store(Transfer),
    Atomic(Atomic),
    /// A load of matrices, of which each lane then gets a column in place of a row.
    LoadTransposed(Transposition),
    /// A load whose result goes to shared memory.
    LoadToLocal(Transfer),
    Fence(Fence),
    /// Reads the count of cycles, or with `real` a clock of 100 MHz.
    Clock {
        real: bool,
    },
    /// Moves data between lanes in a pattern that the offset gives.
    Swizzle,
    /// Each lane sends to the lane that its address names, or `backward` fetches from it.
    Permute {
        backward: bool,
        /// Whether a lane that is off supplies its value, and not 0.
        from_inactive: bool,
    },
    /// Adds the number of active lanes, times this, to a word of shared memory.
    Count(i32),
    /// Prepares the barrier of a whole grid.
    PrepareGridBarrier,
    GridBarrier,
    /// Asks the caches for this many more lines, which no program can tell.
    Prefetch(u8),
    Nothing,
}

impl Action {
    /// The bytes that each lane accesses.
    pub fn size(self) -> u32 {
        match self {
            Action::Load(transfer) | Action::Store(transfer) | Action::LoadToLocal(transfer) => transfer.size,
            Action::Atomic(atomic) => atomic.size,
            Action::LoadTransposed(transposition) => transposition.size.into(),
            _ => 0,
        }
    }
}

/// The matrices of a load that transposes. Each belongs to as many lanes as it has columns, which load its rows in order.
#[derive(Clone, Copy)]
pub struct Transposition {
    /// Of a number.
    pub bits: u8,
    pub columns: u8,
    /// The bytes that a lane loads.
    pub size: u8,
    /// Whether only the lower half of a wave of 64 loads, and the upper half gets the later half of each column.
    pub is_spread: bool,
}

impl Transposition {
    pub const fn new(bits: u8, columns: u8, size: u8) -> Transposition {
        Transposition { bits, columns, size, is_spread: false }
    }

    /// The bytes that a lane gets.
    pub fn result_size(self) -> u32 {
        u32::from(self.size) >> u32::from(self.is_spread)
    }
}

/// How an instruction finds its addresses, beyond what its encoding says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    Plain,
    /// Two accesses, whose offsets count in this many times the size.
    Pair(u32),
    /// Consecutive words, from the address in M0 or in the base.
    ByLane,
    /// Through a buffer resource.
    Buffer,
}

/// The part of a register that a narrow access uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// A load extends to all of it.
    Whole,
    Low,
    High,
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub size: u32,
    pub signed: bool,
    pub half: Half,
}

impl Transfer {
    /// The bits of the register that a narrow load fills.
    pub fn filled_bits(self) -> u32 {
        match self.half {
            Half::Whole => u32::MAX,
            Half::Low => 0xffff,
            Half::High => 0xffff_0000,
        }
    }

    /// Widens what a narrow load has read, and moves it to its place.
    #[inline]
    pub fn extend(self, value: u32) -> u32 {
        let (unused, filled) = (32 - 8 * self.size, self.filled_bits());
        let wide = if self.signed { ((value << unused) as i32 >> unused) as u32 } else { value };
        wide << filled.trailing_zeros() & filled
    }
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub kind: Kind,
    pub size: u32,
    /// How many values the lane supplies.
    pub operands: usize,
    /// The new value, from the old one and the operands.
    pub apply: fn([u64; 3]) -> u64,
    pub update_local: LocalUpdate,
    /// For compiled code: in shared memory, and in global memory.
    pub blind: [BlindUpdate; 2],
    /// Whether the opcode returns the old value. Outside shared memory a bit of the instruction says so instead.
    pub returns: bool,
}

impl Atomic {
    pub const fn of<R: Rule>(operands: usize, returns: bool) -> Atomic {
        let kind = R::Out::KIND;
        Atomic {
            kind,
            size: 4 * kind.rows() as u32,
            operands,
            apply: |bits| R::on_bits(bits, false, 0).0,
            update_local: update_local::<R>,
            blind: [update_local_blindly::<R>, update_global_blindly::<R>],
            returns,
        }
    }

    /// What it does, if it has one operand and that is floating-point.
    pub fn float_update(&self) -> Option<FloatUpdate> {
        // A sum rounds to infinity once it is half a unit in the last place above the largest number.
        let (numbers, exponent): (fn(u64) -> [f64; 2], _) = match self.kind {
            Kind::F16x2 => (|bits| [bits, bits >> 16].map(|it| half::f16::from_bits(it as u16).into()), 4),
            Kind::Bf16x2 => (|bits| [bits, bits >> 16].map(|it| half::bf16::from_bits(it as u16).into()), 119),
            Kind::F32 => (|bits| [f32::from_bits(bits as u32).into(), 0.0], 103),
            Kind::F64 => (|bits| [f64::from_bits(bits), 0.0], 970),
            _ => return None,
        };
        (self.operands == 1).then(|| FloatUpdate { apply: self.apply, numbers, safe: 2f64.powi(exponent) })
    }
}

impl MemoryOp {
    pub const fn new(name: &'static str, action: Action) -> MemoryOp {
        MemoryOp { name, action, addressing: Addressing::Plain }
    }
}

/// The way in which an instruction forms addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Scalar,
    Local,
    Flat,
    Global,
    Scratch,
    /// Which of an index and an offset the address registers hold.
    Buffer {
        indexed: bool,
        offset: bool,
    },
}

pub struct MemoryInstruction {
    pub op: &'static MemoryOp,
    /// The row's action, unless a bit of the instruction sends a load to shared memory.
    pub action: Action,
    pub segment: Segment,
    pub result: Option<Registers>,
    /// The lanes' part of the address.
    pub address: Option<Registers>,
    pub data: [Option<Registers>; 2],
    /// A base address or a buffer resource.
    pub base: Option<Registers>,
    pub scalar_offset: Operand,
    pub offset: Option<i32>,
    pub policy: CachePolicy,
    /// Whether a load into half of a register keeps the other half, which it does only without ECC on the registers.
    pub keeps_other_half: bool,
}

impl MemoryInstruction {
    /// The offsets in bytes of a pair of accesses of `size` bytes, or the only one.
    pub fn offsets(&self, size: u32) -> (u32, Option<u32>) {
        let offset = self.offset.unwrap_or(0) as u32;
        match self.op.addressing {
            Addressing::Pair(stride) => ((offset & 0xff) * stride * size, Some((offset >> 8) * stride * size)),
            _ => (offset, None),
        }
    }
}
