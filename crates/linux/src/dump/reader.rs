//! Opening a core file. Only its headers and notes are read, so its size costs nothing.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use lanedb_target::{Error, FilePart, Result};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::ReadCache;
use object::read::elf::{FileHeader, ProgramHeader};

use super::memory::Segment;
use super::{Notes, PT_GPU, SavedMemory};

/// Room for 20,000 threads on the processor with the most registers.
const NOTES_LIMIT: u64 = 256 << 20;
const SEGMENT_LIMIT: usize = 1 << 20;

pub struct Dump {
    /// They have at least one thread.
    pub notes: Notes,
    pub memory: SavedMemory,
    /// Those that are there in full.
    pub gpus: Vec<FilePart>,
    pub warnings: Vec<String>,
}

impl Dump {
    pub fn open(path: &Path) -> Result<Dump> {
        let failed = |error: io::Error| Error::io(path.display().to_string(), error);
        let refusal = |why: &str| Error::Refused(format!("\"{}\" {why}.", path.display()));
        // Opening a pipe would otherwise wait for a writer.
        let file = Arc::new(File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).map_err(failed)?);
        let (size, cache) = (file.metadata().map_err(failed)?.len(), ReadCache::new(&*file));
        let header = FileHeader64::<LE>::parse(&cache).ok().filter(|header| header.e_type(LE) == elf::ET_CORE);
        let header = header.ok_or_else(|| refusal(&not_a_core(&file)))?;
        if header.e_machine(LE) != elf::EM_X86_64 {
            return Err(refusal("is not the core dump of an x86-64 process"));
        }
        let headers = header.phnum(LE, &cache).ok().filter(|&count| count as usize <= SEGMENT_LIMIT);
        let headers = headers.and_then(|_| header.program_headers(LE, &cache).ok());
        let headers = headers.ok_or_else(|| refusal("is truncated or damaged: its list of segments can't be read"))?;

        let (mut notes, mut segments, mut gpus, mut warnings) = (Notes::default(), Vec::new(), Vec::new(), Vec::new());
        let (mut whole_size, mut notes_left) = (0, NOTES_LIMIT);
        for header in headers.iter().filter(|header| header.p_filesz(LE) > 0 || header.p_type(LE) == elf::PT_LOAD) {
            let (offset, length) = header.file_range(LE);
            let end = offset.checked_add(length).ok_or_else(|| refusal("is damaged: a segment has no end"))?;
            whole_size = whole_size.max(if length > 0 { end } else { 0 });
            match header.p_type(LE) {
                elf::PT_LOAD => segments.push(Segment {
                    range: header.p_vaddr(LE)..header.p_vaddr(LE).saturating_add(header.p_memsz(LE)),
                    offset,
                    saved: length,
                    is_readable: header.p_flags(LE).contains(elf::PF_R),
                    is_writable: header.p_flags(LE).contains(elf::PF_W),
                }),
                elf::PT_NOTE => {
                    let present = end.min(size).saturating_sub(offset);
                    notes_left =
                        notes_left.checked_sub(present).ok_or_else(|| refusal("is damaged: its notes are too long"))?;
                    let mut bytes = vec![0; present as usize];
                    file.read_exact_at(&mut bytes, offset).map_err(failed)?;
                    if !notes.parse(&bytes) && end <= size {
                        return Err(refusal("is damaged: its notes can't be read"));
                    }
                }
                PT_GPU if end <= size => gpus.push(FilePart { file: Arc::clone(&file), range: offset..end }),
                PT_GPU => warnings.push("The GPU's waves and memory are in the part that is missing.".to_owned()),
                _ => {}
            }
        }
        let cut = (whole_size > size).then(|| format!("is truncated: it has {size} of its {whole_size} bytes"));
        if notes.threads.is_empty() {
            return Err(refusal(&cut.map_or("is damaged: it has no threads".into(), |cut| cut + ", and no thread")));
        }
        warnings.splice(..0, cut.map(|cut| refusal(&cut).to_string()));
        let memory = SavedMemory::new(Arc::clone(&file), segments, std::mem::take(&mut notes.files));
        Ok(Dump { notes, memory, gpus, warnings })
    }
}

/// systemd and others keep their cores compressed.
fn not_a_core(file: &File) -> String {
    let mut start = [0; 4];
    let tool = match file.read_exact_at(&mut start, 0).map(|()| start) {
        Ok([0x28, 0xb5, 0x2f, 0xfd]) => "zstd",
        Ok([0x04, 0x22, 0x4d, 0x18]) => "lz4",
        Ok([0xfd, b'7', b'z', b'X']) => "xz",
        Ok([0x1f, 0x8b, ..]) => "gzip",
        _ => return "is not a core dump: file format not recognized".to_owned(),
    };
    format!("is compressed: unpack it with `{tool} -d`")
}
