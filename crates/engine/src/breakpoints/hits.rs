//! Which breakpoints a stopped thread has hit, and in which lanes.

use lanedb_expr::{FramePlace, Value};
use lanedb_machine::LaneMask;

use super::spec::Form;
use super::{Breakpoint, BreakpointKind};
use crate::process::ThreadKey;
use crate::{Debugger, Error, Hit, HitDetail, Result};

impl Debugger {
    /// The hits of a thread that is at `pc`. Nothing is counted yet.
    pub(crate) fn hits_at(&self, thread: ThreadKey, pc: u64) -> Result<Vec<Hit>> {
        let process = self.process()?;
        let mut hits = Vec::new();
        for breakpoint in self.breakpoints() {
            if let BreakpointKind::Watch(watchpoint) = &breakpoint.kind
                && watchpoint.scope_end() == Some((thread, pc))
                && watchpoint.is_out_of_scope(process)
            {
                let (lanes, detail) = (LaneMask::only(process.lane_of(thread)), HitDetail::OutOfScope);
                hits.push(Hit { breakpoint: breakpoint.clone(), lanes, detail, condition_error: None });
            }
            let index = breakpoint.locations.iter().position(|location| {
                location.is_active() && location.place.address == pc && location.place.target == thread.target
            });
            let applies = || match breakpoint.kind.spec().map(|spec| &spec.form) {
                _ if !breakpoint.enabled => false,
                Some(Form::Launches(_)) => process.is_first_wave(thread),
                // A type that can't be read counts, so that no stop is lost.
                Some(Form::Throws(types)) => self.thrown(thread).is_none_or(|(name, _)| types.is_match(&name)),
                _ => true,
            };
            if let Some(index) = index.filter(|_| applies()) {
                let place = breakpoint.condition.as_ref().and_then(|_| breakpoint.locations[index].place.frame_place());
                let lanes = process.active_lanes(thread)?;
                hits.extend(self.test(breakpoint, thread, lanes, place, HitDetail::Location(index))?);
            }
        }
        Ok(hits)
    }

    /// A hit in those of `lanes` where the breakpoint applies. A condition that can't be evaluated counts as true, so
    /// that no stop is lost.
    pub(crate) fn test(
        &self,
        breakpoint: &Breakpoint,
        thread: ThreadKey,
        mut lanes: LaneMask,
        place: Option<FramePlace>,
        detail: HitDetail,
    ) -> Result<Option<Hit>> {
        let process = self.process()?;
        if breakpoint.thread.is_some_and(|number| process.number_of(thread) != Some(number)) {
            return Ok(None);
        }
        let mut condition_error = None;
        if let Some(condition) = &breakpoint.condition {
            let mut held = Vec::new();
            for lane in lanes.iter() {
                let frame = self.frames_of(thread, lane)?.next().ok_or(Error::NoStack)?;
                let place = place.clone().or_else(|| frame.place());
                let outcome = self.evaluate_with(Some(frame), place, |evaluator| evaluator.holds(condition));
                if let Err(error) = &outcome {
                    condition_error.get_or_insert((lane, error.to_string()));
                }
                held.extend(outcome.unwrap_or(true).then_some(lane));
            }
            lanes = held.into_iter().collect();
        }
        Ok((!lanes.is_empty()).then(|| Hit { breakpoint: breakpoint.clone(), lanes, detail, condition_error }))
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
