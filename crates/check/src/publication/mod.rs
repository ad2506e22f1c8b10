//! The happens-before order that release and acquire make between waves.
//!
//! A fence takes a snapshot of all that happens before it. An atomic write releases the snapshot to its location, and
//! an atomic read of that location acquires it. Joining vector clocks at each of those steps would be slow, and most
//! snapshots are never asked about. So a snapshot is a node of a graph, which costs the same always, and its
//! [`VectorClock`] is worked out only when two accesses conflict and a short search doesn't order them.

mod vector_clock;

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use self::vector_clock::VectorClock;
use crate::stamp::{Clock, Serial};

/// How many nodes are searched before a vector clock is worked out instead.
const SHORT_SEARCH: usize = 32;

/// A node whose vector clock has been worked out this often keeps it, which bounds the time by the size of the graph.
const MOST_EVALUATIONS: u8 = 3;

/// A set of accesses that happen before something. The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Knowledge(u32);

/// What some waves did with clocks below `clock`.
#[derive(Clone, Debug)]
pub struct Epochs {
    pub waves: Range<Serial>,
    pub clock: Clock,
    pub accesses: Accesses,
}

/// Which accesses of an epoch are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accesses {
    All,
    /// The writes that pass the caches, and so need no fence once their wave has waited for them.
    Coherent,
}

impl Accesses {
    fn key(self, wave: Serial) -> u64 {
        wave << 1 | self as u64
    }
}

/// Its parents are older nodes.
#[derive(Clone, Copy)]
enum Node {
    Join([Knowledge; 2]),
    /// Its parent, and the epochs with this index.
    Cover(Knowledge, u32),
}

impl Node {
    fn parents(self) -> impl Iterator<Item = Knowledge> {
        let parents = match self {
            Node::Join(parents) => parents,
            Node::Cover(parent, _) => [parent, Knowledge::default()],
        };
        parents.into_iter().filter(|&parent| parent != Knowledge::default())
    }
}

/// What is released to and acquired from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Global(u64),
    Shared(u64),
    /// Whatever this wave stores after a fence. Such a store shows itself as a flag only when another wave polls it.
    StoresOf(Serial),
    /// One round of the barrier of the dispatch with this id.
    GridBarrier(u64, u64),
}

/// All that has been released to each location, at one scope.
pub type Released = FxHashMap<Location, Knowledge>;

#[derive(Default)]
pub struct Publications {
    /// The node of `Knowledge(n)` is at `n - 1`.
    nodes: Vec<Node>,
    epochs: Vec<Epochs>,
    /// What was released to the whole device. Each group keeps what was released only to it.
    released: Released,
    clocks: FxHashMap<Knowledge, VectorClock>,
    /// How often each node's vector clock has been worked out.
    evaluations: Vec<u8>,
    /// Neighbouring lanes ask the same.
    last_answer: Option<((Knowledge, u64, Clock), bool)>,
    /// Whether nodes have run out of numbers, after which no answer can be trusted.
    pub is_exhausted: bool,
}

impl Publications {
    /// Whether anything has been released to the whole device.
    pub fn is_empty(&self) -> bool {
        self.released.is_empty()
    }

    /// `knowledge`, and `epochs`.
    pub fn cover(&mut self, knowledge: Knowledge, epochs: Epochs) -> Knowledge {
        self.epochs.push(epochs);
        self.add(Node::Cover(knowledge, self.epochs.len() as u32 - 1))
    }

    pub fn join(&mut self, older: Knowledge, newer: Knowledge) -> Knowledge {
        let (low, high) = (older.min(newer), older.max(newer));
        let is_within = low == Knowledge::default() || low == high || self.node(high).parents().any(|it| it == low);
        if is_within { high } else { self.add(Node::Join([newer, older])) }
    }

    /// Releases to the whole device.
    pub fn release(&mut self, location: Location, knowledge: Knowledge) {
        if knowledge != Knowledge::default() {
            let joined = self.acquire(location, knowledge);
            self.released.insert(location, joined);
        }
    }

    /// `knowledge`, and what was released there to the whole device.
    pub fn acquire(&mut self, location: Location, knowledge: Knowledge) -> Knowledge {
        self.released.get(&location).copied().map_or(knowledge, |released| self.join(knowledge, released))
    }

    /// Whether `knowledge` holds what `wave` did at `clock`.
    pub fn holds(&mut self, knowledge: Knowledge, wave: Serial, clock: Clock) -> bool {
        self.holds_some(knowledge, Accesses::All, wave, clock)
    }

    /// The same, for the accesses that were published as `accesses`.
    pub fn holds_some(&mut self, knowledge: Knowledge, accesses: Accesses, wave: Serial, clock: Clock) -> bool {
        let question = (knowledge, accesses.key(wave), clock);
        match self.last_answer {
            _ if knowledge == Knowledge::default() || self.is_exhausted => self.is_exhausted,
            Some((last, answer)) if last == question => answer,
            _ => {
                let found = self.search(knowledge, accesses, wave, clock);
                let answer = found.unwrap_or_else(|| self.evaluate(knowledge).get(accesses.key(wave)) > clock);
                self.last_answer.insert((question, answer)).1
            }
        }
    }

    /// Looks at the nearest nodes, where a lock's last holder is. Gives `None` if they don't settle it.
    fn search(&self, root: Knowledge, accesses: Accesses, wave: Serial, clock: Clock) -> Option<bool> {
        let (mut queue, mut next, mut length) = ([root; SHORT_SEARCH], 0, 1);
        while let Some(&knowledge) = queue[..length].get(next) {
            next += 1;
            if let Some(known) = self.clocks.get(&knowledge) {
                if known.get(accesses.key(wave)) > clock {
                    return Some(true);
                }
                continue;
            }
            if let Node::Cover(_, index) = self.node(knowledge)
                && let epochs = &self.epochs[index as usize]
                && (epochs.accesses == accesses && epochs.waves.contains(&wave) && epochs.clock > clock)
            {
                return Some(true);
            }
            for parent in self.node(knowledge).parents() {
                if !queue[..length].contains(&parent) {
                    *queue.get_mut(length)? = parent;
                    length += 1;
                }
            }
        }
        Some(false)
    }

    /// Works out a node's vector clock from its ancestors', oldest first. Each of those is dropped after its last use,
    /// unless it is likely to be wanted again.
    fn evaluate(&mut self, root: Knowledge) -> &VectorClock {
        #[derive(Default)]
        struct Ancestor {
            uses: u32,
            clock: VectorClock,
            /// Whether it is where the history of an earlier question meets nodes that are new.
            is_junction: bool,
        }
        self.evaluations.resize(self.nodes.len() + 1, 0);
        let mut ancestors = FxHashMap::from_iter([(root, Ancestor { is_junction: true, ..Ancestor::default() })]);
        let (mut order, mut next) = (vec![root], 0);
        while let Some(&child) = order.get(next) {
            next += 1;
            for parent in self.node(child).parents().filter(|parent| !self.clocks.contains_key(parent)) {
                let ancestor = ancestors.entry(parent).or_default();
                order.extend((ancestor.uses == 0).then_some(parent));
                ancestor.uses += 1;
                ancestor.is_junction |= self.evaluations[parent.0 as usize] > self.evaluations[child.0 as usize];
            }
        }
        order.sort_unstable();
        for knowledge in order {
            let mut take = |parent| match ancestors.entry(parent) {
                Entry::Occupied(ancestor) if ancestor.get().uses == 1 => ancestor.remove().clock,
                Entry::Occupied(mut ancestor) => {
                    ancestor.get_mut().uses -= 1;
                    ancestor.get().clock.clone()
                }
                Entry::Vacant(_) => self.clocks[&parent].clone(),
            };
            let node = self.node(knowledge);
            let mut clock = node.parents().map(&mut take).reduce(VectorClock::join).unwrap_or_default();
            if let Node::Cover(_, index) = node {
                let epochs = &self.epochs[index as usize];
                epochs.waves.clone().for_each(|wave| clock.raise(epochs.accesses.key(wave), epochs.clock));
            }
            let (ancestor, count) =
                (ancestors.entry(knowledge).or_default(), &mut self.evaluations[knowledge.0 as usize]);
            *count += 1;
            if ancestor.is_junction || *count == MOST_EVALUATIONS {
                self.clocks.insert(knowledge, clock.clone());
            }
            ancestor.clock = clock;
        }
        &self.clocks[&root]
    }

    fn node(&self, knowledge: Knowledge) -> Node {
        self.nodes[knowledge.0 as usize - 1]
    }

    fn add(&mut self, node: Node) -> Knowledge {
        self.is_exhausted |= self.nodes.len() == u32::MAX as usize;
        if !self.is_exhausted {
            self.nodes.push(node);
        }
        Knowledge(self.nodes.len() as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fence(graph: &mut Publications, knowledge: Knowledge, wave: Serial, clock: Clock) -> Knowledge {
        graph.cover(knowledge, Epochs { waves: wave..wave + 1, clock, accesses: Accesses::All })
    }

    #[test]
    fn knowledge_passes_along_a_chain_of_flags() {
        let (graph, none) = (&mut Publications::default(), Knowledge::default());
        let first = fence(graph, none, 1, 3);
        graph.release(Location::Global(8), first);
        let second = graph.acquire(Location::Global(8), none);
        let second = fence(graph, second, 2, 1);
        graph.release(Location::Global(16), second);
        let third = graph.acquire(Location::Global(16), none);
        assert!(graph.holds(third, 1, 2) && graph.holds(third, 2, 0));
        assert!(!graph.holds(third, 1, 3), "what came after the fence is not published");
        assert!(!graph.holds(first, 2, 0));
    }

    #[test]
    fn a_counter_gathers_every_release_before_the_read_in_any_order_of_questions() {
        let (graph, none) = (&mut Publications::default(), Knowledge::default());
        let mut read = |wave| {
            let fenced = fence(graph, none, wave, 1);
            graph.release(Location::Global(8), fenced);
            (wave, graph.acquire(Location::Global(8), none))
        };
        let readers: Vec<_> = (1..300).map(&mut read).collect();
        for &(reader, knowledge) in readers.iter().rev() {
            assert!((1..300).all(|wave| graph.holds(knowledge, wave, 0) == (wave <= reader)));
        }
        assert!(graph.evaluations.iter().all(|&count| count <= MOST_EVALUATIONS));
    }
}
