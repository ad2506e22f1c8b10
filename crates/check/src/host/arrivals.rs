//! What a stream comes after once the value that it waited for has arrived.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::flags::is_signal;
use super::streams::Moment;
use crate::publication::Knowledge;
use crate::world::World;
use crate::{Detector, Point, QueueId};

/// For each queue, its waits for the flags of kernels: each one's number, and all that was published to it by then.
pub type Arrivals = FxHashMap<QueueId, Vec<(u64, Knowledge)>>;

impl Detector {
    /// A queue's wait for a value in `bytes` has ended, so it follows whoever stored that. Another process may have, in
    /// answer to any of the operations that have `begun`.
    pub fn value_arrived(&mut self, queue: QueueId, bytes: Range<u64>, begun: &[Point], time: u64) {
        let world = &mut self.world;
        let Some(tracked) = self.buffers.find(bytes.start) else {
            return world.streams.join(queue, [Moment::Host(time)]);
        };
        world.share_sighting(queue, &tracked.allocation, &bytes);
        let transfers = world.unordered_transfers(bytes.clone(), false, Some(queue));
        let mut writers: Vec<_> = transfers.iter().map(|(_, transfer)| transfer.moment).collect();
        let (base, mut flags) = (tracked.allocation.address, Vec::new());
        let floor = world.streams.first_unordered_wave(Some(queue)).unwrap_or(world.next_wave);
        for (offset, stamp) in tracked.contents.shadow.since(floor, bytes.start - base..bytes.end - base, false) {
            let past = world.streams.dispatch_of(stamp.wave());
            match past.filter(|past| !world.streams.is_before(Moment::Operation(past.end), Some(queue))) {
                Some(past) if is_signal(&world.sites[stamp.site()], &past.dispatch) => {
                    flags.push((past.end, stamp.wave(), base + offset));
                }
                past => writers.extend(past.map(|past| Moment::Operation(past.end))),
            }
        }
        if writers.is_empty() && flags.is_empty() {
            writers.push(Moment::Host(time));
            let is_exported = tracked.contents.has_pattern && !tracked.allocation.kind.is_host_visible();
            let others = begun.iter().filter(|end| is_exported && end.queue != queue && end.count > 0);
            writers.extend(others.map(|&end| Moment::Operation(end)));
        }
        for writer in writers {
            if let Moment::Operation(end) = writer {
                world.streams.join_start(queue, end);
            }
            world.streams.join(queue, [writer]);
        }
        for (end, wave, address) in flags {
            world.streams.join_start(queue, end);
            let (count, known) = (world.streams.current(queue).count, world.published_to(Some(queue)));
            let knowledge = world.with_published(known, Some((wave, address)));
            world.host.arrivals.entry(queue).or_default().push((count, knowledge));
        }
    }
}

impl World {
    /// What kernels have published to a queue's current operation, or to the host, through the waits that it is after.
    pub fn published_to(&mut self, later: Option<QueueId>) -> Knowledge {
        let mut knowledge = Knowledge::default();
        for (&queue, waits) in &self.host.arrivals {
            let is_before = |&(count, _): &_| self.streams.is_before(Moment::Operation(Point { queue, count }), later);
            if let Some(&(_, last)) = waits[..waits.partition_point(is_before)].last() {
                knowledge = self.publications.join(knowledge, last);
            }
        }
        knowledge
    }
}
