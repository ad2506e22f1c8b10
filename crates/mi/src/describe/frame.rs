//! Frames, their variables, threads and libraries.

use lanedb_engine::{Frame, LoadedModule, ModuleKind, Thread};
use lanedb_expr::{Evaluator, NamedValue, TypeExt};
use lanedb_render::{Options, escape, type_name};
use lanedb_session::Session;
use lanedb_symbols::{SourceFile, SourceLine, TypeKind};

use super::group;
use crate::syntax::{Fields, Item, address};

/// Which values a list of variables has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    None,
    All,
    /// Those that are not arrays, structs or unions. Every variable then has its type too.
    Simple,
}

/// `file` and `fullname`.
pub fn source(session: &Session, file: &SourceFile) -> Fields {
    Fields::one("file", file.name()).with("fullname", session.source_path(file).to_string_lossy())
}

/// `file`, `fullname` and `line`.
pub fn place(session: &Session, line: &SourceLine) -> Fields {
    source(session, &line.file).with("line", line.line)
}

/// The level of the frame that a client knows as level 0 of the selected thread. A wave's stop is shown in the user's own
/// code, and editors take a stop to be in frame 0, so the toolchain's frames inside that one are left out.
pub fn first_level(session: &Session) -> usize {
    session.debugger.selection().ok().and_then(|at| session.top_frame(at.thread).ok()).map_or(0, |top| top.level)
}

/// A frame as a stack lists it. `first` is the [`first_level`].
pub fn frame(session: &Session, frame: &Frame, first: usize) -> Fields {
    Fields::one("level", frame.level.saturating_sub(first)).and(describe(session, frame, None))
}

/// A frame with no level, as a stop has it.
pub fn frame_with_arguments(session: &Session, frame: &Frame) -> Fields {
    let arguments = session.debugger.evaluate_in(frame, |evaluator| {
        Item::list(evaluator.arguments().iter().map(|argument| {
            let value = lanedb_render::argument(evaluator, argument, &session.options.print);
            Fields::one("name", escape(&argument.name)).with("value", value)
        }))
    });
    describe(session, frame, Some(arguments))
}

fn describe(session: &Session, frame: &Frame, arguments: Option<Item>) -> Fields {
    let fields = Fields::one("addr", address(frame.pc()));
    if frame.is_dummy() {
        return fields.with("func", "<function called from gdb>");
    }
    if frame.is_signal_trampoline() {
        return fields.with("func", "<signal handler called>");
    }
    let library = session.debugger.module_at(frame.pc()).filter(|module| module.kind != ModuleKind::Executable);
    let origin = match frame.source() {
        Some(line) => place(session, &line),
        None => Fields::each("from", library.map(|library| &library.name)),
    };
    let architecture = session.debugger.evaluate_in(frame, |evaluator| evaluator.context().architecture());
    let fields = fields.with("func", session.frame_name(frame)).maybe("args", arguments).and(origin);
    fields.maybe("arch", architecture.map(|architecture| architecture.name().to_owned()))
}

/// A variable's type and value, as far as they are wanted.
pub fn variable(evaluator: &Evaluator<'_>, variable: &NamedValue, values: Values, options: &Options) -> Fields {
    let ty = variable.value.as_ref().ok().map(|value| value.ty()).filter(|_| values == Values::Simple);
    let is_aggregate =
        ty.is_some_and(|ty| matches!(ty.referent().class(), TypeKind::Array { .. } | TypeKind::Composite(_)));
    let text = (values != Values::None && !is_aggregate).then(|| lanedb_render::named(evaluator, variable, options));
    Fields::each("type", ty.map(type_name)).maybe("value", text)
}

/// A frame with both its level and its arguments.
pub fn with_level(session: &Session, frame: &Frame, first: usize) -> Fields {
    Fields::one("level", frame.level.saturating_sub(first)).and(frame_with_arguments(session, frame))
}

pub fn thread(session: &Session, thread: &Thread) -> Fields {
    let frame = session.top_frame(thread.number).ok().and_then(|at| session.debugger.frame(at).ok());
    Fields::one("id", thread.number)
        .with("target-id", &thread.target_id)
        .maybe("name", thread.name.as_deref().map(escape))
        .maybe("frame", frame.map(|frame| with_level(session, &frame, frame.level)))
        .with("state", if thread.running { "running" } else { "stopped" })
}

/// The selected lane if the thread is a wave, and the selected frame if it is stopped.
pub fn selection(session: &Session) -> Fields {
    let thread = session.debugger.selection().and_then(|at| session.debugger.thread(at.thread)).ok();
    let lane = thread.filter(|thread| thread.position.is_some()).map(|wave| wave.lane);
    let frame = session.debugger.selected_frame().ok();
    Fields::each("lane-id", lane).maybe("frame", frame.map(|frame| with_level(session, &frame, first_level(session))))
}

pub fn library(session: &Session, module: &LoadedModule, is_read: bool) -> Fields {
    let range = module.symbols.object.section(".text").map(|text| {
        let [from, to] = [text.start, text.end].map(|end| address(module.symbols.address(end)));
        Fields::one("from", from).with("to", to)
    });
    Fields::one("id", &module.name)
        .with("target-name", &module.name)
        .with("host-name", &module.name)
        .with("symbols-loaded", u32::from(is_read))
        .with("thread-group", group(session.debugger.current_inferior()))
        .with("ranges", Item::list(range))
}
