//! Launching a graph: its chains of nodes go to queues of their own, so that branches run side by side.

use std::collections::BTreeMap;

use lanedb_wire::{Operation, Point};

use super::table::Handle;
use super::{Gpu, Work};
use crate::status::Result;

/// A graph with more branches than this shares queues among them.
const MOST_QUEUES: usize = 64;

/// One launch, as it is laid out.
struct Replay {
    device: u32,
    /// The tail of the stream's queue, then those of its branch queues.
    tails: Vec<Point>,
    /// How many branches have been given a queue.
    branches: usize,
}

impl Gpu {
    pub fn launch_graph(&mut self, graph: Handle, stream: Handle) -> Result {
        if self.is_capturing(stream)? {
            return self.capture(stream, Work::Child(graph));
        }
        let start = self.enqueue(stream, Vec::new(), Operation::Marker)?;
        let own = self.stream(stream)?;
        let mut replay = Replay { device: own.device, tails: [&[start], &own.branches[..]].concat(), branches: 0 };
        let outcome = self.lay_out(graph, &[start], &mut replay);
        let own = self.stream(stream)?;
        own.branches = replay.tails.split_off(1);
        own.tail = replay.tails[0];
        let branches = own.branches.clone();
        self.enqueue(stream, branches, Operation::Marker).and(outcome).map(drop)
    }

    /// Enqueues a graph's nodes to follow `start`, and gives the points at which all have ended.
    fn lay_out(&mut self, graph: Handle, start: &[Point], replay: &mut Replay) -> Result<Vec<Point>> {
        let mut ends = BTreeMap::<Handle, Point>::new();
        for handle in self.sorted(graph)? {
            let node = self.node(handle)?;
            let work = if node.enabled { node.work.clone() } else { Work::Empty };
            let after = match &node.dependencies[..] {
                [] => start.to_vec(),
                dependencies => dependencies.iter().map(|dependency| ends[dependency]).collect(),
            };
            ends.insert(handle, self.lay_out_node(&work, after, replay)?);
        }
        Ok(last_of_each_queue(start.iter().copied().chain(ends.into_values())))
    }

    fn lay_out_node(&mut self, work: &Work, mut after: Vec<Point>, replay: &mut Replay) -> Result<Point> {
        match *work {
            Work::Child(child) => after = self.lay_out(child, &after, replay)?,
            Work::Batch(ref batch) => {
                for step in &batch.steps {
                    after = vec![self.lay_out_node(step, after, replay)?];
                }
            }
            Work::WaitEvent(event) => after.extend(self.event_point(event)?),
            Work::Allocate(address) => self.revive(address),
            Work::Free(address) => drop(self.retire(address)),
            _ => {}
        }
        let operation = self.operation(work)?;
        // Following a node that this one waits for anyway adds no order that the graph lacks.
        let index = match replay.tails.iter().position(|tail| after.contains(tail)) {
            Some(index) => index,
            None => self.next_branch(replay)?,
        };
        let end = self.append(replay.tails[index], replay.device, last_of_each_queue(after), operation)?;
        replay.tails[index] = end;
        if let Work::RecordEvent(event) = *work {
            self.set_event(event, end)?;
        }
        Ok(end)
    }

    fn next_branch(&mut self, replay: &mut Replay) -> Result<usize> {
        replay.branches += 1;
        let index = replay.branches % MOST_QUEUES;
        if index == replay.tails.len() {
            replay.tails.push(self.open_queue(replay.device)?);
        }
        Ok(index)
    }
}

/// The fewest points that mean the same as all of `points`.
fn last_of_each_queue(points: impl IntoIterator<Item = Point>) -> Vec<Point> {
    let mut last = BTreeMap::new();
    for Point { queue, count } in points {
        last.entry(queue).and_modify(|latest: &mut u64| *latest = count.max(*latest)).or_insert(count);
    }
    last.into_iter().map(|(queue, count)| Point { queue, count }).collect()
}
