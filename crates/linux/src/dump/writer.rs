//! Writing a core file. The notes come first, so that one that is cut short still has its threads.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use object::elf::{self, FileHeader64, ProgramFlags, ProgramHeader64, ProgramType};
use object::{LittleEndian as LE, pod};

use super::{Notes, PT_GPU};
use crate::memory::PAGE;

/// Takes the bytes of one segment after another. Pages of zeros become holes in the file.
pub struct DumpWriter<'a> {
    file: &'a File,
    headers: Vec<ProgramHeader64<LE>>,
    /// Where the segment that is being written starts, and where its next byte goes.
    start: u64,
    offset: u64,
}

impl<'a> DumpWriter<'a> {
    /// Starts a core that is to have at most this many `segments` besides its notes.
    pub fn new(file: &'a File, notes: &Notes, segments: usize) -> io::Result<DumpWriter<'a>> {
        if segments + 1 >= usize::from(u16::MAX) {
            return Err(io::Error::other("the process has too many mappings"));
        }
        let start = (size_of::<FileHeader64<LE>>() + (segments + 1) * size_of::<ProgramHeader64<LE>>()) as u64;
        let mut writer = DumpWriter { file, headers: Vec::new(), start, offset: start };
        writer.write_all(&notes.to_bytes())?;
        writer.end_segment(elf::PT_NOTE, 0..0, ProgramFlags(0));
        Ok(writer)
    }

    /// Says that the bytes since the last segment are the first of a mapping, with permissions such as `r-xp`.
    pub fn end_mapping(&mut self, range: Range<u64>, permissions: &str) {
        let flags = [('r', elf::PF_R), ('w', elf::PF_W), ('x', elf::PF_X)].into_iter();
        let flags = flags.filter(|(letter, _)| permissions.contains(*letter)).map(|(_, flag)| flag.0).sum();
        self.end_segment(elf::PT_LOAD, range, ProgramFlags(flags));
    }

    /// Says that they are a GPU's, if there are any.
    pub fn end_gpu(&mut self) {
        if self.offset > self.start {
            self.end_segment(PT_GPU, 0..0, ProgramFlags(0));
        }
    }

    /// Drops the bytes since the last segment.
    pub fn abandon_segment(&mut self) -> io::Result<()> {
        self.offset = self.start;
        self.file.set_len(self.start)
    }

    fn end_segment(&mut self, kind: ProgramType, range: Range<u64>, flags: ProgramFlags) {
        let mut header: ProgramHeader64<LE> = zeroed();
        header.p_type.set(LE, kind);
        header.p_flags.set(LE, flags);
        header.p_offset.set(LE, self.start);
        header.p_filesz.set(LE, self.offset - self.start);
        header.p_vaddr.set(LE, range.start);
        header.p_memsz.set(LE, range.end - range.start);
        header.p_align.set(LE, if kind == elf::PT_NOTE { 4 } else { PAGE });
        self.headers.push(header);
        self.start = self.offset.next_multiple_of(PAGE);
        self.offset = self.start;
    }

    pub fn finish(self) -> io::Result<()> {
        let mut header: FileHeader64<LE> = zeroed();
        let ident = &mut header.e_ident;
        (ident.magic, ident.class, ident.data) = (elf::ELFMAG, elf::ELFCLASS64, elf::ELFDATA2LSB);
        ident.version = elf::EV_CURRENT;
        header.e_type.set(LE, elf::ET_CORE);
        header.e_machine.set(LE, elf::EM_X86_64);
        header.e_version.set(LE, 1);
        header.e_phoff.set(LE, size_of_val(&header) as u64);
        header.e_ehsize.set(LE, size_of_val(&header) as u16);
        header.e_phentsize.set(LE, size_of::<ProgramHeader64<LE>>() as u16);
        header.e_phnum.set(LE, self.headers.len() as u16);
        self.file.write_all_at(&[pod::bytes_of(&header), pod::bytes_of_slice(&self.headers)].concat(), 0)?;
        self.file.set_len(self.offset)
    }
}

fn zeroed<T: pod::Pod>() -> T {
    *pod::from_bytes(&vec![0; size_of::<T>()]).expect("ELF's structs need no alignment").0
}

impl Write for DumpWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_blank = |page: &[u8]| *page == [0; PAGE as usize][..page.len()];
        let pages = || bytes.chunks(PAGE as usize);
        let blank = pages().next().is_none_or(is_blank);
        let length = pages().take_while(|page| is_blank(page) == blank).map(<[u8]>::len).sum();
        if !blank {
            self.file.write_all_at(&bytes[..length], self.offset)?;
        }
        self.offset += length as u64;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
