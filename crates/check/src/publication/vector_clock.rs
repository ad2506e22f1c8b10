//! A vector clock that shares its unchanged parts with those that it was made from.

use std::sync::Arc;

use crate::stamp::Clock;

const DIGIT_BITS: u32 = 4;
const FAN_OUT: usize = 1 << DIGIT_BITS;

/// A clock for each key, 0 unless it was raised. Copying it takes no time, and joining two takes time only for the
/// parts that they don't share.
#[derive(Clone, Default)]
pub struct VectorClock {
    root: Link,
    /// The levels of branches above the leaves.
    height: u32,
}

type Link = Option<Arc<Tree>>;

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

impl VectorClock {
    pub fn get(&self, key: u64) -> Clock {
        let mut tree = self.root.as_deref().filter(|_| height_for(key) <= self.height);
        for level in (0..=self.height).rev() {
            match tree {
                Some(Tree::Leaf(clocks)) => return clocks[digit(key, level)],
                Some(Tree::Branch(links)) => tree = links[digit(key, level)].as_deref(),
                None => break,
            }
        }
        0
    }

    pub fn raise(&mut self, key: u64, clock: Clock) {
        if self.get(key) >= clock {
            return;
        }
        self.grow(height_for(key));
        let mut link = &mut self.root;
        for level in (0..=self.height).rev() {
            let empty = || if level == 0 { Tree::Leaf([0; FAN_OUT]) } else { Tree::Branch(Default::default()) };
            match Arc::make_mut(link.get_or_insert_with(|| Arc::new(empty()))) {
                Tree::Leaf(clocks) => return clocks[digit(key, level)] = clock,
                Tree::Branch(links) => link = &mut links[digit(key, level)],
            }
        }
    }

    pub fn join(mut self, mut other: VectorClock) -> VectorClock {
        self.grow(other.height);
        other.grow(self.height);
        VectorClock { root: join(&self.root, &other.root), height: self.height }
    }

    fn grow(&mut self, height: u32) {
        while self.height < height {
            self.height += 1;
            if self.root.is_some() {
                let mut links: [Link; FAN_OUT] = Default::default();
                links[0] = self.root.take();
                self.root = Some(Arc::new(Tree::Branch(links)));
            }
        }
    }
}

/// Gives one of the two, and no copy, if it has all that the other has.
fn join(ours: &Link, theirs: &Link) -> Link {
    let (Some(left), Some(right)) = (ours, theirs) else { return ours.as_ref().or(theirs.as_ref()).cloned() };
    let joined = match (&**left, &**right) {
        _ if Arc::ptr_eq(left, right) => return ours.clone(),
        (Tree::Leaf(left), Tree::Leaf(right)) => Tree::Leaf(std::array::from_fn(|at| left[at].max(right[at]))),
        (Tree::Branch(left), Tree::Branch(right)) => {
            Tree::Branch(std::array::from_fn(|at| join(&left[at], &right[at])))
        }
        _ => unreachable!("trees of one height have their leaves at one level"),
    };
    let address = |link: &Link| link.as_ref().map(Arc::as_ptr);
    let is_same = |tree: &&Arc<Tree>| match (&***tree, &joined) {
        (Tree::Leaf(old), Tree::Leaf(new)) => old == new,
        (Tree::Branch(old), Tree::Branch(new)) => old.iter().map(address).eq(new.iter().map(address)),
        _ => false,
    };
    Some([left, right].into_iter().find(is_same).cloned().unwrap_or_else(|| Arc::new(joined)))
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
