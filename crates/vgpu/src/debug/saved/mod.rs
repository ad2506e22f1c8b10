//! The virtual GPU in a core file.
//!
//! It is [`MAGIC`] and [`VERSION`], then the bytes of code, memory and registers, then an [`Index`] of those in
//! postcard's encoding, and last the index's offset and CRC-32. Opening it reads only the index and the code.

mod read;
mod write;

use lanedb_machine::{LaneMask, Register};
use lanedb_target::{Activity, Caller, ModuleId, SavedStop, ThreadId, ThreadInfo};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub use read::restore;
pub(super) use write::save;

use super::inventory::Inventory;

const MAGIC: [u8; 12] = *b"lanedb vgpu\0";
/// It changes with anything that is stored, the types that the index borrows included.
const VERSION: u32 = 2;

/// Some of the stored bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Span {
    offset: u64,
    size: u64,
}

#[derive(Serialize, Deserialize)]
struct Index {
    inventory: Inventory,
    modules: Vec<SavedModule>,
    /// The address and bytes of each allocation, in order.
    allocations: Vec<(u64, Span)>,
    /// In order of their ids.
    waves: Vec<SavedWave>,
    stop: Option<SavedStop>,
}

#[derive(Serialize, Deserialize)]
struct SavedModule {
    id: ModuleId,
    name: String,
    architecture: String,
    bias: u64,
    image: Span,
}

#[derive(Serialize, Deserialize)]
struct SavedWave {
    id: ThreadId,
    info: ThreadInfo,
    architecture: String,
    active_lanes: LaneMask,
    activity: Option<Activity>,
    callers: Option<Vec<Caller>>,
    /// [`Registers`], encoded.
    registers: Span,
    /// The memory of one lane after another.
    private: Span,
    shared: Span,
    arguments: Span,
}

type Registers = Vec<(Register, ByteBuf)>;
