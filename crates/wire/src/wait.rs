//! A queue's wait for a value in memory.

use serde::{Deserialize, Serialize};

/// What [`Operation::WaitValue`](crate::Operation::WaitValue) waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueWait {
    /// Where the number is.
    pub address: u64,
    /// Its bytes: 4 or 8.
    pub width: u8,
    /// What it is compared with.
    pub value: u64,
    /// Its bits that count.
    pub mask: u64,
    /// How it is compared.
    pub comparison: Comparison,
}

/// The conditions of `hipStreamWaitValue32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    /// It is no less than the value.
    AtLeast,
    /// It is the value.
    Equal,
    /// It and the value have a bit that is set in both.
    And,
    /// They have one that is set in neither.
    Nor,
}

impl ValueWait {
    /// Whether it ends when memory has `found`.
    pub fn is_met(&self, found: u64) -> bool {
        let bits = if self.width == 4 { u32::MAX.into() } else { u64::MAX };
        let (found, value) = (found & self.mask & bits, self.value & bits);
        match self.comparison {
            Comparison::AtLeast => found >= value,
            Comparison::Equal => found == value,
            Comparison::And => found & value != 0,
            Comparison::Nor => !(found | value) & self.mask & bits != 0,
        }
    }
}
