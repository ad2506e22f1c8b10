//! The latest accesses to each range of global memory by anything but a kernel.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::streams::{Moment, Streams};
use crate::{Polling, QueueId};

/// What makes a [`Transfer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A copy between allocations, or to ordinary memory.
    Copy,
    /// A fill, or a copy from ordinary memory.
    Store,
    /// A stream-ordered allocation and free, which count as writes of every byte.
    Allocation,
    Free,
    /// The host's own instruction or system call.
    Host {
        polling: Polling,
        is_concurrent: bool,
    },
}

/// One side of a copy, or another access to a whole range within one allocation.
pub struct Transfer {
    pub kind: Kind,
    pub bytes: Range<u64>,
    pub writes: bool,
    pub callers: Vec<u64>,
    pub moment: Moment,
}

impl Transfer {
    /// Stands for its stack of calls.
    pub fn stack_id(&self) -> u64 {
        FxBuildHasher.hash_one(&self.callers)
    }

    /// Its queue, unless it is the host's own.
    pub fn queue(&self) -> Option<QueueId> {
        match self.moment {
            Moment::Operation(end) => Some(end.queue),
            Moment::Host(_) => None,
        }
    }

    /// Whether it is no wider than a flag can be.
    pub fn is_narrow(&self) -> bool {
        self.bytes.end - self.bytes.start <= 8
    }
}

/// Bytes that have one history: the last write, and the reads since.
#[derive(Clone, Default)]
struct Segment {
    end: u64,
    transfers: Vec<Arc<Transfer>>,
}

#[derive(Default)]
pub struct Transfers {
    segments: BTreeMap<u64, Segment>,
    /// How many more can be added before the settled ones are dropped.
    credit: usize,
}

impl Transfers {
    /// Those that don't commute with an access to `bytes`, each with the part of `bytes` where that is so.
    pub fn conflicts(&self, bytes: Range<u64>, writes: bool) -> impl Iterator<Item = (Range<u64>, &Arc<Transfer>)> {
        let overlapping = self.segments.range(..bytes.end).rev().take_while(move |(_, it)| it.end > bytes.start);
        overlapping.flat_map(move |(&start, segment)| {
            let rivals = segment.transfers.iter().take_while(move |transfer| writes || transfer.writes);
            rivals.map(move |transfer| (start.max(bytes.start)..segment.end.min(bytes.end), transfer))
        })
    }

    pub fn add(&mut self, transfer: Arc<Transfer>, streams: &Streams) {
        let bytes = transfer.bytes.clone();
        if transfer.writes {
            self.clear(bytes.clone());
        }
        self.split(bytes.start);
        self.split(bytes.end);
        let mut next = bytes.start;
        while next < bytes.end {
            let end = self.segments.range(next..bytes.end).next().map_or(bytes.end, |(&start, _)| start);
            let segment = self.segments.entry(next).or_insert(Segment { end, transfers: Vec::new() });
            // Whatever is unordered with a read that this one is after is unordered with this one too.
            let is_replaced = |old: &Arc<Transfer>| !old.writes && streams.is_before(old.moment, transfer.queue());
            segment.transfers.pop_if(|old| is_replaced(old));
            if segment.transfers.len() == segment.transfers.capacity() {
                segment.transfers.retain(|old| !is_replaced(old));
                segment.transfers.reserve_exact(segment.transfers.len() + 1);
            }
            segment.transfers.push(transfer.clone());
            next = segment.end;
        }
        self.credit = self.credit.checked_sub(1).unwrap_or_else(|| {
            self.segments.retain(|_, segment| {
                segment.transfers.retain(|old| !streams.is_settled(old.moment));
                !segment.transfers.is_empty()
            });
            self.segments.values().map(|segment| segment.transfers.len()).sum()
        });
    }

    /// Forgets all accesses to `bytes`.
    pub fn clear(&mut self, bytes: Range<u64>) {
        self.split(bytes.start);
        self.split(bytes.end);
        self.segments.extract_if(bytes, |_, _| true).for_each(drop);
    }

    fn split(&mut self, at: u64) {
        if let Some((_, segment)) = self.segments.range_mut(..at).next_back().filter(|(_, it)| it.end > at) {
            let rest = segment.clone();
            segment.end = at;
            self.segments.insert(at, rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Operation, Point};

    #[test]
    fn conflicts_are_exact_to_the_byte() {
        let (mut transfers, mut streams) = (Transfers::default(), Streams::default());
        for (number, bytes, writes) in [(1, 10..20, true), (2, 15..30, false), (3, 0..40, false), (4, 18..19, true)] {
            let end = Point { queue: QueueId(number), count: 1 };
            streams.start(Operation { end, issued: 1, after: Vec::new(), oldest: 1 });
            let moment = Moment::Operation(end);
            transfers
                .add(Arc::new(Transfer { kind: Kind::Copy, bytes, writes, callers: Vec::new(), moment }), &streams);
        }
        let rivals = |bytes, writes| -> Vec<u32> {
            transfers.conflicts(bytes, writes).filter_map(|(_, it)| Some(it.queue()?.0)).collect()
        };
        assert_eq!(rivals(0..10, false), []);
        assert_eq!(rivals(9..11, false), [1]);
        assert_eq!(rivals(19..20, true), [1, 2, 3]);
        assert_eq!(rivals(18..19, true), [4]);
        assert_eq!(rivals(30..50, true), [3]);
    }
}
