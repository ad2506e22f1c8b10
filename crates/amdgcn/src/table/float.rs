//! Vector floating-point arithmetic.
//!
//! Where the hardware approximates (reciprocals, roots, logarithms and so on), these rows round correctly, which is
//! within every stated error. The single-precision ones know no denormals, as on hardware.

use half::f16;

use crate::execute::instruction::Shape::{Accumulate, Halves, LiteralAddend, LiteralFactor};
use crate::execute::instruction::VectorOp;
use crate::math::Exact::{
    self, Difference, Fused, LegacyProduct, Product, Quotient, ReverseDifference, Scaled, Sum, Unfused,
};
use crate::math::{
    Float, SymbolicFloat, cos_of_turns, cube, div_fixup, div_fmas_f32, div_fmas_f64, div_scale, exp2, fma_f16,
    fraction, frexp, ldexp_f32, ldexp_f64, legacy_product, log2, max, median, min, sin_of_turns, to_f16,
    two_over_pi_segment, unfused, via_f64,
};

const UNFUSED: Option<Exact> = Some(Unfused { legacy: false });

/// Zero times anything is zero.
fn legacy_fma(a: f32, b: f32, c: f32) -> f32 {
    if a == 0.0 || b == 0.0 { c } else { a.mul_add(b, c) }
}

pub static ROWS: &[&[VectorOp]] = &[
    rows! { VectorOp::wide, compiled;
        v_trunc_f64(a: f64) -> f64 { a.trunc() };
        v_rndne_f64(a: f64) -> f64 { a.round_ties_even() };
        v_floor_f64(a: f64) -> f64 { a.floor() };
        v_fract_f32(a: f32) -> f32 { fraction(a, a.floor()) };
        v_trunc_f32(a: f32) -> f32 { a.trunc() };
        v_ceil_f32(a: f32) -> f32 { a.ceil() };
        v_rndne_f32(a: f32) -> f32 { a.round_ties_even() };
        v_floor_f32(a: f32) -> f32 { a.floor() };
        v_rcp_f32(a: f32) -> f32 { a.flushed().recip().flushed() };
        v_rcp_iflag_f32(a: f32) -> f32 { a.flushed().recip().flushed() } with { speculative: true };
        v_rsq_f32(a: f32) -> f32 { f64::from(a.flushed()).sqrt().recip() as f32 };
        v_rcp_f64(a: f64) -> f64 { a.recip() };
        v_rsq_f64(a: f64) -> f64 { a.sqrt().recip() } with { speculative: true };
        v_sqrt_f32(a: f32) -> f32 { a.flushed().sqrt() };
        v_exp_f32(a: f32) -> f32 { exp2(a).flushed() };
        v_log_f32(a: f32) -> f32 { log2(a.flushed()) };
        v_sin_f32(a: f32) -> f32 { sin_of_turns(a.into()) as f32 };
        v_cos_f32(a: f32) -> f32 { cos_of_turns(a.into()) as f32 };
        v_frexp_exp_i32_f32(a: f32) -> i32 { frexp(a).1 };
        v_frexp_mant_f32(a: f32) -> f32 { frexp(a).0 };
        v_add_f32(a: f32, b: f32) -> f32 { a + b } with { exact: Some(Sum) };
        v_sub_f32(a: f32, b: f32) -> f32 { a - b } with { exact: Some(Difference) };
        v_subrev_f32(a: f32, b: f32) -> f32 { b - a } with { exact: Some(ReverseDifference) };
        v_fmac_f64(a: f64, b: f64, c: f64) -> f64 { a.mul_add(b, c) } with { shape: Accumulate, exact: Some(Fused) };
        v_mul_f32(a: f32, b: f32) -> f32 { a * b } with { exact: Some(Product) };
        v_min_f32(a: f32, b: f32) -> f32 { min(a, b) };
        v_max_f32(a: f32, b: f32) -> f32 { max(a, b) };
        v_mac_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) } with { shape: Accumulate, exact: UNFUSED };
        v_fmamk_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
            with { shape: LiteralFactor, exact: Some(Fused) };
        v_fmaak_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
            with { shape: LiteralAddend, exact: Some(Fused) };
        v_fmac_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) } with { shape: Accumulate, exact: Some(Fused) };
        v_fma_f32(a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) } with { exact: Some(Fused) };
        v_fma_f64(a: f64, b: f64, c: f64) -> f64 { a.mul_add(b, c) } with { exact: Some(Fused) };
        v_min3_f32(a: f32, b: f32, c: f32) -> f32 { min(min(a, b), c) };
        v_max3_f32(a: f32, b: f32, c: f32) -> f32 { max(max(a, b), c) };
        v_div_fixup_f32(a: f32, b: f32, c: f32) -> f32 { div_fixup(a, b, c) };
        v_div_fixup_f64(a: f64, b: f64, c: f64) -> f64 { div_fixup(a, b, c) };
        v_div_scale_f32(a: f32, b: f32, c: f32) -> (f32, bool) { div_scale(a, b, c) } with { speculative: true };
        v_div_scale_f64(a: f64, b: f64, c: f64) -> (f64, bool) { div_scale(a, b, c) } with { speculative: true };
        v_div_fmas_f32(a: f32, b: f32, c: f32, vcc: bool) -> f32 { div_fmas_f32(a, b, c, vcc) }
            with { speculative: true, exact: Some(Quotient) };
        v_div_fmas_f64(a: f64, b: f64, c: f64, vcc: bool) -> f64 { div_fmas_f64(a, b, c, vcc) }
            with { speculative: true, exact: Some(Quotient) };
        v_add_f64(a: f64, b: f64) -> f64 { a + b } with { exact: Some(Sum) };
        v_mul_f64(a: f64, b: f64) -> f64 { a * b } with { exact: Some(Product) };
        v_min_f64(a: f64, b: f64) -> f64 { min(a, b) };
        v_max_f64(a: f64, b: f64) -> f64 { max(a, b) };
        v_ldexp_f64(a: f64, exponent: i32) -> f64 { ldexp_f64(a, exponent) } with { exact: Some(Scaled) };
        v_ldexp_f32(a: f32, exponent: i32) -> f32 { ldexp_f32(a, exponent) } with { exact: Some(Scaled) };
    },
    rows! { VectorOp::compact, compiled;
        v_ceil_f64(a: f64) -> f64 { a.ceil() };
        v_sqrt_f64(a: f64) -> f64 { a.sqrt() };
        v_frexp_exp_i32_f64(a: f64) -> i32 { frexp(a).1 };
        v_frexp_mant_f64(a: f64) -> f64 { frexp(a).0 };
        v_fract_f64(a: f64) -> f64 { fraction(a, a.floor()) };
        v_madmk_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) } with { shape: LiteralFactor, exact: UNFUSED };
        v_madak_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) } with { shape: LiteralAddend, exact: UNFUSED };
        v_mad_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) } with { exact: UNFUSED };
        v_med3_f32(a: f32, b: f32, c: f32) -> f32 { median(a, b, c) };
        v_add_f16(a: f16, b: f16) -> f16 { a + b } with { exact: Some(Sum) };
        v_sub_f16(a: f16, b: f16) -> f16 { a - b } with { exact: Some(Difference) };
        v_subrev_f16(a: f16, b: f16) -> f16 { b - a } with { exact: Some(ReverseDifference) };
        v_mul_f16(a: f16, b: f16) -> f16 { a * b } with { exact: Some(Product) };
        v_max_f16(a: f16, b: f16) -> f16 { max(a, b) };
        v_min_f16(a: f16, b: f16) -> f16 { min(a, b) };
        v_fma_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) } with { shape: Halves, exact: Some(Fused) };
        v_fma_legacy_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) } with { exact: Some(Fused) };
        v_fmac_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) } with { shape: Accumulate, exact: Some(Fused) };
        v_fmamk_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) }
            with { shape: LiteralFactor, exact: Some(Fused) };
        v_fmaak_f16(a: f16, b: f16, c: f16) -> f16 { fma_f16(a, b, c) }
            with { shape: LiteralAddend, exact: Some(Fused) };
        v_div_fixup_f16(a: f16, b: f16, c: f16) -> f16 { div_fixup(a, b, c) } with { shape: Halves };
    },
    rows! { VectorOp::compact;
        v_rcp_f16(a: f16) -> f16 { via_f64(a, f64::recip) };
        v_sqrt_f16(a: f16) -> f16 { via_f64(a, f64::sqrt) };
        v_rsq_f16(a: f16) -> f16 { via_f64(a, |a| a.sqrt().recip()) };
        v_log_f16(a: f16) -> f16 { via_f64(a, f64::log2) };
        v_exp_f16(a: f16) -> f16 { via_f64(a, f64::exp2) };
        v_frexp_mant_f16(a: f16) -> f16 { f16::from_f32(frexp(a.to_f32()).0) };
        v_frexp_exp_i16_f16(a: f16) -> i16 { frexp(a.to_f32()).1 as i16 };
        v_floor_f16(a: f16) -> f16 { via_f64(a, f64::floor) };
        v_ceil_f16(a: f16) -> f16 { via_f64(a, f64::ceil) };
        v_trunc_f16(a: f16) -> f16 { via_f64(a, f64::trunc) };
        v_rndne_f16(a: f16) -> f16 { via_f64(a, f64::round_ties_even) };
        v_fract_f16(a: f16) -> f16 { fraction(a, via_f64(a, f64::floor)) };
        v_sin_f16(a: f16) -> f16 { via_f64(a, sin_of_turns) };
        v_cos_f16(a: f16) -> f16 { via_f64(a, cos_of_turns) };
        v_exp_legacy_f32(a: f32) -> f32 { exp2(a).flushed() };
        v_log_legacy_f32(a: f32) -> f32 { log2(a.flushed()) };
        v_mac_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { shape: Accumulate, exact: UNFUSED };
        v_madmk_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { shape: LiteralFactor, exact: UNFUSED };
        v_madak_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { shape: LiteralAddend, exact: UNFUSED };
        v_ldexp_f16(a: f16, exponent: i16) -> f16 { to_f16(ldexp_f64(a.into(), exponent.into())) }
            with { exact: Some(Scaled) };
        v_mad_legacy_f32(a: f32, b: f32, c: f32) -> f32 {
            unfused(legacy_product(a.flushed(), b.flushed()), 1.0, c)
        } with { exact: Some(Unfused { legacy: true }) };
        v_cubeid_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[0] };
        v_cubesc_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[1] };
        v_cubetc_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[2] };
        v_cubema_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[3] };
        v_mad_legacy_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { exact: UNFUSED };
        v_div_fixup_legacy_f16(a: f16, b: f16, c: f16) -> f16 { div_fixup(a, b, c) };
        v_min3_f16(a: f16, b: f16, c: f16) -> f16 { min(min(a, b), c) } with { shape: Halves };
        v_max3_f16(a: f16, b: f16, c: f16) -> f16 { max(max(a, b), c) } with { shape: Halves };
        v_med3_f16(a: f16, b: f16, c: f16) -> f16 { median(a, b, c) } with { shape: Halves };
        v_mad_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) } with { shape: Halves, exact: UNFUSED };
        v_trig_preop_f64(a: f64, segment: u32) -> f64 { two_over_pi_segment(a, segment) };
        v_fma_legacy_f32(a: f32, b: f32, c: f32) -> f32 { legacy_fma(a, b, c) };
        v_fmac_legacy_f32(a: f32, b: f32, c: f32) -> f32 { legacy_fma(a, b, c) } with { shape: Accumulate };
        v_mul_legacy_f32(a: f32, b: f32) -> f32 { legacy_product(a, b) } with { exact: Some(LegacyProduct) };
    },
];
