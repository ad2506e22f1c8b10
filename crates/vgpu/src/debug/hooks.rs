//! Shows each memory access to the watchpoints and the observer.

use lanedb_amdgcn::{self as amdgcn, Wave};
use lanedb_machine::{LaneMask, Space};
use lanedb_target::{Signal, StopReason, Watch, WatchId, WatchKind};

use super::Traps;
use crate::schedule::GroupPlace;
use crate::{Access, AccessKind, Fence, NonFinite, Observer, WaveView};

/// Watches one wave for one call of the interpreter.
pub(crate) struct Hooks<'a> {
    place: &'a GroupPlace,
    index: usize,
    watches: &'a [(WatchId, Watch)],
    observer: Option<&'a mut (dyn Observer + 'static)>,
    can_stop: bool,
    hits: Vec<(WatchId, LaneMask)>,
    signal: Option<Signal>,
    pub is_aborted: bool,
}

impl<'a> Hooks<'a> {
    /// `None` if nobody is watching, so that the interpreter can take its fast paths.
    #[inline]
    pub fn new(
        place: &'a GroupPlace,
        index: usize,
        traps: Option<&'a Traps>,
        observer: Option<&'a mut (dyn Observer + 'static)>,
    ) -> Option<Hooks<'a>> {
        let (watches, can_stop) = (traps.map_or(&[][..], |traps| &traps.watches), traps.is_some());
        (observer.is_some() || !watches.is_empty()).then(|| Hooks {
            place,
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

    fn view<'b>(&self, wave: &'b Wave) -> WaveView<'b>
    where
        'a: 'b,
    {
        WaveView { place: self.place, index: self.index, wave }
    }

    fn stops_for(&mut self, signal: Option<Signal>) -> bool {
        if self.can_stop && self.signal.is_none() {
            self.signal = signal;
        }
        self.signal.is_some() || !self.hits.is_empty()
    }
}

/// The lanes of a wave whose access sets off a watchpoint.
fn lanes_that_touch(watch: &Watch, wave: &WaveView<'_>, access: &Access<'_>) -> LaneMask {
    let wanted = !matches!(
        (watch.kind, access.kind),
        (WatchKind::Write, AccessKind::Load) | (WatchKind::Read, AccessKind::Store)
    );
    if !wanted || access.space != watch.address.space {
        return LaneMask::NONE;
    }
    let owners = match (access.space, watch.owner) {
        (Space::PrivateLane, Some(owner)) if owner.thread == wave.id() => LaneMask::only(owner.lane),
        (Space::PrivateLane, Some(_)) => LaneMask::NONE,
        (Space::Local, Some(owner)) if !wave.place.has_wave(owner.thread) => LaneMask::NONE,
        _ => access.lanes,
    };
    let (start, end) = (watch.address.offset, watch.address.offset.saturating_add(watch.length));
    let overlaps = |address: u64| address < end && start < address.saturating_add(access.size.into());
    let lanes: LaneMask =
        LaneMask(access.lanes.0 & owners.0).iter().filter(|&lane| overlaps(access.addresses[lane as usize])).collect();
    if access.scalar && !lanes.is_empty() { wave.active_lanes() } else { lanes }
}

impl amdgcn::Observer for Hooks<'_> {
    fn access(&mut self, wave: &Wave, access: &Access<'_>) -> amdgcn::Verdict {
        let view = self.view(wave);
        for (id, watch) in self.watches {
            let lanes = lanes_that_touch(watch, &view, access);
            match self.hits.iter_mut().find(|(other, _)| other == id) {
                Some((_, earlier)) => earlier.0 |= lanes.0,
                None if lanes.is_empty() => {}
                None => self.hits.push((*id, lanes)),
            }
        }
        let verdict = self.observer.as_mut().map(|observer| observer.access(&view, access)).unwrap_or_default();
        self.is_aborted |= verdict.abort;
        let is_followed = self.observer.as_ref().is_some_and(|observer| observer.follows(&view));
        let stop = self.stops_for(verdict.stop) || self.is_aborted || is_followed;
        amdgcn::Verdict { skip: verdict.skip, stop, hold: self.signal.is_some() }
    }

    fn fence(&mut self, wave: &Wave, fence: Fence) {
        let view = self.view(wave);
        if let Some(observer) = &mut self.observer {
            observer.fence(&view, fence);
        }
    }

    fn watches_floats(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.watches_floats())
    }

    fn non_finite(&mut self, wave: &Wave, event: &NonFinite) -> bool {
        let view = self.view(wave);
        let signal = self.observer.as_mut().and_then(|observer| observer.non_finite(&view, event));
        self.stops_for(signal)
    }
}
