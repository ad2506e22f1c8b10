//! A descriptor that becomes readable when a tracee changes state.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::signal::{SIGCHLD, SigSet};
use signal_hook::SigId;

/// The kernel tells of a ptrace stop only by `SIGCHLD`. A `signalfd` would need every thread of lanedb to block that
/// signal, so a handler turns it into a count.
pub struct Wakeup {
    counter: Arc<EventFd>,
    handler: SigId,
}

impl Wakeup {
    pub fn new() -> io::Result<Wakeup> {
        let counter = Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?);
        let shared = Arc::clone(&counter);
        // SAFETY: the handler makes one `write`, which is async-signal-safe, and can't panic.
        let handler = unsafe { signal_hook::low_level::register(libc::SIGCHLD, move || _ = shared.write(1)) }?;
        SigSet::from(SIGCHLD).thread_unblock()?;
        Ok(Wakeup { counter, handler })
    }

    /// Makes the descriptor readable.
    pub fn ring(&self) {
        // It fails only if the count is full, and then it is readable.
        _ = self.counter.write(1);
    }

    pub fn clear(&self) {
        // It fails only if the count is zero.
        _ = self.counter.read();
    }
}

impl AsFd for Wakeup {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.counter.as_fd()
    }
}

impl Drop for Wakeup {
    fn drop(&mut self) {
        signal_hook::low_level::unregister(self.handler);
    }
}
