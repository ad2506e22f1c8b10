use std::fmt;

use serde::{Deserialize, Serialize};

/// Which memory an address is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Space {
    /// A host's memory, or a GPU's global memory.
    #[default]
    Global,
    /// What an unqualified device pointer holds: global memory, with windows onto local and private memory.
    Generic,
    /// A work-group's shared memory.
    Local,
    /// One lane's private memory.
    PrivateLane,
    /// The private memory of all lanes of a wave, interleaved in 4-byte units.
    PrivateWave,
    /// A kernel's parameters, on GPUs that keep them apart.
    Parameter,
}

impl Space {
    /// Every space.
    pub const ALL: [Space; 6] =
        [Space::Global, Space::Generic, Space::Local, Space::PrivateLane, Space::PrivateWave, Space::Parameter];

    /// The name that users type before `#`.
    pub fn name(self) -> &'static str {
        match self {
            Space::Global => "global",
            Space::Generic => "generic",
            Space::Local => "local",
            Space::PrivateLane => "private_lane",
            Space::PrivateWave => "private_wave",
            Space::Parameter => "parameter",
        }
    }

    /// The space with this [name](Space::name).
    pub fn named(name: &str) -> Option<Space> {
        Space::ALL.into_iter().find(|space| space.name() == name)
    }
}

/// A run-time address of data. Code is always global, so a run-time code address is a plain `u64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address {
    /// The memory.
    pub space: Space,
    /// The byte in it.
    pub offset: u64,
}

impl Address {
    /// An address in `space`.
    pub const fn new(space: Space, offset: u64) -> Address {
        Address { space, offset }
    }

    /// An address in global memory.
    pub const fn global(offset: u64) -> Address {
        Address::new(Space::Global, offset)
    }

    /// The address `bytes` further on in the same space. It wraps, as the hardware's does.
    #[must_use]
    pub const fn plus(self, bytes: u64) -> Address {
        Address::new(self.space, self.offset.wrapping_add(bytes))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.space {
            Space::Global => write!(f, "{:#x}", self.offset),
            space => write!(f, "{}#{:#x}", space.name(), self.offset),
        }
    }
}

/// An address as an ELF file states it, before the loader has moved it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileAddress(pub u64);

impl FileAddress {
    /// The file address behind a run-time address, in a module loaded with `bias`.
    pub const fn of(run_time: u64, bias: u64) -> FileAddress {
        FileAddress(run_time.wrapping_sub(bias))
    }

    /// The run-time address, in a module loaded with `bias`.
    pub const fn loaded(self, bias: u64) -> u64 {
        self.0.wrapping_add(bias)
    }
}
