//! The little that this crate reads of ELF files. It maps none of them, so a library's size costs no memory.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::pod::{self, Pod};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};

use crate::memory::Memory;

type Header = FileHeader64<LE>;

/// How much of a table is read at once: a whole number of symbols.
const CHUNK: usize = 4096 * size_of::<Sym64<LE>>();
const VDSO_LIMIT: u64 = 1 << 20;

pub struct ElfFile {
    file: File,
    header: Header,
    segments: Vec<ProgramHeader64<LE>>,
    sections: Vec<SectionHeader64<LE>>,
}

impl ElfFile {
    /// `None` unless it is a readable 64-bit ELF file.
    pub fn open(path: &Path) -> Option<ElfFile> {
        // The program chooses the name, and opening a pipe would block.
        let file = path.is_file().then(|| File::open(path).ok())??;
        let header = read_table::<Header>(&file, 0, 1)?.pop().filter(Header::is_supported)?;
        let segments = read_table(&file, header.e_phoff(LE), header.e_phnum.get(LE).into())?;
        let sections = read_table(&file, header.e_shoff(LE), header.e_shnum.get(LE).into()).unwrap_or_default();
        Some(ElfFile { file, header, segments, sections })
    }

    pub fn entry(&self) -> u64 {
        self.header.e_entry(LE)
    }

    pub fn interpreter(&self) -> Option<PathBuf> {
        let segment = self.segments.iter().find(|segment| segment.p_type(LE) == elf::PT_INTERP)?;
        let length = segment.p_filesz(LE).min(libc::PATH_MAX as u64) as usize;
        let bytes: Vec<u8> = read_table(&self.file, segment.p_offset(LE), length)?;
        Some(OsStr::from_bytes(bytes.split(|&byte| byte == 0).next()?).into())
    }

    /// The run-time addresses of its segments.
    pub fn extent(&self, bias: u64) -> impl Iterator<Item = Range<u64>> {
        let loaded = self.segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD);
        loaded.map(move |segment| span(segment.p_vaddr(LE).wrapping_add(bias), segment.p_memsz(LE)))
    }

    /// How far below the thread pointer a program's own thread-local block starts.
    pub fn thread_block_offset(&self) -> Option<u64> {
        let segment = self.segments.iter().find(|segment| segment.p_type(LE) == elf::PT_TLS)?;
        let (start, alignment) = (segment.p_vaddr(LE), segment.p_align(LE).max(1));
        Some(start.checked_add(segment.p_memsz(LE))?.checked_next_multiple_of(alignment)? - start)
    }

    /// The run-time address of a symbol that the file defines, local or not.
    pub fn symbol(&self, name: &str, bias: u64) -> Option<u64> {
        let is_table =
            |section: &&SectionHeader64<LE>| [elf::SHT_DYNSYM, elf::SHT_SYMTAB].contains(&section.sh_type(LE));
        let address = self.sections.iter().filter(is_table).find_map(|table| self.symbol_in(table, name))?;
        Some(address.wrapping_add(bias))
    }

    /// Searches the strings first: that runs at the speed of memory, and nearly always ends the matter.
    fn symbol_in(&self, table: &SectionHeader64<LE>, name: &str) -> Option<u64> {
        let needle = [name.as_bytes(), b"\0"].concat();
        let finder = Finder::new(&needle);
        let mut offsets = Vec::new();
        self.scan::<()>(self.sections.get(table.sh_link(LE) as usize)?, name.len(), |start, chunk| {
            offsets.extend(finder.find_iter(chunk).map(|at| start + at as u64));
            None
        });
        offsets.first()?;
        self.scan(table, 0, |_, chunk| {
            let (symbols, _) = pod::slice_from_bytes::<Sym64<LE>>(chunk, chunk.len() / size_of::<Sym64<LE>>()).ok()?;
            let is_named = |symbol: &Sym64<LE>| offsets.binary_search(&symbol.st_name(LE).into()).is_ok();
            let symbol = symbols.iter().find(|symbol| is_named(symbol) && !symbol.is_undefined(LE))?;
            Some(symbol.st_value(LE))
        })
    }

    /// Shows a section to `visit` in chunks that overlap by `overlap` bytes, until it finds something.
    fn scan<T>(
        &self,
        section: &SectionHeader64<LE>,
        overlap: usize,
        mut visit: impl FnMut(u64, &[u8]) -> Option<T>,
    ) -> Option<T> {
        let (offset, size) = section.file_range(LE)?;
        let mut buffer = vec![0; CHUNK + overlap];
        for start in (0..size).step_by(CHUNK) {
            let chunk = &mut buffer[..(size - start).min((CHUNK + overlap) as u64) as usize];
            self.file.read_exact_at(chunk, offset.checked_add(start)?).ok()?;
            if let Some(found) = visit(start, chunk) {
                return Some(found);
            }
        }
        None
    }
}

fn read_table<T: Pod>(file: &File, offset: u64, count: usize) -> Option<Vec<T>> {
    let mut bytes = vec![0; count * size_of::<T>()];
    file.read_exact_at(&mut bytes, offset).ok()?;
    pod::slice_from_all_bytes(&bytes).ok().map(<[T]>::to_vec)
}

fn span(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}

/// The vDSO, which is mapped whole with its section headers last.
pub fn read_image(memory: &Memory, address: u64) -> Option<Vec<u8>> {
    let bytes: [u8; size_of::<Header>()] = memory.array(address).ok()?;
    let header = Header::parse(&bytes[..]).ok()?;
    let table_size = u64::from(header.e_shnum.get(LE)) * size_of::<SectionHeader64<LE>>() as u64;
    let mut image = vec![0; header.e_shoff(LE).saturating_add(table_size).min(VDSO_LIMIT) as usize];
    memory.read(address, &mut image).ok()?;
    Some(image)
}

/// Where the code of an object is, when its sections carry run-time addresses. `None` if it isn't ELF.
pub fn code_ranges(image: &[u8]) -> Option<Vec<Range<u64>>> {
    let sections = Header::parse(image).ok()?.section_headers(LE, image).ok()?;
    let code = sections.iter().filter(|section| section.sh_flags(LE).contains(elf::SHF_EXECINSTR));
    Some(code.map(|section| span(section.sh_addr(LE), section.sh_size(LE))).collect())
}
