//! The code of AMD's GPUs.

use std::ops::Range;

use lanedb_amdgcn::{Architecture, Effect, Outline, outlines};

use super::flow::{Branch, FlowGraph};
use crate::elf::Elf;

/// The instructions in `range`, which starts at one.
pub(crate) fn instructions(elf: &Elf, range: Range<u64>) -> Option<Vec<Outline>> {
    Some(outlines(Architecture::of_elf_flags(elf.flags)?, &super::bytes(elf, &range)?, range.start).collect())
}

/// The flow graph of a function's instructions.
pub(crate) fn flow_graph(instructions: &[Outline]) -> FlowGraph {
    let branch = |instruction: &Outline| match instruction.effect {
        Effect::Branch { target, conditional } => Some(Branch { next: instruction.next, target, conditional }),
        _ => None,
    };
    let code = instructions.first().zip(instructions.last()).map_or(0..0, |(first, last)| first.address..last.next);
    FlowGraph::new(code, instructions.iter().filter_map(branch).collect())
}
