use super::Line;
use super::immediates::{hardware_field, plain_immediate};
use super::operand::as_inline;
use crate::Architecture;
use crate::execute::instruction::{Encoding, Immediate, Operand, ScalarInstruction};
use crate::rule::Kind;

pub(super) fn line(mnemonic: &str, instruction: &ScalarInstruction, architecture: Architecture) -> Line {
    let ScalarInstruction { op, result, sources, immediate, .. } = *instruction;
    let mut line = Line::new(mnemonic);
    match op.immediate {
        Immediate::Operand => {
            line.operand(result.map_or(sources[1], Operand::Registers));
            line.operand(format_args!("{immediate:#x}"));
        }
        Immediate::Field | Immediate::FieldAndLiteral => {
            line.operands(result);
            line.operand(hardware_field(immediate, architecture));
            match sources[0] {
                Operand::None => {}
                literal @ Operand::Constant(bits, _) => line.operand(as_inline(bits, Kind::B32).unwrap_or(literal)),
                register => line.operand(register),
            }
        }
        _ => {
            let written = if instruction.encoding == Encoding::Sop1 { &sources[..1] } else { &sources };
            line.operands(result);
            line.operands(written.iter().filter(|source| **source != Operand::None));
            line.operands(plain_immediate(op.immediate, immediate, architecture.generation()));
        }
    }
    line
}
