//! Instructions as text, in LLVM's syntax.

mod image;
mod immediates;
mod memory;
mod operand;
mod policy;
mod scalar;
mod vector;

use std::fmt::{Display, Write};

use crate::decode::decode;
use crate::execute::instruction::{Body, Instruction};
use crate::{Generation, Subtarget};

/// The most bytes that an instruction takes.
pub const LONGEST_INSTRUCTION: usize = 20;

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
pub fn disassemble(subtarget: impl Into<Subtarget>, bytes: &[u8], address: u64) -> Option<Disassembly> {
    let instruction = (bytes.len() >= 4).then(|| decode(subtarget.into(), bytes, address))?;
    Some(Disassembly { text: text(&instruction), length: instruction.length.into(), target: instruction.target() })
}

fn text(instruction: &Instruction) -> String {
    let (mnemonic, architecture) = (instruction.mnemonic, instruction.subtarget.architecture);
    let line = match &instruction.body {
        Body::Scalar(scalar) => scalar::line(mnemonic, scalar, architecture),
        Body::Vector(vector) => vector::line(mnemonic, vector, architecture.generation()),
        Body::Dual(dual) => return vector::dual_text(dual),
        Body::Matrix(matrix) => vector::matrix_line(mnemonic, matrix, architecture.generation()),
        Body::Conversion(conversion) => vector::conversion_line(mnemonic, conversion),
        Body::Memory(memory) => memory::line(mnemonic, memory, architecture),
        Body::Image(instruction) => image::line(mnemonic, instruction),
        Body::Unknown(word) if mnemonic.is_empty() => return format!(".long {word:#010x}"),
        Body::Unknown(word) => return format!(".long {word:#010x} ; {mnemonic}"),
    };
    if architecture.generation() == Generation::Gfx9 {
        return GFX9_REGISTERS.iter().fold(line.text, |text, (number, name)| text.replace(number, name));
    }
    line.text
}

/// The registers that have names on gfx9, and only numbers later.
const GFX9_REGISTERS: [(&str, &str); 6] = [
    ("s[102:103]", "flat_scratch"),
    ("s102", "flat_scratch_lo"),
    ("s103", "flat_scratch_hi"),
    ("s[104:105]", "xnack_mask"),
    ("s104", "xnack_mask_lo"),
    ("s105", "xnack_mask_hi"),
];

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
