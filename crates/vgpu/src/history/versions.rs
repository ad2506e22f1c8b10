use std::collections::{BTreeMap, VecDeque};

/// What things were at the start of each interval that changed them.
pub(super) struct Versions<T>(BTreeMap<u64, VecDeque<(u64, T)>>);

impl<T> Default for Versions<T> {
    fn default() -> Versions<T> {
        Versions(BTreeMap::new())
    }
}

impl<T> Versions<T> {
    /// Keeps a version for the newest interval.
    pub fn push(&mut self, key: u64, interval: u64, value: T) {
        self.0.entry(key).or_insert_with(|| VecDeque::with_capacity(1)).push_back((interval, value));
    }

    /// Takes away the version of the oldest interval, if that has one.
    pub fn drop_oldest(&mut self, key: u64, interval: u64) -> Option<T> {
        let versions = self.0.get_mut(&key)?;
        let (_, value) = versions.pop_front_if(|(changed, _)| *changed == interval)?;
        if versions.is_empty() {
            self.0.remove(&key);
        }
        Some(value)
    }

    /// What it was at the start of `interval`, unless it hasn't changed since.
    pub fn at(&self, key: u64, interval: u64) -> Option<&T> {
        let versions = self.0.get(&key)?;
        versions.get(versions.partition_point(|&(changed, _)| changed < interval)).map(|(_, value)| value)
    }

    /// The keys in `range` that have any version, in order.
    pub fn keys(&self, range: impl std::ops::RangeBounds<u64>) -> impl DoubleEndedIterator<Item = u64> {
        self.0.range(range).map(|(&key, _)| key)
    }
}
