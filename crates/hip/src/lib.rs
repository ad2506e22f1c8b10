//! The `libamdhip64` that programs get.
//!
//! It checks each call as HIP's reference says, keeps what only the program cares about (handles, stream order, graphs)
//! and sends the rest to a virtual GPU in another process. The binary's build script links it.
//!
//! It is preloaded into every process under `lanedb env`, so it has no constructor, and does nothing until it is
//! called. Under a check it is called before `main`, by a small library that stands in for parts of the C library.
//!
//! - `api`: the exported functions.
//! - `runtime`: the state behind them.
//! - `system`: the connection, and all else that speaks to the operating system.

#[macro_use]
#[allow(missing_docs, reason = "the methods without any do what their names say")]
mod ffi;

mod api;
mod half;
mod hook;
mod runtime;
#[allow(missing_docs, reason = "each error has its text")]
mod status;
mod system;

pub use api::unsupported::UNSUPPORTED;
pub use runtime::driver;

/// Every exported symbol, as lines of names under lines such as `hip_4.2:`.
pub const EXPORTS: &str = include_str!("../exports.txt");
