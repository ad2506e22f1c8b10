//! What other processes have done in one shared file, and which of that an operation is ordered with.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::ledger::{CHANNELS, End, Entry, Member, Sightings, Sign, Times, Use, first_in_common};

/// How many of a queue's latest uses are searched for one that a new use repeats.
const RECENT: usize = 16;

/// Counts of a queue's operations, each with the time from which something holds for that many. Both rise.
#[derive(Default)]
struct Progress(VecDeque<(u64, u64)>);

impl Progress {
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

    fn time_of(&self, count: u64) -> u64 {
        self.0.get(self.0.partition_point(|&(other, _)| other < count)).map_or(u64::MAX, |&(_, time)| time)
    }
}

/// From when others could know that an operation had done its work. `u64::MAX` is never.
#[derive(Clone, Copy)]
pub struct Release {
    /// Through a host.
    pub waited: u64,
    /// By seeing each kind of write.
    pub signalled: Times,
}

impl Release {
    pub const NONE: Release = Release { waited: u64::MAX, signalled: [[u64::MAX; _]; _] };

    /// Whether an operation with this `horizon` and these `sightings` may follow. So it may if some third process had
    /// seen a signal before that horizon, which `relayed` tells.
    fn precedes(&self, horizon: u64, sightings: &Sightings, relayed: &Sightings) -> bool {
        let [signalled, sightings, relayed] = [&self.signalled, sightings, relayed].map(|times| times.as_flattened());
        let horizon = sightings.iter().copied().fold(horizon, u64::max);
        self.waited < horizon || (0..sightings.len()).any(|at| signalled[at] < sightings[at].max(relayed[at]))
    }
}

/// When each other process may have seen each kind of write, by channel.
#[derive(Default)]
pub struct Witnesses(BTreeMap<(Member, Sign, usize), VecDeque<u64>>);

impl Witnesses {
    /// The last sightings before `later`'s horizon by anybody but `owner`.
    fn before(&self, later: &Use, owner: Member) -> Sightings {
        let horizon = later.sightings.iter().flatten().copied().fold(later.horizon, u64::max);
        let mut last = Sightings::default();
        for (&(_, sign, channel), times) in self.0.iter().filter(|((member, ..), _)| *member != owner) {
            let before = times.range(..times.partition_point(|&time| time < horizon)).next_back();
            last[sign as usize][channel] = last[sign as usize][channel].max(before.copied().unwrap_or(0));
        }
        last
    }

    pub fn forget(&mut self, is_settled: impl Fn(u64) -> bool) {
        for times in self.0.values_mut() {
            times.drain(..times.partition_point(|&time| is_settled(time)).saturating_sub(1));
        }
    }
}

#[derive(Default)]
struct Queue {
    uses: VecDeque<Use>,
    waited: Progress,
    signalled: [[Progress; CHANNELS]; Sign::ALL.len()],
}

#[derive(Default)]
pub struct History {
    queues: BTreeMap<(Member, u32), Queue>,
    /// The kernels that are running, by queue: the operations before each, and when it began.
    running: BTreeMap<(Member, u32), (Vec<End>, u64)>,
    /// The ids of the other programs, and of the lanedbs that serve them.
    pub processes: Vec<[u32; 2]>,
}

impl History {
    /// Takes in another process's entry. `is_shared` says whether this process has the file with some inode.
    pub fn add(&mut self, member: Member, entry: Entry, witnesses: &mut Witnesses, is_shared: impl Fn(u64) -> bool) {
        let mut advance = |ends: Vec<End>, time, sign: Option<(Sign, usize)>| {
            for (queue, count) in ends {
                let queue = self.queues.entry((member, queue)).or_default();
                sign.map_or(&mut queue.waited, |(sign, channel)| &mut queue.signalled[sign as usize][channel])
                    .add(count, time);
            }
        };
        match entry {
            Entry::Joined(ids) => self.processes.push(ids),
            Entry::Waited(ends, time) => advance(ends, time, None),
            // Whoever sees it there tells only that file's ledger.
            Entry::Signalled(ends, time, (sign, _), file) if sign != Sign::Store && !is_shared(file) => {
                advance(ends, time, None);
            }
            Entry::Signalled(ends, time, (sign, channels), _) => {
                channels.iter().for_each(|channel| advance(ends.clone(), time, Some((sign, channel))));
            }
            Entry::Began(ends, time, queue) => drop(self.running.insert((member, queue), (ends, time))),
            Entry::Ended(queue) => drop(self.running.remove(&(member, queue))),
            Entry::Saw(signs, time) => {
                for times in
                    signs.into_iter().flat_map(|(sign, all)| all.iter().map(move |channel| (member, sign, channel)))
                {
                    let times = witnesses.0.entry(times).or_default();
                    times.insert(times.partition_point(|&other| other < time), time);
                }
            }
            Entry::Used(new) => {
                // Whatever is unordered with an earlier one that did the same is unordered with this one too.
                let uses = &mut self.queues.entry((member, new.end.0)).or_default().uses;
                let repeated = (0..uses.len()).rev().take(RECENT).find(|&at| uses[at].accesses == new.accesses);
                repeated.and_then(|at| uses.remove(at));
                uses.push_back(*new);
            }
        }
    }

    fn release(&self, member: Member, queue: &Queue, (id, count): End) -> Release {
        let mut signalled =
            queue.signalled.each_ref().map(|all| all.each_ref().map(|progress| progress.time_of(count)));
        for (ends, time) in self.running.range((member, 0)..=(member, u32::MAX)).map(|(_, kernel)| kernel) {
            if ends.iter().any(|&(other, before)| other == id && count <= before) {
                signalled[..Sign::Record as usize].iter_mut().flatten().for_each(|first| *first = (*first).min(*time));
            }
        }
        Release { waited: queue.waited.time_of(count), signalled }
    }

    /// Whether another process may have made such a write to any of `bytes`.
    pub fn may_have_written(&self, sign: Sign, bytes: &[Range<u64>]) -> bool {
        let mut accesses = self.queues.values().flat_map(|queue| &queue.uses).flat_map(|it| &it.accesses);
        !self.running.is_empty()
            || accesses.any(|it| it.sign == Some(sign) && first_in_common(&it.bytes, bytes).is_some())
    }

    /// The uses that are neither before nor after one of this process's.
    pub fn unordered<'a>(&'a self, ours: &Use, release: Release, witnesses: &Witnesses) -> Vec<&'a Use> {
        let mut found = Vec::new();
        for (&(member, _), queue) in &self.queues {
            let relayed = witnesses.before(ours, member);
            let is_before =
                |it: &Use| self.release(member, queue, it.end).precedes(ours.horizon, &ours.sightings, &relayed);
            let is_after = |it: &Use| release.precedes(it.horizon, &it.sightings, &witnesses.before(it, member));
            found.extend(queue.uses.range(queue.uses.partition_point(is_before)..).filter(|it| !is_after(it)));
        }
        found
    }

    /// Drops what was waited for at a time that all of this process's work to come is after.
    pub fn forget(&mut self, is_settled: impl Fn(u64) -> bool) {
        self.queues.retain(|_, Queue { uses, waited, signalled }| {
            let done = waited.0.partition_point(|&(_, time)| is_settled(time));
            let Some(count) = waited.0.range(..done).next_back().map(|&(count, _)| count) else { return true };
            uses.drain(..uses.partition_point(|it| it.end.1 <= count));
            for Progress(steps) in signalled.iter_mut().flatten().chain([&mut *waited]) {
                steps.drain(..steps.partition_point(|&(other, _)| other <= count));
            }
            !uses.is_empty() || !waited.0.is_empty() || signalled.iter().flatten().any(|it| !it.0.is_empty())
        });
    }
}
