//! Matrix multiplication: `D = A * B + C` on matrices that are spread over a wave's lanes.

use super::Key;
use crate::{Architecture, LANES};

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
    I8,
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Element::F64 => 64,
            Element::F32 | Element::Xf32 => 32,
            Element::F16 | Element::Bf16 => 16,
            Element::Fp8 | Element::Bf8 | Element::I8 => 8,
        }
    }
}

/// An instruction that computes `blocks` products of a `side` by `depth` and a `depth` by `side` matrix.
#[derive(Clone, Copy, Debug)]
pub struct MatrixOp {
    pub key: Key,
    pub architecture: Architecture,
    pub side: usize,
    pub depth: usize,
    pub blocks: usize,
    pub a: Element,
    pub b: Element,
    /// Whether A stores only two of every four numbers. The third operand then says which, and C is D.
    pub sparse: bool,
}

impl MatrixOp {
    /// How many of B's numbers a lane holds.
    pub fn depth_per_lane(&self) -> usize {
        self.side * self.depth * self.blocks / LANES
    }

    /// How many registers A, B and D take.
    pub fn register_counts(&self) -> [usize; 3] {
        let input = self.depth_per_lane() * self.b.bits() / 32;
        let output = self.side * self.side * self.blocks / LANES * if self.a == Element::F64 { 2 } else { 1 };
        [if self.sparse { input / 2 } else { input }, input, output]
    }
}

macro_rules! matrices {
    (@sparse) => { false };
    (@sparse sparse) => { true };
    ($($architecture:ident $number:literal $name:ident
        ($side:literal, $depth:literal, $blocks:literal, $a:ident, $b:ident) $($sparse:ident)?;)*) => {
        &[$(MatrixOp {
            key: key!(Vop3p $number $name),
            architecture: Architecture::$architecture,
            side: $side,
            depth: $depth,
            blocks: $blocks,
            a: Element::$a,
            b: Element::$b,
            sparse: matrices!(@sparse $($sparse)?),
        }),*]
    };
}

/// Each row gives the side, the depth, the number of blocks and the types of A and B.
pub static ROWS: &[MatrixOp] = matrices! {
    Gfx90a 0x40 v_mfma_f32_32x32x1f32(32, 1, 2, F32, F32);
    Gfx90a 0x41 v_mfma_f32_16x16x1f32(16, 1, 4, F32, F32);
    Gfx90a 0x42 v_mfma_f32_4x4x1f32(4, 1, 16, F32, F32);
    Gfx90a 0x44 v_mfma_f32_32x32x2f32(32, 2, 1, F32, F32);
    Gfx90a 0x45 v_mfma_f32_16x16x4f32(16, 4, 1, F32, F32);
    Gfx90a 0x48 v_mfma_f32_32x32x4f16(32, 4, 2, F16, F16);
    Gfx90a 0x49 v_mfma_f32_16x16x4f16(16, 4, 4, F16, F16);
    Gfx90a 0x4a v_mfma_f32_4x4x4f16(4, 4, 16, F16, F16);
    Gfx90a 0x4c v_mfma_f32_32x32x8f16(32, 8, 1, F16, F16);
    Gfx90a 0x4d v_mfma_f32_16x16x16f16(16, 16, 1, F16, F16);
    Gfx90a 0x50 v_mfma_i32_32x32x4i8(32, 4, 2, I8, I8);
    Gfx90a 0x51 v_mfma_i32_16x16x4i8(16, 4, 4, I8, I8);
    Gfx90a 0x52 v_mfma_i32_4x4x4i8(4, 4, 16, I8, I8);
    Gfx90a 0x54 v_mfma_i32_32x32x8i8(32, 8, 1, I8, I8);
    Gfx90a 0x55 v_mfma_i32_16x16x16i8(16, 16, 1, I8, I8);
    Gfx90a 0x63 v_mfma_f32_32x32x4bf16_1k(32, 4, 2, Bf16, Bf16);
    Gfx90a 0x64 v_mfma_f32_16x16x4bf16_1k(16, 4, 4, Bf16, Bf16);
    Gfx90a 0x65 v_mfma_f32_4x4x4bf16_1k(4, 4, 16, Bf16, Bf16);
    Gfx90a 0x66 v_mfma_f32_32x32x8bf16_1k(32, 8, 1, Bf16, Bf16);
    Gfx90a 0x67 v_mfma_f32_16x16x16bf16_1k(16, 16, 1, Bf16, Bf16);
    Gfx90a 0x68 v_mfma_f32_32x32x2bf16(32, 2, 2, Bf16, Bf16);
    Gfx90a 0x69 v_mfma_f32_16x16x2bf16(16, 2, 4, Bf16, Bf16);
    Gfx90a 0x6b v_mfma_f32_4x4x2bf16(4, 2, 16, Bf16, Bf16);
    Gfx90a 0x6c v_mfma_f32_32x32x4bf16(32, 4, 1, Bf16, Bf16);
    Gfx90a 0x6d v_mfma_f32_16x16x8bf16(16, 8, 1, Bf16, Bf16);
    Gfx90a 0x6e v_mfma_f64_16x16x4f64(16, 4, 1, F64, F64);
    Gfx90a 0x6f v_mfma_f64_4x4x4f64(4, 4, 4, F64, F64);
    Gfx942 0x3e v_mfma_f32_16x16x8_xf32(16, 8, 1, Xf32, Xf32);
    Gfx942 0x3f v_mfma_f32_32x32x4_xf32(32, 4, 1, Xf32, Xf32);
    Gfx942 0x40 v_mfma_f32_32x32x1_2b_f32(32, 1, 2, F32, F32);
    Gfx942 0x41 v_mfma_f32_16x16x1_4b_f32(16, 1, 4, F32, F32);
    Gfx942 0x42 v_mfma_f32_4x4x1_16b_f32(4, 1, 16, F32, F32);
    Gfx942 0x44 v_mfma_f32_32x32x2_f32(32, 2, 1, F32, F32);
    Gfx942 0x45 v_mfma_f32_16x16x4_f32(16, 4, 1, F32, F32);
    Gfx942 0x48 v_mfma_f32_32x32x4_2b_f16(32, 4, 2, F16, F16);
    Gfx942 0x49 v_mfma_f32_16x16x4_4b_f16(16, 4, 4, F16, F16);
    Gfx942 0x4a v_mfma_f32_4x4x4_16b_f16(4, 4, 16, F16, F16);
    Gfx942 0x4c v_mfma_f32_32x32x8_f16(32, 8, 1, F16, F16);
    Gfx942 0x4d v_mfma_f32_16x16x16_f16(16, 16, 1, F16, F16);
    Gfx942 0x50 v_mfma_i32_32x32x4_2b_i8(32, 4, 2, I8, I8);
    Gfx942 0x51 v_mfma_i32_16x16x4_4b_i8(16, 4, 4, I8, I8);
    Gfx942 0x52 v_mfma_i32_4x4x4_16b_i8(4, 4, 16, I8, I8);
    Gfx942 0x56 v_mfma_i32_32x32x16_i8(32, 16, 1, I8, I8);
    Gfx942 0x57 v_mfma_i32_16x16x32_i8(16, 32, 1, I8, I8);
    Gfx942 0x5d v_mfma_f32_32x32x4_2b_bf16(32, 4, 2, Bf16, Bf16);
    Gfx942 0x5e v_mfma_f32_16x16x4_4b_bf16(16, 4, 4, Bf16, Bf16);
    Gfx942 0x5f v_mfma_f32_4x4x4_16b_bf16(4, 4, 16, Bf16, Bf16);
    Gfx942 0x60 v_mfma_f32_32x32x8_bf16(32, 8, 1, Bf16, Bf16);
    Gfx942 0x61 v_mfma_f32_16x16x16_bf16(16, 16, 1, Bf16, Bf16);
    Gfx942 0x62 v_smfmac_f32_16x16x32_f16(16, 32, 1, F16, F16) sparse;
    Gfx942 0x64 v_smfmac_f32_32x32x16_f16(32, 16, 1, F16, F16) sparse;
    Gfx942 0x66 v_smfmac_f32_16x16x32_bf16(16, 32, 1, Bf16, Bf16) sparse;
    Gfx942 0x68 v_smfmac_f32_32x32x16_bf16(32, 16, 1, Bf16, Bf16) sparse;
    Gfx942 0x6a v_smfmac_i32_16x16x64_i8(16, 64, 1, I8, I8) sparse;
    Gfx942 0x6c v_smfmac_i32_32x32x32_i8(32, 32, 1, I8, I8) sparse;
    Gfx942 0x6e v_mfma_f64_16x16x4_f64(16, 4, 1, F64, F64);
    Gfx942 0x6f v_mfma_f64_4x4x4_4b_f64(4, 4, 4, F64, F64);
    Gfx942 0x70 v_mfma_f32_16x16x32_bf8_bf8(16, 32, 1, Bf8, Bf8);
    Gfx942 0x71 v_mfma_f32_16x16x32_bf8_fp8(16, 32, 1, Bf8, Fp8);
    Gfx942 0x72 v_mfma_f32_16x16x32_fp8_bf8(16, 32, 1, Fp8, Bf8);
    Gfx942 0x73 v_mfma_f32_16x16x32_fp8_fp8(16, 32, 1, Fp8, Fp8);
    Gfx942 0x74 v_mfma_f32_32x32x16_bf8_bf8(32, 16, 1, Bf8, Bf8);
    Gfx942 0x75 v_mfma_f32_32x32x16_bf8_fp8(32, 16, 1, Bf8, Fp8);
    Gfx942 0x76 v_mfma_f32_32x32x16_fp8_bf8(32, 16, 1, Fp8, Bf8);
    Gfx942 0x77 v_mfma_f32_32x32x16_fp8_fp8(32, 16, 1, Fp8, Fp8);
    Gfx942 0x78 v_smfmac_f32_16x16x64_bf8_bf8(16, 64, 1, Bf8, Bf8) sparse;
    Gfx942 0x79 v_smfmac_f32_16x16x64_bf8_fp8(16, 64, 1, Bf8, Fp8) sparse;
    Gfx942 0x7a v_smfmac_f32_16x16x64_fp8_bf8(16, 64, 1, Fp8, Bf8) sparse;
    Gfx942 0x7b v_smfmac_f32_16x16x64_fp8_fp8(16, 64, 1, Fp8, Fp8) sparse;
    Gfx942 0x7c v_smfmac_f32_32x32x32_bf8_bf8(32, 32, 1, Bf8, Bf8) sparse;
    Gfx942 0x7d v_smfmac_f32_32x32x32_bf8_fp8(32, 32, 1, Bf8, Fp8) sparse;
    Gfx942 0x7e v_smfmac_f32_32x32x32_fp8_bf8(32, 32, 1, Fp8, Bf8) sparse;
    Gfx942 0x7f v_smfmac_f32_32x32x32_fp8_fp8(32, 32, 1, Fp8, Fp8) sparse;
};
