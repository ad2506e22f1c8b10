//! Saving a paused GPU.

use std::io::Write;
use std::ops::Range;

use lanedb_machine::Address;
use lanedb_target::{Error, Focus, Gpu, Image, Inspect, Result, SavedStop, ThreadId};
use rustc_hash::FxHashMap;

use super::{Index, MAGIC, Registers, SavedModule, SavedWave, Span, VERSION};
use crate::debug::VirtualTarget;
use crate::debug::inventory::{Inventory, architecture_key};

const CHUNK: u64 = 1 << 20;

struct Saver<'a> {
    target: &'a VirtualTarget,
    out: &'a mut dyn Write,
    offset: u64,
    /// The shared memory and the arguments of each group so far.
    groups: FxHashMap<u64, [Span; 2]>,
}

pub fn save(target: &VirtualTarget, stop: Option<&SavedStop>, out: &mut dyn Write) -> Result<()> {
    let Some(memory) = target.lock().client.as_ref().map(|client| client.memory.clone()) else { return Ok(()) };
    let mut saver = Saver { target, out, offset: 0, groups: FxHashMap::default() };
    saver.put(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
    let mut modules = Vec::new();
    for module in target.modules() {
        let Image::Bytes(image) = &module.image else { continue };
        let (architecture, image) = (architecture_key(target.module_architecture(module.id)?), saver.put(image)?);
        modules.push(SavedModule { id: module.id, name: module.name, architecture, bias: module.bias, image });
    }
    let mut waves = target.threads().into_iter().map(|id| saver.wave(id)).collect::<Result<Vec<_>>>()?;
    waves.sort_by_key(|wave| wave.id);
    // Memory that the program has registered is its own, and is saved with the host.
    let own = memory.allocations().into_iter().filter(|allocation| memory.is_device_address(allocation.address));
    let allocations = own.map(|allocation| Ok((allocation.address, saver.global(allocation.range())?)));
    let allocations = allocations.collect::<Result<_>>()?;

    let index = encode(&Index { inventory: Inventory::of(target), modules, allocations, waves, stop: stop.cloned() })?;
    let Span { offset, .. } = saver.put(&index)?;
    saver.put(&[&offset.to_le_bytes()[..], &crc32fast::hash(&index).to_le_bytes()].concat()).map(drop)
}

fn encode(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    postcard::to_extend(value, Vec::new()).map_err(|error| Error::Refused(format!("Cannot save the GPU: {error}.")))
}

impl Saver<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<Span> {
        self.out.write_all(bytes).map_err(|error| Error::io("Cannot save the GPU", error))?;
        let span = Span { offset: self.offset, size: bytes.len() as u64 };
        self.offset += span.size;
        Ok(span)
    }

    fn global(&mut self, range: Range<u64>) -> Result<Span> {
        let span = Span { offset: self.offset, size: range.end - range.start };
        let mut buffer = vec![0; span.size.min(CHUNK) as usize];
        for address in range.clone().step_by(CHUNK as usize) {
            let bytes = &mut buffer[..(range.end - address).min(CHUNK) as usize];
            self.target.read_memory(None, Address::global(address), bytes)?;
            self.put(bytes)?;
        }
        Ok(span)
    }

    fn wave(&mut self, id: ThreadId) -> Result<SavedWave> {
        let (target, focus) = (self.target, Focus { thread: id, lane: 0 });
        let architecture = target.architecture(id)?;
        let read = |register| Some((register, target.read_register(focus, register).ok()?.into()));
        let registers: Registers = architecture.registers().iter().filter_map(|info| read(info.register)).collect();
        let (key, private, of_group) = target.with_wave(id, |group, index| {
            let (key, wave) = (group.id.key(), &group.slots[index].wave);
            let size = wave.private_size() as usize;
            let mut private = vec![0; size * architecture.lanes() as usize];
            for (bytes, lane) in private.chunks_mut(size.max(1)).zip(0..) {
                wave.read_private(lane, 0, bytes);
            }
            let is_new = !self.groups.contains_key(&key);
            Ok((key, private, is_new.then(|| [group.shared.to_vec(), group.id.dispatch.launch.arguments.to_vec()])))
        })?;
        if let Some([shared, arguments]) = of_group {
            let spans = [self.put(&shared)?, self.put(&arguments)?];
            self.groups.insert(key, spans);
        }
        let [shared, arguments] = self.groups[&key];
        Ok(SavedWave {
            id,
            info: target.thread_info(id)?,
            architecture: architecture_key(architecture),
            active_lanes: target.active_lanes(id)?,
            activity: target.activity(id),
            callers: target.callers(focus)?,
            registers: self.put(&encode(&registers)?)?,
            private: self.put(&private)?,
            shared,
            arguments,
        })
    }
}
