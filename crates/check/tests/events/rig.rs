//! A GPU that does only what a test tells it to. An instruction's address is its source line.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use lanedb_check::{
    Access, Allocation, Cause, CheckOptions, Coherence, Detector, Dispatch, FenceSign, Memory, MemoryKind, Misuse,
    Operation, Point, QueueId, WaveView,
};
use lanedb_machine::{AccessKind, Address, Call, Lane, LaneMask, Space};
use lanedb_target::{
    Annotator, AtomicOperation, FindingKind, FunctionCode, Image, Module, ModuleId, ModuleKind, NamedRange, Role,
    SourcePosition, Trace, TraceFrame,
};

const GLOBAL: u64 = 1 << 32;
const SHARED_SIZE: usize = 1024;

/// The lines of all atomics and fences.
pub const ATOMIC: u32 = 900;
pub const ATOMIC_LOAD: u32 = 901;
const FENCE: u32 = 902;

/// Runs a test with waves of each width.
pub fn for_each_width(test: impl Fn(&mut Rig)) {
    [32, 64].into_iter().for_each(|width| test(&mut Rig::new(width)));
}

/// A word of memory, by its index.
#[derive(Clone, Copy)]
pub enum Word {
    Global(u64),
    Shared(u64),
}

/// A dispatch's id, a group's number and a wave's.
pub type WaveId = (u64, u64, usize);

struct Lines;

impl Annotator for Lines {
    fn device(&self, _: &Module, stack: &[u64]) -> Trace {
        let line = stack[0] as u32;
        let source = Some(SourcePosition { file: "a.hip".into(), path: "/a.hip".into(), line, column: 1 });
        let atomic = Role::Atomic {
            relaxed: true,
            operation: AtomicOperation::Other,
            loads: true,
            stores: true,
            for_group: false,
        };
        let role = if matches!(line, ATOMIC | ATOMIC_LOAD) { atomic } else { Role::Plain };
        Trace { frames: vec![TraceFrame { function: "kernel".into(), source }], role, ..Trace::default() }
    }

    fn host(&self, _: u32, _: &[u64]) -> Trace {
        Trace::default()
    }

    fn function(&self, _: &Module, _: u64) -> Option<FunctionCode> {
        None
    }

    fn local_variables(&self, _: &Module, _: u64, _: [u32; 2]) -> Vec<NamedRange> {
        Vec::new()
    }

    fn parameters(&self, _: &Module, _: u64) -> Vec<NamedRange> {
        Vec::new()
    }

    fn indexed_size(&self, _: &Module, _: u64) -> Option<u64> {
        None
    }

    fn host_variable(&self, _: u32, _: lanedb_target::HostScope, _: u64) -> Option<NamedRange> {
        None
    }

    fn shared_variables(&self, _: &Module, _: u64) -> Vec<NamedRange> {
        Vec::new()
    }
}

impl lanedb_check::Code for Lines {
    fn may_precede_guard(&self, _: u64) -> bool {
        false
    }

    fn loads_behind(&self, _: Range<u64>, _: u64) -> Vec<u64> {
        Vec::new()
    }

    fn loops_around(&self, _: Range<u64>, _: u64, _: u64) -> bool {
        false
    }
}

#[derive(Default)]
struct Words(Mutex<HashMap<u64, u32>>);

impl Memory for Words {
    fn find(&self, _: u64) -> Option<Arc<Allocation>> {
        None
    }

    fn load(&self, address: u64, bytes: &mut [u8]) -> bool {
        bytes.copy_from_slice(&self.0.lock().unwrap().get(&address).unwrap_or(&0).to_le_bytes());
        true
    }

    fn store(&self, address: u64, bytes: &[u8]) {
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        self.0.lock().unwrap().extend((address..).step_by(4).zip(words));
    }

    fn diagnose(&self, address: Address, size: u32, kind: AccessKind) -> Cause {
        Cause::Memory { address, size, kind, misuse: Misuse::Wild }
    }
}

pub struct Rig {
    pub width: u32,
    /// The lanes that make the next accesses and reach the next barriers.
    pub active: LaneMask,
    /// The return addresses of the calls that waves are in.
    pub calls: Vec<Call>,
    detector: Detector,
    global: Arc<Words>,
    shared: [u8; SHARED_SIZE],
    /// Each dispatch's end, and how many waves its groups have.
    dispatches: Vec<(Point, usize)>,
    instructions: u64,
    time: u64,
}

impl Rig {
    /// Memory that is there before the detector counts as written, and the detector is never told otherwise.
    pub fn new(width: u32) -> Rig {
        let mut detector = Detector::new(CheckOptions { bugs: true, ..CheckOptions::default() }, Arc::new(Lines));
        let (kind, callers) = (MemoryKind::Device, Vec::new());
        let memory = Allocation {
            id: 1,
            address: GLOBAL,
            size: 1 << 24,
            kind,
            agent: 0,
            callers,
            read_only: 0,
            label: Default::default(),
        };
        detector.allocated(&Arc::new(memory));
        let (calls, global, dispatches, instructions, time) = Default::default();
        let (active, shared) = (LaneMask::first_n(width), [0; SHARED_SIZE]);
        Rig { width, active, calls, detector, global, shared, dispatches, instructions, time }
    }

    /// Begins a dispatch on a stream, after those in `after`, and gives its id.
    pub fn launch(&mut self, stream: u32, after: &[u64], groups: u32, waves: u32) -> u64 {
        let queue = QueueId(stream);
        let count = 1 + self.dispatches.iter().filter(|(end, _)| end.queue == queue).count() as u64;
        let after = after.iter().map(|&id| self.dispatches[id as usize - 1].0).collect();
        self.time += 1;
        self.dispatches.push((Point { queue, count }, waves as usize));
        let (end, id, threads) = (Point { queue, count }, self.dispatches.len() as u64, waves * self.width);
        self.detector.operation_started(Operation { end, issued: self.time, after, oldest: 0 });
        let image = Image::Bytes(Arc::new([]));
        self.detector.dispatch_began(Dispatch {
            id,
            queue,
            pid: 1,
            callers: Vec::new(),
            kernel: "kernel".into(),
            entry: 1,
            module: Module { id: ModuleId(1), name: "a".into(), kind: ModuleKind::Device, image, bias: 0 },
            block: [threads, 1, 1],
            items: [threads, groups, 1],
            wave_size: self.width,
            shared_size: SHARED_SIZE as u32,
            static_shared_size: SHARED_SIZE as u32,
            cooperative: false,
            arguments: 0..0,
            parameters: Vec::new(),
            shows_releases: true,
            shows_volatile_stores: true,
            agent: 0,
            bindings: None,
            memory: self.global.clone(),
            code: Arc::new(Lines),
        });
        id
    }

    /// Begins a dispatch on the first stream, and all its groups.
    pub fn start(&mut self, groups: u32, waves: u32) -> u64 {
        let id = self.launch(0, &[], groups, waves);
        (0..groups.into()).for_each(|group| self.detector.group_began(id, group));
        id
    }

    /// Runs a whole group, of which `body` is given the first wave.
    pub fn group(&mut self, dispatch: u64, group: u64, body: impl FnOnce(&mut Rig, WaveId)) {
        self.detector.group_began(dispatch, group);
        body(self, (dispatch, group, 0));
        self.end_group(dispatch, group);
    }

    /// Runs a whole dispatch of one wave, and gives its id.
    pub fn kernel(&mut self, stream: u32, after: &[u64], body: impl FnOnce(&mut Rig, WaveId)) -> u64 {
        let id = self.launch(stream, after, 1, 1);
        self.group(id, 0, body);
        self.end_dispatch(id);
        id
    }

    pub fn end_wave(&mut self, wave: WaveId) {
        self.tell(wave, 0, |detector, view| detector.wave_ended(view));
    }

    pub fn end_group(&mut self, dispatch: u64, group: u64) {
        self.detector.group_ended(dispatch, group);
    }

    pub fn end_dispatch(&mut self, dispatch: u64) {
        self.detector.dispatch_ended(dispatch);
    }

    pub fn load(&mut self, wave: WaveId, line: u32, word: Word) {
        self.access(wave, line, AccessKind::Load, &[(word, 0)]);
    }

    pub fn store(&mut self, wave: WaveId, line: u32, word: Word, value: u32) {
        self.access(wave, line, AccessKind::Store, &[(word, value)]);
    }

    /// A relaxed update that returns the old value.
    pub fn atomic(&mut self, wave: WaveId, word: Word) {
        self.access(wave, ATOMIC, AccessKind::Atomic, &[(word, 0)]);
    }

    /// Each of the first active lanes accesses a word, and a store writes the value that is with it.
    pub fn access(&mut self, wave: WaveId, line: u32, kind: AccessKind, words: &[(Word, u32)]) {
        self.access_as(wave, line, (kind, Coherence::Ordinary), words);
    }

    pub fn access_as(
        &mut self,
        wave: WaveId,
        line: u32,
        (kind, coherence): (AccessKind, Coherence),
        words: &[(Word, u32)],
    ) {
        let (mut addresses, mut values, mut space) = ([0; LaneMask::WIDTH], [0; LaneMask::WIDTH], Space::Global);
        let lanes: LaneMask = self.active.iter().take(words.len()).collect();
        for (lane, &(word, value)) in lanes.iter().zip(words) {
            values[lane as usize] = value;
            (space, addresses[lane as usize]) = match word {
                Word::Global(index) => (Space::Global, GLOBAL + 4 * index),
                Word::Shared(index) => (Space::Local, 4 * index),
            };
        }
        let shared = self.shared;
        let access = Access {
            space,
            kind,
            lanes,
            addresses: &addresses,
            size: 4,
            scalar: false,
            coherence,
            stored: [&values; 4],
            blind_update: None,
            float_update: None,
            local: &shared,
            pointer_offset: None,
            is_fixed: false,
            taint: None,
            is_paired: false,
            constant_base: &|_, _| None,
        };
        self.tell(wave, line, |detector, view| drop(detector.access(view, &access)));
        for lane in lanes.iter().filter(|_| kind == AccessKind::Store) {
            let (address, value) = (addresses[lane as usize], values[lane as usize]);
            match space {
                Space::Local => self.shared[address as usize..][..4].copy_from_slice(&value.to_le_bytes()),
                _ => drop(self.global.0.lock().unwrap().insert(address, value)),
            }
        }
    }

    pub fn fence(&mut self, wave: WaveId, sign: FenceSign) {
        self.tell(wave, FENCE, |detector, view| detector.fence(view, sign));
    }

    /// A fence and then an atomic.
    pub fn release(&mut self, wave: WaveId, flag: Word) {
        self.fence(wave, FenceSign::Certain);
        self.atomic(wave, flag);
    }

    /// Makes these lanes the active ones, as the end of a branch does.
    pub fn reconverge(&mut self, wave: WaveId, lanes: Range<Lane>) {
        self.active = lanes.collect();
        self.tell(wave, 0, |detector, view| detector.reconverged(view));
    }

    /// Waves of the group of `wave` meet, each at the barrier on its line.
    pub fn meet(&mut self, (dispatch, group, _): WaveId, arrivals: &[(usize, u32)]) {
        for &(index, line) in arrivals {
            self.tell((dispatch, group, index), line + 1, |detector, view| drop(detector.barrier_reached(view)));
        }
        self.detector.barrier_released(dispatch, group);
    }

    /// All the waves of the group of `wave` meet at one barrier.
    pub fn barrier(&mut self, wave: WaveId) {
        let arrivals: Vec<_> = (0..self.dispatches[wave.0 as usize - 1].1).map(|index| (index, 800)).collect();
        self.meet(wave, &arrivals);
    }

    /// The two lines of each race, the lower first. There must be no other finding.
    pub fn races(&self) -> Vec<[u32; 2]> {
        let pairs = self.findings(FindingKind::Race).into_iter().map(|[one, other]| [one.min(other), one.max(other)]);
        pairs.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The blamed line and the other of each finding, all of which must be of this kind.
    pub fn findings(&self, kind: FindingKind) -> Vec<[u32; 2]> {
        let results = self.detector.findings().results();
        assert_eq!(results.problem, None);
        let lines = |finding: &lanedb_target::Finding| {
            assert_eq!(finding.kind, kind, "{finding}");
            [&finding.culprit, finding.other.as_ref().unwrap()].map(|party| party.trace.source().unwrap().line)
        };
        results.findings.iter().map(lines).collect()
    }

    /// Why the check is incomplete.
    pub fn problem(&self) -> Option<String> {
        self.detector.findings().results().problem
    }

    /// The first finding's message.
    pub fn message(&self) -> String {
        self.detector.findings().results().findings[0].message.clone()
    }

    fn tell(&mut self, (dispatch, group, index): WaveId, line: u32, event: impl FnOnce(&mut Detector, &WaveView<'_>)) {
        self.instructions += 1;
        let (used_lanes, active_lanes, pc) = (LaneMask::first_n(self.width), self.active, line.into());
        let (calls, instructions) = (&self.calls, self.instructions);
        let view = WaveView {
            dispatch,
            group,
            index,
            used_lanes,
            active_lanes,
            pc,
            calls,
            instructions,
            ..WaveView::default()
        };
        event(&mut self.detector, &view);
    }
}
