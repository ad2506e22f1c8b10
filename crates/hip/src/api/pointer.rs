//! Asking what a pointer is.

use super::context::context_of;
use crate::ffi::{In, Opaque, Out};
use crate::runtime::{Allocation, with};
use crate::status::{Error, Result, valid};
use crate::system::abi;

/// `hipPointerAttribute_t`.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    device: i32,
    device_pointer: u64,
    host_pointer: u64,
    managed: i32,
    flags: u32,
}

/// `hipMemoryType`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryType {
    Host = 1,
    Device = 2,
    Managed = 3,
    Array = 10,
}

impl MemoryType {
    fn of(allocation: &Allocation) -> MemoryType {
        match allocation {
            _ if allocation.is_managed() => MemoryType::Managed,
            _ if allocation.is_host() => MemoryType::Host,
            _ => MemoryType::Device,
        }
    }

    /// ROCm 6 numbered them anew.
    pub fn code(self) -> u32 {
        match (abi(), self) {
            (5, MemoryType::Host | MemoryType::Managed) => 0,
            (5, MemoryType::Device) => 1,
            (5, MemoryType::Array) => 2,
            _ => self as u32,
        }
    }
}

fn lookup(address: u64) -> Result<Option<Allocation>> {
    with(|gpu| Ok(gpu.allocation(address).copied()))
}

fn host_visible(address: u64) -> Result<Allocation> {
    lookup(address)?.filter(|allocation| allocation.is_host() || allocation.is_managed()).ok_or(Error::InvalidValue)
}

/// Stores one `hipPointer_attribute`.
fn attribute(out: &Out<Opaque>, attribute: u32, address: u64) -> Result {
    let allocation = lookup(address)?.ok_or(Error::InvalidValue)?;
    let (word, wide) = (out.typed::<u32>(), out.typed::<u64>());
    match attribute {
        1 => wide.set(context_of(allocation.device)),
        2 => word.set(MemoryType::of(&allocation).code()),
        3 => wide.set(address),
        4 => host_visible(address).and_then(|_| wide.set(address)),
        7 => word.set(allocation.id as u32),
        8 => out.typed().set(allocation.is_managed()),
        9 => word.set(allocation.device),
        11 => wide.set(allocation.span.address),
        12 => word.set(allocation.span.size as u32),
        13 => out.typed().set(true),
        16 => word.set(allocation.flags),
        17 => wide.set(allocation.pool.unwrap_or(0)),
        5 | 6 | 10 | 14 | 15 => Err(Error::NotSupported),
        _ => Err(Error::InvalidValue),
    }
}

exports! {
    fn hipPointerGetAttributes(out: Out<Attributes>, address: u64) {
        let Some(allocation) = lookup(address)? else {
            // Since ROCm 6 ordinary memory has the type "unregistered", and the device `hipInvalidDeviceId`.
            return out.set(Attributes { device: -2, ..Attributes::default() }).and(valid(abi() > 5 && address != 0));
        };
        out.set(Attributes {
            kind: MemoryType::of(&allocation).code(),
            device: allocation.device as i32,
            device_pointer: address,
            host_pointer: host_visible(address).map_or(0, |_| address),
            managed: allocation.is_managed().into(),
            flags: allocation.flags,
        })
    }

    fn hipPointerGetAttribute(out: Out<Opaque>, which: u32, address: u64) {
        attribute(&out, which, address)
    }

    fn hipDrvPointerGetAttributes(count: u32, which: In<u32>, outs: In<Out<Opaque>>, address: u64) {
        valid(count > 0)?;
        (0..count as usize).try_for_each(|index| attribute(&outs.at(index)?, which.at(index)?, address))
    }

    fn hipHostGetDevicePointer(out: Out<u64>, address: u64, flags: u32) {
        valid(flags == 0).and(host_visible(address)).and_then(|_| out.set(address))
    }

    fn hipHostGetFlags(out: Out<u32>, address: u64) {
        out.set(host_visible(address)?.flags)
    }

    fn hipMemPtrGetInfo(address: u64, out: Out<u64>) {
        out.set(lookup(address)?.ok_or(Error::InvalidValue)?.span.size)
    }

    fn hipMemGetAddressRange(base: Out<u64>, size: Out<u64>, address: u64) {
        let span = lookup(address)?.ok_or(Error::NotFound)?.span;
        base.offer(span.address);
        size.offer(span.size);
        Ok(())
    }
}
