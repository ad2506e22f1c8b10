//! Vector integer arithmetic and moves.

use lanedb_jit::symbolic;

use crate::execute::control::nothing;
use crate::execute::instruction::Shape::{Accumulator, Bare, Halves, Swap, ToScalar, TruthTable};
use crate::execute::instruction::VectorOp;
use crate::execute::vector::lanes;
use crate::math::{first_difference_from_sign, first_one_from_right};
use crate::rule::{LaneNumber, Words};

#[symbolic]
#[inline(always)]
fn i24(value: i32) -> i32 {
    value << 8 >> 8
}

#[symbolic]
#[inline(always)]
fn u24(value: u32) -> u32 {
    value & 0xff_ffff
}

#[symbolic]
#[inline(always)]
fn low_bits(width: u32) -> u32 {
    1u32.wrapping_shl(width) - 1
}

/// Written with comparisons, as the overflow intrinsics keep a loop from becoming vector code.
#[symbolic]
#[inline(always)]
fn add(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let partial = a.wrapping_add(b);
    let sum = partial.wrapping_add(carry.into());
    (sum, (partial < a) | (sum < partial))
}

#[symbolic]
#[inline(always)]
fn subtract(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | (borrow & (a == b)))
}

fn saturated((value, overflowed): (u32, bool), limit: u32) -> (u32, bool) {
    (if overflowed { limit } else { value }, overflowed)
}

#[symbolic]
#[inline(always)]
fn add_words(a: Words, b: Words) -> (Words, bool) {
    let (low, carry) = add(a.low, b.low, false);
    let high = a.high.wrapping_add(b.high).wrapping_add(carry.into());
    // The carry out of the top bit, from the three top bits.
    (Words { low, high }, ((a.high & b.high | (a.high | b.high) & !high) as i32) < 0)
}

#[symbolic]
#[inline(always)]
fn shift_left(a: Words, shift: u32) -> Words {
    let high = a.high.unbounded_shl(shift)
        | a.low.unbounded_shr(32u32.wrapping_sub(shift))
        | a.low.unbounded_shl(shift.wrapping_sub(32));
    Words { low: a.low.unbounded_shl(shift), high }
}

#[symbolic]
#[inline(always)]
fn shift_right(a: Words, shift: u32) -> Words {
    let low = a.low.unbounded_shr(shift)
        | a.high.unbounded_shl(32u32.wrapping_sub(shift))
        | a.high.unbounded_shr(shift.wrapping_sub(32));
    Words { low, high: a.high.unbounded_shr(shift) }
}

#[symbolic]
#[inline(always)]
fn signed_field(a: i32, offset: u32, width: u32) -> i32 {
    let unused = 32 - (width & 31);
    if unused == 32 { 0 } else { a.wrapping_shr(offset).wrapping_shl(unused).wrapping_shr(unused) }
}

#[symbolic]
#[inline(always)]
fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

/// One byte of `v_perm_b32`'s result.
#[symbolic]
#[inline(always)]
fn selected_byte(high: u32, low: u32, selector: u32) -> u32 {
    let sign = |word: u32| ((word << if selector & 1 == 0 { 16 } else { 0 }) as i32 >> 31) as u32;
    let word = if selector & 4 == 0 { low } else { high };
    let signs = sign(if selector & 2 == 0 { low } else { high });
    let filler = if selector == 12 { 0 } else { 0xff };
    let byte = if selector < 8 {
        word >> (8 * (selector & 3))
    } else if selector < 12 {
        signs
    } else {
        filler
    };
    byte & 0xff
}

#[symbolic]
#[inline(always)]
fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let byte = |shift: u32| selected_byte(high, low, selectors >> shift & 0xff) << shift;
    byte(0) | byte(8) | byte(16) | byte(24)
}

/// Each bit of the result is the one that three bits pick from the truth table, which is above the third operand.
#[symbolic]
#[inline(always)]
fn look_up(a: u32, b: u32, Words { low: c, high: table }: Words) -> u32 {
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let choose = |bits: u32, ones: u32, zeros: u32| bits & ones | !bits & zeros;
    let pair = |index: u32| choose(c, entry(index + 1), entry(index));
    choose(a, choose(b, pair(6), pair(4)), choose(b, pair(2), pair(0)))
}

/// The sum of the differences of bytes. With `masked`, a byte of `reference` that is 0 does not count.
fn byte_differences(a: u32, reference: u32, masked: bool) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(reference.to_le_bytes());
    pairs.filter(|&(_, reference)| !masked || reference != 0).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

/// [`byte_differences`] at four positions of a sliding window, each added to 16 bits of `sums`.
fn sliding_differences(window: u64, reference: u32, sums: u64, masked: bool) -> u64 {
    (0..4).fold(0, |result, at| {
        let sum = byte_differences((window >> (8 * at)) as u32, reference, masked) as u16;
        result | u64::from(sum.wrapping_add((sums >> (16 * at)) as u16)) << (16 * at)
    })
}

fn half_differences(a: u32, b: u32) -> u32 {
    (a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16)
}

fn average_bytes(a: u32, b: u32, round: u32) -> u32 {
    let byte = |shift: u32| ((a >> shift & 0xff) + (b >> shift & 0xff) + (round >> shift & 1)) >> 1 << shift;
    byte(0) | byte(8) | byte(16) | byte(24)
}

pub(super) fn clamped_mad_u16(a: u16, b: u16, c: u16) -> u16 {
    a.saturating_mul(b).saturating_add(c)
}

pub(super) fn clamped_mad_i16(a: i16, b: i16, c: i16) -> i16 {
    (i32::from(a) * i32::from(b) + i32::from(c)).clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

pub(super) fn clamped_i32(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

// gfx942 has no plain sum of 64 bits, so nearly every address takes a `v_lshl_add_u64` that shifts by 0.
rule!(add_u64(a: Words, _: u32, c: Words) -> Words { add_words(a, c).0 });

pub static ROWS: &[&[VectorOp]] = &[
    rows! { VectorOp::wide, compiled;
        v_mov_b32(a: u32) -> u32 { a };
        v_not_b32(a: u32) -> u32 { !a };
        v_ffbh_u32(a: u32) -> u32 { if a == 0 { u32::MAX } else { a.leading_zeros() } };
        v_mov_b64(a: Words) -> Words { a };
        v_accvgpr_mov_b32(a: u32) -> u32 { a } with { shape: Accumulator { source: true, destination: true } };
        v_cndmask_b32(a: f32, b: f32, second: bool) -> u32 { if second { b.to_bits() } else { a.to_bits() } };
        v_mul_i32_i24(a: i32, b: i32) -> i32 { i24(a).wrapping_mul(i24(b)) } clamped { i24(a).saturating_mul(i24(b)) };
        v_mul_u32_u24(a: u32, b: u32) -> u32 { u24(a).wrapping_mul(u24(b)) } clamped { u24(a).saturating_mul(u24(b)) };
        v_min_i32(a: i32, b: i32) -> i32 { a.min(b) };
        v_max_i32(a: i32, b: i32) -> i32 { a.max(b) };
        v_min_u32(a: u32, b: u32) -> u32 { a.min(b) };
        v_max_u32(a: u32, b: u32) -> u32 { a.max(b) };
        v_lshrrev_b32(shift: u32, a: u32) -> u32 { a.wrapping_shr(shift) };
        v_ashrrev_i32(shift: u32, a: i32) -> i32 { a.wrapping_shr(shift) };
        v_lshlrev_b32(shift: u32, a: u32) -> u32 { a.wrapping_shl(shift) };
        v_and_b32(a: u32, b: u32) -> u32 { a & b };
        v_or_b32(a: u32, b: u32) -> u32 { a | b };
        v_xor_b32(a: u32, b: u32) -> u32 { a ^ b };
        v_add_co_u32(a: u32, b: u32) -> (u32, bool) { add(a, b, false) }
            clamped { saturated(add(a, b, false), u32::MAX) };
        v_sub_co_u32(a: u32, b: u32) -> (u32, bool) { subtract(a, b, false) }
            clamped { saturated(subtract(a, b, false), 0) };
        v_subrev_co_u32(a: u32, b: u32) -> (u32, bool) { subtract(b, a, false) }
            clamped { saturated(subtract(b, a, false), 0) };
        v_addc_co_u32(a: u32, b: u32, carry: bool) -> (u32, bool) { add(a, b, carry) }
            clamped { saturated(add(a, b, carry), u32::MAX) };
        v_subb_co_u32(a: u32, b: u32, borrow: bool) -> (u32, bool) { subtract(a, b, borrow) }
            clamped { saturated(subtract(a, b, borrow), 0) };
        v_subbrev_co_u32(a: u32, b: u32, borrow: bool) -> (u32, bool) { subtract(b, a, borrow) }
            clamped { saturated(subtract(b, a, borrow), 0) };
        v_add_u16(a: u16, b: u16) -> u16 { a.wrapping_add(b) } clamped { a.saturating_add(b) };
        v_lshlrev_b16(shift: u16, a: u16) -> u16 { (u32::from(a) << (shift & 15)) as u16 };
        v_lshrrev_b16(shift: u16, a: u16) -> u16 { (u32::from(a) >> (shift & 15)) as u16 };
        v_add_u32(a: u32, b: u32) -> u32 { a.wrapping_add(b) } clamped { a.saturating_add(b) };
        v_sub_u32(a: u32, b: u32) -> u32 { a.wrapping_sub(b) } clamped { a.saturating_sub(b) };
        v_subrev_u32(a: u32, b: u32) -> u32 { b.wrapping_sub(a) } clamped { b.saturating_sub(a) };
        v_mad_i32_i24(a: i32, b: i32, c: i32) -> i32 { i24(a).wrapping_mul(i24(b)).wrapping_add(c) }
            clamped { clamped_i32(i64::from(i24(a)) * i64::from(i24(b)) + i64::from(c)) };
        v_mad_u32_u24(a: u32, b: u32, c: u32) -> u32 { u24(a).wrapping_mul(u24(b)).wrapping_add(c) }
            clamped { u24(a).saturating_mul(u24(b)).saturating_add(c) };
        v_bfe_u32(a: u32, offset: u32, width: u32) -> u32 { a.wrapping_shr(offset) & low_bits(width) };
        v_bfe_i32(a: i32, offset: u32, width: u32) -> i32 { signed_field(a, offset, width) };
        v_bfi_b32(mask: u32, a: u32, b: u32) -> u32 { mask & a | !mask & b };
        v_alignbit_b32(high: u32, low: u32, shift: u32) -> u32 {
            low.wrapping_shr(shift) | (high << 1).wrapping_shl(!shift)
        } with { shape: Halves };
        // From gfx11 on, the shift is a 16-bit operand.
        v_alignbit_b32_b16(high: u32, low: u32, shift: u16) -> u32 {
            low.wrapping_shr(shift.into()) | (high << 1).wrapping_shl((!shift).into())
        };
        v_mad_u64_u32(a: u32, b: u32, c: Words) -> (Words, bool) {
            add_words(Words { low: a.wrapping_mul(b), high: a.carrying_mul(b, 0).1 }, c)
        };
        v_mad_i64_i32(a: i32, b: i32, c: i64) -> (i64, bool) {
            // The flag is bit 64 of the sum.
            let product = i64::from(a) * i64::from(b);
            let sum = product.wrapping_add(c);
            (sum, (product & c | (product ^ c) & sum) < 0)
        };
        v_perm_b32(high: u32, low: u32, selectors: u32) -> u32 { permute_bytes(high, low, selectors) };
        v_xad_u32(a: u32, b: u32, c: u32) -> u32 { (a ^ b).wrapping_add(c) };
        v_lshl_add_u32(a: u32, shift: u32, c: u32) -> u32 { a.wrapping_shl(shift).wrapping_add(c) };
        v_add_lshl_u32(a: u32, b: u32, shift: u32) -> u32 { a.wrapping_add(b).wrapping_shl(shift) };
        v_add3_u32(a: u32, b: u32, c: u32) -> u32 { a.wrapping_add(b).wrapping_add(c) };
        v_lshl_or_b32(a: u32, shift: u32, c: u32) -> u32 { a.wrapping_shl(shift) | c };
        v_and_or_b32(a: u32, b: u32, c: u32) -> u32 { a & b | c };
        v_xor3_b32(a: u32, b: u32, c: u32) -> u32 { a ^ b ^ c };
        v_bitop3_b32(a: u32, b: u32, c: Words) -> u32 { look_up(a, b, c) } with { shape: TruthTable };
        v_or3_b32(a: u32, b: u32, c: u32) -> u32 { a | b | c };
        v_lshl_add_u64(a: Words, shift: u32, c: Words) -> Words { add_words(shift_left(a, shift & 7), c).0 }
            with { unshifted: Some(crate::execute::avx2::compile::<add_u64>()) };
        v_mul_lo_u32(a: u32, b: u32) -> u32 { a.wrapping_mul(b) };
        v_mul_hi_u32(a: u32, b: u32) -> u32 { a.carrying_mul(b, 0).1 };
        v_mul_hi_i32(a: i32, b: i32) -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 };
        v_bcnt_u32_b32(a: u32, b: u32) -> u32 { a.count_ones().wrapping_add(b) };
        v_mbcnt_lo_u32_b32(mask: u32, b: u32, lane: LaneNumber) -> u32 {
            (mask & !u32::MAX.unbounded_shl(lane.0)).count_ones().wrapping_add(b)
        };
        v_mbcnt_hi_u32_b32(mask: u32, b: u32, lane: LaneNumber) -> u32 {
            (mask & low_bits(lane.0.saturating_sub(32))).count_ones().wrapping_add(b)
        };
        v_lshlrev_b64(shift: u32, a: Words) -> Words { shift_left(a, shift & 63) };
        v_lshrrev_b64(shift: u32, a: Words) -> Words { shift_right(a, shift & 63) };
        v_ashrrev_i64(shift: u32, a: i64) -> i64 { a.wrapping_shr(shift) };
        v_accvgpr_read_b32(a: u32) -> u32 { a } with { shape: Accumulator { source: true, destination: false } };
        v_accvgpr_write_b32(a: u32) -> u32 { a } with { shape: Accumulator { source: false, destination: true } };
    },
    rows! { VectorOp::compact, compiled;
        v_bfrev_b32(a: u32) -> u32 { a.reverse_bits() };
        v_ffbl_b32(a: u32) -> u32 { first_one_from_right(a.into()) };
        v_ffbh_i32(a: i32) -> u32 { first_difference_from_sign(a) };
        v_mul_hi_i32_i24(a: i32, b: i32) -> i32 { ((i64::from(i24(a)) * i64::from(i24(b))) >> 32) as i32 };
        v_mul_hi_u32_u24(a: u32, b: u32) -> u32 { u24(a).carrying_mul(u24(b), 0).1 };
        v_sub_u16(a: u16, b: u16) -> u16 { a.wrapping_sub(b) } clamped { a.saturating_sub(b) };
        v_subrev_u16(a: u16, b: u16) -> u16 { b.wrapping_sub(a) } clamped { b.saturating_sub(a) };
        v_mul_lo_u16(a: u16, b: u16) -> u16 { a.wrapping_mul(b) };
        v_ashrrev_i16(shift: u16, a: i16) -> i16 { a >> (shift & 15) };
        v_max_u16(a: u16, b: u16) -> u16 { a.max(b) };
        v_max_i16(a: i16, b: i16) -> i16 { a.max(b) };
        v_min_u16(a: u16, b: u16) -> u16 { a.min(b) };
        v_min_i16(a: i16, b: i16) -> i16 { a.min(b) };
        v_not_b16(a: u16) -> u16 { !a };
        v_and_b16(a: u16, b: u16) -> u16 { a & b };
        v_or_b16(a: u16, b: u16) -> u16 { a | b };
        v_xor_b16(a: u16, b: u16) -> u16 { a ^ b };
        v_xnor_b32(a: u32, b: u32) -> u32 { !(a ^ b) };
        v_min3_i32(a: i32, b: i32, c: i32) -> i32 { a.min(b).min(c) };
        v_min3_u32(a: u32, b: u32, c: u32) -> u32 { a.min(b).min(c) };
        v_max3_i32(a: i32, b: i32, c: i32) -> i32 { a.max(b).max(c) };
        v_max3_u32(a: u32, b: u32, c: u32) -> u32 { a.max(b).max(c) };
        v_med3_i32(a: i32, b: i32, c: i32) -> i32 { median(a, b, c) };
        v_med3_u32(a: u32, b: u32, c: u32) -> u32 { median(a, b, c) };
        v_mad_legacy_u16(a: u16, b: u16, c: u16) -> u16 { a.wrapping_mul(b).wrapping_add(c) }
            clamped { clamped_mad_u16(a, b, c) };
        v_mad_legacy_i16(a: i16, b: i16, c: i16) -> i16 { a.wrapping_mul(b).wrapping_add(c) }
            clamped { clamped_mad_i16(a, b, c) };
        v_mad_u32_u16(a: u16, b: u16, c: u32) -> u32 { (u32::from(a) * u32::from(b)).wrapping_add(c) }
            clamped { (u32::from(a) * u32::from(b)).saturating_add(c) } with { shape: Halves };
        v_mad_i32_i16(a: i16, b: i16, c: i32) -> i32 { (i32::from(a) * i32::from(b)).wrapping_add(c) }
            clamped { (i32::from(a) * i32::from(b)).saturating_add(c) } with { shape: Halves };
        v_mad_u16(a: u16, b: u16, c: u16) -> u16 { a.wrapping_mul(b).wrapping_add(c) }
            clamped { clamped_mad_u16(a, b, c) } with { shape: Halves };
        v_mad_i16(a: i16, b: i16, c: i16) -> i16 { a.wrapping_mul(b).wrapping_add(c) }
            clamped { clamped_mad_i16(a, b, c) } with { shape: Halves };
        v_bfm_b32(width: u32, shift: u32) -> u32 { low_bits(width).wrapping_shl(shift) };
        v_add_i32(a: i32, b: i32) -> i32 { a.wrapping_add(b) } clamped { a.saturating_add(b) };
        v_sub_i32(a: i32, b: i32) -> i32 { a.wrapping_sub(b) } clamped { a.saturating_sub(b) };
        v_add_i16(a: i16, b: i16) -> i16 { a.wrapping_add(b) } clamped { a.saturating_add(b) } with { shape: Halves };
        v_sub_i16(a: i16, b: i16) -> i16 { a.wrapping_sub(b) } clamped { a.saturating_sub(b) } with { shape: Halves };
    },
    rows! { VectorOp::compact;
        v_nop(a: u32) -> u32 { a } with { shape: Bare, whole_wave: Some(nothing) };
        v_readfirstlane_b32(a: u32) -> u32 { a } with { shape: ToScalar, whole_wave: Some(lanes::read_first) };
        v_clrexcp(a: u32) -> u32 { a } with { shape: Bare, whole_wave: Some(nothing) };
        v_swap_b32(a: u32) -> u32 { a } with { shape: Swap, whole_wave: Some(lanes::swap) };
        v_bitop3_b16(a: u16, b: u16, c: Words) -> u16 { look_up(a.into(), b.into(), c) as u16 }
            with { shape: TruthTable };
        v_prng_b32(a: u32) -> u32 { crate::math::next_random(a) };
        v_lerp_u8(a: u32, b: u32, round: u32) -> u32 { average_bytes(a, b, round) };
        v_alignbyte_b32(high: u32, low: u32, bytes: u32) -> u32 {
            shift_right(Words { low, high }, 8 * (bytes & 3)).low
        } with { shape: Halves };
        v_alignbyte_b32_b16(high: u32, low: u32, bytes: u16) -> u32 {
            shift_right(Words { low, high }, 8 * u32::from(bytes & 3)).low
        };
        v_sad_u8(a: u32, b: u32, c: u32) -> u32 { byte_differences(a, b, false).wrapping_add(c) }
            clamped { byte_differences(a, b, false).saturating_add(c) };
        v_sad_hi_u8(a: u32, b: u32, c: u32) -> u32 { (byte_differences(a, b, false) << 16).wrapping_add(c) }
            clamped { (byte_differences(a, b, false) << 16).saturating_add(c) };
        v_sad_u16(a: u32, b: u32, c: u32) -> u32 { half_differences(a, b).wrapping_add(c) }
            clamped { half_differences(a, b).saturating_add(c) };
        v_sad_u32(a: u32, b: u32, c: u32) -> u32 { a.abs_diff(b).wrapping_add(c) }
            clamped { a.abs_diff(b).saturating_add(c) };
        v_msad_u8(a: u32, b: u32, c: u32) -> u32 { byte_differences(a, b, true).wrapping_add(c) }
            clamped { byte_differences(a, b, true).saturating_add(c) };
        v_qsad_pk_u16_u8(a: u64, b: u32, c: u64) -> u64 { sliding_differences(a, b, c, false) };
        v_mqsad_pk_u16_u8(a: u64, b: u32, c: u64) -> u64 { sliding_differences(a, b, c, true) };
        v_min3_i16(a: i16, b: i16, c: i16) -> i16 { a.min(b).min(c) } with { shape: Halves };
        v_min3_u16(a: u16, b: u16, c: u16) -> u16 { a.min(b).min(c) } with { shape: Halves };
        v_max3_i16(a: i16, b: i16, c: i16) -> i16 { a.max(b).max(c) } with { shape: Halves };
        v_max3_u16(a: u16, b: u16, c: u16) -> u16 { a.max(b).max(c) } with { shape: Halves };
        v_med3_i16(a: i16, b: i16, c: i16) -> i16 { median(a, b, c) } with { shape: Halves };
        v_med3_u16(a: u16, b: u16, c: u16) -> u16 { median(a, b, c) } with { shape: Halves };
        v_readlane_b32(a: u32, _: u32) -> u32 { a } with { shape: ToScalar, whole_wave: Some(lanes::read) };
        v_writelane_b32(a: u32, _: u32) -> u32 { a } with { whole_wave: Some(lanes::write) };
    },
];
