//! The virtual GPU as a debugger's target.

mod call;
mod checks;
mod history;
mod inventory;
mod memory;
mod target;

pub use target::VirtualTarget;
