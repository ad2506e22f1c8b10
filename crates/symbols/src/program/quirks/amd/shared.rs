//! Where `__shared__` variables are on AMD GPUs, which no compiler states in full.
//!
//! LLVM lays out a kernel's shared memory as two blocks: first the variables of device functions that several kernels
//! reach, if the kernel needs them, then its own. lanedb's compiler [records](super::shared_layout) that, and for others
//! it is worked out where it can be.

use lanedb_machine::{FileAddress, Space};

use super::{LOCAL, is_optimized};
use crate::dwarf::Die;
use crate::elf::{Machine, Symbol};
use crate::location::{self, At, Evaluator, LocationError, Op, StaticLocation};
use crate::program::object::ObjectFile;
use crate::program::variable::Variable;

/// LLVM aligns a variable to its size, up to this.
const GREATEST_ALIGNMENT: u64 = 16;

impl ObjectFile {
    /// Where `extern __shared__` arrays start in the shared memory of the kernel at `entry`: after all that it declares.
    pub fn dynamic_shared_offset(&self, entry: FileAddress) -> Option<u64> {
        declared_size(self, &self.symbol_at(entry)?.linkage_name)
    }

    /// Whether it says where each kernel has all of its shared variables.
    pub fn has_shared_layout(&self) -> bool {
        self.shared_layout().is_some()
    }
}

/// Where a variable is, if it is a shared one that lanedb's compiler has recorded.
pub(crate) fn recorded_location(variable: &Variable, viewpoint: At) -> Option<Result<Vec<Op>, LocationError>> {
    let (object, die) = (&variable.0.object, variable.0.die());
    let layout = object.shared_layout()?;
    let function = owner(die).and_then(|owner| owner.linkage_name().or_else(|| owner.name())).unwrap_or_default();
    let declaration = (function.to_string(), die.name()?.to_string(), die.declared_at()?.line);
    let kernel = viewpoint.kernel.and_then(|entry| object.symbol_at(entry)).map(|symbol| symbol.linkage_name);
    let offsets = layout.offsets(&declaration, kernel.as_deref())?;
    let offset = offsets.first().filter(|first| offsets.iter().all(|other| other == *first));
    Some(offset.map(|&offset| at(offset)).ok_or(LocationError::NotGiven))
}

fn at(offset: u64) -> Vec<Op> {
    vec![Op::Constant(offset), Op::Constant(LOCAL), Op::InSpace]
}

/// Upstream LLVM gives no location. A variable that fills the kernel's shared memory on its own must be at 0.
pub(super) fn unlocated(variable: &Variable, pc: Option<u64>) -> Result<Vec<Op>, LocationError> {
    let (object, die) = (&variable.0.object, variable.0.die());
    if !is_unlocated_static(die) {
        return Ok(Vec::new());
    }
    let Some(size) = variable.ty().size() else {
        // An `extern __shared__` array follows the others, wherever they end.
        return Err(LocationError::NotGiven);
    };
    if object.has_shared_layout() {
        return Ok(Vec::new());
    }
    let running = pc.and_then(|pc| object.scopes_at(pc).first().copied());
    let kernel = owner(die).into_iter().chain(running).find(|function| shared_size(object, *function).is_some());
    let kernel = kernel.filter(|kernel| shared_size(object, *kernel) == Some(size)).ok_or(LocationError::NotGiven)?;
    let is_rival = |other: &Die| {
        let of_another_kernel =
            || owner(*other).is_some_and(|owner| owner != kernel && shared_size(object, owner).is_some());
        *other != die
            && is_unlocated_static(*other)
            && Variable::new(object, *other).ty().size() == Some(size)
            && !of_another_kernel()
    };
    // A kernel's own variable is surely the one. Others may belong to code that it never calls.
    let doubt = die
        .unit
        .entries(die.debug)
        .filter(is_rival)
        .any(|rival| owner(die) != Some(kernel) || owner(rival) == Some(kernel));
    if doubt { Err(LocationError::NotGiven) } else { Ok(at(0)) }
}

/// AMD's back end gives a variable's offset in its block, as if each block were the first.
pub(super) fn located(variable: &Variable, stated: Vec<Op>) -> Result<Vec<Op>, LocationError> {
    let (object, die) = (&variable.0.object, variable.0.die());
    if object.has_shared_layout() {
        return Ok(Vec::new());
    }
    let kernel = owner(die).and_then(|owner| Some((owner, shared_size(object, owner)?)));
    let (Some((kernel, total)), Some((start, _))) = (kernel, extent(object, die)) else { return Ok(stated) };
    let own: Vec<_> = kernel.descendants().filter_map(|die| extent(object, die)).collect();
    let own_end = own.iter().map(|(_, end)| *end).max().unwrap_or(0);
    let fills = |end: u64| total.checked_sub(end).is_some_and(|padding| padding < GREATEST_ALIGNMENT);
    if own_end == total {
        return Ok(stated);
    }
    let outside_kernels = |die: &Die| {
        die.tag() == gimli::DW_TAG_variable && owner(*die).is_none_or(|owner| shared_size(object, owner).is_none())
    };
    let located = die.unit.entries(die.debug).filter_map(|die| Some((die, extent(object, die)?)));
    let common: Vec<_> = located.filter(|(die, _)| outside_kernels(die)).map(|(_, extent)| extent).collect();
    let overlaps =
        common.iter().any(|(start, end)| own.iter().any(|(own_start, own_end)| start < own_end && own_start < end));
    if !overlaps {
        // The device library's variables aren't described. Where several kernels use them, they may come first.
        let end = own.iter().chain(&common).map(|&(_, end)| end).max().unwrap_or(0);
        let has_as_much = |kernel: &Symbol| {
            kernel.linkage_name.strip_suffix(".kd").and_then(|name| declared_size(object, name)) >= Some(total - end)
        };
        let is_certain =
            end >= total || fills(end) || object.symbols_with(".kd").into_iter().filter(has_as_much).count() < 2;
        return if is_certain { Ok(stated) } else { Err(LocationError::NotGiven) };
    }
    let largest = own.iter().map(|(start, end)| end - start).max().unwrap_or(1);
    let common_end = common.iter().map(|(_, end)| *end).max().unwrap_or(0);
    match common_end.checked_next_multiple_of(largest.min(GREATEST_ALIGNMENT).next_power_of_two()) {
        Some(base) if fills(base.saturating_add(own_end)) => Ok(at(base.wrapping_add(start))),
        _ if fills(own_end) => Ok(stated),
        _ => Err(LocationError::NotGiven),
    }
}

/// The bytes that AMD's back end says a variable takes in shared memory.
fn extent(object: &ObjectFile, die: Die) -> Option<(u64, u64)> {
    let ops = (die.tag() == gimli::DW_TAG_variable)
        .then(|| location::expression(die, gimli::DW_AT_location, None).ok()?)??;
    match location::fixed_location(Evaluator::new(Machine::AmdGpu, 0), &ops, &|| None, 0)? {
        StaticLocation::Memory { space: Space::Local, base: None, offset } => {
            Some((offset, offset.checked_add(Variable::new(object, die).ty().size()?)?))
        }
        _ => None,
    }
}

fn owner(die: Die<'_>) -> Option<Die<'_>> {
    die.ancestors().find(|die| die.is_function())
}

/// The size of the shared memory that a kernel declares, which its descriptor starts with. `None` for other functions.
fn shared_size(object: &ObjectFile, function: Die) -> Option<u64> {
    declared_size(object, &function.linkage_name().or_else(|| function.name())?)
}

fn declared_size(object: &ObjectFile, kernel: &str) -> Option<u64> {
    let descriptor = object.raw_symbol(&format!("{kernel}.kd"))?;
    let mut size = [0; 4];
    object.read(descriptor.address, &mut size).then(|| u32::from_le_bytes(size).into())
}

/// Whether it is a variable with static storage and no location, rather than a local that was optimized out.
fn is_unlocated_static(die: Die) -> bool {
    let is_located = |die: Die| match location::expression(die, gimli::DW_AT_location, None) {
        Ok(Some(ops)) => ops.first() != Some(&Op::Address(0)),
        _ => die.has(gimli::DW_AT_const_value),
    };
    if die.tag() != gimli::DW_TAG_variable || die.is_declaration() || is_located(die) {
        return false;
    }
    let Some(function) = owner(die) else { return true };
    // LLVM lists a function's statics before its parameters, and unoptimized code loses no local.
    let precedes_parameters =
        function.children_tagged(gimli::DW_TAG_formal_parameter).any(|parameter| die.id() < parameter.id());
    die.has(gimli::DW_AT_location)
        || precedes_parameters
        || (!is_optimized(function) && function.tag() == gimli::DW_TAG_subprogram && function.ranges().next().is_some())
}
