//! The `int3` instructions in a process, and the bytes that they replace.

use std::collections::BTreeMap;
use std::ops::Range;

use lanedb_target::Result;

use crate::memory::Memory;

pub const INT3: u8 = 0xcc;

struct Trap {
    original: u8,
    /// How many breakpoints, motions and hooks need it. At zero the original is back, but the entry stays: a thread
    /// may have trapped just before, and a child may have been forked with a copy.
    users: u32,
    /// Tells it from earlier traps at its address, under which the program may have had other code.
    serial: u64,
}

/// Memory with traps in it, which reads and writes don't see.
pub struct Traps {
    pub memory: Memory,
    traps: BTreeMap<u64, Trap>,
    last_serial: u64,
}

impl Traps {
    pub fn new(memory: Memory) -> Traps {
        Traps { memory, traps: BTreeMap::new(), last_serial: 0 }
    }

    pub fn is_planted(&self, address: u64) -> bool {
        self.traps.get(&address).is_some_and(|trap| trap.users > 0)
    }

    pub fn serial(&self, address: u64) -> u64 {
        self.traps.get(&address).map_or(0, |trap| trap.serial)
    }

    /// Whether an `int3` that ran at `address` was lanedb's rather than the program's.
    pub fn explains_trap(&self, address: u64) -> bool {
        let is_gone = || self.memory.array(address).is_ok_and(|[byte]| byte != INT3);
        self.traps.get(&address).is_some_and(|trap| trap.users > 0 || is_gone())
    }

    /// Adds a user to the trap at `address`.
    pub fn plant(&mut self, address: u64) -> Result<()> {
        if let Some(trap) = self.traps.get_mut(&address).filter(|trap| trap.users > 0) {
            trap.users += 1;
            return Ok(());
        }
        let [original] = self.memory.array(address)?;
        self.memory.write(address, &[INT3])?;
        self.last_serial += 1;
        self.traps.insert(address, Trap { original, users: 1, serial: self.last_serial });
        Ok(())
    }

    /// Takes a user from the trap at `address`.
    pub fn release(&mut self, address: u64) {
        if let Some(trap) = self.traps.get_mut(&address).filter(|trap| trap.users > 0) {
            trap.users -= 1;
            if trap.users == 0 {
                restore(&self.memory, address, trap);
            }
        }
    }

    /// Drops the traps in code that has been unloaded.
    pub fn forget(&mut self, code: Range<u64>) {
        for (address, trap) in self.traps.extract_if(code, |_, _| true).filter(|(_, trap)| trap.users > 0) {
            restore(&self.memory, address, &trap);
        }
    }

    /// Takes every trap out of `memory`, which is this memory or a child's copy of it.
    pub fn clean(&self, memory: &Memory) {
        self.traps.iter().for_each(|(&address, trap)| restore(memory, address, trap));
    }

    /// Reads as if there were no traps. On failure, the bytes before the failing address are good.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let outcome = self.memory.read(address, bytes);
        for (at, trap) in self.traps.range(span(address, bytes)).filter(|(_, trap)| trap.users > 0) {
            bytes[(at - address) as usize] = trap.original;
        }
        outcome
    }

    /// Writes under the traps.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        // The write would succeed on pages that the program has only reserved.
        let mut patched = vec![0; bytes.len()];
        self.memory.read(address, &mut patched)?;
        patched.copy_from_slice(bytes);
        for (at, trap) in self.traps.range_mut(span(address, bytes)).filter(|(_, trap)| trap.users > 0) {
            trap.original = std::mem::replace(&mut patched[(at - address) as usize], INT3);
        }
        self.memory.write(address, &patched)
    }
}

fn span(address: u64, bytes: &[u8]) -> Range<u64> {
    address..address.saturating_add(bytes.len() as u64)
}

/// Puts the original back, unless the code has been unmapped or rewritten.
fn restore(memory: &Memory, address: u64, trap: &Trap) {
    if memory.array(address).is_ok_and(|[byte]| byte == INT3) {
        _ = memory.write(address, &[trap.original]);
    }
}
