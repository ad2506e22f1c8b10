//! Numbers, and how they are stored.

use half::{bf16, f16};
use lanedb_symbols::{Encoding, Type, TypeKind};

use crate::types::{Primitive, TypeExt};

/// A number apart from its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer. An `unsigned __int128` wraps.
    Integer(i128),
    /// A floating-point number, rounded if its format is wider.
    Float(f64),
}

impl Number {
    /// As an integer, towards zero.
    pub fn integer(self) -> i128 {
        match self {
            Number::Integer(value) => value,
            Number::Float(value) => value as i128,
        }
    }

    /// As a floating-point number.
    pub fn float(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }
}

/// How a scalar type stores a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    /// In two's complement. Booleans, characters, enumerations and pointers count too.
    Integer {
        /// In bytes, from 1 to 16.
        size: u8,
        /// Whether the top bit is a sign.
        signed: bool,
    },
    /// In floating point.
    Float(FloatFormat),
}

/// A floating-point format, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FloatFormat {
    /// `bfloat16`.
    Brain,
    /// IEEE binary16.
    Half,
    /// IEEE binary32.
    Single,
    /// IEEE binary64.
    Double,
    /// The x87's 80 bits.
    Extended,
    /// IEEE binary128.
    Quad,
}

/// A floating-point number taken apart, with nothing lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unpacked {
    /// Whether the sign bit is set.
    pub negative: bool,
    /// The rest.
    pub magnitude: Magnitude,
}

/// A floating-point number without its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Magnitude {
    /// The first number times two to the power of the second.
    Finite(u128, i32),
    /// Infinity.
    Infinite,
    /// Not a number, with this payload.
    Nan(u128),
}

impl FloatFormat {
    /// How many bits the exponent and the stored significand have.
    fn widths(self) -> (u32, u32) {
        match self {
            FloatFormat::Brain => (8, 7),
            FloatFormat::Half => (5, 10),
            FloatFormat::Single => (8, 23),
            FloatFormat::Double => (11, 52),
            FloatFormat::Extended => (15, 64),
            FloatFormat::Quad => (15, 112),
        }
    }

    /// Takes the number in `bytes` apart.
    pub fn unpack(self, bytes: &[u8]) -> Unpacked {
        let bits = little_endian(bytes);
        let (exponent_width, stored_width) = self.widths();
        // The x87 stores the leading 1 that the other formats imply.
        let fraction_width = stored_width - u32::from(self == FloatFormat::Extended);
        let stored = bits & ((1 << stored_width) - 1);
        let highest = (1 << exponent_width) - 1;
        let exponent = (bits >> stored_width) as i32 & highest;
        let scale = exponent.max(1) - highest / 2 - fraction_width as i32;
        let magnitude = match exponent {
            0 => Magnitude::Finite(stored, scale),
            _ if exponent < highest => Magnitude::Finite(stored | 1 << fraction_width, scale),
            _ if stored & ((1 << fraction_width) - 1) == 0 => Magnitude::Infinite,
            _ => Magnitude::Nan(stored),
        };
        Unpacked { negative: bits >> (exponent_width + stored_width) & 1 == 1, magnitude }
    }

    fn decode(self, bytes: &[u8]) -> f64 {
        match self {
            FloatFormat::Single => f32::from_bits(little_endian(bytes) as u32).into(),
            FloatFormat::Double => f64::from_bits(little_endian(bytes) as u64),
            _ => {
                let Unpacked { negative, magnitude } = self.unpack(bytes);
                let magnitude = match magnitude {
                    // In two steps, as the power alone may be out of range.
                    Magnitude::Finite(digits, scale) => {
                        digits as f64 * 2f64.powi(scale / 2) * 2f64.powi(scale - scale / 2)
                    }
                    Magnitude::Infinite => f64::INFINITY,
                    Magnitude::Nan(_) => f64::NAN,
                };
                if negative { -magnitude } else { magnitude }
            }
        }
    }

    fn encode(self, value: f64) -> u128 {
        match self {
            FloatFormat::Brain => bf16::from_f64(value).to_bits().into(),
            FloatFormat::Half => f16::from_f64(value).to_bits().into(),
            FloatFormat::Single => (value as f32).to_bits().into(),
            FloatFormat::Double => value.to_bits().into(),
            FloatFormat::Extended | FloatFormat::Quad => self.widen(value),
        }
    }

    fn widen(self, value: f64) -> u128 {
        let (exponent_width, stored_width) = self.widths();
        let leading_bit = stored_width - u32::from(self == FloatFormat::Extended);
        let highest = (1 << exponent_width) - 1;
        let (exponent, significand) = match FloatFormat::Double.unpack(&value.to_le_bytes()).magnitude {
            Magnitude::Finite(0, _) => (0, 0),
            Magnitude::Finite(digits, scale) => {
                (scale + digits.ilog2() as i32 + highest / 2, digits << (leading_bit - digits.ilog2()))
            }
            Magnitude::Infinite => (highest, 1 << leading_bit),
            Magnitude::Nan(_) => (highest, 3 << (leading_bit - 1)),
        };
        let sign = u128::from(value.is_sign_negative()) << exponent_width;
        (sign | exponent as u128) << stored_width | significand & ((1 << stored_width) - 1)
    }
}

impl Numeric {
    /// How `ty` stores its number, if it is one.
    pub fn of(ty: &Type) -> Option<Numeric> {
        let size = u8::try_from(ty.size()?).ok().filter(|size| (1..=16).contains(size))?;
        let signed = match ty.class() {
            TypeKind::Base(Encoding::Float) => return float_format(ty, size).map(Numeric::Float),
            TypeKind::Base(Encoding::BrainFloat) => return (size == 2).then_some(Numeric::Float(FloatFormat::Brain)),
            TypeKind::Base(Encoding::Complex) => return None,
            TypeKind::Base(encoding) => matches!(encoding, Encoding::Signed | Encoding::SignedChar),
            TypeKind::Enum { underlying, .. } => {
                matches!(underlying.class(), TypeKind::Base(Encoding::Signed | Encoding::SignedChar))
            }
            TypeKind::MemberPointer { .. } => true,
            TypeKind::Pointer { .. } | TypeKind::Reference { .. } | TypeKind::NullPointer => false,
            _ => return None,
        };
        Some(Numeric::Integer { size, signed })
    }

    /// The number in `bytes`.
    pub fn decode(self, bytes: &[u8]) -> Number {
        match self {
            Numeric::Integer { size, signed } => {
                Number::Integer(extend(little_endian(bytes), 8 * u32::from(size), signed))
            }
            Numeric::Float(format) => Number::Float(format.decode(bytes)),
        }
    }

    /// The bytes that store `number`, with zeros after them.
    pub(crate) fn encode(self, number: Number) -> [u8; 16] {
        match self {
            // As a compiled condition does it.
            Numeric::Integer { size: ..=8, signed: true } if let Number::Float(value) = number => {
                i128::from(value as i64).to_le_bytes()
            }
            Numeric::Integer { .. } => number.integer().to_le_bytes(),
            Numeric::Float(format) => format.encode(number.float()).to_le_bytes(),
        }
    }
}

fn float_format(ty: &Type, size: u8) -> Option<FloatFormat> {
    Some(match size {
        2 => FloatFormat::Half,
        4 => FloatFormat::Single,
        8 => FloatFormat::Double,
        16 if ty.stripped().name().is_some_and(|name| name.ends_with("128")) => FloatFormat::Quad,
        10 | 12 | 16 => FloatFormat::Extended,
        _ => return None,
    })
}

/// The type of each half of a complex number.
pub fn complex_part(ty: &Type) -> Option<Type> {
    match (ty.class(), ty.size()?) {
        (TypeKind::Base(Encoding::Complex), 8) => Some(Primitive::Float.ty()),
        (TypeKind::Base(Encoding::Complex), 16) => Some(Primitive::Double.ty()),
        (TypeKind::Base(Encoding::Complex), 32) => Some(Primitive::LongDouble.ty()),
        _ => None,
    }
}

/// The first 16 bytes or fewer, as an unsigned number.
pub fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().take(16).rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}

/// The low `bits` of `value` as a number.
pub(crate) fn extend(value: u128, bits: u32, signed: bool) -> i128 {
    let spare = 128 - bits.clamp(1, 128);
    if signed { (value << spare) as i128 >> spare } else { (value << spare >> spare) as i128 }
}
