//! OpenCL C on the CPU, from Intel's runtime and from PoCL.

pub(crate) mod pocl;
mod source;

pub(crate) use self::source::{is_stand_in_name, true_source};
