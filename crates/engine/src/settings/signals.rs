//! Signals' names, and what the debugger does about each.

use std::ops::RangeInclusive;

use lanedb_target::{SignalMasks, signal_name};
use nix::libc::{SIGALRM, SIGCHLD, SIGCONT, SIGINT, SIGIO, SIGPROF, SIGTRAP, SIGTTOU, SIGURG, SIGVTALRM, SIGWINCH};

/// What to do when a signal arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handling {
    /// Whether the program stops.
    pub stop: bool,
    /// Whether the user is told.
    pub print: bool,
    /// Whether the program gets it.
    pub pass: bool,
}

/// The [`Handling`] of every signal.
#[derive(Clone, Debug)]
pub struct SignalTable(pub(crate) SignalMasks);

/// The two signals that the C library's threads use among themselves.
const THREAD_LIBRARY: RangeInclusive<i32> = 32..=33;

/// Those that continue and stop a process.
const JOB_CONTROL: RangeInclusive<i32> = SIGCONT..=SIGTTOU;

/// Whether programs get the signal in their ordinary work.
fn is_routine(number: i32) -> bool {
    [SIGALRM, SIGURG, SIGCHLD, SIGWINCH, SIGIO, SIGVTALRM, SIGPROF].contains(&number)
        || THREAD_LIBRARY.contains(&number)
}

impl Default for SignalTable {
    fn default() -> SignalTable {
        let mut table = SignalTable(SignalMasks { stop: 0, print: 0, pass: 0 });
        for number in SignalTable::NUMBERS {
            let routine = is_routine(number);
            table.set(
                number,
                Handling { stop: !routine, print: !routine, pass: !SignalTable::is_the_debuggers(number) },
            );
        }
        table
    }
}

pub(crate) fn bit(number: i32) -> u64 {
    if SignalTable::NUMBERS.contains(&number) { 1 << (number - 1) } else { 0 }
}

impl SignalTable {
    /// Linux's signal numbers.
    pub const NUMBERS: RangeInclusive<i32> = 1..=64;

    /// The handling of signal `number`.
    pub fn get(&self, number: i32) -> Handling {
        let [stop, print, pass] = [self.0.stop, self.0.print, self.0.pass].map(|mask| !mask & bit(number) == 0);
        Handling { stop, print, pass }
    }

    /// Changes the handling of signal `number`.
    pub fn set(&mut self, number: i32, handling: Handling) {
        let SignalMasks { stop, print, pass } = &mut self.0;
        for (mask, on) in [(stop, handling.stop), (print, handling.print), (pass, handling.pass)] {
            *mask = if on { *mask | bit(number) } else { *mask & !bit(number) };
        }
    }

    /// Whether a program is likely to end by the signal, or in its handler.
    pub(crate) fn may_be_fatal(number: i32) -> bool {
        !is_routine(number) && !JOB_CONTROL.contains(&number)
    }

    /// Whether the signal is normally meant for the debugger rather than the program.
    pub fn is_the_debuggers(number: i32) -> bool {
        matches!(number, SIGINT | SIGTRAP)
    }
}

/// The number of the signal with this [name](signal_name).
pub fn signal_number(name: &str) -> Option<i32> {
    SignalTable::NUMBERS.into_iter().find(|&number| signal_name(number) == name)
}
