//! Traces of whole work-groups, for kernels whose waves do so little that starting and resuming them would cost the most.
//!
//! Such a trace has every wave's instructions from start to end, in the order that the interpreter would run them. No wave
//! exists in memory. Threads' ids are constants, so most tests on them fold, and a wave that is idle leaves no code.
//!
//! Stores to global memory wait until the group has ended. So a trace that meets anything unusual just leaves, and the group
//! begins again in the usual way. Only while waves have shared nothing does each make its stores as it ends.

mod record;
mod totals;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use lanedb_jit::Compiled;
use rustc_hash::FxHashMap;

pub(super) use self::record::WholeGroup;
use self::totals::Reduction;
pub(super) use self::totals::Totals;
use super::Traces;
use super::traces::Parts;
use crate::execute::Context;
use crate::{Code, Launch};

/// The most instructions that a group's waves may run in all. It is less than a wave's slice, so the order stays the same.
const LONGEST_GROUP: u64 = 4000;

/// A trace gains 1 for each group that it runs, loses this for each that it leaves, and is dropped at 0.
const COST_OF_MISS: i64 = 4;
const FIRST_CREDIT: i64 = 16 * COST_OF_MISS;
/// Enough for the groups along one edge of a large grid.
const MOST_CREDIT: i64 = 4096 * COST_OF_MISS;

/// What a trace takes for granted: the kernel's descriptor, the group's size, and the bytes of shared and private memory.
type Key = (u64, [u32; 3], [usize; 2]);

fn key(launch: &Launch, local_size: usize) -> Key {
    (launch.descriptor_address, launch.group_size, [local_size, launch.private_size as usize])
}

/// Compiled code for a kernel's groups of one size.
pub struct GroupTrace {
    pub(super) code: Compiled,
    pub(super) parts: Parts,
    /// For each number of waves that it may leave ended, how many instructions those ran. The last is for the whole group.
    pub(super) retired: Vec<u64>,
    /// The atomic that it combines in [`Totals`].
    pub(super) reduction: Option<Reduction>,
    credit: AtomicI64,
}

/// How far [`Interpreter::run_groups`](crate::Interpreter::run_groups) came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GroupsExit {
    /// How many groups ended.
    pub groups: u64,
    /// How many of the next group's first waves have ended too. Its other waves haven't begun.
    pub waves: usize,
    /// How many instructions all those ran.
    pub retired: u64,
}

impl GroupTrace {
    /// Whether it may still be run.
    #[inline]
    pub fn is_live(&self) -> bool {
        self.credit.load(Ordering::Relaxed) > 0
    }

    pub(super) fn account(&self, groups: u64, has_missed: bool) {
        let change = groups as i64 - COST_OF_MISS * i64::from(has_missed);
        // Other cores read it for each group, so it is written only if it changes.
        let changed = |old: i64| Some(MOST_CREDIT.min(old + change)).filter(|&new| old > 0 && new != old);
        _ = self.credit.try_update(Ordering::Relaxed, Ordering::Relaxed, changed);
    }
}

/// A kernel and a size of group that may deserve a trace.
#[derive(Default)]
struct Candidate {
    trace: Option<Arc<GroupTrace>>,
    /// How many such groups have been dispatched.
    groups: u64,
    attempts: u32,
    is_being_recorded: bool,
}

/// A code object's candidates.
#[derive(Default)]
pub(super) struct Candidates(FxHashMap<Key, Candidate>);

impl Candidates {
    pub fn count(&self) -> usize {
        self.0.values().filter(|candidate| candidate.trace.as_ref().is_some_and(|trace| trace.is_live())).count()
    }

    /// Stops using the traces that have this instruction.
    pub fn discard(&mut self, address: u64) {
        for candidate in self.0.values_mut() {
            if let Some(trace) = candidate.trace.take_if(|trace| trace.parts.addresses.contains(&address)) {
                trace.credit.store(0, Ordering::Relaxed);
                candidate.attempts = 0;
            }
        }
    }
}

impl Traces {
    /// The live trace for such groups, if there is one. Counts the `dispatched` ones.
    pub fn group_trace(&self, launch: &Launch, local_size: usize, dispatched: u64) -> Option<Arc<GroupTrace>> {
        let mut store = self.store();
        let candidate = store.groups.0.entry(key(launch, local_size)).or_default();
        candidate.groups = candidate.groups.saturating_add(dispatched);
        candidate.trace.clone().filter(|trace| trace.is_live())
    }

    /// Records the group at `coordinates` without running it, if enough groups of about `length` instructions have been
    /// dispatched to pay for that. Each attempt doubles how many it takes.
    pub fn record_group(
        &self,
        code: &Code,
        (launch, coordinates): (&Launch, [u32; 3]),
        length: u64,
        context: &mut Context<'_, '_>,
    ) -> Option<Arc<GroupTrace>> {
        (length <= LONGEST_GROUP).then_some(())?;
        let (key, changes) = (key(launch, context.environment.local.len()), code.changes());
        let attempts = {
            let mut store = self.store();
            let has_room = store.has_room();
            let candidate = store.groups.0.get_mut(&key).filter(|it| has_room && !it.is_being_recorded)?;
            if let Some(trace) = candidate.trace.as_ref().filter(|trace| trace.is_live()) {
                return Some(trace.clone());
            }
            // Compiling then takes about a quarter of the time that those groups would.
            let enough = u64::from(self.compiler.patience) * (20 + length / 64);
            (candidate.groups.unbounded_shr(candidate.attempts) > enough).then_some(())?;
            (candidate.attempts, candidate.is_being_recorded) = (candidate.attempts + 1, true);
            candidate.attempts
        };
        // Where two traces have failed, the lanes that are active may depend on the data.
        let longest = LONGEST_GROUP.min(2 * length + 200);
        let recorded = record::record((code, self), (launch, coordinates), longest, attempts % 3 != 0, context);
        let mut installed = None;
        if let Some(trace) = recorded.map(Arc::new) {
            code.unless_changed(changes, || {
                let mut store = self.store();
                store.charge(&trace.code, &trace.parts);
                store.groups.0.entry(key).or_default().trace = Some(installed.insert(trace.clone()).clone());
            });
        }
        self.store().groups.0.entry(key).or_default().is_being_recorded = false;
        installed
    }
}
