//! Conversions. Like the hardware's, Rust's casts from floats saturate and turn NaN into 0.

use lanedb_jit::symbolic;

use half::{bf16, f16};

use crate::execute::instruction::Shape::{Accumulate, Halves};
use crate::execute::instruction::VectorOp;
use crate::math::Exact::{Float, Signed, Unsigned};
use crate::math::{quieted, to_f16_toward_zero};
use crate::rule::{self, BrainHalves};

fn pack(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

/// Adds to the bits that a stochastic rounding is about to drop.
fn with_noise(value: f32, noise: u32) -> f32 {
    if value.is_finite() { f32::from_bits(value.to_bits() + noise) } else { value }
}

fn signed_norm(value: f32) -> u16 {
    (f64::from(value.clamp(-1.0, 1.0)) * 32767.0).round_ties_even() as i16 as u16
}

fn unsigned_norm(value: f32) -> u16 {
    (f64::from(value.clamp(0.0, 1.0)) * 65535.0).round_ties_even() as u16
}

fn saturate_i16(value: i32) -> u16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as u16
}

fn insert_byte(value: f32, position: u32, into: u32) -> u32 {
    let mut bytes = into.to_le_bytes();
    bytes[position as usize & 3] = value.round_ties_even() as u8;
    u32::from_le_bytes(bytes)
}

/// `value as i32` for `value` in `low..=high`, and the nearer bound otherwise, in a form that becomes vector code.
#[symbolic]
#[inline(always)]
fn truncate(value: f64, low: f64, high: f64) -> u32 {
    let bounded = if value.is_nan() { 0.0 } else { value.clamp(low, high) };
    // Adding 1.5 * 2^52 leaves the integer in the low bits.
    (bounded.trunc() + 6_755_399_441_055_744.0).to_bits() as u32
}

pub static ROWS: &[&[VectorOp]] = &[
    rows! { VectorOp::wide, compiled;
        v_cvt_i32_f64(a: f64) -> u32 { truncate(a, i32::MIN.into(), i32::MAX.into()) };
        v_cvt_f64_i32(a: i32) -> f64 { a.into() };
        v_cvt_f32_i32(a: i32) -> f32 { a as f32 } with { exact: Some(Signed) };
        v_cvt_f32_u32(a: u32) -> f32 { a as f32 } with { exact: Some(Unsigned) };
        v_cvt_u32_f32(a: f32) -> u32 { truncate(a.into(), 0.0, u32::MAX.into()) };
        v_cvt_i32_f32(a: f32) -> u32 { truncate(a.into(), i32::MIN.into(), i32::MAX.into()) };
        v_cvt_f32_f64(a: f64) -> f32 { a as f32 } with { exact: Some(Float) };
        v_cvt_f64_f32(a: f32) -> f64 { a.into() };
        v_cvt_f32_ubyte0(a: u32) -> f32 { (a as u8).into() };
        v_cvt_f64_u32(a: u32) -> f64 { a.into() };
    },
    rows! { VectorOp::compact, compiled;
        v_cvt_f32_ubyte1(a: u32) -> f32 { ((a >> 8) as u8).into() };
        v_cvt_f32_ubyte2(a: u32) -> f32 { ((a >> 16) as u8).into() };
        v_cvt_f32_ubyte3(a: u32) -> f32 { ((a >> 24) as u8).into() };
        v_cvt_u32_f64(a: f64) -> u32 { truncate(a, 0.0, u32::MAX.into()) };
        v_cvt_i32_i16(a: i16) -> i32 { a.into() };
        v_cvt_u32_u16(a: u16) -> u32 { a.into() };
        v_cvt_f16_f32(a: f32) -> f16 { f16::from_f32(a) } with { exact: Some(Float) };
        v_cvt_f32_f16(a: f16) -> f32 { a.into() };
    },
    rows! { VectorOp::compact;
        v_cvt_rpi_i32_f32(a: f32) -> i32 { (f64::from(a) + 0.5).floor() as i32 };
        v_cvt_flr_i32_f32(a: f32) -> i32 { a.floor() as i32 };
        v_cvt_off_f32_i4(a: i32) -> f32 { (a << 28 >> 28) as f32 / 16.0 };
        v_cvt_f16_u16(a: u16) -> f16 { f16::from_f32(a.into()) } with { exact: Some(Unsigned) };
        v_cvt_f16_i16(a: i16) -> f16 { f16::from_f32(a.into()) } with { exact: Some(Signed) };
        v_cvt_u16_f16(a: f16) -> u16 { a.to_f32() as u16 };
        v_cvt_i16_f16(a: f16) -> i16 { a.to_f32() as i16 };
        v_cvt_norm_i16_f16(a: f16) -> u16 { signed_norm(a.into()) };
        v_cvt_norm_u16_f16(a: f16) -> u16 { unsigned_norm(a.into()) };
        v_sat_pk_u8_i16(a: i32) -> u16 { ((a << 16 >> 16).clamp(0, 255) | (a >> 16).clamp(0, 255) << 8) as u16 };
        v_cvt_pk_u8_f32(a: f32, position: u32, into: u32) -> u32 { insert_byte(a, position, into) };
        v_cvt_pkaccum_u8_f32(a: f32, position: u32, into: u32) -> u32 { insert_byte(a, position, into) }
            with { shape: Accumulate };
        v_cvt_pknorm_i16_f32(a: f32, b: f32) -> u32 { pack(signed_norm(a), signed_norm(b)) };
        v_cvt_pknorm_u16_f32(a: f32, b: f32) -> u32 { pack(unsigned_norm(a), unsigned_norm(b)) };
        v_cvt_pkrtz_f16_f32(a: f32, b: f32) -> rule::Halves {
            rule::Halves(to_f16_toward_zero(a), to_f16_toward_zero(b))
        };
        v_cvt_pk_u16_u32(a: u32, b: u32) -> u32 { a.min(0xffff) | b.min(0xffff) << 16 };
        v_cvt_pk_i16_i32(a: i32, b: i32) -> u32 { pack(saturate_i16(a), saturate_i16(b)) };
        v_cvt_pknorm_i16_f16(a: f16, b: f16) -> u32 { pack(signed_norm(a.into()), signed_norm(b.into())) }
            with { shape: Halves };
        v_cvt_pknorm_u16_f16(a: f16, b: f16) -> u32 { pack(unsigned_norm(a.into()), unsigned_norm(b.into())) }
            with { shape: Halves };
        v_pack_b32_f16(a: f16, b: f16) -> rule::Halves { rule::Halves(a, b) } with { shape: Halves };
        v_cvt_pk_i16_f32(a: f32, b: f32) -> u32 { pack(a as i16 as u16, b as i16 as u16) };
        v_cvt_pk_u16_f32(a: f32, b: f32) -> u32 { pack(a as u16, b as u16) };
        v_cvt_f32_bf16(a: bf16) -> f32 { a.into() };
        v_cvt_pk_f16_f32(a: f32, b: f32) -> rule::Halves { rule::Halves(f16::from_f32(a), f16::from_f32(b)) };
        v_cvt_pk_bf16_f32(a: f32, b: f32) -> BrainHalves { BrainHalves(bf16::from_f32(a), bf16::from_f32(b)) };
        v_cvt_sr_f16_f32(a: f32, random: u32) -> f16 { to_f16_toward_zero(with_noise(a, random >> 19)) }
            with { shape: Halves };
        v_cvt_sr_bf16_f32(a: f32, random: u32) -> bf16 {
            bf16::from_bits((with_noise(quieted(a), random >> 16).to_bits() >> 16) as u16)
        } with { shape: Halves };
        v_ashr_pk_i8_i32(a: i32, b: i32, shift: u32) -> u16 {
            u16::from_le_bytes([a, b].map(|value| value.wrapping_shr(shift).clamp(-128, 127) as u8))
        } with { shape: Halves };
        v_ashr_pk_u8_i32(a: i32, b: i32, shift: u32) -> u16 {
            u16::from_le_bytes([a, b].map(|value| value.wrapping_shr(shift).clamp(0, 255) as u8))
        } with { shape: Halves };
    },
];
