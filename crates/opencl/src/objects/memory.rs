//! Buffers, sub-buffers and images.
//!
//! Each is in device memory, even one that uses the program's own. Mapping and unmapping copy, as on a discrete GPU.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use lanedb_hip::driver;
use lanedb_wire::{Operation, Span};
use opencl_sys::*;

use super::{Context, Destructors, Device, Handle, Kind, Picture, Ref, Region, loans};
use crate::status::{Error, Result, require, valid};
use crate::{lock, site};

const PAGE: u64 = 4096;

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_MEMORY: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub struct Memory {
    pub context: Ref<Context>,
    pub flags: cl_mem_flags,
    pub properties: Vec<u64>,
    pub address: u64,
    pub size: u64,
    /// The program's memory that it stands for, or 0.
    pub host: u64,
    /// The buffer that it is a part or a view of.
    pub parent: Option<Ref<Memory>>,
    pub picture: Option<Picture>,
    pub mappings: Mutex<Vec<Mapping>>,
    pub destructors: Destructors,
    /// What it is mapped to if it has no `host`.
    staging: Mutex<Vec<u8>>,
    /// Whether anything may have written it.
    has_contents: AtomicBool,
}

/// A part of an object that the program has mapped.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub host: Region,
    pub device: Region,
    pub is_written: bool,
}

impl Mapping {
    /// What tells the checker that it begins, and that it ends. Its bytes can be told only if they have no gaps.
    pub fn marks(&self) -> Option<[Operation; 2]> {
        let (span, writes) = (self.device.span(), self.is_written);
        let is_told = span.size == self.device.extent.iter().product() && driver::is_watched();
        is_told.then_some([Operation::Map { span, writes }, Operation::Unmap { span, writes }])
    }
}

impl Kind for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
    const NAME: &str = "memory object";

    fn destroy(&mut self, handle: Handle) {
        // Commands may still use the host's memory that is about to go.
        if !self.destructors.is_empty() || !lock(&self.staging).is_empty() {
            driver::outlast_all_work();
        }
        let staging = lock(&self.staging);
        loans::end_within(Span { address: staging.as_ptr() as u64, size: staging.len() as u64 });
        loans::end_within(Span { address: self.host, size: if self.host == 0 { 0 } else { self.size } });
        drop(staging);
        self.destructors.run(handle);
        self.picture.iter().for_each(|picture| driver::free_after_all_work(picture.descriptor));
        if self.parent.is_none() {
            driver::free_after_all_work(self.address);
        }
    }
}

impl Memory {
    /// Checks the flags of a new object, and that it is given host memory if they say so.
    pub fn check_flags(flags: cl_mem_flags, host: u64) -> Result {
        Memory::check_combination(flags)?;
        require((host != 0) == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0), CL_INVALID_HOST_PTR)
    }

    pub fn check_combination(flags: cl_mem_flags) -> Result {
        valid(flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_MEMORY) == 0)?;
        valid([KERNEL_ACCESS, HOST_ACCESS].iter().all(|group| (flags & group).count_ones() <= 1))?;
        valid(flags & CL_MEM_USE_HOST_PTR == 0 || flags & HOST_MEMORY == CL_MEM_USE_HOST_PTR)
    }

    fn new(
        context: Ref<Context>,
        flags: u64,
        address: u64,
        size: u64,
        host: u64,
        parent: Option<Ref<Memory>>,
    ) -> Memory {
        let (properties, picture, mappings, destructors, staging, has_contents) = Default::default();
        Memory {
            context,
            flags,
            properties,
            address,
            size,
            host,
            parent,
            picture,
            mappings,
            destructors,
            staging,
            has_contents,
        }
    }

    /// Allocates an object with no gaps, which starts as a copy of `contents` if there are any.
    pub fn allocate(context: Ref<Context>, flags: u64, extent: [u64; 3], contents: Option<Region>) -> Result<Memory> {
        let (size, device) = (extent.iter().product(), context.home().number);
        let address = driver::at(&site::current(), || driver::allocate(size, device))?;
        let host = contents.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0).map_or(0, |region| region.place.address);
        let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
        let memory = Memory::new(context, flags, address, size, host, None);
        if let Some(contents) = contents {
            memory.note_write();
            loans::end_across(contents.span());
            let copied =
                driver::run_at_once(device, Region::new(address, [0; 3], extent, [0; 2])?.copy_from(&contents));
            copied.inspect_err(|_| driver::free_after_all_work(address)).map_err(|_| CL_INVALID_HOST_PTR)?;
        }
        Ok(memory)
    }

    /// Some of a buffer's bytes. `flags` may allow less than the buffer's do.
    pub fn part_of(parent: Ref<Memory>, mut flags: u64, offset: u64, size: u64) -> Result<Memory> {
        Memory::check_combination(flags)?;
        valid(flags & HOST_MEMORY == 0 && offset.checked_add(size).is_some_and(|end| end <= parent.size))?;
        for (group, widest, narrowest) in
            [(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0), (HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)]
        {
            let (ours, theirs) = (flags & group, parent.flags & group);
            valid([0, theirs, narrowest].contains(&ours) || [0, widest].contains(&theirs))?;
            flags |= if ours == 0 { theirs } else { 0 };
        }
        require(offset.is_multiple_of(Device::ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        let (flags, host) =
            (flags | parent.flags & HOST_MEMORY, if parent.host == 0 { 0 } else { parent.host + offset });
        Ok(Memory::new(parent.context.clone(), flags, parent.address + offset, size, host, Some(parent)))
    }

    fn root(&self) -> &Memory {
        self.parent.as_ref().map_or(self, |parent| parent.root())
    }

    /// Notes that a command may write it.
    pub fn note_write(&self) {
        self.root().has_contents.store(true, Relaxed);
    }

    pub fn has_contents(&self) -> bool {
        self.root().has_contents.load(Relaxed)
    }

    /// Fails if its flags forbid the host to read it or to write it, as asked.
    pub fn check_host_access(&self, reads: bool, writes: bool) -> Result {
        let forbidding = [
            (CL_MEM_HOST_NO_ACCESS, reads || writes, "CL_MEM_HOST_NO_ACCESS"),
            (CL_MEM_HOST_WRITE_ONLY, reads, "CL_MEM_HOST_WRITE_ONLY"),
            (CL_MEM_HOST_READ_ONLY, writes, "CL_MEM_HOST_READ_ONLY"),
        ];
        match forbidding.into_iter().find(|&(flag, applies, _)| applies && self.flags & flag != 0) {
            Some((.., name)) => Err(Error::because(CL_INVALID_OPERATION, format_args!("its memory object is {name}"))),
            None => Ok(()),
        }
    }

    /// A box of a buffer.
    pub fn region(&self, origin: [u64; 3], extent: [u64; 3], pitches: [u64; 2]) -> Result<Region> {
        require(self.picture.is_none(), CL_INVALID_MEM_OBJECT)?;
        let region = Region::new(self.address, origin, extent, pitches)?;
        match (region.end() - self.address).checked_sub(self.size) {
            Some(excess @ 1..) => Err(Error::misuse(
                CL_INVALID_VALUE,
                format_args!("it runs {excess} bytes past the end of its {}-byte buffer", self.size),
            )),
            _ => Ok(region),
        }
    }

    pub fn range(&self, offset: u64, size: u64) -> Result<Region> {
        self.region([offset, 0, 0], [size, 1, 1], [0; 2])
    }

    /// Where its first byte is mapped.
    pub fn mapped_address(&self) -> u64 {
        if self.host != 0 {
            return self.host;
        }
        let mut staging = lock(&self.staging);
        if staging.is_empty() {
            *staging = vec![0; (self.size.next_multiple_of(PAGE) + PAGE) as usize];
        }
        (staging.as_mut_ptr() as u64).next_multiple_of(PAGE)
    }

    /// The host's memory to watch while a part of it is mapped to `host`. Whole pages can be watched in any program.
    pub fn mapped_span(&self, host: Region) -> Span {
        match self.host {
            0 => Span { address: self.mapped_address(), size: self.size.next_multiple_of(PAGE) },
            _ => host.span(),
        }
    }
}
