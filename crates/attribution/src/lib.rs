//! Says where in the source a back end's findings are. It needs no debugger: only symbols, and a process's mappings.

mod mappings;
mod role;
mod text;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lanedb_machine::FileAddress;
use lanedb_symbols::{Function, LineRow, ObjectFile, SourceLine, TOOLCHAIN_HEADERS, demangle_name};
use lanedb_target::{Annotator, Image, Module, SourcePosition, Trace, TraceFrame};
use rustc_hash::FxHashMap;

use self::mappings::Mappings;
use self::text::SourceTexts;

/// The most calls in a trace.
const MOST_CALLS: usize = 64;

/// How many rows of the line table are searched for a line to stand in for a missing one.
const NEIGHBOURS: usize = 16;

/// Where installed libraries keep their headers. A frame there is blamed only if no other has a source line.
const LIBRARY_HEADERS: [&str; 4] = ["/usr/include/", "/usr/local/include/", "/opt/rocm", "/include/c++/"];

/// An [`Annotator`] that reads debug information, and keeps what it has opened.
#[derive(Default)]
pub struct SourceAnnotator(Mutex<Caches>);

#[derive(Default)]
struct Caches {
    /// The code object that was last loaded with each bias.
    devices: FxHashMap<u64, (Module, Option<ObjectFile>)>,
    hosts: FxHashMap<PathBuf, Option<ObjectFile>>,
    calls: FxHashMap<(u32, Vec<u64>), Trace>,
    texts: SourceTexts,
}

impl SourceAnnotator {
    fn caches(&self) -> MutexGuard<'_, Caches> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Annotator for SourceAnnotator {
    fn device(&self, module: &Module, stack: &[u64]) -> Trace {
        let caches = &mut *self.caches();
        let object = caches.device(module);
        // A return address may belong to the line after the call's.
        let addresses =
            stack.iter().take(MOST_CALLS).enumerate().map(|(depth, &pc)| pc.wrapping_sub((depth > 0).into()));
        let addresses: Vec<FileAddress> = addresses.map(|pc| FileAddress::of(pc, module.bias)).collect();
        let frames = addresses.iter().flat_map(|&pc| frames_at(object.as_ref(), pc)).collect();
        let mut trace = caches.trace(frames);
        let row = object.zip(addresses.first()).and_then(|(object, &pc)| object.line_at(pc));
        trace.approximate = row.is_none_or(|row| has_no_line(&row));
        trace.role = role::of(&trace, &mut caches.texts);
        trace
    }

    fn host(&self, pid: u32, callers: &[u64]) -> Trace {
        let caches = &mut *self.caches();
        let key = (pid, callers.to_vec());
        if let Some(trace) = caches.calls.get(&key) {
            return trace.clone();
        }
        let mappings = Mappings::of(pid);
        let mut frames: Vec<TraceFrame> = Vec::new();
        for pc in callers.iter().take(MOST_CALLS).map(|caller| caller.wrapping_sub(1)) {
            let Some((path, base)) = mappings.file_at(pc) else { break };
            let object = caches.hosts.entry(path.to_owned()).or_insert_with(|| ObjectFile::open(path).ok()).as_ref();
            // An executable that is not position-independent states its run-time addresses.
            let relative = FileAddress::of(pc, base);
            let pc = if object.is_none_or(|object| object.contains(relative)) { relative } else { FileAddress(pc) };
            frames.extend(frames_at(object, pc));
            if frames.last().is_some_and(|frame| frame.function == "main") {
                break;
            }
        }
        let trace = caches.trace(frames);
        caches.calls.insert(key, trace.clone());
        trace
    }
}

impl Caches {
    fn device(&mut self, module: &Module) -> Option<ObjectFile> {
        let is_current = |(known, _): &(Module, _)| known.id == module.id && known.name == module.name;
        if !self.devices.get(&module.bias).is_some_and(is_current) {
            let object = match &module.image {
                Image::Bytes(bytes) => ObjectFile::from_bytes(&module.name, bytes.clone()),
                Image::File(path) => ObjectFile::open(path),
            };
            self.devices.insert(module.bias, (module.clone(), object.ok()));
        }
        self.devices[&module.bias].1.clone()
    }

    fn trace(&mut self, frames: Vec<TraceFrame>) -> Trace {
        let outside = |folders: &[&str]| {
            let is_outside = |source: &SourcePosition| !is_in(source, &TOOLCHAIN_HEADERS) && !is_in(source, folders);
            frames.iter().position(|frame| frame.source.as_ref().is_some_and(is_outside))
        };
        let blamed = outside(&LIBRARY_HEADERS).or_else(|| outside(&[])).unwrap_or(frames.len().saturating_sub(1));
        let mut trace = Trace { frames, blamed, ..Trace::default() };
        trace.text = trace.source().and_then(|source| self.texts.line(source)).map(str::to_owned);
        trace
    }
}

fn is_in(source: &SourcePosition, folders: &[&str]) -> bool {
    let path = source.path.to_string_lossy();
    folders.iter().any(|folder| path.contains(folder))
}

/// The function that has `pc`, after those inlined in it there.
fn frames_at(object: Option<&ObjectFile>, pc: FileAddress) -> Vec<TraceFrame> {
    let functions = object.map(|object| object.functions_at(pc)).unwrap_or_default();
    let Some(innermost) = functions.first() else {
        let name = object.and_then(|object| object.symbol_at(pc)).map(|symbol| symbol.linkage_name);
        let function = name.map_or_else(|| format!("{:#x}", pc.0), |name| demangle_name(&name).unwrap_or(name));
        return vec![TraceFrame { function, source: None }];
    };
    let calls = functions.iter().map(|inlined| position(inlined.call_site()?, inlined.call_column()));
    let sources = std::iter::once(position_in(innermost, pc)).chain(calls);
    let frames = functions.iter().zip(sources).filter(|(function, _)| !function.is_launch_stub());
    frames.map(|(function, source)| TraceFrame { function: function.name(), source }).collect()
}

/// Code that the compiler gave no line, such as two stores that it merged, takes the nearest in the same function.
fn position_in(function: &Function, pc: FileAddress) -> Option<SourcePosition> {
    let object = function.object();
    let row = object.line_at(pc)?;
    if !has_no_line(&row) {
        return position(row.source(), row.column);
    }
    let before = |row: &LineRow| object.line_at(FileAddress(row.range.start.0.checked_sub(1)?));
    let earlier = std::iter::successors(Some(row.clone()), before);
    let later = std::iter::successors(Some(row), |row| object.line_at(row.range.end));
    let mut neighbours = earlier.take(NEIGHBOURS).chain(later.take(NEIGHBOURS));
    let near = neighbours.find(|row| !has_no_line(row) && function.contains(row.range.start));
    position(near.and_then(|row| function.source_at(row.range.start)).or_else(|| function.declared_at())?, 0)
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
