//! What is wrong with a bad address, and the words for that.

use std::fmt;
use std::sync::Arc;

use super::{Allocation, Bytes, Freed, Origins, Variable};

/// What is wrong with an address.
#[derive(Clone, Debug)]
pub enum Misuse {
    /// It is null, or a small offset from null.
    Null,
    /// It starts before, or ends after, this allocation.
    Outside(Arc<Allocation>),
    /// It is in no `__device__` variable, and this is the nearest, with its name.
    OutsideVariable(String, Variable),
    /// It is in memory that was freed.
    Freed(Freed),
    /// It is in the read-only part of this allocation, and is written.
    ReadOnly(Arc<Allocation>),
    /// It is in this allocation, which the kernel's device has been given no access to.
    OtherDevice(Arc<Allocation>),
    /// It is in the program's ordinary memory.
    HostMemory,
    /// It is near nothing.
    Wild,
    /// It is beyond the 48 bits that addresses have.
    NotCanonical,
    /// It is outside the group's shared memory, of this size.
    OutsideShared(u64),
    /// It is outside the lane's private memory, of this size.
    OutsidePrivate(u64),
}

impl Misuse {
    /// Words that follow "the address is", for an access of `size` bytes at `address`.
    pub fn describe(&self, address: u64, size: u64, origins: &dyn Origins) -> String {
        // Shared and private addresses are 32 bits wide and wrap, so a large one is a negative index.
        let narrow = || i128::from(address as i32);
        match self {
            Misuse::Null if address == 0 => "a null pointer".into(),
            Misuse::Null => format!("{} past a null pointer", Bytes(address)),
            Misuse::Outside(near) => {
                outside(i128::from(address) - i128::from(near.address), size, near.size, &near.name(origins))
            }
            Misuse::OutsideVariable(name, near) => {
                let what = format!("the {} of {}", Bytes(near.size), name.escape_debug());
                outside(i128::from(address) - i128::from(near.address), size, near.size, &what)
            }
            Misuse::Freed(Freed { allocation, callers }) => {
                let (offset, name) = (Bytes(address.saturating_sub(allocation.address)), allocation.name(origins));
                let line = origins.line_of(callers).map(|line| format!(" at {line}")).unwrap_or_default();
                format!("{offset} into {name}, which were freed{line}")
            }
            Misuse::ReadOnly(allocation) => format!("in the read-only part of {allocation}"),
            Misuse::OtherDevice(allocation) => format!(
                "{} into {}, which are another device's: set that device, copy them, or enable peer access",
                Bytes(address - allocation.address),
                allocation.name(origins)
            ),
            Misuse::HostMemory => "ordinary host memory, which a kernel can't reach: \
                 use hipMalloc, hipHostMalloc, hipMallocManaged or hipHostRegister"
                .into(),
            Misuse::Wild => "not in or near any allocation".into(),
            Misuse::NotCanonical => "outside the range of virtual addresses".into(),
            &Misuse::OutsideShared(limit) => {
                outside(narrow(), size, limit, &format!("the group's {} of shared memory", Bytes(limit)))
            }
            &Misuse::OutsidePrivate(limit) => {
                let place = outside(narrow(), size, limit, &format!("the lane's {} of private memory", Bytes(limit)));
                format!("{place}: a bad index into a local array, or a stack overflow")
            }
        }
    }
}

fn outside(offset: i128, size: u64, limit: u64, what: &dyn fmt::Display) -> String {
    match u64::try_from(offset) {
        Err(_) => format!("{} before {what}", Bytes(offset.unsigned_abs() as u64)),
        Ok(offset) if offset >= limit => format!("{} past {what}", Bytes(offset - limit)),
        Ok(offset) => {
            format!("in {what}, but the access ends {} past them", Bytes(size.saturating_sub(limit - offset)))
        }
    }
}
