//! Moving some of a block's warps through any code, in legs that are certain to end.
//!
//! The driver runs warps until one of them traps, and nothing interrupts that call, not even the program's death. So
//! lanedb puts breakpoints of its own, fences, wherever a warp could go round for ever or wait for good.

use std::collections::{BTreeMap, BTreeSet};

use lanedb_machine::LaneMask;
use lanedb_target::Result;

use crate::api::{Code, Failure};
use crate::flow::{Barrier, Flow};
use crate::sass::INSTRUCTION_SIZE;
use crate::session::Session;
use crate::warps::Warp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fence {
    /// A loop has one at each end, so warps pass either while the other stays.
    LoopStart,
    LoopEnd,
    /// Only the warps that stand at it pass, and by one instruction.
    Plain,
    /// It is a loop by itself, so warps are stepped past it.
    Tight,
    /// Needed only where a warp's other lanes wait elsewhere, which may be a deadlock.
    Join,
}

/// The fences of one kernel and the functions that it may call.
#[derive(Default)]
pub struct Fences {
    kernel: u64,
    device: u32,
    all: BTreeMap<u64, Fence>,
    /// Those that the driver has. None is at another breakpoint.
    planted: BTreeSet<u64>,
}

impl Fences {
    fn add(&mut self, address: u64, fence: Fence) {
        let merge = |old: &mut Fence| match (*old, fence) {
            (old, new) if old == new => {}
            (Fence::Tight, _) | (_, Fence::Tight) => *old = Fence::Tight,
            _ => *old = Fence::Plain,
        };
        self.all.entry(address).and_modify(merge).or_insert(fence);
    }

    fn add_for(&mut self, address: u64, flow: Flow) {
        match flow {
            Flow::Straight | Flow::Control | Flow::Trap => {}
            Flow::Back(0) | Flow::Indirect => self.add(address, Fence::Tight),
            Flow::Back(distance) => {
                self.add(address, Fence::LoopEnd);
                self.add(address.wrapping_sub(distance), Fence::LoopStart);
            }
            Flow::Join => self.add(address, Fence::Join),
            Flow::WarpSync | Flow::Exit => self.add(address, Fence::Plain),
            Flow::Barrier(_) => {
                self.add(address, Fence::Plain);
                self.add(address + INSTRUCTION_SIZE, Fence::Plain);
            }
        }
    }
}

/// How a warp can be moved from where it stands. The first in this order go first, so that stragglers join the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    /// It is at a breakpoint with this address, which the driver takes it past.
    Astride(u64),
    /// It must be stepped.
    Alone,
    /// It is at this end of a loop.
    Looping(Fence),
    /// Nothing stands before it but the next fence.
    Open,
    /// It is at the fence with this address.
    Fenced(u64),
}

impl Session {
    /// The barrier that the warp is about to run.
    pub fn barrier_ahead(&self, warp: &Warp) -> Option<Barrier> {
        let Some(Flow::Barrier(barrier)) = self.cubins.flow_at(warp.state.pc()) else { return None };
        Some(if warp.state.active == warp.state.valid { barrier } else { Barrier::Unknown })
    }

    /// The barrier that the warp has run, and may still wait at.
    pub fn barrier_behind(&self, warp: &Warp) -> Option<Barrier> {
        let flow = self.cubins.flow_at(warp.state.pc().wrapping_sub(INSTRUCTION_SIZE));
        let Some(Flow::Barrier(barrier)) = flow.filter(|_| !warp.is_released) else { return None };
        Some(barrier)
    }

    pub fn barrier_of(&self, warp: &Warp) -> Option<Barrier> {
        self.barrier_behind(warp).or_else(|| self.barrier_ahead(warp))
    }

    /// Whether some of the warp's lanes may wait for others that are elsewhere.
    fn has_parked_lanes(&self, warp: &Warp) -> bool {
        let (pcs, pc) = (|| warp.state.valid.iter().map(|lane| warp.state.pcs[lane as usize]), warp.state.pc());
        let is_parked = |pc: u64| {
            self.cubins.flow_at(pc) == Some(Flow::WarpSync)
                || matches!(self.cubins.flow_at(pc.wrapping_sub(INSTRUCTION_SIZE)), Some(Flow::Barrier(_)))
        };
        pcs().any(|other| other != pc) && pcs().any(is_parked)
    }

    /// Works out the fences for the warp's kernel, unless they are at hand.
    pub fn survey(&mut self, warp: &Warp) -> Result<()> {
        let (kernel, device) = (warp.grid.entry, warp.slot.device);
        if (self.fences.kernel, self.fences.device) != (kernel, device) {
            self.remove_fences()?;
            self.fences = Fences { kernel, device, ..Fences::default() };
            self.cubins.flows_of_kernel(kernel).for_each(|(address, flow)| self.fences.add_for(address, flow));
            self.fences.all.retain(|&address, _| self.cubins.code_at(address).is_some());
            self.trap_sites.extend(self.fences.all.keys());
        }
        Ok(())
    }

    /// For a warp that is at no barrier.
    pub fn stance(&self, warp: &Warp) -> Stance {
        let pc = warp.state.pc();
        let may_block = matches!(self.cubins.flow_at(pc), Some(Flow::WarpSync | Flow::Join));
        match self.fences.all.get(&pc) {
            _ if self.is_planted(pc) && self.cubins.flow_at(pc) == Some(Flow::Straight) => Stance::Astride(pc),
            _ if self.is_planted(pc) || (may_block && self.has_parked_lanes(warp)) => Stance::Alone,
            None => Stance::Open,
            Some(&end @ (Fence::LoopStart | Fence::LoopEnd)) => Stance::Looping(end),
            Some(Fence::Plain | Fence::Join) => Stance::Fenced(pc),
            Some(Fence::Tight) => Stance::Alone,
        }
    }

    /// Moves those of `warps` that can go with one in this stance, which isn't `Alone`. `waiters` run too, where that is
    /// safe, and trap if their barrier has released them. Whoever reaches `target` stops there.
    pub fn run_fenced(&mut self, stance: Stance, warps: &[Warp], waiters: &[Warp], target: u64) -> Result<()> {
        let at_fence = matches!(stance, Stance::Astride(_) | Stance::Fenced(_));
        let goes = |warp: &&Warp| [stance, if at_fence { stance } else { Stance::Open }].contains(&self.stance(warp));
        let runners: Vec<&Warp> = warps.iter().filter(goes).collect();
        let lifted: Vec<u64> = runners.iter().map(|warp| warp.state.pc()).collect();
        match stance {
            Stance::Astride(address) | Stance::Fenced(address) => {
                self.run_warps(&runners, &lifted, address + INSTRUCTION_SIZE)
            }
            _ => self.run_warps(&runners.into_iter().chain(waiters).collect::<Vec<_>>(), &lifted, target),
        }
    }

    /// Runs warps of one block until one reaches `target`, a breakpoint, or a fence that isn't `lifted`.
    pub fn run_warps(&mut self, warps: &[&Warp], lifted: &[u64], target: u64) -> Result<()> {
        let Some(first) = warps.first() else { return Ok(()) };
        let at_joins = warps.iter().any(|warp| self.has_parked_lanes(warp));
        self.plant_fences(&[lifted, &[target]].concat(), at_joins)?;
        self.trap_sites.insert(target);
        match self.api.run_to(first.slot, warps.iter().map(|warp| warp.slot.warp).collect::<LaneMask>().0, target) {
            Err(Failure { code: Code::CANNOT_RESUME_WARPS, .. }) => self.step(first),
            outcome => Ok(outcome?),
        }
    }

    pub fn plant_fences(&mut self, lifted: &[u64], at_joins: bool) -> Result<()> {
        let is_wanted = |&(address, &fence): &(&u64, &Fence)| {
            (at_joins || fence != Fence::Join) && !lifted.contains(address) && !self.is_planted(*address)
        };
        self.set_fences(self.fences.all.iter().filter(is_wanted).map(|(&address, _)| address).collect())
    }

    /// Takes away the fences at these addresses, and leaves the rest as they are.
    pub fn lift_fences(&mut self, lifted: &[u64]) -> Result<()> {
        self.set_fences(self.fences.planted.iter().copied().filter(|address| !lifted.contains(address)).collect())
    }

    pub fn remove_fences(&mut self) -> Result<()> {
        self.set_fences(BTreeSet::new())
    }

    fn set_fences(&mut self, wanted: BTreeSet<u64>) -> Result<()> {
        for address in &self.fences.planted ^ &wanted {
            let is_set = self.fences.planted.insert(address) || !self.fences.planted.remove(&address);
            self.api.set_breakpoint(self.fences.device, address, is_set)?;
        }
        Ok(())
    }
}
