//! Frames, threads, breakpoints and stops as records.

mod breakpoint;
mod frame;
mod stop;

pub use breakpoint::{Dialect, breakpoint, watchpoint};
pub use frame::{
    Values, first_level, frame, frame_with_arguments, library, place, selection, source, thread, variable, with_level,
};
pub use stop::{exit, stop};

use lanedb_engine::InferiorId;

/// What an inferior is called as a thread group.
pub fn group(inferior: InferiorId) -> String {
    format!("i{}", inferior.0)
}
