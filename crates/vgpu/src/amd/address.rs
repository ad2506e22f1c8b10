//! The windows onto shared and private memory among generic addresses.

use lanedb_amdgcn::{LOCAL_APERTURE, PRIVATE_APERTURE, resolve_generic};
use lanedb_machine::{Address, Space};
use lanedb_target::{Error, Result};

/// The address with the windows onto shared and private memory resolved. Debug information often calls a pointer
/// global that isn't, and no global address is in those windows.
#[inline]
pub(crate) fn resolve(address: Address) -> Address {
    match address.space {
        Space::Global | Space::Generic => resolve_generic(address.offset),
        _ => address,
    }
}

/// The generic pointer to `address`.
pub(crate) fn generic_pointer(address: Address) -> Result<u64> {
    match address.space {
        Space::Global | Space::Generic => Ok(address.offset),
        Space::Local => Ok(LOCAL_APERTURE | address.offset & 0xffff_ffff),
        Space::PrivateLane => Ok(PRIVATE_APERTURE | address.offset & 0xffff_ffff),
        Space::PrivateWave | Space::Parameter => Err(Error::Refused(format!("No pointer can hold {address}."))),
    }
}

/// A negative index into shared or private memory takes a generic pointer out of its window. This gives the address
/// that was meant, with the wrap-around that a 32-bit one would have.
pub(crate) fn intended_address(address: Address) -> Address {
    const NEAR: u64 = 1 << 31;
    let windows = [(LOCAL_APERTURE, Space::Local), (PRIVATE_APERTURE, Space::PrivateLane)];
    let below = windows.into_iter().find(|&(start, _)| (start - NEAR..start).contains(&address.offset));
    below.map_or(address, |(_, space)| Address::new(space, address.offset & u64::from(u32::MAX)))
}
