//! Races with other processes, in device memory that they share.
//!
//! Each process has a detector of its own. When an operation ends, that writes what it did in a shared file to the
//! file's [`ledger`], and compares it with the [`history`] of the others there. One operation is before another if its
//! host had waited for it before the other was issued, or if the other follows something that may have seen a write
//! which follows the first: an event's record, or a flag. Any earlier write to what it has polled will do.

mod accesses;
mod history;
mod ledger;

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io;
use std::ops::Range;

use rustc_hash::FxHashMap;

use self::history::{History, Release, Witnesses};
pub use self::ledger::LEDGER_NAME;
use self::ledger::{Access, Channels, End, Entry, Ledger, Member, Sightings, Sign, Use};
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
    witnesses: Witnesses,
    /// What each queue's operations may have seen, with their numbers. Each has all that the one before it has.
    sightings: FxHashMap<QueueId, VecDeque<(u64, Sightings)>>,
    /// The same for operations that all to come are after.
    settled: Sightings,
    /// When each queue's last kernel began, and whether it has set a flag where a host can read it.
    kernels: FxHashMap<QueueId, (u64, bool)>,
}

fn join(sightings: &mut Sightings, other: &Sightings) {
    sightings.iter_mut().flatten().zip(other.as_flattened()).for_each(|(ours, theirs)| *ours = (*ours).max(*theirs));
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

    /// Takes in what the others have added. In the ledger with this inode it stops at this process's last use, and
    /// gives the rest, whose authors make the comparison with that.
    fn catch_up(&mut self, until_own_use: Option<u64>) -> io::Result<Vec<(Member, Entry)>> {
        let (inodes, mut later): (Vec<u64>, _) = (self.files.keys().copied().collect(), Vec::new());
        for (&inode, file) in &mut self.files {
            let mut entries = file.ledger.read()?;
            let is_own_use =
                |(member, entry): &(Member, Entry)| *member == self.member && matches!(entry, Entry::Used(_));
            if let Some(at) = entries.iter().rposition(is_own_use).filter(|_| until_own_use == Some(inode)) {
                later = entries.split_off(at);
            }
            for (member, entry) in entries.into_iter().filter(|(member, _)| *member != self.member) {
                file.history.add(member, entry, &mut self.witnesses, |inode| inodes.binary_search(&inode).is_ok());
            }
        }
        Ok(later)
    }

    /// The channels in which a poll of `bytes` in a file may have seen such a write. A kernel's results fill every
    /// channel, so what is no flag counts only if it may be in those very bytes.
    fn polled(&mut self, inode: u64, sign: Sign, bytes: &[Range<u64>]) -> io::Result<Channels> {
        if sign < Sign::Flag {
            self.catch_up(None)?;
            if self.files.get(&inode).is_some_and(|file| !file.history.may_have_written(sign, bytes)) {
                return Ok(Channels::default());
            }
        }
        Ok(Channels::of(inode, bytes))
    }

    /// A queue's current operation may have seen such writes by now, in the file with this inode or in the host's memory.
    fn see(&mut self, end: Point, signs: &[(Sign, Channels)], file: Option<u64>) -> io::Result<()> {
        let (time, seen) = (now(), self.sightings.entry(end.queue).or_default());
        let mut sightings = seen.back().map(|&(_, last)| last).unwrap_or_default();
        for &(sign, channels) in signs {
            channels.iter().for_each(|channel| sightings[sign as usize][channel] = time);
        }
        seen.pop_back_if(|(count, _)| *count == end.count);
        seen.push_back((end.count, sightings));
        self.tell(|inode, _| (Some(inode) == file).then(|| Entry::Saw(signs.to_vec(), time)))
    }

    /// What a queue's current operation, and those that it is after, may have seen.
    fn sightings_of(&mut self, later: QueueId, streams: &Streams) -> Sightings {
        let mut all = Sightings::default();
        self.sightings.retain(|&queue, seen| {
            let end = |count| Moment::Operation(Point { queue, count });
            while let Some((_, old)) = seen.pop_front_if(|(count, _)| streams.is_settled(end(*count))) {
                join(&mut self.settled, &old);
            }
            let before = seen.partition_point(|&(count, _)| streams.is_before(end(count), Some(later)));
            seen.range(..before).next_back().inspect(|(_, last)| join(&mut all, last));
            !seen.is_empty()
        });
        join(&mut all, &self.settled);
        all
    }

    /// A write that follows a queue's earlier operations could be seen from `time` on in the file with this inode.
    fn signal(
        &mut self,
        queue: QueueId,
        (sign, time, inode): ((Sign, Channels), u64, u64),
        streams: &Streams,
    ) -> io::Result<()> {
        self.tell(|_, file| {
            let ends = file.ends_before(queue, streams);
            (!ends.is_empty()).then_some(Entry::Signalled(ends, time, sign, inode))
        })
    }

    /// Publishes an operation's accesses to one file. Gives each that races, by its index, with the offset and the other.
    fn publish(
        &mut self,
        inode: u64,
        (ours, release): (Use, Release),
        streams: &Streams,
    ) -> io::Result<Vec<(usize, u64, Access)>> {
        let (end, entry) = (ours.end, Entry::Used(ours.into()));
        let Some(file) = self.files.get_mut(&inode) else { return Ok(Vec::new()) };
        // Nobody may find it in the ledger before what orders it.
        let signals = Sign::ALL.into_iter().zip(release.signalled).filter_map(|(sign, times)| {
            let time = times.into_iter().min().filter(|&time| time != u64::MAX)?;
            Some(((sign, Channels::matching(|channel| times[channel] != u64::MAX)), time))
        });
        let signals = signals.map(|(sign, time)| Entry::Signalled(vec![end], time, sign, inode));
        let waited = (release.waited != u64::MAX).then(|| Entry::Waited(vec![end], release.waited));
        signals.chain(waited).try_for_each(|it| file.ledger.add(self.member, &it))?;
        file.ledger.add(self.member, &entry)?;
        let later = self.catch_up(Some(inode))?;
        let inodes: Vec<u64> = self.files.keys().copied().collect();
        let (Some(file), Entry::Used(ours)) = (self.files.get_mut(&inode), entry) else { return Ok(Vec::new()) };
        let mut races = Vec::new();
        for theirs in file.history.unordered(&ours, release, &self.witnesses).iter().flat_map(|it| &it.accesses) {
            let conflicts = ours.accesses.iter().enumerate().filter_map(|(at, it)| Some((at, it.conflict(theirs)?)));
            races.extend(conflicts.map(|(at, offset)| (at, offset, theirs.clone())));
        }
        for (member, entry) in later.into_iter().filter(|(member, _)| *member != self.member) {
            file.history.add(member, entry, &mut self.witnesses, |inode| inodes.binary_search(&inode).is_ok());
        }
        file.history.forget(|time| streams.is_settled(Moment::Host(time)));
        self.witnesses.forget(|time| streams.is_settled(Moment::Host(time)));
        Ok(races)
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
            let end = self.streams.current(queue);
            self.with_peers(|peers, _| {
                let mut channels = |sign| match place {
                    Some((inode, _)) if is_event(allocation) => Ok(event_channels(inode)),
                    Some((inode, offset)) => {
                        let in_file = |address: u64| address - allocation.address + offset;
                        peers.polled(inode, sign, std::slice::from_ref(&(in_file(bytes.start)..in_file(bytes.end))))
                    }
                    // A host may pass on anything.
                    None => Ok(Channels::ALL),
                };
                let signs = signs.iter().map(|&sign| Ok((sign, channels(sign)?))).collect::<io::Result<Vec<_>>>()?;
                peers.see(end, &signs, place.map(|(inode, _)| inode))
            });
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
fn event_channels(inode: u64) -> Channels {
    Channels::of(inode, [&(0..1)])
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
            Ok(peers.files.values().flat_map(|file| &file.history.processes).copied().collect())
        })
    }
}
