//! Fetches a fat binary or code object from the program, which says where it starts and seldom how long it is.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::unistd::Pid;

use crate::loader::bundle::{self, Length};
use crate::{Context, Error, HostCall, Origin, Result, TargetId};

/// The largest libraries have about a gigabyte of code for all their architectures.
const LARGEST: u64 = 2 << 30;
const PAGE: u64 = 4096;

/// The bytes from `start` on, of which there are at most `limit`.
#[derive(Clone, Copy)]
struct Source<'a> {
    context: &'a Context,
    start: u64,
    limit: u64,
}

/// The image at `address`, which is no longer than `limit`.
pub(super) fn read(context: &Context, address: u64, limit: u64) -> Result<Vec<u8>> {
    let source = Source { context, start: address, limit: limit.min(LARGEST) };
    let (magic, mut rest) = (source.fetch(0, 4)?, source);
    rest.skip(4);
    match bundle::length(&magic, rest)? {
        Some(Length::Exactly(size)) => source.fetch(0, size),
        Some(Length::About(size)) => {
            let mut bytes = Vec::new();
            source.take(size + PAGE).read_to_end(&mut bytes).map_err(Error::image)?;
            Ok(bytes)
        }
        None if magic == object::elf::ELFMAG => source.fetch(0, source.elf_size()?),
        None => Err(Error::image("it is neither an offload bundle nor an ELF file")),
    }
}

/// What the fat binary at `address` has code for. Only its header is read.
pub(super) fn targets(context: &Context, address: u64) -> Result<Vec<TargetId>> {
    let mut source = Source { context, start: address, limit: LARGEST };
    let magic = source.fetch(0, 4)?;
    source.skip(4);
    bundle::targets(&magic, io::BufReader::new(source))
}

/// Reads no further than the end of a page, and ends at the first page that can't be read.
impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.limit.min(PAGE - self.start % PAGE).min(buffer.len() as u64);
        let bytes = self.fetch(0, size).unwrap_or_default();
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.skip(bytes.len() as u64);
        Ok(bytes.len())
    }
}

impl Source<'_> {
    fn fetch(&self, offset: u64, size: u64) -> Result<Vec<u8>> {
        let cut_short = || Error::image("it is cut short");
        offset.checked_add(size).filter(|&end| end <= self.limit).ok_or_else(cut_short)?;
        let mut bytes = vec![0; size as usize];
        match self.context.read(self.start.saturating_add(offset), &mut bytes, &HostCall::default()) {
            Err(Error::Address(_)) => Err(cut_short()),
            outcome => outcome.map(|()| bytes),
        }
    }

    fn number(&self, offset: u64, width: u64) -> Result<u64> {
        Ok(self.fetch(offset, width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn skip(&mut self, size: u64) {
        (self.start, self.limit) = (self.start.saturating_add(size), self.limit - size);
    }

    /// Linkers put the section headers last, and some other tools don't.
    fn elf_size(&self) -> Result<u64> {
        const NO_BITS: u64 = 8;
        let (table, entry_size, count) = (self.number(0x28, 8)?, self.number(0x3a, 2)?, self.number(0x3c, 2)?);
        let mut end = table.saturating_add(entry_size * count);
        for header in (0..count).map(|index| table.saturating_add(index * entry_size)) {
            if self.number(header.saturating_add(4), 4)? != NO_BITS {
                end = end.max(self.number(header + 0x18, 8)?.saturating_add(self.number(header + 0x20, 8)?));
            }
        }
        Ok(end)
    }
}

/// The file that the program has mapped at `address`, if it is one that still exists.
pub(super) fn origin(pid: Pid, address: u64) -> Origin {
    let hexadecimal = |text: &[u8]| u64::from_str_radix(str::from_utf8(text).ok()?, 16).ok();
    let in_mapping = |line: &[u8]| {
        let fields: Vec<_> = line.splitn(6, |&byte| byte == b' ').collect();
        let &[range, _, offset, _, _, path] = &fields[..] else { return None };
        let mut ends = range.split(|&byte| byte == b'-').map(hexadecimal);
        let (range, path) = (ends.next()??..ends.next()??, Path::new(OsStr::from_bytes(path.trim_ascii_start())));
        let offset = hexadecimal(offset)?.wrapping_add(address.wrapping_sub(range.start));
        (range.contains(&address) && path.is_absolute() && path.is_file())
            .then(|| Origin::File { path: path.into(), offset })
    };
    let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    maps.split(|&byte| byte == b'\n').find_map(in_mapping).unwrap_or(Origin::Memory { address })
}
