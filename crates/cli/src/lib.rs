//! The debugger on a terminal: start-up, line editing, history and job control around a session.

mod console;
mod editor;
mod folders;
mod history;
mod input;
mod job;
mod keys;
mod signals;
mod startup;

pub use lanedb_session::reference_page;
pub use startup::{Startup, StartupCommand, run};
