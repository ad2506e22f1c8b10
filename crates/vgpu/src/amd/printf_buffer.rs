//! The buffer that code built with `-mprintf-kind=buffered` prints into, and which is read when its dispatch ends.
//!
//! It begins with two 32-bit words: how many bytes follow them, and its size. Each record has a 32-bit word of flags
//! and size, and then what a hostcall would carry. A constant format is replaced by a hash, which the metadata lists.

use super::printf;
use crate::memory::{Memory, Request};
use crate::{Kernel, MemoryKind, Output, Result};

/// As on ROCm.
const SIZE: u64 = 4 << 20;
const HEADER_SIZE: usize = 8;
/// With less room than this, a record has probably been refused. The device library keeps no count of those.
const NEARLY_FULL: usize = 1024;

const TO_STDERR: u32 = 1;
const FORMAT_IS_HASHED: u32 = 2;
const SIZE_SHIFT: u32 = 2;

/// The address of a queue's buffer.
#[derive(Clone, Copy)]
pub(crate) struct PrintfBuffer(pub u64);

impl PrintfBuffer {
    /// The header of an empty one.
    pub const EMPTY: [u8; HEADER_SIZE] = (SIZE << 32).to_le_bytes();

    pub fn is_needed_by(kernel: &Kernel) -> bool {
        kernel.hidden.iter().any(|(kind, _)| kind == "printf_buffer")
    }

    pub fn new(memory: &Memory) -> Result<PrintfBuffer> {
        Ok(PrintfBuffer(memory.allocate(Request::new(SIZE, MemoryKind::Runtime, 0))?.0.address))
    }

    /// Prints what `kernel` has left in it.
    pub fn print(self, memory: &Memory, kernel: &Kernel, print: impl Fn(Output, &[u8])) -> Result<()> {
        let (mut used, room) = ([0; 4], SIZE as usize - HEADER_SIZE);
        memory.load(self.0, &mut used)?;
        let mut bytes = vec![0; room.min(u32::from_le_bytes(used) as usize)];
        memory.load(self.0 + HEADER_SIZE as u64, &mut bytes)?;
        let mut rest = &bytes[..];
        while let Some((control, body)) = take_record(&mut rest) {
            let output = if control & TO_STDERR == 0 { Output::Standard } else { Output::Error };
            let words = with_format(control, body, kernel).unwrap_or_default();
            print(output, &printf::format(&words));
        }
        if room - bytes.len() < NEARLY_FULL {
            let warning = format!("lanedb: {} filled its printf buffer, and any more output is lost\n", kernel.name);
            print(Output::Error, warning.as_bytes());
        }
        Ok(())
    }
}

fn take_record<'a>(rest: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let control = u32::from_le_bytes(*rest.first_chunk()?);
    Some((control, rest.split_off(..(control >> SIZE_SHIFT) as usize)?.get(4..)?))
}

/// A record's words, with the text of its format at their start.
fn with_format(control: u32, mut body: &[u8], kernel: &Kernel) -> Option<Vec<u64>> {
    let mut bytes = Vec::new();
    if control & FORMAT_IS_HASHED != 0 {
        let hash = u64::from_le_bytes(body.split_off(..8)?.try_into().ok()?);
        bytes.extend(kernel.printf_formats.get(&hash)?);
        bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
    }
    // A null string takes no room in a record. If it comes last, this stands for it, and prints as nothing as on ROCm.
    bytes.extend(body.iter().chain(&[0; 8]));
    Some(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect())
}
