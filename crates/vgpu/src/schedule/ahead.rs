//! Runs the groups of a checked dispatch on all cores, each under a [scout](Detector::scout) and ahead of its turn.
//!
//! Threads claim a few groups at a time, and whichever ends the oldest of those has the checker take them in. All stop at
//! the first group that must run in its turn. So what a program does never depends on whether this was tried.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use lanedb_check::{Detector, Journal};

use super::quantum::QUANTUM;
use super::turn::{Scout, Workspace};
use crate::execute::Dispatch;
use crate::lock;

/// About how many instructions the groups that a thread claims at once have.
const SHARE: u64 = 1 << 14;
/// The fewest instructions that repay the start of a thread, and those that repay each thing that its scout copies.
const THREAD_COST: u64 = 1 << 15;
const COPY_COST: u64 = 8;
/// About how many instructions each thread runs before the host gets to speak to the checker again.
const LONGEST: u64 = 32 * QUANTUM;
/// The bytes of journals that may wait for an earlier one before no more groups are claimed.
const MOST_WAITING: usize = 32 << 20;

struct Ledger<'a> {
    checker: &'a mut Detector,
    /// The groups that no thread has claimed.
    unclaimed: Range<u64>,
    /// The first group that the checker has not taken in.
    next: u64,
    /// The groups that have run and wait for earlier ones, by the first of each journal, with where they were to end.
    waiting: BTreeMap<u64, (Journal, u64)>,
    /// The bytes of those journals.
    waiting_size: usize,
    spent: Vec<Journal>,
}

impl Ledger<'_> {
    fn hand_in(&mut self, groups: Range<u64>, journal: Journal) {
        self.waiting_size += journal.size();
        self.waiting.insert(groups.start, (journal, groups.end));
        while let Some((journal, end)) = self.waiting.remove(&self.next) {
            self.next += self.checker.take_in(&journal);
            self.waiting_size -= journal.size();
            self.spent.push(journal);
            if self.next < end {
                self.unclaimed = 0..0;
            }
        }
    }
}

/// Runs the first of `groups`, if that is likely to save time, and gives how many have ended. The last group that ran
/// took `steps` instructions.
pub(super) fn run_ahead(
    checker: &mut Detector,
    dispatch: &Arc<Dispatch>,
    groups: Range<u64>,
    steps: u64,
    most_threads: usize,
) -> u64 {
    let Some(copies) = checker.cost_of_scout() else { return 0 };
    let (steps, left, cost) = (steps.max(1), groups.end - groups.start, THREAD_COST + COPY_COST * copies as u64);
    let threads = (left.saturating_mul(steps) / cost).min(left).min(most_threads as u64);
    if threads < 2 {
        return 0;
    }
    let (share, count) = (SHARE.div_ceil(steps), left.min(threads * LONGEST.div_ceil(steps)));
    let scouts: Vec<_> = (0..threads).map(|_| checker.scout()).collect();
    let (unclaimed, waiting, spent) = (groups.start..groups.start + count, BTreeMap::new(), Vec::new());
    let (ledger, progress) = (
        Mutex::new(Ledger { checker, unclaimed, next: groups.start, waiting, waiting_size: 0, spent }),
        Condvar::new(),
    );
    let work = |detector: Detector| {
        let mut workspace = Workspace::default();
        let mut scout = Scout::new(dispatch, detector, &mut workspace);
        let mut guard = lock(&ledger);
        loop {
            // A thread that is held up must not let the others fill memory with journals.
            let is_far_ahead = |it: &mut Ledger<'_>| !it.unclaimed.is_empty() && it.waiting_size > MOST_WAITING;
            guard = progress.wait_while(guard, is_far_ahead).unwrap_or_else(PoisonError::into_inner);
            let Range { start, end } = guard.unclaimed;
            let (claimed, spent) = (start..end.min(start + share), guard.spent.pop().unwrap_or_default());
            if claimed.is_empty() {
                return;
            }
            guard.unclaimed.start = claimed.end;
            drop(guard);
            let (journal, is_whole) = scout.run(claimed.clone(), spent);
            guard = lock(&ledger);
            guard.hand_in(claimed, journal);
            if !is_whole {
                guard.unclaimed = 0..0;
            }
            progress.notify_all();
        }
    };
    std::thread::scope(|scope| {
        let mut scouts = scouts.into_iter();
        let own = scouts.next();
        for scout in scouts {
            // With fewer threads it merely takes longer.
            let _ = std::thread::Builder::new().name("gpu scout".into()).spawn_scoped(scope, || work(scout));
        }
        own.into_iter().for_each(work);
    });
    let Ledger { checker, next, .. } = ledger.into_inner().unwrap_or_else(PoisonError::into_inner);
    checker.scouts_returned((next - groups.start) * steps >= threads * cost);
    next - groups.start
}
