//! Rounding that the host's arithmetic can't do.

use half::f16;
use lanedb_jit::symbolic;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::SymbolicFloat;
use super::division::step_back;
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
    /// `a * b`, where zero times anything is zero.
    LegacyProduct,
    /// `a * b + c`, with each of the two steps rounded and no denormals. With `legacy`, the product is as above.
    Unfused { legacy: bool },
    /// `a * b + c`, scaled back if the flag is set: the last step of a division.
    Quotient,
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
#[symbolic]
pub fn to_f16(value: f64) -> f16 {
    let nearest = value as f32;
    let truncated = nearest.to_bits().wrapping_sub(u32::from(f64::from(nearest).abs() > value.abs()));
    let is_exact = f64::from(nearest) == value || !nearest.is_finite();
    f16::from_f32(if is_exact { nearest } else { f32::from_bits(truncated | 1) })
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

/// The twin of [`scaled_fma()`]. Compiled code leaves the few lanes that need it to the interpreter.
pub mod scaled_fma {
    use lanedb_jit::Symbol;

    pub fn symbolic(_: Symbol<f64>, _: Symbol<f64>, _: Symbol<f64>, _: Symbol<i32>) -> Symbol<f64> {
        Symbol::unknown()
    }
}

/// The result of `operation` in one of the MODE register's directed roundings: 1 up, 2 down, 3 toward zero.
pub fn round_exactly(operation: Exact, operands: [u64; 3], flag: bool, [source, result]: [Kind; 2], mode: u32) -> u64 {
    let round = match mode {
        1 => Round::TowardPositive,
        2 => Round::TowardNegative,
        _ => Round::TowardZero,
    };
    let [a, b, c] = operands.map(|bits| widen(bits, source));
    let signed = |bits: u64| if source.is_half() { (bits as i16).into() } else { bits as i32 };
    let unsigned = |bits: u64| if source.is_half() { (bits as u16).into() } else { bits as u32 };
    // Rounding twice in one direction is the same as rounding once.
    let wide = match operation {
        Exact::Sum => a.add_r(b, round).value,
        Exact::Difference => a.sub_r(b, round).value,
        Exact::ReverseDifference => b.sub_r(a, round).value,
        Exact::LegacyProduct if a.is_zero() || b.is_zero() => Quad::ZERO,
        Exact::Product | Exact::LegacyProduct => a.mul_r(b, round).value,
        Exact::Fused => a.mul_add_r(b, c, round).value,
        Exact::Unfused { legacy } => {
            let step = |operation, operands: [u64; 3]| {
                let operands = operands.map(|bits| flush(bits, source));
                flush(round_exactly(operation, operands, false, [source, result], mode), result)
            };
            let product = step(if legacy { Exact::LegacyProduct } else { Exact::Product }, operands);
            return step(Exact::Sum, [product, operands[2], 0]);
        }
        Exact::Quotient => a.mul_add_r(b, c, round).value.scalbn(match source {
            Kind::F32 => step_back(f32::from_bits(operands[2] as u32), flag),
            _ => step_back(f64::from_bits(operands[2]), flag),
        }),
        Exact::Scaled => a.scalbn(signed(operands[1]).clamp(-3000, 3000)),
        Exact::Float => a,
        Exact::Signed => Quad::from_i128(signed(operands[0]).into()).value,
        Exact::Unsigned => Quad::from_i128(unsigned(operands[0]).into()).value,
    };
    narrow(wide, result, round)
}

/// Turns a denormal float into a zero of the same sign.
#[inline(always)]
pub fn flush(bits: u64, kind: Kind) -> u64 {
    match kind {
        Kind::F16 => flush_field(bits, 0x7c00),
        Kind::F16x2 => flush_halves(bits, 0x7c00),
        Kind::F32 => flush_field(bits, 0x7f80_0000),
        Kind::F64 => flush_field(bits, 0x7ff << 52),
        _ => bits,
    }
}

/// The same for a format whose sign is the bit above the given `exponent` field.
#[inline(always)]
fn flush_field(bits: u64, exponent: u64) -> u64 {
    if bits & exponent == 0 { bits & exponent.next_power_of_two() } else { bits }
}

/// The same for two floats of 16 bits.
#[inline(always)]
pub fn flush_halves(bits: u64, exponent: u64) -> u64 {
    flush_field(bits & 0xffff, exponent) | flush_field(bits & 0xffff_0000, exponent << 16)
}
