//! GDB's JIT interface: a list of ELF objects in memory, and a function that is called when it changes.

use lanedb_target::{Image, Module, ModuleKind};

use super::elf::{self, ElfFile};
use super::{Changes, Loaded, Modules, Source, plant_hook};
use crate::memory::Memory;
use crate::traps::Traps;

const REGISTER: u64 = 1;
const UNREGISTER: u64 = 2;
const ENTRY_LIMIT: usize = 1 << 16;
const OBJECT_LIMIT: u64 = 512 << 20;

/// One JIT's list. Every library that has LLVM linked in has its own.
#[derive(Clone, Copy)]
pub struct Registry {
    pub hook: u64,
    descriptor: u64,
}

impl Registry {
    pub fn find(file: &ElfFile, bias: u64) -> Option<Registry> {
        let hook = file.symbol("__jit_debug_register_code", bias)?;
        Some(Registry { hook, descriptor: file.symbol("__jit_debug_descriptor", bias)? })
    }
}

impl Modules {
    /// Watches a registry, and loads what is in it already.
    pub(super) fn add_registry(&mut self, registry: Registry, traps: &mut Traps, changes: &mut Changes) {
        if plant_hook(traps, registry.hook).is_err() {
            return;
        }
        self.registries.push(registry);
        let follow = |address: u64| traps.memory.word(address).ok().filter(|&entry| entry != 0);
        let first = follow(registry.descriptor.wrapping_add(16));
        for entry in std::iter::successors(first, |&entry| follow(entry)).take(ENTRY_LIMIT) {
            self.add_object(entry, &traps.memory, changes);
        }
    }

    /// Forgets the registries in libraries that have been unloaded.
    pub(super) fn drop_registries(&mut self, changes: &Changes) {
        self.registries.retain(|registry| !changes.unloaded.iter().any(|module| module.contains(registry.hook)));
    }

    pub(super) fn update_jit(&mut self, pc: u64, traps: &Traps, changes: &mut Changes) {
        let Some(registry) = self.registries.iter().find(|registry| registry.hook == pc) else { return };
        let Ok([version_and_action, entry]) = traps.memory.words(registry.descriptor) else { return };
        match version_and_action >> 32 {
            REGISTER => self.add_object(entry, &traps.memory, changes),
            UNREGISTER => changes.unloaded.extend(self.loaded.extract_if(.., |old| old.source == Source::Jit(entry))),
            _ => {}
        }
    }

    fn add_object(&mut self, entry: u64, memory: &Memory, changes: &mut Changes) {
        let source = Source::Jit(entry);
        if self.loaded.iter().any(|module| module.source == source) {
            return;
        }
        let object = read_object(entry, memory).and_then(|(at, bytes)| Some((at, elf::code_ranges(&bytes)?, bytes)));
        let Some((address, ranges, bytes)) = object else {
            return changes.warnings.push(format!("The JIT entry at {entry:#x} is not a readable ELF object."));
        };
        let id = self.new_id();
        self.loaded.push(Loaded { id, source, bias: 0, ranges, path: None, link: None });
        let name = format!("<in-memory@{address:#x}>");
        changes.loaded.push(Module { id, name, kind: ModuleKind::Jit, image: Image::Bytes(bytes.into()), bias: 0 });
    }
}

/// The address and bytes of an entry's object.
fn read_object(entry: u64, memory: &Memory) -> Option<(u64, Vec<u8>)> {
    let [_next, _previous, address, size] = memory.words(entry).ok()?;
    let mut bytes = (size <= OBJECT_LIMIT).then(|| vec![0; size as usize])?;
    memory.read(address, &mut bytes).ok()?;
    Some((address, bytes))
}
