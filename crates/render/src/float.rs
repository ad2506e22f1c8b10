//! Floating-point numbers in decimal, exactly, in every format.

use lanedb_expr::{FloatFormat, Magnitude, Unpacked};

/// One of `printf`'s conversions for floating-point numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    /// `%f`.
    Fixed,
    /// `%e`.
    Scientific,
    /// `%g`.
    General,
}

/// The number in `bytes` as GDB prints it: with as many digits as tell it from its neighbours.
pub(crate) fn natural(format: FloatFormat, bytes: &[u8]) -> String {
    let digits = match format {
        FloatFormat::Brain => 4,
        FloatFormat::Half => 5,
        FloatFormat::Single => 9,
        FloatFormat::Double => 17,
        FloatFormat::Extended => 21,
        FloatFormat::Quad => 36,
    };
    let number = format.unpack(bytes);
    let text = float(number, Notation::General, digits);
    match number.magnitude {
        Magnitude::Nan(payload) => format!("{text}({payload:#x})"),
        _ => text,
    }
}

/// `number` as `printf` writes it with this precision.
pub(crate) fn float(number: Unpacked, notation: Notation, precision: usize) -> String {
    let text = match number.magnitude {
        Magnitude::Infinite => "inf".to_owned(),
        Magnitude::Nan(_) => "nan".to_owned(),
        Magnitude::Finite(significand, scale) => Decimal::new(significand, scale).spell(notation, precision as i64),
    };
    if number.negative { format!("-{text}") } else { text }
}

/// Digits with no leading zero, and how many of them come before the point.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    /// Dividing by two is multiplying by five and moving the point, so no digit is lost.
    fn new(significand: u128, scale: i32) -> Decimal {
        const LIMB: u64 = 1_000_000_000;
        if significand == 0 {
            return Decimal { digits: Vec::new(), point: 1 };
        }
        let shift = significand.trailing_zeros();
        let (significand, scale) = (significand >> shift, scale + shift as i32);
        let quotients =
            std::iter::successors(Some(significand), |rest| Some(rest / u128::from(LIMB)).filter(|&rest| rest > 0));
        let mut limbs: Vec<u64> = quotients.map(|rest| (rest % u128::from(LIMB)) as u64).collect();
        let mut remaining = scale.unsigned_abs();
        while remaining > 0 {
            let step = remaining.min(12);
            let (factor, mut carry) = (if scale < 0 { 5u64 } else { 2 }.pow(step), 0);
            for limb in &mut limbs {
                carry += *limb * factor;
                (*limb, carry) = (carry % LIMB, carry / LIMB);
            }
            limbs.extend((carry > 0).then_some(carry));
            remaining -= step;
        }
        let all =
            limbs.iter().rev().flat_map(|limb| (0..9).rev().map(move |place| (limb / 10u64.pow(place) % 10) as u8));
        let digits: Vec<u8> = all.skip_while(|&digit| digit == 0).collect();
        Decimal { point: digits.len() as i64 + i64::from(scale.min(0)), digits }
    }

    fn digit(&self, position: i64) -> u8 {
        usize::try_from(position).ok().and_then(|position| self.digits.get(position).copied()).unwrap_or(0)
    }

    /// Rounds to `kept` digits, with ties to even.
    fn round(&mut self, kept: i64) {
        let beyond = self.digits.iter().skip((kept + 1).max(0) as usize).any(|&digit| digit != 0);
        let up = self.digit(kept) > 5 || (self.digit(kept) == 5 && (beyond || self.digit(kept - 1) % 2 == 1));
        self.digits.truncate(kept.max(0) as usize);
        if !up {
            return;
        }
        while self.digits.pop_if(|digit| *digit == 9).is_some() {}
        match self.digits.last_mut() {
            Some(digit) => *digit += 1,
            None => (self.digits, self.point) = (vec![1], self.point + 1),
        }
    }

    /// The digits with the point after `point` of them, and `places` more after that.
    fn positional(&self, point: i64, places: i64) -> String {
        let spell = |range: std::ops::Range<i64>| range.map(|at| char::from(b'0' + self.digit(at))).collect::<String>();
        let whole = if point > 0 { spell(0..point) } else { "0".to_owned() };
        if places > 0 { format!("{whole}.{}", spell(point..point + places)) } else { whole }
    }

    fn scientific(&self, places: i64) -> String {
        format!("{}e{:+03}", self.positional(1, places), self.point - 1)
    }

    fn spell(mut self, notation: Notation, precision: i64) -> String {
        match notation {
            Notation::Fixed => {
                self.round(self.point + precision);
                self.positional(self.point, precision)
            }
            Notation::Scientific => {
                self.round(precision + 1);
                self.scientific(precision)
            }
            Notation::General => {
                self.round(precision.max(1));
                let significant = self.digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last as i64 + 1);
                match (-3..=precision.max(1)).contains(&self.point) {
                    true => self.positional(self.point, significant - self.point),
                    false => self.scientific(significant - 1),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn double(value: f64, notation: Notation, precision: usize) -> String {
        float(FloatFormat::Double.unpack(&value.to_le_bytes()), notation, precision)
    }

    #[test]
    fn general_notation_is_that_of_printf() {
        let cases = [(0.1, "0.10000000000000001"), (1e17, "1e+17"), (1e16, "10000000000000000"), (-0.0, "-0")];
        for (value, expected) in cases {
            assert_eq!(double(value, Notation::General, 17), expected);
        }
        assert_eq!(double(0.0001, Notation::General, 6), "0.0001");
        assert_eq!(double(0.00001, Notation::General, 6), "1e-05");
        assert_eq!(double(999999.5, Notation::General, 6), "1e+06");
        assert_eq!(double(5e-324, Notation::General, 17), "4.9406564584124654e-324");
    }

    #[test]
    fn fixed_notation_agrees_with_the_standard_library() {
        let mut bits = 0x3fe0_0000_0000_0000_u64;
        for precision in (0..20).cycle().take(2000) {
            let value = f64::from_bits(bits & !(0x7ff << 52) | (1000 + bits % 60) << 52);
            assert_eq!(double(value, Notation::Fixed, precision), format!("{value:.precision$}"));
            bits = bits.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        }
    }
}
