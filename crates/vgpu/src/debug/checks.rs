//! The checks, and the source lines of faults, under a debugger.

use std::sync::Arc;

use lanedb_target::{Annotator, Checks, Event, StopReason};

use crate::schedule::State;
use crate::{CheckOptions, Checker, VirtualGpu};

/// What the debugger has asked for.
#[derive(Default)]
pub(super) struct Checking {
    checks: Checks,
    pub annotator: Option<Arc<dyn Annotator>>,
}

impl Checking {
    pub fn set(&mut self, gpu: &VirtualGpu, checks: Checks) {
        let Some(annotator) = self.annotator.clone() else { return };
        if std::mem::replace(&mut self.checks, checks) == checks {
            return;
        }
        let Checks { bugs, nan } = checks;
        if bugs || nan {
            Checker::install(gpu, CheckOptions { bugs, nan, interactive: true, ..Default::default() }, annotator);
        } else {
            gpu.set_observer(None);
        }
    }

    /// Words a fault as `lanedb check` does.
    pub fn explain(&self, state: &State, event: &mut Event) -> Option<()> {
        let Event::Stopped { thread, reason: StopReason::Signal(signal) } = event else { return None };
        let (group, index) = state.find(*thread)?;
        let fault = group.slots[index].control.fault.as_ref().filter(|fault| fault.cause.is_bad_address())?;
        let finding = fault.finding(self.annotator.as_deref()?)?;
        // A script has long gone on, so its stack no longer shows the launch.
        let launch =
            finding.launch_of(&finding.culprit).map(|launch| launch.launch_site()).filter(|site| site.contains(".py:"));
        let launched = launch.map(|site| format!(" The kernel was launched at {site}."));
        signal.explanation = Some(format!("{finding}.{}", launched.unwrap_or_default()));
        Some(())
    }
}
