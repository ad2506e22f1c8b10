//! Keeps breakpoints' locations and compiled conditions in step with the code that is loaded.

use std::sync::Arc;

use lanedb_expr::Expression;
use lanedb_target::Condition;

use super::launches::in_first_wave;
use super::locate::keep_nearest_line;
use crate::breakpoint::{Breakpoint, CodeLocation, Location};
use crate::debugger::Debugger;
use crate::error::{Error, InvalidCondition, Result};
use crate::ids::InferiorKey;
use crate::module::LoadedModule;
use crate::notice::{Notice, Warning};

impl Debugger {
    /// Finds every breakpoint's locations afresh, after the program or the process has changed.
    pub(crate) fn rebind_breakpoints(&mut self) {
        self.unbind_inferior(self.current_key());
        self.bind_breakpoints(0);
    }

    /// Compiles every condition again, as what its names mean has changed.
    pub fn compile_conditions(&mut self) {
        self.in_each_inferior(|debugger| {
            debugger.update_breakpoints(|debugger, breakpoint| debugger.bind_condition(breakpoint, 0));
        });
        self.sync_sites();
    }

    pub(crate) fn unbind_inferior(&mut self, inferior: InferiorKey) {
        for breakpoint in self.breakpoints.all.values_mut() {
            breakpoint.drop_locations(|place| place.target.inferior == inferior);
        }
    }

    /// Shows the locations in a child that has just been given a number.
    pub(crate) fn list_locations(&mut self) {
        let inferior = self.current_key();
        for breakpoint in self.breakpoints.all.values_mut() {
            let before = breakpoint.locations.len();
            breakpoint
                .locations
                .extend(breakpoint.unlisted.extract_if(.., |own| own.place.target.inferior == inferior));
            breakpoint.locations.sort_by_key(|location| (location.place.target, location.place.address));
            self.notices
                .extend((breakpoint.locations.len() > before).then_some(Notice::BreakpointChanged(breakpoint.number)));
        }
    }

    /// Adds the locations in the modules from index `first` on.
    pub(crate) fn bind_breakpoints(&mut self, first: usize) {
        self.update_breakpoints(|debugger, breakpoint| debugger.bind(breakpoint, first));
        self.sync_own_sites();
    }

    fn bind(&mut self, breakpoint: &mut Breakpoint, first: usize) {
        let was_valid = self.require_valid_condition(breakpoint).is_ok();
        if !self.locate_from(breakpoint, first) || self.inferiors.process().is_none() || !self.is_listed() {
            return;
        }
        if was_valid && let Err(reason) = self.require_valid_condition(breakpoint) {
            self.warn(Warning::InvalidCondition(breakpoint.number, Error::Condition(reason)));
        }
        self.notices.extend(breakpoint.note_line());
        self.notify(Notice::BreakpointChanged(breakpoint.number));
    }

    /// Adds a breakpoint's locations in the modules from index `first` on, and says whether it has any there.
    pub(super) fn locate_from(&self, breakpoint: &mut Breakpoint, first: usize) -> bool {
        let Some(spec) = breakpoint.kind.spec() else { return false };
        let mut places: Vec<_> =
            self.modules()[first..].iter().flat_map(|module| self.locate_in(module, spec)).collect();
        if !self.is_listed() && !places.is_empty() {
            // A shell has a `main` too, and calls `malloc`.
            let is_users = self.modules().first().is_some_and(|program| program.symbols.object.has_debug_info());
            places.retain(|place| is_users || place.source.is_some());
        }
        let found = !places.is_empty();
        self.add_locations(breakpoint, places);
        found
    }

    /// Drops the locations in modules that are gone.
    pub(crate) fn unbind_breakpoints(&mut self, gone: &[LoadedModule]) {
        let is_gone = |place: &Location| {
            gone.iter().any(|module| place.target == module.target && place.module.as_ref() == Some(&module.symbols))
        };
        for breakpoint in self.breakpoints.all.values_mut() {
            if breakpoint.drop_locations(is_gone) {
                self.notices.push_back(Notice::BreakpointChanged(breakpoint.number));
            }
        }
    }

    pub(super) fn add_locations(&self, breakpoint: &mut Breakpoint, places: Vec<Location>) {
        let is_listed = self.is_listed();
        let new = |place| CodeLocation { place, enabled: true, invalid_condition: None, filter: None };
        breakpoint.ever_bound |= self.inferiors.process().is_some() && !places.is_empty();
        let locations = if is_listed { &mut breakpoint.locations } else { &mut breakpoint.unlisted };
        let first_new = locations.len();
        locations.extend(places.into_iter().map(new));
        self.bind_condition(breakpoint, first_new);
        let locations = if is_listed { &mut breakpoint.locations } else { &mut breakpoint.unlisted };
        // Another inferior may have another build of the file.
        let mut own =
            locations.extract_if(.., |location| location.place.target.inferior == self.current_key()).collect();
        if let Some(spec) = breakpoint.kind.spec() {
            keep_nearest_line(spec, &mut own, |location| &location.place);
        }
        locations.extend(own);
        locations.sort_by_key(|location| (location.place.target, location.place.address));
        locations.dedup_by_key(|location| (location.place.target, location.place.address));
    }

    /// Resolves the condition's names at this inferior's locations from index `first` on, and compiles it for each.
    pub(super) fn bind_condition(&self, breakpoint: &mut Breakpoint, first: usize) {
        let is_own = |location: &&mut CodeLocation| location.place.target.inferior == self.current_key();
        let locations = if self.is_listed() { &mut breakpoint.locations } else { &mut breakpoint.unlisted };
        for location in locations[first..].iter_mut().filter(is_own) {
            let compiled = breakpoint.condition.as_ref().map(|condition| self.compile(condition, &location.place));
            (location.filter, location.invalid_condition) = match compiled.transpose() {
                Ok(filter) => (filter.flatten().map(Arc::new), None),
                Err(reason) => (None, Some(reason)),
            };
            if breakpoint.kind.counts_launches() {
                location.filter = Some(in_first_wave(location.filter.take()));
            }
        }
    }

    /// The filter for a condition at one location, if it can be compiled.
    fn compile(&self, condition: &Expression, place: &Location) -> Result<Option<Condition>, InvalidCondition> {
        // An interpreted line has no names until it runs.
        if place.interpreted_line().is_some() {
            return Ok(None);
        }
        self.evaluate_statically(place.target, place.frame_place(), |evaluator| {
            evaluator.check_names(condition).map_err(InvalidCondition::Names)?;
            if place.target.is_host() && evaluator.uses_lane(condition) {
                return Err(InvalidCondition::NeedsLanes);
            }
            Ok(evaluator.compile(condition))
        })
    }

    /// Refuses a condition that means nothing at any location, unless device code that it may suit has yet to load.
    pub(super) fn require_valid_condition(&self, breakpoint: &Breakpoint) -> Result<(), InvalidCondition> {
        let reasons: Option<Vec<_>> =
            breakpoint.locations.iter().map(|location| location.invalid_condition.as_ref()).collect();
        let Some(&reason) = reasons.as_ref().and_then(|reasons| reasons.first()) else { return Ok(()) };
        let asked_line = breakpoint.kind.spec().and_then(|spec| spec.as_line()).map(|(_, line)| line);
        let for_gpu = breakpoint.condition.iter().any(|condition| self.evaluate(|e| e.uses_lane(condition)));
        let may_have_device_code = |CodeLocation { place, .. }: &CodeLocation| {
            let slid = asked_line.is_some_and(|line| place.source.as_ref().is_some_and(|source| source.line != line));
            self.module_at(place.address).is_some_and(LoadedModule::carries_device_code) && (slid || for_gpu)
        };
        let is_kept = breakpoint.forces_condition || breakpoint.locations.iter().all(may_have_device_code);
        if is_kept { Ok(()) } else { Err(reason.clone()) }
    }
}

impl Breakpoint {
    /// Records the line that its locations are on. Gives a notice if that is new, and not the one that was asked for.
    pub(super) fn note_line(&mut self) -> Option<Notice> {
        let (_, from) = self.kind.spec()?.as_line()?;
        let to = self.locations.first()?.place.source.clone()?;
        let is_new = self.bound_line.replace(to.line) != Some(to.line);
        (is_new && to.line != from).then_some(Notice::BreakpointMoved { number: self.number, from, to })
    }
}
