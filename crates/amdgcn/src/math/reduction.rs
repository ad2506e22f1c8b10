//! What the math library needs to reduce a large angle.

use super::{Float, ldexp_f64};

/// The first 1,201 bits after the point of 2 / pi.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The `segment`th 53 bits of 2 / pi among those that matter in reducing `argument`.
pub fn two_over_pi_segment(argument: f64, segment: u32) -> f64 {
    let exponent = argument.biased_exponent();
    let skipped = (segment & 31) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window << (skipped % 64) >> (128 - 53)) as u64;
    // For the largest arguments the segment would be denormal, so the caller scales the argument down to match.
    ldexp_f64(bits as f64, -53 - skipped + if exponent >= 1968 { 128 } else { 0 })
}
