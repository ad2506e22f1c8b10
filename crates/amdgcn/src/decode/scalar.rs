use super::Reader;
use crate::execute::instruction::{Encoding, Immediate, Operand, ScalarInstruction, ScalarOp, Spelling};
use crate::rule::Kind;

impl Reader {
    pub(super) fn scalar(&mut self, encoding: Encoding, op: &'static ScalarOp) -> Option<ScalarInstruction> {
        let destination = self.field(16, 7);
        let result = match op.result.rows() {
            0 => None,
            count => Some(self.scalars(destination, count)?),
        };
        let immediate = match encoding {
            Encoding::Sopc => self.field(8, 8),
            Encoding::Sop1 => self.field(0, 8),
            _ => self.field(0, 16),
        } as u16;
        let codes = match encoding {
            Encoding::Sop1 => [self.field(0, 8), destination],
            Encoding::Sopk => [destination; 2],
            _ => [self.field(0, 8), self.field(8, 8)],
        };
        let first = match op.immediate {
            Immediate::Operand => Operand::Constant(immediate.into(), Spelling::Literal(immediate.into(), Kind::B16)),
            Immediate::FieldAndLiteral => self.literal(Kind::B32)?,
            _ => self.scalar_source(codes[0], op.sources[0])?,
        };
        Some(ScalarInstruction {
            encoding,
            op,
            result,
            sources: [first, self.scalar_source(codes[1], op.sources[1])?],
            immediate,
        })
    }

    fn scalar_source(&mut self, code: u32, kind: Kind) -> Option<Operand> {
        match kind.rows() {
            0 => Some(Operand::None),
            count => self.source(code, kind, count),
        }
    }
}
