use super::Reader;
use crate::execute::instruction::{
    Dpp, Element, Encoding, File, Form, MatrixInstruction, MatrixOp, Modifiers, Operand, Registers, Sdwa, Shape,
    VectorInstruction, VectorOp,
};
use crate::rule::Kind;
use crate::{Architecture, LANES};

/// Codes for the first source that announce a second word.
const SDWA: u32 = 249;
const DPP: u32 = 250;

/// The code of `v0`.
const FIRST_VGPR: u32 = 256;

/// The codes in an instruction's fields, wherever its form keeps them.
struct Fields {
    form: Form,
    result: u32,
    flag_result: u32,
    sources: [u32; 3],
    modifiers: Modifiers,
}

const VCC: u32 = Registers::VCC.first as u32;

impl Reader {
    pub(super) fn vector(&mut self, encoding: Encoding, op: &'static VectorOp) -> Option<VectorInstruction> {
        let fields = if self.long { self.long_fields(encoding, op) } else { self.short_fields(encoding, op)? };
        let mut instruction = VectorInstruction {
            encoding,
            op,
            form: fields.form,
            result: None,
            flag_result: None,
            sources: [Operand::None; 3],
            flag_source: Operand::None,
            modifiers: fields.modifiers,
        };
        if op.shape == Shape::Bare {
            return Some(instruction);
        }
        let packed = instruction.is_packed();
        let count = |kind: Kind| if packed && !kind.is_half() { 2 } else { kind.rows() };
        if op.result != Kind::None {
            let file = match op.shape {
                Shape::ToScalar => File::Scalar,
                Shape::Accumulator { destination: true, .. } => File::Accumulator,
                _ => File::Vector,
            };
            instruction.result = Some(Registers::new(file, fields.result, count(op.result))?);
        }
        if op.writes_flag {
            instruction.flag_result = Some(Registers::new(File::Scalar, fields.flag_result, 2)?);
        }
        if op.reads_flag {
            let code = if op.sources[2] == Kind::Flag { fields.sources[2] } else { VCC };
            instruction.flag_source = self.source(code, Kind::B64, 2).filter(|_| code < FIRST_VGPR)?;
        }
        for (index, kind) in op.sources.into_iter().enumerate().filter(|(_, kind)| kind.rows() > 0) {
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
            modifiers.select = if matches!(op.shape, Shape::Halves | Shape::ByteResult) { byte(11, 4) } else { 0 };
        }
        Fields {
            form: Form::Long,
            result: self.field(0, 8),
            flag_result: if has_flag_field { self.field(8, 7) } else { self.field(0, 8) },
            sources: [32, 41, 50].map(|lowest| self.field(lowest, 9)),
            modifiers,
        }
    }

    fn short_fields(&mut self, encoding: Encoding, op: &VectorOp) -> Option<Fields> {
        let mut fields = Fields {
            form: Form::Short,
            result: self.field(17, 8),
            flag_result: VCC,
            sources: [self.field(0, 9), FIRST_VGPR + self.field(9, 8), VCC],
            modifiers: Modifiers::default(),
        };
        match fields.sources[0] {
            SDWA => self.read_sdwa(encoding, op, &mut fields)?,
            DPP => self.read_dpp(&mut fields)?,
            _ => {}
        }
        Some(fields)
    }

    /// A bit for each of two sources.
    fn two_bits(&self, first: u32, second: u32) -> u8 {
        u8::from(self.bit(first)) | u8::from(self.bit(second)) << 1
    }

    fn read_sdwa(&mut self, encoding: Encoding, op: &VectorOp, fields: &mut Fields) -> Option<()> {
        self.extend();
        let byte = |lowest, width| self.field(lowest, width) as u8;
        let file = |scalar_bit| if self.bit(scalar_bit) { 0 } else { FIRST_VGPR };
        fields.sources = [file(55) + self.field(32, 8), file(63) + self.field(9, 8), VCC];
        fields.modifiers.negate = self.two_bits(52, 60);
        fields.modifiers.absolute = self.two_bits(53, 61);
        let mut sdwa =
            Sdwa { sources: [byte(48, 3), byte(56, 3)], sign_extend: self.two_bits(51, 59), result: 6, unused: 0 };
        if encoding == Encoding::Vopc {
            fields.flag_result = if self.bit(47) { self.field(40, 7) } else { VCC };
        } else {
            (sdwa.result, sdwa.unused) = (byte(40, 3), byte(43, 2));
            (fields.modifiers.clamp, fields.modifiers.scale) = (self.bit(45), byte(46, 2));
        }
        fields.form = Form::Sdwa(sdwa);
        let is_narrow = op.sources.iter().all(|kind| kind.rows() < 2);
        (is_narrow && !sdwa.sources.contains(&7) && sdwa.result != 7 && sdwa.unused != 3).then_some(())
    }

    fn read_dpp(&mut self, fields: &mut Fields) -> Option<()> {
        self.extend();
        fields.sources[0] = FIRST_VGPR + self.field(32, 8);
        fields.modifiers.negate = self.two_bits(52, 54);
        fields.modifiers.absolute = self.two_bits(53, 55);
        let control = self.field(40, 9);
        let mut sources = [0; LANES];
        for (lane, source) in (0..).zip(&mut sources) {
            *source = Dpp::source_lane(control, lane)?.map_or(Dpp::NO_LANE, |source| source as u8);
        }
        fields.form = Form::Dpp(Dpp {
            sources,
            control: control as u16,
            row_mask: self.field(60, 4) as u8,
            bank_mask: self.field(56, 4) as u8,
            zero_missing: self.bit(51),
        });
        Some(())
    }

    pub(super) fn matrix(&mut self, op: &'static MatrixOp) -> Option<MatrixInstruction> {
        let [a_count, b_count, result_count] = op.register_counts();
        let file = |bit| if self.bit(bit) { File::Accumulator } else { File::Vector };
        let registers =
            |lowest, file, count| Registers::new(file, self.field(lowest, 9).checked_sub(FIRST_VGPR)?, count);
        let kind = if op.a == Element::F64 { Kind::F64 } else { Kind::F32 };
        let third = match super::inline_constant(self.field(50, 9), kind) {
            _ if op.sparse => Operand::Registers(registers(50, File::Vector, 1)?),
            Some((bits, spelling)) => Operand::Constant(bits, spelling),
            None => Operand::Registers(registers(50, file(15), result_count)?),
        };
        let last_field = if op.sparse { 0 } else { self.field(61, 3) as u8 };
        let negates = op.a == Element::F64 && self.architecture == Architecture::Gfx942;
        Some(MatrixInstruction {
            op,
            result: Registers::new(file(15), self.field(0, 8), result_count)?,
            a: registers(32, file(59), a_count)?,
            b: registers(41, file(60), b_count)?,
            third,
            broadcast_size: self.field(8, 3) as u8,
            broadcast_id: self.field(11, 4) as u8,
            pattern: if negates { 0 } else { last_field },
            negate: if negates { last_field } else { 0 },
        })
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
        _ => op.whole_wave.is_none() || in_vgprs == [false; 3],
    };
    (valid && (op.whole_wave.is_none() || matches!(instruction.form, Form::Short | Form::Long))).then_some(instruction)
}
