use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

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
    /// What device `malloc` carves its blocks from, when nothing checks them.
    Heap,
    /// From device `malloc` or `new`. The calls that made it and freed it are a wave's.
    Block,
    /// The runtime's own: kernel arguments and the buffers of the device library.
    Runtime,
    /// A block of the host's heap, which a finding is about. The GPU has none of this kind.
    Ordinary,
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
    /// What it holds, if a layer of lanedb's allocated it in the program's place, such as "the tensor x".
    pub label: Mutex<Option<String>>,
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

    pub(crate) fn label(&self) -> Option<String> {
        crate::lock(&self.label).clone()
    }

    /// Names it by its label, or by the line that made it, or else by its kind and address.
    pub(crate) fn name(&self, origins: &dyn Origins) -> String {
        if let Some(label) = self.label() {
            return format!("the {} of {label}", Bytes(self.size));
        }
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
pub trait Origins {
    /// The `file:line` of the call with these return addresses.
    fn line_of(&self, callers: &[u64]) -> Option<String>;
}

/// Knows no source line.
pub struct Nowhere;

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
            MemoryKind::Block => "from device malloc",
            MemoryKind::Ordinary => "of the host's heap",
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

/// A `__device__` or `__constant__` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its address in global memory.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
}

/// A loaded code object's data.
#[derive(Clone, Debug)]
pub struct Module {
    /// The memory that it is loaded in.
    pub allocation: Arc<Allocation>,
    /// Its code.
    pub code: lanedb_target::Module,
    /// Its variables, by their mangled names.
    pub variables: Vec<(String, Variable)>,
    /// Where the part of it starts in which every byte that is in use belongs to a named variable.
    pub data: Option<u64>,
}
