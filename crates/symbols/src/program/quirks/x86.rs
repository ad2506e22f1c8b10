//! Reading what the debug information leaves out from a function's x86-64 code.

use iced_x86::{Code, Instruction};
use lanedb_machine::FileAddress;

use crate::code::x86;
pub(super) use crate::code::x86::{StackAddress, stack_operand};
use crate::dwarf::Die;
use crate::elf::{Machine, Symbol};
use crate::location::{self, Op};
use crate::program::function;
use crate::program::object::ObjectFile;

/// The instructions of `function`, which JIT compilers emit as one range.
pub(super) fn instructions(object: &ObjectFile, function: Die) -> Option<Vec<Instruction>> {
    x86::instructions(object.elf(), function.ranges().next()?)
}

/// The instructions of a function that only the symbol table describes.
pub(super) fn code_of(object: &ObjectFile, function: &Symbol) -> Vec<Instruction> {
    let start = function.address.0;
    x86::instructions(object.elf(), start..start.saturating_add(function.size)).unwrap_or_default()
}

/// The functions that the resolver of an indirect function chooses from: those whose addresses it takes.
pub(crate) fn implementations(object: &ObjectFile, resolver: &Symbol) -> Vec<FileAddress> {
    let code = code_of(object, resolver);
    let taken = code
        .iter()
        .filter(|instruction| instruction.code() == Code::Lea_r64_m && instruction.is_ip_rel_memory_operand());
    let is_code = |address: &FileAddress| object.code_ranges().iter().any(|range| range.contains(address));
    taken.map(|instruction| FileAddress(instruction.ip_rel_memory_address())).filter(is_code).collect()
}

/// Whether `function` puts `address` in a register.
pub(super) fn takes_address(object: &ObjectFile, function: &Symbol, address: u64) -> bool {
    let code = code_of(object, function);
    code.iter().any(|instruction| match instruction.code() {
        Code::Lea_r64_m => instruction.is_ip_rel_memory_operand() && instruction.ip_rel_memory_address() == address,
        _ => instruction.op_count() == 2 && instruction.try_immediate(1).is_ok_and(|value| value == address),
    })
}

/// How many bytes at `entry` set up a frame pointer.
pub(crate) fn frame_setup_length(object: &ObjectFile, entry: FileAddress) -> u64 {
    const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
    const PUSH_AND_SET_RBP: &[u8] = &[0x55, 0x48, 0x89, 0xe5];
    let mut code = [0; 8];
    let readable = object.machine() == Machine::X86_64 && object.read(entry, &mut code);
    let rest = code.strip_prefix(ENDBR64).unwrap_or(&code).strip_prefix(PUSH_AND_SET_RBP).filter(|_| readable);
    rest.map_or(0, |rest| (code.len() - rest.len()) as u64)
}

/// The address on the stack that `variable` has throughout its function.
pub(super) fn stack_address_of(variable: Die) -> Option<StackAddress> {
    match *location::expression(variable, gimli::DW_AT_location, None).ok()?? {
        [Op::RegisterValue { register, offset, .. }] => Some((register.0, offset)),
        [Op::FrameOffset(offset)] => match *function::frame_base(variable, None) {
            [Op::Register(register)] => Some((register.0, offset)),
            _ => None,
        },
        _ => None,
    }
}
