//! What the interpreter runs. An instruction is its operands and its row (an `Op`), which holds its handlers.

mod conversion;
mod dual;
mod image;
mod matrix;
mod memory;
mod operand;
mod scalar;
mod vector;

pub use self::conversion::{ConversionInstruction, ConversionOp, Inputs};
pub use self::dual::DualInstruction;
pub use self::image::{Detail, Dimension, Halves, ImageAction, ImageInstruction, Offsets, Slot};
pub use self::matrix::{Element, Layout, MatrixInstruction, MatrixOp, Scale};
pub use self::memory::{
    Action, Addressing, Atomic, Half, MemoryInstruction, MemoryOp, Segment, Transfer, Transposition,
};
pub use self::operand::{File, INLINE_FLOATS, Operand, Registers, Spelling};
pub use self::scalar::{Immediate, Role, ScalarInstruction, ScalarOp};
pub use self::vector::{Dpp, Form, Modifiers, Sdwa, Shape, VectorInstruction, VectorOp};
use crate::Subtarget;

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
    /// One half of a dual-issue instruction.
    Vopd,
    Ds,
    /// Flat, global, scratch and buffer instructions, which share their numbers.
    Vmem,
    /// Buffer instructions that the other three kinds lack.
    Mubuf,
}

/// A decoded instruction.
pub struct Instruction {
    pub subtarget: Subtarget,
    /// What the chip's assembler calls it, which may not be its row's name. Empty if it is no instruction.
    pub mnemonic: &'static str,
    pub address: u64,
    pub length: u8,
    pub body: Body,
}

pub enum Body {
    Scalar(ScalarInstruction),
    Vector(VectorInstruction),
    Dual(Box<DualInstruction>),
    Matrix(MatrixInstruction),
    Conversion(ConversionInstruction),
    Memory(MemoryInstruction),
    Image(Box<ImageInstruction>),
    /// The first word of what is invalid or has no row.
    Unknown(u32),
}

impl Instruction {
    /// The name of its row, which is the same on every chip. A dual-issue instruction has that of its first half.
    pub fn name(&self) -> &'static str {
        match &self.body {
            Body::Scalar(scalar) => scalar.op.name,
            Body::Vector(vector) => vector.op.name,
            Body::Dual(dual) => dual.halves[0].1.op.name,
            Body::Matrix(matrix) => matrix.op.name,
            Body::Conversion(conversion) => conversion.op.name,
            Body::Memory(memory) => memory.op.name,
            Body::Image(_) | Body::Unknown(_) => self.mnemonic,
        }
    }

    /// The name less its suffix, if it is a scalar instruction whose operands are as wide as a mask of lanes.
    pub fn mask_operation(&self) -> Option<&'static str> {
        let Body::Scalar(scalar) = &self.body else { return None };
        scalar.op.name.strip_suffix(if self.subtarget.wave_width == 32 { "_b32" } else { "_b64" })
    }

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
