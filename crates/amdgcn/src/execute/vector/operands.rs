//! Operands, with their input modifiers applied.

use half::f16;

use super::floats::FloatMode;
use super::selected_field;
use crate::execute::instruction::{Dpp, Encoding, File, Form, Operand, Shape, VectorInstruction};
use crate::rule::Kind;
use crate::{LANES, Row, Wave};

/// Room for a value of up to 64 bits in each lane.
pub type Pair = [Row; 2];

/// The operands of an instruction, or of one half of a packed one.
pub struct Operands<'a> {
    pub instruction: &'a VectorInstruction,
    pub wave: &'a Wave,
    pub high: bool,
    pub float_mode: FloatMode,
}

#[inline(always)]
fn update(row: &mut Row, change: impl Fn(u32) -> u32) {
    row.iter_mut().for_each(|value| *value = change(*value));
}

impl Operands<'_> {
    /// Fills `sources`. Gives the lanes that have all their operands.
    #[inline(always)]
    pub fn gather(&self, sources: &mut [Pair; 3]) -> u64 {
        let mut lanes = u64::MAX;
        for (index, value) in sources.iter_mut().enumerate() {
            if self.instruction.op.sources[index].rows() == 0 {
                break;
            }
            let kind = self.instruction.op.source_kind(index);
            self.fetch(index, value);
            if self.instruction.op.shape == Shape::TruthTable {
                value[1] = Row::splat(self.instruction.modifiers.truth_table.into());
            }
            if let (0, Form::Dpp(dpp)) = (index, &self.instruction.form) {
                lanes = permute(dpp, &mut value[..kind.rows()], dpp.readable(self.wave.exec().0));
            }
            self.select(index, kind, value);
            self.change_sign(index, kind, value);
            if self.instruction.op.uses_floats() {
                self.float_mode.prepare(self.instruction.op, kind, value);
            }
        }
        lanes
    }

    #[inline(always)]
    fn fetch(&self, index: usize, value: &mut Pair) {
        match self.instruction.sources[index] {
            Operand::Registers(registers) if registers.file != File::Scalar => {
                value.iter_mut().zip(self.wave.rows(registers)).for_each(|(to, from)| *to = *from);
            }
            operand => {
                let bits = self.wave.scalar_operand(operand);
                *value = [Row::splat(bits as u32), Row::splat((bits >> 32) as u32)];
            }
        }
    }

    /// Moves the chosen part of the operand to its low end.
    #[inline(always)]
    pub fn select(&self, index: usize, kind: Kind, value: &mut Pair) {
        let VectorInstruction { op, ref form, modifiers, .. } = *self.instruction;
        let has = |bits: u8| bits >> index & 1 != 0;
        let upper = match (form, op.shape) {
            (Form::Sdwa(sdwa), _) if index < 2 => {
                let (lowest, width) = selected_field(sdwa.sources[index]);
                let kept = if has(sdwa.sign_extend) { u32::MAX } else { u32::MAX >> (32 - width) };
                return update(&mut value[0], |bits| {
                    ((bits << (32 - width - lowest)) as i32 >> (32 - width)) as u32 & kept
                });
            }
            (_, Shape::Mixed { .. }) if has(modifiers.select_high) => {
                let shift = 16 * u32::from(has(modifiers.select));
                return update(&mut value[0], |bits| f16::from_bits((bits >> shift) as u16).to_f32().to_bits());
            }
            (_, Shape::Plain) if self.instruction.encoding == Encoding::Vop3p && op.sums_halves() && index < 2 => {
                let [low, high] = [modifiers.select, modifiers.select_high].map(|bits| 16 * u32::from(has(bits)));
                return update(&mut value[0], |bits| bits >> low & 0xffff | bits >> high << 16);
            }
            (_, Shape::ByteSource) if index == 0 => {
                return update(&mut value[0], |bits| bits >> (8 * (modifiers.select & 3)));
            }
            _ if self.instruction.selects_halves => kind.is_half() && has(modifiers.select),
            (_, Shape::Packed) if self.high => has(modifiers.select_high),
            (_, Shape::Packed | Shape::PackedMove) => has(modifiers.select),
            (_, Shape::PackedAccumulate) => self.high,
            _ => false,
        };
        if upper && kind.is_half() {
            update(&mut value[0], |bits| bits >> 16);
        } else if upper {
            value[0] = value[1];
        }
    }

    #[inline(always)]
    fn change_sign(&self, index: usize, kind: Kind, value: &mut Pair) {
        let VectorInstruction { op, modifiers, encoding, .. } = *self.instruction;
        let is_pair = matches!(kind, Kind::F16x2 | Kind::Bf16x2);
        let [negate, absolute] = [modifiers.negate, modifiers.absolute].map(|bits| u32::from(bits >> index & 1));
        let sign = kind.sign_bits();
        if sign == 0 {
            return;
        }
        let (cleared, flipped) = match op.shape {
            Shape::Packed => (0, sign * if self.high { absolute } else { negate }),
            Shape::Plain if is_pair && encoding == Encoding::Vop3p => (0, negate << 15 | absolute << 31),
            _ => (sign * absolute, sign * negate),
        };
        if cleared | flipped != 0 {
            update(&mut value[kind.rows() - 1], |bits| bits & !cleared ^ flipped);
        }
    }
}

/// Moves values between lanes. Gives the lanes that take part in the instruction.
#[inline(always)]
fn permute(dpp: &Dpp, rows: &mut [Row], readable: u64) -> u64 {
    let mut supplied = 0;
    for (lane, &source) in dpp.sources.iter().enumerate() {
        supplied |= (readable.unbounded_shr(source.into()) & 1) << lane;
    }
    for row in rows {
        let moved = Row(dpp.sources.map(|source| row[usize::from(source) % LANES]));
        *row = Row::ZERO;
        row.merge(&moved, supplied, u32::MAX);
    }
    dpp.enabled() & if dpp.zero_missing { u64::MAX } else { supplied }
}
