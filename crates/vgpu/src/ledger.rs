//! Finds the ledger in which the checkers of several processes tell each other what they do in a shared file.
//!
//! All that those processes have in common is the file. So each puts a lock on one byte of it, far beyond its end, whose
//! offset says which process and descriptor have the ledger. A newcomer asks who is in the way of a lock on them all.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use lanedb_check::LEDGER_NAME;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};

/// The byte that is locked while a process looks for the ledger, so that two don't each make one. The signs follow it.
const GATE: i64 = 1 << 62;
/// How many bits of a sign's offset are the descriptor's.
const DESCRIPTOR_BITS: u32 = 31;

fn bytes(kind: i32, start: i64, length: i64) -> libc::flock {
    libc::flock { l_type: kind as i16, l_whence: libc::SEEK_SET as i16, l_start: start, l_len: length, l_pid: 0 }
}

fn reopen(process: impl std::fmt::Display, descriptor: i64) -> io::Result<File> {
    File::options().read(true).append(true).open(format!("/proc/{process}/fd/{descriptor}"))
}

/// Gives the ledger of `shared`, and what must be kept open for as long as that is, for others to find it.
pub(crate) fn open(shared: &OwnedFd) -> io::Result<[File; 2]> {
    // A lock belongs to an opening of the file, and the one that was passed here is other processes' too.
    let own = reopen("self", shared.as_raw_fd().into())?;
    fcntl(&own, FcntlArg::F_OFD_SETLKW(&bytes(libc::F_WRLCK, GATE, 1)))?;
    let ledger = match find(&own, GATE + 1..i64::MAX)? {
        Some(ledger) => ledger,
        None => reopen("self", memfd_create(LEDGER_NAME, MFdFlags::MFD_CLOEXEC)?.as_raw_fd().into())?,
    };
    let sign = i64::from(std::process::id()) << DESCRIPTOR_BITS | i64::from(ledger.as_raw_fd());
    fcntl(&own, FcntlArg::F_OFD_SETLK(&bytes(libc::F_RDLCK, GATE + sign, 1)))?;
    fcntl(&own, FcntlArg::F_OFD_SETLK(&bytes(libc::F_UNLCK, GATE, 1)))?;
    Ok([own, ledger])
}

/// Opens the ledger that any of the signs at `offsets` leads to. A sign's process may be ending.
fn find(shared: &File, offsets: std::ops::Range<i64>) -> io::Result<Option<File>> {
    let look = || -> io::Result<_> {
        let mut found = bytes(libc::F_WRLCK, offsets.start, offsets.end - offsets.start);
        fcntl(shared, FcntlArg::F_OFD_GETLK(&mut found))?;
        Ok((found.l_type != libc::F_UNLCK as i16).then_some(found.l_start))
    };
    if offsets.is_empty() {
        return Ok(None);
    }
    let Some(at) = look()? else { return Ok(None) };
    let (process, descriptor) = ((at - GATE) >> DESCRIPTOR_BITS, (at - GATE) & ((1 << DESCRIPTOR_BITS) - 1));
    // The number may be another file's by now, and opening some kinds of file has effects.
    let name = format!("/memfd:{} (deleted)", LEDGER_NAME.to_string_lossy());
    let opened = std::fs::read_link(format!("/proc/{process}/fd/{descriptor}")).and_then(|path| {
        let stranger = || io::Error::other("another version of lanedb checks one of them");
        if path.as_os_str() == &*name { reopen(process, descriptor) } else { Err(stranger()) }
    });
    match opened {
        Ok(ledger) => Ok(Some(ledger)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => match find(shared, offsets.start..at)? {
            None => find(shared, at + 1..offsets.end),
            found => Ok(found),
        },
        Err(error) => Err(error),
    }
}
