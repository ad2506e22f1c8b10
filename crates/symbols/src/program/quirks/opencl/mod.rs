//! OpenCL C on the CPU, from Intel's runtime and from PoCL.

pub(crate) mod pocl;

use super::x86;
use crate::program::variable::Variable;

/// Whether `variable` is a part of the work-item's id that Intel's optimizer has left a slot for but never stores.
pub(super) fn is_unset_id(variable: &Variable) -> bool {
    let (object, die) = (&variable.0.object, variable.0.die());
    let is_unused = || {
        let (slot, function) =
            (x86::stack_address_of(die)?, die.ancestors().find(|die| die.tag() == gimli::DW_TAG_subprogram)?);
        Some(
            x86::instructions(object, function)?
                .iter()
                .all(|instruction| x86::stack_operand(instruction) != Some(slot)),
        )
    };
    die.name().is_some_and(|name| name.starts_with("__ocl_dbg_gid")) && is_unused() == Some(true)
}
