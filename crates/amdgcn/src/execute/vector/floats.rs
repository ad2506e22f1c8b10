//! What the MODE register and output modifiers do to floats.

use half::f16;

use super::Values;
use super::operands::Pair;
use crate::LANES;
use crate::execute::instruction::{VectorInstruction, VectorOp};
use crate::execute::{each_lane, lane_bits, set_lane_bits};
use crate::math::{Exact, Float, flush, to_f16};
use crate::rule::Kind;
use crate::wave::mode;

/// The MODE register.
#[derive(Clone, Copy)]
pub struct FloatMode(pub u32);

pub fn to_double(bits: u64, kind: Kind) -> f64 {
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

/// Changes each lane's float.
#[inline(always)]
fn update(kind: Kind, value: &mut Pair, change: impl Fn(u64) -> u64) {
    let rows = &mut value[..kind.rows()];
    (0..LANES).for_each(|lane| set_lane_bits(rows, lane, change(lane_bits(rows, lane))));
}

/// Each kind has a loop of its own, so that it becomes vector code.
#[inline(always)]
fn flush_all(kind: Kind, value: &mut Pair) {
    match kind {
        Kind::F32 => value[0].iter_mut().for_each(|bits| *bits = f32::from_bits(*bits).flushed().to_bits()),
        Kind::F16 | Kind::F16x2 => {
            value[0].iter_mut().for_each(|bits| *bits = flush((*bits).into(), Kind::F16x2) as u32)
        }
        Kind::F64 => update(Kind::F64, value, |bits| flush(bits, Kind::F64)),
        _ => {}
    }
}

impl FloatMode {
    /// The two bits for `kind` in a field that has two for single precision and two for the others.
    fn bits_for(self, kind: Kind, field: u32) -> u32 {
        self.0 >> field.trailing_zeros() >> if kind == Kind::F32 { 0 } else { 2 } & 3
    }

    /// 0 to nearest, 1 up, 2 down, 3 toward zero. A conversion from a double rounds as doubles do.
    pub fn rounding(self, op: &VectorOp) -> u32 {
        self.bits_for(if op.sources[0] == Kind::F64 { Kind::F64 } else { op.result }, mode::ROUNDING)
    }

    pub fn flushes_inputs(self, kind: Kind) -> bool {
        self.bits_for(kind, mode::DENORMALS) & 1 == 0
    }

    pub fn flushes_results(self, kind: Kind) -> bool {
        self.bits_for(kind, mode::DENORMALS) & 2 == 0
    }

    /// Applies the mode to an operand of `op`.
    #[inline(always)]
    pub(super) fn prepare(self, op: &VectorOp, kind: Kind, value: &mut Pair) {
        if !kind.is_float() {
            return;
        }
        // A division's last step takes a denormal remainder in any mode, which compilers rely on.
        if self.flushes_inputs(kind) && op.exact != Some(Exact::Quotient) {
            flush_all(kind, value);
        }
        // Outside IEEE mode a signalling NaN loses to a number, as a quiet one always does.
        if self.0 & mode::IEEE == 0 && op.is_ordering() {
            update(kind, value, |bits| if to_double(bits, kind).is_nan() { from_double(f64::NAN, kind) } else { bits });
        }
    }

    /// Scales, clamps and flushes a result.
    #[inline(always)]
    pub(super) fn finish(self, instruction: &VectorInstruction, values: &mut Values, lanes: u64) {
        let (op, modifiers) = (instruction.op, instruction.modifiers);
        let flushes = self.flushes_results(op.result);
        // The hardware ignores the scale in IEEE mode, and where it keeps denormals.
        let scale = if flushes && self.0 & mode::IEEE == 0 { modifiers.scale } else { 0 };
        let saturates = op.result == Kind::F16 && self.0 & mode::HALF_OVERFLOW != 0;
        // AMD's own tests expect `amd_mixed_dot` of halves to pass 1 when it is asked to saturate.
        let clamps = modifiers.clamp && !op.name.starts_with("v_dot2_f32_f16");
        if scale != 0 || clamps || saturates {
            for lane in each_lane(lanes) {
                let modified = |bits: u64, kind: Kind| {
                    let mut value = to_double(bits, kind);
                    if saturates && may_overflow(op, values, lane) {
                        value = value.clamp(f16::MIN.into(), f16::MAX.into());
                    }
                    if scale != 0 {
                        value = value * [1.0, 2.0, 4.0, 0.5][usize::from(scale)] + 0.0;
                    }
                    if clamps {
                        let zero = value <= 0.0 || value.is_nan() && self.0 & mode::DX10_CLAMP != 0;
                        value = if zero { 0.0 } else { value.clamp(0.0, 1.0) };
                    }
                    from_double(value, kind)
                };
                let bits = lane_bits(&values.result, lane);
                let bits = match op.result {
                    Kind::F16x2 => modified(bits, Kind::F16) | modified(bits >> 16, Kind::F16) << 16,
                    kind => modified(bits, kind),
                };
                set_lane_bits(&mut values.result, lane, bits);
            }
        }
        if flushes {
            flush_all(op.result, &mut values.result);
        }
    }
}

/// Whether an infinite half would be an overflow. One from an infinity, or from the reciprocal or logarithm of 0, is exact.
fn may_overflow(op: &VectorOp, values: &Values, lane: usize) -> bool {
    let is_pole = op.sources[0] == Kind::F16 && float_operands(op, values, lane).next() == Some(0.0);
    !is_pole && float_operands(op, values, lane).all(f64::is_finite)
}

fn float_operands(op: &VectorOp, values: &Values, lane: usize) -> impl Iterator<Item = f64> {
    // The first operand of a division's last step is a scaled quotient, which is NaN when the divisor is 0.
    let skipped = usize::from(op.name.starts_with("v_div_fixup"));
    let floats = op.sources.into_iter().zip(&values.sources).skip(skipped).filter(|(kind, _)| kind.is_float());
    floats.map(move |(kind, rows)| to_double(lane_bits(rows, lane), kind))
}
