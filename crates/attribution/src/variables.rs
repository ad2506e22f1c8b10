//! Where a kernel's local and `__shared__` variables are in memory.

use std::cmp::Reverse;

use lanedb_machine::{Address, FileAddress, Register, Space};
use lanedb_symbols::{At, ObjectFile, SourceLine, StaticLocation, Variable};
use lanedb_target::{FunctionCode, NamedRange};

use crate::padding;

/// AMD's stack pointer and frame pointer, `s32` and `s33`, as DWARF numbers them.
const FRAME_REGISTERS: [Register; 2] = [Register(64), Register(65)];

/// LLVM aligns a shared variable to its size, up to this.
const GREATEST_ALIGNMENT: u64 = 16;

pub fn function(object: &ObjectFile, bias: u64, pc: FileAddress) -> Option<FunctionCode> {
    let function = object.functions_at(pc).pop()?;
    let code = function.ranges().into_iter().find(|range| range.contains(&pc))?;
    Some(FunctionCode {
        addresses: code.start.loaded(bias)..code.end.loaded(bias),
        is_optimized: function.is_optimized_device_code(),
    })
}

/// The variables in private memory that are in scope at `pc`, in a frame with these stack and frame pointers. `text_of`
/// reads a line of source.
pub fn local(
    object: &ObjectFile,
    (pc, registers): (FileAddress, [u32; 2]),
    mut text_of: impl FnMut(&SourceLine) -> Option<String>,
) -> Vec<NamedRange> {
    let mut all = Vec::new();
    for function in object.functions_at(pc) {
        let locals: Vec<_> = function.locals_at(pc).into_iter().map(|each| (each.declared_at(), each)).collect();
        // The names of a structured binding pass for variables, but are members of one.
        let mut may_be_binding = |line: &SourceLine| {
            locals.iter().filter(|(other, _)| other.as_ref() == Some(line)).count() > 1
                && text_of(line).is_none_or(|text| has_binding(&text))
        };
        let whole = locals.iter().filter(|(line, _)| !line.as_ref().is_some_and(&mut may_be_binding)).map(|it| &it.1);
        all.extend(
            function.parameters().iter().chain(whole).filter_map(|it| locate(it, Space::PrivateLane, pc, registers)),
        );
    }
    all
}

fn has_binding(line: &str) -> bool {
    line.split("auto").skip(1).any(|rest| rest.trim_start().trim_start_matches("const").trim_start().starts_with('['))
}

/// The parameters of the kernel at `entry`, which have no addresses here.
pub fn parameters(object: &ObjectFile, entry: FileAddress) -> Vec<NamedRange> {
    let named = |each: Variable| {
        let (ty, address) = (each.ty(), Address::global(0));
        NamedRange { name: each.name(), address, size: ty.size().unwrap_or(0), padding: padding::of(&ty) }
    };
    object.functions_at(entry).pop().into_iter().flat_map(|kernel| kernel.parameters()).map(named).collect()
}

/// The variables in the shared memory of the kernel at `entry`.
pub fn shared(object: &ObjectFile, entry: FileAddress) -> Vec<NamedRange> {
    let (Some(kernel), Some(size)) = (object.functions_at(entry).pop(), object.dynamic_shared_offset(entry)) else {
        return Vec::new();
    };
    let located = |all: &[Variable]| -> Vec<NamedRange> {
        all.iter()
            .filter_map(|each| locate(each, Space::Local, entry, [0; 2]))
            .filter(|each| each.end() <= size)
            .collect()
    };
    let declared = kernel.all_variables();
    let mut own = located(&declared);
    if own.is_empty()
        && !object.has_shared_layout()
        && let Some(all) = lay_out(&declared, entry, size)
    {
        return all;
    }
    if fills(&mut own, size) {
        return own;
    }
    if object.has_shared_layout() {
        return [own, located(&kernel.variables_outside_kernels())].concat();
    }
    // Otherwise nothing says which kernels reach the variables of other functions. They are this one's if they fill its gaps.
    let mut all = located(&kernel.variables_outside_kernels());
    all.retain(|other| own.iter().all(|own| own.end() <= other.address.offset || other.end() <= own.address.offset));
    all.extend_from_slice(&own);
    if fills(&mut all, size) { all } else { own }
}

/// Whether these variables take `size` bytes, with nothing between them but room for alignment.
fn fills(variables: &mut [NamedRange], size: u64) -> bool {
    variables.sort_by_key(|each| each.address);
    let follows = |end: u64, start: u64| start.checked_sub(end).is_some_and(|gap| gap < GREATEST_ALIGNMENT);
    let end = variables.iter().try_fold(0, |end, each| follows(end, each.address.offset).then(|| each.end()));
    end.is_some_and(|end| follows(end, size))
}

/// Upstream LLVM gives shared variables no location. It lays them out by falling alignment, then by falling size, then
/// by mangled name, and keeps to that order if it leaves no gap. So these are where they are if they fill `size` bytes.
fn lay_out(variables: &[Variable], entry: FileAddress, size: u64) -> Option<Vec<NamedRange>> {
    let unlocated =
        variables.iter().filter(|each| each.static_location(At { pc: Some(entry), kernel: None, bias: 0 }).is_none());
    let named = |each: &Variable| {
        let (ty, address) = (each.ty(), Address::new(Space::Local, 0));
        Some(NamedRange { name: each.name(), address, size: ty.size()?, padding: padding::of(&ty) })
    };
    let mut all: Vec<NamedRange> = unlocated.filter_map(named).collect();
    all.sort_by_cached_key(|each| (Reverse(each.size), format!("{}{}", each.name.len(), each.name)));
    let mut end = 0u64;
    for each in &mut all {
        let alignment = each.size.min(GREATEST_ALIGNMENT).next_power_of_two();
        each.address.offset = Some(end).filter(|end| end.is_multiple_of(alignment))?;
        end = each.end();
    }
    (end == size).then_some(all)
}

fn locate(variable: &Variable, wanted: Space, pc: FileAddress, registers: [u32; 2]) -> Option<NamedRange> {
    let StaticLocation::Memory { space, base, offset } =
        variable.static_location(At { pc: Some(pc), kernel: (wanted == Space::Local).then_some(pc), bias: 0 })?
    else {
        return None;
    };
    let base = match base {
        Some(base) => {
            registers[FRAME_REGISTERS.iter().position(|&each| each == base.register)?].checked_shr(base.shift.into())?
        }
        None => 0,
    };
    let (ty, address) = (variable.ty(), Address::new(space, base.wrapping_add(offset as u32).into()));
    let size = ty.size().filter(|&size| space == wanted && size <= u32::MAX.into())?;
    Some(NamedRange { name: variable.name(), address, size, padding: padding::of(&ty) })
}
