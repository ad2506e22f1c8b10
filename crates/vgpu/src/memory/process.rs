use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr::NonNull;
use std::sync::Mutex;

use nix::libc;

use super::PAGE;
use crate::{Error, Result, lock};

/// The memory of the program itself.
pub(crate) struct Process {
    pid: u32,
    /// The ends of the ranges, by their starts, whose pages it protects to watch its own accesses. Nothing gets
    /// past the protection of a shared mapping, so each such has an alias, and the distance to that comes with it.
    protected: Mutex<BTreeMap<u64, (u64, u64)>>,
}

/// The way that bytes go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    FromProgram,
    ToProgram,
}

impl Process {
    pub fn new(pid: u32) -> Process {
        Process { pid, protected: Mutex::default() }
    }

    pub fn add_protected(&self, range: Range<u64>, alias: Option<u64>) {
        lock(&self.protected)
            .insert(range.start, (range.end, alias.map_or(0, |alias| alias.wrapping_sub(range.start))));
    }

    pub fn remove_protected(&self, start: u64) {
        lock(&self.protected).remove(&start);
    }

    /// If the page of `address` may be protected: where its range's pages end, and how far on their alias is.
    fn protection_at(&self, address: u64) -> Option<(u64, u64)> {
        let (page, ranges) = (address / PAGE * PAGE, lock(&self.protected));
        let (_, &(end, distance)) = ranges.range(..page.saturating_add(PAGE)).next_back()?;
        (end > page).then_some((end.saturating_add(PAGE - 1) / PAGE * PAGE, distance))
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the slice is writable for its length.
        unsafe { self.transfer(Transfer::FromProgram, address, NonNull::from(&mut *bytes).cast(), bytes.len()) }
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the slice is readable for its length.
        unsafe { self.transfer(Transfer::ToProgram, address, NonNull::from(bytes).cast(), bytes.len()) }
    }

    /// Moves `size` bytes between `address` in the program and `local`.
    ///
    /// # Safety
    /// `local` must be valid for `size` bytes: for writes if they come from the program, else for reads.
    pub(super) unsafe fn transfer(&self, way: Transfer, address: u64, local: NonNull<u8>, size: usize) -> Result<()> {
        let call = if way == Transfer::FromProgram { libc::process_vm_readv } else { libc::process_vm_writev };
        let mut done = 0;
        // One call moves at most 2 GiB, and stops short at the first page that it can't reach.
        while done < size {
            let remote = address.wrapping_add(done as u64);
            let here = libc::iovec { iov_base: local.as_ptr().wrapping_add(done).cast(), iov_len: size - done };
            let there =
                libc::iovec { iov_base: std::ptr::without_provenance_mut(remote as usize), iov_len: size - done };
            // SAFETY: the caller vouches for the local range, and the kernel checks the remote one.
            match unsafe { call(self.pid as libc::pid_t, &here, 1, &there, 1, 0) } {
                moved @ 1.. => done += moved as usize,
                _ if nix::Error::last() == nix::Error::EFAULT => {
                    let (end, distance) = self.protection_at(remote).ok_or_else(|| unreachable_at(remote))?;
                    let length = (size - done).min((end - remote) as usize);
                    // SAFETY: the caller vouches for the local range, of which this is a part.
                    unsafe { self.transfer_by_file(way, remote.wrapping_add(distance), local.add(done), length)? };
                    done += length;
                }
                // SAFETY: the caller vouches for the local range.
                _ if done == 0 && matches!(nix::Error::last(), nix::Error::EPERM | nix::Error::ENOSYS) => unsafe {
                    return self.transfer_by_file(way, address, local, size);
                },
                _ => return Err(Error::io("reaching the program's memory", nix::Error::last())),
            }
        }
        Ok(())
    }

    /// The slower way, for protected pages and for containers that forbid the other.
    ///
    /// # Safety
    /// As for [`transfer`](Process::transfer).
    unsafe fn transfer_by_file(&self, way: Transfer, address: u64, local: NonNull<u8>, size: usize) -> Result<()> {
        let file = File::options().read(true).write(true).open(format!("/proc/{}/mem", self.pid));
        let file =
            file.map_err(|error| Error::io("reaching the program's memory, which takes the right to ptrace", error))?;
        let mut done = 0;
        while done < size {
            let (here, remote) = (local.as_ptr().wrapping_add(done).cast(), address.wrapping_add(done as u64));
            // SAFETY: the caller vouches for the local range.
            let moved = unsafe {
                match way {
                    Transfer::FromProgram => libc::pread(file.as_raw_fd(), here, size - done, remote as i64),
                    Transfer::ToProgram => libc::pwrite(file.as_raw_fd(), here, size - done, remote as i64),
                }
            };
            done += usize::try_from(moved).ok().filter(|&moved| moved > 0).ok_or_else(|| unreachable_at(remote))?;
        }
        Ok(())
    }
}

fn unreachable_at(address: u64) -> Error {
    Error::Address(format!("the program's memory at {address:#x} can't be reached"))
}
