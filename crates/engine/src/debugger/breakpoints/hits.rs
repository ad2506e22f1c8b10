//! Which breakpoints a stopped thread has hit, and in which lanes.

use lanedb_expr::{LexicalScope, Value};
use lanedb_machine::LaneMask;

use crate::breakpoint::{Breakpoint, BreakpointKind, CodeLocation, Form, Hit, HitDetail, Watchpoint};
use crate::debugger::Debugger;
use crate::debugger::python::is_same;
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::process::Process;
use crate::notice::Warning;

/// A hit whose condition has yet to be tested, and where the condition's names are looked up if not in the frame.
type Candidate = (Hit, Option<LexicalScope>);

impl Debugger {
    /// The hits of a thread that is at `pc`. Nothing is counted yet.
    pub(crate) fn hits_at(&mut self, thread: ThreadKey, pc: u64) -> Result<Vec<Hit>> {
        let process = self.process()?;
        let (mut hits, mut candidates, python_line) = (Vec::new(), Vec::new(), self.python_line(thread, pc));
        for breakpoint in self.all_breakpoints() {
            if let BreakpointKind::Watch(watchpoint) = &breakpoint.kind
                && watchpoint.scope_end() == Some((thread, pc))
                && has_left_scope(process, watchpoint)
            {
                let mut hit = Hit::new(breakpoint, LaneMask::only(process.lane_of(thread)), HitDetail::OutOfScope);
                // They may name the variables that are gone.
                hit.breakpoint.commands.clear();
                hits.push(hit);
            }
            let is_here = |location: &CodeLocation| {
                let is_reached = match location.place.interpreted_line() {
                    Some(line) => python_line.as_ref().is_some_and(|reached| is_same(line, reached)),
                    None => location.place.address == pc,
                };
                location.is_active() && is_reached && location.place.target == thread.target
            };
            let as_child_has_it = breakpoint.unlisted.iter().any(is_here).then(|| Breakpoint {
                locations: breakpoint.locations_in(thread.target.inferior).cloned().collect(),
                ..breakpoint.clone()
            });
            let breakpoint = as_child_has_it.as_ref().unwrap_or(breakpoint);
            let index = breakpoint.locations.iter().position(is_here);
            let applies = || match breakpoint.kind.spec().map(|spec| &spec.form) {
                _ if !breakpoint.enabled => false,
                Some(Form::Launches(_)) => process.is_first_wave(thread),
                // A type that can't be read counts, so that no stop is lost.
                Some(Form::Throws(types)) => self.thrown(thread).is_none_or(|(name, _)| types.is_match(&name)),
                _ => true,
            };
            if let Some(index) = index.filter(|_| applies()) {
                let place = breakpoint.condition.as_ref().and_then(|_| breakpoint.locations[index].place.frame_place());
                candidates
                    .push((Hit::new(breakpoint, process.active_lanes(thread)?, HitDetail::Location(index)), place));
            }
        }
        hits.extend(self.test_conditions(thread, candidates)?);
        Ok(hits)
    }

    /// Narrows hits to the lanes where their breakpoints apply, and drops those that have none left.
    pub(crate) fn test_conditions(&mut self, thread: ThreadKey, candidates: Vec<Candidate>) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for (mut hit, place) in candidates {
            let (process, breakpoint) = (self.process()?, &hit.breakpoint);
            let key = (thread, breakpoint.number);
            if !breakpoint.applies_to(thread.target.inferior)
                || breakpoint.thread.is_some_and(|number| process.number_of(thread) != Some(number))
                || self.breakpoints.testing.contains(&key)
                || (!self.settings.stop_in_calls && process.control.calls.iter().any(|call| call.thread == thread))
            {
                continue;
            }
            self.breakpoints.testing.push(key);
            let tested = self.test_condition(thread, &mut hit, place);
            self.breakpoints.testing.pop();
            tested?;
            hits.extend((!hit.lanes.is_empty()).then_some(hit));
        }
        Ok(hits)
    }

    /// A condition that can't be evaluated counts as true, so that no stop is lost.
    fn test_condition(&mut self, thread: ThreadKey, hit: &mut Hit, place: Option<LexicalScope>) -> Result {
        let Some(condition) = &hit.breakpoint.condition else { return Ok(()) };
        let (mut held, unfinished_calls) = (Vec::new(), self.unfinished_calls);
        for lane in hit.lanes.iter() {
            let frame = self.frames_of(thread, lane)?.next().ok_or(Error::NoStack)?;
            let place = place.clone().or_else(|| frame.place());
            let outcome = self.evaluate_mut_with(Some(frame), place, |evaluator| evaluator.holds(condition));
            if let Err(error) = &outcome {
                if self.unfinished_calls != unfinished_calls {
                    self.warn(Warning::ConditionAbandoned(hit.breakpoint.number, error.clone()));
                    return Err(error.clone().into());
                }
                hit.condition_error.get_or_insert((lane, error.clone()));
            }
            held.extend(outcome.unwrap_or(true).then_some(lane));
        }
        hit.lanes = held.into_iter().collect();
        Ok(())
    }

    /// Counts hits whose turn has come, and gives those that are to be acted on.
    pub(crate) fn count_hits(&mut self, mut hits: Vec<Hit>) -> Vec<Hit> {
        let mut spent = Vec::new();
        hits.retain_mut(|hit| {
            let Some(breakpoint) = self.breakpoints.all.get_mut(&hit.breakpoint.number) else { return false };
            if matches!(hit.detail, HitDetail::OutOfScope) {
                spent.push((breakpoint.number, true));
                return true;
            }
            if !breakpoint.enabled {
                return false;
            }
            breakpoint.hits += 1;
            if let HitDetail::Caught(incident) = &hit.detail {
                breakpoint.last_caught = Some(incident.clone());
            }
            if breakpoint.ignore > 0 {
                breakpoint.ignore -= 1;
                return false;
            }
            breakpoint.disable_after = breakpoint.disable_after.map(|count| count.saturating_sub(1));
            if breakpoint.temporary || breakpoint.disable_after == Some(0) {
                spent.push((breakpoint.number, breakpoint.temporary));
            }
            (hit.breakpoint.hits, hit.breakpoint.commands) = (breakpoint.hits, breakpoint.commands.clone());
            self.store.set("_hit_bpnum", Value::int(breakpoint.number as i32));
            true
        });
        for (number, delete) in spent {
            let disable = |breakpoint: &mut Breakpoint| (breakpoint.enabled, breakpoint.disable_after) = (false, None);
            // Neither can fail for a breakpoint that exists.
            let _ = if delete { self.delete_breakpoint(number) } else { self.edit_breakpoint(number, disable) };
        }
        hits
    }
}

/// Whether the frame whose variables a watchpoint names has returned. Its thread must be still.
fn has_left_scope(process: &Process, watchpoint: &Watchpoint) -> bool {
    let (Some((thread, lane)), Some(scope)) = (watchpoint.owner, watchpoint.scope) else { return false };
    !process.stack(thread, lane).is_ok_and(|stack| stack.depth(process, 0) >= scope.depth)
}
