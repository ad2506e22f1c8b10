//! x86-64 code.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Register};

use super::flow::{Branch, FlowGraph};
use crate::elf::Elf;

/// An address on the stack: a DWARF register, `rbx`, `rbp` or `rsp`, and an offset from it.
pub(crate) type StackAddress = (u32, i64);

/// The instructions in `range`, which starts at one.
pub(crate) fn instructions(elf: &Elf, range: Range<u64>) -> Option<Vec<Instruction>> {
    Some(Decoder::with_ip(64, &super::bytes(elf, &range)?, range.start, DecoderOptions::NONE).into_iter().collect())
}

/// The flow graph of a function's instructions.
pub(crate) fn flow_graph(instructions: &[Instruction]) -> FlowGraph {
    let branch = |instruction: &Instruction| {
        let (target, conditional) = match instruction.flow_control() {
            FlowControl::ConditionalBranch => (Some(instruction.near_branch_target()), true),
            FlowControl::UnconditionalBranch => (Some(instruction.near_branch_target()), false),
            FlowControl::IndirectBranch | FlowControl::Return | FlowControl::Exception => (None, false),
            _ => return None,
        };
        Some(Branch { next: instruction.next_ip(), target, conditional })
    };
    let code = instructions.first().zip(instructions.last()).map_or(0..0, |(first, last)| first.ip()..last.next_ip());
    FlowGraph::new(code, instructions.iter().filter_map(branch).collect())
}

/// The address on the stack that an instruction's memory operand names.
pub(crate) fn stack_operand(instruction: &Instruction) -> Option<StackAddress> {
    let base = match (instruction.memory_base(), instruction.memory_index()) {
        (Register::RBX, Register::None) => 3,
        (Register::RBP, Register::None) => 6,
        (Register::RSP, Register::None) => 7,
        _ => return None,
    };
    Some((base, instruction.memory_displacement64() as i64))
}
