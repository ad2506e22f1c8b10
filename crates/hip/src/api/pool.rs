//! Stream-ordered memory and its pools.

use crate::ffi::{In, Opaque, Out};
use crate::runtime::{Gpu, Handle, with};
use crate::status::{Error, Result, require, valid};

/// `hipMemAccessFlagsProtReadWrite`.
const READ_WRITE: u32 = 3;

/// `hipMemLocation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub ordinal: i32,
}

impl Location {
    pub fn of(device: u32) -> Location {
        Location { kind: 1, ordinal: device as i32 }
    }

    pub fn device(self, gpu: &Gpu) -> Result<u32> {
        valid(self.kind == 1).and(gpu.device(self.ordinal))
    }
}

/// `hipMemPoolProps`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    location: Location,
    security: u64,
    /// The most that may be allocated from the pool at a time, unless it is 0.
    limit: u64,
    unused: [u64; 7],
}

impl PoolProperties {
    pub fn on(device: u32) -> PoolProperties {
        PoolProperties {
            allocation_type: 1,
            handle_types: 0,
            location: Location::of(device),
            security: 0,
            limit: 0,
            unused: [0; 7],
        }
    }

    pub fn device(&self, gpu: &Gpu) -> Result<u32> {
        valid(self.allocation_type == 1).and(self.location.device(gpu))
    }
}

/// `hipMemAccessDesc`.
#[repr(C)]
pub struct Access {
    pub location: Location,
    pub flags: u32,
}

exports! {
    fn hipMallocAsync(out: Out<u64>, size: u64, stream: Handle) {
        out.fill(|| {
            with(|gpu| {
                let device = gpu.stream_or(stream, Error::InvalidHandle)?.device;
                let pool = gpu.current_pool(device);
                gpu.allocate_in_order(size, pool, stream)
            })
        })
    }

    fn hipMallocFromPoolAsync(out: Out<u64>, size: u64, pool: Handle, stream: Handle) {
        out.fill(|| with(|gpu| {
            gpu.stream_or(stream, Error::InvalidHandle)?;
            gpu.allocate_in_order(size, pool, stream)
        }))
    }

    fn hipFreeAsync(address: u64, stream: Handle) {
        with(|gpu| {
            gpu.stream_or(stream, Error::InvalidHandle)?;
            if address == 0 { Ok(()) } else { gpu.free_in_order(address, stream) }
        })
    }

    fn hipDeviceGetDefaultMemPool(out: Out<Handle>, ordinal: i32) {
        with(|gpu| out.set(gpu.default_pool(gpu.device(ordinal)?)))
    }

    fn hipDeviceGetMemPool(out: Out<Handle>, ordinal: i32) {
        with(|gpu| out.set(gpu.current_pool(gpu.device(ordinal).or(Err(Error::InvalidValue))?)))
    }

    fn hipDeviceSetMemPool(ordinal: i32, pool: Handle) {
        with(|gpu| gpu.choose_pool(gpu.device(ordinal).or(Err(Error::InvalidValue))?, pool))
    }

    fn hipMemPoolDestroy(pool: Handle) {
        with(|gpu| gpu.destroy_pool(pool))
    }

    /// A pool holds nothing that isn't in use.
    fn hipMemPoolTrimTo(pool: Handle, _kept: u64) {
        with(|gpu| gpu.pool(pool).map(drop))
    }

    fn hipMemPoolCreate(out: Out<Handle>, properties: In<PoolProperties>) {
        let properties = properties.get()?;
        out.fill(|| with(|gpu| {
            let pool = gpu.create_pool(properties.device(gpu)?, properties.handle_types != 0);
            gpu.pool(pool)?.limit = (properties.limit != 0).then_some(properties.limit);
            Ok(pool)
        }))
    }

    fn hipMemPoolGetAttribute(pool: Handle, attribute: u32, out: Out<Opaque>) {
        with(|gpu| {
            let usage = gpu.pool_usage(pool);
            let pool = gpu.pool(pool)?;
            // SAFETY: the caller passes room for an `int` for the first three attributes, and 64 bits for the others.
            let (word, wide) = unsafe { (out.cast::<i32>(), out.cast::<u64>()) };
            match attribute {
                1..=3 => word.set(pool.reuse[attribute as usize - 1]),
                4 => wide.set(pool.release_threshold),
                5 | 7 => wide.set(usage),
                6 | 8 => wide.set(pool.peak),
                _ => Err(Error::InvalidValue),
            }
        })
    }

    fn hipMemPoolSetAttribute(pool: Handle, attribute: u32, value: In<u8>) {
        with(|gpu| {
            let pool = gpu.pool(pool)?;
            // SAFETY: the caller passes an `int` for the first three attributes, and 64 bits for the others.
            let (word, wide) = unsafe { (value.cast::<i32>(), value.cast::<u64>()) };
            match attribute {
                1..=3 => pool.reuse[attribute as usize - 1] = word.get()?,
                4 => pool.release_threshold = wide.get()?,
                6 | 8 if wide.get()? == 0 => pool.peak = 0,
                _ => return Err(Error::InvalidValue),
            }
            Ok(())
        })
    }

    fn hipMemPoolSetAccess(pool: Handle, list: In<Access>, count: usize) {
        with(|gpu| {
            require(count <= gpu.device_count() as usize, Error::InvalidDevice)?;
            // SAFETY: the caller passes `count` entries.
            for Access { location, flags } in unsafe { list.list(count) }? {
                let device = valid(matches!(flags, 0 | 1 | READ_WRITE)).and(location.device(gpu))?;
                let pool = gpu.pool(pool)?;
                require(device != pool.device || flags == READ_WRITE, Error::InvalidDevice)?;
                pool.access.insert(device, flags);
            }
            Ok(())
        })
    }

    fn hipMemPoolGetAccess(out: Out<u32>, pool: Handle, location: In<Location>) {
        with(|gpu| {
            let device = location.get()?.device(gpu).map_err(|_| Error::InvalidValue)?;
            out.set(gpu.pool(pool)?.access.get(&device).copied().unwrap_or(0))
        })
    }

    fn hipMemGetMemPool(out: Out<Handle>, location: In<Location>, allocation_type: u32) {
        valid(allocation_type == 1).and_then(|()| with(|gpu| out.set(gpu.current_pool(location.get()?.device(gpu)?))))
    }

    fn hipMemSetMemPool(location: In<Location>, allocation_type: u32, pool: Handle) {
        valid(allocation_type == 1).and_then(|()| with(|gpu| gpu.choose_pool(location.get()?.device(gpu)?, pool)))
    }
}
