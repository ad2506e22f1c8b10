//! Numbers whose operations add to the graph. Each method means what the primitive's of the same name does.

use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use crate::Number;
use crate::graph::{self, Condition, Float, Graph, Integer, Relation, Value, Width};
use crate::number::Kind;

/// A `T` in each lane of the [`Trace`](crate::Trace) that this thread is building.
#[derive(Clone, Copy)]
pub struct Symbol<T>(pub(crate) Value, PhantomData<T>);

/// What an `if` can choose between.
pub trait Choose {
    /// `then` in the lanes where the condition holds, and `otherwise` in the others.
    fn choose(condition: Symbol<bool>, then: Self, otherwise: Self) -> Self;
}

/// The operators that Rust allows to give only a `bool`.
#[allow(missing_docs, reason = "they are those of `PartialOrd` and `PartialEq`")]
pub trait Compare: Copy {
    fn eq(self, other: &Self) -> Symbol<bool>;
    fn lt(self, other: &Self) -> Symbol<bool>;
    fn le(self, other: &Self) -> Symbol<bool>;

    fn ne(self, other: &Self) -> Symbol<bool> {
        !self.eq(other)
    }

    fn gt(self, other: &Self) -> Symbol<bool> {
        other.lt(&self)
    }

    fn ge(self, other: &Self) -> Symbol<bool> {
        other.le(&self)
    }
}

impl Symbol<bool> {
    /// An `if`.
    pub fn select<C: Choose>(self, then: C, otherwise: C) -> C {
        C::choose(self, then, otherwise)
    }
}

#[allow(missing_docs, clippy::should_implement_trait, reason = "they mirror the primitives' methods, for any type")]
impl<T: Number> Symbol<T> {
    const WIDTH: Width = if T::SIZE == 64 { Width::Double } else { Width::Single };

    pub(crate) fn build(action: impl FnOnce(&mut Graph) -> Value) -> Self {
        Symbol(graph::with(action), PhantomData)
    }

    fn raw(bits: u64) -> Self {
        Self::build(|graph| graph.constant(bits))
    }

    fn retyped<U>(self) -> Symbol<U> {
        Symbol(self.0, PhantomData)
    }

    pub fn constant(value: T) -> Self {
        Self::raw(value.to_graph())
    }

    /// What can't be compiled. If it is the first side of an `if`, the lanes that choose it leave the trace.
    pub fn unknown() -> Self {
        Self::build(Graph::unknown)
    }

    /// Whether it is computed from something [unknown](Symbol::unknown).
    pub fn is_unknown(self) -> bool {
        graph::with(|graph| graph.is_unknown(self.0))
    }

    /// Whether it is known to be the same in all lanes.
    pub fn is_uniform(self) -> bool {
        graph::with(|graph| graph.is_scalar(self.0))
    }

    /// Its bits, if it is a constant.
    pub fn known(self) -> Option<u64> {
        graph::with(|graph| graph.as_constant(self.0))
    }

    /// The value in the lowest of some bits.
    pub fn from_word(bits: Symbol<u64>) -> Self {
        if T::SIZE == 64 { bits.retyped() } else { Self::build(|graph| graph.low(bits.0)).extended() }
    }

    /// Its bits, with zeros above them.
    pub fn to_word(self) -> Symbol<u64> {
        self.retyped::<T::Bits>().extended().retyped()
    }

    /// Makes the bits above a narrow integer what they should be.
    fn extended(self) -> Self {
        let unused = Symbol::<u32>::constant(32u32.saturating_sub(T::SIZE));
        match T::KIND {
            _ if T::SIZE >= 32 => self,
            Kind::Signed => self.integer(Integer::ShiftLeft, unused).integer(Integer::ShiftRightSigned, unused),
            _ => self.integer(Integer::And, Self::raw((1 << T::SIZE) - 1)),
        }
    }

    fn integer<U>(self, op: Integer, other: Symbol<U>) -> Self {
        Self::build(|graph| graph.integer(op, Self::WIDTH, self.0, other.0))
    }

    fn float<U: Number>(op: Float, operands: &[Self]) -> Symbol<U> {
        if T::SIZE == 16 {
            // A single has so many more digits that rounding twice gives the same half, except in a fused operation.
            let singles: Vec<Symbol<f32>> = operands.iter().map(|operand| operand.cast()).collect();
            return match op {
                Float::MultiplyAdd => Symbol::unknown(),
                Float::Compare(_) => Symbol::float(op, &singles),
                _ => Symbol::<f32>::float::<f32>(op, &singles).cast(),
            };
        }
        let operands: Vec<Value> = operands.iter().map(|operand| operand.0).collect();
        Symbol::build(|graph| graph.float(op, Self::WIDTH, &operands))
    }

    fn arithmetic(self, integer: Integer, float: Float, other: Self) -> Self {
        if T::KIND == Kind::Float {
            Self::float(float, &[self, other])
        } else {
            self.integer(integer, other).extended()
        }
    }

    /// Only constants that aren't negative can be divided.
    fn quotient(self, divisor: Self) -> Self {
        let known = |value: Self| value.known().filter(|bits| bits >> (T::SIZE - 1) == 0);
        known(self).zip(known(divisor)).and_then(|(a, b)| a.checked_div(b)).map_or_else(Self::unknown, Self::raw)
    }

    fn compare(self, relation: Relation, other: Self) -> Symbol<bool> {
        Symbol::build(|graph| graph.compare(Condition::new(relation, false), Self::WIDTH, self.0, other.0))
    }

    /// `as`, but for conversions from floats to integers, from 64-bit integers to floats, and to halves from all
    /// but singles, which are unknown.
    pub fn cast<U: Number>(self) -> Symbol<U> {
        let width = Symbol::<U>::WIDTH;
        match (T::KIND, U::KIND) {
            (Kind::Truth, _) => self.retyped::<bool>().select(Symbol::<u32>::raw(1), Symbol::raw(0)).cast(),
            (Kind::Float, Kind::Float) if T::SIZE == U::SIZE => self.retyped(),
            (Kind::Float, Kind::Float) if T::SIZE == 16 => {
                Symbol::<f32>::build(|graph| graph.convert_half(self.0, false)).cast()
            }
            (Kind::Float, Kind::Float) if T::SIZE == 32 && U::SIZE == 16 => {
                Symbol::build(|graph| graph.convert_half(self.0, true))
            }
            (_, Kind::Float) if U::SIZE == 16 => Symbol::unknown(),
            (Kind::Float, Kind::Float) => Symbol::build(|graph| graph.change_precision(self.0, width)),
            (Kind::Float, _) => Symbol::unknown(),
            (_, Kind::Float) if T::SIZE == 64 => Symbol::unknown(),
            (kind, Kind::Float) => Symbol::build(|graph| graph.integer_to_float(self.0, kind == Kind::Signed, width)),
            (Kind::Signed, _) if T::SIZE < 64 && U::SIZE == 64 => {
                let sign = self.integer(Integer::ShiftRightSigned, Self::raw(31));
                Symbol::build(|graph| graph.join(self.0, sign.0))
            }
            _ => Symbol::from_word(self.retyped()),
        }
    }

    pub fn into<U: Number>(self) -> Symbol<U> {
        self.cast()
    }

    pub fn from<U: Number>(value: Symbol<U>) -> Self {
        value.cast()
    }

    pub fn to_bits(self) -> Symbol<T::Bits> {
        Symbol::from_word(self.to_word())
    }

    pub fn from_bits(bits: Symbol<T::Bits>) -> Self {
        Self::from_word(bits.to_word())
    }

    pub fn wrapping_add(self, other: Self) -> Self {
        self + other
    }

    pub fn wrapping_sub(self, other: Self) -> Self {
        self - other
    }

    pub fn wrapping_mul(self, other: Self) -> Self {
        self * other
    }

    pub fn wrapping_neg(self) -> Self {
        -self
    }

    pub fn wrapping_abs(self) -> Self {
        self.lt(&Self::raw(0)).select(-self, self)
    }

    pub fn wrapping_shl(self, amount: Symbol<u32>) -> Self {
        self << amount
    }

    pub fn wrapping_shr(self, amount: Symbol<u32>) -> Self {
        self >> amount
    }

    pub fn unbounded_shl(self, amount: Symbol<u32>) -> Self {
        self.integer(Integer::ShiftLeft, amount).extended()
    }

    pub fn unbounded_shr(self, amount: Symbol<u32>) -> Self {
        self.integer(if T::KIND == Kind::Signed { Integer::ShiftRightSigned } else { Integer::ShiftRight }, amount)
    }

    pub fn overflowing_add(self, other: Self) -> (Self, Symbol<bool>) {
        let sum = self + other;
        (sum, sum.lt(&self) ^ other.lt(&Self::raw(0)))
    }

    pub fn overflowing_sub(self, other: Self) -> (Self, Symbol<bool>) {
        let difference = self - other;
        (difference, difference.gt(&self) ^ other.lt(&Self::raw(0)))
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        if T::KIND == Kind::Unsigned { self.max(other) - other } else { Self::unknown() }
    }

    pub fn min(self, other: Self) -> Self {
        if T::KIND == Kind::Float { Self::unknown() } else { other.lt(&self).select(other, self) }
    }

    pub fn max(self, other: Self) -> Self {
        if T::KIND == Kind::Float { Self::unknown() } else { self.lt(&other).select(other, self) }
    }

    pub fn clamp(self, low: Self, high: Self) -> Self {
        self.lt(&low).select(low, self.gt(&high).select(high, self))
    }

    pub fn count_ones(self) -> Symbol<u32> {
        let [low, high] = self.to_word().split().map(|word| {
            let constant = Symbol::<u32>::constant;
            let twos = word - (word >> constant(1) & constant(0x5555_5555));
            let fours = (twos & constant(0x3333_3333)) + (twos >> constant(2) & constant(0x3333_3333));
            (((fours + (fours >> constant(4))) & constant(0x0f0f_0f0f)) * constant(0x0101_0101)) >> constant(24)
        });
        low + high
    }

    pub fn count_zeros(self) -> Symbol<u32> {
        (!self).count_ones()
    }

    pub fn trailing_zeros(self) -> Symbol<u32> {
        (!self & (self - Self::raw(1))).count_ones()
    }

    pub fn leading_zeros(self) -> Symbol<u32> {
        let smear = |bits: Symbol<T::Bits>, step| bits | bits >> Symbol::constant(1u32 << step);
        (0..T::SIZE.ilog2()).fold(self.to_bits(), smear).count_zeros()
    }

    pub fn reverse_bits(self) -> Self {
        let swap = |bits: Symbol<T::Bits>, step: u32| {
            let distance = Symbol::constant(1u32 << step);
            let lower = Symbol::raw((u64::MAX >> (64 - T::SIZE)) / ((1 << (1 << step)) + 1));
            (bits & lower) << distance | bits >> distance & lower
        };
        Self::from_bits((0..T::SIZE.ilog2()).fold(self.to_bits(), swap))
    }

    pub fn abs(self) -> Self {
        if T::KIND == Kind::Float { self & Self::raw((1 << (T::SIZE - 1)) - 1) } else { self.wrapping_abs() }
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::float(Float::MultiplyAdd, &[self, factor, addend])
    }

    pub fn recip(self) -> Self {
        Symbol::constant(1).cast() / self
    }

    pub fn sqrt(self) -> Self {
        Self::float(Float::SquareRoot, &[self])
    }

    pub fn round_ties_even(self) -> Self {
        Self::float(Float::Round(0), &[self])
    }

    pub fn floor(self) -> Self {
        Self::float(Float::Round(1), &[self])
    }

    pub fn ceil(self) -> Self {
        Self::float(Float::Round(2), &[self])
    }

    pub fn trunc(self) -> Self {
        Self::float(Float::Round(3), &[self])
    }

    pub fn is_nan(self) -> Symbol<bool> {
        self.ne(&self)
    }
}

#[allow(missing_docs, reason = "they mirror the methods of `u32`")]
impl Symbol<u32> {
    pub fn carrying_add(self, other: Self, carry: Symbol<bool>) -> (Self, Symbol<bool>) {
        let [low, high] = (self.to_word() + other.to_word() + carry.cast()).split();
        (low, high.ne(&Self::raw(0)))
    }

    pub fn borrowing_sub(self, other: Self, borrow: Symbol<bool>) -> (Self, Symbol<bool>) {
        let [low, high] = (self.to_word() - other.to_word() - borrow.cast()).split();
        (low, high.ne(&Self::raw(0)))
    }

    pub fn carrying_mul(self, other: Self, carry: Self) -> (Self, Self) {
        (self.to_word() * other.to_word() + carry.to_word()).split().into()
    }
}

#[allow(missing_docs, reason = "they mirror the methods of `f16`")]
impl Symbol<half::f16> {
    pub fn from_f32(value: Symbol<f32>) -> Self {
        value.cast()
    }

    pub fn to_f32(self) -> Symbol<f32> {
        self.cast()
    }

    pub fn to_f64(self) -> Symbol<f64> {
        self.cast()
    }
}

impl Symbol<u64> {
    /// Its low word and its high word.
    pub fn split(self) -> [Symbol<u32>; 2] {
        graph::with(|graph| graph.split(self.0)).map(|word| Symbol(word, PhantomData))
    }

    /// The opposite of [`Symbol::split`].
    pub fn join([low, high]: [Symbol<u32>; 2]) -> Self {
        Self::build(|graph| graph.join(low.0, high.0))
    }
}

impl<T: Number> Default for Symbol<T> {
    fn default() -> Self {
        Self::raw(0)
    }
}

impl<T: Number> Choose for Symbol<T> {
    fn choose(condition: Symbol<bool>, then: Self, otherwise: Self) -> Self {
        if T::KIND == Kind::Truth && !(condition.is_uniform() && then.is_uniform() && otherwise.is_uniform()) {
            return (condition & then.retyped() | !condition & otherwise.retyped()).retyped();
        }
        Self::build(|graph| graph.select(condition.0, then.0, otherwise.0))
    }
}

impl<A: Choose, B: Choose> Choose for (A, B) {
    fn choose(condition: Symbol<bool>, then: Self, otherwise: Self) -> Self {
        (condition.select(then.0, otherwise.0), condition.select(then.1, otherwise.1))
    }
}

impl<T: Number> Compare for Symbol<T> {
    fn eq(self, other: &Self) -> Symbol<bool> {
        match T::KIND {
            Kind::Float => Self::float(Float::Compare(0), &[self, *other]),
            Kind::Truth => (!(self ^ *other)).retyped(),
            _ => self.compare(Relation::Equal, *other),
        }
    }

    fn lt(self, other: &Self) -> Symbol<bool> {
        match T::KIND {
            Kind::Float => Self::float(Float::Compare(1), &[self, *other]),
            Kind::Truth => (!self & *other).retyped(),
            Kind::Signed => self.compare(Relation::Less, *other),
            Kind::Unsigned => self.compare(Relation::Below, *other),
        }
    }

    fn le(self, other: &Self) -> Symbol<bool> {
        if T::KIND == Kind::Float { Self::float(Float::Compare(2), &[self, *other]) } else { !other.lt(&self) }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<T: Number> $trait for Symbol<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self, other);
                $body
            }
        }
    )*};
}

operators! {
    Add add |a, b| a.arithmetic(Integer::Add, Float::Add, b);
    Sub sub |a, b| a.arithmetic(Integer::Subtract, Float::Subtract, b);
    Mul mul |a, b| a.arithmetic(Integer::Multiply, Float::Multiply, b);
    Div div |a, b| if T::KIND == Kind::Float { Self::float(Float::Divide, &[a, b]) } else { a.quotient(b) };
    BitAnd bitand |a, b| a.integer(Integer::And, b);
    BitOr bitor |a, b| a.integer(Integer::Or, b);
    BitXor bitxor |a, b| a.integer(Integer::Xor, b);
}

/// The amount of a shift of a `T`, which wraps around.
fn wrapped<T: Number, U: Number>(amount: Symbol<U>) -> Symbol<u32> {
    amount.cast() & Symbol::constant(T::SIZE - 1)
}

impl<T: Number, U: Number> Shl<Symbol<U>> for Symbol<T> {
    type Output = Self;

    fn shl(self, amount: Symbol<U>) -> Self {
        self.unbounded_shl(wrapped::<T, U>(amount))
    }
}

impl<T: Number, U: Number> Shr<Symbol<U>> for Symbol<T> {
    type Output = Self;

    fn shr(self, amount: Symbol<U>) -> Self {
        self.unbounded_shr(wrapped::<T, U>(amount))
    }
}

impl<T: Number> Neg for Symbol<T> {
    type Output = Self;

    fn neg(self) -> Self {
        if T::KIND == Kind::Float { self ^ Self::raw(1 << (T::SIZE - 1)) } else { Self::raw(0) - self }
    }
}

impl<T: Number> Not for Symbol<T> {
    type Output = Self;

    fn not(self) -> Self {
        if T::KIND == Kind::Truth {
            return Self::build(|graph| graph.not(self.0));
        }
        self ^ Self::raw(Self::WIDTH.ones()).extended()
    }
}
