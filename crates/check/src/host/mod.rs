//! The host's side: the order of streams, and the copies and fills on them.

pub mod streams;
