//! Warps as threads: their identities, and what has been said about each.

use std::collections::{BTreeMap, BTreeSet};

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::{Dim3, Dispatch, Error, Motion, Result, Resume, ThreadId, ThreadInfo, WavePosition};
use rustc_hash::FxHashMap;

use crate::api::{Grid, Slot, WarpState};
use crate::sass::LANES;

const EXITED: &str = "CUDA Warp that has exited";

/// The state of a warp's hit of the breakpoint at its program counter.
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
pub struct Progress {
    pub motion: Motion,
    pub lane: Option<Lane>,
    /// How many times the driver has moved the warp.
    pub bursts: u32,
    /// Whether the lane has run an instruction.
    pub has_begun: bool,
}

impl Progress {
    pub fn of(resume: Resume) -> Option<Progress> {
        let Resume { motion, lane, .. } = resume;
        (motion != Motion::Continue).then_some(Progress { motion, lane, bursts: 0, has_begun: false })
    }

    fn note_move(&mut self, before: &WarpState, now: &WarpState) {
        let has_lane_moved = |lane| now.pcs.get(lane as usize) != before.pcs.get(lane as usize);
        self.has_begun |= self.lane.map_or(now.pcs != before.pcs, has_lane_moved);
        if self.lane.is_some_and(|lane| !now.valid.contains(lane)) {
            (self.motion, self.lane) = (Motion::End, None);
        }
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
    /// Whether it is known not to wait at a barrier. One that waits looks as if it had passed.
    pub is_released: bool,
    pub is_held: bool,
    pub progress: Option<Progress>,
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
            is_released: false,
            is_held: false,
            progress: None,
        }
    }

    fn identity(&self) -> Identity {
        let reversed = |[x, y, z]: Dim3| [z, y, x];
        let WarpState { grid, block, first_thread, .. } = self.state;
        Identity { device: self.slot.device, grid, block: reversed(block), first_thread: reversed(first_thread) }
    }

    fn is_notable(&self) -> bool {
        self.is_held || self.progress.is_some() || self.hit == Hit::Due || self.state.exception != 0
    }

    /// Whether it only stands in for a warp that faulted and exited.
    pub fn has_exited(&self) -> bool {
        self.state.valid.is_empty()
    }

    pub fn is_same_as(&self, other: &Warp) -> bool {
        self.identity() == other.identity()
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
            offset: [0; 3],
            group: self.state.block,
            group_size: self.grid.block_size,
            wave: self.first_thread() / LANES as u32,
            wave_size: LANES as u32,
            is_cuda: true,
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
    all: BTreeMap<ThreadId, Warp>,
    /// The few of the thousands that stand out, so that serving one hit doesn't mean looking at every warp.
    notable: BTreeSet<ThreadId>,
    untested: BTreeSet<ThreadId>,
    last_id: u64,
}

impl Warps {
    pub fn get(&self, id: ThreadId) -> Result<&Warp> {
        self.all.get(&id).ok_or(Error::NoThread)
    }

    pub fn change(&mut self, id: ThreadId, change: impl FnOnce(&mut Warp)) -> Result<()> {
        let warp = self.all.get_mut(&id).ok_or(Error::NoThread)?;
        change(warp);
        for (index, belongs) in
            [(&mut self.notable, warp.is_notable()), (&mut self.untested, warp.hit == Hit::Untested)]
        {
            _ = if belongs { index.insert(id) } else { index.remove(&id) };
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = (ThreadId, &Warp)> {
        self.all.iter().map(|(&id, warp)| (id, warp))
    }

    pub fn ids(&self, accept: impl Fn(&Warp) -> bool) -> Vec<ThreadId> {
        self.iter().filter(|(_, warp)| accept(warp)).map(|(id, _)| id).collect()
    }

    /// Those that are held, have a motion, have a hit that is due or have faulted.
    pub fn notable(&self) -> impl Iterator<Item = (ThreadId, &Warp)> {
        self.notable.iter().filter_map(|id| Some((*id, self.all.get(id)?)))
    }

    pub fn find_notable(&self, accept: impl Fn(&Warp) -> bool) -> Option<ThreadId> {
        self.notable().find(|(_, warp)| accept(warp)).map(|(id, _)| id)
    }

    /// The grids that have a resident warp.
    pub fn dispatches(&self) -> Vec<Dispatch> {
        let grids: BTreeMap<_, _> = self
            .iter()
            .map(|(_, warp)| warp)
            .filter(|warp| !warp.has_exited())
            .map(|warp| ((warp.slot.device, warp.state.grid), warp))
            .collect();
        let dispatches = grids.into_iter().map(|((device, id), warp)| Dispatch {
            id,
            agent: device + 1,
            target_id: format!("CUDA Grid {device}:{id}"),
            kernel: warp.grid.entry,
            grid: warp.grid.size,
            block: warp.grid.block_size,
            shared_size: warp.grid.shared_size,
            private_size: 0,
            fence: "",
            descriptor: None,
            arguments: None,
        });
        dispatches.collect()
    }

    pub fn first_untested(&self) -> Option<ThreadId> {
        self.untested.first().copied()
    }

    fn new_id(&mut self) -> ThreadId {
        self.last_id += 1;
        ThreadId(self.last_id)
    }

    fn insert(&mut self, id: ThreadId, warp: Warp) {
        self.notable.extend(warp.is_notable().then_some(id));
        self.untested.extend((warp.hit == Hit::Untested).then_some(id));
        self.all.insert(id, warp);
    }

    pub fn add(&mut self, warp: Warp) {
        let id = self.new_id();
        self.insert(id, warp);
    }

    pub fn remove(&mut self, id: ThreadId) {
        self.all.remove(&id);
        self.notable.remove(&id);
        self.untested.remove(&id);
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
        self.notable.clear();
        self.untested.clear();
        resident.sort_by_cached_key(Warp::identity);
        for mut warp in resident {
            let id = ids.get(&warp.identity()).copied().unwrap_or_else(|| self.new_id());
            let before = ended.remove(&id);
            carry_over(before.as_ref(), &mut warp);
            if let Some(before) = before {
                (warp.is_held, warp.progress) = (before.is_held, before.progress);
                if let Some(progress) = &mut warp.progress {
                    progress.note_move(&before.state, &warp.state);
                }
            }
            self.insert(id, warp);
        }
        ended
    }
}
