//! The descriptor that the engine sleeps on.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

/// The driver doesn't announce all that happens, so a GPU that runs is looked at this often.
const TICK: Duration = Duration::from_millis(100);

pub struct Wakeup {
    /// The driver's callback writes to it too.
    pub bell: EventFd,
    timer: TimerFd,
    /// How many ticks there have been, while the timer runs.
    ticks: Option<u64>,
    either: Epoll,
}

impl Wakeup {
    pub fn new() -> nix::Result<Wakeup> {
        let bell = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
        let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC | TimerFlags::TFD_NONBLOCK)?;
        let either = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        for source in [bell.as_fd(), timer.as_fd()] {
            either.add(source, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
        }
        Ok(Wakeup { bell, timer, ticks: None, either })
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.either.0.as_fd()
    }

    pub fn ring(&self) {
        // It fails only if the count is full, and then the descriptor is readable.
        _ = self.bell.write(1);
    }

    /// Makes the descriptor unreadable. If the timer has ticked, gives how often it has since it was started.
    pub fn take(&mut self) -> Option<u64> {
        _ = self.bell.read();
        let ticks = self.ticks.as_mut().filter(|_| self.timer.wait().is_ok())?;
        *ticks += 1;
        Some(*ticks)
    }

    /// Starts or stops the timer.
    pub fn keep_ticking(&mut self, is_wanted: bool) {
        if self.ticks.is_some() != is_wanted {
            self.ticks = is_wanted.then_some(0);
            let start = || self.timer.set(Expiration::Interval(TICK.into()), TimerSetTimeFlags::empty());
            // Neither fails on a timer that exists.
            _ = if is_wanted { start() } else { self.timer.unset() };
        }
    }
}
