//! Displaced stepping: running the instruction under a trap from a copy, in pages that lanedb maps into the process.
//!
//! Each copy has a slot of its own and ends with a jump back, so any number of threads can use it at once, and most
//! instructions need no second stop. A thread that does stop in a slot is moved back before anyone sees it.

use std::cell::RefCell;
use std::rc::Rc;

use lanedb_target::{Error, Result};
use libc::user_regs_struct;
use rustc_hash::FxHashMap;

use crate::inject::map_code;
use crate::memory::{Memory, readable_length};
use crate::task::Task;
use crate::traps::{INT3, Traps};
use crate::x86::relocate::Relocated;
use crate::x86::{LONGEST_INSTRUCTION, registers};

const SLOT_SIZE: u64 = 32;
const SLOTS: usize = 1 << 15;
/// The slots, and one more that holds the trap that called functions return to.
const AREA_SIZE: u64 = (SLOTS as u64 + 1) * SLOT_SIZE;

/// One instruction's copy.
#[derive(Clone, Copy, Debug)]
pub struct DisplacedStep {
    /// Where the instruction belongs.
    pub origin: u64,
    /// Where its copy is.
    pub slot: u64,
    /// The [serial](Traps::serial) of the trap that it was made for.
    trap: u64,
    instruction: Relocated,
    /// The program's value of the register that stands in for the program counter.
    borrowed_value: u64,
}

impl DisplacedStep {
    /// Whether the thread must stop after the instruction, to have its registers mended.
    pub fn needs_step(&self) -> bool {
        self.instruction.is_relative_branch || self.instruction.is_call || self.instruction.base.is_some()
    }

    fn next(&self) -> u64 {
        self.origin + self.instruction.length
    }

    pub fn enter(&mut self, registers: &mut user_regs_struct) {
        registers.rip = self.slot;
        if let Some(base) = self.instruction.base {
            self.borrowed_value = std::mem::replace(registers::encoded(registers, base), self.next());
        }
    }

    /// Makes a stopped thread look as if it had never left its own code. `stepped` says that it stopped because one
    /// instruction ran. Tells whether the instruction has yet to run, or to finish.
    pub fn leave(&self, registers: &mut user_regs_struct, memory: &Memory, stepped: bool) -> bool {
        let offset = registers.rip.wrapping_sub(self.slot);
        let is_pending = offset == 0 && !(stepped && self.needs_step());
        if offset < SLOT_SIZE || self.instruction.is_relative_branch {
            registers.rip = self.origin.wrapping_add(offset);
        }
        if let Some(base) = self.instruction.base {
            *registers::encoded(registers, base) = self.borrowed_value;
        }
        if self.instruction.is_call && !is_pending {
            // The call has just written there, so this fails only if the process is dying.
            _ = memory.write(registers.rsp, &self.next().to_le_bytes());
        }
        is_pending
    }
}

/// The slots of one address space. A clone has the same slots, as a `vfork` child must.
#[derive(Clone)]
pub struct ScratchPad {
    start: u64,
    slots: Rc<RefCell<Slots>>,
}

#[derive(Clone, Default)]
struct Slots {
    copies: Vec<DisplacedStep>,
    by_trap: FxHashMap<u64, usize>,
    /// Where the search for a slot to use again starts, once all have been used.
    oldest: usize,
}

impl ScratchPad {
    /// Maps the slots, through a task that is still while no other runs. They go just below `near` if there is room:
    /// that is within reach of the program's own data, and moves none of its other mappings.
    pub fn map(task: Task, memory: &Memory, near: u64) -> Result<ScratchPad> {
        let hint = near.saturating_sub(2 * AREA_SIZE) & !0xffff;
        let start = map_code(task, memory, hint, AREA_SIZE)
            .map_err(|error| Error::io("Cannot map lanedb's pages into the program", error))?;
        let pad = ScratchPad { start, slots: Rc::default() };
        memory.write(pad.return_trap(), &[INT3])?;
        Ok(pad)
    }

    /// The slots that a forked child has inherited.
    pub fn inherited(&self) -> ScratchPad {
        let slots = Slots { by_trap: FxHashMap::default(), ..self.slots.borrow().clone() };
        ScratchPad { start: self.start, slots: Rc::new(slots.into()) }
    }

    /// An `int3` that belongs to no code.
    pub fn return_trap(&self) -> u64 {
        self.slot_address(SLOTS)
    }

    fn slot_address(&self, index: usize) -> u64 {
        self.start + index as u64 * SLOT_SIZE
    }

    /// The copy that `address` is in.
    pub fn containing(&self, address: u64) -> Option<DisplacedStep> {
        self.slots.borrow().copies.get((address.checked_sub(self.start)? / SLOT_SIZE) as usize).copied()
    }

    /// Forgets the copies, as the code may have changed. Threads that are in one can finish it.
    pub fn invalidate(&mut self) {
        self.slots.borrow_mut().by_trap.clear();
    }

    /// A copy of the instruction at `origin`. `is_busy` tells whether some thread may still be in a slot.
    pub fn prepare(&mut self, origin: u64, traps: &Traps, is_busy: impl Fn(u64) -> bool) -> Result<DisplacedStep> {
        let trap = traps.serial(origin);
        let slots = &mut *self.slots.borrow_mut();
        if let Some(&index) = slots.by_trap.get(&trap) {
            return Ok(slots.copies[index]);
        }
        let index = slots.free_slot(is_busy)?;
        let slot = self.slot_address(index);
        let mut bytes = [0; LONGEST_INSTRUCTION];
        let length = readable_length(traps.read(origin, &mut bytes), origin, LONGEST_INSTRUCTION);
        let (instruction, code) = Relocated::new(&bytes[..length], origin, slot);
        traps.memory.write(slot, &code)?;

        let copy = DisplacedStep { origin, slot, trap, instruction, borrowed_value: 0 };
        match slots.copies.get_mut(index) {
            Some(old) => _ = slots.by_trap.remove(&std::mem::replace(old, copy).trap),
            None => slots.copies.push(copy),
        }
        slots.by_trap.insert(trap, index);
        Ok(copy)
    }
}

impl Slots {
    fn free_slot(&mut self, is_busy: impl Fn(u64) -> bool) -> Result<usize> {
        if self.copies.len() < SLOTS {
            return Ok(self.copies.len());
        }
        let index = (self.oldest..SLOTS).chain(0..self.oldest).find(|&index| !is_busy(self.copies[index].slot));
        let index = index.ok_or_else(|| Error::Refused("Too many threads are passing breakpoints.".into()))?;
        self.oldest = index + 1;
        Ok(index)
    }
}
