//! The little that a debugger must know of NVIDIA's machine code, SASS, from Volta on.
//!
//! NVIDIA doesn't publish the encoding. `nvdisasm -hex` shows each of the fields that are used here.

mod flow;
mod operation;

pub use flow::{Barrier, Flow};
pub use operation::{Operation, result_slot};

/// Every instruction has so many bytes.
pub const INSTRUCTION_SIZE: u64 = 16;

/// The bytes of one instruction.
pub type Instruction = [u8; INSTRUCTION_SIZE as usize];

/// A GPU's compute capability, such as 90.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Generation(pub u32);

impl Generation {
    /// `architecture` is such as `sm_90`.
    pub fn of(architecture: &str) -> Generation {
        Generation(architecture.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(0))
    }

    /// That of a cubin. CUDA 13 has it in the second byte of the flags and older releases in the first, with a few low
    /// bits in the other.
    pub fn of_elf_flags(flags: u32) -> Generation {
        Generation((flags & 0xff).max(flags >> 8 & 0xff))
    }
}

#[derive(Clone, Copy)]
struct Bits(u128);

impl Bits {
    fn of(instruction: &Instruction) -> Bits {
        Bits(u128::from_le_bytes(*instruction))
    }

    fn field(self, start: u32, length: u32) -> u64 {
        (self.0 >> start) as u64 & ((1 << length) - 1)
    }

    fn signed(self, start: u32, length: u32) -> i64 {
        (self.field(start, length) << (64 - length)) as i64 >> (64 - length)
    }

    /// The three bits above these say only what kind of operands it has.
    fn opcode(self) -> u64 {
        self.field(0, 9)
    }

    /// Whether a predicate decides if it runs.
    fn is_predicated(self) -> bool {
        const ALWAYS: u64 = 7;
        self.field(12, 4) != ALWAYS
    }

    /// How many bytes beyond itself a relative branch goes. It counts in words, from the next instruction.
    fn distance(self, generation: Generation) -> i64 {
        let high = self.signed(34, 48);
        let words = if generation.0 >= 90 { high << 8 | self.field(16, 8) as i64 } else { high };
        4 * words + INSTRUCTION_SIZE as i64
    }
}
