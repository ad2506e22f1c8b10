//! Managed memory. Host and devices share the same pages, so advice and prefetching are only remembered.

use super::memory::allocate;
use super::pool::Location;
use crate::ffi::{In, Opaque, Out};
use crate::runtime::{Gpu, Handle, MemoryKind, Work, with};
use crate::status::{Error, Result, require, valid};

/// `hipCpuDeviceId`.
const HOST: i32 = -1;
/// `hipInvalidDeviceId`.
const NOWHERE: i32 = -2;

/// Whether a range of one allocation is device memory, which takes no advice.
fn is_on_device(gpu: &Gpu, address: u64, size: u64) -> Result<bool> {
    gpu.allocation_with(address, size).map(|allocation| !allocation.is_managed() && !allocation.is_host())
}

/// The host's or a device's bit among those that access a range.
fn access_bit(gpu: &Gpu, ordinal: i32) -> Result<u64> {
    Ok(if ordinal == HOST { 1 } else { 2 << gpu.device(ordinal)? })
}

/// Stores one `hipMemRangeAttribute`.
///
/// # Safety
/// `out` must be null or have room for `capacity` bytes.
unsafe fn attribute(out: &Out<Opaque>, capacity: usize, attribute: u32, address: u64, size: u64) -> Result {
    let (advice, is_on_device) = with(|gpu| Ok((gpu.advice(address, size)?, is_on_device(gpu, address, size)?)))?;
    let values = match attribute {
        100 => vec![(advice.coarse || is_on_device).into()],
        _ if is_on_device => return Err(Error::InvalidValue),
        1 => vec![advice.read_mostly.into()],
        2 => vec![advice.preferred.unwrap_or(NOWHERE)],
        3 => (0..64).filter(|bit| advice.accessed_by >> bit & 1 != 0).map(|bit| bit + HOST).collect(),
        4 => vec![advice.prefetched.unwrap_or(NOWHERE)],
        _ => return Err(Error::InvalidValue),
    };
    valid(!out.is_null() && (capacity == 4 || attribute == 3 && capacity > 0 && capacity.is_multiple_of(4)))?;
    // SAFETY: each value takes 4 bytes.
    unsafe { out.cast().set_all(values.into_iter().chain(std::iter::repeat(NOWHERE)).take(capacity / 4)) }
}

fn prefetch(address: u64, size: u64, ordinal: i32, stream: Handle) -> Result {
    with(|gpu| {
        valid(address != 0 && size != 0).and(access_bit(gpu, ordinal))?;
        if gpu.allocation(address).is_some() {
            gpu.advise(address, size, |advice| advice.prefetched = Some(ordinal))?;
        } else {
            // Ordinary memory is on the host already, and a device could take it only with XNACK.
            require(ordinal == HOST, Error::NotSupported)?;
        }
        gpu.submit(stream, Work::Empty)
    })
}

fn advise(address: u64, size: u64, which: u32, ordinal: i32) -> Result {
    with(|gpu| {
        valid(matches!(which, 1..=6 | 100 | 101) && !is_on_device(gpu, address, size)?)?;
        let bit = if matches!(which, 3 | 5 | 6) { access_bit(gpu, ordinal)? } else { 0 };
        gpu.advise(address, size, |advice| match which {
            1 | 2 => advice.read_mostly = which == 1,
            3 | 4 => advice.preferred = (which == 3).then_some(ordinal),
            5 => advice.accessed_by |= bit,
            6 => advice.accessed_by &= !bit,
            _ => advice.coarse = which == 100,
        })
    })
}

/// The kinds of location after a device are the host and its NUMA nodes.
fn ordinal_of(location: Location) -> Result<i32> {
    match location.kind {
        1 => Ok(location.ordinal),
        2..=4 => Ok(HOST),
        _ => Err(Error::InvalidValue),
    }
}

exports! {
    fn hipMallocManaged(out: Out<u64>, size: u64, flags: u32) {
        valid(size > 0 && matches!(flags, 1 | 2)).and_then(|()| allocate(&out, size, MemoryKind::Managed, flags))
    }

    fn hipMemPrefetchAsync(address: u64, size: u64, ordinal: i32, stream: Handle) {
        prefetch(address, size, ordinal, stream)
    }

    fn hipMemPrefetchAsync_v2(address: u64, size: u64, location: Location, flags: u32, stream: Handle) {
        valid(flags == 0).and_then(|()| prefetch(address, size, ordinal_of(location)?, stream))
    }

    fn hipMemAdvise(address: u64, size: u64, which: u32, ordinal: i32) {
        advise(address, size, which, ordinal)
    }

    fn hipMemAdvise_v2(address: u64, size: u64, which: u32, location: Location) {
        advise(address, size, which, ordinal_of(location)?)
    }

    /// Each location holds from the range whose index it is given up to the next location's. To discard a range first
    /// makes its bytes indeterminate, and here they stay as they were.
    fn hipMemPrefetchBatchAsync & hipMemDiscardAndPrefetchBatchAsync & hipDrvMemDiscardAndPrefetchBatchAsync(
        addresses: In<u64>, sizes: In<u64>, count: usize, locations: In<Location>, starts: In<usize>,
        location_count: usize, flags: u64, stream: Handle,
    ) {
        valid(flags == 0 && (1..=count).contains(&location_count))?;
        // SAFETY: the caller passes two lists of `count`, and two of `location_count`.
        let (addresses, sizes, locations, starts) = unsafe {
            (addresses.list(count)?, sizes.list(count)?, locations.list(location_count)?, starts.list(location_count)?)
        };
        valid(starts[0] == 0 && starts.is_sorted_by(|one, next| one < next) && starts[location_count - 1] < count)?;
        (0..count).try_for_each(|index| {
            let location = locations[starts.partition_point(|&start| start <= index) - 1];
            prefetch(addresses[index], sizes[index], ordinal_of(location)?, stream)
        })
    }

    /// The bytes become indeterminate, and here they stay as they were.
    fn hipMemDiscardBatchAsync & hipDrvMemDiscardBatchAsync(
        addresses: In<u64>, sizes: In<u64>, count: usize, flags: u64, stream: Handle,
    ) {
        valid(flags == 0 && count > 0)?;
        // SAFETY: the caller passes two lists of `count`.
        let ranges = unsafe { addresses.list(count)?.into_iter().zip(sizes.list(count)?) };
        with(|gpu| {
            for (address, size) in ranges {
                let allocation = gpu.allocation(address);
                valid(allocation.is_some_and(|it| it.is_managed() && size > 0 && it.holds(address, size)))?;
            }
            gpu.submit(stream, Work::Empty)
        })
    }

    fn hipMemRangeGetAttribute(out: Out<Opaque>, capacity: usize, which: u32, address: u64, size: u64) {
        // SAFETY: the caller passes a buffer of `capacity` bytes.
        unsafe { attribute(&out, capacity, which, address, size) }
    }

    fn hipMemRangeGetAttributes(
        outs: In<Out<Opaque>>,
        capacities: In<usize>,
        which: In<u32>,
        count: usize,
        address: u64,
        size: u64,
    ) {
        valid(count > 0)?;
        // SAFETY: the caller passes three arrays of `count`, and each of `outs` is a buffer of its capacity.
        (0..count).try_for_each(|at| unsafe { attribute(&outs.at(at)?, capacities.at(at)?, which.at(at)?, address, size) })
    }

    fn hipStreamAttachMemAsync(stream: Handle, address: u64, size: u64, flags: u32) {
        /// `hipMemAttachSingle`.
        const SINGLE: u32 = 4;
        valid(matches!(flags, 1 | 2 | SINGLE))?;
        with(|gpu| {
            let (is_null, whole) = (gpu.stream(stream)?.is_legacy(), gpu.allocation_with(address, 1)?.span.size);
            valid([0, whole].contains(&size) && !(is_null && flags == SINGLE))
        })
    }
}
