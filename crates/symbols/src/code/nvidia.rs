//! The code of NVIDIA's GPUs, outlined as AMD's is.

use std::ops::Range;

use lanedb_amdgcn::{Effect, Outline};
use lanedb_sass::{Generation, INSTRUCTION_SIZE, Operation};

use crate::elf::Elf;

/// The words for loads, and for the arithmetic that their addresses take.
pub(crate) const FETCHING: [&str; 5] = ["load", "address", "add", "multiply", "shift"];

/// The instructions in `range`, which starts at one.
pub(crate) fn instructions(elf: &Elf, range: Range<u64>) -> Option<Vec<Outline>> {
    let outline = |(instruction, address): (_, u64)| {
        let (mnemonic, effect) = match Operation::of(instruction, Generation::of_elf_flags(elf.flags)) {
            Operation::Nothing => ("nothing", Effect::Nothing),
            Operation::Move => ("move", Effect::Move),
            // Optimized code mostly calls the rare path of a division or a root.
            Operation::Other("call") => ("call", Effect::Move),
            Operation::Access { stores, on_stack, bytes } => ("access", Effect::Access { stores, on_stack, bytes }),
            Operation::Branch { distance, conditional } => {
                ("branch", Effect::Branch { target: distance.map(|by| address.wrapping_add_signed(by)), conditional })
            }
            Operation::Other(word) => (word, Effect::Other),
        };
        Outline { address, next: address.wrapping_add(INSTRUCTION_SIZE), mnemonic, effect, outputs: [None, None] }
    };
    let code = super::bytes(elf, &range)?;
    Some(code.as_chunks().0.iter().zip(range.step_by(INSTRUCTION_SIZE as usize)).map(outline).collect())
}
