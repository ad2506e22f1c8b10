//! OpenCL's `get_global_id` and its kin, which come from the wave's position and so need no code in the kernel.

use lanedb_target::{Binary, Builtin, Condition, Number};

use super::Evaluator;
use crate::error::refuse;
use crate::types::Primitive;
use crate::{Gap, LanePosition, Result, Value};

/// Each function of a dimension, with what it gives for one that doesn't exist.
const FUNCTIONS: [(&str, u64); 7] = [
    ("get_global_id", 0),
    ("get_local_id", 0),
    ("get_group_id", 0),
    ("get_global_offset", 0),
    ("get_global_size", 1),
    ("get_local_size", 1),
    ("get_num_groups", 1),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.into_iter().map(|(name, _)| name)
}

/// A function's result along an axis, as a sum of products.
fn terms(name: &str, axis: u8) -> Option<Vec<Vec<Builtin>>> {
    use Builtin::{BlockDim, BlockIdx, GridDim, GridOffset, ThreadIdx};
    Some(match name {
        "get_global_id" => vec![vec![GridOffset(axis)], vec![BlockIdx(axis), BlockDim(axis)], vec![ThreadIdx(axis)]],
        "get_local_id" => vec![vec![ThreadIdx(axis)]],
        "get_group_id" => vec![vec![BlockIdx(axis)]],
        "get_global_offset" => vec![vec![GridOffset(axis)]],
        "get_global_size" => vec![vec![GridDim(axis), BlockDim(axis)]],
        "get_local_size" => vec![vec![BlockDim(axis)]],
        "get_num_groups" => vec![vec![GridDim(axis)]],
        _ => return None,
    })
}

/// The same for a target to work out, if `name` is one of the functions.
pub(crate) fn condition(name: &str, axis: u8) -> Option<Condition> {
    let join =
        |operator| move |left: Condition, right: Condition| Condition::Binary(operator, left.into(), right.into());
    let product = |factors: Vec<Builtin>| {
        factors.into_iter().map(Condition::Builtin).reduce(join(Binary::Multiply(Number::Unsigned)))
    };
    terms(name, axis)?.into_iter().filter_map(product).reduce(join(Binary::Add(Number::Unsigned)))
}

/// Calls the function `name`, if it is one of these.
pub(super) fn call(evaluator: &Evaluator<'_>, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
    let (&(_, beyond), [dimension]) = (FUNCTIONS.iter().find(|it| it.0 == name)?, arguments) else { return None };
    let ty = Primitive::UnsignedLong.ty();
    let value = || {
        let Some(LanePosition { lane, wave, .. }) = evaluator.context.lane() else {
            if evaluator.types_only.get() {
                return Ok(Value::missing(ty, Gap::Unavailable));
            }
            refuse!("{name} has a value only in a kernel on a GPU.");
        };
        let Ok(axis @ 0..3) = u8::try_from(evaluator.integer(dimension)?) else {
            return Ok(Value::from_integer(ty, beyond));
        };
        let read = |builtin| match builtin {
            Builtin::ThreadIdx(_) => wave.work_item(lane)[usize::from(axis)].into(),
            Builtin::BlockIdx(_) => wave.group[usize::from(axis)].into(),
            Builtin::BlockDim(_) => wave.block[usize::from(axis)].into(),
            Builtin::GridDim(_) => wave.grid[usize::from(axis)].into(),
            _ => wave.offset[usize::from(axis)],
        };
        let products = terms(name, axis).into_iter().flatten().map(|factors| factors.into_iter().map(read).product());
        Ok(Value::from_integer(ty, products.fold(0, u64::wrapping_add)))
    };
    Some(value())
}
