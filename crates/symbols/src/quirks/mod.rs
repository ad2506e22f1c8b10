//! What is particular to one processor or compiler. The rest of the crate asks here, and knows none by name.

mod amd;
pub(crate) mod numba;
mod nvidia;
pub(crate) mod opencl;
mod stand_ins;
mod stubs;
pub(crate) mod x86;

use lanedb_machine::{Register, Space};
use rustc_hash::FxHashSet;

pub(crate) use self::amd::Flow;
pub(crate) use self::nvidia::{inlining as nvcc_inlining, is_virtual_register, names as nvcc_names};
pub(crate) use self::stubs::{is_launch_stub, is_stand_in_symbol, is_wrapper, source_name, without_forwarders};
use crate::dwarf::{DebugInfo, Die, Row, Unit};
use crate::elf::{Machine, Symbol};
use crate::location::{Location, LocationError, Op, Piece};
use crate::object::ObjectFile;
use crate::source::Language;
use crate::variable::Variable;

/// How a register holds one lane's value.
#[derive(Clone, Copy)]
pub(crate) struct RegisterShape {
    /// The bytes that one lane has.
    pub size: u8,
    /// The distance between lanes: 0 if they share it.
    pub stride: u32,
}

pub(crate) fn register_shape(machine: Machine, register: Register) -> RegisterShape {
    let shared = |size| RegisterShape { size, stride: 0 };
    match (machine, register.0) {
        (Machine::AmdGpu, _) => amd::register_shape(register),
        (Machine::Nvidia, _) => shared(4),
        // The SSE and AVX-512 registers, then the x87's.
        (Machine::X86_64, 17..=32 | 67..=82) => shared(64),
        (Machine::X86_64, 33..=40) => shared(10),
        _ => shared(8),
    }
}

/// Adds the debug sections that a compiler leaves out but implies.
pub(crate) fn complete_sections(elf: &mut crate::elf::Elf) {
    if elf.machine == Machine::Nvidia {
        nvidia::add_missing_entries(elf);
    }
}

/// Corrects the lines that a compiler gave the rows of `unit`.
pub(crate) fn mend_rows(rows: &mut [Row], unit: &Unit, debug: &DebugInfo) {
    if unit.language(debug) == Language::Python {
        numba::mend_rows(rows);
    }
    if debug.elf().machine == Machine::AmdGpu {
        amd::mend_rows(rows, unit, debug);
    }
}

/// The size of a pointer into `space`, where that is not the usual one. Compilers leave it unsaid.
pub(crate) fn narrow_pointer_size(machine: Machine, space: Space) -> Option<u64> {
    (machine == Machine::AmdGpu && matches!(space, Space::Local | Space::PrivateLane)).then_some(4)
}

/// Whether variables that move between registers show that their function was optimized. With `nvcc -G` they don't.
pub(crate) fn moves_mean_optimized(machine: Machine) -> bool {
    machine != Machine::Nvidia
}

/// A register whose rule in call frame information is wrong, so that the calling convention must decide.
pub(crate) fn misdescribed_register(machine: Machine) -> Option<Register> {
    (machine == Machine::Nvidia).then_some(nvidia::STACK_POINTER)
}

/// A number for two 32-bit registers read as one, where the processor's target has such numbers.
pub(crate) fn register_pair(machine: Machine, low: Register, high: Register) -> Option<Register> {
    nvidia::register_pair(low, high).filter(|_| machine == Machine::Nvidia)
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

/// The memory that a DWARF address space number stands for.
pub(crate) fn space(machine: Machine, number: u64) -> Result<Space, LocationError> {
    let space = match machine {
        Machine::AmdGpu => amd::space(number),
        Machine::Nvidia => nvidia::space(number),
        _ => (number == 0).then_some(Space::Global),
    };
    space.ok_or_else(|| LocationError::Unsupported(format!("address space {number}")))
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
pub(crate) fn mend_location(
    variable: &Variable,
    stated: Option<Vec<Op>>,
    pc: Option<u64>,
) -> Result<Vec<Op>, LocationError> {
    let ops = match variable.0.object.machine() {
        Machine::Nvidia => nvidia::mend_location(variable, stated.unwrap_or_default(), pc)?,
        Machine::AmdGpu => amd::mend_location(variable, stated, pc)?,
        _ => mend_host_location(variable, stated.unwrap_or_default(), pc),
    };
    Ok(amd::through_managed_pointer(variable, ops))
}

fn mend_host_location(variable: &Variable, stated: Vec<Op>, pc: Option<u64>) -> Vec<Op> {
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
