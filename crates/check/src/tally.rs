//! Gathers failures into one finding for each kind and source line, and leaves out those that others explain.

use lanedb_machine::LaneMask;
use lanedb_target::{Finding, FindingKind, Party, Suppressions, Trace};
use rustc_hash::FxHashMap;

use crate::CheckResults;

/// A kind of failure at one stack of calls, and for a race or a barrier the other side's.
pub type Key = (FindingKind, u64, u64);

/// The threads of one wave that each finding has counted.
pub type Counted = Vec<(usize, LaneMask)>;

struct Entry {
    finding: Finding,
    /// Whether a barrier that all threads reached could have prevented it.
    within_group: bool,
}

pub struct Tally {
    suppressions: Suppressions,
    entries: Vec<Entry>,
    /// Which entry each key is counted in, unless it is suppressed.
    index: FxHashMap<Key, Option<usize>>,
    /// They are kept as they may explain others.
    suppressed: Vec<Entry>,
    /// Why each of some verdicts is uncertain, until a later failure or its absence settles it.
    pub doubts: Vec<(Key, String)>,
    /// All but the findings.
    pub totals: CheckResults,
}

/// Threads of one wave that have failed.
pub struct Failure<'a> {
    pub key: Key,
    pub lanes: LaneMask,
    pub counted: &'a mut Counted,
    pub within_group: bool,
}

impl Tally {
    pub fn new(suppressions: Suppressions) -> Tally {
        let (entries, index, suppressed, doubts, totals) = Default::default();
        Tally { suppressions, entries, index, suppressed, doubts, totals }
    }

    /// Whether there is a finding of this kind at the trace's line.
    pub fn has(&self, kind: FindingKind, trace: &Trace) -> bool {
        self.find(kind, trace).is_some()
    }

    /// Whether there is one at another line.
    pub fn has_other(&self, kind: FindingKind, trace: &Trace) -> bool {
        self.entries.iter().any(|entry| entry.finding.kind == kind && !shows(entry, trace))
    }

    /// Whether it has nothing to tell.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty() && self.doubts.is_empty() && self.totals.problem.is_none()
    }

    /// Whether any failure has had this key.
    pub fn knows(&self, key: Key) -> bool {
        self.index.contains_key(&key)
    }

    pub fn doubt(&mut self, key: Key, reason: impl FnOnce() -> String) {
        if self.doubts.iter().all(|(other, _)| *other != key) {
            self.doubts.push((key, reason()));
        }
    }

    pub fn settle(&mut self, key: Key) {
        self.doubts.retain(|(other, _)| *other != key);
    }

    fn find(&self, kind: FindingKind, trace: &Trace) -> Option<usize> {
        self.entries.iter().position(|entry| entry.finding.kind == kind && shows(entry, trace))
    }

    /// Counts the threads, and gives the finding if it is a new one. `describe` is called once for a key.
    pub fn add(&mut self, failure: Failure<'_>, describe: impl FnOnce() -> Finding) -> Option<&Finding> {
        let Failure { key, lanes, counted, within_group } = failure;
        let before = self.entries.len();
        let index = self.entry_for(key, within_group, describe)?;
        let at = counted.iter().position(|&(other, _)| other == index).unwrap_or_else(|| {
            counted.push((index, LaneMask::NONE));
            counted.len() - 1
        });
        let finding = &mut self.entries[index].finding;
        finding.count += u64::from((lanes.0 & !counted[at].1.0).count_ones());
        counted[at].1.0 |= lanes.0;
        (index == before).then_some(finding)
    }

    /// Counts threads that are known only by their number.
    pub fn add_many(&mut self, key: Key, count: u64, within_group: bool, describe: impl FnOnce() -> Finding) {
        if let Some(index) = self.entry_for(key, within_group, describe) {
            self.entries[index].finding.count += count;
        }
    }

    /// Adds a finding that is already counted.
    pub fn push(&mut self, finding: Finding) {
        self.entries.push(Entry { finding, within_group: false });
    }

    fn entry_for(&mut self, key: Key, within_group: bool, describe: impl FnOnce() -> Finding) -> Option<usize> {
        self.index.get(&key).copied().unwrap_or_else(|| {
            let index = self.admit(Entry { finding: Finding { count: 0, ..describe() }, within_group });
            self.index.insert(key, index);
            index
        })
    }

    fn admit(&mut self, entry: Entry) -> Option<usize> {
        let new = &entry.finding;
        if self.suppressions.silence(new) {
            if !self.suppressed.iter().any(|old| old.finding.kind == new.kind && shows(old, &new.culprit.trace)) {
                self.suppressed.push(entry);
            }
            return None;
        }
        let holder = |party: &Party| self.find(new.kind, &party.trace);
        // A race whose two lines are both on show already tells nothing new.
        let is_new_race =
            new.kind == FindingKind::Race && new.other.as_ref().is_some_and(|other| holder(other).is_none());
        holder(&new.culprit).filter(|_| !is_new_race).or_else(|| {
            self.entries.push(entry);
            Some(self.entries.len() - 1)
        })
    }

    pub fn results(&self) -> CheckResults {
        let is_root = |entry: &&Entry| !self.entries.iter().chain(&self.suppressed).any(|cause| explains(cause, entry));
        let findings = self.entries.iter().filter(is_root).map(|entry| entry.finding.clone()).collect();
        let doubt = self.doubts.iter().find(|(key, _)| self.index.get(key) != Some(&None));
        CheckResults {
            findings,
            problem: self.totals.problem.clone().or_else(|| doubt.map(|(_, reason)| reason.clone())),
            suppressed: self.suppressed.iter().filter(is_root).count() as u64,
            ..self.totals.clone()
        }
    }
}

/// Whether the entry blames the trace's line.
fn shows(entry: &Entry, trace: &Trace) -> bool {
    let Finding { kind, culprit, other, .. } = &entry.finding;
    let mut blamed = std::iter::once(culprit).chain(other.as_ref().filter(|_| *kind == FindingKind::Race));
    blamed.any(|blamed| match (blamed.trace.source(), trace.source()) {
        (Some(ours), Some(theirs)) => (ours.line, &ours.path) == (theirs.line, &theirs.path),
        _ => blamed.trace.blamed_frame() == trace.blamed_frame(),
    })
}

/// Whether mending `cause` is likely to mend `effect` too.
fn explains(cause: &Entry, effect: &Entry) -> bool {
    let kernel = |entry: &Entry| entry.finding.culprit.trace.frames.last().map(|frame| frame.function.clone());
    match (cause.finding.kind, effect.finding.kind) {
        // The read merely lost the race.
        (FindingKind::Race, FindingKind::Uninitialized | FindingKind::UninitializedCopy) => {
            shows(cause, &effect.finding.culprit.trace)
        }
        (FindingKind::BarrierDivergence, FindingKind::Race | FindingKind::Uninitialized) => {
            effect.within_group && kernel(cause) == kernel(effect)
        }
        _ => false,
    }
}
