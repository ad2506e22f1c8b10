//! A process's memory as a core file has it. What it leaves out is in the files that were mapped, or was never used.

use std::collections::BTreeSet;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};

use super::MappedFile;
use crate::memory::PAGE;

pub(super) struct Segment {
    pub range: Range<u64>,
    /// Where its bytes are in the core, and how many of them.
    pub offset: u64,
    pub saved: u64,
    pub is_readable: bool,
    pub is_writable: bool,
}

pub struct SavedMemory {
    core: Arc<File>,
    /// Both are in order of address.
    segments: Vec<Segment>,
    files: Vec<MappedFile>,
    /// The files that are gone, or have been replaced by other builds.
    unusable: BTreeSet<PathBuf>,
}

fn containing<T>(items: &[T], address: u64, range: impl Fn(&T) -> &Range<u64>) -> Option<&T> {
    items[..items.partition_point(|item| range(item).start <= address)].last().filter(|item| range(item).end > address)
}

impl SavedMemory {
    pub(super) fn new(core: Arc<File>, mut segments: Vec<Segment>, mut files: Vec<MappedFile>) -> SavedMemory {
        segments.sort_by_key(|segment| segment.range.start);
        files.sort_by_key(|file| file.range.start);
        SavedMemory { core, segments, files, unusable: BTreeSet::new() }
    }

    /// Reads as many bytes as lie together from `address` on.
    pub fn read_some(&self, address: u64, bytes: &mut [u8]) -> Option<usize> {
        // Mappings and segments begin and end at pages, and GDB writes no segment for some mappings.
        let length = bytes.len().min((PAGE - address % PAGE) as usize);
        let (bytes, segment) = (&mut bytes[..length], containing(&self.segments, address, |segment| &segment.range));
        if let Some(segment) = segment.filter(|segment| address - segment.range.start < segment.saved) {
            match self.read_saved(address, bytes) {
                // The core is cut short, and the program may have changed what its file has.
                None if !segment.is_writable => {}
                read => return read,
            }
        }
        match containing(&self.files, address, |file| &file.range) {
            _ if segment.is_some_and(|segment| !segment.is_readable) => None,
            Some(MappedFile { path, .. }) if self.unusable.contains(path) => None,
            Some(MappedFile { range, offset, path }) => {
                open(path)?.read_at(bytes, offset.checked_add(address - range.start)?).ok()
            }
            None => segment.filter(|segment| address - segment.range.start >= segment.saved).map(|_| {
                bytes.fill(0);
                length
            }),
        }
    }

    fn read_saved(&self, address: u64, bytes: &mut [u8]) -> Option<usize> {
        let segment = containing(&self.segments, address, |segment| &segment.range)?;
        let start = address - segment.range.start;
        let length = segment.saved.checked_sub(start)?.min(bytes.len() as u64) as usize;
        self.core.read_at(&mut bytes[..length], segment.offset + start).ok().filter(|&count| count > 0)
    }

    pub fn mapped_file(&self, address: u64) -> Option<PathBuf> {
        containing(&self.files, address, |file| &file.range).map(|file| file.path.clone())
    }

    /// Reads from `actual` what the process had mapped from `original`.
    pub fn substitute(&mut self, original: &Path, actual: &Path) {
        self.files.iter_mut().filter(|file| file.path == original).for_each(|file| file.path = actual.to_owned());
    }

    /// Finds the mapped files that can't be used. Gives those that are gone, and those that are other builds.
    pub fn check_files(&mut self) -> [BTreeSet<PathBuf>; 2] {
        let (mut gone, mut rebuilt) = (BTreeSet::new(), BTreeSet::new());
        for MappedFile { range, offset, path } in &self.files {
            let mut page = [0; PAGE as usize];
            let Some(file) = open(path) else {
                gone.insert(path.clone());
                continue;
            };
            let saved = (*offset == 0).then(|| self.read_saved(range.start, &mut page)).flatten();
            if let Some(saved) = saved.filter(|&length| length == page.len()).and_then(|_| identity(&page))
                && file.read_at(&mut page, 0).ok().and_then(|length| identity(&page[..length])) != Some(saved)
            {
                rebuilt.insert(path.clone());
            }
        }
        self.unusable = &gone | &rebuilt;
        [gone, rebuilt]
    }
}

/// The core chooses the name, and opening a pipe would block.
fn open(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

/// What tells one build from another in the first page of an ELF file: its build id, or else its segments' places.
fn identity(page: &[u8]) -> Option<Vec<u8>> {
    let headers = FileHeader64::<LE>::parse(page).ok()?.program_headers(LE, page).ok()?;
    let mut notes = headers.iter().filter_map(|header| header.notes(LE, page).ok()?).flatten().flatten();
    let id = notes.find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(LE) == elf::NT_GNU_BUILD_ID);
    let places = headers.iter().flat_map(|header| [header.p_vaddr(LE), header.p_memsz(LE)]);
    Some(id.map_or_else(|| places.flat_map(u64::to_le_bytes).collect(), |id| id.desc().to_vec()))
}
