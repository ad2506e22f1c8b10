//! What names an inferior, a target, a thread and a frame.

use lanedb_machine::Lane;
use lanedb_target::{Focus, ThreadId};

/// An inferior's number, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InferiorId(pub u32);

/// An inferior, whether or not the user has a number for it yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct InferiorKey(pub u32);

/// One of an inferior's targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TargetId {
    pub inferior: InferiorKey,
    /// 0 for the host, and then one for each kind of GPU.
    pub index: usize,
}

impl TargetId {
    pub fn host(inferior: InferiorKey) -> TargetId {
        TargetId { inferior, index: 0 }
    }

    pub fn is_host(self) -> bool {
        self.index == 0
    }
}

/// A thread of a process, whether or not the user has a number for it yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ThreadKey {
    pub target: TargetId,
    pub id: ThreadId,
}

impl ThreadKey {
    pub fn is_host(self) -> bool {
        self.target.is_host()
    }

    pub fn focus(self, lane: Lane) -> Focus {
        Focus { thread: self.id, lane }
    }
}

/// A thread, one of its lanes, and one of that lane's frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Selection {
    /// The thread's [number](crate::Thread::number).
    pub thread: u32,
    /// The lane.
    pub lane: Lane,
    /// The frame, from 0 for the innermost.
    pub level: usize,
}

/// Orders the frames of one thread, even across stops: a callee's is greater than its caller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Depth(pub u64);
