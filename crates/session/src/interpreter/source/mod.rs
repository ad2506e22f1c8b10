//! Finds and shows the program's source.

mod highlight;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lanedb_engine::{plain_words, saved_text};
use lanedb_render::escape;
use lanedb_symbols::{SourceFile, SourceLine};

pub use highlight::tokens;

use crate::interpreter::Session;
use crate::output::{Style, outln};

/// A larger file is not source that anyone reads.
const LARGEST_FILE: u64 = 64 << 20;

type Lines = Result<Rc<[String]>, String>;

pub struct Sources {
    /// Where to look first, before where the compiler saw the file.
    pub directories: Vec<PathBuf>,
    /// Leading parts of paths, and what replaces each.
    pub substitutions: Vec<(PathBuf, PathBuf)>,
    /// How many lines `list` shows.
    pub list_size: Option<usize>,
    /// The line that was last shown or stopped at.
    pub current: Option<SourceLine>,
    /// The first and last lines that `list` showed since then.
    pub listed: Option<(u32, u32)>,
    cache: RefCell<HashMap<SourceFile, Lines>>,
}

impl Default for Sources {
    fn default() -> Sources {
        let (directories, substitutions, cache) = Default::default();
        Sources { directories, substitutions, list_size: Some(10), current: None, listed: None, cache }
    }
}

impl Sources {
    pub fn add_directory(&mut self, directory: PathBuf) {
        let directory = std::path::absolute(&directory).unwrap_or(directory);
        self.directories.retain(|known| *known != directory);
        self.directories.insert(0, directory);
        self.forget_files();
    }

    /// Reads files afresh from now on.
    pub fn forget_files(&mut self) {
        self.cache.get_mut().clear();
    }

    pub fn move_to(&mut self, line: SourceLine) {
        (self.current, self.listed) = (Some(line), None);
    }

    fn substituted(&self, path: &Path) -> PathBuf {
        let moved = self.substitutions.iter().find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
        moved.unwrap_or_else(|| path.to_owned())
    }

    /// Where a file is on this machine.
    pub fn find(&self, file: &SourceFile) -> Option<PathBuf> {
        let (name, base) = (Path::new(file.name()), Path::new(file.path().file_name()?));
        let under = |tail: &Path| self.directories.iter().map(|directory| directory.join(tail)).collect::<Vec<_>>();
        let recorded = self.substituted(file.path());
        let first = if name.is_absolute() { Vec::new() } else { under(name) };
        let mut candidates =
            first.into_iter().chain([recorded, name.to_owned()]).chain(under(base)).chain([base.to_owned()]);
        candidates.find(|path| path.is_file())
    }
}

impl Session {
    /// Looks for source files in this folder first.
    pub fn add_source_directory(&mut self, directory: PathBuf) {
        self.sources.add_directory(directory);
    }

    /// The middle of what `list` has shown, if it has been used since the last stop or change of frame.
    pub fn listed_line(&self) -> Option<SourceLine> {
        let ((first, last), current) = self.sources.listed.zip(self.sources.current.clone())?;
        Some(SourceLine { line: first.midpoint(last), ..current })
    }

    /// Looks for the source files under `from` under `to` instead.
    pub fn substitute_path(&mut self, from: PathBuf, to: PathBuf) {
        self.sources.substitutions.insert(0, (from, to));
        self.sources.forget_files();
    }

    /// The path that the compiler saw a file under, if the file at `path` is a substitute for that one.
    pub fn compiled_path(&self, path: &str) -> Option<String> {
        let mut rules = self.sources.substitutions.iter();
        let compiled = rules.find_map(|(from, to)| Some(from.join(Path::new(path).strip_prefix(to).ok()?)))?;
        // Part of the program may have been built here.
        let is_known = self.debugger.modules().iter().any(|it| !it.symbols.object.source_files_named(path).is_empty());
        compiled.into_os_string().into_string().ok().filter(|_| !is_known)
    }

    /// A source file's absolute path on this machine, or where it would be if it is missing.
    pub fn source_path(&self, file: &SourceFile) -> PathBuf {
        let path = self.sources.find(file).unwrap_or_else(|| self.sources.substituted(file.path()));
        std::path::absolute(&path).unwrap_or(path)
    }

    /// The lines of a file, ready to print, or why it can't be read.
    pub fn source_lines(&self, file: &SourceFile) -> Lines {
        self.sources.cache.borrow_mut().entry(file.clone()).or_insert_with(|| self.read_source(file)).clone()
    }

    /// A file of the selected frame's module, or of the program, from a debuginfod server.
    fn download_source(&self, file: &SourceFile) -> Option<PathBuf> {
        let frame = self.debugger.selected_frame().ok();
        let program = self.debugger.modules().first().map(|module| &module.symbols);
        let modules = frame.iter().filter_map(|frame| frame.module()).chain(program);
        let mut objects = modules.filter(|_| !self.debuginfod.urls().is_empty()).map(|module| &module.object);
        let object = objects.find(|object| object.source_files_named(&file.path().to_string_lossy()).contains(file))?;
        self.debuginfod.source(object.build_id()?, file.path())
    }

    fn read_source(&self, file: &SourceFile) -> Lines {
        let missing = || format!("{}: No such file or directory", escape(file.name()));
        let path = self.sources.find(file).or_else(|| self.download_source(file)).ok_or_else(missing)?;
        let describe = |error: std::io::Error| format!("{}: {}", escape(&path.to_string_lossy()), plain_words(error));
        let metadata = path.metadata().map_err(describe)?;
        if metadata.len() > LARGEST_FILE {
            return Err(format!("{}: too large to show", escape(&path.to_string_lossy())));
        }
        // A script, or a file that is compiled as it runs, has nothing to be newer than.
        let program = self.debugger.modules().first().map(|module| &module.symbols.object);
        if metadata.modified().ok().zip(self.debugger.program_modified()).is_some_and(|(source, built)| source > built)
            && self.sources.find(file).is_some()
            && program.is_some_and(|program| program.source_files_named(&file.path().to_string_lossy()).contains(file))
        {
            self.output.warning("Source file is more recent than executable.");
        }
        let bytes = std::fs::read(&path).map_err(describe)?;
        Ok(saved_text(&bytes).lines().map(printable).collect())
    }

    /// Prints one line with its number, after `prefix`.
    pub(crate) fn print_source_line(&self, prefix: &str, source: &SourceLine) {
        let number = source.line;
        match self.source_lines(&source.file) {
            Err(reason) => outln!(self, "{prefix}{number}\t{reason}"),
            Ok(lines) => match lines.get((number as usize).wrapping_sub(1)) {
                Some(line) => {
                    let text = highlight::line(&self.output, source.file.name(), line);
                    outln!(self, "{prefix}{}\t{text}", self.output.paint(Style::Faint, number));
                }
                None => outln!(self, "{prefix}{}", out_of_range(number, &source.file, lines.len())),
            },
        }
    }
}

pub fn out_of_range(line: u32, file: &SourceFile, count: usize) -> String {
    format!("Line number {line} out of range; \"{}\" has {count} lines.", file.name())
}

/// `line` with its control characters made harmless, as `^[`.
fn printable(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for character in line.chars() {
        match character {
            '\t' => text.push(character),
            '\0'..' ' | '\x7f' => text.extend(['^', char::from(character as u8 ^ 0x40)]),
            _ if character.is_control() => text.push(char::REPLACEMENT_CHARACTER),
            _ => text.push(character),
        }
    }
    text
}
