//! Finds the NaNs and infinities that an instruction makes.

use lanedb_machine::LaneMask;
use lanedb_machine::taint::{NonFinite, NonFiniteWay};

use super::{Values, to_double};
use crate::execute::instruction::VectorOp;
use crate::execute::{each_lane, lane_bits};

impl VectorOp {
    /// The first operand of a division's last step is a scaled quotient, which is NaN when the divisor is 0.
    pub(crate) fn ends_division(&self) -> bool {
        self.name.starts_with("v_div_fixup")
    }
}

/// The lanes whose result is not finite although their operands are. With none, those that make a NaN of infinities.
pub(super) fn find(op: &VectorOp, values: &Values, lanes: u64) -> Option<NonFinite> {
    let ends_division = op.ends_division();
    let operands = |lane: usize| {
        let floats = op.sources.into_iter().zip(&values.sources).skip(ends_division.into());
        floats.filter(|(kind, _)| kind.is_float()).map(move |(kind, rows)| to_double(lane_bits(rows, lane), kind))
    };
    let result = |lane| to_double(lane_bits(&values.result, lane), op.result);
    let from_finite = |&lane: &usize| !result(lane).is_finite() && operands(lane).all(f64::is_finite);
    let from_infinite = |&lane: &usize| result(lane).is_nan() && !operands(lane).any(f64::is_nan);
    let is_first = each_lane(lanes)
        .find(|lane| !result(*lane).is_finite())
        .map(|_| each_lane(lanes).any(|it| from_finite(&it)))?;
    let is_birth = |lane: &usize| if is_first { from_finite(lane) } else { from_infinite(lane) };
    let mut shown: Vec<f64> = operands(each_lane(lanes).find(is_birth)?).collect();
    if ends_division {
        shown.reverse();
    }
    let which = |test: fn(f64) -> bool| -> LaneMask {
        each_lane(lanes).filter(is_birth).filter(|&lane| test(result(lane))).map(|lane| lane as u32).collect()
    };
    let way = if op.speculative { NonFiniteWay::Approximated } else { NonFiniteWay::Computed };
    Some(NonFinite {
        instruction: op.name,
        way,
        nan: which(f64::is_nan),
        infinite: which(f64::is_infinite),
        operands: shown,
    })
}
