//! The virtual GPU as a debugger's target.

mod checks;
mod control;
mod debugger;
mod filter;
mod history;
mod hooks;
mod inventory;
mod memory;
mod target;

pub(crate) use control::Control;
pub(crate) use debugger::{Debugger, Traps, is_urgent};
pub(crate) use hooks::Hooks;
pub use target::VirtualTarget;
