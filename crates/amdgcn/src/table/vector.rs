//! What a row of vector arithmetic holds.

use super::{Encoding, Inputs, Key, Kind, Output, Rule};
use crate::Architecture;
use crate::execute::vector::{Kernel, portable};
use crate::execute::{Handler, avx2};

/// A vector ALU instruction.
#[derive(Clone, Copy)]
pub struct VectorOp {
    pub key: Key,
    pub only: Option<Architecture>,
    pub sources: [Kind; 3],
    pub result: Kind,
    pub reads_flag: bool,
    pub writes_flag: bool,
    pub shape: Shape,
    /// Runs the active lanes one by one.
    pub portable: Kernel,
    /// The same with the clamp bit set, for an integer result.
    pub clamped: Option<Kernel>,
    /// Runs all lanes on the host's vector unit.
    pub wide: Option<avx2::Compiled>,
    /// Quicker vector code for when the second operand is the constant 0.
    pub unshifted: Option<avx2::Compiled>,
    /// Replaces the lanes' rule, for an instruction that moves data between lanes or registers.
    pub whole_wave: Option<Handler>,
    /// The exact operation whose result is rounded, if the rounding mode applies.
    pub exact: Option<Exact>,
    /// Whether compilers let it make a NaN or an infinity that a later instruction discards.
    pub speculative: bool,
}

/// Where an instruction's operands are, when not simply in its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// The third operand is the destination.
    Accumulate,
    /// The second operand is a literal, and the instruction's second field is the third.
    LiteralFactor,
    /// The third operand is a literal.
    LiteralAddend,
    /// The flag goes to EXEC too.
    WritesExec,
    /// `op_sel` chooses the half of each 16-bit operand and of a 16-bit result. The other half is kept.
    Halves,
    /// `op_sel` chooses the byte that takes the result.
    ByteResult,
    /// The rule runs twice, on halves of operands twice as wide.
    Packed,
    /// Both `Packed` and `Accumulate`.
    PackedAccumulate,
    /// The rule runs once, on halves of operands twice as wide.
    PackedMove,
    /// `op_sel_hi` says which operands are 16-bit floats. A 16-bit result goes to the given half.
    Mixed {
        high: bool,
    },
    /// The result goes to a scalar register.
    ToScalar,
    /// Both operands are destinations.
    Swap,
    /// Which of the source and the destination are accumulation registers.
    Accumulator {
        source: bool,
        destination: bool,
    },
    /// No operands.
    Bare,
}

/// A mathematical operation on the operands `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exact {
    /// `a + b`
    Sum,
    /// `a - b`
    Difference,
    /// `b - a`
    ReverseDifference,
    /// `a * b`
    Product,
    /// `a * b + c`
    Fused,
    /// `a * 2^b`
    Scaled,
    /// `a`, a float.
    Float,
    /// `a`, a signed integer.
    Signed,
    /// `a`, an unsigned integer.
    Unsigned,
}

impl VectorOp {
    /// A row that is too rare to be worth vector code of its own.
    pub(super) const fn compact<R: Rule>(key: Key) -> VectorOp {
        VectorOp {
            key,
            only: None,
            sources: R::In::KINDS,
            result: R::Out::KIND,
            reads_flag: R::In::HAS_FLAG,
            writes_flag: R::Out::HAS_FLAG,
            shape: Shape::Plain,
            portable: portable::<R>,
            clamped: None,
            wide: None,
            unshifted: None,
            whole_wave: None,
            exact: None,
            speculative: false,
        }
    }

    /// A row that is also compiled for the host's vector unit.
    pub(super) const fn wide<R: Rule>(key: Key) -> VectorOp {
        VectorOp { wide: Some(avx2::compile::<R>()), ..VectorOp::compact::<R>(key) }
    }

    /// Whether it copies its only operand.
    pub fn is_move(&self) -> bool {
        matches!(self.key.name, "v_mov_b32" | "v_mov_b64" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32")
    }

    /// Whether it is a dot product of two 16-bit numbers, which `op_sel` and `op_sel_hi` choose.
    pub fn sums_halves(&self) -> bool {
        self.key.name.starts_with("v_dot2_")
    }

    /// Whether SDWA can choose a part of the destination. In conversions from 8-bit floats it only picks the source.
    pub fn sdwa_selects_result(&self) -> bool {
        self.result != Kind::None && !(self.key.encoding == Encoding::Vop1 && self.key.number >= 0x54)
    }

    /// Whether the floating-point mode can change what it does.
    pub fn uses_floats(&self) -> bool {
        // A selection and a test of class take the modifiers of floats, but look only at bits.
        let bitwise = !self.result.is_float() && (self.reads_flag || self.writes_flag && !self.sources[1].is_float());
        !bitwise && (self.result.is_float() || self.sources[0].is_float())
    }
}
