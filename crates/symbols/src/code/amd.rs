//! The code of AMD's GPUs.

use std::ops::Range;

use lanedb_amdgcn::{Architecture, Effect, METADATA_NOTE, Outline, Subtarget, first_kernel_note, outlines};

use super::flow::{Branch, FlowGraph};
use crate::elf::Elf;

/// The instructions in `range`, which starts at one.
pub(crate) fn instructions(elf: &Elf, range: Range<u64>) -> Option<Vec<Outline>> {
    Some(outlines(Architecture::of_elf_flags(elf.flags)?, &super::bytes(elf, &range)?, range.start).collect())
}

/// The chip, and the width of the waves of the file's first kernel. A compiler gives all the same.
pub(crate) fn subtarget(elf: &Elf) -> Option<Subtarget> {
    let architecture = Architecture::of_elf_flags(elf.flags)?;
    let mut notes = elf.notes(b"AMDGPU", METADATA_NOTE).filter(|_| architecture.is_rdna());
    let first = notes.find_map(first_kernel_note);
    Some(Subtarget { architecture, wave_width: first.map_or(architecture.wave_width(), |note| note.wave_width) })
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
