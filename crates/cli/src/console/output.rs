//! Where text goes: standard output, or a buffer while something else needs it first.

use std::cell::RefCell;
use std::fmt::{self, Display, Write as _};
use std::fs::File;
use std::io::{IsTerminal, Write};

use anstyle::AnsiColor;

/// Writes to a shell's output.
macro_rules! out {
    ($shell:expr, $($argument:tt)*) => { $shell.output.write(format_args!($($argument)*)) };
}

/// Writes a line to a shell's output.
macro_rules! outln {
    ($shell:expr) => { $shell.output.write(format_args!("\n")) };
    ($shell:expr, $($argument:tt)*) => { $shell.output.write(format_args!("{}\n", format_args!($($argument)*))) };
}

pub(crate) use {out, outln};

/// What a piece of text is, for colouring.
#[derive(Clone, Copy, Debug)]
pub enum Style {
    Address,
    File,
    Function,
    Variable,
    Keyword,
    Literal,
    Faint,
}

pub struct Output {
    captures: RefCell<Vec<String>>,
    /// Whether to colour text.
    pub styled: bool,
    /// Whether to drop everything but errors.
    pub silent: bool,
    pub log: Option<Log>,
}

/// A file that gets a copy of the output.
pub struct Log {
    pub file: File,
    /// Whether the output goes nowhere else.
    pub alone: bool,
}

pub(super) fn put(text: &str) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

impl Output {
    pub fn new() -> Output {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let styled = std::io::stdout().is_terminal() && !super::editor::is_dumb_terminal() && !refused;
        Output { captures: RefCell::default(), styled, silent: false, log: None }
    }

    /// Writes at once, so that the text keeps its order with the program's. A closed output loses the text.
    pub fn write(&self, text: fmt::Arguments<'_>) {
        let text = text.to_string();
        if let Some(capture) = self.captures.borrow_mut().last_mut() {
            capture.push_str(&text);
        } else if self.copy_to_log(&text) && !self.silent {
            put(&text);
        }
    }

    /// Writes a line to standard error. It may quote the program, so control characters are escaped.
    pub fn error(&self, text: impl Display) {
        let text = lanedb_render::escape_lines(&text.to_string());
        if let Some(capture) = self.captures.borrow_mut().last_mut() {
            let _ = writeln!(capture, "{text}");
        } else if self.copy_to_log(&format!("{text}\n")) {
            let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
        }
    }

    /// Writes a prompt, which is never captured or logged.
    pub fn prompt(&self, prompt: &str) {
        if !self.silent {
            put(prompt);
        }
    }

    /// Logs `text` without its colours, and says whether it is to be shown too.
    fn copy_to_log(&self, text: &str) -> bool {
        let Some(Log { file, alone }) = &self.log else { return true };
        let mut pieces = text.split("\x1b[");
        let first = pieces.next().unwrap_or_default().to_owned();
        let plain = pieces.fold(first, |plain, piece| plain + piece.split_once('m').map_or(piece, |(_, rest)| rest));
        let _ = (&*file).write_all(plain.as_bytes());
        !alone
    }

    pub fn warning(&self, text: impl Display) {
        self.error(format_args!("warning: {text}"));
    }

    /// Keeps what is written until the matching [`end_capture`](Output::end_capture).
    pub fn begin_capture(&self) {
        self.captures.borrow_mut().push(String::new());
    }

    pub fn end_capture(&self) -> String {
        self.captures.borrow_mut().pop().unwrap_or_default()
    }

    /// `text` in its colour, if colour is on.
    pub fn paint(&self, style: Style, text: impl Display) -> String {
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
