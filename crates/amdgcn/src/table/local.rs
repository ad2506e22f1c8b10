//! Shared memory, and the instructions that use its crossbar to move data between lanes.

use super::GFX942;
use super::math::{max, min};
use super::memory::Action::{self, Load, Store};
use super::memory::Addressing::{ByLane, Pair};
use super::memory::{Atomic, MemoryOp, accesses, add_brain_halves, add_halves, atomic, bytes};
use super::rule::Halves;

/// Atomics, each with a twin 0x20 later that returns the old value.
macro_rules! atomics {
    ($($name:ident $parameters:tt $($number:literal $suffix:ident: $type:ty),* => $body:block)*) => {
        &[$($(
            atomic!(Ds $number, concat!(stringify!($name), "_", stringify!($suffix)), false, $parameters: $type $body),
            atomic!(
                Ds $number + 0x20, concat!(stringify!($name), "_rtn_", stringify!($suffix)), true,
                $parameters: $type $body
            ),
        )*)*]
    };
}

/// The rows that differ in more than that.
macro_rules! irregular {
    ($($number:literal $name:ident $parameters:tt: $type:ty, $returns:literal $body:block
        $(, $field:ident: $value:expr)*;)*) => {
        &[$(MemoryOp {
            $($field: $value,)*
            ..atomic!(Ds $number, stringify!($name), $returns, $parameters: $type $body)
        }),*]
    };
}

pub static ROWS: &[&[MemoryOp]] = &[
    accesses! { Ds;
        0x0d ds_write_b32 Store(bytes(4));
        0x0e ds_write2_b32 Store(bytes(4)), addressing: Pair(1);
        0x0f ds_write2st64_b32 Store(bytes(4)), addressing: Pair(64);
        0x14 ds_nop Action::Nothing;
        0x1d ds_write_addtid_b32 Store(bytes(4)), addressing: ByLane;
        0x1e ds_write_b8 Store(bytes(1));
        0x1f ds_write_b16 Store(bytes(2));
        0x36 ds_read_b32 Load(bytes(4));
        0x37 ds_read2_b32 Load(bytes(4)), addressing: Pair(1);
        0x38 ds_read2st64_b32 Load(bytes(4)), addressing: Pair(64);
        0x39 ds_read_i8 Load(bytes(1).signed());
        0x3a ds_read_u8 Load(bytes(1));
        0x3b ds_read_i16 Load(bytes(2).signed());
        0x3c ds_read_u16 Load(bytes(2));
        0x3d ds_swizzle_b32 Action::Swizzle;
        0x3e ds_permute_b32 Action::Permute { backward: false };
        0x3f ds_bpermute_b32 Action::Permute { backward: true };
        0x4d ds_write_b64 Store(bytes(8));
        0x4e ds_write2_b64 Store(bytes(8)), addressing: Pair(1);
        0x4f ds_write2st64_b64 Store(bytes(8)), addressing: Pair(64);
        0x54 ds_write_b8_d16_hi Store(bytes(1).high());
        0x55 ds_write_b16_d16_hi Store(bytes(2).high());
        0x56 ds_read_u8_d16 Load(bytes(1).low());
        0x57 ds_read_u8_d16_hi Load(bytes(1).high());
        0x58 ds_read_i8_d16 Load(bytes(1).signed().low());
        0x59 ds_read_i8_d16_hi Load(bytes(1).signed().high());
        0x5a ds_read_u16_d16 Load(bytes(2).low());
        0x5b ds_read_u16_d16_hi Load(bytes(2).high());
        0x76 ds_read_b64 Load(bytes(8));
        0x77 ds_read2_b64 Load(bytes(8)), addressing: Pair(1);
        0x78 ds_read2st64_b64 Load(bytes(8)), addressing: Pair(64);
        0x99 ds_gws_init Action::PrepareGridBarrier;
        0x9d ds_gws_barrier Action::GridBarrier;
        0xb6 ds_read_addtid_b32 Load(bytes(4)), addressing: ByLane;
        0xbd ds_consume Action::Count(-1);
        0xbe ds_append Action::Count(1);
        0xde ds_write_b96 Store(bytes(12));
        0xdf ds_write_b128 Store(bytes(16));
        0xfe ds_read_b96 Load(bytes(12));
        0xff ds_read_b128 Load(bytes(16));
    },
    atomics! {
        ds_add(old, a) 0x00 u32: u32, 0x40 u64: u64 => { old.wrapping_add(a) }
        ds_sub(old, a) 0x01 u32: u32, 0x41 u64: u64 => { old.wrapping_sub(a) }
        ds_rsub(old, a) 0x02 u32: u32, 0x42 u64: u64 => { a.wrapping_sub(old) }
        ds_inc(old, limit) 0x03 u32: u32, 0x43 u64: u64 => { if old >= limit { 0 } else { old + 1 } }
        ds_dec(old, limit) 0x04 u32: u32, 0x44 u64: u64 => { if old == 0 || old > limit { limit } else { old - 1 } }
        ds_min(old, a) 0x05 i32: i32, 0x07 u32: u32, 0x45 i64: i64, 0x47 u64: u64 => { old.min(a) }
        ds_max(old, a) 0x06 i32: i32, 0x08 u32: u32, 0x46 i64: i64, 0x48 u64: u64 => { old.max(a) }
        ds_and(old, a) 0x09 b32: u32, 0x49 b64: u64 => { old & a }
        ds_or(old, a) 0x0a b32: u32, 0x4a b64: u64 => { old | a }
        ds_xor(old, a) 0x0b b32: u32, 0x4b b64: u64 => { old ^ a }
        ds_mskor(old, mask, a) 0x0c b32: u32, 0x4c b64: u64 => { old & !mask | a }
        ds_cmpst(old, expected, a) 0x10 b32: u32, 0x11 f32: f32, 0x50 b64: u64, 0x51 f64: f64 => {
            if old == expected { a } else { old }
        }
        ds_min(old, a) 0x12 f32: f32, 0x52 f64: f64 => { min(old, a) }
        ds_max(old, a) 0x13 f32: f32, 0x53 f64: f64 => { max(old, a) }
        ds_add(old, a) 0x15 f32: f32, 0x5c f64: f64 => { old + a }
    },
    irregular! {
        0x17 ds_pk_add_f16(old, a): Halves, false { add_halves(old, a) }, only: GFX942;
        0x18 ds_pk_add_bf16(old, a): Halves, false { add_brain_halves(old, a) }, only: GFX942;
        0x2d ds_wrxchg_rtn_b32(_, a): u32, true { a };
        0x2e ds_wrxchg2_rtn_b32(_, a): u32, true { a }, addressing: Pair(1);
        0x2f ds_wrxchg2st64_rtn_b32(_, a): u32, true { a }, addressing: Pair(64);
        0x34 ds_wrap_rtn_b32(old, a, b): u32, true { if old >= a { old - a } else { old.wrapping_add(b) } };
        0x6d ds_wrxchg_rtn_b64(_, a): u64, true { a };
        0x6e ds_wrxchg2_rtn_b64(_, a): u64, true { a }, addressing: Pair(1);
        0x6f ds_wrxchg2st64_rtn_b64(_, a): u64, true { a }, addressing: Pair(64);
        0xb7 ds_pk_add_rtn_f16(old, a): Halves, true { add_halves(old, a) }, only: GFX942;
        0xb8 ds_pk_add_rtn_bf16(old, a): Halves, true { add_brain_halves(old, a) }, only: GFX942;
    },
];
