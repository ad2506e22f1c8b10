//! The signals that are meant for the debugger, as something that its event loop can wait for.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::SigId;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::error::{Error, Result};

/// Catches Ctrl-C and the requests to end, for as long as it lives.
pub struct Signals {
    wakeups: UnixStream,
    interrupted: Arc<AtomicBool>,
    /// The signal that asked the debugger to end, or 0.
    ended_by: Arc<AtomicUsize>,
    handlers: Vec<SigId>,
}

impl Drop for Signals {
    fn drop(&mut self) {
        for handler in self.handlers.drain(..) {
            signal_hook::low_level::unregister(handler);
        }
    }
}

impl Signals {
    /// Starts catching them.
    pub fn install() -> io::Result<Signals> {
        let (wakeups, waker) = UnixStream::pair()?;
        wakeups.set_nonblocking(true)?;
        let mut signals =
            Signals { wakeups, interrupted: Arc::default(), ended_by: Arc::default(), handlers: Vec::new() };
        signals.handlers.push(signal_hook::flag::register(SIGINT, signals.interrupted.clone())?);
        for signal in [SIGHUP, SIGQUIT, SIGTERM] {
            signals.handlers.push(signal_hook::flag::register_usize(
                signal,
                signals.ended_by.clone(),
                signal as usize,
            )?);
        }
        for signal in [SIGINT, SIGHUP, SIGQUIT, SIGTERM] {
            signals.handlers.push(signal_hook::low_level::pipe::register(signal, waker.try_clone()?)?);
        }
        Ok(signals)
    }

    /// Readable after a signal, until [`take`](Signals::take).
    pub fn fd(&self) -> BorrowedFd<'_> {
        self.wakeups.as_fd()
    }

    /// Fails if the user pressed Ctrl-C or the debugger was told to end. It is cheap enough for any loop.
    pub fn check(&self) -> Result {
        match self.ended_by.load(Ordering::Relaxed) {
            0 if self.interrupted.load(Ordering::Relaxed) => self.take(),
            0 => Ok(()),
            signal => Err(Error::Exit(128 + signal as i32)),
        }
    }

    /// As [`check`](Signals::check), after the descriptor was found readable.
    pub fn take(&self) -> Result {
        while (&self.wakeups).read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
        let interrupted = self.interrupted.swap(false, Ordering::Relaxed);
        self.check()?;
        if interrupted { Err(Error::Interrupted) } else { Ok(()) }
    }
}
