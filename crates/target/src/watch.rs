//! Watching memory.

use lanedb_machine::Address;
use serde::{Deserialize, Serialize};

use crate::{Focus, Result, ThreadId};

/// A watchpoint's name, chosen by the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WatchId(pub u32);

/// Which accesses set off a watchpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WatchKind {
    /// Stores.
    Write,
    /// Loads. A target that can't tell them apart reports stores too.
    Read,
    /// Both.
    Access,
}

/// A watched range of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    /// The first byte.
    pub address: Address,
    /// How many bytes.
    pub length: u64,
    /// Which accesses.
    pub kind: WatchKind,
    /// Whose copy, for memory that a group or a lane has to itself.
    pub owner: Option<Focus>,
}

/// Stops a thread right after the instruction that touched watched memory.
pub trait Watchpoints {
    /// Starts watching.
    fn insert(&mut self, id: WatchId, watch: Watch) -> Result<()>;
    /// Starts watching for changes by comparing the memory after every instruction, where [`insert`](Self::insert) has
    /// no means left. Says whether the target can.
    fn insert_in_software(&mut self, _id: WatchId, _watch: Watch) -> Result<bool> {
        Ok(false)
    }

    /// Sets the watchpoint off after every instruction of `thread`, for a value that is in its registers. Says whether
    /// the target can.
    fn insert_for_registers(&mut self, _id: WatchId, _thread: ThreadId) -> Result<bool> {
        Ok(false)
    }

    /// Stops watching.
    fn remove(&mut self, id: WatchId) -> Result<()>;
}
