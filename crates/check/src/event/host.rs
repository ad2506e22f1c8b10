//! What the host does. Its events have times, which rise from one to the next.

use std::ops::Range;

use lanedb_target::HostScope;

use super::{Misuse, QueueId};

/// The end of an operation: its queue, and its number there, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// The queue.
    pub queue: QueueId,
    /// How many of its operations have ended by then.
    pub count: u64,
}

/// A queue's next operation starts. Dispatches and copies in that queue are part of it until the next one does.
pub struct Operation {
    /// Its end.
    pub end: Point,
    /// When the host gave it to the queue.
    pub issued: u64,
    /// What it has waited for in other queues.
    pub after: Vec<Point>,
    /// When the host issued the oldest operation that has yet to end.
    pub oldest: u64,
}

/// The host's call behind a copy or a fill, for tools that tell who wrote what.
#[derive(Clone, Debug, Default)]
pub struct HostCall {
    /// The queue that orders it, if any does.
    pub queue: Option<QueueId>,
    /// The host's return addresses at the call, innermost first.
    pub callers: Vec<u64>,
}

/// How the code around a load of the host's may be waiting for the value to change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Polling {
    /// It isn't.
    #[default]
    No,
    /// It loads the same address in a loop that counts or launches, and so may end by itself.
    Unlikely,
    /// It does so in a loop that only makes calls, or the instruction is a locked one.
    Maybe,
    /// It does so in a loop that does neither, which only another agent can end.
    Surely,
}

/// The host's own load or store, or that of a system call, in memory that it shares with the GPU.
#[derive(Clone, Debug)]
pub struct HostAccess {
    /// The bytes.
    pub bytes: Range<u64>,
    /// Whether it writes them.
    pub writes: bool,
    /// Whether it may be waiting for them to change.
    pub polling: Polling,
    /// The host's return addresses, innermost first, as if the instruction were a call.
    pub callers: Vec<u64>,
    /// When.
    pub time: u64,
    /// Whether a dispatch or a copy that was issued before has yet to end.
    pub is_concurrent: bool,
}

/// What has the first byte of a copy's ordinary memory.
pub enum HostBuffer {
    /// A block of the heap that is freed or too short.
    Block {
        /// Its bytes.
        bytes: Range<u64>,
        /// The host's return addresses at the call that allocated it, innermost first.
        allocated: Vec<u64>,
        /// The same for the call that freed it, if one has.
        freed: Option<Vec<u64>>,
    },
    /// Whatever variable is there.
    Variable(HostScope),
}

/// How work that the host has not waited for has used some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Not at all.
    None,
    /// It has only read it.
    Read,
    /// It has written it.
    Written,
}

/// A call of the GPU's runtime that failed by the program's fault.
pub struct FailedCall {
    /// Such as `hipFree`.
    pub function: String,
    /// What happened, as a clause.
    pub message: String,
    /// The range that it was given and what is there, if that is what was wrong.
    pub memory: Option<(Range<u64>, Misuse)>,
    /// The thread that can make it no finding, by [asking for its error](crate::Detector::asked_for_error).
    pub excusable_by: Option<u64>,
    /// The host's return addresses at the call, innermost first.
    pub callers: Vec<u64>,
}
