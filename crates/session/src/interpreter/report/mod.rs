//! What happens to the program, in GDB's words.

mod activity;
mod frame;
mod hit;
mod log;
mod notice;

pub use frame::FRAME_ARGUMENTS;
pub use hit::watchpoint_title;
