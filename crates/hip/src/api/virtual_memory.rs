//! Virtual memory management.

use lanedb_wire::Span;

use super::current_device;
use super::interprocess::{DESCRIPTOR, descriptor};
use super::pool::{Access, Location};
use crate::ffi::{In, Out};
use crate::runtime::{GRANULARITY, Gpu, Handle, finish_all, with};
use crate::status::{Error, Result, require, valid};

/// `hipMemAllocationTypePinned` and `hipMemAllocationTypeUncached`.
const TYPES: [u32; 2] = [1, 0x4000_0000];

/// `hipMemAllocationProp`.
#[repr(C)]
struct Properties {
    kind: u32,
    handle_types: u32,
    location: Location,
    unused: [u64; 2],
}

impl Properties {
    fn device(&self, gpu: &Gpu) -> Result<u32> {
        self.location.device(gpu).ok().filter(|_| TYPES.contains(&self.kind)).ok_or(Error::InvalidValue)
    }
}

exports! {
    fn hipMemGetAllocationGranularity(out: Out<u64>, properties: In<Properties>, option: u32) {
        with(|gpu| properties.get()?.device(gpu)).and(valid(option <= 1)).and_then(|()| out.set(GRANULARITY))
    }

    fn hipMemAddressReserve(out: Out<u64>, size: u64, alignment: u64, hint: u64, flags: u64) {
        valid(flags == 0).and_then(|()| out.fill(|| with(|gpu| gpu.reserve_addresses(size, alignment, hint))))
    }

    fn hipMemAddressFree(address: u64, size: u64) {
        with(|gpu| gpu.free_addresses(Span { address, size }))
    }

    fn hipMemCreate(out: Out<Handle>, size: u64, properties: In<Properties>, flags: u64) {
        let properties = valid(flags == 0).and(properties.get())?;
        require(properties.handle_types <= DESCRIPTOR, Error::NotSupported)?;
        out.fill(|| with(|gpu| gpu.create_physical(size, properties.device(gpu)?, properties.handle_types)))
    }

    fn hipMemRelease(handle: Handle) {
        with(|gpu| gpu.release_physical(handle))
    }

    fn hipMemRetainAllocationHandle(out: Out<Handle>, address: u64) {
        out.fill(|| with(|gpu| gpu.retain_physical(address)))
    }

    fn hipMemGetAllocationPropertiesFromHandle(out: Out<Properties>, handle: Handle) {
        with(|gpu| {
            let physical = gpu.physical_memory(handle)?;
            let location = Location::of(physical.device);
            out.set(Properties { kind: TYPES[0], handle_types: physical.handle_types, location, unused: [0; 2] })
        })
    }

    fn hipMemMap(address: u64, size: u64, offset: u64, handle: Handle, flags: u64) {
        valid(offset == 0 && flags == 0).and_then(|()| with(|gpu| gpu.map_physical(Span { address, size }, handle)))
    }

    /// It is for sparse arrays, which ROCm doesn't have either.
    fn hipMemMapArrayAsync(list: u64, count: u32, _stream: Handle) {
        valid(list != 0 && count > 0).and(Err(Error::NotSupported))
    }

    fn hipMemUnmap(address: u64, size: u64) {
        finish_all().and_then(|()| with(|gpu| gpu.unmap_physical(Span { address, size })))
    }

    fn hipMemSetAccess(address: u64, size: u64, list: In<Access>, count: usize) {
        let span = valid(count > 0).map(|()| Span { address, size })?;
        // SAFETY: the caller passes `count` entries.
        for Access { location, flags } in unsafe { list.list(count) }? {
            valid(matches!(flags, 0 | 1 | 3))?;
            if with(|gpu| gpu.disturbs(span, flags))? {
                finish_all()?;
            }
            with(|gpu| gpu.set_access(span, location.device(gpu).map_err(|_| Error::InvalidValue)?, flags))?;
        }
        Ok(())
    }

    fn hipMemGetAccess(out: Out<u64>, location: In<Location>, address: u64) {
        with(|gpu| out.set(gpu.access(address, location.get()?.device(gpu).map_err(|_| Error::InvalidValue)?)?.into()))
    }

    fn hipMemExportToShareableHandle(out: Out<i32>, handle: Handle, handle_type: u32, flags: u64) {
        out.fill(|| with(|gpu| {
            valid(flags == 0 && handle_type == DESCRIPTOR && gpu.physical_memory(handle)?.handle_types == DESCRIPTOR)?;
            gpu.export_physical(handle)
        }))
    }

    fn hipMemImportFromShareableHandle(out: Out<Handle>, shared: In<i32>, handle_type: u32) {
        out.fill(|| with(|gpu| gpu.import_physical(descriptor(shared, handle_type)?, current_device(), handle_type)))
    }
}
