//! The sections of a core file. They are a tree: each belongs to one row of a table in another.

use lanedb_target::{Error, FilePart, Result};

const ET_CORE: u16 = 4;
const SHT_STRTAB: u32 = 3;
const SHT_LOUSER: u32 = 0x8000_0000;
const EM_CUDA: u16 = 190;
/// A full GPU of today has about a million: four for each resident thread.
const MOST_SECTIONS: u64 = 16 << 20;
/// The most that is read as one table or one cubin.
const LONGEST_SECTION: u64 = 1 << 30;

/// A section's type, as `cudacoredump.h` numbers them from `SHT_LOUSER`.
#[derive(Clone, Copy)]
pub enum Kind {
    Managed = 1,
    Global = 2,
    Local = 3,
    Shared = 4,
    Registers = 5,
    RelocatedImage = 7,
    Backtrace = 8,
    Devices = 9,
    Contexts = 10,
    Multiprocessors = 11,
    Grids = 12,
    Blocks = 13,
    Warps = 14,
    Lanes = 15,
    Modules = 16,
    Predicates = 17,
    Parameters = 18,
    UniformRegisters = 19,
    UniformPredicates = 20,
}

/// A table's section, and a row's number in it.
pub type Owner = (u32, u32);
pub const ROOT: Owner = (0, 0);

pub struct Section {
    key: (Owner, u32),
    index: u32,
    pub address: u64,
    offset: u64,
    pub size: u64,
    row_size: u64,
}

/// A row of a table. Newer drivers add fields at the end, so one that it lacks reads as 0.
pub struct Row {
    pub place: Owner,
    bytes: Vec<u8>,
}

impl Row {
    pub fn u32(&self, offset: usize) -> u32 {
        self.bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }

    pub fn u64(&self, offset: usize) -> u64 {
        u64::from(self.u32(offset)) | u64::from(self.u32(offset + 4)) << 32
    }

    pub fn dim3(&self, offset: usize) -> [u32; 3] {
        [0, 4, 8].map(|axis| self.u32(offset + axis))
    }
}

pub struct Sections {
    file: FilePart,
    /// By their keys, and then their addresses.
    all: Vec<Section>,
    strings: Vec<u8>,
    /// How many more bytes of tables and cubins may be read. Sections don't overlap, unless the file is damaged.
    allowance: std::cell::Cell<u64>,
}

pub fn damaged(what: &str) -> Error {
    Error::Refused(format!("This CUDA core file is truncated or damaged: {what}."))
}

impl Sections {
    /// `None` if it is not a core file of NVIDIA's.
    pub fn open(file: &FilePart) -> Result<Option<Sections>> {
        const ENTRY_SIZE: u64 = 64;
        let mut bytes = [0; 64];
        let is_elf = file.read(0, &mut bytes).is_ok() && bytes.starts_with(b"\x7fELF\x02\x01");
        let header = Row { place: ROOT, bytes: bytes.into() };
        if !is_elf || header.u32(16) != u32::from(EM_CUDA) << 16 | u32::from(ET_CORE) {
            return Ok(None);
        }
        let entries = |first: u64, count: u64| {
            let mut bytes = vec![0; (count * ENTRY_SIZE) as usize];
            let read = file.read(header.u64(40).saturating_add(first * ENTRY_SIZE), &mut bytes);
            read.map(|()| bytes).map_err(|_| damaged("its list of sections, which is at its end, can't be read"))
        };
        // With more than fit in the header's fields, those numbers are in the first section's.
        let (first, counts) = (Row { place: ROOT, bytes: entries(0, 1)? }, header.u32(60));
        let count = if counts & 0xffff == 0 { first.u64(32) } else { u64::from(counts & 0xffff) };
        let names = if counts >> 16 == 0xffff { first.u32(40) } else { counts >> 16 };
        if count > MOST_SECTIONS {
            return Err(damaged("it has too many sections"));
        }
        let mut all = Vec::new();
        for start in (0..count).step_by(4096) {
            for bytes in entries(start, (count - start).min(4096))?.chunks(ENTRY_SIZE as usize) {
                let row = Row { place: ROOT, bytes: bytes.into() };
                let (key, index) = (((row.u32(40), row.u32(44)), row.u32(4)), all.len() as u32);
                let (address, offset, size, row_size) = (row.u64(16), row.u64(24), row.u64(32), row.u64(56));
                all.push(Section { key, index, address, offset, size, row_size });
            }
        }
        all.sort_unstable_by_key(|section| (section.key, section.address, section.index));
        let mut sections = Sections { file: file.clone(), all, strings: Vec::new(), allowance: file.size().into() };
        let strings = sections.all.iter().find(|section| section.key.1 == SHT_STRTAB && section.index != names);
        sections.strings = strings.map(|section| sections.take(section)).transpose()?.unwrap_or_default();
        Ok(Some(sections))
    }

    pub fn of(&self, owner: Owner, kind: Kind) -> &[Section] {
        let key = (owner, SHT_LOUSER + kind as u32);
        let from = &self.all[self.all.partition_point(|section| section.key < key)..];
        &from[..from.partition_point(|section| section.key == key)]
    }

    /// All of a section, which is read only once.
    pub fn take(&self, section: &Section) -> Result<Vec<u8>> {
        let left = self.allowance.get().checked_sub(section.size).filter(|_| section.size <= LONGEST_SECTION);
        self.allowance.set(left.ok_or_else(|| damaged("a section is too long"))?);
        let mut bytes = vec![0; section.size as usize];
        self.file.read(section.offset, &mut bytes).map_err(|_| damaged("a section is beyond its end"))?;
        Ok(bytes)
    }

    /// The rows of a table, which is read only once.
    pub fn rows(&self, owner: Owner, kind: Kind) -> Result<Vec<Row>> {
        const MOST_ROWS: u64 = 1 << 20;
        let Some(table) = self.of(owner, kind).first().filter(|table| table.size > 0) else { return Ok(Vec::new()) };
        if table.size.checked_div(table.row_size).is_none_or(|count| count > MOST_ROWS) {
            return Err(damaged("a table has too many rows"));
        }
        let row = |(bytes, number): (&[u8], u32)| Row { place: (table.index, number), bytes: bytes.into() };
        Ok(self.take(table)?.chunks_exact(table.row_size as usize).zip(0..).map(row).collect())
    }

    /// The row with this number, which may be read again and again.
    pub fn row(&self, owner: Owner, kind: Kind, number: u32) -> Option<Row> {
        const LONGEST: u64 = 256;
        let table = self.of(owner, kind).first().filter(|table| table.row_size > 0)?;
        let mut bytes = vec![0; table.row_size.min(LONGEST) as usize];
        self.read(table, table.row_size.checked_mul(number.into())?, &mut bytes)?;
        Some(Row { place: (table.index, number), bytes })
    }

    fn read(&self, section: &Section, offset: u64, bytes: &mut [u8]) -> Option<()> {
        (offset.checked_add(bytes.len() as u64)? <= section.size).then_some(())?;
        self.file.read(section.offset.checked_add(offset)?, bytes).ok()
    }

    /// Fills the start of `bytes` from memory of this kind, and says with how many.
    pub fn read_some(&self, owner: Owner, kind: Kind, address: u64, bytes: &mut [u8]) -> Option<usize> {
        let sections = self.of(owner, kind);
        let section = sections[..sections.partition_point(|section| section.address <= address)].last()?;
        let offset = address - section.address;
        let count = section.size.checked_sub(offset).filter(|&left| left > 0)?.min(bytes.len() as u64) as usize;
        self.read(section, offset, &mut bytes[..count]).map(|()| count)
    }

    pub fn string(&self, offset: u64) -> String {
        let rest = self.strings.get(offset as usize..).unwrap_or_default();
        let text = rest.iter().take(256).take_while(|byte| byte.is_ascii_graphic() || **byte == b' ');
        text.map(|&byte| char::from(byte)).collect()
    }
}
