//! The opcodes of CDNA 2 and 3.

use super::Run;

/// What gfx90a and gfx942 have, unless their own tables say otherwise.
pub static COMMON: &[Run] = opcodes! {
    Sop2 {
        0x00 s_add_u32 s_sub_u32 s_add_i32 s_sub_i32 s_addc_u32 s_subb_u32 s_min_i32 s_min_u32 s_max_i32 s_max_u32;
        0x0a s_cselect_b32 s_cselect_b64 s_and_b32 s_and_b64 s_or_b32 s_or_b64 s_xor_b32 s_xor_b64 s_andn2_b32;
        0x13 s_andn2_b64 s_orn2_b32 s_orn2_b64 s_nand_b32 s_nand_b64 s_nor_b32 s_nor_b64 s_xnor_b32 s_xnor_b64;
        0x1c s_lshl_b32 s_lshl_b64 s_lshr_b32 s_lshr_b64 s_ashr_i32 s_ashr_i64 s_bfm_b32 s_bfm_b64 s_mul_i32 s_bfe_u32;
        0x26 s_bfe_i32 s_bfe_u64 s_bfe_i64 s_cbranch_g_fork s_absdiff_i32 s_rfe_restore_b64 s_mul_hi_u32 s_mul_hi_i32;
        0x2e s_lshl1_add_u32 s_lshl2_add_u32 s_lshl3_add_u32 s_lshl4_add_u32 s_pack_ll_b32_b16 s_pack_lh_b32_b16;
        0x34 s_pack_hh_b32_b16;
    }
    Sopk {
        0x00 s_movk_i32 s_cmovk_i32 s_cmpk_eq_i32 s_cmpk_lg_i32 s_cmpk_gt_i32 s_cmpk_ge_i32 s_cmpk_lt_i32 s_cmpk_le_i32;
        0x08 s_cmpk_eq_u32 s_cmpk_lg_u32 s_cmpk_gt_u32 s_cmpk_ge_u32 s_cmpk_lt_u32 s_cmpk_le_u32 s_addk_i32 s_mulk_i32;
        0x10 s_cbranch_i_fork s_getreg_b32 s_setreg_b32; 0x14 s_setreg_imm32_b32 s_call_b64;
    }
    Sop1 {
        0x00 s_mov_b32 s_mov_b64 s_cmov_b32 s_cmov_b64 s_not_b32 s_not_b64 s_wqm_b32 s_wqm_b64 s_brev_b32 s_brev_b64;
        0x0a s_bcnt0_i32_b32 s_bcnt0_i32_b64 s_bcnt1_i32_b32 s_bcnt1_i32_b64 s_ff0_i32_b32 s_ff0_i32_b64 s_ff1_i32_b32;
        0x11 s_ff1_i32_b64 s_flbit_i32_b32 s_flbit_i32_b64 s_flbit_i32 s_flbit_i32_i64 s_sext_i32_i8 s_sext_i32_i16;
        0x18 s_bitset0_b32 s_bitset0_b64 s_bitset1_b32 s_bitset1_b64 s_getpc_b64 s_setpc_b64 s_swappc_b64 s_rfe_b64;
        0x20 s_and_saveexec_b64 s_or_saveexec_b64 s_xor_saveexec_b64 s_andn2_saveexec_b64 s_orn2_saveexec_b64;
        0x25 s_nand_saveexec_b64 s_nor_saveexec_b64 s_xnor_saveexec_b64 s_quadmask_b32 s_quadmask_b64 s_movrels_b32;
        0x2b s_movrels_b64 s_movreld_b32 s_movreld_b64 s_cbranch_join; 0x30 s_abs_i32; 0x32 s_set_gpr_idx_idx;
        0x33 s_andn1_saveexec_b64 s_orn1_saveexec_b64 s_andn1_wrexec_b64 s_andn2_wrexec_b64 s_bitreplicate_b64_b32;
    }
    Sopc {
        0x00 s_cmp_eq_i32 s_cmp_lg_i32 s_cmp_gt_i32 s_cmp_ge_i32 s_cmp_lt_i32 s_cmp_le_i32 s_cmp_eq_u32 s_cmp_lg_u32;
        0x08 s_cmp_gt_u32 s_cmp_ge_u32 s_cmp_lt_u32 s_cmp_le_u32 s_bitcmp0_b32 s_bitcmp1_b32 s_bitcmp0_b64;
        0x0f s_bitcmp1_b64 s_setvskip s_set_gpr_idx_on s_cmp_eq_u64 s_cmp_lg_u64;
    }
    Sopp {
        0x00 s_nop s_endpgm s_branch s_wakeup s_cbranch_scc0 s_cbranch_scc1 s_cbranch_vccz s_cbranch_vccnz;
        0x08 s_cbranch_execz s_cbranch_execnz s_barrier s_setkill s_waitcnt s_sethalt s_sleep s_setprio s_sendmsg;
        0x11 s_sendmsghalt s_trap s_icache_inv s_incperflevel s_decperflevel s_ttracedata s_cbranch_cdbgsys;
        0x18 s_cbranch_cdbguser s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user s_endpgm_saved s_set_gpr_idx_off;
        0x1d s_set_gpr_idx_mode s_endpgm_ordered_ps_done;
    }
    Smem {
        0x00 s_load_dword s_load_dwordx2 s_load_dwordx4 s_load_dwordx8 s_load_dwordx16 s_scratch_load_dword;
        0x06 s_scratch_load_dwordx2 s_scratch_load_dwordx4 s_buffer_load_dword s_buffer_load_dwordx2;
        0x0a s_buffer_load_dwordx4 s_buffer_load_dwordx8 s_buffer_load_dwordx16; 0x10 s_store_dword s_store_dwordx2;
        0x12 s_store_dwordx4; 0x15 s_scratch_store_dword s_scratch_store_dwordx2 s_scratch_store_dwordx4;
        0x18 s_buffer_store_dword s_buffer_store_dwordx2 s_buffer_store_dwordx4; 0x20 s_dcache_inv s_dcache_wb;
        0x22 s_dcache_inv_vol s_dcache_wb_vol s_memtime s_memrealtime s_atc_probe s_atc_probe_buffer s_dcache_discard;
        0x29 s_dcache_discard_x2; 0x40 s_buffer_atomic_swap s_buffer_atomic_cmpswap s_buffer_atomic_add;
        0x43 s_buffer_atomic_sub s_buffer_atomic_smin s_buffer_atomic_umin s_buffer_atomic_smax s_buffer_atomic_umax;
        0x48 s_buffer_atomic_and s_buffer_atomic_or s_buffer_atomic_xor s_buffer_atomic_inc s_buffer_atomic_dec;
        0x60 s_buffer_atomic_swap_x2 s_buffer_atomic_cmpswap_x2 s_buffer_atomic_add_x2 s_buffer_atomic_sub_x2;
        0x64 s_buffer_atomic_smin_x2 s_buffer_atomic_umin_x2 s_buffer_atomic_smax_x2 s_buffer_atomic_umax_x2;
        0x68 s_buffer_atomic_and_x2 s_buffer_atomic_or_x2 s_buffer_atomic_xor_x2 s_buffer_atomic_inc_x2;
        0x6c s_buffer_atomic_dec_x2; 0x80 s_atomic_swap s_atomic_cmpswap s_atomic_add s_atomic_sub s_atomic_smin;
        0x85 s_atomic_umin s_atomic_smax s_atomic_umax s_atomic_and s_atomic_or s_atomic_xor s_atomic_inc s_atomic_dec;
        0xa0 s_atomic_swap_x2 s_atomic_cmpswap_x2 s_atomic_add_x2 s_atomic_sub_x2 s_atomic_smin_x2 s_atomic_umin_x2;
        0xa6 s_atomic_smax_x2 s_atomic_umax_x2 s_atomic_and_x2 s_atomic_or_x2 s_atomic_xor_x2 s_atomic_inc_x2;
        0xac s_atomic_dec_x2;
    }
    Vop2 {
        0x00 v_cndmask_b32 v_add_f32 v_sub_f32 v_subrev_f32 v_fmac_f64 v_mul_f32 v_mul_i32_i24 v_mul_hi_i32_i24;
        0x08 v_mul_u32_u24 v_mul_hi_u32_u24 v_min_f32 v_max_f32 v_min_i32 v_max_i32 v_min_u32 v_max_u32 v_lshrrev_b32;
        0x11 v_ashrrev_i32 v_lshlrev_b32 v_and_b32 v_or_b32 v_xor_b32; 0x19 v_add_co_u32 v_sub_co_u32 v_subrev_co_u32;
        0x1c v_addc_co_u32 v_subb_co_u32 v_subbrev_co_u32 v_add_f16 v_sub_f16 v_subrev_f16 v_mul_f16 v_mac_f16;
        0x24 v_madmk_f16 v_madak_f16 v_add_u16 v_sub_u16 v_subrev_u16 v_mul_lo_u16 v_lshlrev_b16 v_lshrrev_b16;
        0x2c v_ashrrev_i16 v_max_f16 v_min_f16 v_max_u16 v_max_i16 v_min_u16 v_min_i16 v_ldexp_f16 v_add_u32 v_sub_u32;
        0x36 v_subrev_u32 v_dot2c_f32_f16 v_dot2c_i32_i16 v_dot4c_i32_i8 v_dot8c_i32_i4 v_fmac_f32 v_pk_fmac_f16;
        0x3d v_xnor_b32;
    }
    Vop1 {
        0x00 v_nop v_mov_b32 v_readfirstlane_b32 v_cvt_i32_f64 v_cvt_f64_i32 v_cvt_f32_i32 v_cvt_f32_u32 v_cvt_u32_f32;
        0x08 v_cvt_i32_f32; 0x0a v_cvt_f16_f32 v_cvt_f32_f16 v_cvt_rpi_i32_f32 v_cvt_flr_i32_f32 v_cvt_off_f32_i4;
        0x0f v_cvt_f32_f64 v_cvt_f64_f32 v_cvt_f32_ubyte0 v_cvt_f32_ubyte1 v_cvt_f32_ubyte2 v_cvt_f32_ubyte3;
        0x15 v_cvt_u32_f64 v_cvt_f64_u32 v_trunc_f64 v_ceil_f64 v_rndne_f64 v_floor_f64 v_fract_f32 v_trunc_f32;
        0x1d v_ceil_f32 v_rndne_f32 v_floor_f32 v_exp_f32 v_log_f32 v_rcp_f32 v_rcp_iflag_f32 v_rsq_f32 v_rcp_f64;
        0x26 v_rsq_f64 v_sqrt_f32 v_sqrt_f64 v_sin_f32 v_cos_f32 v_not_b32 v_bfrev_b32 v_ffbh_u32 v_ffbl_b32 v_ffbh_i32;
        0x30 v_frexp_exp_i32_f64 v_frexp_mant_f64 v_fract_f64 v_frexp_exp_i32_f32 v_frexp_mant_f32 v_clrexcp;
        0x37 v_screen_partition_4se_b32; 0x39 v_cvt_f16_u16 v_cvt_f16_i16 v_cvt_u16_f16 v_cvt_i16_f16 v_rcp_f16;
        0x3e v_sqrt_f16 v_rsq_f16 v_log_f16 v_exp_f16 v_frexp_mant_f16 v_frexp_exp_i16_f16 v_floor_f16 v_ceil_f16;
        0x46 v_trunc_f16 v_rndne_f16 v_fract_f16 v_sin_f16 v_cos_f16 v_exp_legacy_f32 v_log_legacy_f32;
        0x4d v_cvt_norm_i16_f16 v_cvt_norm_u16_f16 v_sat_pk_u8_i16; 0x51 v_swap_b32 v_accvgpr_mov_b32;
    }
    Vopc {
        0x10 v_cmp_class_f32 v_cmpx_class_f32 v_cmp_class_f64 v_cmpx_class_f64 v_cmp_class_f16 v_cmpx_class_f16;
        0x20 v_cmp_f_f16 v_cmp_lt_f16 v_cmp_eq_f16 v_cmp_le_f16 v_cmp_gt_f16 v_cmp_lg_f16 v_cmp_ge_f16 v_cmp_o_f16;
        0x28 v_cmp_u_f16 v_cmp_nge_f16 v_cmp_nlg_f16 v_cmp_ngt_f16 v_cmp_nle_f16 v_cmp_neq_f16 v_cmp_nlt_f16;
        0x2f v_cmp_tru_f16 v_cmpx_f_f16 v_cmpx_lt_f16 v_cmpx_eq_f16 v_cmpx_le_f16 v_cmpx_gt_f16 v_cmpx_lg_f16;
        0x36 v_cmpx_ge_f16 v_cmpx_o_f16 v_cmpx_u_f16 v_cmpx_nge_f16 v_cmpx_nlg_f16 v_cmpx_ngt_f16 v_cmpx_nle_f16;
        0x3d v_cmpx_neq_f16 v_cmpx_nlt_f16 v_cmpx_tru_f16 v_cmp_f_f32 v_cmp_lt_f32 v_cmp_eq_f32 v_cmp_le_f32;
        0x44 v_cmp_gt_f32 v_cmp_lg_f32 v_cmp_ge_f32 v_cmp_o_f32 v_cmp_u_f32 v_cmp_nge_f32 v_cmp_nlg_f32 v_cmp_ngt_f32;
        0x4c v_cmp_nle_f32 v_cmp_neq_f32 v_cmp_nlt_f32 v_cmp_tru_f32 v_cmpx_f_f32 v_cmpx_lt_f32 v_cmpx_eq_f32;
        0x53 v_cmpx_le_f32 v_cmpx_gt_f32 v_cmpx_lg_f32 v_cmpx_ge_f32 v_cmpx_o_f32 v_cmpx_u_f32 v_cmpx_nge_f32;
        0x5a v_cmpx_nlg_f32 v_cmpx_ngt_f32 v_cmpx_nle_f32 v_cmpx_neq_f32 v_cmpx_nlt_f32 v_cmpx_tru_f32 v_cmp_f_f64;
        0x61 v_cmp_lt_f64 v_cmp_eq_f64 v_cmp_le_f64 v_cmp_gt_f64 v_cmp_lg_f64 v_cmp_ge_f64 v_cmp_o_f64 v_cmp_u_f64;
        0x69 v_cmp_nge_f64 v_cmp_nlg_f64 v_cmp_ngt_f64 v_cmp_nle_f64 v_cmp_neq_f64 v_cmp_nlt_f64 v_cmp_tru_f64;
        0x70 v_cmpx_f_f64 v_cmpx_lt_f64 v_cmpx_eq_f64 v_cmpx_le_f64 v_cmpx_gt_f64 v_cmpx_lg_f64 v_cmpx_ge_f64;
        0x77 v_cmpx_o_f64 v_cmpx_u_f64 v_cmpx_nge_f64 v_cmpx_nlg_f64 v_cmpx_ngt_f64 v_cmpx_nle_f64 v_cmpx_neq_f64;
        0x7e v_cmpx_nlt_f64 v_cmpx_tru_f64; 0xa0 v_cmp_f_i16 v_cmp_lt_i16 v_cmp_eq_i16 v_cmp_le_i16 v_cmp_gt_i16;
        0xa5 v_cmp_ne_i16 v_cmp_ge_i16 v_cmp_t_i16 v_cmp_f_u16 v_cmp_lt_u16 v_cmp_eq_u16 v_cmp_le_u16 v_cmp_gt_u16;
        0xad v_cmp_ne_u16 v_cmp_ge_u16 v_cmp_t_u16 v_cmpx_f_i16 v_cmpx_lt_i16 v_cmpx_eq_i16 v_cmpx_le_i16 v_cmpx_gt_i16;
        0xb5 v_cmpx_ne_i16 v_cmpx_ge_i16 v_cmpx_t_i16 v_cmpx_f_u16 v_cmpx_lt_u16 v_cmpx_eq_u16 v_cmpx_le_u16;
        0xbc v_cmpx_gt_u16 v_cmpx_ne_u16 v_cmpx_ge_u16 v_cmpx_t_u16 v_cmp_f_i32 v_cmp_lt_i32 v_cmp_eq_i32 v_cmp_le_i32;
        0xc4 v_cmp_gt_i32 v_cmp_ne_i32 v_cmp_ge_i32 v_cmp_t_i32 v_cmp_f_u32 v_cmp_lt_u32 v_cmp_eq_u32 v_cmp_le_u32;
        0xcc v_cmp_gt_u32 v_cmp_ne_u32 v_cmp_ge_u32 v_cmp_t_u32 v_cmpx_f_i32 v_cmpx_lt_i32 v_cmpx_eq_i32 v_cmpx_le_i32;
        0xd4 v_cmpx_gt_i32 v_cmpx_ne_i32 v_cmpx_ge_i32 v_cmpx_t_i32 v_cmpx_f_u32 v_cmpx_lt_u32 v_cmpx_eq_u32;
        0xdb v_cmpx_le_u32 v_cmpx_gt_u32 v_cmpx_ne_u32 v_cmpx_ge_u32 v_cmpx_t_u32 v_cmp_f_i64 v_cmp_lt_i64 v_cmp_eq_i64;
        0xe3 v_cmp_le_i64 v_cmp_gt_i64 v_cmp_ne_i64 v_cmp_ge_i64 v_cmp_t_i64 v_cmp_f_u64 v_cmp_lt_u64 v_cmp_eq_u64;
        0xeb v_cmp_le_u64 v_cmp_gt_u64 v_cmp_ne_u64 v_cmp_ge_u64 v_cmp_t_u64 v_cmpx_f_i64 v_cmpx_lt_i64 v_cmpx_eq_i64;
        0xf3 v_cmpx_le_i64 v_cmpx_gt_i64 v_cmpx_ne_i64 v_cmpx_ge_i64 v_cmpx_t_i64 v_cmpx_f_u64 v_cmpx_lt_u64;
        0xfa v_cmpx_eq_u64 v_cmpx_le_u64 v_cmpx_gt_u64 v_cmpx_ne_u64 v_cmpx_ge_u64 v_cmpx_t_u64;
    }
    Vop3 {
        0x1c2 v_mad_i32_i24 v_mad_u32_u24 v_cubeid_f32 v_cubesc_f32 v_cubetc_f32 v_cubema_f32 v_bfe_u32 v_bfe_i32;
        0x1ca v_bfi_b32 v_fma_f32 v_fma_f64 v_lerp_u8 v_alignbit_b32 v_alignbyte_b32 v_min3_f32 v_min3_i32 v_min3_u32;
        0x1d3 v_max3_f32 v_max3_i32 v_max3_u32 v_med3_f32 v_med3_i32 v_med3_u32 v_sad_u8 v_sad_hi_u8 v_sad_u16;
        0x1dc v_sad_u32 v_cvt_pk_u8_f32 v_div_fixup_f32 v_div_fixup_f64 v_div_scale_f32 v_div_scale_f64 v_div_fmas_f32;
        0x1e3 v_div_fmas_f64 v_msad_u8 v_qsad_pk_u16_u8 v_mqsad_pk_u16_u8 v_mqsad_u32_u8 v_mad_u64_u32 v_mad_i64_i32;
        0x1ea v_mad_legacy_f16 v_mad_legacy_u16 v_mad_legacy_i16 v_perm_b32 v_fma_legacy_f16 v_div_fixup_legacy_f16;
        0x1f0 v_cvt_pkaccum_u8_f32 v_mad_u32_u16 v_mad_i32_i16 v_xad_u32 v_min3_f16 v_min3_i16 v_min3_u16 v_max3_f16;
        0x1f8 v_max3_i16 v_max3_u16 v_med3_f16 v_med3_i16 v_med3_u16 v_lshl_add_u32 v_add_lshl_u32 v_add3_u32;
        0x200 v_lshl_or_b32 v_and_or_b32 v_or3_b32 v_mad_f16 v_mad_u16 v_mad_i16 v_fma_f16 v_div_fixup_f16;
        0x280 v_add_f64 v_mul_f64 v_min_f64 v_max_f64 v_ldexp_f64 v_mul_lo_u32 v_mul_hi_u32 v_mul_hi_i32 v_ldexp_f32;
        0x289 v_readlane_b32 v_writelane_b32 v_bcnt_u32_b32 v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32; 0x28f v_lshlrev_b64;
        0x290 v_lshrrev_b64 v_ashrrev_i64 v_trig_preop_f64 v_bfm_b32 v_cvt_pknorm_i16_f32 v_cvt_pknorm_u16_f32;
        0x296 v_cvt_pkrtz_f16_f32 v_cvt_pk_u16_u32 v_cvt_pk_i16_i32 v_cvt_pknorm_i16_f16 v_cvt_pknorm_u16_f16;
        0x29c v_add_i32 v_sub_i32 v_add_i16 v_sub_i16 v_pack_b32_f16 v_mul_legacy_f32;
    }
    Vop3p {
        0x00 v_pk_mad_i16 v_pk_mul_lo_u16 v_pk_add_i16 v_pk_sub_i16 v_pk_lshlrev_b16 v_pk_lshrrev_b16 v_pk_ashrrev_i16;
        0x07 v_pk_max_i16 v_pk_min_i16 v_pk_mad_u16 v_pk_add_u16 v_pk_sub_u16 v_pk_max_u16 v_pk_min_u16 v_pk_fma_f16;
        0x0f v_pk_add_f16 v_pk_mul_f16 v_pk_min_f16 v_pk_max_f16; 0x20 v_fma_mix_f32 v_fma_mixlo_f16 v_fma_mixhi_f16;
        0x23 v_dot2_f32_f16; 0x26 v_dot2_i32_i16 v_dot2_u32_u16 v_dot4_i32_i8 v_dot4_u32_u8 v_dot8_i32_i4 v_dot8_u32_u4;
        0x30 v_pk_fma_f32 v_pk_mul_f32 v_pk_add_f32 v_pk_mov_b32; 0x58 v_accvgpr_read_b32 v_accvgpr_write_b32;
    }
    Ds {
        0x00 ds_add_u32 ds_sub_u32 ds_rsub_u32 ds_inc_u32 ds_dec_u32 ds_min_i32 ds_max_i32 ds_min_u32 ds_max_u32;
        0x09 ds_and_b32 ds_or_b32 ds_xor_b32 ds_mskor_b32 ds_write_b32 ds_write2_b32 ds_write2st64_b32 ds_cmpst_b32;
        0x11 ds_cmpst_f32 ds_min_f32 ds_max_f32 ds_nop ds_add_f32; 0x1d ds_write_addtid_b32 ds_write_b8 ds_write_b16;
        0x20 ds_add_rtn_u32 ds_sub_rtn_u32 ds_rsub_rtn_u32 ds_inc_rtn_u32 ds_dec_rtn_u32 ds_min_rtn_i32 ds_max_rtn_i32;
        0x27 ds_min_rtn_u32 ds_max_rtn_u32 ds_and_rtn_b32 ds_or_rtn_b32 ds_xor_rtn_b32 ds_mskor_rtn_b32;
        0x2d ds_wrxchg_rtn_b32 ds_wrxchg2_rtn_b32 ds_wrxchg2st64_rtn_b32 ds_cmpst_rtn_b32 ds_cmpst_rtn_f32;
        0x32 ds_min_rtn_f32 ds_max_rtn_f32 ds_wrap_rtn_b32 ds_add_rtn_f32 ds_read_b32 ds_read2_b32 ds_read2st64_b32;
        0x39 ds_read_i8 ds_read_u8 ds_read_i16 ds_read_u16 ds_swizzle_b32 ds_permute_b32 ds_bpermute_b32 ds_add_u64;
        0x41 ds_sub_u64 ds_rsub_u64 ds_inc_u64 ds_dec_u64 ds_min_i64 ds_max_i64 ds_min_u64 ds_max_u64 ds_and_b64;
        0x4a ds_or_b64 ds_xor_b64 ds_mskor_b64 ds_write_b64 ds_write2_b64 ds_write2st64_b64 ds_cmpst_b64 ds_cmpst_f64;
        0x52 ds_min_f64 ds_max_f64 ds_write_b8_d16_hi ds_write_b16_d16_hi ds_read_u8_d16 ds_read_u8_d16_hi;
        0x58 ds_read_i8_d16 ds_read_i8_d16_hi ds_read_u16_d16 ds_read_u16_d16_hi ds_add_f64; 0x60 ds_add_rtn_u64;
        0x61 ds_sub_rtn_u64 ds_rsub_rtn_u64 ds_inc_rtn_u64 ds_dec_rtn_u64 ds_min_rtn_i64 ds_max_rtn_i64 ds_min_rtn_u64;
        0x68 ds_max_rtn_u64 ds_and_rtn_b64 ds_or_rtn_b64 ds_xor_rtn_b64 ds_mskor_rtn_b64 ds_wrxchg_rtn_b64;
        0x6e ds_wrxchg2_rtn_b64 ds_wrxchg2st64_rtn_b64 ds_cmpst_rtn_b64 ds_cmpst_rtn_f64 ds_min_rtn_f64 ds_max_rtn_f64;
        0x76 ds_read_b64 ds_read2_b64 ds_read2st64_b64; 0x7c ds_add_rtn_f64; 0x7e ds_condxchg32_rtn_b64;
        0x98 ds_gws_sema_release_all ds_gws_init ds_gws_sema_v ds_gws_sema_br ds_gws_sema_p ds_gws_barrier;
        0xb6 ds_read_addtid_b32; 0xbd ds_consume ds_append; 0xde ds_write_b96 ds_write_b128; 0xfe ds_read_b96;
        0xff ds_read_b128;
    }
    Vmem {
        0x10 load_ubyte load_sbyte load_ushort load_sshort load_dword load_dwordx2 load_dwordx3 load_dwordx4 store_byte;
        0x19 store_byte_d16_hi store_short store_short_d16_hi store_dword store_dwordx2 store_dwordx3 store_dwordx4;
        0x20 load_ubyte_d16 load_ubyte_d16_hi load_sbyte_d16 load_sbyte_d16_hi load_short_d16 load_short_d16_hi;
        0x40 atomic_swap atomic_cmpswap atomic_add atomic_sub atomic_smin atomic_umin atomic_smax atomic_umax;
        0x48 atomic_and atomic_or atomic_xor atomic_inc atomic_dec atomic_add_f32 atomic_pk_add_f16 atomic_add_f64;
        0x50 atomic_min_f64 atomic_max_f64; 0x60 atomic_swap_x2 atomic_cmpswap_x2 atomic_add_x2 atomic_sub_x2;
        0x64 atomic_smin_x2 atomic_umin_x2 atomic_smax_x2 atomic_umax_x2 atomic_and_x2 atomic_or_x2 atomic_xor_x2;
        0x6b atomic_inc_x2 atomic_dec_x2;
    }
    Mubuf {
        0x00 buffer_load_format_x buffer_load_format_xy buffer_load_format_xyz buffer_load_format_xyzw;
        0x04 buffer_store_format_x buffer_store_format_xy buffer_store_format_xyz buffer_store_format_xyzw;
        0x08 buffer_load_format_d16_x buffer_load_format_d16_xy buffer_load_format_d16_xyz buffer_load_format_d16_xyzw;
        0x0c buffer_store_format_d16_x buffer_store_format_d16_xy buffer_store_format_d16_xyz;
        0x0f buffer_store_format_d16_xyzw; 0x26 buffer_load_format_d16_hi_x buffer_store_format_d16_hi_x wbl2;
        0x3d buffer_store_lds_dword;
    }
};

/// AMD's guides have gfx942 flush denormals in the three `_ftz` instructions too, but LLVM relies on its keeping them.
pub static GFX90A: &[Run] = opcodes! {
    Vop2 { 0x16 v_mac_f32 v_madmk_f32 v_madak_f32; 0x37 v_dot2c_f32_f16=v_dot2c_f32_f16_ftz; }
    Vop3 { 0x1c0 v_mad_legacy_f32 v_mad_f32; }
    Vop3p {
        0x23 v_dot2_f32_f16=v_dot2_f32_f16_ftz;
        0x40 v_mfma_f32_32x32x1f32=v_mfma_f32_32x32x1_2b_f32 v_mfma_f32_16x16x1f32=v_mfma_f32_16x16x1_4b_f32;
        0x42 v_mfma_f32_4x4x1f32=v_mfma_f32_4x4x1_16b_f32; 0x44 v_mfma_f32_32x32x2f32=v_mfma_f32_32x32x2_f32;
        0x45 v_mfma_f32_16x16x4f32=v_mfma_f32_16x16x4_f32; 0x48 v_mfma_f32_32x32x4f16=v_mfma_f32_32x32x4_2b_f16;
        0x49 v_mfma_f32_16x16x4f16=v_mfma_f32_16x16x4_4b_f16 v_mfma_f32_4x4x4f16=v_mfma_f32_4x4x4_16b_f16;
        0x4c v_mfma_f32_32x32x8f16=v_mfma_f32_32x32x8_f16 v_mfma_f32_16x16x16f16=v_mfma_f32_16x16x16_f16;
        0x50 v_mfma_i32_32x32x4i8=v_mfma_i32_32x32x4_2b_i8 v_mfma_i32_16x16x4i8=v_mfma_i32_16x16x4_4b_i8;
        0x52 v_mfma_i32_4x4x4i8=v_mfma_i32_4x4x4_16b_i8; 0x54 v_mfma_i32_32x32x8i8 v_mfma_i32_16x16x16i8;
        0x63 v_mfma_f32_32x32x4bf16_1k=v_mfma_f32_32x32x4_2b_bf16 v_mfma_f32_16x16x4bf16_1k=v_mfma_f32_16x16x4_4b_bf16;
        0x65 v_mfma_f32_4x4x4bf16_1k=v_mfma_f32_4x4x4_16b_bf16 v_mfma_f32_32x32x8bf16_1k=v_mfma_f32_32x32x8_bf16;
        0x67 v_mfma_f32_16x16x16bf16_1k=v_mfma_f32_16x16x16_bf16 v_mfma_f32_32x32x2bf16 v_mfma_f32_16x16x2bf16;
        0x6b v_mfma_f32_4x4x2bf16 v_mfma_f32_32x32x4bf16 v_mfma_f32_16x16x8bf16;
        0x6e v_mfma_f64_16x16x4f64=v_mfma_f64_16x16x4_f64 v_mfma_f64_4x4x4f64=v_mfma_f64_4x4x4_4b_f64;
    }
    Vmem { 0x4d atomic_add_f32=atomic_add_f32_ftz; }
    Mubuf { 0x29 invl2; 0x3e wbinvl1 wbinvl1_vol; }
};

pub static GFX942: &[Run] = opcodes! {
    Vop2 { 0x17 v_fmamk_f32 v_fmaak_f32; }
    Vop1 { 0x38 v_mov_b64; 0x54 v_cvt_f32_fp8 v_cvt_f32_bf8 v_cvt_pk_f32_fp8 v_cvt_pk_f32_bf8; }
    Vop3 { 0x208 v_lshl_add_u64; 0x2a2 v_cvt_pk_fp8_f32 v_cvt_pk_bf8_f32 v_cvt_sr_fp8_f32 v_cvt_sr_bf8_f32; }
    Vop3p {
        0x3e v_mfma_f32_16x16x8_xf32 v_mfma_f32_32x32x4_xf32 v_mfma_f32_32x32x1_2b_f32 v_mfma_f32_16x16x1_4b_f32;
        0x42 v_mfma_f32_4x4x1_16b_f32; 0x44 v_mfma_f32_32x32x2_f32 v_mfma_f32_16x16x4_f32;
        0x48 v_mfma_f32_32x32x4_2b_f16 v_mfma_f32_16x16x4_4b_f16 v_mfma_f32_4x4x4_16b_f16; 0x4c v_mfma_f32_32x32x8_f16;
        0x4d v_mfma_f32_16x16x16_f16; 0x50 v_mfma_i32_32x32x4_2b_i8 v_mfma_i32_16x16x4_4b_i8 v_mfma_i32_4x4x4_16b_i8;
        0x56 v_mfma_i32_32x32x16_i8 v_mfma_i32_16x16x32_i8; 0x5d v_mfma_f32_32x32x4_2b_bf16 v_mfma_f32_16x16x4_4b_bf16;
        0x5f v_mfma_f32_4x4x4_16b_bf16 v_mfma_f32_32x32x8_bf16 v_mfma_f32_16x16x16_bf16 v_smfmac_f32_16x16x32_f16;
        0x64 v_smfmac_f32_32x32x16_f16; 0x66 v_smfmac_f32_16x16x32_bf16; 0x68 v_smfmac_f32_32x32x16_bf16;
        0x6a v_smfmac_i32_16x16x64_i8; 0x6c v_smfmac_i32_32x32x32_i8; 0x6e v_mfma_f64_16x16x4_f64;
        0x6f v_mfma_f64_4x4x4_4b_f64 v_mfma_f32_16x16x32_bf8_bf8 v_mfma_f32_16x16x32_bf8_fp8;
        0x72 v_mfma_f32_16x16x32_fp8_bf8 v_mfma_f32_16x16x32_fp8_fp8 v_mfma_f32_32x32x16_bf8_bf8;
        0x75 v_mfma_f32_32x32x16_bf8_fp8 v_mfma_f32_32x32x16_fp8_bf8 v_mfma_f32_32x32x16_fp8_fp8;
        0x78 v_smfmac_f32_16x16x64_bf8_bf8 v_smfmac_f32_16x16x64_bf8_fp8 v_smfmac_f32_16x16x64_fp8_bf8;
        0x7b v_smfmac_f32_16x16x64_fp8_fp8 v_smfmac_f32_32x32x32_bf8_bf8 v_smfmac_f32_32x32x32_bf8_fp8;
        0x7e v_smfmac_f32_32x32x32_fp8_bf8 v_smfmac_f32_32x32x32_fp8_fp8;
    }
    Ds { 0x17 ds_pk_add_f16 ds_pk_add_bf16; 0xb7 ds_pk_add_rtn_f16 ds_pk_add_rtn_bf16; }
    Vmem { 0x26 load_lds_ubyte load_lds_sbyte load_lds_ushort load_lds_sshort load_lds_dword; 0x52 atomic_pk_add_bf16; }
    Mubuf { 0x29 inv; }
};
