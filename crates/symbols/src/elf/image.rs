//! The bytes of a file, mapped or in memory.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use memmap2::{Mmap, UncheckedAdvice};

/// Releasing less than this isn't worth the system call and the faults that may follow.
const LEAST_RELEASE: usize = 32 << 10;

/// A file's bytes. They stay at one address for as long as it lives.
pub(super) enum Image {
    Mapped(Mmap),
    Owned(Arc<[u8]>),
}

impl Image {
    pub fn map(path: &Path) -> io::Result<Image> {
        // A program's debug information can name any path, and opening a pipe would block.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        // SAFETY: The mapping is read-only. Linkers replace a file rather than rewrite it, and the kernel refuses
        // writes to a running program, so its bytes don't change under us.
        unsafe { Mmap::map(&File::open(path)?) }.map(Image::Mapped)
    }

    /// Gives back the pages behind `part`, so that one pass over a large table doesn't stay resident.
    pub fn release(&self, part: &[u8]) {
        let Image::Mapped(map) = self else { return };
        if part.len() >= LEAST_RELEASE && map.as_ptr_range().contains(&part.as_ptr()) {
            let offset = part.as_ptr().addr() - map.as_ptr().addr();
            // SAFETY: The pages are clean and backed by the file, so the next read brings the same bytes back.
            let _ = unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, part.len()) };
        }
    }
}

impl Deref for Image {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Image::Mapped(map) => map,
            Image::Owned(bytes) => bytes,
        }
    }
}
