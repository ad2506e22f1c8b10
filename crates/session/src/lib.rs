//! What every front end shares: GDB's commands and settings, scripts, breakpoint commands and variable trees.
//!
//! A front end implements [`Frontend`], makes a [`Session`] and gives it lines to run. The session never touches
//! standard input or output: all that it has to say reaches the front end as [`Event`]s.

mod commands;
mod debuginfod;
mod error;
mod folders;
mod format;
mod interpreter;
pub mod memory;
mod output;
mod signals;
mod startup;
mod streams;
mod table;
pub mod variables;
mod work_item;

pub use commands::{
    Declaration, Disassembled, NameSearch, StackOwner, ThreadStack, breakpoint_type, catch_arguments, catchpoint,
    disposition, language_named, open_terminal, reference_page,
};
pub use error::{Error, Result, file_error, refusal_text};
pub use folders::state_folder;
pub use interpreter::arguments::{basic_regex, fold_runs};
pub use interpreter::{
    CommandLine, Effect, Frontend, Height, HistoryOptions, Job, MachineInterface, Mode, Options, Pane, Screen, Session,
    signal_description, tokens, with_parameters,
};
pub use output::{Event, Output, Style};
pub use signals::Signals;
pub use startup::{Startup, StartupCommand};
pub use streams::{StreamKind, Streams};
pub use work_item::WorkItemSpec;
