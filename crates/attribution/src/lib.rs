//! Says where in the source a back end's findings are. It needs no debugger: only symbols, and a process's mappings.

mod builtins;
mod host;
mod interpreted;
mod mappings;
mod padding;
mod preprocessor;
mod role;
mod sources;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use lanedb_cpython::site;
use lanedb_machine::FileAddress;
use lanedb_symbols::{Function, LineRow, ObjectFile, SourceFile, SourceLine, TOOLCHAIN_HEADERS, demangle_name};
use lanedb_target::{Annotator, FunctionCode, HostScope, Image, Module, NamedRange, SourcePosition, Trace, TraceFrame};
use rustc_hash::FxHashMap;

use self::mappings::Mappings;
pub use self::sources::RUN_TIME_SOURCES;
use self::sources::{SourceText, Sources};

/// The most calls in a trace.
const MOST_CALLS: usize = 64;

/// How many rows of the line table are searched for a line to stand in for a missing one.
const NEIGHBOURS: usize = 16;

/// Where installed libraries keep their headers. A frame there is blamed only if no other has a source line.
const LIBRARY_HEADERS: [&str; 6] =
    ["/usr/include/", "/usr/local/include/", "/opt/rocm", "/toolchain/rocm-", "/include/c++/", "-packages/triton/"];

/// An [`Annotator`] that reads debug information, and keeps what it has opened.
#[derive(Default)]
pub struct SourceAnnotator(Mutex<Caches>);

#[derive(Default)]
struct Caches {
    /// The code object that was last loaded with each bias.
    devices: FxHashMap<u64, (Module, Binary)>,
    hosts: FxHashMap<PathBuf, Binary>,
    calls: FxHashMap<(u32, Vec<u64>), Trace>,
    /// What each process has at an address, and that address in it.
    places: FxHashMap<(u32, u64), Option<(ObjectFile, FileAddress)>>,
    /// The files that may define the macros of each unit.
    units: FxHashMap<UnitKey, Vec<Arc<SourceText>>>,
    sources: Sources,
}

/// When a compilation unit was built, and its main file.
type UnitKey = (Option<SystemTime>, Option<SourceFile>);

/// An executable, a library or a code object.
#[derive(Clone, Default)]
struct Binary {
    object: Option<ObjectFile>,
    built: Option<SystemTime>,
}

impl Binary {
    fn new(object: Option<ObjectFile>) -> Binary {
        Binary { built: object.as_ref().and_then(ObjectFile::built), object }
    }
}

/// A frame, with what a [`TraceFrame`] leaves out.
struct Frame {
    shown: TraceFrame,
    function: Option<Function>,
    file: Option<SourceFile>,
    built: Option<SystemTime>,
}

impl SourceAnnotator {
    fn caches(&self) -> MutexGuard<'_, Caches> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Annotator for SourceAnnotator {
    fn device(&self, module: &Module, stack: &[u64]) -> Trace {
        let caches = &mut *self.caches();
        let binary = caches.device(module);
        // A return address may belong to the line after the call's.
        let addresses =
            stack.iter().take(MOST_CALLS).enumerate().map(|(depth, &pc)| pc.wrapping_sub((depth > 0).into()));
        let addresses: Vec<FileAddress> = addresses.map(|pc| FileAddress::of(pc, module.bias)).collect();
        let frames: Vec<Frame> = addresses.iter().flat_map(|&pc| frames_at(&binary, pc)).collect();
        let mut trace = caches.trace(&frames);
        let innermost = binary.object.as_ref().zip(addresses.first().copied());
        trace.approximate = innermost.and_then(|(object, pc)| object.line_at(pc)).is_none_or(|row| has_no_line(&row));
        let texts: Vec<_> = frames.iter().take(trace.blamed + 2).map(|frame| caches.text(frame)).collect();
        let files = innermost.map(|(object, pc)| object.unit_files_at(pc)).unwrap_or_default();
        let unit = caches.units.entry((binary.built, files.first().cloned()));
        trace.math_frames = role::math_frames(&trace.frames);
        let kernel = frames.last().and_then(|kernel| kernel.shown.source.as_ref());
        trace.is_all_library = kernel.is_some_and(|kernel| is_in(kernel, &["/rocprim/", "/thrust/"]))
            && !frames.iter().any(|frame| is_own(frame, &LIBRARY_HEADERS));
        trace.role = role::of(&trace, &texts, unit.or_insert_with(|| caches.sources.with_macros(&files, binary.built)));
        trace
    }

    fn function(&self, module: &Module, pc: u64) -> Option<FunctionCode> {
        variables::function(&self.caches().device(module).object?, module.bias, FileAddress::of(pc, module.bias))
    }

    fn local_variables(&self, module: &Module, pc: u64, frame_registers: [u32; 2]) -> Vec<NamedRange> {
        let caches = &mut *self.caches();
        let Binary { object, built } = caches.device(module);
        let text_of = |at: &SourceLine| caches.sources.as_compiled(&at.file, built)?.line(at.line);
        let place = (FileAddress::of(pc, module.bias), frame_registers);
        object.map(|object| variables::local(&object, place, text_of)).unwrap_or_default()
    }

    fn shared_variables(&self, module: &Module, entry: u64) -> Vec<NamedRange> {
        let object = self.caches().device(module).object;
        object.map(|object| variables::shared(&object, FileAddress::of(entry, module.bias))).unwrap_or_default()
    }

    fn parameters(&self, module: &Module, entry: u64) -> Vec<NamedRange> {
        let object = self.caches().device(module).object;
        object.map(|object| variables::parameters(&object, FileAddress::of(entry, module.bias))).unwrap_or_default()
    }

    fn indexed_size(&self, module: &Module, pc: u64) -> Option<u64> {
        self.caches().device(module).object?.indexed_size_at(FileAddress::of(pc, module.bias))
    }

    fn host_variable(&self, pid: u32, scope: HostScope, address: u64) -> Option<NamedRange> {
        match scope {
            HostScope::Object { start, bias } => host::global_at(&self.caches().place(pid, start)?.0, bias, address),
            HostScope::Frame { return_address, frame_pointer, stack_pointer } => {
                let (object, pc) = self.caches().place(pid, return_address.wrapping_sub(1))?;
                host::local_at(&object, pc, [frame_pointer, stack_pointer], address)
            }
        }
    }

    fn host(&self, pid: u32, callers: &[u64]) -> Trace {
        if let Some(trace) = interpreted::trace(callers) {
            return trace;
        }
        let caches = &mut *self.caches();
        let key = (pid, callers.to_vec());
        if let Some(trace) = caches.calls.get(&key) {
            return trace.clone();
        }
        let mappings = Mappings::of(pid);
        let (callers, interpreted) = site::decode(callers);
        let mut frames: Vec<Frame> = Vec::new();
        for pc in callers.iter().take(MOST_CALLS).map(|caller| caller.wrapping_sub(1)) {
            let Some((path, base)) = mappings.file_at(pc) else { break };
            if !interpreted.is_empty() && host::is_pythons(path) {
                break;
            }
            let (binary, pc) = caches.host(path, base, pc);
            frames.extend(if host::is_system_library(path) {
                vec![symbol_at(binary, pc)]
            } else {
                frames_at(binary, pc)
            });
            if frames.last().is_some_and(|frame| frame.shown.function == "main") {
                break;
            }
        }
        frames.extend(interpreted.into_iter().map(python_frame));
        let mut trace = caches.trace(&frames);
        let own = frames.iter().enumerate().skip(trace.blamed).filter(|(_, frame)| is_own(frame, &LIBRARY_HEADERS));
        let mut own =
            own.map(|(level, frame)| (level, frame.function.as_ref().is_some_and(host::is_allocation_wrapper)));
        let outermost = own.clone().next_back();
        trace.requester = own.find(|&(_, is_wrapper)| !is_wrapper).or(outermost).map(|(level, _)| level);
        caches.calls.insert(key, trace.clone());
        trace
    }
}

impl Caches {
    fn device(&mut self, module: &Module) -> Binary {
        let is_current = |(known, _): &(Module, _)| known.id == module.id && known.name == module.name;
        if !self.devices.get(&module.bias).is_some_and(is_current) {
            let binary = Binary::new(match &module.image {
                Image::Bytes(bytes) => ObjectFile::from_bytes(&module.name, bytes.clone()).ok(),
                Image::File(path) => ObjectFile::open(path).ok(),
            });
            self.devices.insert(module.bias, (module.clone(), binary));
        }
        self.devices[&module.bias].1.clone()
    }

    /// The file that is mapped from `base` on, and what `address` is in it.
    fn host(&mut self, path: &Path, base: u64, address: u64) -> (&Binary, FileAddress) {
        let binary = self.hosts.entry(path.to_owned()).or_insert_with(|| Binary::new(ObjectFile::open(path).ok()));
        // An executable that is not position-independent states its run-time addresses.
        let relative = FileAddress::of(address, base);
        let is_relative = binary.object.as_ref().is_none_or(|object| object.contains(relative));
        (binary, if is_relative { relative } else { FileAddress(address) })
    }

    fn place(&mut self, pid: u32, address: u64) -> Option<(ObjectFile, FileAddress)> {
        if !self.places.contains_key(&(pid, address)) {
            let found = Mappings::of(pid).file_at(address).and_then(|(path, base)| {
                let (binary, address) = self.host(path, base, address);
                Some((binary.object.clone()?, address))
            });
            self.places.insert((pid, address), found);
        }
        self.places[&(pid, address)].clone()
    }

    fn text(&mut self, frame: &Frame) -> Option<Arc<SourceText>> {
        self.sources.as_compiled(frame.file.as_ref()?, frame.built)
    }

    fn trace(&mut self, frames: &[Frame]) -> Trace {
        let outside = |folders: &[&str]| frames.iter().position(|frame| is_own(frame, folders));
        let blamed = outside(&LIBRARY_HEADERS).or_else(|| outside(&[])).unwrap_or(frames.len().saturating_sub(1));
        let shown = frames.iter().map(|frame| frame.shown.clone()).collect();
        let mut trace = Trace { frames: shown, blamed, ..Trace::default() };
        if let Some((frame, line)) = frames.get(blamed).zip(trace.source().map(|source| source.line)) {
            let text = self.text(frame);
            trace.source_changed = text.is_none() && frame.file.as_ref().is_some_and(|file| self.sources.exists(file));
            trace.text = text.and_then(|text| text.line(line));
        }
        trace
    }
}

/// Whether a frame has a source line that is neither the toolchain's nor in one of `folders`.
fn is_own(frame: &Frame, folders: &[&str]) -> bool {
    frame.shown.source.as_ref().is_some_and(|source| !is_in(source, &TOOLCHAIN_HEADERS) && !is_in(source, folders))
}

fn is_in(source: &SourcePosition, folders: &[&str]) -> bool {
    let path = source.path.to_string_lossy();
    folders.iter().any(|folder| path.contains(folder))
}

/// The function that has `pc`, after those inlined in it there.
fn frames_at(binary: &Binary, pc: FileAddress) -> Vec<Frame> {
    let functions = binary.object.as_ref().map(|object| object.functions_at(pc)).unwrap_or_default();
    let Some(innermost) = functions.first() else {
        // With line tables alone, a function that has nothing inlined in it may have no entry.
        let (mut frame, row) = (symbol_at(binary, pc), binary.object.as_ref().and_then(|object| object.line_at(pc)));
        if let Some(row) = row {
            (frame.file, frame.built) = (Some(row.source().file), binary.built);
            frame.shown.source = position(row.source(), row.column);
        }
        return vec![frame];
    };
    let calls = functions.iter().map(|inlined| Some((inlined.call_site()?, inlined.call_column())));
    let lines = std::iter::once(line_in(innermost, pc)).chain(calls);
    let frame = |(function, line): (&Function, Option<(SourceLine, u32)>)| Frame {
        file: line.as_ref().map(|(source, _)| source.file.clone()),
        shown: TraceFrame { function: function.name(), source: line.and_then(|(line, column)| position(line, column)) },
        function: Some(function.clone()),
        built: binary.built,
    };
    functions.iter().zip(lines).filter(|(function, _)| !function.is_launch_stub()).map(frame).collect()
}

/// Python has read its files by the time that it calls.
fn python_frame(call: site::Call) -> Frame {
    let file = SourceFile::interpreted(&call.file);
    let source = position(SourceLine { file: file.clone(), line: call.line }, 0);
    let shown = TraceFrame { function: call.function, source };
    Frame { shown, function: None, file: Some(file), built: Some(SystemTime::now()) }
}

/// The frame that the symbol table alone gives.
fn symbol_at(binary: &Binary, pc: FileAddress) -> Frame {
    let name = binary.object.as_ref().and_then(|object| object.symbol_at(pc)).map(|symbol| symbol.linkage_name);
    let function = name.map_or_else(|| format!("{:#x}", pc.0), |name| demangle_name(&name).unwrap_or(name));
    Frame { shown: TraceFrame { function, source: None }, function: None, file: None, built: None }
}

/// Code that the compiler gave no line, such as two stores that it merged, takes the nearest in the same function.
fn line_in(function: &Function, pc: FileAddress) -> Option<(SourceLine, u32)> {
    let object = function.object();
    let row = object.line_at(pc)?;
    if !has_no_line(&row) {
        return Some((row.source(), row.column));
    }
    let before = |row: &LineRow| object.line_at(FileAddress(row.range.start.0.checked_sub(1)?));
    let earlier = std::iter::successors(Some(row.clone()), before);
    let later = std::iter::successors(Some(row), |row| object.line_at(row.range.end));
    let mut neighbours = earlier.take(NEIGHBOURS).chain(later.take(NEIGHBOURS));
    let near = neighbours.find(|row| !has_no_line(row) && function.contains(row.range.start));
    Some((near.and_then(|row| function.source_at(row.range.start)).or_else(|| function.declared_at())?, 0))
}

fn has_no_line(row: &LineRow) -> bool {
    row.line == 0 || (row.column == 0 && !row.is_statement)
}

fn position(SourceLine { file, line }: SourceLine, column: u32) -> Option<SourcePosition> {
    (line != 0).then(|| SourcePosition {
        file: file.name().trim_start_matches("./").to_owned(),
        path: file.path().to_owned(),
        line,
        column,
    })
}
