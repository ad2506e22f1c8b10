//! The opcodes that are new in RDNA 4.

use super::Run;

/// What gfx1200 and gfx1201 add to the tables that they share with gfx11.
pub static GFX12: &[Run] = opcodes! {
    Sop2 {
        0x00 s_add_co_u32 s_sub_co_u32 s_add_co_i32 s_sub_co_i32 s_add_co_ci_u32 s_sub_co_ci_u32; 0x42 s_min_num_f32;
        0x43 s_max_num_f32; 0x4b s_min_num_f16 s_max_num_f16; 0x4f s_minimum_f32 s_maximum_f32 s_minimum_f16;
        0x52 s_maximum_f16 s_add_nc_u64 s_sub_nc_u64 s_mul_u64;
    }
    Sopk { 0x0f s_addk_co_i32; }
    Sop1 {
        0x4e s_barrier_signal s_barrier_signal_isfirst s_get_barrier_state s_barrier_init s_barrier_join s_alloc_vgpr;
        0x58 s_sleep_var;
    }
    Sopp {
        0x08 s_wait_alu; 0x14 s_barrier_wait s_barrier_leave; 0x40 s_wait_loadcnt s_wait_storecnt s_wait_samplecnt;
        0x43 s_wait_bvhcnt s_wait_expcnt; 0x46 s_wait_dscnt s_wait_kmcnt s_wait_loadcnt_dscnt s_wait_storecnt_dscnt;
    }
    Smem {
        0x05 s_load_b96; 0x08 s_load_i8 s_load_u8 s_load_i16 s_load_u16; 0x10 s_buffer_load_b32 s_buffer_load_b64;
        0x12 s_buffer_load_b128 s_buffer_load_b256 s_buffer_load_b512 s_buffer_load_b96; 0x18 s_buffer_load_i8;
        0x19 s_buffer_load_u8 s_buffer_load_i16 s_buffer_load_u16; 0x24 s_prefetch_inst s_prefetch_inst_pc_rel;
        0x26 s_prefetch_data s_buffer_prefetch_data s_prefetch_data_pc_rel;
    }
    Vop2 {
        0x02 v_add_f64; 0x06 v_mul_f64; 0x0d v_min_num_f64 v_max_num_f64; 0x15 v_min_num_f32 v_max_num_f32;
        0x1f v_lshlrev_b64; 0x30 v_min_num_f16 v_max_num_f16;
    }
    Vop1 {
        0x6c v_cvt_f32_fp8=v_cvt_f32_fp8_ocp v_cvt_f32_bf8=v_cvt_f32_bf8_ocp v_cvt_pk_f32_fp8=v_cvt_pk_f32_fp8_b16;
        0x6f v_cvt_pk_f32_bf8=v_cvt_pk_f32_bf8_b16;
    }
    Vop3 {
        0x229 v_min3_num_f32 v_max3_num_f32 v_min3_num_f16 v_max3_num_f16 v_minimum3_f32 v_maximum3_f32 v_minimum3_f16;
        0x230 v_maximum3_f16 v_med3_num_f32 v_med3_num_f16; 0x268 v_minmax_num_f32 v_maxmin_num_f32 v_minmax_num_f16;
        0x26b v_maxmin_num_f16 v_minimummaximum_f32 v_maximumminimum_f32 v_minimummaximum_f16 v_maximumminimum_f16;
        0x280 v_s_exp_f32 v_s_exp_f16 v_s_log_f32 v_s_log_f16 v_s_rcp_f32 v_s_rcp_f16 v_s_rsq_f32 v_s_rsq_f16;
        0x288 v_s_sqrt_f32 v_s_sqrt_f16; 0x2fe v_mad_co_u64_u32 v_mad_co_i64_i32; 0x30f v_permlane16_var_b32;
        0x310 v_permlanex16_var_b32; 0x341 v_minimum_f64 v_maximum_f64; 0x365 v_minimum_f32 v_maximum_f32 v_minimum_f16;
        0x368 v_maximum_f16 v_cvt_pk_fp8_f32=v_cvt_pk_fp8_f32_ocp v_cvt_pk_bf8_f32=v_cvt_pk_bf8_f32_ocp;
        0x36b v_cvt_sr_fp8_f32=v_cvt_sr_fp8_f32_ocp v_cvt_sr_bf8_f32=v_cvt_sr_bf8_f32_ocp;
    }
    Vop3p {
        0x1b v_pk_min_num_f16 v_pk_max_num_f16 v_pk_minimum_f16 v_pk_maximum_f16; 0x24 v_dot4_f32_fp8_bf8;
        0x25 v_dot4_f32_bf8_fp8 v_dot4_f32_fp8_fp8 v_dot4_f32_bf8_bf8; 0x46 v_wmma_f32_16x16x16_fp8_fp8;
        0x47 v_wmma_f32_16x16x16_fp8_bf8 v_wmma_f32_16x16x16_bf8_fp8 v_wmma_f32_16x16x16_bf8_bf8;
        0x4a v_wmma_i32_16x16x32_iu4; 0x50 v_swmmac_f32_16x16x32_f16 v_swmmac_f32_16x16x32_bf16;
        0x52 v_swmmac_f16_16x16x32_f16 v_swmmac_bf16_16x16x32_bf16 v_swmmac_i32_16x16x32_iu8 v_swmmac_i32_16x16x32_iu4;
        0x56 v_swmmac_i32_16x16x64_iu4 v_swmmac_f32_16x16x32_fp8_fp8 v_swmmac_f32_16x16x32_fp8_bf8;
        0x59 v_swmmac_f32_16x16x32_bf8_fp8 v_swmmac_f32_16x16x32_bf8_bf8;
    }
    Vopd { 0x0a v_dual_max_num_f32 v_dual_min_num_f32; }
    Ds {
        0x12 ds_min_num_f32 ds_max_num_f32; 0x32 ds_min_num_rtn_f32 ds_max_num_rtn_f32; 0x52 ds_min_num_f64;
        0x53 ds_max_num_f64; 0x72 ds_min_num_rtn_f64 ds_max_num_rtn_f64; 0x98 ds_cond_sub_u32 ds_sub_clamp_u32;
        0x9a ds_pk_add_f16 ds_pk_add_bf16; 0xa8 ds_cond_sub_rtn_u32 ds_sub_clamp_rtn_u32 ds_pk_add_rtn_f16;
        0xab ds_pk_add_rtn_bf16; 0xcd ds_bpermute_fi_b32; 0xe0 ds_bvh_stack_push4_pop1_rtn_b32;
        0xe1 ds_bvh_stack_push8_pop1_rtn_b32 ds_bvh_stack_push8_pop2_rtn_b64;
    }
    Vmem {
        0x2b inv wb; 0x37 atomic_sub_clamp_u32; 0x4f wbinv atomic_cond_sub_u32 atomic_min_num_f32 atomic_max_num_f32;
        0x53 load_block store_block; 0x57 load_tr_b128 load_tr_b64 atomic_pk_add_f16 atomic_pk_add_bf16;
        0x73 atomic_ordered_add_b64;
    }
};
