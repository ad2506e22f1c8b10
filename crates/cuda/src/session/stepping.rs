//! Moving one warp while the rest of the GPU stands still.
//!
//! A burst is one call of the driver that moves warps. It costs the same for one instruction or a thousand. A short motion goes by stretches of
//! straight code and single instructions, and a long one from guard to guard.

use lanedb_target::{Motion, Result, StopReason, ThreadId};

use super::Session;
use super::guards::Obstacle;
use crate::api::{Code, Failure};
use crate::sass::INSTRUCTION_SIZE;
use crate::warps::{Hit, Progress, Warp};
use lanedb_sass::Flow;

impl Warp {
    /// Whether the lane that its motion follows is active.
    fn is_following(&self) -> bool {
        let lane = self.progress.as_ref().and_then(|progress| progress.lane);
        lane.is_none_or(|lane| self.state.active.contains(lane))
    }

    fn has_arrived(&self) -> bool {
        let pc = self.state.pc();
        let progress = self.progress.as_ref().filter(|progress| progress.has_begun && self.is_following());
        progress.is_some_and(|progress| match &progress.motion {
            Motion::Instruction => true,
            Motion::Range(range) => !range.contains(&pc),
            Motion::To(address) => pc == *address,
            Motion::Continue | Motion::Barrier | Motion::End => false,
        })
    }

    /// Where a burst may take it through any code. With no end in view that is its kernel's entry, which it won't see again.
    fn distant_target(&self) -> Option<u64> {
        let target = match self.progress.as_ref()?.motion {
            Motion::To(address) => address,
            Motion::End => self.grid.entry,
            _ => return None,
        };
        Some(target).filter(|&target| target != self.state.pc())
    }

    /// The address that a burst from here must not go beyond.
    fn limit(&self) -> u64 {
        let pc = self.state.pc();
        match self.progress.as_ref().filter(|_| self.is_following()).map(|progress| &progress.motion) {
            Some(Motion::Range(range)) if range.contains(&pc) => range.end,
            Some(Motion::Instruction | Motion::Range(_)) => pc + INSTRUCTION_SIZE,
            Some(&Motion::To(address)) if address > pc => address,
            _ => u64::MAX,
        }
    }
}

impl Session {
    fn has_arrived(&self, warp: &Warp) -> bool {
        warp.has_arrived() && self.barrier_behind(warp).is_none() && !self.is_assertion(warp.state.pc())
    }

    /// Whether the warp has something to report where it stands.
    pub fn has_news(&self, id: ThreadId) -> bool {
        self.warps.get(id).is_ok_and(|warp| self.has_arrived(warp) || matches!(warp.hit, Hit::Untested | Hit::Due))
    }

    /// Reports where the warp stands, or moves it one burst. Tells whether it could.
    pub fn travel(&mut self, id: ThreadId) -> Result<bool> {
        if self.has_arrived(self.warps.get(id)?) {
            return self.report(id, StopReason::Arrived);
        }
        if self.warps.get(id)?.hit == Hit::Untested && self.test_filter(id) != Hit::Due {
            return Ok(true);
        }
        if self.test_place(id)? == Hit::Due {
            return self.report_hit(id);
        }
        let warp = self.warps.get(id)?.clone();
        if let Some(barrier) = self.barrier_of(&warp) {
            return self.approach_barrier(id, barrier);
        }
        self.burst(|session| session.move_alone(&warp))?;
        self.count_bursts(id, 1);
        // It may have jumped to just after a barrier, but it hasn't run one.
        if self.warps.change(id, |warp| warp.is_released = true).is_ok() {
            self.notice_breakpoint(id)?;
        }
        Ok(true)
    }

    /// Has the driver move some warps, and reads where they are now.
    pub fn burst(&mut self, run: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
        self.set_destination(None)?;
        self.forget_stale_hits();
        run(self)?;
        self.refresh(false)
    }

    pub fn count_bursts(&mut self, id: ThreadId, bursts: u32) {
        let count = |progress: &mut Progress| progress.bursts = progress.bursts.saturating_add(bursts);
        // The burst may have been its last.
        _ = self.warps.change(id, |warp| warp.progress.iter_mut().for_each(count));
    }

    fn move_alone(&mut self, warp: &Warp) -> Result<()> {
        let pc = warp.state.pc();
        if let Some(target) = warp.distant_target().filter(|&target| self.cubins.code_at(target).is_some()) {
            self.survey(warp)?;
            if let obstacle @ (Obstacle::Open | Obstacle::Looping(_)) = self.obstacle(warp) {
                return self.run_guardd(obstacle, std::slice::from_ref(warp), &[], target);
            }
        }
        let straight = self.cubins.flow_from(pc).take_while(|&flow| flow == Flow::Straight).count() as u64;
        let end = warp.limit().min(pc + straight * INSTRUCTION_SIZE);
        if end <= pc + INSTRUCTION_SIZE {
            return self.step(warp);
        }
        self.lift_guards(&[pc, end])?;
        self.trap_sites.insert(end);
        match self.api.run_to(warp.slot, 1 << warp.slot.warp, end) {
            Err(Failure { code: Code::CANNOT_RESUME_WARPS, .. }) => self.step(warp),
            outcome => Ok(outcome?),
        }
    }

    /// Runs one instruction of the warp's active lanes.
    pub fn step(&mut self, warp: &Warp) -> Result<()> {
        // The driver runs a call of its own code, such as `printf`, to a breakpoint after it.
        let pc = warp.state.pc();
        self.trap_sites.extend((self.cubins.flow_at(pc) != Some(Flow::Trap)).then_some(pc + INSTRUCTION_SIZE));
        Ok(self.api.step(warp.slot, warp.state.active.first().unwrap_or(0))?)
    }
}
