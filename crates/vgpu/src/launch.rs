use std::sync::Arc;

use lanedb_target::Dim3;

use crate::{Error, Kernel, Result, limits};

/// A request to run a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The kernel.
    pub kernel: Arc<Kernel>,
    /// `gridDim`, in groups.
    pub grid: Dim3,
    /// `blockDim`.
    pub block: Dim3,
    /// Bytes of `extern __shared__` memory.
    pub dynamic_shared: u32,
    /// The arguments, laid out as [`Kernel::arguments`] says.
    pub arguments: Vec<u8>,
    /// Whether all groups must be resident at once, so that the grid can synchronize.
    pub cooperative: bool,
    /// The host's return addresses at the launch, innermost first.
    pub callers: Vec<u64>,
}

impl Launch {
    /// Says why a device can't run it, if it can't.
    pub fn validate(&self) -> Result<()> {
        let (size, most) = (self.group_size(), self.kernel.max_group_size);
        let items = |axis: usize| u64::from(self.grid[axis]) * u64::from(self.block[axis]);
        let problem = if size == 0 || self.groups() == 0 {
            "the grid or the block is empty".into()
        } else if size > most.into() {
            format!("a block has {size} threads, and the kernel allows {most}")
        } else if (0..3).any(|axis| items(axis) > u32::MAX.into()) || self.groups() > limits::GRID_GROUPS {
            "the grid is too large".into()
        } else if self.shared_size() > self.kernel.object.chip().local_size() {
            format!(
                "a block needs {} bytes of shared memory, and has {}",
                self.shared_size(),
                self.kernel.object.chip().local_size()
            )
        } else if self.kernel.private_size > limits::PRIVATE_SIZE {
            format!("a thread needs {} bytes of stack, and has {}", self.kernel.private_size, limits::PRIVATE_SIZE)
        } else if self.cooperative && self.groups() > self.resident_groups() {
            format!("a cooperative grid has {} blocks, and {} fit", self.groups(), self.resident_groups())
        } else {
            return Ok(());
        };
        Err(Error::Launch(problem))
    }

    /// The work-items along each axis of a valid launch: those `asked` for, if it can be cut to so many, or else all.
    pub(crate) fn items(&self, asked: Option<Dim3>) -> Result<Dim3> {
        let Some(items) = asked else { return Ok(std::array::from_fn(|axis| self.grid[axis] * self.block[axis])) };
        let fits = (0..3).all(|axis| items[axis].div_ceil(self.block[axis]) == self.grid[axis]);
        let is_allowed = fits && self.kernel.allows_partial_groups && !self.cooperative;
        is_allowed.then_some(items).ok_or_else(|| Error::Launch("the grid must be made of whole blocks".into()))
    }

    /// How many groups it has.
    pub fn groups(&self) -> u64 {
        volume(self.grid)
    }

    /// How many work-items a group has.
    pub fn group_size(&self) -> u64 {
        volume(self.block)
    }

    /// How many waves a group has.
    pub fn waves_per_group(&self) -> u64 {
        self.group_size().div_ceil(self.kernel.object.chip().wave_width().into())
    }

    /// Bytes of shared memory a group, static and dynamic.
    pub fn shared_size(&self) -> u32 {
        self.kernel.shared_size.saturating_add(self.dynamic_shared)
    }

    /// How many groups can have begun and not ended.
    pub(crate) fn resident_groups(&self) -> u64 {
        u64::from(limits::RESIDENT_WAVES) / self.waves_per_group()
    }

    /// 1, 2 or 3: the last axis along which it has more than one work-item.
    pub(crate) fn dimensions(&self) -> u32 {
        (1..3).rfind(|&axis| self.grid[axis] > 1 || self.block[axis] > 1).map_or(1, |axis| axis as u32 + 1)
    }
}

fn volume(sides: Dim3) -> u64 {
    sides.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}
