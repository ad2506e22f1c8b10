//! Virtual memory management: addresses that are reserved, memory with no address, and mappings of one to the other.

use std::collections::BTreeMap;
use std::os::fd::RawFd;

use lanedb_wire::{Call, Mapping, Span};

use super::table::{Handle, Object, Table};
use super::{Gpu, MemoryKind};
use crate::status::{Error, Result, require, valid};
use crate::system::{Backing, call_site};

/// What sizes and addresses must be multiples of.
pub const GRANULARITY: u64 = 4096;
/// `hipMemAccessFlagsProtReadWrite`.
const READ_WRITE: u32 = 3;

#[derive(Default)]
pub struct VirtualMemory {
    /// The size of each reservation, by its address.
    reserved: BTreeMap<u64, u64>,
    physical: Table<Physical>,
    mapped: BTreeMap<u64, Mapped>,
}

/// What a `hipMemGenericAllocationHandle_t` names.
pub struct Physical {
    pub device: u32,
    /// The `hipMemAllocationHandleType` that it may be exported as.
    pub handle_types: u32,
    file: Backing,
    size: u64,
    /// An allocation as large, which is never touched. It counts the memory as used, and as a leak if it stays.
    account: Option<u64>,
    /// The program's references and the mappings.
    holders: u32,
    /// Whether nothing can have written it yet.
    is_fresh: bool,
}

impl Object for Physical {
    const NAME: Option<&str> = Some("allocation handle");
}

struct Mapped {
    size: u64,
    physical: Handle,
    /// The `hipMemAccessFlags` of the devices that were given any. The GPU knows the mapping while one isn't 0.
    access: BTreeMap<u32, u32>,
}

impl Mapped {
    /// Devices share their memory, so each gets the most access that any was given.
    fn flags(&self) -> u32 {
        self.access.values().copied().max().unwrap_or(0)
    }
}

impl Gpu {
    pub fn reserve_addresses(&mut self, size: u64, alignment: u64, hint: u64) -> Result<u64> {
        let is_aligned = size.is_multiple_of(GRANULARITY) && (alignment == 0 || alignment.is_power_of_two());
        require(size > 0 && is_aligned, Error::OutOfMemory)?;
        let address = self.connection.ask(Call::Reserve { size, alignment, hint })?;
        self.virtual_memory.reserved.insert(address, size);
        Ok(address)
    }

    pub fn free_addresses(&mut self, Span { address, size }: Span) -> Result {
        valid(self.virtual_memory.reserved.get(&address) == Some(&size))?;
        if self.virtual_memory.mapped.range(address..address + size).next().is_some() {
            return Err(Error::InvalidValue.misuse("memory is still mapped at its addresses", None));
        }
        self.virtual_memory.reserved.remove(&address);
        self.connection.call(Call::Unreserve { address }).map(drop)
    }

    pub fn create_physical(&mut self, size: u64, device: u32, handle_types: u32) -> Result<Handle> {
        valid(size > 0 && size.is_multiple_of(GRANULARITY))?;
        let file = Backing::new(c"lanedb-physical", size).map_err(|_| Error::OutOfMemory)?;
        let account =
            Some(self.connection.ask(Call::Allocate { size, device: self.physical(device), site: call_site() })?);
        let physical = Physical { device, handle_types, file, size, account, holders: 1, is_fresh: true };
        Ok(self.virtual_memory.physical.add(physical))
    }

    pub fn physical_memory(&self, handle: Handle) -> Result<&Physical> {
        self.virtual_memory.physical.get(handle)
    }

    pub fn export_physical(&mut self, handle: Handle) -> Result<RawFd> {
        self.expose(handle)?;
        self.physical_memory(handle)?.file.export().map_err(|_| Error::OperatingSystem)
    }

    pub fn import_physical(&mut self, descriptor: RawFd, device: u32, handle_types: u32) -> Result<Handle> {
        let file = Backing::import(descriptor).map_err(|_| Error::InvalidValue)?;
        let size = file.size().map_err(|_| Error::InvalidValue)?;
        let physical = Physical { device, handle_types, file, size, account: None, holders: 1, is_fresh: false };
        Ok(self.virtual_memory.physical.add(physical))
    }

    /// Tells the GPU that the memory may change by other ways than the mappings that it knows.
    fn expose(&mut self, handle: Handle) -> Result {
        self.virtual_memory.physical.get_mut(handle)?.is_fresh = false;
        let mut known = self.virtual_memory.mapped.iter().filter(|(_, it)| it.physical == handle && it.flags() != 0);
        known.try_for_each(|(&address, _)| {
            self.connection.lend(&self.physical_memory(handle)?.file)?;
            self.connection.call(Call::Export { address }).map(drop)
        })
    }

    /// Takes another reference to the memory that is mapped at `address`.
    pub fn retain_physical(&mut self, address: u64) -> Result<Handle> {
        let handle = self.mapping_at(address)?.physical;
        self.virtual_memory.physical.get_mut(handle)?.holders += 1;
        Ok(handle)
    }

    pub fn release_physical(&mut self, handle: Handle) -> Result {
        let mappings = self.virtual_memory.mapped.values().filter(|mapped| mapped.physical == handle).count();
        if self.physical_memory(handle)?.holders as usize == mappings {
            return Err(Error::InvalidValue.misuse("the allocation handle was released already", None));
        }
        self.let_go(handle)
    }

    fn let_go(&mut self, handle: Handle) -> Result {
        let physical = self.virtual_memory.physical.get_mut(handle)?;
        physical.holders -= 1;
        if physical.holders == 0
            && let Some(address) = self.virtual_memory.physical.remove(handle)?.account
        {
            self.connection.call(Call::Free { address, site: Vec::new() })?;
        }
        Ok(())
    }

    /// Maps memory, which nothing may access yet.
    pub fn map_physical(&mut self, span: Span, handle: Handle) -> Result {
        let Span { address, size } = span;
        let end = address.checked_add(size).ok_or(Error::InvalidValue)?;
        valid(size > 0 && (address | size).is_multiple_of(GRANULARITY) && size <= self.physical_memory(handle)?.size)?;
        let memory = &mut self.virtual_memory;
        let reserved = memory
            .reserved
            .range(..end)
            .map(|(&start, &size)| end.min(start + size).saturating_sub(address.max(start)));
        let is_taken =
            memory.mapped.range(..end).next_back().is_some_and(|(start, other)| start + other.size > address);
        if reserved.sum::<u64>() < size || is_taken {
            return Err(Error::InvalidValue.misuse("its addresses are not reserved, or are mapped already", None));
        }
        memory.mapped.insert(address, Mapped { size, physical: handle, access: BTreeMap::new() });
        let physical = memory.physical.get_mut(handle)?;
        physical.holders += 1;
        let device = physical.device;
        self.remember(span, MemoryKind::Mapped, device);
        Ok(())
    }

    fn mapping_at(&self, address: u64) -> Result<&Mapped> {
        let below = self.virtual_memory.mapped.range(..=address).next_back();
        below
            .filter(|(start, mapped)| address - **start < mapped.size)
            .map(|(_, mapped)| mapped)
            .ok_or(Error::InvalidValue)
    }

    /// The addresses of the mappings that make up `span` exactly.
    fn mappings_of(&self, Span { address, size }: Span) -> Result<Vec<u64>> {
        let end = address.checked_add(size).ok_or(Error::InvalidValue)?;
        let inside = || self.virtual_memory.mapped.range(address..end);
        let covered =
            inside().try_fold(address, |next, (&start, mapped)| (start == next).then_some(start + mapped.size));
        valid(size > 0 && covered == Some(end)).map(|()| inside().map(|(&start, _)| start).collect())
    }

    /// Unmaps memory that no work is using.
    pub fn unmap_physical(&mut self, span: Span) -> Result {
        for address in self.mappings_of(span)? {
            let mapped = self.virtual_memory.mapped.remove(&address).ok_or(Error::InvalidValue)?;
            self.forget(address);
            if mapped.flags() != 0 {
                self.connection.call(Call::Free { address, site: call_site() })?;
            }
            self.let_go(mapped.physical)?;
        }
        Ok(())
    }

    pub fn access(&self, address: u64, device: u32) -> Result<u32> {
        Ok(self.mapping_at(address)?.access.get(&device).copied().unwrap_or(0))
    }

    /// Whether giving a device these flags may take away or change memory that work is using.
    pub fn disturbs(&self, span: Span, flags: u32) -> Result<bool> {
        let changes = |address: &u64| ![0, flags].contains(&self.virtual_memory.mapped[address].flags());
        Ok(self.mappings_of(span)?.iter().any(changes))
    }

    pub fn set_access(&mut self, span: Span, device: u32, flags: u32) -> Result {
        for address in self.mappings_of(span)? {
            let mapped = self.virtual_memory.mapped.get_mut(&address).ok_or(Error::InvalidValue)?;
            let (before, size, handle) = (mapped.flags(), mapped.size, mapped.physical);
            let others = mapped.access.iter().filter(|(other, _)| **other != device).map(|(_, &flags)| flags);
            let after = others.fold(flags, u32::max);
            if before != after && before != 0 {
                self.connection.call(Call::Free { address, site: call_site() })?;
            }
            if before != after && after != 0 {
                let is_fresh = self.physical_memory(handle)?.is_fresh;
                if before == 0 {
                    self.expose(handle)?;
                }
                let physical = self.physical_memory(handle)?;
                let (device, writable, site) = (self.physical(physical.device), after == READ_WRITE, call_site());
                let mapping = Mapping { address: Some(address), offset: 0, size, device, writable, is_fresh, site };
                self.connection.lend(&physical.file)?;
                self.connection.call(Call::Map { mapping })?;
            }
            self.virtual_memory.mapped.entry(address).and_modify(|mapped| _ = mapped.access.insert(device, flags));
        }
        Ok(())
    }
}
