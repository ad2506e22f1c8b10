//! Filling memory.

use super::copy::{Extent, Pitched};
use crate::runtime::{Fill, Handle, NULL_STREAM, Side, Work, with};
use crate::status::{Error, Result};

/// `height` rows of `count` elements of `width` bytes.
pub fn rows(address: u64, pitch: u64, value: u32, width: u8, [count, height]: [u64; 2]) -> Fill {
    Fill {
        to: Side::rows(address, pitch, height),
        extent: [count.saturating_mul(width.into()), height, 1],
        value,
        width,
    }
}

pub fn linear(address: u64, value: u32, width: u8, count: u64) -> Fill {
    rows(address, count.saturating_mul(width.into()), value, width, [count, 1])
}

fn boxed(to: Pitched, value: u32, Extent(extent): Extent) -> Fill {
    Fill { to: to.side(), extent, value, width: 1 }
}

fn later(stream: Handle, fill: Fill) -> Result {
    with(|gpu| gpu.submit(stream, Work::Fill(fill)))
}

/// As on ROCm, the caller waits unless the fill is from the start of an allocation of device memory.
fn now(fill: Fill) -> Result {
    with(|gpu| {
        gpu.forbid_in_any_capture(Error::StreamCaptureImplicit)?;
        gpu.submit(NULL_STREAM, Work::Fill(fill))?;
        let allocation = gpu.allocation(fill.to.address);
        let waits = allocation
            .is_some_and(|it| it.is_host() || it.is_managed() || it.synchronizes || it.span.address != fill.to.address);
        if waits { gpu.await_stream(NULL_STREAM) } else { Ok(()) }
    })
}

exports! {
    fn hipMemset | hipMemset_spt(to: u64, value: u32, size: u64) {
        now(linear(to, value, 1, size))
    }

    fn hipMemsetD8(to: u64, value: u8, count: u64) {
        now(linear(to, value.into(), 1, count))
    }

    fn hipMemsetD16(to: u64, value: u16, count: u64) {
        now(linear(to, value.into(), 2, count))
    }

    fn hipMemsetD32(to: u64, value: u32, count: u64) {
        now(linear(to, value, 4, count))
    }

    fn hipMemsetAsync | hipMemsetAsync_spt(to: u64, value: u32, size: u64, stream: Handle) {
        later(stream, linear(to, value, 1, size))
    }

    fn hipMemsetD8Async(to: u64, value: u8, count: u64, stream: Handle) {
        later(stream, linear(to, value.into(), 1, count))
    }

    fn hipMemsetD16Async(to: u64, value: u16, count: u64, stream: Handle) {
        later(stream, linear(to, value.into(), 2, count))
    }

    fn hipMemsetD32Async(to: u64, value: u32, count: u64, stream: Handle) {
        later(stream, linear(to, value, 4, count))
    }

    fn hipMemset2D | hipMemset2D_spt(to: u64, pitch: u64, value: u32, width: u64, height: u64) {
        now(rows(to, pitch, value, 1, [width, height]))
    }

    fn hipMemset2DAsync | hipMemset2DAsync_spt(
        to: u64,
        pitch: u64,
        value: u32,
        width: u64,
        height: u64,
        stream: Handle,
    ) {
        later(stream, rows(to, pitch, value, 1, [width, height]))
    }

    fn hipMemsetD2D8(to: u64, pitch: u64, value: u8, width: u64, height: u64) {
        now(rows(to, pitch, value.into(), 1, [width, height]))
    }

    fn hipMemsetD2D8Async(to: u64, pitch: u64, value: u8, width: u64, height: u64, stream: Handle) {
        later(stream, rows(to, pitch, value.into(), 1, [width, height]))
    }

    fn hipMemsetD2D16(to: u64, pitch: u64, value: u16, width: u64, height: u64) {
        now(rows(to, pitch, value.into(), 2, [width, height]))
    }

    fn hipMemsetD2D16Async(to: u64, pitch: u64, value: u16, width: u64, height: u64, stream: Handle) {
        later(stream, rows(to, pitch, value.into(), 2, [width, height]))
    }

    fn hipMemsetD2D32(to: u64, pitch: u64, value: u32, width: u64, height: u64) {
        now(rows(to, pitch, value, 4, [width, height]))
    }

    fn hipMemsetD2D32Async(to: u64, pitch: u64, value: u32, width: u64, height: u64, stream: Handle) {
        later(stream, rows(to, pitch, value, 4, [width, height]))
    }

    fn hipMemset3D | hipMemset3D_spt(to: Pitched, value: u32, extent: Extent) {
        now(boxed(to, value, extent))
    }

    fn hipMemset3DAsync | hipMemset3DAsync_spt(to: Pitched, value: u32, extent: Extent, stream: Handle) {
        later(stream, boxed(to, value, extent))
    }
}
