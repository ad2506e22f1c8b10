//! What processes have done in one shared file, and which of that an operation is ordered with.

use std::collections::{BTreeMap, VecDeque};

use super::ledger::{Doubt, Entry, Use};
use super::signals::{End, Member, Sightings, Sign, Signal, View};

/// How many of a queue's latest uses are searched for one that a new use repeats.
const RECENT: usize = 16;

/// Counts of a queue's operations, each with the time from which a host may know that they have ended. Both rise.
#[derive(Default)]
struct Waits(VecDeque<(u64, u64)>);

impl Waits {
    fn add(&mut self, count: u64, time: u64) {
        let mut count = count;
        // A kernel's writes are told at its end, with the time of its start.
        while let Some((later, _)) = self.0.pop_back_if(|&mut (_, other)| other >= time) {
            count = count.max(later);
        }
        if self.0.back().is_none_or(|&(last, _)| last < count) {
            self.0.push_back((count, time));
        }
    }

    /// The last count before the first time that fails `test`.
    fn count_while(&self, test: impl Fn(u64) -> bool) -> u64 {
        self.0.range(..self.0.partition_point(|&(_, time)| test(time))).next_back().map_or(0, |&(count, _)| count)
    }
}

/// How others could know that an operation of this process's has done its work.
#[derive(Default)]
pub struct Release {
    /// From when they could through a host.
    pub waited: Option<u64>,
    pub signals: Vec<Signal>,
}

/// Whether one operation is before another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Before,
    Unordered,
    /// That depends on what a running kernel writes.
    Undecided,
}

#[derive(Default)]
struct Queue {
    uses: VecDeque<Use>,
    waits: Waits,
    /// Each with how many operations it follows, in order of that.
    signals: VecDeque<(u64, Signal)>,
    /// How many operations are forgotten.
    settled: u64,
}

#[derive(Default)]
pub struct History {
    queues: BTreeMap<(Member, u32), Queue>,
    /// The kernels that are running, by queue: the operations before each, and when it began.
    running: BTreeMap<(Member, u32), (Vec<End>, u64)>,
    doubts: Vec<Doubt>,
    /// The ids of each program, and of the lanedb that serves it.
    pub processes: BTreeMap<Member, [u32; 2]>,
}

impl History {
    /// Takes in an entry, and gives the doubts that it shows to be races. `is_shared` says whether this process has the
    /// file with some inode.
    pub fn add(
        &mut self,
        (member, entry): (Member, Entry),
        sightings: &mut Sightings,
        is_shared: impl Fn(u64) -> bool,
    ) -> Vec<Doubt> {
        let may_decide = matches!(entry, Entry::Ended(_) | Entry::Doubted(_));
        let mut wait = |ends: Vec<End>, time| {
            ends.into_iter()
                .for_each(|(id, count)| self.queues.entry((member, id)).or_default().waits.add(count, time));
        };
        match entry {
            Entry::Joined(ids) => drop(self.processes.insert(member, ids)),
            Entry::Waited(ends, time) => wait(ends, time),
            // Whoever sees it there may be a stranger to this process.
            Entry::Signalled(ends, signal) if signal.sign != Sign::Store && !is_shared(signal.words.inode) => {
                wait(ends, signal.time);
            }
            Entry::Signalled(ends, signal) => {
                for (id, count) in ends {
                    let signals = &mut self.queues.entry((member, id)).or_default().signals;
                    signals.insert(signals.partition_point(|&(other, _)| other <= count), (count, signal.clone()));
                }
            }
            Entry::Began(ends, time, queue) => drop(self.running.insert((member, queue), (ends, time))),
            Entry::Ended(queue) => drop(self.running.remove(&(member, queue))),
            Entry::Saw(sighting) => sightings.add(member, sighting),
            Entry::Doubted(doubt) => self.doubts.push(*doubt),
            Entry::Used(new) => {
                // Whatever is unordered with an earlier one that did the same is unordered with this one too.
                let uses = &mut self.queues.entry((member, new.end.0)).or_default().uses;
                let repeated = (0..uses.len()).rev().take(RECENT).find(|&at| uses[at].accesses == new.accesses);
                repeated.and_then(|at| uses.remove(at));
                uses.push_back(*new);
            }
        }
        let mut races = Vec::new();
        for doubt in if may_decide { std::mem::take(&mut self.doubts) } else { Vec::new() } {
            match self.order(doubt.earlier, &doubt.view, sightings) {
                Order::Before => {}
                Order::Unordered => races.push(doubt),
                Order::Undecided => self.doubts.push(doubt),
            }
        }
        races
    }

    /// Whether an operation of some process is before one of another's that has this view.
    fn order(&self, (owner, (id, count)): (Member, End), view: &View, sightings: &Sightings) -> Order {
        let Some(queue) = self.queues.get(&(owner, id)) else { return Order::Before };
        let mut signals = queue.signals.range(queue.signals.partition_point(|&(other, _)| other < count)..);
        if count <= queue.settled.max(queue.waits.count_while(|time| time < view.horizon))
            || signals.any(|(_, signal)| sightings.show(view, owner, signal))
        {
            return Order::Before;
        }
        let may_have_signalled = |(ends, began): &(Vec<End>, u64)| {
            ends.iter().any(|&(other, before)| other == id && count <= before)
                && sightings.in_view(view, owner, *began).next().is_some()
        };
        match self.running.range((owner, 0)..=(owner, u32::MAX)).any(|(_, kernel)| may_have_signalled(kernel)) {
            true => Order::Undecided,
            false => Order::Unordered,
        }
    }

    /// The uses that conflict with one of this process's, and aren't known to be before or after it.
    pub fn conflicts(&self, ours: &Use, release: &Release, sightings: &Sightings) -> Vec<(&Use, Order)> {
        let (mut found, us) = (Vec::new(), ours.view.member);
        let conflicts =
            |it: &&Use| it.accesses.iter().any(|theirs| ours.accesses.iter().any(|it| it.conflict(theirs).is_some()));
        let is_after = |it: &Use| {
            release.waited.is_some_and(|time| time < it.view.horizon)
                || release.signals.iter().any(|signal| sightings.show(&it.view, us, signal))
        };
        for (&(owner, _), queue) in self.queues.iter().filter(|((owner, _), _)| *owner != us) {
            let waited = queue.waits.count_while(|time| time < ours.view.horizon);
            let uses = queue.uses.iter().rev().take_while(|it| it.end.1 > waited).filter(conflicts);
            let orders =
                uses.filter(|it| !is_after(it)).map(|it| (it, self.order((owner, it.end), &ours.view, sightings)));
            found.extend(orders.take_while(|&(_, order)| order != Order::Before));
        }
        found
    }

    /// The time of the first signal that it has, or may yet be told of.
    pub fn first_signal(&self) -> Option<u64> {
        let told = self.queues.values().flat_map(|queue| &queue.signals).map(|(_, signal)| signal.time);
        told.chain(self.running.values().map(|&(_, began)| began)).min()
    }

    /// Drops what was waited for at a time that all of this process's work to come is after.
    pub fn forget(&mut self, is_settled: impl Fn(u64) -> bool) {
        if !self.doubts.is_empty() {
            return;
        }
        self.queues.retain(|_, Queue { uses, waits, signals, settled }| {
            *settled = waits.count_while(&is_settled).max(*settled);
            uses.drain(..uses.partition_point(|it| it.end.1 <= *settled));
            waits.0.drain(..waits.0.partition_point(|&(count, _)| count <= *settled));
            signals.drain(..signals.partition_point(|&(count, _)| count <= *settled));
            !uses.is_empty() || !waits.0.is_empty() || !signals.is_empty()
        });
    }
}
