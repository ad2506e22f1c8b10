//! What is kept for a dispatch, a group and a wave while they run.

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::{Lane, LaneMask, Space};
use lanedb_target::{FenceScope, GridThread, WavePosition};
use rustc_hash::FxHashMap;

use crate::arguments::UnsetArguments;
use crate::barriers::Barriers;
use crate::buffers::Contents;
use crate::coherent::CoherentWrites;
use crate::cuda::Warp;
use crate::dependence::LastLoads;
use crate::host::footprint::Footprint;
use crate::lockstep::Divergent;
use crate::opencl::{Copies, WaveCopies};
use crate::origins::Origins;
use crate::publication::{Accesses, Epochs, Knowledge, Publications, Released};
use crate::rounds::{Arrivals, Counters};
use crate::scopes::NarrowUpdates;
use crate::scouts::Prospects;
use crate::shadow::Retention;
use crate::signals::Operand;
use crate::speculation::{Speculated, Unused};
use crate::stamp::{Clock, Horizon, Serial, Stamp};
use crate::tally::Counted;
use crate::unwritten::PaddingStores;
use crate::written::Written;
use crate::{Access, AccessKind, Dispatch, Fault, Variable, WaveView};

pub struct Run {
    pub facts: RunFacts,
    pub groups: Groups,
}

/// The groups of a dispatch that have begun and not ended, by number.
#[derive(Default)]
pub struct Groups {
    /// The one that was last asked for.
    current: Option<Box<Group>>,
    others: FxHashMap<u64, Box<Group>>,
}

impl Groups {
    #[inline(always)]
    pub fn get_mut(&mut self, number: &u64) -> Option<&mut Group> {
        if self.current.as_ref().is_none_or(|current| current.number != *number) {
            self.switch_to(number)?;
        }
        self.current.as_deref_mut()
    }

    #[cold]
    fn switch_to(&mut self, number: &u64) -> Option<()> {
        self.others.remove(number).map(|group| self.insert(group))
    }

    pub fn insert(&mut self, group: Box<Group>) {
        self.others.extend(self.current.replace(group).map(|last| (last.number, last)));
    }

    pub fn remove(&mut self, number: &u64) -> Option<Box<Group>> {
        self.get_mut(number)?;
        self.current.take()
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_none() && self.others.is_empty()
    }
}

pub struct RunFacts {
    pub dispatch: Arc<Dispatch>,
    pub waves: Range<Serial>,
    /// Whether any of its waves has fenced, or polled global memory.
    pub synchronizes: bool,
    /// Whether one is likely to: some have in its kernel's earlier launches, or no group of that kernel has ended yet.
    pub may_synchronize: bool,
    /// Its waves with lower serials all ended before any did.
    pub silent: Serial,
    /// See [`Touch::settled`](crate::shadow::Touch::settled).
    pub settled: Serial,
    /// What kernels that its stream has not waited for have published to it.
    pub knowledge: Knowledge,
    /// See [`Horizon::floor`].
    pub floor: Serial,
    /// Whether there is any copy, or access by the host, that it is not after.
    pub meets_transfers: bool,
    pub footprint: Footprint,
    /// Whether its kernel is one to report on. Others are followed only for what they write and publish.
    pub is_checked: bool,
    /// Present if its kernel is in CUDA or OpenCL C. See [`crate::signals`].
    pub signals: Option<Variable>,
    pub unset_arguments: UnsetArguments,
    pub padding_stores: PaddingStores,
    pub unused: Unused,
    /// Once a wave has trapped: how many more accesses the others may make.
    pub grace: Option<u64>,
    pub prospects: Prospects,
    pub counters: Counters,
    pub narrow_updates: NarrowUpdates,
    pub unfenced: FxHashMap<Serial, crate::cuda::Unfenced>,
}

impl Run {
    /// Whether a fault may be due to a value that a bad load made up.
    pub fn is_misled(&self, fault: &Fault) -> bool {
        let mut groups = self.groups.current.iter().chain(self.groups.others.values());
        let group = groups.find(|group| self.facts.dispatch.coordinates(group.number) == fault.position.group);
        group.is_some_and(|group| fault.lanes.0 & !group.waves[fault.position.wave as usize].misled.0 == 0)
    }
}

#[derive(Default)]
pub struct Group {
    pub number: u64,
    /// Its waves' serials.
    pub serials: Range<Serial>,
    pub clock: Clock,
    /// Its clock after its last barrier.
    pub barrier: Clock,
    /// The same for the last that ordered global memory, and shared memory. One of OpenCL's may leave out either.
    ordered: [Clock; 2],
    /// The bits that the flags lack, of the barrier that its waves are arriving at.
    pub missing_fences: u64,
    pub copies: Copies,
    /// Whether any of its waves has fenced since then.
    pub synchronizes: bool,
    /// What has been released to it alone.
    pub released: Released,
    /// For a word and the write that gave it its value: the waves that have stored that value again, as bits, and the
    /// clock of the first.
    pub rewrites: FxHashMap<(u64, Stamp), (u64, Clock)>,
    /// Whether it began before the checks did, so that what it has written is not known.
    pub is_joined_late: bool,
    /// How many of its next stretches in global memory the shadow has been told of, from a [scout](crate::scouts).
    pub taken_in: usize,
    pub waves: Vec<Wave>,
    pub shared: Contents,
    pub barriers: Barriers,
    pub arrivals: Arrivals,
}

#[derive(Default)]
pub struct Wave {
    /// What happens before its next access, through release and acquire.
    pub knowledge: Knowledge,
    /// What that was when its caches were last invalidated.
    pub acquired: Knowledge,
    pub has_invalidated: bool,
    pub coherent: CoherentWrites,
    pub divergent: Divergent,
    pub warp: Warp,
    /// Its count of instructions when it last reached a barrier.
    pub instructions_at_barrier: u64,
    /// Those of its next [signal](crate::signals).
    pub operands: Vec<Operand>,
    pub copies: WaveCopies,
    /// What its last fence of each scope covered.
    pub fenced_for_group: Knowledge,
    pub fenced_for_device: Knowledge,
    /// Whether it has run a fence of the program's own.
    pub has_fenced: bool,
    /// Whether `knowledge` covers its own accesses, so that a fence adds nothing.
    pub is_covered: bool,
    /// Present if its next atomic is meant for half a word. These lanes mean the upper half.
    pub upper_halves: Option<LaneMask>,
    pub absences: crate::cuda::Absences,
    pub informed: Option<crate::cuda::Informed>,
    /// The clock of its last fence, in CUDA.
    pub fenced_at: Clock,
    /// Lanes that a bad load gave a made-up value, whose later failures may be due to that.
    pub misled: LaneMask,
    pub origins: Origins,
    pub speculated: Vec<Speculated>,
    pub last_loads: LastLoads,
    pub bad_accesses: u32,
    pub counted: Counted,
    /// Its count of instructions at its last access, and which of that instruction's it was.
    pub instruction: Option<(u64, u8)>,
}

impl Wave {
    pub fn has_nothing_to_publish(&self) -> bool {
        (self.fenced_for_group, self.fenced_for_device, self.coherent.published) == Default::default()
    }
}

impl RunFacts {
    /// Those of a checked dispatch that is after all other work.
    pub fn new(dispatch: Arc<Dispatch>, waves: Range<Serial>) -> RunFacts {
        let (footprint, padding_stores, unused, knowledge, prospects) = Default::default();
        RunFacts {
            dispatch,
            floor: waves.start,
            waves,
            synchronizes: false,
            may_synchronize: false,
            silent: 0,
            settled: 0,
            knowledge,
            meets_transfers: false,
            footprint,
            is_checked: true,
            signals: None,
            unset_arguments: UnsetArguments::default(),
            padding_stores,
            unused,
            grace: None,
            prospects,
            counters: Counters::default(),
            narrow_updates: NarrowUpdates::default(),
            unfenced: FxHashMap::default(),
        }
    }

    pub fn serials_of(&self, group: u64) -> Range<Serial> {
        let (waves, start) = (self.dispatch.waves_per_group(), self.waves.start);
        start + group * waves..start + (group + 1) * waves
    }

    /// Which of its accesses to global memory must be kept. `next_wave` is the first of the next dispatch to begin.
    #[inline(always)]
    pub fn retention(&self, next_wave: Serial) -> Retention {
        match (self.floor..next_wave) == self.waves {
            _ if self.synchronizes || self.may_synchronize => Retention::All,
            true => Retention::Two,
            false => Retention::TwoPerDispatch,
        }
    }

    /// Every wave does this several times, and as a rule nothing can be wrong with it.
    #[inline(always)]
    pub fn reads_arguments(&self, access: &Access<'_>) -> bool {
        let first = access.addresses[access.lanes.0.trailing_zeros() as usize % access.addresses.len()];
        (access.space, access.kind) == (Space::Global, AccessKind::Load)
            && self.dispatch.arguments.contains(&first)
            && !self.dispatch.cooperative
            && self.unset_arguments.is_empty()
    }

    pub fn is_cuda(&self) -> bool {
        self.signals.is_some() && self.dispatch.bindings.is_none()
    }

    /// Whether its language promises that the lanes of a wave run each instruction together. CUDA and OpenCL don't.
    pub fn has_lockstep(&self) -> bool {
        self.signals.is_none() && self.dispatch.bindings.is_none()
    }
}

impl Group {
    /// Makes this, which may be a group that has ended, a new one.
    pub fn begin(&mut self, run: &RunFacts, number: u64) {
        self.serials = run.serials_of(number);
        let waves = self.serials.end - self.serials.start;
        (self.number, self.clock, self.barrier, self.synchronizes) = (number, 0, 0, false);
        (self.released, self.rewrites, self.ordered, self.missing_fences, self.copies) = Default::default();
        self.waves.resize_with(waves as usize, Wave::default);
        for wave in &mut self.waves {
            wave.divergent.clear();
            wave.warp.clear();
            let (divergent, knowledge) = (std::mem::take(&mut wave.divergent), run.knowledge);
            *wave = Wave {
                divergent,
                warp: std::mem::take(&mut wave.warp),
                knowledge,
                acquired: knowledge,
                ..Wave::default()
            };
        }
        // The shadow stays: stamps of other groups are never open in shared memory.
        self.shared.shadow.pass_barrier();
        self.shared.written = Written::none(run.dispatch.shared_size.into());
        (self.arrivals, self.shared.has_spare_bytes) = Default::default();
        self.barriers.reset(waves as usize);
    }

    /// `floor` says which space it is for: see [`Horizon::NO_OTHER_GROUP`].
    pub fn horizon(&self, wave: usize, floor: Serial) -> Horizon {
        let barrier = self.ordered[usize::from(floor == Horizon::NO_OTHER_GROUP)];
        Horizon { wave: self.serials.start + wave as Serial, group: self.serials.clone(), barrier, floor }
    }

    /// A wave's active lanes run a fence of the program's.
    pub fn run_fence(
        &mut self,
        run: &mut RunFacts,
        wave: &WaveView<'_>,
        scope: FenceScope,
        publications: &mut Publications,
    ) {
        let before = self.clock;
        self.fence(wave.index, scope, publications);
        if run.is_cuda() {
            crate::cuda::note_fence(run, self, wave, before);
        }
    }

    /// Takes a snapshot of all that happens before a wave's next access, for its atomic writes to release.
    pub fn fence(&mut self, index: usize, scope: FenceScope, publications: &mut Publications) {
        if !self.waves[index].is_covered {
            let (serial, clock) = (self.serials.start + index as Serial, self.advance());
            let (mut knowledge, accesses) = (self.waves[index].knowledge, Accesses::All);
            if self.barrier > 0 {
                let group = Epochs { waves: self.serials.clone(), clock: self.barrier, accesses };
                knowledge = publications.cover(knowledge, group);
            }
            let own = Epochs { waves: serial..serial + 1, clock, accesses };
            self.waves[index].knowledge = publications.cover(knowledge, own);
        }
        let wave = &mut self.waves[index];
        (wave.is_covered, wave.fenced_for_group) = (true, wave.knowledge);
        if scope == FenceScope::Device {
            wave.fenced_for_device = wave.knowledge;
        }
    }

    /// All that any wave did now happens before every wave's next access, and each releases what any has fenced.
    pub fn pass_barrier(&mut self, publications: &mut Publications) {
        (self.barrier, self.synchronizes) = (self.advance(), false);
        let fences = [Space::Global, Space::Local].map(|space| (space, self.is_fencing(space)));
        self.missing_fences = 0;
        for (clock, (_, is_fenced)) in self.ordered.iter_mut().zip(fences) {
            *clock = if is_fenced { self.barrier } else { *clock };
        }
        if fences[1].1 {
            self.shared.shadow.pass_barrier();
        }
        let (mut knowledge, mut acquired, mut fenced, mut has_fenced) = Default::default();
        for wave in &self.waves {
            knowledge = publications.join(knowledge, wave.knowledge);
            acquired = publications.join(acquired, wave.acquired);
            fenced = publications.join(fenced, wave.fenced_for_device);
            has_fenced |= wave.has_fenced;
        }
        for wave in &mut self.waves {
            (wave.knowledge, wave.acquired, wave.fenced_for_device) = (knowledge, acquired, fenced);
            (wave.has_fenced, wave.is_covered, wave.informed) = (has_fenced, false, None);
            wave.divergent.clear();
            match fences {
                [(_, true), (_, true)] => wave.warp.clear(),
                _ => fences.iter().filter(|fence| fence.1).for_each(|fence| wave.warp.forget(fence.0)),
            }
        }
        self.share_coherent_writes();
    }

    /// Starts a new epoch.
    pub fn advance(&mut self) -> Clock {
        self.clock += 1;
        self.clock
    }
}

pub fn thread_at(position: &WavePosition, lane: Lane) -> GridThread {
    GridThread { dispatch: position.dispatch, block: position.group, thread: position.work_item(lane) }
}
