//! The opcodes of RDNA 3, most of which RDNA 4 has too.

use super::Run;

/// What gfx11 and gfx12 share.
pub static COMMON: &[Run] = opcodes! {
    Sop2 {
        0x06 s_absdiff_i32; 0x08 s_lshl_b32 s_lshl_b64 s_lshr_b32 s_lshr_b64 s_ashr_i32 s_ashr_i64 s_lshl1_add_u32;
        0x0f s_lshl2_add_u32 s_lshl3_add_u32 s_lshl4_add_u32 s_min_i32 s_min_u32 s_max_i32 s_max_u32 s_and_b32;
        0x17 s_and_b64 s_or_b32 s_or_b64 s_xor_b32 s_xor_b64 s_nand_b32 s_nand_b64 s_nor_b32 s_nor_b64 s_xnor_b32;
        0x21 s_xnor_b64 s_and_not1_b32 s_and_not1_b64 s_or_not1_b32 s_or_not1_b64 s_bfe_u32 s_bfe_i32 s_bfe_u64;
        0x29 s_bfe_i64 s_bfm_b32 s_bfm_b64 s_mul_i32 s_mul_hi_u32 s_mul_hi_i32; 0x30 s_cselect_b32 s_cselect_b64;
        0x32 s_pack_ll_b32_b16 s_pack_lh_b32_b16 s_pack_hh_b32_b16 s_pack_hl_b32_b16;
    }
    Sopk {
        0x00 s_movk_i32 s_version s_cmovk_i32; 0x10 s_mulk_i32 s_getreg_b32 s_setreg_b32 s_setreg_imm32_b32 s_call_b64;
    }
    Sop1 {
        0x00 s_mov_b32 s_mov_b64 s_cmov_b32 s_cmov_b64 s_brev_b32 s_brev_b64; 0x08 s_ctz_i32_b32 s_ctz_i32_b64;
        0x0a s_clz_i32_u32 s_clz_i32_u64 s_cls_i32 s_cls_i32_i64 s_sext_i32_i8 s_sext_i32_i16 s_bitset0_b32;
        0x11 s_bitset0_b64 s_bitset1_b32 s_bitset1_b64 s_bitreplicate_b64_b32 s_abs_i32 s_bcnt0_i32_b32 s_bcnt0_i32_b64;
        0x18 s_bcnt1_i32_b32 s_bcnt1_i32_b64 s_quadmask_b32 s_quadmask_b64 s_wqm_b32 s_wqm_b64 s_not_b32 s_not_b64;
        0x20 s_and_saveexec_b32 s_and_saveexec_b64 s_or_saveexec_b32 s_or_saveexec_b64 s_xor_saveexec_b32;
        0x25 s_xor_saveexec_b64 s_nand_saveexec_b32 s_nand_saveexec_b64 s_nor_saveexec_b32 s_nor_saveexec_b64;
        0x2a s_xnor_saveexec_b32 s_xnor_saveexec_b64 s_and_not0_saveexec_b32 s_and_not0_saveexec_b64;
        0x2e s_or_not0_saveexec_b32 s_or_not0_saveexec_b64 s_and_not1_saveexec_b32 s_and_not1_saveexec_b64;
        0x32 s_or_not1_saveexec_b32 s_or_not1_saveexec_b64 s_and_not0_wrexec_b32 s_and_not0_wrexec_b64;
        0x36 s_and_not1_wrexec_b32 s_and_not1_wrexec_b64; 0x40 s_movrels_b32 s_movrels_b64 s_movreld_b32 s_movreld_b64;
        0x44 s_movrelsd_2_b32; 0x47 s_getpc_b64 s_setpc_b64 s_swappc_b64 s_rfe_b64; 0x4c s_sendmsg_rtn_b32;
        0x4d s_sendmsg_rtn_b64;
    }
    Sopc {
        0x00 s_cmp_eq_i32 s_cmp_lg_i32 s_cmp_gt_i32 s_cmp_ge_i32 s_cmp_lt_i32 s_cmp_le_i32 s_cmp_eq_u32 s_cmp_lg_u32;
        0x08 s_cmp_gt_u32 s_cmp_ge_u32 s_cmp_lt_u32 s_cmp_le_u32 s_bitcmp0_b32 s_bitcmp1_b32 s_bitcmp0_b64;
        0x0f s_bitcmp1_b64 s_cmp_eq_u64 s_cmp_lg_u64;
    }
    Sopp {
        0x00 s_nop s_setkill s_sethalt s_sleep; 0x05 s_clause; 0x07 s_delay_alu; 0x09 s_waitcnt s_wait_idle;
        0x0b s_wait_event; 0x10 s_trap s_round_mode s_denorm_mode; 0x1f s_code_end s_branch s_cbranch_scc0;
        0x22 s_cbranch_scc1 s_cbranch_vccz s_cbranch_vccnz s_cbranch_execz s_cbranch_execnz; 0x30 s_endpgm;
        0x31 s_endpgm_saved; 0x34 s_wakeup s_setprio s_sendmsg s_sendmsghalt s_incperflevel s_decperflevel s_ttracedata;
        0x3b s_ttracedata_imm s_icache_inv;
    }
    Smem {
        0x00 s_load_b32 s_load_b64 s_load_b128 s_load_b256 s_load_b512; 0x21 s_dcache_inv s_atc_probe;
        0x23 s_atc_probe_buffer;
    }
    Vop2 {
        0x00 v_illegal v_cndmask_b32; 0x03 v_add_f32 v_sub_f32 v_subrev_f32; 0x07 v_mul_dx9_zero_f32 v_mul_f32;
        0x09 v_mul_i32_i24 v_mul_hi_i32_i24 v_mul_u32_u24 v_mul_hi_u32_u24; 0x11 v_min_i32 v_max_i32 v_min_u32;
        0x14 v_max_u32; 0x18 v_lshlrev_b32 v_lshrrev_b32 v_ashrrev_i32 v_and_b32 v_or_b32 v_xor_b32 v_xnor_b32;
        0x20 v_add_co_ci_u32 v_sub_co_ci_u32 v_subrev_co_ci_u32; 0x25 v_add_nc_u32 v_sub_nc_u32 v_subrev_nc_u32;
        0x2b v_fmac_f32 v_fmamk_f32 v_fmaak_f32; 0x2f v_cvt_pk_rtz_f16_f32; 0x32 v_add_f16 v_sub_f16 v_subrev_f16;
        0x35 v_mul_f16 v_fmac_f16 v_fmamk_f16 v_fmaak_f16; 0x3b v_ldexp_f16 v_pk_fmac_f16;
    }
    Vop1 {
        0x00 v_nop v_mov_b32 v_readfirstlane_b32 v_cvt_i32_f64 v_cvt_f64_i32 v_cvt_f32_i32 v_cvt_f32_u32 v_cvt_u32_f32;
        0x08 v_cvt_i32_f32; 0x0a v_cvt_f16_f32 v_cvt_f32_f16 v_cvt_nearest_i32_f32 v_cvt_floor_i32_f32 v_cvt_off_f32_i4;
        0x0f v_cvt_f32_f64 v_cvt_f64_f32 v_cvt_f32_ubyte0 v_cvt_f32_ubyte1 v_cvt_f32_ubyte2 v_cvt_f32_ubyte3;
        0x15 v_cvt_u32_f64 v_cvt_f64_u32 v_trunc_f64 v_ceil_f64 v_rndne_f64 v_floor_f64 v_pipeflush v_mov_b16;
        0x20 v_fract_f32 v_trunc_f32 v_ceil_f32 v_rndne_f32 v_floor_f32 v_exp_f32; 0x27 v_log_f32; 0x2a v_rcp_f32;
        0x2b v_rcp_iflag_f32; 0x2e v_rsq_f32 v_rcp_f64; 0x31 v_rsq_f64; 0x33 v_sqrt_f32 v_sqrt_f64 v_sin_f32 v_cos_f32;
        0x37 v_not_b32 v_bfrev_b32 v_clz_i32_u32 v_ctz_i32_b32 v_cls_i32 v_frexp_exp_i32_f64 v_frexp_mant_f64;
        0x3e v_fract_f64 v_frexp_exp_i32_f32 v_frexp_mant_f32; 0x42 v_movreld_b32 v_movrels_b32 v_movrelsd_b32;
        0x48 v_movrelsd_2_b32; 0x50 v_cvt_f16_u16 v_cvt_f16_i16 v_cvt_u16_f16 v_cvt_i16_f16 v_rcp_f16 v_sqrt_f16;
        0x56 v_rsq_f16 v_log_f16 v_exp_f16 v_frexp_mant_f16 v_frexp_exp_i16_f16 v_floor_f16 v_ceil_f16 v_trunc_f16;
        0x5e v_rndne_f16 v_fract_f16 v_sin_f16 v_cos_f16 v_sat_pk_u8_i16 v_cvt_norm_i16_f16 v_cvt_norm_u16_f16;
        0x65 v_swap_b32 v_swap_b16 v_permlane64_b32 v_swaprel_b32 v_not_b16 v_cvt_i32_i16 v_cvt_u32_u16;
    }
    Vopc {
        0x01 v_cmp_lt_f16 v_cmp_eq_f16 v_cmp_le_f16 v_cmp_gt_f16 v_cmp_lg_f16 v_cmp_ge_f16 v_cmp_o_f16 v_cmp_u_f16;
        0x09 v_cmp_nge_f16 v_cmp_nlg_f16 v_cmp_ngt_f16 v_cmp_nle_f16 v_cmp_neq_f16 v_cmp_nlt_f16; 0x11 v_cmp_lt_f32;
        0x12 v_cmp_eq_f32 v_cmp_le_f32 v_cmp_gt_f32 v_cmp_lg_f32 v_cmp_ge_f32 v_cmp_o_f32 v_cmp_u_f32 v_cmp_nge_f32;
        0x1a v_cmp_nlg_f32 v_cmp_ngt_f32 v_cmp_nle_f32 v_cmp_neq_f32 v_cmp_nlt_f32; 0x21 v_cmp_lt_f64 v_cmp_eq_f64;
        0x23 v_cmp_le_f64 v_cmp_gt_f64 v_cmp_lg_f64 v_cmp_ge_f64 v_cmp_o_f64 v_cmp_u_f64 v_cmp_nge_f64 v_cmp_nlg_f64;
        0x2b v_cmp_ngt_f64 v_cmp_nle_f64 v_cmp_neq_f64 v_cmp_nlt_f64; 0x31 v_cmp_lt_i16 v_cmp_eq_i16 v_cmp_le_i16;
        0x34 v_cmp_gt_i16 v_cmp_ne_i16 v_cmp_ge_i16; 0x39 v_cmp_lt_u16 v_cmp_eq_u16 v_cmp_le_u16 v_cmp_gt_u16;
        0x3d v_cmp_ne_u16 v_cmp_ge_u16; 0x41 v_cmp_lt_i32 v_cmp_eq_i32 v_cmp_le_i32 v_cmp_gt_i32 v_cmp_ne_i32;
        0x46 v_cmp_ge_i32; 0x49 v_cmp_lt_u32 v_cmp_eq_u32 v_cmp_le_u32 v_cmp_gt_u32 v_cmp_ne_u32 v_cmp_ge_u32;
        0x51 v_cmp_lt_i64 v_cmp_eq_i64 v_cmp_le_i64 v_cmp_gt_i64 v_cmp_ne_i64 v_cmp_ge_i64; 0x59 v_cmp_lt_u64;
        0x5a v_cmp_eq_u64 v_cmp_le_u64 v_cmp_gt_u64 v_cmp_ne_u64 v_cmp_ge_u64; 0x7d v_cmp_class_f16=v_cmp_class_f16_b16;
        0x7e v_cmp_class_f32 v_cmp_class_f64; 0x81 v_cmpx_lt_f16 v_cmpx_eq_f16 v_cmpx_le_f16 v_cmpx_gt_f16;
        0x85 v_cmpx_lg_f16 v_cmpx_ge_f16 v_cmpx_o_f16 v_cmpx_u_f16 v_cmpx_nge_f16 v_cmpx_nlg_f16 v_cmpx_ngt_f16;
        0x8c v_cmpx_nle_f16 v_cmpx_neq_f16 v_cmpx_nlt_f16; 0x91 v_cmpx_lt_f32 v_cmpx_eq_f32 v_cmpx_le_f32 v_cmpx_gt_f32;
        0x95 v_cmpx_lg_f32 v_cmpx_ge_f32 v_cmpx_o_f32 v_cmpx_u_f32 v_cmpx_nge_f32 v_cmpx_nlg_f32 v_cmpx_ngt_f32;
        0x9c v_cmpx_nle_f32 v_cmpx_neq_f32 v_cmpx_nlt_f32; 0xa1 v_cmpx_lt_f64 v_cmpx_eq_f64 v_cmpx_le_f64 v_cmpx_gt_f64;
        0xa5 v_cmpx_lg_f64 v_cmpx_ge_f64 v_cmpx_o_f64 v_cmpx_u_f64 v_cmpx_nge_f64 v_cmpx_nlg_f64 v_cmpx_ngt_f64;
        0xac v_cmpx_nle_f64 v_cmpx_neq_f64 v_cmpx_nlt_f64; 0xb1 v_cmpx_lt_i16 v_cmpx_eq_i16 v_cmpx_le_i16 v_cmpx_gt_i16;
        0xb5 v_cmpx_ne_i16 v_cmpx_ge_i16; 0xb9 v_cmpx_lt_u16 v_cmpx_eq_u16 v_cmpx_le_u16 v_cmpx_gt_u16 v_cmpx_ne_u16;
        0xbe v_cmpx_ge_u16; 0xc1 v_cmpx_lt_i32 v_cmpx_eq_i32 v_cmpx_le_i32 v_cmpx_gt_i32 v_cmpx_ne_i32 v_cmpx_ge_i32;
        0xc9 v_cmpx_lt_u32 v_cmpx_eq_u32 v_cmpx_le_u32 v_cmpx_gt_u32 v_cmpx_ne_u32 v_cmpx_ge_u32; 0xd1 v_cmpx_lt_i64;
        0xd2 v_cmpx_eq_i64 v_cmpx_le_i64 v_cmpx_gt_i64 v_cmpx_ne_i64 v_cmpx_ge_i64; 0xd9 v_cmpx_lt_u64 v_cmpx_eq_u64;
        0xdb v_cmpx_le_u64 v_cmpx_gt_u64 v_cmpx_ne_u64 v_cmpx_ge_u64; 0xfd v_cmpx_class_f16=v_cmp_class_f16_b16;
        0xfe v_cmpx_class_f32 v_cmpx_class_f64;
    }
    Vop3 {
        0x180 v_nop; 0x19b v_pipeflush; 0x209 v_fma_dx9_zero_f32 v_mad_i32_i24 v_mad_u32_u24 v_cubeid_f32 v_cubesc_f32;
        0x20e v_cubetc_f32 v_cubema_f32 v_bfe_u32 v_bfe_i32 v_bfi_b32 v_fma_f32 v_fma_f64 v_lerp_u8;
        0x216 v_alignbit_b32=v_alignbit_b32_b16 v_alignbyte_b32=v_alignbyte_b32_b16 v_mullit_f32; 0x21a v_min3_i32;
        0x21b v_min3_u32; 0x21d v_max3_i32 v_max3_u32; 0x220 v_med3_i32 v_med3_u32 v_sad_u8 v_sad_hi_u8 v_sad_u16;
        0x225 v_sad_u32 v_cvt_pk_u8_f32 v_div_fixup_f32 v_div_fixup_f64; 0x237 v_div_fmas_f32 v_div_fmas_f64 v_msad_u8;
        0x23a v_qsad_pk_u16_u8 v_mqsad_pk_u16_u8; 0x23d v_mqsad_u32_u8; 0x240 v_xor3_b32 v_mad_u16; 0x244 v_perm_b32;
        0x245 v_xad_u32 v_lshl_add_u32 v_add_lshl_u32 v_fma_f16; 0x24a v_min3_i16 v_min3_u16; 0x24d v_max3_i16;
        0x24e v_max3_u16; 0x250 v_med3_i16 v_med3_u16; 0x253 v_mad_i16 v_div_fixup_f16 v_add3_u32 v_lshl_or_b32;
        0x257 v_and_or_b32 v_or3_b32 v_mad_u32_u16 v_mad_i32_i16 v_permlane16_b32 v_permlanex16_b32 v_cndmask_b16;
        0x262 v_maxmin_u32 v_minmax_u32 v_maxmin_i32 v_minmax_i32 v_dot2_f16_f16 v_dot2_bf16_bf16;
        0x2fc v_div_scale_f32 v_div_scale_f64; 0x300 v_add_co_u32 v_sub_co_u32 v_subrev_co_u32 v_add_nc_u16;
        0x304 v_sub_nc_u16 v_mul_lo_u16 v_cvt_pk_i16_f32 v_cvt_pk_u16_f32; 0x309 v_max_u16 v_max_i16 v_min_u16;
        0x30c v_min_i16 v_add_nc_i16 v_sub_nc_i16; 0x311 v_pack_b32_f16 v_cvt_pk_norm_i16_f16 v_cvt_pk_norm_u16_f16;
        0x31c v_ldexp_f32 v_bfm_b32 v_bcnt_u32_b32 v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32 v_cvt_pk_norm_i16_f32;
        0x322 v_cvt_pk_norm_u16_f32 v_cvt_pk_u16_u32 v_cvt_pk_i16_i32 v_sub_nc_i32 v_add_nc_i32; 0x32b v_ldexp_f64;
        0x32c v_mul_lo_u32 v_mul_hi_u32 v_mul_hi_i32 v_trig_preop_f64; 0x338 v_lshlrev_b16 v_lshrrev_b16 v_ashrrev_i16;
        0x33d v_lshrrev_b64 v_ashrrev_i64; 0x360 v_readlane_b32 v_writelane_b32 v_and_b16 v_or_b16 v_xor_b16;
    }
    Vop3p {
        0x00 v_pk_mad_i16 v_pk_mul_lo_u16 v_pk_add_i16 v_pk_sub_i16 v_pk_lshlrev_b16 v_pk_lshrrev_b16 v_pk_ashrrev_i16;
        0x07 v_pk_max_i16 v_pk_min_i16 v_pk_mad_u16 v_pk_add_u16 v_pk_sub_u16 v_pk_max_u16 v_pk_min_u16 v_pk_fma_f16;
        0x0f v_pk_add_f16 v_pk_mul_f16; 0x13 v_dot2_f32_f16; 0x16 v_dot4_i32_iu8 v_dot4_u32_u8 v_dot8_i32_iu4;
        0x19 v_dot8_u32_u4 v_dot2_f32_bf16; 0x20 v_fma_mix_f32 v_fma_mixlo_f16 v_fma_mixhi_f16;
        0x40 v_wmma_f32_16x16x16_f16 v_wmma_f32_16x16x16_bf16 v_wmma_f16_16x16x16_f16 v_wmma_bf16_16x16x16_bf16;
        0x44 v_wmma_i32_16x16x16_iu8 v_wmma_i32_16x16x16_iu4;
    }
    Vopd {
        0x00 v_dual_fmac_f32 v_dual_fmaak_f32 v_dual_fmamk_f32 v_dual_mul_f32 v_dual_add_f32 v_dual_sub_f32;
        0x06 v_dual_subrev_f32 v_dual_mul_dx9_zero_f32 v_dual_mov_b32 v_dual_cndmask_b32; 0x0c v_dual_dot2acc_f32_f16;
        0x0d v_dual_dot2acc_f32_bf16; 0x10 v_dual_add_nc_u32 v_dual_lshlrev_b32 v_dual_and_b32;
    }
    Ds {
        0x00 ds_add_u32 ds_sub_u32 ds_rsub_u32 ds_inc_u32 ds_dec_u32 ds_min_i32 ds_max_i32 ds_min_u32 ds_max_u32;
        0x09 ds_and_b32 ds_or_b32 ds_xor_b32 ds_mskor_b32 ds_store_b32 ds_store_2addr_b32 ds_store_2addr_stride64_b32;
        0x10 ds_cmpstore_b32; 0x14 ds_nop ds_add_f32; 0x1e ds_store_b8 ds_store_b16 ds_add_rtn_u32 ds_sub_rtn_u32;
        0x22 ds_rsub_rtn_u32 ds_inc_rtn_u32 ds_dec_rtn_u32 ds_min_rtn_i32 ds_max_rtn_i32 ds_min_rtn_u32 ds_max_rtn_u32;
        0x29 ds_and_rtn_b32 ds_or_rtn_b32 ds_xor_rtn_b32 ds_mskor_rtn_b32 ds_storexchg_rtn_b32;
        0x2e ds_storexchg_2addr_rtn_b32 ds_storexchg_2addr_stride64_rtn_b32 ds_cmpstore_rtn_b32; 0x35 ds_swizzle_b32;
        0x36 ds_load_b32 ds_load_2addr_b32 ds_load_2addr_stride64_b32 ds_load_i8 ds_load_u8 ds_load_i16 ds_load_u16;
        0x3d ds_consume ds_append; 0x40 ds_add_u64 ds_sub_u64 ds_rsub_u64 ds_inc_u64 ds_dec_u64 ds_min_i64 ds_max_i64;
        0x47 ds_min_u64 ds_max_u64 ds_and_b64 ds_or_b64 ds_xor_b64 ds_mskor_b64 ds_store_b64 ds_store_2addr_b64;
        0x4f ds_store_2addr_stride64_b64 ds_cmpstore_b64; 0x60 ds_add_rtn_u64 ds_sub_rtn_u64 ds_rsub_rtn_u64;
        0x63 ds_inc_rtn_u64 ds_dec_rtn_u64 ds_min_rtn_i64 ds_max_rtn_i64 ds_min_rtn_u64 ds_max_rtn_u64 ds_and_rtn_b64;
        0x6a ds_or_rtn_b64 ds_xor_rtn_b64 ds_mskor_rtn_b64 ds_storexchg_rtn_b64 ds_storexchg_2addr_rtn_b64;
        0x6f ds_storexchg_2addr_stride64_rtn_b64 ds_cmpstore_rtn_b64; 0x76 ds_load_b64 ds_load_2addr_b64;
        0x78 ds_load_2addr_stride64_b64 ds_add_rtn_f32; 0x7e ds_condxchg32_rtn_b64; 0xa0 ds_store_b8_d16_hi;
        0xa1 ds_store_b16_d16_hi ds_load_u8_d16 ds_load_u8_d16_hi ds_load_i8_d16 ds_load_i8_d16_hi ds_load_u16_d16;
        0xa7 ds_load_u16_d16_hi; 0xb0 ds_store_addtid_b32 ds_load_addtid_b32 ds_permute_b32 ds_bpermute_b32;
        0xde ds_store_b96 ds_store_b128; 0xfe ds_load_b96 ds_load_b128;
    }
    Vmem {
        0x10 load_u8 load_i8 load_u16 load_i16 load_b32 load_b64 load_b96 load_b128 store_b8 store_b16 store_b32;
        0x1b store_b64 store_b96 store_b128 load_d16_u8 load_d16_i8 load_d16_b16 load_d16_hi_u8 load_d16_hi_i8;
        0x23 load_d16_hi_b16 store_d16_hi_b8 store_d16_hi_b16; 0x28 load_addtid_b32 store_addtid_b32;
        0x33 atomic_swap_b32 atomic_cmpswap_b32 atomic_add_u32 atomic_sub_u32; 0x38 atomic_min_i32 atomic_min_u32;
        0x3a atomic_max_i32 atomic_max_u32 atomic_and_b32 atomic_or_b32 atomic_xor_b32 atomic_inc_u32 atomic_dec_u32;
        0x41 atomic_swap_b64 atomic_cmpswap_b64 atomic_add_u64 atomic_sub_u64 atomic_min_i64 atomic_min_u64;
        0x47 atomic_max_i64 atomic_max_u64 atomic_and_b64 atomic_or_b64 atomic_xor_b64 atomic_inc_u64 atomic_dec_u64;
        0x56 atomic_add_f32;
    }
    Mubuf {
        0x00 buffer_load_format_x buffer_load_format_xy buffer_load_format_xyz buffer_load_format_xyzw;
        0x04 buffer_store_format_x buffer_store_format_xy buffer_store_format_xyz buffer_store_format_xyzw;
        0x08 buffer_load_d16_format_x buffer_load_d16_format_xy buffer_load_d16_format_xyz buffer_load_d16_format_xyzw;
        0x0c buffer_store_d16_format_x buffer_store_d16_format_xy buffer_store_d16_format_xyz;
        0x0f buffer_store_d16_format_xyzw; 0x26 buffer_load_d16_hi_format_x buffer_store_d16_hi_format_x;
    }
};

/// What gfx12 has dropped or renamed.
pub static GFX11: &[Run] = opcodes! {
    Sop2 { 0x00 s_add_u32 s_sub_u32 s_add_i32 s_sub_i32 s_addc_u32 s_subb_u32; }
    Sopk {
        0x03 s_cmpk_eq_i32 s_cmpk_lg_i32 s_cmpk_gt_i32 s_cmpk_ge_i32 s_cmpk_lt_i32 s_cmpk_le_i32 s_cmpk_eq_u32;
        0x0a s_cmpk_lg_u32 s_cmpk_gt_u32 s_cmpk_ge_u32 s_cmpk_lt_u32 s_cmpk_le_u32 s_addk_i32;
        0x16 s_subvector_loop_begin s_subvector_loop_end s_waitcnt_vscnt s_waitcnt_vmcnt s_waitcnt_expcnt;
        0x1b s_waitcnt_lgkmcnt;
    }
    Sopp {
        0x04 s_set_inst_prefetch_distance; 0x08 s_waitcnt_depctr; 0x27 s_cbranch_cdbgsys s_cbranch_cdbguser;
        0x29 s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user; 0x32 s_endpgm_ordered_ps_done; 0x3d s_barrier;
    }
    Smem {
        0x08 s_buffer_load_b32 s_buffer_load_b64 s_buffer_load_b128 s_buffer_load_b256 s_buffer_load_b512;
        0x20 s_gl1_inv;
    }
    Vop2 { 0x02 v_dot2acc_f32_f16; 0x06 v_fmac_dx9_zero_f32; 0x0f v_min_f32 v_max_f32; 0x39 v_max_f16 v_min_f16; }
    Vopc {
        0x00 v_cmp_f_f16; 0x0f v_cmp_t_f16 v_cmp_f_f32; 0x1f v_cmp_t_f32 v_cmp_f_f64; 0x2f v_cmp_t_f64;
        0x40 v_cmp_f_i32; 0x47 v_cmp_t_i32 v_cmp_f_u32; 0x4f v_cmp_t_u32 v_cmp_f_i64; 0x57 v_cmp_t_i64 v_cmp_f_u64;
        0x5f v_cmp_t_u64; 0x80 v_cmpx_f_f16; 0x8f v_cmpx_t_f16 v_cmpx_f_f32; 0x9f v_cmpx_t_f32 v_cmpx_f_f64;
        0xaf v_cmpx_t_f64; 0xc0 v_cmpx_f_i32; 0xc7 v_cmpx_t_i32 v_cmpx_f_u32; 0xcf v_cmpx_t_u32 v_cmpx_f_i64;
        0xd7 v_cmpx_t_i64 v_cmpx_f_u64; 0xdf v_cmpx_t_u64;
    }
    Vop3 {
        0x219 v_min3_f32; 0x21c v_max3_f32; 0x21f v_med3_f32; 0x249 v_min3_f16; 0x24c v_max3_f16; 0x24f v_med3_f16;
        0x25e v_maxmin_f32 v_minmax_f32 v_maxmin_f16 v_minmax_f16; 0x2fe v_mad_u64_u32 v_mad_i64_i32; 0x327 v_add_f64;
        0x328 v_mul_f64 v_min_f64 v_max_f64; 0x33c v_lshlrev_b64;
    }
    Vop3p { 0x11 v_pk_min_f16 v_pk_max_f16; }
    Vopd { 0x0a v_dual_max_f32 v_dual_min_f32; }
    Ds {
        0x11 ds_cmpstore_f32 ds_min_f32 ds_max_f32; 0x18 ds_gws_sema_release_all ds_gws_init ds_gws_sema_v;
        0x1b ds_gws_sema_br ds_gws_sema_p ds_gws_barrier; 0x31 ds_cmpstore_rtn_f32 ds_min_rtn_f32 ds_max_rtn_f32;
        0x34 ds_wrap_rtn_b32; 0x3f ds_ordered_count; 0x51 ds_cmpstore_f64 ds_min_f64 ds_max_f64;
        0x71 ds_cmpstore_rtn_f64 ds_min_rtn_f64 ds_max_rtn_f64; 0x7a ds_add_gs_reg_rtn ds_sub_gs_reg_rtn;
        0xad ds_bvh_stack_rtn_b32;
    }
    Vmem { 0x37 atomic_csub_u32; 0x50 atomic_cmpswap_f32 atomic_min_f32 atomic_max_f32; }
    Mubuf { 0x2b gl0_inv gl1_inv; }
};

/// What gfx115x adds. gfx12 has them too.
pub static SCALAR_FLOATS: &[Run] = opcodes! {
    Sop2 {
        0x40 s_add_f32 s_sub_f32 s_min_f32 s_max_f32 s_mul_f32 s_fmaak_f32 s_fmamk_f32 s_fmac_f32 s_cvt_pk_rtz_f16_f32;
        0x49 s_add_f16 s_sub_f16 s_min_f16 s_max_f16 s_mul_f16 s_fmac_f16;
    }
    Sop1 {
        0x60 s_ceil_f32 s_floor_f32 s_trunc_f32 s_rndne_f32 s_cvt_f32_i32 s_cvt_f32_u32 s_cvt_i32_f32 s_cvt_u32_f32;
        0x68 s_cvt_f16_f32 s_cvt_f32_f16 s_cvt_hi_f32_f16 s_ceil_f16 s_floor_f16 s_trunc_f16 s_rndne_f16;
    }
    Sopc {
        0x41 s_cmp_lt_f32 s_cmp_eq_f32 s_cmp_le_f32 s_cmp_gt_f32 s_cmp_lg_f32 s_cmp_ge_f32 s_cmp_o_f32 s_cmp_u_f32;
        0x49 s_cmp_nge_f32 s_cmp_nlg_f32 s_cmp_ngt_f32 s_cmp_nle_f32 s_cmp_neq_f32 s_cmp_nlt_f32; 0x51 s_cmp_lt_f16;
        0x52 s_cmp_eq_f16 s_cmp_le_f16 s_cmp_gt_f16 s_cmp_lg_f16 s_cmp_ge_f16 s_cmp_o_f16 s_cmp_u_f16 s_cmp_nge_f16;
        0x5a s_cmp_nlg_f16 s_cmp_ngt_f16 s_cmp_nle_f16 s_cmp_neq_f16 s_cmp_nlt_f16;
    }
};
