//! The arithmetic behind rows that is too long for a row.

mod division;
mod elementary;
mod fp8;
mod reduction;
mod rounding;
mod symbolic;

use std::ops::{Add, Div, Mul, Neg, Sub};

use lanedb_jit::symbolic;

use half::f16;

pub use self::division::{div_fixup, div_fmas_f32, div_fmas_f64, div_scale};
pub use self::elementary::{cos_of_turns, exp2, log2, sin_of_turns};
pub use self::fp8::{BF8, E2M1, E2M3, E3M2, E4M3, E5M2, FP8, Format, next_random, scale_factor};
pub use self::reduction::two_over_pi_segment;
pub use self::rounding::{Exact, flush, flush_halves, round_exactly, to_f16, to_f16_toward_zero};
pub use self::symbolic::SymbolicFloat;

/// `width` bits of `value` from `offset` up.
#[symbolic]
pub fn field(value: u64, offset: u32, width: u32) -> u64 {
    value >> offset & !u64::MAX.unbounded_shl(width)
}

/// The same as [`field`], sign-extended.
#[symbolic]
pub fn field_signed(value: i64, offset: u32, width: u32) -> i64 {
    let unused = 64u32.saturating_sub(width);
    (value >> offset).unbounded_shl(unused).unbounded_shr(unused)
}

#[symbolic]
pub fn first_one_from_right(bits: u64) -> u32 {
    if bits == 0 { u32::MAX } else { bits.trailing_zeros() }
}

#[symbolic]
pub fn first_one_from_left(bits: u64) -> u32 {
    if bits == 0 { u32::MAX } else { bits.leading_zeros() }
}

#[symbolic]
pub fn first_difference_from_sign(value: i32) -> u32 {
    first_one_from_left(u64::from((value ^ value >> 31) as u32) << 32)
}

/// An IEEE 754 binary format.
pub trait Float:
    Copy
    + PartialOrd
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    const FRACTION_BITS: u32;
    const BIAS: i32;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const SMALLEST_NORMAL: Self;

    fn is_nan(self) -> bool;
    fn is_negative(self) -> bool;
    fn is_signalling(self) -> bool;
    fn quiet(self) -> Self;
    fn magnitude(self) -> Self;
    fn with_sign(self, negative: bool) -> Self;
    fn bit_or(self, other: Self) -> Self;
    fn bit_and(self, other: Self) -> Self;
    /// The exponent as it is stored: 0 for zero and denormals.
    fn biased_exponent(self) -> i32;
    fn with_biased_exponent(self, exponent: i32) -> Self;

    /// A power of two in the range of normal numbers.
    #[inline(always)]
    fn two_to(exponent: i32) -> Self {
        Self::ONE.with_biased_exponent(exponent + Self::BIAS)
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.magnitude() < Self::INFINITY
    }

    /// Zero, if it is denormal.
    #[inline(always)]
    fn flushed(self) -> Self {
        if self.biased_exponent() == 0 { Self::ZERO.with_sign(self.is_negative()) } else { self }
    }
}

macro_rules! floats {
    ($($type:ty: $bits:ty, $fraction:literal, $bias:literal;)*) => {$(
        impl Float for $type {
            const FRACTION_BITS: u32 = $fraction;
            const BIAS: i32 = $bias;
            const ZERO: $type = <$type>::from_bits(0);
            const ONE: $type = <$type>::from_bits($bias << $fraction);
            const INFINITY: $type = <$type>::INFINITY;
            const SMALLEST_NORMAL: $type = <$type>::MIN_POSITIVE;

            #[inline(always)]
            fn is_nan(self) -> bool {
                <$type>::is_nan(self)
            }

            #[inline(always)]
            fn is_negative(self) -> bool {
                self.is_sign_negative()
            }

            #[inline(always)]
            fn is_signalling(self) -> bool {
                self.is_nan() & (self.to_bits() & 1 << ($fraction - 1) == 0)
            }

            #[inline(always)]
            fn quiet(self) -> $type {
                <$type>::from_bits(self.to_bits() | 1 << ($fraction - 1))
            }

            #[inline(always)]
            fn magnitude(self) -> $type {
                <$type>::from_bits(self.to_bits() & <$bits>::MAX >> 1)
            }

            #[inline(always)]
            fn with_sign(self, negative: bool) -> $type {
                if negative { -self.magnitude() } else { self.magnitude() }
            }

            #[inline(always)]
            fn bit_or(self, other: $type) -> $type {
                <$type>::from_bits(self.to_bits() | other.to_bits())
            }

            #[inline(always)]
            fn bit_and(self, other: $type) -> $type {
                <$type>::from_bits(self.to_bits() & other.to_bits())
            }

            #[inline(always)]
            fn biased_exponent(self) -> i32 {
                (self.magnitude().to_bits() >> $fraction) as i32
            }

            #[inline(always)]
            fn with_biased_exponent(self, exponent: i32) -> $type {
                <$type>::from_bits(self.to_bits() & !<$type>::INFINITY.to_bits() | (exponent as $bits) << $fraction)
            }
        }
    )*};
}

floats! {
    f16: u16, 10, 15;
    f32: u32, 23, 127;
    f64: u64, 52, 1023;
}

/// A signalling NaN wins and a quiet one loses, as in the IEEE mode that compute kernels run in.
#[symbolic]
#[inline(always)]
fn unless_nan<F: Float>(a: F, b: F, ordered: F) -> F {
    let number = if a.is_nan() { b } else { ordered };
    let number = if b.is_nan() { a } else { number };
    let number = if b.is_signalling() { b.quiet() } else { number };
    if a.is_signalling() { a.quiet() } else { number }
}

#[symbolic]
#[inline(always)]
pub fn min<F: Float>(a: F, b: F) -> F {
    // Of two zeros, the negative one.
    let smaller = if a < b { a } else { b };
    unless_nan(a, b, if a == b { a.bit_or(b) } else { smaller })
}

#[symbolic]
#[inline(always)]
pub fn max<F: Float>(a: F, b: F) -> F {
    let larger = if a > b { a } else { b };
    unless_nan(a, b, if a == b { a.bit_and(b) } else { larger })
}

/// IEEE 754's `minimumNumber`, in which any NaN loses to a number.
#[symbolic]
#[inline(always)]
pub fn min_number<F: Float>(a: F, b: F) -> F {
    min(quieted(a), quieted(b))
}

#[symbolic]
#[inline(always)]
pub fn max_number<F: Float>(a: F, b: F) -> F {
    max(quieted(a), quieted(b))
}

#[symbolic]
#[inline(always)]
pub fn quieted<F: Float>(value: F) -> F {
    if value.is_nan() { value.quiet() } else { value }
}

/// IEEE 754's `minimum`, in which any NaN wins.
pub fn minimum<F: Float>(a: F, b: F) -> F {
    [a, b].into_iter().find(|value| value.is_nan()).map_or(min(a, b), F::quiet)
}

pub fn maximum<F: Float>(a: F, b: F) -> F {
    [a, b].into_iter().find(|value| value.is_nan()).map_or(max(a, b), F::quiet)
}

#[symbolic]
#[inline(always)]
pub fn median<F: Float>(a: F, b: F, c: F) -> F {
    if a.is_nan() | b.is_nan() | c.is_nan() { min(min(a, b), c) } else { max(min(a, b), min(max(a, b), c)) }
}

/// `value - floor`, kept below 1.
#[symbolic]
#[inline(always)]
pub fn fraction<F: Float>(value: F, floor: F) -> F {
    let below_one = F::ONE - F::two_to(-(F::FRACTION_BITS as i32)) / F::two_to(1);
    if value - floor > below_one { below_one } else { value - floor }
}

/// C's `frexp`, with an exponent of 0 for what is not finite.
#[symbolic]
#[inline(always)]
pub fn frexp<F: Float>(value: F) -> (F, i32) {
    let lift = if value.biased_exponent() == 0 { F::FRACTION_BITS as i32 } else { 0 };
    let normal = value * F::two_to(lift);
    if value == F::ZERO || !value.is_finite() {
        (value, 0)
    } else {
        (normal.with_biased_exponent(F::BIAS - 1), normal.biased_exponent() - (F::BIAS - 1) - lift)
    }
}

#[symbolic]
#[inline(always)]
pub fn ldexp_f32(value: f32, exponent: i32) -> f32 {
    (f64::from(value) * f64::two_to(exponent.clamp(-400, 400))) as f32
}

#[symbolic]
#[inline(always)]
pub fn ldexp_f64(value: f64, exponent: i32) -> f64 {
    // Both factors are normal, and only the second product can round.
    let (mantissa, own) = frexp(value);
    let total = (own + exponent.clamp(-3000, 3000)).clamp(-1100, 1100);
    mantissa * f64::two_to(total >> 1) * f64::two_to(total - (total >> 1))
}

/// Whether `value` is in one of the `classes`: from bit 0, signalling and quiet NaN, then negative infinity, normal,
/// denormal and zero, then the positive ones in the opposite order.
#[symbolic]
#[inline(always)]
pub fn is_in_class<F: Float>(value: F, classes: u32) -> bool {
    let size = value.magnitude();
    let rank = u32::from(size > F::ZERO) + u32::from(size >= F::SMALLEST_NORMAL) + u32::from(size == F::INFINITY);
    let number = if value.is_negative() { 5 - rank } else { 6 + rank };
    let class = if value.is_nan() { u32::from(!value.is_signalling()) } else { number };
    classes >> class & 1 != 0
}

/// A product in which zero times anything is zero, as Direct3D 9 had it.
pub fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// A multiplication and an addition that round separately and know no denormals.
#[symbolic]
#[inline(always)]
pub fn unfused<F: Float>(a: F, b: F, c: F) -> F {
    ((a.flushed() * b.flushed()).flushed() + c.flushed()).flushed()
}

#[symbolic]
pub fn fma_f16(a: f16, b: f16, c: f16) -> f16 {
    to_f16(f64::from(a.to_f32() * b.to_f32()) + c.to_f64())
}

/// A function of a half, computed in double precision.
pub fn via_f64(value: f16, function: fn(f64) -> f64) -> f16 {
    to_f16(function(value.to_f64()))
}

/// The face of a cube map that a direction points at, the two coordinates on it, and twice the major axis.
pub fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}
