use super::Reader;
use crate::execute::instruction::{ConversionInstruction, ConversionOp, Element, File, Inputs, Operand, Registers};
use crate::rule::Kind;

impl Reader {
    pub(super) fn conversion(&mut self, op: &'static ConversionOp) -> Option<ConversionInstruction> {
        let rows = |element: Element| element.bits() * ConversionOp::COUNT / 32;
        let kind = match op.from {
            Element::F32 => Kind::F32,
            Element::F16 => Kind::F16x2,
            Element::Bf16 => Kind::Bf16x2,
            _ => Kind::B32,
        };
        let result = Registers::new(File::Vector, self.field(0, 8), rows(op.to))?;
        let mut source = |index: u32, kind, count| self.source(self.field(32 + 9 * index, 9), kind, count);
        let (first, second) = match op.inputs {
            Inputs::Together => (source(0, kind, rows(op.from))?, Operand::None),
            Inputs::Interleaved => (source(0, kind, rows(op.from) / 2)?, source(1, kind, rows(op.from) / 2)?),
            Inputs::Seeded => (source(0, kind, rows(op.from))?, source(1, Kind::B32, 1)?),
        };
        let scale = source(if op.inputs == Inputs::Together { 1 } else { 2 }, Kind::F32, 1)?;
        Some(ConversionInstruction { op, result, first, second, scale })
    }
}
