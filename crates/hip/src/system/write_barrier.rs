//! Holds up the other threads' stores to some pages, with `userfaultfd`, while those are copied and replaced.

use std::ffi::c_void;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use super::checked;

// From `linux/userfaultfd.h`. Each request takes a struct of 64-bit numbers.
const USER_MODE_ONLY: i32 = 1;
const API_VERSION: u64 = 0xaa;
const API: libc::Ioctl = 0xc018_aa3f;
const REGISTER: libc::Ioctl = 0xc020_aa00;
const REGISTER_MODE_WP: u64 = 2;
const WRITEPROTECT: libc::Ioctl = 0xc018_aa06;
const WRITEPROTECT_MODE_WP: u64 = 1;

/// A thread that stores to the pages sleeps until this is dropped, and then stores to whatever is mapped there.
pub struct WriteBarrier(OwnedFd);

impl WriteBarrier {
    /// Fails before Linux 5.14, for pages of an ordinary file, and where a container forbids the call.
    pub fn raise(pages: &Range<u64>) -> io::Result<WriteBarrier> {
        // SAFETY: it takes only a number.
        let open = |flags: i32| checked(unsafe { libc::syscall(libc::SYS_userfaultfd, libc::O_CLOEXEC | flags) });
        // Only with privileges can a system call's stores wait too. Otherwise they fail, and so aren't lost either.
        let descriptor = open(0).or_else(|_| open(USER_MODE_ONLY))?;
        // SAFETY: the descriptor is new, so nothing else owns it.
        let barrier = WriteBarrier(unsafe { OwnedFd::from_raw_fd(descriptor as RawFd) });
        let (start, size) = (pages.start, pages.end - pages.start);
        barrier.request(API, [API_VERSION, 0, 0, 0])?;
        // A page that was never touched can't be protected.
        // SAFETY: this changes no byte.
        checked(unsafe { libc::madvise(start as *mut c_void, size as usize, libc::MADV_POPULATE_READ) })?;
        barrier.request(REGISTER, [start, size, REGISTER_MODE_WP, 0])?;
        barrier.request(WRITEPROTECT, [start, size, WRITEPROTECT_MODE_WP, 0]).map(|()| barrier)
    }

    fn request(&self, request: libc::Ioctl, mut fields: [u64; 4]) -> io::Result<()> {
        // SAFETY: none of the requests has a struct of more than four numbers.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, fields.as_mut_ptr()) }).map(drop)
    }
}
