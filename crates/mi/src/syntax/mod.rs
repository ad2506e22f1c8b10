//! Commands as they are read, and records as they are written.

mod record;
mod request;

pub use record::{Fields, Item, address, quoted, stream_records};
pub use request::{Context, Options, Request};
