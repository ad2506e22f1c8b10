//! The three helpers around the Newton-Raphson steps that compilers emit for a division.

use super::Float;
use super::rounding::scaled_fma;

/// Scales `value`, which is the denominator or the numerator, so that the steps meet no denormal and no overflow.
/// The flag says that only one of the two is scaled, so that the quotient must be scaled back.
#[inline(always)]
pub fn div_scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let step = if F::BIAS > 127 { 128 } else { 64 };
    let (up, down) = (value * F::two_to(step), value * F::two_to(-step));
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

/// The last step, which undoes the scaling before it rounds.
#[inline(always)]
pub fn div_fmas_f32(a: f32, b: f32, quotient: f32, scaled: bool) -> f32 {
    let back = f64::two_to(if quotient.abs() >= 1.0 { 64 } else { -64 });
    let rescaled = (f64::from(a).mul_add(b.into(), quotient.into()) * back) as f32;
    if scaled { rescaled } else { a.mul_add(b, quotient) }
}

#[inline(always)]
pub fn div_fmas_f64(a: f64, b: f64, quotient: f64, scaled: bool) -> f64 {
    if scaled {
        scaled_fma(a, b, quotient, if quotient.abs() >= 1.0 { 128 } else { -128 })
    } else {
        a.mul_add(b, quotient)
    }
}

/// Gives the quotient its sign, and replaces it in the cases that the steps get wrong.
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
