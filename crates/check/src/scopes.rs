//! Atomics of too narrow a scope: one that is atomic only within its group races with any update by another group.
//!
//! Shadow memory takes all updates to commute, so the narrow ones are kept here too.

use lanedb_machine::{Address, Space};
use rustc_hash::FxHashMap;

use crate::Allocation;
use crate::access::{Inspection, Stretch};
use crate::explain::Spot;
use crate::races::thread_of;
use crate::shadow::{Effect, Shadow, Touch};
use crate::stamp::{Record, Stamp};

/// The last narrow update of each address in a dispatch.
pub type NarrowUpdates = FxHashMap<u64, Stamp>;

impl Inspection<'_> {
    /// Looks at an atomic in global memory that is narrow, or an update after one that was. Shadow memory has yet to be told.
    #[cold]
    pub fn check_scopes(&mut self, shadow: &mut Shadow, allocation: &Allocation, stretch: Stretch, touch: &Touch) {
        let is_narrow = self.world.sites[self.site].is_for_group();
        self.world.needs_turn(self.run);
        for part in stretch.split() {
            let own = touch.stamp.plus_lanes((part.first - stretch.first).into());
            let narrow = match is_narrow && touch.effect == Effect::Update {
                true => self.run.narrow_updates.insert(part.address, own),
                false => self.run.narrow_updates.get(&part.address).copied(),
            };
            // The first two are of different groups if any are.
            let any =
                shadow.remembered(Effect::Update, part.address - allocation.address).take(2 * usize::from(is_narrow));
            let is_others = |&earlier: &Stamp| touch.horizon.is_open(earlier) && !touch.horizon.is_in_group(earlier);
            let rivals: Vec<_> = narrow.into_iter().chain(any).filter(is_others).collect();
            let Some(earlier) = rivals.into_iter().find(|&earlier| !self.follows(earlier)) else { continue };
            if let Some(other) = self.world.streams.dispatch_of(earlier.wave()).map(|past| thread_of(past, earlier)) {
                let spot = Spot { address: Address::new(Space::Global, part.address), allocation: Some(allocation) };
                self.report_race(part, spot, (earlier, other), false);
            }
        }
    }
}
