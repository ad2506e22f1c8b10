//! Shows each memory access to the watchpoints and the observer.

use super::{GroupId, Traps};
use crate::amd::{self, Access, Fence, NonFinite, Wave};
use lanedb_check::{Detector, WaveView};
use lanedb_machine::{AccessKind, LaneMask, Space};
use lanedb_target::{Signal, StopReason, Watch, WatchId, WatchKind};

/// Watches one wave for one call of the interpreter.
pub(crate) struct Hooks<'a> {
    id: &'a GroupId,
    index: usize,
    watches: &'a [(WatchId, Watch)],
    observer: Option<&'a mut Detector>,
    can_stop: bool,
    hits: Vec<(WatchId, LaneMask)>,
    signal: Option<Signal>,
    pub is_aborted: bool,
}

impl<'a> Hooks<'a> {
    /// `None` if nobody is watching, so that the interpreter can take its fast paths.
    #[inline]
    pub fn new(
        id: &'a GroupId,
        index: usize,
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
        })
    }

    /// Why the wave was stopped, if it was.
    pub fn into_stop(self) -> Option<StopReason> {
        let hits = (!self.hits.is_empty()).then_some(StopReason::Watchpoints(self.hits));
        self.signal.map(StopReason::Signal).or(hits)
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
        let view = self.id.view(self.index, wave);
        for (id, watch) in self.watches {
            let lanes = lanes_that_touch(watch, self.id, &view, access);
            match self.hits.iter_mut().find(|(other, _)| other == id) {
                Some((_, earlier)) => earlier.0 |= lanes.0,
                None if lanes.is_empty() => {}
                None => self.hits.push((*id, lanes)),
            }
        }
        let &Access { space, kind, lanes, addresses, size, scalar, data, local, .. } = access;
        let coherence = amd::coherence(&self.id.dispatch.launch.kernel, access);
        let stored_word = &|lane, index: usize| data[index][lane as usize];
        let access =
            lanedb_check::Access { space, kind, lanes, addresses, size, scalar, coherence, stored_word, local };
        let verdict = self.observer.as_mut().map(|observer| observer.access(&view, &access)).unwrap_or_default();
        self.is_aborted |= verdict.abort;
        let stop = self.stops_for(verdict.stop) || self.is_aborted;
        amd::Verdict { skip: verdict.skip, stop, hold: self.signal.is_some() }
    }

    fn fence(&mut self, wave: &Wave, fence: Fence) {
        let view = self.id.view(self.index, wave);
        if let Some(observer) = &mut self.observer {
            observer.fence(&view, amd::fence_sign(&self.id.dispatch.launch.kernel, fence));
        }
    }

    fn watches_floats(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.watches_floats())
    }

    fn non_finite(&mut self, wave: &Wave, event: &NonFinite) -> bool {
        let view = self.id.view(self.index, wave);
        let NonFinite { instruction, nan, infinite, operands } = event.clone();
        let event = lanedb_check::NonFinite { instruction, nan, infinite, operands };
        let signal = self.observer.as_mut().and_then(|observer| observer.non_finite(&view, &event));
        self.stops_for(signal)
    }
}
