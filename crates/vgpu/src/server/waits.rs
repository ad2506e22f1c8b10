//! Who waits for what, indexed so that the end of an operation looks only at those whom it frees.

use std::collections::{BTreeMap, BTreeSet};

use lanedb_wire::Point;
use rustc_hash::FxHashMap;

/// Something that can wait for points.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sleeper {
    /// The next operation of the queue with this name.
    Queue(u64),
    /// The thread on this line.
    Line(u32),
}

/// Each sleeper is filed under one point that it needs, and is looked at again when that is reached.
#[derive(Default)]
pub(super) struct Sleepers {
    /// By the point's queue and count.
    filed: BTreeSet<(u64, u64, Sleeper)>,
    /// For each sleeper, its point and how many of its points come before that one.
    places: BTreeMap<Sleeper, (Point, usize)>,
}

impl Sleepers {
    /// Files `sleeper` under the first of its `points` that isn't reached, and tells whether there was one.
    pub fn file(&mut self, sleeper: Sleeper, points: &[Point], is_reached: impl Fn(&Point) -> bool) -> bool {
        let passed = self.remove(sleeper);
        let Some((index, &point)) = points.iter().enumerate().skip(passed).find(|(_, point)| !is_reached(point)) else {
            return false;
        };
        self.filed.insert((point.queue, point.count, sleeper));
        self.places.insert(sleeper, (point, index));
        true
    }

    /// Forgets a sleeper, and gives how many of its points are known to be reached.
    pub fn remove(&mut self, sleeper: Sleeper) -> usize {
        let Some((point, passed)) = self.places.remove(&sleeper) else { return 0 };
        self.filed.remove(&(point.queue, point.count, sleeper));
        passed
    }

    /// Takes one that was filed under `point`, or under an earlier one of its queue.
    pub fn wake(&mut self, Point { queue, count }: Point) -> Option<Sleeper> {
        let first =
            *self.filed.range((queue, 0, Sleeper::Queue(0))..=(queue, count, Sleeper::Line(u32::MAX))).next()?;
        self.filed.remove(&first);
        Some(first.2)
    }
}

/// The operations that have yet to end, by when they were issued, and the lines that wait for all before some time.
#[derive(Default)]
pub(super) struct Unfinished {
    /// Under `None` are those of every device.
    by_device: FxHashMap<Option<u32>, Backlog>,
}

#[derive(Default)]
struct Backlog {
    issued: BTreeSet<u64>,
    /// By the time of their calls.
    lines: BTreeMap<u64, u32>,
}

impl Unfinished {
    pub fn oldest(&self) -> Option<u64> {
        self.by_device.get(&None)?.issued.first().copied()
    }

    pub fn add(&mut self, device: u32, issued: u64) {
        for key in [None, Some(device)] {
            self.by_device.entry(key).or_default().issued.insert(issued);
        }
    }

    /// Ends an operation, and adds to `freed` the lines that it was the last to hold back.
    pub fn remove(&mut self, device: u32, issued: u64, freed: &mut BTreeSet<u32>) {
        for key in [None, Some(device)] {
            let Some(backlog) = self.by_device.get_mut(&key) else { continue };
            backlog.issued.remove(&issued);
            let oldest = backlog.issued.first().copied().unwrap_or(u64::MAX);
            freed.extend(backlog.lines.extract_if(..oldest, |_, _| true).map(|(_, line)| line));
        }
    }

    /// Has a line wait, from the time `now`, for all that `device` has. Tells whether there is any.
    pub fn hold(&mut self, line: u32, device: Option<u32>, now: u64) -> bool {
        let backlog = self.by_device.get_mut(&device).filter(|backlog| !backlog.issued.is_empty());
        backlog.map(|backlog| backlog.lines.insert(now, line)).is_some()
    }
}
