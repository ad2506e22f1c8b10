//! How a process's signals are handled, given the user's settings.

use lanedb_target::SignalMasks;
use nix::libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGSYS, SIGTRAP};

use super::Delivery;
use crate::error::Result;
use crate::ids::ThreadKey;
use crate::inferior::process::Process;
use crate::settings::{Handling, SignalTable, signal_bit};

/// The signals that the user's settings apply to. The others reach the process unannounced.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Heed {
    #[default]
    All,
    /// For a watched child that has stopped before. Its parent may well end it with a signal.
    Faults,
    /// For one that the user has never seen.
    None,
}

impl Process {
    fn signal_masks(&self, table: &SignalTable) -> SignalMasks {
        let heeded = match self.control.heed {
            Heed::All => u64::MAX,
            Heed::Faults => [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP].map(signal_bit).iter().sum(),
            Heed::None => 0,
        };
        let SignalMasks { stop, print, pass } = table.0;
        SignalMasks { stop: stop & heeded, print: print & heeded, pass: pass | !heeded }
    }

    pub fn handling(&self, thread: ThreadKey, number: i32, table: &SignalTable) -> Handling {
        if thread.is_host() { SignalTable(self.signal_masks(table)).get(number) } else { table.get(number) }
    }

    /// Releases a thread with its signal. One that may end the program would take the queued stops with it, so the
    /// thread is withheld until they have had their turns, unless the scheduler is locked and they get none.
    pub fn deliver(&mut self, thread: ThreadKey, delivery: Option<Delivery>) -> Result {
        let signal = delivery.map(|(Delivery::Received(number) | Delivery::Sent(number))| number);
        if let Some(number) = signal.filter(|&number| SignalTable::may_be_fatal(number))
            && self.control.locked.is_none()
            && let Ok(pc) = self.pc(thread)
            && self.control.queue.iter().any(|stop| stop.thread != thread && !stop.repeats((number, pc)))
        {
            self.control.held.insert(thread, delivery);
            self.control.withheld.insert(thread, (number, pc));
            return Ok(());
        }
        self.keep_going(thread, signal)
    }

    /// Releases the withheld threads that have no more stops to wait for.
    pub fn release_withheld(&mut self, table: &SignalTable) -> Result {
        let withheld = std::mem::take(&mut self.control.withheld);
        if withheld.is_empty() { Ok(()) } else { self.release_held(|thread| withheld.contains_key(&thread), table) }
    }

    /// Tells the host which signals it must report. Ctrl-C reaches a watched child too, and must not end it.
    pub fn tell_host_of(&self, table: &SignalTable) -> Result {
        let masks = self.signal_masks(table);
        let interrupt = if self.control.heed == Heed::All { 0 } else { signal_bit(SIGINT) };
        self.host()?
            .handle_signals(SignalMasks { print: masks.print | self.control.caught_signals | interrupt, ..masks });
        Ok(())
    }

    /// Whether the signal that a thread has stopped with is the terminal's, which the whole process group gets.
    pub fn has_terminals_interrupt(&self, thread: ThreadKey) -> bool {
        let info = self.target(thread.target).signal_info(thread.id).unwrap_or_default();
        let field = |index: usize| info.as_chunks().0.get(index).copied().map(i32::from_le_bytes);
        (field(0), field(2)) == (Some(SIGINT), Some(nix::libc::SI_KERNEL))
    }
}
