//! Breakpoints. Each is a request: its locations come and go with the code that is loaded.

mod hit;
mod incident;
mod location;
mod spec;
mod watchpoint;

use lanedb_expr::Expression;
use lanedb_target::Condition;
use std::sync::Arc;

pub use hit::{Hit, HitDetail};
pub use incident::{Catch, Incident};
pub use location::Location;
pub use spec::LocationSpec;
pub(crate) use spec::{BEGIN_CATCH, Form, THROW};
pub(crate) use watchpoint::{Reading, WatchScope};
pub use watchpoint::{WatchRequest, Watchpoint};

use crate::error::InvalidCondition;
use crate::ids::InferiorKey;

/// A breakpoint, watchpoint or catchpoint.
#[derive(Clone, Debug)]
pub struct Breakpoint {
    /// From 1. An [internal](Breakpoint::is_internal) one's counts down from -1, in two's complement.
    pub number: u32,
    /// What sets it off.
    pub kind: BreakpointKind,
    /// Whether it is in force.
    pub enabled: bool,
    /// Whether it is deleted when it stops the program.
    pub temporary: bool,
    /// After how many more stops it is disabled.
    pub disable_after: Option<u64>,
    /// It applies only in lanes where this holds.
    pub condition: Option<Expression>,
    /// Whether a condition is kept though it means nothing at any location yet.
    pub forces_condition: bool,
    /// It applies only to the thread with this number.
    pub thread: Option<u32>,
    /// How many more hits are let by.
    pub ignore: u64,
    /// How many times a thread has hit it in this run.
    pub hits: u64,
    /// A message for the front end to print instead of stopping.
    pub log: Option<String>,
    /// Whether that is an editor's message, with expressions in braces, rather than the arguments of `printf`.
    pub is_log_point: bool,
    /// Whether a script decides if a hit counts. See [`Notice::Consulted`](crate::Notice::Consulted).
    pub consults_script: bool,
    /// Commands for the front end to run at each stop.
    pub commands: Vec<String>,
    /// Where it is in the loaded code, by address. With none it is pending.
    pub locations: Vec<CodeLocation>,
    /// Whether it has had a location in a process.
    pub ever_bound: bool,
    /// What it last caught, if it is a catchpoint for [`Incident`]s.
    pub last_caught: Option<Incident>,
    /// Its locations in the children that the user hasn't heard of.
    pub(crate) unlisted: Vec<CodeLocation>,
    /// The inferior that it was set in. A watchpoint, or a breakpoint for one thread, applies to no other.
    pub(crate) inferior: InferiorKey,
    /// The line that it was last found to be on, if it was set by line.
    pub(crate) bound_line: Option<u32>,
}

impl Breakpoint {
    /// Whether a script keeps it to itself, so that the user neither sees nor deletes it.
    pub fn is_internal(&self) -> bool {
        self.number.cast_signed() < 0
    }

    /// Its locations in one inferior.
    pub(crate) fn locations_in(&self, inferior: InferiorKey) -> impl Iterator<Item = &CodeLocation> {
        self.locations.iter().chain(&self.unlisted).filter(move |location| location.place.target.inferior == inferior)
    }

    /// Drops the locations that are `gone`, and says whether the user knew of any.
    pub(crate) fn drop_locations(&mut self, gone: impl Fn(&Location) -> bool) -> bool {
        self.unlisted.retain(|location| !gone(&location.place));
        self.locations.extract_if(.., |location| gone(&location.place)).count() > 0
    }

    /// Whether a child could stop at it.
    pub(crate) fn concerns_children(&self) -> bool {
        self.enabled && self.thread.is_none() && self.kind.spec().is_some_and(|spec| spec.as_catch().is_none())
    }

    pub(crate) fn applies_to(&self, inferior: InferiorKey) -> bool {
        self.inferior == inferior || (self.thread.is_none() && !matches!(self.kind, BreakpointKind::Watch(_)))
    }
}

/// What sets a breakpoint off.
#[derive(Clone, Debug)]
pub enum BreakpointKind {
    /// Reaching a place in the code.
    Code(LocationSpec),
    /// An event that is marked by reaching some code: a run-time library's hook, or the start of a kernel.
    Catch {
        /// The event's name, for the front end.
        event: &'static str,
        /// The code.
        hook: LocationSpec,
    },
    /// An access to memory.
    Watch(Box<Watchpoint>),
}

impl BreakpointKind {
    pub(crate) fn spec(&self) -> Option<&LocationSpec> {
        match self {
            BreakpointKind::Code(spec) | BreakpointKind::Catch { hook: spec, .. } => Some(spec),
            BreakpointKind::Watch(_) => None,
        }
    }

    pub(crate) fn catches_nans(&self) -> bool {
        self.spec().is_some_and(|spec| matches!(spec.form, Form::Nans))
    }

    pub(crate) fn counts_launches(&self) -> bool {
        self.spec().is_some_and(|spec| matches!(spec.form, Form::Launches(_)))
    }
}

/// One of a breakpoint's places in the code.
#[derive(Clone, Debug)]
pub struct CodeLocation {
    /// Where it is.
    pub place: Location,
    /// Whether the user wants it.
    pub enabled: bool,
    /// Why the breakpoint's condition means nothing here, which disables the location.
    pub invalid_condition: Option<InvalidCondition>,
    pub(crate) filter: Option<Arc<Condition>>,
}

impl CodeLocation {
    pub(crate) fn is_active(&self) -> bool {
        self.enabled && self.invalid_condition.is_none()
    }
}

/// What a new breakpoint is to be, besides its kind.
#[derive(Clone, Debug, Default)]
pub struct BreakpointRequest {
    /// See [`Breakpoint::temporary`].
    pub temporary: bool,
    /// See [`Breakpoint::condition`].
    pub condition: Option<Expression>,
    /// See [`Breakpoint::forces_condition`].
    pub forces_condition: bool,
    /// See [`Breakpoint::thread`].
    pub thread: Option<u32>,
    /// See [`Breakpoint::log`].
    pub log: Option<String>,
    /// See [`Breakpoint::is_internal`].
    pub internal: bool,
    /// Whether it may be left pending when no loaded code matches. Otherwise that is [`Error::Unresolved`].
    pub allow_pending: bool,
}
