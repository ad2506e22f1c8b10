//! Notices when CUDA's threads meet at `_sync` functions on different paths, which lockstep can't give them.
//!
//! A thread that is absent from a meeting may have ended, which is allowed, and until it comes nothing tells that apart
//! from being on another path. So the meeting goes on without it, and the kernel fails if it then comes.

use lanedb_machine::LaneMask;

use super::Group;
use crate::amd::trap::{self, Meeting};

/// For each lane of a warp, the lanes that it needed and went on without, since the whole warp last met.
#[derive(Clone, Default)]
pub(crate) struct Absences(Option<Box<[u32; 32]>>);

impl Absences {
    /// Keeps whom `present` go on without. Gives those of them who wait for a lane that has gone on without them.
    fn latecomers(&mut self, present: LaneMask, used: LaneMask, meeting: &Meeting) -> LaneMask {
        let missed = self.0.get_or_insert_default();
        if meeting.follows_whole_warp {
            missed.fill(0);
        }
        let absent = (used.0 & !present.0) as u32;
        let is_late = |&lane: &u32| {
            let awaited = LaneMask((meeting.masks[lane as usize] & absent).into());
            awaited.iter().any(|other| missed[other as usize] >> lane & 1 != 0)
        };
        let late = present.iter().filter(is_late).collect();
        present.iter().for_each(|lane| missed[lane as usize] |= meeting.needed[lane as usize] & absent);
        late
    }
}

impl Group {
    /// Acts on a warp's [`trap::MEETING`], and gives the lanes that have come too late.
    pub(super) fn meet(&mut self, index: usize) -> LaneMask {
        let view = self.view(index);
        let (present, used) = (view.active_lanes, view.used_lanes);
        let slot = &mut self.slots[index];
        slot.absences.latecomers(present, used, &trap::take_meeting(&mut slot.wave))
    }
}
