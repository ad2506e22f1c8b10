//! Where breakpoints go.

use std::ops::Range;
use std::path::Path;

use lanedb_machine::FileAddress;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dwarf::{Die, Row, Unit};
use crate::elf::{Machine, Symbol, SymbolKind};
use crate::names::{Matching, Pattern};
use crate::program::function::Function;
use crate::program::object::ObjectFile;
use crate::program::quirks::{self, OptimizedCode, x86};
use crate::source::{Language, SourceFile, SourceLine};

/// A place for a breakpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// The instruction.
    pub address: FileAddress,
    /// The frame that a stop there should show. The instruction may be the first of a call inlined in it.
    pub function: Option<Function>,
    /// The line that a stop there should show.
    pub source: Option<SourceLine>,
}

/// The places for a breakpoint on a line.
#[derive(Clone, Debug, Default)]
pub struct LineSites {
    /// Whether the object was built from the file.
    pub file_found: bool,
    /// One for each instance of the first line, from the one asked for, that has code.
    pub sites: Vec<Site>,
    /// Whether that is the line asked for.
    pub exact: bool,
    /// Whether the line asked for is in the function of those sites. If not, it may be in code that another object has.
    pub inside_function: bool,
}

impl Function {
    /// Whether the compiler optimized it, as far as its debug information tells.
    pub fn is_optimized(&self) -> bool {
        is_optimized(self.0.die())
    }

    /// Where its body starts: past the prologue, so that its arguments can be read.
    pub fn body_start(&self) -> FileAddress {
        let (die, entry) = (self.0.die(), self.entry().0);
        let Some(code) = die.ranges().find(|range| range.contains(&entry)).filter(|_| !self.is_inlined()) else {
            return FileAddress(entry);
        };
        let rows = || die.unit.lines(die.debug).starting_in(entry..code.end);
        // Numba and Intel's OpenCL may store the arguments after the mark, but do so on the function's first line.
        let past_def =
            || rows().find(|row| row.is_statement && Some(row.line) > self.declared_at().map(|start| start.line));
        let marked = matches!(self.language(), Language::Python | Language::OpenCl)
            .then(past_def)
            .flatten()
            .or_else(|| rows().find(|row| row.ends_prologue));
        // Without a mark, GCC's second row starts the body. In optimized code, locations hold from the entry on.
        let second = || rows().find(|row| row.address > entry && row.is_statement).filter(|_| !is_optimized(die));
        FileAddress(marked.or_else(second).map_or(entry, |row| row.address))
    }

    /// The line that it is at when at `pc`: that of the call, where `pc` is in code inlined in it.
    pub fn source_at(&self, pc: FileAddress) -> Option<SourceLine> {
        let functions = self.0.object.functions_at(pc);
        match functions.iter().position(|function| function == self) {
            Some(depth @ 1..) => functions[depth - 1].call_site(),
            _ => self.0.object.line_at(pc).map(|row| row.source()),
        }
    }

    /// The place of its label `name`.
    pub fn label_site(&self, name: &str) -> Option<Site> {
        let is_named = |die: &Die| die.tag() == gimli::DW_TAG_label && die.name().is_some_and(|own| own == name);
        let address = self.0.die().descendants().filter(is_named).find_map(|die| die.address(gimli::DW_AT_low_pc));
        let address = FileAddress(address?);
        Some(Site { address, function: Some(self.clone()), source: self.source_at(address) })
    }

    fn body_site(&self) -> Site {
        let address = self.body_start();
        Site { address, function: Some(self.clone()), source: self.source_at(address) }
    }

    /// Whether it is code that the user didn't write, but that carries the name or lines of code that they did.
    fn is_stand_in(&self) -> bool {
        quirks::is_wrapper(self.0.die()) || self.is_launch_stub()
    }
}

fn is_optimized(function: Die) -> bool {
    let level = function.unit.producer(function.debug).split(' ').rfind(|option| option.starts_with("-O"));
    let moves =
        |die: Die| die.attribute(gimli::DW_AT_location).is_some_and(|location| location.exprloc_value().is_none());
    let may_tell = quirks::moves_mean_optimized(function.debug.elf().machine);
    level.map_or_else(|| may_tell && function.descendants().any(moves), |level| level != "-O0")
}

impl ObjectFile {
    /// The places of `label`, in each instance of the function `name` that is defined in `file`.
    pub fn label_sites(&self, name: &str, matching: Matching, file: Option<&str>, label: &str) -> Vec<Site> {
        let functions = self.function_sites(name, matching, file).into_iter().filter_map(|site| site.function);
        functions.filter_map(|function| function.label_site(label)).collect()
    }

    /// Where a breakpoint on the function `name` goes, in each instance of it that is defined in `file`.
    pub fn function_sites(&self, name: &str, matching: Matching, file: Option<&str>) -> Vec<Site> {
        let mut functions = self.functions_named(name, matching);
        let in_file = |function: &Function| {
            file.is_none_or(|file| function.declared_at().is_some_and(|at| at.file.matches(file)))
        };
        functions.retain(|function| in_file(function) && !function.is_stand_in());
        let mut sites: Vec<_> = quirks::without_forwarders(functions).iter().map(Function::body_site).collect();
        if file.is_none() {
            let described = !sites.is_empty();
            sites.extend(self.symbol_sites(name, matching).filter(|site| !described || site.function.is_none()));
        }
        sites.sort_by_key(|site| site.address);
        sites.dedup_by_key(|site| site.address);
        sites
    }

    /// Where the body of each GPU kernel starts, or of each that has this name.
    pub fn kernel_sites(&self, name: Option<&str>) -> Vec<Site> {
        let site = |kernel: Symbol| match self.functions_at(kernel.address).pop() {
            Some(function) => function.body_site(),
            None => Site { address: kernel.address, function: None, source: None },
        };
        let mut sites: Vec<_> = quirks::kernels(self).into_iter().map(site).collect();
        if let Some(name) = name.filter(|_| !sites.is_empty()) {
            let named = self.function_sites(name, Matching::Wild, None);
            sites.retain(|site| named.iter().any(|named| named.address == site.address));
        }
        sites
    }

    /// Where a breakpoint on `line` of `file` goes. See [`SourceFile::matches`] for how a file is named.
    pub fn line_sites(&self, file: &str, line: u32) -> LineSites {
        let units = self.units_with(file);
        let statements = self.first_line_sites(&units, file, line, |row| row.is_statement && row.line >= line);
        if !statements.exact
            && let sites @ [_, ..] = &self.inlined_call_sites(&units, file, line)[..]
        {
            return LineSites { file_found: true, sites: sites.to_vec(), exact: true, inside_function: true };
        }
        if statements.inside_function {
            return statements;
        }
        // The optimizer may leave a line code but no statement. Stopping there beats sliding out of the function.
        Some(self.first_line_sites(&units, file, line, |row| !row.ends_sequence && row.line == line))
            .filter(|found| found.exact)
            .unwrap_or(statements)
    }

    /// The sites of a line that has no code of its own on a GPU, but makes calls that were inlined.
    fn inlined_call_sites(&self, units: &[&Unit], file: &str, line: u32) -> Vec<Site> {
        let units = units.iter().filter(|_| matches!(self.machine(), Machine::AmdGpu | Machine::Nvidia));
        let on_line = |call: Die<'_>| {
            let is_call = call.tag() == gimli::DW_TAG_inlined_subroutine
                && call.unsigned(gimli::DW_AT_call_line) == Some(line.into());
            is_call
                .then(|| call.source_line(gimli::DW_AT_call_file, gimli::DW_AT_call_line))?
                .filter(|source| source.file.matches(file))
        };
        let calls = units
            .flat_map(|unit| unit.entries(self.debug()))
            .filter_map(|call| Some((on_line(call)?, call.ancestors().find(|die| die.is_function())?, call)));
        let mut sites = Vec::new();
        for calls in calls.collect::<Vec<_>>().chunk_by(|(_, first, _), (_, second, _)| first == second) {
            let (source, caller, first) = &calls[0];
            let of_copies = || {
                let code =
                    OptimizedCode::of(self, first.ancestors().find(|die| die.tag() == gimli::DW_TAG_subprogram)?)?;
                let ranges = calls.iter().flat_map(|(.., call)| call.ranges());
                let rows = ranges.flat_map(|range| caller.unit.lines(caller.debug).with_ends(range));
                Some(code.line_entries(&rows.filter(|(row, _)| row.has_line).collect::<Vec<_>>()))
            };
            let entries = of_copies().unwrap_or_else(|| first.ranges().take(1).map(|range| range.start).collect());
            let (function, source) = (Some(Function::new(self, *caller)), Some(source.clone()));
            let site =
                |address| Site { address: FileAddress(address), function: function.clone(), source: source.clone() };
            sites.extend(entries.into_iter().map(site));
        }
        sites.sort_by_key(|site| site.address);
        sites
    }

    /// The sites of the first line of `file` that has rows which are `wanted`.
    fn first_line_sites(&self, units: &[&Unit], file: &str, line: u32, wanted: impl Fn(&Row) -> bool) -> LineSites {
        let mut rows: Vec<(Row, &SourceFile)> = Vec::new();
        for unit in units {
            let files: Vec<_> = unit.files(self.debug()).filter(|(_, source)| source.matches(file)).collect();
            let candidates = unit.lines(self.debug()).rows.iter().filter(|row| wanted(row));
            rows.extend(
                candidates.filter_map(|row| Some((*row, files.iter().find(|(index, _)| *index == row.file)?.1))),
            );
        }
        rows.sort_by_key(|(row, _)| (row.line, row.address));
        let lines = rows.chunk_by(|(first, _), (second, _)| first.line == second.line);
        let Some((found, mut sites)) =
            lines.map(|rows| (rows[0].0.line, self.sites_of_line(rows))).find(|(_, sites)| !sites.is_empty())
        else {
            return LineSites { file_found: !units.is_empty(), ..LineSites::default() };
        };
        let starts_earlier = |site: &Site| {
            let mut functions =
                self.functions_at(site.address).into_iter().filter_map(|function| function.declared_at());
            functions.any(|start| start.line <= line && start.file.matches(file))
        };
        let exact = found == line;
        let inside_function = exact || sites.iter().any(starts_earlier);
        // What precedes a compiled Python function, but for its decorator, is code that the interpreter runs.
        let is_far_python = |function: &Function| {
            function.language() == Language::Python
                && function.declared_at().is_some_and(|start| start.line > line.saturating_add(1))
        };
        sites.retain(|site| inside_function || !site.function.as_ref().is_some_and(is_far_python));
        LineSites { file_found: true, exact, inside_function, sites }
    }

    /// The source files that `file` names. See [`SourceFile::matches`].
    pub fn source_files_named(&self, file: &str) -> Vec<SourceFile> {
        let files =
            self.units_with(file).into_iter().flat_map(|unit| unit.files(self.debug())).map(|(_, source)| source);
        distinct(files.filter(|source| source.matches(file)).cloned())
    }

    /// Every source file that it was built from, in the order of their paths.
    pub fn source_files(&self) -> Vec<SourceFile> {
        distinct(self.debug().scan(|unit, files| files.extend(unit.files(self.debug()).map(|(_, file)| file.clone()))))
    }

    /// One unit for each line table that has `file`.
    pub(super) fn units_with(&self, file: &str) -> Vec<&Unit> {
        let Some(name) = Path::new(file).file_name() else { return Vec::new() };
        let mut ids = self.debug().scan(|unit, ids| {
            if unit.mentions_file(name) && unit.files(self.debug()).any(|(_, source)| source.matches(file)) {
                ids.push((!unit.is_whole(), unit.id, unit.line_table_offset()));
            }
        });
        ids.sort();
        let mut tables = FxHashSet::default();
        ids.retain(|&(_, _, table)| tables.insert(table));
        ids.into_iter().filter_map(|(_, id, _)| self.debug().unit(id)).collect()
    }

    /// The first of `rows` in each block, as in GDB. A GPU runs both arms of a branch, so there it is each function's,
    /// and in Python and in optimized code that of each copy of the line.
    fn sites_of_line(&self, rows: &[(Row, &SourceFile)]) -> Vec<Site> {
        let (mut blocks, mut codes) = (FxHashSet::default(), FxHashMap::default());
        let mut sites: Vec<Site> = Vec::new();
        for &(row, file) in rows {
            let source = SourceLine { file: file.clone(), line: row.line };
            let scopes = self.scopes_of_line(row.address, &source);
            let counts =
                |die: &&Die| die.is_function() || (self.machine() == Machine::X86_64 && declares_variables(**die));
            let function = scopes.iter().rfind(|die| die.is_function()).map(|die| Function::new(self, *die));
            if row.is_statement && scopes.last().is_some_and(|scope| quirks::is_triton_statement(*scope)) {
                sites.push(Site { address: FileAddress(row.address), function, source: Some(source) });
                continue;
            }
            if !blocks.insert(scopes.iter().rfind(counts).map(|die| die.id()))
                || function.as_ref().is_some_and(Function::is_stand_in)
            {
                continue;
            }
            let prologue = function.as_ref().map_or(0..0, |function| function.entry().0..function.body_start().0);
            let site = |address| match &function {
                Some(function) if prologue.contains(&address) => function.body_site(),
                _ => Site { address: FileAddress(address), function: function.clone(), source: Some(source.clone()) },
            };
            let entries = function.as_ref().zip(scopes.first()).and_then(|(function, outermost)| {
                if function.language() == Language::Python {
                    return quirks::numba::line_entries(function.0.die(), row.line).filter(|_| !function.is_inlined());
                }
                let code =
                    codes.entry(outermost.id()).or_insert_with(|| OptimizedCode::of(self, *outermost)).as_ref()?;
                Some(code.line_entries(&self.rows_of_line(function.0.die(), &source))).filter(|found| !found.is_empty())
            });
            sites.extend(entries.unwrap_or(vec![row.address]).into_iter().map(site));
        }
        sites.sort_by_key(|site| site.address);
        sites.dedup_by_key(|site| site.address);
        sites
    }

    /// The scopes at a row of `source`. A statement's row may share its address with the start of a call that is
    /// inlined in it, which is left out.
    fn scopes_of_line(&self, address: u64, source: &SourceLine) -> Vec<Die<'_>> {
        let mut scopes = self.scopes_at(address);
        let foreign = |die: &Die| {
            let is_later = |start: SourceLine| start.file != source.file || start.line > source.line;
            die.is_function() && die.declared_at().map_or_else(|| self.is_undescribed_call(*die, source), is_later)
        };
        if let Some(own) = scopes.iter().rposition(|die| die.is_function() && !foreign(die)) {
            scopes.truncate(scopes[own..].iter().position(foreign).map_or(scopes.len(), |call| own + call));
        }
        scopes
    }

    /// Whether `die` is a call that `source` makes, and that nvcc has inlined with only `-lineinfo`.
    fn is_undescribed_call(&self, die: Die, source: &SourceLine) -> bool {
        self.machine() == Machine::Nvidia
            && die.declared_at().is_none()
            && die.source_line(gimli::DW_AT_call_file, gimli::DW_AT_call_line).as_ref() == Some(source)
    }

    /// The rows of `source` that are the own code of `function`, or of such calls. Each comes with its end.
    pub(super) fn rows_of_line(&self, function: Die, source: &SourceLine) -> Vec<(Row, u64)> {
        let is_own = |row: &Row| {
            row.line == source.line
                && row.has_line
                && function.unit.file(function.debug, row.file.into()) == Some(&source.file)
                && self.scopes_of_line(row.address, source).into_iter().rfind(|die| die.is_function()) == Some(function)
        };
        let rows = function.ranges().flat_map(|range| function.unit.lines(function.debug).with_ends(range));
        let mut rows: Vec<_> = rows.filter(|(row, _)| is_own(row)).collect();
        let calls = function.children().filter(|&die| self.is_undescribed_call(die, source));
        if let Some(&(own, _)) = rows.first() {
            let as_own = |code: Range<u64>| (Row { address: code.start, ..own }, code.end);
            rows.extend(calls.flat_map(|call| call.ranges()).map(as_own));
        }
        rows.sort_by_key(|(row, _)| row.address);
        rows
    }

    /// The sites of functions that only the symbol table knows by `name`: aliases, the implementations of an indirect
    /// function, and code with no debug information.
    fn symbol_sites(&self, name: &str, matching: Matching) -> impl Iterator<Item = Site> {
        let mut symbols = self.symbols_matching(&Pattern::new(name, matching));
        symbols.retain(|symbol| !quirks::is_stand_in_symbol(self, &symbol.linkage_name));
        let entries = symbols.into_iter().flat_map(|symbol| match symbol.kind {
            SymbolKind::Function => vec![symbol.address],
            SymbolKind::IndirectFunction => x86::implementations(self, &symbol),
            SymbolKind::Data | SymbolKind::ThreadLocal => Vec::new(),
        });
        entries.filter_map(|entry| match self.functions_at(entry).pop() {
            Some(function) if function.is_stand_in() => None,
            Some(function) if function.entry() == entry => Some(function.body_site()),
            function => {
                let address = FileAddress(entry.0.wrapping_add(x86::frame_setup_length(self, entry)));
                Some(Site { address, function, source: self.line_at(address).map(|row| row.source()) })
            }
        })
    }
}

fn declares_variables(block: Die) -> bool {
    block.children_tagged(gimli::DW_TAG_variable).next().is_some()
}

fn distinct(files: impl IntoIterator<Item = SourceFile>) -> Vec<SourceFile> {
    let mut seen = FxHashSet::default();
    let mut files: Vec<_> = files.into_iter().filter(|file| seen.insert(file.clone())).collect();
    files.sort_by(|first, second| first.path().cmp(second.path()));
    files
}
