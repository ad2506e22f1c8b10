//! Machine code in memory that can run it.

use std::arch::asm;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{Mmap, MmapMut};

use crate::Frame;

const PAGE: usize = 4096;
pub(crate) const CACHE_LINE: usize = 64;

/// A trace's machine code. Its pages are writable before they are executable, and never after.
pub struct Compiled {
    pages: Mmap,
    entry: usize,
}

impl Compiled {
    /// `None` if the system gives no executable memory. `bytes` are aligned as a cache line is.
    pub(crate) fn new(bytes: &[u8], entry: usize) -> Option<Compiled> {
        // Traces that all began with their page would compete for the same few sets of the instruction cache.
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let size = bytes.len().next_multiple_of(PAGE);
        let start = COUNT.fetch_add(23, Ordering::Relaxed) % ((size - bytes.len()) / CACHE_LINE + 1) * CACHE_LINE;
        let mut pages = MmapMut::map_anon(size).ok()?;
        pages[start..][..bytes.len()].copy_from_slice(bytes);
        Some(Compiled { pages: pages.make_exec().ok()?, entry: start + entry })
    }

    /// Its first instruction, for [`Compiled::run`] or for the link of an [`Exit`](crate::Exit).
    pub fn entry(&self) -> *mut u8 {
        self.pages.as_ptr().wrapping_add(self.entry).cast_mut()
    }

    /// How many bytes of memory it takes.
    pub fn size(&self) -> usize {
        self.pages.len()
    }

    /// Runs from trace to trace, and gives the token of the first exit that is linked to none.
    ///
    /// # Safety
    ///
    /// `entry` and every link must lead to live code. `frame` must be valid, and each place, window and function that
    /// those traces were built with must be good for what they do with it.
    #[inline(always)]
    pub unsafe fn run<T>(entry: *const u8, frame: *mut Frame<T>) -> usize {
        let token;
        // SAFETY: the caller vouches for the code, which keeps to the C convention but for the registers named here.
        unsafe {
            let [first, second, third, fourth, fifth] = (*frame).pointers;
            asm!(
                // Rust doesn't lend `rbx`. It is pushed twice to keep the stack aligned.
                "push rbx",
                "push rbx",
                "mov rbx, r10",
                "call rax",
                "pop rbx",
                "pop rbx",
                in("r10") fifth,
                inout("rax") entry => token,
                in("r12") frame,
                inout("r13") first => _,
                inout("r14") second => _,
                inout("r15") third => _,
                in("r11") fourth,
                clobber_abi("sysv64"),
            );
        }
        token
    }
}
