//! How many groups a compute unit holds.

use super::current_device;
use crate::ffi::Out;
use crate::runtime::with;
use crate::status::{Error, Result, valid};

fn active_groups(out: &Out<u32>, function: u64, block: i32, shared: u64) -> Result {
    valid(block > 0)?;
    with(|gpu| out.set(gpu.kernel(function, current_device())?.facts.groups_per_unit(block as u32, shared)))
}

/// The largest group that keeps the most lanes busy, and the grid that fills a device with it.
fn best_block(grid_out: &Out<u32>, block_out: &Out<u32>, function: u64, shared: u64, limit: i32) -> Result {
    with(|gpu| {
        let kernel = &gpu.kernel(function, current_device())?.facts;
        let limit = if limit > 0 { kernel.largest_block.min(limit as u32) } else { kernel.largest_block };
        let sizes = (1..=limit).filter(|&block| block.is_multiple_of(kernel.chip.wave_width) || block == limit);
        let block = sizes.max_by_key(|&block| block * kernel.groups_per_unit(block, shared)).unwrap_or(0);
        let grid = kernel.groups_per_unit(block, shared) * kernel.chip.compute_units;
        grid_out.set(grid).and(block_out.set(block))
    })
}

exports! {
    /// None of the chips has clusters, and this is ROCm's answer on such a chip.
    fn hipOccupancyMaxActiveClusters & hipOccupancyMaxPotentialClusterSize(out: Out<u32>, function: u64) {
        with(|gpu| gpu.kernel(function, current_device())).and(out.set(0)).and(Err(Error::InvalidClusterSize))
    }

    fn hipOccupancyMaxActiveBlocksPerMultiprocessor
        & hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(out: Out<u32>, function: u64, block: i32, shared: u64) {
        active_groups(&out, function, block, shared)
    }

    fn hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        & hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        out: Out<u32>,
        function: u64,
        block: i32,
        shared: u64,
        flags: u32,
    ) {
        valid(flags <= 1).and_then(|()| active_groups(&out, function, block, shared))
    }

    fn hipOccupancyMaxPotentialBlockSize
        & hipModuleOccupancyMaxPotentialBlockSize(
        grid: Out<u32>, block: Out<u32>, function: u64, shared: u64, limit: i32,
    ) {
        best_block(&grid, &block, function, shared, limit)
    }

    fn hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
        grid: Out<u32>,
        block: Out<u32>,
        function: u64,
        shared: u64,
        limit: i32,
        flags: u32,
    ) {
        valid(flags <= 1).and_then(|()| best_block(&grid, &block, function, shared, limit))
    }

    fn hipOccupancyAvailableDynamicSMemPerBlock(out: Out<u64>, function: u64, groups: i32, block: i32) {
        valid(groups > 0 && block > 0)?;
        let kernel = with(|gpu| gpu.kernel(function, current_device()))?;
        let groups = kernel.facts.groups_per_unit(block as u32, 0).clamp(1, groups as u32);
        out.set((kernel.facts.chip.shared_size / groups).saturating_sub(kernel.facts.shared_size).into())
    }
}
