use std::ops::RangeInclusive;
use std::sync::Arc;

use lanedb_target::{Watch, Writer};

use super::shadow::Written;
use crate::execute::{Dispatch, Group};

/// One thing that happened on the GPU.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// A group began, of one of the interval's dispatches.
    Begin { dispatch: u32, number: u64 },
    /// The group with this key ran, and came to a state with this [`fingerprint`]. With no `wave`, the lowest that
    /// was ready ran until it came to the barrier or ended, over and over.
    Run { group: u64, wave: Option<u8>, steps: u32, fingerprint: u16 },
    /// A hostcall was answered with one of the interval's words.
    Store { word: u32 },
}

/// A digest of how far a group's waves have come, by which a replay knows that it has gone the same way.
pub(super) fn fingerprint(group: &Group) -> u16 {
    let mix = |sum: u64, value: u64| (sum ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (group.slots.iter().fold(0, |sum, slot| mix(sum, slot.wave.pc ^ slot.wave.retired() << 32)) >> 48) as u16
}

/// A change of memory that no wave made.
pub(super) struct ExternalWrite {
    pub memory: Watch,
    pub writer: Writer,
    /// If `memory` is a page, and only some of its bytes changed.
    pub written: Option<Box<Written>>,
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
    pub afterwards: Vec<ExternalWrite>,
    /// Whether anything happened after its last instruction, so that the next needs a new checkpoint.
    pub closed: bool,
    /// The pages that were written in it or afterwards.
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

    /// The number after that of the last instruction before `before` that one wave may have run.
    pub fn end_of_last_run(&self, key: u64, index: usize, before: u64) -> Option<u64> {
        self.keys.as_ref().filter(|keys| keys.contains(&key))?;
        let mut start = self.end();
        self.entries.iter().rev().find_map(|entry| {
            let Entry::Run { steps, .. } = *entry else { return None };
            start -= u64::from(steps);
            (entry.may_run(key, Some(index)) && start < before).then(|| before.min(start + u64::from(steps)))
        })
    }

    /// Whether a wave of the group with this key may have run: the one numbered `index`, or any.
    pub fn may_have_run(&self, key: u64, index: Option<usize>) -> bool {
        self.keys.as_ref().is_some_and(|keys| keys.contains(&key))
            && self.entries.iter().any(|entry| entry.may_run(key, index))
    }
}

impl Entry {
    fn may_run(&self, key: u64, index: Option<usize>) -> bool {
        let Entry::Run { group, wave, .. } = *self else { return false };
        group == key && wave.zip(index).is_none_or(|(wave, index)| index == wave.into())
    }
}
