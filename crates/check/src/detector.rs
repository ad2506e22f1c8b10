//! Follows dispatches, groups and waves through their lives.

use std::sync::{Arc, Mutex};

use lanedb_machine::Space;
use lanedb_target::{Annotator, FenceScope, Finding, FindingKind, Party, Role, Signal, names_function};
use rustc_hash::FxHashSet;

use crate::access::Inspection;
use crate::arguments::UnsetArguments;
use crate::barriers::Threads;
use crate::buffers::{Buffers, Variables};
use crate::publication::{Location, Publications};
use crate::run::{Group, Run, RunFacts};
use crate::stamp::Packed;
use crate::tally::Tally;
use crate::world::World;
use crate::written::Written;
use crate::{
    Access, AccessKind, Allocation, CheckOptions, Dispatch, FenceSign, Findings, Freed, MemoryKind, Module, Verdict,
    WaveView, lock, rounds, signals,
};

/// A dispatch would take years to run this many waves, so those beyond need no serials.
const MOST_WAVES: u64 = 1 << 52;

/// Is told of everything that happens on a GPU, in one order.
pub struct Detector {
    pub(crate) world: World,
    pub(crate) buffers: Buffers,
    pub(crate) runs: Vec<Run>,
    /// A group that has ended, whose memory the next one takes over.
    spare: Option<Box<Group>>,
    /// Whether the allocations and groups that are announced are new, and not those that were there first.
    is_installed: bool,
    /// What failed assertions have printed.
    pub(crate) assertions: FxHashSet<String>,
}

impl Detector {
    /// A detector that has seen nothing.
    pub fn new(options: CheckOptions, annotator: Arc<dyn Annotator>) -> Detector {
        let tally = Arc::new(Mutex::new(Tally::new(options.suppressions.clone())));
        Detector::with_tally(options, annotator, tally)
    }

    /// A detector that knows the code as this one does, and has seen and found nothing.
    pub(crate) fn copy_for_scout(&self) -> Detector {
        let world = &self.world;
        let options = CheckOptions { suppressions: Default::default(), ..world.options.clone() };
        let mut scout = Detector { is_installed: true, ..Detector::new(options, world.sites.shared_annotator()) };
        (scout.world.sites, scout.world.variables) = (world.sites.copy_for_scout(), world.variables.clone());
        (scout.world.loops, scout.world.next_wave, scout.world.pid) = (world.loops.clone(), world.next_wave, world.pid);
        scout
    }

    /// A handle to what it finds.
    pub fn findings(&self) -> Findings {
        Findings { tally: self.world.tally.clone(), annotator: self.world.sites.shared_annotator() }
    }

    fn with_tally(options: CheckOptions, annotator: Arc<dyn Annotator>, tally: Arc<Mutex<Tally>>) -> Detector {
        let (world, (buffers, runs, assertions)) = (World::new(options, annotator, tally), Default::default());
        Detector { world, buffers, runs, spare: None, is_installed: false, assertions }
    }

    /// Drops all stamps, so that the numbers in new ones are small enough to pack. None may be of any further use.
    fn forget_accesses(&mut self) {
        self.buffers.forget_accesses();
        self.world.sites.forget();
        self.world.publications = Publications::default();
        self.world.host.forget_publications();
        (self.spare, self.world.next_wave) = (None, 1);
    }

    fn is_wanted(&mut self, dispatch: &Dispatch) -> bool {
        let trace = self.world.sites.describe(&dispatch.module, std::iter::once(dispatch.entry)).trace;
        let names = || trace.frames.last().map(|frame| &frame.function).into_iter().chain([&dispatch.kernel]);
        let patterns = &self.world.options.kernels;
        let is_wanted =
            patterns.is_empty() || patterns.iter().any(|pattern| names().any(|name| names_function(pattern, name)));
        let totals = &mut lock(&self.world.tally).totals;
        totals.launches += 1;
        totals.checked_launches += u64::from(is_wanted);
        totals.lacks_debug_information |= is_wanted && trace.role == Role::Unknown;
        is_wanted
    }
}

#[inline(always)]
pub fn group_of(runs: &mut [Run], dispatch: u64, group: u64) -> Option<(&mut RunFacts, &mut Group)> {
    let run = runs.iter_mut().find(|run| run.facts.dispatch.id == dispatch)?;
    Some((&mut run.facts, run.groups.get_mut(&group)?))
}

/// Whether an access to private memory needs no check. Unoptimized code is full of those, and what it adds to a pointer was
/// seen when it did.
#[inline(always)]
pub fn is_plain_local(world: &mut World, run: &RunFacts, wave: &WaveView<'_>, access: &Access<'_>) -> bool {
    access.space == Space::PrivateLane
        && access.taint.is_none()
        && access.pointer_offset == Some(0)
        && world.variables.function(wave.pc, &run.dispatch).is_none_or(|function| !function.is_optimized)
}

/// The events.
impl Detector {
    /// All that was there before the detector has been told.
    pub fn installed(&mut self) {
        self.is_installed = true;
    }

    /// The process `pid` has connected, or was there before the detector.
    pub fn connected(&mut self, pid: u32) {
        self.world.pid = pid;
    }

    /// Whether the host is to report its own accesses and mistakes. A debugger would stop at the signals that takes.
    pub fn checks_host(&self) -> bool {
        self.world.options.bugs && !self.world.options.interactive
    }

    /// Memory was allocated or registered, or was there before the detector.
    pub fn allocated(&mut self, allocation: &Arc<Allocation>) {
        if allocation.kind == MemoryKind::Heap && self.is_installed && self.checks_host() {
            let problem = "The blocks of device malloc can't be checked, as the kernel's code has lost its symbols.";
            self.world.give_up(problem.into());
        }
        self.buffers.insert(allocation, self.is_installed);
        self.world.host.transfers.clear(allocation.range());
    }

    /// An allocation maps a file from an offset on. Others that do the same have the same bytes.
    pub fn mapped(&mut self, allocation: &Allocation, file_and_offset: (u64, u64)) {
        self.buffers.map(allocation.address, file_and_offset);
    }

    /// A code object was loaded.
    pub fn loaded(&mut self, module: Module) {
        if let Some(tracked) = self.buffers.find(module.allocation.address) {
            tracked.variables = Variables::of(&module);
        }
        self.world.variables.add_module(&module);
        self.world.modules.push(module);
    }

    /// Memory was freed or unregistered.
    pub fn freed(&mut self, freed: &Freed) {
        self.buffers.remove(&freed.allocation);
        self.world.host.retired.remove(&freed.allocation.address);
        self.world.mappings.forget(&freed.allocation);
        self.world.host.deliveries.remove(&freed.allocation.id);
        self.world.unshare(&freed.allocation);
        if self.world.options.leaks && self.world.modules.iter().any(|it| it.allocation.id == freed.allocation.id) {
            self.remember_block_sites(&freed.allocation);
        }
        self.world.modules.retain(|module| module.allocation.id != freed.allocation.id);
    }

    /// The program is gone with all its memory, and another may connect.
    pub fn disconnected(&mut self) {
        self.report_unasked();
        let (options, annotator) = (self.world.options.clone(), self.world.sites.shared_annotator());
        *self = Detector { is_installed: true, ..Detector::with_tally(options, annotator, self.world.tally.clone()) };
    }

    /// A dispatch begins.
    pub fn dispatch_began(&mut self, dispatch: Dispatch) {
        let dispatch = &Arc::new(dispatch);
        let waves = dispatch.groups().saturating_mul(dispatch.waves_per_group()).min(MOST_WAVES);
        let is_full = self.world.next_wave + waves >= Packed::SERIALS || self.world.sites.are_many();
        if is_full && self.runs.is_empty() && self.world.streams.are_dispatches_settled() {
            self.forget_accesses();
        }
        let is_checked = self.is_wanted(dispatch);
        let first_wave = self.world.next_wave;
        self.world.next_wave += waves;
        let unordered = self.world.streams.first_unordered_wave(Some(dispatch.queue));
        // The host may yet poll a flag of a kernel that it has not waited for.
        if unordered.is_none() && self.world.host.footprints.is_empty() {
            self.world.publications = Publications::default();
            self.world.host.forget_publications();
        }
        let floor = unordered.unwrap_or(first_wave);
        let settled = self.world.streams.first_unsettled_wave().unwrap_or(first_wave);
        self.world.streams.add_dispatch(dispatch.clone(), first_wave..self.world.next_wave, is_checked);
        self.world.share_beginning(dispatch.queue);
        let facts = RunFacts {
            may_synchronize: dispatch.cooperative || self.world.synchronizers.get(&dispatch.entry) != Some(&false),
            knowledge: self.world.published_to(Some(dispatch.queue)),
            floor,
            settled,
            meets_transfers: self.world.streams.has_unordered_transfers(Some(dispatch.queue)),
            is_checked,
            unset_arguments: UnsetArguments::of(dispatch, self.world.sites.annotator()),
            signals: self
                .world
                .modules
                .iter()
                .find(|it| it.code.id == dispatch.module.id)
                .and_then(signals::variable_of),
            ..RunFacts::new(dispatch.clone(), first_wave..self.world.next_wave)
        };
        self.runs.push(Run { facts, groups: Default::default() });
    }

    /// A dispatch has ended, or was abandoned with its groups.
    pub fn dispatch_ended(&mut self, dispatch: u64) {
        if let Some(index) = self.runs.iter().position(|run| run.facts.dispatch.id == dispatch) {
            let run = self.runs.remove(index).facts;
            let end = self.world.streams.current(run.dispatch.queue);
            self.world.host.footprints.add(&run.footprint, end);
            self.share_dispatch(end, run.waves.clone(), run.is_checked);
            if self.world.publications.is_exhausted {
                let problem = "The kernels fenced and ran atomics four billion times, and later races may be missed.";
                self.world.give_up(problem.into());
            }
            if run.synchronizes {
                self.world.synchronizers.insert(run.dispatch.entry, true);
            }
            self.world.settle_padding_stores(run);
        }
    }

    /// A group and all its waves begin. Its shared memory is uninitialized.
    pub fn group_began(&mut self, dispatch: u64, number: u64) {
        if let Some(run) = self.runs.iter_mut().find(|run| run.facts.dispatch.id == dispatch) {
            let taken_in = run.facts.prospects.begin(number, self.world.sites.changes());
            if self.world.scouting.as_mut().is_some_and(|scouting| scouting.skim.begin(&run.facts, number)) {
                return;
            }
            let mut group = self.spare.take().unwrap_or_default();
            group.begin(&run.facts, number);
            run.facts.silent = run.facts.silent.min(group.serials.start);
            group.is_joined_late = !self.is_installed;
            if !self.is_installed {
                group.shared.written = Written::default();
            }
            group.taken_in = taken_in;
            run.groups.insert(group);
        }
    }

    /// The last wave of a group has ended.
    pub fn group_ended(&mut self, dispatch: u64, number: u64) {
        let Some(run) = self.runs.iter_mut().find(|run| run.facts.dispatch.id == dispatch) else { return };
        let Some(group) = run.groups.remove(&number).map(|group| self.spare.insert(group)) else { return };
        if !run.facts.synchronizes {
            if run.groups.is_empty() {
                run.facts.silent = group.serials.end;
            }
            if run.facts.may_synchronize && !run.facts.dispatch.cooperative {
                run.facts.may_synchronize = *self.world.synchronizers.entry(run.facts.dispatch.entry).or_default();
            }
        }
        group.forget_unused(&mut run.facts.unused);
        for divergence in group.barriers.ended_all() {
            self.world.report_divergence(&run.facts, group, &divergence);
        }
        self.world.settle_copies(&run.facts, group);
        self.world.report_pending_copies(&run.facts, group);
    }

    /// A wave has ended.
    pub fn wave_ended(&mut self, wave: &WaveView<'_>) {
        if let Some((_, group)) = group_of(&mut self.runs, wave.dispatch, wave.group) {
            group.barriers.ended(wave.index);
            self.world.note_dropped(&group.waves[wave.index]);
        }
    }

    /// A wave, which is named by its dispatch, its group and its number, has taken the backward branch at an address.
    #[inline]
    pub fn branched_back(&mut self, (dispatch, group, wave): (u64, u64, usize), branch: u64) {
        if let Some((_, group)) = group_of(&mut self.runs, dispatch, group) {
            group.barriers.branched_back(wave, branch);
        }
    }

    /// A wave has arrived at its group's barrier. Its program counter is after the instruction.
    pub fn barrier_reached(&mut self, wave: &WaveView<'_>) -> Option<Signal> {
        match self.world.scouting.as_deref_mut() {
            Some(scouting) if scouting.skim.is_on() => scouting.skim_barrier(wave),
            Some(scouting) => scouting.skim.note_barrier(wave),
            None => {}
        }
        let (run, group) = group_of(&mut self.runs, wave.dispatch, wave.group)?;
        group.waves[wave.index].instructions_at_barrier = wave.instructions;
        let stack = std::iter::once(wave.pc - 1).chain(wave.stack().skip(1));
        let stack = self.world.sites.describe(&run.dispatch.module, stack);
        let arrivals = Threads { wave: wave.index, lanes: wave.active_lanes, stack };
        let stop = self.world.report_absences(std::mem::take(&mut group.waves[wave.index].absences), run, group, wave);
        let divergence = group.barriers.reached(arrivals, wave.used_lanes, wave.stack());
        stop.or(divergence.and_then(|divergence| self.world.report_divergence(run, group, &divergence)))
    }

    /// Every wave of a group has arrived at the barrier or ended, and those that arrived go on. Returns one of
    /// those to stop, by its number in the group.
    pub fn barrier_released(&mut self, dispatch: u64, number: u64) -> Option<(usize, Signal)> {
        let (run, group) = group_of(&mut self.runs, dispatch, number)?;
        if let Some(scouting) = &mut self.world.scouting {
            scouting.skim.note_release([Space::Global, Space::Local].map(|space| group.is_fencing(space)));
        }
        group.pass_barrier(&mut self.world.publications);
        let waiters = group.barriers.waiters();
        let stop_for = |signal| waiters.zip(signal).map(|((wave, lanes), signal)| (wave, Signal { lanes, ..signal }));
        let mut stop = stop_for(self.world.settle_copies(run, group));
        let World { sites, variables, loops, .. } = &mut self.world;
        let mut divergences = group.barriers.released(sites, &mut |branch, next| {
            *loops.entry((run.dispatch.module.id.0, branch, next)).or_insert_with(|| {
                let function = variables.function(branch, &run.dispatch).map(|function| function.addresses.clone());
                function.is_some_and(|it| it.contains(&(next - 1)) && run.dispatch.code.loops_around(it, branch, next))
            })
        });
        divergences.extend(self.world.options.interactive.then(|| group.barriers.take_mismatch()).flatten());
        for divergence in divergences {
            // The waves that strayed have ended, so one that waited takes the stop.
            stop = stop.or(stop_for(self.world.report_divergence(run, group, &divergence)));
        }
        stop
    }

    /// A wave has arrived at a barrier that the hardware keeps for its whole grid.
    pub fn grid_barrier_reached(&mut self, wave: &WaveView<'_>) {
        if let Some((run, group)) = group_of(&mut self.runs, wave.dispatch, wave.group) {
            if !run.dispatch.cooperative && self.world.looks_for_bugs(run) {
                let stack = self.world.sites.stack_of(&run.dispatch.module, wave);
                let thread = wave.active_lanes.first().map(|lane| run.dispatch.thread(wave.group, wave.index, lane));
                self.world.report_many((FindingKind::ApiError, stack.id, 0), 1, false, || {
                    let message = "a barrier of the whole grid, in a kernel that was not launched as a cooperative one";
                    let culprit = Party { action: "barrier".into(), thread, trace: stack.trace.clone() };
                    Finding::new(FindingKind::ApiError, message.into(), culprit)
                });
            }
            run.synchronizes = true;
            group.fence(wave.index, FenceScope::Device, &mut self.world.publications);
            let round = Location::GridBarrier(wave.dispatch, group.arrivals.passed);
            self.world.publications.release(round, group.waves[wave.index].fenced_for_device);
        }
    }

    /// A wave goes on from its grid's barrier, as a wave of every group has arrived there.
    pub fn grid_barrier_passed(&mut self, wave: &WaveView<'_>) {
        if let Some((_, group)) = group_of(&mut self.runs, wave.dispatch, wave.group) {
            let knowledge = &mut group.waves[wave.index].knowledge;
            *knowledge = self
                .world
                .publications
                .acquire(Location::GridBarrier(wave.dispatch, group.arrivals.passed), *knowledge);
            group.arrivals.passed += 1;
        }
    }

    /// An instruction is about to access memory, or to fault trying.
    pub fn access(&mut self, wave: &WaveView<'_>, access: &Access<'_>) -> Verdict {
        let is_private = access.space == Space::PrivateLane;
        let is_wanted = self.world.options.bugs || self.world.options.nan && access.float_update.is_some();
        if access.taint.is_none() && (!is_wanted || is_private && access.is_fixed) {
            return Verdict::default();
        }
        if self.is_skimming() {
            return self.skim_interpreted(wave, access);
        }
        let Some((run, group)) = group_of(&mut self.runs, wave.dispatch, wave.group) else {
            return Verdict::default();
        };
        if is_plain_local(&mut self.world, run, wave, access) {
            self.world.scouting.iter_mut().filter(|it| it.is_learning()).for_each(|it| it.permit_local(wave));
            return Verdict::default();
        }
        if run.reads_arguments(access) {
            return Verdict::default();
        }
        if access.kind == AccessKind::Atomic && !run.counters.is_empty() && rounds::is_early(run, group, access) {
            return Verdict { yields: true, ..Verdict::default() };
        }
        if let Some(grace) = run.grace.as_mut().filter(|_| !is_private) {
            *grace = grace.saturating_sub(1);
            // Printing an assertion takes thousands of instructions, and once is enough.
            let stack = self.world.sites.stack_of(&run.dispatch.module, wave);
            let is_repeat = stack.trace.role == Role::Assertion
                && wave.active_lanes == wave.calling_lanes()
                && lock(&self.world.tally).has(FindingKind::Assertion, &stack.trace);
            if is_repeat || *grace == 0 {
                return Verdict { abort: true, ..Verdict::default() };
            }
        }
        let mut verdict = Inspection::run(&mut self.world, &mut self.buffers, run, group, wave, access);
        if let Some(scouting) = &mut self.world.scouting {
            scouting.has_given_up |= access.scalar && access.kind != AccessKind::Load;
            verdict.skip.0 |= scouting.withheld(access).0;
            verdict.abort = scouting.has_given_up;
        }
        verdict
    }

    /// An instruction orders memory accesses.
    pub fn fence(&mut self, wave: &WaveView<'_>, sign: FenceSign) {
        if self.is_skimming()
            && (matches!(sign, FenceSign::Certain | FenceSign::Invalidate) || self.is_in_fence(wave.pc))
        {
            self.gives_up_skimming();
        }
        // Unoptimized code may run a short branch that no lane takes.
        let group = group_of(&mut self.runs, wave.dispatch, wave.group).filter(|_| !wave.active_lanes.is_empty());
        let Some((run, group)) = group else { return };
        self.world.fence(run, group, wave, sign);
    }
}
