//! The state in which a kernel's waves start.

use lanedb_machine::LaneMask;

use crate::wave::{BorrowedExec, Position, mode, sgpr};
use crate::{Architecture, Family, Generation, Row, Subtarget, Wave};

/// The fourth word of a buffer resource has this bit when each lane adds its number to the index, which is how older
/// chips reach private memory.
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

    /// What its code is to this architecture: the kernel says how wide its waves are.
    pub fn subtarget(&self, architecture: Architecture) -> Subtarget {
        Subtarget { architecture, wave_width: if architecture.is_rdna() && self.has_property(10) { 32 } else { 64 } }
    }

    /// How many vector and accumulation registers a wave has.
    fn register_counts(&self, subtarget: Subtarget) -> [usize; 2] {
        let granules = (self.resources1() as usize & 63) + 1;
        match subtarget.architecture.family() {
            Family::Cdna1 => [4 * granules; 2],
            Family::Cdna2 | Family::Cdna3 | Family::Cdna4 => {
                let vector = ((self.0[11] as usize & 63) + 1) * 4;
                [vector, (8 * granules).saturating_sub(vector).min(256)]
            }
            _ => [(granules * if subtarget.wave_width == 32 { 8 } else { 4 }).min(256), 0],
        }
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

    fn initial_mode(&self, generation: Generation) -> u32 {
        let resources = self.resources1();
        let switches = match generation {
            // It has neither switch, and acts as if both were on.
            Generation::Gfx12 => mode::DX10_CLAMP | mode::IEEE,
            _ => (resources >> 21 & 1) << 8 | (resources >> 23 & 1) << 9,
        };
        let exceptions = self.resources2() >> 24 & 0x7f;
        resources >> 12 & 0xff | switches | exceptions << 12 | (resources >> 26 & 1) << 23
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
    pub(crate) subtarget: Subtarget,
    pub(crate) descriptor_address: u64,
    pub(crate) group_size: [u32; 3],
    /// How many registers the thread ids are spread over, if they are not packed in one.
    unpacked_ids: Option<usize>,
    entry: u64,
    mode: u32,
    sgprs: [u32; INITIAL_SGPRS],
    implicit_arguments: [u32; 12],
    /// The register for each coordinate of the work-group that the kernel asks for. gfx12 also has one for the first, and one
    /// for the other two.
    group_sgprs: [Option<u8>; 5],
    group_info_sgpr: Option<u8>,
    vgpr_count: usize,
    agpr_count: usize,
    pub(crate) private_size: u32,
    /// Each wave's packed thread ids and lanes.
    waves: Vec<(Row, LaneMask)>,
}

impl Launch {
    /// Prepares a dispatch of `kernel`.
    pub fn new(architecture: Architecture, kernel: &KernelDescriptor, dispatch: &Dispatch<'_>) -> Launch {
        let subtarget = kernel.subtarget(architecture);
        let [vgpr_count, agpr_count] = kernel.register_counts(subtarget);
        let extra_dimensions = (kernel.resources2() >> 11 & 3).min(2);
        let packs_ids = !matches!(architecture.family(), Family::Vega20 | Family::Cdna1 | Family::Rdna2);
        let user = user_sgprs(subtarget, kernel, dispatch);
        let user_count = (kernel.resources2() >> 1 & 31).min(16) as usize;
        let mut sgprs = [0; INITIAL_SGPRS];
        sgprs.iter_mut().zip(user).take(user_count).for_each(|(register, value)| *register = value);

        let mut free = user_count as u8..;
        let mut system_sgpr = |bit: u32| if kernel.resources2() >> bit & 1 != 0 { free.next() } else { None };
        let temporary = |number| (architecture.generation() == Generation::Gfx12).then_some(sgpr::TTMP0 + number);
        let skipped = if kernel.preloaded_words().is_empty() { 0 } else { PRELOAD_FALLBACK_SIZE };
        Launch {
            subtarget,
            descriptor_address: dispatch.descriptor_address,
            group_size: dispatch.group_size,
            unpacked_ids: (!packs_ids).then_some(1 + extra_dimensions as usize),
            entry: kernel.entry(dispatch.descriptor_address).wrapping_add(skipped),
            mode: kernel.initial_mode(architecture.generation()),
            sgprs,
            implicit_arguments: implicit_arguments(subtarget, dispatch),
            group_sgprs: [system_sgpr(7), system_sgpr(8), system_sgpr(9), temporary(9), temporary(7)],
            group_info_sgpr: system_sgpr(10),
            vgpr_count,
            agpr_count,
            private_size: dispatch.private_size,
            waves: thread_ids(dispatch.group_size, extra_dimensions, subtarget.wave_width),
        }
    }

    /// What a function that isn't a kernel finds from `s0` on.
    pub(crate) fn implicit_arguments(&self) -> &[u32] {
        &self.implicit_arguments
    }

    /// The scalar registers that tell a wave of its dispatch, with their values.
    pub(crate) fn dispatch_registers(&self) -> impl Iterator<Item = (u8, u32)> {
        (0..).zip(self.sgprs)
    }

    /// The same for those that tell it that its work-group is at `group`. They are set after the others.
    #[inline(always)]
    pub(crate) fn group_registers(&self, group: [u32; 3]) -> impl Iterator<Item = (u8, u32)> {
        let values = [group[0], group[1], group[2], group[0], group[1] & 0xffff | group[2] << 16];
        (0..values.len()).filter_map(move |index| Some((self.group_sgprs[index]?, values[index])))
    }

    /// Whether a scalar register is one of those two kinds. Any other starts the same in each wave with one number.
    pub(crate) fn varies_by_group(&self, register: u8) -> bool {
        let mut varying = self.dispatch_registers().chain(self.group_registers([0; 3]));
        Some(register) != self.group_info_sgpr && varying.any(|(number, _)| number == register)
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
fn implicit_arguments(subtarget: Subtarget, dispatch: &Dispatch<'_>) -> [u32; 12] {
    let swizzled = if subtarget.stack_scale() > 1 { 1 << 31 } else { 0 };
    let resource = [0, swizzled, u32::MAX, ADD_LANE_TO_INDEX | (subtarget.wave_width.ilog2() - 3) << 21];
    let pairs = [dispatch.packet_address, dispatch.queue_address, dispatch.arguments_address, dispatch.id];
    std::array::from_fn(|at| if at < 4 { resource[at] } else { (pairs[at / 2 - 2] >> (at % 2 * 32)) as u32 })
}

fn user_sgprs(subtarget: Subtarget, kernel: &KernelDescriptor, dispatch: &Dispatch<'_>) -> Vec<u32> {
    let implicit = implicit_arguments(subtarget, dispatch);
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
    let wanted = u32::MAX >> (22 - 10 * extra_dimensions);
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
        self.position = Position { group, group_size: launch.group_size, index: index as u32 };
        self.all_lanes = launch.subtarget.all_lanes();
        self.scc = false;
        self.retired = 0;
        self.borrowed_exec = BorrowedExec::NONE;
        self.calls.clear();
        if let Some(shadow) = &mut self.shadow {
            shadow.clear();
        }
        self.private_size = launch.private_size;
        self.private.truncate(launch.private_size as usize / 4);
        self.vgprs.resize(launch.vgpr_count, Row::ZERO);
        self.agprs.resize(launch.agpr_count, Row::ZERO);
        self.vgprs[0] = *ids;
        for axis in 0..launch.unpacked_ids.unwrap_or(0) {
            self.vgprs[axis] = Row(ids.map(|packed| packed >> (10 * axis) & 0x3ff));
        }

        self.sgprs[..INITIAL_SGPRS].copy_from_slice(&launch.sgprs);
        self.set_pair(sgpr::EXEC, lanes.0);
        launch.group_registers(group).for_each(|(register, value)| self.set_sgpr(register, value));
        if launch.subtarget.generation() == Generation::Gfx12 {
            self.set_sgpr(sgpr::TTMP0 + 8, (index as u32) << 25);
        }
        if let Some(register) = launch.group_info_sgpr {
            self.set_sgpr(register, u32::from(index == 0) << 31 | launch.waves.len() as u32);
        }
    }
}
