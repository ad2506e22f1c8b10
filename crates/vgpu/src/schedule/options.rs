use std::num::NonZeroUsize;

use crate::DeviceChoice;

/// How to build a virtual GPU.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many devices the program sees.
    pub agents: u32,
    /// Which chip they are.
    pub device: DeviceChoice,
    /// The most threads that run waves. `None` is one for each core that the process may use.
    pub workers: Option<NonZeroUsize>,
    /// The order that waves run in.
    pub schedule: Schedule,
}

impl Default for Options {
    fn default() -> Options {
        Options { agents: 1, device: DeviceChoice::default(), workers: None, schedule: Schedule::Parallel }
    }
}

/// The order that waves run in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// On all workers, as fast as they can.
    Parallel,
    /// One at a time, in turns that depend only on the program, its input and the seed.
    Deterministic {
        /// 0 runs groups and waves in order. Any other shuffles them.
        seed: u64,
    },
}
