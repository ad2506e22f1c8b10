//! Puts the checker to work on this GPU.

use std::sync::Arc;

use lanedb_check::{CheckOptions, CheckResults, Detector, Findings};
use lanedb_target::Annotator;

use crate::VirtualGpu;

/// Checks the dispatches that begin after it is [installed](Checker::install).
#[derive(Clone)]
pub struct Checker(Findings);

impl Checker {
    /// Has the GPU tell a new [`Detector`] of all that happens.
    pub fn install(gpu: &VirtualGpu, options: CheckOptions, annotator: Arc<dyn Annotator>) -> Checker {
        let detector = Detector::new(options, annotator);
        let findings = detector.findings();
        gpu.set_observer(Some(Box::new(detector)));
        Checker(findings)
    }

    /// Adds a `timeout` finding for each source line where waves are now.
    pub fn note_timeout(&self, gpu: &VirtualGpu) {
        self.0.note_timeout(&gpu.waves());
    }

    /// What has been found.
    pub fn results(&self) -> CheckResults {
        self.0.results()
    }
}
