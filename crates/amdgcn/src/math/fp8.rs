//! Floats of 8, 6 and 4 bits.

use super::Float;

/// Which codes are not numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// Negative zero's is NaN, and there is no infinity.
    NegativeZero,
    /// The greatest magnitude is NaN, and there is no infinity.
    Greatest,
    /// The greatest exponent is for infinity and NaN, as in IEEE 754.
    Ieee,
    None,
}

#[derive(Clone, Copy)]
pub struct Format {
    sign: u8,
    fraction_bits: i32,
    bias: i32,
    specials: Specials,
}

/// gfx942's.
pub const FP8: Format = Format { sign: 0x80, fraction_bits: 3, bias: 8, specials: Specials::NegativeZero };
pub const BF8: Format = Format { sign: 0x80, fraction_bits: 2, bias: 16, specials: Specials::NegativeZero };

/// The Open Compute Project's, which gfx950 and gfx12 have.
pub const E4M3: Format = Format { sign: 0x80, fraction_bits: 3, bias: 7, specials: Specials::Greatest };
pub const E5M2: Format = Format { sign: 0x80, fraction_bits: 2, bias: 15, specials: Specials::Ieee };
pub const E2M3: Format = Format { sign: 0x20, fraction_bits: 3, bias: 1, specials: Specials::None };
pub const E3M2: Format = Format { sign: 0x20, fraction_bits: 2, bias: 3, specials: Specials::None };
pub const E2M1: Format = Format { sign: 0x8, fraction_bits: 1, bias: 1, specials: Specials::None };

/// Only the exponent of a scale counts, and its greatest value is NaN.
pub fn scale_factor(scale: f32) -> f64 {
    if scale.is_finite() { f64::two_to(scale.biased_exponent() - f32::BIAS) } else { f64::NAN }
}

/// What `v_prng_b32` gives, which is also the random number for the next value of a packed conversion.
pub fn next_random(random: u32) -> u32 {
    random << 1 ^ if random >> 31 != 0 { 197 } else { 0 }
}

impl Format {
    /// The code of the largest number.
    fn largest(self) -> u8 {
        match self.specials {
            Specials::NegativeZero | Specials::None => self.sign - 1,
            Specials::Greatest => self.sign - 2,
            Specials::Ieee => self.sign - 1 - (1 << self.fraction_bits),
        }
    }

    /// Bits above the format's are ignored.
    pub fn decode(self, code: u8) -> f32 {
        let size = code & (self.sign - 1);
        let magnitude = match self.specials {
            Specials::NegativeZero if code == self.sign => return f32::NAN,
            Specials::Ieee if size == self.largest() + 1 => f32::INFINITY,
            _ if size > self.largest() => f32::NAN,
            _ => {
                let exponent = (i32::from(size) >> self.fraction_bits).max(1);
                let units = i32::from(size) - ((exponent - 1) << self.fraction_bits);
                units as f32 * f32::two_to(exponent - self.bias - self.fraction_bits)
            }
        };
        magnitude.with_sign(code & self.sign != 0)
    }

    /// The nearest code. What is too large becomes the largest number if it `saturates`, or else infinity or NaN.
    pub fn encode(self, value: f32, saturates: bool) -> u8 {
        self.encode_with(value, saturates, f64::round_ties_even)
    }

    /// Rounds up with a probability that follows the bits that are dropped, as the high bits of `random` decide.
    pub fn encode_stochastic(self, value: f32, random: u32, saturates: bool) -> u8 {
        let dropped = 23 - self.fraction_bits;
        let noise = f64::from(random >> (32 - dropped)) * f64::two_to(-dropped);
        self.encode_with(value, saturates, |units| (units + noise).floor())
    }

    fn encode_with(self, value: f32, saturates: bool, round: impl Fn(f64) -> f64) -> u8 {
        let sign = if value.is_negative() { self.sign } else { 0 };
        let exponent = (value.biased_exponent() - f32::BIAS + self.bias).max(1);
        let units = round(f64::from(value.abs()) * f64::two_to(self.bias + self.fraction_bits - exponent));
        let size = ((exponent - 1) << self.fraction_bits).saturating_add(units as i32);
        match self.specials {
            Specials::NegativeZero if value.is_nan() => self.sign,
            _ if value.is_nan() => sign | (self.sign - 1),
            Specials::NegativeZero if size == 0 => 0,
            _ if size <= self.largest().into() => sign | size as u8,
            specials if saturates || specials == Specials::None => sign | self.largest(),
            Specials::NegativeZero => self.sign,
            _ => sign | (self.largest() + 1),
        }
    }
}
