use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::Variable;

/// What a range of global memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// From `hipMalloc`. The host can't touch it.
    Device,
    /// From `hipHostMalloc`: shared with the host.
    Pinned,
    /// From `hipMallocManaged`: shared with the host.
    Managed,
    /// The program's own memory, given to `hipHostRegister`.
    Registered,
    /// A loaded code object, with its variables.
    Module,
    /// What device `malloc` carves its blocks from.
    Heap,
    /// The runtime's own: kernel arguments and the buffers of the device library.
    Runtime,
}

impl MemoryKind {
    /// Whether the host can read and write it with ordinary instructions.
    pub fn is_host_visible(self) -> bool {
        matches!(self, MemoryKind::Pinned | MemoryKind::Managed | MemoryKind::Registered)
    }
}

/// A range of global memory that kernels may use.
#[derive(Debug)]
pub struct Allocation {
    /// Its number, from 1, in the order of allocation.
    pub id: u64,
    /// Its first byte.
    pub address: u64,
    /// Its size as it was asked for.
    pub size: u64,
    /// What it is for.
    pub kind: MemoryKind,
    /// The device that it was allocated on, from 0.
    pub agent: u32,
    /// The host's return addresses at the call that made it, innermost first.
    pub callers: Vec<u64>,
    /// How many of its first bytes kernels may not write: a module's code and constants.
    pub read_only: u64,
}

impl Allocation {
    /// Its addresses.
    pub fn range(&self) -> Range<u64> {
        self.address..self.end()
    }

    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.address + self.size
    }

    /// Names it by the line that made it, or else by its kind and address.
    pub(crate) fn name(&self, origins: &dyn Origins) -> String {
        let verb = if self.kind == MemoryKind::Registered { "registered" } else { "allocated" };
        let by_line = |line| format!("the {} {verb} at {line}", Bytes(self.size));
        origins.line_of(&self.callers).map_or_else(|| self.to_string(), by_line)
    }

    /// Whether all of the `size` bytes at `address` are in it.
    pub fn holds(&self, address: u64, size: u64) -> bool {
        address
            .checked_sub(self.address)
            .and_then(|offset| self.size.checked_sub(offset))
            .is_some_and(|left| size <= left)
    }
}

/// Finds the source lines of the host's calls.
pub(crate) trait Origins {
    /// The `file:line` of the call with these return addresses.
    fn line_of(&self, callers: &[u64]) -> Option<String>;
}

/// Knows no source line.
pub(crate) struct Nowhere;

impl Origins for Nowhere {
    fn line_of(&self, _callers: &[u64]) -> Option<String> {
        None
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            MemoryKind::Device => "of device memory",
            MemoryKind::Pinned => "of pinned host memory",
            MemoryKind::Managed => "of managed memory",
            MemoryKind::Registered => "of registered host memory",
            MemoryKind::Module => "of a code object and its variables",
            MemoryKind::Heap => "of the device's heap",
            MemoryKind::Runtime => "of the runtime's own memory",
        };
        write!(f, "the {} {what} at {:#x}", Bytes(self.size), self.address)
    }
}

/// An allocation that was freed, remembered to explain later uses.
#[derive(Clone, Debug)]
pub struct Freed {
    /// What it was.
    pub allocation: Arc<Allocation>,
    /// The host's return addresses at the call that freed it, innermost first.
    pub callers: Vec<u64>,
}

/// A count of bytes, shown as `1 byte` or `4,000 bytes`.
#[derive(Clone, Copy, Debug)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self.0.to_string();
        for (index, digit) in digits.chars().enumerate() {
            let comma = index > 0 && (digits.len() - index).is_multiple_of(3);
            write!(f, "{}{digit}", if comma { "," } else { "" })?;
        }
        f.write_str(if self.0 == 1 { " byte" } else { " bytes" })
    }
}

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
    pub(crate) fn describe(&self, address: u64, size: u64, origins: &dyn Origins) -> String {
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
