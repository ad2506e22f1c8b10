//! Runs the groups of a checked dispatch on all cores, each under a [scout](Detector::scout) and ahead of its turn.
//!
//! Threads claim a few groups at a time, and whichever ends the oldest of those has the checker take them in. All stop at
//! the first group that must run in its turn. So what a program does never depends on whether this was tried.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lanedb_check::{Detector, Journal};

use super::scout::Scout;
use crate::amd::Interpreter;
use crate::execute::Dispatch;
use crate::lock;

/// About how many instructions the groups that a thread claims at once have.
const SHARE: u64 = 1 << 14;
/// The fewest instructions that repay the start of a thread, and those that repay each thing that its scout copies.
const THREAD_COST: u64 = 1 << 15;
const COPY_COST: u64 = 8;
/// About how long threads run before the host gets to speak to the checker again. The first group of each is slow, so
/// they get more time for each instruction that a group has.
const LONGEST: Duration = Duration::from_millis(100);
const NANOSECONDS_FOR_INSTRUCTION: u64 = 200;
/// The bytes of journals that may wait for an earlier one before no more groups are claimed.
const MOST_WAITING: usize = 8 << 20;

struct Ledger<'a> {
    /// Absent while a thread has it take a journal in.
    checker: Option<&'a mut Detector>,
    /// The groups that no thread has claimed.
    unclaimed: Range<u64>,
    /// The first group that the checker has not taken in.
    next: u64,
    /// The groups that have run and wait for earlier ones, by the first of each journal, with where they were to end.
    waiting: BTreeMap<u64, (Journal, u64)>,
    /// The bytes of those journals.
    waiting_size: usize,
    spent: Vec<Journal>,
    /// How many groups the scouts that are back have only had to skim.
    skimmed: u64,
}

/// Has the checker take in the journals whose turn has come, unless another thread is doing so.
fn take_in<'a, 'l>(ledger: &'a Mutex<Ledger<'l>>, mut guard: MutexGuard<'a, Ledger<'l>>) -> MutexGuard<'a, Ledger<'l>> {
    let Some(checker) = guard.checker.take() else { return guard };
    while let next = guard.next
        && let Some((journal, end)) = guard.waiting.remove(&next)
    {
        drop(guard);
        let count = checker.take_in(&journal);
        guard = lock(ledger);
        guard.next += count;
        guard.waiting_size -= journal.size();
        guard.spent.push(journal);
        if guard.next < end {
            guard.unclaimed = 0..0;
        }
    }
    guard.checker = Some(checker);
    guard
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
    let is_lone = checker.needs_lone_scout();
    let threads = (left.saturating_mul(steps) / cost).min(left).min(if is_lone { 1 } else { most_threads as u64 });
    // Skimming is quick only in compiled code, and without it one thread gains nothing.
    let may_skim = dispatch.launch.kernel.code().compiles() && left > 2 * threads;
    if threads < if may_skim { 1 } else { 2 } {
        return 0;
    }
    let (share, deadline) =
        (SHARE.div_ceil(steps), Instant::now() + LONGEST + Duration::from_nanos(NANOSECONDS_FOR_INSTRUCTION * steps));
    let scouts: Vec<_> = (0..threads).map(|_| checker.scout(may_skim)).collect();
    let (waiting, waiting_size, spent, skimmed) = Default::default();
    let ledger = Ledger {
        checker: Some(checker),
        unclaimed: groups.clone(),
        next: groups.start,
        waiting,
        waiting_size,
        spent,
        skimmed,
    };
    let (ledger, progress) = (Mutex::new(ledger), Condvar::new());
    let work = |detector: Detector| {
        let mut interpreter = Interpreter::default();
        let mut scout = Scout::new(dispatch, detector, &mut interpreter);
        let mut guard = lock(&ledger);
        loop {
            // A thread that is held up must not let the others fill memory with journals.
            let is_far_ahead = |it: &mut Ledger<'_>| !it.unclaimed.is_empty() && it.waiting_size > MOST_WAITING;
            guard = progress.wait_while(guard, is_far_ahead).unwrap_or_else(PoisonError::into_inner);
            let Range { start, end } = guard.unclaimed;
            let (claimed, spent) = (start..end.min(start + share), guard.spent.pop().unwrap_or_default());
            if claimed.is_empty() {
                guard.skimmed += scout.detector().map_or(0, |scout| scout.skimmed_groups());
                return;
            }
            guard.unclaimed.start = claimed.end;
            drop(guard);
            let (journal, is_whole) = scout.run(claimed.clone(), spent);
            guard = lock(&ledger);
            if !is_whole || Instant::now() > deadline {
                guard.unclaimed = 0..0;
            }
            guard.waiting_size += journal.size();
            guard.waiting.insert(claimed.start, (journal, claimed.end));
            guard = take_in(&ledger, guard);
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
    let Ledger { checker, next, skimmed, .. } = ledger.into_inner().unwrap_or_else(PoisonError::into_inner);
    let (count, least) = (next - groups.start, (threads * cost).div_ceil(steps));
    let have_repaid = count >= least && (threads > 1 || 4 * skimmed > count);
    checker.into_iter().for_each(|checker| checker.scouts_returned(have_repaid, is_lone));
    count
}
