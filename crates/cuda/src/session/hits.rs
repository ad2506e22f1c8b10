//! Deciding what a warp that stands at a breakpoint has to report.

use lanedb_target::{Focus, Result, Signal, StopReason, ThreadId};
use nix::libc::SIGTRAP;

use super::Session;
use super::faults;
use crate::warps::Hit;

/// How many warps' filters are tested before the engine gets a turn, in which it may see Ctrl-C.
const FILTERS_A_TURN: usize = 256;

impl Session {
    /// Tests the filters of some warps, up to the first that holds. Tells whether none is left.
    pub fn test_filters(&mut self) -> bool {
        for _ in 0..FILTERS_A_TURN {
            let Some(id) = self.warps.first_untested() else { return true };
            if self.test_filter(id) == Hit::Due {
                break;
            }
        }
        false
    }

    /// Decides an untested hit, and gives its new state.
    pub fn test_filter(&mut self, id: ThreadId) -> Hit {
        let Ok(warp) = self.warps.get(id) else { return Hit::None };
        let pc = warp.state.pc();
        let is_due = || match self.breakpoints.get(&pc) {
            _ if self.is_assertion(pc) => true,
            Some(filter) => filter.as_ref().is_none_or(|filter| self.may_hold(filter, id, warp)),
            None => !self.trap_sites.contains(&pc),
        };
        let hit = match warp.hit {
            Hit::Untested if is_due() => Hit::Due,
            Hit::Untested => Hit::Settled,
            hit => hit,
        };
        _ = self.warps.change(id, |warp| warp.hit = hit);
        hit
    }

    /// Likewise for a warp that is about to be moved, which may have stopped at a breakpoint just short of trapping.
    pub fn test_place(&mut self, id: ThreadId) -> Result<Hit> {
        self.notice_breakpoint(id)?;
        Ok(self.test_filter(id))
    }

    pub fn notice_breakpoint(&mut self, id: ThreadId) -> Result<()> {
        let warp = self.warps.get(id)?;
        if warp.hit == Hit::None && self.is_planted(warp.state.pc()) && self.barrier_behind(warp).is_none() {
            self.warps.change(id, |warp| warp.hit = Hit::Untested)?;
        }
        Ok(())
    }

    /// Forgets the hit of a warp that is about to move, if its breakpoint has been removed.
    pub fn forget_stale_hits(&mut self) {
        for id in self.warps.ids(|warp| warp.hit == Hit::Settled && !self.is_planted(warp.state.pc())) {
            _ = self.warps.change(id, |warp| warp.hit = Hit::None);
        }
    }

    /// Reports a hit that is due, unless its breakpoint has gone meanwhile.
    pub fn report_hit(&mut self, id: ThreadId) -> Result<bool> {
        let (pc, lanes) = self.warps.get(id)?.place();
        if self.is_assertion(pc) {
            let text = self.asserted_text(Focus { thread: id, lane: lanes.first().unwrap_or(0) });
            self.report(id, StopReason::Signal(faults::assertion(lanes, text)))
        } else if self.breakpoints.contains_key(&pc) {
            self.report(id, StopReason::Breakpoint)
        } else if self.trap_sites.contains(&pc) {
            self.warps.change(id, |warp| warp.hit = Hit::Settled)?;
            Ok(true)
        } else {
            let explanation = Some("The kernel ran a trap instruction.".into());
            self.report(id, StopReason::Signal(Signal { number: SIGTRAP, lanes, explanation }))
        }
    }
}
