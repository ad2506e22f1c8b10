//! `async_work_group_copy` and `wait_group_events`, which all the work-items of a group call alike.
//!
//! The device library has each work-item copy its share at once. But a copy is no work-item's, and may run at any time
//! until it is waited for. So it races with what no barrier puts before it, and with what precedes the wait.

use lanedb_machine::{Address, Lane, LaneMask, Space};
use lanedb_target::{Finding, FindingKind, Party, Signal};
use rustc_hash::FxHashSet;

use crate::Allocation;
use crate::access::{Inspection, Stretch};
use crate::explain::Spot;
use crate::run::{Group, RunFacts};
use crate::tally::Failure;
use crate::world::World;

const COPY: &str = "asynchronous copy";

/// A group's calls since its last barrier, as the first wave to come made each.
#[derive(Default)]
pub struct Copies(Vec<Call>);

#[derive(Clone)]
struct Call {
    /// The id of its stack.
    place: u64,
    caller: Party,
    arguments: Vec<u64>,
}

#[derive(Default)]
pub struct WaveCopies {
    /// How many of its group's calls it has made.
    made: usize,
    /// Whether it is copying its share of the last of `pending`.
    pub is_copying: bool,
    /// The copies that it has not waited for.
    pending: Vec<Pending>,
    /// Every event that a copy has given it.
    events: FxHashSet<u64>,
}

struct Pending {
    call: Call,
    event: u64,
    to: Elements,
    from: Elements,
}

/// One side of a copy.
#[derive(Clone, Copy)]
struct Elements {
    start: Address,
    count: u64,
    size: u64,
    /// The bytes from one to the next.
    pitch: u64,
}

impl Elements {
    /// The first of `length` bytes that is in an element.
    fn first_among(&self, start: Address, length: u64) -> Option<u64> {
        let before = start.offset.saturating_sub(self.start.offset);
        let index = before.checked_div(self.pitch).unwrap_or(0);
        let index = index + u64::from(before - index * self.pitch >= self.size);
        let first = self.start.offset.saturating_add(index.saturating_mul(self.pitch)).max(start.offset);
        let is_element = index < if self.pitch == 0 { self.count.min(1) } else { self.count };
        (start.space == self.start.space && is_element && first - start.offset < length).then_some(first)
    }
}

impl Inspection<'_> {
    /// Whether the access is that of an asynchronous copy.
    #[inline]
    pub fn is_copying(&self) -> bool {
        self.group.waves[self.wave.index].copies.is_copying
    }

    /// The active lanes begin a copy.
    pub fn begin_copy(&mut self, arguments_of: impl Fn(Lane) -> Vec<u64>) {
        let Some(call) = self.call_together(COPY, arguments_of) else { return };
        let [to, from, count, stride, size, is_to_local, event] = call.arguments[..] else { return };
        let local = |offset| Elements { start: Address::new(Space::Local, offset), count, size, pitch: size };
        let global = |at| Elements { start: Address::global(at), count, size, pitch: size.saturating_mul(stride) };
        let (to, from) = if is_to_local != 0 { (local(to), global(from)) } else { (global(to), local(from)) };
        let copies = &mut self.group.waves[self.wave.index].copies;
        copies.is_copying = true;
        copies.events.insert(event);
        copies.pending.push(Pending { call, event, to, from });
    }

    /// They have copied their share.
    pub fn end_copy(&mut self) {
        self.group.waves[self.wave.index].copies.is_copying = false;
    }

    /// They are about to wait for one of a list of events.
    pub fn wait_for_copies(&mut self, event_of: impl Fn(Lane) -> u64) {
        let Some(Call { caller, .. }) = self.call_together("wait", |lane| vec![event_of(lane)]) else { return };
        let (all, copies) = (self.access.lanes, &mut self.group.waves[self.wave.index].copies);
        copies.pending.retain(|copy| all.iter().all(|lane| event_of(lane) != copy.event));
        let lanes: LaneMask = all.iter().filter(|&lane| !copies.events.contains(&event_of(lane))).collect();
        if !lanes.is_empty() && self.world.looks_for_bugs(self.run) {
            let message = "wait_group_events is given an event that no asynchronous copy has returned".into();
            self.report((FindingKind::ApiError, 0), lanes, true, |_, _| {
                Finding::new(FindingKind::ApiError, message, caller)
            });
        }
    }

    /// Reports the lanes that disagree with their group about a call, and gives the call as its first lane makes it.
    fn call_together(&mut self, action: &str, arguments_of: impl Fn(Lane) -> Vec<u64>) -> Option<Call> {
        self.world.needs_turn(self.run);
        let (lanes, place) = (self.access.lanes, self.world.sites[self.site].stack.id);
        let call = Call { place, caller: self.caller(action, lanes.first()?), arguments: arguments_of(lanes.first()?) };
        let (calls, made) = (&mut self.group.copies.0, &mut self.group.waves[self.wave.index].copies.made);
        calls.extend((calls.len() == *made).then(|| call.clone()));
        let first = calls[*made].clone();
        *made += 1;

        let absent = LaneMask(self.wave.used_lanes.0 & !lanes.0);
        let (strays, deed) = match () {
            () if !absent.is_empty() => (absent, format!("skips this {action}")),
            () if first.place != place => (
                lanes,
                format!("makes this {action} in place of the {} at {}", first.caller.action, first.caller.trace),
            ),
            () => (
                lanes.iter().filter(|&lane| arguments_of(lane) != first.arguments).collect(),
                format!("gives this {action} other arguments than {}", first.caller.thread?),
            ),
        };
        let strays = LaneMask(strays.0 & !self.group.waves[self.wave.index].misled.0);
        if let Some(lane) = strays.first().filter(|_| self.world.looks_for_bugs(self.run)) {
            let (message, culprit) = (format!("{} {deed}", self.thread(lane)), self.caller(action, lane));
            let kind = FindingKind::BarrierDivergence;
            self.report((kind, 0), strays, true, |_, _| Finding::new(kind, message, culprit));
        }
        Some(call)
    }

    /// Compares an access with the copies that its wave has not waited for.
    #[inline]
    pub fn check_against_copies(&mut self, allocation: Option<&Allocation>, stretch: Stretch) {
        let (copies, space) = (&self.group.waves[self.wave.index].copies, self.access.space);
        let (start, writes) = (Address::new(space, stretch.address), self.world.sites[self.site].effect.writes());
        let conflict = copies.pending.iter().rev().skip(copies.is_copying.into()).find_map(|copy| {
            let among = |side: Elements| side.first_among(start, stretch.length());
            Some((among(copy.to).or_else(|| among(copy.from).filter(|_| writes))?, copy.call.clone()))
        });
        let Some((address, copy)) = conflict else { return };
        let (lanes, site) = (self.culprits(stretch.at(address)), self.site);
        let Some(thread) = lanes.first().map(|lane| self.thread(lane)) else { return };
        self.is_suspicious = true;
        let spot = Spot { address: Address::new(space, address), allocation };
        self.report((FindingKind::Race, copy.place), lanes, true, |world, explainer| {
            let culprit = crate::explain::party(&world.sites[site], thread);
            let (place, copied_at) = (explainer.spot_of(spot, Some(thread)), &copy.caller.trace);
            let message = format!("{}, {place}, doesn't wait for the {COPY} at {copied_at}", culprit.action);
            explainer
                .about(spot, Finding { other: Some(copy.caller), ..Finding::new(FindingKind::Race, message, culprit) })
        });
    }
}

impl World {
    /// A group's waves have met or ended, and so must have made the same calls.
    pub fn settle_copies(&self, run: &RunFacts, group: &mut Group) -> Option<Signal> {
        let (calls, mut signal) = (std::mem::take(&mut group.copies.0), None);
        for (index, wave) in group.waves.iter_mut().enumerate().filter(|_| !calls.is_empty()) {
            let missed = calls.get(std::mem::take(&mut wave.copies.made));
            let Some(Call { place, caller, .. }) = missed.filter(|_| self.looks_for_bugs(run)) else { continue };
            let (kind, thread) = (FindingKind::BarrierDivergence, run.dispatch.thread(group.number, index, 0));
            let (lanes, counted) = (run.dispatch.lanes_of(group.number, index), &mut wave.counted);
            let describe = || Finding::new(kind, format!("{thread} skips this {}", caller.action), caller.clone());
            signal = signal
                .or(self.report(Failure { key: (kind, *place, 0), lanes, counted, within_group: true }, describe));
        }
        signal
    }

    /// Reports the copies that a group has ended without waiting for.
    pub fn report_pending_copies(&self, run: &RunFacts, group: &mut Group) {
        for (index, wave) in group.waves.iter_mut().enumerate().filter(|_| self.looks_for_bugs(run)) {
            for Pending { call, .. } in wave.copies.pending.drain(..) {
                let (kind, lanes) = (FindingKind::ApiError, run.dispatch.lanes_of(group.number, index));
                let failure =
                    Failure { key: (kind, call.place, 1), lanes, counted: &mut wave.counted, within_group: true };
                let message = format!("the kernel ends without waiting for this {COPY}");
                self.report(failure, || Finding::new(kind, message, call.caller));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gaps_of_a_strided_copy_are_not_its_own() {
        let side = Elements { start: Address::global(100), count: 2, size: 4, pitch: 12 };
        let first = |(start, length)| side.first_among(Address::global(start), length);
        let found = [(96, 4), (96, 5), (102, 1), (104, 8), (104, 9), (116, 99)].map(first);
        assert_eq!(found, [None, Some(100), Some(102), None, Some(112), None]);
    }
}
