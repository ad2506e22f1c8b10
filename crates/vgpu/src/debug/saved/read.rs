//! Looking at a GPU that was saved.

use std::sync::Arc;

use lanedb_machine::{Address, Lane, LaneMask, Register, Space};
use lanedb_target::{
    Activity, Agent, Architecture, Caller, Dispatch, Error, FilePart, Focus, Gpu, Image, Inspect, Module, ModuleId,
    ModuleKind, Queue, Result, SavedTarget, ThreadId, ThreadInfo,
};

use super::{Index, MAGIC, Registers, SavedWave, Span, VERSION};
use crate::amd::{generic_pointer, names, resolve};
use crate::debug::inventory::architecture_named;
use crate::execute::deinterleave;

/// The most bytes that are read whole: of the index, of all code together, and of one wave's registers.
const INDEX_LIMIT: u64 = 256 << 20;
const CODE_LIMIT: u64 = 4 << 30;
const REGISTERS_LIMIT: u64 = 1 << 20;

struct SavedGpu {
    bytes: FilePart,
    index: Index,
}

fn damaged() -> Error {
    Error::Refused("The GPU's part of the core file is damaged.".into())
}

/// Reads what a virtual GPU has saved. `None` if it is something else.
pub fn restore(bytes: &FilePart) -> Result<Option<SavedTarget>> {
    let Some(version) = array::<12>(bytes, 0).filter(|magic| *magic == MAGIC).and_then(|_| array(bytes, 12)) else {
        return Ok(None);
    };
    let version = u32::from_le_bytes(version);
    if version != VERSION {
        let sentence = format!("The core file's GPU is in format {version}, and this lanedb reads format {VERSION}.");
        return Err(Error::Refused(sentence));
    }
    let index = read_index(bytes).filter(is_sound).ok_or_else(damaged)?;
    let (mut modules, mut room) = (Vec::new(), CODE_LIMIT.min(bytes.size()));
    for module in &index.modules {
        let image = Image::Bytes(whole(bytes, module.image, room).ok_or_else(damaged)?.into());
        room -= module.image.size;
        modules.push(Module {
            id: module.id,
            name: module.name.clone(),
            kind: ModuleKind::Device,
            image,
            bias: module.bias,
        });
    }
    let stop = index.stop.clone();
    Ok(Some(SavedTarget { state: Box::new(SavedGpu { bytes: bytes.clone(), index }), modules, stop }))
}

fn array<const N: usize>(bytes: &FilePart, offset: u64) -> Option<[u8; N]> {
    let mut array = [0; N];
    bytes.read(offset, &mut array).ok().map(|()| array)
}

fn whole(bytes: &FilePart, span: Span, limit: u64) -> Option<Vec<u8>> {
    let mut all = (span.size <= limit).then(|| vec![0; span.size as usize])?;
    bytes.read(span.offset, &mut all).ok().map(|()| all)
}

fn read_index(bytes: &FilePart) -> Option<Index> {
    let end = bytes.size().checked_sub(12)?;
    let (offset, checksum) = (u64::from_le_bytes(array(bytes, end)?), u32::from_le_bytes(array(bytes, end + 8)?));
    let index = whole(bytes, Span { offset, size: end.checked_sub(offset)? }, INDEX_LIMIT)?;
    (crc32fast::hash(&index) == checksum).then(|| postcard::from_bytes(&index).ok())?
}

/// Whether the numbers that lanes are counted with are those that a GPU could have.
fn is_sound(index: &Index) -> bool {
    let is_wave = |SavedWave { info, .. }: &SavedWave| {
        info.position
            .is_some_and(|at| matches!(at.wave_size, 32 | 64) && info.used_lanes <= at.wave_size && at.wave < 64)
    };
    index.waves.iter().all(is_wave) && index.stop.iter().all(|stop| stop.focus.lane < 64)
}

impl SavedGpu {
    fn wave(&self, id: ThreadId) -> Result<&SavedWave> {
        let waves = &self.index.waves;
        waves.binary_search_by_key(&id, |wave| wave.id).map(|index| &waves[index]).map_err(|_| Error::NoThread)
    }

    /// The stored bytes that lie together from `address` on. There is at least one.
    fn locate(&self, focus: Option<Focus>, address: Address) -> Option<Span> {
        let from = |span: Span, start: u64| {
            let size = span.size.checked_sub(start).filter(|&size| size > 0)?;
            Some(Span { offset: span.offset.checked_add(start)?, size })
        };
        if address.space == Space::Global {
            let all = &self.index.allocations;
            let &(start, span) = all[..all.partition_point(|&(start, _)| start <= address.offset)].last()?;
            return from(span, address.offset.checked_sub(start)?);
        }
        let wave = self.wave(focus?.thread).ok()?;
        let width = wave.info.position?.wave_size;
        let private = |lane: Lane, offset| {
            let size = wave.private.size / u64::from(width);
            from(Span { size, ..from(wave.private, size.checked_mul(lane.into())?)? }, offset)
        };
        match address.space {
            Space::Local => from(wave.shared, address.offset),
            Space::Parameter => from(wave.arguments, address.offset),
            Space::PrivateLane => private(focus?.lane, address.offset),
            Space::PrivateWave => {
                let (lane, offset) = deinterleave(address.offset, width);
                private(lane, offset).map(|span| Span { size: span.size.min(4 - offset % 4), ..span })
            }
            Space::Global | Space::Generic => None,
        }
    }
}

impl Inspect for SavedGpu {
    fn threads(&self) -> Vec<ThreadId> {
        self.index.waves.iter().map(|wave| wave.id).collect()
    }

    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo> {
        Ok(self.wave(thread)?.info.clone())
    }

    fn architecture(&self, thread: ThreadId) -> Result<Arc<dyn Architecture>> {
        architecture_named(&self.wave(thread)?.architecture)
    }

    fn module_architecture(&self, module: ModuleId) -> Result<Arc<dyn Architecture>> {
        architecture_named(
            &self.index.modules.iter().find(|other| other.id == module).ok_or_else(damaged)?.architecture,
        )
    }

    fn active_lanes(&self, thread: ThreadId) -> Result<LaneMask> {
        Ok(self.wave(thread)?.active_lanes)
    }

    fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            let at = address.plus(done as u64);
            let span = self.locate(focus, resolve(at)).ok_or(Error::Memory(at))?;
            let length = span.size.min((bytes.len() - done) as u64) as usize;
            self.bytes.read(span.offset, &mut bytes[done..][..length]).map_err(|_| Error::Memory(at))?;
            done += length;
        }
        Ok(())
    }

    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        let encoded = whole(&self.bytes, self.wave(focus.thread)?.registers, REGISTERS_LIMIT).ok_or_else(damaged)?;
        let all: Registers = postcard::from_bytes(&encoded).map_err(|_| damaged())?;
        let found = all.into_iter().find(|(other, _)| *other == register).ok_or(Error::Register(register))?;
        Ok(found.1.into_vec())
    }

    fn callers(&self, focus: Focus) -> Result<Option<Vec<Caller>>> {
        Ok(self.wave(focus.thread)?.callers.clone())
    }

    fn generic_pointer(&self, _: Focus, address: Address) -> Result<u64> {
        generic_pointer(address)
    }

    fn gpu(&self) -> Option<&dyn Gpu> {
        Some(self)
    }
}

impl Gpu for SavedGpu {
    fn lane_id(&self, Focus { thread, lane }: Focus) -> Result<String> {
        Ok(names::lane(thread, self.wave(thread)?.info.position.ok_or_else(damaged)?, lane))
    }

    fn activity(&self, wave: ThreadId) -> Option<Activity> {
        self.wave(wave).ok()?.activity
    }

    fn agents(&self) -> Vec<Agent> {
        self.index.inventory.agents.clone()
    }

    fn queues(&self) -> Vec<Queue> {
        self.index.inventory.queues()
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        self.index.inventory.dispatches()
    }
}
