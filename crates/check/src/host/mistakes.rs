//! The host's mistakes that are no races: failed calls, leaks, and copies of what nothing wrote.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use lanedb_machine::Address;
use lanedb_target::{Buffer, Finding, FindingKind, Party};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::explain::{Explainer, Spot};
use crate::tally::Key;
use crate::{Allocation, Bytes, Detector, FailedCall, HostCall, MemoryKind, Misuse};

/// The most that the members of a struct ordinarily need to be aligned to.
const LARGEST_ALIGNMENT: u64 = 16;

/// The failed calls whose threads may yet ask for their errors.
pub type Unasked = Vec<(u64, Key, Finding)>;

impl Explainer<'_> {
    pub(super) fn host_party(&self, action: String, callers: &[u64]) -> Party {
        Party { action, thread: None, trace: self.call(callers).unwrap_or_default().into() }
    }

    fn failed_call(&self, call: &FailedCall) -> Finding {
        let (mut message, mut buffer) = (call.message.clone(), None);
        if let Some((bytes, misuse)) = &call.memory {
            let (address, size) = (bytes.start, bytes.end - bytes.start);
            match misuse {
                Misuse::Outside(allocation) => {
                    let spot = Spot { address: Address::global(address), allocation: Some(allocation) };
                    let is_inside = allocation.holds(address, size);
                    let place = if is_inside { self.spot(spot) } else { misuse.describe(address, size, self) };
                    message += &format!("; it is {place}");
                    buffer = Some(self.buffer(allocation, None));
                }
                Misuse::Freed(freed) => {
                    message += &format!("; it is {}", misuse.describe(address, size, self));
                    buffer = Some(self.buffer(&freed.allocation, Some(&freed.callers)));
                }
                Misuse::OutsideVariable(..) => message += &format!("; it is {}", misuse.describe(address, size, self)),
                _ => {}
            }
        }
        if call.excusable_by.is_some() {
            message += "; the program never asks for the error";
        }
        let address = call.memory.as_ref().map(|(bytes, _)| Address::global(bytes.start));
        let culprit = self.host_party(call.function.clone(), &call.callers);
        Finding { address, buffer, ..Finding::new(FindingKind::ApiError, message, culprit) }
    }
}

impl Detector {
    /// A call of the runtime has failed by the program's fault.
    pub fn call_failed(&mut self, call: FailedCall) {
        let world = &mut self.world;
        if !world.options.bugs || !world.options.kernels.is_empty() {
            return;
        }
        let key = (FindingKind::ApiError, FxBuildHasher.hash_one(&call.callers), 0);
        let Some(thread) = call.excusable_by else {
            return world.report_many(key, 1, false, || world.explainer().failed_call(&call));
        };
        match world.host.unasked.iter_mut().find(|(other, known, _)| (*other, *known) == (thread, key)) {
            Some((.., finding)) => finding.count += 1,
            None => {
                let finding = world.explainer().failed_call(&call);
                world.host.unasked.push((thread, key, finding));
            }
        }
    }

    /// A thread has been told its last error.
    pub fn asked_for_error(&mut self, thread: u64) {
        self.world.host.unasked.retain(|&(other, ..)| other != thread);
    }

    /// The program has reset a device.
    pub fn device_was_reset(&mut self, agent: u32) {
        let blocks = self.buffers.allocations().filter(|it| (it.kind, it.agent) == (MemoryKind::Block, agent));
        self.world.host.reset_blocks.extend(blocks.map(|block| block.id));
    }

    /// The code in this allocation is about to go, and with it the lines at which it allocated blocks.
    pub(crate) fn remember_block_sites(&mut self, code: &Allocation) {
        let is_its = |it: &&Allocation| it.callers.first().is_some_and(|caller| code.range().contains(caller));
        for block in self.buffers.allocations().filter(is_its) {
            if !self.world.host.block_sites.contains_key(&block.callers) {
                let trace = self.world.explainer().call(&block.callers).unwrap_or_default();
                self.world.host.block_sites.insert(block.callers.clone(), trace);
            }
        }
    }

    /// The program exits, and has run its destructors.
    pub fn exiting(&mut self) {
        self.report_unasked();
        if self.world.options.leaks {
            self.report_leaks();
        }
    }

    pub(crate) fn report_unasked(&mut self) {
        for (_, key, finding) in std::mem::take(&mut self.world.host.unasked) {
            self.world.report_many(key, finding.count, false, || finding);
        }
    }

    fn report_leaks(&self) {
        let is_programs = |allocation: &&Allocation| {
            matches!(allocation.kind, MemoryKind::Device | MemoryKind::Pinned | MemoryKind::Managed | MemoryKind::Block)
                && !allocation.callers.is_empty()
                && allocation.label().is_none()
                && !self.world.host.reset_blocks.contains(&allocation.id)
        };
        let mut live: Vec<_> = self.buffers.allocations().filter(is_programs).collect();
        live.sort_by_key(|allocation| allocation.id);
        let (explainer, mut lines, mut groups) = (self.world.explainer(), FxHashMap::default(), BTreeMap::new());
        let buffer_of = |allocation: &Allocation| match self.world.host.block_sites.get(&allocation.callers) {
            Some(site) => Buffer {
                address: allocation.address,
                size: allocation.size,
                allocated: Some(site.clone()),
                freed: None,
            },
            None => explainer.buffer(allocation, None),
        };
        for allocation in live {
            let trace = buffer_of(allocation).allocated.unwrap_or_default();
            let first = *lines.entry(trace.allocation_site()).or_insert(allocation.id);
            let (_, count, bytes) = groups.entry(first).or_insert((allocation, 0, 0));
            (*count, *bytes) = (*count + 1, *bytes + allocation.size);
        }
        for (id, (first, count, bytes)) in groups {
            let kind = match first.kind {
                MemoryKind::Pinned => "pinned",
                MemoryKind::Managed => "managed",
                _ => "device",
            };
            let allocations = if count == 1 { "1 allocation".into() } else { format!("{count} allocations") };
            let message = format!("{} of {kind} memory, in {allocations}, that nothing frees", Bytes(bytes));
            let (action, buffer) = (format!("allocation of {}", Bytes(first.size)), buffer_of(first));
            let mut trace = buffer.allocated.clone().unwrap_or_default();
            // The caller of an allocation wrapper is the one that should have freed.
            if let Some(requester) = trace.requester.filter(|&level| level != trace.blamed) {
                (trace.blamed, trace.text) = (requester, None);
            }
            let culprit = Party { action, thread: None, trace: trace.into() };
            let (address, buffer) = (Some(Address::global(first.address)), Some(buffer));
            let finding = Finding { address, buffer, ..Finding::new(FindingKind::Leak, message, culprit) };
            self.world.report_many((FindingKind::Leak, id, 0), count, false, || finding);
        }
    }

    /// Reports a copy onto a part of its own source, whose result depends on the order in which it moves the bytes.
    pub(super) fn check_overlap(&mut self, call: &HostCall, from: &Range<u64>, to: &Range<u64>) {
        if call.queue.is_some() && from.start != to.start && from.start < to.end && to.start < from.end {
            let message = format!("a copy of {} overlaps its source", Bytes(from.end - from.start));
            let (function, callers) = ("copy".into(), call.callers.clone());
            self.call_failed(FailedCall { function, message, memory: None, excusable_by: None, callers });
        }
    }

    /// Warns of a copy that brings the host elements that nothing has written.
    pub(super) fn check_copy_to_host(&mut self, call: &HostCall, from: Range<u64>, to: Option<Range<u64>>) {
        let (world, target) = (&self.world, to.and_then(|to| Some(self.buffers.find(to.start)?.allocation.kind)));
        if !world.options.bugs || !world.options.kernels.is_empty() || target.is_some_and(|it| !it.is_host_visible()) {
            return;
        }
        let Some(tracked) = self.buffers.find(from.start).filter(|it| it.allocation.kind == MemoryKind::Device) else {
            return;
        };
        let (allocation, written) = (&*tracked.allocation, &tracked.contents.written);
        let offsets = from.start - allocation.address..from.end - allocation.address;
        // The program didn't ask for the copy of a labelled allocation.
        if written.all(offsets.clone()) || allocation.label().is_some() {
            return;
        }
        let Some(run) = unwritten_run(&written.stretches(offsets.clone()), offsets) else { return };
        let key = (FindingKind::UninitializedCopy, FxBuildHasher.hash_one(&call.callers), 0);
        world.report_many(key, 1, false, || {
            let explainer = world.explainer();
            let spot = Spot { address: Address::global(allocation.address + run.start), allocation: Some(allocation) };
            let culprit = explainer.host_party(format!("copy from {}", Bytes(from.end - from.start)), &call.callers);
            let (size, place) = (Bytes(run.end - run.start), explainer.spot(spot));
            let message = format!("the copy brings the host {size} that nothing has written, {place}");
            explainer.about(spot, Finding::new(FindingKind::UninitializedCopy, message, culprit))
        });
    }
}

/// The first gap among the `written` stretches of `offsets`, which count from its start, that isn't padding.
fn unwritten_run(written: &[Range<u64>], offsets: Range<u64>) -> Option<Range<u64>> {
    let starts = [offsets.start].into_iter().chain(written.iter().map(|stretch| offsets.start + stretch.end));
    let ends = written.iter().map(|stretch| offsets.start + stretch.start).chain([offsets.end]);
    let mut gaps = starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty());
    let mut counts = FxHashMap::<u64, usize>::default();
    gaps.clone().for_each(|gap| *counts.entry(gap.end - gap.start).or_default() += 1);
    gaps.find(|gap| {
        let size = gap.end - gap.start;
        // Padding follows a member and is shorter than the alignment that it makes up. The gaps of rows recur.
        let is_padding = gap.start > offsets.start && size < LARGEST_ALIGNMENT.min(1 << gap.end.trailing_zeros());
        !is_padding && counts[&size] == 1
    })
}

#[cfg(test)]
mod tests {
    use super::unwritten_run;

    #[test]
    fn padding_and_the_gaps_of_rows_are_no_runs() {
        assert_eq!(unwritten_run(&[0..1, 8..17], 0..24), None);
        assert_eq!(unwritten_run(&[0..100, 256..356, 512..612], 0..768), None);
        assert_eq!(unwritten_run(&[0..100, 256..356], 0..768), Some(100..256));
        assert_eq!(unwritten_run(&[0..1, 8..17], 0..280), Some(17..280));
        assert_eq!(unwritten_run(&[], 8..12), Some(8..12));
    }
}
