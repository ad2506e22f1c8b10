//! Moves the whole pages of a registered buffer into a file that the GPU maps too, so that kernels reach them directly.
//!
//! The pages at its ends stay as they are, since they hold other data too.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::io::Write;
use std::ops::Range;
use std::os::fd::AsRawFd;

use lanedb_wire::Span;

use super::write_barrier::WriteBarrier;
use super::{Backing, watch, without_signals};

const NAME: &CStr = c"lanedb-registered";
const PAGE: u64 = 4096;
const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

thread_local! {
    /// The lent pages and a copy of each run of them, while this thread forks.
    static SNAPSHOTS: RefCell<Vec<(Range<u64>, *mut c_void)>> = const { RefCell::new(Vec::new()) };
}

/// The whole pages of a buffer, which are in a file.
pub struct Loan {
    pub pages: Span,
    pub file: Backing,
}

/// The process's mappings, each with the rest of its line in `/proc/self/maps`.
fn mappings() -> Vec<(Range<u64>, String)> {
    let text = std::fs::read("/proc/self/maps").unwrap_or_default();
    let parse = |line: &str| {
        let (range, rest) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        Some((u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?, rest.to_owned()))
    };
    String::from_utf8_lossy(&text).lines().filter_map(parse).collect()
}

/// The pages that are lent. A program may have unmapped some without unregistering them.
fn lent() -> impl Iterator<Item = Range<u64>> {
    let is_lent = |rest: &str| rest.starts_with("rw-s") && rest.contains(&*NAME.to_string_lossy());
    mappings().into_iter().filter(move |(_, rest)| is_lent(rest)).map(|(range, _)| range)
}

/// A store by another thread would be lost while pages are copied and replaced.
fn is_alone() -> bool {
    watch::threads() == Some(1)
}

/// # Safety
/// The pages must be readable. Gives null if there is no room.
unsafe fn snapshot(pages: &Range<u64>) -> *mut c_void {
    let size = (pages.end - pages.start) as usize;
    // SAFETY: the kernel picks the address of the copy, which is as long as the pages.
    unsafe {
        let copy = libc::mmap(std::ptr::null_mut(), size, READ_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        if copy == libc::MAP_FAILED {
            return std::ptr::null_mut();
        }
        copy.copy_from_nonoverlapping(pages.start as *const c_void, size);
        copy
    }
}

/// # Safety
/// `copy` must be null or a snapshot of `pages`, which nothing has written since.
unsafe fn restore(pages: &Range<u64>, copy: *mut c_void) {
    let size = (pages.end - pages.start) as usize;
    if !copy.is_null() {
        // SAFETY: the pages are replaced in one step by pages with the same bytes.
        unsafe {
            libc::mremap(copy, size, size, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, pages.start as *mut c_void)
        };
    }
}

impl Loan {
    /// Gives `None` if the buffer has no whole page, or its pages can't be replaced safely.
    pub fn begin(buffer: Span) -> Option<Loan> {
        let pages = buffer.address.checked_next_multiple_of(PAGE)?..(buffer.address + buffer.size) / PAGE * PAGE;
        let is_stack =
            |range: &Range<u64>, rest: &str| range.contains(&(&raw const pages as u64)) || rest.ends_with("[stack]");
        let is_private = |range: &Range<u64>, rest: &str| rest.starts_with("rw-p") && !is_stack(range, rest);
        let size = pages.end.checked_sub(pages.start).filter(|&size| size > 0)?;
        let private = mappings().into_iter().filter(|(range, rest)| is_private(range, rest));
        let covered: u64 =
            private.map(|(range, _)| range.end.min(pages.end).saturating_sub(range.start.max(pages.start))).sum();
        let file = (covered == size).then(|| Backing::new(NAME, size).ok())??;
        let (address, flags) = (pages.start as *mut c_void, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: the pages are readable. With other threads held up and no signal handler, nothing changes them before
        // they are replaced by pages with the same bytes.
        without_signals(|| unsafe {
            let _barrier = if is_alone() { None } else { Some(WriteBarrier::raise(&pages).ok()?) };
            (&file.0).write_all(std::slice::from_raw_parts(address.cast(), size as usize)).ok()?;
            (libc::mmap(address, size as usize, READ_WRITE, flags, file.0.as_raw_fd(), 0) == address).then_some(())
        })?;
        Some(Loan { pages: Span { address: pages.start, size }, file })
    }

    /// Makes the pages private again.
    pub fn end(self) {
        let Span { address: start, size } = self.pages;
        for pages in lent().map(|range| range.start.max(start)..range.end.min(start + size)).filter(|it| !it.is_empty())
        {
            if is_alone() {
                // SAFETY: the pages are readable, and with no other thread and no signal handler nothing writes them.
                without_signals(|| unsafe { restore(&pages, snapshot(&pages)) });
                continue;
            }
            let (flags, file) = (libc::MAP_PRIVATE | libc::MAP_FIXED, self.file.0.as_raw_fd());
            let (length, offset) = ((pages.end - pages.start) as usize, (pages.start - start) as i64);
            // SAFETY: the pages are replaced in one step by a private view of the same bytes.
            unsafe { libc::mmap(pages.start as *mut c_void, length, READ_WRITE, flags, file, offset) };
        }
    }

    /// Copies all lent pages, as a child must not share them.
    pub fn before_fork() {
        // SAFETY: they are readable.
        SNAPSHOTS.set(lent().map(|pages| (pages.clone(), unsafe { snapshot(&pages) })).collect());
    }

    pub fn after_fork(in_child: bool) {
        for (pages, copy) in SNAPSHOTS.take().into_iter().filter(|(_, copy)| !copy.is_null()) {
            // SAFETY: the child is to have the bytes of the snapshot, and the parent has no more use for it.
            unsafe {
                if in_child {
                    restore(&pages, copy);
                } else {
                    libc::munmap(copy, (pages.end - pages.start) as usize);
                }
            }
        }
    }
}
