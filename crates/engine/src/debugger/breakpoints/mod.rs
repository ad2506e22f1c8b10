//! Setting, changing and deleting breakpoints.

mod api_error;
mod binding;
mod exception;
mod hits;
mod hooks;
mod incidents;
mod launches;
mod locate;
mod sites;
mod watch;

use std::collections::BTreeMap;

use lanedb_expr::{Expression, Value};
use lanedb_symbols::Function;

pub use api_error::ApiError;

use super::Debugger;
use crate::breakpoint::{Breakpoint, BreakpointKind, BreakpointRequest, CodeLocation};
use crate::error::{Error, Result};
use crate::ids::{InferiorKey, ThreadKey};

#[derive(Default)]
pub(crate) struct Breakpoints {
    all: BTreeMap<u32, Breakpoint>,
    last_number: u32,
    last_internal_number: u32,
    last_watch_id: u32,
    /// The breakpoints whose conditions threads are evaluating. A function that one calls passes that breakpoint.
    testing: Vec<(ThreadKey, u32)>,
}

impl Breakpoints {
    pub fn reset_hit_counts(&mut self) {
        self.all.values_mut().for_each(|breakpoint| breakpoint.hits = 0);
    }

    fn draft(&self, inferior: InferiorKey, kind: BreakpointKind, request: BreakpointRequest) -> Breakpoint {
        let BreakpointRequest { temporary, condition, forces_condition, thread, log, internal, .. } = request;
        Breakpoint {
            number: if internal { self.last_internal_number.wrapping_sub(1) } else { self.last_number + 1 },
            kind,
            enabled: true,
            temporary,
            disable_after: None,
            condition,
            forces_condition,
            thread,
            ignore: 0,
            hits: 0,
            log,
            is_log_point: false,
            consults_script: false,
            commands: Vec::new(),
            locations: Vec::new(),
            ever_bound: false,
            last_caught: None,
            unlisted: Vec::new(),
            inferior,
            bound_line: None,
        }
    }
}

impl Debugger {
    /// The user's breakpoints, by number.
    pub fn breakpoints(&self) -> impl Iterator<Item = &Breakpoint> {
        self.all_breakpoints().filter(|breakpoint| !breakpoint.is_internal())
    }

    /// Those, and then the internal ones, newest first.
    pub fn all_breakpoints(&self) -> impl Iterator<Item = &Breakpoint> {
        self.breakpoints.all.values()
    }

    /// The breakpoint with this number.
    pub fn breakpoint(&self, number: u32) -> Result<&Breakpoint> {
        self.breakpoints.all.get(&number).ok_or(Error::NoBreakpoint(number))
    }

    /// Sets a breakpoint or a catchpoint, and gives its number.
    pub fn add_breakpoint(&mut self, kind: BreakpointKind, request: BreakpointRequest) -> Result<u32> {
        if let Some(thread) = request.thread {
            self.thread(thread)?;
        }
        let owner = request.thread.map_or(self.current_key(), |thread| self.owner_of(thread));
        self.in_inferior(owner, |debugger| debugger.add_own_breakpoint(kind, request))
    }

    fn add_own_breakpoint(&mut self, mut kind: BreakpointKind, request: BreakpointRequest) -> Result<u32> {
        let found = kind.spec().map(|spec| self.locate_with_calls(spec));
        let is_elsewhere = |spec| {
            let mut others = self.inferiors.listed().filter(|other| other.key != self.current_key());
            request.thread.is_none() && others.any(|other| self.viewing(other.key, || self.locate(spec).is_ok()))
        };
        let places = match found {
            Some(Ok(places)) => places,
            Some(Err(Error::Unresolved(_))) if request.allow_pending || kind.spec().is_some_and(is_elsewhere) => {
                Vec::new()
            }
            Some(Err(error)) => return Err(error),
            None => Vec::new(),
        };
        if let (BreakpointKind::Code(spec), [place]) = (&mut kind, &places[..]) {
            self.pin(spec, place);
        }
        let mut breakpoint = self.breakpoints.draft(self.current_key(), kind, request);
        self.add_locations(&mut breakpoint, places);
        for other in self.inferiors.keys() {
            if other != breakpoint.inferior && breakpoint.applies_to(other) {
                self.viewing(other, || self.locate_from(&mut breakpoint, 0));
            }
        }
        self.require_valid_condition(&breakpoint).map_err(Error::Condition)?;
        // In code that isn't optimized only a blank line or the like has none, and the new line is announced anyway.
        let is_optimized =
            |location: &CodeLocation| location.place.function.as_ref().is_some_and(Function::is_optimized);
        let moved = breakpoint.note_line().filter(|_| breakpoint.locations.iter().any(is_optimized));
        self.notices.extend(moved);
        Ok(self.register(breakpoint))
    }

    fn register(&mut self, breakpoint: Breakpoint) -> u32 {
        let number = breakpoint.number;
        if breakpoint.is_internal() {
            self.breakpoints.last_internal_number = number;
        } else {
            self.breakpoints.last_number = number;
            self.store.set("bpnum", Value::int(number as i32));
        }
        self.breakpoints.all.insert(number, breakpoint);
        self.sync_sites();
        number
    }

    /// Changes a breakpoint. If the change can't be carried out, the breakpoint stays as it was.
    pub fn edit_breakpoint(&mut self, number: u32, edit: impl FnOnce(&mut Breakpoint)) -> Result {
        let old = self.breakpoint(number)?;
        let mut new = old.clone();
        edit(&mut new);
        let toggled = new.enabled != old.enabled;
        if new.condition.as_ref().map(Expression::text) != old.condition.as_ref().map(Expression::text) {
            self.in_each_inferior(|debugger| debugger.bind_condition(&mut new, 0));
            self.require_valid_condition(&new).map_err(Error::Condition)?;
        }
        if toggled {
            self.in_inferior(new.inferior, |debugger| debugger.rearm(&mut new))?;
        }
        self.breakpoints.all.insert(number, new);
        self.sync_sites();
        Ok(())
    }

    /// Deletes a breakpoint. Its hits that are still queued will not be reported.
    pub fn delete_breakpoint(&mut self, number: u32) -> Result {
        let mut breakpoint = self.breakpoints.all.remove(&number).ok_or(Error::NoBreakpoint(number))?;
        breakpoint.enabled = false;
        self.in_inferior(breakpoint.inferior, |debugger| debugger.rearm(&mut breakpoint))?;
        self.sync_sites();
        Ok(())
    }

    /// Drops what refers to an inferior that is being removed.
    pub(crate) fn forget_inferior(&mut self, key: InferiorKey) {
        self.unbind_inferior(key);
        let heir = self.inferiors.selected;
        self.breakpoints.all.retain(|_, breakpoint| breakpoint.inferior != key || breakpoint.applies_to(heir));
        let orphans = self.breakpoints.all.values_mut().filter(|breakpoint| breakpoint.inferior == key);
        orphans.for_each(|breakpoint| breakpoint.inferior = heir);
    }

    /// Runs `visit` on every breakpoint that applies to the current inferior, with the rest of the debugger at hand.
    fn update_breakpoints(&mut self, mut visit: impl FnMut(&mut Debugger, &mut Breakpoint)) {
        let own = self.all_breakpoints().filter(|breakpoint| breakpoint.applies_to(self.current_key()));
        for number in own.map(|breakpoint| breakpoint.number).collect::<Vec<_>>() {
            if let Some(mut breakpoint) = self.breakpoints.all.remove(&number) {
                visit(self, &mut breakpoint);
                self.breakpoints.all.insert(number, breakpoint);
            }
        }
    }
}
