//! The memory that the GPU knows, as the program sees it.

use std::collections::BTreeMap;

use lanedb_wire::{Call, Operation, Reply, Request, Span};

use super::table::{Handle, new_handle};
use super::{CURRENT_DEVICE, Gpu, Work};
use crate::status::{Error, Result, require};
use crate::system::{Loan, call_site};

/// Allocations by address, and the pages that registered ones have lent the GPU.
#[derive(Default)]
pub struct Memory(BTreeMap<u64, Allocation>, BTreeMap<u64, Loan>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    Pinned,
    Managed,
    Registered,
    /// A `__device__` or `__constant__` variable.
    Variable,
    ManagedVariable,
    Array,
    /// The descriptors of a texture or surface object.
    Texture,
    /// Device memory that the library frees itself.
    Internal,
    /// From `hipMemMap`.
    Mapped,
    /// From `hipIpcOpenMemHandle`.
    Imported,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub id: u64,
    pub span: Span,
    pub kind: MemoryKind,
    pub device: u32,
    /// As the program gave them.
    pub flags: u32,
    /// The pool that counts it.
    pub pool: Option<Handle>,
    /// Whether the host waits for every synchronous copy and fill of it.
    pub synchronizes: bool,
    /// Whether other devices need peer access for it.
    is_private: bool,
    /// Whether a graph or the program has freed it, while a graph that allocates it again may yet be launched.
    retired: bool,
}

impl Allocation {
    fn new(span: Span, kind: MemoryKind, device: u32, flags: u32) -> Allocation {
        Allocation {
            id: new_handle(),
            span,
            kind,
            device,
            flags,
            pool: None,
            synchronizes: false,
            is_private: false,
            retired: false,
        }
    }

    pub fn is_managed(&self) -> bool {
        matches!(self.kind, MemoryKind::Managed | MemoryKind::ManagedVariable)
    }

    pub fn is_host(&self) -> bool {
        matches!(self.kind, MemoryKind::Pinned | MemoryKind::Registered)
    }

    /// Whether it has all the `size` bytes at `address`, which is not before it.
    pub fn holds(&self, address: u64, size: u64) -> bool {
        size <= self.span.size - (address - self.span.address)
    }
}

impl Gpu {
    /// The allocation that has the byte at `address`.
    pub fn allocation(&self, address: u64) -> Option<&Allocation> {
        let (_, allocation) = self.memory.0.range(..=address).next_back()?;
        (address - allocation.span.address < allocation.span.size).then_some(allocation)
    }

    pub fn allocation_mut(&mut self, address: u64) -> Option<&mut Allocation> {
        let start = self.allocation(address)?.span.address;
        self.memory.0.get_mut(&start)
    }

    pub fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        self.memory.0.values()
    }

    pub fn free_memory(&self) -> Result<u64> {
        self.connection.ask(Call::FreeMemory)
    }

    /// Allocates device, pinned or managed memory. No bytes are at address 0.
    pub fn allocate(&mut self, size: u64, kind: MemoryKind, device: u32, flags: u32) -> Result<u64> {
        if size == 0 {
            return Ok(0);
        }
        let address = match kind {
            MemoryKind::Pinned | MemoryKind::Managed | MemoryKind::ManagedVariable => self.share(size, kind, device)?,
            _ => {
                let site = if kind == MemoryKind::Internal { Vec::new() } else { call_site() };
                self.connection.ask(Call::Allocate { size, device: self.physical(device), site })?
            }
        };
        self.memory.0.insert(address, Allocation::new(Span { address, size }, kind, device, flags));
        Ok(address)
    }

    /// Keeps device memory from the kernels of other devices, unless they have peer access. Only a check holds them to that.
    pub fn make_private(&mut self, address: u64) -> Result {
        let is_wanted = self.welcome.checks_host && self.visible_devices.len() > 1;
        let allocation = self.memory.0.get_mut(&address).filter(|it| is_wanted && it.kind == MemoryKind::Device);
        let Some(Allocation { is_private, device: owner, .. }) = allocation else { return Ok(()) };
        *is_private = true;
        let has_access = |device: u32| device == *owner || self.settings.peers.contains(&(device, *owner));
        let barred = self.visible_devices.iter().zip(0..).filter(|&(_, device)| !has_access(device));
        let devices = barred.fold(0, |all, (&physical, _)| all | 1u64.unbounded_shl(physical));
        self.connection.send(&Request::Bar { address, devices })
    }

    /// The peers of a device have changed.
    pub fn update_privacy(&mut self, owner: u32) -> Result {
        let owned = self.allocations().filter(|it| it.is_private && it.device == owner).map(|it| it.span.address);
        owned.collect::<Vec<_>>().into_iter().try_for_each(|address| self.make_private(address))
    }

    /// Gives `submit` the address of `size` zero bytes, which last until all work so far and all of its has ended.
    pub fn with_zeroed_memory(&mut self, size: u64, submit: impl FnOnce(&mut Gpu, u64) -> Result) -> Result {
        let device = CURRENT_DEVICE.get();
        let address = self.allocate(size, MemoryKind::Internal, device, 0)?;
        let zeroed = self.run_at_once(device, Operation::Write { address, bytes: vec![0; size as usize] });
        let submitted = zeroed.and_then(|()| submit(self, address));
        self.forget(address);
        self.run_after_all(device, Operation::Free { address }).and(submitted)
    }

    fn share(&mut self, size: u64, kind: MemoryKind, device: u32) -> Result<u64> {
        // No call of the program's makes a variable, so none is to free it.
        let site = if kind == MemoryKind::ManagedVariable { Vec::new() } else { call_site() };
        let managed = kind != MemoryKind::Pinned;
        let reply =
            self.connection.call_for_file(Call::Share { size, managed, device: self.physical(device), site })?;
        let (Reply::Number { number: address }, file) = reply else { return Err(Error::Unknown) };
        if file.is_none_or(|file| self.window.share(Span { address, size }, &file).is_err()) {
            self.connection.call(Call::Free { address, site: Vec::new() })?;
            return Err(Error::OutOfMemory);
        }
        self.watch(Span { address, size }, kind).map(|()| address)
    }

    pub fn register(&mut self, span: Span, device: u32, flags: u32) -> Result {
        let end = span.address.checked_add(span.size).ok_or(Error::InvalidValue)?;
        let clear = self.allocation(span.address).is_none() && self.memory.0.range(span.address..end).next().is_none();
        require(clear, Error::HostMemoryAlreadyRegistered)?;
        // The checker watches the host's accesses only in private pages.
        let loan = (!self.welcome.checks_host).then(|| Loan::begin(span)).flatten();
        let pages = loan.as_ref().map(|loan| self.connection.lend(&loan.file).map(|()| loan.pages)).transpose();
        let alias = self.will_register(span);
        if let Err(error) =
            pages.and_then(|pages| self.connection.call(Call::Register { span, pages, alias, site: call_site() }))
        {
            self.forget_registered(span);
            loan.into_iter().for_each(Loan::end);
            return Err(error);
        }
        self.memory.1.extend(loan.map(|loan| (span.address, loan)));
        self.memory.0.insert(span.address, Allocation::new(span, MemoryKind::Registered, device, flags));
        self.watch(span, MemoryKind::Registered)
    }

    pub(super) fn has_lent_pages(&self) -> bool {
        !self.memory.1.is_empty()
    }

    /// Whether the `size` bytes at `address` are in one allocation, or in mappings that adjoin.
    pub fn is_allocated(&self, mut address: u64, size: u64) -> bool {
        let Some(end) = address.checked_add(size) else { return false };
        let mut is_first = true;
        while let Some(allocation) = self.allocation(address) {
            let is_mapped = allocation.kind == MemoryKind::Mapped;
            address = allocation.span.address + allocation.span.size;
            if address >= end || !is_mapped {
                return address >= end && (is_mapped || is_first);
            }
            is_first = false;
        }
        false
    }

    /// Has findings call the allocation at `address` by `label`.
    pub fn label(&self, address: u64, label: String) -> Result {
        self.connection.call(Call::Label { address, label }).map(drop)
    }

    /// The bytes that graphs have allocated on a device.
    pub fn graph_memory(&self, device: u32) -> u64 {
        let theirs = self.allocations().filter(|it| it.device == device && self.graph_allocates(it.span.address));
        theirs.map(|allocation| allocation.span.size).sum()
    }

    /// The allocation that starts at `address`, if it is of one of `kinds`.
    pub fn freeable(&self, address: u64, kinds: &[MemoryKind]) -> Option<Allocation> {
        self.memory.0.get(&address).filter(|allocation| kinds.contains(&allocation.kind)).copied()
    }

    /// Fails with `error` unless the program may release what is at `address` by a call that takes one of `kinds`.
    pub fn check_free(&self, address: u64, kinds: &[MemoryKind], error: Error) -> Result {
        let reason = match self.allocation(address) {
            Some(allocation) if allocation.span.address != address => "its pointer is not the start of an allocation",
            Some(allocation) if !kinds.contains(&allocation.kind) => "it doesn't release this kind of memory",
            Some(_) => return Ok(()),
            None if self.window.contains(address) => "its memory was freed already, or never allocated",
            None => "its memory was never allocated by HIP, or is not registered",
        };
        Err(error.misuse(reason, Some(Span { address, size: 1 })))
    }

    /// Frees or unregisters memory that no work is using.
    pub fn free(&mut self, address: u64) -> Result {
        if self.retire(address) {
            return Ok(());
        }
        let allocation = self.forget(address).ok_or(Error::InvalidValue)?;
        self.memory.1.remove(&address).into_iter().for_each(Loan::end);
        if allocation.is_host() || allocation.is_managed() {
            self.unwatch(allocation.span);
        }
        if allocation.kind == MemoryKind::Pinned || allocation.is_managed() {
            self.window.unshare(allocation.span).map_err(|_| Error::OutOfMemory)?;
        }
        self.connection.call(Call::Free { address, site: call_site() }).map(drop)
    }

    /// Frees device memory once a stream gets there.
    pub fn free_in_order(&mut self, address: u64, stream: Handle) -> Result {
        self.check_free(address, &[MemoryKind::Device], Error::InvalidValue)?;
        if self.is_capturing(stream)? || self.retire(address) {
            return self.submit(stream, Work::Free(address));
        }
        self.forget(address);
        self.enqueue(stream, Vec::new(), Operation::Free { address }).map(drop)
    }

    /// Puts off freeing memory that a graph allocates, as each launch must find it at the same address.
    pub(super) fn retire(&mut self, address: u64) -> bool {
        let wanted = self.graph_allocates(address);
        self.memory.0.get_mut(&address).filter(|_| wanted).map(|allocation| allocation.retired = true).is_some()
    }

    /// Notes that a graph's launch has allocated this memory again.
    pub(super) fn revive(&mut self, address: u64) {
        let Some(allocation) = self.memory.0.get_mut(&address) else { return };
        allocation.retired = false;
        let device = allocation.device;
        let usage = self.graph_memory(device);
        self.settings.graph_peaks.entry(device).and_modify(|peak| *peak = usage.max(*peak)).or_insert(usage);
    }

    /// Frees the retired memory that no graph allocates any more, once all work so far has ended.
    pub(super) fn sweep(&mut self) -> Result {
        let retired = self.allocations().filter(|it| it.retired && !self.graph_allocates(it.span.address));
        for Allocation { span: Span { address, .. }, device, .. } in retired.copied().collect::<Vec<_>>() {
            self.forget(address);
            self.run_after_all(device, Operation::Free { address })?;
        }
        Ok(())
    }

    /// Frees the memory that is kept only for graphs, which the program will launch no more.
    pub(super) fn free_retired(&mut self) -> Result {
        let retired: Vec<_> = self.memory.0.extract_if(.., |_, allocation| allocation.retired).collect();
        let free = |(address, _)| self.connection.call(Call::Free { address, site: Vec::new() }).map(drop);
        retired.into_iter().try_for_each(free)
    }

    pub(super) fn free_memory_of(&mut self, device: u32) -> Result {
        let owned = self.allocations().filter(|it| {
            it.device == device
                && !matches!(it.kind, MemoryKind::Variable | MemoryKind::ManagedVariable | MemoryKind::Mapped)
        });
        owned.map(|it| it.span.address).collect::<Vec<_>>().into_iter().try_for_each(|address| self.free(address))
    }

    /// Notes memory that the GPU has by other means than [`allocate`](Gpu::allocate).
    pub(super) fn remember(&mut self, span: Span, kind: MemoryKind, device: u32) {
        self.memory.0.insert(span.address, Allocation::new(span, kind, device, 0));
    }

    pub(super) fn forget(&mut self, address: u64) -> Option<Allocation> {
        self.exports.0.remove(&address);
        self.advised.remove(&address);
        self.memory.0.remove(&address)
    }
}
