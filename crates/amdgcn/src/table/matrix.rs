//! Matrix products, under gfx942's names where it has them.

use crate::execute::instruction::{Element, Layout, MatrixOp};

macro_rules! matrices {
    (@sparse) => { false };
    (@sparse sparse) => { true };
    ($layout:expr; $($name:ident($side:literal, $depth:literal, $blocks:literal, $a:ident, $b:ident) $($sparse:ident)?;)*) => {
        &[$(MatrixOp {
            name: stringify!($name),
            side: $side,
            depth: $depth,
            blocks: $blocks,
            a: Element::$a,
            b: Element::$b,
            sparse: matrices!(@sparse $($sparse)?),
            layout: $layout,
        }),*]
    };
}

/// `row` with each of the types that `cbsz` and `blgp` can give A and B.
const fn with_all_types(row: MatrixOp) -> [[MatrixOp; 5]; 5] {
    const TYPES: [Element; 5] = [Element::Fp8, Element::Bf8, Element::Fp6, Element::Bf6, Element::Fp4];
    let (mut rows, mut index) = ([[row; 5]; 5], 0);
    while index < 25 {
        rows[index / 5][index % 5] = MatrixOp { a: TYPES[index / 5], b: TYPES[index % 5], ..row };
        index += 1;
    }
    rows
}

const MIXED: &[MatrixOp] = matrices! { Layout::Mixed;
    v_mfma_f32_16x16x128_f8f6f4(16, 128, 1, Fp8, Fp8);
    v_mfma_f32_32x32x64_f8f6f4(32, 64, 1, Fp8, Fp8);
};

/// The row for mixed types that has this `side`, with the types of these numbers.
pub fn mixed(side: usize, a: u8, b: u8) -> Option<&'static MatrixOp> {
    static ALL: [[[MatrixOp; 5]; 5]; 2] = [with_all_types(MIXED[0]), with_all_types(MIXED[1])];
    ALL.iter().find(|rows| rows[0][0].side == side)?.get(usize::from(a))?.get(usize::from(b))
}

/// Each row gives the side, the depth, the number of blocks and the types of A and B.
pub static ROWS: &[&[MatrixOp]] = &[
    matrices! { Layout::Mfma;
        v_mfma_i32_32x32x8i8(32, 8, 1, I8, I8);
        v_mfma_i32_16x16x16i8(16, 16, 1, I8, I8);
        v_mfma_f32_32x32x2bf16(32, 2, 2, Bf16, Bf16);
        v_mfma_f32_16x16x2bf16(16, 2, 4, Bf16, Bf16);
        v_mfma_f32_4x4x2bf16(4, 2, 16, Bf16, Bf16);
        v_mfma_f32_32x32x4bf16(32, 4, 1, Bf16, Bf16);
        v_mfma_f32_16x16x8bf16(16, 8, 1, Bf16, Bf16);
        v_mfma_f32_16x16x8_xf32(16, 8, 1, Xf32, Xf32);
        v_mfma_f32_32x32x4_xf32(32, 4, 1, Xf32, Xf32);
        v_mfma_f32_32x32x1_2b_f32(32, 1, 2, F32, F32);
        v_mfma_f32_16x16x1_4b_f32(16, 1, 4, F32, F32);
        v_mfma_f32_4x4x1_16b_f32(4, 1, 16, F32, F32);
        v_mfma_f32_32x32x2_f32(32, 2, 1, F32, F32);
        v_mfma_f32_16x16x4_f32(16, 4, 1, F32, F32);
        v_mfma_f32_32x32x4_2b_f16(32, 4, 2, F16, F16);
        v_mfma_f32_16x16x4_4b_f16(16, 4, 4, F16, F16);
        v_mfma_f32_4x4x4_16b_f16(4, 4, 16, F16, F16);
        v_mfma_f32_32x32x8_f16(32, 8, 1, F16, F16);
        v_mfma_f32_16x16x16_f16(16, 16, 1, F16, F16);
        v_mfma_i32_32x32x4_2b_i8(32, 4, 2, I8, I8);
        v_mfma_i32_16x16x4_4b_i8(16, 4, 4, I8, I8);
        v_mfma_i32_4x4x4_16b_i8(4, 4, 16, I8, I8);
        v_mfma_i32_32x32x16_i8(32, 16, 1, I8, I8);
        v_mfma_i32_16x16x32_i8(16, 32, 1, I8, I8);
        v_mfma_f32_32x32x4_2b_bf16(32, 4, 2, Bf16, Bf16);
        v_mfma_f32_16x16x4_4b_bf16(16, 4, 4, Bf16, Bf16);
        v_mfma_f32_4x4x4_16b_bf16(4, 4, 16, Bf16, Bf16);
        v_mfma_f32_32x32x8_bf16(32, 8, 1, Bf16, Bf16);
        v_mfma_f32_16x16x16_bf16(16, 16, 1, Bf16, Bf16);
        v_smfmac_f32_16x16x32_f16(16, 32, 1, F16, F16) sparse;
        v_smfmac_f32_32x32x16_f16(32, 16, 1, F16, F16) sparse;
        v_smfmac_f32_16x16x32_bf16(16, 32, 1, Bf16, Bf16) sparse;
        v_smfmac_f32_32x32x16_bf16(32, 16, 1, Bf16, Bf16) sparse;
        v_smfmac_i32_16x16x64_i8(16, 64, 1, I8, I8) sparse;
        v_smfmac_i32_32x32x32_i8(32, 32, 1, I8, I8) sparse;
        v_mfma_f64_16x16x4_f64(16, 4, 1, F64, F64);
        v_mfma_f64_4x4x4_4b_f64(4, 4, 4, F64, F64);
        v_mfma_f32_16x16x32_bf8_bf8(16, 32, 1, Bf8, Bf8);
        v_mfma_f32_16x16x32_bf8_fp8(16, 32, 1, Bf8, Fp8);
        v_mfma_f32_16x16x32_fp8_bf8(16, 32, 1, Fp8, Bf8);
        v_mfma_f32_16x16x32_fp8_fp8(16, 32, 1, Fp8, Fp8);
        v_mfma_f32_32x32x16_bf8_bf8(32, 16, 1, Bf8, Bf8);
        v_mfma_f32_32x32x16_bf8_fp8(32, 16, 1, Bf8, Fp8);
        v_mfma_f32_32x32x16_fp8_bf8(32, 16, 1, Fp8, Bf8);
        v_mfma_f32_32x32x16_fp8_fp8(32, 16, 1, Fp8, Fp8);
        v_smfmac_f32_16x16x64_bf8_bf8(16, 64, 1, Bf8, Bf8) sparse;
        v_smfmac_f32_16x16x64_bf8_fp8(16, 64, 1, Bf8, Fp8) sparse;
        v_smfmac_f32_16x16x64_fp8_bf8(16, 64, 1, Fp8, Bf8) sparse;
        v_smfmac_f32_16x16x64_fp8_fp8(16, 64, 1, Fp8, Fp8) sparse;
        v_smfmac_f32_32x32x32_bf8_bf8(32, 32, 1, Bf8, Bf8) sparse;
        v_smfmac_f32_32x32x32_bf8_fp8(32, 32, 1, Bf8, Fp8) sparse;
        v_smfmac_f32_32x32x32_fp8_bf8(32, 32, 1, Fp8, Bf8) sparse;
        v_smfmac_f32_32x32x32_fp8_fp8(32, 32, 1, Fp8, Fp8) sparse;
        v_mfma_f32_16x16x32_f16(16, 32, 1, F16, F16);
        v_mfma_f32_32x32x16_f16(32, 16, 1, F16, F16);
        v_mfma_f32_16x16x32_bf16(16, 32, 1, Bf16, Bf16);
        v_mfma_f32_32x32x16_bf16(32, 16, 1, Bf16, Bf16);
        v_mfma_i32_16x16x64_i8(16, 64, 1, I8, I8);
        v_mfma_i32_32x32x32_i8(32, 32, 1, I8, I8);
    },
    MIXED,
    matrices! { Layout::Wmma { narrow: false };
        v_wmma_f32_16x16x16_f16(16, 16, 1, F16, F16);
        v_wmma_f32_16x16x16_bf16(16, 16, 1, Bf16, Bf16);
        v_wmma_i32_16x16x16_iu8(16, 16, 1, I8, I8);
        v_wmma_i32_16x16x16_iu4(16, 16, 1, I4, I4);
        v_wmma_i32_16x16x32_iu4(16, 32, 1, I4, I4);
        v_wmma_f32_16x16x16_fp8_fp8(16, 16, 1, Fp8, Fp8);
        v_wmma_f32_16x16x16_fp8_bf8(16, 16, 1, Fp8, Bf8);
        v_wmma_f32_16x16x16_bf8_fp8(16, 16, 1, Bf8, Fp8);
        v_wmma_f32_16x16x16_bf8_bf8(16, 16, 1, Bf8, Bf8);
        v_swmmac_f32_16x16x32_f16(16, 32, 1, F16, F16) sparse;
        v_swmmac_f32_16x16x32_bf16(16, 32, 1, Bf16, Bf16) sparse;
        v_swmmac_i32_16x16x32_iu8(16, 32, 1, I8, I8) sparse;
        v_swmmac_i32_16x16x32_iu4(16, 32, 1, I4, I4) sparse;
        v_swmmac_i32_16x16x64_iu4(16, 64, 1, I4, I4) sparse;
        v_swmmac_f32_16x16x32_fp8_fp8(16, 32, 1, Fp8, Fp8) sparse;
        v_swmmac_f32_16x16x32_fp8_bf8(16, 32, 1, Fp8, Bf8) sparse;
        v_swmmac_f32_16x16x32_bf8_fp8(16, 32, 1, Bf8, Fp8) sparse;
        v_swmmac_f32_16x16x32_bf8_bf8(16, 32, 1, Bf8, Bf8) sparse;
    },
    matrices! { Layout::Wmma { narrow: true };
        v_wmma_f16_16x16x16_f16(16, 16, 1, F16, F16);
        v_wmma_bf16_16x16x16_bf16(16, 16, 1, Bf16, Bf16);
        v_swmmac_f16_16x16x32_f16(16, 32, 1, F16, F16) sparse;
        v_swmmac_bf16_16x16x32_bf16(16, 32, 1, Bf16, Bf16) sparse;
    },
];
