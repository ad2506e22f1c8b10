use std::ops::RangeInclusive;
use std::sync::Arc;

use lanedb_target::{Watch, Writer};

use crate::Dispatch;

/// One thing that happened on the GPU.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// A group began, of one of the interval's dispatches.
    Begin { dispatch: u32, number: u64 },
    /// A wave of the group with this key ran, and came to an address with these low bits.
    Run { group: u64, index: u8, steps: u16, pc: u32 },
    /// A hostcall was answered with one of the interval's words.
    Store { word: u32 },
}

/// A change of memory that no wave made.
pub(super) struct OutsideWrite {
    pub memory: Watch,
    pub writer: Writer,
}

/// The part of a run between two checkpoints.
#[derive(Default)]
pub(super) struct Interval {
    /// The number of its first instruction.
    pub start: u64,
    pub steps: u64,
    pub entries: Vec<Entry>,
    pub dispatches: Vec<Arc<Dispatch>>,
    /// Addresses, and what was stored there.
    pub words: Vec<(u64, u64)>,
    /// What happened after its last instruction. A replay doesn't repeat it, as the next checkpoint has its effect.
    pub afterwards: Vec<OutsideWrite>,
    /// Whether anything happened after its last instruction, so that the next needs a new checkpoint.
    pub closed: bool,
    /// The pages that it has versions of.
    pub pages: Vec<u64>,
    /// The keys of the groups that it has versions of.
    pub groups: Vec<u64>,
    /// The lowest and highest key of the groups that ran.
    pub keys: Option<RangeInclusive<u64>>,
    /// The bytes that all this takes, with the versions.
    pub size: u64,
}

impl Interval {
    pub fn end(&self) -> u64 {
        self.start + self.steps
    }

    /// The number after that of the last instruction before `before` that one wave ran.
    pub fn end_of_last_run(&self, key: u64, wave: usize, before: u64) -> Option<u64> {
        self.keys.as_ref().filter(|keys| keys.contains(&key))?;
        let mut end = self.end();
        self.entries.iter().rev().find_map(|entry| {
            let Entry::Run { group, index, steps, .. } = *entry else { return None };
            end -= u64::from(steps);
            (group == key && wave == index.into() && end < before).then(|| before.min(end + u64::from(steps)))
        })
    }

    /// Whether a wave of the group with this key ran: the one numbered `wave`, or any.
    pub fn has_run(&self, key: u64, wave: Option<usize>) -> bool {
        let is_it = |entry: &Entry| matches!(*entry, Entry::Run { group, index, .. } if group == key && wave.is_none_or(|wave| wave == index.into()));
        self.keys.as_ref().is_some_and(|keys| keys.contains(&key)) && self.entries.iter().any(is_it)
    }
}
