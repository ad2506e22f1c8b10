//! The order that fences and atomics make between waves.
//!
//! A fence takes a snapshot of all that its wave is after. An atomic write hands the snapshot to its location, and an
//! atomic read of that location takes it over. Vector clocks would cost time in proportion to the grid at each of
//! those steps, so snapshots are nodes of a graph that cost the same always, and the graph is searched only when two
//! accesses conflict.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::stamp::{Clock, Serial};

/// Past these sizes, every access that some fence has covered counts as ordered. That loses races and adds none.
const MOST_NODES: usize = 1 << 23;
const MOST_SEARCHED: usize = 1 << 12;

/// A set of accesses that something is after. The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Knowledge(u32);

/// What the waves `covers` did with clocks below `clock`, and all that the parents hold.
#[derive(Default)]
struct Node {
    covers: Range<Serial>,
    clock: Clock,
    parents: [Knowledge; 2],
}

/// Where knowledge is left for others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub location: Location,
    /// The first wave of the only group that can take it, or `None` for any.
    pub group: Option<Serial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Global(u64),
    Shared(u64),
    /// Whatever this wave stores after a fence. Such a store shows itself as a flag only when another wave polls it.
    StoresOf(Serial),
    /// The barrier of the dispatch with this id.
    GridBarrier(u64),
}

pub struct Publications {
    nodes: Vec<Node>,
    channels: FxHashMap<Channel, Knowledge>,
    /// For each wave, the clock below which some fence has covered its accesses.
    fenced: FxHashMap<Serial, Clock>,
}

/// How far one wave has searched its knowledge, which only grows.
#[derive(Default)]
pub struct Search {
    found: FxHashMap<Serial, Clock>,
    seen: FxHashSet<Knowledge>,
    frontier: VecDeque<Knowledge>,
}

impl Default for Publications {
    fn default() -> Publications {
        Publications { nodes: vec![Node::default()], channels: FxHashMap::default(), fenced: FxHashMap::default() }
    }
}

impl Publications {
    /// Whether any channel holds anything.
    pub fn is_empty(&self) -> bool {
        self.channels.is_empty()
    }

    /// `knowledge`, and what `waves` did with clocks below `clock`.
    pub fn cover(&mut self, knowledge: Knowledge, waves: Range<Serial>, clock: Clock) -> Knowledge {
        for wave in waves.clone() {
            raise(&mut self.fenced, wave, clock);
        }
        self.add(Node { covers: waves, clock, parents: [knowledge, Knowledge::default()] })
    }

    pub fn join(&mut self, older: Knowledge, newer: Knowledge) -> Knowledge {
        let holds = |whole: Knowledge, part: Knowledge| {
            part == Knowledge::default() || whole == part || self.nodes[whole.0 as usize].parents.contains(&part)
        };
        if holds(older, newer) {
            older
        } else if holds(newer, older) {
            newer
        } else {
            self.add(Node { parents: [newer, older], ..Node::default() })
        }
    }

    pub fn release(&mut self, channel: Channel, knowledge: Knowledge) {
        if knowledge != Knowledge::default() && self.nodes.len() < MOST_NODES {
            let joined = self.acquire(channel, knowledge);
            self.channels.insert(channel, joined);
        }
    }

    /// `knowledge`, and what was left in the channel.
    pub fn acquire(&mut self, channel: Channel, knowledge: Knowledge) -> Knowledge {
        self.channels.get(&channel).copied().map_or(knowledge, |left| self.join(knowledge, left))
    }

    /// Whether `knowledge` holds what `wave` did at `clock`.
    pub fn holds(&self, knowledge: Knowledge, search: &mut Search, wave: Serial, clock: Clock) -> bool {
        let is_below = |clocks: &FxHashMap<Serial, Clock>| clocks.get(&wave).is_some_and(|&limit| clock < limit);
        if !is_below(&self.fenced) {
            return false;
        }
        if search.seen.len() < MOST_SEARCHED && search.seen.insert(knowledge) {
            search.frontier.push_front(knowledge);
        }
        while !is_below(&search.found) && search.seen.len() < MOST_SEARCHED && self.nodes.len() < MOST_NODES {
            let Some(next) = search.frontier.pop_front() else { return false };
            let node = &self.nodes[next.0 as usize];
            for covered in node.covers.clone() {
                raise(&mut search.found, covered, node.clock);
            }
            search.frontier.extend(node.parents.into_iter().filter(|&parent| search.seen.insert(parent)));
        }
        true
    }

    fn add(&mut self, node: Node) -> Knowledge {
        if self.nodes.len() < MOST_NODES {
            self.nodes.push(node);
        }
        Knowledge(self.nodes.len() as u32 - 1)
    }
}

fn raise(clocks: &mut FxHashMap<Serial, Clock>, wave: Serial, clock: Clock) {
    let known = clocks.entry(wave).or_default();
    *known = clock.max(*known);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flag(address: u64) -> Channel {
        Channel { location: Location::Global(address), group: None }
    }

    #[test]
    fn knowledge_passes_along_a_chain_of_flags() {
        let (mut graph, none) = (Publications::default(), Knowledge::default());
        let first = graph.cover(none, 1..2, 3);
        graph.release(flag(8), first);
        let second = graph.acquire(flag(8), none);
        let second = graph.cover(second, 2..3, 1);
        graph.release(flag(16), second);
        let (third, search) = (graph.acquire(flag(16), none), &mut Search::default());
        assert!(graph.holds(third, search, 1, 2) && graph.holds(third, search, 2, 0));
        assert!(!graph.holds(third, search, 1, 3), "what came after the fence is not published");
        assert!(!graph.holds(first, &mut Search::default(), 2, 0));
    }

    #[test]
    fn a_counter_gathers_every_release_before_the_read() {
        let (mut graph, none) = (Publications::default(), Knowledge::default());
        let mut early = none;
        for wave in 1..100 {
            let fenced = graph.cover(none, wave..wave + 1, 1);
            graph.release(flag(8), fenced);
            if wave == 50 {
                early = graph.acquire(flag(8), none);
            }
        }
        let search = &mut Search::default();
        assert!((1..100).all(|wave| graph.holds(early, search, wave, 0) == (wave <= 50)));
    }
}
