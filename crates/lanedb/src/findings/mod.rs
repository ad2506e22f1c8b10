//! The findings of `lanedb check`, for people and for programs.

mod fault;
mod json;
mod text;

pub use fault::FaultReporter;
pub use json::finding_json;
pub use text::{FindingText, Grouped, is_styled};
