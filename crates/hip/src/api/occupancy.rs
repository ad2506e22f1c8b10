//! How many groups a compute unit holds, by the rules of CDNA 2 and 3.

use lanedb_wire::Kernel;

use super::{SHARED_SIZE, WAVE_SIZE, WAVES_PER_UNIT, current_device};
use crate::ffi::Out;
use crate::runtime::with;
use crate::status::{Result, valid};

/// A compute unit's SIMDs.
const SIMDS: u32 = 4;
/// The vector registers that a SIMD has for each lane, which it hands out in eights.
const REGISTERS: u32 = 512;

pub fn groups_per_unit(kernel: &Kernel, block: u32, dynamic_shared: u64) -> u32 {
    if block > kernel.largest_block {
        return 0;
    }
    let waves = WAVES_PER_UNIT.min(SIMDS * (REGISTERS / kernel.registers.clamp(1, REGISTERS).next_multiple_of(8)));
    let by_waves = waves / block.div_ceil(WAVE_SIZE).max(1);
    let by_shared = u64::from(SHARED_SIZE).checked_div(dynamic_shared.saturating_add(kernel.shared_size.into()));
    by_shared.map_or(by_waves, |groups| by_waves.min(groups as u32))
}

fn active_groups(out: &Out<u32>, function: u64, block: i32, shared: u64) -> Result {
    valid(block > 0)?;
    with(|gpu| out.set(groups_per_unit(&gpu.kernel(function, current_device())?.facts, block as u32, shared)))
}

/// The largest group that keeps the most lanes busy, and the grid that fills a device with it.
fn best_block(grid_out: &Out<u32>, block_out: &Out<u32>, function: u64, shared: u64, limit: i32) -> Result {
    with(|gpu| {
        let kernel = &gpu.kernel(function, current_device())?.facts;
        let limit = if limit > 0 { kernel.largest_block.min(limit as u32) } else { kernel.largest_block };
        let sizes = (1..=limit).filter(|&block| block.is_multiple_of(WAVE_SIZE) || block == limit);
        let block = sizes.max_by_key(|&block| block * groups_per_unit(kernel, block, shared)).unwrap_or(0);
        let grid = groups_per_unit(kernel, block, shared) * gpu.description()?.compute_units;
        grid_out.set(grid).and(block_out.set(block))
    })
}

exports! {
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
}
