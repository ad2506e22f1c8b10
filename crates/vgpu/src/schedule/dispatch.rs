use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use lanedb_machine::{AccessKind, Address, Space};
use lanedb_target::Dim3;

use super::Shapes;
use crate::context::Client;
use crate::{Allocation, Cause, Fault, Launch, Misuse, QueueId, amd, limits};

/// The most groups that one turn claims. Neighbours share cache lines and pages, and a claim takes the lock.
const LONGEST_RUN: u64 = 256;

/// Is told how a dispatch ended.
pub type Completion = Box<dyn FnOnce(Result<(), Fault>) + Send>;

/// A launch that a queue has accepted.
pub struct Dispatch {
    /// Its number, from 1, in the order of submission.
    pub id: u64,
    /// Its device, from 0.
    pub agent: u32,
    /// Its queue.
    pub queue: QueueId,
    /// What was asked for.
    pub launch: Launch,
    /// Its number in its queue, from 0.
    pub(crate) packet: u64,
    /// The id of its first group's first wave. The others follow in order.
    pub(crate) first_wave: u64,
    pub(crate) private_size: u32,
    /// The address of its queue's launch buffer.
    pub(crate) buffer: u64,
    pub(crate) shapes: Shapes,
    pub(crate) client: Arc<Client>,
    /// How many times its waves have come to its grid's barrier.
    pub(super) grid_arrivals: AtomicU64,
}

impl Dispatch {
    /// `blockIdx` of the group with this number.
    pub fn coordinates(&self, group: u64) -> Dim3 {
        let [width, height, _] = self.launch.grid.map(u64::from);
        if group < width {
            return [group as u32, 0, 0];
        }
        [group % width, group / width % height, group / width / height].map(|coordinate| coordinate as u32)
    }

    /// The id of the first wave of the group with this number, which stands for the group.
    pub(crate) fn key_of(&self, group: u64) -> u64 {
        self.first_wave + group * self.shapes.most_waves() as u64
    }

    /// About how many bytes it takes.
    pub(crate) fn size(&self) -> u64 {
        (size_of::<Dispatch>() + self.launch.arguments.len() + self.shapes.size()) as u64
    }

    /// What the checker knows it as.
    pub(crate) fn describe(self: &Arc<Dispatch>) -> lanedb_check::Dispatch {
        let Launch { kernel, callers, block, cooperative, .. } = &self.launch;
        lanedb_check::Dispatch {
            id: self.id,
            queue: self.queue,
            pid: self.client.pid,
            callers: callers.clone(),
            kernel: kernel.name.clone(),
            entry: kernel.entry,
            module: kernel.object.module(),
            block: *block,
            items: self.shapes.items,
            wave_size: limits::WAVE_SIZE,
            shared_size: self.launch.shared_size(),
            cooperative: *cooperative,
            arguments: self.buffer..self.buffer + amd::LAUNCH_BUFFER_SIZE,
            shows_releases: amd::shows_releases(kernel),
            memory: self.clone(),
        }
    }
}

impl lanedb_check::Memory for Dispatch {
    fn find(&self, address: u64) -> Option<Arc<Allocation>> {
        self.client.memory.find(address)
    }

    fn load(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.client.memory.load(address, bytes).is_ok()
    }

    fn diagnose(&self, address: Address, size: u32, kind: AccessKind) -> Cause {
        let address = amd::intended_address(address);
        let misuse = match address.space {
            Space::Local => Misuse::OutsideShared(self.launch.shared_size().into()),
            Space::PrivateLane | Space::PrivateWave => Misuse::OutsidePrivate(self.private_size.into()),
            _ => self.client.memory.diagnose(address.offset, size.into()),
        };
        Cause::Memory { address, size, kind, misuse }
    }
}

impl fmt::Debug for Dispatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "dispatch {} of {}", self.id, self.launch.kernel.name)
    }
}

/// How far a dispatch that has begun has come.
pub(crate) struct Progress {
    pub dispatch: Arc<Dispatch>,
    pub completion: Completion,
    /// The groups that no turn has claimed, in order. The lowest always starts first, as kernels that wait for
    /// earlier groups rely on.
    unstarted: VecDeque<Range<u64>>,
    /// Groups that are parked, and turns that are running.
    pub resident: u64,
    pub ended: u64,
    /// Whether its first group has the dispatch to itself for its first turn.
    pub leading: bool,
    /// The first fault.
    pub fault: Option<Fault>,
    /// Whether its groups are dropped as they come back.
    pub abandoned: bool,
}

impl Progress {
    pub fn new(dispatch: Arc<Dispatch>, completion: Completion, leading: bool) -> Progress {
        let unstarted = std::iter::once(0..dispatch.launch.groups()).collect();
        Progress { dispatch, completion, unstarted, resident: 0, ended: 0, leading, fault: None, abandoned: false }
    }

    /// Whether another group may begin, where a dispatch has room for `waves`.
    pub fn can_start_group(&self, waves: u32) -> bool {
        let room = if self.leading { 1 } else { u64::from(waves) / self.dispatch.launch.waves_per_group() };
        !self.abandoned && !self.unstarted.is_empty() && self.resident < room
    }

    /// Takes the next groups for a turn: about one in `shares` of what is left, and at least one.
    pub fn claim(&mut self, shares: u64) -> Option<Range<u64>> {
        let left = self.dispatch.launch.groups() - self.ended;
        let most = if self.leading { 1 } else { (left / shares).clamp(1, LONGEST_RUN) };
        let first = self.unstarted.front_mut()?;
        let claimed = first.start..first.end.min(first.start + most);
        first.start = claimed.end;
        self.unstarted.pop_front_if(|first| first.is_empty());
        self.resident += 1;
        Some(claimed)
    }

    /// Takes back groups that a turn claimed and didn't start.
    pub fn give_back(&mut self, groups: Range<u64>) {
        if groups.is_empty() {
            return;
        }
        let at = self.unstarted.partition_point(|other| other.start < groups.start);
        match self.unstarted.get_mut(at) {
            Some(next) if next.start == groups.end => next.start = groups.start,
            _ => self.unstarted.insert(at, groups),
        }
    }

    pub fn is_over(&self) -> bool {
        self.resident == 0 && (self.abandoned || self.unstarted.is_empty())
    }
}
