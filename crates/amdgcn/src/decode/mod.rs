//! From bytes to instructions with named operands.

mod memory;
mod opcodes;
mod operand;
mod scalar;
mod vector;

use self::opcodes::Opcode;
pub use self::operand::inline_constant;
use crate::Architecture;
use crate::execute::instruction::{Body, Encoding, Instruction};
use crate::table::Meaning;

/// The words of one instruction, and what has been found out about them.
struct Reader {
    architecture: Architecture,
    /// The first word in the low half.
    bits: u64,
    /// Whether the second word belongs to the instruction.
    long: bool,
    /// Whether the second word is free to be a literal.
    may_have_literal: bool,
}

impl Reader {
    fn field(&self, lowest: u32, width: u32) -> u32 {
        crate::math::field(self.bits, lowest, width) as u32
    }

    fn bit(&self, number: u32) -> bool {
        self.field(number, 1) != 0
    }

    /// Takes the second word as more fields.
    fn extend(&mut self) {
        (self.long, self.may_have_literal) = (true, false);
    }

    fn find(&self, encoding: Encoding, number: u32) -> Option<Opcode> {
        opcodes::find(self.architecture, encoding, number)
    }

    fn identify(&mut self) -> Option<Opcode> {
        let refused = |mnemonic| Some(Opcode { encoding: Encoding::Mubuf, mnemonic, meaning: None });
        if self.field(30, 2) == 3 {
            self.extend();
        }
        let vmem = self.field(18, 7);
        match self.field(23, 9) {
            0x000..0x0f8 => self.find(Encoding::Vop2, self.field(25, 6)),
            0x0f8..0x0fc => self.find(Encoding::Vopc, self.field(17, 8)),
            0x0fc..0x100 => self.find(Encoding::Vop1, self.field(9, 8)),
            0x100..0x160 => self.find(Encoding::Sop2, self.field(23, 7)),
            0x160..0x17d => self.find(Encoding::Sopk, self.field(23, 5)),
            0x17d => self.find(Encoding::Sop1, self.field(8, 8)),
            0x17e => self.find(Encoding::Sopc, self.field(16, 7)),
            0x17f => self.find(Encoding::Sopp, self.field(16, 7)),
            0x180..0x188 => self.find(Encoding::Smem, self.field(18, 8)),
            0x1a0..0x1a8 => match self.field(16, 10) {
                number @ ..0x100 => self.find(Encoding::Vopc, number),
                number @ 0x100..0x140 => self.find(Encoding::Vop2, number - 0x100),
                number @ 0x140..0x1c0 => self.find(Encoding::Vop1, number - 0x140),
                number @ 0x1c0..0x380 => self.find(Encoding::Vop3, number),
                number => self.find(Encoding::Vop3p, number - 0x380),
            },
            0x1b0..0x1b8 => self.find(Encoding::Ds, self.field(17, 8)),
            0x1b8..0x1c0 => self.find(Encoding::Vmem, vmem),
            0x1c0..0x1c8 => self.find(Encoding::Mubuf, vmem).or_else(|| self.find(Encoding::Vmem, vmem)),
            0x1d0..0x1d8 => refused("a typed buffer instruction (tbuffer_*)"),
            0x1e0..0x1e8 => refused("an image instruction (image_*)"),
            _ => None,
        }
    }

    fn body(&mut self, Opcode { encoding, meaning, .. }: Opcode) -> Option<Body> {
        match meaning {
            Some(Meaning::Scalar(op)) => self.scalar(encoding, op).map(Body::Scalar),
            Some(Meaning::Vector(op)) => self.vector(encoding, op).map(Body::Vector),
            Some(Meaning::Matrix(op)) => self.matrix(op).map(Body::Matrix),
            Some(Meaning::Memory(op)) => self.memory(encoding, op).map(Body::Memory),
            None => Some(Body::Unknown(self.bits as u32)),
        }
    }
}

/// The instruction at the start of `bytes`. What is invalid or cut short is an unknown one of 4 bytes.
pub fn decode(architecture: Architecture, bytes: &[u8], address: u64) -> Instruction {
    let mut padded = [0; 8];
    padded.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    let mut reader = Reader { architecture, bits: u64::from_le_bytes(padded), long: false, may_have_literal: true };
    let found = reader.identify().and_then(|opcode| Some((opcode.mnemonic, reader.body(opcode)?)));
    let length = if reader.long { 8 } else { 4 };
    let ((mnemonic, body), length) = match found {
        Some(found) if bytes.len() >= usize::from(length) => (found, length),
        _ => (("", Body::Unknown(reader.bits as u32)), 4),
    };
    Instruction { architecture, mnemonic, address, length, body }
}
