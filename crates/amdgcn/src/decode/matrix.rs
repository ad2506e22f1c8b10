use super::Reader;
use super::vector::FIRST_VGPR;
use crate::Family;
use crate::execute::instruction::{Element, File, Layout, MatrixInstruction, MatrixOp, Operand, Registers};
use crate::rule::Kind;

impl Reader {
    pub(super) fn matrix(&mut self, op: &'static MatrixOp) -> Option<MatrixInstruction> {
        let architecture = self.subtarget.architecture;
        let [a_count, b_count, result_count] = op.register_counts(self.subtarget);
        let file = |bit| if self.bit(bit) && op.layout == Layout::Mfma { File::Accumulator } else { File::Vector };
        let result_file = if architecture.family() == Family::Cdna1 { File::Accumulator } else { file(15) };
        let registers =
            |lowest, file, count| Registers::new(file, self.field(lowest, 9).checked_sub(FIRST_VGPR)?, count);
        let kind = match (op.a, op.layout) {
            (Element::F64, _) => Kind::F64,
            (Element::F16, Layout::Wmma { narrow: true }) => Kind::F16,
            (_, Layout::Wmma { narrow: true }) => Kind::Bf16,
            _ => Kind::F32,
        };
        let third = match super::inline_constant(self.field(50, 9), kind) {
            _ if op.sparse => Operand::Registers(registers(50, File::Vector, 1)?),
            Some((bits, spelling)) => Operand::Constant(bits, spelling),
            None => Operand::Registers(registers(50, result_file, result_count)?),
        };
        let plain = MatrixInstruction {
            op,
            result: Registers::new(result_file, self.field(0, 8), result_count)?,
            a: registers(32, file(59), a_count)?,
            b: registers(41, file(60), b_count)?,
            third,
            broadcast_size: 0,
            broadcast_id: 0,
            pattern: 0,
            negate: 0,
            negate_high: 0,
            select: 0,
            clamp: false,
        };
        let [first, second, last] = [(8, 3), (11, 4), (61, 3)].map(|(lowest, width)| self.field(lowest, width) as u8);
        let broadcasting = MatrixInstruction { broadcast_size: first, broadcast_id: second, ..plain };
        Some(match op.layout {
            Layout::Wmma { .. } => {
                MatrixInstruction { negate: last, negate_high: first, select: second & 7, clamp: self.bit(15), ..plain }
            }
            _ if op.sparse => broadcasting,
            _ if op.a == Element::F64 && architecture.is_gfx94() => MatrixInstruction { negate: last, ..broadcasting },
            _ => MatrixInstruction { pattern: last, ..broadcasting },
        })
    }
}
