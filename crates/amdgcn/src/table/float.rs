//! Vector floating-point arithmetic.
//!
//! Where the hardware approximates (reciprocals, roots, logarithms and so on), these rows round correctly, which is
//! within every stated error. The single-precision ones know no denormals, as on hardware.

use half::f16;

use super::Exact::{Difference, Fused, Product, ReverseDifference, Scaled, Sum};
use super::Shape::{Accumulate, Halves, LiteralAddend, LiteralFactor};
use super::math::{
    Float, cos_of_turns, cube, div_fixup, div_fmas_f32, div_fmas_f64, div_scale, fma_f16, fraction, frexp, ldexp_f32,
    ldexp_f64, legacy_product, max, median, min, sin_of_turns, to_f16, two_over_pi_segment, unfused, via_f64,
};
use super::{GFX90A, GFX942, VectorOp};

pub static ROWS: &[&[VectorOp]] = &[
    rows! { Vop1, VectorOp::wide;
        0x17 v_trunc_f64(a: f64) -> f64 { a.trunc() };
        0x19 v_rndne_f64(a: f64) -> f64 { a.round_ties_even() };
        0x1a v_floor_f64(a: f64) -> f64 { a.floor() };
        0x1b v_fract_f32(a: f32) -> f32 { fraction(a, a.floor()) };
        0x1c v_trunc_f32(a: f32) -> f32 { a.trunc() };
        0x1d v_ceil_f32(a: f32) -> f32 { a.ceil() };
        0x1e v_rndne_f32(a: f32) -> f32 { a.round_ties_even() };
        0x1f v_floor_f32(a: f32) -> f32 { a.floor() };
        0x22 v_rcp_f32(a: f32) -> f32 { a.flushed().recip().flushed() };
        0x23 v_rcp_iflag_f32(a: f32) -> f32 { a.flushed().recip().flushed() } with { speculative: true };
        0x24 v_rsq_f32(a: f32) -> f32 { f64::from(a.flushed()).sqrt().recip() as f32 };
        0x25 v_rcp_f64(a: f64) -> f64 { a.recip() };
        0x26 v_rsq_f64(a: f64) -> f64 { a.sqrt().recip() } with { speculative: true };
        0x27 v_sqrt_f32(a: f32) -> f32 { a.flushed().sqrt() };
        0x33 v_frexp_exp_i32_f32(a: f32) -> i32 { frexp(a).1 };
        0x34 v_frexp_mant_f32(a: f32) -> f32 { frexp(a).0 };
    },
    rows! { Vop1, VectorOp::compact;
        0x18 v_ceil_f64(a: f64) -> f64 { a.ceil() };
        0x20 v_exp_f32(a: f32) -> f32 { a.exp2().flushed() };
        0x21 v_log_f32(a: f32) -> f32 { a.flushed().log2() };
        0x28 v_sqrt_f64(a: f64) -> f64 { a.sqrt() };
        0x29 v_sin_f32(a: f32) -> f32 { sin_of_turns(a.into()) as f32 };
        0x2a v_cos_f32(a: f32) -> f32 { cos_of_turns(a.into()) as f32 };
        0x30 v_frexp_exp_i32_f64(a: f64) -> i32 { frexp(a).1 };
        0x31 v_frexp_mant_f64(a: f64) -> f64 { frexp(a).0 };
        0x32 v_fract_f64(a: f64) -> f64 { fraction(a, a.floor()) };
        0x3d v_rcp_f16(a: f16) -> f16 { via_f64(a, f64::recip) };
        0x3e v_sqrt_f16(a: f16) -> f16 { via_f64(a, f64::sqrt) };
        0x3f v_rsq_f16(a: f16) -> f16 { via_f64(a, |a| a.sqrt().recip()) };
        0x40 v_log_f16(a: f16) -> f16 { via_f64(a, f64::log2) };
        0x41 v_exp_f16(a: f16) -> f16 { via_f64(a, f64::exp2) };
        0x42 v_frexp_mant_f16(a: f16) -> f16 { f16::from_f32(frexp(a.to_f32()).0) };
        0x43 v_frexp_exp_i16_f16(a: f16) -> i16 { frexp(a.to_f32()).1 as i16 };
        0x44 v_floor_f16(a: f16) -> f16 { via_f64(a, f64::floor) };
        0x45 v_ceil_f16(a: f16) -> f16 { via_f64(a, f64::ceil) };
        0x46 v_trunc_f16(a: f16) -> f16 { via_f64(a, f64::trunc) };
        0x47 v_rndne_f16(a: f16) -> f16 { via_f64(a, f64::round_ties_even) };
        0x48 v_fract_f16(a: f16) -> f16 { fraction(a, via_f64(a, f64::floor)) };
        0x49 v_sin_f16(a: f16) -> f16 { via_f64(a, sin_of_turns) };
        0x4a v_cos_f16(a: f16) -> f16 { via_f64(a, cos_of_turns) };
        0x4b v_exp_legacy_f32(a: f32) -> f32 { a.exp2().flushed() };
        0x4c v_log_legacy_f32(a: f32) -> f32 { a.flushed().log2() };
    },
    rows! { Vop2, VectorOp::wide;
        0x01 v_add_f32(a: f32, b: f32) -> f32 { a + b } with { exact: Some(Sum) };
        0x02 v_sub_f32(a: f32, b: f32) -> f32 { a - b } with { exact: Some(Difference) };
        0x03 v_subrev_f32(a: f32, b: f32) -> f32 { b - a } with { exact: Some(ReverseDifference) };
        0x04 v_fmac_f64(a: f64, b: f64, c: f64) -> f64 { a.mul_add(b, c) }
            with { shape: Accumulate, exact: Some(Fused) };
        0x05 v_mul_f32(a: f32, b: f32) -> f32 { a * b } with { exact: Some(Product) };
        0x0a v_min_f32(a: f32, b: f32) -> f32 { min(a, b) };
        0x0b v_max_f32(a: f32, b: f32) -> f32 { max(a, b) };
        0x16 v_mac_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) } with { shape: Accumulate, only: GFX90A };
        0x17 v_fmamk_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
            with { shape: LiteralFactor, only: GFX942, exact: Some(Fused) };
        0x18 v_fmaak_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
            with { shape: LiteralAddend, only: GFX942, exact: Some(Fused) };
        0x3b v_fmac_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
            with { shape: Accumulate, exact: Some(Fused) };
    },
    rows! { Vop2, VectorOp::compact;
        0x17 v_madmk_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) }
            with { shape: LiteralFactor, only: GFX90A };
        0x18 v_madak_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) }
            with { shape: LiteralAddend, only: GFX90A };
        0x1f v_add_f16(a: f16, b: f16) -> f16 { a + b } with { exact: Some(Sum) };
        0x20 v_sub_f16(a: f16, b: f16) -> f16 { a - b } with { exact: Some(Difference) };
        0x21 v_subrev_f16(a: f16, b: f16) -> f16 { b - a } with { exact: Some(ReverseDifference) };
        0x22 v_mul_f16(a: f16, b: f16) -> f16 { a * b } with { exact: Some(Product) };
        0x23 v_mac_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { shape: Accumulate };
        0x24 v_madmk_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { shape: LiteralFactor };
        0x25 v_madak_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { shape: LiteralAddend };
        0x2d v_max_f16(a: f16, b: f16) -> f16 { max(a, b) };
        0x2e v_min_f16(a: f16, b: f16) -> f16 { min(a, b) };
        0x33 v_ldexp_f16(a: f16, exponent: i16) -> f16 { to_f16(ldexp_f64(a.into(), exponent.into())) };
    },
    rows! { Vop3, VectorOp::wide;
        0x1cb v_fma_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) } with { exact: Some(Fused) };
        0x1cc v_fma_f64(a: f64, b: f64, c: f64) -> f64 { a.mul_add(b, c) } with { exact: Some(Fused) };
        0x1d0 v_min3_f32(a: f32, b: f32, c: f32) -> f32 { min(min(a, b), c) };
        0x1d3 v_max3_f32(a: f32, b: f32, c: f32) -> f32 { max(max(a, b), c) };
        0x1de v_div_fixup_f32(a: f32, b: f32, c: f32) -> f32 { div_fixup(a, b, c) };
        0x1df v_div_fixup_f64(a: f64, b: f64, c: f64) -> f64 { div_fixup(a, b, c) };
        0x1e0 v_div_scale_f32(a: f32, b: f32, c: f32) -> (f32, bool) { div_scale(a, b, c) } with { speculative: true };
        0x1e1 v_div_scale_f64(a: f64, b: f64, c: f64) -> (f64, bool) { div_scale(a, b, c) } with { speculative: true };
        0x1e2 v_div_fmas_f32(a: f32, b: f32, c: f32, vcc: bool) -> f32 { div_fmas_f32(a, b, c, vcc) }
            with { speculative: true };
        0x1e3 v_div_fmas_f64(a: f64, b: f64, c: f64, vcc: bool) -> f64 { div_fmas_f64(a, b, c, vcc) }
            with { speculative: true };
        0x280 v_add_f64(a: f64, b: f64) -> f64 { a + b } with { exact: Some(Sum) };
        0x281 v_mul_f64(a: f64, b: f64) -> f64 { a * b } with { exact: Some(Product) };
        0x282 v_min_f64(a: f64, b: f64) -> f64 { min(a, b) };
        0x283 v_max_f64(a: f64, b: f64) -> f64 { max(a, b) };
        0x284 v_ldexp_f64(a: f64, exponent: i32) -> f64 { ldexp_f64(a, exponent) } with { exact: Some(Scaled) };
        0x288 v_ldexp_f32(a: f32, exponent: i32) -> f32 { ldexp_f32(a, exponent) } with { exact: Some(Scaled) };
    },
    rows! { Vop3, VectorOp::compact;
        0x1c0 v_mad_legacy_f32(a: f32, b: f32, c: f32) -> f32 {
            unfused(legacy_product(a.flushed(), b.flushed()), 1.0, c)
        } with { only: GFX90A };
        0x1c1 v_mad_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) } with { only: GFX90A };
        0x1c4 v_cubeid_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[0] };
        0x1c5 v_cubesc_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[1] };
        0x1c6 v_cubetc_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[2] };
        0x1c7 v_cubema_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[3] };
        0x1d6 v_med3_f32(a: f32, b: f32, c: f32) -> f32 { median(a, b, c) };
        0x1ea v_mad_legacy_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) };
        0x1ee v_fma_legacy_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) } with { exact: Some(Fused) };
        0x1ef v_div_fixup_legacy_f16(a: f16, b: f16, c: f16) -> f16 { div_fixup(a, b, c) };
        0x1f4 v_min3_f16(a: f16, b: f16, c: f16) -> f16 { min(min(a, b), c) } with { shape: Halves };
        0x1f7 v_max3_f16(a: f16, b: f16, c: f16) -> f16 { max(max(a, b), c) } with { shape: Halves };
        0x1fa v_med3_f16(a: f16, b: f16, c: f16) -> f16 { median(a, b, c) } with { shape: Halves };
        0x203 v_mad_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { shape: Halves };
        0x206 v_fma_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) } with { shape: Halves, exact: Some(Fused) };
        0x207 v_div_fixup_f16(a: f16, b: f16, c: f16) -> f16 { div_fixup(a, b, c) } with { shape: Halves };
        0x292 v_trig_preop_f64(a: f64, segment: u32) -> f64 { two_over_pi_segment(a, segment) };
        0x2a1 v_mul_legacy_f32(a: f32, b: f32) -> f32 { legacy_product(a, b) };
    },
];
