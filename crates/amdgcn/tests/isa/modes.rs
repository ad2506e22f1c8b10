//! Modes, modifiers and instructions that portable C++ can't bring out. The answers are worked out from AMD's
//! instruction set guides.

use lanedb_amdgcn::Architecture::{Gfx90a, Gfx942, Gfx950};
use lanedb_amdgcn::{Exit, Subtarget};
use lanedb_testkit::{Result, Test, ensure, tests};

use crate::rig::{GLOBAL, Rig, code, code_for};

pub fn tests() -> Vec<Test> {
    tests![
        rounding_and_denormals_follow_the_mode,
        overflows_saturate_and_signalling_nans_lose_if_the_mode_says_so,
        products_of_matrices_flush_as_each_chip_does,
        float_atomics_flush_as_each_memory_does,
        a_load_into_half_a_register_clears_the_rest_under_ecc,
        buffers_are_checked_and_swizzled_as_their_resource_says,
        numbers_of_6_and_4_bits_are_found_across_registers_and_lanes,
        modifiers_shape_the_result,
        rare_instructions_give_their_results
    ]
}

/// Each case is the mode, the values of `v1` to `v3`, the code, and what that must leave in `v1`.
pub type Case<'a> = (u32, [u32; 3], &'a str, u32);

fn check(cases: &[Case<'_>]) -> Result<()> {
    check_on(Gfx942, cases)
}

/// Only lane 5 is looked at. Each word of global memory holds its own offset, and `s[0:1]` is the address of the first.
pub fn check_on(subtarget: impl Into<Subtarget>, cases: &[Case<'_>]) -> Result<()> {
    let subtarget = subtarget.into();
    for &(mode, inputs, source, expected) in cases {
        let mut rig = Rig::on(subtarget);
        rig.wave.vgprs_mut()[1..].iter_mut().zip(inputs).for_each(|(row, value)| row.fill(value));
        rig.wave.sgprs_mut()[1] = (GLOBAL >> 32) as u32;
        rig.global
            .words
            .iter_mut()
            .zip((0..).step_by(8))
            .for_each(|(word, offset)| *word = offset | (offset + 4) << 32);
        let set_mode = format!("s_setreg_imm32_b32 hwreg(1), {mode}");
        let exit = rig.run(&code_for(subtarget, &format!("{set_mode}; {source}; s_endpgm"))?, 100);
        let result = rig.wave.vgprs()[1][5];
        ensure!((&exit, result) == (&Exit::Ended, expected), "{source} gave {result:#x} and {exit:?}");
    }
    Ok(())
}

pub const USUAL: u32 = 0x3f0;
pub const ONE: u32 = 0x3f80_0000;
pub const TINY: u32 = 0x3000_0000;
pub const NAN: u32 = 0x7fc0_0000;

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
        (0x3c0, [0, 1, 0x7f00_0000], "s_mov_b64 vcc, 0; v_div_fmas_f32 v1, v2, v3, 0", 0x3480_0000),
        (0x330, [0, 1, 1], "v_add_f16 v1, v2, v3", 0),
        (0x330, [0, 0x3780_0000, ONE], "v_cvt_pkrtz_f16_f32 v1, v2, v3", 0x3c00_0000),
        (USUAL | 1 << 2, [0, 1, 0x3ff0_0000], "v_cvt_f32_f64 v1, v[2:3]", ONE + 1),
        (USUAL | 1, [0, 1, 0x3ff0_0000], "v_cvt_f32_f64 v1, v[2:3]", ONE),
        (USUAL | 1 << 2, [0, 0xf_0801, 0], "v_cvt_f16_u16 v1, v2", 0x6801),
        (USUAL | 2 << 2, [0, 0xf7ff, 0], "v_cvt_f16_i16 v1, v2", 0xe801),
        (USUAL | 1 << 2, [0, 0x3c00, 0xffe2], "v_ldexp_f16 v1, v2, v3", 1),
        (USUAL | 1 << 2, [0, 0x3c01, 0x0400], "v_mad_f16 v1, v2, v2, v3", 0x3c04),
        (USUAL | 1, [0, ONE + 1, 0], "v_mul_legacy_f32 v1, v2, v2", ONE + 3),
        (USUAL | 1, [0, ONE, TINY], "s_mov_b64 vcc, -1; v_div_fmas_f32 v1, v2, v3, v2", ONE + (64 << 23) + 1),
    ])
}

fn overflows_saturate_and_signalling_nans_lose_if_the_mode_says_so() -> Result<()> {
    const SATURATE: u32 = USUAL | 1 << 23;
    check(&[
        (SATURATE, [0, 0x7bff, 0x7bff], "v_add_f16 v1, v2, v3", 0x7bff),
        (SATURATE, [0, 0, 0], "v_rcp_f16 v1, v2", 0x7c00),
        (SATURATE, [0, 0x447a_0000, 0xff80_0000], "v_cvt_pk_fp8_f32 v1, v2, v3", 0xff7f),
        (SATURATE, [0, 0x4f00_0000, NAN], "v_cvt_pk_bf8_f32 v1, v2, v3", 0x807f),
        (SATURATE, [0, 0x447a_0000, !0], "v_cvt_sr_fp8_f32 v1, v2, v3", 0x7f),
        (USUAL, [0, 0x447a_0000, 0], "v_cvt_pk_fp8_f32 v1, v2, v3", 0x80),
        (USUAL & !(1 << 9), [0, 0x7f80_0001, ONE], "v_max_f32 v1, v2, v3", ONE),
    ])
}

fn products_of_matrices_flush_as_each_chip_does() -> Result<()> {
    // Each multiplies a denormal by a large power of two: 2^-24 by 2^14, or 2^-149 by 2^127.
    let (halves, singles) = ([0, 1, 0x7400], [0, 1, 0x7f00_0000]);
    let dots = ["v_dot2_f32_f16 v1, v2, v3, 0", "v_dot2c_f32_f16 v1, v2, v3"];
    let matrix =
        |name, a, b| format!("v_mov_b32 v4, v3; v_mov_b32 v3, 0; {name} v[8:11], {a}, {b}, 0; v_mov_b32 v1, v8");
    let narrow = matrix("v_mfma_f32_4x4x4f16", "v[2:3]", "v[4:5]");
    let wide = matrix("v_mfma_f32_4x4x1f32", "v2", "v4");
    for (architecture, product) in [(Gfx90a, 0), (Gfx942, 0x3a80_0000)] {
        check_on(architecture, &[dots[0], dots[1], &narrow].map(|source| (USUAL, halves, source, product)))?;
        check_on(architecture, &[(USUAL, singles, &wide, 0x3480_0000), (0x3c0, singles, &wide, 0)])?;
    }
    check(&[(0x300, halves, &narrow, 0x3a80_0000)])
}

fn float_atomics_flush_as_each_memory_does() -> Result<()> {
    let local = |name| format!("v_lshlrev_b32 v4, 3, v0; ds_write_b32 v4, v1; {name}; ds_read_b32 v1, v4");
    check(&[
        (USUAL, [1, 1, 0], &local("ds_add_f32 v4, v2"), 2),
        (0x3c0, [1, 1, 0], &local("ds_add_f32 v4, v2"), 0),
        (0x3d0, [0x80_0001, 0x8080_0000, 0], &local("ds_add_f32 v4, v2"), 0),
        (0x330, [1, 0x3c00_0001, 0], &local("ds_pk_add_f16 v4, v2"), 0x3c00_0000),
        (0x330, [1, 0x0080_0001, 0], &local("ds_pk_add_bf16 v4, v2"), 0x0080_0000),
        (0x300, [1, 1, 0], &local("ds_add_f64 v4, v[2:3]"), 2),
        (0x3c0, [ONE, 7, 0], &local("ds_min_f32 v4, v2"), 7),
        (0x3c0, [1, 2, ONE], &local("ds_cmpst_f32 v4, v2, v3"), ONE),
        (USUAL, [1, 2, ONE], &local("ds_cmpst_f32 v4, v2, v3"), 1),
    ])?;
    let global = "v_lshlrev_b32 v4, 2, v0; global_atomic_add_f32 v4, v2, s[0:1]; global_load_dword v1, v4, s[0:1]";
    check_on(Gfx90a, &[(USUAL, [0, 1, 0], global, 0)])?;
    check_on(Gfx942, &[(0x3c0, [0, 1, 0], global, 21)])
}

fn a_load_into_half_a_register_clears_the_rest_under_ecc() -> Result<()> {
    check(&[
        (USUAL, [!0, 132, 0], "global_load_sbyte_d16 v1, v2, s[0:1]", 0xff84),
        (USUAL, [!0, 132, 0], "global_load_short_d16_hi v1, v2, s[0:1]", 132 << 16),
    ])?;
    let mut rig = Rig::new();
    rig.run(&code("v_mov_b32 v1, -1; ds_read_u16_d16 v1, v2; s_endpgm")?.with_sram_ecc(false), 100);
    assert_eq!(rig.wave.vgprs()[1][5], 0xffff_0000);
    Ok(())
}

fn buffers_are_checked_and_swizzled_as_their_resource_says() -> Result<()> {
    const BOUND: u32 = 4 << 15;
    const ADD_LANE: u32 = 1 << 23;
    const SWIZZLE: u32 = 1 << 15;
    // The stride with the two bits above it, the number of records, the last word, the index, the offset and the result.
    for (stride, records, last, index, offset, expected) in [
        (64, 16, BOUND, None, 12, 12),
        (64, 16, BOUND, None, 16, 0),
        (1 << 14 | 64, 16, BOUND, None, 0x8000_0000, 0),
        (0, 16, 0, None, 12, 0),
        (64, 3, BOUND, Some(2), 12, 140),
        (64, 3, BOUND, Some(3), 12, 0),
        (16, 0, ADD_LANE, None, 4, 5 * 16 + 4),
        (SWIZZLE | 16, 20, BOUND, Some(9), 8, (16 + 8) * 8 + 4),
        (SWIZZLE | 16, 0, ADD_LANE | 3 << 21, None, 4, 4 * 64 + 5 * 4),
    ] {
        let address = if index.is_some() { "v[2:3], s[0:3], 0 idxen" } else { "v3, s[0:3], 0" };
        let source = format!(
            "s_or_b32 s1, s1, {stride} << 16; s_mov_b32 s2, {records}; s_mov_b32 s3, {last}; \
             buffer_load_dword v1, {address} offen"
        );
        check(&[(USUAL, [!0, index.unwrap_or(0), offset], &source, expected)])?;
    }
    Ok(())
}

fn numbers_of_6_and_4_bits_are_found_across_registers_and_lanes() -> Result<()> {
    // Each lane's sixth number is 1.5 in A and 1.25 in B, and A is scaled by 2.
    let product = "v_mov_b32 v9, v2; v_mov_b32 v14, v1; v_mov_b32 v15, v2; \
        v_mfma_scale_f32_16x16x128_f8f6f4 v[20:23], v[8:13], v[14:19], 0, v3, v3 op_sel:[1,0,0] op_sel_hi:[0,0,0] \
        cbsz:2 blgp:3; v_mov_b32 v1, v20";
    let column = "v_lshlrev_b32 v2, 20, v0; v_lshlrev_b32 v4, 3, v0; ds_write_b64 v4, v[2:3]; \
        ds_read_b64_tr_b4 v[6:7], v4; v_mov_b32 v1, v7";
    check_on(Gfx950, &[(USUAL, [1 << 30, 3, 0x807f], product, 15f32.to_bits()), (USUAL, [0; 3], column, 0xfedc_ba98)])
}

fn modifiers_shape_the_result() -> Result<()> {
    check(&[
        (0x100, [0, ONE, ONE], "v_add_f32 v1, v2, v3 mul:4", 0x4100_0000),
        (USUAL, [0, ONE, ONE], "v_add_f32 v1, v2, v3 mul:4", 0x4000_0000),
        (USUAL, [0, ONE, ONE], "v_add_f32 v1, v2, v3 clamp", ONE),
        (USUAL, [0, NAN, ONE], "v_add_f32 v1, v2, v3 clamp", 0),
        (USUAL, [0, 0x4000_0000, 0xbf80_0000], "v_cvt_pkrtz_f16_f32 v1, v2, v3 clamp", 0x3c00),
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
        (
            USUAL,
            [0, 4, 0],
            "s_set_gpr_idx_on 99, gpr_idx(DST); v_mov_b32 v1, v2; s_set_gpr_idx_off; v_mov_b32 v1, v0",
            5,
        ),
    ])
}

fn rare_instructions_give_their_results() -> Result<()> {
    check(&[
        (USUAL, [0, 0x4370_0000, 0xbfc0_0000], "v_cvt_pk_fp8_f32 v1, v2, v3", 0xc47f),
        (USUAL, [0, 0x4000_0000, 0x7f00_0000], "v_cvt_pk_bf8_f32 v1, v2, v3 op_sel:[0,0,1]", 0x8044_0000),
        (USUAL, [0, 0x0100, 0], "v_cvt_f32_fp8_sdwa v1, v2 src0_sel:BYTE_1", 0x3a80_0000),
        (USUAL, [0, 0x4780_0000, ONE + 0x1fff], "v_cvt_pkrtz_f16_f32 v1, v2, v3", 0x3c00_7bff),
        (USUAL, [0, 0x4200_3c00, 0x4200_4200], "v_dot2_f32_f16 v1, v2, v3, 2.0 clamp", 0x4160_0000),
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
