//! The order that streams, events and the host's waits put whole operations in.
//!
//! An operation is after those before it in its queue, those that it has waited for, and all that the host had waited
//! for when it issued it. The last is kept as a time, not as a copy, so an operation costs the same however many queues
//! there are. An operation is *settled*, and forgotten, once all that is running or yet to come is after it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::stamp::Serial;
use crate::{Dispatch, Operation, Point, QueueId};

/// When something was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// In the operation with this end.
    Operation(Point),
    /// By the host itself, at this time.
    Host(u64),
}

/// A dispatch that isn't settled.
pub struct PastDispatch {
    pub dispatch: Arc<Dispatch>,
    pub waves: Range<Serial>,
    pub end: Point,
    pub is_checked: bool,
}

/// What an operation is after because of waits.
#[derive(Clone, Default)]
struct VectorClock {
    /// All that the host did or had waited for before this time.
    host: u64,
    counts: FxHashMap<QueueId, u64>,
}

#[derive(Default)]
struct Queue {
    /// The number of its current operation, and when that was issued.
    count: u64,
    issued: u64,
    /// The number of its last dispatch.
    dispatched: u64,
    /// Each clock that it has had, with the first operation that had it.
    clocks: VecDeque<(u64, VectorClock)>,
    /// How many of its operations the host has waited for.
    waited: u64,
    /// Counts of operations, each with the time after which all that the host issues is after them.
    known: VecDeque<(u64, u64)>,
    settled: u64,
    /// Positions in the two logs before which its current operation is after everything.
    cursors: [usize; 2],
    is_closed: bool,
}

impl Queue {
    fn clock_at(&self, count: u64) -> Option<&VectorClock> {
        Some(&self.clocks[self.clocks.partition_point(|(first, _)| *first <= count).checked_sub(1)?].1)
    }

    fn host_time(&self) -> u64 {
        self.clocks.back().map_or(0, |(_, clock)| clock.host).max(self.issued)
    }
}

/// A list that is forgotten from its front, and whose positions stay the same.
struct Log<T> {
    forgotten: usize,
    items: VecDeque<T>,
}

impl<T> Default for Log<T> {
    fn default() -> Log<T> {
        Log { forgotten: 0, items: VecDeque::new() }
    }
}

impl<T> Log<T> {
    fn forget_while(&mut self, is_settled: impl Fn(&T) -> bool) {
        while self.items.pop_front_if(|item| is_settled(item)).is_some() {
            self.forgotten += 1;
        }
    }

    /// Moves `cursor` to the first item from there on that passes `test`.
    fn find(&self, cursor: &mut usize, test: impl Fn(&T) -> bool) -> Option<&T> {
        let first = cursor.saturating_sub(self.forgotten);
        let index = first + self.items.range(first..).take_while(|item| !test(item)).count();
        *cursor = self.forgotten + index;
        self.items.get(index)
    }
}

#[derive(Default)]
struct Queues(FxHashMap<QueueId, Queue>);

impl Queues {
    fn is_settled(&self, end: Point) -> bool {
        self.0.get(&end.queue).is_none_or(|queue| end.count <= queue.settled)
    }

    /// Whether the operation is before all that the host issues at `time` or later.
    fn is_known_at(&self, end: Point, time: u64) -> bool {
        self.0.get(&end.queue).is_none_or(|queue| {
            let first = queue.known.get(queue.known.partition_point(|&(count, _)| count < end.count));
            end.count <= queue.settled || first.is_some_and(|&(_, since)| since < time)
        })
    }

    fn is_before(&self, earlier: Moment, later: Option<QueueId>) -> bool {
        match (earlier, later) {
            (Moment::Host(_), None) => true,
            (Moment::Operation(end), None) => self.0.get(&end.queue).is_none_or(|queue| end.count <= queue.waited),
            (Moment::Host(time), Some(id)) => self.0.get(&id).is_none_or(|queue| time < queue.host_time()),
            (Moment::Operation(end), Some(id)) => {
                let is_after = |queue: &Queue| {
                    let waited = queue.clocks.back().and_then(|(_, clock)| clock.counts.get(&end.queue));
                    waited.is_some_and(|&count| end.count <= count) || self.is_known_at(end, queue.host_time())
                };
                end.queue == id || self.0.get(&id).is_none_or(is_after)
            }
        }
    }
}

/// Where a queue is optional, `None` stands for the host.
#[derive(Default)]
pub struct Streams {
    queues: Queues,
    dispatches: Log<PastDispatch>,
    /// The operations that have copied, filled, allocated or freed.
    transfers: Log<Point>,
    host_cursors: [usize; 2],
    /// What the host has waited for and when, until that is settled.
    waits: VecDeque<(u64, Point)>,
    /// See [`Operation::oldest`].
    oldest: u64,
    /// The time of the host's last remembered access.
    last_host_access: Option<u64>,
}

impl Streams {
    pub fn start(&mut self, Operation { end, issued, after, oldest }: Operation) {
        let queue = self.queues.0.entry(end.queue).or_default();
        (queue.count, queue.issued) = (end.count, issued);
        self.join(end.queue, after.into_iter().map(Moment::Operation));
        self.settle(oldest);
    }

    /// Puts a queue's current operation, and so its later ones, after `moments`.
    pub fn join(&mut self, id: QueueId, moments: impl IntoIterator<Item = Moment>) {
        let queues = &self.queues;
        let mut moments = moments.into_iter().filter(|&moment| !queues.is_before(moment, Some(id))).peekable();
        let Some(queue) = queues.0.get(&id).filter(|_| moments.peek().is_some()) else { return };
        let mut clock = queue.clocks.back().map(|(_, clock)| clock.clone()).unwrap_or_default();
        for moment in moments {
            match moment {
                Moment::Host(time) => clock.host = clock.host.max(time + 1),
                Moment::Operation(end) => {
                    let theirs = queues.0.get(&end.queue).and_then(|queue| queue.clock_at(end.count));
                    clock.host = clock.host.max(theirs.map_or(0, |theirs| theirs.host));
                    for (&queue, &count) in theirs.iter().flat_map(|it| &it.counts).chain([(&end.queue, &end.count)]) {
                        clock.counts.entry(queue).and_modify(|known| *known = count.max(*known)).or_insert(count);
                    }
                }
            }
        }
        clock.counts.retain(|&other, &mut count| !queues.is_known_at(Point { queue: other, count }, queue.issued));
        clock.counts.shrink_to_fit();
        if let Some(queue) = self.queues.0.get_mut(&id) {
            queue.clocks.pop_back_if(|(first, _)| *first == queue.count);
            queue.clocks.push_back((queue.count, clock));
        }
    }

    /// Puts a queue's current operation after all that another operation is after.
    pub fn join_start(&mut self, id: QueueId, end: Point) {
        let Some(queue) = self.queues.0.get(&end.queue) else { return };
        let counts = queue.clock_at(end.count).into_iter().flat_map(|clock| &clock.counts);
        let earlier =
            counts.map(|(&queue, &count)| Point { queue, count }).chain([Point { count: end.count - 1, ..end }]);
        let host = queue.host_time().checked_sub(1).map(Moment::Host);
        self.join(id, earlier.map(Moment::Operation).chain(host).collect::<Vec<_>>());
    }

    /// The host has seen an operation end.
    pub fn wait(&mut self, end: Point, time: u64) {
        self.glimpse(end, time);
        self.note_waited(end, time);
    }

    /// The host has seen an operation under way, and so is after all that that is after. Which of the operation's own
    /// accesses it is after isn't kept here, and work that it issues from now on is taken to be after them all.
    pub fn glimpse(&mut self, end: Point, time: u64) {
        let Some(queue) = self.queues.0.get(&end.queue).filter(|queue| queue.waited < end.count) else { return };
        let counts = queue.clock_at(end.count).into_iter().flat_map(|clock| &clock.counts);
        let earlier: Vec<_> = counts.map(|(&queue, &count)| Point { queue, count }).collect();
        for earlier in earlier.into_iter().chain([Point { count: end.count - 1, ..end }]) {
            self.note_waited(earlier, time);
        }
        self.note_known(end, time);
    }

    fn note_known(&mut self, end: Point, time: u64) {
        if let Some(queue) = self.queues.0.get_mut(&end.queue)
            && queue.known.back().map_or(queue.settled, |&(count, _)| count) < end.count
        {
            queue.known.push_back((end.count, time));
        }
    }

    fn note_waited(&mut self, end: Point, time: u64) {
        self.note_known(end, time);
        if let Some(queue) = self.queues.0.get_mut(&end.queue).filter(|queue| queue.waited < end.count) {
            queue.waited = end.count;
            self.waits.push_back((time, end));
        }
    }

    /// Forgets what the host had waited for before it issued the oldest operation that has yet to end.
    fn settle(&mut self, oldest: u64) {
        self.oldest = oldest;
        while let Some((_, end)) = self.waits.pop_front_if(|(time, _)| *time < oldest) {
            let Some(queue) = self.queues.0.get_mut(&end.queue) else { continue };
            queue.settled = end.count;
            queue.known.drain(..queue.known.partition_point(|&(count, _)| count <= end.count));
            queue.clocks.drain(..queue.clocks.partition_point(|(first, _)| *first <= end.count).saturating_sub(1));
            if queue.is_closed {
                self.close(end.queue);
            }
        }
        self.dispatches.forget_while(|past| self.queues.is_settled(past.end));
        self.transfers.forget_while(|&end| self.queues.is_settled(end));
    }

    /// Forgets a queue that will have no more operations, once it is settled.
    pub fn close(&mut self, id: QueueId) {
        match self.queues.0.get_mut(&id) {
            Some(queue) if queue.settled < queue.count => queue.is_closed = true,
            _ => drop(self.queues.0.remove(&id)),
        }
    }

    /// Whether `earlier` is before a queue's current operation, or before what the host does now.
    pub fn is_before(&self, earlier: Moment, later: Option<QueueId>) -> bool {
        self.queues.is_before(earlier, later)
    }

    /// Whether an operation is before all that the host issues from now on.
    pub fn is_known(&self, end: Point) -> bool {
        self.queues.is_known_at(end, u64::MAX)
    }

    /// The time before which all that the host did is before a queue's current operation.
    pub fn horizon(&self, id: QueueId) -> u64 {
        self.queues.0.get(&id).map_or(0, Queue::host_time)
    }

    pub fn unwaited_dispatches(&self) -> impl Iterator<Item = &PastDispatch> {
        self.dispatches.items.iter().filter(|past| !self.is_known(past.end))
    }

    pub fn is_settled(&self, moment: Moment) -> bool {
        match moment {
            Moment::Operation(end) => self.queues.is_settled(end),
            Moment::Host(time) => time < self.oldest,
        }
    }

    /// The end of a queue's current operation.
    pub fn current(&mut self, queue: QueueId) -> Point {
        Point { queue, count: self.queues.0.entry(queue).or_default().count }
    }

    /// Remembers a dispatch as its queue's current operation.
    pub fn add_dispatch(&mut self, dispatch: Arc<Dispatch>, waves: Range<Serial>, is_checked: bool) {
        let queue = self.queues.0.entry(dispatch.queue).or_default();
        // Its operation started before there was a detector.
        queue.count += u64::from(queue.count == queue.dispatched);
        queue.dispatched = queue.count;
        let end = Point { queue: dispatch.queue, count: queue.count };
        self.dispatches.items.push_back(PastDispatch { dispatch, waves, end, is_checked });
    }

    pub fn add_transfer(&mut self, moment: Moment) {
        match moment {
            Moment::Host(time) => self.last_host_access = Some(time),
            Moment::Operation(end) if self.transfers.items.back() != Some(&end) => self.transfers.items.push_back(end),
            Moment::Operation(_) => {}
        }
    }

    /// The first wave of the oldest dispatch that isn't before `later`.
    pub fn first_unordered_wave(&mut self, later: Option<QueueId>) -> Option<Serial> {
        let mut cursor = self.cursors(later)[0];
        let is_unordered = |past: &PastDispatch| !self.queues.is_before(Moment::Operation(past.end), later);
        let first = self.dispatches.find(&mut cursor, is_unordered).map(|past| past.waves.start);
        self.cursors(later)[0] = cursor;
        first
    }

    /// Whether any transfer, or access by the host, isn't before `later`.
    pub fn has_unordered_transfers(&mut self, later: Option<QueueId>) -> bool {
        let mut cursor = self.cursors(later)[1];
        let found = self.transfers.find(&mut cursor, |&end| !self.is_before(Moment::Operation(end), later)).is_some();
        self.cursors(later)[1] = cursor;
        found || self.last_host_access.is_some_and(|time| !self.is_before(Moment::Host(time), later))
    }

    fn cursors(&mut self, queue: Option<QueueId>) -> &mut [usize; 2] {
        match queue {
            Some(queue) => &mut self.queues.0.entry(queue).or_default().cursors,
            None => &mut self.host_cursors,
        }
    }

    pub fn dispatch_of(&self, wave: Serial) -> Option<&PastDispatch> {
        let dispatches = &self.dispatches.items;
        dispatches.get(dispatches.partition_point(|past| past.waves.end <= wave)).filter(|it| it.waves.contains(&wave))
    }

    pub fn dispatch_numbered(&self, id: u64) -> Option<&Dispatch> {
        self.dispatches.items.iter().rev().map(|past| &*past.dispatch).find(|dispatch| dispatch.id == id)
    }

    pub fn first_unsettled_wave(&self) -> Option<Serial> {
        self.dispatches.items.front().map(|past| past.waves.start)
    }

    pub fn are_dispatches_settled(&self) -> bool {
        self.dispatches.items.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUEUES: [QueueId; 3] = [QueueId(1), QueueId(2), QueueId(3)];

    fn start(streams: &mut Streams, queue: QueueId, [issued, oldest]: [u64; 2], after: &[Point]) -> Point {
        let end = Point { queue, count: streams.current(queue).count + 1 };
        streams.start(Operation { end, issued, after: after.to_vec(), oldest });
        streams.add_transfer(Moment::Operation(end));
        end
    }

    #[test]
    fn an_event_orders_only_what_came_before_it() {
        let (streams, [one, two, three]) = (&mut Streams::default(), QUEUES);
        let other = start(streams, three, [1, 1], &[]);
        let first = start(streams, one, [2, 2], &[]);
        let second = start(streams, one, [3, 3], &[other]);
        start(streams, two, [4, 4], &[first]);
        let order =
            |streams: &Streams| [first, second, other].map(|it| streams.is_before(Moment::Operation(it), Some(two)));
        assert_eq!(order(streams), [true, false, false]);
        start(streams, two, [5, 5], &[second]);
        assert_eq!(order(streams), [true; 3]);
    }

    #[test]
    fn a_wait_orders_only_what_is_issued_after_it() {
        let (streams, [one, two, _]) = (&mut Streams::default(), QUEUES);
        let first = start(streams, one, [1, 1], &[]);
        streams.wait(first, 3);
        start(streams, two, [2, 2], &[]);
        assert!(streams.is_before(Moment::Operation(first), None) && streams.has_unordered_transfers(Some(two)));
        start(streams, two, [4, 4], &[]);
        assert!(!streams.has_unordered_transfers(Some(two)));
    }

    #[test]
    fn what_is_unordered_is_kept_and_the_rest_is_not() {
        let streams = &mut Streams::default();
        let stray = start(streams, QueueId(0), [1, 1], &[]);
        for (number, time) in (1..5000).zip((2..).step_by(2)) {
            let end = start(streams, QueueId(number), [time, time], &[]);
            assert!(!streams.is_before(Moment::Operation(stray), Some(end.queue)));
            streams.wait(end, time + 1);
            streams.close(end.queue);
        }
        assert_eq!(streams.queues.0.len(), 2);
        streams.wait(stray, 20_000);
        start(streams, QueueId(0), [20_001; 2], &[]);
        assert_eq!((streams.queues.0.len(), streams.transfers.items.len()), (1, 1));
    }
}
