//! Allocating and freeing.

use lanedb_wire::{Excuse, Span};

use super::copy::{Extent, Pitched};
use super::current_device;
use crate::ffi::Out;
use crate::runtime::{Allocation, MemoryKind, driver, finish_all, with};
use crate::status::{Error, Result, valid};
use crate::system::call_site;

/// What rows of pitched memory are rounded up to.
const PITCH_ALIGNMENT: u64 = 256;

/// `hipMallocSignalMemory`: a word for streams to wait on, which the host reads and writes too.
const SIGNAL: u32 = 2;

pub fn allocate(out: &Out<u64>, size: u64, kind: MemoryKind, flags: u32) -> Result {
    out.set(0)?;
    out.set(allocate_here(size, kind, flags)?)
}

fn allocate_here(size: u64, kind: MemoryKind, flags: u32) -> Result<u64> {
    with(|gpu| {
        gpu.forbid_in_capture(None)?;
        let address = gpu.allocate(size, kind, current_device(), flags)?;
        gpu.make_private(address).map(|()| address)
    })
}

fn allocate_pinned(out: &Out<u64>, size: u64, flags: u32) -> Result {
    const COHERENT_AND_NOT: u32 = 0xc000_0000;
    valid(flags & COHERENT_AND_NOT != COHERENT_AND_NOT)?;
    allocate(out, size, MemoryKind::Pinned, flags)
}

fn allocate_pitched(Extent([width, height, depth]): Extent) -> Result<Pitched> {
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OutOfMemory)?;
    let address = allocate_here(pitch.saturating_mul(height).saturating_mul(depth), MemoryKind::Device, 0)?;
    Ok(Pitched { address, pitch, width, height })
}

fn allocate_rows(out: &Out<u64>, pitch: &Out<u64>, width: u64, height: u64) -> Result {
    valid(!out.is_null() && !pitch.is_null())?;
    let rows = allocate_pitched(Extent([width, height, 1]))?;
    out.set(rows.address).and(pitch.set(rows.pitch))
}

/// Waits for every device, as HIP promises, and frees memory of one of `kinds`.
fn free(address: u64, kinds: &[MemoryKind], otherwise: Error) -> Result {
    with(|gpu| gpu.forbid_in_capture(None).and_then(|()| gpu.check_free(address, kinds, otherwise)))?;
    finish_all()?;
    with(|gpu| gpu.free(address))
}

/// ROCm lets each of its functions free what the others allocated. HIP's reference doesn't, so a check reports that.
fn free_allocated(address: u64, frees_pinned: bool) -> Result {
    if address == 0 {
        return with(|_| Ok(()));
    }
    let others = if frees_pinned { MemoryKind::Device } else { MemoryKind::Pinned };
    let is_signal = |it: &Allocation| it.is_host() && (it.flags, it.span.size) == (SIGNAL, 8);
    if with(|gpu| Ok(gpu.freeable(address, &[others])))?.is_some_and(|it| !is_signal(&it)) {
        let (function, reason) = match frees_pinned {
            true => ("hipHostFree", "it is given device memory, which hipFree frees"),
            false => ("hipFree", "it is given pinned memory of the host's, which hipHostFree frees"),
        };
        driver::report(function, "", reason, Excuse::None, call_site());
    }
    free(address, &[MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed], Error::InvalidValue)
}

exports! {
    fn hipMalloc(out: Out<u64>, size: u64) {
        allocate(&out, size, MemoryKind::Device, 0)
    }

    fn hipMalloc3D(out: Out<Pitched>, extent: Extent) {
        out.fill(|| allocate_pitched(extent))
    }

    fn hipMallocPitch(out: Out<u64>, pitch: Out<u64>, width: u64, height: u64) {
        allocate_rows(&out, &pitch, width, height)
    }

    fn hipFree(address: u64) {
        free_allocated(address, false)
    }

    fn hipHostFree & hipFreeHost(address: u64) {
        free_allocated(address, true)
    }

    fn hipExtMallocWithFlags(out: Out<u64>, size: u64, flags: u32) {
        valid(flags <= 4 && (flags != SIGNAL || size == 8))?;
        allocate(&out, size, if flags == SIGNAL { MemoryKind::Pinned } else { MemoryKind::Device }, flags)
    }

    fn hipMemAllocPitch(out: Out<u64>, pitch: Out<u64>, width: u64, height: u64, element_size: u32) {
        valid(matches!(element_size, 4 | 8 | 16)).and_then(|()| allocate_rows(&out, &pitch, width, height))
    }

    fn hipHostMalloc & hipHostAlloc(out: Out<u64>, size: u64, flags: u32) {
        allocate_pinned(&out, size, flags)
    }

    fn hipMallocHost & hipMemAllocHost(out: Out<u64>, size: u64) {
        allocate_pinned(&out, size, 0)
    }

    fn hipHostRegister(address: u64, size: u64, flags: u32) {
        valid(address != 0 && size != 0 && flags <= 0xf)?;
        with(|gpu| gpu.forbid_in_capture(None).and_then(|()| gpu.register(Span { address, size }, current_device(), flags)))
    }

    fn hipHostUnregister(address: u64) {
        valid(address != 0).and_then(|()| free(address, &[MemoryKind::Registered], Error::HostMemoryNotRegistered))
    }

    fn hipMemGetInfo(free: Out<u64>, total: Out<u64>) {
        with(|gpu| {
            free.offer(gpu.free_memory()?);
            total.offer(gpu.description()?.memory);
            Ok(())
        })
    }
}
