//! Shared memory, and the instructions that use its crossbar to move data between lanes.

use super::memory::{accesses, add_brain_halves, add_halves, atomic, bytes};
use crate::execute::instruction::Action::{Load, Store};
use crate::execute::instruction::Addressing::{ByLane, Pair};
use crate::execute::instruction::{Action, Atomic, MemoryOp, Transposition};
use crate::math::{max, max_number, min, min_number};
use crate::rule::{BrainHalves, Halves};

/// Atomics, each with a twin that returns the old value.
macro_rules! atomics {
    ($($name:ident $parameters:tt $($suffix:ident: $type:ty),* => $body:block)*) => {
        &[$($(
            atomic!(concat!(stringify!($name), "_", stringify!($suffix)), false, $parameters: $type $body),
            atomic!(concat!(stringify!($name), "_rtn_", stringify!($suffix)), true, $parameters: $type $body),
        )*)*]
    };
}

/// The rows that differ in more than that.
macro_rules! irregular {
    ($($name:ident $parameters:tt: $type:ty, $returns:literal $body:block $(, $field:ident: $value:expr)*;)*) => {
        &[$(MemoryOp { $($field: $value,)* ..atomic!(stringify!($name), $returns, $parameters: $type $body) }),*]
    };
}

pub static ROWS: &[&[MemoryOp]] = &[
    accesses! {
        ds_write_b32 Store(bytes(4));
        ds_write2_b32 Store(bytes(4)), addressing: Pair(1);
        ds_write2st64_b32 Store(bytes(4)), addressing: Pair(64);
        ds_nop Action::Nothing;
        ds_write_addtid_b32 Store(bytes(4)), addressing: ByLane;
        ds_write_b8 Store(bytes(1));
        ds_write_b16 Store(bytes(2));
        ds_read_b32 Load(bytes(4));
        ds_read2_b32 Load(bytes(4)), addressing: Pair(1);
        ds_read2st64_b32 Load(bytes(4)), addressing: Pair(64);
        ds_read_i8 Load(bytes(1).signed());
        ds_read_u8 Load(bytes(1));
        ds_read_i16 Load(bytes(2).signed());
        ds_read_u16 Load(bytes(2));
        ds_swizzle_b32 Action::Swizzle;
        ds_permute_b32 Action::Permute { backward: false, from_inactive: false };
        ds_bpermute_b32 Action::Permute { backward: true, from_inactive: false };
        ds_bpermute_fi_b32 Action::Permute { backward: true, from_inactive: true };
        ds_write_b64 Store(bytes(8));
        ds_write2_b64 Store(bytes(8)), addressing: Pair(1);
        ds_write2st64_b64 Store(bytes(8)), addressing: Pair(64);
        ds_write_b8_d16_hi Store(bytes(1).high());
        ds_write_b16_d16_hi Store(bytes(2).high());
        ds_read_u8_d16 Load(bytes(1).low());
        ds_read_u8_d16_hi Load(bytes(1).high());
        ds_read_i8_d16 Load(bytes(1).signed().low());
        ds_read_i8_d16_hi Load(bytes(1).signed().high());
        ds_read_u16_d16 Load(bytes(2).low());
        ds_read_u16_d16_hi Load(bytes(2).high());
        ds_read_b64 Load(bytes(8));
        ds_read2_b64 Load(bytes(8)), addressing: Pair(1);
        ds_read2st64_b64 Load(bytes(8)), addressing: Pair(64);
        ds_gws_init Action::PrepareGridBarrier;
        ds_gws_barrier Action::GridBarrier;
        ds_read_addtid_b32 Load(bytes(4)), addressing: ByLane;
        ds_consume Action::Count(-1);
        ds_append Action::Count(1);
        ds_write_b96 Store(bytes(12));
        ds_write_b128 Store(bytes(16));
        ds_read_b96 Load(bytes(12));
        ds_read_b128 Load(bytes(16));
        ds_read_b64_tr_b4 Action::LoadTransposed(Transposition::new(4, 16, 8));
        ds_read_b96_tr_b6 Action::LoadTransposed(Transposition::new(6, 16, 12));
        ds_read_b64_tr_b8 Action::LoadTransposed(Transposition::new(8, 16, 8));
        ds_read_b64_tr_b16 Action::LoadTransposed(Transposition::new(16, 16, 8));
    },
    atomics! {
        ds_add(old, a) u32: u32, u64: u64 => { old.wrapping_add(a) }
        ds_sub(old, a) u32: u32, u64: u64 => { old.wrapping_sub(a) }
        ds_rsub(old, a) u32: u32, u64: u64 => { a.wrapping_sub(old) }
        ds_inc(old, limit) u32: u32, u64: u64 => { if old >= limit { 0 } else { old + 1 } }
        ds_dec(old, limit) u32: u32, u64: u64 => { if old == 0 || old > limit { limit } else { old - 1 } }
        ds_min(old, a) i32: i32, u32: u32, i64: i64, u64: u64 => { old.min(a) }
        ds_max(old, a) i32: i32, u32: u32, i64: i64, u64: u64 => { old.max(a) }
        ds_and(old, a) b32: u32, b64: u64 => { old & a }
        ds_or(old, a) b32: u32, b64: u64 => { old | a }
        ds_xor(old, a) b32: u32, b64: u64 => { old ^ a }
        ds_mskor(old, mask, a) b32: u32, b64: u64 => { old & !mask | a }
        ds_cmpst(old, expected, a) b32: u32, f32: f32, b64: u64, f64: f64 => { if old == expected { a } else { old } }
        ds_cmpstore(old, a, expected) b32: u32, f32: f32, b64: u64, f64: f64 => {
            if old == expected { a } else { old }
        }
        ds_cond_sub(old, a) u32: u32 => { old.checked_sub(a).unwrap_or(old) }
        ds_sub_clamp(old, a) u32: u32 => { old.saturating_sub(a) }
        ds_min_num(old, a) f32: f32, f64: f64 => { min_number(old, a) }
        ds_max_num(old, a) f32: f32, f64: f64 => { max_number(old, a) }
        ds_min(old, a) f32: f32, f64: f64 => { min(old, a) }
        ds_max(old, a) f32: f32, f64: f64 => { max(old, a) }
        ds_add(old, a) f32: f32, f64: f64 => { old + a }
    },
    irregular! {
        ds_pk_add_f16(old, a): Halves, false { add_halves(old, a) };
        ds_pk_add_bf16(old, a): BrainHalves, false { add_brain_halves(old, a) };
        ds_wrxchg_rtn_b32(_, a): u32, true { a };
        ds_wrxchg2_rtn_b32(_, a): u32, true { a }, addressing: Pair(1);
        ds_wrxchg2st64_rtn_b32(_, a): u32, true { a }, addressing: Pair(64);
        ds_wrap_rtn_b32(old, a, b): u32, true { if old >= a { old - a } else { old.wrapping_add(b) } };
        ds_wrxchg_rtn_b64(_, a): u64, true { a };
        ds_wrxchg2_rtn_b64(_, a): u64, true { a }, addressing: Pair(1);
        ds_wrxchg2st64_rtn_b64(_, a): u64, true { a }, addressing: Pair(64);
        ds_pk_add_rtn_f16(old, a): Halves, true { add_halves(old, a) };
        ds_pk_add_rtn_bf16(old, a): BrainHalves, true { add_brain_halves(old, a) };
    },
];
