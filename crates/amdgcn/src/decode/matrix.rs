use super::Reader;
use super::vector::FIRST_VGPR;
use crate::Family;
use crate::execute::instruction::{Element, File, Layout, MatrixInstruction, MatrixOp, Operand, Registers, Scale};
use crate::rule::Kind;
use crate::table::{self, Meaning};

impl Reader {
    /// `v_mfma_ld_scale_b32` and the product after it, which are one instruction. Gives its mnemonic too.
    pub(super) fn scaled_matrix(&mut self) -> Option<(&'static str, MatrixInstruction)> {
        let mut second = Reader { bits: self.bits >> 64, words: 1, ..*self };
        let Meaning::Matrix(op @ MatrixOp { layout: Layout::Mixed, .. }) = second.identify()?.meaning? else {
            return None;
        };
        let mut scale = |index: u32| {
            let byte = self.field(11 + index, 1) | self.field(59 + index, 1) << 1;
            Some(Scale { source: self.source(self.field(32 + 9 * index, 9), Kind::F32, 1)?, byte: byte as u8 })
        };
        let scales = Some(Box::new([scale(0)?, scale(1)?]));
        self.words += second.words;
        let name = if op.side == 16 { "v_mfma_scale_f32_16x16x128_f8f6f4" } else { "v_mfma_scale_f32_32x32x64_f8f6f4" };
        Some((name, MatrixInstruction { scales, ..second.matrix(op)? }))
    }

    pub(super) fn matrix(&mut self, op: &'static MatrixOp) -> Option<MatrixInstruction> {
        let architecture = self.subtarget.architecture;
        let [first, second, last] = [(8, 3), (11, 4), (61, 3)].map(|(lowest, width)| self.field(lowest, width) as u8);
        let op = if op.layout == Layout::Mixed { table::mixed(op.side, first, last)? } else { op };
        let [a_count, b_count, result_count] = op.register_counts(self.subtarget);
        let file = |bit| if self.bit(bit) && !architecture.is_rdna() { File::Accumulator } else { File::Vector };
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
            scales: None,
            broadcast_size: 0,
            broadcast_id: 0,
            pattern: 0,
            negate: 0,
            negate_high: 0,
            select: 0,
            clamp: false,
        };
        let broadcasting = |plain| MatrixInstruction { broadcast_size: first, broadcast_id: second, ..plain };
        Some(match op.layout {
            Layout::Wmma { .. } => {
                MatrixInstruction { negate: last, negate_high: first, select: second & 7, clamp: self.bit(15), ..plain }
            }
            Layout::Mixed => MatrixInstruction { broadcast_size: first, pattern: last, ..plain },
            _ if op.sparse => broadcasting(plain),
            _ if op.a == Element::F64 && architecture.is_gfx94() => {
                MatrixInstruction { negate: last, ..broadcasting(plain) }
            }
            _ => MatrixInstruction { pattern: last, ..broadcasting(plain) },
        })
    }
}
