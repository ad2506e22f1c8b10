//! A program as its source has it: the object files, and the functions, variables and types in them.

pub(crate) mod block;
mod device;
mod entry;
pub(crate) mod function;
pub(crate) mod lookup;
pub(crate) mod object;
pub(crate) mod quirks;
pub(crate) mod sites;
pub(crate) mod types;
pub(crate) mod variable;
