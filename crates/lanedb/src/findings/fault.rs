//! A fault of a program that runs with no checks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use lanedb_attribution::SourceAnnotator;
use lanedb_vgpu::{Fault, Supervisor};

use super::{FindingText, is_styled};
use crate::job;

/// Words a fault as a finding.
#[derive(Default)]
pub struct FaultReporter {
    annotator: SourceAnnotator,
    any_refused: AtomicBool,
    any_loaded: AtomicBool,
}

impl FaultReporter {
    /// Whether all the program's code was for other chips than the chosen one, so that no kernel could run.
    pub fn had_wrong_chip(&self) -> bool {
        self.any_refused.load(Relaxed) && !self.any_loaded.load(Relaxed)
    }
}

impl Supervisor for FaultReporter {
    fn code_offered(&self, is_loaded: bool) {
        let seen = if is_loaded { &self.any_loaded } else { &self.any_refused };
        seen.store(true, Relaxed);
    }

    fn faulted(&self, fault: &Fault) -> String {
        match fault.finding(&self.annotator) {
            Some(finding) => FindingText { finding: &finding, rank: job::rank(), styled: is_styled() }.to_string(),
            None => format!("lanedb: {fault}\n"),
        }
    }
}
