//! A unit's line table.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use lanedb_machine::FileAddress;

use super::quirks::{self, opencl};
use super::{DebugInfo, Slice, Unit};
use crate::names;
use crate::source::{LineRow, SourceFile};

/// The rest of a longer line table is left out. A row may take one byte of the file, and takes 24 of memory.
const MOST_ROWS: usize = 1 << 23;

/// lanedb's compiler gives the code that indexes an array within a larger variable a discriminator with this bit. The
/// rest of it, but for the lowest three bits, is the array's size. See `toolchain/src/stages/subscripts.rs`.
const SUBSCRIPT: u64 = 1 << 30;

/// A unit's source files, by the numbers that its rows and entries use.
pub(super) struct Files(Vec<Option<SourceFile>>);

/// The code from `address` up to the next row. Several rows may share an address.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub address: u64,
    pub file: u32,
    pub line: u32,
    pub column: u16,
    /// Whether the line is its own, and not just that of the row before.
    pub has_line: bool,
    pub is_statement: bool,
    pub ends_prologue: bool,
    /// Whether it only marks the end of the row before.
    pub ends_sequence: bool,
}

/// Rows in the order of their addresses.
pub(crate) struct LineTable {
    pub rows: Vec<Row>,
    /// Each address at which the size of the array that is [indexed](SUBSCRIPT) changes, and that size or 0.
    indexed_sizes: Vec<(u64, u64)>,
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Unit {
    pub fn lines(&self, debug: &DebugInfo) -> &LineTable {
        self.lines.get_or_init(|| {
            let first_line = self.true_start.as_ref().map_or(0, |start| start.line);
            let mut table = LineTable::read(self.skeleton.inner.line_program.clone(), first_line, debug);
            quirks::fix_rows(&mut table.rows, self, debug);
            table
        })
    }

    /// Its source files with their numbers.
    pub fn files(&self, debug: &DebugInfo) -> impl Iterator<Item = (u32, &SourceFile)> + use<'_> {
        (0..).zip(self.file_table(debug)).filter_map(|(index, file)| Some((index, file.as_ref()?)))
    }

    pub fn file(&self, debug: &DebugInfo, index: u64) -> Option<&SourceFile> {
        self.file_table(debug).get(index as usize)?.as_ref()
    }

    /// Where its line table is, which other units may share.
    pub fn line_table_offset(&self) -> Option<usize> {
        self.skeleton.inner.line_program.as_ref().map(|program| program.header().offset().0)
    }

    /// Whether it was compiled from a source file, and isn't just types or what `dwz` took out of other units.
    pub fn is_whole(&self) -> bool {
        self.skeleton.inner.name.is_some() || self.skeleton.inner.dwo_id.is_some()
    }

    /// Whether one of its files may have this last component. It is far cheaper than listing them.
    pub fn mentions_file(&self, name: &OsStr) -> bool {
        let Some(program) = &self.skeleton.inner.line_program else { return false };
        let mut names = program.header().file_names().iter().filter_map(|file| self.skeleton.string(file.path_name()));
        self.true_start.is_some()
            || names.any(|full| full.ends_with(name.as_bytes()) || opencl::is_generated_name(full))
    }

    /// The row that holds `address`.
    pub fn line_at(&self, debug: &DebugInfo, address: u64) -> Option<LineRow> {
        let rows = &self.lines(debug).rows;
        let after = rows.partition_point(|row| row.address <= address);
        let last = rows[..after].last().filter(|row| !row.ends_sequence)?;
        let same_address =
            rows[..after].iter().rev().take_while(|row| row.address == last.address && !row.ends_sequence);
        let row = same_address.into_iter().find(|row| row.is_statement).unwrap_or(last);
        Some(LineRow {
            file: self.file(debug, row.file.into())?.clone(),
            line: row.line,
            column: row.column.into(),
            is_statement: row.is_statement,
            range: FileAddress(row.address)..FileAddress(rows.get(after)?.address),
        })
    }

    /// The size of the array that the code at `address` [indexes](SUBSCRIPT).
    pub fn indexed_size_at(&self, debug: &DebugInfo, address: u64) -> Option<u64> {
        let sizes = &self.lines(debug).indexed_sizes;
        Some(sizes[..sizes.partition_point(|&(start, _)| start <= address)].last()?.1).filter(|&size| size != 0)
    }

    fn file_table(&self, debug: &DebugInfo) -> &[Option<SourceFile>] {
        &self.files.get_or_init(|| self.read_files(debug)).0
    }

    fn read_files(&self, debug: &DebugInfo) -> Files {
        let unit = &self.skeleton.inner;
        let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else { return Files(Vec::new()) };
        let text = |value| self.skeleton.string(value).map(path);
        let compiled_in = unit.comp_dir.map(|directory| path(directory.slice()));
        // A skeleton has no name, but DWARF 5 repeats it as file 0.
        let main_name = unit.name.map(|name| path(name.slice())).or_else(|| text(header.file(0)?.path_name()));
        let main = main_name.map(|name| SourceFile::new(name, compiled_in));
        let file = |index| {
            let entry = header.file(index)?;
            let implied = header.version() < 5 && entry.directory_index() == 0;
            let directory = entry.directory(header).filter(|_| !implied).and_then(text).unwrap_or(Path::new(""));
            let file = SourceFile::new(&directory.join(text(entry.path_name())?), compiled_in);
            let true_file = self.true_start.as_ref().map(|start| start.file.clone());
            let true_file = true_file.or_else(|| opencl::true_source(debug, self, index, &file));
            let file = main.clone().filter(|main| *main == file).unwrap_or(file);
            Some(true_file.unwrap_or_else(|| file.with_md5(header.file_has_md5().then(|| *entry.md5()))))
        };
        let mut fits = names::while_within(names::LONGEST_LIST);
        let files = (0..=header.file_names().len() as u64).map(file);
        Files(files.take_while(|file| fits(file.as_ref().map_or(0, |file| file.path().as_os_str().len()))).collect())
    }
}

impl LineTable {
    /// Rows of lines up to `first_line` are taken to be of generated code.
    fn read(program: Option<gimli::IncompleteLineProgram<Slice>>, first_line: u32, debug: &DebugInfo) -> LineTable {
        let (mut sequences, mut indexed_sizes) = (Vec::new(), Vec::new());
        let mut sequence = Sequence::default();
        let mut rows = program.map(gimli::IncompleteLineProgram::rows);
        for _ in 0..MOST_ROWS {
            let Some(Ok(Some((_, row)))) = rows.as_mut().map(gimli::LineRows::next_row) else { break };
            sequence.add(row, first_line);
            if row.end_sequence() {
                let Sequence { rows, indexed_sizes: sizes, .. } = std::mem::take(&mut sequence);
                if rows.len() > 1 && debug.is_code(rows[0].address) {
                    sequences.push(rows);
                    indexed_sizes.extend(sizes);
                }
            }
        }
        sequences.sort_by_key(|rows| rows[0].address);
        let mut rows: Vec<Row> = Vec::with_capacity(sequences.iter().map(Vec::len).sum());
        for sequence in sequences {
            if rows.last().is_none_or(|last| last.address <= sequence[0].address) {
                rows.extend(sequence);
            }
        }
        indexed_sizes.sort_by_key(|&(address, _)| address);
        LineTable { rows, indexed_sizes }
    }

    /// The rows that start in `range`.
    pub fn starting_in(&self, range: Range<u64>) -> impl Iterator<Item = &Row> {
        let rest = &self.rows[self.rows.partition_point(|row| row.address < range.start)..];
        rest.iter().take_while(move |row| row.address < range.end).filter(|row| !row.ends_sequence)
    }

    /// The rows that start in `range`, each with the address that its code ends at.
    pub fn with_ends(&self, range: Range<u64>) -> impl Iterator<Item = (Row, u64)> {
        let rest = &self.rows[self.rows.partition_point(|row| row.address < range.start)..];
        let rows = rest.windows(2).take_while(move |pair| pair[0].address < range.end);
        rows.filter(|pair| !pair[0].ends_sequence).map(|pair| (pair[0], pair[1].address))
    }

    /// The runs of code that it covers.
    pub(super) fn sequences(&self) -> impl Iterator<Item = Range<u64>> {
        self.rows
            .split_inclusive(|row| row.ends_sequence)
            .filter_map(|rows| Some(rows.first()?.address..rows.last()?.address))
    }
}

/// The rows of one run of code, as they are read.
#[derive(Default)]
struct Sequence {
    rows: Vec<Row>,
    /// Whether the current line has had a row with a discriminator.
    discriminated: bool,
    indexed_sizes: Vec<(u64, u64)>,
}

impl Sequence {
    fn add(&mut self, raw: &gimli::LineRow, first_line: u32) {
        let mut row = Row {
            address: raw.address(),
            file: raw.file_index() as u32,
            line: raw.line().map_or(0, |line| line.get() as u32),
            column: match raw.column() {
                gimli::ColumnType::Column(column) => column.get().try_into().unwrap_or(0),
                gimli::ColumnType::LeftEdge => 0,
            },
            has_line: true,
            is_statement: raw.is_stmt(),
            ends_prologue: raw.prologue_end(),
            ends_sequence: raw.end_sequence(),
        };
        let is_subscript = raw.discriminator() & SUBSCRIPT != 0 && !row.ends_sequence;
        let indexed_size = if is_subscript { (raw.discriminator() % SUBSCRIPT) >> 3 } else { 0 };
        let changes_size = indexed_size != self.indexed_sizes.last().map_or(0, |&(_, size)| size);
        self.indexed_sizes.extend(changes_size.then_some((row.address, indexed_size)));
        if row.ends_sequence {
            // Rows at the very end hold no code.
            self.rows.truncate(self.rows.partition_point(|earlier| earlier.address < row.address));
            return self.rows.push(Row { is_statement: false, ..row });
        }
        let last = self.rows.last();
        if last.is_some_and(|last| last.address > row.address) {
            return;
        }
        if row.line <= first_line {
            (row.file, row.line) = last.map_or((row.file, first_line), |last| (last.file, last.line));
            return self.rows.push(Row { has_line: false, is_statement: false, column: 0, ..row });
        }
        // GCC starts a row at each basic block of a line, told apart by discriminators. As in GDB, they count as one.
        let continues = last.is_some_and(|last| (last.file, last.line) == (row.file, row.line));
        self.discriminated = (continues && self.discriminated) || raw.discriminator() != 0 && !is_subscript;
        let adds_nothing = !row.ends_prologue && last.is_some_and(|last| last.is_statement || !row.is_statement);
        let is_only_for_size = changes_size && !row.is_statement && last.is_some_and(|last| last.column == row.column);
        if !(continues && (self.discriminated || is_only_for_size) && adds_nothing) {
            self.rows.push(row);
        }
    }
}
