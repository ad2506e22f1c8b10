//! Memory and events that other processes use too. Each process has a GPU of its own, and those map the same file.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;

use lanedb_wire::{Call, Comparison, Mapping, Operation, Point, Reply, Request, Span, ValueWait};

use super::{Gpu, MemoryKind};
use crate::status::{Error, Result, require, valid};
use crate::system::{Backing, Ticket, call_site};

/// The first word of each kind of handle, which ends in its format's version.
const MEMORY: u64 = u64::from_le_bytes(*b"lanedbm1");
const EVENT: u64 = u64::from_le_bytes(*b"lanedbe1");
/// An event's file has the number of its last record, and then this many words for the numbers of those that ended.
const SLOTS: u64 = 511;

/// `hipIpcMemHandle_t`, `hipIpcEventHandle_t` and `hipMemPoolPtrExportData`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SharedHandle {
    kind: u64,
    ticket: Ticket,
    /// Where in the file the allocation is, and where in that the pointer.
    offset: u64,
    size: u64,
    inside: u64,
    unused: [u64; 2],
}

/// The files behind exported allocations, by address.
#[derive(Default)]
pub struct Exports(pub(super) BTreeMap<u64, (Backing, u64)>);

/// An event that other processes record or wait for. Its records are numbered from 1.
pub struct SharedEvent {
    file: Backing,
    /// Where the GPU has the file.
    address: u64,
    /// The end of a queue that waits for the records of other processes.
    tail: Point,
    /// The last record that this process has made or begun to wait for.
    known: u64,
}

fn handle(kind: u64, file: &Backing, offset: u64, size: u64, inside: u64) -> Result<SharedHandle> {
    let ticket = file.ticket().map_err(|_| Error::OperatingSystem)?;
    Ok(SharedHandle { kind, ticket, offset, size, inside, unused: [0; 2] })
}

impl SharedHandle {
    pub fn is_own(&self) -> bool {
        self.ticket.process == std::process::id()
    }

    fn open(&self, kind: u64) -> Result<Backing> {
        valid(self.kind == kind && self.inside < self.size)?;
        let gone =
            |_| Error::InvalidValue.because("the process that made the handle has ended, or has freed what it names");
        self.ticket.open().map_err(gone)
    }
}

impl SharedEvent {
    pub fn handle(&self) -> Result<SharedHandle> {
        handle(EVENT, &self.file, 0, 8 * (1 + SLOTS), 0)
    }

    fn last_record(&self) -> Result<u64> {
        let mut word = [0; 8];
        self.file.0.read_exact_at(&mut word, 0).map_err(|_| Error::OperatingSystem)?;
        Ok(u64::from_le_bytes(word))
    }

    fn slot(&self, record: u64) -> u64 {
        self.address + 8 * (1 + record % SLOTS)
    }

    /// Begins a record, and gives the operation that ends it.
    pub fn record(&mut self) -> Result<Operation> {
        self.known = self.last_record()?.wrapping_add(1);
        let bytes = self.known.to_le_bytes().to_vec();
        self.file.0.write_all_at(&bytes, 0).map_err(|_| Error::OperatingSystem)?;
        Ok(Operation::Write { address: self.slot(self.known), bytes })
    }
}

impl Gpu {
    pub fn export_memory(&mut self, pointer: u64) -> Result<SharedHandle> {
        let allocation = self.allocation(pointer).filter(|it| it.kind == MemoryKind::Device);
        let Span { address, size } = allocation.ok_or(Error::InvalidValue)?.span;
        if !self.exports.0.contains_key(&address) {
            let (Reply::Number { number: offset }, Some(file)) =
                self.connection.call_for_file(Call::Export { address })?
            else {
                return Err(Error::InvalidValue);
            };
            self.exports.0.insert(address, (Backing::keep(file).map_err(|_| Error::OperatingSystem)?, offset));
        }
        let (file, offset) = &self.exports.0[&address];
        handle(MEMORY, file, *offset, size, pointer - address)
    }

    /// Maps another process's allocation as one of `kind`, and gives the pointer that was exported.
    pub fn import_memory(&mut self, handle: &SharedHandle, kind: MemoryKind, device: u32) -> Result<u64> {
        let address = self.map_file(&handle.open(MEMORY)?, handle.offset, handle.size, device, call_site())?;
        self.remember(Span { address, size: handle.size }, kind, device);
        Ok(address + handle.inside)
    }

    fn map_file(&self, file: &Backing, offset: u64, size: u64, device: u32, site: Vec<u64>) -> Result<u64> {
        let device = self.physical(device);
        let mapping = Mapping { address: None, offset, size, device, writable: true, is_fresh: false, site };
        self.connection.lend(file)?;
        self.connection.ask(Call::Map { mapping })
    }

    /// Makes an event to share, or opens another process's.
    pub(super) fn share_event(&mut self, handle: Option<&SharedHandle>, device: u32) -> Result<SharedEvent> {
        let size = 8 * (1 + SLOTS);
        let file = match handle {
            Some(handle) => {
                handle.open(EVENT).and_then(|file| require(!handle.is_own(), Error::InvalidContext).map(|()| file))?
            }
            None => Backing::new(c"lanedb-event", size).map_err(|_| Error::OutOfMemory)?,
        };
        let address = self.map_file(&file, 0, size, device, Vec::new())?;
        Ok(SharedEvent { file, address, tail: self.open_queue(device)?, known: 0 })
    }

    /// The point at which the event's last record ends, if another process has made one since this was last asked.
    pub(super) fn foreign_record(&mut self, event: &mut SharedEvent) -> Result<Option<Point>> {
        let value = event.last_record()?;
        if std::mem::replace(&mut event.known, value) == value {
            return Ok(None);
        }
        let wait =
            ValueWait { address: event.slot(value), width: 8, value, mask: u64::MAX, comparison: Comparison::AtLeast };
        event.tail = self.append_untimed(event.tail, Vec::new(), Operation::WaitValue { wait })?;
        Ok(Some(event.tail))
    }

    /// Lets an event go, once the streams that record it or wait for it have got that far.
    pub(super) fn unshare_event(&mut self, event: SharedEvent, device: u32) -> Result {
        if self.query(vec![event.tail]).is_err() {
            // A stream may still wait on its queue, which must outlive it.
            return Ok(());
        }
        self.connection.send(&Request::CloseQueue { queue: event.tail.queue })?;
        self.run_after_all(device, Operation::Free { address: event.address })
    }
}
