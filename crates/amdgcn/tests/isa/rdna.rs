//! What RDNA and gfx950 do that gfx942 doesn't, with answers worked out as in [`crate::modes`].

use lanedb_amdgcn::Architecture::{Gfx950, Gfx1030, Gfx1100, Gfx1201};
use lanedb_amdgcn::Subtarget;
use lanedb_testkit::{Result, Test, tests};

use crate::modes::{NAN, ONE, TINY, USUAL, check_on};

pub fn tests() -> Vec<Test> {
    tests![
        a_mask_of_32_lanes_takes_one_register,
        both_halves_of_a_dual_issue_read_before_either_writes,
        half_of_a_register_is_chosen_and_the_other_kept,
        a_shuffle_crosses_the_middle_of_a_wide_wave_only_on_gfx12,
        scalar_floats_follow_the_mode_and_ignore_exec,
        the_minimums_of_gfx12_differ_in_what_a_nan_does,
        memory_instructions_have_new_operands,
        gfx950_has_truth_tables_and_other_small_floats,
        gfx950_converts_32_floats_of_6_bits_at_once,
        random_rounding_takes_the_high_bits_of_each_next_number,
        a_transposing_load_gives_a_lane_a_column
    ]
}

const TWO: u32 = 0x4000_0000;

fn a_mask_of_32_lanes_takes_one_register() -> Result<()> {
    let keeps_vcc_hi = "s_mov_b32 vcc_hi, 7; v_cmp_eq_u32 vcc_lo, v0, v0; v_mov_b32 v1, vcc_hi";
    let ignores_vcc_hi = "s_mov_b64 vcc, -1; s_mov_b32 vcc_lo, 0; s_cbranch_vccnz 1; v_mov_b32 v1, 9";
    let keeps_vcc = "s_mov_b32 vcc_lo, 3; v_cmpx_lt_u32 4, v0; v_add_nc_u32 v1, vcc_lo, exec_lo";
    let drops_carry = "v_add_co_u32 v1, null, v2, v3; v_add_nc_u32 v1, null, v1";
    [Gfx1030, Gfx1100].into_iter().try_for_each(|chip| {
        check_on(
            chip,
            &[
                (USUAL, [0; 3], keeps_vcc_hi, 7),
                (USUAL, [0; 3], ignores_vcc_hi, 9),
                (USUAL, [0; 3], keeps_vcc, 0xffff_ffe3),
                (USUAL, [0, u32::MAX, 3], drops_carry, 2),
            ],
        )
    })
}

fn both_halves_of_a_dual_issue_read_before_either_writes() -> Result<()> {
    let exchange = "v_dual_mov_b32 v1, v2 :: v_dual_mov_b32 v2, v1; v_lshl_or_b32 v1, v1, 4, v2";
    let crossed = "v_dual_fmac_f32 v1, v2, v3 :: v_dual_add_f32 v2, v1, v1; v_sub_f32 v1, v1, v2";
    check_on(
        Gfx1100,
        &[
            (USUAL, [1, 2, 0], exchange, 0x21),
            (USUAL, [1, 2, 3], "v_dual_mov_b32 v2, v3 :: v_dual_add_nc_u32 v1, v2, v0", 7),
            (USUAL, [ONE, ONE, TWO], crossed, ONE),
            // Rounding upward takes the general handler.
            (USUAL | 1, [ONE, ONE, TWO], crossed, ONE),
        ],
    )
}

fn half_of_a_register_is_chosen_and_the_other_kept() -> Result<()> {
    let inputs = [0x1111_2222, 0x0003_0004, 0x3c00_4000];
    check_on(Gfx1030, &[(USUAL, inputs, "v_add_nc_u16 v1, v2, v2", 0x1111_0008)])?;
    check_on(
        Gfx1100,
        &[
            (USUAL, inputs, "v_add_f16 v1.h, v3.h, v3.l", 0x4200_2222),
            (USUAL, inputs, "v_lshlrev_b16 v1.l, v2.l, v2.h", 0x1111_0030),
            (USUAL, [0x3c00_0000, 0, 0x3c00_4000], "v_fmac_f16 v1.h, v3.l, v3.l", 0x4500_0000),
            (USUAL, inputs, "v_fmamk_f16 v1.l, v3.l, 0x4200, v3.h", 0x1111_4700),
            (USUAL, inputs, "v_swap_b16 v1.h, v1.l", 0x2222_1111),
            (USUAL, inputs, "v_cvt_f32_f16 v1, v3.h", ONE),
        ],
    )
}

fn a_shuffle_crosses_the_middle_of_a_wide_wave_only_on_gfx12() -> Result<()> {
    [(Gfx1100, 8), (Gfx1201, 40)].into_iter().try_for_each(|(architecture, lane)| {
        check_on(
            Subtarget { architecture, wave_width: 64 },
            &[(USUAL, [0, 160, 0], "ds_bpermute_b32 v1, v2, v0", lane)],
        )
    })
}

fn scalar_floats_follow_the_mode_and_ignore_exec() -> Result<()> {
    let with_no_lanes = |code: &str| {
        let (start, end) = ("v_readfirstlane_b32 s2, v2; v_readfirstlane_b32 s3, v3", "v_mov_b32 v1, s2");
        format!("{start}; s_mov_b32 exec_lo, 0; {code}; s_mov_b32 exec_lo, -1; {end}")
    };
    check_on(
        Gfx1201,
        &[
            (USUAL | 1, [0, ONE, TINY], &with_no_lanes("s_add_f32 s2, s2, s3"), ONE + 1),
            (0x3c0, [0, 1, 1], &with_no_lanes("s_add_f32 s2, s2, s3"), 0),
            (USUAL, [0, ONE, ONE], &with_no_lanes("s_fmac_f32 s2, s3, s3"), TWO),
            (USUAL, [0, ONE, TWO], &with_no_lanes("s_cmp_lt_f32 s2, s3; s_cselect_b32 s2, 5, 6"), 5),
            (USUAL, [0, u32::MAX, 0x3c00_0000], &with_no_lanes("s_cvt_hi_f32_f16 s2, s3"), ONE),
            (USUAL, [0, u32::MAX, ONE], &with_no_lanes("s_cvt_f16_f32 s2, s3"), 0x3c00),
            (USUAL, [0, 0, TWO], &with_no_lanes("v_s_rcp_f32 s2, -s3"), 0xbf00_0000),
        ],
    )
}

fn the_minimums_of_gfx12_differ_in_what_a_nan_does() -> Result<()> {
    const SIGNALLING: u32 = 0x7f80_0001;
    check_on(
        Gfx1201,
        &[
            (USUAL, [0, SIGNALLING, ONE], "v_min_num_f32 v1, v2, v3", ONE),
            (USUAL, [0, ONE, NAN], "v_minimum_f32 v1, v2, v3", NAN),
            (USUAL, [5, 9, 7], "v_minmax_u32 v1, v1, v2, v3", 7),
            (USUAL, [5, 9, 7], "v_maxmin_u32 v1, v2, v3, v1", 5),
        ],
    )
}

fn memory_instructions_have_new_operands() -> Result<()> {
    let swaps = "ds_store_b32 v1, v3; ds_cmpstore_b32 v1, v2, v3; ds_load_b32 v1, v1";
    check_on(
        Gfx1201,
        &[
            (USUAL, [0; 3], "s_load_i8 s2, s[0:1], 0x84; v_mov_b32 v1, s2", 0xffff_ff84),
            (USUAL, [0; 3], "s_load_u8 s2, s[0:1], 0x305; v_mov_b32 v1, s2", 3),
            (USUAL, [0; 3], "s_load_b96 s[4:6], s[0:1], 0x10; v_mov_b32 v1, s6", 0x18),
            (USUAL, [0; 3], "global_load_addtid_b32 v1, s[0:1] offset:64", 84),
            (USUAL, [0xaaaa_bbbb, 8, 0], "global_load_d16_hi_b16 v1, v2, s[0:1]", 0x0008_bbbb),
            (USUAL, [0, 8, 9], swaps, 8),
        ],
    )
}

fn gfx950_has_truth_tables_and_other_small_floats() -> Result<()> {
    const FIVE_HUNDRED: u32 = 0x43fa_0000;
    const SATURATING: u32 = USUAL | 1 << 23;
    check_on(Gfx1201, &[(USUAL, [0, 0x0038_0000, 0], "v_cvt_f32_fp8_e64 v1, v2 byte_sel:2", ONE)])?;
    check_on(
        Gfx950,
        &[
            (USUAL, [0xf0, 0xcc, 0xaa], "v_bitop3_b32 v1, v1, v2, v3 bitop3:0x6c", 0x6c),
            (USUAL, [0, ONE, FIVE_HUNDRED], "v_cvt_pk_fp8_f32 v1, v2, v3", 0x7f38),
            (SATURATING, [0, ONE, FIVE_HUNDRED], "v_cvt_pk_fp8_f32 v1, v2, v3", 0x7e38),
            (USUAL, [0, 0xfc, 0], "v_cvt_f32_bf8 v1, v2", 0xff80_0000),
            (USUAL, [0, 0x3800, TWO], "v_cvt_scalef32_f32_fp8 v1, v2, v3 op_sel:[1,0,0]", TWO),
            (USUAL, [0, TWO, FIVE_HUNDRED], "v_cvt_scalef32_pk_fp4_f32 v1, v2, v3, 2.0", 0x72),
            (USUAL, [0, ONE + 0x8001, TWO], "v_cvt_pk_bf16_f32 v1, v2, v3", 0x4000_3f81),
        ],
    )
}

fn gfx950_converts_32_floats_of_6_bits_at_once() -> Result<()> {
    const THREE: u32 = 0x4040_0000;
    // Number 5 has the last two bits of the first register and the first four of the next. It is -3 in E2M3.
    let widen = "v_cvt_scalef32_pk32_f32_fp6 v[8:39], v[2:7], 2.0; v_mov_b32 v1, v13";
    let to_halves = "v_cvt_scalef32_pk32_f16_bf6 v[8:23], v[2:7], 1.0; v_mov_b32 v1, v8";
    let to_brain_halves = "v_cvt_scalef32_pk32_bf16_fp6 v[8:23], v[2:7], 0.5; v_mov_b32 v1, v8";
    let interleave = "v_mov_b32 v18, v1; v_cvt_scalef32_2xpk16_fp6_f32 v[40:45], v[2:17], v[18:33], 2.0; \
        v_and_b32 v1, 0x3ffff, v40";
    let from_halves = "v_cvt_scalef32_pk32_bf6_f16 v[40:45], v[2:17], 1.0; v_and_b32 v1, 0xffffff, v40";
    let keeps = "s_mov_b64 exec, 1; v_cvt_scalef32_pk32_f16_fp6 v[0:15], v[20:25], 1.0";
    check_on(
        Gfx950,
        &[
            (USUAL, [0, 0, 0b1101], widen, 0xc0c0_0000),
            // 28 and the least, 1/16.
            (USUAL, [0, 0x1f | 1 << 6, 0], to_halves, 0x2c00_4f00),
            (USUAL, [0, 0x08 | 0x30 << 6, 0], to_brain_halves, 0xbf80_3f00),
            // 1.5, -1 and, for 250, the largest.
            (USUAL, [0xc000_0000, THREE, 0x43fa_0000], interleave, 0x0c | 0x28 << 6 | 0x1f << 12),
            // 1.125 and 1.375 are ties, which go to 1 and 1.5. Then -2 and 100.
            (USUAL, [0, 0x3d80_3c80, 0x5640_c000], from_halves, 0x0c | 0x0e << 6 | 0x30 << 12 | 0x1f << 18),
            (USUAL, [7, 0, 0], keeps, 7),
        ],
    )
}

fn random_rounding_takes_the_high_bits_of_each_next_number() -> Result<()> {
    // Each value is half way between two codes. The first seed is a quarter, so the next is a half.
    let sixes = "v_cvt_scalef32_sr_pk32_fp6_f32 v[40:45], v[2:33], v1, 1.0; v_and_b32 v1, 0xfff, v40";
    let fours = "v_cvt_scalef32_sr_pk_fp4_f32 v1, v[2:3], v1, 1.0 op_sel:[0,0,1,0]";
    check_on(
        Gfx950,
        &[
            (USUAL, [1 << 30, 0x3f88_0000, 0x3f88_0000], sixes, 0x08 | 0x09 << 6),
            (USUAL, [1 << 30, 0x3fa0_0000, 0x3fa0_0000], fours, 0x4000_3200),
            (USUAL, [0, 0x3d00_3d00, 1 << 31], "v_cvt_scalef32_sr_pk_fp4_f16 v1, v2, v3, 1.0", 0x23),
            (USUAL, [0, 0x3f88_0000, 1 << 31], "v_cvt_sr_fp8_f32 v1, v2, v3", 0x39),
            (USUAL, [0, 0x3f88_0000, u32::MAX >> 1], "v_cvt_sr_fp8_f32 v1, v2, v3", 0x38),
        ],
    )
}

fn a_transposing_load_gives_a_lane_a_column() -> Result<()> {
    // Lanes are 16 bytes apart, and lane 4 of each 8 gets the low half of the third word of each.
    let load = |instruction: &str, register: u8, lane: u8| {
        format!(
            "v_lshlrev_b32 v2, 4, v0; {instruction}, v2, s[0:1]; v_readlane_b32 s2, v{register}, {lane}; \
            v_mov_b32 v1, s2"
        )
    };
    check_on(
        Gfx1201,
        &[
            (USUAL, [0; 3], &load("global_load_tr_b128 v[4:7]", 7, 12), 0x00f8_00e8),
            (USUAL, [0; 3], &load("global_load_tr_b64 v[4:5]", 5, 4), 0x7464_5444),
        ],
    )?;
    check_on(
        Subtarget { architecture: Gfx1201, wave_width: 64 },
        &[
            (USUAL, [0; 3], &load("global_load_tr_b128 v[4:5]", 5, 12), 0x00b8_00a8),
            (USUAL, [0; 3], &load("global_load_tr_b128 v[4:5]", 5, 44), 0x00f8_00e8),
            (USUAL, [0; 3], &load("global_load_tr_b64 v4", 4, 36), 0x7464_5444),
        ],
    )?;
    // Each lane's number 5 is its own number, in two registers.
    let sixes = "v_lshlrev_b32 v2, 30, v0; v_lshrrev_b32 v3, 2, v0; v_lshlrev_b32 v5, 4, v0; ds_write_b96 v5, v[2:4]; \
        ds_read_b96_tr_b6 v[6:8], v5; v_lshrrev_b32 v1, 14, v8";
    check_on(Gfx950, &[(USUAL, [0; 3], sixes, 13 | 14 << 6 | 15 << 12)])
}
