//! Loads that an optimizer may have moved above their guard. One whose value is dropped takes part in no race.
//!
//! Only a variable's own address is known to be safe to load early, so these are the loads in optimized code that all
//! lanes make of one place in a `__shared__` or `__device__` variable. Their values get marks, and their races wait
//! until one is used. Following values is slow, so it stops at a site whose first loads were all used.

use lanedb_machine::LaneMask;
use lanedb_machine::taint::{Label, Propagation};
use lanedb_target::{Finding, Signal};
use rustc_hash::FxHashMap;

use crate::access::{Inspection, Stretch};
use crate::dependence::Marked;
use crate::detector::World;
use crate::run::{RunFacts, Wave};
use crate::sites::SiteId;
use crate::stamp::{Clock, Serial, Stamp};
use crate::tally::{Failure, Key};

/// How many of a site's loads are followed, if none of them is dropped.
const TRIAL: u32 = 32;

/// A site's loads by one wave in one epoch.
type Loads = (SiteId, Serial, Clock);

/// A dispatch's loads whose values have not been used, each with the races that it would be part of.
pub type Unused = FxHashMap<Loads, Vec<Race>>;

pub struct Race {
    key: Key,
    lanes: LaneMask,
    within_group: bool,
    finding: Finding,
}

/// Whether a site's loads are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Following {
    /// So many have been, and none was dropped.
    OnTrial(u32),
    Always,
    Never,
}

/// One site's loads in one wave. Its place among the wave's is its bit in a label.
pub struct Speculated {
    site: SiteId,
    unused: Vec<Loads>,
    /// The last epoch in which a value was used.
    used_in: Option<Clock>,
    pub marked: Marked,
}

impl Wave {
    /// The place of a site among its speculated ones. It is added, unless there are `most` already.
    pub fn slot_of(&mut self, site: SiteId, most: usize) -> Option<usize> {
        self.speculated.iter().position(|each| each.site == site).or_else(|| {
            (self.speculated.len() < most).then(|| {
                self.speculated.push(Speculated { site, unused: Vec::new(), used_in: None, marked: Marked::default() });
                self.speculated.len() - 1
            })
        })
    }
}

impl Inspection<'_> {
    /// Marks what a plain load gives, if it may be speculative. `is_variable` says where it loads from.
    #[cold]
    pub fn follow_load(&mut self, stretch: Stretch, is_variable: bool) {
        let function = self.world.variables.function(self.wave.pc, &self.run.dispatch);
        let may_be_moved = is_variable
            && stretch.is_uniform
            && stretch.lanes() == self.access.lanes
            && function.is_some_and(|it| it.is_optimized);
        let (following, state) = (&mut self.world.sites[self.site].following, &mut self.group.waves[self.wave.index]);
        *following = match *following {
            _ if !may_be_moved => Following::Never,
            Following::OnTrial(TRIAL) => Following::Never,
            Following::OnTrial(count) => Following::OnTrial(count + 1),
            other => other,
        };
        if *following == Following::Never {
            let slots = state.slot_of(self.site, 0).map_or(0, |slot| 1 << slot);
            let signal = self.world.use_speculated(self.run, state, slots);
            self.verdict.stop = self.verdict.stop.take().or(signal);
            return;
        }
        let Some(slot) = state.slot_of(self.site, u32::BITS as usize) else { return };
        let (speculated, loads) = (
            &mut state.speculated[slot],
            (self.site, self.group.serials.start + self.wave.index as Serial, self.group.clock),
        );
        if speculated.used_in == Some(self.group.clock) {
            return;
        }
        if speculated.unused.last() != Some(&loads) {
            speculated.unused.push(loads);
            self.run.unused.insert(loads, Vec::new());
        }
        // A mark for unwritten bytes serves as well.
        if !self.verdict.label.is_some() {
            self.verdict.label = Label { propagation: Propagation::Speculated, origin: 1 << slot };
            self.world.marked_bytes.fill(u64::MAX);
        }
    }

    /// The loads among the two sides of a race whose values have not been used.
    pub fn unused_side(&self, earlier: Stamp) -> Option<Loads> {
        let own = (self.site, self.group.serials.start + self.wave.index as Serial, self.group.clock);
        [own, (earlier.site(), earlier.wave(), earlier.clock())]
            .into_iter()
            .find(|loads| self.run.unused.contains_key(loads))
    }

    /// Keeps a race until the values of `loads` are used.
    pub fn defer_race(
        &mut self,
        loads: Loads,
        (key, lanes, within_group): (Key, LaneMask, bool),
        describe: impl FnOnce(&World) -> Finding,
    ) {
        let races = self.run.unused.entry(loads).or_default();
        if races.iter().all(|race| race.key != key) {
            races.push(Race { key, lanes, within_group, finding: describe(self.world) });
        }
    }
}

impl World {
    /// A wave uses the values of the sites that have these bits.
    pub fn use_speculated(&mut self, run: &mut RunFacts, wave: &mut Wave, slots: u32) -> Option<Signal> {
        let mut stop = None;
        for slot in (0..wave.speculated.len()).filter(|slot| slots >> slot & 1 != 0) {
            self.use_result(wave, wave.speculated[slot].site, slot);
            let speculated = &mut wave.speculated[slot];
            for loads in speculated.unused.drain(..) {
                speculated.used_in = Some(loads.2);
                for Race { key, lanes, within_group, finding } in run.unused.remove(&loads).unwrap_or_default() {
                    stop = stop
                        .take()
                        .or(self.report(Failure { key, lanes, counted: &mut wave.counted, within_group }, || finding));
                }
            }
        }
        stop
    }

    /// Notes the sites whose values a wave has ended without using.
    pub fn note_dropped(&mut self, wave: &Wave) {
        for speculated in wave.speculated.iter().filter(|each| !each.unused.is_empty()) {
            let following = &mut self.sites[speculated.site].following;
            *following = if *following == Following::Never { Following::Never } else { Following::Always };
        }
    }
}
