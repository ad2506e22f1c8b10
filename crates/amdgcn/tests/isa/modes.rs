//! Modes, modifiers and instructions that portable C++ can't bring out. The answers are worked out from AMD's
//! instruction set guides.

use lanedb_amdgcn::Exit;
use lanedb_testkit::{Result, Test, ensure, tests};

use crate::rig::{Rig, code};

pub fn tests() -> Vec<Test> {
    tests![rounding_and_denormals_follow_the_mode, modifiers_shape_the_result, rare_instructions_give_their_results]
}

/// Each case is the mode, the values of `v1` to `v3`, the code, and what that must leave in `v1`.
fn check(cases: &[(u32, [u32; 3], &str, u32)]) -> Result<()> {
    for &(mode, inputs, source, expected) in cases {
        let mut rig = Rig::new();
        rig.wave.vgprs_mut()[1..].iter_mut().zip(inputs).for_each(|(row, value)| row.fill(value));
        let set_mode = format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE), {mode}");
        let exit = rig.run(&code(&format!("{set_mode}; {source}; s_endpgm"))?, 100);
        let result = rig.wave.vgprs()[1][5];
        ensure!((&exit, result) == (&Exit::Ended, expected), "{source} gave {result:#x} and {exit:?}");
    }
    Ok(())
}

const USUAL: u32 = 0x3f0;
const ONE: u32 = 0x3f80_0000;
const TINY: u32 = 0x3000_0000;
const NAN: u32 = 0x7fc0_0000;

fn rounding_and_denormals_follow_the_mode() -> Result<()> {
    check(&[
        (USUAL | 1, [0, ONE, TINY], "v_add_f32 v1, v2, v3", ONE + 1),
        (USUAL | 2, [0, ONE, TINY], "v_sub_f32 v1, v2, v3", ONE - 1),
        (USUAL | 3, [0, ONE, TINY], "v_fma_f32 v1, v2, v3, -v2", 0xbf7f_ffff),
        (USUAL | 3, [0, u32::MAX, 0], "v_cvt_f32_u32 v1, v2", 0x4f7f_ffff),
        (USUAL | 1 << 2, [0, ONE + 1, 0], "v_cvt_f16_f32 v1, v2", 0x3c01),
        (USUAL | 1 << 2, [0, 1, 0], "v_add_f64 v[2:3], v[2:3], 1.0; v_mov_b32 v1, v2", 1),
        (USUAL, [0, 1, 1], "v_add_f32 v1, v2, v3", 2),
        (0x3c0, [0, 1, 1], "v_add_f32 v1, v2, v3", 0),
        (0x3d0, [0, 0x8080_0000, 0], "v_mul_f32 v1, 0.5, v2", 0x8000_0000),
        (0x3c0, [0, 1, 2], "s_mov_b64 vcc, 0; v_cndmask_b32 v1, v2, v3, vcc", 1),
        (0x330, [0, 1, 1], "v_add_f16 v1, v2, v3", 0),
        (USUAL | 1 << 23, [0, 0x7bff, 0x7bff], "v_add_f16 v1, v2, v3", 0x7bff),
    ])
}

fn modifiers_shape_the_result() -> Result<()> {
    check(&[
        (0x100, [0, ONE, ONE], "v_add_f32 v1, v2, v3 mul:4", 0x4100_0000),
        (USUAL, [0, ONE, ONE], "v_add_f32 v1, v2, v3 mul:4", 0x4000_0000),
        (USUAL, [0, ONE, ONE], "v_add_f32 v1, v2, v3 clamp", ONE),
        (USUAL, [0, NAN, ONE], "v_add_f32 v1, v2, v3 clamp", 0),
        (USUAL, [0, 1, 2], "v_sub_u32 v1, v2, v3 clamp", 0),
        (
            USUAL,
            [!0, 0x80_00, 0x7f],
            "v_add_u32_sdwa v1, sext(v2), v3 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_1",
            !0xff,
        ),
        (USUAL, [!0, 0x12, 0], "v_mov_b32_sdwa v1, v2 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE", 0xff12_ffff),
        (USUAL, [!0, 0x3_0002, 1], "v_mad_u16 v1, v2, v2, v3 op_sel:[1,0,0,1]", 0x7_ffff),
        (USUAL, [!0, 2, 3], "v_add_u16 v1, v2, v3", 5),
        (USUAL, [7, 0x4000_0000, ONE], "v_fma_mixhi_f16 v1, -v2, v3, v3 op_sel:[1,0,0] op_sel_hi:[1,0,0]", 0xbc00_0007),
        (USUAL, [0, 4, 9], "s_set_gpr_idx_on 1, gpr_idx(SRC0); v_mov_b32 v1, v2; s_set_gpr_idx_off", 9),
    ])
}

fn rare_instructions_give_their_results() -> Result<()> {
    check(&[
        (USUAL, [0, 0x4370_0000, 0xbfc0_0000], "v_cvt_pk_fp8_f32 v1, v2, v3", 0xc47f),
        (USUAL, [0, 0x4000_0000, 0x7f00_0000], "v_cvt_pk_bf8_f32 v1, v2, v3 op_sel:[0,0,1]", 0x8044_0000),
        (USUAL, [0, 0x0100, 0], "v_cvt_f32_fp8_sdwa v1, v2 src0_sel:BYTE_1", 0x3a80_0000),
        (USUAL, [0, 0x4780_0000, ONE + 0x1fff], "v_cvt_pkrtz_f16_f32 v1, v2, v3", 0x3c00_7bff),
        (USUAL, [0, 0x4000_3c00, 0x4200_4400], "v_dot2_f32_f16 v1, v2, v3, 1.0 neg_hi:[1,0,0]", 0xbf80_0000),
        (USUAL, [0, 0x0102_0304, 0x0401_0000], "v_msad_u8 v1, v2, v3, 10", 14),
        (USUAL, [0x0d0c_0907, 0x1100_0000, 0x8000_0000], "v_perm_b32 v1, v2, v3, v1", 0xff00_ff11),
        (USUAL, [0, 0x3e80_0000, 0], "v_sin_f32 v1, v2", ONE),
        (USUAL, [0, 0x7f80_0001, ONE], "v_max_f32 v1, v2, v3", NAN + 1),
        (USUAL, [1, 2, 0], "v_swap_b32 v1, v2", 2),
        (USUAL, [0, 0, 0], "v_cmpx_gt_u32 vcc, 5, v0; v_mov_b32 v1, 1", 0),
        (USUAL, [0, 0, 0], "s_cmp_eq_u32 0, 0; v_mov_b32 v1, src_scc", 1),
        (USUAL, [0, 0, 0], "s_mov_b32 m0, 0; ds_append v1; ds_append v1", 64),
        (USUAL, [0, 0, 0], "s_mov_b32 s9, 77; s_mov_b32 m0, 2; s_movrels_b32 s0, s7; v_mov_b32 v1, s0", 77),
        // One number of each group of four counts 1, and is at position 3 of it. There B has a 2, and elsewhere 0.
        (
            USUAL,
            [0, 0x3c00_0000, 0x3c00_0000],
            "v_mov_b32 v5, 0x40000000; v_mov_b32 v7, v5; v_mov_b32 v8, 0xcc; \
             v_smfmac_f32_16x16x32_f16 v[12:15], v[2:3], v[4:7], v8; v_mov_b32 v1, v13",
            0x4180_0000,
        ),
    ])
}
