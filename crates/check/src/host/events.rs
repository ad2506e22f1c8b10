//! The events that the host's calls and accesses give.

use std::ops::Range;
use std::sync::Arc;

use super::footprint::{Footprint, PAGE};
use super::streams::Moment;
use super::transfers::{Kind, Transfer};
use crate::{Detector, FailedCall, Freed, HostAccess, HostCall, Misuse, Operation, Point, QueueId, Usage};

impl FailedCall {
    /// That of a copy or a fill of these freed bytes.
    pub fn of_freed_memory(call: &HostCall, bytes: Range<u64>, freed: Freed) -> FailedCall {
        let (function, message) = ("copy or fill".into(), "a copy or fill fails, as its memory was freed".into());
        let memory = Some((bytes, Misuse::Freed(freed)));
        FailedCall { function, message, memory, excusable_by: None, callers: call.callers.clone() }
    }
}

impl Detector {
    /// A queue's next operation starts.
    pub fn operation_started(&mut self, operation: Operation) {
        self.world.time = self.world.time.max(operation.issued);
        self.world.host.last_page = None;
        self.world.streams.start(operation);
    }

    /// The host has seen these operations end, or runs a callback that follows them.
    pub fn host_waited(&mut self, ends: &[Point], time: u64) {
        (self.world.time, self.world.host.last_page) = (time, None);
        ends.iter().for_each(|&end| self.world.streams.wait(end, time));
        self.world.share_waits();
    }

    /// The callback that is a queue's current operation has returned.
    pub fn callback_returned(&mut self, queue: QueueId, time: u64) {
        self.world.streams.join(queue, [Moment::Host(time)]);
    }

    /// A queue will have no more operations.
    pub fn queue_closed(&mut self, queue: QueueId) {
        self.world.streams.close(queue);
    }

    /// The host, or the debugger, is about to copy or fill. Each range that is given is within one allocation.
    pub fn transfer(&mut self, call: &HostCall, from: Option<Range<u64>>, to: Option<Range<u64>>) {
        for bytes in from.iter().chain(&to) {
            if let Some(freed) = self.world.host.retired_at(bytes.start).cloned() {
                let failure = FailedCall::of_freed_memory(call, bytes.clone(), freed.clone());
                self.operation_failed(call, Some((bytes.clone(), freed)), failure);
            }
        }
        if let Some(to) = &to {
            self.buffers.transfer(from.as_ref(), to);
            from.iter().for_each(|from| self.check_overlap(call, from, to));
        }
        let kind = if from.is_some() { Kind::Copy } else { Kind::Store };
        for (bytes, writes) in [(from.clone(), false), (to.clone(), true)] {
            if let Some(transfer) = bytes.and_then(|bytes| self.in_operation(call, kind, bytes, writes)) {
                self.check_against_mappings(call, transfer.bytes.clone(), writes);
                self.add_transfer(transfer);
            }
        }
        if let Some(from) = from.filter(|_| call.queue.is_some()) {
            self.check_copy_to_host(call, from, to);
        }
    }

    /// A queue reaches the start of the stream-ordered allocation at `address`.
    pub fn allocated_in_order(&mut self, call: &HostCall, address: u64) {
        if let Some(Freed { allocation, .. }) = self.world.host.retired.remove(&address) {
            self.buffers.insert(&allocation, true);
        }
        self.change_lifetime(call, address, Kind::Allocation);
    }

    /// A queue reaches its end.
    pub fn freed_in_order(&mut self, call: &HostCall, address: u64) {
        self.change_lifetime(call, address, Kind::Free);
    }

    /// Memory is freed and yet keeps its addresses: a graph's for its next launch, or registered memory.
    pub fn retired(&mut self, call: &HostCall, address: u64) {
        self.freed_in_order(call, address);
        if let Some(allocation) = self.buffers.find(address).map(|tracked| tracked.allocation.clone()) {
            self.buffers.remove(&allocation);
            self.world.host.retired.insert(address, Freed { allocation, callers: call.callers.clone() });
        }
    }

    /// Kernels of the devices with these bits can't reach the allocation at `address`.
    pub fn barred(&mut self, address: u64, devices: u64) {
        self.buffers.find(address).into_iter().for_each(|tracked| tracked.barred_devices = devices);
    }

    /// A queue's copy or fill can't be done. `freed` is where it has memory that was freed, if it has any.
    pub fn operation_failed(&mut self, call: &HostCall, freed: Option<(Range<u64>, Freed)>, failure: FailedCall) {
        let has_raced = freed.is_some_and(|(bytes, Freed { allocation, .. })| {
            let transfer = self.in_operation(call, Kind::Copy, bytes, false);
            transfer.is_some_and(|transfer| self.world.check_against_transfers(&allocation, &transfer))
        });
        if !has_raced {
            self.call_failed(failure);
        }
    }

    /// The host is about to access memory that it shares with the GPU. Says whether that is a race.
    pub fn host_access(&mut self, access: HostAccess) -> bool {
        let HostAccess { bytes, writes, polling, callers, time, is_concurrent } = access;
        self.world.time = time;
        // A wide access may begin before its allocation.
        let found =
            [bytes.start, bytes.end - 1].into_iter().find_map(|at| Some(self.buffers.find(at)?.allocation.range()));
        let Some(within) = found else { return false };
        let bytes = bytes.start.max(within.start)..bytes.end.min(within.end);
        let kind = Kind::Host { polling, is_concurrent };
        self.add_transfer(Transfer { kind, bytes, writes, callers, moment: Moment::Host(time) })
    }

    /// Says whether, from now on, a load of the host's may see a flag set and not be reported as doing so, as not all its
    /// pages or threads can be watched.
    pub fn host_may_poll_unseen(&mut self, may: bool) {
        self.world.host.may_poll_unseen = may;
        if may {
            self.world.see_all_flags();
        }
    }

    /// Some of the host's accesses may have passed unseen, for the reason in this sentence.
    pub fn host_is_unwatched(&mut self, reason: &str) {
        self.world.give_up(reason.chars().filter(|it| !it.is_control()).take(1000).collect());
    }

    /// The ranges that the host can see and that work it has not waited for may have read, and may have written.
    pub fn memory_in_use(&mut self) -> [Vec<Range<u64>>; 2] {
        for run in &self.runs {
            self.world.host.footprints.add(&run.facts.footprint, self.world.streams.current(run.facts.dispatch.queue));
        }
        self.world.host.footprints.ranges(&self.world.streams)
    }

    /// How such work has really used the allocation's part of the page that has `address`.
    pub fn usage_of_page(&mut self, address: u64) -> Usage {
        let (page, world) = (address / PAGE * PAGE, &mut self.world);
        if let Some((_, usage)) = world.host.last_page.filter(|&(last, _)| last == page && self.runs.is_empty()) {
            return usage;
        }
        let Some(tracked) = self.buffers.find(address) else { return Usage::Written };
        let within = tracked.allocation.range();
        let bytes = page.max(within.start)..(page + PAGE).min(within.end);
        let floor = world.streams.first_unordered_wave(None);
        let mut conflicts = |writes| {
            let offsets = bytes.start - within.start..bytes.end - within.start;
            let mut stamps =
                floor.map(|floor| tracked.contents.shadow.since(floor, offsets, writes)).into_iter().flatten();
            !world.unordered_transfers(bytes.clone(), writes, None).is_empty()
                || stamps.any(|(_, stamp)| world.is_unordered(stamp, None))
        };
        let usage = match conflicts(false) {
            true => Usage::Written,
            false if conflicts(true) => Usage::Read,
            false => Usage::None,
        };
        world.host.last_page = self.runs.is_empty().then_some((page, usage));
        usage
    }

    fn change_lifetime(&mut self, call: &HostCall, address: u64, kind: Kind) {
        let bytes = self.buffers.find(address).map(|tracked| tracked.allocation.range());
        if let Some(transfer) = bytes.and_then(|bytes| self.in_operation(call, kind, bytes, true)) {
            self.add_transfer(transfer);
        }
    }

    fn in_operation(&mut self, call: &HostCall, kind: Kind, bytes: Range<u64>, writes: bool) -> Option<Transfer> {
        let moment = Moment::Operation(self.world.streams.current(call.queue?));
        Some(Transfer { kind, bytes, writes, callers: call.callers.clone(), moment })
    }

    /// Checks a transfer and remembers it. Says whether it is a race.
    fn add_transfer(&mut self, transfer: Transfer) -> bool {
        let world = &mut self.world;
        let Some(tracked) = self.buffers.find(transfer.bytes.start).filter(|_| world.options.bugs) else {
            return false;
        };
        let (is_race, base) = (world.check_transfer(tracked, &transfer), tracked.allocation.address);
        if let (Moment::Operation(end), true) = (transfer.moment, tracked.allocation.kind.is_host_visible()) {
            let mut footprint = Footprint::default();
            footprint.add(&tracked.allocation, transfer.bytes.clone(), transfer.writes);
            world.host.footprints.add(&footprint, end);
            if transfer.kind == Kind::Store && transfer.is_narrow() {
                world.set_flag(end, None);
            }
        }
        // It may have been the host's poll of a flag.
        world.share_waits();
        self.share_transfer(base, &transfer);
        // All that starts later is after an access that the host makes while the GPU has nothing to do.
        if !matches!(transfer.kind, Kind::Host { is_concurrent: false, .. }) {
            self.runs.iter_mut().for_each(|run| run.facts.meets_transfers = true);
            let (world, Range { start, end }) = (&mut self.world, transfer.bytes.clone());
            world.streams.add_transfer(transfer.moment);
            for other in self.buffers.other_mappings(base) {
                let bytes = other.start + (start - base)..other.end.min(other.start + (end - base));
                if !bytes.is_empty() {
                    let callers = transfer.callers.clone();
                    world.host.transfers.add(Arc::new(Transfer { bytes, callers, ..transfer }), &world.streams);
                }
            }
            world.host.transfers.add(Arc::new(transfer), &world.streams);
        }
        is_race
    }
}
