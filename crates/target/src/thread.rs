use std::ops::Range;

use lanedb_machine::{Address, Lane, Register};
use serde::{Deserialize, Serialize};

use crate::WavePosition;

/// A thread of one target. Ids rise, and are never used again while the thread's stop could still be queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ThreadId(pub u64);

/// One lane of one thread: the point of view for registers and private memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Focus {
    /// The thread.
    pub thread: ThreadId,
    /// The lane.
    pub lane: Lane,
}

/// What a thread is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadInfo {
    /// How the system names it: `Thread 0x7ffff7a00740 (LWP 12)`, `AMDGPU Wave 1:1:1:1 (0,0,0)/0`.
    pub target_id: String,
    /// Its own name. A wave has none, and the engine names it after its kernel.
    pub name: Option<String>,
    /// How many lanes hold a work-item. They are the lowest ones.
    pub used_lanes: u32,
    /// Where it is in its grid, if it is a wave.
    pub position: Option<WavePosition>,
}

/// Which threads may run, of those that aren't held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// No thread. No new wave starts.
    None,
    /// One thread and, while that waits at a barrier, the rest of its group. No new group starts.
    Only(ThreadId),
    /// Every thread.
    All,
}

/// How far a thread goes before it stops with [`StopReason::Arrived`](crate::StopReason::Arrived).
///
/// Breakpoints, watchpoints and signals on the way stop it sooner. If it arrives at a breakpoint, the reason is still
/// `Arrived`, and the engine tests that breakpoint itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Motion {
    /// It never arrives.
    #[default]
    Continue,
    /// One instruction.
    Instruction,
    /// At least one instruction, and on until the program counter is outside the range.
    Range(Range<u64>),
    /// At least one instruction, and on until the program counter is here.
    To(u64),
    /// On until it has reached a barrier. The barrier counts it, so its group passes while it is held there.
    Barrier,
    /// It never arrives, but unlike `Continue` this is a motion, so its end and its waits are announced.
    End,
}

/// How to resume a thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    /// How far. Any [`Event::Stopped`](crate::Event::Stopped) ends the motion.
    pub motion: Motion,
    /// The thread arrives only where this lane is active, and runs through the code in between. If the lane ends
    /// before its thread does, the thread runs to its own end.
    pub lane: Option<Lane>,
    /// A signal to deliver first. A wave resumed without its fault's signal runs the instruction again.
    pub signal: Option<i32>,
}

/// A call that has not returned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caller {
    /// Where it returns to.
    pub return_address: u64,
    /// Those of the caller's registers that the target saved at the call, such as its frame base.
    pub registers: Vec<(Register, Vec<u8>)>,
    /// Where the result goes, if the callee is one that returns it through memory and no register will tell.
    pub result_address: Option<Address>,
}
