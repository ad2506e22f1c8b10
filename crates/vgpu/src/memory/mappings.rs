//! Memory whose pages are a file's, which other mappings and processes share.

use std::ops::Range;
use std::os::fd::OwnedFd;
use std::ptr::NonNull;
use std::sync::Arc;

use super::table::{Backed, Table};
use super::{Allocation, Memory, MemoryKind, PAGE, Request};
use crate::{Error, Result, lock};

fn pages_of(range: Range<u64>) -> Range<u64> {
    range.start / PAGE * PAGE..range.end.next_multiple_of(PAGE)
}

impl Memory {
    /// Sets whole pages aside for mappings, at `hint` if those are free.
    pub fn reserve(&self, size: u64, alignment: u64, hint: u64) -> Result<u64> {
        let (window, alignment) = (self.mirror.window(), alignment.max(PAGE));
        if size == 0 || !size.is_multiple_of(PAGE) || size.max(alignment) > window.end - window.start {
            return Err(Error::OutOfMemory);
        }
        let mut table = self.table_mut();
        let wanted = hint..hint.saturating_add(size);
        let is_free =
            hint.is_multiple_of(alignment) && self.pointer(wanted.clone()).is_some() && !table.overlaps(&wanted);
        let hint = (is_free && table.reservation_in(&wanted).is_none()).then_some(hint);
        let address = hint.or_else(|| table.place(size, alignment)).ok_or(Error::OutOfMemory)?;
        table.reserved.insert(address, address + size);
        Ok(address)
    }

    pub fn unreserve(&self, address: u64) {
        self.table_mut().reserved.remove(&address);
    }

    /// Makes part of a file an allocation, at a reserved address or else at any.
    pub fn map(&self, request: Request, address: Option<u64>, file: &OwnedFd, offset: u64) -> Result<Arc<Allocation>> {
        let (window, size, lead) = (self.mirror.window(), request.size, offset % PAGE);
        if size == 0 || size > window.end - window.start {
            return Err(Error::OutOfMemory);
        }
        let mut table = self.table_mut();
        let address = match address {
            Some(address) => {
                let range = address..address.saturating_add(size);
                let is_reserved = table.reservation_in(&range).is_some() && self.pointer(range.clone()).is_some();
                if !(address | size | offset).is_multiple_of(PAGE) || !is_reserved || table.overlaps(&range) {
                    return Err(Error::Address(format!("nothing can be mapped at {address:#x}")));
                }
                address
            }
            None => table.place(lead + size, PAGE).ok_or(Error::OutOfMemory)? + lead,
        };
        self.mirror.map(pages_of(address..address + size), file, offset - lead)?;
        table.backed.insert(address, Backed { is_mapping: true, is_exposed: false });
        Ok(request.at(address, &mut table))
    }

    /// Notes that device memory may change through other mappings. If it is in no file yet, it moves into the one that
    /// this gives, and nothing may write it meanwhile.
    pub fn expose(&self, allocation: &Allocation) -> Result<Option<OwnedFd>> {
        let mut table = self.table_mut();
        if let Some(backed) = table.backed.get_mut(&allocation.address) {
            backed.is_exposed = true;
            return Ok(None);
        }
        let file = self.mirror.move_to_file(pages_of(allocation.range()))?;
        table.backed.insert(allocation.address, Backed { is_mapping: false, is_exposed: true });
        Ok(Some(file))
    }

    /// Whether anything but the GPU's own work can write an allocation.
    pub fn changes_unseen(&self, allocation: &Allocation) -> bool {
        allocation.kind.is_host_visible()
            || self.table().backed.get(&allocation.address).is_some_and(|it| it.is_exposed)
    }

    /// How many of the `size` bytes at `address` come before a mapping that adjoins theirs.
    pub fn before_next_mapping(&self, address: u64, size: u64) -> u64 {
        let table = self.table();
        let end = table.find(address).map(|allocation| allocation.end());
        end.filter(|end| table.backed.contains_key(end)).map_or(size, |end| size.min(end - address))
    }

    /// Maps the file that the program has moved whole `pages` of a registered allocation into.
    pub fn borrow(&self, allocation: &Allocation, pages: Range<u64>, file: &OwnedFd) -> Result<()> {
        let size = pages.end.saturating_sub(pages.start);
        if allocation.kind != MemoryKind::Registered
            || !allocation.holds(pages.start, size)
            || pages_of(pages.clone()) != pages
        {
            return Err(Error::Address("the pages are not those of a registered buffer".into()));
        }
        // In the window they stay mapped for any wave that still has a pointer to them.
        let place = self.reserve(size, PAGE, 0)?;
        self.mirror.map(place..place + size, file, 0).inspect_err(|_| self.unreserve(place))?;
        lock(&self.borrowed).insert(allocation.address, (pages, place));
        Ok(())
    }

    /// The pages that a registered allocation has lent, and where they are in this process.
    pub fn borrowed(&self, allocation: &Allocation) -> Option<(Range<u64>, NonNull<u8>)> {
        let (pages, place) = lock(&self.borrowed).get(&allocation.address)?.clone();
        self.pointer(place..place + (pages.end - pages.start)).map(|host| (pages, host))
    }

    /// Undoes [`borrow`](Memory::borrow) for the allocation at `address`.
    pub(super) fn give_back(&self, address: u64, table: &mut Table) {
        if let Some((pages, place)) = lock(&self.borrowed).remove(&address) {
            self.mirror.unshare(place..place + (pages.end - pages.start));
            table.reserved.remove(&place);
        }
    }
}
