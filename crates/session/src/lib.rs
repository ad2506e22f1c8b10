//! What every front end shares: GDB's commands and settings, scripts, breakpoint commands and variable trees.
//!
//! A front end implements [`Frontend`], makes a [`Session`] and gives it lines to run. The session never touches
//! standard input or output: all that it has to say reaches the front end as [`Event`]s.

mod commands;
mod error;
mod format;
mod interpreter;
mod output;
mod table;
pub mod variables;
mod work_item;

pub use commands::{catchpoint, reference_page};
pub use error::{Error, Result, file_error, refusal_text};
pub use interpreter::{CommandLine, Frontend, HistoryOptions, Mode, Options, Session, signal_description};
pub use output::{Event, Output};
pub use work_item::WorkItemSpec;
