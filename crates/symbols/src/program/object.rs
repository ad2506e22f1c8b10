//! An object file, and a module: an object file loaded at some address.

use std::ffi::OsString;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use lanedb_machine::FileAddress;

use rustc_hash::FxHashMap;

use super::quirks::{EarlyIncrement, KernelArgument, SharedLayout};
use crate::dwarf::quirks::{self, numba_loops::LoopOrigin};
use crate::dwarf::{DebugInfo, DieId};
use crate::elf::separate::{self, DEBUG_FOLDER, DebugSearch};
use crate::elf::{Elf, Machine, OpenError, Symbol};
use crate::frames::{FrameTables, UnwindRules};
use crate::location::At;
use crate::names::{self, Matching, Pattern};

/// An executable, shared library, JIT object or GPU code object. Clones are cheap, and equal.
#[derive(Clone)]
pub struct ObjectFile(Arc<Inner>);

struct Inner {
    source: Source,
    elf: Arc<Elf>,
    code: Vec<Range<FileAddress>>,
    separate: OnceLock<Option<(Arc<Elf>, PathBuf)>>,
    debug: OnceLock<DebugInfo>,
    frames: FrameTables,
    /// For each kernel parameter that was asked about, what is known of its argument.
    arguments: Mutex<FxHashMap<DieId, Option<KernelArgument>>>,
    /// For each variable in a register and each address that was asked about, whether its loop has counted on early.
    increments: Mutex<FxHashMap<(DieId, u64), Option<EarlyIncrement>>>,
    shared_layout: OnceLock<Option<SharedLayout>>,
}

/// What is known of a file from outside it.
#[derive(Clone, Default)]
struct Source {
    name: String,
    path: Option<PathBuf>,
    search: DebugSearch,
    loop_origin: Option<LoopOrigin>,
}

impl ObjectFile {
    /// Maps the file at `path` and reads its headers.
    pub fn open(path: &Path) -> Result<ObjectFile, OpenError> {
        ObjectFile::open_with(path, &DebugSearch { folders: vec![DEBUG_FOLDER.into()], server: None })
    }

    /// As [`open`](ObjectFile::open), with these places for its debug file.
    pub fn open_with(path: &Path, search: &DebugSearch) -> Result<ObjectFile, OpenError> {
        let name = path.to_string_lossy().into_owned();
        let source = Source { name, path: Some(path.to_owned()), search: search.clone(), loop_origin: None };
        Ok(ObjectFile::new(Arc::new(Elf::open(path)?), source))
    }

    /// An object that exists only in memory. The sections of a relocatable one must have their run-time addresses.
    pub fn from_bytes(name: &str, bytes: impl Into<Arc<[u8]>>) -> Result<ObjectFile, OpenError> {
        let source = Source { name: name.to_owned(), ..Source::default() };
        let mut elf = Elf::from_bytes(bytes.into())?;
        quirks::complete_sections(&mut elf);
        Ok(ObjectFile::new(Arc::new(elf), source))
    }

    pub(crate) fn with_loop_origin(&self, origin: LoopOrigin) -> ObjectFile {
        ObjectFile::new(self.0.elf.clone(), Source { loop_origin: Some(origin), ..self.0.source.clone() })
    }

    fn new(elf: Arc<Elf>, source: Source) -> ObjectFile {
        ObjectFile(Arc::new(Inner {
            source,
            code: elf.code().into_iter().map(file_range).collect(),
            elf,
            separate: OnceLock::new(),
            debug: OnceLock::new(),
            frames: FrameTables::default(),
            arguments: Mutex::default(),
            increments: Mutex::default(),
            shared_layout: OnceLock::new(),
        }))
    }

    /// Its path, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.0.source.name
    }

    /// Its path, if it is a file.
    pub fn path(&self) -> Option<&Path> {
        self.0.source.path.as_deref()
    }

    /// When its file was written. A code object's is the file that its name, which is ROCm's URI, says it lies in.
    pub fn built(&self) -> Option<SystemTime> {
        let container = || match self.name().split('#').next()?.split_once("://")? {
            ("file", path) => Some(OsString::from_vec(percent_encoding::percent_decode_str(path).collect()).into()),
            // For one in memory, the process's executable is the nearest thing.
            (_, pid) => Some(format!("/proc/{pid}/exe").into()),
        };
        self.0.source.path.clone().or_else(container)?.metadata().ok()?.modified().ok()
    }

    /// The processor that its code is for.
    pub fn machine(&self) -> Machine {
        self.elf().machine
    }

    /// Whether there is DWARF for it, in it or in a separate debug file.
    pub fn has_debug_info(&self) -> bool {
        self.debug_elf().0.has(".debug_info")
    }

    /// Where a process starts to run it.
    pub fn entry_point(&self) -> Option<FileAddress> {
        Some(FileAddress(self.elf().entry)).filter(|entry| entry.0 != 0)
    }

    /// Where its code is, in order.
    pub fn code_ranges(&self) -> &[Range<FileAddress>] {
        &self.0.code
    }

    /// Whether `address` is in its code or data.
    pub fn contains(&self, address: FileAddress) -> bool {
        self.section_at(address).is_some()
    }

    /// The addresses of the section `name`.
    pub fn section(&self, name: &str) -> Option<Range<FileAddress>> {
        self.elf().section(name).map(|section| file_range(section.range()))
    }

    /// The bytes of the section `name`, which are none if it has no such section.
    pub fn section_contents(&self, name: &str) -> &[u8] {
        self.elf().contents(name)
    }

    /// What identifies this build of it.
    pub fn build_id(&self) -> Option<&[u8]> {
        separate::build_id(self.elf())
    }

    /// The name of the section that holds `address`.
    pub fn section_at(&self, address: FileAddress) -> Option<&str> {
        self.elf().section_at(address.0).map(|section| &*section.name)
    }

    /// Fills `buffer` with the bytes that a program starts with at `address`. False unless one section has them all.
    pub fn read(&self, address: FileAddress, buffer: &mut [u8]) -> bool {
        self.elf().read(address.0, buffer).is_some()
    }

    /// Whether `address` is in the stubs through which it calls other objects.
    pub fn is_plt_stub(&self, address: FileAddress) -> bool {
        self.section_at(address).is_some_and(|name| name.starts_with(".plt") || name == ".iplt")
    }

    /// The symbol that covers `address`.
    pub fn symbol_at(&self, address: FileAddress) -> Option<Symbol> {
        self.elf().stub_symbol_at(address.0).or_else(|| self.symbol_elf().symbol_at(address.0))
    }

    /// The symbols with this raw or fully qualified name, global ones first.
    pub fn symbols_named(&self, name: &str) -> Vec<Symbol> {
        self.symbols_matching(&Pattern::new(name, Matching::Qualified))
    }

    /// Whether it needs another object to define `name`.
    pub fn imports(&self, name: &str) -> bool {
        self.elf().imports(name)
    }

    /// The libraries that it is linked with: its `DT_NEEDED` entries.
    pub fn needed_libraries(&self) -> Vec<String> {
        self.elf().needed_libraries()
    }

    /// Every function and variable in its symbol table.
    pub fn symbols(&self) -> Vec<Symbol> {
        self.symbols_with("")
    }

    /// The symbols whose demangled names may contain `text`. It is found without demangling any.
    pub fn symbols_with(&self, text: &str) -> Vec<Symbol> {
        self.symbol_elf().symbols_containing(names::mangled_word(text), &|_| true)
    }

    /// The rules for a frame at `pc`. For a caller's frame, pass its return address less 1.
    pub fn unwind_rules(&self, pc: FileAddress) -> Option<UnwindRules> {
        self.0.frames.rules(self.elf(), || self.debug_elf().0, pc.0)
    }

    pub(crate) fn symbols_matching(&self, pattern: &Pattern) -> Vec<Symbol> {
        let encoded = pattern.mangled_key();
        let accept = |raw: &[u8]| {
            let demangled =
                || str::from_utf8(raw).ok().filter(|raw| raw.contains(&encoded)).and_then(names::demangle_signature);
            raw == pattern.text().as_bytes() || demangled().is_some_and(|name| pattern.matches(&name))
        };
        let mut symbols = self.symbol_elf().symbols_containing(pattern.symbol_key(), &accept);
        symbols.sort_by_key(|symbol| (!symbol.global, symbol.address));
        symbols.dedup_by_key(|symbol| symbol.address);
        symbols
    }

    /// The symbol with exactly this raw name.
    pub(crate) fn raw_symbol(&self, name: &str) -> Option<Symbol> {
        let symbols = self.symbol_elf().symbols_containing(name, &|raw| raw == name.as_bytes());
        symbols.into_iter().min_by_key(|symbol| !symbol.global)
    }

    pub(crate) fn elf(&self) -> &Elf {
        &self.0.elf
    }

    /// The file with the fullest symbol table.
    pub(crate) fn symbol_elf(&self) -> &Elf {
        let separate = || Some(&**self.debug_elf().0).filter(|elf| elf.has_all_symbols());
        if self.elf().has_all_symbols() { self.elf() } else { separate().unwrap_or(self.elf()) }
    }

    /// The file that has its DWARF, and the path of that.
    pub(crate) fn debug_elf(&self) -> (&Arc<Elf>, Option<&Path>) {
        let separate = self.0.separate.get_or_init(|| {
            let found =
                (!self.elf().has(".debug_info")).then(|| self.0.source.search.debug_file(self.elf(), self.path()))?;
            found.map(|(elf, path)| (Arc::new(elf), path))
        });
        separate.as_ref().map_or((&self.0.elf, self.path()), |(elf, path)| (elf, Some(path)))
    }

    pub(super) fn kernel_arguments(&self) -> &Mutex<FxHashMap<DieId, Option<KernelArgument>>> {
        &self.0.arguments
    }

    pub(super) fn early_increments(&self) -> &Mutex<FxHashMap<(DieId, u64), Option<EarlyIncrement>>> {
        &self.0.increments
    }

    pub(super) fn shared_layout(&self) -> Option<&SharedLayout> {
        let section = || self.debug_elf().0.contents(".debug_lanedb_shared");
        self.0
            .shared_layout
            .get_or_init(|| (self.machine() == Machine::AmdGpu).then(section).and_then(SharedLayout::parse))
            .as_ref()
    }

    pub(crate) fn debug(&self) -> &DebugInfo {
        self.0.debug.get_or_init(|| {
            let (elf, path) = self.debug_elf();
            let supplementary = self.0.source.search.supplementary_file(elf, path);
            DebugInfo::new(elf.clone(), supplementary, path, self.elf().code(), self.0.source.loop_origin.clone())
        })
    }
}

pub(crate) fn file_range(range: Range<u64>) -> Range<FileAddress> {
    FileAddress(range.start)..FileAddress(range.end)
}

impl PartialEq for ObjectFile {
    fn eq(&self, other: &ObjectFile) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for ObjectFile {}

impl Hash for ObjectFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for ObjectFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ObjectFile").field(&self.name()).finish()
    }
}

/// An object file as one process or GPU has loaded it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    /// The file.
    pub object: ObjectFile,
    /// What the loader added to each of its addresses.
    pub bias: u64,
}

impl Module {
    /// `object`, moved by `bias`.
    pub fn new(object: ObjectFile, bias: u64) -> Module {
        Module { object, bias }
    }

    /// The file address behind a run-time address.
    pub fn file_address(&self, run_time: u64) -> FileAddress {
        FileAddress::of(run_time, self.bias)
    }

    /// The run-time address of a file address.
    pub fn address(&self, address: FileAddress) -> u64 {
        address.loaded(self.bias)
    }

    /// Whether a run-time address is in its code or data.
    pub fn contains(&self, run_time: u64) -> bool {
        self.object.contains(self.file_address(run_time))
    }

    /// For finding its variables while a frame is at the run-time address `pc`.
    pub fn at(&self, pc: u64) -> At {
        At { pc: Some(self.file_address(pc)), kernel: None, bias: self.bias }
    }

    /// For finding those of its variables that need no frame.
    pub fn anywhere(&self) -> At {
        At { pc: None, kernel: None, bias: self.bias }
    }
}
