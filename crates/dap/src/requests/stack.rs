//! Stacks, and why a thread stopped.

use dapts::{
    ExceptionBreakMode, ExceptionInfoArguments, ExceptionInfoResponse, Source, SourcePresentationHint, StackFrame,
    StackFramePresentationHint, StackTraceArguments, StackTraceResponse,
};
use lanedb_engine::{BreakpointKind, Cause, Frame, Selection, signal_name};
use lanedb_render::escape;
use lanedb_session::{Result, Session, signal_description};
use lanedb_symbols::SourceFile;

use super::threads::UNLISTED;
use super::{Adapter, page, refusal, thread_number};

/// The most frames in one response. A stack that has overflowed has hundreds of thousands.
const LONGEST_TRACE: u64 = 1000;

/// A frame with no source.
fn bare_frame(id: u64, name: String, presentation_hint: Option<StackFramePresentationHint>) -> StackFrame {
    let (can_restart, end_column, end_line, instruction_pointer_reference, module_id, source) = Default::default();
    StackFrame {
        id,
        name,
        presentation_hint,
        line: 0,
        column: 0,
        can_restart,
        end_column,
        end_line,
        instruction_pointer_reference,
        module_id,
        source,
    }
}

pub fn trace(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: StackTraceArguments,
) -> Result<StackTraceResponse> {
    if arguments.thread_id == UNLISTED {
        let name = "Type `focus block X,Y thread X,Y` in the debug console to see one.";
        let hint = bare_frame(0, name.to_owned(), Some(StackFramePresentationHint::Label));
        return Ok(StackTraceResponse { stack_frames: vec![hint], total_frames: Some(1) });
    }
    let top = session.top_frame(thread_number(arguments.thread_id)?)?;
    let start = arguments.start_frame.unwrap_or(0).min(u32::MAX.into()) as usize;
    let count = page(None, arguments.levels, LONGEST_TRACE).end as usize;
    let mut frames: Vec<_> =
        session.debugger.frames(top.thread, top.lane)?.skip(top.level + start).take(count + 1).collect();
    // Counting the rest would unwind it. A total that is too high makes the editor ask until a page comes up short.
    let total = start + frames.len() + if frames.len() > count { count } else { 0 };
    frames.truncate(count);
    let stack_frames = frames.iter().map(|frame| adapter.describe_frame(session, top, frame)).collect();
    Ok(StackTraceResponse { stack_frames, total_frames: Some(total as u64) })
}

pub fn exception(
    _: &mut Adapter,
    session: &mut Session,
    arguments: ExceptionInfoArguments,
) -> Result<ExceptionInfoResponse> {
    let none = || refusal("That thread has not stopped at an exception.");
    let stop = session.last_stop().filter(|stop| u64::from(stop.at.thread) == arguments.thread_id).ok_or_else(none)?;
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
    Ok(ExceptionInfoResponse {
        exception_id: id,
        description: Some(description),
        break_mode: ExceptionBreakMode::Always,
        details: None,
    })
}

impl Adapter {
    /// The frame that the editor names, or else the selected one if there is any.
    pub(super) fn viewpoint(&self, session: &Session, frame: Option<u64>) -> Result<Option<Selection>> {
        match frame.filter(|&handle| handle > 0) {
            Some(handle) => self.frames.get(handle).map(Some),
            None => Ok(session.debugger.selection().ok().and_then(|at| session.top_frame(at.thread).ok())),
        }
    }

    pub(super) fn source(&self, session: &Session, file: &SourceFile) -> Source {
        let path = session.source_path(file);
        Source {
            name: path.file_name().map(|name| escape(&name.to_string_lossy())),
            path: Some(self.editor.its_path(&path)),
            presentation_hint: (!path.exists()).then_some(SourcePresentationHint::Deemphasize),
            ..Source::default()
        }
    }

    fn describe_frame(&mut self, session: &Session, top: Selection, frame: &Frame) -> StackFrame {
        let name = match frame.name() {
            _ if frame.is_dummy() => "<function called from gdb>".to_owned(),
            _ if frame.is_signal_trampoline() => "<signal handler called>".to_owned(),
            Some(name) => escape(&name),
            None => format!("{:#x}", frame.pc()),
        };
        let place = frame.source();
        let is_foreign = place.as_ref().is_none_or(|place| session.debugger.settings.skips_file(&place.file));
        let id = self.frames.add(Selection { level: frame.level, ..top }).into();
        StackFrame {
            source: place.as_ref().map(|place| self.source(session, &place.file)),
            line: place.as_ref().map_or(0, |place| self.editor.its_line(place.line)),
            column: place.as_ref().map_or(0, |_| self.editor.first_column()),
            instruction_pointer_reference: Some(format!("{:#x}", frame.pc())),
            ..bare_frame(id, name, is_foreign.then_some(StackFramePresentationHint::Subtle))
        }
    }
}
