//! Breakpoints. Each is a request: its locations come and go with the code that is loaded.

mod api_error;
mod binding;
mod exception;
mod hits;
mod hooks;
mod launches;
mod locate;
mod sites;
mod spec;
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;

use lanedb_expr::{Expression, Value};
use lanedb_target::Condition;

pub use api_error::ApiError;
pub use locate::{Location, Unresolved};
pub(crate) use sites::Sites;
pub(crate) use spec::BEGIN_CATCH;
pub use spec::LocationSpec;
pub use watch::{WatchRequest, Watchpoint};

use crate::{Debugger, Error, Result};

/// A breakpoint, watchpoint or catchpoint.
#[derive(Clone, Debug)]
pub struct Breakpoint {
    /// From 1.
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
    /// It applies only to the thread with this number.
    pub thread: Option<u32>,
    /// How many more hits are let by.
    pub ignore: u64,
    /// How many times a thread has hit it in this run.
    pub hits: u64,
    /// A message for the front end to print instead of stopping.
    pub log: Option<String>,
    /// Commands for the front end to run at each stop.
    pub commands: Vec<String>,
    /// Where it is in the loaded code, by address. With none it is pending.
    pub locations: Vec<CodeLocation>,
    /// Whether it has had a location in a process.
    pub ever_bound: bool,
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
        self.spec().is_some_and(|spec| matches!(spec.form, spec::Form::Nans))
    }

    fn counts_launches(&self) -> bool {
        self.spec().is_some_and(|spec| matches!(spec.form, spec::Form::Launches(_)))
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
    pub invalid_condition: Option<String>,
    filter: Option<Arc<Condition>>,
}

impl CodeLocation {
    fn is_active(&self) -> bool {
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
    /// See [`Breakpoint::thread`].
    pub thread: Option<u32>,
    /// See [`Breakpoint::log`].
    pub log: Option<String>,
    /// Whether it may be left pending when no loaded code matches. Otherwise that is [`Error::Unresolved`].
    pub allow_pending: bool,
}

#[derive(Default)]
pub(crate) struct Breakpoints {
    all: BTreeMap<u32, Breakpoint>,
    last_number: u32,
    last_watch_id: u32,
}

impl Breakpoints {
    pub fn reset_hit_counts(&mut self) {
        self.all.values_mut().for_each(|breakpoint| breakpoint.hits = 0);
    }

    fn draft(&self, kind: BreakpointKind, request: BreakpointRequest) -> Breakpoint {
        let BreakpointRequest { temporary, condition, thread, log, .. } = request;
        Breakpoint {
            number: self.last_number + 1,
            kind,
            enabled: true,
            temporary,
            disable_after: None,
            condition,
            thread,
            ignore: 0,
            hits: 0,
            log,
            commands: Vec::new(),
            locations: Vec::new(),
            ever_bound: false,
        }
    }
}

impl Debugger {
    /// Every breakpoint, by number.
    pub fn breakpoints(&self) -> impl Iterator<Item = &Breakpoint> {
        self.breakpoints.all.values()
    }

    /// The breakpoint with this number.
    pub fn breakpoint(&self, number: u32) -> Result<&Breakpoint> {
        self.breakpoints.all.get(&number).ok_or(Error::NoBreakpoint(number))
    }

    /// Sets a breakpoint or a catchpoint, and gives its number.
    pub fn add_breakpoint(&mut self, mut kind: BreakpointKind, request: BreakpointRequest) -> Result<u32> {
        if let Some(thread) = request.thread {
            self.thread(thread)?;
        }
        let places = match kind.spec().map(|spec| self.locate(spec)) {
            Some(Ok(places)) => places,
            Some(Err(Error::Unresolved(_))) if request.allow_pending => Vec::new(),
            Some(Err(error)) => return Err(error),
            None => Vec::new(),
        };
        if let (BreakpointKind::Code(spec), [place]) = (&mut kind, &places[..]) {
            self.pin(spec, place);
        }
        let mut breakpoint = self.breakpoints.draft(kind, request);
        self.add_locations(&mut breakpoint, places);
        self.require_valid_condition(&breakpoint)?;
        Ok(self.register(breakpoint))
    }

    fn register(&mut self, breakpoint: Breakpoint) -> u32 {
        let number = breakpoint.number;
        self.breakpoints.last_number = number;
        self.breakpoints.all.insert(number, breakpoint);
        self.store.set("bpnum", Value::int(number as i32));
        self.sync_sites();
        number
    }

    /// Changes a breakpoint. If the change can't be carried out, the breakpoint stays as it was.
    pub fn edit_breakpoint(&mut self, number: u32, edit: impl FnOnce(&mut Breakpoint)) -> Result {
        let old = self.breakpoint(number)?;
        let mut new = old.clone();
        edit(&mut new);
        if new.condition.as_ref().map(Expression::text) != old.condition.as_ref().map(Expression::text) {
            self.bind_condition(&mut new, 0);
            self.require_valid_condition(&new)?;
        }
        if new.enabled != old.enabled {
            self.rearm(&mut new)?;
        }
        self.breakpoints.all.insert(number, new);
        self.sync_sites();
        Ok(())
    }

    /// Deletes a breakpoint. Its hits that are still queued will not be reported.
    pub fn delete_breakpoint(&mut self, number: u32) -> Result {
        let mut breakpoint = self.breakpoints.all.remove(&number).ok_or(Error::NoBreakpoint(number))?;
        breakpoint.enabled = false;
        self.rearm(&mut breakpoint)?;
        self.sync_sites();
        Ok(())
    }

    /// Runs `visit` on every breakpoint, with the rest of the debugger at hand.
    fn update_breakpoints(&mut self, mut visit: impl FnMut(&mut Debugger, &mut Breakpoint)) {
        let mut all = std::mem::take(&mut self.breakpoints.all);
        all.values_mut().for_each(|breakpoint| visit(self, breakpoint));
        self.breakpoints.all = all;
    }
}
