//! The order that streams, events and the host's waits put whole dispatches and copies in.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::stamp::Serial;
use crate::{Dispatch, QueueId, Timeline};

/// How many dispatches, and how many copies, are remembered. Older ones count as ordered before everything.
const REMEMBERED: usize = 1024;

/// An operation's queue, and its number there, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Tick(QueueId, u64);

/// How many operations of each queue something is after.
#[derive(Clone, Debug, Default)]
pub struct Seen(FxHashMap<QueueId, u64>);

impl Seen {
    pub fn has(&self, Tick(queue, number): Tick) -> bool {
        self.0.get(&queue).is_some_and(|&count| count >= number)
    }

    fn add(&mut self, Tick(queue, number): Tick) {
        let count = self.0.entry(queue).or_default();
        *count = number.max(*count);
    }

    fn ticks(&self) -> impl Iterator<Item = Tick> {
        self.0.iter().map(|(&queue, &number)| Tick(queue, number))
    }
}

pub struct PastDispatch {
    pub dispatch: Arc<Dispatch>,
    pub waves: Range<Serial>,
    pub tick: Tick,
    pub is_checked: bool,
}

/// One side of a copy or a fill.
pub struct Transfer {
    pub bytes: Range<u64>,
    pub writes: bool,
    pub callers: Vec<u64>,
    pub tick: Tick,
}

impl Transfer {
    /// Stands for its stack of calls.
    pub fn stack_id(&self) -> u64 {
        FxBuildHasher.hash_one(&self.callers)
    }
}

#[derive(Default)]
pub struct Streams {
    timelines: FxHashMap<Timeline, Seen>,
    begun: Seen,
    dispatches: VecDeque<PastDispatch>,
    transfers: VecDeque<Arc<Transfer>>,
}

impl Streams {
    pub fn order(&mut self, before: Timeline, after: Timeline) {
        let earlier = self.timelines.get(&before).cloned().unwrap_or_default();
        let later = self.timelines.entry(after).or_default();
        earlier.ticks().for_each(|tick| later.add(tick));
    }

    /// Begins a queue's next operation, and gives all that it is after.
    pub fn begin(&mut self, queue: QueueId) -> (Tick, Seen) {
        let tick = Tick(queue, self.begun.0.get(&queue).map_or(1, |count| count + 1));
        self.begun.add(tick);
        let mut seen = self.timelines.get(&Timeline::Queue(queue)).cloned().unwrap_or_default();
        seen.add(tick);
        (tick, seen)
    }

    pub fn end(&mut self, tick: Tick) {
        self.timelines.entry(Timeline::Queue(tick.0)).or_default().add(tick);
    }

    /// Whether `seen` has every operation that has begun, as it always does in a program with one stream.
    pub fn is_complete(&self, seen: &Seen) -> bool {
        self.begun.ticks().all(|tick| seen.has(tick))
    }

    /// The first wave of the oldest dispatch that `seen` lacks.
    pub fn first_unordered_wave(&self, seen: &Seen) -> Option<Serial> {
        self.dispatches.iter().find(|past| !seen.has(past.tick)).map(|past| past.waves.start)
    }

    pub fn unordered_transfers(&self, seen: &Seen) -> Vec<Arc<Transfer>> {
        self.transfers.iter().filter(|transfer| !seen.has(transfer.tick)).cloned().collect()
    }

    pub fn dispatch_of(&self, wave: Serial) -> Option<&PastDispatch> {
        let index = self.dispatches.partition_point(|past| past.waves.end <= wave);
        self.dispatches.get(index).filter(|past| past.waves.contains(&wave))
    }

    pub fn remember_dispatch(&mut self, past: PastDispatch) {
        push_bounded(&mut self.dispatches, past);
    }

    pub fn remember_transfer(&mut self, transfer: Arc<Transfer>) {
        push_bounded(&mut self.transfers, transfer);
    }

    pub fn forget_dispatches(&mut self) {
        self.dispatches.clear();
    }
}

fn push_bounded<T>(items: &mut VecDeque<T>, item: T) {
    if items.len() == REMEMBERED {
        items.pop_front();
    }
    items.push_back(item);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_orders_only_what_had_ended_when_it_was_recorded() {
        let (mut streams, one, two) = (Streams::default(), QueueId(1), QueueId(2));
        let (first, _) = streams.begin(one);
        streams.end(first);
        streams.order(Timeline::Queue(one), Timeline::Marker(7));
        let (second, seen) = streams.begin(one);
        assert!(streams.is_complete(&seen));
        streams.end(second);
        streams.order(Timeline::Marker(7), Timeline::Queue(two));
        let (_, seen) = streams.begin(two);
        assert!(seen.has(first) && !seen.has(second) && !streams.is_complete(&seen));
    }
}
