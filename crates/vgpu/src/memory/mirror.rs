use std::ffi::CStr;
use std::ffi::c_void;
use std::fs::File;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::ptr::NonNull;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::mman::{self, MapFlags, MmapAdvise, ProtFlags};
use nix::sys::stat::fstat;
use nix::sys::statfs::{TMPFS_MAGIC, fstatfs};

use crate::{Error, Result};

/// The host's page size.
pub(crate) const PAGE: u64 = 4096;
/// The size of the host's large pages.
pub(crate) const HUGE_PAGE: u64 = 2 << 20;

const READ_WRITE: ProtFlags = ProtFlags::PROT_READ.union(ProtFlags::PROT_WRITE);
const ANONYMOUS: MapFlags = MapFlags::MAP_PRIVATE.union(MapFlags::MAP_NORESERVE);

/// The bytes behind the range of addresses that the program has reserved for the GPU.
///
/// All of it stays readable and writable for as long as it lives, so a wave that still has a pointer into an
/// allocation that was just freed can't harm lanedb. Only raw pointers into it are ever made: waves race on its bytes
/// as they do on a real device's.
pub(crate) struct Mirror {
    mapping: NonNull<c_void>,
    /// Where the window starts in the mapping, such that both have the same place in a large page.
    lead: usize,
    window: Range<u64>,
}

// SAFETY: the mapping belongs to no thread, and its bytes are reached only through raw pointers.
unsafe impl Send for Mirror {}
// SAFETY: as above.
unsafe impl Sync for Mirror {}

impl Mirror {
    pub fn new(window: Range<u64>) -> Result<Mirror> {
        if window.is_empty() || window.end >= 1 << 56 || !(window.start | window.end).is_multiple_of(PAGE) {
            return Err(Error::Address(format!("{window:#x?} can't be the range of device addresses")));
        }
        // SAFETY: a new mapping at an address of the kernel's choice replaces nothing.
        let mapping = unsafe { mman::mmap_anonymous(None, mapping_size(&window), READ_WRITE, ANONYMOUS) }
            .map_err(|error| Error::io("reserving device memory", error))?;
        let lead = (window.start.wrapping_sub(mapping.addr().get() as u64) % HUGE_PAGE) as usize;
        let mirror = Mirror { mapping, lead, window };
        mirror.advise(mirror.window(), MmapAdvise::MADV_DONTFORK);
        mirror.advise(mirror.window(), MmapAdvise::MADV_DONTDUMP);
        Ok(mirror)
    }

    /// The addresses that it stands for.
    pub fn window(&self) -> Range<u64> {
        self.window.clone()
    }

    /// Where the bytes of `range` are, if it lies in the window.
    pub fn pointer(&self, range: Range<u64>) -> Option<NonNull<u8>> {
        let inside = self.window.start <= range.start && range.start <= range.end && range.end <= self.window.end;
        // SAFETY: the mapping is longer than `lead` plus the window.
        inside.then(|| unsafe { self.mapping.cast::<u8>().add(self.lead + (range.start - self.window.start) as usize) })
    }

    /// Backs whole pages with a file that the program can map too, and can't resize.
    pub fn share(&self, pages: Range<u64>) -> Result<OwnedFd> {
        let file = sealed_file(c"lanedb-shared", pages.end - pages.start)?;
        self.map(pages, &file, 0).map(|()| file)
    }

    /// Backs whole pages with part of a file, unless that is too short or could shrink.
    pub fn map(&self, pages: Range<u64>, file: &OwnedFd, offset: u64) -> Result<()> {
        let (address, size) = self.pages(pages).ok_or(Error::OutOfMemory)?;
        let map = || {
            let seals = SealFlag::from_bits_truncate(fcntl(file, FcntlArg::F_GET_SEALS)?);
            let (status, end) = (fstat(file)?, offset.saturating_add(size.get() as u64));
            // A fault in a file of large pages can fail.
            let is_sound = seals.contains(SealFlag::F_SEAL_SHRINK) && fstatfs(file)?.filesystem_type() == TMPFS_MAGIC;
            if !is_sound || (status.st_size as u64).next_multiple_of(PAGE) < end {
                return Err(Errno::EINVAL);
            }
            let flags = MapFlags::MAP_SHARED | MapFlags::MAP_FIXED;
            // SAFETY: it replaces pages of this mirror with pages that are as accessible.
            unsafe { mman::mmap(Some(address.addr()), size, READ_WRITE, flags, file, offset as i64) }
        };
        map().map(drop).map_err(|error| Error::io("sharing memory with the program", error))
    }

    /// Moves whole pages into a new file. Nothing may write them meanwhile.
    pub fn move_to_file(&self, pages: Range<u64>) -> Result<OwnedFd> {
        let file = File::from(sealed_file(c"lanedb-shared", pages.end - pages.start)?);
        let mut bytes = [0; PAGE as usize];
        for page in pages.clone().step_by(PAGE as usize) {
            let source = self.pointer(page..page + PAGE).ok_or(Error::OutOfMemory)?;
            // SAFETY: the mirror has the page, and no slice is part of it.
            unsafe { source.as_ptr().copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
            // A hole takes no memory.
            if bytes != [0; PAGE as usize] {
                file.write_all_at(&bytes, page - pages.start).map_err(|_| Error::OutOfMemory)?;
            }
        }
        let file = file.into();
        self.map(pages, &file, 0).map(|()| file)
    }

    /// Takes whole pages out of their file.
    pub fn unshare(&self, pages: Range<u64>) {
        if let Some((address, size)) = self.pages(pages) {
            // SAFETY: it replaces pages of this mirror with pages that are as accessible. If it fails, the file stays.
            let _ = unsafe {
                mman::mmap_anonymous(Some(address.addr()), size, READ_WRITE, ANONYMOUS | MapFlags::MAP_FIXED)
            };
        }
    }

    /// Gives whole pages back to the system.
    pub fn release(&self, pages: Range<u64>) {
        self.advise(pages, MmapAdvise::MADV_DONTNEED);
    }

    /// Asks for large pages, which fault in several times faster.
    pub fn prefer_huge_pages(&self, range: Range<u64>) {
        self.advise(
            range.start.next_multiple_of(HUGE_PAGE)..range.end / HUGE_PAGE * HUGE_PAGE,
            MmapAdvise::MADV_HUGEPAGE,
        );
    }

    fn advise(&self, pages: Range<u64>, advice: MmapAdvise) {
        if let Some((address, size)) = self.pages(pages) {
            // SAFETY: the pages are this mirror's, and no advice given here unmaps them. A refusal costs only memory.
            let _ = unsafe { mman::madvise(address, size.get(), advice) };
        }
    }

    fn pages(&self, pages: Range<u64>) -> Option<(NonNull<c_void>, NonZeroUsize)> {
        Some((self.pointer(pages.clone())?.cast(), NonZeroUsize::new((pages.end - pages.start) as usize)?))
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and every user of a pointer into it borrows the mirror.
        let _ = unsafe { mman::munmap(self.mapping, mapping_size(&self.window).get()) };
    }
}

/// A file in memory that can't be resized.
pub(crate) fn sealed_file(name: &CStr, size: u64) -> Result<OwnedFd> {
    let make = || {
        let file = memfd_create(name, MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?;
        nix::unistd::ftruncate(&file, size as i64)?;
        let seals = SealFlag::F_SEAL_SHRINK | SealFlag::F_SEAL_GROW | SealFlag::F_SEAL_SEAL;
        fcntl(&file, FcntlArg::F_ADD_SEALS(seals)).map(|_| file)
    };
    make().map_err(|error| Error::io("sharing memory with the program", error))
}

fn mapping_size(window: &Range<u64>) -> NonZeroUsize {
    NonZeroUsize::MIN.saturating_add((window.end - window.start + HUGE_PAGE - 1) as usize)
}
