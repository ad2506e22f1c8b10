//! The instructions in memory.

use lanedb_machine::Address;
use lanedb_target::Instruction;

use super::Debugger;
use crate::error::Result;

impl Debugger {
    /// The instruction at a run-time address, and its bytes. A byte that starts no instruction comes alone.
    pub fn instruction_at(&self, address: u64) -> Result<(Option<Instruction>, Vec<u8>)> {
        let architecture = self.architecture_at(address)?;
        let mut bytes = vec![0; architecture.longest_instruction()];
        // The last instruction may be nearer to the end of its memory than the longest one is long.
        while let Err(error) = self.evaluate(|e| e.context().read_memory(Address::global(address), &mut bytes)) {
            bytes.pop();
            if bytes.is_empty() {
                return Err(error.into());
            }
        }
        let intel = self.settings.intel_syntax.then(|| architecture.disassemble_intel(&bytes, address)).flatten();
        let instruction = intel.or_else(|| architecture.disassemble(&bytes, address));
        bytes.truncate(instruction.as_ref().map_or(1, |instruction| instruction.length.max(1)));
        Ok((instruction, bytes))
    }

    /// The addresses of the `count` instructions before `address`, lowest first. Instructions can be told apart only
    /// from the start of their function on, so there are fewer if that is nearer, and none outside a function.
    pub fn instructions_before(&self, address: u64, count: usize) -> Vec<u64> {
        let last_byte = address.wrapping_sub(1);
        let function_start = self.module_at(last_byte).filter(|_| count > 0).and_then(|module| {
            let symbol = module.symbols.object.symbol_at(module.symbols.file_address(last_byte))?;
            Some(module.symbols.address(symbol.address))
        });
        let next = |&start: &u64| start.checked_add(self.instruction_at(start).ok()?.1.len() as u64);
        let mut starts: Vec<u64> =
            std::iter::successors(function_start, next).take_while(|&start| start < address).collect();
        starts.split_off(starts.len().saturating_sub(count))
    }
}
