//! Puts failures into words.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanedb_machine::taint::{NonFinite, NonFiniteWay};
use lanedb_machine::{Address, Space};
use lanedb_target::{Activity, Annotator, Buffer, Finding, FindingKind, GridThread, NamedRange, Party, Trace};

use crate::barriers::{Divergence, Instead, Threads};
use crate::host::streams::Streams;
use crate::run::thread_at;
use crate::sites::{Class, Site, Sites};
use crate::{AccessKind, Allocation, Bytes, Cause, Dispatch, Fault, Misuse, Module, Origins, Variable, WaveStatus};

/// Knows where the host's calls are in one process's source.
#[derive(Clone, Copy)]
pub struct Explainer<'a> {
    pub annotator: &'a dyn Annotator,
    pub pid: u32,
    /// The loaded code, for the names of its variables.
    pub modules: &'a [Module],
    /// The launches, for the names of their arrays in local memory.
    pub streams: Option<&'a Streams>,
}

/// Memory that is in bounds.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub address: Address,
    /// Its allocation, unless it is shared memory.
    pub allocation: Option<&'a Allocation>,
}

impl Origins for Explainer<'_> {
    fn line_of(&self, callers: &[u64]) -> Option<String> {
        self.call(callers).filter(|trace| trace.source().is_some()).map(|trace| trace.allocation_site())
    }
}

impl Explainer<'_> {
    /// A bad address, a trap or a wild jump.
    pub fn fault(&self, cause: &Cause, thread: GridThread, trace: Arc<Trace>) -> Finding {
        let party = |action: String| Party { action, thread: Some(thread), trace };
        match cause {
            Cause::Memory { address, size, kind, misuse } => {
                let culprit = party(action(*kind, *size));
                let place = misuse.describe(address.offset, (*size).into(), self);
                let buffer = match misuse {
                    Misuse::Outside(allocation) | Misuse::ReadOnly(allocation) | Misuse::OtherDevice(allocation) => {
                        Some(self.buffer(allocation, None))
                    }
                    Misuse::Freed(freed) => Some(self.buffer(&freed.allocation, Some(&freed.callers))),
                    Misuse::OutsideVariable(_, variable) => Some(buffer_of(*variable)),
                    _ => None,
                };
                let message = match misuse {
                    Misuse::Null => format!("{} at {place}", culprit.action),
                    Misuse::HostMemory | Misuse::Wild | Misuse::NotCanonical => {
                        format!("{} at {address}, which is {place}", culprit.action)
                    }
                    _ => format!("{}, {place}", culprit.action),
                };
                Finding { address: Some(*address), buffer, ..finding(kind_of_fault(cause), message, culprit) }
            }
            Cause::Starved => finding(FindingKind::Timeout, crate::event::STARVED.into(), party("loop".into())),
            Cause::Latecomers => {
                finding(FindingKind::BarrierDivergence, crate::event::LATECOMERS.into(), party("_sync call".into()))
            }
            Cause::Jump(address) => {
                let message = format!("jump to {address:#x}, which is not in the kernel's code");
                finding(FindingKind::InvalidAddress, message, party("jump".into()))
            }
            _ => finding(FindingKind::Assertion, "the kernel trapped or aborted".into(), party("trap".into())),
        }
    }

    pub fn uninitialized(
        &self,
        size: u32,
        local: Option<&NamedRange>,
        spot: Spot<'_>,
        thread: GridThread,
        trace: Arc<Trace>,
    ) -> Finding {
        let culprit = Party { action: action(AccessKind::Load, size), thread: Some(thread), trace };
        let place = match local {
            Some(local) => format!(
                "{} into {}",
                Bytes(spot.address.offset.saturating_sub(local.address.offset)),
                local.name.escape_debug()
            ),
            None => self.spot_of(spot, Some(thread)),
        };
        let message = format!("{} that nothing has written, {place}", culprit.action);
        self.about(spot, finding(FindingKind::Uninitialized, message, culprit))
    }

    pub fn race(&self, culprit: Party, other: Party, spot: Spot<'_>) -> Finding {
        let by = match (culprit.thread, other.thread) {
            (Some(ours), Some(theirs)) if ours.dispatch != theirs.dispatch => format!(" by {theirs} on another stream"),
            (_, Some(theirs)) => format!(" by {theirs}"),
            (_, None) => " on another stream".to_owned(),
        };
        let (place, theirs) = (self.spot_of(spot, culprit.thread), format!("{} at {}{by}", other.action, other.trace));
        let message = format!("{}, {place}, is not ordered with the {theirs}", culprit.action);
        self.about(spot, Finding { other: Some(other), ..finding(FindingKind::Race, message, culprit) })
    }

    pub fn call(&self, callers: &[u64]) -> Option<Trace> {
        let innermost = *callers.first()?;
        Some(match self.modules.iter().find(|module| module.allocation.range().contains(&innermost)) {
            Some(module) => self.annotator.device(&module.code, callers),
            None => self.annotator.host(self.pid, callers),
        })
    }

    pub fn buffer(&self, allocation: &Allocation, freed: Option<&[u64]>) -> Buffer {
        let (allocated, freed) = (self.call(&allocation.callers), freed.and_then(|callers| self.call(callers)));
        Buffer { address: allocation.address, size: allocation.size, allocated, freed }
    }

    fn variable_at(&self, address: Address) -> Option<(&str, Variable)> {
        let variables =
            self.modules.iter().flat_map(|module| &module.variables).map(|(name, variable)| (&**name, *variable));
        let has_it = |variable: &Variable| address.offset.wrapping_sub(variable.address) < variable.size;
        variables
            .filter(|(_, variable)| address.space == Space::Global && has_it(variable))
            .min_by_key(|&(name, _)| name)
    }

    pub fn spot(&self, Spot { address, allocation }: Spot<'_>) -> String {
        if let Some((name, variable)) = self.variable_at(address) {
            return format!("{} into {}", Bytes(address.offset - variable.address), name.escape_debug());
        }
        match allocation {
            Some(allocation) => {
                format!("{} into {}", Bytes(address.offset - allocation.address), allocation.name(self))
            }
            None if address.space == Space::PrivateLane => format!("{} into private memory", Bytes(address.offset)),
            None => format!("{} into shared memory", Bytes(address.offset)),
        }
    }

    /// The same, by the name of its `__local` variable or argument if `thread` is a work-item of OpenCL's.
    pub fn spot_of(&self, spot: Spot<'_>, thread: Option<GridThread>) -> String {
        let dispatch = self.streams.zip(thread).and_then(|(streams, it)| streams.dispatch_numbered(it.dispatch));
        let local = dispatch.filter(|_| spot.address.space == Space::Local).and_then(|dispatch| {
            let arguments = dispatch.bindings.as_ref()?.iter().map(|binding| (*binding.range).clone());
            let variables = self.annotator.shared_variables(&dispatch.module, dispatch.entry);
            arguments.chain(variables).find(|range| range.holds(spot.address, 1))
        });
        match local {
            Some(it) => format!("{} into {}", Bytes(spot.address.offset - it.address.offset), it.name.escape_debug()),
            None => self.spot(spot),
        }
    }

    pub fn about(&self, spot: Spot<'_>, finding: Finding) -> Finding {
        let variable = self.variable_at(spot.address).map(|(_, variable)| buffer_of(variable));
        let buffer = variable.or_else(|| spot.allocation.map(|allocation| self.buffer(allocation, None)));
        Finding { address: Some(spot.address), buffer, ..finding }
    }
}

impl Fault {
    /// The fault by its source lines, unless it is the virtual GPU's own lack and no bug in the kernel.
    pub fn finding(&self, annotator: &dyn Annotator) -> Option<Finding> {
        let thread = thread_at(&self.position, self.lanes.first().unwrap_or(0));
        (!matches!(self.cause, Cause::Unsupported(_))).then(|| {
            let trace = Arc::new(annotator.device(&self.module, &self.stack));
            let explainer = Explainer { annotator, pid: self.pid, modules: &[], streams: None };
            let launches = explainer.call(&self.launched_from).map(|launch| (thread.dispatch, launch));
            Finding { launches: launches.into_iter().collect(), ..explainer.fault(&self.cause, thread, trace) }
        })
    }
}

pub fn kind_of_fault(cause: &Cause) -> FindingKind {
    match cause {
        Cause::Memory {
            misuse:
                Misuse::Outside(_) | Misuse::OutsideVariable(..) | Misuse::OutsideShared(_) | Misuse::OutsidePrivate(_),
            ..
        } => FindingKind::OutOfBounds,
        Cause::Memory { misuse: Misuse::Freed(_), .. } => FindingKind::UseAfterFree,
        Cause::Memory { .. } | Cause::Jump(_) => FindingKind::InvalidAddress,
        Cause::Starved => FindingKind::Timeout,
        Cause::Latecomers => FindingKind::BarrierDivergence,
        _ => FindingKind::Assertion,
    }
}

pub fn party(site: &Site, thread: GridThread) -> Party {
    let is_unmarked = site.class == Class::Atomic && site.shape.kind != AccessKind::Atomic;
    let action = format!("{}{}", if is_unmarked { "atomic " } else { "" }, action(site.shape.kind, site.shape.size));
    Party { action, thread: Some(thread), trace: site.stack.trace.clone() }
}

pub fn divergence(divergence: &Divergence, dispatch: &Dispatch, group: u64, sites: &Sites) -> Finding {
    let thread = |threads: &Threads| dispatch.thread(group, threads.wave, threads.first_lane());
    let at_barrier = |threads: &Threads| Party {
        action: "barrier".into(),
        thread: Some(thread(threads)),
        trace: threads.stack.trace.clone(),
    };
    let Divergence { waiters, strays, instead } = divergence;
    let (other, instead) = match *instead {
        Instead::Accessed(site) => (party(&sites[site], thread(strays)), "goes on to use memory"),
        Instead::WaitedElsewhere => (at_barrier(strays), "waits at the one"),
    };
    let message = format!("{} skips this barrier and {instead} at {}", thread(strays), other.trace);
    Finding { other: Some(other), ..finding(FindingKind::BarrierDivergence, message, at_barrier(waiters)) }
}

pub fn absent_lane(thread: GridThread, trace: Arc<Trace>) -> Finding {
    let culprit = Party { action: "shuffle".into(), thread: Some(thread), trace };
    finding(
        FindingKind::Uninitialized,
        "shuffle from a lane that is not active, is outside its mask, or holds no thread".into(),
        culprit,
    )
}

pub fn non_finite(event: &NonFinite, thread: GridThread, trace: Arc<Trace>) -> Finding {
    let number = |&value: &f64| {
        if f64::from(value as f32) == value { format!("{:?}", value as f32) } else { format!("{value:?}") }
    };
    let operands: Vec<String> = event.operands.iter().map(number).collect();
    let is_nan = event.nan.0.trailing_zeros() < event.infinite.0.trailing_zeros();
    let result = if is_nan { "a NaN" } else { "an infinity" };
    let callee = trace.blamed.checked_sub(1).map(|callee| &trace.frames[callee].function);
    let message = match (callee, event.way) {
        (Some(callee), NonFiniteWay::Selected) => format!("{callee} gives a NaN or an infinity for finite arguments"),
        _ => {
            let within = callee.map(|callee| format!(" in {callee}")).unwrap_or_default();
            format!("{}{within} makes {result} from {}", event.instruction, operands.join(" and "))
        }
    };
    finding(FindingKind::Nan, message, Party { action: event.instruction.into(), thread: Some(thread), trace })
}

/// One finding for the waves that do the same thing at each line, in order of their first wave.
pub fn hang(waves: &[WaveStatus], annotator: &dyn Annotator) -> Vec<Finding> {
    let mut traces = BTreeMap::new();
    let mut crowds: Vec<(Activity, Party, u64, u64)> = Vec::new();
    for wave in waves {
        let mut stack = wave.stack.clone();
        stack[0] -= u64::from(wave.activity == Activity::AtBarrier);
        let trace = traces.entry(stack).or_insert_with_key(|stack| Arc::new(annotator.device(&wave.module, stack)));
        let is_same = |party: &Party| party.trace.to_string() == trace.to_string();
        let found = crowds.iter().position(|(activity, party, ..)| *activity == wave.activity && is_same(party));
        let index = found.unwrap_or_else(|| {
            let action = match wave.activity {
                Activity::AtBarrier => "waiting at a barrier",
                Activity::Spinning => "spinning until memory changes",
                Activity::Working => "still running",
            };
            let party =
                Party { action: action.into(), thread: Some(thread_at(&wave.position, 0)), trace: trace.clone() };
            crowds.push((wave.activity, party, 0, 0));
            crowds.len() - 1
        });
        crowds[index].2 += 1;
        crowds[index].3 += u64::from(wave.threads);
    }
    let noun = waves.first().map_or("wave", |wave| wave.position.noun());
    let describe = |(_, party, waves, threads): (Activity, Party, u64, u64)| {
        let message = format!("{waves} {noun}{} {}", if waves == 1 { " is" } else { "s are" }, party.action);
        Finding { count: threads, ..finding(FindingKind::Timeout, message, party) }
    };
    crowds.into_iter().map(describe).collect()
}

fn buffer_of(Variable { address, size }: Variable) -> Buffer {
    Buffer { address, size, allocated: None, freed: None }
}

fn action(kind: AccessKind, size: u32) -> String {
    let verb = match kind {
        AccessKind::Load => "read",
        AccessKind::Store => "write",
        AccessKind::Atomic => "atomic update",
    };
    format!("{verb} of {}", Bytes(size.into()))
}

fn finding(kind: FindingKind, message: String, culprit: Party) -> Finding {
    Finding::new(kind, message, culprit)
}
