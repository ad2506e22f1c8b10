//! Matrix multiplication: `D = A * B + C` on matrices that are spread over a wave's lanes.

use super::{Operand, Registers};
use crate::{Generation, LANES, Subtarget};

/// The type of an input matrix's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F64,
    F32,
    /// An `f32` of whose fraction only 10 bits count.
    Xf32,
    F16,
    Bf16,
    Fp8,
    Bf8,
    Fp6,
    Bf6,
    Fp4,
    I8,
    I4,
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Element::F64 => 64,
            Element::F32 | Element::Xf32 => 32,
            Element::F16 | Element::Bf16 => 16,
            Element::Fp8 | Element::Bf8 | Element::I8 => 8,
            Element::Fp6 | Element::Bf6 => 6,
            Element::Fp4 | Element::I4 => 4,
        }
    }
}

/// How matrices are spread over lanes and registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// CDNA's `v_mfma` and `v_smfmac`.
    Mfma,
    /// gfx950's `v_mfma_*_f8f6f4`, where `cbsz` and `blgp` give the types of A and B.
    Mixed,
    /// RDNA's `v_wmma` and `v_swmmac`. With `narrow`, C and D have the type of A and B, and not 32 bits.
    Wmma { narrow: bool },
}

/// An instruction that computes `blocks` products of a `side` by `depth` and a `depth` by `side` matrix.
#[derive(Clone, Copy, Debug)]
pub struct MatrixOp {
    pub name: &'static str,
    pub side: usize,
    pub depth: usize,
    pub blocks: usize,
    pub a: Element,
    pub b: Element,
    /// Whether A stores only two of every four numbers. The third operand then says which, and C is D.
    pub sparse: bool,
    pub layout: Layout,
}

impl MatrixOp {
    /// How many of B's numbers a lane holds.
    pub fn depth_per_lane(&self) -> usize {
        self.side * self.depth * self.blocks / LANES
    }

    /// How many registers A, B and D take.
    pub fn register_counts(&self, subtarget: Subtarget) -> [usize; 3] {
        if let Layout::Wmma { narrow } = self.layout {
            let (line, groups) = (self.depth * self.a.bits() / 32, subtarget.wave_width as usize / 16);
            return match subtarget.generation() {
                // Each group of 16 lanes has a copy of A and B, and each number of D has a register to itself.
                Generation::Gfx11 => [line, line, 16 / groups],
                _ => [line >> u8::from(self.sparse), line, 16 >> u8::from(narrow)].map(|words| words.div_ceil(groups)),
            };
        }
        let [a, b] = [self.a, self.b].map(|element| self.depth_per_lane() * element.bits() / 32);
        let output = self.side * self.side * self.blocks / LANES * if self.a == Element::F64 { 2 } else { 1 };
        [if self.sparse { a / 2 } else { a }, b, output]
    }
}

/// Where each lane has the exponent that scales 32 numbers of its row of A or column of B.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub source: Operand,
    pub byte: u8,
}

pub struct MatrixInstruction {
    pub op: &'static MatrixOp,
    pub result: Registers,
    pub a: Registers,
    pub b: Registers,
    /// C, or the positions of a sparse A's numbers.
    pub third: Operand,
    /// Those of A and B, for `v_mfma_scale_*`.
    pub scales: Option<Box<[Scale; 2]>>,
    /// `cbsz`: blocks of A are shared in groups of 2 to this power.
    pub broadcast_size: u8,
    /// `abid`: which block of such a group is shared, or which set of positions is used.
    pub broadcast_id: u8,
    /// `blgp`: a pattern in which lanes of B are moved.
    pub pattern: u8,
    /// A bit for each of A, B and C. For RDNA's integers it says that they are signed.
    pub negate: u8,
    /// On RDNA: negates the high halves of A and B, and takes the magnitude of C.
    pub negate_high: u8,
    /// On RDNA, `op_sel`: the half that gfx11 keeps a narrow C and D in, or which set of positions is used.
    pub select: u8,
    /// On RDNA: saturates a sum of integers.
    pub clamp: bool,
}

impl MatrixInstruction {
    /// The operands of the scales, if it has any.
    pub fn scale_sources(&self) -> [Operand; 2] {
        self.scales.as_ref().map_or([Operand::None; 2], |scales| scales.map(|scale| scale.source))
    }
}
