//! Which of the memory that the host can see is in use by work that it has not waited for.

use std::collections::BTreeMap;
use std::ops::Range;

use super::streams::{Moment, Streams};
use crate::{Allocation, Point, QueueId};

/// The host's accesses are watched by pages of this size.
pub const PAGE: u64 = 4096;

/// For each allocation that one operation has used, and for reading and writing: its lowest page to its highest.
#[derive(Default)]
pub struct Footprint(BTreeMap<(u64, bool), Range<u64>>);

impl Footprint {
    pub fn add(&mut self, allocation: &Allocation, bytes: Range<u64>, writes: bool) {
        let start = (bytes.start / PAGE * PAGE).max(allocation.address);
        let end = bytes.end.next_multiple_of(PAGE).min(allocation.end());
        let pages = self.0.entry((allocation.id, writes)).or_insert(start..end);
        *pages = pages.start.min(start)..pages.end.max(end);
    }
}

/// For whether it is written, each range, and each queue: the last operation that used it so.
#[derive(Default)]
pub struct Footprints(BTreeMap<(bool, u64, u64, QueueId), u64>);

impl Footprints {
    pub fn add(&mut self, footprint: &Footprint, end: Point) {
        for (&(_, writes), bytes) in &footprint.0 {
            self.0.insert((writes, bytes.start, bytes.end, end.queue), end.count);
        }
    }

    /// Whether the host has waited for all that used such memory, as of the last call of [`Footprints::ranges`].
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The ranges that are read, and those that are written, in order and apart.
    pub fn ranges(&mut self, streams: &Streams) -> [Vec<Range<u64>>; 2] {
        self.0.retain(|&(.., queue), &mut count| !streams.is_before(Moment::Operation(Point { queue, count }), None));
        let mut ranges: [Vec<Range<u64>>; 2] = Default::default();
        for &(writes, start, end, _) in self.0.keys() {
            match ranges[usize::from(writes)].last_mut().filter(|last| start <= last.end) {
                Some(last) => last.end = last.end.max(end),
                None => ranges[usize::from(writes)].push(start..end),
            }
        }
        ranges
    }
}
