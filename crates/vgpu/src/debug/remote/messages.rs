//! What a debugger and a monitor say. Each message is its length in four bytes, and then its postcard encoding.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use lanedb_machine::{Address, Register};
use lanedb_target::{
    Checks, Condition, Error, Event, Focus, Image, Module, ModuleId, ModuleKind, Resume, SavedStop, Scope, StopReason,
    ThreadId, Watch, WatchId,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The monitor's first words, which bring its GPU's event descriptor. The last number changes with any message.
pub const GREETING: &str = concat!("lanedb ", env!("CARGO_PKG_VERSION"), " monitor 1");
/// The most memory that one request reads.
pub const CHUNK: usize = 1 << 20;

/// A call of the target. The reply is a [`Reply`] of what the method of that name gives.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Threads,
    ThreadInfo(ThreadId),
    /// Gives its name, as does the next.
    Architecture(ThreadId),
    ModuleArchitecture(ModuleId),
    ActiveLanes(ThreadId),
    /// Gives the bytes, of which those before a failing address are good, and the outcome.
    ReadMemory(Option<Focus>, Address, u32),
    ReadRegister(Focus, Register),
    Callers(Focus),
    LaneId(Focus),
    Activity(ThreadId),
    Inventory,
    /// Pieces of bytes come before the reply, and an empty one ends them.
    Save(Option<SavedStop>),
    NextEvent,
    SetScope(Scope),
    Hold(ThreadId),
    Resume(ThreadId, Resume),
    WriteMemory(Option<Focus>, Address, ByteBuf),
    WriteRegister(Focus, Register, ByteBuf),
    InsertBreakpoint(u64, Option<Condition>),
    RemoveBreakpoint(u64),
    InsertWatch(WatchId, Watch),
    RemoveWatch(WatchId),
    SetChecks(Checks),
}

pub type Reply<T> = Result<T, Failure>;

#[derive(Serialize, Deserialize)]
pub enum Failure {
    Memory(Address),
    Register(Register),
    NoThread,
    Other(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::Memory(address) => Failure::Memory(address),
            Error::Register(register) => Failure::Register(register),
            Error::NoThread => Failure::NoThread,
            other => Failure::Other(other.to_string()),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure {
            Failure::Memory(address) => Error::Memory(address),
            Failure::Register(register) => Error::Register(register),
            Failure::NoThread => Error::NoThread,
            Failure::Other(sentence) => Error::Refused(sentence),
        }
    }
}

/// The events that a GPU raises while it records no history.
#[derive(Serialize, Deserialize)]
pub enum GpuEvent {
    Stopped(ThreadId, StopReason),
    Blocked(ThreadId, Vec<ThreadId>),
    ThreadExited(ThreadId),
    /// Each module's id, name, bias and image.
    Loaded(Vec<(ModuleId, String, u64, ByteBuf)>),
    Unloaded(Vec<ModuleId>),
    Overwritten(Vec<WatchId>),
    Warning(String),
}

impl From<Event> for GpuEvent {
    fn from(event: Event) -> GpuEvent {
        let parts = |Module { id, name, image, bias, .. }| match image {
            Image::Bytes(bytes) => Some((id, name, bias, bytes.to_vec().into())),
            Image::File(_) => None,
        };
        match event {
            Event::Stopped { thread, reason } => GpuEvent::Stopped(thread, reason),
            Event::Blocked { thread, on } => GpuEvent::Blocked(thread, on),
            Event::ThreadExited(thread) => GpuEvent::ThreadExited(thread),
            Event::Loaded(modules) => GpuEvent::Loaded(modules.into_iter().filter_map(parts).collect()),
            Event::Unloaded(modules) => GpuEvent::Unloaded(modules),
            Event::Overwritten(watches) => GpuEvent::Overwritten(watches),
            Event::Warning(sentence) => GpuEvent::Warning(sentence),
            other => GpuEvent::Warning(format!("The GPU raised an event that can't be passed on: {other:?}.")),
        }
    }
}

impl From<GpuEvent> for Event {
    fn from(event: GpuEvent) -> Event {
        let module = |(id, name, bias, image): (_, _, _, ByteBuf)| Module {
            id,
            name,
            kind: ModuleKind::Device,
            image: Image::Bytes(image.into_vec().into()),
            bias,
        };
        match event {
            GpuEvent::Stopped(thread, reason) => Event::Stopped { thread, reason },
            GpuEvent::Blocked(thread, on) => Event::Blocked { thread, on },
            GpuEvent::ThreadExited(thread) => Event::ThreadExited(thread),
            GpuEvent::Loaded(modules) => Event::Loaded(modules.into_iter().map(module).collect()),
            GpuEvent::Unloaded(modules) => Event::Unloaded(modules),
            GpuEvent::Overwritten(watches) => Event::Overwritten(watches),
            GpuEvent::Warning(sentence) => Event::Warning(sentence),
        }
    }
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut bytes = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    socket.write_all(&bytes)
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<T> {
    let (mut length, mut bytes) = ([0; 4], Vec::new());
    socket.read_exact(&mut length)?;
    socket.take(u32::from_le_bytes(length).into()).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
