//! GDB's command language: text in, text out, and no debugging logic.

mod arguments;
mod command;
mod commands;
mod complete;
mod console;
mod error;
mod folders;
mod foreground;
mod lookup;
mod questions;
mod rehearsal;
mod report;
mod script;
mod setting;
mod shell;
mod source;
mod startup;
mod table;

pub use commands::reference_page;
pub use rehearsal::rehearse;
pub use startup::{Startup, StartupCommand, run};
