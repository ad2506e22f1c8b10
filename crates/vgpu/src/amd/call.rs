//! How clang passes arguments to a device function.

use lanedb_amdgcn::{FunctionCall, PRIVATE_APERTURE};
use lanedb_target::{Argument, Call, Shape};

use crate::Kernel;

/// A struct that doesn't fit in this many registers, with the arguments before it, goes through memory.
const STRUCT_REGISTERS: usize = 16;

const ALIGNMENT: usize = 16;

/// The arguments of a call, laid out.
pub(crate) struct Arguments {
    /// What goes in vector registers.
    pub words: Vec<u32>,
    /// Where `memory` goes in private memory. A result that comes back through memory is there too.
    pub start: u32,
    /// The temporaries that arguments point to. The function's frames follow them.
    pub memory: Vec<u8>,
}

impl Arguments {
    /// For a lane that is using `used` bytes of private memory. The error says what can't be passed.
    pub fn new(call: &Call<'_>, used: u32) -> Result<Arguments, &'static str> {
        let start = used.next_multiple_of(ALIGNMENT as u32);
        let mut all = Arguments { words: Vec::new(), start, memory: Vec::new() };
        let result = call.result.by_reference.then_some(call.result.size.min(FunctionCall::STACK_SIZE.into()));
        if let Some(size) = result {
            all.words.push(start);
            all.store(&vec![0; size as usize]);
        }
        for argument in call.arguments {
            match argument {
                Argument::Buffer(bytes) => {
                    let pointer = PRIVATE_APERTURE + all.store(bytes);
                    all.words.extend([pointer as u32, (pointer >> 32) as u32]);
                }
                Argument::Value(shape, bytes) => {
                    all.words.extend(words(shape, bytes).ok_or("a struct of this layout by value")?);
                    if shape.aggregate && shape.size > 8 && all.words.len() - result.iter().len() > STRUCT_REGISTERS {
                        return Err("a struct by value once the arguments have over 64 bytes");
                    }
                }
            }
        }
        match all.words.len() > FunctionCall::MOST_WORDS || all.memory.len() >= FunctionCall::STACK_SIZE as usize {
            true => Err("this many bytes"),
            false => Ok(all),
        }
    }

    fn store(&mut self, bytes: &[u8]) -> u64 {
        let address = u64::from(self.start) + self.memory.len() as u64;
        self.memory.extend(bytes);
        self.memory.resize(self.memory.len().next_multiple_of(ALIGNMENT), 0);
        address
    }
}

/// The registers that a value takes.
fn words(shape: &Shape, bytes: &[u8]) -> Option<Vec<u32>> {
    let parts = super::architecture::register_parts(shape)?;
    // Padding at the end that the members' alignment doesn't explain takes registers too, and a shape leaves it out.
    let alignment = shape.scalars.iter().map(|scalar| scalar.size).max().unwrap_or(1);
    let end = parts.last().map(|&(offset, size)| offset + size)?;
    (end.next_multiple_of(alignment.max(1)) >= shape.size).then_some(())?;
    let word = |(offset, size): (u64, u64)| {
        let bytes = bytes.get(offset as usize..(offset + size) as usize)?;
        Some(bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)))
    };
    parts.into_iter().map(word).collect()
}

/// The address of the arguments that the runtime adds to those of `kernel`, in the launch buffer at `buffer`.
pub(crate) fn hidden_arguments(kernel: &Kernel, buffer: u64) -> u64 {
    let first = kernel.hidden.iter().find(|(kind, _)| kind == "block_count_x");
    first.map_or(0, |(_, argument)| super::arguments_address(buffer) + argument.range().start as u64)
}
