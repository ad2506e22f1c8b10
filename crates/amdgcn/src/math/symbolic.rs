//! The fields of a float, for the twins that generate code.

use lanedb_jit::{Compare, Number, Symbol};

use super::Float;

/// The methods of [`Float`] that a [`Symbol`] lacks.
pub trait SymbolicFloat: Copy {
    fn is_negative(self) -> Symbol<bool>;
    fn is_signalling(self) -> Symbol<bool>;
    fn is_finite(self) -> Symbol<bool>;
    fn quiet(self) -> Self;
    fn magnitude(self) -> Self;
    fn flushed(self) -> Self;
    fn with_sign(self, negative: Symbol<bool>) -> Self;
    fn bit_or(self, other: Self) -> Self;
    fn bit_and(self, other: Self) -> Self;
    fn biased_exponent(self) -> Symbol<i32>;
    fn with_biased_exponent(self, exponent: Symbol<i32>) -> Self;
    fn two_to(exponent: Symbol<i32>) -> Self;
}

fn quiet_bit<F: Float>() -> Symbol<u64> {
    Symbol::constant(1 << (F::FRACTION_BITS - 1))
}

impl<F: Float + Number> SymbolicFloat for Symbol<F> {
    fn is_negative(self) -> Symbol<bool> {
        (self & Symbol::constant(-F::ZERO)).to_word().ne(&Symbol::default())
    }

    fn is_signalling(self) -> Symbol<bool> {
        self.is_nan() & (self.to_word() & quiet_bit::<F>()).eq(&Symbol::default())
    }

    fn is_finite(self) -> Symbol<bool> {
        self.abs().lt(&Symbol::constant(F::INFINITY))
    }

    fn quiet(self) -> Self {
        self | Symbol::from_word(quiet_bit::<F>())
    }

    fn magnitude(self) -> Self {
        self.abs()
    }

    fn flushed(self) -> Self {
        self.biased_exponent().eq(&Symbol::default()).select(self & Symbol::constant(-F::ZERO), self)
    }

    fn with_sign(self, negative: Symbol<bool>) -> Self {
        negative.select(-self.abs(), self.abs())
    }

    fn bit_or(self, other: Self) -> Self {
        self | other
    }

    fn bit_and(self, other: Self) -> Self {
        self & other
    }

    fn biased_exponent(self) -> Symbol<i32> {
        (self.abs().to_word() >> Symbol::constant(F::FRACTION_BITS)).cast()
    }

    fn with_biased_exponent(self, exponent: Symbol<i32>) -> Self {
        let field = Symbol::from_word(exponent.cast::<u32>().to_word() << Symbol::constant(F::FRACTION_BITS));
        self & !Symbol::constant(F::INFINITY) | field
    }

    fn two_to(exponent: Symbol<i32>) -> Self {
        Self::default().with_biased_exponent(exponent + Symbol::constant(F::BIAS))
    }
}
