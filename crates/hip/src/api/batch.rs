//! Many copies in one call, and boxes that go from device to device.

use super::array::array;
use super::copy::{DEFAULT, End3D, Extent, later, transfer_3d};
use super::device::device;
use crate::ffi::{In, Out};
use crate::runtime::{Handle, Side, Transfer, with};
use crate::status::{Error, Result, valid};

/// `hipMemcpy3DPeerParms`.
#[repr(C)]
struct PeerCopy {
    from: End3D,
    from_device: i32,
    to: End3D,
    to_device: i32,
    extent: Extent,
}

impl PeerCopy {
    fn transfer(&self) -> Result<([u32; 2], Transfer)> {
        let devices = [device(self.to_device)?, device(self.from_device)?];
        Ok((devices, transfer_3d(&self.to, &self.from, self.extent, DEFAULT)?))
    }
}

/// `hipMemcpy3DOperand`: memory with its elements a row and rows a slice, or an array with a corner.
#[repr(C)]
struct Operand {
    kind: u32,
    memory: u64,
    numbers: [u64; 3],
}

const POINTER: u32 = 1;
const ARRAY: u32 = 2;

/// `hipMemcpy3DBatchOp`.
#[repr(C)]
struct BoxCopy {
    from: Operand,
    to: Operand,
    extent: Extent,
    access_order: u32,
    flags: u32,
}

impl BoxCopy {
    fn transfer(&self) -> Result<Transfer> {
        valid(matches!(self.access_order, 1..=3))?;
        let in_array = [&self.to, &self.from].into_iter().find(|operand| operand.kind == ARRAY);
        let element = in_array.map_or(Ok(1), |operand| array(operand.memory).map(|array| array.element_size()))?;
        let Extent([width, height, depth]) = self.extent;
        let extent = [width.saturating_mul(element), height, depth];
        let side = |&Operand { kind, memory, numbers: [x, y, z] }: &Operand| match kind {
            POINTER => {
                let or_tight = |given, tight| if given == 0 { tight } else { given };
                Ok(Side::rows(memory, or_tight(x, width).saturating_mul(element), or_tight(y, height)))
            }
            ARRAY => array(memory)?.side([x.saturating_mul(element), y, z], extent),
            _ => Err(Error::InvalidValue),
        };
        Ok(Transfer { to: side(&self.to)?, from: side(&self.from)?, extent, kind: DEFAULT })
    }
}

/// Gives a stream `count` copies, and says which one failed.
fn copy_all(stream: Handle, count: usize, failed: &Out<usize>, copy: impl Fn(usize) -> Result<Transfer>) -> Result {
    failed.offer(usize::MAX);
    valid(count > 0)?;
    (0..count).try_for_each(|index| copy(index).and_then(|it| later(stream, it)).inspect_err(|_| failed.offer(index)))
}

exports! {
    fn hipMemcpy3DPeer(copy: In<PeerCopy>) {
        let (devices, transfer) = copy.get()?.transfer()?;
        with(|gpu| gpu.copy_between(devices, transfer))
    }

    fn hipMemcpy3DPeerAsync(copy: In<PeerCopy>, stream: Handle) {
        later(stream, copy.get()?.transfer()?.1)
    }

    /// The attributes say how late a source may be read. Ordinary memory is read during the call, which all allow.
    fn hipMemcpyBatchAsync(
        to: In<u64>, from: In<u64>, sizes: In<u64>, count: usize, _attributes: u64, _starts: u64,
        attribute_count: usize, failed: Out<usize>, stream: Handle,
    ) {
        valid(attribute_count <= count)?;
        // SAFETY: the caller passes three lists of `count`.
        copy_all(stream, count, &failed, |at| unsafe {
            Ok(Transfer::linear(to.at(at)?, from.at(at)?, sizes.at(at)?, DEFAULT))
        })
    }

    fn hipMemcpy3DBatchAsync(count: usize, copies: In<BoxCopy>, failed: Out<usize>, flags: u64, stream: Handle) {
        valid(flags == 0)?;
        // SAFETY: the caller passes `count` copies.
        copy_all(stream, count, &failed, |at| unsafe { copies.at(at) }?.transfer())
    }
}
