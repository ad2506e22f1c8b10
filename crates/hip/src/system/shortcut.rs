//! The program's end of the memory that requests and replies take in place of the socket.

use std::io;
use std::ops::Deref;
use std::os::fd::{AsRawFd, OwnedFd};

use lanedb_wire::{Exchange, ProgramEnd};

use super::checked;

pub type Shortcut = ProgramEnd<Mapping>;

pub struct Mapping {
    address: usize,
}

pub fn open(file: &OwnedFd) -> io::Result<Shortcut> {
    let (size, protection) = (size_of::<Exchange>(), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: the kernel picks the address, so no other mapping is touched.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), size, protection, libc::MAP_SHARED, file.as_raw_fd(), 0) };
    Ok(Shortcut::new(Mapping { address: checked(address as i64)? as usize }))
}

pub fn this_core() -> u32 {
    // SAFETY: it takes no arguments.
    unsafe { libc::sched_getcpu() }.cast_unsigned()
}

impl Deref for Mapping {
    type Target = Exchange;

    fn deref(&self) -> &Exchange {
        // SAFETY: lanedb has sealed the file at that size, and it stays mapped. Any bytes are a valid `Exchange`.
        unsafe { &*(self.address as *const Exchange) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is this one's, and every reference into it has borrowed this.
        unsafe { libc::munmap(self.address as *mut _, size_of::<Exchange>()) };
    }
}
