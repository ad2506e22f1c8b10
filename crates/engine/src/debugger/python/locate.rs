//! Finds the interpreted line that a breakpoint names. Only the source can tell, as nothing may have been imported yet.

use std::path::{Path, PathBuf};

use lanedb_cpython::{Source, is_interpreter};
use lanedb_symbols::{SourceFile, SourceLine};

use crate::breakpoint::{Form, Location, LocationSpec};
use crate::debugger::Debugger;
use crate::module::LoadedModule;

impl Debugger {
    /// Where `spec` is among interpreted lines, if `module` is the interpreter.
    pub(crate) fn locate_interpreted(&self, module: &LoadedModule, spec: &LocationSpec) -> Option<Location> {
        let process = self.inferiors.process().filter(|_| is_interpreter(&module.name))?;
        let address = process.interpreter().filter(|interpreter| interpreter.module == module.symbols)?.evaluate;
        let (Form::Line { file, .. } | Form::Function { file, .. }) = &spec.form else { return None };
        let compiles =
            self.settings.environment.get(std::ffi::OsStr::new("NUMBA_DISABLE_JIT")).is_none_or(|it| it != "1");
        let source = self.python_files(file.as_deref()).into_iter().find_map(|path| {
            let text = std::fs::read_to_string(&path).ok()?;
            let source = Source::new(&text);
            let line = source.statement_from(match &spec.form {
                Form::Line { file: Some(_), line, .. } => *line,
                Form::Function { name, .. } => source.definitions(name).next()?,
                _ => return None,
            })?;
            let file = SourceFile::interpreted(&std::path::absolute(path).ok()?.to_string_lossy());
            Some((!(compiles && source.is_compiled(line))).then_some(SourceLine { file, line }))
        });
        Some(Location { address, module: None, function: None, source: Some(source??), target: module.target })
    }

    /// The files that `name` may be, or with no name those that a function may be in: the files on the stack, and the
    /// script. A name may also be of a file beside one of those.
    fn python_files(&self, name: Option<&str>) -> Vec<PathBuf> {
        if name.is_some_and(|name| !name.ends_with(".py")) {
            return Vec::new();
        }
        let folder = self.settings.directory.clone().unwrap_or_default();
        let frames = self.selection().and_then(|at| self.frames(at.thread, at.lane)).into_iter().flatten();
        let running = frames.filter(|frame| frame.is_interpreted()).filter_map(|frame| frame.source());
        let words = self.settings.arguments.split_whitespace().map(|word| word.trim_matches(['\'', '"']));
        let scripts = words.filter(|word| word.ends_with(".py")).map(|word| folder.join(word));
        let known: Vec<PathBuf> = running.map(|source| source.file.path().to_owned()).chain(scripts).collect();
        let Some(name) = name else {
            return known
                .into_iter()
                .filter(|path| !lanedb_cpython::site::is_installed(&path.to_string_lossy()))
                .collect();
        };
        let beside = known.iter().filter_map(|path| path.parent()).chain([&*folder, Path::new("")]);
        known
            .iter()
            .filter(|path| path.ends_with(name))
            .cloned()
            .chain(beside.map(|folder| folder.join(name)))
            .collect()
    }
}
