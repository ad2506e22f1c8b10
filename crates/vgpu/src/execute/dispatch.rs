use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use lanedb_machine::{AccessKind, Address, Space};
use lanedb_target::Dim3;

use super::Client;
use crate::amd::Shapes;
use crate::{Allocation, Cause, Launch, Misuse, QueueId, amd};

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
    pub(crate) printf_buffer: Option<crate::amd::PrintfBuffer>,
    pub(crate) shapes: Shapes,
    pub(crate) client: Arc<Client>,
    /// How many times its waves have come to its grid's barrier.
    pub(crate) grid_arrivals: AtomicU64,
}

impl Dispatch {
    /// Prints what its kernel has left for buffered `printf`.
    pub(crate) fn print_buffered(&self) {
        if let Some(buffer) = self.printf_buffer {
            // It is device memory, which can always be read.
            let _ = buffer.print(&self.client.memory, &self.launch.kernel, |to, text| self.client.print(to, text));
        }
    }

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
        let arguments = amd::arguments_address(self.buffer);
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
            wave_size: kernel.wave_width(),
            shared_size: self.launch.shared_size(),
            static_shared_size: kernel.shared_size,
            cooperative: *cooperative,
            arguments: self.buffer..self.buffer + amd::LAUNCH_BUFFER_SIZE,
            parameters: kernel
                .parameters()
                .map(|it| arguments + it.address..arguments + it.address + it.size)
                .collect(),
            shows_releases: amd::shows_releases(kernel),
            shows_volatile_stores: amd::shows_volatile_stores(kernel),
            agent: self.agent,
            bindings: self.launch.range.as_ref().map(|range| range.bindings.iter().map(describe_binding).collect()),
            memory: self.clone(),
            code: self.clone(),
        }
    }
}

fn describe_binding(binding: &lanedb_wire::Binding) -> lanedb_check::Binding {
    use lanedb_wire::Reach;
    let (space, forbidden) = match binding.reach {
        Reach::Local => (lanedb_machine::Space::Local, None),
        Reach::ReadWrite => (lanedb_machine::Space::Global, None),
        Reach::ReadOnly => (lanedb_machine::Space::Global, Some(AccessKind::Store)),
        Reach::WriteOnly => (lanedb_machine::Space::Global, Some(AccessKind::Load)),
    };
    let (name, address) = (binding.name.clone(), Address::new(space, binding.span.address));
    let size = binding.span.size.min(!address.offset);
    let range = lanedb_target::NamedRange { name, address, size, padding: lanedb_target::Padding::ANYWHERE };
    lanedb_check::Binding { range: Arc::new(range), forbidden }
}

impl lanedb_check::Memory for Dispatch {
    fn find(&self, address: u64) -> Option<Arc<Allocation>> {
        self.client.memory.find(address)
    }

    fn load(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.client.memory.load(address, bytes).is_ok()
    }

    fn store(&self, address: u64, bytes: &[u8]) {
        // It is device memory, which can always be written.
        let _ = self.client.memory.store(address, bytes);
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

impl lanedb_check::Code for Dispatch {
    fn may_precede_guard(&self, load: u64) -> bool {
        self.launch.kernel.code().may_precede_guard(load)
    }

    fn loads_behind(&self, function: Range<u64>, store: u64) -> Vec<u64> {
        self.launch.kernel.code().loads_behind(function, store)
    }

    fn loops_around(&self, function: Range<u64>, branch: u64, next: u64) -> bool {
        self.launch.kernel.code().loops_around(function, branch, next)
    }
}

impl fmt::Debug for Dispatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "dispatch {} of {}", self.id, self.launch.kernel.name)
    }
}
