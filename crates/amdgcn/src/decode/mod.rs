//! From bytes to instructions with named operands.

mod buffer;
mod conversion;
mod format;
mod image;
mod matrix;
mod memory;
mod modifiers;
mod opcodes;
mod operand;
mod scalar;
mod vector;

use self::opcodes::Opcode;
pub use self::operand::inline_constant;
use crate::execute::instruction::{Body, Encoding, Instruction};
use crate::table::Meaning;
use crate::{Generation, Subtarget};

/// The words of one instruction, and what has been found out about them.
struct Reader {
    subtarget: Subtarget,
    generation: Generation,
    address: u64,
    /// The first word lowest.
    bits: u128,
    /// How many words its fields take.
    words: u32,
    /// Whether the word after those is free to be a literal, and whether it is one.
    may_have_literal: bool,
    has_literal: bool,
}

impl Reader {
    fn field(&self, lowest: u32, width: u32) -> u32 {
        crate::math::field((self.bits >> lowest) as u64, 0, width) as u32
    }

    fn signed_field(&self, lowest: u32, width: u32) -> i32 {
        crate::math::field_signed((self.bits >> lowest) as i64, 0, width) as i32
    }

    fn bit(&self, number: u32) -> bool {
        self.field(number, 1) != 0
    }

    /// Takes the next word as more fields.
    fn extend(&mut self) {
        (self.words, self.may_have_literal) = (self.words + 1, false);
    }

    fn length(&self) -> u8 {
        4 * (self.words as u8 + u8::from(self.has_literal))
    }

    fn body(&mut self, opcode: Opcode) -> Option<Body> {
        let encoding = opcode.encoding;
        match opcode.meaning {
            _ if encoding == Encoding::Vopd => self.dual(opcode).map(|dual| Body::Dual(Box::new(dual))),
            Some(Meaning::Scalar(op)) => self.scalar(encoding, op).map(Body::Scalar),
            Some(Meaning::Vector(op)) => self.vector(opcode, op).map(Body::Vector),
            Some(Meaning::Matrix(op)) => self.matrix(op).map(Body::Matrix),
            Some(Meaning::Conversion(op)) => self.conversion(op).map(Body::Conversion),
            Some(Meaning::Memory(op)) => self.memory(encoding, op).map(Body::Memory),
            None => Some(Body::Unknown(self.bits as u32)),
        }
    }
}

/// The instruction at the start of `bytes`. What is invalid or cut short is an unknown one of 4 bytes.
pub fn decode(subtarget: Subtarget, bytes: &[u8], address: u64) -> Instruction {
    let mut padded = [0; 16];
    padded.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    let (generation, bits) = (subtarget.generation(), u128::from_le_bytes(padded));
    let mut reader =
        Reader { subtarget, generation, address, bits, words: 1, may_have_literal: true, has_literal: false };
    if let Some((mnemonic, image, length)) = image::decode(&mut reader, bytes) {
        return Instruction { subtarget, mnemonic, address, length, body: Body::Image(Box::new(image)) };
    }
    let found = reader.identify().and_then(|opcode| {
        let scaled = (opcode.mnemonic == "v_mfma_ld_scale_b32").then(|| reader.scaled_matrix()).flatten();
        match scaled {
            Some((mnemonic, matrix)) => Some((mnemonic, Body::Matrix(matrix))),
            None => Some((opcode.mnemonic, reader.body(opcode)?)),
        }
    });
    let ((mnemonic, body), length) = match found {
        Some(found) if bytes.len() >= usize::from(reader.length()) => (found, reader.length()),
        _ => (("", Body::Unknown(reader.bits as u32)), 4),
    };
    Instruction { subtarget, mnemonic, address, length, body }
}
