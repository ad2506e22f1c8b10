//! The instruction set: one row an opcode, which the decoder, the disassembler and the interpreter all read.
//!
//! A row of arithmetic says what one lane does. Its parameter types say how wide the operands are and how constants
//! and modifiers apply to them; masks, operands and modifiers are handled in [`crate::execute`].

#[macro_use]
mod rule;

mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod local;
pub mod math;
mod matrix;
mod memory;
mod packed;
mod refused;
mod scalar;
mod vector;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use self::control::{Immediate, Role, ScalarOp};
pub use self::matrix::{Element, MatrixOp};
pub use self::memory::{Action, Addressing, Atomic, Half, MemoryOp, Transfer};
pub use self::rule::{Inputs, Kind, Output, Rule};
pub use self::vector::{Exact, Shape, VectorOp};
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

/// What identifies a row.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub encoding: Encoding,
    pub number: u16,
    pub name: &'static str,
}

const GFX90A: Option<Architecture> = Some(Architecture::Gfx90a);
const GFX942: Option<Architecture> = Some(Architecture::Gfx942);

/// A row of any family.
#[derive(Clone, Copy)]
pub enum Opcode {
    Scalar(&'static ScalarOp),
    Vector(&'static VectorOp),
    Matrix(&'static MatrixOp),
    Memory(&'static MemoryOp),
    /// An instruction that is known only by name.
    Refused(&'static str),
}

/// The row for an opcode.
pub fn find(architecture: Architecture, encoding: Encoding, number: u32) -> Option<Opcode> {
    static INDEX: LazyLock<FxHashMap<(Architecture, Encoding, u32), Opcode>> = LazyLock::new(|| {
        let mut index = FxHashMap::default();
        for (key, only, opcode) in rows() {
            for architecture in Architecture::ALL.into_iter().filter(|&each| only.is_none_or(|only| only == each)) {
                index.insert((architecture, key.encoding, key.number.into()), opcode);
            }
        }
        index
    });
    INDEX.get(&(architecture, encoding, number)).copied()
}

/// Every row, with the architecture that it is limited to.
fn rows() -> impl Iterator<Item = (Key, Option<Architecture>, Opcode)> {
    fn all<T>(tables: &[&'static [&'static [T]]]) -> Vec<&'static T> {
        tables.iter().copied().flatten().copied().flatten().collect()
    }
    let scalar = all(&[scalar::ROWS, control::ROWS]);
    let vector = all(&[integer::ROWS, float::ROWS, convert::ROWS, compare::ROWS, packed::ROWS]);
    let memory = all(&[memory::ROWS, local::ROWS]);
    (scalar.into_iter().map(|op| (op.key, None, Opcode::Scalar(op))))
        .chain(vector.into_iter().map(|op| (op.key, op.only, Opcode::Vector(op))))
        .chain(memory.into_iter().map(|op| (op.key, op.only, Opcode::Memory(op))))
        .chain(matrix::ROWS.iter().map(|op| (op.key, Some(op.architecture), Opcode::Matrix(op))))
        .chain(refused::ROWS.iter().map(|key| (*key, None, Opcode::Refused(key.name))))
}
