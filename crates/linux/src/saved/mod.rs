//! Saving a process in a core file, and looking at one that was saved.

mod host;
mod write;

pub use host::open;
pub use write::write;
