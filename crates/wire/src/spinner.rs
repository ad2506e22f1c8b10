//! Waiting with no system call.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Waits without sleeping for a moment, and tries that ever more rarely while it doesn't pay.
#[derive(Default)]
pub struct Spinner {
    /// How many spins in a row were in vain.
    failures: AtomicU32,
    /// How many waits are to go without one.
    abstentions: AtomicU32,
}

impl Spinner {
    /// Long enough for the other side to wake and run a small kernel.
    const LONGEST: Duration = Duration::from_micros(60);
    /// After so many failures, one wait in 64 spins.
    const MOST_FAILURES: u32 = 6;

    /// Tells whether `is_over` came to hold.
    pub fn spin(&self, is_over: impl Fn() -> bool) -> bool {
        if is_over() {
            return true;
        }
        if self.abstentions.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            return false;
        }
        let start = Instant::now();
        while start.elapsed() < Spinner::LONGEST {
            std::hint::spin_loop();
            if is_over() {
                self.failures.store(0, Relaxed);
                return true;
            }
        }
        let failures = self.failures.load(Relaxed);
        self.abstentions.store((1 << failures) - 1, Relaxed);
        self.failures.store(Spinner::MOST_FAILURES.min(failures + 1), Relaxed);
        false
    }
}
