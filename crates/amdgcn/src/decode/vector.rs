use super::{File, Operand, Reader, Registers};
use crate::LANES;
use crate::table::{Element, Encoding, Kind, MatrixOp, Shape, VectorOp};

/// Codes for the first source that announce a second word.
const SDWA: u32 = 249;
const DPP: u32 = 250;

/// The code of `v0`.
const FIRST_VGPR: u32 = 256;

#[derive(Clone, Copy)]
pub struct VectorInstruction {
    pub op: &'static VectorOp,
    pub form: Form,
    pub result: Option<Registers>,
    pub flag_result: Option<Registers>,
    pub sources: [Operand; 3],
    pub flag_source: Operand,
    pub modifiers: Modifiers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One word, and perhaps a literal.
    Short,
    /// Two words, with every operand and modifier spelled out.
    Long,
    /// Sub-dword addressing.
    Sdwa(Sdwa),
    /// Data-parallel primitives: the first source comes from another lane.
    Dpp(Dpp),
}

/// Selectors are 0 to 3 for a byte, 4 and 5 for a half, and 6 for the whole register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub sources: [u8; 2],
    /// A bit for each source.
    pub sign_extend: u8,
    pub result: u8,
    /// What the rest of the destination gets: 0 zeros, 1 the sign above and zeros below, 2 nothing.
    pub unused: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    pub control: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// Whether a lane with no valid source reads 0. If not, it sits the instruction out.
    pub zero_missing: bool,
    /// The lane that each lane reads, or [`Dpp::NO_LANE`].
    pub sources: [u8; LANES],
}

/// Each `u8` but `scale` has a bit for each source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub negate: u8,
    /// In a packed instruction, this negates the high halves.
    pub absolute: u8,
    /// `op_sel`. Bit 3 is for the result.
    pub select: u8,
    /// `op_sel_hi`.
    pub select_high: u8,
    pub clamp: bool,
    /// Multiplies the result by 1, 2, 4 or 0.5.
    pub scale: u8,
}

pub struct MatrixInstruction {
    pub op: &'static MatrixOp,
    pub result: Registers,
    pub a: Registers,
    pub b: Registers,
    /// C, or the positions of a sparse A's numbers.
    pub third: Operand,
    /// `cbsz`: blocks of A are shared in groups of 2 to this power.
    pub broadcast_size: u8,
    /// `abid`: which block of such a group is shared, or which set of positions is used.
    pub broadcast_id: u8,
    /// `blgp`: a pattern in which lanes of B are moved, or on gfx942 which of three `f64` matrices are negated.
    pub pattern: u8,
}

impl Dpp {
    pub const NO_LANE: u8 = LANES as u8;

    /// The lanes whose row and bank are enabled.
    pub fn enabled(&self) -> u64 {
        let spread =
            |mask: u8, width: u32| (0..4).filter(move |bit| mask >> bit & 1 != 0).map(move |bit| 1u64 << (width * bit));
        spread(self.row_mask, 16).sum::<u64>() * spread(self.bank_mask, 4).sum::<u64>() * 0xf
    }

    /// The lane that `lane` reads, if there is one. The outer `None` is for an invalid control.
    fn source_lane(control: u32, lane: u32) -> Option<Option<u32>> {
        let (row, column) = (lane & !15, lane & 15);
        let amount = control & 15;
        Some(match control {
            0x000..=0x0ff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
            0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
            0x111..=0x11f => column.checked_sub(amount).map(|column| row + column),
            0x121..=0x12f => Some(row | column.wrapping_sub(amount) & 15),
            0x130 => (lane < 63).then_some(lane + 1),
            0x134 => Some((lane + 1) % 64),
            0x138 => lane.checked_sub(1),
            0x13c => Some((lane + 63) % 64),
            0x140 => Some(lane ^ 15),
            0x141 => Some(lane ^ 7),
            0x142 => row.checked_sub(1),
            0x143 => (lane >= 32).then_some(31),
            0x150..=0x15f => Some(row | amount),
            _ => return None,
        })
    }
}

impl VectorInstruction {
    pub fn is_packed(&self) -> bool {
        matches!(self.op.shape, Shape::Packed | Shape::PackedAccumulate | Shape::PackedMove)
    }
}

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
    pub(super) fn vector(&mut self, op: &'static VectorOp) -> Option<VectorInstruction> {
        let fields = if self.long { self.long_fields(op) } else { self.short_fields(op)? };
        let mut instruction = VectorInstruction {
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

    fn long_fields(&self, op: &VectorOp) -> Fields {
        let byte = |lowest, width| self.field(lowest, width) as u8;
        let mut modifiers = Modifiers { negate: byte(61, 3), clamp: self.bit(15), ..Modifiers::default() };
        let has_flag_field = op.writes_flag && op.result != Kind::None;
        if op.key.encoding == Encoding::Vop3p {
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

    fn short_fields(&mut self, op: &VectorOp) -> Option<Fields> {
        let mut fields = Fields {
            form: Form::Short,
            result: self.field(17, 8),
            flag_result: VCC,
            sources: [self.field(0, 9), FIRST_VGPR + self.field(9, 8), VCC],
            modifiers: Modifiers::default(),
        };
        match fields.sources[0] {
            SDWA => self.read_sdwa(op, &mut fields)?,
            DPP => self.read_dpp(&mut fields)?,
            _ => {}
        }
        Some(fields)
    }

    /// A bit for each of two sources.
    fn two_bits(&self, first: u32, second: u32) -> u8 {
        u8::from(self.bit(first)) | u8::from(self.bit(second)) << 1
    }

    fn read_sdwa(&mut self, op: &VectorOp, fields: &mut Fields) -> Option<()> {
        self.extend();
        let byte = |lowest, width| self.field(lowest, width) as u8;
        let file = |scalar_bit| if self.bit(scalar_bit) { 0 } else { FIRST_VGPR };
        fields.sources = [file(55) + self.field(32, 8), file(63) + self.field(9, 8), VCC];
        fields.modifiers.negate = self.two_bits(52, 60);
        fields.modifiers.absolute = self.two_bits(53, 61);
        let mut sdwa =
            Sdwa { sources: [byte(48, 3), byte(56, 3)], sign_extend: self.two_bits(51, 59), result: 6, unused: 0 };
        if op.key.encoding == Encoding::Vopc {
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
        Some(MatrixInstruction {
            op,
            result: Registers::new(file(15), self.field(0, 8), result_count)?,
            a: registers(32, file(59), a_count)?,
            b: registers(41, file(60), b_count)?,
            third,
            broadcast_size: self.field(8, 3) as u8,
            broadcast_id: self.field(11, 4) as u8,
            pattern: if op.sparse { 0 } else { self.field(61, 3) as u8 },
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
