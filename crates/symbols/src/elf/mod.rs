//! The ELF container: sections, symbols, relocations and separate debug files.

mod image;
mod relocate;
pub(crate) mod separate;
mod symbols;

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use object::elf::{self, CompressionHeader64, FileHeader64};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader};
use object::{CompressedData, CompressionFormat, LittleEndian as LE};

use self::image::Image;
pub use self::symbols::{Symbol, SymbolKind};

/// How many times its own size a file's sections may grow to, all together. Real ones shrink by less than 10 to 1.
const GREATEST_COMPRESSION: u64 = 32;

/// What they may grow to however small the file is.
const SMALL_ENOUGH: u64 = 8 << 20;

/// Only a function's own section has a longer name, and nothing looks for those.
const LONGEST_SECTION_NAME: usize = 256;

/// Why a file can't be used.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// It can't be read.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// It is a script, or anything else but ELF.
    #[error("not in executable format: file format not recognized")]
    NotElf,
    /// It is ELF of a kind that is not handled.
    #[error("{0} ELF files are not supported")]
    Unsupported(&'static str),
    /// Its headers make no sense.
    #[error("damaged ELF file: {0}")]
    Damaged(String),
}

/// The processor that a file's code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// The host.
    X86_64,
    /// An AMD GPU.
    AmdGpu,
    /// An NVIDIA GPU.
    Nvidia,
    /// Anything else.
    Other,
}

/// A section, or a loaded segment of a file that has no sections.
pub(crate) struct Section {
    pub name: String,
    pub address: u64,
    size: u64,
    kind: elf::SectionType,
    flags: elf::SectionFlags,
    link: usize,
    info: usize,
    in_file: Range<usize>,
    /// Its bytes, where they had to be decompressed or relocated.
    prepared: OnceLock<Option<Vec<u8>>>,
}

impl Section {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }

    fn has(&self, flag: elf::SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }

    /// Whether it takes up addresses. `.tbss` states an address but doesn't.
    fn is_loaded(&self) -> bool {
        self.has(elf::SHF_ALLOC) && !(self.has(elf::SHF_TLS) && self.kind == elf::SHT_NOBITS)
    }

    fn has_contents(&self) -> bool {
        !self.in_file.is_empty() || self.prepared.get().is_some()
    }

    fn is_code(&self) -> bool {
        self.is_loaded() && self.has(elf::SHF_EXECINSTR) && self.size > 0
    }
}

/// One 64-bit, little-endian ELF file.
pub(crate) struct Elf {
    image: Image,
    pub machine: Machine,
    /// The header's processor-specific flags.
    pub flags: u32,
    pub entry: u64,
    relocatable: bool,
    sections: Vec<Section>,
    by_address: OnceLock<Vec<symbols::Span>>,
    /// How many more bytes may be decompressed.
    room: AtomicU64,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Elf, OpenError> {
        Elf::parse(Image::map(path)?)
    }

    pub fn from_bytes(bytes: Arc<[u8]>) -> Result<Elf, OpenError> {
        Elf::parse(Image::Owned(bytes))
    }

    /// Adds a section that the file lacks.
    pub fn supply(&mut self, name: &str, contents: Vec<u8>) {
        self.sections.push(Section {
            name: name.to_owned(),
            address: 0,
            size: contents.len() as u64,
            kind: elf::SHT_PROGBITS,
            flags: elf::SectionFlags(0),
            link: 0,
            info: 0,
            in_file: 0..0,
            prepared: OnceLock::from(Some(contents)),
        });
    }

    fn parse(image: Image) -> Result<Elf, OpenError> {
        match *image {
            [0x7f, b'E', b'L', b'F', 1, ..] => return Err(OpenError::Unsupported("32-bit")),
            [0x7f, b'E', b'L', b'F', _, 2, ..] => return Err(OpenError::Unsupported("big-endian")),
            [0x7f, b'E', b'L', b'F', ..] => {}
            _ => return Err(OpenError::NotElf),
        }
        let header = FileHeader64::<LE>::parse(&*image).map_err(|error| OpenError::Damaged(error.to_string()))?;
        let machine = match header.e_machine(LE) {
            elf::EM_X86_64 => Machine::X86_64,
            elf::EM_AMDGPU => Machine::AmdGpu,
            elf::Machine(190) => Machine::Nvidia,
            _ => Machine::Other,
        };
        let mut sections = read_sections(header, &image);
        if sections.is_empty() {
            sections = read_segments(header, &image).map_err(|error| OpenError::Damaged(error.to_string()))?;
        }
        // NVIDIA's driver loads a function when it is first used, and leaves the others at 0.
        let is_absent =
            |section: &&mut Section| machine == Machine::Nvidia && section.is_code() && section.address == 0;
        sections.iter_mut().filter(is_absent).for_each(|section| section.flags = elf::SectionFlags(0));
        Ok(Elf {
            machine,
            flags: header.e_flags(LE).0,
            entry: header.e_entry(LE),
            relocatable: header.e_type(LE) == elf::ET_REL,
            sections,
            by_address: OnceLock::new(),
            room: (image.len() as u64 * GREATEST_COMPRESSION).max(SMALL_ENOUGH).into(),
            image,
        })
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The loaded section that holds `address`. Those of a cubin that are at 0 are in other address spaces, or in none.
    pub fn section_at(&self, address: u64) -> Option<&Section> {
        let is_placed =
            |section: &Section| section.is_loaded() && (section.address != 0 || self.machine != Machine::Nvidia);
        self.sections.iter().find(|section| is_placed(section) && section.range().contains(&address))
    }

    /// The addresses of its code, in order.
    pub fn code(&self) -> Vec<Range<u64>> {
        let mut ranges: Vec<_> = self.sections.iter().filter(|section| section.is_code()).map(Section::range).collect();
        ranges.sort_by_key(|range| range.start);
        ranges
    }

    pub fn section_names(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().map(|section| &*section.name)
    }

    /// Whether it has anything in the section `name`.
    pub fn has(&self, name: &str) -> bool {
        self.index_of(name).is_some()
    }

    /// The contents of the section `name`, decompressed and relocated. Empty if there is none or it is damaged.
    pub fn contents(&self, name: &str) -> &[u8] {
        let Some(index) = self.index_of(name) else { return &[] };
        let section = &self.sections[index];
        section.prepared.get_or_init(|| self.prepare(index)).as_deref().unwrap_or(self.raw(section))
    }

    /// The contents of its notes that have this owner and type.
    pub fn notes<'a>(&'a self, owner: &'a [u8], kind: u32) -> impl Iterator<Item = &'a [u8]> {
        let of_section = |section: &Section| NoteIterator::<FileHeader64<LE>>::new(LE, 4, self.raw(section)).ok();
        let notes = self.sections.iter().filter(|section| section.kind == elf::SHT_NOTE).filter_map(of_section);
        let notes = notes.flat_map(|notes| notes.map_while(Result::ok));
        notes.filter(move |note| note.name() == owner && note.n_type(LE).0 == kind).map(|note| note.desc())
    }

    /// Fills `buffer` with what the loader would put at `address`.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        let section = self.section_at(address)?;
        let start = address - section.address;
        let end = start.checked_add(buffer.len() as u64).filter(|&end| end <= section.size)?;
        if section.kind == elf::SHT_NOBITS {
            buffer.fill(0);
        } else {
            buffer.copy_from_slice(self.raw(section).get(start as usize..end as usize)?);
            self.relocate_data(address, buffer);
        }
        Some(())
    }

    /// See [`Image::release`].
    pub fn release(&self, part: &[u8]) {
        self.image.release(part);
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        let named = |section: &Section| {
            section.name == name || section.name.strip_prefix(".z").is_some_and(|rest| Some(rest) == name.get(1..))
        };
        self.sections.iter().position(|section| named(section) && section.has_contents())
    }

    fn raw(&self, section: &Section) -> &[u8] {
        self.image.get(section.in_file.clone()).unwrap_or_default()
    }

    /// A section's contents, unless they are just its bytes in the file.
    fn prepare(&self, index: usize) -> Option<Vec<u8>> {
        let section = &self.sections[index];
        let raw = self.raw(section);
        let compressed = section.has(elf::SHF_COMPRESSED) || section.name.starts_with(".zdebug");
        let relocated = self.relocatable && self.relocations_of(index).next().is_some();
        if !compressed && !relocated {
            return None;
        }
        let mut bytes = if compressed { decompress(raw, &self.room).unwrap_or_default() } else { raw.to_vec() };
        self.release(raw);
        if relocated {
            self.relocate_section(index, &mut bytes);
        }
        Some(bytes)
    }
}

fn file_range(range: Option<(u64, u64)>) -> Range<usize> {
    range.map_or(0..0, |(start, size)| start as usize..start.saturating_add(size) as usize)
}

fn read_sections(header: &FileHeader64<LE>, image: &[u8]) -> Vec<Section> {
    let Ok(table) = header.sections(LE, image) else { return Vec::new() };
    let names = header.section_strings_index(LE, image).and_then(|index| table.section(index)?.data(LE, image));
    let name = |section: &elf::SectionHeader64<LE>| {
        let rest = names.unwrap_or_default().get(section.sh_name(LE) as usize..).unwrap_or_default();
        let name = rest[..rest.len().min(LONGEST_SECTION_NAME)].split(|&byte| byte == 0).next();
        String::from_utf8_lossy(name.unwrap_or_default()).into_owned()
    };
    let sections = table.iter().map(|section| Section {
        name: name(section),
        address: section.sh_addr(LE),
        size: section.sh_size(LE),
        kind: section.sh_type(LE),
        flags: section.sh_flags(LE),
        link: section.sh_link(LE) as usize,
        info: section.sh_info(LE) as usize,
        in_file: file_range(section.file_range(LE)),
        prepared: OnceLock::new(),
    });
    sections.collect()
}

fn read_segments(header: &FileHeader64<LE>, image: &[u8]) -> object::Result<Vec<Section>> {
    let loaded = header.program_headers(LE, image)?.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD);
    let sections = loaded.map(|segment| {
        let executable = segment.p_flags(LE).0 & elf::PF_X.0 != 0;
        Section {
            name: String::new(),
            address: segment.p_vaddr(LE),
            size: segment.p_memsz(LE),
            kind: elf::SHT_PROGBITS,
            flags: if executable { elf::SHF_ALLOC | elf::SHF_EXECINSTR } else { elf::SHF_ALLOC },
            link: 0,
            info: 0,
            in_file: file_range(Some(segment.file_range(LE))),
            prepared: OnceLock::new(),
        }
    });
    Ok(sections.collect())
}

fn decompress(raw: &[u8], room: &AtomicU64) -> Option<Vec<u8>> {
    let (format, uncompressed_size, data) = if let Some(rest) = raw.strip_prefix(b"ZLIB") {
        let (size, data) = rest.split_first_chunk()?;
        (CompressionFormat::Zlib, u64::from_be_bytes(*size), data)
    } else {
        let (header, data) = object::from_bytes::<CompressionHeader64<LE>>(raw).ok()?;
        let format = match header.ch_type.get(LE) {
            elf::ELFCOMPRESS_ZLIB => CompressionFormat::Zlib,
            elf::ELFCOMPRESS_ZSTD => CompressionFormat::Zstandard,
            _ => return None,
        };
        (format, header.ch_size.get(LE), data)
    };
    room.try_update(Relaxed, Relaxed, |room| room.checked_sub(uncompressed_size)).ok()?;
    CompressedData { format, data, uncompressed_size }.decompress().ok().map(Into::into)
}

/// The whole records of type `T` in `bytes`.
fn records<T: object::Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

/// The bytes from `offset` up to the next NUL. Empty if that is further than any name is long.
fn string_at(table: &[u8], offset: usize) -> &[u8] {
    let rest = table.get(offset..).unwrap_or_default();
    let rest = &rest[..rest.len().min(crate::names::LONGEST_NAME)];
    &rest[..memchr::memchr(0, rest).unwrap_or(0)]
}
