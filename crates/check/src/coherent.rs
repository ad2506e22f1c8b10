//! Publication with no releasing fence.
//!
//! An atomic or volatile write passes the caches, so once its wave has waited for it there is nothing for a fence to
//! write back. A later atomic write then releases it, to a reader that invalidates its own caches.

use lanedb_machine::LaneMask;

use crate::AccessKind;
use crate::access::{Inspection, Stretch};
use crate::publication::{Accesses, Epochs, Knowledge};
use crate::run::Group;
use crate::shadow::Effect;
use crate::stamp::{Clock, Serial};

/// One wave's coherent writes to global memory.
#[derive(Default)]
pub struct CoherentWrites {
    /// The ones that it has not waited for.
    pending: Writes,
    /// The ones that it has, and those of its group before a barrier, that `published` lacks.
    complete: Writes,
    /// Its own with lower clocks were complete before a barrier.
    shared: Clock,
    /// What its atomic writes release.
    pub published: Knowledge,
}

/// Enough of some writes to tell whether an atomic one may be the flag for them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Writes {
    #[default]
    None,
    /// Atomic updates of this address.
    Update(u64),
    Updates,
    /// At least one is a store.
    Stores,
}

impl Writes {
    /// Those of a stretch of an instruction that has these lanes.
    #[inline]
    pub fn of(kind: AccessKind, stretch: Stretch, lanes: LaneMask) -> Writes {
        match kind {
            AccessKind::Store => Writes::Stores,
            _ if stretch.is_uniform && stretch.lanes() == lanes => Writes::Update(stretch.address),
            _ => Writes::Updates,
        }
    }

    /// The updates of a histogram or a counter are no flags for each other, and it would be slow to take them so.
    #[inline]
    pub fn may_be_flag_for(self, earlier: Writes) -> bool {
        match earlier {
            Writes::None => false,
            Writes::Stores => true,
            _ => self != Writes::Updates && self != earlier,
        }
    }

    pub fn and(self, other: Writes) -> Writes {
        match (self, other) {
            (Writes::None, only) | (only, Writes::None) => only,
            (Writes::Stores, _) | (_, Writes::Stores) => Writes::Stores,
            _ if self == other => self,
            _ => Writes::Updates,
        }
    }
}

impl CoherentWrites {
    /// The wave has waited for all its accesses.
    pub fn complete(&mut self) {
        self.complete = self.complete.and(std::mem::take(&mut self.pending));
    }
}

impl Group {
    /// After a barrier, any wave can release what the others had waited for.
    pub fn share_coherent_writes(&mut self) {
        let all = self.waves.iter().fold(Writes::None, |all, wave| all.and(wave.coherent.complete));
        for writes in self.waves.iter_mut().map(|wave| &mut wave.coherent) {
            writes.complete = all;
            if writes.pending == Writes::None {
                writes.shared = self.barrier;
            }
        }
    }
}

impl Inspection<'_> {
    pub fn write_coherently(&mut self, stretch: Stretch) {
        let this = Writes::of(self.access.kind, stretch, self.access.lanes);
        let may_be_flag = this.may_be_flag_for(self.group.waves[self.wave.index].coherent.complete);
        if may_be_flag && self.world.sites[self.site].effect == Effect::Update {
            self.publish_coherent_writes();
        }
        let writes = &mut self.group.waves[self.wave.index].coherent;
        writes.pending = writes.pending.and(this);
    }

    fn publish_coherent_writes(&mut self) {
        let (group, index, publications) = (&mut *self.group, self.wave.index, &mut self.world.publications);
        let (now, own) = (group.advance(), &group.waves[index]);
        let mut knowledge = own.coherent.published;
        // It passes on what it has acquired, unless that has accesses which were fenced only for its group.
        if group.waves.iter().all(|wave| wave.fenced_for_group == Knowledge::default()) {
            knowledge = publications.join(knowledge, own.knowledge);
        }
        let mut cover = |first: Serial, count: Serial, clock| {
            let epochs = Epochs { waves: first..first + count, clock, accesses: Accesses::Coherent };
            knowledge = if clock > 0 { publications.cover(knowledge, epochs) } else { knowledge };
        };
        let mut first = group.serials.start;
        for waves in group.waves.chunk_by(|one, next| one.coherent.shared == next.coherent.shared) {
            cover(first, waves.len() as Serial, waves[0].coherent.shared);
            first += waves.len() as Serial;
        }
        if own.coherent.pending == Writes::None {
            cover(group.serials.start + index as Serial, 1, now);
        }
        let writes = &mut group.waves[index].coherent;
        (writes.published, writes.complete) = (knowledge, Writes::None);
    }
}
