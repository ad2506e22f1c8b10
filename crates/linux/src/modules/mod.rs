//! The ELF images in a process: its program, the loader's libraries and JIT-compiled code.

mod elf;
mod jit;
mod loader;
mod tls;

use std::ops::Range;
use std::path::PathBuf;

use lanedb_target::{Error, Image, Module, ModuleId, ModuleKind, Result};

use crate::memory::Memory;
use crate::task::Task;
use crate::traps::Traps;
use elf::ElfFile;
use jit::Registry;
use loader::{Link, Loader};

pub fn foreign_program() -> Error {
    Error::Refused("The program is not for x86-64, so lanedb cannot debug it.".into())
}

/// What the kernel told a program about itself when it started.
pub struct Auxiliary {
    pub program_headers: u64,
    pub entry: u64,
    interpreter: u64,
    vdso: u64,
}

impl Auxiliary {
    pub fn read(task: Task) -> Result<Auxiliary> {
        let bytes = std::fs::read(task.file("auxv")).map_err(|error| Error::io("Cannot read the program", error))?;
        Ok(Auxiliary::parse(&bytes))
    }

    pub fn parse(bytes: &[u8]) -> Auxiliary {
        let words: Vec<u64> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let find = |key| words.as_chunks().0.iter().find(|[tag, _]| *tag == key).map_or(0, |[_, value]| *value);
        Auxiliary {
            program_headers: find(libc::AT_PHDR),
            entry: find(libc::AT_ENTRY),
            interpreter: find(libc::AT_BASE),
            vdso: find(libc::AT_SYSINFO_EHDR),
        }
    }
}

/// Who loaded a module, and so who can unload it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Kernel,
    Loader,
    /// The JIT entry at this address.
    Jit(u64),
}

#[derive(Clone)]
pub struct Loaded {
    pub id: ModuleId,
    source: Source,
    bias: u64,
    /// Its run-time addresses.
    pub ranges: Vec<Range<u64>>,
    /// The file to look its symbols up in.
    path: Option<PathBuf>,
    /// Its entry in the loader's list.
    link: Option<Link>,
}

impl Loaded {
    fn contains(&self, address: u64) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }
}

/// The modules that were loaded and unloaded since the last check.
#[derive(Default)]
pub struct Changes {
    pub loaded: Vec<Module>,
    pub unloaded: Vec<Loaded>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Modules {
    /// The program comes first.
    loaded: Vec<Loaded>,
    last_id: u64,
    loader: Option<Loader>,
    registries: Vec<Registry>,
}

impl Modules {
    /// An empty list for the next program, which uses none of these ids.
    pub fn successor(&self) -> Modules {
        Modules { last_id: self.last_id, ..Modules::default() }
    }

    /// Finds what is loaded, and sets traps to hear of more.
    pub fn start(&mut self, task: Task, auxiliary: &Auxiliary, traps: &mut Traps) -> Result<Changes> {
        let link = task.file("exe");
        let name = std::fs::read_link(&link).unwrap_or_else(|_| link.clone());
        // The link still leads to a file that has been deleted or replaced.
        let path = if name.exists() { name.clone() } else { link };
        self.find(name.to_string_lossy().trim_end_matches(" (deleted)").to_owned(), path, auxiliary, traps)
    }

    /// Finds what is loaded with the program that has this name and file.
    pub fn find(&mut self, name: String, path: PathBuf, auxiliary: &Auxiliary, traps: &mut Traps) -> Result<Changes> {
        let mut changes = Changes::default();
        let program = ElfFile::open(&path).ok_or_else(foreign_program)?;
        let bias = auxiliary.entry.wrapping_sub(program.entry());
        self.add_file(FileModule { name, path, bias, link: None }, traps, &mut changes);

        self.loader = match program.interpreter() {
            Some(path) => {
                let bias = auxiliary.interpreter;
                let loader = ElfFile::open(&path).and_then(|file| Loader::find(&file, bias));
                let name = path.to_string_lossy().into_owned();
                self.add_file(FileModule { name, path, bias, link: None }, traps, &mut changes);
                if loader.is_none() {
                    changes.warnings.push("The program's loader is not glibc's: libraries will not be seen.".into());
                }
                loader
            }
            None => Loader::find(&program, bias),
        };
        self.add_vdso(auxiliary.vdso, traps, &mut changes);
        if let Some(loader) = self.loader {
            plant_hook(traps, loader.hook)?;
            self.update_libraries(traps, &mut changes);
        }
        Ok(changes)
    }

    /// Sets the traps that tell of changes, in a forked child's memory.
    pub fn plant_hooks(&self, traps: &mut Traps) -> Result<()> {
        let jits = self.registries.iter().map(|registry| registry.hook);
        self.loader.iter().map(|loader| loader.hook).chain(jits).try_for_each(|hook| traps.plant(hook))
    }

    /// Whether GDB would find the threads' library, and so name even a lone thread by its handle.
    pub fn has_thread_library(&self) -> bool {
        self.thread_libraries().next().is_some()
    }

    /// `libc`, and `libpthread` before glibc 2.34.
    fn thread_libraries(&self) -> impl Iterator<Item = &Loaded> {
        self.loaded.iter().filter(|module| {
            let name = module.path.as_ref().and_then(|path| path.file_name());
            name.is_some_and(|name| name == "libc.so.6" || name == "libpthread.so.0")
        })
    }

    fn new_id(&mut self) -> ModuleId {
        self.last_id += 1;
        ModuleId(self.last_id)
    }

    fn add_file(&mut self, module: FileModule, traps: &mut Traps, changes: &mut Changes) {
        let FileModule { name, path, bias, link } = module;
        let id = self.new_id();
        let kind = if self.loaded.is_empty() { ModuleKind::Executable } else { ModuleKind::Library };
        let source = if link.is_some() { Source::Loader } else { Source::Kernel };
        let file = ElfFile::open(&path);
        let ranges = file.iter().flat_map(|file| file.extent(bias)).collect();
        self.loaded.push(Loaded { id, source, bias, ranges, path: Some(path.clone()), link });
        changes.loaded.push(Module { id, name, kind, image: Image::File(path), bias });
        if let Some(registry) = file.and_then(|file| Registry::find(&file, bias)) {
            self.add_registry(registry, traps, changes);
        }
    }

    fn add_vdso(&mut self, address: u64, traps: &Traps, changes: &mut Changes) {
        let Some(bytes) = elf::read_image(&traps.memory, address) else { return };
        let id = self.new_id();
        let ranges = Vec::from_iter(Some(address..address + bytes.len() as u64));
        self.loaded.push(Loaded { id, source: Source::Kernel, bias: address, ranges, path: None, link: None });
        let name = format!("system-supplied DSO at {address:#x}");
        let image = Image::Bytes(bytes.into());
        changes.loaded.push(Module { id, name, kind: ModuleKind::Library, image, bias: address });
    }

    /// Looks for changes, if a thread at `pc` is at the hook of the loader or of a JIT.
    pub fn run_hook(&mut self, pc: u64, traps: &mut Traps) -> Changes {
        let mut changes = Changes::default();
        if self.loader.is_some_and(|loader| loader.hook == pc) {
            self.update_libraries(traps, &mut changes);
        }
        self.update_jit(pc, traps, &mut changes);
        changes
    }
}

/// Nothing is loaded or unloaded in a core file.
fn plant_hook(traps: &mut Traps, hook: u64) -> Result<()> {
    if matches!(traps.memory, Memory::Saved(_)) { Ok(()) } else { traps.plant(hook) }
}

/// A module that has a file.
struct FileModule {
    name: String,
    path: PathBuf,
    bias: u64,
    link: Option<Link>,
}
