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

/// What the program says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostReport {
    /// A thread makes an access.
    Access(HostAccess),
    /// A thread is about to, and first waits for a byte on the second socket. The answer says which: it numbers the batch
    /// of threads that are released together.
    Held(HostAccess),
    /// A system call keeps protected pages open, so that other threads' loads there pass unseen.
    Opened,
}

impl HostReport {
    /// How many words it is sent as.
    pub const WORDS: usize = 6 + REGISTERS + CALLERS;

    /// What is sent.
    pub fn to_words(&self) -> [u64; HostReport::WORDS] {
        let (tag, HostAccess { span, writes, registers, callers, python }) = match *self {
            HostReport::Access(access) => (1, access),
            HostReport::Held(access) => (2, access),
            HostReport::Opened => return [0; _],
        };
        let head = [tag, span.address, span.size, writes.into(), python[0], python[1]];
        let mut words = head.into_iter().chain(registers).chain(callers);
        std::array::from_fn(|_| words.next().unwrap_or(0))
    }

    /// What was sent.
    pub fn from_words(words: [u64; HostReport::WORDS]) -> HostReport {
        let [tag, address, size, writes, version, state, rest @ ..] = words;
        let (registers, callers) = (std::array::from_fn(|at| rest[at]), std::array::from_fn(|at| rest[REGISTERS + at]));
        let (span, python) = (Span { address, size }, [version, state]);
        let access = HostAccess { span, writes: writes != 0, registers, callers, python };
        match tag {
            1 => HostReport::Access(access),
            2 => HostReport::Held(access),
            _ => HostReport::Opened,
        }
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
