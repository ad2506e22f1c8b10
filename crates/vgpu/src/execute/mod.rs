//! Runs the waves of one group, for the scheduler and for a replay alike.

mod client;
mod control;
mod dispatch;
mod executor;
mod filter;
mod group;
mod hooks;
mod meetings;
mod port;
mod spaces;
mod together;
mod traps;

pub(crate) use client::Client;
pub(crate) use control::Control;
pub use dispatch::Dispatch;
pub(crate) use executor::{Executor, Outcome};
pub(crate) use group::{Group, GroupId, WaveSet, members};
pub(crate) use port::{Port, tick};
pub(crate) use spaces::deinterleave;
pub(crate) use together::{Interruption, SLICE};
pub(crate) use traps::Traps;
