//! Scalar and vector memory.

use crate::Fence;
use crate::execute::instruction::Action::{Load, LoadToLocal, Store};
use crate::execute::instruction::Addressing::{Buffer, ByLane};
use crate::execute::instruction::{Action, Atomic, Half, MemoryOp, Transfer, Transposition};
use crate::math::{Float, max, max_number, min, min_number};
use crate::rule::{BrainHalves, Halves};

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
pub(super) fn add_brain_halves(old: BrainHalves, a: BrainHalves) -> BrainHalves {
    BrainHalves(old.0 + a.0, old.1 + a.1)
}

macro_rules! accesses {
    ($($name:ident $action:expr $(, $field:ident: $value:expr)*;)*) => {
        &[$(MemoryOp { $($field: $value,)* ..MemoryOp::new(stringify!($name), $action) }),*]
    };
}

/// An atomic row whose rule takes the old value and then the operands.
macro_rules! atomic {
    ($name:expr, $returns:literal, ($old:tt $(, $operand:ident)*): $type:ty $body:block) => {{
        rule!(apply($old: $type $(, $operand: $type)*) -> $type $body);
        MemoryOp::new($name, Action::Atomic(Atomic::of::<apply>([$(stringify!($operand)),*].len(), $returns)))
    }};
}
pub(super) use {accesses, atomic};

/// Integer atomics, which come in 32 and 64 bits for vector memory, scalar memory and scalar buffers.
macro_rules! integer_atomics {
    ($($name:ident $parameters:tt: $narrow:ty, $wide:ty $body:block)*) => {
        &[$(
            atomic!(stringify!($name), false, $parameters: $narrow $body),
            atomic!(concat!(stringify!($name), "_x2"), false, $parameters: $wide $body),
            atomic!(concat!("s_", stringify!($name)), false, $parameters: $narrow $body),
            atomic!(concat!("s_", stringify!($name), "_x2"), false, $parameters: $wide $body),
            MemoryOp {
                addressing: Buffer,
                ..atomic!(concat!("s_buffer_", stringify!($name)), false, $parameters: $narrow $body)
            },
            MemoryOp {
                addressing: Buffer,
                ..atomic!(concat!("s_buffer_", stringify!($name), "_x2"), false, $parameters: $wide $body)
            },
        )*]
    };
}

pub static ROWS: &[&[MemoryOp]] = &[
    accesses! {
        load_tr_dwordx2 Action::LoadTransposed(Transposition::new(8, 8, 8));
        load_tr_dwordx4 Action::LoadTransposed(Transposition::new(16, 8, 16));
        s_load_dword Load(bytes(4));
        s_load_dwordx2 Load(bytes(8));
        s_load_dwordx4 Load(bytes(16));
        s_load_dwordx8 Load(bytes(32));
        s_load_dwordx16 Load(bytes(64));
        s_buffer_load_dword Load(bytes(4)), addressing: Buffer;
        s_buffer_load_dwordx2 Load(bytes(8)), addressing: Buffer;
        s_buffer_load_dwordx4 Load(bytes(16)), addressing: Buffer;
        s_buffer_load_dwordx8 Load(bytes(32)), addressing: Buffer;
        s_buffer_load_dwordx16 Load(bytes(64)), addressing: Buffer;
        s_load_dwordx3 Load(bytes(12));
        s_load_u8 Load(bytes(1));
        s_load_i8 Load(bytes(1).signed());
        s_load_u16 Load(bytes(2));
        s_load_i16 Load(bytes(2).signed());
        s_buffer_load_dwordx3 Load(bytes(12)), addressing: Buffer;
        s_buffer_load_u8 Load(bytes(1)), addressing: Buffer;
        s_buffer_load_i8 Load(bytes(1).signed()), addressing: Buffer;
        s_buffer_load_u16 Load(bytes(2)), addressing: Buffer;
        s_buffer_load_i16 Load(bytes(2).signed()), addressing: Buffer;
        s_prefetch_inst Action::Prefetch(0);
        s_prefetch_inst_pc_rel Action::Prefetch(0);
        s_prefetch_data Action::Prefetch(0);
        s_prefetch_data_pc_rel Action::Prefetch(0);
        s_buffer_prefetch_data Action::Prefetch(0), addressing: Buffer;
        s_gl1_inv Action::Fence(Fence::Invalidate);
        s_store_dword Store(bytes(4));
        s_store_dwordx2 Store(bytes(8));
        s_store_dwordx4 Store(bytes(16));
        s_buffer_store_dword Store(bytes(4)), addressing: Buffer;
        s_buffer_store_dwordx2 Store(bytes(8)), addressing: Buffer;
        s_buffer_store_dwordx4 Store(bytes(16)), addressing: Buffer;
        s_dcache_inv Action::Fence(Fence::Invalidate);
        s_dcache_wb Action::Fence(Fence::WriteBack);
        s_dcache_inv_vol Action::Fence(Fence::Invalidate);
        s_dcache_wb_vol Action::Fence(Fence::WriteBack);
        s_memtime Action::Clock { real: false };
        s_memrealtime Action::Clock { real: true };
        load_ubyte Load(bytes(1));
        load_sbyte Load(bytes(1).signed());
        load_ushort Load(bytes(2));
        load_sshort Load(bytes(2).signed());
        load_dword Load(bytes(4));
        load_dwordx2 Load(bytes(8));
        load_dwordx3 Load(bytes(12));
        load_dwordx4 Load(bytes(16));
        store_byte Store(bytes(1));
        store_byte_d16_hi Store(bytes(1).high());
        store_short Store(bytes(2));
        store_short_d16_hi Store(bytes(2).high());
        store_dword Store(bytes(4));
        store_dwordx2 Store(bytes(8));
        store_dwordx3 Store(bytes(12));
        store_dwordx4 Store(bytes(16));
        load_ubyte_d16 Load(bytes(1).low());
        load_ubyte_d16_hi Load(bytes(1).high());
        load_sbyte_d16 Load(bytes(1).signed().low());
        load_sbyte_d16_hi Load(bytes(1).signed().high());
        load_short_d16 Load(bytes(2).low());
        load_short_d16_hi Load(bytes(2).high());
        load_lds_ubyte LoadToLocal(bytes(1));
        load_lds_sbyte LoadToLocal(bytes(1).signed());
        load_lds_ushort LoadToLocal(bytes(2));
        load_lds_sshort LoadToLocal(bytes(2).signed());
        load_lds_dword LoadToLocal(bytes(4));
        load_lds_dwordx3 LoadToLocal(bytes(12));
        load_lds_dwordx4 LoadToLocal(bytes(16));
        load_dword_addtid Load(bytes(4)), addressing: ByLane;
        store_dword_addtid Store(bytes(4)), addressing: ByLane;
        gl0_inv Action::Fence(Fence::Group);
        gl1_inv Action::Fence(Fence::Invalidate);
        wb Action::Fence(Fence::WriteBack);
        wbinv Action::Fence(Fence::WriteBack);
        wbl2 Action::Fence(Fence::WriteBack);
        invl2 Action::Fence(Fence::Invalidate);
        inv Action::Fence(Fence::Invalidate);
        wbinvl1 Action::Fence(Fence::Invalidate);
        wbinvl1_vol Action::Fence(Fence::Invalidate);
    },
    integer_atomics! {
        atomic_swap(_, a): u32, u64 { a }
        atomic_cmpswap(old, a, expected): u32, u64 { if old == expected { a } else { old } }
        atomic_add(old, a): u32, u64 { old.wrapping_add(a) }
        atomic_sub(old, a): u32, u64 { old.wrapping_sub(a) }
        atomic_smin(old, a): i32, i64 { old.min(a) }
        atomic_umin(old, a): u32, u64 { old.min(a) }
        atomic_smax(old, a): i32, i64 { old.max(a) }
        atomic_umax(old, a): u32, u64 { old.max(a) }
        atomic_and(old, a): u32, u64 { old & a }
        atomic_or(old, a): u32, u64 { old | a }
        atomic_xor(old, a): u32, u64 { old ^ a }
        atomic_inc(old, limit): u32, u64 { if old >= limit { 0 } else { old + 1 } }
        atomic_dec(old, limit): u32, u64 { if old == 0 || old > limit { limit } else { old - 1 } }
    },
    &[
        atomic!("atomic_add_f32", false, (old, a): f32 { old + a }),
        atomic!("atomic_add_f32_ftz", false, (old, a): f32 { old.flushed() + a.flushed() }),
        atomic!("atomic_pk_add_f16", false, (old, a): Halves { add_halves(old, a) }),
        atomic!("atomic_add_f64", false, (old, a): f64 { old + a }),
        atomic!("atomic_min_f64", false, (old, a): f64 { min(old, a) }),
        atomic!("atomic_max_f64", false, (old, a): f64 { max(old, a) }),
        atomic!("atomic_min_f32", false, (old, a): f32 { min(old, a) }),
        atomic!("atomic_max_f32", false, (old, a): f32 { max(old, a) }),
        atomic!("atomic_min_num_f32", false, (old, a): f32 { min_number(old, a) }),
        atomic!("atomic_max_num_f32", false, (old, a): f32 { max_number(old, a) }),
        atomic!("atomic_cmpswap_f32", false, (old, a, expected): f32 { if old == expected { a } else { old } }),
        atomic!("atomic_cmpswap_f64", false, (old, a, expected): f64 { if old == expected { a } else { old } }),
        atomic!("atomic_csub", false, (old, a): u32 { old.saturating_sub(a) }),
        atomic!("atomic_cond_sub", false, (old, a): u32 { old.checked_sub(a).unwrap_or(old) }),
        atomic!("atomic_pk_add_bf16", false, (old, a): BrainHalves { add_brain_halves(old, a) }),
    ],
];
