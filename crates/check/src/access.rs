//! Looks at one instruction's access to memory.

use lanedb_machine::{Address, Lane, LaneMask, Space};
use lanedb_target::{Finding, FindingKind, GridThread, Role};

use crate::buffers::{Buffers, Contents, Tracked};
use crate::dependence;
use crate::explain::{self, Explainer};
use crate::run::{Group, RunFacts};
use crate::shadow::Effect;
use crate::sites::{Class, Shape, Site, SiteId};
use crate::speculation::Following;
pub use crate::stretches::Stretch;
use crate::stretches::Stretches;
use crate::tally::Failure;
use crate::world::World;
use crate::{Access, AccessKind, Allocation, Cause, Coherence, MemoryKind, Misuse, Verdict, WaveView};

/// A wave runs on after a bad access so that its other bugs show too. After this many it is taken to be lost.
const MOST_BAD_ACCESSES: u32 = 100_000;

/// The bytes of a scalar load that the program certainly asked for. Compilers round an aligned load up to a power of
/// two, so its second half may hold nothing but the first word.
pub fn certain_size(address: u64, size: u32) -> u64 {
    let size = u64::from(size);
    if size >= 16 && address.is_multiple_of(size) { size / 2 + 4 } else { size }
}

/// One access, and all that it is judged by.
pub struct Inspection<'a> {
    pub world: &'a mut World,
    pub run: &'a mut RunFacts,
    pub group: &'a mut Group,
    pub wave: &'a WaveView<'a>,
    pub access: &'a Access<'a>,
    pub site: SiteId,
    pub verdict: Verdict,
    /// Whether it has reached memory that the program's threads could share.
    uses_memory: bool,
    /// Whether anything about it has needed a closer look.
    pub is_suspicious: bool,
    /// The lanes that store padding along with their data.
    pub padding: LaneMask,
    /// Whether any of that is [spare](Contents::has_spare_bytes).
    pub stores_spare_bytes: bool,
}

impl<'a> Inspection<'a> {
    pub fn run(
        world: &'a mut World,
        buffers: &mut Buffers,
        run: &'a mut RunFacts,
        group: &'a mut Group,
        wave: &'a WaveView<'a>,
        access: &'a Access<'a>,
    ) -> Verdict {
        let state = &mut group.waves[wave.index];
        if let Some(upper) = state.upper_halves.take_if(|_| access.kind == AccessKind::Atomic) {
            let addresses = &std::array::from_fn(|lane| access.addresses[lane].wrapping_add(2 * (upper.0 >> lane & 1)));
            return Inspection::run(world, buffers, run, group, wave, &Access { addresses, size: 2, ..*access });
        }
        let part = state.instruction.filter(|&(at, _)| at == wave.instructions).map_or(0, |(_, part)| part + 1);
        state.instruction = Some((wave.instructions, part));
        let shape = Shape {
            kind: access.kind,
            size: access.size,
            coherence: access.coherence,
            part,
            after_fence: state.has_fenced,
            shows_releases: run.dispatch.shows_releases,
        };
        let site = world.sites.intern(&run.dispatch.module, wave, shape);
        let mut inspection = Inspection {
            world,
            run,
            group,
            wave,
            access,
            site,
            verdict: Verdict::default(),
            uses_memory: false,
            is_suspicious: false,
            padding: LaneMask::NONE,
            stores_spare_bytes: false,
        };
        match access.taint {
            Some(taint) => inspection.use_marked(taint),
            None => inspection.note_moved_data(),
        }
        if let Some(update) = inspection.world.options.nan.then(|| access.risky_update()).flatten() {
            inspection.check_sums(update);
        }
        let is_learning = inspection.world.scouting.as_ref().is_some_and(|scouting| scouting.is_learning());
        if !inspection.world.options.bugs || inspection.run.signals.is_some_and(|it| inspection.read_signal(it)) {
            if is_learning {
                inspection.learn_signal();
            }
            return inspection.verdict;
        }
        inspection.check_pointers();
        if let Some(taint) = access.taint.filter(|_| access.space == Space::PrivateLane) {
            inspection.load_unwritten_private(taint);
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            unsafe { inspection.inspect_with_avx2(buffers) };
        } else {
            inspection.inspect(buffers);
        }
        if is_learning {
            inspection.learn(buffers);
        }
        inspection.verdict
    }

    /// The loops over lanes and stamps are all inlined here.
    #[target_feature(enable = "avx2")]
    fn inspect_with_avx2(&mut self, buffers: &mut Buffers) {
        self.inspect(buffers);
    }

    #[inline(always)]
    fn inspect(&mut self, buffers: &mut Buffers) {
        let access = self.access;
        let mut shared = (access.space == Space::Local).then(|| std::mem::take(&mut self.group.shared));
        let lanes =
            if access.scalar && self.wave.active_lanes.is_empty() { 0 } else { access.lanes.0 & !self.verdict.skip.0 };
        let (mut previous, mut digest) = (None, 0);
        for mut stretch in Stretches::of(access, lanes) {
            digest = dependence::digest(digest, stretch);
            if access.scalar {
                stretch.size = certain_size(stretch.address, access.size);
            }
            // The rows of a 2-D block often all read the same words.
            let bytes = Some((stretch.address, stretch.length()));
            if std::mem::replace(&mut previous, bytes) == bytes
                && access.kind == AccessKind::Load
                && !self.is_suspicious
                && (self.run.has_lockstep() || shared.is_some())
            {
                if !self.run.has_lockstep() && self.world.sites[self.site].class != Class::Trusted {
                    self.check_other_threads(None, stretch);
                }
                continue;
            }
            match &mut shared {
                Some(shared) if self.is_in_gap(stretch) => self.in_gap(shared, stretch),
                Some(shared) => self.in_shared_memory(shared, stretch),
                None if access.space == Space::PrivateLane => self.check_home(stretch),
                None => self.in_global_memory(buffers, stretch),
            }
        }
        if let Some(shared) = shared {
            self.group.shared = shared;
        }
        if self.uses_memory {
            self.follow_common_load(digest);
        }
        if self.uses_memory && !self.access.scalar && self.world.sites[self.site].class != Class::Trusted {
            let (index, sites) = (self.wave.index, &self.world.sites);
            if let Some(divergence) = self.group.barriers.accessed(index, self.site, self.access.lanes, sites) {
                let signal = self.world.report_divergence(self.run, self.group, &divergence);
                self.verdict.stop = self.verdict.stop.take().or(signal);
            }
        }
    }

    #[inline(always)]
    pub fn in_shared_memory(&mut self, shared: &mut Contents, stretch: Stretch) {
        let limit = u64::from(self.run.dispatch.shared_size);
        let fits = |stretch: &Stretch| stretch.address.saturating_add(stretch.length()) <= limit;
        if fits(&stretch) {
            return self.touch(shared, None, stretch);
        }
        self.past_shared_memory(shared, stretch, &fits);
    }

    #[cold]
    fn past_shared_memory(&mut self, shared: &mut Contents, stretch: Stretch, fits: &dyn Fn(&Stretch) -> bool) {
        for part in stretch.split() {
            if fits(&part) { self.touch(shared, None, part) } else { self.refuse(part, None) }
        }
    }

    #[inline(always)]
    fn in_global_memory(&mut self, buffers: &mut Buffers, stretch: Stretch) {
        // A scalar load of less than a word is widened too.
        let length = if self.access.scalar && stretch.size == 4 { 1 } else { stretch.length() };
        let is_load = self.access.kind == AccessKind::Load;
        let allows = |allocation: &Allocation| {
            allocation.holds(stretch.address, length)
                && (is_load || stretch.address - allocation.address >= allocation.read_only)
        };
        match buffers.find(stretch.address).filter(|tracked| allows(&tracked.allocation)) {
            Some(Tracked { allocation, barred_devices, .. })
                if barred_devices.unbounded_shr(self.run.dispatch.agent) & 1 != 0 =>
            {
                let misuse = Misuse::OtherDevice(allocation.clone());
                stretch.split().for_each(|part| self.refuse(part, Some(misuse.clone())));
            }
            // Code with no debug information may have been stripped of its variables' names too.
            Some(Tracked { variables, .. })
                if let Some(misuse) = variables.overrun(stretch.address, length)
                    && self.world.sites[self.site].stack.trace.role != Role::Unknown =>
            {
                if stretch.is_uniform {
                    self.refuse(stretch, Some(misuse));
                } else {
                    self.lane_by_lane(buffers, stretch);
                }
            }
            Some(Tracked { allocation, contents, .. }) => match allocation.kind {
                MemoryKind::Runtime => self.in_runtime_memory(stretch),
                // The allocator hands blocks from wave to wave in ways of its own.
                MemoryKind::Heap => {
                    self.world.needs_turn(self.run);
                    self.synchronize(stretch);
                }
                _ if stretch.address - allocation.address < allocation.read_only => {
                    let start = stretch.address - allocation.address;
                    if !contents.written.is_whole() {
                        self.load_unwritten(contents, stretch, start);
                    }
                    self.check_home(stretch);
                    // The host can copy to `__constant__` memory.
                    if self.world.sites[self.site].class != Class::Trusted && !self.may_load_constant_ahead() {
                        let bytes = start..allocation.size.min(start + stretch.length());
                        self.check_races(&mut contents.shadow, Some(allocation), stretch, bytes);
                    }
                }
                _ if self.run.dispatch.bindings.is_some() && !self.keeps_to_bindings(allocation, stretch, length) => {
                    if !stretch.is_uniform {
                        self.lane_by_lane(buffers, stretch);
                    }
                }
                _ => {
                    let size = stretch.size.min(allocation.end() - stretch.address);
                    self.touch(contents, Some(allocation), Stretch { size, ..stretch });
                }
            },
            None if let Some(freed) = self.world.host.retired_at(stretch.address).cloned() => {
                stretch.split().for_each(|part| self.refuse(part, Some(Misuse::Freed(freed.clone()))));
            }
            // The runtime's own buffers come and go unannounced.
            None if self.run.dispatch.memory.find(stretch.address).is_some_and(|found| allows(&found)) => {
                self.in_runtime_memory(stretch);
            }
            None if !stretch.is_uniform => self.lane_by_lane(buffers, stretch),
            None => self.refuse(stretch, None),
        }
    }

    #[cold]
    #[inline(never)]
    fn lane_by_lane(&mut self, buffers: &mut Buffers, stretch: Stretch) {
        stretch.split().for_each(|part| self.in_global_memory(buffers, part));
    }

    /// Device `printf` would order every wave that calls it, but a grid's barrier must.
    fn in_runtime_memory(&mut self, stretch: Stretch) {
        if self.access.kind == AccessKind::Load && self.run.dispatch.arguments.contains(&stretch.address) {
            self.load_arguments(stretch);
            if !self.run.dispatch.cooperative {
                return;
            }
        }
        self.world.needs_turn(self.run);
        if self.run.dispatch.cooperative {
            self.meet_grid(stretch);
        }
    }

    #[inline(always)]
    fn touch(&mut self, contents: &mut Contents, allocation: Option<&Allocation>, stretch: Stretch) {
        self.uses_memory = true;
        let start = stretch.address - allocation.map_or(0, |allocation| allocation.address);
        let bytes = start..start + stretch.length();
        let Site { class, effect, following, .. } = self.world.sites[self.site];
        let is_variable = allocation.is_none_or(|allocation| allocation.kind == MemoryKind::Module);
        if self.access.scalar || !contents.written.all(bytes.clone()) {
            let loaded = |it: &Allocation| start..it.size.min(bytes.end.max(start + u64::from(self.access.size)));
            if self.access.kind != AccessKind::Store
                && !contents.written.is_whole()
                && !allocation.is_some_and(|it| contents.is_written(it, loaded(it), &*self.run.dispatch.memory))
            {
                self.load_unwritten(contents, stretch, start);
            }
            if effect.writes() {
                self.store_written(contents, stretch, start);
            }
        }
        if effect.writes() && (contents.has_pattern || allocation.is_some_and(|it| it.kind.is_host_visible())) {
            self.world.changes_foreign_memory();
        }
        if is_variable {
            self.check_home(stretch);
        }
        if !matches!(following, Following::Never | Following::Trusted) {
            self.follow_load(stretch, is_variable);
        }
        // A poll of block scope must not be excused by what it has no right to acquire.
        let is_narrow_poll = effect == Effect::Poll && self.world.sites[self.site].is_for_group();
        if !is_narrow_poll && (class != Class::Plain || self.access.coherence != Coherence::Ordinary) {
            self.synchronize(stretch);
        }
        if class != Class::Trusted {
            self.check_races(&mut contents.shadow, allocation, stretch, bytes);
        }
        if is_narrow_poll {
            self.synchronize(stretch);
        }
    }

    /// Reports lanes whose one address is bad, and keeps them from it. With no `misuse`, it is outside all memory.
    #[cold]
    pub fn refuse(&mut self, part: Stretch, misuse: Option<Misuse>) {
        self.is_suspicious = true;
        let (dispatch, lanes) = (&self.run.dispatch, self.lanes_of(part));
        let state = &mut self.group.waves[self.wave.index];
        state.bad_accesses += u32::from(self.verdict.skip.is_empty());
        // A debugger is better served by a fault, which stops at the very instruction.
        let would_fault = misuse.is_none() && !(self.access.scalar && dispatch.memory.find(part.address).is_some());
        let is_left_to_fault = self.world.options.interactive && would_fault;
        if is_left_to_fault || !self.run.is_checked || state.bad_accesses > MOST_BAD_ACCESSES {
            return;
        }
        let (address, &Access { size, kind, .. }) = (Address::new(self.access.space, part.address), self.access);
        let cause = match misuse {
            Some(misuse) => Cause::Memory { address, size, kind, misuse },
            None => dispatch.memory.diagnose(address, size, kind),
        };
        let kind = explain::kind_of_fault(&cause);
        let blamed = if kind == FindingKind::InvalidAddress { self.culprits(part) } else { lanes };
        // It may have lost a race with a stream-ordered free.
        let is_race = matches!(&cause, Cause::Memory { misuse: Misuse::Freed(freed), .. }
            if self.check_against_transfers(&freed.allocation, part));
        if let Some(thread) = blamed.first().map(|lane| self.thread(lane)).filter(|_| !is_race) {
            let site = self.site;
            self.report((kind, 0), blamed, false, |world, explainer| {
                explainer.fault(&cause, thread, world.sites[site].stack.trace.clone())
            });
        }
        self.verdict.skip.0 |= part.lanes().0;
        if self.access.kind != AccessKind::Store {
            self.group.waves[self.wave.index].misled.0 |= lanes.0;
        }
    }

    /// The threads that a stretch stands for.
    pub fn lanes_of(&self, stretch: Stretch) -> LaneMask {
        if self.access.scalar { self.wave.active_lanes } else { stretch.lanes() }
    }

    /// The threads to blame if something is wrong with a stretch.
    pub fn culprits(&self, stretch: Stretch) -> LaneMask {
        let misled = self.group.waves[self.wave.index].misled;
        LaneMask(if self.world.looks_for_bugs(self.run) { self.lanes_of(stretch).0 & !misled.0 } else { 0 })
    }

    pub fn thread(&self, lane: Lane) -> GridThread {
        self.run.dispatch.thread(self.group.number, self.wave.index, lane)
    }

    /// Counts a failure of this access. `other` is the id of a race's other place.
    pub fn report(
        &mut self,
        (kind, other): (FindingKind, u64),
        lanes: LaneMask,
        within_group: bool,
        describe: impl FnOnce(&World, Explainer<'_>) -> Finding,
    ) {
        let key = (kind, self.world.sites[self.site].stack.id, other);
        let failure = Failure { key, lanes, counted: &mut self.group.waves[self.wave.index].counted, within_group };
        let world = &*self.world;
        let signal = world.report(failure, || describe(world, world.explainer()));
        self.verdict.stop = self.verdict.stop.take().or(signal);
    }
}
