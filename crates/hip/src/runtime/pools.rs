//! Stream-ordered allocation. A pool keeps accounts and caches nothing, so that a use after `hipFreeAsync` is a fault.

use std::collections::BTreeMap;

use super::table::{Handle, Object, Table};
use super::{Gpu, MemoryKind, Work};
use crate::status::{Error, Result, require, valid};

#[derive(Default)]
pub struct Pools {
    pools: Table<Pool>,
    defaults: BTreeMap<u32, Handle>,
    chosen: BTreeMap<u32, Handle>,
}

pub struct Pool {
    pub device: u32,
    /// Whether other processes may be given its memory.
    pub is_shareable: bool,
    /// Its three `hipMemPoolReuse` switches.
    pub reuse: [i32; 3],
    pub release_threshold: u64,
    /// The most that it may have allocated.
    pub limit: Option<u64>,
    /// The most that it has had allocated.
    pub peak: u64,
    /// The `hipMemAccessFlags` of devices that were given any.
    pub access: BTreeMap<u32, u32>,
}

impl Object for Pool {}

impl Gpu {
    pub fn create_pool(&mut self, device: u32, is_shareable: bool) -> Handle {
        const READ_WRITE: u32 = 3;
        let access = BTreeMap::from([(device, READ_WRITE)]);
        self.pools.pools.add(Pool {
            device,
            is_shareable,
            reuse: [1; 3],
            release_threshold: 0,
            limit: None,
            peak: 0,
            access,
        })
    }

    pub fn destroy_pool(&mut self, pool: Handle) -> Result {
        valid(!self.pools.defaults.values().any(|&default| default == pool))?;
        self.pools.chosen.retain(|_, chosen| *chosen != pool);
        self.pools.pools.remove(pool).map(drop)
    }

    pub fn pool(&mut self, pool: Handle) -> Result<&mut Pool> {
        self.pools.pools.get_mut(pool)
    }

    pub fn default_pool(&mut self, device: u32) -> Handle {
        let pool = self.pools.defaults.get(&device).copied().unwrap_or_else(|| self.create_pool(device, false));
        self.pools.defaults.insert(device, pool);
        pool
    }

    pub fn current_pool(&mut self, device: u32) -> Handle {
        self.pools.chosen.get(&device).copied().unwrap_or_else(|| self.default_pool(device))
    }

    pub fn choose_pool(&mut self, device: u32, pool: Handle) -> Result {
        valid(self.pool(pool)?.device == device)?;
        self.pools.chosen.insert(device, pool);
        Ok(())
    }

    /// How many bytes are allocated from a pool.
    pub fn pool_usage(&self, pool: Handle) -> u64 {
        self.allocations().filter(|allocation| allocation.pool == Some(pool)).map(|it| it.span.size).sum()
    }

    /// Allocates at once, which is never too late for the stream.
    pub fn allocate_in_order(&mut self, size: u64, pool: Handle, stream: Handle) -> Result<u64> {
        let capturing = self.is_capturing(stream)?;
        let Pool { device, limit, .. } = *self.pool(pool)?;
        require(limit.is_none_or(|limit| size <= limit.saturating_sub(self.pool_usage(pool))), Error::OutOfMemory)?;
        let address = self.allocate(size, MemoryKind::Device, device, 0)?;
        let Some(allocation) = self.allocation_mut(address) else { return Ok(address) };
        allocation.pool = Some(pool);
        let usage = self.pool_usage(pool);
        let pool = self.pool(pool)?;
        pool.peak = pool.peak.max(usage);
        if capturing || self.welcome.launch_sites {
            self.submit(stream, Work::Allocate(address))?;
        }
        Ok(address)
    }
}
