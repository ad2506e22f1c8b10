//! What a kernel finds in memory when it starts: its HSA dispatch packet, its queue and its arguments.

use lanedb_amdgcn::{self as amdgcn, LOCAL_APERTURE, PRIVATE_APERTURE};
use lanedb_target::Dim3;
use lanedb_wire::MultiGrid;

use super::{Hostcalls, PrintfBuffer, Shapes};
use crate::{Launch, Result, limits};

// Where each part is in a queue's launch buffer. The packet comes first.
const QUEUE: usize = 0x40;
const GRID_INFO: usize = 0x140;
const ARGUMENTS: usize = 0x200;

/// The bytes that a queue needs for the dispatch that it is running, with room for a widened load at the end.
pub(crate) const LAUNCH_BUFFER_SIZE: u64 = ARGUMENTS as u64 + limits::ARGUMENTS_SIZE as u64 + 64;

/// A kernel dispatch with the barrier bit, and system-scope acquire and release fences.
const PACKET_HEADER: u64 = 2 | 1 << 8 | 2 << 9 | 2 << 11;

/// Where a kernel's arguments are, in the launch buffer at `buffer`.
pub(crate) fn arguments_address(buffer: u64) -> u64 {
    buffer + ARGUMENTS as u64
}

/// The contents of the launch buffer at `buffer` for packet `number` of its queue, and the states that its waves start
/// in. The launch must be within the device's limits, and have `items` work-items along each axis.
pub(crate) fn prepare(
    launch: &Launch,
    items: Dim3,
    buffer: u64,
    number: u64,
    private_size: u32,
    hostcalls: &Hostcalls,
    printf_buffer: Option<PrintfBuffer>,
) -> Result<(Vec<u8>, Shapes)> {
    let kernel = &launch.kernel;
    let mut image = Image(vec![0; ARGUMENTS + kernel.arguments_size as usize]);
    image.packet(launch, items, buffer, private_size);
    image.grid_info(launch);
    image.0[ARGUMENTS..].iter_mut().zip(&launch.arguments).for_each(|(byte, given)| *byte = *given);
    for (kind, argument) in &kernel.hidden {
        let bytes = &mut image.0[ARGUMENTS..][argument.range()];
        let value = match printf_buffer.filter(|_| kind == "printf_buffer") {
            Some(PrintfBuffer(address)) => address.to_le_bytes(),
            None => hidden_argument(kind, launch, items, buffer, hostcalls)?.to_le_bytes(),
        };
        bytes.fill(0);
        bytes.iter_mut().zip(value).for_each(|(byte, value)| *byte = value);
    }
    let dispatch = amdgcn::Dispatch {
        descriptor_address: kernel.descriptor_address,
        packet_address: buffer,
        queue_address: buffer + QUEUE as u64,
        arguments_address: arguments_address(buffer),
        arguments: &image.0[ARGUMENTS..],
        id: number,
        group_size: launch.block,
        private_size,
    };
    let shapes = Shapes::new(launch, items, |group_size| {
        let architecture = kernel.object.chip();
        amdgcn::Launch::new(architecture, &kernel.descriptor, &amdgcn::Dispatch { group_size, ..dispatch })
    });
    Ok((image.0, shapes))
}

fn hidden_argument(kind: &str, launch: &Launch, items: Dim3, buffer: u64, hostcalls: &Hostcalls) -> Result<u64> {
    let axis = usize::from(kind.ends_with('y')) + 2 * usize::from(kind.ends_with('z'));
    Ok(match kind {
        "block_count_x" | "block_count_y" | "block_count_z" => (items[axis] / launch.block[axis]).into(),
        "remainder_x" | "remainder_y" | "remainder_z" => (items[axis] % launch.block[axis]).into(),
        "group_size_x" | "group_size_y" | "group_size_z" => launch.block[axis].into(),
        "global_offset_x" | "global_offset_y" | "global_offset_z" => launch.offset()[axis],
        "grid_dims" => launch.dimensions().into(),
        "dynamic_lds_size" => launch.dynamic_shared.into(),
        "hostcall_buffer" => hostcalls.buffer()?,
        "heap_v1" => hostcalls.heap()?,
        "multigrid_sync_arg" if launch.cooperative => buffer + GRID_INFO as u64,
        "queue_ptr" => buffer + QUEUE as u64,
        "shared_base" => LOCAL_APERTURE >> 32,
        "private_base" => PRIVATE_APERTURE >> 32,
        // The rest serves launches from the device, which only OpenCL 2 has.
        _ => 0,
    })
}

struct Image(Vec<u8>);

impl Image {
    fn put(&mut self, offset: usize, size: usize, value: impl Into<u64>) {
        self.0[offset..][..size].copy_from_slice(&value.into().to_le_bytes()[..size]);
    }

    /// An `hsa_kernel_dispatch_packet_t`, and the two fields of `amd_queue_t` that code reads.
    fn packet(&mut self, launch: &Launch, items: Dim3, buffer: u64, private_size: u32) {
        self.put(0, 2, PACKET_HEADER);
        self.put(2, 2, launch.dimensions());
        for (axis, items) in items.into_iter().enumerate() {
            self.put(4 + 2 * axis, 2, launch.block[axis]);
            self.put(12 + 4 * axis, 4, items);
        }
        self.put(24, 4, private_size);
        self.put(28, 4, launch.shared_size());
        self.put(32, 8, launch.kernel.descriptor_address);
        self.put(40, 8, arguments_address(buffer));
        self.put(QUEUE + 0x40, 4, LOCAL_APERTURE >> 32);
        self.put(QUEUE + 0x44, 4, PRIVATE_APERTURE >> 32);
    }

    /// The device library's `mg_info`, which `grid.sync()` counts arrivals in.
    fn grid_info(&mut self, launch: &Launch) {
        let items = launch.groups().wrapping_mul(launch.group_size());
        let whole = launch.multi_grid.unwrap_or(MultiGrid { barrier: 0, rank: 0, grids: 1, items_before: 0, items });
        self.put(GRID_INFO, 8, whole.barrier);
        self.put(GRID_INFO + 8, 4, whole.rank);
        self.put(GRID_INFO + 12, 4, whole.grids);
        self.put(GRID_INFO + 16, 8, whole.items_before);
        self.put(GRID_INFO + 24, 8, whole.items);
        self.put(GRID_INFO + 40, 4, launch.groups());
    }
}
