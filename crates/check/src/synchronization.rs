//! Turns a wave's fences, atomics and volatile accesses into releases and acquires, and says what those order.

use lanedb_machine::Space;
use lanedb_target::{FenceScope, Role};

use crate::access::{Inspection, Stretch};
use crate::host::streams::Moment;
use crate::publication::{Accesses, Knowledge, Location};
use crate::run::{Group, RunFacts, Wave};
use crate::shadow::Effect;
use crate::sites::Class;
use crate::stamp::{Serial, Stamp};
use crate::world::World;
use crate::{AccessKind, Coherence, FenceSign, WaveView};

impl World {
    /// Whether the order of streams puts the whole dispatch of `earlier` before `run`.
    pub fn is_dispatch_before(&self, earlier: Stamp, run: &RunFacts) -> bool {
        let is_before = |end| self.streams.is_before(Moment::Operation(end), Some(run.dispatch.queue));
        !run.waves.contains(&earlier.wave())
            && self.streams.dispatch_of(earlier.wave()).is_none_or(|it| is_before(it.end))
    }

    /// Whether an [open](crate::stamp::Horizon::is_open) access happens before a wave's next one.
    pub fn happens_before(
        &mut self,
        earlier: Stamp,
        run: &RunFacts,
        later: &Wave,
        (space, kind): (Space, AccessKind),
    ) -> bool {
        if self.is_dispatch_before(earlier, run) {
            return true;
        }
        let (site, wave) = (&self.sites[earlier.site()], earlier.wave());
        // An atomic that follows a fence is published with what the fence covered: by its own location, if no other.
        let is_fenced =
            matches!(site.class, Class::Atomic | Class::Poll) && (site.shape.after_fence || site.release.is_some());
        if self.publications.holds(later.knowledge, wave, if is_fenced { 0 } else { earlier.clock() }) {
            return true;
        }
        // A load may be served by a stale cache. A store needs no such care, and may reset the counter that it waited on.
        let (knowledge, clock) = match (kind, site.shape.kind) {
            (AccessKind::Store, AccessKind::Atomic) => (later.knowledge, earlier.clock().saturating_sub(1)),
            _ => (later.acquired, earlier.clock()),
        };
        space == Space::Global
            && site.writes_coherently()
            && self.publications.holds_some(knowledge, Accesses::Coherent, wave, clock)
    }

    pub fn fence(&mut self, run: &mut RunFacts, group: &mut Group, wave: &WaveView<'_>, sign: FenceSign) {
        let role = self.sites.role_at(&run.dispatch.module, wave.pc);
        let scope = match (sign, role) {
            (FenceSign::Certain, _) => Some(FenceScope::Device),
            (_, Role::Fence(scope)) => Some(scope),
            _ => None,
        };
        if let Some(scope) = scope {
            group.run_fence(run, wave, scope, &mut self.publications);
            group.waves[wave.index].has_fenced = true;
            // `printf` and `malloc` fence too, but only for the host's sake.
            let is_for_waves = role != Role::Library || run.dispatch.cooperative;
            group.synchronizes |= is_for_waves;
            run.synchronizes |= is_for_waves;
        }
        let state = &mut group.waves[wave.index];
        match sign {
            FenceSign::Certain | FenceSign::Invalidate => {
                (state.acquired, state.has_invalidated) = (state.knowledge, true)
            }
            FenceSign::Drain => state.coherent.complete(),
            FenceSign::Possible => {}
        }
    }
}

impl Inspection<'_> {
    /// Releases to, and acquires from, the locations of an access that isn't plain.
    pub fn synchronize(&mut self, stretch: Stretch) {
        let site = &self.world.sites[self.site];
        let (class, effect, index) = (site.class, site.effect, self.wave.index);
        let is_shared = self.access.space == Space::Local;
        let (release, role, writes_coherently) = (site.release, site.stack.trace.role, site.writes_coherently());
        if let Some(scope) = release {
            self.group.run_fence(self.run, self.wave, scope, &mut self.world.publications);
            let is_stated = matches!(role, Role::Atomic { .. });
            self.group.synchronizes |= is_stated;
            self.run.synchronizes |= is_stated;
        }
        self.run.synchronizes |= effect == Effect::Poll && !is_shared;
        if writes_coherently && !is_shared && role != Role::Library {
            self.write_coherently(stretch);
        }
        let only_updates = self.access.kind == AccessKind::Atomic && self.group.waves[index].has_nothing_to_publish();
        match self.access.blind_update {
            _ if is_shared => {}
            Some(_) if only_updates => {}
            None if only_updates && self.group.released.is_empty() => self.world.needs_memory(self.run),
            _ => self.world.needs_turn(self.run),
        }
        if !is_shared && self.group.waves[index].fenced_for_device != Knowledge::default() {
            self.count_round(stretch);
        }
        let is_idle = self.world.publications.is_empty()
            && self.group.released.is_empty()
            && self.group.waves[index].has_nothing_to_publish();
        match class {
            Class::Flag => self.release(Location::StoresOf(self.group.serials.start + index as Serial)),
            Class::Atomic | Class::Poll if !is_idle => {
                for part in stretch.split() {
                    let location =
                        if is_shared { Location::Shared(part.address) } else { Location::Global(part.address) };
                    if self.access.kind != AccessKind::Store && self.access.coherence != Coherence::WriteOnly {
                        self.acquire(location);
                    }
                    if effect == Effect::Update {
                        self.release(location);
                    }
                }
            }
            _ => {}
        }
    }

    /// The same for the counter of a grid's barrier. Between two rounds of it, one wave meets the grids of other
    /// devices, and passes on all that it has learnt with no fence of its own.
    pub fn meet_grid(&mut self, stretch: Stretch) {
        self.group.fence(self.wave.index, FenceScope::Device, &mut self.world.publications);
        self.synchronize(stretch);
        self.group.fence(self.wave.index, FenceScope::Device, &mut self.world.publications);
    }

    /// Any atomic or volatile read acquires. Code that publishes correctly often leaves out the reader's fence.
    pub fn acquire(&mut self, location: Location) {
        let for_group = self.group.released.get(&location).copied().unwrap_or_default();
        let released = self.world.publications.acquire(location, for_group);
        if self.run.is_cuda() && released != Knowledge::default() {
            self.note_acquire();
        }
        if !self.defer_acquire(released) {
            let knowledge = &mut self.group.waves[self.wave.index].knowledge;
            *knowledge = self.world.publications.join(*knowledge, released);
        }
    }

    fn release(&mut self, location: Location) {
        let (publications, state) = (&mut self.world.publications, &self.group.waves[self.wave.index]);
        let is_shared = matches!(location, Location::Shared(_));
        let for_group = state.fenced_for_group;
        if for_group != Knowledge::default() && (is_shared || for_group != state.fenced_for_device) {
            let released = self.group.released.entry(location).or_default();
            *released = publications.join(*released, for_group);
        }
        if !is_shared {
            publications.release(location, state.fenced_for_device);
            publications.release(location, state.coherent.published);
        }
    }
}
