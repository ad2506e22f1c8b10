//! A code object's segments, symbols, notes and relocations.

use std::ops::Range;

use lanedb_amdgcn::{Architecture, KernelNote, METADATA_NOTE, kernel_notes};
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as Le, SymbolIndex};

use super::TargetId;
use crate::{Error, Result, limits};

/// `EI_ABIVERSION` in code objects v4, v5 and v6.
const ABI_VERSIONS: Range<u8> = 2..5;

/// Linkers write about ten.
const MOST_SEGMENTS: usize = 64;

/// A part of the file that is loaded.
pub(super) struct Segment {
    pub address: u64,
    /// Its size in memory, which the file's bytes may not fill.
    pub size: u64,
    pub file: Range<usize>,
    pub writable: bool,
    pub executable: bool,
}

/// A data object that the file defines.
pub(super) struct Object<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size: u64,
}

/// A checked code object.
pub(super) struct Elf<'a> {
    bytes: &'a [u8],
    header: &'a FileHeader64<Le>,
    sections: SectionTable<'a, FileHeader64<Le>>,
    pub target: TargetId,
    pub segments: Vec<Segment>,
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Error {
        Error::image(error)
    }
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>> {
        let header = FileHeader64::<Le>::parse(bytes)?;
        if header.e_machine(Le) != elf::EM_AMDGPU || header.e_type(Le) != elf::ET_DYN {
            return Err(Error::image("it is not a linked AMD GPU code object"));
        }
        let flags = header.e_flags(Le).0;
        let target = TargetId::of_elf_flags(flags)
            .ok_or_else(|| Error::NoCodeForDevice(vec![format!("AMD GPU number {:#x}", flags & 0xff)], None))?;
        let abi = header.e_ident.abi_version;
        if !ABI_VERSIONS.contains(&abi) {
            return Err(Error::image(format!(
                "it has version {}, and versions 4 to 6 are supported",
                u32::from(abi) + 2
            )));
        }
        let all = header.program_headers(Le, bytes)?;
        let loaded = all.iter().filter(|segment| segment.p_type(Le) == elf::PT_LOAD);
        let segments: Vec<_> = loaded.map(|loaded| segment(loaded, bytes.len())).collect::<Result<_>>()?;
        // Each byte of the file could otherwise fill any amount of memory.
        if all.len() > MOST_SEGMENTS || segments.iter().map(|segment| segment.file.len()).sum::<usize>() > bytes.len() {
            return Err(Error::image("its segments overlap, or are too many"));
        }
        Ok(Elf { bytes, header, sections: header.sections(Le, bytes)?, target, segments })
    }

    /// Whether it can run with ECC on the registers. If it was built for none, the chip has none.
    pub fn allows_sram_ecc(&self) -> bool {
        Architecture::allows_sram_ecc(self.header.e_flags(Le).0)
    }

    /// How many bytes it takes when loaded.
    pub fn size(&self) -> u64 {
        self.segments.iter().map(|segment| segment.address + segment.size).max().unwrap_or(0)
    }

    /// The file's bytes from where `address` is loaded from to the end of that segment.
    pub fn bytes_at(&self, address: u64) -> Option<&'a [u8]> {
        let segment = self.segments.iter().find(|segment| address.wrapping_sub(segment.address) < segment.size)?;
        self.bytes[segment.file.clone()].get((address - segment.address) as usize..)
    }

    pub fn kernels(&self) -> Result<Vec<KernelNote>> {
        let mut kernels = Vec::new();
        for segment in self.header.program_headers(Le, self.bytes)? {
            let Some(mut notes) = segment.notes(Le, self.bytes)? else { continue };
            while let Some(note) = notes.next()? {
                if note.name() == b"AMDGPU" && note.n_type(Le).0 == METADATA_NOTE {
                    kernels.extend(kernel_notes(note.desc()).map_err(Error::image)?);
                }
            }
        }
        match kernels.iter().find(|kernel| kernel.arguments_size > limits::ARGUMENTS_SIZE) {
            Some(KernelNote { name, arguments_size, .. }) => {
                Err(Error::image(format!("kernel {} has {arguments_size} bytes of arguments", name.escape_debug())))
            }
            None => Ok(kernels),
        }
    }

    /// Variables and kernel descriptors. Exported ones come last, so that they win over a local of the same name.
    pub fn objects(&self) -> Result<Vec<Object<'a>>> {
        let (mut objects, end) = (Vec::new(), self.size());
        for kind in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
            let (table, mut room) = (self.sections.symbols(Le, self.bytes, kind)?, 4 * self.bytes.len());
            for symbol in table.iter().filter(|symbol| symbol.st_type() == elf::STT_OBJECT && !symbol.is_undefined(Le))
            {
                let (address, size) = (symbol.st_value(Le), symbol.st_size(Le));
                let name = table.symbol_name(Le, symbol)?;
                room = room.checked_sub(name.len()).ok_or_else(|| Error::image("its symbols' names overlap"))?;
                if let Ok(name) = str::from_utf8(name)
                    && address.saturating_add(size) <= end
                {
                    objects.push(Object { name, address, size });
                }
            }
        }
        Ok(objects)
    }

    /// Where in the file the symbol with this name is.
    pub fn file_offset_of(&self, name: &str) -> Option<usize> {
        let table = self.sections.symbols(Le, self.bytes, elf::SHT_SYMTAB).ok()?;
        let strings = self.sections.section(table.string_section()).ok()?.data(Le, self.bytes).ok()?;
        let name = [name.as_bytes(), b"\0"].concat();
        let is_named = |start: u32| strings.get(start as usize..).is_some_and(|rest| rest.starts_with(&name));
        let address = table.iter().find(|symbol| is_named(symbol.st_name(Le)))?.st_value(Le);
        let segment = self.segments.iter().find(|segment| address.wrapping_sub(segment.address) < segment.size)?;
        segment.file.start.checked_add((address - segment.address) as usize)
    }

    /// Calls `patch` with the file address and the bytes of each relocation, for an object loaded at `base`.
    pub fn relocate(&self, base: u64, mut patch: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        let symbols = self.sections.symbols(Le, self.bytes, elf::SHT_DYNSYM)?;
        for section in self.sections.iter().filter(|section| section.sh_flags(Le).0 & elf::SHF_ALLOC.0 != 0) {
            for relocation in section.rela(Le, self.bytes)?.map_or(&[][..], |(relocations, _)| relocations) {
                let target = match relocation.r_sym(Le, false) {
                    0 => base,
                    index => match symbols.symbol(SymbolIndex(index as usize))? {
                        symbol if !symbol.is_undefined(Le) => base.wrapping_add(symbol.st_value(Le)),
                        symbol if symbol.is_weak() => 0,
                        symbol => {
                            let name = String::from_utf8_lossy(symbols.symbol_name(Le, symbol)?);
                            return Err(Error::image(format!("symbol {} is undefined", name.escape_debug())));
                        }
                    },
                };
                let (offset, value) = (relocation.r_offset(Le), target.wrapping_add_signed(relocation.r_addend(Le)));
                let (value, size) = relocated(relocation.r_type(Le, false).0, value, base.wrapping_add(offset))?;
                if size == 0 {
                    continue;
                }
                if self.bytes_at(offset).is_none_or(|stored| stored.len() < size) {
                    return Err(Error::image("a relocation is outside the code object"));
                }
                patch(offset, &value.to_le_bytes()[..size])?;
            }
        }
        Ok(())
    }
}

/// What a relocation of this `R_AMDGPU_` type stores at `place`, and in how many bytes.
fn relocated(kind: u32, value: u64, place: u64) -> Result<(u64, usize)> {
    const NONE: u32 = 0;
    const ABS32_LO: u32 = 1;
    const ABS32_HI: u32 = 2;
    const ABS64: u32 = 3;
    const REL32: u32 = 4;
    const REL64: u32 = 5;
    const ABS32: u32 = 6;
    const RELATIVE64: u32 = 13;
    Ok(match kind {
        NONE => (0, 0),
        ABS32_LO | ABS32 => (value, 4),
        ABS32_HI => (value >> 32, 4),
        ABS64 | RELATIVE64 => (value, 8),
        REL32 => (value.wrapping_sub(place), 4),
        REL64 => (value.wrapping_sub(place), 8),
        _ => return Err(Error::image(format!("relocations of type {kind} are not supported"))),
    })
}

fn segment(header: &elf::ProgramHeader64<Le>, file_size: usize) -> Result<Segment> {
    let (address, size, (start, stored)) = (header.p_vaddr(Le), header.p_memsz(Le), header.file_range(Le));
    if stored > size || address.checked_add(size).is_none() || start.saturating_add(stored) > file_size as u64 {
        return Err(Error::image("a segment is outside the file"));
    }
    let has = |flag: elf::ProgramFlags| header.p_flags(Le).0 & flag.0 != 0;
    let file = start as usize..(start + stored) as usize;
    Ok(Segment { address, size, file, writable: has(elf::PF_W), executable: has(elf::PF_X) })
}
