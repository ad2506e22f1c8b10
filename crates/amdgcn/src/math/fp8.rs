//! CDNA 3's 8-bit floats, which have no infinity and no negative zero: that code is their only NaN.

use super::Float;

const NAN: u8 = 0x80;

/// An 8-bit format.
#[derive(Clone, Copy)]
pub struct Format {
    fraction_bits: i32,
    bias: i32,
}

pub const FP8: Format = Format { fraction_bits: 3, bias: 8 };
pub const BF8: Format = Format { fraction_bits: 2, bias: 16 };

impl Format {
    pub const fn largest(self) -> f32 {
        (((2 << self.fraction_bits) - 1) << ((0x7f >> self.fraction_bits) - self.bias - self.fraction_bits)) as f32
    }

    pub fn decode(self, code: u8) -> f32 {
        if code == NAN {
            return f32::NAN;
        }
        let size = i32::from(code & 0x7f);
        let exponent = (size >> self.fraction_bits).max(1);
        let units = size - ((exponent - 1) << self.fraction_bits);
        (units as f32 * f32::two_to(exponent - self.bias - self.fraction_bits)).with_sign(code & 0x80 != 0)
    }

    /// The nearest code, or NaN for what is too large.
    pub fn encode(self, value: f32) -> u8 {
        self.encode_with(value, f64::round_ties_even)
    }

    /// Rounds up with a probability that follows the bits that are dropped, which as many bits of `random` decide.
    pub fn encode_stochastic(self, value: f32, random: u32) -> u8 {
        let dropped = 23 - self.fraction_bits;
        let noise = f64::from(random & ((1 << dropped) - 1)) * f64::two_to(-dropped);
        self.encode_with(value, |units| (units + noise).floor())
    }

    fn encode_with(self, value: f32, round: impl Fn(f64) -> f64) -> u8 {
        if !value.is_finite() {
            return NAN;
        }
        let exponent = (value.biased_exponent() - f32::BIAS + self.bias).max(1);
        let units = round(f64::from(value.abs()) * f64::two_to(self.bias + self.fraction_bits - exponent));
        match ((exponent - 1) << self.fraction_bits) + units as i32 {
            0 => 0,
            size @ 1..0x80 => size as u8 | u8::from(value < 0.0) << 7,
            _ => NAN,
        }
    }
}
