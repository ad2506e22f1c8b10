//! Corrections to the functions, variables and types of particular processors and compilers.

mod amd;
mod copies;
pub(crate) mod numba;
mod nvidia;
pub(crate) mod opencl;
mod shadows;
pub(crate) mod statics;
mod stubs;
pub(crate) mod x86;

use lanedb_machine::Space;
use rustc_hash::FxHashSet;

pub(crate) use self::amd::{EarlyIncrement, KernelArgument, SharedLayout, is_triton_statement, recorded_location};
pub(crate) use self::copies::{OptimizedCode, is_stale_counter};
pub(crate) use self::stubs::{is_launch_stub, is_stand_in_symbol, is_wrapper, without_forwarders};
use crate::dwarf::Die;
use crate::elf::{Machine, Symbol};
use crate::location::{Location, LocationError, Op, Piece};
use crate::processor::register_shape;
use crate::program::object::ObjectFile;
use crate::program::variable::Variable;
use crate::source::Language;

/// The size of a pointer into `space`, where that is not the usual one. Compilers leave it unsaid.
pub(crate) fn narrow_pointer_size(machine: Machine, space: Space) -> Option<u64> {
    (machine == Machine::AmdGpu && matches!(space, Space::Local | Space::PrivateLane)).then_some(4)
}

/// Whether variables that move between registers show that their function was optimized. With `nvcc -G` they don't.
pub(crate) fn moves_mean_optimized(machine: Machine) -> bool {
    machine != Machine::Nvidia
}

/// `location`, cut off at the end of the lane's part of the register where it is in one.
pub(crate) fn within_register(machine: Machine, location: Location) -> Location {
    let Location::Register { register, .. } = location else { return location };
    Location::Pieces(vec![Piece { size: register_shape(machine, register).size.into(), location }])
}

/// The functions that can be launched, each of which has something that is named after it: on AMD's GPUs a descriptor,
/// and on NVIDIA's a section for its arguments.
pub(crate) fn kernels(object: &ObjectFile) -> Vec<Symbol> {
    let mut symbols =
        if matches!(object.machine(), Machine::AmdGpu | Machine::Nvidia) { object.symbols() } else { Vec::new() };
    let descriptors = symbols.iter().filter_map(|symbol| symbol.linkage_name.strip_suffix(".kd"));
    let arguments = object.elf().section_names().filter_map(|name| name.strip_prefix(".nv.constant0."));
    let described: FxHashSet<String> = descriptors.chain(arguments).map(str::to_owned).collect();
    symbols.retain(|symbol| described.contains(&symbol.linkage_name));
    symbols
}

/// The memory that a pointer or reference type points into.
pub(crate) fn pointer_space(pointer: Die) -> Option<Space> {
    match pointer.debug.elf().machine {
        Machine::AmdGpu => Some(amd::pointer_space(pointer)),
        Machine::Nvidia => Some(nvidia::pointer_space(pointer)),
        _ => None,
    }
}

/// The true location of `variable` at `pc`, given the one that its compiler `stated`, if any.
pub(crate) fn fix_location(
    variable: &Variable,
    stated: Option<Vec<Op>>,
    pc: Option<u64>,
) -> Result<Vec<Op>, LocationError> {
    let ops = match variable.0.object.machine() {
        Machine::Nvidia => nvidia::fix_location(variable, stated.unwrap_or_default(), pc)?,
        Machine::AmdGpu => amd::fix_location(variable, stated, pc)?,
        _ => fix_host_location(variable, stated.unwrap_or_default(), pc),
    };
    Ok(amd::through_managed_pointer(variable, ops))
}

fn fix_host_location(variable: &Variable, stated: Vec<Op>, pc: Option<u64>) -> Vec<Op> {
    let die = variable.0.die();
    match die.language() {
        Language::Python | Language::OpenCl if opencl::is_unset_id(variable) => Vec::new(),
        Language::Python if pc.is_some_and(|pc| numba::is_deleted(variable, pc)) => Vec::new(),
        Language::OpenCl => match opencl::pocl::Slots::of(variable) {
            Some(slots) => slots.locate(stated),
            None => stated,
        },
        // In split DWARF, GCC gives a thread-local variable's address in the file in place of its offset.
        _ if stated.ends_with(&[Op::ThreadLocal]) && die.part.inner.dwo_id.is_some() => {
            variable.by_symbol().unwrap_or(stated)
        }
        _ => stated,
    }
}
