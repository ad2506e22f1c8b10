use super::Reader;
use super::opcodes::Opcode;
use crate::Generation;
use crate::execute::instruction::{
    DualInstruction, Encoding, File, Form, Modifiers, Operand, Registers, Shape, VectorInstruction, VectorOp,
};
use crate::rule::Kind;
use crate::table::{self, Meaning};

/// The code of `v0`.
pub(super) const FIRST_VGPR: u32 = 256;

pub(super) const VCC: u32 = Registers::VCC.first as u32;

/// From gfx11 on, a short form names the high half of a register with this bit of its number.
const HIGH_HALF: u32 = 128;

/// The codes in an instruction's fields, wherever its form keeps them.
pub(super) struct Fields {
    pub form: Form,
    pub result: u32,
    pub flag_result: u32,
    pub sources: [u32; 3],
    pub modifiers: Modifiers,
}

impl Fields {
    fn short(result: u32, sources: [u32; 2]) -> Fields {
        let sources = [sources[0], sources[1], VCC];
        Fields { form: Form::Short, result, flag_result: VCC, sources, modifiers: Modifiers::default() }
    }

    /// Turns the numbers that name halves into those of registers, and `op_sel`.
    fn split_halves(&mut self, op: &VectorOp) {
        for (index, code) in self.sources.iter_mut().enumerate().take(2) {
            let field = if index == 1 && op.shape == Shape::LiteralFactor { 2 } else { index };
            if op.sources[field].is_half() && *code >= FIRST_VGPR + HIGH_HALF {
                (*code, self.modifiers.select) = (*code - HIGH_HALF, self.modifiers.select | 1 << field);
            }
        }
        if op.result.is_half() && self.result >= HIGH_HALF {
            (self.result, self.modifiers.select) = (self.result - HIGH_HALF, self.modifiers.select | 8);
        }
    }
}

fn vector_row(name: &str) -> Option<&'static VectorOp> {
    if let Meaning::Vector(op) = table::find(name)? { Some(op) } else { None }
}

impl Reader {
    /// Also an instruction on scalar floats, which has the row of its vector twin.
    pub(super) fn vector(&mut self, opcode: Opcode, mut op: &'static VectorOp) -> Option<VectorInstruction> {
        let encoding = opcode.encoding;
        if matches!(encoding, Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc) {
            let mut fields = Fields::short(self.field(16, 7), [self.field(0, 8), self.field(8, 8)]);
            fields.modifiers.select = (opcode.mnemonic == "s_cvt_hi_f32_f16").into();
            return self.operands(opcode, op, fields);
        }
        let is_short = self.words == 1;
        let mut fields = match is_short {
            true => Fields::short(self.field(17, 8), [self.field(0, 9), FIRST_VGPR + self.field(9, 8)]),
            false => self.long_fields(encoding, op),
        };
        self.read_extra_word(encoding, op, &mut fields)?;
        if is_short && self.generation >= Generation::Gfx11 && self.selects_halves(encoding, op) {
            fields.split_halves(op);
        }
        // In these, the bits that negate the first two operands say that they are signed.
        if op.name.contains("_iu") {
            op = vector_row(&format!("{}_{}", op.name, fields.modifiers.negate & 3)).unwrap_or(op);
        }
        self.operands(opcode, op, fields)
    }

    pub(super) fn dual(&mut self, first: Opcode) -> Option<DualInstruction> {
        let second = self.find(Encoding::Vopd, self.field(17, 5))?;
        let result = self.field(56, 8);
        // One result is in an even register, and the other in an odd one.
        let other_result = self.field(49, 7) << 1 | !result & 1;
        let mut half = |opcode: Opcode, result: u32, lowest: u32| {
            let Meaning::Vector(op) = opcode.meaning? else { return None };
            let fields = Fields::short(result, [self.field(lowest, 9), FIRST_VGPR + self.field(lowest + 9, 8)]);
            Some((opcode.mnemonic, self.operands(opcode, op, fields)?))
        };
        let halves = [half(first, result, 0)?, half(second, other_result, 32)?];
        let place = (self.subtarget, self.address, self.length());
        (self.subtarget.wave_width == 32).then_some(DualInstruction::new(halves, vector_row("v_mov_b32")?, place))
    }

    fn selects_halves(&self, encoding: Encoding, op: &VectorOp) -> bool {
        let has_half = op.result.is_half() || op.sources.iter().any(|kind| kind.is_half());
        let is_packed = encoding == Encoding::Vop3p || op.shape == Shape::PackedAccumulate;
        op.shape == Shape::Halves
            || has_half
                && !is_packed
                && (self.generation > Generation::Gfx9 || matches!(op.shape, Shape::TruthTable | Shape::ByteSource))
    }

    fn operands(&mut self, opcode: Opcode, op: &'static VectorOp, fields: Fields) -> Option<VectorInstruction> {
        let Opcode { encoding, mnemonic, .. } = opcode;
        let is_uniform = mnemonic.starts_with("s_") || mnemonic.starts_with("v_s_");
        let mut instruction = VectorInstruction {
            encoding,
            op,
            form: fields.form,
            result: None,
            flag_result: None,
            sources: [Operand::None; 3],
            flag_source: Operand::None,
            modifiers: fields.modifiers,
            selects_halves: self.selects_halves(encoding, op) && !(is_uniform && op.result.is_half()),
            is_uniform,
        };
        if op.shape == Shape::Bare {
            return Some(instruction);
        }
        if op.shape == Shape::Accumulate && instruction.selects_halves {
            let select = &mut instruction.modifiers.select;
            *select = *select & !4 | *select >> 1 & 4;
        }
        let (packed, mask_words) = (instruction.is_packed(), self.subtarget.mask_words());
        let count = |kind: Kind| if packed && !kind.is_half() { 2 } else { kind.rows() };
        if op.result != Kind::None {
            instruction.result = Some(match op.shape {
                _ if is_uniform || op.shape == Shape::ToScalar => self.scalars(fields.result, 1)?,
                Shape::Accumulator { destination: true, .. } => Registers::new(File::Accumulator, fields.result, 1)?,
                _ => Registers::new(File::Vector, fields.result, count(op.result))?,
            });
        }
        if op.writes_flag {
            // RDNA's `v_cmpx` writes EXEC alone, so it is a plain comparison with that as its result.
            let to_exec = mnemonic.starts_with("v_cmpx") && op.shape != Shape::WritesExec;
            let code = if to_exec { Registers::EXEC.first.into() } else { fields.flag_result };
            instruction.flag_result = Some(if is_uniform { Registers::SCC } else { self.scalars(code, mask_words)? });
        }
        if op.reads_flag {
            let code = if op.sources[2] == Kind::Flag { fields.sources[2] } else { VCC };
            let kind = if mask_words == 1 { Kind::B32 } else { Kind::B64 };
            instruction.flag_source = self.source(code, kind, mask_words).filter(|_| code < FIRST_VGPR)?;
        }
        for index in (0..3).filter(|&index| op.sources[index].rows() > 0) {
            let kind = op.source_kind(index);
            // A float constant in a packed integer instruction has single precision.
            let constant_kind = match kind {
                Kind::B16 if packed => Kind::B32,
                Kind::F16 if packed => Kind::F16x2,
                _ => kind,
            };
            instruction.sources[index] = match (op.shape, index) {
                (Shape::Accumulate | Shape::PackedAccumulate, 2) => Operand::Registers(instruction.result?),
                (Shape::LiteralFactor, 1) | (Shape::LiteralAddend, 2) => self.literal(kind)?,
                (Shape::LiteralFactor, 2) => self.source(fields.sources[1], kind, 1)?,
                (Shape::Mixed { .. }, _) if fields.modifiers.select_high >> index & 1 != 0 => {
                    self.source(fields.sources[index], Kind::F16, 1)?
                }
                _ => self.source(fields.sources[index], constant_kind, count(kind))?,
            };
        }
        check_special_operands(instruction)
    }

    fn long_fields(&self, encoding: Encoding, op: &VectorOp) -> Fields {
        let byte = |lowest, width| self.field(lowest, width) as u8;
        let mut modifiers = Modifiers { negate: byte(61, 3), clamp: self.bit(15), ..Modifiers::default() };
        let has_flag_field = op.writes_flag && op.result != Kind::None;
        if encoding == Encoding::Vop3p {
            (modifiers.absolute, modifiers.select) = (byte(8, 3), byte(11, 3));
            modifiers.select_high = byte(59, 2) | byte(14, 1) << 2;
        } else {
            modifiers.scale = byte(59, 2);
            modifiers.absolute = if has_flag_field { 0 } else { byte(8, 3) };
            let selects = matches!(op.shape, Shape::ByteResult | Shape::ByteSource | Shape::PermuteRows { .. });
            modifiers.select = if selects || self.selects_halves(encoding, op) { byte(11, 4) } else { 0 };
        }
        if op.shape == Shape::ByteSource && self.generation == Generation::Gfx12 {
            modifiers.select = byte(11, 1) << 1 | byte(12, 1);
        }
        if op.shape == Shape::TruthTable {
            let truth_table = modifiers.scale << 6 | modifiers.absolute << 3 | modifiers.negate;
            modifiers = Modifiers { truth_table, select: modifiers.select, ..Modifiers::default() };
        }
        Fields {
            form: Form::Long,
            result: self.field(0, 8),
            flag_result: if has_flag_field { self.field(8, 7) } else { self.field(0, 8) },
            sources: [32, 41, 50].map(|lowest| self.field(lowest, 9)),
            modifiers,
        }
    }
}

/// Settles the operands of the instructions that move whole registers, which allow only some kinds.
fn check_special_operands(mut instruction: VectorInstruction) -> Option<VectorInstruction> {
    let in_vgprs = instruction.sources.map(|source| source.registers().is_some_and(|at| at.file == File::Vector));
    let op = instruction.op;
    let valid = match op.shape {
        Shape::Accumulator { source, .. } => {
            instruction.modifiers = Modifiers::default();
            if let (true, Operand::Registers(registers)) = (source, &mut instruction.sources[0]) {
                registers.file = File::Accumulator;
            }
            in_vgprs[0] || !source
        }
        Shape::ToScalar | Shape::Swap => in_vgprs[0] && !in_vgprs[1],
        Shape::Relative { source, .. } => in_vgprs[0] || !source,
        Shape::PermuteRows { .. } | Shape::PermuteHalves => in_vgprs[0] && !matches!(instruction.form, Form::Dpp(_)),
        _ => op.whole_wave.is_none() || in_vgprs == [false; 3],
    };
    (valid && (op.whole_wave.is_none() || matches!(instruction.form, Form::Short | Form::Long))).then_some(instruction)
}
