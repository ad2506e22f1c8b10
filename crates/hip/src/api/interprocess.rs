//! Sharing memory and events with other processes.

use super::current_device;
use crate::ffi::{In, Out};
use crate::runtime::{Handle, MemoryKind, SharedHandle, finish_all, with};
use crate::status::{Error, Result, require, valid};
use crate::system::Backing;

/// `hipMemHandleTypePosixFileDescriptor`.
pub const DESCRIPTOR: u32 = 1;
/// `hipIpcMemLazyEnablePeerAccess`.
const LAZY_PEER_ACCESS: u32 = 1;
/// No descriptor is this high, and no variable's address is lower.
const LOWEST_POINTER: u64 = 1 << 20;

/// A descriptor that the program passes as a pointer. Some versions of ROCm want its address, and others its value.
pub fn descriptor(shared: In<i32>, handle_type: u32) -> Result<i32> {
    valid(handle_type == DESCRIPTOR && !shared.is_null())?;
    if shared.address() < LOWEST_POINTER { Ok(shared.address() as i32) } else { shared.get() }
}

exports! {
    fn hipIpcGetMemHandle(out: Out<SharedHandle>, pointer: u64) {
        out.fill(|| with(|gpu| gpu.export_memory(pointer)))
    }

    fn hipIpcOpenMemHandle(out: Out<u64>, handle: SharedHandle, flags: u32) {
        valid(flags <= LAZY_PEER_ACCESS).and(require(!handle.is_own(), Error::InvalidContext))?;
        out.fill(|| with(|gpu| gpu.import_memory(&handle, MemoryKind::Imported, current_device())))
    }

    fn hipIpcCloseMemHandle(pointer: u64) {
        let allocation = with(|gpu| Ok(gpu.allocation(pointer).copied()))?;
        let imported = allocation.filter(|it| it.kind == MemoryKind::Imported).ok_or(Error::InvalidValue)?;
        finish_all().and_then(|()| with(|gpu| gpu.free(imported.span.address)))
    }

    fn hipIpcGetEventHandle(out: Out<SharedHandle>, event: Handle) {
        valid(event != 0).and_then(|()| out.fill(|| with(|gpu| gpu.export_event(event, current_device()))))
    }

    fn hipIpcOpenEventHandle(out: Out<Handle>, handle: SharedHandle) {
        out.fill(|| with(|gpu| gpu.import_event(&handle, current_device())))
    }

    /// A pool holds no memory of its own, so its file is empty. Each pointer that is exported brings its own.
    fn hipMemPoolExportToShareableHandle(out: Out<i32>, pool: Handle, handle_type: u32, flags: u32) {
        valid(flags == 0 && handle_type == DESCRIPTOR && with(|gpu| Ok(gpu.pool(pool)?.is_shareable))?)?;
        out.fill(|| Backing::new(c"lanedb-pool", 0).and_then(|file| file.export()).map_err(|_| Error::OperatingSystem))
    }

    fn hipMemPoolImportFromShareableHandle(out: Out<Handle>, shared: In<i32>, handle_type: u32, flags: u32) {
        valid(flags == 0 && Backing::import(descriptor(shared, handle_type)?).is_ok())?;
        out.fill(|| with(|gpu| Ok(gpu.create_pool(current_device(), true))))
    }

    fn hipMemPoolExportPointer(out: Out<SharedHandle>, pointer: u64) {
        out.fill(|| with(|gpu| {
            let pool = gpu.allocation(pointer).and_then(|allocation| allocation.pool).ok_or(Error::InvalidValue)?;
            valid(gpu.pool(pool)?.is_shareable).and_then(|()| gpu.export_memory(pointer))
        }))
    }

    fn hipMemPoolImportPointer(out: Out<u64>, pool: Handle, handle: In<SharedHandle>) {
        out.fill(|| with(|gpu| {
            let device = gpu.pool(pool)?.device;
            gpu.import_memory(&handle.get()?, MemoryKind::Device, device)
        }))
    }
}
