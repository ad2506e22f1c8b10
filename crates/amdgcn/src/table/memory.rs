//! What a memory row holds, and the rows for scalar and vector memory.

use half::{bf16, f16};

use self::Action::{Load, LoadToLocal, Store};
use self::Addressing::Buffer;
use super::math::{max, min};
use super::rule::Halves;
use super::{GFX90A, GFX942, Key, Output, Rule};
use crate::{Architecture, Fence};

/// A memory instruction. The name of a flat, global, scratch or buffer instruction lacks that prefix.
#[derive(Clone, Copy)]
pub struct MemoryOp {
    pub key: Key,
    pub only: Option<Architecture>,
    pub action: Action,
    pub addressing: Addressing,
}

#[derive(Clone, Copy)]
pub enum Action {
    Load(Transfer),
    Store(Transfer),
    Atomic(Atomic),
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
    },
    /// Adds the number of active lanes, times this, to a word of shared memory.
    Count(i32),
    /// Prepares the barrier of a whole grid.
    PrepareGridBarrier,
    GridBarrier,
    Nothing,
}

/// How an instruction finds its addresses, beyond what its encoding says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    Plain,
    /// Two accesses, whose offsets count in this many times the size.
    Pair(u32),
    /// Consecutive words, from the address in M0.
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

#[derive(Clone, Copy)]
pub struct Atomic {
    pub size: u32,
    /// How many values the lane supplies.
    pub operands: usize,
    /// The new value, from the old one and the operands.
    pub apply: fn([u64; 3]) -> u64,
    /// Whether the opcode returns the old value. Outside shared memory a bit of the instruction says so instead.
    pub returns: bool,
}

impl Atomic {
    pub(super) const fn of<R: Rule>(operands: usize, returns: bool) -> Atomic {
        Atomic { size: 4 * R::Out::KIND.rows() as u32, operands, apply: |bits| R::on_bits(bits, false, 0).0, returns }
    }
}

impl MemoryOp {
    pub(super) const fn new(key: Key, action: Action) -> MemoryOp {
        MemoryOp { key, only: None, action, addressing: Addressing::Plain }
    }
}

pub(super) const fn bytes(size: u32) -> Transfer {
    Transfer { size, signed: false, half: Half::Whole }
}

impl Transfer {
    pub(super) const fn signed(self) -> Transfer {
        Transfer { signed: true, ..self }
    }

    pub(super) const fn low(self) -> Transfer {
        Transfer { half: Half::Low, ..self }
    }

    pub(super) const fn high(self) -> Transfer {
        Transfer { half: Half::High, ..self }
    }
}

pub(super) fn add_halves(old: Halves, a: Halves) -> Halves {
    Halves(old.0 + a.0, old.1 + a.1)
}

/// The same for the other 16-bit format.
pub(super) fn add_brain_halves(old: Halves, a: Halves) -> Halves {
    let add = |x: f16, y: f16| f16::from_bits((bf16::from_bits(x.to_bits()) + bf16::from_bits(y.to_bits())).to_bits());
    Halves(add(old.0, a.0), add(old.1, a.1))
}

macro_rules! accesses {
    ($encoding:ident; $($number:literal $name:ident $action:expr $(, $field:ident: $value:expr)*;)*) => {
        &[$(MemoryOp { $($field: $value,)* ..MemoryOp::new(key!($encoding $number $name), $action) }),*]
    };
}

/// An atomic row whose rule takes the old value and then the operands.
macro_rules! atomic {
    ($encoding:ident $number:expr, $name:expr, $returns:literal,
        ($old:tt $(, $operand:ident)*): $type:ty $body:block) => {{
        rule!(apply($old: $type $(, $operand: $type)*) -> $type $body);
        let key = $crate::table::Key { encoding: $crate::table::Encoding::$encoding, number: $number, name: $name };
        MemoryOp::new(key, Action::Atomic(Atomic::of::<apply>([$(stringify!($operand)),*].len(), $returns)))
    }};
}
pub(super) use {accesses, atomic};

/// Integer atomics, which come in 32 and 64 bits for vector memory, scalar memory and scalar buffers.
macro_rules! integer_atomics {
    ($($number:literal $name:ident $parameters:tt: $narrow:ty, $wide:ty $body:block)*) => {
        &[$(
            atomic!(Vmem $number, stringify!($name), false, $parameters: $narrow $body),
            atomic!(Vmem $number + 0x20, concat!(stringify!($name), "_x2"), false, $parameters: $wide $body),
            atomic!(Smem $number + 0x40, concat!("s_", stringify!($name)), false, $parameters: $narrow $body),
            atomic!(Smem $number + 0x60, concat!("s_", stringify!($name), "_x2"), false, $parameters: $wide $body),
            MemoryOp {
                addressing: Buffer,
                ..atomic!(Smem $number, concat!("s_buffer_", stringify!($name)), false, $parameters: $narrow $body)
            },
            MemoryOp {
                addressing: Buffer,
                ..atomic!(
                    Smem $number + 0x20, concat!("s_buffer_", stringify!($name), "_x2"), false, $parameters: $wide $body
                )
            },
        )*]
    };
}

pub static ROWS: &[&[MemoryOp]] = &[
    accesses! { Smem;
        0x00 s_load_dword Load(bytes(4));
        0x01 s_load_dwordx2 Load(bytes(8));
        0x02 s_load_dwordx4 Load(bytes(16));
        0x03 s_load_dwordx8 Load(bytes(32));
        0x04 s_load_dwordx16 Load(bytes(64));
        0x08 s_buffer_load_dword Load(bytes(4)), addressing: Buffer;
        0x09 s_buffer_load_dwordx2 Load(bytes(8)), addressing: Buffer;
        0x0a s_buffer_load_dwordx4 Load(bytes(16)), addressing: Buffer;
        0x0b s_buffer_load_dwordx8 Load(bytes(32)), addressing: Buffer;
        0x0c s_buffer_load_dwordx16 Load(bytes(64)), addressing: Buffer;
        0x10 s_store_dword Store(bytes(4));
        0x11 s_store_dwordx2 Store(bytes(8));
        0x12 s_store_dwordx4 Store(bytes(16));
        0x18 s_buffer_store_dword Store(bytes(4)), addressing: Buffer;
        0x19 s_buffer_store_dwordx2 Store(bytes(8)), addressing: Buffer;
        0x1a s_buffer_store_dwordx4 Store(bytes(16)), addressing: Buffer;
        0x20 s_dcache_inv Action::Fence(Fence::Invalidate);
        0x21 s_dcache_wb Action::Fence(Fence::WriteBack);
        0x22 s_dcache_inv_vol Action::Fence(Fence::Invalidate);
        0x23 s_dcache_wb_vol Action::Fence(Fence::WriteBack);
        0x24 s_memtime Action::Clock { real: false };
        0x25 s_memrealtime Action::Clock { real: true };
    },
    accesses! { Vmem;
        0x10 load_ubyte Load(bytes(1));
        0x11 load_sbyte Load(bytes(1).signed());
        0x12 load_ushort Load(bytes(2));
        0x13 load_sshort Load(bytes(2).signed());
        0x14 load_dword Load(bytes(4));
        0x15 load_dwordx2 Load(bytes(8));
        0x16 load_dwordx3 Load(bytes(12));
        0x17 load_dwordx4 Load(bytes(16));
        0x18 store_byte Store(bytes(1));
        0x19 store_byte_d16_hi Store(bytes(1).high());
        0x1a store_short Store(bytes(2));
        0x1b store_short_d16_hi Store(bytes(2).high());
        0x1c store_dword Store(bytes(4));
        0x1d store_dwordx2 Store(bytes(8));
        0x1e store_dwordx3 Store(bytes(12));
        0x1f store_dwordx4 Store(bytes(16));
        0x20 load_ubyte_d16 Load(bytes(1).low());
        0x21 load_ubyte_d16_hi Load(bytes(1).high());
        0x22 load_sbyte_d16 Load(bytes(1).signed().low());
        0x23 load_sbyte_d16_hi Load(bytes(1).signed().high());
        0x24 load_short_d16 Load(bytes(2).low());
        0x25 load_short_d16_hi Load(bytes(2).high());
        0x26 load_lds_ubyte LoadToLocal(bytes(1)), only: GFX942;
        0x27 load_lds_sbyte LoadToLocal(bytes(1).signed()), only: GFX942;
        0x28 load_lds_ushort LoadToLocal(bytes(2)), only: GFX942;
        0x29 load_lds_sshort LoadToLocal(bytes(2).signed()), only: GFX942;
        0x2a load_lds_dword LoadToLocal(bytes(4)), only: GFX942;
    },
    accesses! { Mubuf;
        0x28 wbl2 Action::Fence(Fence::WriteBack);
        0x29 invl2 Action::Fence(Fence::Invalidate), only: GFX90A;
        0x29 inv Action::Fence(Fence::Invalidate), only: GFX942;
        0x3e wbinvl1 Action::Fence(Fence::Invalidate), only: GFX90A;
        0x3f wbinvl1_vol Action::Fence(Fence::Invalidate), only: GFX90A;
    },
    integer_atomics! {
        0x40 atomic_swap(_, a): u32, u64 { a }
        0x41 atomic_cmpswap(old, a, expected): u32, u64 { if old == expected { a } else { old } }
        0x42 atomic_add(old, a): u32, u64 { old.wrapping_add(a) }
        0x43 atomic_sub(old, a): u32, u64 { old.wrapping_sub(a) }
        0x44 atomic_smin(old, a): i32, i64 { old.min(a) }
        0x45 atomic_umin(old, a): u32, u64 { old.min(a) }
        0x46 atomic_smax(old, a): i32, i64 { old.max(a) }
        0x47 atomic_umax(old, a): u32, u64 { old.max(a) }
        0x48 atomic_and(old, a): u32, u64 { old & a }
        0x49 atomic_or(old, a): u32, u64 { old | a }
        0x4a atomic_xor(old, a): u32, u64 { old ^ a }
        0x4b atomic_inc(old, limit): u32, u64 { if old >= limit { 0 } else { old + 1 } }
        0x4c atomic_dec(old, limit): u32, u64 { if old == 0 || old > limit { limit } else { old - 1 } }
    },
    &[
        atomic!(Vmem 0x4d, "atomic_add_f32", false, (old, a): f32 { old + a }),
        atomic!(Vmem 0x4e, "atomic_pk_add_f16", false, (old, a): Halves { add_halves(old, a) }),
        atomic!(Vmem 0x4f, "atomic_add_f64", false, (old, a): f64 { old + a }),
        atomic!(Vmem 0x50, "atomic_min_f64", false, (old, a): f64 { min(old, a) }),
        atomic!(Vmem 0x51, "atomic_max_f64", false, (old, a): f64 { max(old, a) }),
        MemoryOp {
            only: GFX942,
            ..atomic!(Vmem 0x52, "atomic_pk_add_bf16", false, (old, a): Halves { add_brain_halves(old, a) })
        },
    ],
];
