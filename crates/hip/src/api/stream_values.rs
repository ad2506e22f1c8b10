//! Stream operations that write a value in memory, or wait for one.

use std::sync::Arc;

use lanedb_wire::{Comparison, ValueWait};

use crate::ffi::In;
use crate::runtime::{Batch, Handle, Work, with};
use crate::status::{Error, Result, valid};

const LARGEST_BATCH: u32 = 256;

/// `hipStreamBatchMemOpParams`, as words: the operation, an address, a value and flags.
type Parameters = [u64; 6];

/// `hipBatchMemOpNodeParams`. What `list` is depends on the way that it goes.
#[repr(C)]
pub struct BatchParameters<List> {
    context: u64,
    count: u32,
    list: List,
    flags: u32,
}

impl BatchParameters<In<Parameters>> {
    pub fn work(self) -> Result<Work> {
        valid((1..=LARGEST_BATCH).contains(&self.count) && self.flags == 0)?;
        // SAFETY: the caller passes `count` operations.
        let parameters = unsafe { self.list.list(self.count as usize) }?;
        let step = |&[operation, address, value, flags, ..]: &Parameters| match operation as u32 {
            1 => wait(address, 4, value, flags as u32, u64::MAX),
            2 => write(address, 4, value, flags as u32),
            4 => wait(address, 8, value, flags as u32, u64::MAX),
            5 => write(address, 8, value, flags as u32),
            _ => Err(Error::InvalidValue),
        };
        let steps = parameters.iter().map(step).collect::<Result<_>>()?;
        Ok(Work::Batch(Arc::new(Batch { steps, context: self.context, parameters })))
    }
}

/// The list lasts as long as the batch.
pub fn describe(batch: &Batch) -> BatchParameters<*const Parameters> {
    BatchParameters {
        context: batch.context,
        count: batch.steps.len() as u32,
        list: batch.parameters.as_ptr(),
        flags: 0,
    }
}

fn write(address: u64, width: usize, value: u64, flags: u32) -> Result<Work> {
    valid(flags == 0).map(|()| Work::Write(address, value.to_le_bytes()[..width].to_vec()))
}

fn wait(address: u64, width: u8, value: u64, flags: u32, mask: u64) -> Result<Work> {
    let comparisons = [Comparison::AtLeast, Comparison::Equal, Comparison::And, Comparison::Nor];
    let comparison = *comparisons.get(flags as usize).ok_or(Error::InvalidValue)?;
    Ok(Work::WaitValue(ValueWait { address, width, value, mask, comparison }))
}

fn submit(stream: Handle, work: Work) -> Result {
    with(|gpu| gpu.submit(stream, work))
}

exports! {
    fn hipStreamWriteValue32(stream: Handle, address: u64, value: u32, flags: u32) {
        submit(stream, write(address, 4, value.into(), flags)?)
    }

    fn hipStreamWriteValue64(stream: Handle, address: u64, value: u64, flags: u32) {
        submit(stream, write(address, 8, value, flags)?)
    }

    fn hipStreamWaitValue32(stream: Handle, address: u64, value: u32, flags: u32, mask: u32) {
        submit(stream, wait(address, 4, value.into(), flags, mask.into())?)
    }

    fn hipStreamWaitValue64(stream: Handle, address: u64, value: u64, flags: u32, mask: u64) {
        submit(stream, wait(address, 8, value, flags, mask)?)
    }

    fn hipStreamBatchMemOp(stream: Handle, count: u32, list: In<Parameters>, flags: u32) {
        submit(stream, BatchParameters { context: 0, count, list, flags }.work()?)
    }
}
