//! The findings of `lanedb check`, for people and for programs.

mod json;
mod text;

pub use json::finding_json;
pub use text::{FindingText, Grouped};
