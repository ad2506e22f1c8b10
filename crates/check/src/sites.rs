//! The instructions that waves have been seen at, each with the calls that led there.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::Space;
use lanedb_target::{Annotator, AtomicOperation, FenceScope, Module, Role, Trace, TraceFrame};
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use crate::dependence::Dependence;
use crate::shadow::Effect;
use crate::speculation::Following;
use crate::stamp::{Packed, Serial};
use crate::{AccessKind, Coherence, WaveView};

/// How an access takes part in races.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Plain,
    /// A volatile load.
    Poll,
    /// A store by a wave that has run a fence. It is taken for an atomic one by those who poll it.
    Flag,
    Atomic,
    /// The device library's own, which is trusted.
    Trusted,
}

impl Class {
    fn may_overlap(self, other: Class) -> bool {
        self != Class::Plain && other != Class::Plain && (self, other) != (Class::Flag, Class::Flag)
    }
}

/// A stack of calls, and what the debug information says of it.
#[derive(Clone, Debug)]
pub struct CallStack {
    /// A hash of the stack.
    pub id: u64,
    pub trace: Arc<Trace>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(pub u32);

/// What an instruction shows of one of its accesses.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub kind: AccessKind,
    pub size: u32,
    pub coherence: Coherence,
    /// Which of the instruction's accesses it is.
    pub part: u8,
    pub after_fence: bool,
    pub shows_releases: bool,
}

/// One access of one instruction with one stack of calls.
#[derive(Clone, Debug)]
pub struct Site {
    pub stack: CallStack,
    /// The address of its instruction.
    pub pc: u64,
    pub shape: Shape,
    pub class: Class,
    pub effect: Effect,
    /// The fence that comes with it.
    pub release: Option<FenceScope>,
    /// Its number among its kernel's source positions. The copies that unrolling makes of an access share one.
    pub position: usize,
    /// The last dispatch in which it stored bytes that had been written where they came from.
    pub moved_data_in: u64,
    /// The addresses of the variable that it [belongs to](crate::overruns). It is empty until that is known.
    pub home: Range<u64>,
    /// Whether its code has been seen to give it no choice of variable.
    pub has_one_base: bool,
    pub following: Following,
    /// The waves whose loads there may have been moved above their guard, and were not followed.
    pub unfollowed: Range<Serial>,
    pub dependence: Dependence,
}

impl Site {
    fn new(stack: CallStack, pc: u64, shape: Shape, position: usize) -> Site {
        let role = stack.trace.role;
        let is_opaque = matches!(role, Role::Unknown | Role::Library);
        let is_atomic = shape.kind == AccessKind::Atomic
            || matches!(role, Role::Atomic { loads, stores, .. } if if shape.kind == AccessKind::Load { loads } else { stores })
            || shape.coherence == Coherence::Atomic
            || (shape.coherence == Coherence::VolatileOrAtomic && is_opaque);
        let (class, effect) = match shape.kind {
            AccessKind::Load if is_atomic => (Class::Atomic, Effect::Poll),
            _ if is_atomic => (Class::Atomic, Effect::Update),
            AccessKind::Load if role == Role::Library => (Class::Trusted, Effect::Read),
            AccessKind::Load if shape.coherence == Coherence::VolatileOrAtomic => (Class::Poll, Effect::Poll),
            AccessKind::Load => (Class::Plain, Effect::Read),
            _ if role == Role::Library => (Class::Trusted, Effect::Write),
            _ if shape.after_fence || (is_opaque && !shape.shows_releases) => (Class::Flag, Effect::Write),
            _ => (Class::Plain, Effect::Write),
        };
        // Unless an atomic is known to be relaxed, it is granted the strongest release that would leave no trace.
        let may_release = effect == Effect::Update && !matches!(role, Role::Atomic { relaxed: true, .. });
        let is_for_group = matches!(role, Role::Atomic { for_group: true, .. });
        let scope = if shape.shows_releases || is_for_group { FenceScope::Group } else { FenceScope::Device };
        let following =
            if (class, effect) == (Class::Plain, Effect::Read) { Following::Unseen } else { Following::Never };
        Site {
            stack,
            pc,
            shape,
            class,
            effect,
            release: may_release.then_some(scope),
            position,
            moved_data_in: 0,
            home: 0..0,
            has_one_base: false,
            following,
            unfollowed: 0..0,
            dependence: Dependence::default(),
        }
    }

    /// Whether this is the plain read with which a loop makes its first guess for the compare-and-swap `other`.
    fn seeds(&self, other: &Site) -> bool {
        let (ours, theirs) = (&self.stack.trace, &other.stack.trace);
        let frames = ours.blamed_frame().zip(theirs.blamed_frame());
        self.effect == Effect::Read
            && matches!(theirs.role, Role::Atomic { operation: AtomicOperation::CompareAndSwap, .. })
            && frames.is_some_and(|(ours, theirs)| ours.function == theirs.function)
            && ours.source().zip(theirs.source()).is_some_and(|(ours, theirs)| ours.line <= theirs.line)
    }

    /// Whether a race with `other` is meant, or harmless.
    pub fn may_overlap(&self, other: &Site) -> bool {
        self.class.may_overlap(other.class) || self.seeds(other) || other.seeds(self)
    }

    /// Whether it is in a Triton kernel, whose shared memory is all the compiler's. After a reduction, that has every
    /// lane store the sum at one address, each rounded in its own way.
    pub fn is_tritons(&self) -> bool {
        let mut sources = self.stack.trace.frames.iter().filter_map(|frame| frame.source.as_ref());
        sources.next().is_some_and(|source| source.path.extension().is_some_and(|it| it == "py"))
    }

    /// Whether it is in rocPRIM, which moves whole tiles of items however few of them are valid.
    pub fn moves_tiles(&self) -> bool {
        let source = self.stack.trace.frames.first().and_then(|frame| frame.source.as_ref());
        source.is_some_and(|source| source.path.iter().any(|folder| folder == "rocprim")) && !self.scans_spare_slots()
    }

    /// Whether it is in the scan of rocPRIM's that rounds a block up to whole waves, and scans the slots of the rest too.
    fn scans_spare_slots(&self) -> bool {
        self.stack
            .trace
            .frames
            .iter()
            .any(|it| it.function.starts_with("rocprim::detail::block_scan_reduce_then_scan<"))
    }

    /// Whether it is in a scan of rocPRIM's, where every wave loads the block's sum and only the first uses it.
    pub fn loads_for_first_wave(&self) -> bool {
        self.stack.trace.frames.first().is_some_and(|it| it.function.starts_with("rocprim::detail::block_scan_"))
    }

    /// Whether it is in a library's kernel, and what it loads from `space` is not the program's data. Such a kernel computes
    /// with items that are not valid and with the prefixes of blocks before the first, and drops what comes of those.
    pub fn loads_librarys_own(&self, space: Space) -> bool {
        let is_prefix = |frame: &TraceFrame| frame.function.starts_with("rocprim::detail::lookback_scan_state<");
        self.stack.trace.is_all_library && (space != Space::Global || self.stack.trace.frames.iter().any(is_prefix))
            || space == Space::Local && self.scans_spare_slots()
    }

    /// Whether it is atomic only among the threads of its own group.
    pub fn is_for_group(&self) -> bool {
        matches!(self.stack.trace.role, Role::Atomic { for_group: true, .. })
    }

    /// Whether it is a write that passes the caches.
    pub fn writes_coherently(&self) -> bool {
        self.effect == Effect::Update || (self.effect == Effect::Write && self.shape.coherence != Coherence::Ordinary)
    }

    /// Whether the program depends on the bytes that were there.
    pub fn uses_old_value(&self) -> bool {
        let is_exempt =
            matches!(self.stack.trace.role, Role::Library | Role::Atomic { operation: AtomicOperation::Exchange, .. });
        self.shape.kind != AccessKind::Store && !is_exempt
    }
}

pub struct Sites {
    annotator: Arc<dyn Annotator>,
    traces: FxHashMap<u64, Arc<Trace>>,
    /// The role of each instruction that may be a fence.
    fences: FxHashMap<(u64, u64), Role>,
    /// The number of each source position, by kernel.
    positions: FxHashMap<String, FxHashMap<Vec<TraceFrame>, usize>>,
    ids: FxHashMap<(u64, u8, bool), SiteId>,
    /// The sites at each source position.
    copies: FxHashMap<Vec<TraceFrame>, Vec<SiteId>>,
    sites: Vec<Site>,
    changes: u64,
}

impl Sites {
    pub fn new(annotator: Arc<dyn Annotator>) -> Sites {
        let (traces, fences, positions, ids, copies, sites) = Default::default();
        Sites { annotator, traces, fences, positions, ids, copies, sites, changes: 0 }
    }

    /// A copy that serves for as long as it has no [changes](Sites::changes).
    pub fn copy_for_scout(&self) -> Sites {
        // Waves copy the traces of barriers, and cores would contend for their counts.
        let of_sites: FxHashSet<u64> = self.sites.iter().map(|site| site.stack.id).collect();
        let others = self.traces.iter().filter(|(id, _)| !of_sites.contains(id));
        let traces = others.map(|(&id, trace)| (id, Arc::new(Trace::clone(trace)))).collect();
        let (fences, ids, sites) = (self.fences.clone(), self.ids.clone(), self.sites.clone());
        Sites { traces, fences, ids, sites, changes: self.changes, ..Sites::new(self.annotator.clone()) }
    }

    pub fn len(&self) -> usize {
        self.sites.len()
    }

    /// How often a site has been added or changed.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn annotator(&self) -> &dyn Annotator {
        &*self.annotator
    }

    pub fn shared_annotator(&self) -> Arc<dyn Annotator> {
        self.annotator.clone()
    }

    /// Whether stamps are about to need more room for their sites.
    pub fn are_many(&self) -> bool {
        self.sites.len() as u64 > Packed::SITES / 4 * 3
    }

    pub fn forget(&mut self) {
        *self = Sites::new(self.annotator.clone());
    }

    /// What the debug information says of `stack`: an instruction, and the calls that led there.
    pub fn describe(&mut self, module: &Module, stack: impl Iterator<Item = u64> + Clone) -> CallStack {
        let id = stack_id(module, stack.clone());
        let describe = || Arc::new(self.annotator.device(module, &stack.collect::<Vec<_>>()));
        CallStack { id, trace: self.traces.entry(id).or_insert_with(describe).clone() }
    }

    pub fn stack_of(&mut self, module: &Module, wave: &WaveView<'_>) -> CallStack {
        self.describe(module, wave.stack())
    }

    /// What an instruction that may be a fence is part of.
    pub fn role_at(&mut self, module: &Module, pc: u64) -> Role {
        *self.fences.entry((module.id.0, pc)).or_insert_with(|| self.annotator.device(module, &[pc]).role)
    }

    #[inline]
    pub fn intern(&mut self, module: &Module, wave: &WaveView<'_>, shape: Shape) -> SiteId {
        let key = (stack_id(module, wave.stack()), shape.part, shape.after_fence);
        self.ids.get(&key).copied().unwrap_or_else(|| {
            let (stack, id) = (self.stack_of(module, wave), SiteId(self.sites.len() as u32));
            let kernel = stack.trace.frames.last().map(|frame| frame.function.clone()).unwrap_or_default();
            let positions = self.positions.entry(kernel).or_default();
            let next = positions.len();
            let position = *positions.entry(stack.trace.frames.clone()).or_insert(next);
            self.copies.entry(stack.trace.frames.clone()).or_default().push(id);
            self.sites.push(Site::new(stack, wave.pc, shape, position));
            self.ids.insert(key, id);
            self.changes += 1;
            id
        })
    }

    /// The homes of the other copies that the compiler has made of a site, as in unrolling a loop.
    pub fn homes_of_copies(&self, id: SiteId) -> Vec<Range<u64>> {
        let site = &self[id];
        let copies = self.copies.get(&site.stack.trace.frames).into_iter().flatten().map(|&copy| &self[copy]);
        copies
            .filter(|copy| copy.shape.kind == site.shape.kind && !copy.home.is_empty())
            .map(|copy| copy.home.clone())
            .collect()
    }

    /// Whether a store that moved no data in a dispatch is one of several that an expression compiled to, of which
    /// another did, as in the copy of a struct. An unrolled loop's are all of one size, unless that is the widest.
    pub fn copies_padding(&self, id: SiteId, dispatch: u64) -> bool {
        let site = &self[id];
        let is_sibling = |other: &Site| {
            (other.shape.kind, other.moved_data_in) == (AccessKind::Store, dispatch)
                && (other.shape.size != site.shape.size || site.shape.size >= 16)
        };
        site.moved_data_in != dispatch
            && self.copies[&site.stack.trace.frames].iter().any(|&copy| is_sibling(&self[copy]))
    }
}

impl std::ops::Index<SiteId> for Sites {
    type Output = Site;

    fn index(&self, id: SiteId) -> &Site {
        &self.sites[id.0 as usize]
    }
}

impl std::ops::IndexMut<SiteId> for Sites {
    fn index_mut(&mut self, id: SiteId) -> &mut Site {
        self.changes += 1;
        &mut self.sites[id.0 as usize]
    }
}

/// Beyond this many innermost frames, a call that a stack has already doesn't make it another. So recursion can't make
/// stacks without end.
const EXACT_DEPTH: usize = 12;

#[inline]
fn stack_id(module: &Module, mut stack: impl Iterator<Item = u64>) -> u64 {
    let mut hasher = FxHasher::default();
    module.id.0.hash(&mut hasher);
    stack.by_ref().take(EXACT_DEPTH).for_each(|address| address.hash(&mut hasher));
    let mut outer = Vec::new();
    for address in stack {
        if !outer.contains(&address) {
            outer.push(address);
            address.hash(&mut hasher);
        }
    }
    hasher.finish()
}
