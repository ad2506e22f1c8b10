use std::os::fd::BorrowedFd;

use lanedb_machine::Lane;

use crate::{Focus, Result, StopReason, ThreadId, Watch, WavePosition};

/// The power to record a run and go back in it.
///
/// A recorded run is one sequence of instructions, of all threads together. After [`History::go_to`] the target is *in
/// the past*: it shows threads and memory as they were, and refuses to change them. Resuming it replays the sequence,
/// with no effect outside the target, then raises [`Event::ReachedPresent`](crate::Event::ReachedPresent) and runs
/// live. The order of a replay is fixed, so threads move whatever the holds and the scope say, short of
/// [`Scope::None`](crate::Scope::None). While one thread has a motion or is alone in the scope, no other stops.
pub trait History {
    /// Applies the user's choices. Turning recording off forgets the history, and returns to the present.
    fn configure(&mut self, options: HistoryOptions);

    /// How much is recorded, if it is recording.
    fn status(&self) -> Option<HistoryStatus>;

    /// Finds the latest stretch of the run before `before`, and doesn't move. With `follow` that is the latest stretch
    /// in which that thread ran. `None` if the history has none.
    fn look_back(&mut self, before: Moment, follow: Option<Focus>) -> Result<Option<Stretch>>;

    /// Moves to a moment, and gives the thread whose instruction that is. This ends every hold and motion, and then
    /// holds that thread. The scope must be [`Scope::None`](crate::Scope::None).
    fn go_to(&mut self, moment: Moment) -> Result<ThreadId>;

    /// Who last wrote any byte of `memory`, as of where the target is. It gives up with an error when `cancel` becomes
    /// readable.
    fn last_write(&mut self, memory: Watch, cancel: Option<BorrowedFd<'_>>) -> Result<Writer>;
}

/// What the user can choose about recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HistoryOptions {
    /// Whether to record. That makes the order of threads the same in every run.
    pub record: bool,
    /// The bytes that the history may take before its oldest part goes. `None` is no limit.
    pub limit: Option<u64>,
    /// Chooses an order of threads that is the same in every run, whether or not it is recorded.
    pub seed: Option<u64>,
}

/// How much is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HistoryStatus {
    /// The number of the oldest instruction that is kept. The first that was recorded is 0.
    pub oldest: u64,
    /// How many instructions were recorded in all.
    pub newest: u64,
    /// How many of them have run, if the target is in the past.
    pub past: Option<u64>,
    /// How many checkpoints are kept.
    pub checkpoints: u64,
    /// The bytes that it takes.
    pub size: u64,
}

impl HistoryStatus {
    /// Where the target is, for looking back from.
    pub fn now(&self) -> Moment {
        Moment::Before(self.past.unwrap_or(self.newest))
    }
}

/// A point in a recorded run, by the number of an instruction. The host may act between one instruction and the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Just before it.
    Before(u64),
    /// Just after it.
    After(u64),
}

/// A part of a recorded run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// The number of its first instruction.
    pub start: u64,
    /// The instructions that the followed thread ran with its lane active, in order.
    pub trail: Vec<Footstep>,
    /// What today's breakpoints and watchpoints would have stopped, in order: of the followed thread, or else of all.
    pub stops: Vec<PastStop>,
}

/// One instruction that a thread ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footstep {
    /// Its number in the run.
    pub number: u64,
    /// Its address.
    pub pc: u64,
    /// How many calls had not returned.
    pub depth: usize,
}

/// An instruction that is at a breakpoint, or touched watched memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastStop {
    /// Its number in the run.
    pub number: u64,
    /// Which.
    pub reason: StopReason,
}

/// Who last wrote some memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Writer {
    /// A lane of a wave.
    Lane {
        /// The wave.
        position: WavePosition,
        /// The lane.
        lane: Lane,
        /// The instruction's address, and then the return address of each call that led there.
        stack: Vec<u64>,
    },
    /// A copy or a fill that the host asked for, with the host's return addresses at that call, innermost first.
    Transfer(Vec<u64>),
    /// The host's own instructions, in memory that it shares with the device.
    Host,
    /// The runtime: it is a variable's initial value, or a kernel's argument.
    Runtime,
    /// The user, through the debugger.
    Debugger,
    /// Nobody has since it came to exist.
    Nobody,
    /// Nobody has since the history starts.
    Unknown,
}
