//! The words for a breakpoint's or watchpoint's hit.

use lanedb_engine::{
    ApiError, Breakpoint, BreakpointKind, Hit, HitDetail, Incident, Selection, Thread, WatchKind, Watchpoint,
};
use lanedb_expr::Value;
use lanedb_render::escape;

use super::frame::quoted_name;
use crate::interpreter::Session;
use crate::interpreter::arguments::fold_runs;
use crate::output::{out, outln};

/// `Hardware watchpoint 2: total`.
pub fn watchpoint_title(number: u32, watchpoint: &Watchpoint) -> String {
    let kind = match watchpoint.request.kind {
        WatchKind::Write if watchpoint.is_software() => "Watchpoint",
        WatchKind::Write => "Hardware watchpoint",
        WatchKind::Read => "Hardware read watchpoint",
        WatchKind::Access => "Hardware access (read/write) watchpoint",
    };
    let option = if watchpoint.request.by_location { "-location " } else { "" };
    format!("{kind} {}: {option}{}", number.cast_signed(), watchpoint.request.expression)
}

pub(super) fn out_of_scope(number: u32) -> String {
    format!("Watchpoint {number} deleted because the program has left the block in\nwhich its expression is valid.")
}

pub(super) fn is_silent(hit: &Hit) -> bool {
    hit.breakpoint.commands.first().is_some_and(|first| first == "silent")
}

impl Session {
    /// Prints what goes before the frame of a stop: every watchpoint's values, and the first other breakpoint.
    pub(super) fn print_hits(&self, thread: &Thread, at: Selection, hits: &[Hit]) {
        for hit in hits {
            if let Some((lane, reason)) = &hit.condition_error {
                let lane = thread.position.map(|_| format!(" in lane {lane}")).unwrap_or_default();
                let number = hit.breakpoint.number;
                self.output.error(format_args!("Error in testing condition for breakpoint {number}{lane}:\n{reason}"));
            }
            if let BreakpointKind::Watch(watchpoint) = &hit.breakpoint.kind {
                self.print_watch_hit(thread, at, hit, watchpoint);
            }
            if let (HitDetail::Event(what), false) = (&hit.detail, is_silent(hit)) {
                outln!(self, "\n{}\n{}", self.hit_title(thread, hit), escape(what));
            }
        }
        if let Some((hit, error)) = self.caught_error(at, hits) {
            return self.print_api_error(thread, hit, &error);
        }
        let is_placed = |hit: &&Hit| matches!(hit.detail, HitDetail::Location(_) | HitDetail::Caught(_));
        if let Some(hit) = hits.iter().filter(is_placed).find(|hit| !is_silent(hit)) {
            if let HitDetail::Caught(Incident::Load(_) | Incident::Unload(_)) = hit.detail {
                return outln!(self, "\n{}", self.hit_title(thread, hit));
            }
            let work_item = self.debugger.frame(at).ok().and_then(|frame| self.debugger.work_item(&frame));
            let work_item = work_item.map(|[x, y, z]| format!(", with work-item [{x},{y},{z}]")).unwrap_or_default();
            out!(self, "\n{}{work_item}, ", self.hit_title(thread, hit));
        }
    }

    fn print_watch_hit(&self, thread: &Thread, at: Selection, hit: &Hit, watchpoint: &Watchpoint) {
        let text = |value: &Option<Value>| match (value, self.debugger.frame(at)) {
            (Some(value), Ok(frame)) => self
                .debugger
                .evaluate_in(&frame, |evaluator| lanedb_render::value(evaluator, value, &self.options.print)),
            _ => "<unreadable>".to_owned(),
        };
        let title = format!("{}{}", self.who_hit(thread), watchpoint_title(hit.breakpoint.number, watchpoint));
        match &hit.detail {
            HitDetail::Changed { old, new } => {
                outln!(self, "\n{title}\n\nOld value = {}\nNew value = {}", text(old), text(new));
            }
            HitDetail::Touched(value) => outln!(self, "\n{title}\n\nValue = {}", text(value)),
            _ => outln!(self, "\n{}", out_of_scope(hit.breakpoint.number)),
        }
    }

    fn caught_error<'a>(&self, at: Selection, hits: &'a [Hit]) -> Option<(&'a Hit, ApiError)> {
        let hit =
            hits.iter().find(|hit| matches!(hit.breakpoint.kind, BreakpointKind::Catch { .. }) && !is_silent(hit))?;
        Some((hit, self.debugger.api_error(&self.debugger.frame(at).ok()?)?))
    }

    fn print_api_error(&self, thread: &Thread, hit: &Hit, ApiError { code, name, text }: &ApiError) {
        // ROCm's runtime starts threads of its own, so scripts expect the thread to be named even if it is alone.
        let alone = self
            .thread_title(thread)
            .is_none()
            .then(|| format!("Thread {}{} hit ", self.thread_id(thread), quoted_name(thread)));
        outln!(self, "\n{}{}", alone.unwrap_or_default(), self.hit_title(thread, hit));
        let runtime = if name.starts_with("cuda") { "CUDA" } else { "HIP" };
        outln!(self, "{runtime} API call failed with error {} ({code}): {}", escape(name), escape(text));
        outln!(self, "The $_hiperr convenience variable holds the error number.");
    }

    fn who_hit(&self, thread: &Thread) -> String {
        self.thread_title(thread).map(|title| title + " hit ").unwrap_or_default()
    }

    /// `Thread 3 "name" hit Breakpoint 1, with lanes [0-63]`.
    pub(super) fn hit_title(&self, thread: &Thread, hit: &Hit) -> String {
        let Breakpoint { number, temporary, kind, locations, .. } = &hit.breakpoint;
        let number = number.cast_signed();
        let name = match (kind, temporary, &hit.detail) {
            (BreakpointKind::Watch(watchpoint), ..) => watchpoint_title(hit.breakpoint.number, watchpoint),
            (_, false, HitDetail::Caught(incident)) => format!("Catchpoint {number}{}", self.incident_text(incident)),
            (_, true, HitDetail::Caught(incident)) => {
                format!("Temporary catchpoint {number}{}", self.incident_text(incident))
            }
            (BreakpointKind::Catch { event, .. }, false, _) => format!("Catchpoint {number} ({event})"),
            (BreakpointKind::Catch { event, .. }, true, _) => format!("Temporary catchpoint {number} ({event})"),
            (_, true, _) => format!("Temporary breakpoint {number}"),
            (_, _, HitDetail::Location(index)) if locations.len() > 1 => format!("Breakpoint {number}.{}", index + 1),
            _ => format!("Breakpoint {number}"),
        };
        let lanes = match hit.lanes.count() {
            _ if thread.position.is_none() => String::new(),
            1 => format!(", with lane {}", fold_runs(hit.lanes.iter())),
            _ => format!(", with lanes [{}]", fold_runs(hit.lanes.iter())),
        };
        format!("{}{name}{lanes}", self.who_hit(thread))
    }

    /// The place of a hit, where it has one.
    pub(super) fn hit_location(&self, hit: &Hit) -> String {
        match hit.detail {
            HitDetail::Location(index) => self.location_text(&hit.breakpoint.locations[index].place),
            _ => "at an earlier instruction".to_owned(),
        }
    }
}
