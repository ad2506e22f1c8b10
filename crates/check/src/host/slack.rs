//! The host's stores just past a pinned or managed buffer. The rest of its last page is mapped, so they don't fault.
//!
//! That *slack* has the [pattern](super::pattern) too, and is looked at when the buffer is freed or the program exits.

use std::hash::BuildHasher;
use std::ops::Range;

use lanedb_machine::Address;
use lanedb_target::{Finding, FindingKind};
use rustc_hash::FxBuildHasher;

use super::footprint::PAGE;
use super::pattern::{Reader, UNWRITTEN_PAGE};
use crate::{Allocation, Bytes, Detector, MemoryKind};

impl Detector {
    /// The addresses of an allocation's slack, which must be filled from [`UNWRITTEN_PAGE`].
    pub fn slack_of(&self, allocation: &Allocation) -> Range<u64> {
        let has_any = self.checks_host() && matches!(allocation.kind, MemoryKind::Pinned | MemoryKind::Managed);
        allocation.end()..allocation.end().next_multiple_of(if has_any { PAGE } else { 1 })
    }

    /// Reports a store that has been made there.
    pub fn check_slack(&mut self, allocation: &Allocation, read: Reader<'_>) {
        let Range { start, end } = self.slack_of(allocation);
        let mut found = vec![0; (end - start) as usize];
        if found.is_empty() || !self.world.options.kernels.is_empty() || !read(start, &mut found) {
            return;
        }
        let pattern = &UNWRITTEN_PAGE[(start % PAGE) as usize..];
        let Some(offset) = found.iter().zip(pattern).position(|(found, kept)| found != kept) else { return };
        let (explainer, kind) = (self.world.explainer(), FindingKind::OutOfBounds);
        self.world.report_many((kind, FxBuildHasher.hash_one(&allocation.callers), 1), 1, false, || {
            let message = format!("the host has written {} past {}", Bytes(offset as u64), allocation.name(&explainer));
            let culprit = explainer.host_party("host's write".into(), &allocation.callers);
            let (address, buffer) =
                (Some(Address::global(start + offset as u64)), Some(explainer.buffer(allocation, None)));
            Finding { address, buffer, ..Finding::new(kind, message, culprit) }
        });
    }
}
