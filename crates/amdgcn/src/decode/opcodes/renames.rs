//! RDNA gives many instructions new names, and rows go by the old ones.

/// Mnemonics that are renamed one by one.
const WHOLE: &[(&str, &str)] = &[
    ("s_add_co_u32", "s_add_u32"),
    ("s_sub_co_u32", "s_sub_u32"),
    ("s_add_co_i32", "s_add_i32"),
    ("s_sub_co_i32", "s_sub_i32"),
    ("s_addk_co_i32", "s_addk_i32"),
    ("s_add_co_ci_u32", "s_addc_u32"),
    ("s_sub_co_ci_u32", "s_subb_u32"),
    ("s_clz_i32_u32", "s_flbit_i32_b32"),
    ("s_clz_i32_u64", "s_flbit_i32_b64"),
    ("s_cls_i32", "s_flbit_i32"),
    ("s_cls_i32_i64", "s_flbit_i32_i64"),
    ("s_cvt_hi_f32_f16", "v_cvt_f32_f16"),
    ("s_set_inst_prefetch_distance", "s_inst_prefetch"),
    ("s_wait_alu", "s_waitcnt_depctr"),
    ("v_add_co_ci_u32", "v_addc_co_u32"),
    ("v_sub_co_ci_u32", "v_subb_co_u32"),
    ("v_subrev_co_ci_u32", "v_subbrev_co_u32"),
    ("v_mad_co_u64_u32", "v_mad_u64_u32"),
    ("v_mad_co_i64_i32", "v_mad_i64_i32"),
    ("v_clz_i32_u32", "v_ffbh_u32"),
    ("v_ctz_i32_b32", "v_ffbl_b32"),
    ("v_cls_i32", "v_ffbh_i32"),
    ("v_cvt_nearest_i32_f32", "v_cvt_rpi_i32_f32"),
    ("v_cvt_floor_i32_f32", "v_cvt_flr_i32_f32"),
    ("v_pipeflush", "v_nop"),
    ("load_u8", "load_ubyte"),
    ("load_i8", "load_sbyte"),
    ("load_u16", "load_ushort"),
    ("load_i16", "load_sshort"),
    ("store_b8", "store_byte"),
    ("store_b16", "store_short"),
    ("load_d16_u8", "load_ubyte_d16"),
    ("load_d16_i8", "load_sbyte_d16"),
    ("load_d16_b16", "load_short_d16"),
    ("load_d16_hi_u8", "load_ubyte_d16_hi"),
    ("load_d16_hi_i8", "load_sbyte_d16_hi"),
    ("load_d16_hi_b16", "load_short_d16_hi"),
    ("store_d16_hi_b8", "store_byte_d16_hi"),
    ("store_d16_hi_b16", "store_short_d16_hi"),
    ("load_addtid_b32", "load_dword_addtid"),
    ("store_addtid_b32", "store_dword_addtid"),
    ("atomic_min_i32", "atomic_smin"),
    ("atomic_min_u32", "atomic_umin"),
    ("atomic_max_i32", "atomic_smax"),
    ("atomic_max_u32", "atomic_umax"),
    ("atomic_min_i64", "atomic_smin_x2"),
    ("atomic_min_u64", "atomic_umin_x2"),
    ("atomic_max_i64", "atomic_smax_x2"),
    ("atomic_max_u64", "atomic_umax_x2"),
    ("atomic_sub_clamp_u32", "atomic_csub"),
    ("atomic_fcmpswap", "atomic_cmpswap_f32"),
    ("atomic_fcmpswap_x2", "atomic_cmpswap_f64"),
    ("atomic_fmin", "atomic_min_f32"),
    ("atomic_fmax", "atomic_max_f32"),
    ("atomic_fmin_x2", "atomic_min_f64"),
    ("atomic_fmax_x2", "atomic_max_f64"),
];

/// Parts that are renamed in every mnemonic, in this order.
const PARTS: &[(&str, &str)] = &[
    ("v_dual_", "v_"),
    ("v_s_", "v_"),
    ("v_cmpx_", "v_cmp_"),
    ("v_cmp_t_f", "v_cmp_tru_f"),
    ("_nc_", "_"),
    ("_dx9_zero_", "_legacy_"),
    ("dot2acc", "dot2c"),
    ("pk_rtz", "pkrtz"),
    ("pk_norm", "pknorm"),
    ("_not0", "n1"),
    ("_not1", "n2"),
    ("s_ctz_", "s_ff1_"),
    ("ds_load", "ds_read"),
    ("ds_storexchg", "ds_wrxchg"),
    ("ds_store", "ds_write"),
    ("_2addr_stride64", "2st64"),
    ("_2addr", "2"),
];

/// Endings of loads and stores, and then of atomics.
const SIZES: &[(&str, &str)] = &[
    ("_b32", "_dword"),
    ("_b64", "_dwordx2"),
    ("_b96", "_dwordx3"),
    ("_b128", "_dwordx4"),
    ("_b256", "_dwordx8"),
    ("_b512", "_dwordx16"),
];
const ATOMIC_SIZES: &[(&str, &str)] = &[("_b32", ""), ("_u32", ""), ("_b64", "_x2"), ("_u64", "_x2")];

/// The name of the row for a mnemonic of RDNA.
pub(super) fn row_name(mnemonic: &str) -> String {
    if let Some((_, name)) = WHOLE.iter().find(|(new, _)| *new == mnemonic) {
        return (*name).into();
    }
    let mut name = mnemonic.to_owned();
    for (new, old) in PARTS.iter().filter(|(new, _)| new.starts_with("v_cmp") || mnemonic.contains(new)) {
        name = name.replacen(new, old, 1);
    }
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix));
    let endings = match () {
        () if starts_with(&["load_", "store_", "s_load_", "s_buffer_load_"]) => SIZES,
        () if starts_with(&["atomic_"]) => ATOMIC_SIZES,
        // Arithmetic on scalar floats is that of one lane.
        () if starts_with(&["s_"]) && (name.contains("_f32") || name.contains("_f16")) => {
            return name.replacen('s', "v", 1);
        }
        () => &[],
    };
    endings.iter().find_map(|(new, old)| Some(name.strip_suffix(new)?.to_owned() + old)).unwrap_or(name)
}
