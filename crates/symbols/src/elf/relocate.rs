//! Applying relocations: JIT compilers hand over objects whose debug sections still need them.

use object::LittleEndian as LE;
use object::elf::{self, Rela64, Sym64};

use super::{Elf, Machine, Section, records};

/// How a relocation's result is stored.
struct Form {
    size: usize,
    relative: bool,
}

fn form(machine: Machine, kind: u32) -> Option<Form> {
    let (size, relative) = match (machine, kind) {
        // R_X86_64_64 and DTPOFF64; 32, 32S and DTPOFF32; PC32 and PLT32; PC64.
        (Machine::X86_64, 1 | 17) => (8, false),
        (Machine::X86_64, 10 | 11 | 21) => (4, false),
        (Machine::X86_64, 2 | 4) => (4, true),
        (Machine::X86_64, 24) => (8, true),
        // R_AMDGPU_ABS64 and ABS32.
        (Machine::AmdGpu, 3) => (8, false),
        (Machine::AmdGpu, 6) => (4, false),
        _ => return None,
    };
    Some(Form { size, relative })
}

fn symbol_and_kind(relocation: &Rela64<LE>) -> (usize, u32) {
    let info = relocation.r_info.get(LE);
    ((info >> 32) as usize, info as u32)
}

impl Elf {
    /// The relocation sections that apply to section `index`.
    pub(super) fn relocations_of(&self, index: usize) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(move |section| section.kind == elf::SHT_RELA && section.info == index)
    }

    pub(super) fn relocate_section(&self, index: usize, bytes: &mut [u8]) {
        for table in self.relocations_of(index) {
            let symbols = self.sections.get(table.link).map_or(&[][..], |symbols| records(self.raw(symbols)));
            for relocation in records(self.raw(table)) {
                self.apply(relocation, symbols, self.sections[index].address, bytes);
            }
        }
    }

    fn apply(&self, relocation: &Rela64<LE>, symbols: &[Sym64<LE>], base: u64, bytes: &mut [u8]) -> Option<()> {
        let (symbol, kind) = symbol_and_kind(relocation);
        let Form { size, relative } = form(self.machine, kind)?;
        let offset = relocation.r_offset.get(LE);
        let target = self.address_of(symbols.get(symbol)?).wrapping_add_signed(relocation.r_addend.get(LE));
        let value = if relative { target.wrapping_sub(base.wrapping_add(offset)) } else { target };
        bytes.get_mut(offset as usize..)?.get_mut(..size)?.copy_from_slice(&value.to_le_bytes()[..size]);
        Some(())
    }

    /// Fills in the pointers in `buffer`, read from `address`, that some linkers leave zero for the loader to set.
    pub(super) fn relocate_data(&self, address: u64, buffer: &mut [u8]) {
        const R_X86_64_RELATIVE: u32 = 8;
        let Some(table) = self.section(".rela.dyn").filter(|_| self.machine == Machine::X86_64) else { return };
        for relocation in records::<Rela64<LE>>(self.raw(table)) {
            let offset = relocation.r_offset.get(LE).wrapping_sub(address) as usize;
            if let Some(pointer) = buffer.get_mut(offset..).and_then(<[u8]>::first_chunk_mut)
                && symbol_and_kind(relocation).1 == R_X86_64_RELATIVE
            {
                *pointer = relocation.r_addend.get(LE).to_le_bytes();
            }
        }
    }

    /// The stub of the procedure linkage table at `address`: where it starts, and the function that it leads to.
    pub(super) fn stub_at(&self, address: u64) -> Option<(u64, &[u8])> {
        const JUMP_THROUGH_SLOT: &[u8] = &[0xff, 0x25];
        let section = self.section_at(address).filter(|section| matches!(&*section.name, ".plt" | ".plt.sec"))?;
        let start = (address - section.address) & !15;
        let code = self.raw(section).get(start as usize..)?.first_chunk::<16>()?;
        let jump = memchr::memmem::find(code, JUMP_THROUGH_SLOT)? + JUMP_THROUGH_SLOT.len();
        let distance = i32::from_le_bytes(*code[jump..].first_chunk()?);
        let start = section.address + start;
        let slot = start.wrapping_add(jump as u64 + 4).wrapping_add_signed(distance.into());
        let table = self.section(".rela.plt")?;
        let relocations = records::<Rela64<LE>>(self.raw(table));
        let (symbol, _) = symbol_and_kind(relocations.iter().find(|relocation| relocation.r_offset.get(LE) == slot)?);
        let symbols = self.table(self.sections.get(table.link)?)?;
        Some((start, symbols.name(symbols.entries.get(symbol)?))).filter(|(_, name)| !name.is_empty())
    }
}
