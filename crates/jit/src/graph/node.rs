//! The operations that a graph is made of.

use smallvec::SmallVec;

use super::pattern::{Offsets, Piece};
use crate::Place;

/// A node's number. Its operands have lower ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Value(pub u32);

/// What kind of value a node has, which decides where it is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Up to 64 bits that are the same in all lanes. A truth is 0 or 1. Also an effect that happens once for the wave.
    Scalar,
    /// 32 bits for each lane, or 64 for half of the lanes. Also an effect that happens in each lane.
    Words,
    /// A truth for each lane.
    Predicate,
    /// 64 bits for each lane. It is never computed: only its two words are.
    Pair,
    /// What can't be compiled, or is computed from that.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    Single,
    Double,
}

impl Width {
    pub fn bits(self) -> u64 {
        if self == Width::Single { 32 } else { 64 }
    }

    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn signed(self, value: u64) -> i64 {
        if self == Width::Single { (value as i32).into() } else { value as i64 }
    }
}

/// Arithmetic wraps, and a shift by the whole width or more shifts everything out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Integer {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
}

impl Integer {
    pub fn is_bitwise(self) -> bool {
        matches!(self, Integer::And | Integer::Or | Integer::Xor)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Integer::ShiftLeft | Integer::ShiftRight | Integer::ShiftRightSigned)
    }

    pub fn apply(self, width: Width, a: u64, b: u64) -> u64 {
        let shift = b.min(64) as u32;
        let result = match self {
            Integer::Add => a.wrapping_add(b),
            Integer::Subtract => a.wrapping_sub(b),
            Integer::Multiply => a.wrapping_mul(b),
            Integer::And => a & b,
            Integer::Or => a | b,
            Integer::Xor => a ^ b,
            Integer::ShiftLeft => a.unbounded_shl(shift),
            Integer::ShiftRight => a.unbounded_shr(shift),
            Integer::ShiftRightSigned => width.signed(a).unbounded_shr(shift) as u64,
        };
        result & width.ones()
    }
}

/// As on x86, `Less` is for signed integers and `Below` for unsigned ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Equal,
    Less,
    Below,
}

impl Relation {
    pub fn holds(self, width: Width, a: u64, b: u64) -> bool {
        match self {
            Relation::Equal => a == b,
            Relation::Less => width.signed(a) < width.signed(b),
            Relation::Below => a < b,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Condition {
    pub relation: Relation,
    pub negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Float {
    Add,
    Subtract,
    Multiply,
    Divide,
    SquareRoot,
    MultiplyAdd,
    /// To an integer, in one of x86's four directions.
    Round(u8),
    /// By one of x86's predicates. For doubles the result is 64 equal bits.
    Compare(u8),
}

/// One that changes the width reads or writes the lower half of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Conversion {
    IntegerToSingle,
    IntegerToDouble,
    SingleToDouble,
    DoubleToSingle,
    /// These two have a half in each word, and so change no width.
    HalfToSingle,
    SingleToHalf,
}

/// A way out of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exit {
    /// What [`Compiled::run`](crate::Compiled::run) gives.
    pub token: usize,
    /// The address of a pointer. While that isn't null, the code goes on at the entry that it points to.
    pub link: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Unknown,
    Constant(u64),
    /// A constant that is known only when the trace is complete.
    Deferred,
    /// 64 bits that don't change while traces run.
    Fixed(Place),
    /// This many bytes, as they are at this point.
    Read(Place, u8),
    /// A word for each lane, which is valid until the next commit.
    ReadRow(Place),
    /// A constant in a slot of its own, where its bytes can be indexed.
    Copy,

    Integer(Integer, Width),
    Compare(Condition, Width),
    Not,
    /// Takes a predicate and words, and adds 1 where it holds.
    Increment,
    /// Takes the condition, the value if it holds, and the other.
    Select,
    Low,
    High,
    Join,

    Float(Float, Width),
    Convert(Conversion),
    /// Makes doubles from the low and the high words of the first or the `second` half of the lanes.
    Interleave {
        second: bool,
    },
    /// Takes the low or the `high` words from both of those halves.
    Deinterleave {
        high: bool,
    },
    /// Each word of a chunk comes from the one with this number.
    Permute([u8; 16]),
    /// Takes a row, and for each lane the number of the one whose word it gets.
    Shuffle,
    /// A constant for each lane.
    Table(Vec<u32>),
    /// The 64-bit products of the low words of doubles.
    WideProduct,

    /// A predicate from a mask, which has a bit for each lane.
    Lanes,
    /// A mask from a predicate.
    Ballot,
    /// Takes a row and a lane's number.
    LaneOf,

    /// The word at the host's address.
    LoadScalar,
    /// Takes a window's start and size, offsets and the active lanes. For each chunk it tells where the first lane's
    /// offset leads, if the others are at these distances from it and all that its accesses reach is in the window.
    Anchor {
        pattern: Offsets,
        /// See [`Window::is_far`](crate::Window::is_far).
        fetches_ahead: bool,
    },
    /// Takes the same, and an anchor if there are pieces.
    Load {
        displacement: i32,
        pieces: Vec<Piece>,
        /// Whether a chunk's lanes are likely to be [close](super::pattern::are_close) where they keep to no pattern.
        is_close: bool,
        exit: Exit,
    },
    /// Takes the same, an anchor if it is likely to be consecutive, and the words.
    Store {
        size: u8,
        displacement: i32,
    },
    /// Takes a condition, and evidence.
    Leave(Exit),
    Write(Place, u8),
    WriteRows(Vec<Place>),
    /// Passes the frame, and then each operand, or its address if it is a row.
    Call(usize),
}

pub(crate) struct Node {
    pub op: Op,
    pub operands: SmallVec<[Value; 3]>,
    pub class: Class,
    /// The bits that may be set.
    pub bits: u64,
    /// Whether it is a mask that is made from a [`Op::Ballot`] by bitwise operations.
    pub has_ballot: bool,
}

impl Op {
    /// Whether it must run even if nothing uses its value.
    pub fn is_effect(&self) -> bool {
        matches!(
            self,
            Op::Load { .. } | Op::Store { .. } | Op::Leave(_) | Op::Write(..) | Op::WriteRows(_) | Op::Call(_)
        )
    }

    /// Whether it can't be put off, as what it reads may change. A [`Op::Read`] can, until something writes there.
    pub fn is_ordered(&self) -> bool {
        self.is_effect() || matches!(self, Op::Ballot | Op::LaneOf | Op::Shuffle | Op::LoadScalar)
    }

    /// Whether it is read from memory wherever it is needed, and never computed.
    pub fn is_leaf(&self) -> bool {
        matches!(self, Op::Constant(_) | Op::Fixed(_) | Op::ReadRow(_) | Op::Lanes)
    }
}
