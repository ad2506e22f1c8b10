//! Decides which conflicts of a [`Transfer`], with a kernel or with another, are races.

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::Address;
use lanedb_target::{Finding, FindingKind, Party};

use super::flags::{is_signal, polls, share_a_flag};
use super::streams::Moment;
use super::transfers::{Kind, Transfer};
use crate::access::{Inspection, Stretch};
use crate::buffers::Tracked;
use crate::explain::{self, Explainer, Spot};
use crate::races::thread_of;
use crate::sites::Class;
use crate::stamp::{Serial, Stamp};
use crate::world::World;
use crate::{AccessKind, Allocation, Bytes, Polling, QueueId};

impl Explainer<'_> {
    pub(super) fn transfer(&self, transfer: &Transfer) -> Party {
        let verb = match (transfer.kind, transfer.writes) {
            (Kind::Copy | Kind::Store, true) => "copy or fill to",
            (Kind::Copy | Kind::Store, false) => "copy from",
            (Kind::Allocation, _) => "stream-ordered allocation of",
            (Kind::Free, _) => "stream-ordered free of",
            (Kind::Host { .. }, true) => "host's write of",
            (Kind::Host { .. }, false) => "host's read of",
        };
        let action = format!("{verb} {}", Bytes(transfer.bytes.end - transfer.bytes.start));
        Party { action, thread: None, trace: self.call(&transfer.callers).unwrap_or_default().into() }
    }

    /// A race of `party` with a transfer. The host is to blame for its own accesses, as it is the one that must wait.
    fn race_with(&self, party: Party, transfer: &Transfer, spot: Spot<'_>) -> Finding {
        if transfer.queue().is_some() {
            return self.race(party, self.transfer(transfer), spot);
        }
        let by = party.thread.map(|thread| format!(" by {thread}")).unwrap_or_default();
        let (culprit, theirs) = (self.transfer(transfer), format!("{} at {}{by}", party.action, party.trace));
        let message = format!("the {}, {}, doesn't wait for the {theirs}", culprit.action, self.spot(spot));
        self.about(spot, Finding { other: Some(party), ..Finding::new(FindingKind::Race, message, culprit) })
    }
}

impl World {
    /// Reports what a transfer races with, and says whether there is any such thing.
    pub(super) fn check_transfer(&mut self, tracked: &mut Tracked, transfer: &Transfer) -> bool {
        let with_kernels = self.check_against_kernels(tracked, transfer);
        self.check_against_transfers(&tracked.allocation, transfer) || with_kernels
    }

    fn check_against_kernels(&mut self, tracked: &mut Tracked, transfer: &Transfer) -> bool {
        let Some(floor) = self.streams.first_unordered_wave(transfer.queue()) else { return false };
        let (allocation, mut previous, mut is_race, mut has_raced) =
            (&tracked.allocation, Stamp::default(), false, false);
        let offsets = transfer.bytes.start - allocation.address..transfer.bytes.end - allocation.address;
        for (offset, earlier) in tracked.contents.shadow.since(floor, offsets, transfer.writes) {
            let address = allocation.address + offset;
            if !earlier.is_of_instruction(previous) {
                is_race = self.judge_transfer(transfer, earlier, address);
            }
            // Each thread counts once, and so does an access of the host's.
            if std::mem::replace(&mut previous, earlier) == earlier || !is_race {
                continue;
            }
            let (site, spot) =
                (&self.sites[earlier.site()], Spot { address: Address::global(address), allocation: Some(allocation) });
            let Some(past) = self.streams.dispatch_of(earlier.wave()) else { continue };
            self.report_many((FindingKind::Race, site.stack.id, transfer.stack_id()), 1, false, || {
                self.explainer().race_with(explain::party(site, thread_of(past, earlier)), transfer, spot)
            });
            has_raced = true;
            if transfer.queue().is_none() {
                break;
            }
        }
        has_raced
    }

    /// Says whether a transfer races with a kernel's earlier access. One that reads a flag orders the host after it.
    fn judge_transfer(&mut self, transfer: &Transfer, earlier: Stamp, address: u64) -> bool {
        let Some(past) = self.streams.dispatch_of(earlier.wave()) else { return false };
        let (end, is_checked, site) = (past.end, past.is_checked, &self.sites[earlier.site()]);
        if self.streams.is_before(Moment::Operation(end), transfer.queue()) {
            return false;
        }
        if !share_a_flag(site, &past.dispatch, transfer) {
            return is_checked && self.is_unordered(earlier, transfer.queue());
        }
        // A locked instruction reads too.
        let reads =
            !transfer.writes || matches!(transfer.kind, Kind::Host { polling, .. } if polling >= Polling::Maybe);
        if site.effect.writes() && reads {
            self.see_flag(end, Some((earlier.wave(), address)));
        }
        false
    }

    /// Whether a kernel's access is not before a queue's current operation, or what the host does now.
    pub(super) fn is_unordered(&mut self, earlier: Stamp, later: Option<QueueId>) -> bool {
        let (past, wave, clock) = (self.streams.dispatch_of(earlier.wave()), earlier.wave(), earlier.clock());
        past.is_some_and(|past| !self.streams.is_before(Moment::Operation(past.end), later))
            && [self.host.knowledge, self.published_to(later)]
                .iter()
                .all(|&it| !self.publications.holds(it, wave, clock))
    }

    pub(super) fn check_against_transfers(&mut self, allocation: &Allocation, transfer: &Transfer) -> bool {
        if !self.streams.has_unordered_transfers(transfer.queue()) {
            return false;
        }
        let mut has_raced = false;
        for (address, other) in self.unordered_transfers(transfer.bytes.clone(), transfer.writes, transfer.queue()) {
            let setter =
                if polls(transfer, &other) { Some(&*other) } else { polls(&other, transfer).then_some(transfer) };
            if let Some(&Transfer { moment: Moment::Operation(end), .. }) = setter {
                self.streams.wait(end, self.time);
                self.host.last_page = None;
            } else if self.options.kernels.is_empty() {
                let (ours, theirs) = if transfer.queue().is_none() { (&*other, transfer) } else { (transfer, &*other) };
                let spot = Spot { address: Address::global(address.start), allocation: Some(allocation) };
                self.report_many((FindingKind::Race, ours.stack_id(), theirs.stack_id()), 1, false, || {
                    self.explainer().race_with(self.explainer().transfer(ours), theirs, spot)
                });
                has_raced = true;
            }
        }
        has_raced
    }

    /// The transfers that conflict with an access to `bytes` and aren't before it, each with the bytes in common.
    pub(super) fn unordered_transfers(
        &self,
        bytes: Range<u64>,
        writes: bool,
        later: Option<QueueId>,
    ) -> Vec<(Range<u64>, Arc<Transfer>)> {
        let conflicts = self.host.transfers.conflicts(bytes, writes);
        let unordered = conflicts.filter(|(_, transfer)| !self.streams.is_before(transfer.moment, later));
        unordered.map(|(bytes, transfer)| (bytes, transfer.clone())).collect()
    }
}

impl Inspection<'_> {
    /// Looks at an access to an allocation that the host can see, or that a transfer may have used.
    #[inline(never)]
    pub fn check_against_host(&mut self, allocation: &Allocation, stretch: Stretch) {
        if allocation.kind.is_host_visible() {
            let writes = self.world.sites[self.site].effect.writes();
            self.run.footprint.add(allocation, stretch.address..stretch.address + stretch.length(), writes);
            if writes && is_signal(&self.world.sites[self.site], &self.run.dispatch) {
                let end = self.world.streams.current(self.run.dispatch.queue);
                let setter = Some((self.group.serials.start + self.wave.index as Serial, stretch.address));
                self.world.set_flag(end, setter);
            }
            if self.access.kind != AccessKind::Store && self.world.sites[self.site].class != Class::Plain {
                self.world.share_sighting(
                    self.run.dispatch.queue,
                    allocation,
                    &(stretch.address..stretch.address + stretch.length()),
                );
            }
        }
        self.check_against_transfers(allocation, stretch);
    }

    /// Reports the transfers that an access races with, and says whether there are any.
    pub fn check_against_transfers(&mut self, allocation: &Allocation, stretch: Stretch) -> bool {
        if !self.run.meets_transfers {
            return false;
        }
        let (site, queue, mut has_raced) = (self.site, self.run.dispatch.queue, false);
        let (bytes, effect) = (stretch.address..stretch.address + stretch.length(), self.world.sites[site].effect);
        for (bytes, transfer) in self.world.unordered_transfers(bytes, effect.writes(), Some(queue)) {
            self.is_suspicious = true;
            if share_a_flag(&self.world.sites[site], &self.run.dispatch, &transfer) {
                // Which of its waves have seen the flag isn't kept.
                let sees_it = transfer.writes && self.access.kind != AccessKind::Store;
                self.world.streams.join(queue, sees_it.then_some(transfer.moment));
                // The host's load is reported just before it is made, and so may get this value.
                if transfer.queue().is_none() && !transfer.writes {
                    let end = self.world.streams.current(queue);
                    self.world.see_flag(end, Some((self.group.serials.start + self.wave.index as Serial, bytes.start)));
                }
                continue;
            }
            let (first, last) = (stretch.at(bytes.start), stretch.at(bytes.end - 1));
            let lanes = self.culprits(Stretch { count: last.first + last.count - first.first, ..first });
            let Some(thread) = lanes.first().map(|lane| self.thread(lane)) else { continue };
            let spot = Spot { address: Address::global(bytes.start), allocation: Some(allocation) };
            self.report((FindingKind::Race, transfer.stack_id()), lanes, false, |world, explainer| {
                explainer.race_with(explain::party(&world.sites[site], thread), &transfer, spot)
            });
            has_raced = true;
        }
        has_raced
    }
}
