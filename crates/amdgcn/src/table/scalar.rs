//! Scalar arithmetic. A `bool` parameter or result is SCC.

use lanedb_jit::symbolic;

use crate::execute::instruction::ScalarOp;
use crate::math::{field, field_signed, first_difference_from_sign, first_one_from_left, first_one_from_right};

/// A result, and whether it is not zero.
#[symbolic]
#[inline(always)]
fn tested<T: Default + PartialEq + Copy>(value: T) -> (T, bool) {
    (value, value != T::default())
}

#[symbolic]
fn shift_and_add(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

/// The bit `4 * n` is set where any bit of the `n`th group of four is.
#[symbolic]
fn quads(mask: u64) -> u64 {
    (mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111
}

fn quad_mask(mask: u64) -> u64 {
    (0..16).fold(0, |result, quad| result | (quads(mask) >> (4 * quad) & 1) << quad)
}

fn each_bit_twice(bits: u32) -> u64 {
    (0..32).fold(0, |result, bit| result | (u64::from(bits >> bit & 1) * 3) << (2 * bit))
}

pub static ROWS: &[&[ScalarOp]] = &[
    rows! { ScalarOp::arithmetic, compiled;
        s_add_u32(a: u32, b: u32) -> (u32, bool) { a.overflowing_add(b) };
        s_sub_u32(a: u32, b: u32) -> (u32, bool) { a.overflowing_sub(b) };
        s_add_i32(a: i32, b: i32) -> (i32, bool) { a.overflowing_add(b) };
        s_sub_i32(a: i32, b: i32) -> (i32, bool) { a.overflowing_sub(b) };
        s_addc_u32(a: u32, b: u32, carry: bool) -> (u32, bool) { a.carrying_add(b, carry) };
        s_subb_u32(a: u32, b: u32, borrow: bool) -> (u32, bool) { a.borrowing_sub(b, borrow) };
        s_min_i32(a: i32, b: i32) -> (i32, bool) { (a.min(b), a < b) };
        s_min_u32(a: u32, b: u32) -> (u32, bool) { (a.min(b), a < b) };
        s_max_i32(a: i32, b: i32) -> (i32, bool) { (a.max(b), a > b) };
        s_max_u32(a: u32, b: u32) -> (u32, bool) { (a.max(b), a > b) };
        s_cselect_b32(a: u32, b: u32, scc: bool) -> u32 { if scc { a } else { b } };
        s_cselect_b64(a: u64, b: u64, scc: bool) -> u64 { if scc { a } else { b } };
        s_and_b32(a: u32, b: u32) -> (u32, bool) { tested(a & b) };
        s_and_b64(a: u64, b: u64) -> (u64, bool) { tested(a & b) };
        s_or_b32(a: u32, b: u32) -> (u32, bool) { tested(a | b) };
        s_or_b64(a: u64, b: u64) -> (u64, bool) { tested(a | b) };
        s_xor_b32(a: u32, b: u32) -> (u32, bool) { tested(a ^ b) };
        s_xor_b64(a: u64, b: u64) -> (u64, bool) { tested(a ^ b) };
        s_andn2_b32(a: u32, b: u32) -> (u32, bool) { tested(a & !b) };
        s_andn2_b64(a: u64, b: u64) -> (u64, bool) { tested(a & !b) };
        s_orn2_b32(a: u32, b: u32) -> (u32, bool) { tested(a | !b) };
        s_orn2_b64(a: u64, b: u64) -> (u64, bool) { tested(a | !b) };
        s_nand_b32(a: u32, b: u32) -> (u32, bool) { tested(!(a & b)) };
        s_nand_b64(a: u64, b: u64) -> (u64, bool) { tested(!(a & b)) };
        s_nor_b32(a: u32, b: u32) -> (u32, bool) { tested(!(a | b)) };
        s_nor_b64(a: u64, b: u64) -> (u64, bool) { tested(!(a | b)) };
        s_xnor_b32(a: u32, b: u32) -> (u32, bool) { tested(!(a ^ b)) };
        s_xnor_b64(a: u64, b: u64) -> (u64, bool) { tested(!(a ^ b)) };
        s_lshl_b32(a: u32, shift: u32) -> (u32, bool) { tested(a.wrapping_shl(shift)) };
        s_lshl_b64(a: u64, shift: u32) -> (u64, bool) { tested(a.wrapping_shl(shift)) };
        s_lshr_b32(a: u32, shift: u32) -> (u32, bool) { tested(a.wrapping_shr(shift)) };
        s_lshr_b64(a: u64, shift: u32) -> (u64, bool) { tested(a.wrapping_shr(shift)) };
        s_ashr_i32(a: i32, shift: u32) -> (i32, bool) { tested(a.wrapping_shr(shift)) };
        s_ashr_i64(a: i64, shift: u32) -> (i64, bool) { tested(a.wrapping_shr(shift)) };
        s_bfm_b32(width: u32, shift: u32) -> u32 { (1u32.wrapping_shl(width) - 1).wrapping_shl(shift) };
        s_bfm_b64(width: u32, shift: u32) -> u64 { (1u64.wrapping_shl(width) - 1).wrapping_shl(shift) };
        s_mul_i32(a: u32, b: u32) -> u32 { a.wrapping_mul(b) };
        s_bfe_u32(a: u32, at: u32) -> (u32, bool) { tested(field(a.into(), at & 31, at >> 16 & 127) as u32) };
        s_bfe_i32(a: i32, at: u32) -> (i32, bool) {
            tested(field_signed(a.into(), at & 31, at >> 16 & 127) as i32)
        };
        s_bfe_u64(a: u64, at: u32) -> (u64, bool) { tested(field(a, at & 63, at >> 16 & 127)) };
        s_bfe_i64(a: i64, at: u32) -> (i64, bool) { tested(field_signed(a, at & 63, at >> 16 & 127)) };
        s_absdiff_i32(a: i32, b: i32) -> (i32, bool) { tested(a.wrapping_sub(b).wrapping_abs()) };
        s_mul_hi_u32(a: u32, b: u32) -> u32 { a.carrying_mul(b, 0).1 };
        s_mul_hi_i32(a: i32, b: i32) -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 };
        s_lshl1_add_u32(a: u32, b: u32) -> (u32, bool) { shift_and_add(a, 1, b) };
        s_lshl2_add_u32(a: u32, b: u32) -> (u32, bool) { shift_and_add(a, 2, b) };
        s_lshl3_add_u32(a: u32, b: u32) -> (u32, bool) { shift_and_add(a, 3, b) };
        s_lshl4_add_u32(a: u32, b: u32) -> (u32, bool) { shift_and_add(a, 4, b) };
        s_pack_ll_b32_b16(a: u32, b: u32) -> u32 { a & 0xffff | b << 16 };
        s_pack_lh_b32_b16(a: u32, b: u32) -> u32 { a & 0xffff | b & 0xffff_0000 };
        s_add_u64(a: u64, b: u64) -> u64 { a.wrapping_add(b) };
        s_sub_u64(a: u64, b: u64) -> u64 { a.wrapping_sub(b) };
        s_mul_u64(a: u64, b: u64) -> u64 { a.wrapping_mul(b) };
        s_pack_hl_b32_b16(a: u32, b: u32) -> u32 { a >> 16 | b << 16 };
        s_pack_hh_b32_b16(a: u32, b: u32) -> u32 { a >> 16 | b & 0xffff_0000 };
    },
    // The first parameter is the immediate, and the second the register.
    rows! { ScalarOp::with_immediate, compiled;
        s_movk_i32(k: i16) -> i32 { k.into() };
        s_cmovk_i32(k: i16, old: i32, scc: bool) -> i32 { if scc { k.into() } else { old } };
        s_cmpk_eq_i32(k: i16, a: i32) -> bool { a == k.into() };
        s_cmpk_lg_i32(k: i16, a: i32) -> bool { a != k.into() };
        s_cmpk_gt_i32(k: i16, a: i32) -> bool { a > k.into() };
        s_cmpk_ge_i32(k: i16, a: i32) -> bool { a >= k.into() };
        s_cmpk_lt_i32(k: i16, a: i32) -> bool { a < k.into() };
        s_cmpk_le_i32(k: i16, a: i32) -> bool { a <= k.into() };
        s_cmpk_eq_u32(k: u16, a: u32) -> bool { a == k.into() };
        s_cmpk_lg_u32(k: u16, a: u32) -> bool { a != k.into() };
        s_cmpk_gt_u32(k: u16, a: u32) -> bool { a > k.into() };
        s_cmpk_ge_u32(k: u16, a: u32) -> bool { a >= k.into() };
        s_cmpk_lt_u32(k: u16, a: u32) -> bool { a < k.into() };
        s_cmpk_le_u32(k: u16, a: u32) -> bool { a <= k.into() };
        s_addk_i32(k: i16, a: i32) -> (i32, bool) { a.overflowing_add(k.into()) };
        s_mulk_i32(k: i16, a: i32) -> i32 { a.wrapping_mul(k.into()) };
    },
    // A second parameter is the destination's old value.
    rows! { ScalarOp::arithmetic, compiled;
        s_mov_b32(a: u32) -> u32 { a };
        s_mov_b64(a: u64) -> u64 { a };
        s_cmov_b32(a: u32, old: u32, scc: bool) -> u32 { if scc { a } else { old } };
        s_cmov_b64(a: u64, old: u64, scc: bool) -> u64 { if scc { a } else { old } };
        s_not_b32(a: u32) -> (u32, bool) { tested(!a) };
        s_not_b64(a: u64) -> (u64, bool) { tested(!a) };
        s_wqm_b32(a: u32) -> (u32, bool) { tested(quads(a.into()) as u32 * 15) };
        s_wqm_b64(a: u64) -> (u64, bool) { tested(quads(a) * 15) };
        s_brev_b32(a: u32) -> u32 { a.reverse_bits() };
        s_brev_b64(a: u64) -> u64 { a.reverse_bits() };
        s_bcnt0_i32_b32(a: u32) -> (u32, bool) { tested(a.count_zeros()) };
        s_bcnt0_i32_b64(a: u64) -> (u32, bool) { tested(a.count_zeros()) };
        s_bcnt1_i32_b32(a: u32) -> (u32, bool) { tested(a.count_ones()) };
        s_bcnt1_i32_b64(a: u64) -> (u32, bool) { tested(a.count_ones()) };
        s_ff0_i32_b32(a: u32) -> u32 { first_one_from_right((!a).into()) };
        s_ff0_i32_b64(a: u64) -> u32 { first_one_from_right(!a) };
        s_ff1_i32_b32(a: u32) -> u32 { first_one_from_right(a.into()) };
        s_ff1_i32_b64(a: u64) -> u32 { first_one_from_right(a) };
        s_flbit_i32_b32(a: u32) -> u32 { first_one_from_left(u64::from(a) << 32) };
        s_flbit_i32_b64(a: u64) -> u32 { first_one_from_left(a) };
        s_flbit_i32(a: i32) -> u32 { first_difference_from_sign(a) };
        s_flbit_i32_i64(a: i64) -> u32 { first_one_from_left((a ^ a >> 63) as u64) };
        s_sext_i32_i8(a: u32) -> i32 { (a as i8).into() };
        s_sext_i32_i16(a: u32) -> i32 { (a as i16).into() };
        s_bitset0_b32(bit: u32, old: u32) -> u32 { old & !1u32.wrapping_shl(bit) };
        s_bitset0_b64(bit: u32, old: u64) -> u64 { old & !1u64.wrapping_shl(bit) };
        s_bitset1_b32(bit: u32, old: u32) -> u32 { old | 1u32.wrapping_shl(bit) };
        s_bitset1_b64(bit: u32, old: u64) -> u64 { old | 1u64.wrapping_shl(bit) };
        s_abs_i32(a: i32) -> (i32, bool) { tested(a.wrapping_abs()) };
    },
    rows! { ScalarOp::arithmetic;
        s_quadmask_b32(a: u32) -> (u32, bool) { tested(quad_mask(a.into()) as u32) };
        s_quadmask_b64(a: u64) -> (u64, bool) { tested(quad_mask(a)) };
        s_bitreplicate_b64_b32(a: u32) -> u64 { each_bit_twice(a) };
    },
    // These give the new EXEC. The destination gets the old one, or in the rows after them the new one.
    rows! { ScalarOp::saving_exec, compiled;
        s_and_saveexec_b32(a: u32, exec: u32) -> u32 { a & exec };
        s_and_saveexec_b64(a: u64, exec: u64) -> u64 { a & exec };
        s_or_saveexec_b32(a: u32, exec: u32) -> u32 { a | exec };
        s_or_saveexec_b64(a: u64, exec: u64) -> u64 { a | exec };
        s_xor_saveexec_b32(a: u32, exec: u32) -> u32 { a ^ exec };
        s_xor_saveexec_b64(a: u64, exec: u64) -> u64 { a ^ exec };
        s_andn2_saveexec_b32(a: u32, exec: u32) -> u32 { a & !exec };
        s_andn2_saveexec_b64(a: u64, exec: u64) -> u64 { a & !exec };
        s_orn2_saveexec_b32(a: u32, exec: u32) -> u32 { a | !exec };
        s_orn2_saveexec_b64(a: u64, exec: u64) -> u64 { a | !exec };
        s_nand_saveexec_b32(a: u32, exec: u32) -> u32 { !(a & exec) };
        s_nand_saveexec_b64(a: u64, exec: u64) -> u64 { !(a & exec) };
        s_nor_saveexec_b32(a: u32, exec: u32) -> u32 { !(a | exec) };
        s_nor_saveexec_b64(a: u64, exec: u64) -> u64 { !(a | exec) };
        s_xnor_saveexec_b32(a: u32, exec: u32) -> u32 { !(a ^ exec) };
        s_xnor_saveexec_b64(a: u64, exec: u64) -> u64 { !(a ^ exec) };
        s_andn1_saveexec_b32(a: u32, exec: u32) -> u32 { !a & exec };
        s_andn1_saveexec_b64(a: u64, exec: u64) -> u64 { !a & exec };
        s_orn1_saveexec_b32(a: u32, exec: u32) -> u32 { !a | exec };
        s_orn1_saveexec_b64(a: u64, exec: u64) -> u64 { !a | exec };
    },
    rows! { ScalarOp::writing_exec, compiled;
        s_andn1_wrexec_b32(a: u32, exec: u32) -> u32 { !a & exec };
        s_andn1_wrexec_b64(a: u64, exec: u64) -> u64 { !a & exec };
        s_andn2_wrexec_b32(a: u32, exec: u32) -> u32 { a & !exec };
        s_andn2_wrexec_b64(a: u64, exec: u64) -> u64 { a & !exec };
    },
    rows! { ScalarOp::arithmetic, compiled;
        s_cmp_eq_i32(a: i32, b: i32) -> bool { a == b };
        s_cmp_lg_i32(a: i32, b: i32) -> bool { a != b };
        s_cmp_gt_i32(a: i32, b: i32) -> bool { a > b };
        s_cmp_ge_i32(a: i32, b: i32) -> bool { a >= b };
        s_cmp_lt_i32(a: i32, b: i32) -> bool { a < b };
        s_cmp_le_i32(a: i32, b: i32) -> bool { a <= b };
        s_cmp_eq_u32(a: u32, b: u32) -> bool { a == b };
        s_cmp_lg_u32(a: u32, b: u32) -> bool { a != b };
        s_cmp_gt_u32(a: u32, b: u32) -> bool { a > b };
        s_cmp_ge_u32(a: u32, b: u32) -> bool { a >= b };
        s_cmp_lt_u32(a: u32, b: u32) -> bool { a < b };
        s_cmp_le_u32(a: u32, b: u32) -> bool { a <= b };
        s_bitcmp0_b32(a: u32, bit: u32) -> bool { a.wrapping_shr(bit) & 1 == 0 };
        s_bitcmp1_b32(a: u32, bit: u32) -> bool { a.wrapping_shr(bit) & 1 == 1 };
        s_bitcmp0_b64(a: u64, bit: u32) -> bool { a.wrapping_shr(bit) & 1 == 0 };
        s_bitcmp1_b64(a: u64, bit: u32) -> bool { a.wrapping_shr(bit) & 1 == 1 };
        s_cmp_eq_u64(a: u64, b: u64) -> bool { a == b };
        s_cmp_lg_u64(a: u64, b: u64) -> bool { a != b };
    },
];
