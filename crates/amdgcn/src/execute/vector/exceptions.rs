//! The floating-point exceptions that the MODE register can turn into traps.

use lanedb_machine::LaneMask;

use super::Values;
use super::floats::to_double;
use crate::Exit;
use crate::execute::instruction::VectorOp;
use crate::execute::{each_lane, lane_bits};
use crate::math::round_exactly;
use crate::rule::Kind;
use crate::wave::mode;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exception {
    Invalid,
    InputDenormal,
    DivideByZero,
    Overflow,
    Underflow,
    Inexact,
    IntegerDivideByZero,
}

/// In the order of their bits in `EXCP_EN`.
const EXCEPTIONS: [(Exception, &str); 7] = [
    (Exception::Invalid, "invalid operation"),
    (Exception::InputDenormal, "denormal input"),
    (Exception::DivideByZero, "division by zero"),
    (Exception::Overflow, "overflow"),
    (Exception::Underflow, "underflow"),
    (Exception::Inexact, "inexact result"),
    (Exception::IntegerDivideByZero, "integer division by zero"),
];

/// The first enabled exception that an instruction has raised, given its operands and its unmodified result.
#[cold]
pub(super) fn trap(op: &VectorOp, values: &Values, lanes: u64, flags: u64, mode: u32) -> Option<Exit> {
    // A division's last step raises the exceptions of the whole division.
    if ["v_div_scale", "v_div_fmas", "v_cmp_class", "v_cmpx_class"].iter().any(|name| op.name.starts_with(name)) {
        return None;
    }
    let enabled = (mode & mode::EXCEPTIONS) >> mode::EXCEPTIONS.trailing_zeros();
    EXCEPTIONS.into_iter().enumerate().filter(|(bit, _)| enabled >> bit & 1 != 0).find_map(|(_, (exception, name))| {
        let raises = |&lane: &usize| Lane { op, values, lane, flag: flags >> lane & 1 != 0 }.raises(exception);
        let lanes: LaneMask = each_lane(lanes).filter(raises).map(|lane| lane as u32).collect();
        (!lanes.is_empty()).then_some(Exit::Exception(name, lanes))
    })
}

/// One lane's operands and result.
struct Lane<'a> {
    op: &'a VectorOp,
    values: &'a Values,
    lane: usize,
    flag: bool,
}

impl Lane<'_> {
    fn raises(&self, exception: Exception) -> bool {
        let operands = || self.operands().map(|(bits, kind)| to_double(bits, kind));
        let result = self.result();
        let is_infinite = result.is_infinite() && operands().all(f64::is_finite);
        // The reciprocal or the logarithm of 0, or a division by it.
        let is_pole = is_infinite && self.op.exact.is_none() && operands().next() == Some(0.0);
        match exception {
            // Compilers divide integers with this instruction, which raises no other exception.
            _ if self.op.name == "v_rcp_iflag_f32" => exception == Exception::IntegerDivideByZero && is_pole,
            Exception::IntegerDivideByZero => false,
            Exception::Invalid => {
                self.operands().any(is_signalling) || (result.is_nan() && !operands().any(f64::is_nan))
            }
            Exception::InputDenormal => {
                self.operands().any(|(bits, kind)| to_double(bits, kind) != 0.0 && is_tiny(to_double(bits, kind), kind))
            }
            Exception::DivideByZero => is_pole,
            Exception::Overflow => is_infinite && !is_pole,
            Exception::Underflow => self.is_rounded() && is_tiny(result, self.op.result),
            Exception::Inexact => self.is_rounded() || (is_infinite && !is_pole),
        }
    }

    /// Its float operands. Those of a division's last step are the divisor and the dividend.
    fn operands(&self) -> impl Iterator<Item = (u64, Kind)> {
        let all = self.values.sources.iter().zip(self.op.sources).skip(self.is_division().into());
        all.filter(|(_, kind)| kind.is_float()).map(|(rows, kind)| (lane_bits(rows, self.lane), kind))
    }

    /// 0 if it isn't a float.
    fn result(&self) -> f64 {
        let kind = self.op.result;
        if kind.is_float() { to_double(lane_bits(&self.values.result, self.lane), kind) } else { 0.0 }
    }

    fn is_division(&self) -> bool {
        self.op.name.starts_with("v_div_fixup")
    }

    /// Whether the result differs from the exact one. That isn't defined where the hardware approximates.
    fn is_rounded(&self) -> bool {
        let (op, bits) = (self.op, self.values.sources.each_ref().map(|rows| lane_bits(rows, self.lane)));
        let Some(exact) = op.exact.filter(|_| op.result.is_float()) else {
            let [_, divisor, dividend] = bits.map(|bits| to_double(bits, op.result));
            return self.is_division() && self.result().mul_add(divisor, -dividend).abs() > 0.0;
        };
        let rounded = |direction| round_exactly(exact, bits, self.flag, [op.sources[0], op.result], direction);
        to_double(rounded(1), op.result) > to_double(rounded(2), op.result)
    }
}

fn fraction_bits(kind: Kind) -> u32 {
    match kind {
        Kind::F16 => 10,
        Kind::F32 => 23,
        _ => 52,
    }
}

fn is_signalling((bits, kind): (u64, Kind)) -> bool {
    to_double(bits, kind).is_nan() && bits >> (fraction_bits(kind) - 1) & 1 == 0
}

/// Whether it is nearer to 0 than every normal number.
fn is_tiny(value: f64, kind: Kind) -> bool {
    value.abs() < to_double(1 << fraction_bits(kind), kind)
}
