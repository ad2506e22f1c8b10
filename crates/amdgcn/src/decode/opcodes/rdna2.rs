//! The opcodes of RDNA 2.

use super::Run;

/// What gfx1030 to gfx1036 have.
pub static GFX103: &[Run] = opcodes! {
    Sop2 {
        0x00 s_add_u32 s_sub_u32 s_add_i32 s_sub_i32 s_addc_u32 s_subb_u32 s_min_i32 s_min_u32 s_max_i32 s_max_u32;
        0x0a s_cselect_b32 s_cselect_b64; 0x0e s_and_b32 s_and_b64 s_or_b32 s_or_b64 s_xor_b32 s_xor_b64 s_andn2_b32;
        0x15 s_andn2_b64 s_orn2_b32 s_orn2_b64 s_nand_b32 s_nand_b64 s_nor_b32 s_nor_b64 s_xnor_b32 s_xnor_b64;
        0x1e s_lshl_b32 s_lshl_b64 s_lshr_b32 s_lshr_b64 s_ashr_i32 s_ashr_i64 s_bfm_b32 s_bfm_b64 s_mul_i32 s_bfe_u32;
        0x28 s_bfe_i32 s_bfe_u64 s_bfe_i64; 0x2c s_absdiff_i32; 0x2e s_lshl1_add_u32 s_lshl2_add_u32 s_lshl3_add_u32;
        0x31 s_lshl4_add_u32 s_pack_ll_b32_b16 s_pack_lh_b32_b16 s_pack_hh_b32_b16 s_mul_hi_u32 s_mul_hi_i32;
    }
    Sopk {
        0x00 s_movk_i32 s_version s_cmovk_i32 s_cmpk_eq_i32 s_cmpk_lg_i32 s_cmpk_gt_i32 s_cmpk_ge_i32 s_cmpk_lt_i32;
        0x08 s_cmpk_le_i32 s_cmpk_eq_u32 s_cmpk_lg_u32 s_cmpk_gt_u32 s_cmpk_ge_u32 s_cmpk_lt_u32 s_cmpk_le_u32;
        0x0f s_addk_i32 s_mulk_i32; 0x12 s_getreg_b32 s_setreg_b32; 0x15 s_setreg_imm32_b32 s_call_b64 s_waitcnt_vscnt;
        0x18 s_waitcnt_vmcnt s_waitcnt_expcnt s_waitcnt_lgkmcnt s_subvector_loop_begin s_subvector_loop_end;
    }
    Sop1 {
        0x03 s_mov_b32 s_mov_b64 s_cmov_b32 s_cmov_b64 s_not_b32 s_not_b64 s_wqm_b32 s_wqm_b64 s_brev_b32 s_brev_b64;
        0x0d s_bcnt0_i32_b32 s_bcnt0_i32_b64 s_bcnt1_i32_b32 s_bcnt1_i32_b64 s_ff0_i32_b32 s_ff0_i32_b64 s_ff1_i32_b32;
        0x14 s_ff1_i32_b64 s_flbit_i32_b32 s_flbit_i32_b64 s_flbit_i32 s_flbit_i32_i64 s_sext_i32_i8 s_sext_i32_i16;
        0x1b s_bitset0_b32 s_bitset0_b64 s_bitset1_b32 s_bitset1_b64 s_getpc_b64 s_setpc_b64 s_swappc_b64 s_rfe_b64;
        0x24 s_and_saveexec_b64 s_or_saveexec_b64 s_xor_saveexec_b64 s_andn2_saveexec_b64 s_orn2_saveexec_b64;
        0x29 s_nand_saveexec_b64 s_nor_saveexec_b64 s_xnor_saveexec_b64 s_quadmask_b32 s_quadmask_b64 s_movrels_b32;
        0x2f s_movrels_b64 s_movreld_b32 s_movreld_b64; 0x34 s_abs_i32; 0x37 s_andn1_saveexec_b64 s_orn1_saveexec_b64;
        0x39 s_andn1_wrexec_b64 s_andn2_wrexec_b64 s_bitreplicate_b64_b32 s_and_saveexec_b32 s_or_saveexec_b32;
        0x3e s_xor_saveexec_b32 s_andn2_saveexec_b32 s_orn2_saveexec_b32 s_nand_saveexec_b32 s_nor_saveexec_b32;
        0x43 s_xnor_saveexec_b32 s_andn1_saveexec_b32 s_orn1_saveexec_b32 s_andn1_wrexec_b32 s_andn2_wrexec_b32;
        0x49 s_movrelsd_2_b32;
    }
    Sopc {
        0x00 s_cmp_eq_i32 s_cmp_lg_i32 s_cmp_gt_i32 s_cmp_ge_i32 s_cmp_lt_i32 s_cmp_le_i32 s_cmp_eq_u32 s_cmp_lg_u32;
        0x08 s_cmp_gt_u32 s_cmp_ge_u32 s_cmp_lt_u32 s_cmp_le_u32 s_bitcmp0_b32 s_bitcmp1_b32 s_bitcmp0_b64;
        0x0f s_bitcmp1_b64; 0x12 s_cmp_eq_u64 s_cmp_lg_u64;
    }
    Sopp {
        0x00 s_nop s_endpgm s_branch s_wakeup s_cbranch_scc0 s_cbranch_scc1 s_cbranch_vccz s_cbranch_vccnz;
        0x08 s_cbranch_execz s_cbranch_execnz s_barrier s_setkill s_waitcnt s_sethalt s_sleep s_setprio s_sendmsg;
        0x11 s_sendmsghalt s_trap s_icache_inv s_incperflevel s_decperflevel s_ttracedata s_cbranch_cdbgsys;
        0x18 s_cbranch_cdbguser s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user s_endpgm_saved;
        0x1e s_endpgm_ordered_ps_done s_code_end s_inst_prefetch s_clause s_wait_idle s_waitcnt_depctr s_round_mode;
        0x25 s_denorm_mode; 0x28 s_ttracedata_imm;
    }
    Smem {
        0x00 s_load_dword s_load_dwordx2 s_load_dwordx4 s_load_dwordx8 s_load_dwordx16; 0x08 s_buffer_load_dword;
        0x09 s_buffer_load_dwordx2 s_buffer_load_dwordx4 s_buffer_load_dwordx8 s_buffer_load_dwordx16; 0x1f s_gl1_inv;
        0x20 s_dcache_inv; 0x24 s_memtime s_memrealtime s_atc_probe s_atc_probe_buffer;
    }
    Vop2 {
        0x00 v_illegal v_cndmask_b32 v_dot2c_f32_f16 v_add_f32 v_sub_f32 v_subrev_f32 v_fmac_legacy_f32;
        0x07 v_mul_legacy_f32 v_mul_f32 v_mul_i32_i24 v_mul_hi_i32_i24 v_mul_u32_u24 v_mul_hi_u32_u24 v_dot4c_i32_i8;
        0x0f v_min_f32 v_max_f32 v_min_i32 v_max_i32 v_min_u32 v_max_u32; 0x16 v_lshrrev_b32; 0x18 v_ashrrev_i32;
        0x1a v_lshlrev_b32 v_and_b32 v_or_b32 v_xor_b32 v_xnor_b32; 0x25 v_add_nc_u32 v_sub_nc_u32 v_subrev_nc_u32;
        0x28 v_add_co_ci_u32 v_sub_co_ci_u32 v_subrev_co_ci_u32 v_fmac_f32 v_fmamk_f32 v_fmaak_f32;
        0x2f v_cvt_pkrtz_f16_f32; 0x32 v_add_f16 v_sub_f16 v_subrev_f16 v_mul_f16 v_fmac_f16 v_fmamk_f16 v_fmaak_f16;
        0x39 v_max_f16 v_min_f16 v_ldexp_f16 v_pk_fmac_f16;
    }
    Vop1 {
        0x00 v_nop v_mov_b32 v_readfirstlane_b32 v_cvt_i32_f64 v_cvt_f64_i32 v_cvt_f32_i32 v_cvt_f32_u32 v_cvt_u32_f32;
        0x08 v_cvt_i32_f32; 0x0a v_cvt_f16_f32 v_cvt_f32_f16 v_cvt_rpi_i32_f32 v_cvt_flr_i32_f32 v_cvt_off_f32_i4;
        0x0f v_cvt_f32_f64 v_cvt_f64_f32 v_cvt_f32_ubyte0 v_cvt_f32_ubyte1 v_cvt_f32_ubyte2 v_cvt_f32_ubyte3;
        0x15 v_cvt_u32_f64 v_cvt_f64_u32 v_trunc_f64 v_ceil_f64 v_rndne_f64 v_floor_f64 v_pipeflush; 0x20 v_fract_f32;
        0x21 v_trunc_f32 v_ceil_f32 v_rndne_f32 v_floor_f32 v_exp_f32; 0x27 v_log_f32; 0x2a v_rcp_f32 v_rcp_iflag_f32;
        0x2e v_rsq_f32 v_rcp_f64; 0x31 v_rsq_f64; 0x33 v_sqrt_f32 v_sqrt_f64 v_sin_f32 v_cos_f32 v_not_b32 v_bfrev_b32;
        0x39 v_ffbh_u32 v_ffbl_b32 v_ffbh_i32 v_frexp_exp_i32_f64 v_frexp_mant_f64 v_fract_f64 v_frexp_exp_i32_f32;
        0x40 v_frexp_mant_f32 v_clrexcp v_movreld_b32 v_movrels_b32 v_movrelsd_b32; 0x48 v_movrelsd_2_b32;
        0x50 v_cvt_f16_u16 v_cvt_f16_i16 v_cvt_u16_f16 v_cvt_i16_f16 v_rcp_f16 v_sqrt_f16 v_rsq_f16 v_log_f16 v_exp_f16;
        0x59 v_frexp_mant_f16 v_frexp_exp_i16_f16 v_floor_f16 v_ceil_f16 v_trunc_f16 v_rndne_f16 v_fract_f16 v_sin_f16;
        0x61 v_cos_f16 v_sat_pk_u8_i16 v_cvt_norm_i16_f16 v_cvt_norm_u16_f16 v_swap_b32; 0x68 v_swaprel_b32;
    }
    Vopc {
        0x00 v_cmp_f_f32 v_cmp_lt_f32 v_cmp_eq_f32 v_cmp_le_f32 v_cmp_gt_f32 v_cmp_lg_f32 v_cmp_ge_f32 v_cmp_o_f32;
        0x08 v_cmp_u_f32 v_cmp_nge_f32 v_cmp_nlg_f32 v_cmp_ngt_f32 v_cmp_nle_f32 v_cmp_neq_f32 v_cmp_nlt_f32;
        0x0f v_cmp_tru_f32 v_cmpx_f_f32 v_cmpx_lt_f32 v_cmpx_eq_f32 v_cmpx_le_f32 v_cmpx_gt_f32 v_cmpx_lg_f32;
        0x16 v_cmpx_ge_f32 v_cmpx_o_f32 v_cmpx_u_f32 v_cmpx_nge_f32 v_cmpx_nlg_f32 v_cmpx_ngt_f32 v_cmpx_nle_f32;
        0x1d v_cmpx_neq_f32 v_cmpx_nlt_f32 v_cmpx_tru_f32 v_cmp_f_f64 v_cmp_lt_f64 v_cmp_eq_f64 v_cmp_le_f64;
        0x24 v_cmp_gt_f64 v_cmp_lg_f64 v_cmp_ge_f64 v_cmp_o_f64 v_cmp_u_f64 v_cmp_nge_f64 v_cmp_nlg_f64 v_cmp_ngt_f64;
        0x2c v_cmp_nle_f64 v_cmp_neq_f64 v_cmp_nlt_f64 v_cmp_tru_f64 v_cmpx_f_f64 v_cmpx_lt_f64 v_cmpx_eq_f64;
        0x33 v_cmpx_le_f64 v_cmpx_gt_f64 v_cmpx_lg_f64 v_cmpx_ge_f64 v_cmpx_o_f64 v_cmpx_u_f64 v_cmpx_nge_f64;
        0x3a v_cmpx_nlg_f64 v_cmpx_ngt_f64 v_cmpx_nle_f64 v_cmpx_neq_f64 v_cmpx_nlt_f64 v_cmpx_tru_f64;
        0x80 v_cmp_f_i32 v_cmp_lt_i32 v_cmp_eq_i32 v_cmp_le_i32 v_cmp_gt_i32 v_cmp_ne_i32 v_cmp_ge_i32 v_cmp_t_i32;
        0x88 v_cmp_class_f32 v_cmp_lt_i16 v_cmp_eq_i16 v_cmp_le_i16 v_cmp_gt_i16 v_cmp_ne_i16 v_cmp_ge_i16;
        0x8f v_cmp_class_f16 v_cmpx_f_i32 v_cmpx_lt_i32 v_cmpx_eq_i32 v_cmpx_le_i32 v_cmpx_gt_i32 v_cmpx_ne_i32;
        0x96 v_cmpx_ge_i32 v_cmpx_t_i32 v_cmpx_class_f32 v_cmpx_lt_i16 v_cmpx_eq_i16 v_cmpx_le_i16 v_cmpx_gt_i16;
        0x9d v_cmpx_ne_i16 v_cmpx_ge_i16 v_cmpx_class_f16 v_cmp_f_i64 v_cmp_lt_i64 v_cmp_eq_i64 v_cmp_le_i64;
        0xa4 v_cmp_gt_i64 v_cmp_ne_i64 v_cmp_ge_i64 v_cmp_t_i64 v_cmp_class_f64 v_cmp_lt_u16 v_cmp_eq_u16 v_cmp_le_u16;
        0xac v_cmp_gt_u16 v_cmp_ne_u16 v_cmp_ge_u16; 0xb0 v_cmpx_f_i64 v_cmpx_lt_i64 v_cmpx_eq_i64 v_cmpx_le_i64;
        0xb4 v_cmpx_gt_i64 v_cmpx_ne_i64 v_cmpx_ge_i64 v_cmpx_t_i64 v_cmpx_class_f64 v_cmpx_lt_u16 v_cmpx_eq_u16;
        0xbb v_cmpx_le_u16 v_cmpx_gt_u16 v_cmpx_ne_u16 v_cmpx_ge_u16; 0xc0 v_cmp_f_u32 v_cmp_lt_u32 v_cmp_eq_u32;
        0xc3 v_cmp_le_u32 v_cmp_gt_u32 v_cmp_ne_u32 v_cmp_ge_u32 v_cmp_t_u32 v_cmp_f_f16 v_cmp_lt_f16 v_cmp_eq_f16;
        0xcb v_cmp_le_f16 v_cmp_gt_f16 v_cmp_lg_f16 v_cmp_ge_f16 v_cmp_o_f16 v_cmpx_f_u32 v_cmpx_lt_u32 v_cmpx_eq_u32;
        0xd3 v_cmpx_le_u32 v_cmpx_gt_u32 v_cmpx_ne_u32 v_cmpx_ge_u32 v_cmpx_t_u32 v_cmpx_f_f16 v_cmpx_lt_f16;
        0xda v_cmpx_eq_f16 v_cmpx_le_f16 v_cmpx_gt_f16 v_cmpx_lg_f16 v_cmpx_ge_f16 v_cmpx_o_f16 v_cmp_f_u64;
        0xe1 v_cmp_lt_u64 v_cmp_eq_u64 v_cmp_le_u64 v_cmp_gt_u64 v_cmp_ne_u64 v_cmp_ge_u64 v_cmp_t_u64 v_cmp_u_f16;
        0xe9 v_cmp_nge_f16 v_cmp_nlg_f16 v_cmp_ngt_f16 v_cmp_nle_f16 v_cmp_neq_f16 v_cmp_nlt_f16 v_cmp_tru_f16;
        0xf0 v_cmpx_f_u64 v_cmpx_lt_u64 v_cmpx_eq_u64 v_cmpx_le_u64 v_cmpx_gt_u64 v_cmpx_ne_u64 v_cmpx_ge_u64;
        0xf7 v_cmpx_t_u64 v_cmpx_u_f16 v_cmpx_nge_f16 v_cmpx_nlg_f16 v_cmpx_ngt_f16 v_cmpx_nle_f16 v_cmpx_neq_f16;
        0xfe v_cmpx_nlt_f16 v_cmpx_tru_f16;
    }
    Vop3 {
        0x140 v_fma_legacy_f32; 0x142 v_mad_i32_i24 v_mad_u32_u24 v_cubeid_f32 v_cubesc_f32 v_cubetc_f32 v_cubema_f32;
        0x148 v_bfe_u32 v_bfe_i32 v_bfi_b32 v_fma_f32 v_fma_f64 v_lerp_u8 v_alignbit_b32 v_alignbyte_b32 v_mullit_f32;
        0x151 v_min3_f32 v_min3_i32 v_min3_u32 v_max3_f32 v_max3_i32 v_max3_u32 v_med3_f32 v_med3_i32 v_med3_u32;
        0x15a v_sad_u8 v_sad_hi_u8 v_sad_u16 v_sad_u32 v_cvt_pk_u8_f32 v_div_fixup_f32 v_div_fixup_f64; 0x164 v_add_f64;
        0x165 v_mul_f64 v_min_f64 v_max_f64 v_ldexp_f64 v_mul_lo_u32 v_mul_hi_u32; 0x16c v_mul_hi_i32 v_div_scale_f32;
        0x16e v_div_scale_f64 v_div_fmas_f32 v_div_fmas_f64 v_msad_u8 v_qsad_pk_u16_u8 v_mqsad_pk_u16_u8;
        0x174 v_trig_preop_f64 v_mqsad_u32_u8 v_mad_u64_u32 v_mad_i64_i32 v_xor3_b32; 0x180 v_nop; 0x19b v_pipeflush;
        0x1c1 v_clrexcp; 0x200 v_interp_p1_f32 v_interp_p2_f32 v_interp_mov_f32; 0x2ff v_lshlrev_b64 v_lshrrev_b64;
        0x301 v_ashrrev_i64; 0x303 v_add_nc_u16 v_sub_nc_u16 v_mul_lo_u16; 0x307 v_lshrrev_b16 v_ashrrev_i16 v_max_u16;
        0x30a v_max_i16 v_min_u16 v_min_i16 v_add_nc_i16 v_sub_nc_i16 v_add_co_u32 v_sub_co_u32 v_pack_b32_f16;
        0x312 v_cvt_pknorm_i16_f16 v_cvt_pknorm_u16_f16 v_lshlrev_b16; 0x319 v_subrev_co_u32; 0x340 v_mad_u16;
        0x342 v_interp_p1ll_f16 v_interp_p1lv_f16 v_perm_b32 v_xad_u32 v_lshl_add_u32 v_add_lshl_u32; 0x34b v_fma_f16;
        0x351 v_min3_f16 v_min3_i16 v_min3_u16 v_max3_f16 v_max3_i16 v_max3_u16 v_med3_f16 v_med3_i16 v_med3_u16;
        0x35a v_interp_p2_f16; 0x35e v_mad_i16 v_div_fixup_f16 v_readlane_b32 v_writelane_b32 v_ldexp_f32 v_bfm_b32;
        0x364 v_bcnt_u32_b32 v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32; 0x368 v_cvt_pknorm_i16_f32 v_cvt_pknorm_u16_f32;
        0x36a v_cvt_pk_u16_u32 v_cvt_pk_i16_i32; 0x36d v_add3_u32; 0x36f v_lshl_or_b32; 0x371 v_and_or_b32 v_or3_b32;
        0x373 v_mad_u32_u16; 0x375 v_mad_i32_i16 v_sub_nc_i32 v_permlane16_b32 v_permlanex16_b32; 0x37f v_add_nc_i32;
    }
    Vop3p {
        0x00 v_pk_mad_i16 v_pk_mul_lo_u16 v_pk_add_i16 v_pk_sub_i16 v_pk_lshlrev_b16 v_pk_lshrrev_b16 v_pk_ashrrev_i16;
        0x07 v_pk_max_i16 v_pk_min_i16 v_pk_mad_u16 v_pk_add_u16 v_pk_sub_u16 v_pk_max_u16 v_pk_min_u16 v_pk_fma_f16;
        0x0f v_pk_add_f16 v_pk_mul_f16 v_pk_min_f16 v_pk_max_f16 v_dot2_f32_f16 v_dot2_i32_i16 v_dot2_u32_u16;
        0x16 v_dot4_i32_i8 v_dot4_u32_u8 v_dot8_i32_i4 v_dot8_u32_u4; 0x20 v_fma_mix_f32 v_fma_mixlo_f16;
        0x22 v_fma_mixhi_f16;
    }
    Ds {
        0x00 ds_add_u32 ds_sub_u32 ds_rsub_u32 ds_inc_u32 ds_dec_u32 ds_min_i32 ds_max_i32 ds_min_u32 ds_max_u32;
        0x09 ds_and_b32 ds_or_b32 ds_xor_b32 ds_mskor_b32 ds_write_b32 ds_write2_b32 ds_write2st64_b32 ds_cmpst_b32;
        0x11 ds_cmpst_f32 ds_min_f32 ds_max_f32 ds_nop ds_add_f32; 0x18 ds_gws_sema_release_all ds_gws_init;
        0x1a ds_gws_sema_v ds_gws_sema_br ds_gws_sema_p ds_gws_barrier ds_write_b8 ds_write_b16 ds_add_rtn_u32;
        0x21 ds_sub_rtn_u32 ds_rsub_rtn_u32 ds_inc_rtn_u32 ds_dec_rtn_u32 ds_min_rtn_i32 ds_max_rtn_i32 ds_min_rtn_u32;
        0x28 ds_max_rtn_u32 ds_and_rtn_b32 ds_or_rtn_b32 ds_xor_rtn_b32 ds_mskor_rtn_b32 ds_wrxchg_rtn_b32;
        0x2e ds_wrxchg2_rtn_b32 ds_wrxchg2st64_rtn_b32 ds_cmpst_rtn_b32 ds_cmpst_rtn_f32 ds_min_rtn_f32 ds_max_rtn_f32;
        0x34 ds_wrap_rtn_b32 ds_swizzle_b32 ds_read_b32 ds_read2_b32 ds_read2st64_b32 ds_read_i8 ds_read_u8 ds_read_i16;
        0x3c ds_read_u16 ds_consume ds_append ds_ordered_count ds_add_u64 ds_sub_u64 ds_rsub_u64 ds_inc_u64 ds_dec_u64;
        0x45 ds_min_i64 ds_max_i64 ds_min_u64 ds_max_u64 ds_and_b64 ds_or_b64 ds_xor_b64 ds_mskor_b64 ds_write_b64;
        0x4e ds_write2_b64 ds_write2st64_b64 ds_cmpst_b64 ds_cmpst_f64 ds_min_f64 ds_max_f64; 0x55 ds_add_rtn_f32;
        0x60 ds_add_rtn_u64 ds_sub_rtn_u64 ds_rsub_rtn_u64 ds_inc_rtn_u64 ds_dec_rtn_u64 ds_min_rtn_i64 ds_max_rtn_i64;
        0x67 ds_min_rtn_u64 ds_max_rtn_u64 ds_and_rtn_b64 ds_or_rtn_b64 ds_xor_rtn_b64 ds_mskor_rtn_b64;
        0x6d ds_wrxchg_rtn_b64 ds_wrxchg2_rtn_b64 ds_wrxchg2st64_rtn_b64 ds_cmpst_rtn_b64 ds_cmpst_rtn_f64;
        0x72 ds_min_rtn_f64 ds_max_rtn_f64; 0x76 ds_read_b64 ds_read2_b64 ds_read2st64_b64; 0x7e ds_condxchg32_rtn_b64;
        0xa0 ds_write_b8_d16_hi ds_write_b16_d16_hi ds_read_u8_d16 ds_read_u8_d16_hi ds_read_i8_d16 ds_read_i8_d16_hi;
        0xa6 ds_read_u16_d16 ds_read_u16_d16_hi; 0xb0 ds_write_addtid_b32 ds_read_addtid_b32 ds_permute_b32;
        0xb3 ds_bpermute_b32; 0xde ds_write_b96 ds_write_b128; 0xfe ds_read_b96 ds_read_b128;
    }
    Vmem {
        0x08 load_ubyte load_sbyte load_ushort load_sshort load_dword load_dwordx2 load_dwordx4 load_dwordx3;
        0x16 load_dword_addtid store_dword_addtid store_byte store_byte_d16_hi store_short store_short_d16_hi;
        0x1c store_dword store_dwordx2 store_dwordx4 store_dwordx3 load_ubyte_d16 load_ubyte_d16_hi load_sbyte_d16;
        0x23 load_sbyte_d16_hi load_short_d16 load_short_d16_hi; 0x30 atomic_swap atomic_cmpswap atomic_add atomic_sub;
        0x34 atomic_csub atomic_smin atomic_umin atomic_smax atomic_umax atomic_and atomic_or atomic_xor atomic_inc;
        0x3d atomic_dec atomic_fcmpswap atomic_fmin atomic_fmax; 0x50 atomic_swap_x2 atomic_cmpswap_x2 atomic_add_x2;
        0x53 atomic_sub_x2; 0x55 atomic_smin_x2 atomic_umin_x2 atomic_smax_x2 atomic_umax_x2 atomic_and_x2 atomic_or_x2;
        0x5b atomic_xor_x2 atomic_inc_x2 atomic_dec_x2 atomic_fcmpswap_x2 atomic_fmin_x2 atomic_fmax_x2;
    }
    Mubuf {
        0x00 buffer_load_format_x buffer_load_format_xy buffer_load_format_xyz buffer_load_format_xyzw;
        0x04 buffer_store_format_x buffer_store_format_xy buffer_store_format_xyz buffer_store_format_xyzw;
        0x26 buffer_load_format_d16_hi_x buffer_store_format_d16_hi_x; 0x71 gl0_inv gl1_inv;
        0x80 buffer_load_format_d16_x buffer_load_format_d16_xy buffer_load_format_d16_xyz buffer_load_format_d16_xyzw;
        0x84 buffer_store_format_d16_x buffer_store_format_d16_xy buffer_store_format_d16_xyz;
        0x87 buffer_store_format_d16_xyzw;
    }
};
