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

#[derive(Default)]
pub(super) struct Crowd {
    /// While the server's thread is awake: when it last woke a thread of the crowd, or itself.
    last_waking: Option<Instant>,
    /// The lines whose waits are over, in order.
    due: VecDeque<u32>,
}

impl Crowd {
    /// Says that the server's thread is awake, and won't sleep before [`Crowd::next`] has given `None` for an idle one.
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
        self.last_waking.filter(|last| is_idle || last.elapsed() >= INTERVAL)?;
        let line = self.due.pop_front();
        self.last_waking = (line.is_some() || !is_idle).then(Instant::now);
        line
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
        assert_eq!([(); 3].map(|()| crowd.next(true)), [Some(9), Some(5), None]);
        assert!(!crowd.admit(9));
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
