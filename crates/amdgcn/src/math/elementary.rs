//! Powers of two, logarithms and sines, as series with no branch or table, so that they become vector code. They are
//! summed in double precision, to an error of about 1e-13, which nearly always rounds to the nearest single.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use lanedb_jit::symbolic;

use super::{Float, SymbolicFloat, frexp};

/// `a + b x + c x^2 + d x^3`.
#[symbolic]
#[inline(always)]
fn cubic(x: f64, a: f64, b: f64, c: f64, d: f64) -> f64 {
    d.mul_add(x, c).mul_add(x, b).mul_add(x, a)
}

#[symbolic]
#[inline(always)]
pub fn exp2(value: f32) -> f32 {
    let bounded = value.clamp(-200.0, 200.0);
    let whole = bounded.round_ties_even();
    let x = f64::from(bounded - whole) * LN_2;
    let tail = cubic(x, 1.0 / 5_040.0, 1.0 / 40_320.0, 1.0 / 362_880.0, 1.0 / 3_628_800.0).mul_add(x, 1.0 / 720.0);
    let sum = cubic(x, 1.0, 1.0, 0.5, cubic(x, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, tail));
    // Adding 1.5 * 2^23 leaves the integer in the low bits.
    (sum * f64::two_to(((whole + 12_582_912.0).to_bits() as i16).into())) as f32
}

#[symbolic]
#[inline(always)]
pub fn log2(value: f32) -> f32 {
    let (mantissa, exponent) = frexp(value);
    let is_low = mantissa < FRAC_1_SQRT_2 as f32;
    let near_one = f64::from(if is_low { mantissa + mantissa } else { mantissa });
    // The logarithm is twice the inverse hyperbolic tangent of this.
    let x = (near_one - 1.0) / (near_one + 1.0);
    let tail = cubic(x * x, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0).mul_add(x * x, 1.0 / 7.0);
    let sum = cubic(x * x, 1.0, 1.0 / 3.0, 1.0 / 5.0, tail);
    let result = (x * sum).mul_add(2.0 * LOG2_E, f64::from(exponent - i32::from(is_low))) as f32;
    let special = if value < 0.0 { f32::NAN } else { value + value };
    if value == 0.0 {
        f32::NEG_INFINITY
    } else if (value > 0.0) & value.is_finite() {
        result
    } else {
        special
    }
}

/// For a quarter of a turn at most, either way.
#[symbolic]
#[inline(always)]
fn sin_near_zero(turns: f64) -> f64 {
    let x = turns * TAU;
    let square = x * x;
    let last = 1.0 / 355_687_428_096_000.0;
    let tail = cubic(square, 1.0 / 6_227_020_800.0, -1.0 / 1_307_674_368_000.0, last, -last / 342.0);
    let middle = cubic(square, -1.0 / 5_040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0, tail);
    x * cubic(square, 1.0, -1.0 / 6.0, 1.0 / 120.0, middle)
}

/// The sine of an angle that is given in whole circles.
#[symbolic]
#[inline(always)]
pub fn sin_of_turns(turns: f64) -> f64 {
    let part = turns - turns.round_ties_even();
    let mirrored = 0.5.with_sign(part < 0.0) - part;
    if turns == 0.0 { turns } else { sin_near_zero(if part.abs() > 0.25 { mirrored } else { part }) }
}

#[symbolic]
#[inline(always)]
pub fn cos_of_turns(turns: f64) -> f64 {
    sin_near_zero(0.25 - (turns - turns.round_ties_even()).abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Singles of every size and both signs.
    fn sample() -> impl Iterator<Item = f32> {
        let edges = [0.0, -0.0, 1.0, 0.5, 127.0, 128.0, -126.0, f32::INFINITY, f32::NEG_INFINITY];
        (0..=u32::MAX).step_by(9_973).map(f32::from_bits).chain(edges)
    }

    fn assert_rounded(name: &str, input: f32, ours: f32, exact: f64) {
        let step = f64::from(ours.abs().next_up() - ours.abs());
        let is_near = (f64::from(ours) - exact).abs() <= 0.501 * step + 1e-15 * f64::from(u8::from(name == "cos"));
        assert!(ours == exact as f32 || ours.is_nan() && exact.is_nan() || is_near, "{name}({input}) is {ours}");
    }

    #[test]
    fn each_is_the_nearest_single_or_all_but() {
        for input in sample() {
            let wide = f64::from(input);
            assert_rounded("exp2", input, exp2(input), wide.exp2());
            assert_rounded("log2", input, log2(input), wide.log2());
            let angle = (wide - wide.round()) * TAU;
            assert_rounded("cos", input, cos_of_turns(wide) as f32, angle.cos());
            let sine = if (2.0 * wide).fract() == 0.0 { 0.0 } else { angle.sin() };
            assert_rounded("sin", input, sin_of_turns(wide) as f32, sine);
        }
    }
}
