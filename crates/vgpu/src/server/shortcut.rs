//! The server's end of the memory that requests and replies take in place of the socket.

use std::ops::Deref;
use std::os::fd::OwnedFd;

use lanedb_wire::{Exchange, GpuEnd};
use memmap2::MmapRaw;

use crate::memory::sealed_file;
use crate::{Error, Result};

pub(super) type Shortcut = GpuEnd<Mapping>;

pub(super) struct Mapping(MmapRaw);

/// A new one, and the file for the program to map.
pub(super) fn open() -> Result<(Shortcut, OwnedFd)> {
    let file = sealed_file(c"lanedb-exchange", size_of::<Exchange>() as u64)?;
    let mapping = MmapRaw::map_raw(&file).map_err(|error| Error::io("sharing memory with the program", error))?;
    Ok((Shortcut::new(Mapping(mapping)), file))
}

pub(super) fn this_core() -> u32 {
    // SAFETY: it takes no arguments.
    unsafe { nix::libc::sched_getcpu() }.cast_unsigned()
}

impl Deref for Mapping {
    type Target = Exchange;

    fn deref(&self) -> &Exchange {
        // SAFETY: the file is sealed at that size, and stays mapped. Any bytes are a valid `Exchange`, whose fields are
        // all atomic, so the program may change them at any time.
        unsafe { &*self.0.as_ptr().cast() }
    }
}
