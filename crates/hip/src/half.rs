//! The conversions that compilers call for half precision in host code.

#[unsafe(no_mangle)]
extern "C" fn __gnu_h2f_ieee(half: u16) -> f32 {
    let (exponent, fraction) = (u32::from(half >> 10 & 0x1f), u32::from(half & 0x3ff));
    let magnitude = match exponent {
        0 => fraction as f32 / (1 << 24) as f32,
        0x1f => f32::from_bits(0x7f80_0000 | fraction << 13),
        _ => f32::from_bits((exponent + 112) << 23 | fraction << 13),
    };
    if half >> 15 == 0 { magnitude } else { -magnitude }
}

#[unsafe(no_mangle)]
pub extern "C" fn __gnu_f2h_ieee(float: f32) -> u16 {
    const INFINITY: u32 = 0x7c00;
    let bits = float.abs().to_bits();
    let magnitude = match bits {
        ..0x3880_0000 => (float.abs() * (1 << 24) as f32).round_ties_even() as u32,
        0x7f80_0001.. => INFINITY | 0x200,
        // Rounding to even may carry into the exponent, which is right.
        _ => ((bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13).min(INFINITY),
    };
    u16::from(float.is_sign_negative()) << 15 | magnitude as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_being_widened() {
        for half in (0..=u16::MAX).filter(|half| half & 0x7fff <= 0x7c00) {
            assert_eq!(__gnu_f2h_ieee(__gnu_h2f_ieee(half)), half);
        }
        assert_eq!([1.0, 2049.0, 2051.0, 65520.0].map(|float| __gnu_f2h_ieee(float)), [0x3c00, 0x6800, 0x6802, 0x7c00]);
    }
}
