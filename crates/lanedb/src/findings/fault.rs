//! A fault of a program that runs with no checks.

use lanedb_attribution::SourceAnnotator;
use lanedb_vgpu::{Fault, Supervisor};

use super::{FindingText, is_styled};
use crate::job;

/// Words a fault as a finding.
#[derive(Default)]
pub struct FaultReporter(SourceAnnotator);

impl Supervisor for FaultReporter {
    fn faulted(&self, fault: &Fault) -> String {
        match fault.finding(&self.0) {
            Some(finding) => FindingText { finding: &finding, rank: job::rank(), styled: is_styled() }.to_string(),
            None => format!("lanedb: {fault}\n"),
        }
    }
}
