//! Where the [marks](lanedb_machine::taint) on a wave's values came from, and the findings that they become when the
//! wave uses them: in an address, to branch, or by storing them in shared or global memory.

use std::sync::Arc;

use lanedb_machine::taint::{Label, Labels, NonFinite, Propagation};
use lanedb_machine::{Address, LaneMask, Space};
use lanedb_target::{Finding, FindingKind, NamedRange, Signal};
use rustc_hash::FxHashMap;

use crate::explain::{self, Spot};
use crate::run::{Group, RunFacts};
use crate::sites::CallStack;
use crate::tally::Failure;
use crate::world::World;

/// The instruction that a suspect value came from. Of a loop's rounds, the latest stands for all.
pub struct Origin {
    pub stack: CallStack,
    /// The test of the `if` that it was in, for an instruction with no line of its own.
    pub guard: Option<CallStack>,
    /// The lanes that have got such a value there.
    pub lanes: LaneMask,
    pub source: Source,
}

pub enum Source {
    /// A load of bytes that nothing had written.
    Unwritten(Box<UnwrittenLoad>),
    /// A shuffle from a lane that was off.
    AbsentLane,
    /// An operation that gave a NaN or an infinity.
    NonFinite(NonFinite),
    /// A call of a math function in which none has so far.
    MathCall,
}

pub struct UnwrittenLoad {
    pub space: Space,
    pub size: u32,
    pub addresses: [u64; LaneMask::WIDTH],
    /// The lanes whose unwritten bytes could be a struct's padding.
    pub may_be_padding: LaneMask,
    /// The lanes that loaded written bytes too.
    pub partial: LaneMask,
    /// Whether they are [spare](crate::buffers::Contents::has_spare_bytes).
    pub is_spare: bool,
    /// The local variable that it is in, where that is known.
    pub variable: Option<Arc<NamedRange>>,
}

/// One wave's origins. A label has an index into them.
#[derive(Default)]
pub struct Origins {
    all: Vec<Origin>,
    index: FxHashMap<u64, u32>,
}

impl Origins {
    /// The origin that `key` stands for, and its index.
    pub fn entry(&mut self, key: u64, stack: &CallStack, new: impl FnOnce() -> Source) -> (u32, &mut Origin) {
        let index = *self.index.entry(key).or_insert_with(|| {
            self.all.push(Origin { stack: stack.clone(), guard: None, lanes: LaneMask::NONE, source: new() });
            self.all.len() as u32 - 1
        });
        (index, &mut self.all[index as usize])
    }

    pub fn of_mut(&mut self, label: Label) -> Option<&mut Origin> {
        self.all.get_mut(label.origin as usize)
    }

    pub fn of(&self, label: Label) -> Option<&Origin> {
        self.all.get(label.origin as usize).filter(|_| label.propagation != Propagation::Speculated)
    }
}

/// The labels of `lanes`, each with the lanes that have it.
pub fn by_origin(lanes: LaneMask, labels: &Labels) -> impl Iterator<Item = (Label, LaneMask)> {
    let mut rest = lanes;
    std::iter::from_fn(move || {
        let label = labels[rest.first()? as usize];
        let same: LaneMask = rest.iter().filter(|&lane| labels[lane as usize] == label).collect();
        rest.0 &= !same.0;
        Some((label, same))
    })
}

impl World {
    /// Blames the origins of the values that these lanes use.
    pub fn blame_origins(
        &mut self,
        run: &mut RunFacts,
        group: &mut Group,
        wave: usize,
        lanes: LaneMask,
        labels: &Labels,
    ) -> Option<Signal> {
        let mut stop = None;
        for (label, users) in by_origin(lanes, labels) {
            let state = &mut group.waves[wave];
            // Any other mark may have taken the place of one for a speculated load.
            let slots = if label.propagation == Propagation::Speculated { label.origin } else { u32::MAX };
            stop = stop.or(self.use_speculated(run, state, slots));
            let users = LaneMask(users.0 & !state.misled.0);
            let Some(origin) = state.origins.of(label).filter(|_| !users.is_empty() && run.grace.is_none()) else {
                continue;
            };
            let (kind, lanes) = (origin.kind(), origin.blamed(users));
            let within_group = matches!(&origin.source, Source::Unwritten(load) if load.space != Space::Global);
            let failure = Failure {
                key: (kind, origin.stack.id, origin.guard.as_ref().map_or(0, |guard| guard.id)),
                lanes,
                counted: &mut state.counted,
                within_group,
            };
            let signal = self.report(failure, || self.describe_origin(run, (group.number, wave), origin, lanes));
            // A catchpoint for NaNs knows its stops by their signal.
            let number = if kind == FindingKind::Nan { libc::SIGFPE } else { libc::SIGTRAP };
            stop = stop.or(signal.map(|signal| Signal { number, lanes: users, ..signal }));
        }
        stop
    }

    pub fn describe_origin(
        &self,
        run: &RunFacts,
        (group, wave): (u64, usize),
        origin: &Origin,
        lanes: LaneMask,
    ) -> Finding {
        let lane = lanes.first().unwrap_or(0);
        let (thread, trace) =
            (run.dispatch.thread(group, wave, lane), origin.guard.as_ref().unwrap_or(&origin.stack).trace.clone());
        match &origin.source {
            Source::Unwritten(load) => {
                let address = Address::new(load.space, load.addresses[lane as usize]);
                let allocation = run.dispatch.memory.find(address.offset).filter(|_| load.space == Space::Global);
                let spot = Spot { address, allocation: allocation.as_deref() };
                let mut finding =
                    self.explainer().uninitialized(load.size, load.variable.as_deref(), spot, thread, trace);
                let delivery = allocation.as_ref().and_then(|allocation| self.host.deliveries.get(&allocation.id));
                let delivery = delivery.filter(|delivery| delivery.bytes.contains(&address.offset));
                if let Some(copy) = delivery.and_then(|delivery| self.explainer().call(&delivery.callers)) {
                    finding.message +=
                        &format!("; the copy at {} brought them unwritten from the host", copy.launch_site());
                }
                finding
            }
            Source::AbsentLane | Source::MathCall => explain::absent_lane(thread, trace),
            Source::NonFinite(event) => explain::non_finite(event, thread, trace),
        }
    }
}

impl Origin {
    fn kind(&self) -> FindingKind {
        if matches!(self.source, Source::NonFinite(_)) { FindingKind::Nan } else { FindingKind::Uninitialized }
    }

    /// The lanes to blame for a use by `users`. They differ where the value has moved between lanes.
    pub fn blamed(&self, users: LaneMask) -> LaneMask {
        Some(LaneMask(self.lanes.0 & users.0)).filter(|lanes| !lanes.is_empty()).unwrap_or(self.lanes)
    }
}
