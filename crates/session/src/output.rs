//! A session's output: a stream of events, whose text may be logged or captured on its way to the front end.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::fs::File;
use std::io::Write;
use std::rc::Rc;

use anstyle::AnsiColor;
use lanedb_engine::Notice;
use lanedb_machine::Address;

use crate::interpreter::Frontend;

/// An item of a session's output.
#[derive(Debug)]
pub enum Event {
    /// What a command prints. It need not be a whole line.
    Text(String),
    /// Text that says where and why the program stopped.
    Report(String),
    /// Whole lines of errors and warnings.
    Error(String),
    /// The program has been let go.
    Resumed,
    /// Something happened to the program. Its text has come before. Of a counted step's stops only the last is told.
    Notice(Notice),
    /// A command has given a setting another value.
    SettingChanged {
        /// The words after `set`.
        name: &'static str,
        /// The value, as `set` would take it.
        value: String,
    },
    /// An expression has written to the program's memory.
    MemoryChanged {
        /// Where.
        address: Address,
        /// How many bytes.
        length: usize,
    },
    /// The session has nothing left to do, and is about to wait. Only [observers](Frontend::observe) are told.
    Idle,
}

/// Which front ends get the text that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// The one whose command is running.
    Caller,
    Everyone,
    /// Everyone, as an [`Event::Report`].
    Report,
}

/// Writes to a session's output.
macro_rules! out {
    ($session:expr, $($argument:tt)*) => { $session.output.write(format_args!($($argument)*)) };
}

/// Writes a line to a session's output.
macro_rules! outln {
    ($session:expr) => { $session.output.write(format_args!("\n")) };
    ($session:expr, $($argument:tt)*) => { $session.output.write(format_args!("{}\n", format_args!($($argument)*))) };
}

pub(crate) use {out, outln};

/// What a piece of text is, for colouring.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "they are named for what they mark")]
pub enum Style {
    Address,
    File,
    Function,
    Variable,
    Keyword,
    Literal,
    Faint,
}

/// Where a session's events go.
pub struct Output {
    /// Whether to colour text.
    pub styled: bool,
    pub(crate) log: Option<Log>,
    captures: RefCell<Vec<String>>,
    /// The one that the session was made with is the first.
    pub(crate) frontends: Vec<Rc<dyn Frontend>>,
    /// The one whose input is being served, unless that is the first's own loop.
    pub(crate) caller: Option<Rc<dyn Frontend>>,
    pub(crate) audience: Cell<Audience>,
}

/// A file that gets a copy of the output.
pub struct Log {
    pub file: File,
    /// Whether the output goes nowhere else.
    pub alone: bool,
}

impl Output {
    pub(crate) fn new(frontend: Rc<dyn Frontend>) -> Output {
        let (frontends, audience) = (vec![frontend], Audience::Caller.into());
        Output { styled: false, log: None, captures: RefCell::default(), frontends, caller: None, audience }
    }

    /// The front end whose command is running.
    pub(crate) fn caller(&self) -> &Rc<dyn Frontend> {
        self.caller.as_ref().unwrap_or(&self.frontends[0])
    }

    pub(crate) fn emit(&self, event: Event) {
        match event {
            Event::Text(text) if self.audience.get() == Audience::Report => self.send(Event::Report, text),
            Event::Text(text) => self.send(Event::Text, text),
            Event::Error(text) => self.send(Event::Error, text),
            event => self.frontends[0].event(event),
        }
    }

    fn send(&self, kind: fn(String) -> Event, text: String) {
        if let Some(capture) = self.captures.borrow_mut().last_mut() {
            return capture.push_str(&text);
        }
        if let Some(Log { file, alone }) = &self.log {
            let _ = (&*file).write_all(anstream::adapter::strip_str(&text).to_string().as_bytes());
            if *alone {
                return;
            }
        }
        match self.audience.get() {
            Audience::Caller => self.caller().event(kind(text)),
            _ => self.frontends.iter().for_each(|frontend| frontend.event(kind(text.clone()))),
        }
    }

    /// Prints text.
    pub fn write(&self, text: fmt::Arguments<'_>) {
        self.emit(Event::Text(text.to_string()));
    }

    /// Prints a line as an error. It may quote the program, so control characters are escaped.
    pub fn error(&self, text: impl Display) {
        self.emit(Event::Error(lanedb_render::escape_lines(&text.to_string()) + "\n"));
    }

    /// Prints a line as a warning.
    pub fn warning(&self, text: impl Display) {
        self.error(format_args!("warning: {text}"));
    }

    /// Keeps what is written until the matching [`end_capture`](Output::end_capture).
    pub(crate) fn begin_capture(&self) {
        self.captures.borrow_mut().push(String::new());
    }

    pub(crate) fn end_capture(&self) -> String {
        self.captures.borrow_mut().pop().unwrap_or_default()
    }

    /// `text` in its colour, if colour is on.
    pub(crate) fn paint(&self, style: Style, text: impl Display) -> String {
        if !self.styled {
            return text.to_string();
        }
        let style = match style {
            Style::Address => AnsiColor::Blue.on_default(),
            Style::File => AnsiColor::Green.on_default(),
            Style::Function => AnsiColor::Yellow.on_default(),
            Style::Variable => AnsiColor::Cyan.on_default(),
            Style::Keyword => AnsiColor::Blue.on_default().bold(),
            Style::Literal => AnsiColor::Magenta.on_default(),
            Style::Faint => anstyle::Style::new().dimmed(),
        };
        format!("{style}{text}{style:#}")
    }
}
