//! Addresses, registers and lanes: the words that every layer shares.

mod address;
mod lanes;
mod register;

pub use address::{Address, FileAddress, Space};
pub use lanes::{Lane, LaneMask};
pub use register::Register;
