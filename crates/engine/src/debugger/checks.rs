//! Having a GPU stop at the bugs of its kernels, and where NaNs are made.

use lanedb_target::{Checks, Signal};
use nix::libc;

use super::Debugger;
use crate::breakpoint::{Breakpoint, Hit, HitDetail};
use crate::ids::ThreadKey;

impl Debugger {
    /// Whether a GPU that can is to stop at races, uninitialized reads and the other findings of `lanedb check`.
    pub fn checks_bugs(&self) -> bool {
        self.checks_bugs
    }

    /// Sets [`checks_bugs`](Debugger::checks_bugs). What kernels did before is not known to the checks.
    pub fn set_checks_bugs(&mut self, on: bool) {
        self.checks_bugs = on;
        self.in_each_inferior(Debugger::sync_checks);
    }

    pub(crate) fn sync_checks(&mut self) {
        let checks = Checks { bugs: self.checks_bugs, nan: self.nan_catchpoints().next().is_some() };
        let Some(process) = self.inferiors.process_mut() else { return };
        for id in process.target_ids() {
            process.live_mut(id).into_iter().for_each(|target| target.set_checks(checks));
        }
    }

    /// The hits that a wave's signal stands for, if it is for a new NaN that was to be caught.
    pub(crate) fn nan_hits(&mut self, thread: ThreadKey, signal: &Signal) -> Option<Vec<Hit>> {
        let explanation = signal.explanation.as_ref().filter(|_| signal.number == libc::SIGFPE && !thread.is_host())?;
        let detail = HitDetail::Event(explanation.clone());
        let hit = |catchpoint| (Hit::new(catchpoint, signal.lanes, detail.clone()), None);
        let hits: Vec<_> = self.nan_catchpoints().map(hit).collect();
        (!hits.is_empty()).then(|| self.test_conditions(thread, hits).unwrap_or_default())
    }

    fn nan_catchpoints(&self) -> impl Iterator<Item = &Breakpoint> {
        self.breakpoints().filter(|breakpoint| breakpoint.enabled && breakpoint.kind.catches_nans())
    }
}
