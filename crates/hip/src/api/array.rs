//! Arrays and mipmapped arrays, and the copies that name one.

use lanedb_wire::texture::Format;

use super::copy::{DEFAULT, Extent, later, now};
use super::current_device;
use crate::ffi::{In, Out};
use crate::runtime::{Array, ChannelFormat, DriverFormat, Handle, Side, TEXTURE_ALIGNMENT, Transfer, finish_all, with};
use crate::status::{Error, Result, valid};

/// `HIP_ARRAY_DESCRIPTOR`: a width, a height and a format.
#[repr(C)]
pub struct Descriptor(pub [u64; 2], pub DriverFormat);

/// `HIP_ARRAY3D_DESCRIPTOR`: an extent, a format and flags.
#[repr(C)]
struct Descriptor3D([u64; 3], DriverFormat, u32);

fn create(out: &Out<Handle>, format: Format, extent: [u64; 3], flags: u32, levels: Option<u32>) -> Result {
    out.fill(|| with(|gpu| gpu.create_array(format, extent, flags, levels, current_device())))
}

fn destroy(array: Handle, is_mipmapped: bool) -> Result {
    valid(array != 0)?;
    with(|gpu| gpu.forbid_in_capture(None).and(gpu.find_array(array, is_mipmapped, Error::ContextIsDestroyed)))?;
    finish_all().and_then(|()| with(|gpu| gpu.destroy_array(array)))
}

pub fn array(handle: Handle) -> Result<Array> {
    with(|gpu| gpu.array(handle))
}

/// One end of a copy of rows.
#[derive(Clone, Copy)]
enum End {
    /// From a byte and a row on.
    Array(Handle, u64, u64),
    /// An address and a pitch, which is 0 if rows adjoin.
    Memory(u64, u64),
}

fn rows(to: End, from: End, width: u64, height: u64, kind: u32) -> Result<Transfer> {
    let extent = [width, height, 1];
    let side = |end| match end {
        End::Array(handle, x, y) => array(handle)?.side([x, y, 0], extent),
        End::Memory(address, pitch) => Ok(Side::rows(address, if pitch == 0 { width } else { pitch }, height)),
    };
    Ok(Transfer { to: side(to)?, from: side(from)?, extent, kind })
}

/// The address of `size` bytes of an array, from a byte of a row on. They may run on into later rows.
fn run(handle: Handle, x: u64, y: u64, size: u64) -> Result<u64> {
    let array = with(|gpu| gpu.find_array(handle, false, Error::InvalidValue))?;
    let [width, height, _] = array.bounds();
    let start = array.side([x, y, 0], [0, 1, 1])?.address;
    if size > array.image.address + width * height - start {
        return Err(Error::InvalidValue.misuse("it runs past the end of its array", None));
    }
    Ok(start)
}

/// The same for the calls that are for arrays of one row.
fn first_row(handle: Handle, x: u64, size: u64) -> Result<u64> {
    let start = run(handle, x, 0, size)?;
    array(handle)?.side([x, 0, 0], [size, 1, 1]).map(|_| start)
}

#[unsafe(no_mangle)]
extern "C" fn hipCreateChannelDesc(x: u32, y: u32, z: u32, w: u32, kind: u32) -> ChannelFormat {
    ChannelFormat([x, y, z, w], kind)
}

exports! {
    fn hipMallocArray(out: Out<Handle>, channels: In<ChannelFormat>, width: u64, height: u64, flags: u32) {
        create(&out, channels.get()?.format()?, [width, height, 0], flags, None)
    }

    fn hipMalloc3DArray(out: Out<Handle>, channels: In<ChannelFormat>, extent: Extent, flags: u32) {
        create(&out, channels.get()?.format()?, extent.0, flags, None)
    }

    fn hipMallocMipmappedArray(out: Out<Handle>, channels: In<ChannelFormat>, extent: Extent, levels: u32, flags: u32) {
        create(&out, channels.get()?.format()?, extent.0, flags, Some(levels))
    }

    fn hipArrayCreate(out: Out<Handle>, descriptor: In<Descriptor>) {
        let Descriptor([width, height], format) = descriptor.get()?;
        create(&out, format.format()?, [width, height, 0], 0, None)
    }

    fn hipArray3DCreate(out: Out<Handle>, descriptor: In<Descriptor3D>) {
        let Descriptor3D(extent, format, flags) = descriptor.get()?;
        create(&out, format.format()?, extent, flags, None)
    }

    fn hipMipmappedArrayCreate(out: Out<Handle>, descriptor: In<Descriptor3D>, levels: u32) {
        let Descriptor3D(extent, format, flags) = descriptor.get()?;
        create(&out, format.format()?, extent, flags, Some(levels))
    }

    fn hipFreeArray & hipArrayDestroy(array: Handle) {
        destroy(array, false)
    }

    fn hipFreeMipmappedArray & hipMipmappedArrayDestroy(array: Handle) {
        destroy(array, true)
    }

    fn hipGetMipmappedArrayLevel & hipMipmappedArrayGetLevel(out: Out<Handle>, array: Handle, level: u32) {
        out.fill(|| with(|gpu| gpu.array_level(array, level)))
    }

    /// Gives `hipArrayMemoryRequirements`: an alignment and a size.
    fn hipMipmappedArrayGetMemoryRequirements(out: Out<[u64; 2]>, handle: Handle, ordinal: i32) {
        out.fill(|| {
            let Array { image, .. } = with(|gpu| gpu.device(ordinal).and(gpu.find_array(handle, true, Error::InvalidHandle)))?;
            Ok([TEXTURE_ALIGNMENT, image.level(image.levels[1]).end() - image.address])
        })
    }

    fn hipGetChannelDesc(out: Out<ChannelFormat>, handle: Handle) {
        out.fill(|| Ok(array(handle)?.image.format.into()))
    }

    fn hipArrayGetInfo(channels: Out<ChannelFormat>, extent: Out<Extent>, flags: Out<u32>, handle: Handle) {
        let array = array(handle)?;
        channels.offer(array.image.format.into());
        extent.offer(Extent(array.extent));
        flags.offer(array.flags);
        valid(!channels.is_null() || !extent.is_null() || !flags.is_null())
    }

    fn hipArrayGetDescriptor(out: Out<Descriptor>, handle: Handle) {
        let Array { image, extent: [width, height, _], .. } = array(handle)?;
        out.set(Descriptor([width, height], image.format.into()))
    }

    fn hipArray3DGetDescriptor(out: Out<Descriptor3D>, handle: Handle) {
        let Array { image, extent, flags, .. } = array(handle)?;
        out.set(Descriptor3D(extent, image.format.into(), flags))
    }

    fn hipMemcpy2DToArray | hipMemcpy2DToArray_spt(
        to: Handle, x: u64, y: u64, from: u64, pitch: u64, width: u64, height: u64, kind: u32,
    ) {
        now(rows(End::Array(to, x, y), End::Memory(from, pitch), width, height, kind)?)
    }

    fn hipMemcpy2DToArrayAsync | hipMemcpy2DToArrayAsync_spt(
        to: Handle, x: u64, y: u64, from: u64, pitch: u64, width: u64, height: u64, kind: u32, stream: Handle,
    ) {
        later(stream, rows(End::Array(to, x, y), End::Memory(from, pitch), width, height, kind)?)
    }

    fn hipMemcpy2DFromArray | hipMemcpy2DFromArray_spt(
        to: u64, pitch: u64, from: Handle, x: u64, y: u64, width: u64, height: u64, kind: u32,
    ) {
        now(rows(End::Memory(to, pitch), End::Array(from, x, y), width, height, kind)?)
    }

    fn hipMemcpy2DFromArrayAsync | hipMemcpy2DFromArrayAsync_spt(
        to: u64, pitch: u64, from: Handle, x: u64, y: u64, width: u64, height: u64, kind: u32, stream: Handle,
    ) {
        later(stream, rows(End::Memory(to, pitch), End::Array(from, x, y), width, height, kind)?)
    }

    fn hipMemcpy2DArrayToArray(
        to: Handle, to_x: u64, to_y: u64, from: Handle, x: u64, y: u64, width: u64, height: u64, kind: u32,
    ) {
        now(rows(End::Array(to, to_x, to_y), End::Array(from, x, y), width, height, kind)?)
    }

    fn hipMemcpyToArray(to: Handle, x: u64, y: u64, from: u64, size: u64, kind: u32) {
        now(Transfer::linear(run(to, x, y, size)?, from, size, kind))
    }

    fn hipMemcpyFromArray | hipMemcpyFromArray_spt(to: u64, from: Handle, x: u64, y: u64, size: u64, kind: u32) {
        now(Transfer::linear(to, run(from, x, y, size)?, size, kind))
    }

    fn hipMemcpyHtoA & hipMemcpyDtoA(to: Handle, offset: u64, from: u64, size: u64) {
        now(Transfer::linear(first_row(to, offset, size)?, from, size, DEFAULT))
    }

    fn hipMemcpyHtoAAsync(to: Handle, offset: u64, from: u64, size: u64, stream: Handle) {
        later(stream, Transfer::linear(first_row(to, offset, size)?, from, size, DEFAULT))
    }

    fn hipMemcpyAtoH & hipMemcpyAtoD(to: u64, from: Handle, offset: u64, size: u64) {
        now(Transfer::linear(to, first_row(from, offset, size)?, size, DEFAULT))
    }

    fn hipMemcpyAtoHAsync(to: u64, from: Handle, offset: u64, size: u64, stream: Handle) {
        later(stream, Transfer::linear(to, first_row(from, offset, size)?, size, DEFAULT))
    }

    fn hipMemcpyAtoA(to: Handle, to_offset: u64, from: Handle, offset: u64, size: u64) {
        now(Transfer::linear(first_row(to, to_offset, size)?, first_row(from, offset, size)?, size, DEFAULT))
    }
}
