//! Lets the groups of a dispatch run on several cores, and gives the findings that they have on one.
//!
//! A *scout* is a copy of the detector that watches later groups while earlier ones still run. It checks all that is
//! within a group. Global memory it leaves as it is, and lists what the group loads and would store there in a
//! [`Journal`]. The detector then takes the groups in order: it tells shadow memory of their accesses, and if none may
//! conflict, it makes their stores. Such a group has read nothing that an earlier one wrote, so it has done what it
//! would have in its turn.
//!
//! A scout gives a group up as soon as it is anything but plain: if it has a finding, teaches anything about a site,
//! or synchronizes through global memory. That group then runs in its turn, as does one that may conflict.
//!
//! Groups that use what they have stored, or the result of an atomic, can't run ahead. They still gain from skimming, so
//! one scout alone runs those and *writes through*: it changes memory, and its journal has what is needed to take that back.
//!
//! Once a scout has checked one group in full, it only [skims](skim) those that are like it.

mod gather;
mod intake;
mod journal;
mod skim;

use lanedb_machine::{AccessKind, LaneMask, Space};

pub use self::journal::{Journal, Transfer};
use self::skim::Skim;
use crate::detector::Detector;
use crate::publication::{Knowledge, Publications};
use crate::run::{Run, RunFacts};
use crate::world::World;
use crate::{Access, lock};

/// What only a scout has.
#[derive(Default)]
pub struct Scouting {
    pub journal: Journal,
    pub skim: Skim,
    /// Whether it has given its group up.
    pub has_given_up: bool,
    /// [`Sites::changes`](crate::sites::Sites::changes) when it was made.
    changes: u64,
}

/// Whether scouts are worth sending in a dispatch.
#[derive(Default)]
pub struct Prospects {
    /// Whether the last group that began has done what a scout would give it up for.
    is_unfit: bool,
    /// Whether it has used the result of an atomic in global memory, and so may be waiting for another group.
    has_asked: bool,
    /// Whether groups have been seen that only a scout which writes through can keep.
    needs_memory: bool,
    /// [`Sites::changes`](crate::sites::Sites::changes) when it began.
    changes: u64,
    /// How many groups are to run in turn first, and how many were when scouts last came back with little.
    delay: u64,
    last_delay: u64,
    /// A group that may conflict, and how many of its stretches shadow memory has been told of.
    begun: Option<(u64, usize)>,
}

impl Prospects {
    /// A group begins. Gives the number of its first stretches that shadow memory has been told of.
    pub fn begin(&mut self, group: u64, changes: u64) -> usize {
        (self.is_unfit, self.changes, self.delay) = (false, changes, self.delay.saturating_sub(1));
        self.has_asked = false;
        self.begun.take_if(|(number, _)| *number == group).map_or(0, |(_, count)| count)
    }
}

impl World {
    /// The current group does what can't be done ahead of its turn.
    #[inline]
    pub fn needs_turn(&mut self, run: &mut RunFacts) {
        run.prospects.is_unfit = true;
        if let Some(scouting) = &mut self.scouting {
            scouting.has_given_up = true;
        }
    }

    /// It asks for the result of an atomic in global memory, which publishes nothing and acquires nothing.
    #[inline]
    pub fn needs_memory(&mut self, run: &mut RunFacts) {
        (run.prospects.has_asked, run.prospects.needs_memory) = (true, true);
        if let Some(scouting) = &mut self.scouting {
            scouting.has_given_up |= !scouting.journal.writes_through();
        }
    }

    /// It changes memory that the host or another process may be using, where nothing can be taken back.
    #[cold]
    pub fn changes_foreign_memory(&mut self) {
        if let Some(scouting) = &mut self.scouting {
            scouting.has_given_up |= scouting.journal.writes_through();
        }
    }
}

impl Scouting {
    /// The lanes of an access that it keeps from memory.
    pub fn withheld(&self, access: &Access<'_>) -> LaneMask {
        let writes_global = access.space == Space::Global && access.kind != AccessKind::Load;
        if writes_global && (self.has_given_up || !self.journal.writes_through()) {
            access.lanes
        } else {
            LaneMask::NONE
        }
    }
}

impl Detector {
    /// Whether the group that last began has so far had nothing to do with others, and no debugger waits for a turn.
    pub fn is_group_on_its_own(&self) -> bool {
        let [Run { facts: run, .. }] = &self.runs[..] else { return false };
        let Prospects { is_unfit, has_asked, .. } = run.prospects;
        !(is_unfit
            || has_asked
            || self.has_given_up()
            || run.synchronizes
            || run.grace.is_some()
            || self.world.options.interactive)
    }

    /// If the next groups of the one dispatch that runs are likely to be plain: how many things a scout has to copy.
    pub fn cost_of_scout(&self) -> Option<usize> {
        let ([Run { facts: run, groups }], world) = (&self.runs[..], &self.world) else { return None };
        let is_plain = !(run.synchronizes || run.may_synchronize || run.meets_transfers || run.prospects.is_unfit)
            && (run.prospects.delay, run.prospects.changes) == (0, world.sites.changes())
            && run.knowledge == Knowledge::default()
            && (!run.prospects.needs_memory || world.publications.is_empty())
            && groups.is_empty()
            && run.narrow_updates.is_empty()
            && world.mappings.is_empty()
            && world.looks_for_bugs(run)
            && !world.options.interactive
            && !self.buffers.has_had_aliases;
        is_plain.then(|| world.sites.len() + world.variables.len() + self.buffers.len())
    }

    /// Whether only one scout may be sent, as it writes through.
    pub fn needs_lone_scout(&self) -> bool {
        self.runs.iter().any(|run| run.facts.prospects.needs_memory)
    }

    /// A scout for that dispatch, which is to be told of whole groups, one after another.
    pub fn scout(&self, may_skim: bool) -> Detector {
        let (mut scout, world) = (self.copy_for_scout(), &self.world);
        scout.buffers = self.buffers.without_contents();
        // Compiled code tells of no load of an argument.
        let skim = if may_skim && self.runs.iter().all(|run| run.facts.unset_arguments.is_empty()) {
            Skim::default()
        } else {
            Skim::never()
        };
        let mut scouting = Scouting { changes: world.sites.changes(), skim, ..Scouting::default() };
        for Run { facts: run, .. } in &self.runs {
            scouting.journal.reset(run.prospects.needs_memory.then(|| run.dispatch.memory.clone()));
            scout.world.streams.add_dispatch(run.dispatch.clone(), run.waves.clone(), true);
            let facts = RunFacts {
                signals: run.signals,
                unset_arguments: run.unset_arguments.clone(),
                ..RunFacts::new(run.dispatch.clone(), run.waves.clone())
            };
            scout.runs.push(Run { facts, groups: Default::default() });
        }
        scout.world.scouting = Some(Box::new(scouting));
        scout
    }

    /// A scout's group has ended. Says whether it is in the journal. If it isn't, the scout is of no more use, unless it
    /// [repeats](Detector::repeats_group) it.
    pub fn keeps_group(&mut self, number: u64) -> bool {
        let world = &mut self.world;
        let (Some(scouting), [Run { facts: run, .. }]) = (&mut world.scouting, &self.runs[..]) else { return false };
        let was_skimmed = scouting.skim.is_on();
        if was_skimmed {
            scouting.has_given_up |=
                !scouting.skim.is_complete() || scouting.journal.has_rival_lanes(run.has_lockstep());
        }
        let is_plain = !(scouting.has_given_up || run.synchronizes || run.grace.is_some())
            && scouting.changes == world.sites.changes()
            && run.padding_stores.is_empty()
            && run.unused.is_empty()
            && (was_skimmed || lock(&world.tally).is_empty());
        if is_plain {
            scouting.journal.end_group(number);
            scouting.skim.keep();
        }
        if !was_skimmed {
            world.publications = Publications::default();
        }
        is_plain
    }

    /// Whether this is a scout that has given its group up.
    #[inline(always)]
    pub fn has_given_up(&self) -> bool {
        self.world.scouting.as_ref().is_some_and(|scouting| scouting.has_given_up)
    }

    /// Says whether a scout is to be told of its group again from the start, as it has given up skimming it.
    pub fn repeats_group(&mut self) -> bool {
        let Some(scouting) = self.world.scouting.as_mut().filter(|it| it.skim.is_on() && it.has_given_up) else {
            return false;
        };
        scouting.has_given_up = false;
        scouting.journal.drop_group();
        scouting.journal.is_stale = false;
        scouting.skim.repeat();
        true
    }

    /// How many groups a scout has only had to skim.
    pub fn skimmed_groups(&self) -> u64 {
        self.world.scouting.as_ref().map_or(0, |scouting| scouting.skim.kept)
    }

    /// Gives a scout's journal, and has it go on in one that is of no more use.
    pub fn exchange_journal(&mut self, mut spent: Journal) -> Journal {
        let (Some(scouting), Some(run)) = (&mut self.world.scouting, self.runs.first()) else { return spent };
        scouting.journal.drop_group();
        spent.reset(scouting.journal.writes_through().then(|| run.facts.dispatch.memory.clone()));
        spent.succeed(&scouting.journal);
        std::mem::replace(&mut scouting.journal, spent)
    }

    /// The scouts are back. If they have not repaid their cost, the next ones wait twice as long as they did.
    pub fn scouts_returned(&mut self, have_repaid: bool, was_lone: bool) {
        for prospects in self.runs.iter_mut().map(|run| &mut run.facts.prospects) {
            // One that writes through is sent at once, and after it several are tried again.
            let needs_other = !was_lone && prospects.needs_memory && prospects.last_delay <= 1;
            prospects.needs_memory &= !was_lone;
            prospects.last_delay = if have_repaid || needs_other { 1 } else { 2 * prospects.last_delay.max(4) };
            prospects.delay = prospects.last_delay;
        }
    }
}
