//! What happens to the program, in GDB's words.

mod activity;
mod frame;
mod hit;
mod incident;
mod log;
mod notice;
mod signal;
mod warning;

pub use frame::{FILE_NAMES, FRAME_ARGUMENTS, FRAME_INFO, with_parameters};
pub use hit::watchpoint_title;
pub(crate) use log::format_log;
pub(crate) use notice::signal_text;
pub use signal::signal_description;
