use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::{LaneMask, Space};
use lanedb_target::{Condition, Event, StopReason, ThreadId, Watch, WatchId};

/// What stops waves. A turn shares it, and it changes only while no turn runs.
#[derive(Clone, Default)]
pub(crate) struct Traps {
    /// Each one's filter, by address.
    pub breakpoints: BTreeMap<u64, Option<Arc<Condition>>>,
    /// With generic addresses resolved.
    pub watches: Vec<(WatchId, Watch)>,
    /// The watchpoints that every instruction of one wave sets off.
    pub stepped: Vec<(WatchId, ThreadId)>,
}

impl Traps {
    /// Why a wave stops after any instruction, if it does.
    pub fn after_instruction(&self, wave: ThreadId) -> Option<StopReason> {
        let own = self.stepped.iter().filter(|&&(_, owner)| owner == wave);
        let hits: Vec<_> = own.map(|&(id, _)| (id, LaneMask(u64::MAX))).collect();
        (!hits.is_empty()).then_some(StopReason::Watchpoints(hits))
    }

    /// The event for a change of these global addresses that no wave made, if any of them is watched.
    pub fn overwritten(&self, range: Range<u64>) -> Option<Event> {
        let overlaps = |Watch { address, length, .. }: &Watch| {
            address.space == Space::Global
                && address.offset < range.end
                && range.start < address.offset.saturating_add(*length)
        };
        let ids: Vec<WatchId> = self.watches.iter().filter(|(_, watch)| overlaps(watch)).map(|&(id, _)| id).collect();
        (!ids.is_empty()).then_some(Event::Overwritten(ids))
    }
}
