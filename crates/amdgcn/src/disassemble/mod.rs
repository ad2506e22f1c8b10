//! Instructions as text, in LLVM's syntax.

mod memory;
mod operand;
mod scalar;
mod vector;

use std::fmt::{Display, Write};

use crate::Architecture;
use crate::decode::decode;
use crate::execute::instruction::{Body, Instruction};

/// The most bytes that an instruction takes.
pub const LONGEST_INSTRUCTION: usize = 8;

/// An instruction as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disassembly {
    /// What `llvm-objdump` prints for it.
    pub text: String,
    /// Its size in bytes.
    pub length: usize,
    /// The address that it branches to.
    pub target: Option<u64>,
}

/// The instruction at the start of `bytes`, which were read from `address`. An unknown one is shown as `.long`.
/// `None` if there are fewer than 4 bytes.
pub fn disassemble(architecture: Architecture, bytes: &[u8], address: u64) -> Option<Disassembly> {
    let instruction = (bytes.len() >= 4).then(|| decode(architecture, bytes, address))?;
    Some(Disassembly { text: text(&instruction), length: instruction.length.into(), target: instruction.target() })
}

fn text(instruction: &Instruction) -> String {
    let Instruction { architecture, mnemonic, .. } = *instruction;
    let line = match &instruction.body {
        Body::Scalar(scalar) => scalar::line(mnemonic, scalar, architecture),
        Body::Vector(vector) => vector::line(mnemonic, vector),
        Body::Matrix(matrix) => vector::matrix_line(mnemonic, matrix),
        Body::Memory(memory) => memory::line(mnemonic, memory, architecture),
        Body::Unknown(word) if mnemonic.is_empty() => return format!(".long {word:#010x}"),
        Body::Unknown(word) => return format!(".long {word:#010x} ; {mnemonic}"),
    };
    line.text
}

/// A name, then operands with commas between them, then modifiers.
struct Line {
    text: String,
    has_operand: bool,
}

impl Line {
    fn new(name: impl Into<String>) -> Line {
        Line { text: name.into(), has_operand: false }
    }

    fn operand(&mut self, operand: impl Display) {
        if std::mem::replace(&mut self.has_operand, true) {
            self.text.push(',');
        }
        self.modifier(true, operand);
    }

    fn operands<T: Display>(&mut self, operands: impl IntoIterator<Item = T>) {
        operands.into_iter().for_each(|operand| self.operand(operand));
    }

    fn modifier(&mut self, present: bool, modifier: impl Display) {
        if present {
            write!(self.text, " {modifier}").expect("a string takes any text");
        }
    }

    /// `name:value`, unless the value is 0.
    fn number(&mut self, name: &str, value: impl Into<i32>) {
        let value = value.into();
        self.modifier(value != 0, format_args!("{name}:{value}"));
    }
}

/// The items with commas between them.
fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}
