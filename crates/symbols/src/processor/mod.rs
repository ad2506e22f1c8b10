//! What DWARF's numbers for registers and address spaces mean on each processor.

pub(crate) mod amd;
pub(crate) mod nvidia;

use lanedb_machine::{Register, Space};

use crate::elf::Machine;

/// How a register holds one lane's value.
#[derive(Clone, Copy)]
pub(crate) struct RegisterShape {
    /// The bytes that one lane has.
    pub size: u8,
    /// The distance between lanes: 0 if they share it.
    pub stride: u32,
}

pub(crate) fn register_shape(machine: Machine, register: Register) -> RegisterShape {
    let shared = |size| RegisterShape { size, stride: 0 };
    match (machine, register.0) {
        (Machine::AmdGpu, _) => amd::register_shape(register),
        (Machine::Nvidia, _) => shared(4),
        // The SSE and AVX-512 registers, then the x87's.
        (Machine::X86_64, 17..=32 | 67..=82) => shared(64),
        (Machine::X86_64, 33..=40) => shared(10),
        _ => shared(8),
    }
}

/// A register whose rule in call frame information is wrong, so that the calling convention must decide.
pub(crate) fn misdescribed_register(machine: Machine) -> Option<Register> {
    (machine == Machine::Nvidia).then_some(nvidia::STACK_POINTER)
}

/// A number for two 32-bit registers read as one, where the processor's target has such numbers.
pub(crate) fn register_pair(machine: Machine, low: Register, high: Register) -> Option<Register> {
    nvidia::register_pair(low, high).filter(|_| machine == Machine::Nvidia)
}

/// The memory that a DWARF address space number stands for.
pub(crate) fn space(machine: Machine, number: u64) -> Option<Space> {
    match machine {
        Machine::AmdGpu => amd::space(number),
        Machine::Nvidia => nvidia::space(number),
        _ => (number == 0).then_some(Space::Global),
    }
}
