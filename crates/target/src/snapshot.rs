//! Processes that can be looked at and never run, and the core files that hold them.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Focus, Inspect, Module, Signal};

/// A process that can be looked at and never run.
pub struct Snapshot {
    /// The id that the process had.
    pub pid: u32,
    /// Its host and then its GPUs.
    pub targets: Vec<SavedTarget>,
}

/// One target of a [`Snapshot`].
pub struct SavedTarget {
    /// Its threads and memory.
    pub state: Box<dyn Inspect>,
    /// The modules that were loaded in it.
    pub modules: Vec<Module>,
    /// Its thread that the snapshot was made for, if any. A GPU's comes before the host's.
    pub stop: Option<SavedStop>,
}

/// The lane that a core file opens at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedStop {
    /// The lane.
    pub focus: Focus,
    /// The signal that it had stopped with.
    pub signal: Option<Signal>,
}

/// What a host's back end finds in a core file.
pub struct CoreFile {
    /// The id that the process had.
    pub pid: u32,
    /// The start of its command line.
    pub command: String,
    /// Its host.
    pub host: SavedTarget,
    /// What each GPU has [saved](crate::Gpu::save).
    pub gpus: Vec<FilePart>,
    /// Sentences about what is missing.
    pub warnings: Vec<String>,
}

/// Some bytes of a file, which are read only when they are asked for.
#[derive(Clone, Debug)]
pub struct FilePart {
    /// The file.
    pub file: Arc<File>,
    /// Where they are in it.
    pub range: Range<u64>,
}

impl FilePart {
    /// How many there are.
    pub fn size(&self) -> u64 {
        self.range.end.saturating_sub(self.range.start)
    }

    /// Fills `bytes` with those from `offset` on.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        if offset.checked_add(bytes.len() as u64).is_none_or(|end| end > self.size()) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.file.read_exact_at(bytes, self.range.start + offset)
    }
}
