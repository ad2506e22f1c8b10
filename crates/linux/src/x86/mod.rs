//! The x86-64 instruction set and its System V calling convention.

pub mod abi;
pub mod condition;
mod disassemble;
pub mod registers;
pub mod relocate;
mod table;
pub mod trampoline;

use std::sync::{Arc, LazyLock};

use iced_x86::GasFormatter;
use lanedb_machine::{Lane, Register};
use lanedb_target::{Architecture, Instruction, RegisterInfo, Result, ReturnLocation, Shape};

use table::{RBP, RIP, RSP, Table};
pub use table::{Storage, xmm};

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

    pub fn storage(&self, register: Register) -> Result<&Storage> {
        self.table.storage(register)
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
