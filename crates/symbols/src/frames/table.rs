//! Finding a function's record in `.eh_frame` or `.debug_frame`. gimli refuses AMD's augmentation and rules.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{DwEhPe, EndianSlice, LittleEndian, Reader};
use lanedb_machine::Register;

use crate::elf::Elf;

pub(super) type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// A common information entry: what several functions' records share.
pub(super) struct Cie<'a> {
    pub code_factor: u64,
    pub data_factor: i64,
    pub return_address: Register,
    pub signal_frame: bool,
    pub instructions: Bytes<'a>,
    address_encoding: DwEhPe,
    has_augmentation_data: bool,
}

/// A frame description entry: one function's record.
pub(super) struct Fde<'a> {
    pub cie: Cie<'a>,
    pub code: Range<u64>,
    pub instructions: Bytes<'a>,
    section: Section<'a>,
}

impl<'a> Fde<'a> {
    /// Reads the operand of `DW_CFA_set_loc`.
    pub fn read_address(&self, input: &mut Bytes<'a>) -> Option<u64> {
        self.section.pointer(input, self.cie.address_encoding)
    }
}

/// The start of each record's code with the record's offset, in order, for sections that come with no such list.
#[derive(Default)]
pub(crate) struct FrameTables {
    eh_frame: OnceLock<Vec<(u64, usize)>>,
    debug_frame: OnceLock<Vec<(u64, usize)>>,
}

impl FrameTables {
    /// The record for the code at `pc`.
    pub(super) fn find<'a>(&self, elf: &'a Elf, debug_file: impl Fn() -> &'a Elf, pc: u64) -> Option<Fde<'a>> {
        let in_eh_frame = || {
            let section = Section::of(elf, ".eh_frame");
            let offset = match linker_table(elf) {
                Some(table) => table.search(pc)?.wrapping_sub(section.address) as usize,
                None => section.search(&self.eh_frame, elf, pc)?,
            };
            section.fde(offset).filter(|record| record.code.contains(&pc))
        };
        let in_debug_frame = || {
            let own = Some(elf).filter(|elf| elf.has(".debug_frame"));
            let section = Section::of(own.unwrap_or_else(debug_file), ".debug_frame");
            section.fde(section.search(&self.debug_frame, elf, pc)?).filter(|record| record.code.contains(&pc))
        };
        in_eh_frame().or_else(in_debug_frame)
    }
}

/// The sorted list in `.eh_frame_hdr`: pairs of 32-bit distances from `base`.
struct LinkerTable<'a> {
    base: u64,
    entries: &'a [[[u8; 4]; 2]],
}

fn linker_table(elf: &Elf) -> Option<LinkerTable<'_>> {
    // Version 1, with the only encodings that linkers use, then a pointer and a count.
    let entries = elf.contents(".eh_frame_hdr").strip_prefix(&[1, 0x1b, 0x03, 0x3b])?.get(8..)?;
    Some(LinkerTable { base: elf.section(".eh_frame_hdr")?.address, entries: entries.as_chunks().0.as_chunks().0 })
}

impl LinkerTable<'_> {
    /// The address of the last record that starts at or before `pc`.
    fn search(&self, pc: u64) -> Option<u64> {
        let address = |distance| self.base.wrapping_add_signed(i32::from_le_bytes(distance).into());
        let after = self.entries.partition_point(|[code, _]| address(*code) <= pc);
        self.entries[..after].last().map(|[_, record]| address(*record))
    }
}

#[derive(Clone, Copy)]
struct Section<'a> {
    bytes: Bytes<'a>,
    address: u64,
    /// The two sections differ in how a record refers to its CIE.
    is_eh_frame: bool,
}

/// A CIE or an FDE.
struct Raw<'a> {
    /// The offset of its CIE. `None` if it is one.
    cie: Option<usize>,
    body: Bytes<'a>,
    next: usize,
}

impl<'a> Section<'a> {
    fn of(elf: &'a Elf, name: &str) -> Section<'a> {
        let address = elf.section(name).map_or(0, |section| section.address);
        Section { bytes: EndianSlice::new(elf.contents(name), LittleEndian), address, is_eh_frame: name == ".eh_frame" }
    }

    fn search(self, index: &OnceLock<Vec<(u64, usize)>>, elf: &Elf, pc: u64) -> Option<usize> {
        let index = index.get_or_init(|| {
            let offsets = std::iter::successors(Some(0), |&offset| Some(self.raw(offset)?.next));
            let starts = offsets.filter_map(|offset| Some((self.fde(offset)?.code.start, offset)));
            let mut index: Vec<_> = starts.filter(|(start, _)| elf.section_at(*start).is_some()).collect();
            index.sort_unstable();
            index
        });
        index[..index.partition_point(|(start, _)| *start <= pc)].last().map(|(_, offset)| *offset)
    }

    fn raw(self, offset: usize) -> Option<Raw<'a>> {
        let mut input = self.bytes;
        input.skip(offset).ok()?;
        let (length, format) = input.read_initial_length().ok()?;
        let start = input.offset_from(self.bytes);
        let mut body = input.split(length).ok()?;
        let cie = if self.is_eh_frame {
            Some(body.read_u32().ok()?)
                .filter(|distance| *distance != 0)
                .map(|distance| start.wrapping_sub(distance as usize))
        } else {
            Some(body.read_offset(format).ok()?).filter(|id| *id != u32::MAX as usize && *id != usize::MAX)
        };
        Some(Raw { cie, body, next: start + length })
    }

    fn fde(self, offset: usize) -> Option<Fde<'a>> {
        let Raw { cie, mut body, .. } = self.raw(offset)?;
        let cie = self.cie(cie?)?;
        let start = self.pointer(&mut body, cie.address_encoding)?;
        let length = self.pointer(&mut body, cie.address_encoding.format())?;
        if cie.has_augmentation_data {
            counted(&mut body)?;
        }
        Some(Fde { cie, code: start..start.checked_add(length)?, instructions: body, section: self })
    }

    fn cie(self, offset: usize) -> Option<Cie<'a>> {
        let mut body = self.raw(offset).filter(|raw| raw.cie.is_none())?.body;
        let version = body.read_u8().ok()?;
        let augmentation = body.read_null_terminated_slice().ok()?.slice();
        if version >= 4 {
            body.skip(2).ok()?;
        }
        let mut cie = Cie {
            code_factor: body.read_uleb128().ok()?,
            data_factor: body.read_sleb128().ok()?,
            return_address: Register(if version == 1 {
                body.read_u8().ok()?.into()
            } else {
                body.read_uleb128_u32().ok()?
            }),
            signal_frame: false,
            instructions: body,
            address_encoding: gimli::DW_EH_PE_absptr,
            has_augmentation_data: augmentation.starts_with(b"z"),
        };
        match augmentation {
            // AMD's, such as `[llvm:v0.0]`, adds nothing to the record.
            [] | [b'[', .., b']'] => {}
            [b'z', letters @ ..] => self.augment(&mut cie, letters)?,
            _ => return None,
        }
        Some(cie)
    }

    fn augment(self, cie: &mut Cie<'a>, letters: &[u8]) -> Option<()> {
        let mut data = counted(&mut cie.instructions)?;
        for letter in letters {
            match letter {
                b'S' => cie.signal_frame = true,
                b'R' => cie.address_encoding = DwEhPe(data.read_u8().ok()?),
                b'L' => data.skip(1).ok()?,
                b'P' => {
                    let encoding = DwEhPe(data.read_u8().ok()?);
                    self.pointer(&mut data, encoding.format())?;
                }
                _ => break,
            }
        }
        Some(())
    }

    fn pointer(self, input: &mut Bytes<'a>, encoding: DwEhPe) -> Option<u64> {
        let base = match encoding.application() {
            gimli::DW_EH_PE_absptr => 0,
            gimli::DW_EH_PE_pcrel => self.address.wrapping_add(input.offset_from(self.bytes) as u64),
            _ => return None,
        };
        let value = match encoding.format() {
            gimli::DW_EH_PE_absptr | gimli::DW_EH_PE_udata8 | gimli::DW_EH_PE_sdata8 => input.read_u64(),
            gimli::DW_EH_PE_udata4 => input.read_u32().map(u64::from),
            gimli::DW_EH_PE_udata2 => input.read_u16().map(u64::from),
            gimli::DW_EH_PE_uleb128 => input.read_uleb128(),
            gimli::DW_EH_PE_sdata4 => input.read_i32().map(|value| value as u64),
            gimli::DW_EH_PE_sdata2 => input.read_i16().map(|value| value as u64),
            gimli::DW_EH_PE_sleb128 => input.read_sleb128().map(|value| value as u64),
            _ => return None,
        };
        Some(base.wrapping_add(value.ok()?))
    }
}

/// Reads a length, then that many bytes.
pub(super) fn counted<'a>(input: &mut Bytes<'a>) -> Option<Bytes<'a>> {
    let length = input.read_uleb128().ok()?;
    input.split(length as usize).ok()
}
