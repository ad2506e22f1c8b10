//! The state in which a kernel's waves start.

use lanedb_machine::LaneMask;

use crate::wave::sgpr;
use crate::{Architecture, Row, Wave};

/// The fourth word of a buffer resource has this bit when each lane adds its number to the index, which is how gfx90a
/// reaches private memory.
pub(crate) const ADD_LANE_TO_INDEX: u32 = 1 << 23;

/// A kernel that preloads arguments starts with this much code for firmware that can't.
const PRELOAD_FALLBACK_SIZE: u64 = 256;

/// The most scalar registers that are set before a wave starts, rounded up for a quick copy.
const INITIAL_SGPRS: usize = 24;

/// The 64 bytes at a kernel's `.kd` symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelDescriptor([u32; 16]);

impl KernelDescriptor {
    /// Its size in bytes.
    pub const SIZE: usize = 64;

    /// The descriptor at the start of `bytes`, if there are enough.
    pub fn parse(bytes: &[u8]) -> Option<KernelDescriptor> {
        let (words, _) = bytes.get(..Self::SIZE)?.as_chunks();
        Some(KernelDescriptor(std::array::from_fn(|index| u32::from_le_bytes(words[index]))))
    }

    /// The bytes of shared memory that a work-group needs, without the dynamic part.
    pub fn local_size(&self) -> u32 {
        self.0[0]
    }

    /// The bytes of private memory that a lane needs, without a dynamic stack.
    pub fn private_size(&self) -> u32 {
        self.0[1]
    }

    /// Whether the kernel needs an unknown amount of stack beyond [`KernelDescriptor::private_size`].
    pub fn uses_dynamic_stack(&self) -> bool {
        self.has_property(11)
    }

    /// The address of the kernel's code, given the descriptor's.
    pub fn entry(&self, descriptor_address: u64) -> u64 {
        descriptor_address.wrapping_add(u64::from(self.0[4]) | u64::from(self.0[5]) << 32)
    }

    /// How many vector registers a wave has.
    pub fn vgpr_count(&self) -> usize {
        ((self.0[11] as usize & 63) + 1) * 4
    }

    /// How many accumulation registers a wave has.
    pub fn agpr_count(&self) -> usize {
        let both = ((self.resources1() as usize & 63) + 1) * 8;
        both.saturating_sub(self.vgpr_count()).min(256)
    }

    fn resources1(&self) -> u32 {
        self.0[12]
    }

    fn resources2(&self) -> u32 {
        self.0[13]
    }

    fn has_property(&self, bit: u32) -> bool {
        self.0[14] >> bit & 1 != 0
    }

    /// Which words of the arguments are loaded into registers.
    fn preloaded_words(&self) -> std::ops::Range<usize> {
        let (count, first) = ((self.0[14] >> 16 & 0x7f) as usize, (self.0[14] >> 23) as usize);
        first..first + count
    }

    fn initial_mode(&self) -> u32 {
        let resources = self.resources1();
        let (float_mode, clamp, ieee) = (resources >> 12 & 0xff, resources >> 21 & 1, resources >> 23 & 1);
        let exceptions = self.resources2() >> 24 & 0x7f;
        float_mode | clamp << 8 | ieee << 9 | exceptions << 12 | (resources >> 26 & 1) << 23
    }
}

/// What a kernel is told about its dispatch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch<'a> {
    /// The address of the kernel's descriptor.
    pub descriptor_address: u64,
    /// The address of the HSA dispatch packet.
    pub packet_address: u64,
    /// The address of the HSA queue.
    pub queue_address: u64,
    /// The address of the arguments.
    pub arguments_address: u64,
    /// The arguments, of which a kernel may ask for some in registers.
    pub arguments: &'a [u8],
    /// The packet's number in its queue.
    pub id: u64,
    /// The threads of a work-group along x, y and z: 1,024 at most in all.
    pub group_size: [u32; 3],
    /// The bytes of private memory that a lane may use. Only what it touches is allocated.
    pub private_size: u32,
}

/// What all waves of a dispatch start from, worked out once.
#[derive(Clone, Debug)]
pub struct Launch {
    entry: u64,
    mode: u32,
    sgprs: [u32; INITIAL_SGPRS],
    implicit_arguments: [u32; 12],
    /// The register for each coordinate of the work-group that the kernel asks for.
    group_sgprs: [Option<u8>; 3],
    group_info_sgpr: Option<u8>,
    vgpr_count: usize,
    agpr_count: usize,
    private_size: u32,
    /// Each wave's packed thread ids and lanes.
    waves: Vec<(Row, LaneMask)>,
}

impl Launch {
    /// Prepares a dispatch of `kernel`.
    pub fn new(architecture: Architecture, kernel: &KernelDescriptor, dispatch: &Dispatch<'_>) -> Launch {
        let user = user_sgprs(architecture, kernel, dispatch);
        let user_count = (kernel.resources2() >> 1 & 31).min(16) as usize;
        let mut sgprs = [0; INITIAL_SGPRS];
        sgprs.iter_mut().zip(user).take(user_count).for_each(|(register, value)| *register = value);

        let mut free = user_count as u8..;
        let mut system_sgpr = |bit: u32| if kernel.resources2() >> bit & 1 != 0 { free.next() } else { None };
        let skipped = if kernel.preloaded_words().is_empty() { 0 } else { PRELOAD_FALLBACK_SIZE };
        Launch {
            entry: kernel.entry(dispatch.descriptor_address).wrapping_add(skipped),
            mode: kernel.initial_mode(),
            sgprs,
            implicit_arguments: implicit_arguments(architecture, dispatch),
            group_sgprs: [7, 8, 9].map(&mut system_sgpr),
            group_info_sgpr: system_sgpr(10),
            vgpr_count: kernel.vgpr_count(),
            agpr_count: kernel.agpr_count(),
            private_size: dispatch.private_size,
            waves: thread_ids(dispatch.group_size, kernel.resources2() >> 11 & 3, architecture.wave_width()),
        }
    }

    /// What a function that isn't a kernel finds from `s0` on.
    pub(crate) fn implicit_arguments(&self) -> &[u32] {
        &self.implicit_arguments
    }

    /// How many waves a work-group has.
    pub fn waves_per_group(&self) -> usize {
        self.waves.len()
    }

    /// The lanes of a work-group's wave number `index` that hold a thread.
    pub fn lanes(&self, index: usize) -> LaneMask {
        self.waves[index].1
    }
}

/// The buffer resource of private memory, the addresses of the packet, the queue and the arguments, and the packet's id.
fn implicit_arguments(architecture: Architecture, dispatch: &Dispatch<'_>) -> [u32; 12] {
    let swizzled = if architecture == Architecture::Gfx90a { 1 << 31 } else { 0 };
    let resource = [0, swizzled, u32::MAX, ADD_LANE_TO_INDEX | 3 << 21];
    let pairs = [dispatch.packet_address, dispatch.queue_address, dispatch.arguments_address, dispatch.id];
    std::array::from_fn(|at| if at < 4 { resource[at] } else { (pairs[at / 2 - 2] >> (at % 2 * 32)) as u32 })
}

fn user_sgprs(architecture: Architecture, kernel: &KernelDescriptor, dispatch: &Dispatch<'_>) -> Vec<u32> {
    let implicit = implicit_arguments(architecture, dispatch);
    let optional: [&[u32]; 7] = [
        &implicit[..4],
        &implicit[4..6],
        &implicit[6..8],
        &implicit[8..10],
        &implicit[10..],
        // The base of flat scratch: every wave has a private memory of its own, which starts at 0.
        &[0, 0],
        &[dispatch.private_size],
    ];
    let wanted = (0..).zip(optional).filter(|&(bit, _)| kernel.has_property(bit)).flat_map(|(_, words)| words);
    let (arguments, _) = dispatch.arguments.as_chunks();
    let preloaded = kernel.preloaded_words().map(|index| arguments.get(index).copied().map_or(0, u32::from_le_bytes));
    wanted.copied().chain(preloaded).collect()
}

/// Each wave's `v0`, with 10 bits for each of the first `extra_dimensions + 1` coordinates, and its lanes.
fn thread_ids(size: [u32; 3], extra_dimensions: u32, wave_width: u32) -> Vec<(Row, LaneMask)> {
    let [width, height, depth] = size.map(|side| side.clamp(1, 1024));
    let threads = (width * height * depth).min(1024);
    let wanted = u32::MAX >> (22 - 10 * extra_dimensions.min(2));
    let packed = |id: u32| ((id % width) | (id / width % height) << 10 | (id / width / height) << 20) & wanted;
    let wave = |first: u32| {
        let ids = std::array::from_fn(|lane| packed(first + lane as u32));
        (Row(ids), LaneMask::first_n((threads - first).min(wave_width)))
    };
    (0..threads).step_by(wave_width as usize).map(wave).collect()
}

impl Wave {
    /// Makes this wave number `index` of the work-group at `group`.
    ///
    /// As on hardware, other registers and private memory keep what an earlier wave left there. Start from
    /// [`Wave::default`] where that must not show.
    pub fn start(&mut self, launch: &Launch, group: [u32; 3], index: usize) {
        let (ids, lanes) = &launch.waves[index];
        self.pc = launch.entry;
        self.mode = launch.mode;
        self.scc = false;
        self.retired = 0;
        self.borrowed_exec = None;
        self.calls.clear();
        if let Some(shadow) = &mut self.shadow {
            shadow.clear();
        }
        self.private_size = launch.private_size;
        self.private.truncate(launch.private_size as usize / 4);
        self.vgprs.resize(launch.vgpr_count, Row::ZERO);
        self.agprs.resize(launch.agpr_count, Row::ZERO);
        self.vgprs[0] = *ids;

        self.sgprs[..INITIAL_SGPRS].copy_from_slice(&launch.sgprs);
        self.set_pair(sgpr::EXEC, lanes.0);
        for (register, coordinate) in launch.group_sgprs.into_iter().zip(group) {
            if let Some(register) = register {
                self.set_sgpr(register, coordinate);
            }
        }
        if let Some(register) = launch.group_info_sgpr {
            self.set_sgpr(register, u32::from(index == 0) << 31 | launch.waves.len() as u32);
        }
    }
}
