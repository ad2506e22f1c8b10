//! Cubins built with only `-lineinfo` have line tables and no entries. This writes the entries that the tables imply:
//! a unit for each table, its functions from the symbols, and the calls that NVIDIA's extension says were inlined.

use std::ops::Range;

use gimli::{DebugLine, DebugLineOffset, DwAt, DwForm, DwTag, LineInstruction, LineRow, LittleEndian, Reader};

use crate::elf::{Elf, SymbolKind};
use crate::names::demangle_name;

/// Says that the next rows are inlined: the number of the call's row, or 0 for none, and the offset of the name.
const INLINED_CALL: gimli::DwLne = gimli::DwLne(0x90);
const DEEPEST_INLINING: usize = 256;

const UNIT: u8 = 1;
const FUNCTION: u8 = 2;
const INLINED: u8 = 3;
const END: u8 = 0;

struct Row {
    address: u64,
    file: u64,
    line: u64,
    ends_sequence: bool,
    call: Call,
}

/// The inlined call that a row is in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Call {
    row: usize,
    name: usize,
}

/// Gives `elf` the sections `.debug_abbrev` and `.debug_info`, if it has lines and lacks them.
pub(crate) fn add_missing_entries(elf: &mut Elf) {
    if elf.has(".debug_info") || !elf.has(".debug_line") {
        return;
    }
    let functions = functions(elf);
    let (mut info, mut offset) = (Vec::new(), 0);
    while let Some((rows, size)) = read_table(elf, offset) {
        let mut writer = Writer { elf, rows: &rows, bytes: Vec::new() };
        writer.unit(offset, &functions);
        info.extend((writer.bytes.len() as u32).to_le_bytes());
        info.append(&mut writer.bytes);
        offset += size;
    }
    elf.supply(".debug_abbrev", abbreviations());
    elf.supply(".debug_info", info);
}

/// Linkage names and code, in order. A function that is private to a kernel is `$kernel$function`, at its end.
fn functions(elf: &Elf) -> Vec<(String, Range<u64>)> {
    let symbols = elf.symbols_containing("", &|_| true).into_iter();
    let mut functions: Vec<(String, Range<u64>)> = symbols
        .filter(|symbol| symbol.kind == SymbolKind::Function && symbol.size > 0)
        .map(|symbol| {
            let name = symbol.linkage_name.rsplit('$').next().unwrap_or_default().to_owned();
            (name, symbol.address.0..symbol.address.0.saturating_add(symbol.size))
        })
        .collect();
    functions.sort_by_key(|(_, code)| code.start);
    for index in 1..functions.len() {
        functions[index - 1].1.end = functions[index - 1].1.end.min(functions[index].1.start);
    }
    functions
}

/// The rows of the table at `offset`, and its size.
fn read_table(elf: &Elf, offset: usize) -> Option<(Vec<Row>, usize)> {
    let section = DebugLine::new(elf.contents(".debug_line"), LittleEndian);
    let mut program = section.program(DebugLineOffset(offset), 8, None, None).ok()?;
    let header = program.header().clone();
    let (mut rows, mut instructions, mut state) = (Vec::new(), header.instructions(), LineRow::new(&header));
    let (mut call, mut first_row) = (Call::default(), 0);
    while let Some(instruction) = instructions.next_instruction(&header).ok()? {
        if let LineInstruction::UnknownExtended(INLINED_CALL, mut operands) = instruction {
            let (row, name) = (operands.read_uleb128().ok()? as usize, operands.read_uleb128().ok()? as usize);
            call = if row == 0 { Call::default() } else { Call { row: row.checked_add(first_row)?, name } };
        } else if state.execute(instruction, &mut program).ok()? {
            let (line, ends_sequence) = (state.line().map_or(0, u64::from), state.end_sequence());
            rows.push(Row { address: state.address(), file: state.file_index(), line, ends_sequence, call });
            if ends_sequence {
                (call, first_row) = (Call::default(), rows.len());
            }
            state.reset(&header);
        }
    }
    Some((rows, header.unit_length() + usize::from(header.format().initial_length_size())))
}

fn abbreviations() -> Vec<u8> {
    use gimli::{DW_FORM_addr, DW_FORM_data4, DW_FORM_sec_offset, DW_FORM_string};
    let code = [
        (gimli::DW_AT_linkage_name, DW_FORM_string),
        (gimli::DW_AT_name, DW_FORM_string),
        (gimli::DW_AT_low_pc, DW_FORM_addr),
        (gimli::DW_AT_high_pc, DW_FORM_addr),
    ];
    let call = [(gimli::DW_AT_call_file, DW_FORM_data4), (gimli::DW_AT_call_line, DW_FORM_data4)];
    let declare = |number: u8, tag: DwTag, attributes: &[(DwAt, DwForm)]| {
        let pairs = attributes.iter().flat_map(|(name, form)| [name.0 as u8, form.0 as u8]);
        [number, tag.0 as u8, gimli::DW_CHILDREN_yes.0].into_iter().chain(pairs).chain([0, 0]).collect::<Vec<u8>>()
    };
    [
        declare(UNIT, gimli::DW_TAG_compile_unit, &[(gimli::DW_AT_stmt_list, DW_FORM_sec_offset)]),
        declare(FUNCTION, gimli::DW_TAG_subprogram, &code),
        declare(INLINED, gimli::DW_TAG_inlined_subroutine, &[&code[..], &call].concat()),
        vec![END],
    ]
    .concat()
}

struct Writer<'a> {
    elf: &'a Elf,
    rows: &'a [Row],
    bytes: Vec<u8>,
}

/// A row's code, and the inlined calls that it is in, outermost first.
type Stretch = (Range<u64>, Vec<Call>);

impl Writer<'_> {
    fn unit(&mut self, table: usize, functions: &[(String, Range<u64>)]) {
        // DWARF 4, with the abbreviations at 0 and addresses of 8 bytes.
        self.bytes.extend([4, 0, 0, 0, 0, 0, 8, UNIT]);
        self.bytes.extend((table as u32).to_le_bytes());
        let pairs = self.rows.windows(2).filter(|pair| !pair[0].ends_sequence && pair[0].address < pair[1].address);
        let mut stretches: Vec<Stretch> =
            pairs.map(|pair| (pair[0].address..pair[1].address, self.calls_around(&pair[0]))).collect();
        stretches.sort_by_key(|(code, _)| code.start);
        for (name, code) in functions {
            let index_of = |address| stretches.partition_point(|(stretch, _)| stretch.start < address);
            let inside = &stretches[index_of(code.start)..index_of(code.end)];
            if !inside.is_empty() {
                self.code(FUNCTION, name, code.clone());
                self.inlined_calls(inside, 0);
            }
        }
        self.bytes.push(END);
    }

    fn call_row(&self, call: Call) -> Option<&Row> {
        self.rows.get(call.row.checked_sub(1)?)
    }

    fn calls_around(&self, row: &Row) -> Vec<Call> {
        let outwards = std::iter::successors(Some(row.call), |&call| Some(self.call_row(call)?.call));
        let mut calls: Vec<Call> = outwards.take_while(|call| call.row != 0).take(DEEPEST_INLINING).collect();
        calls.reverse();
        calls
    }

    /// Writes the children of the entry at `depth` that holds `stretches`.
    fn inlined_calls(&mut self, stretches: &[Stretch], depth: usize) {
        for run in stretches.chunk_by(|(_, first), (_, second)| first.get(depth) == second.get(depth)) {
            let Some(&call) = run[0].1.get(depth) else { continue };
            let name = self.elf.contents(".debug_str").get(call.name..).unwrap_or_default();
            let name = String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default());
            self.code(INLINED, &name, run[0].0.start..run[run.len() - 1].0.end);
            let (file, line) = self.call_row(call).map_or((0, 0), |row| (row.file, row.line));
            self.bytes.extend([file as u32, line as u32].map(u32::to_le_bytes).as_flattened());
            self.inlined_calls(run, depth + 1);
        }
        self.bytes.push(END);
    }

    fn code(&mut self, abbreviation: u8, linkage_name: &str, code: Range<u64>) {
        // Any number of calls can share one name, and each gets a copy.
        const LONGEST_INLINED_NAME: usize = 1024;
        let longest = if abbreviation == INLINED { LONGEST_INLINED_NAME } else { usize::MAX };
        let linkage_name = &linkage_name[..linkage_name.floor_char_boundary(longest)];
        self.bytes.push(abbreviation);
        for name in [linkage_name, demangle_name(linkage_name).as_deref().unwrap_or(linkage_name)] {
            self.bytes.extend(name.bytes().chain([0]));
        }
        self.bytes.extend([code.start, code.end].map(u64::to_le_bytes).as_flattened());
    }
}
