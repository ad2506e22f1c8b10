//! What the interpreter runs. An instruction is its operands and its row (an `Op`), which holds its handlers.

mod matrix;
mod memory;
mod operand;
mod scalar;
mod vector;

pub use self::matrix::{Element, MatrixInstruction, MatrixOp};
pub use self::memory::{Action, Addressing, Atomic, Half, MemoryInstruction, MemoryOp, Segment, Transfer};
pub use self::operand::{File, INLINE_FLOATS, Operand, Registers, Spelling};
pub use self::scalar::{Immediate, Role, ScalarInstruction, ScalarOp};
pub use self::vector::{Dpp, Form, Modifiers, Sdwa, Shape, VectorInstruction, VectorOp};
use crate::Architecture;

/// An instruction format, each of which numbers its opcodes afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Ds,
    /// Flat, global, scratch and buffer instructions, which share their numbers.
    Vmem,
    /// Buffer instructions that the other three kinds lack.
    Mubuf,
}

/// A decoded instruction.
pub struct Instruction {
    pub architecture: Architecture,
    /// What the chip's assembler calls it, which may not be its row's name. Empty if it is no instruction.
    pub mnemonic: &'static str,
    pub address: u64,
    pub length: u8,
    pub body: Body,
}

pub enum Body {
    Scalar(ScalarInstruction),
    Vector(VectorInstruction),
    Matrix(MatrixInstruction),
    Memory(MemoryInstruction),
    /// The first word of what is invalid or has no row.
    Unknown(u32),
}

impl Instruction {
    /// The address after it.
    pub fn next(&self) -> u64 {
        self.address.wrapping_add(self.length.into())
    }

    /// Whether the bytes after it need not be an instruction that the wave runs in the same way.
    pub fn is_last(&self) -> bool {
        match &self.body {
            Body::Scalar(scalar) => scalar.op.role == Role::Last,
            Body::Unknown(_) => true,
            _ => false,
        }
    }

    /// The address that it branches to.
    pub fn target(&self) -> Option<u64> {
        let Body::Scalar(scalar) = &self.body else { return None };
        let words = i64::from(scalar.immediate.cast_signed());
        (scalar.op.immediate == Immediate::Branch).then(|| self.next().wrapping_add_signed(4 * words))
    }
}
