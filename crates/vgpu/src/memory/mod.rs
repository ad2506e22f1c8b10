//! Global memory: what is allocated, where its bytes are, and what is wrong with a bad address.

mod mappings;
mod mirror;
mod process;
mod table;

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use lanedb_check::{Allocation, Freed, MemoryKind, Misuse, Nowhere};
use mirror::HUGE_PAGE;
pub(crate) use mirror::sealed_file;
pub(crate) use mirror::{Mirror, PAGE};
use process::{Process, Transfer};
use table::Table;

use crate::{Error, Result};

/// What `hipMalloc` promises.
const ALIGNMENT: u64 = 256;
/// How much is moved at a time where bytes must pass through a buffer.
const CHUNK: u64 = 1 << 20;

/// What to allocate.
pub(crate) struct Request {
    pub size: u64,
    pub kind: MemoryKind,
    pub agent: u32,
    pub callers: Vec<u64>,
    pub read_only: u64,
}

impl Request {
    pub fn new(size: u64, kind: MemoryKind, agent: u32) -> Request {
        Request { size, kind, agent, callers: Vec::new(), read_only: 0 }
    }

    fn at(self, address: u64, table: &mut Table) -> Arc<Allocation> {
        let Request { size, kind, agent, callers, read_only } = self;
        table.last_id += 1;
        let (id, label) = (table.last_id, Mutex::default());
        let allocation = Arc::new(Allocation { id, address, size, kind, agent, callers, read_only, label });
        table.insert(allocation.clone());
        allocation
    }
}

/// One program's global memory, which all its devices share.
pub(crate) struct Memory {
    mirror: Mirror,
    table: RwLock<Table>,
    process: Process,
    capacity: u64,
    /// The pages that registered allocations have lent, and where in the window they are, by those' addresses.
    borrowed: Mutex<BTreeMap<u64, (Range<u64>, u64)>>,
}

impl Memory {
    pub fn new(pid: u32, window: Range<u64>) -> Result<Memory> {
        let mirror = Mirror::new(window.clone())?;
        let installed = nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |system| system.ram_total());
        let capacity = installed.min((window.end - window.start) / 2) / HUGE_PAGE * HUGE_PAGE;
        let (table, process) = (RwLock::new(Table::new(window)), Process::new(pid));
        Ok(Memory { mirror, table, process, capacity, borrowed: Mutex::default() })
    }

    /// Bytes that are free, and bytes in all.
    pub fn usage(&self) -> (u64, u64) {
        (self.capacity - self.table().used, self.capacity)
    }

    /// Allocates, and gives the file behind memory that the program is to map.
    pub fn allocate(&self, request: Request) -> Result<(Arc<Allocation>, Option<OwnedFd>)> {
        let Request { size, kind, .. } = request;
        let mut table = self.table_mut();
        if size == 0 || size > self.capacity - table.used {
            return Err(Error::OutOfMemory);
        }
        let alignment = match kind {
            // The device library finds a block's slab by rounding its address down.
            MemoryKind::Heap => HUGE_PAGE,
            MemoryKind::Device if size < 16 * PAGE => ALIGNMENT,
            _ => PAGE,
        };
        let address = table.place(size, alignment).ok_or(Error::OutOfMemory)?;
        let pages = address..(address + size).next_multiple_of(PAGE);
        let file = kind.is_host_visible().then(|| self.mirror.share(pages.clone())).transpose()?;
        if kind == MemoryKind::Device {
            self.mirror.prefer_huge_pages(pages);
        }
        Ok((request.at(address, &mut table), file))
    }

    /// Lets kernels reach a range of the program's own memory.
    pub fn register(&self, address: u64, request: Request) -> Result<Arc<Allocation>> {
        let end = address.checked_add(request.size).filter(|&end| end > address);
        let range = address..end.ok_or_else(|| Error::Address("the range of host memory is empty or wraps".into()))?;
        let window = self.mirror.window();
        let mut table = self.table_mut();
        if table.overlaps(&range) || (range.start < window.end && window.start < range.end) {
            return Err(Error::AlreadyRegistered);
        }
        self.process.read(range.start, &mut [0])?;
        self.process.read(range.end - 1, &mut [0])?;
        Ok(request.at(address, &mut table))
    }

    /// Notes that the program may protect a registered allocation's pages, but not their second mapping at `alias`.
    pub fn expect_protection(&self, allocation: &Allocation, alias: Option<u64>) {
        self.process.add_protected(allocation.range(), alias);
    }

    /// Frees or unregisters the allocation that starts at `address`.
    pub fn free(&self, address: u64, callers: Vec<u64>) -> Option<Freed> {
        let mut table = self.table_mut();
        let freed = table.remove(address, callers)?;
        let pages = table.vacant_pages(freed.allocation.range());
        match freed.allocation.kind {
            MemoryKind::Registered => {
                self.process.remove_protected(address);
                self.give_back(address, &mut table);
            }
            _ if table.backed.remove(&address).is_some() => self.mirror.unshare(pages),
            MemoryKind::Pinned | MemoryKind::Managed => self.mirror.unshare(pages),
            _ => self.mirror.release(pages),
        }
        Some(freed)
    }

    /// Fills device addresses with what the checker knows to be unwritten.
    pub fn fill_as_unwritten(&self, range: Range<u64>) -> Result<()> {
        (range.start / PAGE * PAGE..range.end).step_by(PAGE as usize).try_for_each(|page| {
            let (start, end) = (range.start.max(page), range.end.min(page + PAGE));
            self.store(start, &lanedb_check::UNWRITTEN_PAGE[(start - page) as usize..(end - page) as usize])
        })
    }

    /// Whether the host can see any of it with its own instructions.
    pub fn is_shared_with_host(&self) -> bool {
        self.table().host_visible > 0
    }

    /// The live allocations, by address.
    pub fn allocations(&self) -> Vec<Arc<Allocation>> {
        self.table().live().cloned().collect()
    }

    /// The live allocation that has the byte at `address`.
    pub fn find(&self, address: u64) -> Option<Arc<Allocation>> {
        self.table().find(address).cloned()
    }

    /// The allocation that has the byte at `address`, or had it until it was freed.
    pub fn find_ever(&self, address: u64) -> Option<Arc<Allocation>> {
        let table = self.table();
        table.find(address).or_else(|| Some(&table.find_freed(address)?.allocation)).cloned()
    }

    /// Zeros at the same addresses, for another version of this memory.
    pub fn blank_mirror(&self) -> Result<Mirror> {
        Mirror::new(self.mirror.window())
    }

    /// The live allocation that has all the `size` bytes at `address`.
    pub fn holder(&self, address: u64, size: u64) -> Result<Arc<Allocation>> {
        self.find(address).filter(|allocation| allocation.holds(address, size)).ok_or_else(|| {
            Error::Address(format!(
                "{address:#x} is {}",
                self.diagnose(address, size).describe(address, size, &Nowhere)
            ))
        })
    }

    /// What is wrong with an access that was refused.
    pub fn diagnose(&self, address: u64, size: u64) -> Misuse {
        let misuse = self.table().diagnose(address, size);
        let unplaced = matches!(misuse, Misuse::Null | Misuse::Wild);
        if unplaced && self.process.read(address, &mut [0]).is_ok() { Misuse::HostMemory } else { misuse }
    }

    /// Where the bytes of `range` are in this process, allocated or not. Registered memory is not here.
    pub fn pointer(&self, range: Range<u64>) -> Option<NonNull<u8>> {
        self.mirror.pointer(range)
    }

    /// Whether `address` is in the program's window for the GPU, allocated or not.
    pub fn is_device_address(&self, address: u64) -> bool {
        self.mirror.window().contains(&address)
    }

    fn bytes_at(&self, address: u64, size: usize) -> Option<NonNull<u8>> {
        self.pointer(address..address.checked_add(size as u64)?)
    }

    /// Reads device memory or the program's, whether it is allocated or not.
    pub fn load(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let Some(source) = self.bytes_at(address, bytes.len()) else { return self.process.read(address, bytes) };
        // SAFETY: the mirror has these bytes, and no slice is part of it.
        unsafe { source.as_ptr().copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Whether device memory has these bytes at `address`. The program's own memory never counts.
    pub fn has_bytes(&self, address: u64, bytes: &[u8]) -> bool {
        self.bytes_at(address, bytes.len()).is_some_and(|there| {
            // SAFETY: the mirror has as many bytes there as the slice has.
            unsafe { nix::libc::memcmp(there.as_ptr().cast(), bytes.as_ptr().cast(), bytes.len()) == 0 }
        })
    }

    /// Writes device memory or the program's, whether it is allocated or not.
    pub fn store(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let Some(target) = self.bytes_at(address, bytes.len()) else { return self.process.write(address, bytes) };
        // SAFETY: the mirror has these bytes, and no slice is part of it.
        unsafe { target.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    /// Copies between any two of device memory and the program's, whether it is allocated or not.
    pub fn copy(&self, to: u64, from: u64, size: u64) -> Result<()> {
        let length = size as usize;
        match (self.bytes_at(to, length), self.bytes_at(from, length)) {
            // SAFETY: the mirror has both ranges, and `copy_to` lets them overlap.
            (Some(target), Some(source)) => unsafe { source.copy_to(target, length) },
            // SAFETY: the mirror has the local range.
            (Some(target), None) => unsafe { self.process.transfer(Transfer::FromProgram, from, target, length)? },
            // SAFETY: the mirror has the local range.
            (None, Some(source)) => unsafe { self.process.transfer(Transfer::ToProgram, to, source, length)? },
            (None, None) => {
                let mut buffer = vec![0; size.min(CHUNK) as usize];
                for offset in (0..size).step_by(CHUNK as usize) {
                    let chunk = &mut buffer[..(size - offset).min(CHUNK) as usize];
                    self.load(from.wrapping_add(offset), chunk)?;
                    self.store(to.wrapping_add(offset), chunk)?;
                }
            }
        }
        Ok(())
    }

    /// Repeats `pattern`, which isn't empty, over `size` bytes.
    pub fn fill(&self, address: u64, pattern: &[u8], size: u64) -> Result<()> {
        let block = pattern.repeat((size.min(16 * PAGE) as usize).div_ceil(pattern.len()).max(1));
        (0..size)
            .step_by(block.len())
            .try_for_each(|offset| self.store(address + offset, &block[..block.len().min((size - offset) as usize)]))
    }

    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }
}
