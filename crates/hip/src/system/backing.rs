//! Files in memory, which hold the bytes that several mappings or processes share.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;

use super::checked;
use super::socket::out_of_the_way;

/// A file whose size can't change, so that no access to a mapping of it can fail.
pub struct Backing(pub File);

/// What another process of the same user needs to open a [`Backing`] while this one has it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ticket {
    pub process: u32,
    descriptor: RawFd,
    inode: u64,
}

impl Backing {
    pub fn new(name: &CStr, size: u64) -> io::Result<Backing> {
        // SAFETY: the name is terminated, and the descriptor is new, so nothing else owns it.
        let file = unsafe {
            File::from_raw_fd(checked(libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING))?)
        };
        file.set_len(size)?;
        let seals = libc::F_SEAL_SHRINK | libc::F_SEAL_GROW | libc::F_SEAL_SEAL;
        // SAFETY: it takes only numbers.
        checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, seals) })?;
        Backing::keep(file.into())
    }

    /// Fails unless the file is sealed.
    pub fn keep(descriptor: OwnedFd) -> io::Result<Backing> {
        // SAFETY: it takes only numbers.
        let seals = checked(unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_GET_SEALS) })?;
        if seals & libc::F_SEAL_SHRINK == 0 {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        Ok(Backing(out_of_the_way(descriptor).into()))
    }

    /// The file behind one of the program's descriptors, which stays the program's.
    pub fn import(descriptor: RawFd) -> io::Result<Backing> {
        checked(descriptor).map_err(|_| io::ErrorKind::InvalidInput)?;
        // SAFETY: the number isn't -1, and the only use of it fails if it isn't open.
        Backing::keep(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?)
    }

    /// A new descriptor, for the program to close.
    pub fn export(&self) -> io::Result<RawFd> {
        Ok(self.0.try_clone()?.into_raw_fd())
    }

    pub fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    pub fn ticket(&self) -> io::Result<Ticket> {
        Ok(Ticket { process: std::process::id(), descriptor: self.0.as_raw_fd(), inode: self.0.metadata()?.ino() })
    }
}

impl Ticket {
    pub fn open(self) -> io::Result<Backing> {
        let path = format!("/proc/{}/fd/{}", self.process, self.descriptor);
        // The number may be another file's by now, and opening some kinds of file has effects.
        if std::fs::metadata(&path).map(|status| status.is_file() && status.ino() == self.inode)? {
            return Backing::keep(File::options().read(true).write(true).open(path)?.into());
        }
        Err(io::ErrorKind::NotFound.into())
    }
}
