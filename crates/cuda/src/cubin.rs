//! The program's loaded code.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use lanedb_target::{Image, Module, ModuleId, ModuleKind};
use object::elf::SectionHeader64;
use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionKind, SymbolKind,
};
use rustc_hash::FxHashSet;

use crate::api::ImageInfo;
use crate::listing::{Function, Listings};
use crate::sass::INSTRUCTION_SIZE;
use lanedb_sass::{Flow, Generation};

/// One function's section.
struct Code {
    module: ModuleId,
    /// The driver's handle.
    cubin: u64,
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
    pub listings: Arc<Listings>,
    last_id: u64,
}

impl Cubins {
    pub fn add(&mut self, info: ImageInfo, generation: Generation, mut image: Vec<u8>) -> Module {
        const KERNEL: u8 = 0x10;
        self.place_new_functions(&mut image);
        let image: &Arc<[u8]> = &image.into();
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
                let target = |(offset, relocation): (u64, Relocation)| {
                    let RelocationTarget::Symbol(index) = relocation.target() else { return None };
                    let address = file.as_ref().ok()?.symbol_by_index(index).ok()?.address();
                    (address != 0).then(|| (offset, address.wrapping_add_signed(relocation.addend())))
                };
                let relocations = section.relocations().filter_map(target).collect();
                let function =
                    Function { generation, image: Arc::clone(image), in_image: in_image.clone(), relocations };
                self.listings.add(section.address(), function);
                let is_kernel = kernels.contains(&section.address());
                let code = Code {
                    module: id,
                    cubin: info.handle,
                    device: info.device,
                    generation,
                    is_kernel,
                    image: Arc::clone(image),
                    in_image,
                };
                self.code.insert(section.address(), code);
            }
        }
        let entry = file.iter().find_map(|file| file.symbol_by_name("__assert_fail").map(|symbol| symbol.address()));
        self.assertion_entries.extend(entry.filter(|entry| self.code.get(entry).is_some_and(|code| code.module == id)));
        let name = format!("cubin://{}#{}", info.device, id.0);
        Module { id, name, kind: ModuleKind::Device, image: Image::Bytes(Arc::clone(image)), bias: 0 }
    }

    /// A driver that loads functions as they are used gives the same cubin again each time. Its symbols then have the
    /// addresses of all that are loaded. This gives addresses to the sections of just those that are new, so that each
    /// function is in one module.
    fn place_new_functions(&self, image: &mut [u8]) -> Option<()> {
        let file = ElfFile64::<LittleEndian>::parse(&*image).ok()?;
        let table = file.elf_header().e_shoff.get(LittleEndian) as usize;
        let changes: Vec<(usize, u64)> = (file.symbols())
            .filter(|symbol| symbol.kind() == SymbolKind::Section && symbol.address() != 0)
            .filter_map(|symbol| {
                let section = file.section_by_index(symbol.section_index()?).ok()?;
                let address = if self.code.contains_key(&symbol.address()) { 0 } else { symbol.address() };
                (section.kind() == SectionKind::Text).then_some((section.index().0, address))
            })
            .collect();
        for (index, address) in changes {
            let header = image.get_mut(table + index * size_of::<SectionHeader64<LittleEndian>>()..)?;
            object::from_bytes_mut::<SectionHeader64<LittleEndian>>(header).ok()?.0.sh_addr.set(LittleEndian, address);
        }
        Some(())
    }

    /// The cubin of the driver's module with this handle.
    pub fn image_of(&self, module: u64) -> Option<ImageInfo> {
        self.loaded.iter().map(|&(_, info)| info).find(|info| info.module == module)
    }

    /// Where the call that returns to `address` has its result put, as a distance from the stack pointer.
    pub fn result_slot(&self, address: u64) -> Option<u64> {
        let (start, code) = self.code.range(..address).next_back()?;
        let before = code.image.get(code.in_image.clone())?.get(..(address - start) as usize)?;
        lanedb_sass::result_slot(before.as_chunks().0, code.generation)
    }

    pub fn remove(&mut self, is_gone: impl Fn(&ImageInfo) -> bool) -> Vec<ModuleId> {
        let ids: Vec<ModuleId> = self.loaded.extract_if(.., |(_, info)| is_gone(info)).map(|(id, _)| id).collect();
        self.code.retain(|_, code| !ids.contains(&code.module));
        self.listings.retain(|address| self.code.contains_key(&address));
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

    /// Each instruction of a kernel and of the functions in its cubin, which may be in several modules, by its address.
    pub fn flows_of_kernel(&self, entry: u64) -> impl Iterator<Item = (u64, Flow)> {
        let kernel = self.code.range(..=entry).next_back().map(|(&start, code)| (start, code.cubin));
        let is_reachable = move |&(&start, code): &(&u64, &Code)| {
            kernel.is_some_and(|kernel| start == kernel.0 || (code.cubin == kernel.1 && !code.is_kernel))
        };
        let starts = self.code.iter().filter(is_reachable).map(|(&start, _)| start);
        starts.flat_map(|start| (start..).step_by(INSTRUCTION_SIZE as usize).zip(self.flow_from(start)))
    }
}
