//! The user's terminal, or whatever stands in for it.

mod editor;
mod history;
mod input;
mod job;
mod keys;
mod output;
mod signals;

pub use input::{Input, Reading};
pub use job::Terminal;
pub use output::{Log, Output, Style};
pub(crate) use output::{out, outln};
pub use signals::Signals;
