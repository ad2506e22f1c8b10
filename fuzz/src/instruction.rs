//! AMD's machine code, through the decoder and the disassembler.

use lanedb_amdgcn::{Architecture, LONGEST_INSTRUCTION, disassemble};
use lanedb_testkit::Result;

use crate::samples;

/// Disassembles from each word on, and checks that an instruction depends on no bytes but its own.
pub fn run(input: &[u8]) {
    // A generic target stands for its family. gfx950 and gfx90a have opcodes that those lack.
    let is_distinct = |it: &Architecture| it.chip() != *it || matches!(it, Architecture::Gfx950 | Architecture::Gfx90a);
    for architecture in Architecture::ALL.into_iter().filter(is_distinct) {
        for bytes in (0..input.len()).step_by(4).map(|start| &input[start..]) {
            let Some(shown) = disassemble(architecture, bytes, u64::MAX - 3) else { continue };
            assert!(shown.length <= LONGEST_INSTRUCTION.min(bytes.len()) && !shown.text.is_empty());
            if !shown.text.starts_with(".long") {
                assert_eq!(disassemble(architecture, &bytes[..shown.length], u64::MAX - 3), Some(shown));
            }
        }
    }
}

/// A kernel's code, in pieces.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    let file = samples::kernel().level(2).code_object()?;
    Ok(samples::section(&file, ".text")?.1.chunks(64).map(<[u8]>::to_vec).collect())
}
