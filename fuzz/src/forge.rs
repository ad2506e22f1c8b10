//! Writes small ELF files and DWARF that no compiler would.

use gimli::{DwAt, DwForm, DwLang, DwTag};
use lanedb_symbols::Machine;

/// The addresses that a forged file has code at.
pub const CODE: std::ops::Range<u64> = 0x1000..0x4000;

/// A section of a forged file.
#[derive(Clone, Default)]
pub struct Section {
    /// Its name.
    pub name: String,
    /// Its `SHT_` number.
    pub kind: u32,
    /// Its `SHF_` bits.
    pub flags: u64,
    /// Where it is loaded.
    pub address: u64,
    /// The section that it refers to. Those that are given to [`file`] count from 3.
    pub link: u32,
    /// Its bytes.
    pub contents: Vec<u8>,
}

impl Section {
    /// A plain section.
    pub fn new(name: &str, contents: impl Into<Vec<u8>>) -> Section {
        Section { name: name.to_owned(), kind: 1, contents: contents.into(), ..Section::default() }
    }
}

/// The machine that a byte of input picks.
pub fn machine(choice: u8) -> Machine {
    [Machine::X86_64, Machine::AmdGpu, Machine::Nvidia, Machine::AmdGpu][usize::from(choice % 4)]
}

/// An ELF file with [`CODE`] and these sections.
pub fn file(machine: Machine, sections: &[Section]) -> Vec<u8> {
    let code = vec![0; (CODE.end - CODE.start) as usize];
    let text = Section { flags: 6, address: CODE.start, ..Section::new(".text", code) };
    let names: String = ["", "", ".text"]
        .into_iter()
        .chain(sections.iter().map(|it| &*it.name))
        .flat_map(|name| [name, "\0"])
        .collect();
    let first = [Section::default(), Section { kind: 3, ..Section::new("", names) }, text];
    let (mut bytes, mut table, mut name) = (vec![0; 64], Vec::new(), 0);
    for section in first.iter().chain(sections) {
        let (start, size) = (bytes.len() as u64, section.contents.len() as u64);
        let words = [name | u64::from(section.kind) << 32, section.flags, section.address, start, size];
        table.extend(words.into_iter().chain([section.link.into(), 1, 0]).flat_map(u64::to_le_bytes));
        bytes.extend(&section.contents);
        name += section.name.len() as u64 + 1;
    }
    let machine = match machine {
        Machine::AmdGpu => 224,
        Machine::Nvidia => 190,
        _ => 62,
    };
    let (identity, count) = (u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), table.len() as u64 / 64);
    let header = [
        identity,
        0,
        3 | machine << 16 | 1 << 32,
        0,
        0,
        bytes.len() as u64,
        64 << 32,
        64 << 16 | count << 32 | 1 << 48,
    ];
    bytes.splice(..64, header.into_iter().flat_map(u64::to_le_bytes));
    [bytes, table].concat()
}

/// The value of an attribute.
#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    /// A constant.
    Number(u64),
    /// A flag that is set.
    Set,
    /// A name.
    Text(&'a str),
    /// The name at this offset in `.debug_str`.
    Shared(u32),
    /// A location expression.
    Expression(&'a [u8]),
    /// The entry with this index, counted from the unit's own. One that is too large wraps.
    Entry(usize),
}

/// One compilation unit, written entry by entry.
pub struct Unit {
    info: Vec<u8>,
    abbreviations: Vec<u8>,
    /// Where each entry starts.
    starts: Vec<u32>,
    /// Where each reference is, and to which entry.
    references: Vec<(usize, usize)>,
}

fn put_leb128(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

impl Unit {
    /// A unit of DWARF 4 that covers [`CODE`].
    pub fn new(language: DwLang) -> Unit {
        let info = vec![0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8];
        let mut unit = Unit { info, abbreviations: Vec::new(), starts: Vec::new(), references: Vec::new() };
        unit.open_code(gimli::DW_TAG_compile_unit, &[(gimli::DW_AT_language, Attribute::Number(language.0.into()))]);
        unit
    }

    /// Starts an entry that covers [`CODE`].
    pub fn open_code(&mut self, tag: DwTag, attributes: &[(DwAt, Attribute)]) {
        let bounds = [(gimli::DW_AT_low_pc, CODE.start), (gimli::DW_AT_high_pc, CODE.end)];
        self.open(tag, &[attributes, &bounds.map(|(name, address)| (name, Attribute::Number(address)))].concat());
    }

    /// Starts an entry. Those that follow are its children, until it is [closed](Unit::close).
    pub fn open(&mut self, tag: DwTag, attributes: &[(DwAt, Attribute)]) {
        self.starts.push(self.info.len() as u32);
        let code = self.starts.len() as u64;
        put_leb128(&mut self.info, code);
        [code, tag.0.into(), 1].into_iter().for_each(|number| put_leb128(&mut self.abbreviations, number));
        for &(name, value) in attributes {
            let form = self.put(name, value);
            [name.0, form.0].into_iter().for_each(|number| put_leb128(&mut self.abbreviations, number.into()));
        }
        self.abbreviations.extend([0, 0]);
    }

    /// Ends the innermost entry.
    pub fn close(&mut self) {
        self.info.push(0);
    }

    /// Adds an entry with no children.
    pub fn add(&mut self, tag: DwTag, attributes: &[(DwAt, Attribute)]) {
        self.open(tag, attributes);
        self.close();
    }

    fn put(&mut self, name: DwAt, value: Attribute) -> DwForm {
        match value {
            Attribute::Number(number) => {
                self.info.extend(number.to_le_bytes());
                let is_address = matches!(name, gimli::DW_AT_low_pc | gimli::DW_AT_high_pc);
                if is_address { gimli::DW_FORM_addr } else { gimli::DW_FORM_data8 }
            }
            Attribute::Set => gimli::DW_FORM_flag_present,
            Attribute::Text(text) => {
                self.info.extend(text.bytes().chain([0]));
                gimli::DW_FORM_string
            }
            Attribute::Shared(offset) => {
                self.info.extend(offset.to_le_bytes());
                gimli::DW_FORM_strp
            }
            Attribute::Expression(bytes) => {
                put_leb128(&mut self.info, bytes.len() as u64);
                self.info.extend(bytes);
                gimli::DW_FORM_exprloc
            }
            Attribute::Entry(index) => {
                self.references.push((self.info.len(), index));
                self.info.extend([0; 4]);
                gimli::DW_FORM_ref4
            }
        }
    }

    /// Its two sections.
    pub fn finish(mut self) -> Vec<Section> {
        let length = self.info.len() as u32 - 4;
        let offsets = self.references.iter().map(|&(at, index)| (at, self.starts[index % self.starts.len()]));
        for (at, number) in offsets.chain([(0, length)]) {
            self.info[at..at + 4].copy_from_slice(&number.to_le_bytes());
        }
        self.abbreviations.push(0);
        vec![Section::new(".debug_info", self.info), Section::new(".debug_abbrev", self.abbreviations)]
    }
}
