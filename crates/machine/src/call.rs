use crate::LaneMask;

/// A call that a wave has made, and that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// The address after the call instruction.
    pub return_address: u64,
    /// The caller's stack pointer.
    pub stack_pointer: u32,
    /// The caller's frame pointer.
    pub frame_pointer: u32,
    /// The first word of the arguments, if all lanes pass the same. It says where a large result is to go.
    pub first_argument: Option<u32>,
    /// The lanes that made the call.
    pub exec: LaneMask,
}
