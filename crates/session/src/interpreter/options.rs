//! The settings that are about the conversation rather than the program.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// Whether something is on, off, or decided case by case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the words of `set`")]
pub enum Mode {
    Off,
    On,
    Auto,
}

impl Mode {
    pub(crate) const NAMES: &[&str] = &["off", "on", "auto"];
    pub(crate) const ALL: [Mode; 3] = [Mode::Off, Mode::On, Mode::Auto];
}

/// What `set` changes outside the engine. A front end chooses its own defaults for the public ones.
pub struct Options {
    /// The prompt, with its space.
    pub prompt: String,
    /// Whether no command counts as typed, as under `-batch`.
    pub batch: bool,
    /// Whether to ask before something that loses work.
    pub confirm: bool,
    /// Whether a breakpoint that matches no loaded code waits for some.
    pub pending_breakpoints: Mode,
    /// Whether the start and end of a host thread are announced.
    pub thread_events: bool,
    /// How many seconds a command waits for the ranks that run on after others have stopped.
    pub rank_patience: Option<usize>,
    /// Whether a terminal's lines are edited.
    pub editing: bool,
    /// The `set history` settings.
    pub history: HistoryOptions,
    /// The TUI.
    pub screen: super::Screen,
    /// The `set print` settings.
    pub print: lanedb_render::Options,
    /// Whether GDB/MI reads commands while the program runs.
    pub mi_async: bool,
    /// The most waves that an editor's list of threads shows.
    pub max_listed_waves: Option<usize>,
    /// The most ways to complete a word that are offered.
    pub max_completions: Option<usize>,
    /// Whether a stop's line is marked for Emacs, in place of being printed.
    pub(crate) marks_source: bool,
    /// Whether to leave out the greeting.
    pub(crate) starts_quietly: bool,
    /// Whether questions wait for an answer.
    pub(crate) interactive: Mode,
    pub(crate) inferior_events: bool,
    /// How a frame's arguments are shown: an index into [`FRAME_ARGUMENTS`](super::FRAME_ARGUMENTS).
    pub(crate) frame_arguments: usize,
    /// How much is said of a frame: an index into [`FRAME_INFO`](super::FRAME_INFO).
    pub(crate) frame_info: usize,
    /// How a frame's file is named: an index into [`FILE_NAMES`](super::FILE_NAMES).
    pub(crate) file_names: usize,
    /// Whether each stop shows the instructions of its line.
    pub(crate) shows_instructions: bool,
    /// Whether `finish` prints the result.
    pub(crate) shows_returned: bool,
    pub(crate) dprintf: DprintfOptions,
    /// GDB's settings that change no result, kept so that `show` and `with` work. A choice is kept as its index.
    pub(crate) inert: BTreeMap<&'static str, usize>,
    pub(crate) inert_texts: BTreeMap<&'static str, String>,
    pub(crate) height: Option<usize>,
    pub(crate) width: Option<usize>,
    pub(crate) logging: Logging,
    pub(crate) trace_commands: bool,
    /// The program's terminal, if not the debugger's.
    pub program_terminal: Option<PathBuf>,
}

/// How the lines that were typed are kept.
#[derive(Clone, Default)]
pub struct HistoryOptions {
    /// Whether they are written to the file.
    pub save: bool,
    /// How many are kept, unless all are.
    pub size: Option<usize>,
    /// Where they are read from and written to.
    pub file: Option<PathBuf>,
}

/// Who prints the messages of `dprintf`.
pub struct DprintfOptions {
    /// Whether a host thread does, rather than the debugger.
    pub calls: bool,
    pub function: String,
    /// The function's first argument, unless it is empty.
    pub channel: String,
}

/// How the next log is to be kept.
pub struct Logging {
    pub file: PathBuf,
    pub overwrite: bool,
    pub redirect: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            prompt: String::new(),
            batch: false,
            confirm: true,
            pending_breakpoints: Mode::Auto,
            thread_events: true,
            rank_patience: Some(5),
            editing: true,
            history: HistoryOptions { save: true, size: Some(2000), file: None },
            screen: super::Screen::default(),
            print: lanedb_render::Options::default(),
            mi_async: false,
            max_listed_waves: Some(32),
            max_completions: Some(200),
            marks_source: false,
            starts_quietly: false,
            interactive: Mode::Auto,
            inferior_events: true,
            frame_arguments: 0,
            frame_info: 0,
            file_names: 0,
            shows_instructions: false,
            shows_returned: true,
            dprintf: DprintfOptions { calls: false, function: "printf".into(), channel: String::new() },
            inert: BTreeMap::new(),
            inert_texts: BTreeMap::new(),
            height: None,
            width: None,
            logging: Logging { file: "gdb.txt".into(), overwrite: false, redirect: false },
            trace_commands: false,
            program_terminal: None,
        }
    }
}
