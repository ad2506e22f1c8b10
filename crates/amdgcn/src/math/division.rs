//! The three helpers around the Newton-Raphson steps that compilers emit for a division.

use lanedb_jit::symbolic;

use super::rounding::scaled_fma;
use super::{Float, SymbolicFloat};

/// Scales `value`, which is the denominator or the numerator, so that the steps meet no denormal and no overflow.
/// The flag says that only one of the two is scaled, so that the quotient must be scaled back.
#[symbolic]
#[inline(always)]
pub fn div_scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let (up, down) = (value * F::two_to(step::<F>()), value * F::two_to(-step::<F>()));
    let huge_quotient = numerator.biased_exponent() - denominator.biased_exponent() >= (F::BIAS + 1) / 4 * 3;
    let tiny_quotient = (numerator / denominator).magnitude() < F::SMALLEST_NORMAL;
    let tiny_reciprocal = denominator.magnitude() > F::two_to(F::BIAS - 1);
    let tiny_numerator = numerator.biased_exponent() <= F::FRACTION_BITS as i32 + 1;
    let only = |which: F, scaled: F| (if value == which { scaled } else { value }, true);

    if (numerator == F::ZERO) | (denominator == F::ZERO) {
        (F::INFINITY.quiet(), false)
    } else if huge_quotient {
        only(denominator, up)
    } else if denominator.biased_exponent() == 0 {
        (up, false)
    } else if tiny_reciprocal {
        if tiny_quotient { only(denominator, down) } else { (down, false) }
    } else if tiny_quotient {
        only(numerator, up)
    } else {
        (if tiny_numerator { up } else { value }, false)
    }
}

/// The last step, which undoes the scaling. A denormal result must not be rounded twice, so it takes a wider format.
#[symbolic]
#[inline(always)]
pub fn div_fmas_f32(a: f32, b: f32, quotient: f32, scaled: bool) -> f32 {
    let result = a.mul_add(b, quotient) * f32::two_to(step_back(quotient, scaled));
    let denormal = (f64::from(a).mul_add(b.into(), quotient.into()) * f64::two_to(step_back(quotient, scaled))) as f32;
    if scaled & (result.abs() <= f32::MIN_POSITIVE) { denormal } else { result }
}

#[symbolic]
#[inline(always)]
pub fn div_fmas_f64(a: f64, b: f64, quotient: f64, scaled: bool) -> f64 {
    let result = a.mul_add(b, quotient) * f64::two_to(step_back(quotient, scaled));
    if scaled && result.abs() <= f64::MIN_POSITIVE {
        scaled_fma(a, b, quotient, step_back(quotient, scaled))
    } else {
        result
    }
}

/// The power of two by which operands are scaled.
#[symbolic]
const fn step<F: Float>() -> i32 {
    if F::BIAS > 127 { 128 } else { 64 }
}

#[symbolic]
#[inline(always)]
pub(super) fn step_back<F: Float>(quotient: F, scaled: bool) -> i32 {
    i32::from(scaled) * if quotient.magnitude() >= F::ONE { step::<F>() } else { -step::<F>() }
}

/// Gives the quotient its sign, and replaces it in the cases that the steps get wrong.
#[symbolic]
#[inline(always)]
pub fn div_fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (below, above) = (denominator.magnitude(), numerator.magnitude());
    let underflows = above.biased_exponent() - below.biased_exponent() < -(F::BIAS + F::FRACTION_BITS as i32);
    let size = if (below == F::ZERO) | (above == F::INFINITY) {
        F::INFINITY
    } else if (below == F::INFINITY) | (above == F::ZERO) | underflows {
        F::ZERO
    } else if quotient.is_nan() {
        F::INFINITY
    } else {
        quotient
    };
    if numerator.is_nan() {
        numerator.quiet()
    } else if denominator.is_nan() {
        denominator.quiet()
    } else if (above == below) & ((below == F::ZERO) | (below == F::INFINITY)) {
        -F::INFINITY.quiet()
    } else {
        size.with_sign(denominator.is_negative() != numerator.is_negative())
    }
}
