//! Bugs that a back end has found in a kernel, or in the host's use of the GPU.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use lanedb_machine::Address;

use crate::{Dim3, Trace};

/// A kind of bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FindingKind {
    /// An access just outside an allocation, or outside shared or private memory.
    OutOfBounds,
    /// An access to an allocation that was freed.
    UseAfterFree,
    /// An access to an address that is null, wild, read-only or the host's.
    InvalidAddress,
    /// An access of CUDA code to an address that lacks the alignment of its type.
    Misaligned,
    /// Two accesses to one byte, one of them a write, that nothing orders.
    Race,
    /// Threads of a group that disagree about a barrier.
    BarrierDivergence,
    /// A load of bytes that were never written.
    Uninitialized,
    /// A failed assertion, or a trap.
    Assertion,
    /// An operation that makes a NaN or an infinity from finite operands.
    Nan,
    /// Waves that were still running when time ran out.
    Timeout,
    /// A call of the GPU's runtime that failed by the program's own mistake.
    ApiError,
    /// Allocations that were never freed.
    Leak,
    /// A copy to the host of elements that were never written. It is only a [warning](FindingKind::is_warning).
    UninitializedCopy,
}

impl FindingKind {
    /// Every kind.
    pub const ALL: [FindingKind; 13] = [
        FindingKind::OutOfBounds,
        FindingKind::UseAfterFree,
        FindingKind::InvalidAddress,
        FindingKind::Misaligned,
        FindingKind::Race,
        FindingKind::BarrierDivergence,
        FindingKind::Uninitialized,
        FindingKind::Assertion,
        FindingKind::Nan,
        FindingKind::Timeout,
        FindingKind::ApiError,
        FindingKind::Leak,
        FindingKind::UninitializedCopy,
    ];

    /// Its name in reports and suppression files.
    pub fn name(self) -> &'static str {
        match self {
            FindingKind::OutOfBounds => "out-of-bounds",
            FindingKind::UseAfterFree => "use-after-free",
            FindingKind::InvalidAddress => "invalid-address",
            FindingKind::Misaligned => "misaligned",
            FindingKind::Race => "race",
            FindingKind::BarrierDivergence => "barrier-divergence",
            FindingKind::Uninitialized => "uninitialized",
            FindingKind::Assertion => "assertion",
            FindingKind::Nan => "nan",
            FindingKind::Timeout => "timeout",
            FindingKind::ApiError => "api-error",
            FindingKind::Leak => "leak",
            FindingKind::UninitializedCopy => "uninitialized-copy",
        }
    }

    /// Whether correct programs do it too, so that it is shown but fails nothing.
    pub fn is_warning(self) -> bool {
        self == FindingKind::UninitializedCopy
    }
}

/// One bug: every failure of one kind at one source line, told by the first of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What kind.
    pub kind: FindingKind,
    /// How many threads failed, or for the host how many calls, accesses or allocations.
    pub count: u64,
    /// What happened, as a clause with no full stop.
    pub message: String,
    /// Who did it.
    pub culprit: Party,
    /// The other side of a race or of a barrier.
    pub other: Option<Party>,
    /// The memory.
    pub address: Option<Address>,
    /// The allocation that the address is in or near.
    pub buffer: Option<Buffer>,
    /// The host's call that made each launch that a party is in, by [`GridThread::dispatch`].
    pub launches: BTreeMap<u64, Trace>,
}

impl Finding {
    /// One failure, with no other side and no memory.
    pub fn new(kind: FindingKind, message: String, culprit: Party) -> Finding {
        let (other, address, buffer, launches) = Default::default();
        Finding { kind, count: 1, message, culprit, other, address, buffer, launches }
    }

    /// Where the host launched the kernel that one of the finding's parties is a thread of.
    pub fn launch_of(&self, party: &Party) -> Option<&Trace> {
        self.launches.get(&party.thread?.dispatch)
    }
}

/// A thread of a kernel, or the host, and what it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Party {
    /// Such as `write of 4 bytes` or `barrier`.
    pub action: String,
    /// Which thread, unless it is the host.
    pub thread: Option<GridThread>,
    /// Where in the program.
    pub trace: Arc<Trace>,
}

/// A thread of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridThread {
    /// Which launch of the process, from 1.
    pub dispatch: u64,
    /// `blockIdx`.
    pub block: Dim3,
    /// `threadIdx`.
    pub thread: Dim3,
}

impl fmt::Display for GridThread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], [i, j, k]) = (self.block, self.thread);
        write!(f, "block ({x},{y},{z}) thread ({i},{j},{k})")
    }
}

/// An allocation of global memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Its first byte.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
    /// The call that made it.
    pub allocated: Option<Trace>,
    /// The call that freed it.
    pub freed: Option<Trace>,
}

/// One line: `sum.hip:12: race: read of ...`.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.culprit.trace, self.kind.name(), self.message)
    }
}
