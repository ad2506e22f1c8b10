//! NVIDIA GPUs.

use lanedb_machine::{Register, Space};

pub(crate) const LOCAL_CLASS: u64 = 6;
/// The top byte of a general register's number.
pub(crate) const GENERAL: u32 = 5;
/// `R1`. Call frame information says that a caller's is the same as its callee's.
pub(super) const STACK_POINTER: Register = Register(GENERAL << 24 | 1);
/// The top byte of the number that NVIDIA's target takes for two general registers read as one.
const PAIR: u32 = 0x40;

/// The memory of an address class. Call frame information names none, and is about the lane's stack.
pub(crate) fn space(class: u64) -> Option<Space> {
    Some(match class {
        0 | LOCAL_CLASS => Space::PrivateLane,
        // Code, constants and globals. The driver gives them all global addresses.
        1 | 4 | 5 => Space::Global,
        7 => Space::Parameter,
        8 => Space::Local,
        12 => Space::Generic,
        _ => return None,
    })
}

/// Whether a register's number is a PTX name such as `%rd12`, packed as ASCII.
pub(crate) fn is_virtual_register(number: u64) -> bool {
    number > 0xffff && packed_name(number).starts_with(b"%")
}

pub(crate) fn packed_name(number: u64) -> Vec<u8> {
    number.to_be_bytes().into_iter().skip_while(|&byte| byte == 0).collect()
}

/// One number for the two registers of a 64-bit value, so that a condition can read it.
pub(super) fn register_pair(low: Register, high: Register) -> Option<Register> {
    let index = |register: Register| (register.0 >> 8 == GENERAL << 16).then_some(register.0 & 0xff);
    Some(Register(PAIR << 24 | index(high)? << 8 | index(low)?))
}
