//! A unit's macros: from its debug information, or else from its source, as clang records none even for `-g3`.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use gimli::{AttributeValue, MacroEntry, MacroIter};
use rustc_hash::FxHashSet;

use super::{DebugInfo, Slice, Unit};
use crate::macros::{DirectiveKind, MacroTable, TableBuilder, directives};
use crate::source::{Language, SourceFile, TOOLCHAIN_HEADERS};

/// The rest of a unit's entries are left out. Its lists may import each other without end.
const MOST_ENTRIES: usize = 1 << 20;
const DEEPEST_IMPORT: usize = 8;

/// The most source files that are read for one unit.
const MOST_FILES: usize = 200;

impl Unit {
    /// Its macros. `built` gives the time of its program, which its source must be no newer than.
    pub fn macros(&self, debug: &DebugInfo, built: impl FnOnce() -> Option<SystemTime>) -> &Arc<MacroTable> {
        self.macros
            .get_or_init(|| Arc::new(self.recorded_macros(debug).unwrap_or_else(|| self.source_macros(debug, built()))))
    }

    fn recorded_macros(&self, debug: &DebugInfo) -> Option<MacroTable> {
        let part = self.part(debug);
        let (dwarf, unit) = (&part.sections.dwarf, part.inner.unit_ref(&part.sections.dwarf));
        let names = [gimli::DW_AT_macros, gimli::DW_AT_GNU_macros, gimli::DW_AT_macro_info];
        let mut lists: Vec<MacroIter<Slice>> =
            match names.into_iter().find_map(|name| part.root_attribute(name))?.value() {
                AttributeValue::DebugMacinfoRef(offset) => vec![dwarf.macinfo(offset).ok()?],
                AttributeValue::DebugMacroRef(offset) => vec![dwarf.macros(offset).ok()?],
                other => vec![dwarf.macros(gimli::DebugMacroOffset(other.offset_value()?)).ok()?],
            };
        let mut table = TableBuilder::new(true);
        for _ in 0..MOST_ENTRIES {
            let Some(entry) = lists.last_mut().map(MacroIter::next) else { break };
            let mut change = |text: gimli::MacroString<Slice>, line: u64, defines| {
                let text = text.string(unit).ok().filter(|text| text.len() < crate::names::LONGEST_NAME);
                text.iter().for_each(|text| table.change(&text.to_string_lossy(), line as u32, defines));
            };
            match entry.ok().flatten() {
                None => drop(lists.pop()),
                Some(MacroEntry::Define { line, text }) => change(text, line, true),
                Some(MacroEntry::Undef { line, name }) => change(name, line, false),
                Some(MacroEntry::StartFile { line, file }) => table.enter(self.file(debug, file).cloned(), line as u32),
                Some(MacroEntry::EndFile) => table.leave(),
                Some(MacroEntry::Import { offset }) if lists.len() < DEEPEST_IMPORT => {
                    lists.extend(dwarf.macros(offset))
                }
                Some(_) => {}
            }
        }
        Some(table.finish())
    }

    fn source_macros(&self, debug: &DebugInfo, built: Option<SystemTime>) -> MacroTable {
        let language = self.language(debug);
        let files: Vec<&SourceFile> = self.files(debug).map(|(_, file)| file).collect();
        let mut reader =
            SourceReader { table: TableBuilder::new(false), seen: FxHashSet::default(), files, language, built };
        let text = |bytes: Slice| Path::new(&*bytes.to_string_lossy()).to_owned();
        let directory = self.skeleton.inner.comp_dir.map(text);
        let main = self.skeleton.inner.name.map(|name| SourceFile::new(&text(name), directory.as_deref()));
        if let Some(main) = main.filter(|_| language.is_cpp() || matches!(language, Language::C | Language::OpenCl)) {
            reader.read(&main, 0, true);
        }
        reader.table.finish()
    }
}

/// Follows a unit's `#include` lines. A definition that depends on the compiler's flags leaves its macro undefined.
struct SourceReader<'a> {
    table: TableBuilder,
    seen: FxHashSet<SourceFile>,
    /// Those of the line table, which may have checksums.
    files: Vec<&'a SourceFile>,
    language: Language,
    built: Option<SystemTime>,
}

impl SourceReader<'_> {
    fn read(&mut self, file: &SourceFile, included_at: u32, is_certain: bool) {
        let file = self.files.iter().copied().find(|known| *known == file).unwrap_or(file).clone();
        let is_new = self.seen.len() < MOST_FILES && self.seen.insert(file.clone());
        let Some(text) = is_new.then(|| file.as_compiled(self.built)).flatten() else { return };
        self.table.enter(Some(file.clone()), included_at);
        let (mut line, mut counted) = (1, 0);
        for directive in directives(&text, self.language == Language::Hip) {
            line += text[counted..directive.offset].iter().filter(|&&byte| byte == b'\n').count() as u32;
            counted = directive.offset;
            let is_certain = is_certain && directive.is_certain;
            match directive.kind {
                DirectiveKind::Define(found) => self.table.change(&found.to_string(), line, is_certain),
                DirectiveKind::Undefine(name) => self.table.change(&name, line, false),
                DirectiveKind::Include(name) => {
                    self.header(&file, &name).iter().for_each(|header| self.read(header, line, is_certain));
                }
            }
        }
        self.table.leave();
    }

    /// A header of the program's own: beside the file that includes it, or among those that the unit has code from.
    fn header(&self, from: &SourceFile, name: &str) -> Option<SourceFile> {
        let beside = SourceFile::new(&Path::new(from.name()).with_file_name(name), from.compilation_directory());
        let is_own =
            |path: &str| !path.starts_with("/usr/") && !TOOLCHAIN_HEADERS.iter().any(|part| path.contains(part));
        let listed =
            self.files.iter().find(|file| file.path().ends_with(name) && is_own(&file.path().to_string_lossy()));
        Some(beside).filter(|file| file.path().is_file()).or(listed.copied().cloned())
    }
}
