//! Reading what the debug information leaves out from a function's x86-64 code.

use std::ops::Range;

use iced_x86::{Code, Decoder, DecoderOptions, Instruction, Register};
use lanedb_machine::FileAddress;

use crate::dwarf::Die;
use crate::elf::{Machine, Symbol};
use crate::location::{self, Op};
use crate::program::function;
use crate::program::object::ObjectFile;

/// A longer function is not looked into.
const LONGEST_FUNCTION: u64 = 4 << 20;

/// An address on the stack: a DWARF register, `rbx`, `rbp` or `rsp`, and an offset from it.
pub(super) type StackAddress = (u32, i64);

/// The instructions of `function`, which JIT compilers emit as one range.
pub(super) fn instructions(object: &ObjectFile, function: Die) -> Option<Vec<Instruction>> {
    decode(object, function.ranges().next()?)
}

/// The functions that the resolver of an indirect function chooses from: those whose addresses it takes.
pub(crate) fn implementations(object: &ObjectFile, resolver: &Symbol) -> Vec<FileAddress> {
    let code = decode(object, resolver.address.0..resolver.address.0.saturating_add(resolver.size)).unwrap_or_default();
    let taken = code
        .iter()
        .filter(|instruction| instruction.code() == Code::Lea_r64_m && instruction.is_ip_rel_memory_operand());
    let is_code = |address: &FileAddress| object.code_ranges().iter().any(|range| range.contains(address));
    taken.map(|instruction| FileAddress(instruction.ip_rel_memory_address())).filter(is_code).collect()
}

/// Whether `function` puts `address` in a register.
pub(super) fn takes_address(object: &ObjectFile, function: &Symbol, address: u64) -> bool {
    let code = decode(object, function.address.0..function.address.0.saturating_add(function.size)).unwrap_or_default();
    code.iter().any(|instruction| match instruction.code() {
        Code::Lea_r64_m => instruction.is_ip_rel_memory_operand() && instruction.ip_rel_memory_address() == address,
        _ => instruction.op_count() == 2 && instruction.try_immediate(1).is_ok_and(|value| value == address),
    })
}

pub(super) fn decode(object: &ObjectFile, Range { start, end }: Range<u64>) -> Option<Vec<Instruction>> {
    let mut code = vec![0; Some(end - start).filter(|length| *length <= LONGEST_FUNCTION)? as usize];
    object
        .read(FileAddress(start), &mut code)
        .then(|| Decoder::with_ip(64, &code, start, DecoderOptions::NONE).into_iter().collect())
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

/// The address on the stack that an instruction's memory operand names.
pub(super) fn stack_operand(instruction: &Instruction) -> Option<StackAddress> {
    let base = match (instruction.memory_base(), instruction.memory_index()) {
        (Register::RBX, Register::None) => 3,
        (Register::RBP, Register::None) => 6,
        (Register::RSP, Register::None) => 7,
        _ => return None,
    };
    Some((base, instruction.memory_displacement64() as i64))
}
