//! Instructions for graphics, trap handlers and the hardware's branch stack. A wave that reaches one stops with its
//! name.

use super::Key;

macro_rules! refused {
    ($($encoding:ident: $($number:literal $name:ident),*;)*) => { &[$($(key!($encoding $number $name),)*)*] };
}

pub static ROWS: &[Key] = refused! {
    Sop2: 0x29 s_cbranch_g_fork, 0x2b s_rfe_restore_b64;
    Sopk: 0x10 s_cbranch_i_fork;
    Sop1: 0x1f s_rfe_b64, 0x2e s_cbranch_join;
    Sopc: 0x10 s_setvskip;
    Sopp: 0x0b s_setkill, 0x11 s_sendmsghalt, 0x1b s_endpgm_saved, 0x1e s_endpgm_ordered_ps_done;
    Smem: 0x05 s_scratch_load_dword, 0x06 s_scratch_load_dwordx2, 0x07 s_scratch_load_dwordx4,
        0x15 s_scratch_store_dword, 0x16 s_scratch_store_dwordx2, 0x17 s_scratch_store_dwordx4,
        0x26 s_atc_probe, 0x27 s_atc_probe_buffer, 0x28 s_dcache_discard, 0x29 s_dcache_discard_x2;
    Vop1: 0x37 v_screen_partition_4se_b32;
    Vop3: 0x1e7 v_mqsad_u32_u8;
    Ds: 0x7e ds_condxchg32_rtn_b64, 0x98 ds_gws_sema_release_all, 0x9a ds_gws_sema_v, 0x9b ds_gws_sema_br,
        0x9c ds_gws_sema_p;
    Mubuf: 0x00 buffer_load_format_x, 0x01 buffer_load_format_xy, 0x02 buffer_load_format_xyz,
        0x03 buffer_load_format_xyzw, 0x04 buffer_store_format_x, 0x05 buffer_store_format_xy,
        0x06 buffer_store_format_xyz, 0x07 buffer_store_format_xyzw, 0x08 buffer_load_format_d16_x,
        0x09 buffer_load_format_d16_xy, 0x0a buffer_load_format_d16_xyz, 0x0b buffer_load_format_d16_xyzw,
        0x0c buffer_store_format_d16_x, 0x0d buffer_store_format_d16_xy, 0x0e buffer_store_format_d16_xyz,
        0x0f buffer_store_format_d16_xyzw, 0x26 buffer_load_format_d16_hi_x, 0x27 buffer_store_format_d16_hi_x,
        0x3d buffer_store_lds_dword;
};
