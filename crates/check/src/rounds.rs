//! Keeps the rounds of a grid's barrier apart, where that is one counter which groups add to and then poll.
//!
//! A group that has passed could do its work and arrive again before a slow one has looked. The slow one would then acquire
//! that work too, and its races with it would be hidden by luck. So a group lets the others look before it arrives again.

use lanedb_machine::Space;
use lanedb_target::{AtomicOperation, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::access::{Inspection, Stretch};
use crate::run::{Group, RunFacts};
use crate::{Access, AccessKind};

/// How many turns a group gives up for the others. One that hasn't looked by then is no longer polling.
const MOST_TURNS: u8 = 4;

/// The groups that poll each counter, by its address.
pub type Counters = FxHashMap<u64, Pollers>;

#[derive(Default)]
pub struct Pollers {
    /// Those that have seen its last change, and those that have yet to.
    current: FxHashSet<u64>,
    behind: FxHashSet<u64>,
}

/// A group's part.
#[derive(Default)]
pub struct Arrivals {
    /// The counter that it last changed, after a fence.
    counter: Option<u64>,
    turns_given_up: u8,
    /// How often it has passed the barrier that the hardware keeps.
    pub passed: u64,
}

/// Whether an access changes a counter. Adding 0 is a way to poll one.
fn is_change(access: &Access<'_>) -> bool {
    access.kind == AccessKind::Atomic
        && access.lanes.first().is_some_and(|lane| access.stored_bytes(lane).any(|it| it != 0))
}

/// Whether a wave is to let other groups run before it makes this access.
#[cold]
pub fn is_early(run: &mut RunFacts, group: &mut Group, access: &Access<'_>) -> bool {
    let address = access.lanes.first().map(|lane| access.addresses[lane as usize]);
    let counter =
        address.filter(|_| access.space == Space::Global && group.arrivals.counter == address && is_change(access));
    let Some(pollers) = counter.and_then(|counter| run.counters.get_mut(&counter)) else { return false };
    pollers.current.remove(&group.number);
    pollers.behind.remove(&group.number);
    if group.arrivals.turns_given_up == MOST_TURNS {
        pollers.behind.clear();
    }
    group.arrivals.turns_given_up = if pollers.behind.is_empty() { 0 } else { group.arrivals.turns_given_up + 1 };
    !pollers.behind.is_empty()
}

impl Inspection<'_> {
    /// Notes an atomic or a poll of one address in global memory, by a wave that has fenced.
    pub fn count_round(&mut self, Stretch { address, .. }: Stretch) {
        let role = self.world.sites[self.site].stack.trace.role;
        let is_lock = matches!(role, Role::Atomic { operation, .. } if operation != AtomicOperation::Other);
        if is_change(self.access) && !is_lock {
            self.group.arrivals.counter = Some(address);
            if let Some(Pollers { current, behind }) = self.run.counters.get_mut(&address) {
                behind.extend(current.drain());
            }
        } else if self.access.kind != AccessKind::Store && self.group.arrivals.counter == Some(address) {
            let pollers = self.run.counters.entry(address).or_default();
            pollers.behind.remove(&self.group.number);
            pollers.current.insert(self.group.number);
        }
    }
}
