//! The program's loaded code.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use lanedb_target::{Image, Module, ModuleId, ModuleKind};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind};
use rustc_hash::FxHashSet;

use crate::api::ImageInfo;
use crate::flow::{Flow, Generation};
use crate::sass::INSTRUCTION_SIZE;

/// One function's section.
struct Code {
    module: ModuleId,
    device: u32,
    generation: Generation,
    is_kernel: bool,
    image: Arc<[u8]>,
    in_image: Range<usize>,
}

#[derive(Default)]
pub struct Cubins {
    loaded: Vec<(ModuleId, ImageInfo)>,
    /// By run-time address.
    code: BTreeMap<u64, Code>,
    /// The first instructions of `__assert_fail`, where it hasn't been inlined.
    pub assertion_entries: Vec<u64>,
    last_id: u64,
}

impl Cubins {
    pub fn add(&mut self, info: ImageInfo, generation: Generation, image: &Arc<[u8]>) -> Module {
        const KERNEL: u8 = 0x10;
        self.last_id += 1;
        let id = ModuleId(self.last_id);
        self.loaded.push((id, info));
        let file = ElfFile64::<LittleEndian>::parse(&**image);
        let symbols = file.iter().flat_map(|file| file.symbols());
        let kernels = symbols.filter(|symbol| symbol.elf_symbol().st_other.0 & KERNEL != 0);
        let kernels: FxHashSet<u64> = kernels.map(|symbol| symbol.address()).collect();
        let sections = file.iter().flat_map(|file| file.sections());
        for section in sections.filter(|section| section.kind() == SectionKind::Text && section.address() != 0) {
            if let Some((start, size)) = section.file_range() {
                let in_image = start as usize..start.saturating_add(size) as usize;
                let is_kernel = kernels.contains(&section.address());
                let code =
                    Code { module: id, device: info.device, generation, is_kernel, image: Arc::clone(image), in_image };
                self.code.insert(section.address(), code);
            }
        }
        let entry = file.iter().find_map(|file| file.symbol_by_name("__assert_fail").map(|symbol| symbol.address()));
        self.assertion_entries.extend(entry.filter(|entry| self.code.contains_key(entry)));
        let name = format!("cubin://{}#{}", info.device, id.0);
        Module { id, name, kind: ModuleKind::Device, image: Image::Bytes(Arc::clone(image)), bias: 0 }
    }

    pub fn remove(&mut self, is_gone: impl Fn(&ImageInfo) -> bool) -> Vec<ModuleId> {
        let ids: Vec<ModuleId> = self.loaded.extract_if(.., |(_, info)| is_gone(info)).map(|(id, _)| id).collect();
        self.code.retain(|_, code| !ids.contains(&code.module));
        self.assertion_entries.retain(|entry| self.code.contains_key(entry));
        ids
    }

    pub fn device_of(&self, module: ModuleId) -> Option<u32> {
        self.loaded.iter().find(|(id, _)| *id == module).map(|(_, info)| info.device)
    }

    /// The device that has code at `address`, and that code to the end of its function.
    pub fn code_at(&self, address: u64) -> Option<(u32, &[u8])> {
        let (start, code) = self.code.range(..=address).next_back()?;
        let rest = code.image.get(code.in_image.clone())?.get((address - start) as usize..)?;
        (!rest.is_empty()).then_some((code.device, rest))
    }

    /// What the instructions from `address` to the end of its function may do.
    pub fn flow_from(&self, address: u64) -> impl Iterator<Item = Flow> {
        let generation = self.code.range(..=address).next_back().map(|(_, code)| code.generation).unwrap_or_default();
        let instructions = self.code_at(address).into_iter().flat_map(|(_, code)| code.as_chunks().0);
        instructions.map(move |instruction| Flow::of(instruction, generation))
    }

    pub fn flow_at(&self, address: u64) -> Option<Flow> {
        self.flow_from(address).next()
    }

    /// Each instruction of a kernel and of the functions in its cubin, by its address.
    pub fn flows_of_kernel(&self, entry: u64) -> impl Iterator<Item = (u64, Flow)> {
        let kernel = self.code.range(..=entry).next_back().map(|(&start, code)| (start, code.module));
        let is_reachable = move |&(&start, code): &(&u64, &Code)| {
            kernel.is_some_and(|kernel| start == kernel.0 || (code.module == kernel.1 && !code.is_kernel))
        };
        let starts = self.code.iter().filter(is_reachable).map(|(&start, _)| start);
        starts.flat_map(|start| (start..).step_by(INSTRUCTION_SIZE as usize).zip(self.flow_from(start)))
    }
}
