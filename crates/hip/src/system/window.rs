//! The addresses that the program sets aside for the GPU.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use lanedb_wire::Span;

use super::checked;

const LARGEST: u64 = 256 << 30;
const SMALLEST: u64 = 256 << 20;
const UNUSED: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// Pages that the program can't touch, but for those that it shares with the GPU. They last as long as the process,
/// and a forked child doesn't inherit them.
pub struct Window(Span);

impl Window {
    /// Reserves the most that the program's limits allow, up to more than any machine that runs lanedb has memory.
    pub fn reserve() -> io::Result<Window> {
        let mut size = LARGEST;
        loop {
            // SAFETY: the kernel picks the address, so no other mapping is touched.
            match unsafe { map(Span { address: 0, size }, libc::PROT_NONE, UNUSED, -1) } {
                Ok(address) => return Ok(Window(Span { address, size })),
                Err(error) if size <= SMALLEST => return Err(error),
                Err(_) => size /= 2,
            }
        }
    }

    pub fn span(&self) -> Span {
        self.0
    }

    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.0.address) < self.0.size
    }

    /// Maps `file` over some of the pages.
    pub fn share(&self, span: Span, file: &OwnedFd) -> io::Result<()> {
        self.replace(span, libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, file.as_raw_fd())
    }

    /// Undoes [`share`](Window::share).
    pub fn unshare(&self, span: Span) -> io::Result<()> {
        self.replace(span, libc::PROT_NONE, UNUSED, -1)
    }

    fn replace(&self, span: Span, protection: i32, flags: i32, file: i32) -> io::Result<()> {
        if !self.contains(span.address) || span.size > self.0.address + self.0.size - span.address {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        // SAFETY: the pages are the window's, and no Rust reference points into it.
        unsafe { map(span, protection, flags | libc::MAP_FIXED, file) }.map(drop)
    }
}

/// # Safety
/// With `MAP_FIXED`, nothing may be using the pages that are replaced.
unsafe fn map(span: Span, protection: i32, flags: i32, file: i32) -> io::Result<u64> {
    let size = span.size as usize;
    // SAFETY: the caller vouches for the address, and the advice is about the new pages alone.
    unsafe {
        let address = libc::mmap(span.address as *mut _, size, protection, flags, file, 0);
        checked(address as i64)?;
        libc::madvise(address, size, libc::MADV_DONTFORK);
        Ok(address as u64)
    }
}
