//! AMD GPUs, as AMD's compiler and upstream LLVM describe them.
//!
//! AMD's back end uses its extensions to DWARF. Upstream has none, and ends every location with `N; swap; xderef`,
//! where `N` is 1 for stack slots, registers and globals alike. Its forms are rewritten into AMD's.

mod arguments;
mod assignments;
mod increments;
mod masks;
mod shared;
mod shared_layout;

use gimli::{DwAt, ValueType};
use lanedb_amdgcn::Subtarget;
use lanedb_machine::{Register, Space};

pub(crate) use self::arguments::KernelArgument;
pub(crate) use self::increments::EarlyIncrement;
pub(crate) use self::shared::recorded_location;
pub(crate) use self::shared_layout::SharedLayout;
use super::is_stale_counter;
use crate::code::amd::subtarget;
use crate::dwarf::Die;
use crate::dwarf::quirks::amd::is_optimized;
use crate::elf::{Machine, Symbol};
use crate::location::{Binary, LocationError, Op};
use crate::processor::amd::{GENERIC, LOCAL, PRIVATE_LANE, register_shape, space};
use crate::program::function;
use crate::program::types::{Type, TypeKind};
use crate::program::variable::Variable;

const DW_AT_LLVM_ADDRESS_SPACE: DwAt = DwAt(0x3e10);

/// A larger struct is returned through memory that the caller provides.
const LARGEST_RETURNED_IN_REGISTERS: u64 = 64;

/// A global address is a generic one too, and the optimizer labels pointers as either.
pub(super) fn pointer_space(pointer: Die) -> Space {
    let number = pointer.unsigned(DW_AT_LLVM_ADDRESS_SPACE).or_else(|| pointer.unsigned(gimli::DW_AT_address_class));
    number.and_then(space).filter(|space| *space != Space::Global).unwrap_or(Space::Generic)
}

pub(super) fn fix_location(
    variable: &Variable,
    stated: Option<Vec<Op>>,
    pc: Option<u64>,
) -> Result<Vec<Op>, LocationError> {
    let ops = stated_location(variable, stated, pc)?;
    Ok(match (pc, &ops[..]) {
        (Some(pc), [Op::Constant(_), Op::StackValue]) if is_stale_counter(variable, pc) => Vec::new(),
        (Some(pc), _) => arguments::in_kernarg_segment(variable, &ops, pc)
            .or_else(|| increments::before_increment(variable, &ops, pc))
            .unwrap_or(ops),
        (None, _) => ops,
    })
}

fn stated_location(variable: &Variable, stated: Option<Vec<Op>>, pc: Option<u64>) -> Result<Vec<Op>, LocationError> {
    let Some(ops) = stated else { return shared::unlocated(variable, pc) };
    let ops = masks::with_lanes_bits(variable, ops);
    match *ops {
        // AMD's back end gives 0 as the address of a `__constant__` variable.
        [Op::Constant(0), Op::StackValue, Op::Read { size: 8, .. }, Op::Constant(0), Op::InSpace] => {
            by_numbered_symbol(variable).ok_or(LocationError::NotGiven)
        }
        [.., Op::Constant(LOCAL), Op::InSpace] => shared::located(variable, ops),
        // Older upstream releases put every `__shared__` variable at 0.
        [Op::Address(0), ..] => shared::unlocated(variable, pc),
        _ if ops
            .iter()
            .any(|op| matches!(op, Op::InSpace | Op::Lane | Op::Offset | Op::OffsetBy(_) | Op::PieceEnd)) =>
        {
            Ok(ops)
        }
        _ => Ok(ops
            .split_inclusive(|op| matches!(op, Op::Piece { .. }))
            .flat_map(|piece| fix_piece(variable, piece, pc))
            .collect()),
    }
}

/// As [`Variable::by_symbol`]. Where several files have a static variable of one name, the linker numbers the later ones.
fn by_numbered_symbol(variable: &Variable) -> Option<Vec<Op>> {
    let (object, name) = (&variable.0.object, variable.linkage_name()?);
    let numbered = |symbol: Symbol| {
        Some((symbol.linkage_name.strip_prefix(&name)?.strip_prefix('.')?.parse::<u64>().ok()?, symbol.address.0))
    };
    let symbols = if variable.is_external() { Vec::new() } else { object.symbols_with(&variable.name()) };
    let mut later: Vec<_> = symbols.into_iter().filter_map(numbered).collect();
    if later.is_empty() {
        return variable.by_symbol();
    }
    let is_namesake =
        |die: &Die| die.attribute(gimli::DW_AT_location).is_some() && die.linkage_name().is_some_and(|own| own == name);
    let mut namesakes =
        object.debug().scan(|unit, found| found.extend(unit.entries(object.debug()).filter(is_namesake).map(Die::id)));
    later.sort_unstable();
    namesakes.sort_unstable();
    let index = namesakes.binary_search(&variable.0.die().id()).ok().filter(|_| namesakes.len() == later.len() + 1)?;
    if index == 0 { variable.by_symbol() } else { Some(vec![Op::Address(later[index - 1].1)]) }
}

/// The symbol of a `__managed__` variable, on the host too, is that of a pointer to it, which the runtime fills in.
pub(super) fn through_managed_pointer(variable: &Variable, ops: Vec<Op>) -> Vec<Op> {
    let object = &variable.0.object;
    let is_hip = || object.machine() == Machine::AmdGpu || object.elf().has(".hip_fatbin");
    let is_managed =
        || variable.linkage_name().is_some_and(|name| object.raw_symbol(&format!("{name}.managed")).is_some());
    match ops.first() {
        // The address that is stated may be that of the initial value.
        Some(Op::Address(_)) if is_hip() && is_managed() => match variable.by_symbol() {
            Some(pointer) => pointer.into_iter().chain([read(8)]).collect(),
            None => ops,
        },
        _ => ops,
    }
}

fn read(size: u8) -> Op {
    Op::Read { size, ty: ValueType::Generic }
}

fn private(address: impl IntoIterator<Item = Op>) -> Vec<Op> {
    address.into_iter().chain([Op::Constant(PRIVATE_LANE), Op::InSpace]).collect()
}

/// Rewrites the location of one piece of a variable, or of all of it, from upstream's form.
fn fix_piece(variable: &Variable, ops: &[Op], pc: Option<u64>) -> Vec<Op> {
    let (ops, end) = match ops {
        [ops @ .., end @ Op::Piece { .. }] => (ops, Some(end)),
        _ => (ops, None),
    };
    let mut ops = ops.to_vec();
    let label = ops.windows(3).position(|label| matches!(label, [Op::Constant(_), Op::Swap, Op::ReadInSpace]));
    if let Some(at) = label {
        ops.drain(at..at + 3);
    }
    let fits_register = match end {
        Some(Op::Piece { bits, .. }) => *bits <= 32,
        _ => variable.ty().size().is_some_and(|size| size <= 4) && !variable.ty().is_passed_by_reference(),
    };
    let slot = |offset| private(stack_address(variable, offset, pc));
    let mut fixed = match *ops {
        [Op::FrameOffset(offset)] => slot(offset),
        // lanedb's back end for Triton keeps variables in global memory, from an address that is in the slot.
        [Op::FrameOffset(offset), Op::Read { .. }, ref part @ ..] if is_tritons(variable.0.die()) => {
            slot(offset).into_iter().chain([read(8)]).chain(part.iter().cloned()).collect()
        }
        // A name of `auto &[a, b]` is a part of what a generic pointer in the slot points to. The front end's read of
        // the slot follows the label, where that of a spilled private pointer comes before it.
        [Op::FrameOffset(offset), Op::Read { .. }, ref part @ ..]
            if label == Some(1) && !variable.is_parameter() && !is_functions_result(variable) =>
        {
            let address = slot(offset).into_iter().chain([read(8)]).chain(part.iter().cloned());
            address.chain([Op::Constant(GENERIC), Op::InSpace]).collect()
        }
        // The slot points to a temporary of the caller's. If that pointer is generic, its low half is the private one.
        [Op::FrameOffset(offset), Op::Read { .. }] => private(slot(offset).into_iter().chain([read(4)])),
        // A part of what is in the slot: a lambda's capture, say.
        [Op::FrameOffset(offset), Op::AddConstant(part)] => slot(offset.wrapping_add_unsigned(part)),
        [Op::Register(register)] if !matches!(end, Some(Op::Piece { offset: 1.., .. })) => lane_of(register),
        [Op::RegisterValue { register, offset: 0, .. }] if fits_register && !is_stack_register(register) => {
            lane_of(register)
        }
        [Op::RegisterValue { offset: 0, .. }] if end.is_none() && is_returned_in_memory(variable) => private(ops),
        [Op::Address(_), ..] | [Op::Register(_)] | [Op::Implicit(_)] => ops,
        [.., Op::StackValue] if !ops.iter().any(|op| matches!(op, Op::FrameOffset(_) | Op::Read { .. })) => {
            let is_widened = ops.iter().any(|op| matches!(op, Op::Convert(_)));
            let from_register = ops.iter().any(|op| matches!(op, Op::RegisterValue { .. }));
            // A 64-bit value takes two registers, and only the first would be named.
            if fits_register || is_widened || !from_register { ops } else { Vec::new() }
        }
        _ => Vec::new(),
    };
    fixed.extend(end.cloned());
    fixed
}

fn is_tritons(die: Die) -> bool {
    die.unit.producer(die.debug) == "triton"
}

/// lanedb's back end for Triton gives each copy of a statement a scope, with one place to stop.
pub(crate) fn is_triton_statement(scope: Die) -> bool {
    scope.tag() == gimli::DW_TAG_lexical_block && is_tritons(scope)
}

/// `s32` and `s33`, the stack and frame pointers.
fn is_stack_register(register: Register) -> bool {
    matches!(register.0, 64 | 65)
}

fn lane_of(register: Register) -> Vec<Op> {
    match register_shape(register).stride {
        0 => vec![Op::Register(register)],
        stride => vec![
            Op::Register(register),
            Op::Lane,
            Op::Constant(stride.into()),
            Op::Binary(Binary::Multiply),
            Op::Offset,
        ],
    }
}

fn is_returned_in_memory(variable: &Variable) -> bool {
    let ty = variable.ty().stripped();
    !variable.is_parameter()
        && matches!(ty.kind(), TypeKind::Composite(_))
        && ty.size() > Some(LARGEST_RETURNED_IN_REGISTERS)
}

/// Whether it may be the local that its function returns, which is built in the caller's memory.
fn is_functions_result(variable: &Variable) -> bool {
    let is_function = |die: &Die| matches!(die.tag(), gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine);
    let ty = variable.ty().stripped();
    let returns_it = |function: Die| Type::read(&variable.0.object, function.ty()).stripped() == ty;
    (ty.is_passed_by_reference() || is_returned_in_memory(variable))
        && variable.0.die().ancestors().find(is_function).is_some_and(returns_it)
}

/// Computes the private address of the slot at `offset` from the frame base.
fn stack_address(variable: &Variable, offset: i64, pc: Option<u64>) -> Vec<Op> {
    // A kernel that needs no frame pointer has its frame at 0.
    let [Op::Register(register)] = *function::frame_base(variable.0.die(), pc) else {
        return vec![Op::Constant(offset as u64)];
    };
    let base = Op::RegisterValue { register, offset: 0, ty: ValueType::Generic };
    let scale = subtarget(variable.0.object.elf()).map_or(1, Subtarget::stack_scale);
    let shift = Op::Constant(scale.ilog2().into());
    vec![base, shift, Op::Binary(Binary::ShiftRight), Op::AddConstant(offset as u64)]
}
