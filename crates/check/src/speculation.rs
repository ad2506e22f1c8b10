//! Loads that an optimizer may have moved above their guard. One whose value is dropped takes part in no race.
//!
//! Only a variable's own address is known to be safe to load early, so these are the loads in optimized code that all
//! lanes make of one place in a `__shared__` or `__device__` variable. Their values get marks, and their races wait
//! until one is used. Following values is slow, so it stops at a site whose first loads were all used and whose
//! code shows no guard after it. It begins again if that site turns out to race.

use lanedb_machine::taint::{Label, Propagation};
use lanedb_machine::{LaneMask, Space};
use lanedb_target::{Finding, Signal};
use rustc_hash::FxHashMap;

use crate::access::{Inspection, Stretch};
use crate::dependence::Marked;
use crate::lock;
use crate::run::{Group, RunFacts, Wave};
use crate::sites::SiteId;
use crate::stamp::{Clock, Serial, Stamp};
use crate::tally::{Failure, Key};
use crate::world::World;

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
    Unseen,
    /// So many have been, and none was dropped. All had this address, if there is one.
    OnTrial(u32, Option<u64>),
    /// They could be moved, as they all had one address, but the first ones were all used.
    Trusted,
    Always,
    Never,
}

/// One site's loads in one wave. Its place among the wave's is its bit in a label.
pub struct Speculated {
    site: SiteId,
    unused: Vec<Loads>,
    /// Whether any of those is of global memory, where a later group may race with it.
    is_global: bool,
    /// The last epoch in which a value was used.
    used_in: Option<Clock>,
    pub marked: Marked,
}

impl Wave {
    /// The place of a site among its speculated ones. It is added, unless there are `most` already.
    pub fn slot_of(&mut self, site: SiteId, most: usize) -> Option<usize> {
        self.speculated.iter().position(|each| each.site == site).or_else(|| {
            (self.speculated.len() < most).then(|| {
                self.speculated.push(Speculated {
                    site,
                    unused: Vec::new(),
                    is_global: false,
                    used_in: None,
                    marked: Marked::default(),
                });
                self.speculated.len() - 1
            })
        })
    }
}

impl Group {
    /// Nothing can race with the loads of its shared memory any more, as it has ended.
    pub fn forget_unused(&self, unused: &mut Unused) {
        let sites = self.waves.iter().flat_map(|wave| &wave.speculated).filter(|site| !site.is_global);
        sites.flat_map(|site| &site.unused).for_each(|loads| _ = unused.remove(loads));
    }
}

impl Inspection<'_> {
    /// Marks what a plain load gives, if it may be speculative. `is_variable` says where it loads from.
    #[cold]
    pub fn follow_load(&mut self, stretch: Stretch, is_variable: bool) {
        let function = self.world.variables.function(self.wave.pc, &self.run.dispatch);
        let is_common = is_variable && stretch.is_uniform && stretch.lanes() == self.access.lanes;
        let (is_optimized, site) = (function.is_some_and(|it| it.is_optimized), &self.world.sites[self.site]);
        let is_spare = is_common && !is_optimized && site.loads_for_first_wave() && !site.stack.trace.is_all_library;
        let (before, state) = (self.world.sites[self.site].following, &mut self.group.waves[self.wave.index]);
        let following = match before {
            _ if is_spare => Following::Always,
            _ if !(is_common && is_optimized) => Following::Never,
            Following::Unseen => Following::OnTrial(1, Some(stretch.address)),
            Following::OnTrial(TRIAL, Some(_)) if self.run.dispatch.code.may_precede_guard(self.wave.pc) => {
                Following::Always
            }
            Following::OnTrial(TRIAL, Some(_)) => Following::Trusted,
            Following::OnTrial(TRIAL, None) => Following::Never,
            Following::OnTrial(count, address) => {
                Following::OnTrial(count + 1, address.filter(|&it| it == stretch.address))
            }
            other => other,
        };
        if following != before {
            let site = &mut self.world.sites[self.site];
            site.following = following;
            if following == Following::Trusted {
                site.unfollowed = self.group.serials.start..Serial::MAX;
            }
        }
        if matches!(following, Following::Never | Following::Trusted) {
            let slots = state.slot_of(self.site, 0).map_or(0, |slot| 1 << slot);
            let signal = self.world.use_speculated(self.run, state, slots);
            self.verdict.stop = self.verdict.stop.take().or(signal);
            return;
        }
        let Some(slot) = state.slot_of(self.site, u32::BITS as usize) else {
            if self.world.sites[self.site].unfollowed != (1..Serial::MAX) {
                self.world.sites[self.site].unfollowed = 1..Serial::MAX;
            }
            return;
        };
        let (speculated, loads) = (
            &mut state.speculated[slot],
            (self.site, self.group.serials.start + self.wave.index as Serial, self.group.clock),
        );
        if speculated.used_in == Some(self.group.clock) {
            return;
        }
        speculated.is_global |= self.access.space == Space::Global;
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

    /// Whether a load of a constant may have been moved above its guard. Only a copy could race with it, and to wait for
    /// that is not worth following its value.
    #[inline]
    pub fn may_load_constant_ahead(&mut self) -> bool {
        if self.world.sites[self.site].following == Following::Unseen {
            let (dispatch, pc) = (&self.run.dispatch, self.wave.pc);
            let is_optimized = self.world.variables.function(pc, dispatch).is_some_and(|it| it.is_optimized);
            let may_be_moved = is_optimized && self.access.scalar && dispatch.code.may_precede_guard(pc);
            self.world.sites[self.site].following = if may_be_moved { Following::Always } else { Following::Never };
        }
        self.world.sites[self.site].following == Following::Always
    }

    /// Follows the loads of both sides of a race from now on. Says whether the earlier one is a load that was not.
    pub fn distrust(&mut self, earlier: Stamp) -> bool {
        for id in [earlier.site(), self.site] {
            if self.world.sites[id].following == Following::Trusted {
                let site = &mut self.world.sites[id];
                (site.following, site.unfollowed.end) = (Following::Always, self.group.serials.end);
                if let Some(first) = self.access.lanes.first().filter(|_| id == self.site) {
                    let (address, size) = (self.access.addresses[first as usize], self.access.size.into());
                    let count = (self.access.lanes.0 >> first).trailing_ones();
                    self.follow_load(Stretch { first, count, address, size, is_uniform: true }, true);
                }
            }
        }
        let wave =
            earlier.wave().checked_sub(self.group.serials.start).and_then(|it| self.group.waves.get(it as usize));
        let was_used = |it: &Speculated| (it.site, it.used_in) == (earlier.site(), Some(earlier.clock()));
        self.world.sites[earlier.site()].unfollowed.contains(&earlier.wave())
            && wave.is_none_or(|wave| !wave.speculated.iter().any(was_used))
    }

    /// Says that a race which is about to be reported may be none, unless it has been certain once.
    pub fn note_certainty(&mut self, key: Key, earlier: Stamp, is_certain: bool) {
        let (mut tally, sites) = (lock(&self.world.tally), &self.world.sites);
        if is_certain {
            tally.settle(key);
        } else if !tally.knows(key) {
            let (write, read) = (&sites[self.site].stack.trace, &sites[earlier.site()].stack.trace);
            tally.doubt(key, || {
                format!(
                    "The race at {write} is none if the optimizer moved the read at {read} above its guard, \
                    and that value was not followed. A build with -O0 tells."
                )
            });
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
                    lock(&self.tally).settle(key);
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
            if matches!(self.sites[speculated.site].following, Following::OnTrial(..) | Following::Trusted) {
                self.sites[speculated.site].following = Following::Always;
            }
        }
    }
}
