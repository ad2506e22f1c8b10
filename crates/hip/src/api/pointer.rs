//! Asking what a pointer is.

use super::context::context_of;
use crate::ffi::{In, Opaque, Out};
use crate::runtime::{Allocation, with};
use crate::status::{Error, Result, valid};
use crate::system::abi;

/// `HIP_POINTER_ATTRIBUTE_MEMORY_TYPE`.
const MEMORY_TYPE: u32 = 2;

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

/// Stores one `hipPointer_attribute`. As on ROCm, one that the pointer lacks is an error, and gets a default too.
///
/// # Safety
/// `out` must be null or have room for that attribute's type.
unsafe fn attribute(out: &Out<Opaque>, attribute: u32, allocation: Option<Allocation>, address: u64) -> Result {
    let value = |value: fn(&Allocation) -> u64| allocation.as_ref().map(value);
    let (size, value) = match attribute {
        1 => (8, value(|it| context_of(it.device))),
        MEMORY_TYPE => (4, value(|it| MemoryType::of(it).code().into())),
        3 => (8, allocation.map(|_| address)),
        4 => (8, allocation.filter(|it| it.is_host() || it.is_managed()).map(|_| address)),
        6 => (1, value(|it| it.synchronizes.into())),
        7 => (4, value(|it| it.id)),
        8 => (1, value(|it| it.is_managed().into())),
        9 => (4, value(|it| it.device.into())),
        11 => (8, value(|it| it.span.address)),
        12 => (4, value(|it| it.span.size)),
        13 => (1, value(|_| 1)),
        16 => (4, value(|it| it.flags.into()).or(Some(0))),
        17 => (8, value(|it| it.pool.unwrap_or(0))),
        5 | 10 | 14 | 15 => return Err(Error::NotSupported),
        _ => return Err(Error::InvalidValue),
    };
    // An unknown pointer's device is `hipInvalidDeviceId`.
    let bytes = value.unwrap_or(if attribute == 9 { (-2i64).cast_unsigned() } else { 0 }).to_le_bytes();
    // SAFETY: `size` is that of the attribute's type.
    unsafe { out.cast().set_all(bytes.into_iter().take(size)) }.and(valid(value.is_some()))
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
        let allocation = valid(address != 0).and_then(|()| lookup(address))?;
        if which == MEMORY_TYPE && with(|gpu| Ok(gpu.is_array(address)))? {
            // SAFETY: the caller passes room for a `hipMemoryType`.
            return unsafe { out.cast() }.set(MemoryType::Array.code());
        }
        // SAFETY: the caller passes room for the attribute that it asks for.
        unsafe { attribute(&out, which, allocation, address) }
    }

    fn hipDrvPointerGetAttributes(count: u32, which: In<u32>, outs: In<Out<Opaque>>, address: u64) {
        let allocation = valid(count > 0 && address != 0).and_then(|()| lookup(address))?;
        // SAFETY: the caller passes `count` attributes, and as many pointers, each with room for its attribute.
        unsafe {
            for (which, out) in which.list(count as usize)?.into_iter().zip(outs.list(count as usize)?) {
                // This call succeeds with defaults where the other fails.
                let _ = attribute(&out, which, allocation, address);
            }
        }
        Ok(())
    }

    fn hipHostGetDevicePointer(out: Out<u64>, address: u64, flags: u32) {
        valid(flags == 0 && lookup(address)?.is_some()).and_then(|()| out.set(address))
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

    /// Only `HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS` can be set.
    fn hipPointerSetAttribute(value: In<u8>, which: u32, address: u64) {
        let synchronizes = valid(which == 6 && address != 0).and(value.get())? != 0;
        with(|gpu| {
            gpu.allocation_mut(address).map(|it| it.synchronizes = synchronizes).ok_or(Error::InvalidDevicePointer)
        })
    }
}
