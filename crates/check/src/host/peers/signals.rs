//! The writes by which one process's operations order another's, and the polls that may have seen them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Names a process for as long as it has one connection.
pub type Member = u64;

/// A queue of some process, and a number of its operations.
pub type End = (u32, u64);

/// How many of a process's latest sightings are searched for one that a new one repeats.
const RECENT: usize = 8;

/// A write, as something that another process could wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sign {
    Store,
    Atomic,
    /// A store or an atomic of the kind that sets a flag.
    Flag,
    /// The record of an interprocess event.
    Record,
}

impl Sign {
    pub const ALL: [Sign; 4] = [Sign::Store, Sign::Atomic, Sign::Flag, Sign::Record];
}

/// The first byte that two lists have, each of which is in order and apart.
pub fn first_in_common(one: &[Range<u64>], other: &[Range<u64>]) -> Option<u64> {
    let [few, many] = if one.len() < other.len() { [one, other] } else { [other, one] };
    few.iter().find_map(|ours| {
        let theirs = many.get(many.partition_point(|theirs| theirs.end <= ours.start))?;
        (theirs.start < ours.end).then(|| ours.start.max(theirs.start))
    })
}

/// Some words of a shared file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Words {
    pub inode: u64,
    /// In order and apart.
    numbers: Vec<Range<u64>>,
}

impl Words {
    /// Those that have any of `bytes`, which are in order.
    pub fn of(inode: u64, bytes: impl IntoIterator<Item = Range<u64>>) -> Words {
        let mut numbers: Vec<_> = bytes.into_iter().map(|bytes| bytes.start / 4..bytes.end.div_ceil(4)).collect();
        numbers.dedup_by(|next, last| (next.start <= last.end).then(|| last.end = last.end.max(next.end)).is_some());
        Words { inode, numbers }
    }

    fn meet(&self, other: &Words) -> bool {
        self.inode == other.inode && first_in_common(&self.numbers, &other.numbers).is_some()
    }
}

/// Writes that could be seen from some time on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Signal {
    pub sign: Sign,
    pub words: Words,
    pub time: u64,
}

/// An operation may have seen writes of some kinds by some time.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub end: End,
    pub signs: Vec<Sign>,
    /// `None` stands for the host's memory, through which a host may pass on anything.
    pub words: Option<Words>,
    pub time: u64,
}

impl Sighting {
    pub fn may_have_seen(&self, signal: &Signal) -> bool {
        self.signs.contains(&signal.sign) && self.words.as_ref().is_none_or(|words| words.meet(&signal.words))
    }
}

/// What an operation is after.
#[derive(Clone, Serialize, Deserialize)]
pub struct View {
    /// Its process.
    pub member: Member,
    /// All that any host had waited for before this time, or that any other process had seen.
    pub horizon: u64,
    /// Its own process's sightings before that time too, but for those of these operations and the later ones of their queues.
    pub unseen: Vec<End>,
}

/// The sightings of every process, each in order of time.
#[derive(Default)]
pub struct Sightings {
    by_member: BTreeMap<Member, VecDeque<Sighting>>,
    /// How many were left when some were last forgotten.
    kept: usize,
}

impl Sightings {
    pub fn add(&mut self, member: Member, new: Sighting) {
        let all = self.by_member.entry(member).or_default();
        let at = all.partition_point(|other| other.time < new.time);
        // Every ledger that has its process brings it.
        if all.get(at).is_none_or(|other| other.time != new.time) {
            all.insert(at, new);
        }
    }

    /// The same for one of this process's, which is the latest. A kernel that spins makes the same one over and over.
    pub fn add_own(&mut self, member: Member, new: Sighting) {
        let all = self.by_member.entry(member).or_default();
        let is_same = |it: &Sighting| (it.end, &it.signs, &it.words) == (new.end, &new.signs, &new.words);
        (0..all.len()).rev().take(RECENT).find(|&at| is_same(&all[at])).and_then(|at| all.remove(at));
        all.push_back(new);
    }

    pub fn after(&self, member: Member, time: u64) -> impl DoubleEndedIterator<Item = &Sighting> {
        self.by_member
            .get(&member)
            .into_iter()
            .flat_map(move |all| all.range(all.partition_point(|it| it.time <= time)..))
    }

    /// Those after `time` that an operation follows, latest first for each process. `owner`'s own tell it nothing.
    pub fn in_view<'a>(&'a self, view: &'a View, owner: Member, time: u64) -> impl Iterator<Item = &'a Sighting> {
        self.by_member.keys().filter(move |&&member| member != owner).flat_map(move |&member| {
            let is_followed = move |it: &&Sighting| match member == view.member {
                true => !view.unseen.iter().any(|&(queue, first)| queue == it.end.0 && first <= it.end.1),
                false => it.words.is_some(),
            };
            self.after(member, time).rev().skip_while(|it| it.time >= view.horizon).filter(is_followed)
        })
    }

    /// Whether an operation may follow a signal of `owner`'s.
    pub fn show(&self, view: &View, owner: Member, signal: &Signal) -> bool {
        self.in_view(view, owner, signal.time).any(|sighting| sighting.may_have_seen(signal))
    }

    /// Now and then, drops those before the time of the first signal that still matters.
    pub fn forget(&mut self, first_signal: impl FnOnce() -> u64) {
        let count = |all: &BTreeMap<_, VecDeque<_>>| all.values().map(VecDeque::len).sum();
        if count(&self.by_member) > 2 * self.kept {
            let time = first_signal();
            self.by_member.values_mut().for_each(|all| drop(all.drain(..all.partition_point(|it| it.time < time))));
            self.kept = count(&self.by_member);
        }
    }
}
