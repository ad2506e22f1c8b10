//! The virtual GPU as a debugger's target.

mod call;
mod checks;
mod history;
mod inventory;
mod memory;
mod remote;
mod saved;
mod target;

pub use remote::{Monitor, RemoteTarget};
pub use saved::restore;
pub use target::VirtualTarget;
