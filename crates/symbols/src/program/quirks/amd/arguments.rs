//! A kernel's arguments, which stay in its kernarg segment while it runs.
//!
//! Optimized code describes a parameter only while a register holds it. At other times the argument is still its value
//! unless the kernel has assigned to it. The machine code can't show that it hasn't, as the optimizer folds a change
//! such as `p += n` into the code that uses it. Only the source can.

use std::sync::PoisonError;

use lanedb_machine::FileAddress;

use super::assignments::first_change;
use crate::dwarf::Die;
use crate::dwarf::quirks::amd::is_optimized;
use crate::location::Op;
use crate::processor::amd::KERNARG;
use crate::program::function::{Function, parameter_entries};
use crate::program::variable::Variable;

#[derive(Clone, Copy)]
pub(crate) struct KernelArgument {
    /// Where it is in the segment.
    offset: u32,
    /// The parameter is sure to equal it on all lines before this one.
    changes_from: u32,
}

/// Where `parameter` is in the segment, if the location that is `stated` loses some of it, and it is unchanged at `pc`.
pub(super) fn in_kernarg_segment(parameter: &Variable, stated: &[Op], pc: u64) -> Option<Vec<Op>> {
    let (object, die) = (&parameter.0.object, parameter.0.die());
    let is_candidate =
        |kernel: &Die| kernel.tag() == gimli::DW_TAG_subprogram && is_optimized(*kernel) && kernel.contains(pc);
    let kernel =
        die.ancestors().find(|die| die.is_function()).filter(|_| parameter.is_parameter()).filter(is_candidate)?;
    let size = parameter.ty().size().filter(|&size| !is_complete(stated, size))?;
    let kernel = Function::new(object, kernel);
    let known = || object.kernel_arguments().lock().unwrap_or_else(PoisonError::into_inner);
    let cached = known().get(&die.id()).copied();
    let argument = cached.unwrap_or_else(|| {
        let found = argument_offset(&kernel, die, size)
            .map(|offset| KernelArgument { offset, changes_from: first_change(&kernel, parameter) });
        *known().entry(die.id()).or_insert(found)
    })?;
    let is_before_change = || {
        let (at, start) = (kernel.source_at(FileAddress(pc))?, kernel.declared_at()?);
        // Code with no line of its own, and code that was hoisted, shows a line that may be too early.
        let has_line = object.line_at(FileAddress(pc))?.is_statement;
        Some(has_line && at.file == start.file && at.line < argument.changes_from)
    };
    let is_unchanged =
        argument.changes_from == u32::MAX || pc <= kernel.body_start().0 || is_before_change() == Some(true);
    is_unchanged.then(|| vec![Op::Constant(argument.offset.into()), Op::Constant(KERNARG), Op::InSpace])
}

/// Whether `ops` locate all `size` bytes of a value.
fn is_complete(ops: &[Op], size: u64) -> bool {
    let is_piece = |op: &Op| matches!(op, Op::Piece { .. });
    let bits = ops
        .iter()
        .fold(0, |sum: u64, op| if let Op::Piece { bits, .. } = op { sum.saturating_add(*bits) } else { sum });
    !ops.is_empty()
        && (bits == 0 || bits / 8 >= size)
        && !ops.split_inclusive(is_piece).any(|piece| is_piece(&piece[0]))
        && !ops.iter().any(|op| matches!(op, Op::Undefined | Op::Lost | Op::EntryValue(_)))
}

/// Where the code object's metadata puts the argument for `parameter`, which has `size` bytes.
fn argument_offset(kernel: &Function, parameter: Die, size: u64) -> Option<u32> {
    let name = kernel.linkage_name().or_else(|| Some(kernel.0.die().name()?.into_owned()))?;
    let notes = kernel.0.object.elf().notes(b"AMDGPU", lanedb_amdgcn::METADATA_NOTE);
    let arguments = notes
        .flat_map(|note| lanedb_amdgcn::kernel_notes(note).unwrap_or_default())
        .find(|note| note.name == name)?
        .arguments;
    let parameters: Vec<_> = parameter_entries(kernel.0.die()).collect();
    let argument = arguments.get(parameters.iter().position(|die| *die == parameter)?)?;
    (arguments.len() == parameters.len() && u64::from(argument.size) == size).then_some(argument.offset)
}
