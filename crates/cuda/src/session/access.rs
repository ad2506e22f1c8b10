//! A lane's registers and memory, for the engine and for breakpoints' filters.

use lanedb_machine::{Address, LaneMask, Register, Space};
use lanedb_target::{Builtin, Caller, Condition, ConditionInputs, Error, Focus, LaneValues, Result, ThreadId};

use super::Session;
use super::faults::ASSERTION;
use crate::api::Memory;
use crate::sass::{Bank, FIRST_ARGUMENT, INSTRUCTION_SIZE, LARGEST_IN_REGISTERS, PC, STACK_POINTER};
use crate::warps::Warp;

impl Session {
    pub fn still_warp(&self, id: ThreadId) -> Result<&Warp> {
        self.warps.get(id).and_then(|warp| if self.is_still { Ok(warp) } else { Err(Error::Running) })
    }

    fn live_lane(&self, focus: Focus) -> Result<&Warp> {
        let warp = self.still_warp(focus.thread)?;
        let exited = || Error::Refused(format!("Lane {} has exited.", focus.lane));
        warp.state.valid.contains(focus.lane).then_some(warp).ok_or_else(exited)
    }

    fn memory(&self, focus: Option<Focus>, address: Address) -> Result<Memory> {
        Ok(match (address.space, focus) {
            (Space::Global, _) | (Space::Generic, None) => Memory::Global,
            (Space::Generic, Some(focus)) => Memory::Generic(self.live_lane(focus)?.slot, focus.lane),
            (Space::PrivateLane, Some(focus)) => Memory::Local(self.live_lane(focus)?.slot, focus.lane),
            (Space::Local, Some(focus)) => Memory::Shared(self.still_warp(focus.thread)?.slot),
            (Space::Parameter, Some(focus)) => Memory::Parameter(self.still_warp(focus.thread)?.slot),
            _ => return Err(Error::Memory(address)),
        })
    }

    pub fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        if let Some((_, code)) = self.cubins.code_at(address.offset).filter(|_| address.space == Space::Global) {
            let count = code.len().min(bytes.len());
            bytes[..count].copy_from_slice(&code[..count]);
            return if count == bytes.len() { Ok(()) } else { Err(Error::Memory(address.plus(count as u64))) };
        }
        if bytes.is_empty() {
            return Ok(());
        }
        self.api.read_memory(self.memory(focus, address)?, address.offset, bytes).map_err(|_| Error::Memory(address))
    }

    pub fn write_memory(&self, focus: Option<Focus>, address: Address, bytes: &[u8]) -> Result<()> {
        self.api.write_memory(self.memory(focus, address)?, address.offset, bytes).map_err(|_| Error::Memory(address))
    }

    pub fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        if register == PC {
            let state = &self.still_warp(focus.thread)?.state;
            // A warp runs on for a few instructions after the one that faults, and is past its call of the handler
            // for assertions.
            let beyond = if state.exception == ASSERTION { INSTRUCTION_SIZE } else { 0 };
            return Ok(state.error_pc.unwrap_or(state.pc().saturating_sub(beyond)).to_le_bytes().into());
        }
        let warp = self.live_lane(focus)?;
        if warp.state.exception == ASSERTION {
            return Err(Error::Refused("The driver's assertion handler has overwritten the registers.".into()));
        }
        let read = |(bank, index)| Ok(self.api.read_register(warp.slot, focus.lane, bank, index)?.to_le_bytes());
        Ok(parts(warp, register)?.into_iter().map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn write_register(&self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()> {
        if register == PC {
            return Err(Error::Refused("NVIDIA's driver cannot change a warp's program counter.".into()));
        }
        let warp = self.live_lane(focus)?;
        for ((bank, index), &word) in parts(warp, register)?.into_iter().zip(bytes.as_chunks().0) {
            self.api.write_register(warp.slot, focus.lane, bank, index, u32::from_le_bytes(word))?;
        }
        Ok(())
    }

    /// The expression that a lane at the start of `__assert_fail` was given, with control characters escaped.
    pub fn asserted_text(&self, focus: Focus) -> Option<String> {
        const LONGEST: u64 = 512;
        let start = Address::new(Space::Generic, number(&self.read_register(focus, FIRST_ARGUMENT).ok()?));
        let byte_at = |offset| {
            let mut byte = [0];
            self.read_memory(Some(focus), start.plus(offset), &mut byte).ok().map(|()| byte[0])
        };
        let bytes: Vec<u8> = (0..LONGEST).map_while(byte_at).take_while(|&byte| byte != 0).collect();
        let escape =
            |letter: char| if letter.is_control() { letter.escape_default().collect() } else { letter.to_string() };
        (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).chars().map(escape).collect())
    }

    pub fn waiting_lane_pc(&self, focus: Focus) -> Option<u64> {
        let state = &self.live_lane(focus).ok()?.state;
        (!state.active.contains(focus.lane)).then(|| state.pcs[focus.lane as usize])
    }

    pub fn callers(&self, focus: Focus) -> Result<Vec<Caller>> {
        let warp = self.still_warp(focus.thread)?;
        if warp.has_exited() {
            return Ok(Vec::new());
        }
        // A lane that has exited is shown where the active ones are.
        let lane = Some(focus.lane).filter(|&lane| warp.state.valid.contains(lane)).or(warp.state.active.first());
        let addresses = self.api.return_addresses(warp.slot, lane.unwrap_or(0))?;
        Ok(addresses
            .into_iter()
            .map(|return_address| Caller { return_address, registers: Vec::new(), result_address: None })
            .collect())
    }

    pub fn result_address(&self, focus: Focus, size: u64) -> Option<Address> {
        let pc = number(&self.read_register(focus, PC).ok().filter(|_| size > LARGEST_IN_REGISTERS)?);
        let top = number(&self.read_register(focus, STACK_POINTER).ok()?);
        Some(Address::new(Space::PrivateLane, top + self.cubins.result_slot(pc)?))
    }

    /// Coordinates cost nothing to test, but each lane's register or memory is a call of the driver.
    pub fn may_hold(&self, filter: &Condition, thread: ThreadId, warp: &Warp) -> bool {
        let mut inputs = Inputs { session: self, thread, warp };
        let mut lanes = warp.state.active;
        // Lanes where any one free term is false need none of the others.
        for term in terms(filter).into_iter().filter(|term| is_free(term)) {
            lanes = term.holds_in(lanes, &mut inputs).unwrap_or(lanes);
        }
        filter.may_hold(lanes, &mut inputs)
    }
}

/// The machine registers that make up `register`, if the warp has them.
fn parts(warp: &Warp, register: Register) -> Result<Vec<(Bank, u32)>> {
    let exists = |&(bank, index): &(Bank, u32)| bank != Bank::General || index < warp.grid.registers;
    Bank::parts(register).filter(|parts| parts.iter().all(exists)).ok_or(Error::Register(register))
}

/// The conditions that must all hold for `condition` to.
fn terms(condition: &Condition) -> Vec<&Condition> {
    match condition {
        Condition::And(first, second) => [terms(first), terms(second)].concat(),
        _ => vec![condition],
    }
}

fn is_free(condition: &Condition) -> bool {
    match condition {
        Condition::Constant(_) | Condition::Builtin(_) => true,
        Condition::Register { .. } | Condition::Load { .. } => false,
        Condition::Unary(_, operand) => is_free(operand),
        Condition::Binary(_, left, right) | Condition::And(left, right) | Condition::Or(left, right) => {
            is_free(left) && is_free(right)
        }
    }
}

struct Inputs<'a> {
    session: &'a Session,
    thread: ThreadId,
    warp: &'a Warp,
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl ConditionInputs for Inputs<'_> {
    fn builtin(&mut self, builtin: Builtin, lanes: LaneMask, values: &mut LaneValues) -> Option<()> {
        let position = self.warp.position();
        let along = |sides: [u32; 3], axis: u8| sides.get(usize::from(axis)).copied().map(u64::from);
        for lane in lanes.iter() {
            values[lane as usize] = match builtin {
                Builtin::Thread => self.thread.0,
                Builtin::Lane => lane.into(),
                Builtin::Wave => position.wave.into(),
                Builtin::ThreadIdx(axis) => along(position.work_item(lane), axis)?,
                Builtin::BlockIdx(axis) => along(position.group, axis)?,
                Builtin::BlockDim(axis) => along(position.block, axis)?,
                Builtin::GridDim(axis) => along(position.grid, axis)?,
                Builtin::GridOffset(_) => 0,
            };
        }
        Some(())
    }

    fn register(
        &mut self,
        register: Register,
        offset: u32,
        _stride: u32,
        size: u8,
        lanes: LaneMask,
        values: &mut LaneValues,
    ) -> Option<()> {
        for lane in lanes.iter() {
            let bytes = self.session.read_register(Focus { thread: self.thread, lane }, register).ok()?;
            values[lane as usize] = number(bytes.get(offset as usize..)?.get(..size.into())?);
        }
        Some(())
    }

    fn load(&mut self, space: Space, size: u8, lanes: LaneMask, values: &mut LaneValues) -> Option<()> {
        let is_common = !matches!(space, Space::PrivateLane | Space::Generic);
        let mut last = None;
        for lane in lanes.iter() {
            let offset = values[lane as usize];
            let value = match last {
                Some((known, value)) if is_common && known == offset => value,
                _ => {
                    let (focus, mut bytes) = (Focus { thread: self.thread, lane }, vec![0; size.into()]);
                    self.session.read_memory(Some(focus), Address::new(space, offset), &mut bytes).ok()?;
                    number(&bytes)
                }
            };
            (values[lane as usize], last) = (value, Some((offset, value)));
        }
        Some(())
    }
}
