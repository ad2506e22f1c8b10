use std::collections::{BTreeMap, VecDeque};

/// What things were at the start of each interval that changed them.
pub(super) struct Versions<T>(BTreeMap<u64, VecDeque<(u64, T)>>);

impl<T> Versions<T> {
    pub fn new() -> Versions<T> {
        Versions(BTreeMap::new())
    }

    /// Keeps a version for the newest interval.
    pub fn push(&mut self, key: u64, interval: u64, value: T) {
        self.0.entry(key).or_insert_with(|| VecDeque::with_capacity(1)).push_back((interval, value));
    }

    pub fn drop_oldest(&mut self, key: u64) {
        if self.0.get_mut(&key).is_some_and(|versions| versions.pop_front().is_some() && versions.is_empty()) {
            self.0.remove(&key);
        }
    }

    /// What it was at the start of `interval`, unless it hasn't changed since.
    pub fn at(&self, key: u64, interval: u64) -> Option<&T> {
        self.first_from(key, interval).map(|(_, value)| value)
    }

    pub fn changed_in(&self, key: u64, interval: u64) -> bool {
        self.first_from(key, interval).is_some_and(|&(changed, _)| changed == interval)
    }

    fn first_from(&self, key: u64, interval: u64) -> Option<&(u64, T)> {
        let versions = self.0.get(&key)?;
        versions.get(versions.partition_point(|&(changed, _)| changed < interval))
    }

    /// The keys in `range` that have any version, in order.
    pub fn keys(&self, range: impl std::ops::RangeBounds<u64>) -> impl DoubleEndedIterator<Item = u64> {
        self.0.range(range).map(|(&key, _)| key)
    }
}
