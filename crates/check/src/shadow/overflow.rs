//! The accesses that must be remembered and that their cells have no room for.
//!
//! Waves that run one instruction on the same bytes share a list, so an entry costs a stamp for a whole stretch of
//! lanes. A write empties the lists of its bytes, so each entry is compared with one write.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::{Accessor, Conflict, Effect, Retention, Touch};
use crate::sites::SiteId;
use crate::stamp::{Record, Stamp};

/// How many of a list's last entries are searched for one that a new entry can replace.
const RECENT: usize = 16;

/// The lists of each commuting effect.
#[derive(Default)]
pub struct Overflow([Lists; Effect::COMMUTING.len()]);

#[derive(Default)]
struct Lists {
    by_start: BTreeMap<Key, List>,
    /// The most bytes that any is for.
    longest: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    start: u64,
    end: u64,
    site: SiteId,
    /// The offset of the bytes of the lane that its stamps name, and how many each lane has.
    origin: u64,
    lane_size: u64,
}

#[derive(Clone, Default)]
struct List {
    stamps: Vec<Stamp>,
    /// How many were left when it was last pruned.
    pruned: usize,
    /// Whether any access has been compared with all of them. Only then is it worth the slow tests to keep it short.
    is_searched: bool,
}

impl Key {
    fn stamp_at(&self, offset: u64, first: Stamp) -> Stamp {
        first.plus_lanes((offset - self.origin) / self.lane_size)
    }
}

impl Lists {
    /// The keys that may overlap `bytes`.
    fn near(&self, bytes: &Range<u64>) -> RangeInclusive<Key> {
        let key = |start, end| Key { start, end, site: SiteId(0), origin: 0, lane_size: 0 };
        key(bytes.start.saturating_sub(self.longest), 0)..=key(bytes.end, 0)
    }
}

impl Overflow {
    pub fn add(&mut self, effect: Effect, bytes: Range<u64>, touch: &Touch, accessor: &mut impl Accessor) {
        let lists = &mut self.0[effect as usize];
        let (site, origin, lane_size) = (touch.stamp.site(), touch.bytes.start, touch.lane_size);
        lists.longest = lists.longest.max(bytes.end - bytes.start);
        let key = Key { start: bytes.start, end: bytes.end, site, origin, lane_size };
        lists.by_start.entry(key).or_default().add(touch, accessor);
    }

    /// Tells `accessor` of one access from each list that it races with.
    pub fn report(&mut self, effect: Effect, bytes: Range<u64>, touch: &Touch, accessor: &mut impl Accessor) {
        let lists = &mut self.0[effect as usize];
        for (key, list) in lists.by_start.range_mut(lists.near(&bytes)) {
            if key.end <= bytes.start || accessor.may_overlap(key.site) {
                continue;
            }
            list.is_searched = true;
            let mut open = list.stamps.iter().rev().filter(|&&stamp| touch.horizon.is_open(stamp));
            if let Some(&first) = open.find(|&&stamp| !accessor.follows(stamp)) {
                let offset = key.start.max(bytes.start);
                accessor.conflicts_with(Conflict { offset, earlier: key.stamp_at(offset, first) });
            }
        }
    }

    /// Forgets the accesses to `bytes`. Returns whether none at all is left.
    pub fn remove(&mut self, bytes: Range<u64>) -> bool {
        for lists in self.0.iter_mut().filter(|lists| !lists.by_start.is_empty()) {
            let overlapping = lists.by_start.extract_if(lists.near(&bytes), |key, _| key.end > bytes.start);
            for (key, list) in overlapping.collect::<Vec<_>>() {
                for rest in [Key { end: bytes.start, ..key }, Key { start: bytes.end, ..key }] {
                    if rest.start < rest.end {
                        lists.by_start.entry(rest).or_default().stamps.extend(&list.stamps);
                    }
                }
            }
        }
        self.0.iter().all(|lists| lists.by_start.is_empty())
    }

    /// The accesses of one kind to `bytes`, each with an offset.
    pub fn within(&self, effect: Effect, bytes: Range<u64>) -> impl Iterator<Item = (u64, Stamp)> {
        let start = bytes.start;
        let lists = self.0.get(effect as usize).map(|lists| lists.by_start.range(lists.near(&bytes)));
        lists.into_iter().flatten().filter(move |(key, _)| key.end > start).flat_map(move |(key, list)| {
            let offset = key.start.max(start);
            list.stamps.iter().rev().map(move |&first| (offset, key.stamp_at(offset, first)))
        })
    }
}

impl List {
    fn add(&mut self, touch: &Touch, accessor: &mut impl Accessor) {
        let start = self.stamps.len().saturating_sub(RECENT);
        let recent = &mut self.stamps[start..];
        if let Some(superseded) = recent.iter_mut().rfind(|stamp| !touch.horizon.is_open(**stamp)) {
            return *superseded = touch.stamp;
        }
        let mut peers = recent.iter_mut().filter(|stamp| touch.peers.contains(&stamp.wave()));
        if let (Retention::TwoPerDispatch, Some(first), Some(second)) = (touch.retention, peers.next(), peers.next()) {
            if touch.displaces_second(*first) {
                *second = touch.stamp;
            }
            return;
        }
        if self.stamps.len() >= 2 * self.pruned.max(2) {
            self.prune(touch, accessor);
        }
        self.stamps.push(touch.stamp);
    }

    /// Keeps each wave's last access, unless it happens before the new one.
    fn prune(&mut self, touch: &Touch, accessor: &mut impl Accessor) {
        self.stamps.sort_by_key(|stamp| (stamp.wave(), std::cmp::Reverse(stamp.clock())));
        self.stamps.dedup_by_key(|stamp| stamp.wave());
        self.stamps.retain(|&stamp| {
            touch.horizon.is_open(stamp)
                && !(if self.is_searched { accessor.follows(stamp) } else { accessor.follows_dispatch_of(stamp) })
        });
        self.pruned = self.stamps.len();
    }
}
