//! The descriptor that the engine sleeps on.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

/// While other debuggers share the GPU, the driver now and then fails to announce a trap, and the warp waits for ever.
/// So a GPU that has breakpoints is looked at after this long with no news.
const SILENCE: Duration = Duration::from_secs(2);

pub struct Wakeup {
    /// The driver's callback writes to it too.
    pub bell: Arc<EventFd>,
    timer: TimerFd,
    is_timing: bool,
    either: Epoll,
}

impl Wakeup {
    pub fn new() -> nix::Result<Wakeup> {
        let bell = Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?);
        let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC | TimerFlags::TFD_NONBLOCK)?;
        let either = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        for source in [bell.as_fd(), timer.as_fd()] {
            either.add(source, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
        }
        Ok(Wakeup { bell, timer, is_timing: false, either })
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.either.0.as_fd()
    }

    pub fn ring(&self) {
        // It fails only if the count is full, and then the descriptor is readable.
        _ = self.bell.write(1);
    }

    /// Makes the descriptor unreadable, and tells whether the silence has lasted too long.
    pub fn take(&mut self) -> bool {
        _ = self.bell.read();
        let is_overdue = self.is_timing && self.timer.wait().is_ok();
        self.is_timing &= !is_overdue;
        is_overdue
    }

    /// Starts or stops timing the silence.
    pub fn expect_traps(&mut self, is_expected: bool) {
        if std::mem::replace(&mut self.is_timing, is_expected) != is_expected {
            let start = || self.timer.set(Expiration::OneShot(SILENCE.into()), TimerSetTimeFlags::empty());
            // Neither fails on a timer that exists.
            _ = if is_expected { start() } else { self.timer.unset() };
        }
    }
}
