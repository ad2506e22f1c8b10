//! The x86-64 instruction set and its System V calling convention.

pub mod abi;
mod disassemble;
pub mod registers;
pub mod relocate;
mod table;

use std::sync::{Arc, LazyLock};

use iced_x86::GasFormatter;
use lanedb_machine::{Lane, Register};
use lanedb_target::{Architecture, Error, Instruction, RegisterInfo, Result, ReturnLocation, Shape};

use crate::thread::Thread;
use table::{Place, RBP, RIP, RSP, Table};

pub const LONGEST_INSTRUCTION: usize = 15;

static SHARED: LazyLock<Arc<X86>> = LazyLock::new(|| Arc::new(X86 { table: Table::of_this_processor() }));

pub struct X86 {
    table: Table,
}

impl X86 {
    pub fn get() -> &'static X86 {
        &SHARED
    }

    pub fn shared() -> Arc<X86> {
        Arc::clone(&SHARED)
    }

    pub fn read_register(&self, thread: &Thread, register: Register) -> Result<Vec<u8>> {
        thread.require_still()?;
        match self.table.place(register)? {
            Place::General { word, bytes } => {
                Ok(registers::words(&thread.registers)[*word].to_le_bytes()[bytes.clone()].to_vec())
            }
            Place::Extended(pieces) => {
                let area = thread.task.extended_state().map_err(|_| Error::Register(register))?;
                let pieces: Option<Vec<&[u8]>> = pieces.iter().map(|piece| area.get(piece.bytes.clone())).collect();
                Ok(pieces.ok_or(Error::Register(register))?.concat())
            }
        }
    }

    pub fn write_register(&self, thread: &mut Thread, register: Register, value: &[u8]) -> Result<()> {
        thread.require_still()?;
        let place = self.table.place(register)?;
        if value.len() != place.size() {
            return Err(Error::Refused(format!("The register takes {} bytes, not {}.", place.size(), value.len())));
        }
        let refused = |error| Error::io("Cannot write the register", error);
        match place {
            Place::General { word, bytes } => {
                let before = thread.registers;
                let word = &mut registers::words_mut(&mut thread.registers)[*word];
                let mut whole = word.to_le_bytes();
                whole[bytes.clone()].copy_from_slice(value);
                *word = u64::from_le_bytes(whole);
                if thread.registers.rip != before.rip {
                    // Or the kernel would move it back from its new address, to restart a system call.
                    thread.registers.orig_rax = registers::NO_SYSTEM_CALL;
                }
                // The kernel refuses some values, and ignores some bits.
                let written = thread.flush_registers().inspect_err(|_| thread.registers = before);
                written.and_then(|()| thread.fetch_registers()).map_err(refused)
            }
            Place::Extended(pieces) => {
                let mut area = thread.task.extended_state().map_err(refused)?;
                let mut rest = value;
                for piece in pieces {
                    let bytes = rest.split_off(..piece.bytes.len()).unwrap_or_default();
                    piece.write(&mut area, bytes).ok_or(Error::Register(register))?;
                }
                thread.task.set_extended_state(&area).map_err(refused)
            }
        }
    }
}

impl Architecture for X86 {
    fn name(&self) -> &str {
        "i386:x86-64"
    }

    fn lanes(&self) -> u32 {
        1
    }

    fn registers(&self) -> &[RegisterInfo] {
        self.table.descriptions()
    }

    fn program_counter(&self) -> Register {
        RIP
    }

    fn stack_pointer(&self) -> Option<Register> {
        Some(RSP)
    }

    fn frame_pointer(&self) -> Option<Register> {
        Some(RBP)
    }

    fn preserves(&self, register: Register) -> bool {
        // `rbx`, `rbp`, `r12` to `r15`, the segment registers and their bases, and the control words.
        matches!(register.0, 3 | 6 | 12..=15 | 50..=59 | 64 | 65)
    }

    fn return_location(&self, shape: &Shape, _: Lane) -> Option<ReturnLocation> {
        Some(abi::return_location(shape))
    }

    fn longest_instruction(&self) -> usize {
        LONGEST_INSTRUCTION
    }

    fn disassemble(&self, bytes: &[u8], address: u64) -> Option<Instruction> {
        disassemble::disassemble(bytes, address, GasFormatter::new())
    }

    fn disassemble_intel(&self, bytes: &[u8], address: u64) -> Option<Instruction> {
        disassemble::disassemble(bytes, address, disassemble::intel())
    }
}
