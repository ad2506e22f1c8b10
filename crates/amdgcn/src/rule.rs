//! How a row's typed body meets the untyped bits in registers.

use std::cmp::Ordering;

use half::{bf16, f16};

/// The type of an operand or a result, as far as decoding and modifiers care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No operand.
    None,
    /// A bit a lane in a pair of scalar registers; for a scalar instruction, SCC.
    Flag,
    B16,
    B32,
    B64,
    /// Differs from `B64` in that a literal is sign-extended.
    I64,
    F16,
    /// Two halves in one register.
    F16x2,
    /// A brain float, which the MODE register has no effect on.
    Bf16,
    Bf16x2,
    F32,
    F64,
}

impl Kind {
    /// How many vector registers it takes.
    pub const fn rows(self) -> usize {
        match self {
            Kind::None | Kind::Flag => 0,
            Kind::B64 | Kind::I64 | Kind::F64 => 2,
            _ => 1,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Kind::F16 | Kind::F32 | Kind::F64)
    }

    pub const fn is_half(self) -> bool {
        matches!(self, Kind::B16 | Kind::F16 | Kind::Bf16)
    }

    /// The bits of its last register that modifiers negate.
    pub const fn sign_bits(self) -> u32 {
        match self {
            Kind::F16 | Kind::Bf16 => 1 << 15,
            Kind::F32 | Kind::F64 => 1 << 31,
            Kind::F16x2 | Kind::Bf16x2 => 1 << 15 | 1 << 31,
            _ => 0,
        }
    }
}

/// A type that a row's parameter can have.
pub trait Input: Copy {
    const KIND: Kind;

    /// The value in a lane whose operand holds `bits` and whose bit of the flag operand is `flag`.
    fn read(bits: u64, flag: bool, lane: u32) -> Self;
}

/// A type that a row can return: a value, a flag, or both.
pub trait Output: Copy {
    const KIND: Kind;
    const HAS_FLAG: bool;

    fn split(self) -> (u64, bool);
}

macro_rules! numbers {
    ($($type:ty: $kind:ident, $from:expr, $to:expr;)*) => {$(
        impl Input for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn read(bits: u64, _: bool, _: u32) -> $type {
                $from(bits as _)
            }
        }

        impl Output for $type {
            const KIND: Kind = Kind::$kind;
            const HAS_FLAG: bool = false;

            #[inline(always)]
            fn split(self) -> (u64, bool) {
                (u64::from($to(self)), false)
            }
        }
    )*};
}

numbers! {
    u16: B16, u16::to_le, u16::to_le;
    u32: B32, u32::to_le, u32::to_le;
    u64: B64, u64::to_le, u64::to_le;
    i16: B16, u16::cast_signed, i16::cast_unsigned;
    i32: B32, u32::cast_signed, i32::cast_unsigned;
    i64: I64, u64::cast_signed, i64::cast_unsigned;
    f16: F16, f16::from_bits, f16::to_bits;
    f32: F32, f32::from_bits, f32::to_bits;
    f64: F64, f64::from_bits, f64::to_bits;
    Halves: F16x2, Halves::from_bits, Halves::to_bits;
    bf16: Bf16, bf16::from_bits, bf16::to_bits;
    BrainHalves: Bf16x2, BrainHalves::from_bits, BrainHalves::to_bits;
    Words: B64, Words::from_bits, Words::to_bits;
}

/// Two 16-bit floats, low one first.
#[derive(Clone, Copy)]
pub struct Halves(pub f16, pub f16);

impl Halves {
    pub fn from_bits(bits: u32) -> Halves {
        Halves(f16::from_bits(bits as u16), f16::from_bits((bits >> 16) as u16))
    }

    pub fn to_bits(self) -> u32 {
        u32::from(self.0.to_bits()) | u32::from(self.1.to_bits()) << 16
    }
}

/// Two brain floats, low one first.
#[derive(Clone, Copy)]
pub struct BrainHalves(pub bf16, pub bf16);

impl BrainHalves {
    fn from_bits(bits: u32) -> BrainHalves {
        BrainHalves(bf16::from_bits(bits as u16), bf16::from_bits((bits >> 16) as u16))
    }

    fn to_bits(self) -> u32 {
        u32::from(self.0.to_bits()) | u32::from(self.1.to_bits()) << 16
    }
}

/// A 64-bit integer as the two registers that hold it. Arithmetic on these needs no shuffles between host lanes.
#[derive(Clone, Copy)]
pub struct Words<T = u32> {
    pub low: T,
    pub high: T,
}

impl Words {
    #[inline(always)]
    fn from_bits(bits: u64) -> Words {
        Words { low: bits as u32, high: (bits >> 32) as u32 }
    }

    #[inline(always)]
    fn to_bits(self) -> u64 {
        u64::from(self.low) | u64::from(self.high) << 32
    }
}

impl PartialEq for Words {
    #[inline(always)]
    fn eq(&self, other: &Words) -> bool {
        // The sum changes nothing, but keeps the optimizer from putting the halves back together.
        let (low, high) = (self.low ^ other.low, self.high ^ other.high);
        low.wrapping_add(high) | high == 0
    }
}

/// The operators are spelled out because they must not branch.
impl PartialOrd for Words {
    fn partial_cmp(&self, other: &Words) -> Option<Ordering> {
        Some(self.to_bits().cmp(&other.to_bits()))
    }

    #[inline(always)]
    fn lt(&self, other: &Words) -> bool {
        (self.high < other.high) | (self.high == other.high) & (self.low < other.low)
    }

    #[inline(always)]
    fn le(&self, other: &Words) -> bool {
        !other.lt(self)
    }

    #[inline(always)]
    fn gt(&self, other: &Words) -> bool {
        other.lt(self)
    }

    #[inline(always)]
    fn ge(&self, other: &Words) -> bool {
        !self.lt(other)
    }
}

/// A parameter that is the lane's own number, and no operand.
#[derive(Clone, Copy)]
pub struct LaneNumber<T = u32>(pub T);

impl Input for LaneNumber {
    const KIND: Kind = Kind::None;

    #[inline(always)]
    fn read(_: u64, _: bool, lane: u32) -> LaneNumber {
        LaneNumber(lane)
    }
}

/// A parameter that says whether the MODE register makes a conversion to 8 bits saturate, and is no operand.
#[derive(Clone, Copy)]
pub struct Saturates(pub bool);

impl Input for Saturates {
    const KIND: Kind = Kind::None;

    #[inline(always)]
    fn read(_: u64, flag: bool, _: u32) -> Saturates {
        Saturates(flag)
    }
}

impl Input for bool {
    const KIND: Kind = Kind::Flag;

    #[inline(always)]
    fn read(_: u64, flag: bool, _: u32) -> bool {
        flag
    }
}

impl Output for bool {
    const KIND: Kind = Kind::None;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Output> Output for (T, bool) {
    const KIND: Kind = T::KIND;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.split().0, self.1)
    }
}

/// A row's parameters, as a tuple. A fourth can't be an operand.
pub trait Inputs {
    const KINDS: [Kind; 3];
    const HAS_FLAG: bool;

    fn read(bits: [u64; 3], flag: bool, lane: u32) -> Self;
}

macro_rules! tuples {
    ($(($($type:ident $index:literal),*) $kinds:expr;)*) => {$(
        impl<$($type: Input),*> Inputs for ($($type,)*) {
            const KINDS: [Kind; 3] = $kinds;
            const HAS_FLAG: bool = $(matches!($type::KIND, Kind::Flag))||*;

            #[inline(always)]
            fn read(bits: [u64; 3], flag: bool, lane: u32) -> Self {
                ($($type::read(bits[$index], flag, lane),)*)
            }
        }
    )*};
}

tuples! {
    (A 0) [A::KIND, Kind::None, Kind::None];
    (A 0, B 1) [A::KIND, B::KIND, Kind::None];
    (A 0, B 1, C 2) [A::KIND, B::KIND, C::KIND];
    (A 0, B 1, C 2, D 2) [A::KIND, B::KIND, C::KIND];
}

/// A [`Rule`] as a function: see [`Rule::on_bits`].
pub type LaneRule = fn([u64; 3], bool, u32) -> (u64, bool);

/// What one lane does.
pub trait Rule {
    type In: Inputs;
    type Out: Output;

    fn apply(inputs: Self::In) -> Self::Out;

    /// The result's bits and flag, from the operands'.
    #[inline(always)]
    fn on_bits(bits: [u64; 3], flag: bool, lane: u32) -> (u64, bool) {
        Self::apply(Self::In::read(bits, flag, lane)).split()
    }
}
