use serde::{Deserialize, Serialize};

/// A register, by its DWARF number. A back end gives numbers of its own to those that DWARF leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Register(pub u32);
