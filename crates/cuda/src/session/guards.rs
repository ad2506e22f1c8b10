//! Moving some of a block's warps through any code, in bursts that are certain to end.
//!
//! The driver runs warps until one of them traps, and nothing interrupts that call, not even the program's death. So
//! lanedb puts breakpoints of its own, guards, wherever a warp could go round for ever or wait for good.

use std::collections::{BTreeMap, BTreeSet};

use lanedb_machine::LaneMask;
use lanedb_target::Result;

use super::Session;
use crate::api::{Code, Failure};
use crate::sass::INSTRUCTION_SIZE;
use crate::warps::Warp;
use lanedb_sass::{Barrier, Flow};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guard {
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

/// The guards of one kernel and the functions that it may call.
#[derive(Default)]
pub struct Guards {
    kernel: u64,
    device: u32,
    all: BTreeMap<u64, Guard>,
    /// Those that the driver has. None is at another breakpoint.
    planted: BTreeSet<u64>,
}

impl Guards {
    fn add(&mut self, address: u64, guard: Guard) {
        let merge = |old: &mut Guard| match (*old, guard) {
            (old, new) if old == new => {}
            (Guard::Tight, _) | (_, Guard::Tight) => *old = Guard::Tight,
            _ => *old = Guard::Plain,
        };
        self.all.entry(address).and_modify(merge).or_insert(guard);
    }

    fn add_for(&mut self, address: u64, flow: Flow) {
        match flow {
            Flow::Straight | Flow::Control | Flow::Trap => {}
            Flow::Back(0) | Flow::Indirect => self.add(address, Guard::Tight),
            Flow::Back(distance) => {
                self.add(address, Guard::LoopEnd);
                self.add(address.wrapping_sub(distance), Guard::LoopStart);
            }
            Flow::Join => self.add(address, Guard::Join),
            Flow::WarpSync | Flow::Exit => self.add(address, Guard::Plain),
            Flow::Barrier(_) => {
                self.add(address, Guard::Plain);
                self.add(address + INSTRUCTION_SIZE, Guard::Plain);
            }
        }
    }
}

/// What a warp must get past to move. Warps are moved in this order, so that those behind catch up with the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// It is at a breakpoint with this address, which the driver takes it past.
    Astride(u64),
    /// It must be stepped.
    Alone,
    /// It is at this end of a loop.
    Looping(Guard),
    /// It can run as far as the next guard.
    Open,
    /// It is at the guard with this address.
    Guardd(u64),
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

    /// Works out the guards for the warp's kernel, unless they are at hand.
    pub fn survey(&mut self, warp: &Warp) -> Result<()> {
        let (kernel, device) = (warp.grid.entry, warp.slot.device);
        if (self.guards.kernel, self.guards.device) != (kernel, device) {
            self.remove_guards()?;
            self.guards = Guards { kernel, device, ..Guards::default() };
            self.cubins.flows_of_kernel(kernel).for_each(|(address, flow)| self.guards.add_for(address, flow));
            self.guards.all.retain(|&address, _| self.cubins.code_at(address).is_some());
            self.trap_sites.extend(self.guards.all.keys());
        }
        Ok(())
    }

    /// For a warp that is at no barrier.
    pub fn obstacle(&self, warp: &Warp) -> Obstacle {
        let pc = warp.state.pc();
        let may_block = matches!(self.cubins.flow_at(pc), Some(Flow::WarpSync | Flow::Join));
        match self.guards.all.get(&pc) {
            _ if self.is_planted(pc) && self.cubins.flow_at(pc) == Some(Flow::Straight) => Obstacle::Astride(pc),
            _ if self.is_planted(pc) || (may_block && self.has_parked_lanes(warp)) => Obstacle::Alone,
            None => Obstacle::Open,
            Some(&end @ (Guard::LoopStart | Guard::LoopEnd)) => Obstacle::Looping(end),
            Some(Guard::Plain | Guard::Join) => Obstacle::Guardd(pc),
            Some(Guard::Tight) => Obstacle::Alone,
        }
    }

    /// Moves those of `warps` that can go with one at this obstacle, which isn't `Alone`. `waiters` run too, where that is
    /// safe, and trap if their barrier has released them. Whoever reaches `target` stops there.
    pub fn run_guardd(&mut self, obstacle: Obstacle, warps: &[Warp], waiters: &[Warp], target: u64) -> Result<()> {
        let at_guard = matches!(obstacle, Obstacle::Astride(_) | Obstacle::Guardd(_));
        let goes =
            |warp: &&Warp| [obstacle, if at_guard { obstacle } else { Obstacle::Open }].contains(&self.obstacle(warp));
        let runners: Vec<&Warp> = warps.iter().filter(goes).collect();
        let lifted: Vec<u64> = runners.iter().map(|warp| warp.state.pc()).collect();
        match obstacle {
            Obstacle::Astride(address) | Obstacle::Guardd(address) => {
                self.run_warps(&runners, &lifted, address + INSTRUCTION_SIZE)
            }
            _ => self.run_warps(&runners.into_iter().chain(waiters).collect::<Vec<_>>(), &lifted, target),
        }
    }

    /// Runs warps of one block until one reaches `target`, a breakpoint, or a guard that isn't `lifted`.
    pub fn run_warps(&mut self, warps: &[&Warp], lifted: &[u64], target: u64) -> Result<()> {
        let Some(first) = warps.first() else { return Ok(()) };
        let at_joins = warps.iter().any(|warp| self.has_parked_lanes(warp));
        self.plant_guards(&[lifted, &[target]].concat(), at_joins)?;
        self.trap_sites.insert(target);
        match self.api.run_to(first.slot, warps.iter().map(|warp| warp.slot.warp).collect::<LaneMask>().0, target) {
            Err(Failure { code: Code::CANNOT_RESUME_WARPS, .. }) => self.step(first),
            outcome => Ok(outcome?),
        }
    }

    pub fn plant_guards(&mut self, lifted: &[u64], at_joins: bool) -> Result<()> {
        let is_wanted = |&(address, &guard): &(&u64, &Guard)| {
            (at_joins || guard != Guard::Join) && !lifted.contains(address) && !self.is_planted(*address)
        };
        self.set_guards(self.guards.all.iter().filter(is_wanted).map(|(&address, _)| address).collect())
    }

    /// Takes away the guards at these addresses, and leaves the rest as they are.
    pub fn lift_guards(&mut self, lifted: &[u64]) -> Result<()> {
        self.set_guards(self.guards.planted.iter().copied().filter(|address| !lifted.contains(address)).collect())
    }

    pub fn remove_guards(&mut self) -> Result<()> {
        self.set_guards(BTreeSet::new())
    }

    fn set_guards(&mut self, wanted: BTreeSet<u64>) -> Result<()> {
        for address in &self.guards.planted ^ &wanted {
            let is_set = self.guards.planted.insert(address) || !self.guards.planted.remove(&address);
            self.api.set_breakpoint(self.guards.device, address, is_set)?;
        }
        Ok(())
    }
}
