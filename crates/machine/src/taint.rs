//! Marks that follow values through a wave's registers and private memory, so that a check can wait to see whether a
//! suspect value is used. The instruction set moves them, and the checker says what they stand for.

use crate::{Lane, LaneMask};

/// How a mark travels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Propagation {
    /// There is no mark.
    #[default]
    None,
    /// With the bits that were loaded, wherever they are moved. Arithmetic on them gives [`Propagation::Computed`].
    Copied,
    /// To all that is computed from the value.
    Computed,
    /// With a NaN or an infinity, for as long as the value is one. Compilers make those on the way to finite results.
    NonFinite,
    /// The same within a function of the math library. Arithmetic outside it gives [`Propagation::Computed`].
    MathResult,
    /// With a NaN or an infinity that is a constant of the code, wherever it is moved.
    Literal,
    /// To all that a function of the math library computes from an argument that is not finite, and no further.
    MathArgument,
    /// To all that is computed from a load which the optimizer may have moved above its guard. The origin has a bit for
    /// each such load. A value that goes through much arithmetic is taken to be used.
    Speculated,
    /// With the low half of a pointer that has left its variable, wherever it is moved.
    Pointer,
}

/// A mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label {
    /// How it travels.
    pub propagation: Propagation,
    /// The checker's number for where it came from.
    pub origin: u32,
}

impl Label {
    /// No mark.
    pub const NONE: Label = Label { propagation: Propagation::None, origin: 0 };

    /// Whether it is a mark.
    #[inline]
    pub fn is_some(self) -> bool {
        self.propagation != Propagation::None
    }

    /// Of two marks on one value, the one to keep: the surer sign of a bug.
    #[must_use]
    pub fn or(self, other: Label) -> Label {
        let rank = |label: Label| match label.propagation {
            Propagation::None => 0,
            Propagation::Literal => 1,
            Propagation::Speculated => 2,
            Propagation::NonFinite | Propagation::MathResult => 3,
            // It takes the blame off the function.
            Propagation::MathArgument => 4,
            Propagation::Pointer => 5,
            Propagation::Copied => 6,
            Propagation::Computed => 7,
        };
        match (self.propagation, other.propagation) {
            (Propagation::Speculated, Propagation::Speculated) => Label { origin: self.origin | other.origin, ..self },
            _ if rank(other) > rank(self) => other,
            _ => self,
        }
    }

    /// The mark on something that is computed from a value with this one.
    #[must_use]
    pub fn computed(self) -> Label {
        match self.propagation {
            Propagation::None | Propagation::Speculated => self,
            _ => Label { propagation: Propagation::Computed, ..self },
        }
    }
}

/// A mark for each lane.
pub type Labels = [Label; LaneMask::WIDTH];

/// The marks that one access meets.
#[derive(Clone, Debug)]
pub struct AccessTaint {
    /// On each lane's address.
    pub address: Labels,
    /// On what each lane stores.
    pub data: Labels,
    /// In each lane, a bit for each byte that it stores with a mark, or loads from private memory that it never wrote.
    pub bytes: [u64; LaneMask::WIDTH],
}

/// A sum of a pointer and a distance, in one lane.
#[derive(Clone, Copy, Debug)]
pub struct PointerSum {
    /// The pointer.
    pub base: crate::Address,
    /// Its mark.
    pub label: Label,
    /// The distance in bytes.
    pub distance: i64,
}

/// An instruction that gives a NaN or an infinity.
#[derive(Clone, Debug, PartialEq)]
pub struct NonFinite {
    /// The instruction's name.
    pub instruction: &'static str,
    /// How it came by the result.
    pub way: NonFiniteWay,
    /// The lanes that got a NaN.
    pub nan: LaneMask,
    /// The lanes that got an infinity.
    pub infinite: LaneMask,
    /// The operands in the lowest of all those lanes.
    pub operands: Vec<f64>,
}

impl NonFinite {
    /// The lanes that got either.
    pub fn lanes(&self) -> LaneMask {
        LaneMask(self.nan.0 | self.infinite.0)
    }

    /// The lane that `operands` are of.
    pub fn first_lane(&self) -> Lane {
        self.lanes().first().unwrap_or(0)
    }
}

/// What a floating-point atomic with one operand does.
#[derive(Clone, Copy, Debug)]
pub struct FloatUpdate {
    /// The new bits, from the old ones and the operand's.
    pub apply: fn([u64; 3]) -> u64,
    /// The two numbers that some bits hold, or the one and 0.
    pub numbers: fn(u64) -> [f64; 2],
    /// An operand whose magnitude is less than this leaves any finite number finite.
    pub safe: f64,
}

/// How an instruction comes by a NaN or an infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NonFiniteWay {
    /// It computes one from finite operands.
    Computed,
    /// The same, in an instruction that compilers use as a step of longer operations, such as division.
    Approximated,
    /// It chooses one over another value, as the math library does for an argument outside a function's domain.
    Selected,
}

/// What an instruction that selects one of two values does with a marked one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// It takes it, as its condition holds.
    IfTrue,
    /// It takes it, as its condition doesn't.
    IfFalse,
    /// It takes a constant that is not finite in its place.
    Replaced,
}
