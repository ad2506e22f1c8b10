//! Keeps breakpoints' locations and compiled conditions in step with the code that is loaded.

use std::sync::Arc;

use super::launches::in_first_wave;
use super::locate::keep_nearest_line;
use super::{Breakpoint, CodeLocation, Location};
use crate::process::{LoadedModule, TargetId};
use crate::{Debugger, Error, Notice, Result};

impl Debugger {
    /// Finds every breakpoint's locations afresh, after the program or the process has changed.
    pub(crate) fn rebind_breakpoints(&mut self) {
        self.breakpoints.all.values_mut().for_each(|breakpoint| breakpoint.locations.clear());
        self.bind_breakpoints(0);
    }

    /// Adds the locations in the modules from index `first` on.
    pub(crate) fn bind_breakpoints(&mut self, first: usize) {
        self.update_breakpoints(|debugger, breakpoint| debugger.bind(breakpoint, first));
        self.sync_sites();
    }

    fn bind(&mut self, breakpoint: &mut Breakpoint, first: usize) {
        let Some(spec) = breakpoint.kind.spec() else { return };
        let places: Vec<_> = self.modules()[first..].iter().flat_map(|module| self.locate_in(module, spec)).collect();
        if places.is_empty() {
            return;
        }
        let was_valid = self.require_valid_condition(breakpoint).is_ok();
        self.add_locations(breakpoint, places);
        if self.process.is_some() {
            let number = breakpoint.number;
            if was_valid && let Err(reason) = self.require_valid_condition(breakpoint) {
                let text = format!("failed to validate condition of breakpoint {number}, disabling:\n  {reason}");
                self.notify(Notice::Warning(text));
            }
            self.notify(Notice::BreakpointChanged(number));
        }
    }

    /// Drops the locations in modules that are gone.
    pub(crate) fn unbind_breakpoints(&mut self, gone: &[LoadedModule]) {
        let is_gone = |place: &Location| gone.iter().any(|module| place.module.as_ref() == Some(&module.symbols));
        for breakpoint in self.breakpoints.all.values_mut() {
            if breakpoint.locations.extract_if(.., |location| is_gone(&location.place)).count() > 0 {
                self.notices.push_back(Notice::BreakpointChanged(breakpoint.number));
            }
        }
    }

    pub(super) fn add_locations(&self, breakpoint: &mut Breakpoint, places: Vec<Location>) {
        let first_new = breakpoint.locations.len();
        let new = |place| CodeLocation { place, enabled: true, invalid_condition: None, filter: None };
        breakpoint.ever_bound |= self.process.is_some() && !places.is_empty();
        breakpoint.locations.extend(places.into_iter().map(new));
        self.bind_condition(breakpoint, first_new);
        if let Some(spec) = breakpoint.kind.spec() {
            keep_nearest_line(spec, &mut breakpoint.locations, |location| &location.place);
        }
        breakpoint.locations.sort_by_key(|location| (location.place.target, location.place.address));
        breakpoint.locations.dedup_by_key(|location| (location.place.target, location.place.address));
    }

    /// Resolves the condition's names at the locations from index `first` on, and compiles it for each.
    pub(super) fn bind_condition(&self, breakpoint: &mut Breakpoint, first: usize) {
        for location in &mut breakpoint.locations[first..] {
            (location.invalid_condition, location.filter) = (None, None);
            let Some(condition) = &breakpoint.condition else { continue };
            self.evaluate_statically(location.place.target, location.place.frame_place(), |evaluator| match evaluator
                .check_names(condition)
            {
                Err(error) => location.invalid_condition = Some(error.to_string()),
                Ok(()) if location.place.target == TargetId::HOST && evaluator.uses_lane(condition) => {
                    location.invalid_condition = Some("The condition has a meaning only on a GPU.".to_owned());
                }
                Ok(()) => location.filter = evaluator.compile(condition).map(Arc::new),
            });
        }
        if breakpoint.kind.counts_launches() {
            for location in &mut breakpoint.locations[first..] {
                location.filter = Some(in_first_wave(location.filter.take()));
            }
        }
    }

    /// Refuses a condition that means nothing at any location, unless device code that it may suit has yet to load.
    pub(super) fn require_valid_condition(&self, breakpoint: &Breakpoint) -> Result {
        let reasons: Option<Vec<&String>> =
            breakpoint.locations.iter().map(|location| location.invalid_condition.as_ref()).collect();
        let Some(&reason) = reasons.as_ref().and_then(|reasons| reasons.first()) else { return Ok(()) };
        let asked_line = breakpoint.kind.spec().and_then(|spec| spec.as_line()).map(|(_, line)| line);
        let for_gpu = breakpoint.condition.iter().any(|condition| self.evaluate(|e| e.uses_lane(condition)));
        let may_have_twin = |CodeLocation { place, .. }: &CodeLocation| {
            let slid = asked_line.is_some_and(|line| place.source.as_ref().is_some_and(|source| source.line != line));
            self.module_at(place.address).is_some_and(LoadedModule::carries_device_code) && (slid || for_gpu)
        };
        if breakpoint.locations.iter().all(may_have_twin) { Ok(()) } else { Err(Error::refused(reason)) }
    }
}
