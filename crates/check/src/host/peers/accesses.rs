//! Works out what an operation has done in shared files, and reports its races with other processes.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use lanedb_machine::Address;
use lanedb_target::{Finding, FindingKind, Party};
use rustc_hash::FxBuildHasher;

use super::history::Release;
use super::ledger::{Access, Doubt, Entry, Place, Use};
use super::signals::{Sign, Signal, Words};
use super::{event_words, is_event, now};
use crate::explain::{self, Spot};
use crate::host::flags::is_signal;
use crate::host::streams::Moment;
use crate::host::transfers::{Kind, Transfer};
use crate::races::thread_of;
use crate::sites::{Class, SiteId};
use crate::stamp::Serial;
use crate::{AccessKind, Detector, Point};

/// An access of this process's, with its allocation's address and, if it is a kernel's, its site.
struct Own {
    address: u64,
    site: Option<SiteId>,
    party: Party,
    access: Access,
}

/// An operation whose accesses are to be shared.
struct Ending {
    end: Point,
    waves: Range<Serial>,
    /// From when its writes could be seen.
    began: u64,
    /// Whether it has set a flag that a host can read.
    has_told_host: bool,
    is_checked: bool,
}

/// Adds the cell of shadow memory at `offset`, which an access of `size` bytes has used. How wide it is isn't known.
fn add_cell(bytes: &mut Vec<Range<u64>>, offset: u64, size: u32) {
    let unit = u64::from(size.min(4));
    match bytes.last_mut() {
        Some(last) if last.end == offset || (last.end - 1 + unit == offset && offset.is_multiple_of(unit)) => {
            last.end = offset + 1;
        }
        _ => bytes.push(offset..offset + 1),
    }
}

fn in_order_and_apart(mut bytes: Vec<Range<u64>>) -> Vec<Range<u64>> {
    bytes.sort_unstable_by_key(|range| range.start);
    bytes.dedup_by(|next, last| (next.start <= last.end).then(|| last.end = last.end.max(next.end)).is_some());
    bytes
}

impl Detector {
    /// A dispatch with these waves, which is its queue's current operation, has ended.
    pub(crate) fn share_dispatch(&mut self, end: Point, waves: Range<Serial>, is_checked: bool) {
        let peers = &mut self.world.host.peers;
        if peers.is_empty() {
            return;
        }
        let (began, has_told_host) = peers.kernels.remove(&end.queue).unwrap_or_else(|| (now(), false));
        let addresses: Vec<u64> = peers.places.keys().copied().collect();
        let accesses = addresses.into_iter().flat_map(|address| self.accesses_of_waves(address, &waves)).collect();
        self.share(Ending { end, waves, began, has_told_host, is_checked }, accesses);
        self.world.with_peers(|peers, _| {
            peers.tell(|_, file| {
                let at = file.running.iter().position(|&queue| queue == end.queue)?;
                Some(Entry::Ended(file.running.swap_remove(at).0))
            })
        });
        self.report_doubts();
    }

    /// A queue's current operation makes a transfer in the allocation at `address`.
    pub(in crate::host) fn share_transfer(&mut self, address: u64, transfer: &Transfer) {
        let (Some(&(inode, offset)), Moment::Operation(end), Kind::Copy | Kind::Store) =
            (self.world.host.peers.places.get(&address), transfer.moment, transfer.kind)
        else {
            return;
        };
        if self.buffers.find(address).is_some_and(|tracked| is_event(&tracked.allocation)) {
            return self.world.with_peers(|peers, streams| {
                peers.signal(end.queue, &Signal { sign: Sign::Record, words: event_words(inode), time: now() }, streams)
            });
        }
        let (sign, awaits) = match (transfer.writes, transfer.is_narrow()) {
            (true, true) if transfer.kind == Kind::Store => (Some(Sign::Flag), vec![]),
            (true, _) => (Some(Sign::Store), vec![]),
            (false, true) => (None, vec![Sign::Atomic, Sign::Flag]),
            (false, false) => (None, vec![Sign::Flag]),
        };
        let party = self.world.explainer().transfer(transfer);
        let bytes = transfer.bytes.start - address + offset..transfer.bytes.end - address + offset;
        let access = Access { bytes: Vec::from([bytes]), sign, awaits, place: Place::of(&party) };
        let is_checked = self.world.options.kernels.is_empty();
        let ending = Ending { end, waves: 0..0, began: now(), has_told_host: false, is_checked };
        self.share(ending, vec![Own { address, site: None, party, access }]);
        self.report_doubts();
    }

    /// The allocation at `address` has just come to be shared, and the host may not have waited for all that used it.
    pub(super) fn share_earlier_work(&mut self, address: u64) {
        let Some(bytes) = self.buffers.find(address).map(|tracked| tracked.allocation.range()) else { return };
        let transfers = self.world.unordered_transfers(bytes, true, None).into_iter().map(|(_, transfer)| transfer);
        let mut work: Vec<_> = transfers.map(|transfer| (transfer.moment, Ok(transfer))).collect();
        let has_ended = |id| self.runs.iter().all(|run| run.facts.dispatch.id != id);
        let dispatches = self.world.streams.unwaited_dispatches().filter(|past| has_ended(past.dispatch.id));
        work.extend(dispatches.map(|past| (Moment::Operation(past.end), Err(past.waves.clone()))));
        work.sort_by_key(|(moment, _)| if let Moment::Operation(end) = moment { end.count } else { 0 });
        for (moment, what) in work {
            match (moment, what) {
                (_, Ok(transfer)) => self.share_transfer(address, &transfer),
                (Moment::Operation(end), Err(waves)) => {
                    let accesses = self.accesses_of_waves(address, &waves);
                    self.share(Ending { end, waves, began: now(), has_told_host: false, is_checked: false }, accesses);
                }
                _ => {}
            }
        }
        self.world.share_waits();
    }

    fn accesses_of_waves(&mut self, address: u64, waves: &Range<Serial>) -> Vec<Own> {
        let world = &self.world;
        let (Some(tracked), Some(past), Some(&(_, base))) =
            (self.buffers.find(address), world.streams.dispatch_of(waves.start), world.host.peers.places.get(&address))
        else {
            return Vec::new();
        };
        let mut by_site = BTreeMap::new();
        for (offset, stamp) in tracked.contents.shadow.since(waves.start, 0..tracked.allocation.size, true) {
            if waves.contains(&stamp.wave()) {
                let (_, bytes) = by_site.entry(stamp.site()).or_insert((stamp, Vec::new()));
                add_cell(bytes, base + offset, world.sites[stamp.site()].shape.size);
            }
        }
        let describe = |(id, (first, bytes))| {
            let (site, is_flag) = (&world.sites[id], is_signal(&world.sites[id], &past.dispatch));
            let (sign, awaits) = match site.shape.kind {
                AccessKind::Load => (None, if is_flag { Sign::ALL.to_vec() } else { vec![] }),
                AccessKind::Store => {
                    (Some(if is_flag || site.class == Class::Flag { Sign::Flag } else { Sign::Store }), vec![])
                }
                AccessKind::Atomic => {
                    (Some(if is_flag { Sign::Flag } else { Sign::Atomic }), vec![Sign::Atomic, Sign::Flag])
                }
            };
            let party = explain::party(site, thread_of(past, first));
            let access = Access { bytes: in_order_and_apart(bytes), sign, awaits, place: Place::of(&party) };
            Own { address, site: Some(id), party, access }
        };
        by_site.into_iter().map(describe).collect()
    }

    fn share(&mut self, ending: Ending, accesses: Vec<Own>) {
        let Ending { end, began, .. } = ending;
        let mut by_file = BTreeMap::<u64, Vec<Own>>::new();
        for own in accesses {
            by_file.entry(self.world.host.peers.places[&own.address].0).or_default().push(own);
        }
        let races = self.world.with_peers(|peers, streams| {
            let is_known = ending.has_told_host || streams.is_known(end);
            let mut release = Release { waited: is_known.then_some(began), signals: Vec::new() };
            for &inode in by_file.keys() {
                let counts = peers.files.get_mut(&inode).map(|file| file.unwaited.entry(end.queue).or_default());
                counts
                    .filter(|counts| counts.back() < Some(&end.count))
                    .into_iter()
                    .for_each(|it| it.push_back(end.count));
            }
            for (&inode, accesses) in &by_file {
                let words = |test: &dyn Fn(&Access) -> bool| {
                    let chosen = accesses.iter().map(|own| &own.access).filter(|access| test(access));
                    let bytes = in_order_and_apart(chosen.flat_map(|access| access.bytes.clone()).collect());
                    (!bytes.is_empty()).then(|| Words::of(inode, bytes))
                };
                for sign in Sign::ALL {
                    if let Some(words) = words(&|it| it.awaits.contains(&sign)) {
                        peers.see(end, &[sign], Some(words))?;
                    }
                    release.signals.extend(words(&|it| it.sign == Some(sign)).map(|words| Signal {
                        sign,
                        words,
                        time: began,
                    }));
                }
            }
            release.signals.iter().try_for_each(|signal| peers.signal(end.queue, signal, streams))?;
            let (view, mut races) = (peers.view_of(end.queue, streams), Vec::new());
            for (&inode, own) in &by_file {
                let accesses = own.iter().map(|own| own.access.clone()).collect();
                let ours = Use { end: (end.queue.0, end.count), view: view.clone(), accesses };
                let found = peers.publish(inode, ours, &release)?;
                races.extend(found.into_iter().map(|(index, offset, theirs)| (&own[index], offset, theirs)));
            }
            Ok(races)
        });
        for (ours, offset, theirs) in races.into_iter().filter(|_| ending.is_checked) {
            self.report_race_with_peer(ours, &ending.waves, offset, &theirs.place);
        }
    }

    /// Reports the races that were in doubt until now.
    fn report_doubts(&mut self) {
        let races = self.world.with_peers(|peers, streams| peers.conclude(streams));
        for (inode, Doubt { view, offset, mut places, .. }) in races {
            let peers = &self.world.host.peers;
            if view.member == peers.member {
                places.reverse();
            }
            let mappings = peers.places.iter().filter(|&(_, &(other, start))| other == inode && start <= offset);
            let Some((&address, _)) = mappings.max_by_key(|&(_, &(_, start))| start) else { continue };
            let [place, theirs] = places;
            let (party, (bytes, sign, awaits)) = (place.party(), Default::default());
            let ours = Own { address, site: None, party, access: Access { bytes, sign, awaits, place } };
            if self.world.options.kernels.is_empty() {
                self.report_race_with_peer(&ours, &(0..0), offset, &theirs);
            }
        }
    }

    fn report_race_with_peer(&mut self, ours: &Own, waves: &Range<Serial>, offset: u64, theirs: &Place) {
        let (world, Some(tracked)) = (&self.world, self.buffers.find(ours.address)) else { return };
        let offset = offset - world.host.peers.places[&ours.address].1;
        let key = (FindingKind::Race, FxBuildHasher.hash_one(&ours.access.place), FxBuildHasher.hash_one(theirs));
        world.report_many(key, 1, false, || {
            let mut stamps = tracked.contents.shadow.since(waves.start, offset..offset + 1, true).map(|(_, it)| it);
            let stamp = stamps.find(|stamp| Some(stamp.site()) == ours.site && waves.contains(&stamp.wave()));
            let thread = stamp.zip(world.streams.dispatch_of(waves.start)).map(|(stamp, past)| thread_of(past, stamp));
            let (culprit, other) =
                (Party { thread: thread.or(ours.party.thread), ..ours.party.clone() }, theirs.party());
            let spot = Spot { address: Address::global(ours.address + offset), allocation: Some(&tracked.allocation) };
            let (explainer, theirs) = (world.explainer(), format!("{} at {}", other.action, other.trace));
            let message = format!(
                "{}, {}, is not ordered with the {theirs} in another process",
                culprit.action,
                explainer.spot(spot)
            );
            explainer.about(spot, Finding { other: Some(other), ..Finding::new(FindingKind::Race, message, culprit) })
        });
    }
}
