//! The format of ELF core files, as Linux writes them for x86-64.

mod memory;
mod notes;
mod reader;
mod writer;

pub use memory::SavedMemory;
pub use notes::{MappedFile, Notes, SavedThread};
pub use reader::Dump;
pub use writer::DumpWriter;

use object::elf::ProgramType;

/// A segment with what one GPU has saved. The number is one of those that ELF leaves to operating systems, whose
/// segments other tools pass over.
const PT_GPU: ProgramType = ProgramType(0x606c_6462);
