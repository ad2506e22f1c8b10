//! Displaced stepping: running the instruction under a trap from a copy, in pages that lanedb maps into the process.
//!
//! Each copy has a slot of its own and ends with a jump back, so any number of threads can use it at once, and most
//! instructions need no second stop. A thread that does stop in a slot is moved back before anyone sees it.

use lanedb_target::{Error, Result};
use libc::user_regs_struct;
use rustc_hash::FxHashMap;

use crate::memory::{Memory, readable_length};
use crate::task::{Status, Task};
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

/// The slots of one address space.
pub struct ScratchPad {
    start: u64,
    slots: Vec<DisplacedStep>,
    by_trap: FxHashMap<u64, usize>,
    /// Where the search for a slot to use again starts, once all have been used.
    oldest: usize,
}

impl ScratchPad {
    /// Maps the slots, through a task that is still while no other runs. They go just below `near` if there is room:
    /// that is within reach of the program's own data, and moves none of its other mappings.
    pub fn map(task: Task, memory: &Memory, near: u64) -> Result<ScratchPad> {
        let hint = near.saturating_sub(2 * AREA_SIZE) & !0xffff;
        let start = map_code(task, memory, hint)?;
        let pad = ScratchPad { start, slots: Vec::new(), by_trap: FxHashMap::default(), oldest: 0 };
        memory.write(pad.return_trap(), &[INT3])?;
        Ok(pad)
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
        self.slots.get((address.checked_sub(self.start)? / SLOT_SIZE) as usize).copied()
    }

    /// Forgets the copies, as the code may have changed. Threads that are in one can finish it.
    pub fn invalidate(&mut self) {
        self.by_trap.clear();
    }

    /// A copy of the instruction at `origin`. `is_busy` tells whether some thread may still be in a slot.
    pub fn prepare(&mut self, origin: u64, traps: &Traps, is_busy: impl Fn(u64) -> bool) -> Result<DisplacedStep> {
        let trap = traps.serial(origin);
        if let Some(&index) = self.by_trap.get(&trap) {
            return Ok(self.slots[index]);
        }
        let index = self.free_slot(is_busy)?;
        let slot = self.slot_address(index);
        let mut bytes = [0; LONGEST_INSTRUCTION];
        let length = readable_length(traps.read(origin, &mut bytes), origin, LONGEST_INSTRUCTION);
        let (instruction, code) = Relocated::new(&bytes[..length], origin, slot);
        traps.memory.write(slot, &code)?;

        let copy = DisplacedStep { origin, slot, trap, instruction, borrowed_value: 0 };
        match self.slots.get_mut(index) {
            Some(old) => _ = self.by_trap.remove(&std::mem::replace(old, copy).trap),
            None => self.slots.push(copy),
        }
        self.by_trap.insert(trap, index);
        Ok(copy)
    }

    fn free_slot(&mut self, is_busy: impl Fn(u64) -> bool) -> Result<usize> {
        if self.slots.len() < SLOTS {
            return Ok(self.slots.len());
        }
        let index = (self.oldest..SLOTS).chain(0..self.oldest).find(|&index| !is_busy(self.slots[index].slot));
        let index = index.ok_or_else(|| Error::Refused("Too many threads are passing breakpoints.".into()))?;
        self.oldest = index + 1;
        Ok(index)
    }
}

/// Makes `task` call `mmap`, and leaves it as it was.
fn map_code(task: Task, memory: &Memory, hint: u64) -> Result<u64> {
    /// `mov $SYS_mmap, %eax; syscall; int3`. The number can't go in a register: `exec` has yet to store its result.
    const CODE: [u8; 8] = [0xb8, libc::SYS_mmap as u8, 0, 0, 0, 0x0f, 0x05, INT3];
    let failed = |error| Error::io("Cannot map lanedb's pages into the program", error);

    let saved = task.registers().map_err(failed)?;
    // The start of the page, as the program counter may be too near the end of the mapping.
    let place = saved.rip & !(crate::memory::PAGE - 1);
    let original: [u8; CODE.len()] = memory.array(place)?;
    let call = user_regs_struct {
        rip: place,
        orig_rax: registers::NO_SYSTEM_CALL,
        rdi: hint,
        rsi: AREA_SIZE,
        rdx: (libc::PROT_READ | libc::PROT_EXEC) as u64,
        r10: (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as u64,
        r8: u64::MAX,
        r9: 0,
        ..saved
    };
    memory.write(place, &CODE)?;
    let outcome = run_to_trap(task, &call);
    memory.write(place, &original)?;
    task.set_registers(&saved).map_err(failed)?;
    match outcome.map_err(failed)? as i64 {
        error @ -4095..0 => Err(failed(std::io::Error::from_raw_os_error(-error as i32))),
        address => Ok(address as u64),
    }
}

/// Runs with other signals held back until a `SIGTRAP`, and gives `rax`.
fn run_to_trap(task: Task, registers: &user_regs_struct) -> std::io::Result<u64> {
    let (mask, info) = (task.signal_mask()?, task.signal_info()?);
    task.set_signal_mask(!(1 << (libc::SIGTRAP - 1)))?;
    task.set_registers(registers)?;
    let status = loop {
        task.resume(false, None)?;
        match task.wait()? {
            Status::Event(libc::PTRACE_EVENT_STOP) | Status::Signal(libc::SIGSTOP) => {}
            status => break status,
        }
    };
    task.set_signal_mask(mask)?;
    task.set_signal_info(&info)?;
    match status {
        Status::Signal(libc::SIGTRAP) => Ok(task.registers()?.rax),
        _ => Err(std::io::ErrorKind::PermissionDenied.into()),
    }
}
