//! What the detector keeps from one dispatch to the next, and how findings are counted there.

use std::sync::{Arc, Mutex};

use lanedb_machine::LaneMask;
use lanedb_target::{Annotator, Finding, FindingKind, Signal};
use rustc_hash::FxHashMap;

use crate::barriers::Divergence;
use crate::explain::{self, Explainer};
use crate::host::Host;
use crate::host::streams::Streams;
use crate::opencl::Mappings;
use crate::overruns::Referents;
use crate::publication::Publications;
use crate::run::{Group, RunFacts};
use crate::scouts::Scouting;
use crate::shadow::Conflict;
use crate::sites::Sites;
use crate::stamp::Serial;
use crate::tally::{Failure, Key, Tally};
use crate::{CheckOptions, Module, lock, variables};

/// What outlives dispatches.
pub struct World {
    pub options: CheckOptions,
    pub tally: Arc<Mutex<Tally>>,
    pub sites: Sites,
    pub streams: Streams,
    pub host: Host,
    pub mappings: Mappings,
    /// The time of the host's latest event.
    pub time: u64,
    pub pid: u32,
    pub publications: Publications,
    /// The serial of the next dispatch's first wave.
    pub next_wave: Serial,
    pub modules: Vec<Module>,
    pub variables: variables::Variables,
    pub referents: Referents,
    /// The instruction that tests the condition of each selection, by module and address.
    pub conditions: FxHashMap<(u64, u64), Option<u64>>,
    /// What [`Code::loops_around`](crate::Code::loops_around) has said, by module and its two addresses.
    pub loops: FxHashMap<(u64, u64, u64), bool>,
    /// Whether each kernel of which a group has ended has ever synchronized its waves, by its entry.
    pub synchronizers: FxHashMap<u64, bool>,
    /// In each lane, the bytes that have the label of the last verdict.
    pub marked_bytes: [u64; LaneMask::WIDTH],
    /// The last function that was found to be optimized, by its dispatch and its addresses.
    pub optimized: (u64, std::ops::Range<u64>),
    /// Present in a scout.
    pub scouting: Option<Box<Scouting>>,
    /// Scratch space.
    pub conflicts: Vec<Conflict>,
}

impl World {
    /// One in which nothing has happened.
    pub fn new(options: CheckOptions, annotator: Arc<dyn Annotator>, tally: Arc<Mutex<Tally>>) -> World {
        let (streams, host, time, pid, publications, modules, conflicts) = Default::default();
        let (sites, variables) = (Sites::new(annotator.clone()), variables::Variables::new(annotator));
        World {
            variables,
            referents: Referents::default(),
            mappings: Mappings::default(),
            conditions: FxHashMap::default(),
            loops: FxHashMap::default(),
            synchronizers: FxHashMap::default(),
            optimized: (0, 0..0),
            scouting: None,
            marked_bytes: [0; _],
            options,
            tally,
            sites,
            streams,
            host,
            time,
            pid,
            publications,
            next_wave: 1,
            modules,
            conflicts,
        }
    }

    pub fn explainer(&self) -> Explainer<'_> {
        Explainer {
            annotator: self.sites.annotator(),
            pid: self.pid,
            modules: &self.modules,
            streams: Some(&self.streams),
        }
    }

    /// Counts a failure, and gives the signal for a debugger if it is a new finding.
    pub fn report(&self, failure: Failure<'_>, describe: impl FnOnce() -> Finding) -> Option<Signal> {
        let lanes = failure.lanes;
        let explanation =
            lock(&self.tally).add(failure, || self.with_launches(describe())).map(|finding| format!("{finding}."));
        explanation.map(|text| Signal { number: libc::SIGTRAP, lanes, explanation: Some(text) })
    }

    /// Makes the run fail, as its verdict can't be trusted for this reason.
    pub fn give_up(&self, problem: String) {
        lock(&self.tally).totals.problem.get_or_insert(problem);
    }

    /// Counts failures that are known only by their number, and that no debugger stops at.
    pub fn report_many(&self, key: Key, count: u64, within_group: bool, describe: impl FnOnce() -> Finding) {
        lock(&self.tally).add_many(key, count, within_group, || self.with_launches(describe()));
    }

    fn with_launches(&self, finding: Finding) -> Finding {
        let threads = std::iter::once(&finding.culprit).chain(&finding.other).filter_map(|party| party.thread);
        let dispatches = threads.filter_map(|thread| self.streams.dispatch_numbered(thread.dispatch));
        let launches = dispatches.filter_map(|it| Some((it.id, self.explainer().call(&it.callers)?))).collect();
        Finding { launches, ..finding }
    }

    pub fn report_divergence(&self, run: &RunFacts, group: &mut Group, divergence: &Divergence) -> Option<Signal> {
        let Divergence { waiters, strays, .. } = divergence;
        let wave = &mut group.waves[strays.wave];
        let lanes = LaneMask(strays.lanes.0 & !wave.misled.0);
        if lanes.is_empty() || !self.looks_for_bugs(run) {
            return None;
        }
        let key = (FindingKind::BarrierDivergence, waiters.stack.id, strays.stack.id);
        let failure = Failure { key, lanes, counted: &mut wave.counted, within_group: true };
        self.report(failure, || explain::divergence(divergence, &run.dispatch, group.number, &self.sites))
    }

    /// Waves that have trapped leave work undone, so what goes wrong after that says nothing.
    pub fn looks_for_bugs(&self, run: &RunFacts) -> bool {
        self.options.bugs && run.is_checked && run.grace.is_none()
    }
}
