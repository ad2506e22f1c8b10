//! What the MODE register and output modifiers do to floats.

use half::f16;
use lanedb_machine::LaneMask;

use super::Values;
use super::operands::Pair;
use crate::NonFinite;
use crate::execute::instruction::{VectorInstruction, VectorOp};
use crate::execute::{each_lane, lane_bits, set_lane_bits};
use crate::math::to_f16;
use crate::rule::Kind;
use crate::wave::mode;

/// The MODE register.
#[derive(Clone, Copy)]
pub(super) struct FloatMode(pub u32);

fn to_double(bits: u64, kind: Kind) -> f64 {
    match kind {
        Kind::F16 => f16::from_bits(bits as u16).into(),
        Kind::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn from_double(value: f64, kind: Kind) -> u64 {
    match kind {
        Kind::F16 => to_f16(value).to_bits().into(),
        Kind::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Turns denormals into zeros of the same sign.
#[inline(always)]
fn flush(kind: Kind, [low, high]: &mut Pair) {
    let flushed = |bits: u32, exponent: u32, sign: u32| if bits & exponent == 0 { bits & sign } else { bits };
    match kind {
        Kind::F16 => low.iter_mut().for_each(|bits| *bits = flushed(*bits, 0x7c00, 0x8000)),
        Kind::F32 => low.iter_mut().for_each(|bits| *bits = flushed(*bits, 0x7f80_0000, 1 << 31)),
        Kind::F64 => {
            for (low, high) in low.iter_mut().zip(high.iter_mut()).filter(|(_, high)| **high & 0x7ff0_0000 == 0) {
                (*low, *high) = (0, *high & 1 << 31);
            }
        }
        _ => {}
    }
}

impl FloatMode {
    /// The two bits for `kind` in a field that has two for single precision and two for the others.
    fn bits_for(self, kind: Kind, field: u32) -> u32 {
        self.0 >> field.trailing_zeros() >> if kind == Kind::F32 { 0 } else { 2 } & 3
    }

    /// 0 to nearest, 1 up, 2 down, 3 toward zero.
    pub fn rounding(self, kind: Kind) -> u32 {
        self.bits_for(kind, mode::ROUNDING)
    }

    #[inline(always)]
    pub fn flush_input(self, kind: Kind, value: &mut Pair) {
        if self.bits_for(kind, mode::DENORMALS) & 1 == 0 {
            flush(kind, value);
        }
    }

    /// Scales, clamps and flushes a result.
    #[inline(always)]
    pub fn finish(self, instruction: &VectorInstruction, values: &mut Values, lanes: u64) {
        let (op, modifiers) = (instruction.op, instruction.modifiers);
        let flushes = self.bits_for(op.result, mode::DENORMALS) & 2 == 0;
        // The hardware ignores the scale in IEEE mode, and where it keeps denormals.
        let scale = if flushes && self.0 & mode::IEEE == 0 { modifiers.scale } else { 0 };
        let saturates = op.result == Kind::F16 && self.0 & mode::HALF_OVERFLOW != 0;
        if scale != 0 || modifiers.clamp || saturates {
            for lane in each_lane(lanes) {
                let mut value = to_double(lane_bits(&values.result, lane), op.result);
                if saturates && float_operands(op, values, lane).all(f64::is_finite) {
                    value = value.clamp(f16::MIN.into(), f16::MAX.into());
                }
                if scale != 0 {
                    value = value * [1.0, 2.0, 4.0, 0.5][usize::from(scale)] + 0.0;
                }
                if modifiers.clamp {
                    let zero = value <= 0.0 || value.is_nan() && self.0 & mode::DX10_CLAMP != 0;
                    value = if zero { 0.0 } else { value.clamp(0.0, 1.0) };
                }
                set_lane_bits(&mut values.result, lane, from_double(value, op.result));
            }
        }
        if flushes {
            flush(op.result, &mut values.result);
        }
    }
}

fn float_operands(op: &VectorOp, values: &Values, lane: usize) -> impl Iterator<Item = f64> {
    // The first operand of a division's last step is a scaled quotient, which is NaN when the divisor is 0.
    let skipped = usize::from(op.name.starts_with("v_div_fixup"));
    let floats = op.sources.into_iter().zip(&values.sources).skip(skipped).filter(|(kind, _)| kind.is_float());
    floats.map(move |(kind, rows)| to_double(lane_bits(rows, lane), kind))
}

/// The lanes whose result is not finite although their operands are.
pub(super) fn find_non_finite(op: &VectorOp, values: &Values, lanes: u64) -> Option<NonFinite> {
    let result = |lane| to_double(lane_bits(&values.result, lane), op.result);
    let is_birth = |&lane: &usize| !result(lane).is_finite() && float_operands(op, values, lane).all(f64::is_finite);
    let first = each_lane(lanes).find(is_birth)?;
    let which = |test: fn(f64) -> bool| -> LaneMask {
        each_lane(lanes).filter(is_birth).filter(|&lane| test(result(lane))).map(|lane| lane as u32).collect()
    };
    let mut operands: Vec<f64> = float_operands(op, values, first).collect();
    if op.name.starts_with("v_div_fixup") {
        operands.reverse();
    }
    let (nan, infinite) = (which(f64::is_nan), which(f64::is_infinite));
    Some(NonFinite { instruction: op.name, nan, infinite, operands })
}
