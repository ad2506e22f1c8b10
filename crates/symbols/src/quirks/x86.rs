//! Reading what the debug information leaves out from a function's x86-64 code.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Register};
use lanedb_machine::FileAddress;

use crate::dwarf::Die;
use crate::object::ObjectFile;

/// A longer function is not looked into.
const LONGEST_FUNCTION: u64 = 4 << 20;

/// A place on the stack: a DWARF register, `rbp` or `rsp`, and an offset from it.
pub(super) type Place = (u32, i64);

/// The instructions of `function`, which JIT compilers emit as one range.
pub(super) fn instructions(object: &ObjectFile, function: Die) -> Option<Vec<Instruction>> {
    let Range { start, end } = function.ranges().next().filter(|code| code.end - code.start <= LONGEST_FUNCTION)?;
    let mut code = vec![0; (end - start) as usize];
    object
        .read(FileAddress(start), &mut code)
        .then(|| Decoder::with_ip(64, &code, start, DecoderOptions::NONE).into_iter().collect())
}

/// The place on the stack that an instruction's memory operand names.
pub(super) fn place(instruction: &Instruction) -> Option<Place> {
    let base = match (instruction.memory_base(), instruction.memory_index()) {
        (Register::RBP, Register::None) => 6,
        (Register::RSP, Register::None) => 7,
        _ => return None,
    };
    Some((base, instruction.memory_displacement64() as i64))
}
