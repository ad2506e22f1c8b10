//! Registers and memory.

use lanedb_machine::Lane;

use super::{Api, Outcome, Slot};
use crate::driver::Argument::{In, Out, Word};
use crate::driver::Function;
use crate::sass::{Bank, PREDICATES};

/// A memory, and whose it is.
#[derive(Clone, Copy, Debug)]
pub enum Memory {
    Global,
    Parameter(Slot),
    Shared(Slot),
    Local(Slot, Lane),
    Generic(Slot, Lane),
}

impl Memory {
    /// The functions that read and write it, and their arguments up to the buffer.
    fn access(self, address: u64) -> (Function, Function, Vec<u64>) {
        let (read, write, mut words) = match self {
            Memory::Global => (Function::ReadGlobalMemory, Function::WriteGlobalMemory, Vec::new()),
            Memory::Parameter(slot) => (Function::ReadParamMemory, Function::WriteParamMemory, slot.words()),
            Memory::Shared(slot) => (Function::ReadSharedMemory, Function::WriteSharedMemory, slot.words()),
            Memory::Local(slot, lane) => (Function::ReadLocalMemory, Function::WriteLocalMemory, slot.and(&[lane])),
            Memory::Generic(slot, lane) => {
                (Function::ReadGenericMemory, Function::WriteGenericMemory, slot.and(&[lane]))
            }
        };
        words.push(address);
        (read, write, words)
    }
}

impl Api {
    pub fn read_memory(&self, memory: Memory, address: u64, bytes: &mut [u8]) -> Outcome {
        let ((read, _, words), length) = (memory.access(address), Word(bytes.len() as u64));
        self.call(read, &words, [Out(bytes), length])
    }

    pub fn write_memory(&self, memory: Memory, address: u64, bytes: &[u8]) -> Outcome {
        let (_, write, words) = memory.access(address);
        self.call(write, &words, [In(bytes), Word(bytes.len() as u64)])
    }

    pub fn read_register(&self, slot: Slot, lane: Lane, bank: Bank, index: u32) -> Outcome<u32> {
        match bank {
            Bank::General => self.get_u32(Function::ReadRegister, &slot.and(&[lane, index])),
            Bank::Uniform => self.get_u32(Function::ReadUniformRegisterRange, &slot.and(&[index, 1])),
            Bank::Predicate | Bank::UniformPredicate => {
                Ok(u32::from_le_bytes(self.predicates(slot, lane, bank)?[index as usize]))
            }
        }
    }

    pub fn write_register(&self, slot: Slot, lane: Lane, bank: Bank, index: u32, value: u32) -> Outcome {
        match bank {
            Bank::General => self.command(Function::WriteRegister, &slot.and(&[lane, index, value])),
            Bank::Uniform => self.command(Function::WriteUniformRegister, &slot.and(&[index, value])),
            Bank::Predicate | Bank::UniformPredicate => {
                let mut all = self.predicates(slot, lane, bank)?;
                all[index as usize] = u32::from(value != 0).to_le_bytes();
                let (_, write, words) = predicate_access(slot, lane, bank);
                self.call(write, &words, [In(all.as_flattened())])
            }
        }
    }

    fn predicates(&self, slot: Slot, lane: Lane, bank: Bank) -> Outcome<[[u8; 4]; PREDICATES as usize]> {
        let mut all = [[0; 4]; PREDICATES as usize];
        let (read, _, words) = predicate_access(slot, lane, bank);
        self.call(read, &words, [Out(all.as_flattened_mut())])?;
        Ok(all)
    }
}

fn predicate_access(slot: Slot, lane: Lane, bank: Bank) -> (Function, Function, Vec<u64>) {
    match bank {
        Bank::Predicate => (Function::ReadPredicates, Function::WritePredicates, slot.and(&[lane, PREDICATES])),
        _ => (Function::ReadUniformPredicates, Function::WriteUniformPredicates, slot.and(&[PREDICATES])),
    }
}
