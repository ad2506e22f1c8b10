//! NVIDIA's machine code, from Volta on: its registers and calling convention.

use std::sync::Arc;

use lanedb_machine::{Lane, Register};
pub use lanedb_sass::INSTRUCTION_SIZE;
use lanedb_target::{Architecture, Instruction, RegisterInfo, RegisterKind, RegisterPart, ReturnLocation, Shape};

use crate::listing::Listings;

pub const LANES: usize = 32;
/// A larger result is returned in the caller's frame.
pub const LARGEST_IN_REGISTERS: u64 = 48;
pub const STACK_POINTER: Register = Bank::General.register(1);
pub const PREDICATES: u32 = 8;
pub const PC: Register = Register(0);
/// The class of lanedb's own numbers for a 64-bit value in two general registers: high, then low, a byte each.
const PAIR: u32 = 0x40;
/// `R5` and `R4`.
pub const FIRST_ARGUMENT: Register = Register(PAIR << 24 | 0x0504);

/// A set of 32-bit registers. Cubins number a register with its bank in the top byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Predicate = 2,
    General = 5,
    UniformPredicate = 9,
    Uniform = 11,
}

/// Each bank's prefix, size and groups.
const BANKS: [(Bank, &str, u32, &[&str]); 4] = [
    (Bank::General, "R", 255, &["general", "vector"]),
    (Bank::Predicate, "P", PREDICATES, &["general", "vector"]),
    (Bank::Uniform, "UR", 63, &["scalar"]),
    (Bank::UniformPredicate, "UP", PREDICATES, &["scalar"]),
];

impl Bank {
    const fn register(self, index: u32) -> Register {
        Register((self as u32) << 24 | index)
    }

    /// The machine registers that make up `register`, lowest first.
    pub fn parts(register: Register) -> Option<Vec<(Bank, u32)>> {
        let (class, index) = (register.0 >> 24, register.0 & 0xff_ffff);
        if class == PAIR {
            return Some(vec![(Bank::General, index & 0xff), (Bank::General, index >> 8 & 0xff)]);
        }
        let (bank, ..) = BANKS.into_iter().find(|&(bank, _, count, _)| bank as u32 == class && index < count)?;
        Some(vec![(bank, index)])
    }
}

pub struct Sass {
    name: String,
    registers: Vec<RegisterInfo>,
    listings: Arc<Listings>,
}

impl Sass {
    /// `generation` is such as `sm_90`.
    pub fn new(generation: &str, listings: Arc<Listings>) -> Sass {
        let pc =
            RegisterInfo { name: "pc".into(), register: PC, size: 8, kind: RegisterKind::Code, groups: &["general"] };
        let banks = BANKS.into_iter().flat_map(|(bank, prefix, count, groups)| {
            (0..count).map(move |index| RegisterInfo {
                name: format!("{prefix}{index}"),
                register: bank.register(index),
                size: 4,
                kind: RegisterKind::Signed,
                groups,
            })
        });
        Sass { name: format!("cuda:{generation}"), registers: [pc].into_iter().chain(banks).collect(), listings }
    }
}

impl Architecture for Sass {
    fn name(&self) -> &str {
        &self.name
    }

    fn lanes(&self) -> u32 {
        LANES as u32
    }

    fn registers(&self) -> &[RegisterInfo] {
        &self.registers
    }

    fn program_counter(&self) -> Register {
        PC
    }

    fn stack_pointer(&self) -> Option<Register> {
        Some(STACK_POINTER)
    }

    fn frame_pointer(&self) -> Option<Register> {
        None
    }

    /// Call frame information names every register that a function may destroy.
    fn preserves(&self, _: Register) -> bool {
        true
    }

    fn return_location(&self, shape: &Shape, _: Lane) -> Option<ReturnLocation> {
        let size = (shape.size <= LARGEST_IN_REGISTERS).then_some(shape.size as usize)?;
        let parts = (0..size).step_by(4).zip(4..).map(|(value_offset, index)| RegisterPart {
            register: Bank::General.register(index),
            register_offset: 0,
            value_offset,
            size: (size - value_offset).min(4),
        });
        Some(ReturnLocation::Registers(parts.collect()))
    }

    fn longest_instruction(&self) -> usize {
        INSTRUCTION_SIZE as usize
    }

    /// NVIDIA doesn't publish the encoding. Without its `nvdisasm`, this shows the bits as `nvdisasm -hex` does.
    fn disassemble(&self, bytes: &[u8], address: u64) -> Option<Instruction> {
        let bits = u128::from_le_bytes(*bytes.first_chunk()?);
        let raw = || format!(".inst {:#018x}, {:#018x}", bits as u64, bits >> 64);
        let text = self.listings.text_at(address).unwrap_or_else(raw);
        let destination = text.rsplit_once(" 0x").filter(|(start, _)| start.contains("BRA") || start.contains("CALL"));
        let target = destination.and_then(|(_, digits)| u64::from_str_radix(digits, 16).ok());
        Some(Instruction { length: INSTRUCTION_SIZE as usize, text, target })
    }
}
