//! What a checked program says of its ordinary memory.

use serde::{Deserialize, Serialize};

use crate::Span;

/// What each word of memory holds that nothing has written, where a check can't see the stores. As a float it is next
/// to nothing, as half of a pointer it is invalid, and no byte of it is a small number.
pub const UNWRITTEN_WORD: u32 = 0x807c_a7b3;

/// One side of a copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostBuffer {
    /// From its first byte to its last.
    pub span: Span,
    /// Whether it is the destination.
    pub writes: bool,
    /// What has its first byte.
    pub holder: Holder,
    /// Where the call is.
    pub site: Vec<u64>,
}

/// What a byte of ordinary memory is part of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    /// A block of the heap.
    Block(HostBlock),
    /// The executable or a library.
    Object {
        /// The address of its first segment.
        start: u64,
        /// What the loader has added to its addresses.
        bias: u64,
    },
    /// The frame of a function on the calling thread's stack.
    Frame {
        /// Where the call that it is in returns to.
        return_address: u64,
        /// Its `rbp`.
        frame_pointer: u64,
        /// Its `rsp` during that call.
        stack_pointer: u64,
    },
}

/// A block from `malloc` or `new`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostBlock {
    /// Its bytes.
    pub span: Span,
    /// Where it was allocated.
    pub allocated: Vec<u64>,
    /// Where it was freed, if it was.
    pub freed: Option<Vec<u64>>,
}
