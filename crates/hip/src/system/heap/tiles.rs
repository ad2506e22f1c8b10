//! Gives memory the pattern of what nothing has written.
//!
//! A program may never touch most of a large block. So its whole pages become *tiles*: private mappings of one file that
//! has the pattern, which take no memory until they are written.

use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use lanedb_wire::UNWRITTEN_WORD;

use crate::system::Backing;

const NAME: &CStr = c"lanedb-unwritten";
const PAGE: u64 = 4096;
const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

/// A block of this size gets tiles.
pub const LARGE: u64 = 1 << 20;
const TILE: u64 = 16 << 20;
/// Linux allows a process four times as many mappings, and the block around a tile takes one too.
const MOST_TILES: u32 = 1 << 14;

unsafe extern "C" {
    fn wmemset(words: *mut u32, word: u32, count: usize) -> *mut u32;
}

/// Stores the pattern in the words that start in `bytes`.
///
/// # Safety
/// They must be writable, and hold nothing.
pub unsafe fn fill(bytes: Range<u64>) {
    let start = bytes.start.next_multiple_of(4);
    // SAFETY: the caller vouches for them.
    unsafe { wmemset(start as *mut u32, UNWRITTEN_WORD, bytes.end.saturating_sub(start).div_ceil(4) as usize) };
}

pub fn whole_pages(bytes: &Range<u64>) -> Range<u64> {
    bytes.start.next_multiple_of(PAGE)..bytes.end / PAGE * PAGE
}

/// Makes the whole pages of a large block fresh ones, which take no memory.
///
/// # Safety
/// The block must hold nothing.
pub unsafe fn discard(bytes: &Range<u64>) {
    let (pages, flags) = (whole_pages(bytes), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED);
    // SAFETY: the caller vouches for them.
    unsafe { libc::mmap(pages.start as *mut c_void, (pages.end - pages.start) as usize, READ_WRITE, flags, -1, 0) };
}

#[derive(Default)]
pub struct Tiles {
    /// The file and its inode. It is never closed, as the program may have done so and opened another.
    file: Option<(ManuallyDrop<Backing>, u64)>,
    /// How many of its bytes have the pattern.
    filled: u64,
    count: u32,
    /// Whether some block has had to go without.
    pub has_failed: bool,
}

impl Tiles {
    /// Lays tiles over whole pages, and gives their number.
    ///
    /// # Safety
    /// The pages must be private, and hold nothing.
    pub unsafe fn lay(&mut self, pages: Range<u64>) -> u32 {
        let (length, flags) = (pages.end - pages.start, libc::MAP_PRIVATE | libc::MAP_FIXED);
        let has_room = u64::from(self.count) + length.div_ceil(TILE) <= MOST_TILES.into();
        let (file, mut laid) = (has_room.then(|| self.file_of(length.min(TILE))).flatten(), 0);
        for start in pages.clone().step_by(TILE as usize) {
            let size = (pages.end - start).min(TILE) as usize;
            // SAFETY: the caller vouches for the pages, and the file can't shrink.
            let map = |file| unsafe { libc::mmap(start as *mut c_void, size, READ_WRITE, flags, file, 0) };
            if file.is_none_or(|file| map(file) == libc::MAP_FAILED) {
                self.has_failed = true;
                break;
            }
            laid += 1;
        }
        self.count += laid;
        laid
    }

    pub fn forget(&mut self, count: u32) {
        self.count -= count;
    }

    /// The descriptor of a file with at least `size` bytes of the pattern.
    fn file_of(&mut self, size: u64) -> Option<i32> {
        let inode = |file: &Backing| file.0.metadata().ok().map(|status| status.ino());
        if self.file.as_ref().is_none_or(|(file, known)| inode(file) != Some(*known)) {
            let file = Backing::new(NAME, TILE).ok()?;
            (self.file, self.filled) = (inode(&file).map(|inode| (ManuallyDrop::new(file), inode)), 0);
        }
        let file = &self.file.as_ref()?.0.0;
        if self.filled < size {
            let part = UNWRITTEN_WORD.to_le_bytes().repeat(16 * PAGE as usize / 4);
            while self.filled < size {
                file.write_all_at(&part, self.filled).ok()?;
                self.filled += part.len() as u64;
            }
        }
        Some(file.as_raw_fd())
    }
}
