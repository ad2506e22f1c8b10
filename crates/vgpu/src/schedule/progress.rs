use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::Fault;
use crate::execute::Dispatch;

/// The most groups that one turn claims. Neighbours share cache lines and pages, and a claim takes the lock.
const LONGEST_RUN: u64 = 256;

/// Is told how a dispatch ended.
pub type Completion = Box<dyn FnOnce(Result<(), Fault>) + Send>;

/// How far a dispatch that has begun has come.
pub(crate) struct Progress {
    pub dispatch: Arc<Dispatch>,
    pub completion: Completion,
    /// The groups that no turn has claimed, in order. The lowest always starts first, as kernels that wait for
    /// earlier groups rely on.
    unstarted: VecDeque<Range<u64>>,
    /// Groups that are parked, and turns that are running.
    pub resident: u64,
    pub ended: u64,
    /// Whether its first group has the dispatch to itself for its first turn.
    pub first_group_only: bool,
    /// The first fault.
    pub fault: Option<Fault>,
    /// Whether its groups are dropped as they come back.
    pub abandoned: bool,
}

impl Progress {
    pub fn new(dispatch: Arc<Dispatch>, completion: Completion, first_group_only: bool) -> Progress {
        let unstarted = std::iter::once(0..dispatch.launch.groups()).collect();
        Progress {
            dispatch,
            completion,
            unstarted,
            resident: 0,
            ended: 0,
            first_group_only,
            fault: None,
            abandoned: false,
        }
    }

    /// Whether another group may begin, where a dispatch has room for `waves` of 64 lanes, or twice as many of 32.
    pub fn can_start_group(&self, waves: u32) -> bool {
        let launch = &self.dispatch.launch;
        let waves = u64::from(waves * 64 / launch.kernel.wave_width());
        let room = if self.first_group_only { 1 } else { waves / launch.waves_per_group() };
        !self.abandoned && !self.unstarted.is_empty() && self.resident < room
    }

    /// Takes the next groups for a turn: about one in `shares` of what is left, and at least one. With no others to
    /// share with it takes all, and gives back what it has no time for.
    pub fn claim(&mut self, shares: u64) -> Option<Range<u64>> {
        let left = self.dispatch.launch.groups() - self.ended;
        let most = match shares {
            _ if self.first_group_only => 1,
            1 => left,
            _ => (left / shares).clamp(1, LONGEST_RUN),
        };
        let first = self.unstarted.front_mut()?;
        let claimed = first.start..first.end.min(first.start + most);
        first.start = claimed.end;
        self.unstarted.pop_front_if(|first| first.is_empty());
        self.resident += 1;
        Some(claimed)
    }

    /// Takes back groups that a turn claimed and didn't start.
    pub fn give_back(&mut self, groups: Range<u64>) {
        if groups.is_empty() {
            return;
        }
        let at = self.unstarted.partition_point(|other| other.start < groups.start);
        match self.unstarted.get_mut(at) {
            Some(next) if next.start == groups.end => next.start = groups.start,
            _ => self.unstarted.insert(at, groups),
        }
    }

    pub fn is_over(&self) -> bool {
        self.resident == 0 && (self.abandoned || self.unstarted.is_empty())
    }
}
