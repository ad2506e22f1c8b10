//! Rounding that the host's arithmetic can't do.

use half::f16;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::rule::Kind;

/// A mathematical operation on the operands `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exact {
    /// `a + b`
    Sum,
    /// `a - b`
    Difference,
    /// `b - a`
    ReverseDifference,
    /// `a * b`
    Product,
    /// `a * b + c`
    Fused,
    /// `a * 2^b`
    Scaled,
    /// `a`, a float.
    Float,
    /// `a`, a signed integer.
    Signed,
    /// `a`, an unsigned integer.
    Unsigned,
}

/// Rounds once. Going through the nearest `f32` would round twice, so that step keeps a sticky bit.
pub fn to_f16(value: f64) -> f16 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return f16::from_f32(nearest);
    }
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f16::from_f32(f32::from_bits(truncated | 1))
}

pub fn to_f16_toward_zero(value: f32) -> f16 {
    let nearest = f16::from_f32(value);
    f16::from_bits(nearest.to_bits() - u16::from(nearest.to_f32().abs() > value.abs()))
}

fn widen(bits: u64, kind: Kind) -> Quad {
    match kind {
        Kind::F16 => Half::from_bits((bits as u16).into()).convert(&mut false).value,
        Kind::F32 => Single::from_bits((bits as u32).into()).convert(&mut false).value,
        _ => Double::from_bits(bits.into()).convert(&mut false).value,
    }
}

fn narrow(value: Quad, kind: Kind, round: Round) -> u64 {
    fn to<F: Float>(value: Quad, round: Round) -> u64
    where
        Quad: FloatConvert<F>,
    {
        value.convert_r(round, &mut false).value.to_bits() as u64
    }
    match kind {
        Kind::F16 => to::<Half>(value, round),
        Kind::F32 => to::<Single>(value, round),
        _ => to::<Double>(value, round),
    }
}

/// `(a * b + c) * 2^exponent`, rounded to a double only at the end.
#[cold]
pub fn scaled_fma(a: f64, b: f64, c: f64, exponent: i32) -> f64 {
    let [a, b, c] = [a, b, c].map(|value| widen(value.to_bits(), Kind::F64));
    f64::from_bits(narrow(a.mul_add(b, c).value.scalbn(exponent), Kind::F64, Round::NearestTiesToEven))
}

/// The result of `operation` in one of the MODE register's directed roundings: 1 up, 2 down, 3 toward zero.
pub fn round_exactly(operation: Exact, operands: [u64; 3], source: Kind, result: Kind, mode: u32) -> u64 {
    let round = match mode {
        1 => Round::TowardPositive,
        2 => Round::TowardNegative,
        _ => Round::TowardZero,
    };
    let [a, b, c] = operands.map(|bits| widen(bits, source));
    // Rounding twice in one direction is the same as rounding once.
    let wide = match operation {
        Exact::Sum => a.add_r(b, round).value,
        Exact::Difference => a.sub_r(b, round).value,
        Exact::ReverseDifference => b.sub_r(a, round).value,
        Exact::Product => a.mul_r(b, round).value,
        Exact::Fused => a.mul_add_r(b, c, round).value,
        Exact::Scaled => a.scalbn((operands[1] as i32).clamp(-3000, 3000)),
        Exact::Float => a,
        Exact::Signed => Quad::from_i128((operands[0] as i32).into()).value,
        Exact::Unsigned => Quad::from_i128((operands[0] as u32).into()).value,
    };
    narrow(wide, result, round)
}
