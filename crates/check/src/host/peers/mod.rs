//! Races with other processes, in device memory that they share.
//!
//! Each process has a detector of its own. When an operation ends, that writes what it did in a shared file to the
//! file's [`ledger`], and compares it with the [`history`] of the others there. One operation is before another if its
//! host had waited for it before the other was issued, or if the other follows something that may have seen a write
//! which follows the first: an event's record, or a flag. Any earlier write to what it has polled will do ([`signals`]).

mod accesses;
mod history;
mod ledger;
mod signals;

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io;
use std::ops::Range;

use rustc_hash::FxHashMap;

use self::history::{History, Order, Release};
pub use self::ledger::LEDGER_NAME;
use self::ledger::{Access, Doubt, Entry, Ledger, Use};
use self::signals::{End, Member, Sighting, Sightings, Sign, Signal, View, Words};
use super::streams::{Moment, Streams};
use crate::world::World;
use crate::{Allocation, Detector, Point, QueueId};

/// The time in nanoseconds, by a clock that all processes share. The host's events are to have these times.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it is given a place for the time.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

struct SharedFile {
    ledger: Ledger,
    history: History,
    /// The operations in the ledger that the host has not waited for, by queue.
    unwaited: FxHashMap<QueueId, VecDeque<u64>>,
    /// The queues whose running kernels the ledger knows of.
    running: Vec<QueueId>,
}

impl SharedFile {
    /// The last of those operations in each queue that is before a queue's current one, or is that.
    fn ends_before(&self, later: QueueId, streams: &Streams) -> Vec<End> {
        let last = |(&queue, counts): (&QueueId, &VecDeque<u64>)| {
            let is_before = |&count: &u64| streams.is_before(Moment::Operation(Point { queue, count }), Some(later));
            Some((queue.0, counts[counts.partition_point(is_before).checked_sub(1)?]))
        };
        self.unwaited.iter().filter_map(last).collect()
    }
}

#[derive(Default)]
pub struct Peers {
    member: Member,
    /// By inode.
    files: BTreeMap<u64, SharedFile>,
    /// The inode and the offset of each shared allocation, by address.
    places: BTreeMap<u64, (u64, u64)>,
    sightings: Sightings,
    /// The time of the last of this process's that the ledgers have.
    told: u64,
    /// For each queue, the operations that have made any, each with the time of its last.
    polls: FxHashMap<QueueId, VecDeque<(u64, u64)>>,
    /// That time for the operations that all to come are after.
    last_settled_poll: u64,
    /// The doubts that this process is to report as races, each with the inode of its file.
    races: Vec<(u64, Doubt)>,
    /// When each queue's last kernel began, and whether it has set a flag where a host can read it.
    kernels: FxHashMap<QueueId, (u64, bool)>,
}

impl Peers {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Adds to each ledger the entry that `make` gives for it, if any.
    fn tell(&mut self, mut make: impl FnMut(u64, &mut SharedFile) -> Option<Entry>) -> io::Result<()> {
        let add = |(&inode, file): (&u64, &mut SharedFile)| match make(inode, file) {
            Some(entry) => file.ledger.add(self.member, &entry),
            None => Ok(()),
        };
        self.files.iter_mut().try_for_each(add)
    }

    fn take_in(&mut self, inode: u64, entries: Vec<(Member, Entry)>) {
        let inodes: Vec<u64> = self.files.keys().copied().collect();
        let Some(file) = self.files.get_mut(&inode) else { return };
        for entry @ (author, _) in entries {
            let races = file.history.add(entry, &mut self.sightings, |inode| inodes.binary_search(&inode).is_ok());
            // Every process comes to the same verdict at the same entry.
            self.races.extend(races.into_iter().filter(|_| author == self.member).map(|race| (inode, race)));
        }
    }

    /// Takes in what has been added. In the ledger with this inode it stops at this process's last use, and gives the
    /// rest, whose authors make the comparison with that.
    fn catch_up(&mut self, until_own_use: Option<u64>) -> io::Result<Vec<(Member, Entry)>> {
        let (mut all, mut later) = (Vec::new(), Vec::new());
        for (&inode, file) in &mut self.files {
            let mut entries = file.ledger.read()?;
            let is_own_use =
                |(member, entry): &(Member, Entry)| *member == self.member && matches!(entry, Entry::Used(_));
            if let Some(at) = entries.iter().rposition(is_own_use).filter(|_| until_own_use == Some(inode)) {
                later = entries.split_off(at);
            }
            all.push((inode, entries));
        }
        all.into_iter().for_each(|(inode, entries)| self.take_in(inode, entries));
        Ok(later)
    }

    /// A queue's current operation may have seen such writes by now.
    fn see(&mut self, end: Point, signs: &[Sign], words: Option<Words>) -> io::Result<()> {
        let (time, polls, is_in_file) = (now(), self.polls.entry(end.queue).or_default(), words.is_some());
        polls.pop_back_if(|(count, _)| *count == end.count);
        polls.push_back((end.count, time));
        let (end, signs) = ((end.queue.0, end.count), signs.to_vec());
        self.sightings.add_own(self.member, Sighting { end, signs, words, time });
        if is_in_file { self.tell_sightings() } else { Ok(()) }
    }

    fn tell_sightings(&mut self) -> io::Result<()> {
        for sighting in self.sightings.after(self.member, self.told).cloned().collect::<Vec<_>>() {
            self.told = sighting.time;
            self.tell(|_, _| Some(Entry::Saw(sighting.clone())))?;
        }
        Ok(())
    }

    /// What a queue's current operation is after. A flag that it has seen may have been set after any host's wait.
    fn view_of(&mut self, later: QueueId, streams: &Streams) -> View {
        let (mut last_poll, mut unseen) = (0, Vec::new());
        self.polls.retain(|&queue, polls| {
            let end = |count| Moment::Operation(Point { queue, count });
            while let Some((_, time)) = polls.pop_front_if(|(count, _)| streams.is_settled(end(*count))) {
                self.last_settled_poll = self.last_settled_poll.max(time);
            }
            let before = polls.partition_point(|&(count, _)| streams.is_before(end(count), Some(later)));
            last_poll = polls.range(..before).next_back().map_or(last_poll, |&(_, time)| time.max(last_poll));
            unseen.extend(polls.get(before).map(|&(count, _)| (queue.0, count)));
            !polls.is_empty()
        });
        let horizon = streams.horizon(later).max(last_poll.max(self.last_settled_poll) + 1);
        View { member: self.member, horizon, unseen }
    }

    /// A queue's current operation makes a write that others could wait for.
    fn signal(&mut self, queue: QueueId, signal: &Signal, streams: &Streams) -> io::Result<()> {
        self.tell(|_, file| {
            let ends = file.ends_before(queue, streams);
            (!ends.is_empty()).then(|| Entry::Signalled(ends, signal.clone()))
        })
    }

    /// Publishes an operation's accesses to one file. Gives each that races, by its index, with the offset and the other.
    fn publish(&mut self, inode: u64, ours: Use, release: &Release) -> io::Result<Vec<(usize, u64, Access)>> {
        // Nobody may find it in the ledger before what orders it.
        self.tell_sightings()?;
        let Some(file) = self.files.get_mut(&inode) else { return Ok(Vec::new()) };
        let (waited, entry) =
            (release.waited.map(|time| Entry::Waited(vec![ours.end], time)), Entry::Used(ours.into()));
        waited.iter().chain([&entry]).try_for_each(|entry| file.ledger.add(self.member, entry))?;
        let later = self.catch_up(Some(inode))?;
        let (Some(file), Entry::Used(ours)) = (self.files.get_mut(&inode), entry) else { return Ok(Vec::new()) };
        let mut races = Vec::new();
        for (other, order) in file.history.conflicts(&ours, release, &self.sightings) {
            let pairs =
                other.accesses.iter().flat_map(|theirs| ours.accesses.iter().enumerate().map(move |it| (it, theirs)));
            for (at, offset, theirs) in pairs.filter_map(|((at, it), theirs)| Some((at, it.conflict(theirs)?, theirs)))
            {
                if order == Order::Unordered {
                    races.push((at, offset, theirs.clone()));
                    continue;
                }
                let places = [theirs.place.clone(), ours.accesses[at].place.clone()];
                let doubt = Doubt { earlier: (other.view.member, other.end), view: ours.view.clone(), offset, places };
                file.ledger.add(self.member, &Entry::Doubted(doubt.into()))?;
            }
        }
        self.take_in(inode, later);
        Ok(races)
    }

    /// Takes in all that there is, forgets what is of no more use, and gives the doubts that have become races.
    fn conclude(&mut self, streams: &Streams) -> io::Result<Vec<(u64, Doubt)>> {
        let time = now();
        self.catch_up(None)?;
        self.files.values_mut().for_each(|file| file.history.forget(|time| streams.is_settled(Moment::Host(time))));
        self.tell_sightings()?;
        let signals = self.files.values().filter_map(|file| file.history.first_signal());
        self.sightings.forget(|| signals.chain(self.kernels.values().map(|&(began, _)| began)).fold(time, u64::min));
        Ok(std::mem::take(&mut self.races))
    }
}

impl World {
    /// Does `work` if any memory is shared.
    fn with_peers<T: Default>(&mut self, work: impl FnOnce(&mut Peers, &Streams) -> io::Result<T>) -> T {
        if self.host.peers.is_empty() {
            return T::default();
        }
        work(&mut self.host.peers, &self.streams).unwrap_or_else(|error| {
            self.lose_peers(&error);
            T::default()
        })
    }

    fn lose_peers(&self, error: &io::Error) {
        self.give_up(format!("Races with the processes that share device memory may be missed: {error}."));
    }

    /// Tells the other processes of the operations that the host has come to know of.
    pub(super) fn share_waits(&mut self) {
        self.with_peers(|peers, streams| {
            peers.tell(|_, file| {
                let mut ends = Vec::new();
                file.unwaited.retain(|&queue, counts| {
                    let known = counts.partition_point(|&count| streams.is_known(Point { queue, count }));
                    ends.extend(counts.drain(..known).next_back().map(|count| (queue.0, count)));
                    !counts.is_empty()
                });
                (!ends.is_empty()).then(|| Entry::Waited(ends, now()))
            })
        });
    }

    /// A queue's current operation sets a flag in memory that any host may be polling.
    pub(super) fn share_flag(&mut self, queue: QueueId) {
        self.with_peers(|peers, streams| {
            let is_told = peers.kernels.get_mut(&queue).is_some_and(|(_, has_set)| std::mem::replace(has_set, true));
            peers.tell(|_, file| {
                let ends = if is_told { Vec::new() } else { file.ends_before(queue, streams) };
                (!ends.is_empty()).then(|| Entry::Waited(ends, now()))
            })
        });
    }

    /// A queue's current operation polls or waits for a value in some `bytes` of `allocation`, which another process may have stored.
    pub(super) fn share_sighting(&mut self, queue: QueueId, allocation: &Allocation, bytes: &Range<u64>) {
        let place = self.host.peers.places.get(&allocation.address).copied();
        if place.is_some() || allocation.kind.is_host_visible() {
            let signs = if is_event(allocation) { &Sign::ALL[Sign::Flag as usize..] } else { &Sign::ALL };
            let words = place.map(|(inode, offset)| match is_event(allocation) {
                true => event_words(inode),
                false => Words::of(
                    inode,
                    Some(bytes.start - allocation.address + offset..bytes.end - allocation.address + offset),
                ),
            });
            let end = self.streams.current(queue);
            self.with_peers(|peers, _| peers.see(end, signs, words));
        }
    }

    /// A kernel begins, and may signal at any time.
    pub fn share_beginning(&mut self, queue: QueueId) {
        self.with_peers(|peers, streams| {
            let time = now();
            peers.kernels.insert(queue, (time, false));
            peers.tell(|_, file| {
                let ends = file.ends_before(queue, streams);
                file.running.push(queue);
                Some(Entry::Began(ends, time, queue.0))
            })
        });
    }

    /// An allocation is gone. Its ledger stays while there is any wait to tell of.
    pub fn unshare(&mut self, allocation: &Allocation) {
        let Peers { files, places, .. } = &mut self.host.peers;
        if places.remove(&allocation.address).is_some() {
            files.retain(|inode, file| !file.unwaited.is_empty() || places.values().any(|(other, _)| other == inode));
        }
    }
}

/// The file of an interprocess event is mapped by the runtime, and not by any call of the program's.
fn is_event(allocation: &Allocation) -> bool {
    allocation.callers.is_empty()
}

/// Each has a file of its own.
fn event_words(inode: u64) -> Words {
    Words::of(inode, Some(0..1))
}

impl Detector {
    /// Other processes may have an allocation too, which is the file with this inode from an offset on. `open` gives
    /// something to keep open, and that file's ledger to read and append to.
    pub fn shared(&mut self, address: u64, (inode, offset): (u64, u64), open: impl FnOnce() -> io::Result<[File; 2]>) {
        if !self.checks_host() {
            return;
        }
        let (ids, peers) = ([self.world.pid, std::process::id()], &mut self.world.host.peers);
        if peers.member == 0 {
            peers.member = now() ^ u64::from(ids[0]) << 42;
        }
        if !peers.files.contains_key(&inode) {
            let join = |mut ledger: Ledger| ledger.add(peers.member, &Entry::Joined(ids)).map(|()| ledger);
            let ledger = match open().map(Ledger::new).and_then(join) {
                Ok(ledger) => ledger,
                Err(error) => return self.world.lose_peers(&error),
            };
            let (history, unwaited, running) = Default::default();
            peers.files.insert(inode, SharedFile { ledger, history, unwaited, running });
        }
        if peers.places.insert(address, (inode, offset)).is_none() {
            self.share_earlier_work(address);
        }
    }

    /// Whether other processes may have any of its memory.
    pub fn shares_memory(&self) -> bool {
        !self.world.host.peers.is_empty()
    }

    /// The process ids of each program that does, and of the lanedb that serves it.
    pub fn peers(&mut self) -> Vec<[u32; 2]> {
        self.world.with_peers(|peers, _| {
            peers.catch_up(None)?;
            let all = peers.files.values().flat_map(|file| &file.history.processes);
            Ok(all.filter(|&(&member, _)| member != peers.member).map(|(_, &ids)| ids).collect())
        })
    }
}
