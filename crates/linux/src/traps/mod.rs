//! The `int3` instructions in a process, and the bytes that they replace.

mod patches;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use lanedb_target::Result;

pub use self::patches::Patch;
use crate::memory::Memory;
use crate::rescue::Ledger;

pub const INT3: u8 = 0xcc;

struct Trap {
    original: u8,
    /// How many breakpoints, motions and hooks need it. At zero the original is back, but the entry stays: a thread
    /// may have trapped just before, and a child may have been forked with a copy.
    users: u32,
    /// Tells it from earlier traps at its address, under which the program may have had other code.
    serial: u64,
}

#[derive(Default)]
struct Table {
    traps: BTreeMap<u64, Trap>,
    last_serial: u64,
    /// Where the program itself can look them up, if it is to outlive lanedb.
    ledger: Option<Ledger>,
    /// Every patch that has been made. A thread may still be in its trampoline, and a child may have its jump.
    patches: Vec<Rc<Patch>>,
    /// Those whose jumps are in place.
    applied: Vec<Rc<Patch>>,
}

impl Table {
    fn release(&mut self, memory: &Memory, address: u64) {
        self.unpatch(memory, address..address.saturating_add(1));
        if let Some(trap) = self.traps.get_mut(&address).filter(|trap| trap.users > 0) {
            trap.users -= 1;
            if trap.users == 0 {
                restore(memory, address, trap);
            }
        }
    }
}

/// Memory with traps in it, which reads and writes don't see.
pub struct Traps {
    pub memory: Memory,
    /// A `vfork` child has its parent's.
    table: Rc<RefCell<Table>>,
}

impl Traps {
    pub fn new(memory: Memory) -> Traps {
        Traps { memory, table: Rc::default() }
    }

    /// The same traps, for another process that has this very memory.
    pub fn shared(&self, memory: Memory) -> Traps {
        Traps { memory, table: Rc::clone(&self.table) }
    }

    /// Takes every trap out of a forked child's copy of this memory, which then starts with none.
    pub fn inherited(&self, memory: Memory) -> Traps {
        self.clean(&memory);
        let table = Table { ledger: self.table.borrow().ledger.clone(), ..Table::default() };
        Traps { memory, table: Rc::new(table.into()) }
    }

    /// Writes each trap from now on in `ledger` too.
    pub fn keep_ledger(&mut self, ledger: Ledger) {
        self.table.borrow_mut().ledger = Some(ledger);
    }

    pub fn is_planted(&self, address: u64) -> bool {
        self.table.borrow().traps.get(&address).is_some_and(|trap| trap.users > 0)
    }

    pub fn serial(&self, address: u64) -> u64 {
        self.table.borrow().traps.get(&address).map_or(0, |trap| trap.serial)
    }

    /// Whether an `int3` that ran at `address` was lanedb's rather than the program's.
    pub fn explains_trap(&self, address: u64) -> bool {
        let is_gone = || self.memory.array(address).is_ok_and(|[byte]| byte != INT3);
        self.table.borrow().traps.get(&address).is_some_and(|trap| trap.users > 0 || is_gone())
    }

    /// Adds a user to the trap at `address`.
    pub fn plant(&mut self, address: u64) -> Result<()> {
        let table = &mut *self.table.borrow_mut();
        table.unpatch(&self.memory, address..address.saturating_add(1));
        if let Some(trap) = table.traps.get_mut(&address).filter(|trap| trap.users > 0) {
            trap.users += 1;
            return Ok(());
        }
        let [original] = self.memory.array(address)?;
        if let Some(ledger) = &mut table.ledger
            && table.traps.get(&address).is_none_or(|earlier| earlier.original != original)
        {
            ledger.record(&self.memory, address, original)?;
        }
        self.memory.write(address, &[INT3])?;
        table.last_serial += 1;
        table.traps.insert(address, Trap { original, users: 1, serial: table.last_serial });
        Ok(())
    }

    /// Takes a user from the trap at `address`.
    pub fn release(&mut self, address: u64) {
        self.table.borrow_mut().release(&self.memory, address);
    }

    /// Drops the traps in code that has been unloaded.
    pub fn forget(&mut self, code: Range<u64>) {
        self.unpatch(code.clone());
        let traps = &mut self.table.borrow_mut().traps;
        for (address, trap) in traps.extract_if(code, |_, _| true).filter(|(_, trap)| trap.users > 0) {
            restore(&self.memory, address, &trap);
        }
    }

    /// Takes every trap out of `memory`, which is this memory or a child's copy of it.
    pub fn clean(&self, memory: &Memory) {
        let table = self.table.borrow();
        table.patches.iter().for_each(|patch| patch.clean(memory));
        table.traps.iter().for_each(|(&address, trap)| restore(memory, address, trap));
    }

    /// Reads as if there were no traps. On failure, the bytes before the failing address are good.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let outcome = self.memory.read(address, bytes);
        for (at, trap) in self.table.borrow().traps.range(span(address, bytes)).filter(|(_, trap)| trap.users > 0) {
            bytes[(at - address) as usize] = trap.original;
        }
        self.table.borrow().applied.iter().for_each(|patch| patch.hide(address, bytes));
        outcome
    }

    /// Writes under the traps.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.unpatch(span(address, bytes));
        // The write would succeed on pages that the program has only reserved.
        let mut patched = vec![0; bytes.len()];
        self.memory.read(address, &mut patched)?;
        patched.copy_from_slice(bytes);
        let Table { traps, ledger, .. } = &mut *self.table.borrow_mut();
        for (&at, trap) in traps.range_mut(span(address, bytes)).filter(|(_, trap)| trap.users > 0) {
            trap.original = std::mem::replace(&mut patched[(at - address) as usize], INT3);
            ledger.iter_mut().try_for_each(|ledger| ledger.record(&self.memory, at, trap.original))?;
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
