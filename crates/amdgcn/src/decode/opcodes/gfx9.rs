//! The opcodes of the chips of gfx9 that came before CDNA 2 or after CDNA 3, where they differ from those.

use super::Run;

/// What gfx906 and gfx908 have in place of gfx90a's, or besides.
pub static BEFORE_GFX90A: &[Run] = opcodes! {
    Vop2 { 0x04 v_mul_legacy_f32; }
    Vop3 {
        0x270 v_interp_p1_f32 v_interp_p2_f32 v_interp_mov_f32; 0x274 v_interp_p1ll_f16 v_interp_p1lv_f16;
        0x276 v_interp_p2_legacy_f16 v_interp_p2_f16;
    }
    Ds {
        0x80 ds_add_src2_u32 ds_sub_src2_u32 ds_rsub_src2_u32 ds_inc_src2_u32 ds_dec_src2_u32 ds_min_src2_i32;
        0x86 ds_max_src2_i32 ds_min_src2_u32 ds_max_src2_u32 ds_and_src2_b32 ds_or_src2_b32 ds_xor_src2_b32;
        0x8d ds_write_src2_b32; 0x92 ds_min_src2_f32 ds_max_src2_f32; 0x95 ds_add_src2_f32; 0xbf ds_ordered_count;
        0xc0 ds_add_src2_u64 ds_sub_src2_u64 ds_rsub_src2_u64 ds_inc_src2_u64 ds_dec_src2_u64 ds_min_src2_i64;
        0xc6 ds_max_src2_i64 ds_min_src2_u64 ds_max_src2_u64 ds_and_src2_b64 ds_or_src2_b64 ds_xor_src2_b64;
        0xcd ds_write_src2_b64; 0xd2 ds_min_src2_f64 ds_max_src2_f64;
    }
};

/// What gfx950 adds to gfx942's. Its 8-bit floats are the OCP's.
pub static GFX950: &[Run] = opcodes! {
    Vop2 { 0x16 v_dot2c_f32_bf16; }
    Vop1 {
        0x54 v_cvt_f32_fp8=v_cvt_f32_fp8_ocp v_cvt_f32_bf8=v_cvt_f32_bf8_ocp v_cvt_pk_f32_fp8=v_cvt_pk_f32_fp8_ocp;
        0x57 v_cvt_pk_f32_bf8=v_cvt_pk_f32_bf8_ocp v_prng_b32 v_permlane16_swap_b32 v_permlane32_swap_b32;
        0x5b v_cvt_f32_bf16;
    }
    Vop3 {
        0x233 v_bitop3_b16 v_bitop3_b32 v_cvt_scalef32_pk_fp8_f32 v_cvt_scalef32_pk_bf8_f32 v_cvt_scalef32_sr_fp8_f32;
        0x238 v_cvt_scalef32_sr_bf8_f32 v_cvt_scalef32_pk_f32_fp8 v_cvt_scalef32_pk_f32_bf8 v_cvt_scalef32_f32_fp8;
        0x23c v_cvt_scalef32_f32_bf8 v_cvt_scalef32_pk_fp4_f32 v_cvt_scalef32_sr_pk_fp4_f32 v_cvt_scalef32_pk_f32_fp4;
        0x240 v_cvt_scalef32_pk_fp8_f16 v_cvt_scalef32_pk_bf8_f16 v_cvt_scalef32_sr_fp8_f16 v_cvt_scalef32_sr_bf8_f16;
        0x244 v_cvt_scalef32_pk_fp8_bf16 v_cvt_scalef32_pk_bf8_bf16 v_cvt_scalef32_sr_fp8_bf16;
        0x247 v_cvt_scalef32_sr_bf8_bf16 v_cvt_scalef32_pk_f16_fp8 v_cvt_scalef32_pk_f16_bf8 v_cvt_scalef32_f16_fp8;
        0x24b v_cvt_scalef32_f16_bf8 v_cvt_scalef32_pk_fp4_f16 v_cvt_scalef32_pk_fp4_bf16 v_cvt_scalef32_sr_pk_fp4_f16;
        0x24f v_cvt_scalef32_sr_pk_fp4_bf16 v_cvt_scalef32_pk_f16_fp4 v_cvt_scalef32_pk_bf16_fp4;
        0x252 v_cvt_scalef32_2xpk16_fp6_f32 v_cvt_scalef32_2xpk16_bf6_f32 v_cvt_scalef32_sr_pk32_fp6_f32;
        0x255 v_cvt_scalef32_sr_pk32_bf6_f32 v_cvt_scalef32_pk32_f32_fp6 v_cvt_scalef32_pk32_f32_bf6;
        0x258 v_cvt_scalef32_pk32_fp6_f16 v_cvt_scalef32_pk32_fp6_bf16 v_cvt_scalef32_pk32_bf6_f16;
        0x25b v_cvt_scalef32_pk32_bf6_bf16 v_cvt_scalef32_sr_pk32_fp6_f16 v_cvt_scalef32_sr_pk32_fp6_bf16;
        0x25e v_cvt_scalef32_sr_pk32_bf6_f16 v_cvt_scalef32_sr_pk32_bf6_bf16 v_cvt_scalef32_pk32_f16_fp6;
        0x261 v_cvt_scalef32_pk32_bf16_fp6 v_cvt_scalef32_pk32_f16_bf6 v_cvt_scalef32_pk32_bf16_bf6;
        0x265 v_ashr_pk_i8_i32 v_ashr_pk_u8_i32 v_cvt_pk_f16_f32 v_cvt_pk_bf16_f32 v_cvt_scalef32_pk_bf16_fp8;
        0x26a v_cvt_scalef32_pk_bf16_bf8; 0x2a2 v_cvt_pk_fp8_f32=v_cvt_pk_fp8_f32_ocp;
        0x2a3 v_cvt_pk_bf8_f32=v_cvt_pk_bf8_f32_ocp v_cvt_sr_fp8_f32=v_cvt_sr_fp8_f32_ocp;
        0x2a5 v_cvt_sr_bf8_f32=v_cvt_sr_bf8_f32_ocp v_cvt_sr_f16_f32 v_cvt_sr_bf16_f32 v_minimum3_f32 v_maximum3_f32;
    }
    Vop3p {
        0x1a v_dot2_f32_bf16 v_pk_minimum3_f16 v_pk_maximum3_f16; 0x2c v_mfma_ld_scale_b32 v_mfma_f32_16x16x128_f8f6f4;
        0x2e v_mfma_f32_32x32x64_f8f6f4; 0x35 v_mfma_f32_16x16x32_bf16 v_mfma_i32_16x16x64_i8 v_mfma_f32_32x32x16_bf16;
        0x38 v_mfma_i32_32x32x32_i8 v_smfmac_f32_16x16x64_bf16 v_smfmac_i32_16x16x128_i8 v_smfmac_f32_16x16x128_bf8_bf8;
        0x3c v_smfmac_f32_16x16x128_bf8_fp8 v_smfmac_f32_16x16x128_fp8_bf8; 0x43 v_smfmac_f32_16x16x128_fp8_fp8;
        0x46 v_smfmac_f32_32x32x32_bf16 v_smfmac_i32_32x32x64_i8; 0x4b v_smfmac_f32_32x32x64_bf8_bf8;
        0x4e v_smfmac_f32_32x32x64_bf8_fp8 v_smfmac_f32_32x32x64_fp8_bf8; 0x53 v_smfmac_f32_32x32x64_fp8_fp8;
        0x54 v_mfma_f32_16x16x32_f16 v_mfma_f32_32x32x16_f16; 0x5a v_smfmac_f32_16x16x64_f16 v_smfmac_f32_32x32x32_f16;
    }
    Ds { 0xe0 ds_read_b64_tr_b4 ds_read_b96_tr_b6 ds_read_b64_tr_b8 ds_read_b64_tr_b16; }
    Vmem { 0x7d load_lds_dwordx4 load_lds_dwordx3; }
};
