//! How a row's body generates code. Its twin has [`Symbol`]s in place of numbers, and meets registers as [`crate::rule`]
//! has the row itself do.

use lanedb_jit::{Choose, Compare, Symbol};

use crate::rule::{LaneNumber, Words};

/// A row's twin. It gives the result's bits and flag.
pub type SymbolicRule = fn(Operands) -> (Symbol<u64>, Symbol<bool>);

/// What each lane gives a row.
#[derive(Clone, Copy)]
pub struct Operands {
    pub bits: [Symbol<u64>; 3],
    pub flag: Symbol<bool>,
    pub lane: Symbol<u32>,
}

impl Operands {
    pub fn apply<I: Inputs, O: Output>(self, twin: impl FnOnce(I) -> O) -> (Symbol<u64>, Symbol<bool>) {
        twin(I::read(self)).split()
    }
}

pub trait Input {
    fn read(operands: Operands, index: usize) -> Self;
}

pub trait Output {
    fn split(self) -> (Symbol<u64>, Symbol<bool>);
}

pub trait Inputs {
    fn read(operands: Operands) -> Self;
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl Input for Symbol<$type> {
            fn read(operands: Operands, index: usize) -> Self {
                Symbol::from_word(operands.bits[index])
            }
        }

        impl Output for Symbol<$type> {
            fn split(self) -> (Symbol<u64>, Symbol<bool>) {
                (self.to_word(), Symbol::default())
            }
        }
    )*};
}

numbers!(u16 u32 u64 i16 i32 i64 half::f16 f32 f64);

macro_rules! tuples {
    ($(($($type:ident $index:literal),*))*) => {$(
        impl<$($type: Input),*> Inputs for ($($type,)*) {
            fn read(operands: Operands) -> Self {
                ($($type::read(operands, $index),)*)
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 2));

impl Input for Symbol<bool> {
    fn read(operands: Operands, _: usize) -> Self {
        operands.flag
    }
}

impl Output for Symbol<bool> {
    fn split(self) -> (Symbol<u64>, Symbol<bool>) {
        (Symbol::default(), self)
    }
}

impl<T: Output> Output for (T, Symbol<bool>) {
    fn split(self) -> (Symbol<u64>, Symbol<bool>) {
        (self.0.split().0, self.1)
    }
}

impl Input for LaneNumber<Symbol<u32>> {
    fn read(operands: Operands, _: usize) -> Self {
        LaneNumber(operands.lane)
    }
}

impl Words<Symbol<u32>> {
    fn joined(self) -> Symbol<u64> {
        Symbol::join([self.low, self.high])
    }
}

impl Input for Words<Symbol<u32>> {
    fn read(operands: Operands, index: usize) -> Self {
        let [low, high] = operands.bits[index].split();
        Words { low, high }
    }
}

impl Output for Words<Symbol<u32>> {
    fn split(self) -> (Symbol<u64>, Symbol<bool>) {
        (self.joined(), Symbol::default())
    }
}

impl Choose for Words<Symbol<u32>> {
    fn choose(condition: Symbol<bool>, then: Self, otherwise: Self) -> Self {
        Words { low: condition.select(then.low, otherwise.low), high: condition.select(then.high, otherwise.high) }
    }
}

impl Compare for Words<Symbol<u32>> {
    fn eq(self, other: &Self) -> Symbol<bool> {
        self.joined().eq(&other.joined())
    }

    fn lt(self, other: &Self) -> Symbol<bool> {
        self.joined().lt(&other.joined())
    }

    fn le(self, other: &Self) -> Symbol<bool> {
        self.joined().le(&other.joined())
    }
}
