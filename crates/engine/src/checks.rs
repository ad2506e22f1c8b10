//! Having a GPU stop at the bugs of its kernels, and at the births of NaNs.

use lanedb_target::{Checks, Signal};
use nix::libc;

use crate::process::ThreadKey;
use crate::{Breakpoint, Debugger, Hit, HitDetail};

impl Debugger {
    /// Whether a GPU that can is to stop at races, uninitialized reads and the other findings of `lanedb check`.
    pub fn checks_bugs(&self) -> bool {
        self.checks_bugs
    }

    /// Sets [`checks_bugs`](Debugger::checks_bugs). What kernels did before is not known to the checks.
    pub fn set_checks_bugs(&mut self, on: bool) {
        self.checks_bugs = on;
        self.sync_checks();
    }

    pub(crate) fn sync_checks(&mut self) {
        let checks = Checks { bugs: self.checks_bugs, nan: self.nan_catchpoints().next().is_some() };
        let Some(process) = &mut self.process else { return };
        for id in process.target_ids() {
            process.target_mut(id).set_checks(checks);
        }
    }

    /// The hits that a wave's signal stands for, if it is the birth of a NaN that was to be caught.
    pub(crate) fn nan_hits(&self, thread: ThreadKey, signal: &Signal) -> Option<Vec<Hit>> {
        let explanation = signal.explanation.as_ref().filter(|_| signal.number == libc::SIGFPE && !thread.is_host())?;
        self.nan_catchpoints().next()?;
        let hit = |catchpoint| self.test(catchpoint, thread, signal.lanes, None, HitDetail::Event(explanation.clone()));
        Some(self.nan_catchpoints().filter_map(|catchpoint| hit(catchpoint).ok()?).collect())
    }

    fn nan_catchpoints(&self) -> impl Iterator<Item = &Breakpoint> {
        self.breakpoints().filter(|breakpoint| breakpoint.enabled && breakpoint.kind.catches_nans())
    }
}
