//! The host's mistakes with addresses: a copy that leaves its buffer in ordinary memory, and an access of the host's own
//! to memory that only the GPU has.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::Address;
use lanedb_target::{Finding, FindingKind, HostScope};
use rustc_hash::FxBuildHasher;

use crate::explain::Spot;
use crate::{Allocation, Bytes, Detector, FailedCall, Freed, HostBuffer, MemoryKind, Misuse, Variable};

/// What is wrong with a use of a block that is freed or too short, and where its usable bytes end.
fn misuse_of(bytes: Range<u64>, allocated: Vec<u64>, freed: Option<Vec<u64>>) -> (Misuse, u64) {
    let (address, size, kind, label) = (bytes.start, bytes.end - bytes.start, MemoryKind::Ordinary, Default::default());
    let allocation =
        Arc::new(Allocation { id: 0, address, size, kind, agent: 0, callers: allocated, read_only: 0, label });
    match freed {
        Some(callers) => (Misuse::Freed(Freed { allocation, callers }), 0),
        None => (Misuse::Outside(allocation), address + size),
    }
}

impl Detector {
    /// A copy is about to read or write `bytes` of ordinary memory. Gives how many of the first are its buffer's.
    pub fn use_host_buffer(&mut self, bytes: Range<u64>, writes: bool, buffer: HostBuffer, callers: Vec<u64>) -> u64 {
        let (start, size) = (bytes.start, bytes.end - bytes.start);
        let found = match buffer {
            HostBuffer::Block { bytes, allocated, freed } => Some(misuse_of(bytes, allocated, freed)),
            HostBuffer::Variable(scope) => self.overrun_variable(scope, &bytes),
        };
        let Some((misuse, end)) = found else { return size };
        let wrong = if matches!(misuse, Misuse::Freed(_)) { "was freed" } else { "is too short" };
        let side = if writes { "destination" } else { "source" };
        let message = format!("the {side} of a copy of {} {wrong}", Bytes(size));
        let (function, memory) = ("copy".into(), Some((bytes, misuse)));
        self.call_failed(FailedCall { function, message, memory, excusable_by: None, callers });
        end.saturating_sub(start)
    }

    fn overrun_variable(&self, scope: HostScope, bytes: &Range<u64>) -> Option<(Misuse, u64)> {
        let found = self.world.sites.annotator().host_variable(self.world.pid, scope, bytes.start);
        let (end, variable) = found.map(|it| (it.end(), it)).filter(|(end, _)| *end < bytes.end)?;
        Some((
            Misuse::OutsideVariable(variable.name, Variable { address: variable.address.offset, size: variable.size }),
            end,
        ))
    }

    /// The host's own instruction has faulted at one of the GPU's addresses. `misuse` says what is there.
    pub fn host_faulted(&mut self, address: u64, writes: bool, misuse: &Misuse, callers: &[u64]) {
        if !self.world.options.bugs {
            return;
        }
        let (explainer, action) = (self.world.explainer(), if writes { "host's write" } else { "host's read" });
        let (kind, place, buffer) = match misuse {
            Misuse::Outside(allocation) | Misuse::ReadOnly(allocation) if allocation.holds(address, 1) => {
                let place = explainer.spot(Spot { address: Address::global(address), allocation: Some(allocation) });
                let place = format!("{place}, which are device memory: copy them, or use pinned or managed memory");
                (FindingKind::InvalidAddress, place, Some(explainer.buffer(allocation, None)))
            }
            _ => {
                let (kind, buffer) = match misuse {
                    Misuse::Outside(near) => (FindingKind::OutOfBounds, Some(explainer.buffer(near, None))),
                    Misuse::Freed(it) => {
                        (FindingKind::UseAfterFree, Some(explainer.buffer(&it.allocation, Some(&it.callers))))
                    }
                    _ => (FindingKind::InvalidAddress, None),
                };
                (kind, misuse.describe(address, 1, &explainer), buffer)
            }
        };
        let finding =
            Finding::new(kind, format!("the {action}, {place}"), explainer.host_party(action.into(), callers));
        let finding = Finding { address: Some(Address::global(address)), buffer, ..finding };
        self.world.report_many((kind, FxBuildHasher.hash_one(callers), 0), 1, false, || finding);
    }
}
