//! What a checking lanedb has found so far, which it keeps in the program's memory in case it is killed.

use std::io::Write;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, Ordering};

use lanedb_wire::SAVED_FINDINGS_SIZE;

/// The process whose exit status must tell how its check went. A forked child inherits the number, and so isn't.
static CHECKED: AtomicU32 = AtomicU32::new(0);
/// A mapping, which outlasts any closing of descriptors.
static TEXT: AtomicPtr<AtomicU8> = AtomicPtr::new(std::ptr::null_mut());

/// Notes that this process is being checked, or was to be. `file` is the one that came with the welcome.
pub fn keep(file: Option<OwnedFd>) {
    let map = |file: OwnedFd| {
        // SAFETY: the kernel picks the address, so no other mapping is touched.
        unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                SAVED_FINDINGS_SIZE,
                libc::PROT_READ,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        }
    };
    TEXT.store(file.map(map).filter(|&text| text != libc::MAP_FAILED).unwrap_or_default().cast(), Ordering::Relaxed);
    CHECKED.store(std::process::id(), Ordering::Release);
}

/// Their text, if this process is being checked.
fn text() -> Option<impl Iterator<Item = u8>> {
    let text = (CHECKED.load(Ordering::Acquire) == std::process::id()).then(|| TEXT.load(Ordering::Relaxed))?;
    // SAFETY: the mapping is that long and is never removed. lanedb may be writing to it, so the bytes are atomic, and
    // relaxed loads of them are allowed in read-only memory.
    let bytes = if text.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(text, SAVED_FINDINGS_SIZE) } };
    Some(bytes.iter().map(|byte| byte.load(Ordering::Relaxed)).take_while(|&byte| byte != 0))
}

pub fn exist() -> bool {
    text().is_some_and(|mut text| text.next().is_some())
}

/// Prints them in the place of a lanedb that can't be reached, and says whether this process was being checked.
pub fn print_as_incomplete() -> bool {
    let Some(text) = text() else { return false };
    let reason = b"lanedb check: the program has lost the lanedb that was to check it, so the check is incomplete.\n";
    // With standard error closed, the exit status still tells.
    let _ = std::io::stderr().write_all(&text.chain(*reason).collect::<Vec<u8>>());
    true
}
