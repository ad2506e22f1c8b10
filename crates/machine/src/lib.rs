//! Addresses, registers and lanes: the words that every layer shares.

mod access;
mod address;
mod call;
mod lanes;
mod register;
pub mod skim;
pub mod taint;

pub use access::AccessKind;
pub use address::{Address, FileAddress, Space};
pub use call::Call;
pub use lanes::{Lane, LaneMask};
pub use register::Register;
