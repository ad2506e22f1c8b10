//! Wakes a crowd of waiting threads one at a time.
//!
//! Woken all at once, hundreds of threads take turns at each launch, and each finds its caches cold. So while the server is
//! kept busy by those that are awake, the others sleep on for a moment. It wakes one whenever it has nothing to do.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A program whose threads have waited on more lines than this at once has a crowd.
const FEW_LINES: usize = 16;

/// A server that stays busy wakes a thread this often, so that each gets its turn.
const INTERVAL: Duration = Duration::from_micros(500);

/// One that is idle gives the thread that it has woken this long to make its next call.
const GRACE: Duration = Duration::from_micros(50);

#[derive(Default)]
pub(super) struct Crowd {
    /// While the server's thread is awake: when it last woke a thread of the crowd, or itself.
    last_waking: Option<Instant>,
    /// The lines whose waits are over, in order.
    due: VecDeque<u32>,
}

impl Crowd {
    /// Says that the server's thread is awake, and stays so until it is [dismissed](Crowd::dismiss).
    pub fn attend(&mut self, lines: usize) {
        if lines > FEW_LINES {
            self.last_waking.get_or_insert_with(Instant::now);
        }
    }

    /// Takes a line whose wait has succeeded, unless that must be answered now. One with a mailbox may be spinning.
    pub fn admit(&mut self, line: u32) -> bool {
        let may_wait = self.last_waking.is_some() && line as usize >= lanedb_wire::MAILBOXES;
        self.due.extend(may_wait.then_some(line));
        may_wait
    }

    /// The line to answer now.
    pub fn next(&mut self, is_idle: bool) -> Option<u32> {
        let last = self.last_waking.as_mut().filter(|last| last.elapsed() >= if is_idle { GRACE } else { INTERVAL })?;
        self.due.pop_front().inspect(|_| *last = Instant::now())
    }

    /// Lets the server's thread sleep, unless some line has yet to be answered.
    pub fn dismiss(&mut self) -> bool {
        self.last_waking.take_if(|_| self.due.is_empty());
        self.due.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_crowd_waits_and_only_until_the_server_is_idle() {
        let mut crowd = Crowd::default();
        crowd.attend(FEW_LINES);
        assert!(!crowd.admit(9));
        crowd.attend(FEW_LINES + 1);
        assert_eq!([1, 9, 5].map(|line| crowd.admit(line)), [false, true, true]);
        for line in [9, 5] {
            std::thread::sleep(GRACE);
            assert!(!crowd.dismiss() && crowd.next(true) == Some(line));
        }
        assert!(crowd.dismiss() && !crowd.admit(9));
    }

    #[test]
    fn a_busy_server_starves_nobody() {
        let mut crowd = Crowd::default();
        crowd.attend(100);
        assert!(crowd.admit(9));
        std::thread::sleep(INTERVAL);
        assert_eq!(crowd.next(false), Some(9));
    }
}
