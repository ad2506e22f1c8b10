use std::io::Write;

use lanedb_machine::Lane;
use serde::{Deserialize, Serialize};

use crate::{Focus, Result, SavedStop, ThreadId};

/// Three numbers: x, y and z.
pub type Dim3 = [u32; 3];

/// Where a wave is in its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WavePosition {
    /// Its [`Agent::id`].
    pub agent: u32,
    /// Its [`Queue::id`].
    pub queue: u32,
    /// Its [`Dispatch::id`].
    pub dispatch: u64,
    /// The run-time address of the kernel's first instruction.
    pub kernel: u64,
    /// `gridDim`, in groups.
    pub grid: Dim3,
    /// `blockDim`.
    pub block: Dim3,
    /// What OpenCL adds to each global id.
    pub offset: [u64; 3],
    /// `blockIdx`.
    pub group: Dim3,
    /// The size of this group: less than `block` at the edge of a grid that isn't a whole number of groups.
    pub group_size: Dim3,
    /// Which wave of the group, from 0.
    pub wave: u32,
    /// `warpSize`.
    pub wave_size: u32,
    /// Whether its kernel is written in CUDA, whatever GPU it runs on.
    pub is_cuda: bool,
}

impl WavePosition {
    /// What the program's language calls it.
    pub fn noun(&self) -> &'static str {
        if self.is_cuda { "warp" } else { "wave" }
    }

    /// `threadIdx` in one lane.
    pub fn work_item(&self, lane: Lane) -> Dim3 {
        let flat = self.wave * self.wave_size + lane;
        let [width, height, _] = self.group_size.map(|side| side.max(1));
        [flat % width, flat / width % height, flat / width / height]
    }
}

/// What a wave is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Activity {
    /// It computes, or is ready to.
    Working,
    /// It waits at a barrier for the rest of its group. Its program counter is after the barrier's instruction.
    AtBarrier,
    /// It waits in a loop for memory to change.
    Spinning,
}

/// A device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agent {
    /// From 1.
    pub id: u32,
    /// How the system names it.
    pub target_id: String,
    /// Such as `gfx942`.
    pub architecture: String,
    /// Its product name.
    pub name: String,
    /// Compute units.
    pub cores: u32,
    /// How many waves can be resident.
    pub threads: u32,
    /// Its PCI address.
    pub location: String,
}

/// A queue of dispatches: a stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queue {
    /// From 1.
    pub id: u32,
    /// How the system names it.
    pub target_id: String,
    /// What kind of packets it takes, such as `HSA`.
    #[serde(skip)]
    pub kind: &'static str,
    /// How many packets it has finished.
    pub read: u64,
    /// How many packets it was given.
    pub write: u64,
}

/// A kernel launch that has begun and not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dispatch {
    /// From 1.
    pub id: u64,
    /// Its [`Agent::id`].
    pub agent: u32,
    /// How the system names it.
    pub target_id: String,
    /// The run-time address of the kernel's first instruction.
    pub kernel: u64,
    /// `gridDim`, in groups.
    pub grid: Dim3,
    /// `blockDim`.
    pub block: Dim3,
    /// Bytes of shared memory a group.
    pub shared_size: u32,
    /// Bytes of private memory a lane.
    pub private_size: u32,
    /// What it waits for and publishes, in HSA's letters: `B` for the packet before it, and `As` and `Rs` to acquire
    /// and release the whole system's memory. Empty if that isn't known.
    #[serde(skip)]
    pub fence: &'static str,
    /// Where its kernel's descriptor is, if it has one.
    pub descriptor: Option<u64>,
    /// Where its arguments are in global memory, if they are.
    pub arguments: Option<u64>,
}

/// What a GPU that sees every access is to stop at, besides faults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    /// The first of each [`Finding`](crate::Finding), as a `SIGTRAP` at the access or the barrier.
    pub bugs: bool,
    /// Each NaN or infinity that is made from finite operands, as a `SIGFPE` after the instruction.
    pub nan: bool,
}

/// What only a GPU has.
pub trait Gpu {
    /// How the system names a lane: `AMDGPU Lane 1:1:1:1/6 (0,0,0)[6,0,0]`.
    fn lane_id(&self, focus: Focus) -> Result<String>;

    /// What a wave is doing, if the target can tell.
    fn activity(&self, _wave: ThreadId) -> Option<Activity> {
        None
    }

    /// The devices that the program uses.
    fn agents(&self) -> Vec<Agent>;

    /// Their queues.
    fn queues(&self) -> Vec<Queue>;

    /// The running dispatches.
    fn dispatches(&self) -> Vec<Dispatch>;

    /// Writes its paused waves and its memory for a core file, as [`GpuBackend::restore`](crate::GpuBackend::restore)
    /// reads them. One that the program hasn't used writes nothing.
    fn save(&self, _stop: Option<&SavedStop>, _out: &mut dyn Write) -> Result<()> {
        match self.agents().first() {
            Some(agent) => Err(crate::Error::Refused(format!("The state of the {} can't be saved.", agent.name))),
            None => Ok(()),
        }
    }
}
