//! What is said on the socket of [`Request::WatchHost`](crate::Request::WatchHost).
//!
//! The program says it in a signal handler, where it can't allocate, so a report has a fixed size and its answer is one
//! byte.

use crate::Span;

const REGISTERS: usize = 17;
const CALLERS: usize = 16;

/// The host has faulted on a protected page, or given a system call a buffer there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostAccess {
    /// The bytes. A size of 0 says that the instruction decides, and the address is that of its fault.
    pub span: Span,
    /// Whether it writes them.
    pub writes: bool,
    /// The general registers in the order that x86-64 numbers them, and then `rip`.
    pub registers: [u64; REGISTERS],
    /// One more than `rip`, the return addresses that led there, and then zeros.
    pub callers: [u64; CALLERS],
    /// In Python: its minor version, and the address of the thread's state. Else zeros.
    pub python: [u64; 2],
}

impl HostAccess {
    /// How many words it is sent as.
    pub const WORDS: usize = 5 + REGISTERS + CALLERS;

    /// What is sent.
    pub fn to_words(&self) -> [u64; HostAccess::WORDS] {
        let head = [self.span.address, self.span.size, self.writes.into(), self.python[0], self.python[1]];
        let mut words = head.into_iter().chain(self.registers).chain(self.callers);
        std::array::from_fn(|_| words.next().unwrap_or(0))
    }

    /// What was sent.
    pub fn from_words(words: [u64; HostAccess::WORDS]) -> HostAccess {
        let [address, size, writes, version, state, rest @ ..] = words;
        let (registers, callers) = (std::array::from_fn(|at| rest[at]), std::array::from_fn(|at| rest[REGISTERS + at]));
        HostAccess { span: Span { address, size }, writes: writes != 0, registers, callers, python: [version, state] }
    }
}

/// The answer: what the page of the fault needs from now on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// No access to it need be reported.
    None,
    /// Writes must be.
    ReadOnly,
    /// All must be.
    NoAccess,
}

impl Protection {
    /// What was sent.
    pub fn from_byte(byte: u8) -> Protection {
        [Protection::None, Protection::ReadOnly].get(usize::from(byte)).copied().unwrap_or(Protection::NoAccess)
    }
}
