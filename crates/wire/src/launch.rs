//! Which launches a device accepts. The library asks so that the call itself can fail, and the GPU asks again, as it
//! doesn't trust the program.

use crate::Kernel;

/// Work-items in a group, at most.
pub const GROUP_SIZE: u32 = 1024;
/// Groups in a grid, at most. No axis may have more than `u32::MAX` work-items either.
pub const GRID_GROUPS: u64 = (1 << 44) - 1;
/// Bytes of private memory a lane, at most.
pub const PRIVATE_SIZE: u32 = 256 << 10;
/// Waves of 64 lanes that a compute unit holds. It holds twice as many of 32, with as many registers each.
pub const WAVES_PER_UNIT: u32 = 32;

/// A compute unit's SIMDs.
const SIMDS: u32 = 4;
/// The vector registers that a SIMD has for each lane, which it hands out in eights.
const REGISTERS: u32 = 512;

/// What a launch asks of a device.
#[derive(Clone, Copy, Debug)]
pub struct Configuration {
    /// `gridDim`, in groups.
    pub grid: [u32; 3],
    /// `blockDim`.
    pub block: [u32; 3],
    /// The work-items along each axis, if the last groups are cut short.
    pub items: Option<[u32; 3]>,
    /// Bytes of `extern __shared__` memory.
    pub dynamic_shared: u64,
    /// Whether all groups must be resident at once.
    pub cooperative: bool,
}

/// Why a kernel can't be launched so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A group has this many work-items, which no kernel's may.
    Block(u64),
    /// There is no group.
    EmptyGrid,
    /// There are too many groups, or too many work-items along an axis.
    LargeGrid,
    /// It asks for the first number of bytes of dynamic shared memory, and there is room for the second.
    Shared(u64, u32),
    /// A group has the first number of work-items, and the kernel was compiled for the second at most.
    LaunchBounds(u64, u32),
    /// A group is cut short, which this kernel or this kind of launch doesn't allow.
    PartialBlock,
    /// A lane needs this many bytes of private memory.
    Private(u32),
    /// A cooperative grid has the first number of groups, and the second can be resident.
    Cooperative(u64, u32),
}

impl Kernel {
    /// Says why its device can't run it so, if it can't.
    pub fn admit(&self, configuration: Configuration) -> Result<(), Refusal> {
        let Configuration { grid, block, items, dynamic_shared, cooperative } = configuration;
        let [groups, size] = [grid, block].map(|sides| sides.into_iter().map(u64::from).fold(1, u64::saturating_mul));
        let is_cut_from_grid = |items: [u32; 3]| (0..3).all(|axis| items[axis].div_ceil(block[axis]) == grid[axis]);
        let resident = || self.groups_per_unit(size as u32, dynamic_shared) * self.chip.compute_units;
        Err(if !(1..=GROUP_SIZE.into()).contains(&size) {
            Refusal::Block(size)
        } else if groups == 0 {
            Refusal::EmptyGrid
        } else if groups > GRID_GROUPS || (0..3).any(|axis| grid[axis].checked_mul(block[axis]).is_none()) {
            Refusal::LargeGrid
        } else if dynamic_shared.saturating_add(self.shared_size.into()) > self.chip.shared_size.into() {
            Refusal::Shared(dynamic_shared, self.largest_dynamic_shared())
        } else if size > self.largest_block.into() {
            Refusal::LaunchBounds(size, self.largest_block)
        } else if items.is_some_and(|items| cooperative || !self.allows_partial_groups || !is_cut_from_grid(items)) {
            Refusal::PartialBlock
        } else if self.private_size > PRIVATE_SIZE {
            Refusal::Private(self.private_size)
        } else if cooperative && groups > resident().into() {
            Refusal::Cooperative(groups, resident())
        } else {
            return Ok(());
        })
    }

    /// The most bytes of `extern __shared__` memory that a launch may ask for.
    pub fn largest_dynamic_shared(&self) -> u32 {
        self.chip.shared_size.saturating_sub(self.shared_size)
    }

    /// How many groups of `block` work-items a compute unit holds, by the rules of CDNA 2 and 3.
    pub fn groups_per_unit(&self, block: u32, dynamic_shared: u64) -> u32 {
        if block > self.largest_block {
            return 0;
        }
        let waves = WAVES_PER_UNIT.min(SIMDS * (REGISTERS / self.registers.clamp(1, REGISTERS).next_multiple_of(8)));
        let by_waves = waves * 64 / self.chip.wave_width / block.div_ceil(self.chip.wave_width).max(1);
        let by_shared =
            u64::from(self.chip.shared_size).checked_div(dynamic_shared.saturating_add(self.shared_size.into()));
        by_shared.map_or(by_waves, |groups| by_waves.min(groups as u32))
    }
}

impl Refusal {
    /// In words, for the kernel with this name.
    pub fn explain(self, kernel: &str) -> String {
        match self {
            Refusal::Block(size) => format!("a block has {size} threads, and may have 1 to {GROUP_SIZE}"),
            Refusal::EmptyGrid => "the grid has no blocks".into(),
            Refusal::LargeGrid => "the grid is too large".into(),
            Refusal::Shared(asked, room) => {
                format!("it asks for {asked} bytes of shared memory, and there is room for {room}")
            }
            Refusal::LaunchBounds(size, largest) => {
                format!("{kernel} is launched with {size} threads a block, and was compiled for at most {largest}")
            }
            Refusal::PartialBlock => {
                format!(
                    "{kernel} is launched with a partial block, and was compiled without -fno-offload-uniform-block"
                )
            }
            Refusal::Private(size) => format!("{kernel} needs {size} bytes of stack a thread, and has {PRIVATE_SIZE}"),
            Refusal::Cooperative(groups, room) => format!("a cooperative grid has {groups} blocks, and {room} fit"),
        }
    }
}
