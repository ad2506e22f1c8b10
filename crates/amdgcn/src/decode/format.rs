//! Which format an instruction is in, and where that keeps its opcode.

use super::Reader;
use super::opcodes::{self, Opcode};
use crate::Generation::{Gfx9, Gfx10, Gfx11, Gfx12};
use crate::execute::instruction::Encoding;

/// A whole format that no wave runs.
fn refused(mnemonic: &'static str) -> Option<Opcode> {
    Some(Opcode { encoding: Encoding::Mubuf, mnemonic, meaning: None })
}

const TYPED_BUFFER: &str = "a typed buffer instruction (tbuffer_*)";
const IMAGE: &str = "an image instruction (image_*)";

impl Reader {
    pub(super) fn find(&self, encoding: Encoding, number: u32) -> Option<Opcode> {
        opcodes::find(self.subtarget.architecture, encoding, number)
    }

    /// Also settles how many words the format has.
    pub(super) fn identify(&mut self) -> Option<Opcode> {
        match self.field(23, 9) {
            0x000..0x0f8 => self.find(Encoding::Vop2, self.field(25, 6)),
            0x0f8..0x0fc => self.find(Encoding::Vopc, self.field(17, 8)),
            0x0fc..0x100 => self.find(Encoding::Vop1, self.field(9, 8)),
            0x100..0x160 => self.find(Encoding::Sop2, self.field(23, 7)),
            0x160..0x17d => self.find(Encoding::Sopk, self.field(23, 5)),
            0x17d => self.find(Encoding::Sop1, self.field(8, 8)),
            0x17e => self.find(Encoding::Sopc, self.field(16, 7)),
            0x17f => self.find(Encoding::Sopp, self.field(16, 7)),
            _ => {
                self.extend();
                if self.generation == Gfx9 { self.identify_on_gfx9() } else { self.identify_on_rdna() }
            }
        }
    }

    /// Buffer instructions share most numbers with flat ones.
    fn find_buffer(&self, number: u32) -> Option<Opcode> {
        let opcode = self.find(Encoding::Mubuf, number).or_else(|| self.find(Encoding::Vmem, number))?;
        Some(Opcode { encoding: Encoding::Mubuf, ..opcode })
    }

    fn identify_on_gfx9(&self) -> Option<Opcode> {
        match self.field(26, 6) {
            0x30 => self.find(Encoding::Smem, self.field(18, 8)),
            0x34 => match self.field(16, 10) {
                number @ ..0x100 => self.find(Encoding::Vopc, number),
                number @ 0x100..0x140 => self.find(Encoding::Vop2, number - 0x100),
                number @ 0x140..0x1c0 => self.find(Encoding::Vop1, number - 0x140),
                number @ 0x1c0..0x380 => self.find(Encoding::Vop3, number),
                number => self.find(Encoding::Vop3p, number - 0x380),
            },
            0x36 => self.find(Encoding::Ds, self.field(17, 8)),
            0x37 => self.find(Encoding::Vmem, self.field(18, 7)),
            0x38 => self.find_buffer(self.field(18, 7)),
            0x3a => refused(TYPED_BUFFER),
            0x3c => refused(IMAGE),
            _ => None,
        }
    }

    fn identify_on_rdna(&mut self) -> Option<Opcode> {
        let format = self.field(26, 6);
        self.may_have_literal = matches!(format, 0x32 | 0x33 | 0x35);
        if self.generation == Gfx12 && matches!(format, 0x31 | 0x34 | 0x39 | 0x3b) {
            self.extend();
        }
        match (format, self.generation) {
            (0x31, Gfx12) if self.bit(21) => refused(TYPED_BUFFER),
            (0x31, Gfx12) => self.find_buffer(self.field(14, 7)),
            (0x32, Gfx11 | Gfx12) => self.find(Encoding::Vopd, self.field(22, 4)),
            (0x33, _) if self.field(23, 3) == 0 => self.find(Encoding::Vop3p, self.field(16, 7)),
            (0x34 | 0x39, Gfx12) | (0x3c, Gfx10 | Gfx11) => refused(IMAGE),
            (0x35, _) => match self.field(16, 10) {
                number @ ..0x100 => self.find(Encoding::Vopc, number),
                number @ 0x100..0x140 => self.find(Encoding::Vop2, number - 0x100),
                number @ 0x180..0x200 => self.find(Encoding::Vop1, number - 0x180),
                number => self.find(Encoding::Vop3, number),
            },
            (0x36, _) => self.find(Encoding::Ds, self.field(18, 8)),
            (0x37, Gfx10 | Gfx11) => self.find(Encoding::Vmem, self.field(18, 7)),
            (0x38, Gfx10 | Gfx11) => self.find_buffer(self.field(18, 8)),
            (0x3a, Gfx10 | Gfx11) => refused(TYPED_BUFFER),
            (0x3b, Gfx12) => self.find(Encoding::Vmem, self.field(14, 8)),
            (0x3d, Gfx12) => self.find(Encoding::Smem, self.field(13, 6)),
            (0x3d, _) => self.find(Encoding::Smem, self.field(18, 8)),
            _ => None,
        }
    }
}
