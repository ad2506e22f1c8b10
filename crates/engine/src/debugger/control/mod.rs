//! Running and stopping the program.

mod barrier;
mod call;
mod consult;
mod events;
mod movement;
mod others;
mod queue;
mod resume;
mod reverse;

pub use events::Wakeup;
