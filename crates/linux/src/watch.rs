//! Watchpoints: in the processor's four debug registers, or else by comparing memory after each instruction.

use std::io;

use lanedb_target::{Error, Result, ThreadId, Watch, WatchId, WatchKind};

use crate::memory::{Memory, host_offset};
use crate::task::Task;

const COUNT: usize = 4;
const STATUS: usize = 6;
const CONTROL: usize = 7;

/// The most bytes of one watchpoint that are compared.
const LONGEST_COPY: u64 = 1 << 20;

/// What one debug register covers: 1, 2, 4 or 8 aligned bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Piece {
    address: u64,
    length: u64,
    /// The processor can't watch loads without stores.
    loads_too: bool,
}

impl Piece {
    /// Its bits of the control register, as register `index`.
    fn control(self, index: usize) -> u64 {
        let access = if self.loads_too { 0b11 } else { 0b01 };
        let length = match self.length {
            1 => 0b00,
            2 => 0b01,
            4 => 0b11,
            _ => 0b10,
        };
        1 << (2 * index) | (access | length << 2) << (16 + 4 * index)
    }
}

/// The contents of a thread's debug registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DebugRegisters([Option<Piece>; COUNT]);

impl DebugRegisters {
    pub fn are_in_use(&self) -> bool {
        *self != DebugRegisters::default()
    }

    /// Brings the registers of `task`, which these are, up to date.
    pub fn update(&mut self, task: Task, wanted: DebugRegisters) -> io::Result<()> {
        if *self == wanted {
            return Ok(());
        }
        // The kernel checks each new address against the register's old length.
        task.set_debug_register(CONTROL, 0)?;
        *self = DebugRegisters::default();
        let mut control = 0;
        for (index, piece) in wanted.0.iter().enumerate() {
            if let Some(piece) = piece {
                task.set_debug_register(index, piece.address)?;
                control |= piece.control(index);
            }
        }
        task.set_debug_register(CONTROL, control)?;
        *self = wanted;
        Ok(())
    }

    /// Gives `piece` a register, unless it has one. False if none is free.
    fn add(&mut self, piece: Piece) -> bool {
        self.0.contains(&Some(piece))
            || self.0.iter_mut().find(|slot| slot.is_none()).map(|slot| *slot = Some(piece)).is_some()
    }
}

/// A process's watchpoints. Each thread's registers catch up with them before it runs.
#[derive(Clone, Default)]
pub struct Watches {
    pieces: Vec<(WatchId, Piece)>,
    registers: DebugRegisters,
    /// The address and the last contents of each range that is compared.
    copies: Vec<(WatchId, u64, Vec<u8>)>,
    /// Those that every instruction of one thread sets off.
    pub stepped: Vec<(WatchId, ThreadId)>,
}

impl Watches {
    /// Whether threads must go one instruction at a time.
    pub fn need_steps(&self) -> bool {
        !self.copies.is_empty() || !self.stepped.is_empty()
    }

    /// The compared watchpoints whose memory has changed since the last look, and those on the registers of `thread`.
    pub fn changed(&mut self, memory: &Memory, thread: ThreadId) -> Vec<WatchId> {
        let has_changed = |(id, address, copy): &mut (WatchId, u64, Vec<u8>)| {
            let mut now = vec![0; copy.len()];
            memory.read(*address, &mut now).ok()?;
            (std::mem::replace(copy, now) != *copy).then_some(*id)
        };
        let stepped = self.stepped.iter().filter(|&&(_, owner)| owner == thread).map(|&(id, _)| id);
        self.copies.iter_mut().filter_map(has_changed).chain(stepped).collect()
    }

    /// Whether all are in the processor's registers and wait for writes, so that code which only reads sets none off.
    pub fn ignore_reads(&self) -> bool {
        !self.need_steps() && self.pieces.iter().all(|(_, piece)| !piece.loads_too)
    }

    pub fn registers(&self) -> DebugRegisters {
        self.registers
    }

    /// Watches by comparing the memory after each instruction. False if it is too large for that.
    pub fn insert_in_software(&mut self, id: WatchId, watch: Watch, memory: &Memory) -> Result<bool> {
        if watch.length > LONGEST_COPY {
            return Ok(false);
        }
        let (address, mut copy) = (host_offset(watch.address)?, vec![0; watch.length as usize]);
        // Memory that can't be read yet counts as zeros.
        memory.read(address, &mut copy).unwrap_or_else(|_| copy.fill(0));
        self.copies.push((id, address, copy));
        Ok(true)
    }

    pub fn insert(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        let mut address = host_offset(watch.address)?;
        let end = address.checked_add(watch.length).ok_or(Error::Memory(watch.address))?;
        while address < end {
            let fits = |length: &u64| address.is_multiple_of(*length) && *length <= end - address;
            let length = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
            let piece = Piece { address, length, loads_too: watch.kind != WatchKind::Write };
            if !self.registers.add(piece) {
                let message = "The processor can watch only 4 aligned pieces of up to 8 bytes at a time.";
                return Err(Error::Refused(message.into()));
            }
            self.pieces.push((id, piece));
            address += length;
        }
        Ok(())
    }

    pub fn remove(&mut self, id: WatchId) {
        self.pieces.retain(|&(owner, _)| owner != id);
        self.stepped.retain(|&(owner, _)| owner != id);
        self.copies.retain(|(owner, ..)| *owner != id);
        for slot in &mut self.registers.0 {
            slot.take_if(|piece| !self.pieces.iter().any(|(_, kept)| kept == piece));
        }
    }

    /// The watchpoints that a thread's last instruction set off.
    pub fn triggered(&self, task: Task, registers: DebugRegisters) -> Vec<WatchId> {
        if !registers.are_in_use() {
            return Vec::new();
        }
        let status = task.debug_register(STATUS).unwrap_or(0);
        // A step over a system call raises no debug exception, and would find this status again.
        _ = task.set_debug_register(STATUS, 0);
        let fired = |piece| (0..COUNT).any(|at| status >> at & 1 != 0 && registers.0[at] == Some(piece));
        let mut ids: Vec<WatchId> = self.pieces.iter().filter(|&&(_, piece)| fired(piece)).map(|&(id, _)| id).collect();
        ids.dedup();
        ids
    }
}
