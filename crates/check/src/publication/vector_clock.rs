//! A vector clock that shares its unchanged parts with those that it was made from.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use crate::stamp::Clock;

const DIGIT_BITS: u32 = 4;
const FAN_OUT: usize = 1 << DIGIT_BITS;

/// A clock for each key, 0 unless it was raised. Copying it takes no time, and joining two takes time only for the
/// parts in which they differ.
#[derive(Clone, Default)]
pub struct VectorClock {
    root: Link,
    /// The levels of branches above the leaves.
    height: u32,
}

#[derive(Clone, Default)]
struct Link {
    tree: Option<Arc<Tree>>,
    /// The sum of the [`digest`] of each clock in the tree. Trees with equal clocks are often made apart from each other,
    /// and this shows that they are equal without a look inside.
    digest: u64,
}

#[derive(Clone)]
enum Tree {
    Leaf([Clock; FAN_OUT]),
    Branch([Link; FAN_OUT]),
}

fn digit(key: u64, level: u32) -> usize {
    (key >> (level * DIGIT_BITS)) as usize % FAN_OUT
}

fn height_for(key: u64) -> u32 {
    key.checked_ilog2().unwrap_or(0) / DIGIT_BITS
}

fn digest(key: u64, clock: Clock) -> u64 {
    if clock == 0 { 0 } else { BuildHasherDefault::<DefaultHasher>::new().hash_one((key, clock)) }
}

impl VectorClock {
    pub fn get(&self, key: u64) -> Clock {
        let mut tree = self.root.tree.as_deref().filter(|_| height_for(key) <= self.height);
        for level in (0..=self.height).rev() {
            match tree {
                Some(Tree::Leaf(clocks)) => return clocks[digit(key, level)],
                Some(Tree::Branch(links)) => tree = links[digit(key, level)].tree.as_deref(),
                None => break,
            }
        }
        0
    }

    pub fn raise(&mut self, key: u64, clock: Clock) {
        let old = self.get(key);
        if old >= clock {
            return;
        }
        self.grow(height_for(key));
        let (mut link, change) = (&mut self.root, digest(key, clock).wrapping_sub(digest(key, old)));
        for level in (0..=self.height).rev() {
            link.digest = link.digest.wrapping_add(change);
            let empty = || if level == 0 { Tree::Leaf([0; FAN_OUT]) } else { Tree::Branch(Default::default()) };
            match Arc::make_mut(link.tree.get_or_insert_with(|| Arc::new(empty()))) {
                Tree::Leaf(clocks) => return clocks[digit(key, level)] = clock,
                Tree::Branch(links) => link = &mut links[digit(key, level)],
            }
        }
    }

    pub fn join(mut self, mut other: VectorClock) -> VectorClock {
        self.grow(other.height);
        other.grow(self.height);
        VectorClock { root: self.root.join(&other.root, 0), height: self.height }
    }

    fn grow(&mut self, height: u32) {
        while self.height < height {
            self.height += 1;
            if self.root.tree.is_some() {
                let mut links: [Link; FAN_OUT] = Default::default();
                links[0] = self.root.clone();
                self.root.tree = Some(Arc::new(Tree::Branch(links)));
            }
        }
    }
}

impl Link {
    /// Gives one of the two, and no copy, if it has all that the other has. Their keys start with the digits `prefix`.
    fn join(&self, other: &Link, prefix: u64) -> Link {
        let key = |at: usize| prefix << DIGIT_BITS | at as u64;
        let (tree, digest) = match (self.tree.as_deref(), other.tree.as_deref()) {
            (None, _) => return other.clone(),
            (Some(Tree::Leaf(ours)), Some(Tree::Leaf(theirs))) if self.digest != other.digest => {
                let clocks: [Clock; FAN_OUT] = std::array::from_fn(|at| ours[at].max(theirs[at]));
                if clocks == *ours || clocks == *theirs {
                    return if clocks == *ours { self } else { other }.clone();
                }
                (Tree::Leaf(clocks), (0..FAN_OUT).map(|at| digest(key(at), clocks[at])).fold(0, u64::wrapping_add))
            }
            (Some(Tree::Branch(ours)), Some(Tree::Branch(theirs))) if self.digest != other.digest => {
                let links: [Link; FAN_OUT] = std::array::from_fn(|at| ours[at].join(&theirs[at], key(at)));
                let digest = links.iter().map(|link| link.digest).fold(0, u64::wrapping_add);
                (Tree::Branch(links), digest)
            }
            _ => return self.clone(),
        };
        let same = [self, other].into_iter().find(|link| link.digest == digest);
        same.cloned().unwrap_or_else(|| Link { tree: Some(Arc::new(tree)), digest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_has_the_greater_of_each_clock_and_changes_neither_side() {
        let (mut low, mut high) = (VectorClock::default(), VectorClock::default());
        low.raise(3, 5);
        low.raise(4, 1);
        high.raise(4, 2);
        high.raise(u64::MAX, 7);
        let joined = low.clone().join(high.clone());
        assert_eq!([3, 4, 19, u64::MAX].map(|key| joined.get(key)), [5, 2, 0, 7]);
        assert_eq!([low.get(4), low.get(19), low.get(u64::MAX), high.get(3)], [1, 0, 0, 0]);
    }
}
