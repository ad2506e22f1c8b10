//! Moves between lanes, and between registers that M0 chooses.

use half::f16;

use crate::execute::instruction::Shape::{PermuteHalves, PermuteRows, Relative, Swap};
use crate::execute::instruction::VectorOp;
use crate::execute::vector::lanes;

pub static ROWS: &[&[VectorOp]] = &[
    rows! { VectorOp::compact, compiled;
        v_mov_b16(a: u16) -> u16 { a };
        v_cndmask_b16(a: f16, b: f16, second: bool) -> u16 { if second { b.to_bits() } else { a.to_bits() } };
    },
    OTHERS,
];

const OTHERS: &[VectorOp] = rows! { VectorOp::compact;
    v_movrels_b32(a: u32) -> u32 { a } with { shape: Relative { source: true, destination: false, split: false } };
    v_movreld_b32(a: u32) -> u32 { a } with { shape: Relative { source: false, destination: true, split: false } };
    v_movrelsd_b32(a: u32) -> u32 { a } with { shape: Relative { source: true, destination: true, split: false } };
    v_movrelsd_2_b32(a: u32) -> u32 { a } with { shape: Relative { source: true, destination: true, split: true } };
    v_permlane16_b32(a: u32, _: u32, _: u32) -> u32 { a } with { shape: PermuteRows { across: false } };
    v_permlanex16_b32(a: u32, _: u32, _: u32) -> u32 { a } with { shape: PermuteRows { across: true } };
    v_permlane16_var_b32(a: u32, _: u32) -> u32 { a } with { shape: PermuteRows { across: false } };
    v_permlanex16_var_b32(a: u32, _: u32) -> u32 { a } with { shape: PermuteRows { across: true } };
    v_permlane64_b32(a: u32) -> u32 { a } with { shape: PermuteHalves };
    v_swap_b16(a: u16) -> u16 { a } with { shape: Swap, whole_wave: Some(lanes::swap) };
    v_permlane16_swap_b32(a: u32) -> u32 { a } with { shape: Swap, whole_wave: Some(lanes::swap) };
    v_permlane32_swap_b32(a: u32) -> u32 { a } with { shape: Swap, whole_wave: Some(lanes::swap) };
};
