//! A core file's warps, as the engine sees them.

use std::sync::Arc;

use lanedb_machine::{Address, LaneMask, Register, Space};
use lanedb_target::{
    Agent, Architecture, Caller, Dispatch, Error, Focus, Gpu, Inspect, ModuleId, Queue, Result, ThreadId, ThreadInfo,
};

use super::sections::{Kind, Owner, ROOT};
use super::{Places, SavedGpus};
use crate::sass::{Bank, PC};

/// How much of the generic address space stands for shared memory, and how much for local.
const WINDOW_SIZE: u64 = 16 << 20;
const DEEPEST_CALL: u32 = 4096;

impl SavedGpus {
    fn places(&self, thread: ThreadId) -> Result<&Places> {
        let slot = self.warps.get(thread)?.slot;
        let places = self.places.get(&[slot.device, slot.sm, slot.warp]);
        places.ok_or_else(|| Error::Refused("The warp has exited.".into()))
    }

    fn lane(&self, focus: Focus) -> Result<Owner> {
        let lane = self.places(focus.thread)?.lanes.get(&focus.lane).copied();
        lane.ok_or_else(|| Error::Refused(format!("Lane {} has exited.", focus.lane)))
    }

    fn device_architecture(&self, device: Option<u32>) -> Result<Arc<dyn Architecture>> {
        Ok(device.and_then(|device| self.devices.get(&device)).ok_or(Error::NoThread)?.1.clone())
    }

    /// Fills the start of `bytes`, and says with how many.
    fn read_some(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Option<usize> {
        let (at, places) = (address.offset, focus.and_then(|focus| self.places(focus.thread).ok()));
        let within = |window: usize| at.checked_sub(places?.grid.windows[window]).filter(|&at| at < WINDOW_SIZE);
        let (owner, kind, at) = match (address.space, within(0), within(1)) {
            (Space::Generic, Some(at), _) => (places?.block, Kind::Shared, at),
            (Space::Generic, _, Some(at)) => (self.lane(focus?).ok()?, Kind::Local, at),
            (Space::Local, ..) => (places?.block, Kind::Shared, at),
            (Space::PrivateLane, ..) => (self.lane(focus?).ok()?, Kind::Local, at),
            (Space::Parameter, ..) => (places?.grid.row, Kind::Parameters, at.checked_sub(places?.grid.parameters)?),
            (Space::Global | Space::Generic, ..) => {
                if let Some((_, code)) = self.cubins.code_at(at) {
                    return Some(bytes.iter_mut().zip(code).map(|(byte, code)| *byte = *code).count());
                }
                let managed = self.sections.read_some(ROOT, Kind::Managed, at, bytes);
                return managed.or_else(|| self.sections.read_some(ROOT, Kind::Global, at, bytes));
            }
            _ => return None,
        };
        self.sections.read_some(owner, kind, at, bytes)
    }
}

impl Inspect for SavedGpus {
    fn threads(&self) -> Vec<ThreadId> {
        self.warps.ids(|_| true)
    }

    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo> {
        Ok(self.warps.get(thread)?.info())
    }

    fn architecture(&self, thread: ThreadId) -> Result<Arc<dyn Architecture>> {
        self.device_architecture(Some(self.warps.get(thread)?.slot.device))
    }

    fn module_architecture(&self, module: ModuleId) -> Result<Arc<dyn Architecture>> {
        self.device_architecture(self.cubins.device_of(module))
    }

    fn active_lanes(&self, thread: ThreadId) -> Result<LaneMask> {
        Ok(self.warps.get(thread)?.state.active)
    }

    fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            let next = address.plus(done as u64);
            done += self.read_some(focus, next, &mut bytes[done..]).ok_or(Error::Memory(next))?;
        }
        Ok(())
    }

    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        if register == PC {
            // A warp runs on for a few instructions after the one that faults.
            let state = &self.warps.get(focus.thread)?.state;
            return Ok(state.error_pc.unwrap_or(state.pc()).to_le_bytes().into());
        }
        let (lane, warp) = (self.lane(focus)?, self.places(focus.thread)?.warp);
        let read = |(bank, index): (Bank, u32)| {
            let (owner, kind) = match bank {
                Bank::General => (lane, Kind::Registers),
                Bank::Predicate => (lane, Kind::Predicates),
                Bank::Uniform => (warp, Kind::UniformRegisters),
                Bank::UniformPredicate => (warp, Kind::UniformPredicates),
            };
            let mut word = [0; 4];
            (self.sections.read_some(owner, kind, u64::from(index) * 4, &mut word)? == word.len()).then_some(word)
        };
        let words = Bank::parts(register).and_then(|parts| parts.into_iter().map(read).collect::<Option<Vec<_>>>());
        Ok(words.ok_or(Error::Register(register))?.concat())
    }

    fn waiting_lane_pc(&self, focus: Focus) -> Option<u64> {
        let state = &self.warps.get(focus.thread).ok()?.state;
        (self.lane(focus).is_ok() && !state.active.contains(focus.lane)).then(|| state.pcs[focus.lane as usize])
    }

    fn callers(&self, focus: Focus) -> Result<Option<Vec<Caller>>> {
        // A lane that has exited is shown where the active ones are.
        let active = self.active_lanes(focus.thread)?.first().unwrap_or(0);
        let Ok(lane) = self.lane(focus).or_else(|_| self.lane(Focus { lane: active, ..focus })) else {
            return Ok(Some(Vec::new()));
        };
        let mut rows: Vec<_> =
            (0..DEEPEST_CALL).map_while(|number| self.sections.row(lane, Kind::Backtrace, number)).collect();
        rows.sort_by_key(|row| row.u32(16));
        let caller = |return_address| Caller { return_address, registers: Vec::new(), result_address: None };
        Ok(Some(rows.iter().map(|row| caller(row.u64(8))).collect()))
    }

    fn generic_pointer(&self, focus: Focus, address: Address) -> Result<u64> {
        match address.space {
            Space::Global | Space::Generic => Ok(address.offset),
            Space::Local => Ok(self.places(focus.thread)?.grid.windows[0].wrapping_add(address.offset)),
            Space::PrivateLane => Ok(self.places(focus.thread)?.grid.windows[1].wrapping_add(address.offset)),
            _ => Err(Error::Refused(format!("The core file does not tell the generic address of {address}."))),
        }
    }

    fn gpu(&self) -> Option<&dyn Gpu> {
        Some(self)
    }
}

impl Gpu for SavedGpus {
    fn lane_id(&self, focus: Focus) -> Result<String> {
        Ok(self.warps.get(focus.thread)?.lane_id(focus.lane))
    }

    fn agents(&self) -> Vec<Agent> {
        self.devices.iter().map(|(&index, (info, _))| info.agent(index)).collect()
    }

    fn queues(&self) -> Vec<Queue> {
        Vec::new()
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        self.warps.dispatches()
    }
}
