//! Copies in one, two and three dimensions, and to and from device variables.

use super::array::array;
use super::current_device;
use super::device::device;
use super::pointer::MemoryType;
use crate::ffi::{In, Out};
use crate::runtime::{Handle, NULL_STREAM, Side, Transfer, with};
use crate::status::{Error, Result, require, valid};
use crate::system::abi;

const HOST_TO_HOST: u32 = 0;
const HOST_TO_DEVICE: u32 = 1;
const DEVICE_TO_HOST: u32 = 2;
pub const DEFAULT: u32 = 4;

/// `hipExtent` and `hipPos`: bytes, rows and slices.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Extent(pub [u64; 3]);

/// `hipPitchedPtr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched {
    pub address: u64,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

impl Pitched {
    pub fn side(self) -> Side {
        Side::rows(self.address, self.pitch, self.height)
    }
}

/// One end of a [`Copy3D`].
#[repr(C)]
pub struct End3D {
    array: u64,
    position: Extent,
    memory: Pitched,
}

impl End3D {
    /// An array's positions count elements.
    fn side(&self, extent: [u64; 3]) -> Result<Side> {
        let End3D { array: handle, position: Extent([x, y, z]), memory } = *self;
        let side = if handle == 0 {
            memory.side().from([x, y, z])
        } else {
            let array = valid(memory.address == 0).and(array(handle))?;
            array.side([x.saturating_mul(array.element_size()), y, z], extent)?
        };
        Ok(Side { given: Some([handle, x, y, z, memory.address, memory.pitch, memory.width, memory.height]), ..side })
    }

    /// The bytes of an element, if it is an array.
    fn element_size(&self) -> Result<Option<u64>> {
        (self.array != 0).then(|| array(self.array).map(|array| array.element_size())).transpose()
    }

    fn describe(side: Side, [width, ..]: [u64; 3]) -> End3D {
        if let Some([array, x, y, z, address, pitch, width, height]) = side.given {
            return End3D { array, position: Extent([x, y, z]), memory: Pitched { address, pitch, width, height } };
        }
        let height = side.slice_pitch.checked_div(side.row_pitch).unwrap_or(0);
        let memory = Pitched { address: side.address, pitch: side.row_pitch, width, height };
        End3D { array: 0, position: Extent::default(), memory }
    }
}

/// The extent counts elements if either end is an array.
pub fn transfer_3d(to: &End3D, from: &End3D, Extent([width, height, depth]): Extent, kind: u32) -> Result<Transfer> {
    let (to_element, from_element) = (to.element_size()?, from.element_size()?);
    valid(to_element.zip(from_element).is_none_or(|(to, from)| to == from))?;
    let extent = [width.saturating_mul(to_element.or(from_element).unwrap_or(1)), height, depth];
    Ok(Transfer { to: to.side(extent)?, from: from.side(extent)?, extent, kind })
}

/// `hipMemcpy3DParms`.
#[repr(C)]
pub struct Copy3D {
    from: End3D,
    to: End3D,
    extent: Extent,
    kind: u32,
}

impl Copy3D {
    pub fn transfer(&self) -> Result<Transfer> {
        transfer_3d(&self.to, &self.from, self.extent, self.kind)
    }

    pub fn describe(Transfer { to, from, extent, kind }: Transfer) -> Result<Copy3D> {
        let (from, to, [width, height, depth]) = (End3D::describe(from, extent), End3D::describe(to, extent), extent);
        let width = width / to.element_size()?.or(from.element_size()?).unwrap_or(1);
        Ok(Copy3D { from, to, extent: Extent([width, height, depth]), kind })
    }
}

/// The memory of one end of a driver-style copy.
#[repr(C)]
struct Memory {
    kind: u32,
    host: u64,
    device: u64,
    array: u64,
}

impl Memory {
    /// Where a box of it is. A pitch or a height of 0 is the least that holds the box.
    fn side(&self, corner: [u64; 3], layout: [u64; 2], extent: [u64; 3]) -> Result<Side> {
        if self.kind == MemoryType::Array.code() {
            return valid(self.array != 0).and_then(|()| array(self.array))?.side(corner, extent);
        }
        let [pitch, height] =
            [0, 1].map(|axis| if layout[axis] == 0 { corner[axis].saturating_add(extent[axis]) } else { layout[axis] });
        valid(pitch >= extent[0])?;
        let address = if self.kind == MemoryType::Host.code() { self.host } else { self.device };
        Ok(Side::rows(address, pitch, height).from(corner))
    }
}

/// One end of `hip_Memcpy2D`: x, y, the memory and its pitch.
#[repr(C)]
struct DriverEnd2D(u64, u64, Memory, u64);

/// `hip_Memcpy2D`: from, to, width and height.
#[repr(C)]
struct DriverCopy2D(DriverEnd2D, DriverEnd2D, u64, u64);

fn driver_copy_2d(copy: In<DriverCopy2D>) -> Result<Transfer> {
    let DriverCopy2D(from, to, width, height) = copy.get()?;
    let side = |DriverEnd2D(x, y, memory, pitch)| memory.side([x, y, 0], [pitch, 0], [width, height, 1]);
    Ok(Transfer { to: side(to)?, from: side(from)?, extent: [width, height, 1], kind: DEFAULT })
}

/// One end of `HIP_MEMCPY3D`: x, y, z and a level of detail; the memory; its pitch and height.
#[repr(C)]
struct DriverEnd3D<N>([N; 4], Memory, [N; 2]);

/// `HIP_MEMCPY3D`: from, to and the extent. ROCm 6 widened its numbers.
#[repr(C)]
pub struct DriverCopy3D<N>(DriverEnd3D<N>, DriverEnd3D<N>, [N; 3]);

impl DriverCopy3D<u64> {
    pub fn describe(Transfer { to, from, extent, .. }: Transfer) -> Result<DriverCopy3D<u64>> {
        let end = |side: Side| {
            let is_known = with(|gpu| Ok(gpu.allocation(side.address).is_some_and(|it| !it.is_host())))?;
            let (kind, host, device) =
                if is_known { (MemoryType::Device, 0, side.address) } else { (MemoryType::Host, side.address, 0) };
            let layout = [side.row_pitch, side.slice_pitch.checked_div(side.row_pitch).unwrap_or(0)];
            Result::Ok(DriverEnd3D([0; 4], Memory { kind: kind.code(), host, device, array: 0 }, layout))
        };
        Ok(DriverCopy3D(end(from)?, end(to)?, extent))
    }
}

pub fn driver_copy_3d(copy: In<u8>) -> Result<Transfer> {
    fn read<N: Into<u64>>(copy: In<u8>) -> Result<Transfer> {
        // SAFETY: the caller passes a `HIP_MEMCPY3D`, and `N` is the width that its numbers have in the program's ABI.
        let DriverCopy3D::<N>(from, to, extent) = unsafe { copy.cast() }.get()?;
        let extent = extent.map(N::into);
        let side = |DriverEnd3D::<N>(position, memory, layout)| {
            let [x, y, z, _] = position.map(N::into);
            memory.side([x, y, z], layout.map(N::into), extent)
        };
        Ok(Transfer { to: side(to)?, from: side(from)?, extent, kind: DEFAULT })
    }
    if abi() == 5 { read::<u32>(copy) } else { read::<u64>(copy) }
}

fn rows(to: u64, to_pitch: u64, from: u64, from_pitch: u64, [width, height]: [u64; 2], kind: u32) -> Transfer {
    let (to, from) = (Side::rows(to, to_pitch, height), Side::rows(from, from_pitch, height));
    Transfer { to, from, extent: [width, height, 1], kind }
}

/// The address of `size` bytes at `offset` in a device variable.
fn within(symbol: u64, offset: u64, size: u64) -> Result<u64> {
    let span = with(|gpu| gpu.variable(symbol, current_device()))?;
    if offset.checked_add(size).is_none_or(|end| end > span.size) {
        let reason = format_args!("{size} bytes at offset {offset} don't fit a variable of {}", span.size);
        return Err(Error::InvalidValue.misuse(reason, None));
    }
    Ok(span.address + offset)
}

pub fn to_symbol(symbol: u64, from: u64, size: u64, offset: u64, kind: u32) -> Result<Transfer> {
    require(!matches!(kind, HOST_TO_HOST | DEVICE_TO_HOST), Error::InvalidMemcpyDirection)?;
    Ok(Transfer::linear(within(symbol, offset, size)?, from, size, kind))
}

pub fn from_symbol(to: u64, symbol: u64, size: u64, offset: u64, kind: u32) -> Result<Transfer> {
    require(!matches!(kind, HOST_TO_HOST | HOST_TO_DEVICE), Error::InvalidMemcpyDirection)?;
    Ok(Transfer::linear(to, within(symbol, offset, size)?, size, kind))
}

fn linear(to: u64, from: u64, size: u64) -> Transfer {
    Transfer::linear(to, from, size, DEFAULT)
}

pub fn now(transfer: Transfer) -> Result {
    with(|gpu| {
        gpu.forbid_in_any_capture(Error::StreamCaptureImplicit).and_then(|()| gpu.copy(NULL_STREAM, transfer, true))
    })
}

pub fn later(stream: Handle, transfer: Transfer) -> Result {
    with(|gpu| gpu.copy(stream, transfer, false))
}

exports! {
    fn hipMemcpy | hipMemcpy_spt(to: u64, from: u64, size: u64, kind: u32) {
        now(Transfer::linear(to, from, size, kind))
    }

    fn hipMemcpyAsync | hipMemcpyAsync_spt(to: u64, from: u64, size: u64, kind: u32, stream: Handle) {
        later(stream, Transfer::linear(to, from, size, kind))
    }

    fn hipMemcpyWithStream(to: u64, from: u64, size: u64, kind: u32, stream: Handle) {
        with(|gpu| gpu.copy(stream, Transfer::linear(to, from, size, kind), true))
    }

    fn hipMemcpyHtoD & hipMemcpyDtoH & hipMemcpyDtoD(to: u64, from: u64, size: u64) {
        now(linear(to, from, size))
    }

    fn hipMemcpyHtoDAsync & hipMemcpyDtoHAsync & hipMemcpyDtoDAsync(to: u64, from: u64, size: u64, stream: Handle) {
        later(stream, linear(to, from, size))
    }

    fn hipMemcpyPeer(to: u64, to_device: i32, from: u64, from_device: i32, size: u64) {
        let devices = [device(to_device)?, device(from_device)?];
        with(|gpu| gpu.copy_between(devices, linear(to, from, size)))
    }

    fn hipMemcpyPeerAsync(to: u64, to_device: i32, from: u64, from_device: i32, size: u64, stream: Handle) {
        device(to_device).and(device(from_device)).and_then(|_| later(stream, linear(to, from, size)))
    }

    fn hipMemcpy2D | hipMemcpy2D_spt(
        to: u64,
        to_pitch: u64,
        from: u64,
        from_pitch: u64,
        width: u64,
        height: u64,
        kind: u32,
    ) {
        now(rows(to, to_pitch, from, from_pitch, [width, height], kind))
    }

    fn hipMemcpy2DAsync | hipMemcpy2DAsync_spt(
        to: u64,
        to_pitch: u64,
        from: u64,
        from_pitch: u64,
        width: u64,
        height: u64,
        kind: u32,
        stream: Handle,
    ) {
        later(stream, rows(to, to_pitch, from, from_pitch, [width, height], kind))
    }

    fn hipMemcpyParam2D & hipDrvMemcpy2DUnaligned(copy: In<DriverCopy2D>) {
        now(driver_copy_2d(copy)?)
    }

    fn hipMemcpyParam2DAsync(copy: In<DriverCopy2D>, stream: Handle) {
        later(stream, driver_copy_2d(copy)?)
    }

    fn hipMemcpy3D | hipMemcpy3D_spt(copy: In<Copy3D>) {
        now(copy.get()?.transfer()?)
    }

    fn hipMemcpy3DAsync | hipMemcpy3DAsync_spt(copy: In<Copy3D>, stream: Handle) {
        later(stream, copy.get()?.transfer()?)
    }

    fn hipDrvMemcpy3D(copy: In<u8>) {
        now(driver_copy_3d(copy)?)
    }

    fn hipDrvMemcpy3DAsync(copy: In<u8>, stream: Handle) {
        later(stream, driver_copy_3d(copy)?)
    }

    fn hipGetSymbolAddress(out: Out<u64>, symbol: u64) {
        out.fill(|| within(symbol, 0, 0))
    }

    fn hipGetSymbolSize(out: Out<u64>, symbol: u64) {
        out.fill(|| with(|gpu| Ok(gpu.variable(symbol, current_device())?.size)))
    }

    fn hipMemcpyToSymbol | hipMemcpyToSymbol_spt(symbol: u64, from: u64, size: u64, offset: u64, kind: u32) {
        now(to_symbol(symbol, from, size, offset, kind)?)
    }

    fn hipMemcpyFromSymbol | hipMemcpyFromSymbol_spt(to: u64, symbol: u64, size: u64, offset: u64, kind: u32) {
        now(from_symbol(to, symbol, size, offset, kind)?)
    }

    fn hipMemcpyToSymbolAsync | hipMemcpyToSymbolAsync_spt(
        symbol: u64,
        from: u64,
        size: u64,
        offset: u64,
        kind: u32,
        stream: Handle,
    ) {
        later(stream, to_symbol(symbol, from, size, offset, kind)?)
    }

    fn hipMemcpyFromSymbolAsync | hipMemcpyFromSymbolAsync_spt(
        to: u64,
        symbol: u64,
        size: u64,
        offset: u64,
        kind: u32,
        stream: Handle,
    ) {
        later(stream, from_symbol(to, symbol, size, offset, kind)?)
    }
}
