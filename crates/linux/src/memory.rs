//! A process's memory as it is, breakpoints and all.

use std::fs::File;
use std::io::IoSliceMut;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use lanedb_machine::{Address, Space};
use lanedb_target::{Error, Result};
use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use crate::dump::SavedMemory;
use crate::mappings::mappings;
use crate::task::Task;

pub const PAGE: u64 = 4096;

/// One address space. A process gets a new one at each `exec`.
pub enum Memory {
    Live { task: Task, file: File },
    Saved(SavedMemory),
}

impl Memory {
    pub fn open(task: Task) -> Result<Memory> {
        let file = File::options().read(true).write(true).open(task.file("mem"));
        Ok(Memory::Live { task, file: file.map_err(|error| Error::io("Cannot open the program's memory", error))? })
    }

    /// Reads what the program itself could. `/proc/PID/mem` would give zeros for pages that are only reserved, as
    /// device allocations are, so it serves only once the first thread has gone or the process has made itself private.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        transfer(address, bytes.len(), |at, done| {
            let rest = &mut bytes[done..];
            let (task, file) = match self {
                Memory::Live { task, file } => (task, file),
                Memory::Saved(saved) => return saved.read_some(at, rest),
            };
            let remote = [RemoteIoVec { base: at as usize, len: rest.len() }];
            match process_vm_readv(Pid::from_raw(task.0), &mut [IoSliceMut::new(rest)], &remote) {
                Err(Errno::EFAULT) => None,
                Err(_) => file.read_at(rest, at).ok(),
                Ok(count) => Some(count),
            }
        })
    }

    /// Writes whatever the pages' protection.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let Memory::Live { file, .. } = self else { return Err(Error::Memory(Address::global(address))) };
        transfer(address, bytes.len(), |at, done| file.write_at(&bytes[done..], at).ok())
    }

    /// The file that is mapped at `address`.
    pub fn mapped_file(&self, address: u64) -> Option<PathBuf> {
        match self {
            Memory::Live { task, .. } => {
                mappings(*task, "maps").ok()?.into_iter().find(|mapping| mapping.range.contains(&address))?.path
            }
            Memory::Saved(saved) => saved.mapped_file(address),
        }
    }

    pub fn array<const N: usize>(&self, address: u64) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes)?;
        Ok(bytes)
    }

    pub fn words<const N: usize>(&self, address: u64) -> Result<[u64; N]> {
        let mut words = [[0; 8]; N];
        self.read(address, words.as_flattened_mut())?;
        Ok(words.map(u64::from_le_bytes))
    }

    pub fn word(&self, address: u64) -> Result<u64> {
        self.array(address).map(u64::from_le_bytes)
    }

    /// A C string of at most a page.
    pub fn string(&self, address: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; PAGE as usize];
        let readable = readable_length(self.read(address, &mut bytes), address, bytes.len());
        bytes.truncate(memchr::memchr(0, &bytes[..readable])?);
        Some(bytes)
    }
}

/// Where `address` is in a host's one memory.
pub fn host_offset(address: Address) -> Result<u64> {
    match address.space {
        Space::Global | Space::Generic => Ok(address.offset),
        _ => Err(Error::Memory(address)),
    }
}

/// How many bytes a read of `length` bytes at `address` gave, when it ended with `outcome`.
pub fn readable_length(outcome: Result<()>, address: u64, length: usize) -> usize {
    match outcome {
        Ok(()) => length,
        Err(Error::Memory(failed)) => failed.offset.wrapping_sub(address) as usize,
        Err(_) => 0,
    }
}

/// Repeats `step`, which takes an address and the count so far and says how many more bytes it moved.
fn transfer(address: u64, length: usize, mut step: impl FnMut(u64, usize) -> Option<usize>) -> Result<()> {
    let mut done = 0;
    while done < length {
        let at = address.wrapping_add(done as u64);
        done += step(at, done).filter(|&count| count > 0).ok_or(Error::Memory(Address::global(at)))?;
    }
    Ok(())
}
