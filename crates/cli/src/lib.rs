//! The debugger on a terminal: start-up, line editing, history and job control around a session.

mod console;
mod editor;
mod history;
mod input;
mod job;
mod keys;
mod screen;
mod startup;

pub use lanedb_session::reference_page;
pub use startup::run;
