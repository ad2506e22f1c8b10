//! What an OpenCL launch has that a HIP launch lacks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Span;

/// The fields of a code object's metadata about a kernel or a parameter, by their keys less the dot. Each is text, with
/// commas between the items of a list.
pub type Declaration = BTreeMap<String, String>;

/// How an OpenCL launch numbers its work-items, and what its arguments let them reach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NdRange {
    /// `get_work_dim()`.
    pub dimensions: u32,
    /// `get_global_offset`.
    pub offset: [u64; 3],
    /// One for each buffer, image and `__local` argument.
    pub bindings: Vec<Binding>,
}

/// The memory that an argument stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// The parameter's name.
    pub name: String,
    /// Its bytes.
    pub span: Span,
    /// Where those are, and what kernels may do with them.
    pub reach: Reach,
}

/// What kind of memory a [`Binding`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// A group's local memory.
    Local,
    /// `CL_MEM_READ_WRITE`.
    ReadWrite,
    /// `CL_MEM_READ_ONLY`.
    ReadOnly,
    /// `CL_MEM_WRITE_ONLY`.
    WriteOnly,
}
