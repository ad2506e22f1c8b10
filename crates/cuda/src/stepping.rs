//! Moving one warp while the rest of the GPU stands still.
//!
//! Each call of the driver costs the same, for one instruction or a thousand. But one that runs a warp to an address
//! can't be interrupted, so a leg is either straight code, whose end is certain to be reached, or one instruction.

use lanedb_machine::LaneMask;
use lanedb_target::{Motion, Result, StopReason, ThreadId};

use crate::api::{Code, Failure, Slot};
use crate::sass::{Flow, INSTRUCTION_SIZE};
use crate::session::Session;
use crate::warps::{Hit, Warp};

impl Warp {
    /// Whether the lane that its journey follows is active.
    fn is_following(&self) -> bool {
        let lane = self.journey.as_ref().and_then(|journey| journey.lane);
        lane.is_none_or(|lane| self.state.active.contains(lane))
    }

    fn has_arrived(&self) -> bool {
        let pc = self.state.pc();
        let journey = self.journey.as_ref().filter(|journey| journey.has_begun && self.is_following());
        journey.is_some_and(|journey| match &journey.motion {
            Motion::Instruction => true,
            Motion::Range(range) => !range.contains(&pc),
            Motion::To(address) => pc == *address,
            Motion::Continue | Motion::Barrier | Motion::End => false,
        })
    }

    /// The address that a leg from here must not go beyond.
    fn limit(&self) -> u64 {
        let pc = self.state.pc();
        match self.journey.as_ref().filter(|_| self.is_following()).map(|journey| &journey.motion) {
            Some(Motion::Range(range)) if range.contains(&pc) => range.end,
            Some(Motion::Instruction | Motion::Range(_)) => pc + INSTRUCTION_SIZE,
            Some(&Motion::To(address)) if address > pc => address,
            _ => u64::MAX,
        }
    }
}

impl Session {
    /// Whether the warp has something to report where it stands.
    pub fn has_news(&self, id: ThreadId) -> bool {
        self.warps.get(id).is_ok_and(|warp| warp.has_arrived() || matches!(warp.hit, Hit::Untested | Hit::Due))
    }

    /// Reports where the warp stands, or moves it one leg.
    pub fn travel(&mut self, id: ThreadId) -> Result<bool> {
        let warp = self.warps.get(id)?;
        match warp.hit {
            _ if warp.awaits_block => self.go_one_leg(id)?,
            _ if warp.has_arrived() && !self.is_assertion(warp.state.pc()) => {
                _ = self.report(id, StopReason::Arrived)?
            }
            Hit::Untested => _ = self.test_filter(id),
            Hit::Due => _ = self.report_hit(id)?,
            Hit::None | Hit::Settled => self.go_one_leg(id)?,
        }
        Ok(true)
    }

    fn go_one_leg(&mut self, id: ThreadId) -> Result<()> {
        self.set_destination(None)?;
        self.forget_stale_hits();
        let before = self.warps.get(id)?.clone();
        let block = self.warps.all.iter().filter(|(_, warp)| warp.is_in_block_of(&before));
        let (block, slots): (Vec<ThreadId>, Vec<u32>) = block.map(|(&id, warp)| (id, warp.slot.warp)).unzip();
        if self.is_at_barrier(before.state.pc()) {
            // To know whether the block's other warps have hits to lose.
            block.iter().for_each(|&mate| _ = self.test_filter(mate));
        }
        let moved = if before.awaits_block {
            let whole_block = slots.into_iter().collect::<LaneMask>().0;
            self.trap_sites.insert(before.state.pc());
            self.api.run_to(before.slot, whole_block, before.state.pc()).map(|()| whole_block)?
        } else {
            self.move_warp(&before)?
        };
        let Slot { device, sm, .. } = before.slot;
        let lost = self.refresh(|slot| slot.device == device && slot.sm == sm && moved >> slot.warp & 1 != 0)?;
        if lost > 0 {
            self.warn(format!(
                "To reach the barrier, {lost} of the block's warps passed a breakpoint without stopping."
            ));
        }
        self.note_leg(id, &before);
        Ok(())
    }

    /// Whether the driver, in bringing the warp's block to a barrier, was cut short by a breakpoint on the way.
    fn is_cut_short(&self, warp: &Warp) -> bool {
        let pc = warp.state.pc();
        let is_behind = |mate: &Warp| mate.is_in_block_of(warp) && mate.state.is_broken && mate.state.pc() != pc;
        let is_past_barrier = self.cubins.flow_from(pc.wrapping_sub(INSTRUCTION_SIZE)).next() == Some(Flow::Barrier);
        is_past_barrier && !warp.state.is_broken && self.warps.find(is_behind).is_some()
    }

    /// Whether the warp is about to wait for others, or may be waiting.
    fn is_at_barrier(&self, pc: u64) -> bool {
        let flow = |address| self.cubins.flow_from(address).next();
        [flow(pc), flow(pc.wrapping_sub(INSTRUCTION_SIZE))].contains(&Some(Flow::Barrier))
    }

    /// Gives the warps of its multiprocessor that moved.
    fn move_warp(&mut self, warp: &Warp) -> Result<u64> {
        let pc = warp.state.pc();
        let straight = self.cubins.flow_from(pc).take_while(|&flow| flow == Flow::Straight).count() as u64;
        let end = warp.limit().min(pc + straight * INSTRUCTION_SIZE);
        if end > pc + INSTRUCTION_SIZE && !self.is_at_barrier(pc) {
            self.trap_sites.insert(end);
            match self.api.run_to(warp.slot, 1 << warp.slot.warp, end) {
                Err(Failure { code: Code::CANNOT_RESUME_WARPS, .. }) => {}
                outcome => return Ok(outcome.map(|()| 1 << warp.slot.warp)?),
            }
        }
        Ok(self.api.step(warp.slot, warp.state.active.first().unwrap_or(0))?)
    }

    fn note_leg(&mut self, id: ThreadId, before: &Warp) {
        let is_planted = self.warps.get(id).is_ok_and(|warp| self.is_planted(warp.state.pc()));
        let awaits_block = self.warps.get(id).is_ok_and(|warp| self.is_cut_short(warp));
        let Some(warp) = self.warps.all.get_mut(&id) else { return };
        warp.awaits_block = awaits_block;
        let has_moved = warp.state.pcs != before.state.pcs;
        if has_moved {
            // A step onto a breakpoint doesn't trap, and a leg ends with a trap where there is none.
            warp.hit = if is_planted { Hit::Untested } else { Hit::None };
        }
        if let Some(journey) = &mut warp.journey {
            journey.legs = journey.legs.saturating_add(1);
            let has_lane_moved = |lane| warp.state.pcs.get(lane as usize) != before.state.pcs.get(lane as usize);
            journey.has_begun |= journey.lane.map_or(has_moved, has_lane_moved);
            if journey.lane.is_some_and(|lane| !warp.state.valid.contains(lane)) {
                (journey.motion, journey.lane) = (Motion::End, None);
            }
        }
    }
}
