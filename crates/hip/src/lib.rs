//! The `libamdhip64` that programs get.
//!
//! It checks each call as HIP's reference says, keeps what only the program cares about (handles, stream order, graphs)
//! and sends the rest to a virtual GPU in another process. The binary's build script links it.
//!
//! It is preloaded into every process under `lanedb env`, so it has no constructor, and does nothing until it is
//! called.
//!
//! - `api`: the exported functions.
//! - `runtime`: the state behind them.
//! - `system`: the connection, and all else that speaks to the operating system.

#[macro_use]
mod ffi;

mod api;
mod hook;
mod runtime;
mod status;
mod system;

pub use api::unsupported::UNSUPPORTED;

/// Every exported symbol, as lines of names under lines such as `hip_4.2:`.
pub const EXPORTS: &str = include_str!("../exports.txt");
