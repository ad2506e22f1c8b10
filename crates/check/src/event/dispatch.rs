//! Launches.

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::{AccessKind, Address, Lane, LaneMask};
use lanedb_target::{Dim3, GridThread, NamedRange};

use super::{Allocation, Cause};

/// A queue of dispatches. Those of one queue run in order, and queues run side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId(pub u32);

/// Global memory as a dispatch's waves reach it.
pub trait Memory: Send + Sync {
    /// The allocation that has the byte at `address`.
    fn find(&self, address: u64) -> Option<Arc<Allocation>>;

    /// Reads. Returns whether it could.
    fn load(&self, address: u64, bytes: &mut [u8]) -> bool;

    /// Writes to an allocation that is not registered memory.
    fn store(&self, address: u64, bytes: &[u8]);

    /// What is wrong with an access that may not be made.
    fn diagnose(&self, address: Address, size: u32, kind: AccessKind) -> Cause;
}

/// What a dispatch's machine code says. `function` is the addresses of the function that is asked about.
pub trait Code: Send + Sync {
    /// Whether the test that says if a load's value is needed may come after it.
    fn may_precede_guard(&self, load: u64) -> bool;

    /// The addresses of the loads that the data of a store may be computed from, by way of registers alone.
    fn loads_behind(&self, function: Range<u64>, store: u64) -> Vec<u64>;

    /// Whether the innermost loop of a backward branch has the instruction that ends at `next`.
    fn loops_around(&self, function: Range<u64>, branch: u64, next: u64) -> bool;
}

/// The buffer, the image or the local memory that an argument of an OpenCL kernel stands for.
pub struct Binding {
    /// Its bytes, by the parameter's name.
    pub range: Arc<NamedRange>,
    /// What its flags forbid: loads or stores, and with either, atomics.
    pub forbidden: Option<AccessKind>,
}

/// A launch that has begun to run.
pub struct Dispatch {
    /// Its number in its process, from 1.
    pub id: u64,
    /// Its queue.
    pub queue: QueueId,
    /// Its device, from 0.
    pub agent: u32,
    /// Its process.
    pub pid: u32,
    /// The host's return addresses at the launch, innermost first.
    pub callers: Vec<u64>,
    /// The kernel's mangled name.
    pub kernel: String,
    /// The address of the kernel's first instruction.
    pub entry: u64,
    /// The code object that the kernel is in.
    pub module: lanedb_target::Module,
    /// `blockDim`.
    pub block: Dim3,
    /// The work-items along each axis. The last group along an axis may have fewer than the others.
    pub items: Dim3,
    /// The lanes of a wave.
    pub wave_size: u32,
    /// The bytes of shared memory that a group asked for, static and dynamic.
    pub shared_size: u32,
    /// How many of them its `__shared__` variables take.
    pub static_shared_size: u32,
    /// Whether its groups may wait for each other.
    pub cooperative: bool,
    /// Where its arguments are.
    pub arguments: Range<u64>,
    /// Where each of those is that the program gave.
    pub parameters: Vec<Range<u64>>,
    /// Whether atomic stores and device-wide releases differ in its code from ordinary stores and waits.
    pub shows_releases: bool,
    /// Whether volatile stores do.
    pub shows_volatile_stores: bool,
    /// What its arguments stand for, if it is OpenCL's.
    pub bindings: Option<Vec<Binding>>,
    /// Its memory.
    pub memory: Arc<dyn Memory>,
    /// Its code.
    pub code: Arc<dyn Code>,
}

impl Dispatch {
    /// `gridDim`.
    pub fn grid(&self) -> Dim3 {
        std::array::from_fn(|axis| self.items[axis].div_ceil(self.block[axis]))
    }

    /// How many groups it has.
    pub fn groups(&self) -> u64 {
        self.grid().into_iter().map(u64::from).product()
    }

    /// How many waves a whole group has.
    pub fn waves_per_group(&self) -> u64 {
        self.block.into_iter().product::<u32>().div_ceil(self.wave_size).into()
    }

    /// `blockIdx` of a group. Groups are numbered along x first.
    pub fn coordinates(&self, group: u64) -> Dim3 {
        let [width, height, _] = self.grid().map(u64::from);
        [group % width, group / width % height, group / width / height].map(|coordinate| coordinate as u32)
    }

    /// The work-items that a group has along each axis.
    pub fn size_of(&self, group: u64) -> Dim3 {
        let at = self.coordinates(group);
        std::array::from_fn(|axis| self.block[axis].min(self.items[axis] - at[axis] * self.block[axis]))
    }

    /// The lanes of one of a group's waves that hold a work-item.
    pub fn lanes_of(&self, group: u64, wave: usize) -> LaneMask {
        let items = self.size_of(group).into_iter().product::<u32>();
        LaneMask::first_n(items.saturating_sub(wave as u32 * self.wave_size).min(self.wave_size))
    }

    /// Names a lane of one of a group's waves.
    pub fn thread(&self, group: u64, wave: usize, lane: Lane) -> GridThread {
        let ([width, height, _], flat) = (self.size_of(group), wave as u32 * self.wave_size + lane);
        let thread = [flat % width, flat / width % height, flat / width / height];
        GridThread { dispatch: self.id, block: self.coordinates(group), thread }
    }
}
