//! Stacks, and why a thread stopped.

use lanedb_engine::{BreakpointKind, Cause, Frame, Selection, signal_description, signal_name};
use lanedb_expr::Evaluator;
use lanedb_render::escape;
use lanedb_symbols::SourceFile;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::page;
use super::threads::UNLISTED;
use crate::error::{Result, refusal};
use crate::session::Session;

/// The most frames in one response. A stack that has overflowed has hundreds of thousands.
const LONGEST_TRACE: u64 = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    thread_id: u32,
    #[serde(default)]
    start_frame: u32,
    #[serde(default)]
    levels: u64,
}

pub fn trace(session: &mut Session, arguments: Trace) -> Result<Json> {
    if arguments.thread_id == UNLISTED {
        let name = "Type `focus block X,Y thread X,Y` in the debug console to see one.";
        let hint = json!({"id": 0, "name": name, "line": 0, "column": 0, "presentationHint": "label"});
        return Ok(json!({"stackFrames": [hint], "totalFrames": 1}));
    }
    let (top, start) = (session.top_frame(arguments.thread_id)?, arguments.start_frame as usize);
    let count = page(0, arguments.levels, LONGEST_TRACE).end as usize;
    let mut frames: Vec<_> =
        session.debugger.frames(top.thread, top.lane)?.skip(top.level + start).take(count + 1).collect();
    // Counting the rest would unwind it. A total that is too high makes the editor ask until a page comes up short.
    let total = start + frames.len() + if frames.len() > count { count } else { 0 };
    frames.truncate(count);
    let rows: Vec<_> = frames.iter().map(|frame| session.describe_frame(top, frame)).collect();
    Ok(json!({"stackFrames": rows, "totalFrames": total}))
}

pub(super) fn source(file: &SourceFile) -> Json {
    let path = file.path();
    json!({
        "name": path.file_name().map(|name| escape(&name.to_string_lossy())),
        "path": path.to_string_lossy(),
        "presentationHint": (!path.exists()).then_some("deemphasize"),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exception {
    thread_id: u32,
}

pub fn exception(session: &mut Session, arguments: Exception) -> Result<Json> {
    let none = || refusal("That thread has not stopped at an exception.");
    let stop = session.stop.as_ref().filter(|stop| stop.at.thread == arguments.thread_id).ok_or_else(none)?;
    let (id, description) = match &stop.cause {
        Cause::Signal(signal) => {
            let plain = || signal_description(signal.number).to_string();
            (signal_name(signal.number).to_string(), signal.explanation.clone().unwrap_or_else(plain))
        }
        Cause::Hits { hits, .. } => {
            let BreakpointKind::Catch { event, .. } = hits[0].breakpoint.kind else { return Err(none()) };
            match session.debugger.api_error(&session.debugger.frame(stop.at)?) {
                Some(error) => (escape(&error.name), escape(&error.text)),
                None => ("catchpoint".to_owned(), event.to_owned()),
            }
        }
        _ => return Err(none()),
    };
    Ok(json!({"exceptionId": id, "description": description, "breakMode": "always"}))
}

impl Session {
    /// Where a thread's stack is shown from. An editor opens the file of the first frame, so for a wave that is the
    /// user's own code and not the toolchain's, unless a step has led there.
    pub(super) fn top_frame(&self, thread: u32) -> Result<Selection> {
        let lane = self.debugger.thread(thread)?.lane;
        match &self.stop {
            Some(stop) if (stop.at.thread, stop.at.lane) == (thread, lane) => Ok(stop.at),
            _ => Ok(self.debugger.shown_frame(thread, lane)?),
        }
    }

    /// The frame that the editor names, or else the selected one if there is any.
    pub(super) fn viewpoint(&self, frame: Option<usize>) -> Result<Option<Selection>> {
        match frame.filter(|&handle| handle > 0) {
            Some(handle) => self.frames.get(handle).map(Some),
            None => Ok(self.debugger.selection().ok().and_then(|at| self.top_frame(at.thread).ok())),
        }
    }

    pub(super) fn evaluate_at<T>(
        &self,
        at: Option<Selection>,
        work: impl FnOnce(&Evaluator<'_>) -> Result<T>,
    ) -> Result<T> {
        match at {
            Some(at) => self.debugger.evaluate_in(&self.debugger.frame(at)?, work),
            None => self.debugger.evaluate(work),
        }
    }

    fn describe_frame(&mut self, top: Selection, frame: &Frame) -> Json {
        let name = match frame.name() {
            _ if frame.is_signal_trampoline() => "<signal handler called>".to_owned(),
            Some(name) => escape(&name),
            None => format!("{:#x}", frame.pc()),
        };
        let place = frame.source();
        let is_foreign = place.as_ref().is_none_or(|place| self.debugger.settings.skips_file(&place.file));
        json!({
            "id": self.frames.add(Selection { level: frame.level, ..top }),
            "name": name,
            "source": place.as_ref().map(|place| source(&place.file)),
            "line": place.as_ref().map_or(0, |place| self.editor.its_line(place.line)),
            "column": place.as_ref().map_or(0, |_| self.editor.first_column()),
            "instructionPointerReference": format!("{:#x}", frame.pc()),
            "presentationHint": is_foreign.then_some("subtle"),
        })
    }
}
