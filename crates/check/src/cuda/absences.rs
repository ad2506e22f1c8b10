//! Threads that are in the mask of a `_sync` call and never make it.
//!
//! They may have ended, which is allowed. It is a bug if they go on to a barrier, or to a later call of those that wait for them.

use lanedb_machine::LaneMask;
use lanedb_target::{Finding, FindingKind, Party, Signal};

use crate::run::{Group, RunFacts};
use crate::sites::SiteId;
use crate::tally::Failure;
use crate::world::World;
use crate::{WaveView, explain};

/// What is owed in one warp since its last barrier.
#[derive(Default)]
pub struct Absences {
    /// The lanes that have been waited for and have made no call since, and the first call that waited.
    awaited: LaneMask,
    call: Option<SiteId>,
    /// The lanes that have waited. They may have been waiting for a call on another path.
    waiters: LaneMask,
}

impl Absences {
    /// The lanes `present` make a call whose masks have the lanes `named`. Gives what was owed if that can't be paid now.
    pub fn meet(&mut self, site: SiteId, present: LaneMask, named: LaneMask) -> Option<Absences> {
        if self.awaited.0 & present.0 != 0 && self.waiters.0 & present.0 != 0 {
            return Some(std::mem::take(self));
        }
        let absent = named.0 & !present.0;
        self.awaited.0 &= !present.0;
        if self.awaited.is_empty() {
            self.call = Some(site);
        }
        self.awaited.0 |= absent & !self.waiters.0;
        self.waiters.0 = if absent == 0 { self.waiters.0 & !present.0 } else { self.waiters.0 | present.0 };
        None
    }
}

impl World {
    /// Reports the lanes that are owed, and have come to a barrier or to another call.
    pub fn report_absences(
        &self,
        owed: Absences,
        run: &RunFacts,
        group: &mut Group,
        wave: &WaveView<'_>,
    ) -> Option<Signal> {
        let (state, Absences { awaited, call, waiters }) = (&mut group.waves[wave.index], owed);
        let (absent, waiter) = (LaneMask(awaited.0 & wave.active_lanes.0).first()?, waiters.first()?);
        let site = &self.sites[call.filter(|_| self.looks_for_bugs(run))?];
        let key = (FindingKind::BarrierDivergence, site.stack.id, 1);
        self.report(Failure { key, lanes: waiters, counted: &mut state.counted, within_group: true }, || {
            let thread = run.dispatch.thread(wave.group, wave.index, waiter);
            let message = format!("the mask of a _sync function has lane {absent}, which goes on without calling it");
            Finding::new(
                FindingKind::BarrierDivergence,
                message,
                Party { action: "_sync call".into(), ..explain::party(site, thread) },
            )
        })
    }
}
