use crate::Architecture;

/// The most bytes that an instruction takes.
pub const LONGEST_INSTRUCTION: usize = 8;

/// An instruction as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disassembly {
    /// What `llvm-objdump` prints for it.
    pub text: String,
    /// Its size in bytes.
    pub length: usize,
    /// The address that it branches to.
    pub target: Option<u64>,
}

/// The instruction at the start of `bytes`, which were read from `address`. An unknown one is shown as `.long`.
/// `None` if there are fewer than 4 bytes.
pub fn disassemble(_architecture: Architecture, bytes: &[u8], _address: u64) -> Option<Disassembly> {
    let word = u32::from_le_bytes(*bytes.first_chunk()?);
    Some(Disassembly { text: format!(".long {word:#010x}"), length: 4, target: None })
}
