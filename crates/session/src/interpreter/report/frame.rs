//! Frames, threads and places as text.

use lanedb_engine::{Frame, Location, ModuleKind, Thread};
use lanedb_machine::Lane;
use lanedb_render::escape;
use lanedb_symbols::{Function, Language, SourceLine, TypeKind};

use crate::interpreter::{Pane, Session};
use crate::output::{Style, outln};

/// The choices of `set print frame-arguments`.
pub const FRAME_ARGUMENTS: &[&str] = &["scalars", "all", "none", "presence"];

/// The choices of `set print frame-info`.
pub const FRAME_INFO: &[&str] =
    &["auto", "source-line", "location", "source-and-location", "location-and-address", "short-location"];

/// The choices of `set filename-display`.
pub const FILE_NAMES: &[&str] = &["relative", "basename", "absolute"];

impl Session {
    /// Whether to print a frame's location and its line of source. `usual` is what the command prints of its own accord.
    pub(crate) fn frame_parts(&self, frame: &Frame, usual: (bool, bool)) -> (bool, bool) {
        match FRAME_INFO[self.options.frame_info] {
            _ if frame.source().is_none() => (true, false),
            "auto" => usual,
            "source-line" => (false, true),
            "source-and-location" => (true, true),
            _ => (true, false),
        }
    }

    /// `0x... in name (arguments) at file:line`.
    pub(crate) fn frame_line(&self, frame: &Frame) -> String {
        self.debugger.viewing_from(frame, || self.own_frame_line(frame))
    }

    fn own_frame_line(&self, frame: &Frame) -> String {
        if frame.is_signal_trampoline() {
            return "<signal handler called>".to_owned();
        }
        if frame.is_dummy() {
            return "<function called from gdb>".to_owned();
        }
        let source = frame.source();
        let mut text = String::new();
        let info = FRAME_INFO[self.options.frame_info];
        let is_short = info == "short-location";
        if !is_short && (source.is_none() || !frame.is_at_line_start() || info == "location-and-address") {
            text += &format!("{} in ", self.address(frame.pc()));
        }
        text += &format!(
            "{} ({})",
            self.output.paint(Style::Function, self.frame_name(frame)),
            self.frame_arguments(frame)
        );
        let library = self.debugger.module_at(frame.pc()).filter(|module| module.kind != ModuleKind::Executable);
        match (source, library) {
            _ if is_short => {}
            (Some(source), _) => text += &format!(" at {}", self.file_and_line(&source)),
            (None, Some(library)) => {
                text += &format!(" from {}", self.output.paint(Style::File, escape(&library.name)))
            }
            (None, None) => {}
        }
        text
    }

    /// The name of a frame's function, or `??`.
    pub fn frame_name(&self, frame: &Frame) -> String {
        escape(frame.name().as_deref().unwrap_or("??"))
    }

    pub(crate) fn frame_arguments(&self, frame: &Frame) -> String {
        self.debugger.evaluate_in(frame, |evaluator| {
            let (arguments, mode) = (evaluator.arguments(), FRAME_ARGUMENTS[self.options.frame_arguments]);
            if mode == "presence" {
                return if arguments.is_empty() { "" } else { "..." }.to_owned();
            }
            let texts = arguments.iter().map(|argument| {
                let value = match mode {
                    "scalars" => lanedb_render::argument(evaluator, argument, &self.options.print),
                    "all" => lanedb_render::named(evaluator, argument, &self.options.print),
                    _ => "...".to_owned(),
                };
                format!("{}={value}", self.output.paint(Style::Variable, escape(&argument.name)))
            });
            texts.collect::<Vec<_>>().join(", ")
        })
    }

    /// A frame's line of a backtrace.
    pub(crate) fn numbered_frame_line(&self, frame: &Frame) -> String {
        format!("#{:<2} {}", frame.level, self.frame_line(frame))
    }

    /// Prints a frame's line of a backtrace and its line of source, which `list` then starts from.
    pub(crate) fn print_frame(&mut self, frame: &Frame) {
        self.print_frame_parts(frame, &self.numbered_frame_line(frame), (true, true));
    }

    /// Prints the [parts](Session::frame_parts) of a frame that are wanted, with `location` as the first.
    pub(crate) fn print_frame_parts(&mut self, frame: &Frame, location: &str, usual: (bool, bool)) {
        let (shows_location, shows_source) = self.frame_parts(frame, usual);
        if shows_location {
            outln!(self, "{location}");
        }
        match frame.source() {
            _ if shows_source => self.print_source_of(frame, ""),
            Some(source) if usual.1 => self.sources.move_to(source),
            _ => {}
        }
    }

    pub(crate) fn print_source_of(&mut self, frame: &Frame, prefix: &str) {
        if let Some(source) = frame.source() {
            match self.sources.find(&source.file).filter(|_| self.options.marks_source) {
                Some(path) => self.mark_source_line(frame, &path, &source),
                None if self.options.screen.shows(Pane::Source) => {}
                None => self.print_source_line(prefix, &source),
            }
            self.sources.move_to(source);
        }
    }

    /// Emacs looks for two Ctrl-Z characters, and shows the line that they name.
    fn mark_source_line(&self, frame: &Frame, path: &std::path::Path, source: &SourceLine) {
        let lines = self.source_lines(&source.file).unwrap_or_default();
        let start: usize = lines.iter().take((source.line as usize).saturating_sub(1)).map(|line| line.len() + 1).sum();
        let path = escape(&std::path::absolute(path).unwrap_or_default().to_string_lossy());
        let part = if frame.is_at_line_start() { "beg" } else { "middle" };
        outln!(self, "\x1a\x1a{path}:{}:{start}:{part}:{:#x}", source.line, frame.pc());
    }

    /// An address with all its digits.
    pub(crate) fn address(&self, address: u64) -> String {
        self.output.paint(Style::Address, format_args!("{address:#018x}"))
    }

    pub(crate) fn file_and_line(&self, source: &SourceLine) -> String {
        let name = match FILE_NAMES[self.options.file_names] {
            "basename" => escape(source.file.name().rsplit('/').next().unwrap_or_default()),
            "absolute" => escape(&self.source_path(&source.file).to_string_lossy()),
            _ => escape(source.file.name()),
        };
        format!("{}:{}", self.output.paint(Style::File, name), source.line)
    }

    /// `in name(types) at file:line`, or `<symbol+offset>`.
    pub(crate) fn location_text(&self, place: &Location) -> String {
        match (&place.function, &place.source) {
            (Some(function), Some(source)) => {
                let name = self.output.paint(Style::Function, with_parameters(function));
                format!("in {name} at {}", self.file_and_line(source))
            }
            (None, Some(source)) => self.file_and_line(source),
            (_, None) => {
                let symbol = self.debugger.evaluate(|evaluator| lanedb_render::symbol(evaluator, place.address));
                symbol.map(|symbol| format!("<{symbol}>")).unwrap_or_default()
            }
        }
    }

    /// How the user names a thread: `3`, or `2.3` where there are several inferiors.
    pub fn thread_id(&self, thread: &Thread) -> String {
        self.qualified(thread.inferior.0, thread.local)
    }

    /// The same for the thread with this session-wide number.
    pub(crate) fn thread_id_of(&self, number: u32) -> String {
        self.debugger.thread(number).map_or(number.to_string(), |thread| self.thread_id(&thread))
    }

    pub(crate) fn qualified(&self, inferior: u32, threads: impl std::fmt::Display) -> String {
        if self.debugger.has_several_inferiors() { format!("{inferior}.{threads}") } else { threads.to_string() }
    }

    /// `Thread 3 "name"`, if the process has had other threads to tell it from.
    pub(crate) fn thread_title(&self, thread: &Thread) -> Option<String> {
        self.debugger.has_had_threads().then(|| format!("Thread {}{}", self.thread_id(thread), quoted_name(thread)))
    }

    /// The thread's target id and name.
    pub(crate) fn thread_identity(&self, thread: &Thread) -> String {
        format!("{}{}", thread.target_id, quoted_name(thread))
    }

    /// `thread 3, lane 6 (its id)`, or for a host thread `thread 1 (its id)`.
    pub(crate) fn focus_title(&mut self, thread: &Thread, lane: Lane) -> String {
        let lane_id = thread.position.and_then(|_| self.debugger.lane_id(thread.number, lane).ok());
        match lane_id {
            Some(id) => format!("thread {}, lane {lane} ({id})", self.thread_id(thread)),
            None => format!("thread {} ({})", self.thread_id(thread), thread.target_id),
        }
    }
}

pub(super) fn quoted_name(thread: &Thread) -> String {
    thread.name.as_ref().map(|name| format!(" \"{}\"", escape(name))).unwrap_or_default()
}

/// A function's name, in C++ with the types of its parameters even if the linker knows it without them.
pub fn with_parameters(function: &Function) -> String {
    let name = escape(&function.signature_name());
    let is_cpp = matches!(function.language(), Language::Cpp | Language::Hip | Language::Cuda);
    match function.ty().kind() {
        TypeKind::Function(signature) if is_cpp && function.signature_name() == function.name() => {
            let types = signature.parameters.iter().skip(signature.has_this.into()).map(lanedb_render::type_name);
            let types: Vec<String> = types.chain(signature.variadic.then(|| "...".to_owned())).collect();
            // A demangler puts no space there.
            format!("{name}({})", types.join(", ").replace(" *", "*").replace(" &", "&"))
        }
        _ => name,
    }
}
