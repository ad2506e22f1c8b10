//! What a stream can be given, and what a graph's node can be.

use std::sync::{Arc, OnceLock};

use lanedb_wire::{Launch, MultiGrid, Operation, Span, Strided, ValueWait};

use super::table::Handle;
use super::{Callback, Gpu, Kernel, MemoryKind, NULL_STREAM};
use crate::status::{Error, Result, require, valid};
use crate::system::{self, Output};

/// A copy from ordinary memory that is no larger travels in its message, so the caller need not wait for it.
const LARGEST_STAGED: u64 = 64 << 10;

/// The values of `hipMemcpyKind` that name no device.
const HOST_TO_HOST: u32 = 0;
const BY_ADDRESS: u32 = 4;

#[derive(Clone)]
pub enum Work {
    Kernel(KernelWork),
    Copy(Transfer),
    Fill(Fill),
    Host(Callback),
    Empty,
    /// Stores bytes in memory that the GPU knows.
    Write(u64, Vec<u8>),
    WaitValue(ValueWait),
    Batch(Arc<Batch>),
    /// The rest are nodes of graphs, but for an allocation.
    Child(Handle),
    WaitEvent(Handle),
    RecordEvent(Handle),
    Allocate(u64),
    Free(u64),
}

/// Writes of values and waits for them, in order.
pub struct Batch {
    pub steps: Vec<Work>,
    /// What the program gave, which is only read back.
    pub context: u64,
    pub parameters: Vec<[u64; 6]>,
}

#[derive(Clone)]
pub struct KernelWork {
    /// What the program named the kernel by.
    pub function: u64,
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The work-items along each axis, if the last groups are cut short.
    pub items: Option<[u32; 3]>,
    pub shared_size: u32,
    pub cooperative: bool,
    pub multi_grid: Option<MultiGrid>,
    pub hints: Hints,
    pub arguments: Arc<Arguments>,
}

/// What a kernel's node only reads back, as launches share the GPU evenly and there are no caches.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub priority: i32,
    pub window: AccessWindow,
}

/// `hipAccessPolicyWindow`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct AccessWindow {
    address: u64,
    on_hit: u32,
    pub hit_ratio: f32,
    pub on_miss: u32,
    pub size: u64,
}

/// A kernel's explicit arguments, laid out as it reads them.
pub struct Arguments {
    bytes: Vec<u8>,
    pointers: OnceLock<Vec<u64>>,
}

impl Arguments {
    pub fn new(bytes: Vec<u8>) -> Arc<Arguments> {
        Arc::new(Arguments { bytes, pointers: OnceLock::new() })
    }

    /// An array with a pointer to each argument, which lasts as long as they do.
    pub fn pointers(&self, kernel: &Kernel) -> *const u64 {
        let point = || kernel.facts.parameters.iter().map(|span| self.bytes.as_ptr() as u64 + span.address).collect();
        self.pointers.get_or_init(point).as_ptr()
    }
}

/// Where a box of memory is.
#[derive(Clone, Copy)]
pub struct Side {
    pub address: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    /// The array, position and pitched pointer of `hipMemcpy3DParms`, if it came from those. They are only read back.
    pub given: Option<[u64; 8]>,
}

impl Side {
    /// For a box of one row.
    pub fn linear(address: u64, size: u64) -> Side {
        Side::rows(address, size, 1)
    }

    /// For a box whose slices have `rows` rows of `pitch` bytes.
    pub fn rows(address: u64, pitch: u64, rows: u64) -> Side {
        Side { address, row_pitch: pitch, slice_pitch: pitch.wrapping_mul(rows), given: None }
    }

    /// The same layout, from a byte, row and slice on.
    pub fn from(self, [x, y, z]: [u64; 3]) -> Side {
        let offset = x.wrapping_add(y.wrapping_mul(self.row_pitch)).wrapping_add(z.wrapping_mul(self.slice_pitch));
        Side { address: self.address.wrapping_add(offset), ..self }
    }

    /// From the first byte of a box that isn't empty to just after its last.
    pub(super) fn reach(self, [width, rows, slices]: [u64; 3]) -> Option<u64> {
        let last_row =
            (rows - 1).checked_mul(self.row_pitch)?.checked_add((slices - 1).checked_mul(self.slice_pitch)?)?;
        last_row.checked_add(width)
    }
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub to: Side,
    pub from: Side,
    /// Bytes a row, rows a slice, and slices.
    pub extent: [u64; 3],
    /// The `hipMemcpyKind`. Addresses say where memory is, so it is only checked and read back.
    pub kind: u32,
}

impl Transfer {
    pub fn linear(to: u64, from: u64, size: u64, kind: u32) -> Transfer {
        Transfer { to: Side::linear(to, size), from: Side::linear(from, size), extent: [size, 1, 1], kind }
    }

    /// Whether the two name different directions.
    pub fn opposes(&self, other: &Transfer) -> bool {
        self.kind != other.kind && ![self.kind, other.kind].contains(&BY_ADDRESS)
    }
}

#[derive(Clone, Copy)]
pub struct Fill {
    pub to: Side,
    /// Bytes a row, rows a slice, and slices.
    pub extent: [u64; 3],
    pub value: u32,
    /// Bytes an element.
    pub width: u8,
}

impl Work {
    /// Its `hipGraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Work::Kernel(_) => 0,
            Work::Copy(_) => 1,
            Work::Fill(_) | Work::Write(..) => 2,
            Work::Host(_) => 3,
            Work::Child(_) => 4,
            Work::Empty => 5,
            Work::WaitEvent(_) => 6,
            Work::RecordEvent(_) => 7,
            Work::Allocate(_) => 10,
            Work::Free(_) => 11,
            Work::WaitValue(_) | Work::Batch(_) => 14,
        }
    }
}

impl Gpu {
    /// Gives a stream work, or adds it to the graph that the stream is capturing.
    pub fn submit(&mut self, stream: Handle, work: Work) -> Result {
        if self.is_capturing(stream)? {
            return self.capture(stream, work);
        }
        if let Work::Batch(batch) = &work {
            self.check(&work)?;
            return batch.steps.iter().try_for_each(|step| self.submit(stream, step.clone()));
        }
        let operation = self.operation(&work)?;
        self.enqueue(stream, Vec::new(), operation).map(drop)
    }

    /// Copies in stream order. Ordinary memory is the caller's again on return, whether it asks to `wait` or not.
    pub fn copy(&mut self, stream: Handle, transfer: Transfer, wait: bool) -> Result {
        if self.is_capturing(stream)? {
            return self.capture(stream, Work::Copy(transfer));
        }
        let mut operation = self.operation(&Work::Copy(transfer))?;
        let mut wait = wait;
        if let Operation::Copy { to, from, extent } = operation {
            let [to_pageable, from_pageable] = [transfer.to, transfer.from].map(|side| self.is_pageable(side, extent));
            let is_unknown =
                |side: Side| !self.window.contains(side.address) && self.allocation(side.address).is_none();
            if is_unknown(transfer.to)
                && is_unknown(transfer.from)
                && !matches!(transfer.kind, HOST_TO_HOST | BY_ADDRESS)
                && extent[1..] == [1, 1]
            {
                return Err(
                    Error::InvalidValue.misuse("its direction names the device, and both sides are the host's", None)
                );
            }
            // As ROCm 7 and CUDA do, the host waits for any copy from its own memory to its own.
            let is_host = |side: Side| self.allocation(side.address).is_some_and(|allocation| allocation.is_host());
            wait |= is_host(transfer.to) && is_host(transfer.from);
            if !wait && from_pageable && !to_pageable && matches!(extent, [..=LARGEST_STAGED, 1, 1]) {
                // SAFETY: the caller of the copy promises that many readable bytes, which aren't the GPU's.
                let bytes = unsafe { std::slice::from_raw_parts(from.address as *const u8, extent[0] as usize) };
                operation = Operation::Write { address: to.address, bytes: bytes.to_vec() };
            } else {
                wait |= from_pageable || to_pageable;
            }
            // As on ROCm, the host never waits for a copy within one device.
            let device = |side: Side| self.allocation(side.address).map(|allocation| allocation.device);
            if self.is_on_device(transfer.to) && self.is_on_device(transfer.from) {
                let synchronizes = |side: Side| self.allocation(side.address).is_some_and(|it| it.synchronizes);
                wait &= device(transfer.to) != device(transfer.from)
                    || synchronizes(transfer.to)
                    || synchronizes(transfer.from);
            }
        }
        let end = match self.other_device(stream, transfer)? {
            Some(device) => self.enqueue_through(device, stream, operation)?,
            None => self.enqueue(stream, Vec::new(), operation)?,
        };
        self.awaited.extend(wait.then_some(end));
        Ok(())
    }

    /// The device that has all of a copy's device memory, if that isn't the stream's. ROCm makes such a copy in that
    /// device's null stream. HIP promises no such order, so the checker reports a program that relies on it.
    fn other_device(&mut self, stream: Handle, transfer: Transfer) -> Result<Option<u32>> {
        let own = self.stream(stream)?.device;
        let [to, from] = [transfer.to, transfer.from]
            .map(|side| self.allocation(side.address).filter(|_| self.is_on_device(side)).map(|it| it.device));
        let only = to.or(from).filter(|_| to.zip(from).is_none_or(|(to, from)| to == from));
        Ok(only.filter(|&device| device != own && !self.welcome.checks_host))
    }

    /// Copies from one device to another, after their work so far and before that of their null streams to come.
    pub fn copy_between(&mut self, devices: [u32; 2], transfer: Transfer) -> Result {
        if !self.is_on_device(transfer.to) || !self.is_on_device(transfer.from) {
            return self.copy(NULL_STREAM, transfer, true);
        }
        self.forbid_in_capture(Some(NULL_STREAM))?;
        let operation = self.operation(&Work::Copy(transfer))?;
        self.enqueue_across(devices, operation)
    }

    /// Fails as submitting `work` would.
    pub(super) fn check(&mut self, work: &Work) -> Result {
        match *work {
            Work::Copy(_) | Work::Fill(_) | Work::Write(..) | Work::WaitValue(_) => self.operation(work).map(drop),
            Work::Batch(ref batch) => batch.steps.iter().try_for_each(|step| self.check(step)),
            Work::WaitEvent(event) | Work::RecordEvent(event) => {
                self.check_event(event).map_err(|_| Error::InvalidValue)
            }
            Work::Free(address) => valid(self.freeable(address, &[MemoryKind::Device]).is_some()),
            _ => Ok(()),
        }
    }

    /// What the GPU is to do for `work`.
    pub(super) fn operation(&mut self, work: &Work) -> Result<Operation> {
        Ok(match work {
            Work::Kernel(work) => self.launch(work)?,
            &Work::Copy(Transfer { to, from, extent, kind }) => {
                // The last is `hipMemcpyDeviceToDeviceNoCU`.
                require(matches!(kind, 0..=4 | 1024), Error::InvalidMemcpyDirection)?;
                if extent.contains(&0) {
                    return Ok(Operation::Marker);
                }
                self.checked(Operation::Copy { to: self.locate(to, extent)?, from: self.locate(from, extent)?, extent })
            }
            Work::Fill(fill) if fill.extent.contains(&0) => Operation::Marker,
            &Work::Fill(Fill { to, extent, value, width }) => {
                Operation::Fill { to: self.locate_known(to, extent)?, extent, value, width }
            }
            Work::Write(address, bytes) => {
                let size = bytes.len() as u64;
                self.locate_known(Side::linear(*address, size), [size, 1, 1])?;
                Operation::Write { address: *address, bytes: bytes.clone() }
            }
            &Work::WaitValue(wait) => {
                self.locate_known(Side::linear(wait.address, wait.width.into()), [wait.width.into(), 1, 1])?;
                Operation::WaitValue { wait }
            }
            &Work::Host(callback) => self.call_back(callback)?,
            &Work::RecordEvent(event) => self.stamp(event)?,
            &Work::Allocate(address) => Operation::Allocate { address },
            &Work::Free(address) => Operation::Retire { address },
            Work::Empty | Work::Batch(_) | Work::Child(_) | Work::WaitEvent(_) => Operation::Marker,
        })
    }

    /// Has the next kernel print where the host does, and after what that has printed.
    pub(super) fn prepare_to_print(&mut self) -> Result {
        system::flush_output();
        let output = Output::current();
        if std::mem::replace(&mut self.output, output) == output { Ok(()) } else { self.connection.redirect() }
    }

    fn launch(&mut self, work: &KernelWork) -> Result<Operation> {
        if work.kernel.facts.may_print {
            self.prepare_to_print()?;
        }
        let launch = Launch {
            kernel: work.kernel.facts.id,
            grid: work.grid,
            block: work.block,
            shared_size: work.shared_size,
            stack_size: self.settings.stack_size as u32,
            cooperative: work.cooperative,
            multi_grid: work.multi_grid,
            arguments: work.arguments.bytes.clone(),
            range: None,
        };
        Ok(match work.items {
            Some(items) => Operation::PartialLaunch { launch, items },
            None => Operation::Launch { launch },
        })
    }

    /// Checks that a box lies within one allocation, or else is the program's ordinary memory.
    fn locate(&self, side: Side, extent: [u64; 3]) -> Result<Strided> {
        let Side { address, row_pitch, slice_pitch, .. } = side;
        valid(address != 0)?;
        require(extent[0] <= row_pitch, Error::InvalidPitchValue)?;
        let size = side.reach(extent).filter(|&size| address.checked_add(size).is_some()).ok_or(Error::InvalidValue)?;
        // Only a part of what is copied may be registered. What device `malloc` gave is the GPU's to check.
        let allocation = self.allocation(address).filter(|allocation| allocation.kind != MemoryKind::Registered);
        if allocation.is_some() && !self.is_allocated(address, size) {
            return Err(Error::InvalidValue.misuse("it runs past the end of its buffer", Some(Span { address, size })));
        }
        Ok(Strided { address, row_pitch, slice_pitch })
    }

    fn locate_known(&self, side: Side, extent: [u64; 3]) -> Result<Strided> {
        let located = self.locate(side, extent)?;
        let span = Span { address: side.address, size: side.reach(extent).unwrap_or(1) };
        let stray = || Error::InvalidValue.misuse("its memory is not within one live allocation", Some(span));
        self.holds(side, extent).then_some(located).ok_or_else(stray)
    }

    fn is_on_device(&self, side: Side) -> bool {
        self.allocation(side.address).is_some_and(|it| !it.is_host() && !it.is_managed())
    }

    /// Whether a box that isn't empty lies within one allocation.
    fn holds(&self, side: Side, extent: [u64; 3]) -> bool {
        side.reach(extent).is_some_and(|size| self.is_allocated(side.address, size))
    }

    fn is_pageable(&self, side: Side, extent: [u64; 3]) -> bool {
        !self.window.contains(side.address) && !self.holds(side, extent)
    }
}
