//! Arithmetic on several numbers in one register. A packed row says what happens to one half.

use half::{bf16, f16};

use super::integer::{clamped_i32, clamped_mad_i16, clamped_mad_u16};
use crate::execute::instruction::Shape::{Accumulate, Mixed, Packed, PackedAccumulate, PackedMove};
use crate::execute::instruction::VectorOp;
use crate::math::Exact::{Fused, Product, Sum};
use crate::math::{Float, field, field_signed, fma_f16, max, min, to_f16};
use crate::rule::Rule;
use crate::rule::{BrainHalves, Halves, Words};

impl VectorOp {
    const fn packed<R: Rule>(name: &'static str) -> VectorOp {
        VectorOp { shape: Packed, ..VectorOp::compact::<R>(name) }
    }
}

fn dot_halves(a: Halves, b: Halves, c: f32) -> f32 {
    (a.0.to_f64() * b.0.to_f64() + a.1.to_f64() * b.1.to_f64() + f64::from(c)) as f32
}

/// gfx90a's knows no denormals, whatever the mode.
fn dot_flushed(a: Halves, b: Halves, c: f32) -> f32 {
    let [a, b] = [a, b].map(|Halves(low, high)| Halves(low.flushed(), high.flushed()));
    dot_halves(a, b, c.flushed()).flushed()
}

/// The dot product of signed fields of `BITS` bits, plus `c`.
fn dot_signed<const BITS: u32>(a: u32, b: u32, c: i32) -> i64 {
    let part = |value: u32, index| field_signed(value.into(), index * BITS, BITS);
    (0..32 / BITS).map(|index| part(a, index) * part(b, index)).sum::<i64>() + i64::from(c)
}

fn dot_unsigned<const BITS: u32>(a: u32, b: u32, c: u32) -> u64 {
    let part = |value: u32, index| field(value.into(), index * BITS, BITS);
    (0..32 / BITS).map(|index| part(a, index) * part(b, index)).sum::<u64>() + u64::from(c)
}

fn dot_brain_halves(a: BrainHalves, b: BrainHalves, c: f32) -> f32 {
    (a.0.to_f64() * b.0.to_f64() + a.1.to_f64() * b.1.to_f64() + f64::from(c)) as f32
}

/// The same as [`dot_signed`], but only the operands that have a bit in `signed` are.
fn dot_mixed(bits: u32, signed: u8, operands: [u32; 2], c: i32) -> i64 {
    let part = |operand: usize, index: u32| match signed >> operand & 1 {
        0 => field(operands[operand].into(), index * bits, bits) as i64,
        _ => field_signed(operands[operand].into(), index * bits, bits),
    };
    (0..32 / bits).map(|index| part(0, index) * part(1, index)).sum::<i64>() + i64::from(c)
}

/// The instruction says which operands are signed, and the decoder adds that to the row's name.
macro_rules! mixed_dots {
    ($($name:ident $bits:literal $signed:literal,)*) => {
        rows! { VectorOp::compact; $(
            $name(a: u32, b: u32, c: i32) -> i32 { dot_mixed($bits, $signed, [a, b], c) as i32 }
                clamped { clamped_i32(dot_mixed($bits, $signed, [a, b], c)) };
        )* }
    };
}

fn clamped_u32(value: u64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

pub static ROWS: &[&[VectorOp]] = &[
    rows! { VectorOp::packed, compiled;
        v_pk_mad_i16(a: i16, b: i16, c: i16) -> i16 { a.wrapping_mul(b).wrapping_add(c) }
            clamped { clamped_mad_i16(a, b, c) };
        v_pk_mul_lo_u16(a: u16, b: u16) -> u16 { a.wrapping_mul(b) };
        v_pk_add_i16(a: i16, b: i16) -> i16 { a.wrapping_add(b) } clamped { a.saturating_add(b) };
        v_pk_sub_i16(a: i16, b: i16) -> i16 { a.wrapping_sub(b) } clamped { a.saturating_sub(b) };
        v_pk_lshlrev_b16(shift: u16, a: u16) -> u16 { a << (shift & 15) };
        v_pk_lshrrev_b16(shift: u16, a: u16) -> u16 { a >> (shift & 15) };
        v_pk_ashrrev_i16(shift: u16, a: i16) -> i16 { a >> (shift & 15) };
        v_pk_max_i16(a: i16, b: i16) -> i16 { a.max(b) };
        v_pk_min_i16(a: i16, b: i16) -> i16 { a.min(b) };
        v_pk_mad_u16(a: u16, b: u16, c: u16) -> u16 { a.wrapping_mul(b).wrapping_add(c) }
            clamped { clamped_mad_u16(a, b, c) };
        v_pk_add_u16(a: u16, b: u16) -> u16 { a.wrapping_add(b) } clamped { a.saturating_add(b) };
        v_pk_sub_u16(a: u16, b: u16) -> u16 { a.wrapping_sub(b) } clamped { a.saturating_sub(b) };
        v_pk_max_u16(a: u16, b: u16) -> u16 { a.max(b) };
        v_pk_min_u16(a: u16, b: u16) -> u16 { a.min(b) };
        v_pk_fma_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) } with { exact: Some(Fused) };
        v_pk_add_f16(a: f16, b: f16) -> f16 { a + b } with { exact: Some(Sum) };
        v_pk_mul_f16(a: f16, b: f16) -> f16 { a * b } with { exact: Some(Product) };
        v_pk_min_f16(a: f16, b: f16) -> f16 { min(a, b) };
        v_pk_max_f16(a: f16, b: f16) -> f16 { max(a, b) };
    },
    rows! { VectorOp::wide, compiled;
        v_fma_mix_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
            with { shape: Mixed { high: false }, exact: Some(Fused) };
        v_pk_fma_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) } with { shape: Packed, exact: Some(Fused) };
        v_pk_mul_f32(a: f32, b: f32) -> f32 { a * b } with { shape: Packed, exact: Some(Product) };
        v_pk_add_f32(a: f32, b: f32) -> f32 { a + b } with { shape: Packed, exact: Some(Sum) };
        v_pk_mov_b32(low: u32, high: u32) -> Words { Words { low, high } } with { shape: PackedMove };
    },
    rows! { VectorOp::compact, compiled;
        v_fma_mixlo_f16(a: f32, b: f32, c: f32) -> f16 { f16::from_f32(a.mul_add(b, c)) }
            with { shape: Mixed { high: false }, exact: Some(Fused) };
        v_fma_mixhi_f16(a: f32, b: f32, c: f32) -> f16 { f16::from_f32(a.mul_add(b, c)) }
            with { shape: Mixed { high: true }, exact: Some(Fused) };
    },
    rows! { VectorOp::compact;
        v_dot2_f32_f16(a: Halves, b: Halves, c: f32) -> f32 { dot_halves(a, b, c) };
        v_dot2_f32_f16_ftz(a: Halves, b: Halves, c: f32) -> f32 { dot_flushed(a, b, c) };
        v_dot2_i32_i16(a: u32, b: u32, c: i32) -> i32 { dot_signed::<16>(a, b, c) as i32 }
            clamped { clamped_i32(dot_signed::<16>(a, b, c)) };
        v_dot2_u32_u16(a: u32, b: u32, c: u32) -> u32 { dot_unsigned::<16>(a, b, c) as u32 }
            clamped { clamped_u32(dot_unsigned::<16>(a, b, c)) };
        v_dot4_i32_i8(a: u32, b: u32, c: i32) -> i32 { dot_signed::<8>(a, b, c) as i32 }
            clamped { clamped_i32(dot_signed::<8>(a, b, c)) };
        v_dot4_u32_u8(a: u32, b: u32, c: u32) -> u32 { dot_unsigned::<8>(a, b, c) as u32 }
            clamped { clamped_u32(dot_unsigned::<8>(a, b, c)) };
        v_dot8_i32_i4(a: u32, b: u32, c: i32) -> i32 { dot_signed::<4>(a, b, c) as i32 }
            clamped { clamped_i32(dot_signed::<4>(a, b, c)) };
        v_dot8_u32_u4(a: u32, b: u32, c: u32) -> u32 { dot_unsigned::<4>(a, b, c) as u32 }
            clamped { clamped_u32(dot_unsigned::<4>(a, b, c)) };
        v_dot2c_f32_f16(a: Halves, b: Halves, c: f32) -> f32 { dot_halves(a, b, c) } with { shape: Accumulate };
        v_dot2c_f32_f16_ftz(a: Halves, b: Halves, c: f32) -> f32 { dot_flushed(a, b, c) } with { shape: Accumulate };
        v_dot2c_i32_i16(a: u32, b: u32, c: i32) -> i32 { dot_signed::<16>(a, b, c) as i32 } with { shape: Accumulate };
        v_dot4c_i32_i8(a: u32, b: u32, c: i32) -> i32 { dot_signed::<8>(a, b, c) as i32 } with { shape: Accumulate };
        v_dot8c_i32_i4(a: u32, b: u32, c: i32) -> i32 { dot_signed::<4>(a, b, c) as i32 } with { shape: Accumulate };
        v_dot2_f32_bf16(a: BrainHalves, b: BrainHalves, c: f32) -> f32 { dot_brain_halves(a, b, c) };
        v_dot2c_f32_bf16(a: BrainHalves, b: BrainHalves, c: f32) -> f32 { dot_brain_halves(a, b, c) }
            with { shape: Accumulate };
        v_dot2_f16_f16(a: Halves, b: Halves, c: f16) -> f16 {
            to_f16(a.0.to_f64() * b.0.to_f64() + a.1.to_f64() * b.1.to_f64() + c.to_f64())
        };
        v_dot2_bf16_bf16(a: BrainHalves, b: BrainHalves, c: bf16) -> bf16 {
            bf16::from_f32(dot_brain_halves(a, b, c.into()))
        };
        v_pk_fmac_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) }
            with { shape: PackedAccumulate, exact: Some(Fused) };
    },
    mixed_dots! {
        v_dot4_i32_iu8 8 0, v_dot4_i32_iu8_1 8 1, v_dot4_i32_iu8_2 8 2, v_dot4_i32_iu8_3 8 3,
        v_dot8_i32_iu4 4 0, v_dot8_i32_iu4_1 4 1, v_dot8_i32_iu4_2 4 2, v_dot8_i32_iu4_3 4 3,
    },
];
