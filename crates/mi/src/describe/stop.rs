//! The fields of `*stopped`.

use lanedb_engine::{
    BreakpointKind, Cause, ExitStatus, Frame, Hit, HitDetail, Incident, Returned, Stop, WatchKind, signal_name,
};
use lanedb_expr::Value;
use lanedb_session::{Result, Session, disposition, signal_description};

use super::{frame_with_arguments, watchpoint};
use crate::syntax::{Fields, Item};

/// With no `stop`, the thread is stopped for a reason that the protocol has no word for.
pub fn stop(session: &Session, at: lanedb_engine::Selection, stop: Option<&Stop>) -> Result<Fields> {
    let (thread, frame) = (session.debugger.thread(at.thread)?, session.debugger.frame(at)?);
    let (mut before, mut after) = (Fields::new(), Fields::new());
    match stop.map(|stop| &stop.cause) {
        None => {}
        Some(Cause::CallReturned) => return Ok(before),
        Some(Cause::Hits { hits, .. }) => before = reasons(session, &frame, hits),
        Some(Cause::Stepped { .. }) => before = reason("end-stepping-range"),
        Some(Cause::Reached) => before = reason("location-reached"),
        Some(Cause::HistoryStart) => before = reason("no-history"),
        Some(Cause::Interrupted) => before = reason("signal-received").and(signal(0)),
        Some(Cause::Signal(received)) => before = reason("signal-received").and(signal(received.number)),
        Some(Cause::Finished(returned)) => {
            before = reason("function-finished");
            if let Some(Returned::Value(value)) = returned {
                // The session has just recorded it.
                after = Fields::one("gdb-result-var", format!("${}", session.debugger.store.history_length()))
                    .with("return-value", text(session, &frame, Some(value)));
            }
        }
    }
    let stopped = if session.debugger.is_non_stop() { Item::list([thread.number]) } else { "all".into() };
    Ok(before
        .with("frame", frame_with_arguments(session, &frame))
        .and(after)
        .with("thread-id", thread.number)
        .maybe("lane-id", thread.position.map(|_| at.lane))
        .with("stopped-threads", stopped))
}

pub fn exit(status: ExitStatus) -> Fields {
    match status {
        ExitStatus::Code(0) => reason("exited-normally"),
        ExitStatus::Code(code) => reason("exited").with("exit-code", format!("0{code:o}")),
        ExitStatus::Signal(number) => reason("exited-signalled").and(signal(number)),
    }
}

fn reason(word: &str) -> Fields {
    Fields::one("reason", word)
}

fn signal(number: i32) -> Fields {
    match number {
        0 => Fields::one("signal-name", "0").with("signal-meaning", "Signal 0"),
        _ => Fields::one("signal-name", signal_name(number)).with("signal-meaning", signal_description(number)),
    }
}

fn text(session: &Session, frame: &Frame, value: Option<&Value>) -> String {
    let Some(value) = value else { return "<unreadable>".to_owned() };
    session.debugger.evaluate_in(frame, |evaluator| lanedb_render::value(evaluator, value, &session.options.print))
}

/// Those of every watchpoint, and of the first other breakpoint.
fn reasons(session: &Session, frame: &Frame, hits: &[Hit]) -> Fields {
    let (mut fields, mut first) = (Fields::new(), None);
    for hit in hits {
        let (number, shown) = (hit.breakpoint.number, |value: &Option<Value>| text(session, frame, value.as_ref()));
        let BreakpointKind::Watch(watched) = &hit.breakpoint.kind else {
            first = first.or(Some(hit));
            continue;
        };
        let (word, unchanged) = match watched.request.kind {
            WatchKind::Write => ("watchpoint-trigger", "value"),
            WatchKind::Read => ("read-watchpoint-trigger", "value"),
            WatchKind::Access => ("access-watchpoint-trigger", "new"),
        };
        let trigger = |value: Fields| reason(word).and(watchpoint(number, watched)).with("value", value);
        fields = fields.and(match &hit.detail {
            HitDetail::Changed { old, new } => trigger(Fields::one("old", shown(old)).with("new", shown(new))),
            HitDetail::Touched(value) => trigger(Fields::one(unchanged, shown(value))),
            _ => reason("watchpoint-scope").with("wpnum", number),
        });
    }
    let Some(Hit { breakpoint, detail, .. }) = first else { return fields };
    let caught = |word| reason(word).with("disp", disposition(breakpoint)).with("bkptno", breakpoint.number);
    if let HitDetail::Caught(incident) = detail {
        let libraries = |names: &Vec<String>| Item::NamedList(Fields::each("library", names));
        return fields.and(match incident {
            Incident::Fork { pid, vfork } => caught(if *vfork { "vfork" } else { "fork" }).with("newpid", *pid),
            Incident::Exec(path) => caught("exec").with("new-exec", path.to_string_lossy()),
            Incident::Load(names) => reason("solib-event").with("added", libraries(names)),
            Incident::Unload(names) => reason("solib-event").with("removed", libraries(names)),
            Incident::SystemCall { number, returning } => {
                caught(if *returning { "syscall-return" } else { "syscall-entry" }).with("syscall-number", *number)
            }
            Incident::Signal(number) => caught("signal-received").and(signal(*number)),
        });
    }
    let (number, why) =
        (Fields::one("bkptno", breakpoint.number), reason("breakpoint-hit").with("disp", disposition(breakpoint)));
    fields.and(match (&breakpoint.kind, detail) {
        (BreakpointKind::Catch { event, .. }, _) if event.starts_with("exception") => number.and(why),
        (BreakpointKind::Catch { .. }, _) => match session.debugger.api_error(frame) {
            Some(error) => why
                .and(number)
                .with("hiperr-code", error.code.to_string())
                .with("hiperr-name", error.name)
                .with("hiperr-str", error.text),
            None => why.and(number),
        },
        (_, HitDetail::Location(index)) if breakpoint.locations.len() > 1 => why.and(number).with("locno", index + 1),
        _ => why.and(number),
    })
}
