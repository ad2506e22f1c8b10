//! OpenCL's rules, where they are stricter than those of the chip that runs it. That work-items are not in lockstep,
//! and that accesses are aligned, it shares with [CUDA](crate::cuda).

mod bindings;
mod copies;
mod mappings;

use lanedb_machine::{Lane, LaneMask, Space};
use lanedb_target::{Finding, FindingKind, Party};

pub use self::copies::{Copies, WaveCopies};
pub use self::mappings::Mappings;
use crate::access::Inspection;
use crate::run::Group;
use crate::stamp::Stamp;

/// The bits of a barrier's flags.
const FENCES: [(Space, u64, &str); 2] =
    [(Space::Local, 1, "CLK_LOCAL_MEM_FENCE"), (Space::Global, 2, "CLK_GLOBAL_MEM_FENCE")];

impl Group {
    /// Whether the barrier that its waves are arriving at orders the accesses to a space.
    pub fn is_fencing(&self, space: Space) -> bool {
        FENCES.iter().all(|&(fenced, bit, _)| fenced != space || self.missing_fences & bit == 0)
    }
}

impl Inspection<'_> {
    /// The wave is about to wait at a barrier with these flags.
    pub fn announce_barrier(&mut self, flags: u64) {
        self.group.missing_fences |= !flags;
    }

    /// The active lanes are about to use an index that is outside its array.
    pub fn report_index(&mut self, index: i64, length: u64) {
        let state = &mut self.group.waves[self.wave.index];
        let lanes = LaneMask(self.access.lanes.0 & !state.misled.0);
        state.misled.0 |= lanes.0;
        let Some(lane) = lanes.first().filter(|_| self.world.looks_for_bugs(self.run)) else { return };
        let culprit = self.caller("index", lane);
        self.report((FindingKind::OutOfBounds, 0), lanes, false, |_, _| {
            let elements = if length == 1 { "element" } else { "elements" };
            Finding::new(
                FindingKind::OutOfBounds,
                format!("index {index} is outside an array of {length} {elements}"),
                culprit,
            )
        });
    }

    /// A lane that does what the current signal stands for.
    fn caller(&self, action: &str, lane: Lane) -> Party {
        let trace = self.world.sites[self.site].stack.trace.clone();
        Party { action: action.into(), thread: Some(self.thread(lane)), trace }
    }

    /// What to add to a race with an earlier access of the same group, which a reader may take to be ordered.
    pub fn why_unordered(&self, earlier: Stamp) -> String {
        let is_ours = self.group.serials.contains(&earlier.wave());
        match FENCES.iter().find(|fence| fence.0 == self.access.space) {
            Some((.., flag)) if is_ours && earlier.clock() < self.group.barrier => {
                format!(", as the barrier between them lacks {flag}")
            }
            _ if is_ours && self.is_copying() => ", as no barrier comes before the asynchronous copy".into(),
            _ => String::new(),
        }
    }
}
