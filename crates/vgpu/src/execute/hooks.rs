//! Shows each memory access to the watchpoints and the observer.

use std::ops::Range;

use super::{GroupId, Traps};
use crate::amd::{self, Access, Fence, Wave};
use lanedb_check::{Detector, WaveView};
use lanedb_machine::skim::{SkimmedAccess, SkimmedSum};
use lanedb_machine::taint::{Label, Labels, NonFinite, PointerSum, Selection};
use lanedb_machine::{AccessKind, Lane, LaneMask, Space};
use lanedb_target::{Signal, StopReason, Watch, WatchId, WatchKind};

/// Watches one wave, or the waves of a group that is skimmed, for one call of the interpreter.
pub(crate) struct Hooks<'a> {
    id: &'a GroupId,
    /// `None` for a whole group.
    index: Option<usize>,
    watches: &'a [(WatchId, Watch)],
    observer: Option<&'a mut Detector>,
    can_stop: bool,
    hits: Vec<(WatchId, LaneMask)>,
    signal: Option<Signal>,
    pub is_aborted: bool,
    /// Whether the checker wants other groups to run before the wave's next instruction.
    pub yields: bool,
}

impl<'a> Hooks<'a> {
    /// `None` if nobody is watching, so that the interpreter can take its fast paths.
    #[inline]
    pub fn new(
        id: &'a GroupId,
        index: Option<usize>,
        traps: Option<&'a Traps>,
        observer: Option<&'a mut Detector>,
    ) -> Option<Hooks<'a>> {
        let (watches, can_stop) = (traps.map_or(&[][..], |traps| &traps.watches), traps.is_some());
        (observer.is_some() || !watches.is_empty()).then(|| Hooks {
            id,
            index,
            watches,
            observer,
            can_stop,
            hits: Vec::new(),
            signal: None,
            is_aborted: false,
            yields: false,
        })
    }

    /// Why the wave was stopped, if it was.
    pub fn into_stop(self) -> Option<StopReason> {
        let hits = (!self.hits.is_empty()).then_some(StopReason::Watchpoints(self.hits));
        self.signal.map(StopReason::Signal).or(hits)
    }

    #[inline(always)]
    fn view<'w>(&self, wave: &'w Wave) -> WaveView<'w> {
        self.id.view(self.index.unwrap_or(wave.place.slot as usize), wave)
    }

    /// Tells the checker of an event of the wave.
    #[inline]
    fn tell<T: Default>(&mut self, wave: &Wave, event: impl FnOnce(&mut Detector, &WaveView<'_>) -> T) -> T {
        let view = self.view(wave);
        self.observer.as_mut().map(|observer| event(observer, &view)).unwrap_or_default()
    }

    fn stops_for(&mut self, signal: Option<Signal>) -> bool {
        if self.can_stop && self.signal.is_none() {
            self.signal = signal;
        }
        self.signal.is_some() || !self.hits.is_empty()
    }
}

/// The lanes of a wave whose access sets off a watchpoint.
fn lanes_that_touch(watch: &Watch, group: &GroupId, wave: &WaveView<'_>, access: &Access<'_>) -> LaneMask {
    let wanted = !matches!(
        (watch.kind, access.kind),
        (WatchKind::Write, AccessKind::Load) | (WatchKind::Read, AccessKind::Store)
    );
    if !wanted || access.space != watch.address.space {
        return LaneMask::NONE;
    }
    let owners = match (access.space, watch.owner) {
        (Space::PrivateLane, Some(owner)) if owner.thread == group.wave_id(wave.index) => LaneMask::only(owner.lane),
        (Space::PrivateLane, Some(_)) => LaneMask::NONE,
        (Space::Local, Some(owner)) if !group.has_wave(owner.thread) => LaneMask::NONE,
        _ => access.lanes,
    };
    let (start, end) = (watch.address.offset, watch.address.offset.saturating_add(watch.length));
    let overlaps = |address: u64| address < end && start < address.saturating_add(access.size.into());
    let lanes: LaneMask =
        LaneMask(access.lanes.0 & owners.0).iter().filter(|&lane| overlaps(access.addresses[lane as usize])).collect();
    if access.scalar && !lanes.is_empty() { wave.active_lanes } else { lanes }
}

impl amd::Observer for Hooks<'_> {
    fn access(&mut self, wave: &Wave, access: &Access<'_>) -> amd::Verdict {
        let view = self.view(wave);
        for (id, watch) in self.watches {
            let lanes = lanes_that_touch(watch, self.id, &view, access);
            match self.hits.iter_mut().find(|(other, _)| other == id) {
                Some((_, earlier)) => earlier.0 |= lanes.0,
                None if lanes.is_empty() => {}
                None => self.hits.push((*id, lanes)),
            }
        }
        let &Access {
            space, kind, lanes, addresses, size, scalar, data, local, pointer_offset, is_fixed, taint, ..
        } = access;
        let kernel = &self.id.dispatch.launch.kernel;
        let access = lanedb_check::Access {
            space,
            kind,
            lanes,
            addresses,
            size,
            scalar,
            coherence: amd::coherence(kernel, access),
            stored: std::array::from_fn(|index| data.get(index).map_or(&[0; _], |row| &row.0)),
            blind_update: access.blind_update,
            float_update: access.float_update,
            local,
            pointer_offset,
            is_fixed,
            is_paired: access.is_paired,
            taint,
            constant_base: &|function, is_second| {
                kernel.code().constant_base(function, wave.calls().is_empty(), wave.pc, is_second)
            },
        };
        let verdict = self.observer.as_mut().map(|observer| observer.access(&view, &access)).unwrap_or_default();
        self.is_aborted |= verdict.abort;
        self.yields |= verdict.yields;
        let stop = self.stops_for(verdict.stop) || self.is_aborted || self.yields || verdict.pauses;
        amd::Verdict { skip: verdict.skip, stop, hold: self.signal.is_some() || self.yields, label: verdict.label }
    }

    fn fence(&mut self, wave: &Wave, fence: Fence) {
        let sign = amd::fence_sign(&self.id.dispatch.launch.kernel, fence);
        self.tell(wave, |checker, view| checker.fence(view, sign));
    }

    fn reconverged(&mut self, wave: &Wave) {
        self.tell(wave, Detector::reconverged);
    }

    fn branched_back(&mut self, branch: u64) {
        if let (Some(checker), Some(index)) = (&mut self.observer, self.index) {
            checker.branched_back((self.id.dispatch.id, self.id.number, index), branch);
        }
    }

    fn values(&mut self) -> Option<&mut dyn amd::ValueObserver> {
        self.observer.is_some().then_some(self)
    }

    fn skimmer(&mut self) -> Option<&mut dyn amd::Skimmer> {
        self.observer.as_ref().is_some_and(|checker| checker.is_skimming()).then_some(self)
    }
}

impl amd::Skimmer for Hooks<'_> {
    fn arguments(&self) -> Range<u64> {
        self.observer.as_ref().map_or(0..0, |checker| checker.skimmed_arguments())
    }

    fn is_in_fence(&mut self, wave: &Wave) -> bool {
        self.observer.as_mut().is_none_or(|checker| checker.is_in_fence(wave.pc))
    }

    fn access(&mut self, access: &SkimmedAccess<'_>) {
        self.observer.iter_mut().for_each(|checker| checker.skim_access(access));
    }

    fn sum(&mut self, sum: &SkimmedSum<'_>) {
        self.observer.iter_mut().for_each(|checker| checker.skim_sum(sum));
    }

    fn barrier(&mut self, wave: &Wave) -> bool {
        let view = self.view(wave);
        self.observer.as_mut().is_some_and(|checker| checker.skim_barrier(&view))
    }

    fn give_up(&mut self) {
        self.observer.iter_mut().for_each(|checker| _ = checker.gives_up_skimming());
    }
}

impl amd::ValueObserver for Hooks<'_> {
    fn marked_bytes(&self) -> &[u64; LaneMask::WIDTH] {
        self.observer.as_ref().map_or(&[0; _], |checker| checker.marked_bytes())
    }

    fn used(&mut self, wave: &Wave, lanes: LaneMask, labels: &Labels) -> bool {
        let signal = self.tell(wave, |checker, view| checker.used(view, lanes, labels));
        self.stops_for(signal)
    }

    fn absent_lanes(&mut self, wave: &Wave, lanes: LaneMask) -> Label {
        self.tell(wave, |checker, view| checker.absent_lanes(view, lanes)).unwrap_or_default()
    }

    fn bounds_pointers(&mut self, wave: &Wave) -> bool {
        self.observer.as_mut().is_some_and(|checker| checker.bounds_pointers(self.id.dispatch.id, wave.pc))
    }

    fn pointer_sum(
        &mut self,
        wave: &Wave,
        lanes: LaneMask,
        sum: &dyn Fn(Lane) -> Option<PointerSum>,
        labels: &mut Labels,
    ) -> bool {
        self.tell(wave, |checker, view| checker.pointer_sum(view, lanes, sum, labels))
    }

    fn looks_for_bugs(&self) -> bool {
        self.observer.as_ref().is_some_and(|checker| checker.looks_for_bugs(self.id.dispatch.id))
    }

    fn watches_floats(&self) -> bool {
        self.observer.as_ref().is_some_and(|checker| checker.watches_floats())
    }

    fn math_call(&mut self, wave: &Wave) -> Option<u32> {
        self.tell(wave, |checker, view| checker.math_call(view))
    }

    fn selects(&mut self, wave: &Wave, label: Label, selection: Selection) -> bool {
        let code = self.id.dispatch.launch.kernel.code();
        let condition = &|function| code.condition_of(function, wave.pc);
        self.tell(wave, |checker, view| checker.selects(view, label, selection, condition))
    }

    fn non_finite(&mut self, wave: &Wave, event: &NonFinite) -> (Label, bool) {
        let verdict = self.tell(wave, |checker, view| checker.non_finite(view, event));
        (verdict.label, self.stops_for(verdict.stop))
    }
}
