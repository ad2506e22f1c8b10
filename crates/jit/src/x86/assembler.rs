//! Collects instructions, labels and constants, and has iced-x86 encode them.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;

/// Where code pretends to start while it is encoded. It reaches its constants, which lie below, by distance alone.
const ORIGIN: u64 = 0x1000_0000;

/// Adds an instruction: its [`Code`], and then its operands.
macro_rules! emit {
    ($out:expr, $code:expr) => {
        $out.push(Ok(iced_x86::Instruction::with($code)))
    };
    ($out:expr, $code:expr, $a:expr) => {{
        let instruction = iced_x86::Instruction::with1($code, $a);
        $out.push(instruction)
    }};
    ($out:expr, $code:expr, $a:expr, $b:expr) => {{
        let instruction = iced_x86::Instruction::with2($code, $a, $b);
        $out.push(instruction)
    }};
    ($out:expr, $code:expr, $a:expr, $b:expr, $c:expr) => {{
        let instruction = iced_x86::Instruction::with3($code, $a, $b, $c);
        $out.push(instruction)
    }};
    ($out:expr, $code:expr, $a:expr, $b:expr, $c:expr, $d:expr) => {{
        let instruction = iced_x86::Instruction::with4($code, $a, $b, $c, $d);
        $out.push(instruction)
    }};
}

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

enum Line {
    Instruction(Instruction),
    Label(Label),
    Jump(Code, Label),
}

#[derive(Default)]
pub(super) struct Assembler {
    /// The usual path, and then the code that is seldom run.
    sections: [Vec<Line>; 2],
    pub is_cold: bool,
    labels: usize,
    /// Each constant's distance below the origin.
    constants: FxHashMap<Vec<u8>, usize>,
    constants_size: usize,
    is_invalid: bool,
}

/// `[base + index * scale + displacement]`.
pub(super) fn indexed(base: Register, index: Register, scale: u32, displacement: i32) -> MemoryOperand {
    MemoryOperand::with_base_index_scale_displ_size(base, index, scale, displacement.into(), 1)
}

pub(super) fn at(base: Register, displacement: i32) -> MemoryOperand {
    indexed(base, Register::None, 1, displacement)
}

impl Assembler {
    fn line(&mut self, line: Line) {
        self.sections[usize::from(self.is_cold)].push(line);
    }

    pub fn push(&mut self, instruction: Result<Instruction, IcedError>) {
        debug_assert!(instruction.is_ok(), "{instruction:?}");
        self.is_invalid |= instruction.is_err();
        self.line(Line::Instruction(instruction.unwrap_or_default()));
    }

    /// Makes the last instruction act only in the lanes of a mask register. With `zeroing`, the others become 0.
    pub fn mask_last(&mut self, mask: Register, zeroing: bool) {
        if let Some(Line::Instruction(last)) = self.sections[usize::from(self.is_cold)].last_mut() {
            last.set_op_mask(mask);
            last.set_zeroing_masking(zeroing);
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.line(Line::Label(label));
    }

    /// Sends what follows to the code that is seldom run, and gives its start.
    pub fn begin_cold(&mut self) -> Label {
        let label = self.label();
        self.is_cold = true;
        self.bind(label);
        label
    }

    /// The code must have a 32-bit distance.
    pub fn jump(&mut self, code: Code, label: Label) {
        self.line(Line::Jump(code, label));
    }

    /// Where these bytes are. Their number must be a power of two, and is their alignment.
    pub fn constant(&mut self, bytes: &[u8]) -> MemoryOperand {
        let distance = *self.constants.entry(bytes.to_vec()).or_insert_with(|| {
            self.constants_size = (self.constants_size + bytes.len()).next_multiple_of(bytes.len());
            self.constants_size
        });
        MemoryOperand::with_base_displ(Register::RIP, (ORIGIN - distance as u64) as i64)
    }

    /// The constants and the code, and where the code starts.
    pub fn finish(self) -> Option<(Vec<u8>, usize)> {
        let (mut encoder, mut size) = (Encoder::new(64), 0);
        let (mut positions, mut jumps) = (vec![0; self.labels], Vec::new());
        for line in self.sections.iter().flatten() {
            let instruction = match *line {
                Line::Instruction(instruction) => instruction,
                Line::Jump(code, _) => Instruction::with_branch(code, ORIGIN).ok()?,
                Line::Label(Label(label)) => {
                    positions[label] = size;
                    continue;
                }
            };
            let length = encoder.encode(&instruction, ORIGIN + size as u64);
            debug_assert!(length.is_ok(), "{:?}: {length:?}", instruction.code());
            size += length.ok()?;
            if let Line::Jump(_, Label(label)) = *line {
                jumps.push((size, label));
            }
        }
        let mut code = encoder.take_buffer();
        for (end, label) in jumps {
            code[end - 4..end].copy_from_slice(&(positions[label] as i32 - end as i32).to_le_bytes());
        }
        let entry = self.constants_size.next_multiple_of(64);
        let mut bytes = vec![0; entry];
        for (constant, distance) in &self.constants {
            bytes[entry - distance..][..constant.len()].copy_from_slice(constant);
        }
        bytes.append(&mut code);
        (!self.is_invalid).then_some((bytes, entry))
    }
}
