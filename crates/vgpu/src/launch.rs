use std::sync::Arc;

use lanedb_target::Dim3;
use lanedb_wire::launch::Configuration;
use lanedb_wire::{NdRange, Span};

use crate::amd::Subtarget;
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
    /// Its place among the cooperative launches of several devices, if it has one.
    pub multi_grid: Option<lanedb_wire::MultiGrid>,
    /// The host's return addresses at the launch, innermost first.
    pub callers: Vec<u64>,
    /// What it has besides if it is OpenCL's.
    pub range: Option<Box<NdRange>>,
}

impl Launch {
    /// Says why a device can't run it, if it can't. With `items`, it is cut short to so many along each axis.
    pub fn validate(&self, items: Option<Dim3>) -> Result<()> {
        let Launch { grid, block, cooperative, .. } = *self;
        let configuration =
            Configuration { grid, block, items, dynamic_shared: self.dynamic_shared.into(), cooperative };
        self.kernel.describe().admit(configuration).map_err(|refusal| Error::Launch(refusal.explain(&self.kernel.name)))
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
        self.group_size().div_ceil(self.kernel.wave_width().into())
    }

    /// Bytes of shared memory a group, static and dynamic.
    pub fn shared_size(&self) -> u32 {
        self.kernel.shared_size.saturating_add(self.dynamic_shared)
    }

    /// The global id of its first work-item.
    pub(crate) fn offset(&self) -> [u64; 3] {
        self.range.as_ref().map_or([0; 3], |range| range.offset)
    }

    /// 1, 2 or 3: the last axis along which it has more than one work-item, unless OpenCL says more.
    pub(crate) fn dimensions(&self) -> u32 {
        let used = (1..3).rfind(|&axis| self.grid[axis] > 1 || self.block[axis] > 1).map_or(1, |axis| axis as u32 + 1);
        self.range.as_ref().map_or(used, |range| range.dimensions.clamp(used, 3))
    }
}

impl Kernel {
    /// Whether it has the means to call `printf`.
    pub(crate) fn may_print(&self) -> bool {
        self.hidden.iter().any(|(kind, _)| kind == "hostcall_buffer" || kind == "printf_buffer")
    }

    /// Where each explicit argument goes among the others.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = Span> {
        self.arguments.iter().map(|argument| Span { address: argument.offset.into(), size: argument.size.into() })
    }

    /// What the program's library knows it as.
    pub(crate) fn describe(&self) -> lanedb_wire::Kernel {
        lanedb_wire::Kernel {
            id: self.descriptor_address,
            parameters: self.parameters().collect(),
            shared_size: self.shared_size,
            private_size: self.private_size,
            registers: self.vgprs,
            largest_block: self.max_group_size,
            may_print: self.may_print(),
            allows_partial_groups: self.allows_partial_groups,
            chip: describe_chip(self.subtarget),
        }
    }
}

/// What the program's library knows of a chip.
pub(crate) fn describe_chip(subtarget: Subtarget) -> lanedb_wire::Chip {
    lanedb_wire::Chip {
        wave_width: subtarget.wave_width,
        shared_size: subtarget.architecture.local_size(),
        compute_units: limits::COMPUTE_UNITS,
    }
}

fn volume(sides: Dim3) -> u64 {
    sides.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}
