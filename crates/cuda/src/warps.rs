//! Warps as threads: their identities, and what has been said about each.

use std::collections::BTreeMap;

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::{Dim3, Error, Motion, Result, Resume, ThreadId, ThreadInfo, WavePosition};
use rustc_hash::FxHashMap;

use crate::api::{Grid, LANES, Slot, WarpState};

const EXITED: &str = "CUDA Warp that has exited";

/// How a warp stands with the breakpoint at its program counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hit {
    None,
    /// It has hit it, and the filter has yet to be tested.
    Untested,
    /// The filter may hold, and the engine has yet to hear of it.
    Due,
    /// It has been reported, or the filter was false.
    Settled,
}

/// A motion in progress.
#[derive(Clone, Debug)]
pub struct Journey {
    pub motion: Motion,
    pub lane: Option<Lane>,
    /// How many times the driver has moved the warp.
    pub legs: u32,
    /// Whether the lane has run an instruction.
    pub has_begun: bool,
}

impl Journey {
    pub fn of(resume: Resume) -> Option<Journey> {
        let Resume { motion, lane, .. } = resume;
        (motion != Motion::Continue).then_some(Journey { motion, lane, legs: 0, has_begun: false })
    }
}

#[derive(Clone, Debug)]
pub struct Warp {
    pub slot: Slot,
    pub grid: Grid,
    pub state: WarpState,
    pub hit: Hit,
    /// Whether it has trapped where it stands. The hardware forgets that as soon as any warp is stepped.
    pub has_trapped: bool,
    /// Whether it waits at a barrier that others of its block have yet to reach.
    pub awaits_block: bool,
    pub is_held: bool,
    pub journey: Option<Journey>,
}

/// What stays the same while a warp lives, though the driver may move it to another slot. It sorts in grid order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Identity {
    device: u32,
    grid: u64,
    block: Dim3,
    first_thread: Dim3,
}

impl Warp {
    pub fn new(slot: Slot, grid: Grid, state: WarpState) -> Warp {
        Warp {
            slot,
            grid,
            state,
            hit: Hit::None,
            has_trapped: false,
            awaits_block: false,
            is_held: false,
            journey: None,
        }
    }

    fn identity(&self) -> Identity {
        let reversed = |[x, y, z]: Dim3| [z, y, x];
        let WarpState { grid, block, first_thread, .. } = self.state;
        Identity { device: self.slot.device, grid, block: reversed(block), first_thread: reversed(first_thread) }
    }

    /// Whether it only stands in for a warp that faulted and exited.
    pub fn has_exited(&self) -> bool {
        self.state.valid.is_empty()
    }

    pub fn is_in_block_of(&self, other: &Warp) -> bool {
        let block = |warp: &Warp| (warp.slot.device, warp.state.grid, warp.state.block);
        block(self) == block(other)
    }

    /// Where it is, and with which lanes.
    pub fn place(&self) -> (u64, LaneMask) {
        (self.state.pc(), self.state.active)
    }

    /// The number of lane 0's thread in its block.
    fn first_thread(&self) -> u32 {
        let ([x, y, z], [width, height, _]) = (self.state.first_thread, self.grid.block_size);
        x + width * (y + height * z)
    }

    pub fn position(&self) -> WavePosition {
        WavePosition {
            agent: self.slot.device + 1,
            queue: 1,
            dispatch: self.state.grid,
            kernel: self.grid.entry,
            grid: self.grid.size,
            block: self.grid.block_size,
            group: self.state.block,
            group_size: self.grid.block_size,
            wave: self.first_thread() / LANES as u32,
            wave_size: LANES as u32,
        }
    }

    /// Its device, grid and block, as its own name and its lanes' have them.
    fn label(&self) -> String {
        let [x, y, z] = self.state.block;
        format!("{}:{} ({x},{y},{z})", self.slot.device, self.state.grid)
    }

    pub fn info(&self) -> ThreadInfo {
        if self.has_exited() {
            return ThreadInfo { target_id: EXITED.into(), name: None, used_lanes: 1, position: None };
        }
        let position = self.position();
        let threads: u32 = self.grid.block_size.iter().product();
        ThreadInfo {
            target_id: format!("CUDA Warp {}/{}", self.label(), position.wave),
            name: None,
            used_lanes: threads.saturating_sub(self.first_thread()).min(LANES as u32),
            position: Some(position),
        }
    }

    pub fn lane_id(&self, lane: Lane) -> String {
        if self.has_exited() {
            return EXITED.into();
        }
        let [x, y, z] = self.position().work_item(lane);
        format!("CUDA Lane {}[{x},{y},{z}]", self.label())
    }
}

/// The warps that were resident when the GPUs last stopped.
#[derive(Default)]
pub struct Warps {
    pub all: BTreeMap<ThreadId, Warp>,
    last_id: u64,
}

impl Warps {
    pub fn get(&self, id: ThreadId) -> Result<&Warp> {
        self.all.get(&id).ok_or(Error::NoThread)
    }

    pub fn get_mut(&mut self, id: ThreadId) -> Result<&mut Warp> {
        self.all.get_mut(&id).ok_or(Error::NoThread)
    }

    pub fn find(&self, accept: impl Fn(&Warp) -> bool) -> Option<ThreadId> {
        self.all.iter().find(|(_, warp)| accept(warp)).map(|(&id, _)| id)
    }

    pub fn add(&mut self, warp: Warp) {
        self.last_id += 1;
        self.all.insert(ThreadId(self.last_id), warp);
    }

    /// Replaces the warps with those now resident, and gives the ones that have ended. `carry_over` updates each
    /// from what it was before, if anything.
    pub fn replace(
        &mut self,
        mut resident: Vec<Warp>,
        mut carry_over: impl FnMut(Option<&Warp>, &mut Warp),
    ) -> BTreeMap<ThreadId, Warp> {
        let ids: FxHashMap<Identity, ThreadId> = self.all.iter().map(|(&id, warp)| (warp.identity(), id)).collect();
        let mut ended = std::mem::take(&mut self.all);
        resident.sort_by_cached_key(Warp::identity);
        for mut warp in resident {
            let id = ids.get(&warp.identity()).copied().unwrap_or_else(|| {
                self.last_id += 1;
                ThreadId(self.last_id)
            });
            let before = ended.remove(&id);
            carry_over(before.as_ref(), &mut warp);
            if let Some(before) = before {
                (warp.is_held, warp.journey) = (before.is_held, before.journey);
            }
            self.all.insert(id, warp);
        }
        ended
    }
}
