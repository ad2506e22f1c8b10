//! Fetches a fat binary or code object from the program, which says where it starts and seldom how long it is.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::unistd::Pid;

use crate::{Context, Error, HostCall, Origin, Result};

/// The largest libraries have about a gigabyte of code for all their architectures.
const LARGEST: u64 = 2 << 30;
/// The most entries in a bundle, and the most sections in a code object.
const MOST_PARTS: u64 = 1 << 16;
const PAGE: u64 = 4096;

/// The bytes from `start` on, of which there are at most `limit`.
struct Source<'a> {
    context: &'a Context,
    start: u64,
    limit: u64,
}

/// The image at `address`, which is no longer than `limit`.
pub(super) fn read(context: &Context, address: u64, limit: u64) -> Result<Vec<u8>> {
    let source = Source { context, start: address, limit: limit.min(LARGEST) };
    let size = match &source.bytes(0, 4)?[..] {
        b"__CL" => source.bundle_size()?,
        b"\x7fELF" => source.elf_size()?,
        b"CCOB" => match source.number(4, 2)? {
            1 => return Ok(source.unsized_compressed(source.number(8, 4)?)),
            2 => source.number(8, 4)?,
            _ => source.number(8, 8)?,
        },
        _ => return Err(Error::image("it is neither an offload bundle nor an ELF file")),
    };
    source.bytes(0, size)
}

impl Source<'_> {
    fn bytes(&self, offset: u64, size: u64) -> Result<Vec<u8>> {
        let cut_short = || Error::image("it is cut short");
        offset.checked_add(size).filter(|&end| end <= self.limit).ok_or_else(cut_short)?;
        let mut bytes = vec![0; size as usize];
        match self.context.read(self.start.saturating_add(offset), &mut bytes, &HostCall::default()) {
            Err(Error::Address(_)) => Err(cut_short()),
            outcome => outcome.map(|()| bytes),
        }
    }

    fn number(&self, offset: u64, width: u64) -> Result<u64> {
        Ok(self.bytes(offset, width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Where a part ends, given where its offset and then its size are.
    fn end_of_part(&self, at: u64) -> Result<u64> {
        Ok(self.number(at, 8)?.saturating_add(self.number(at.saturating_add(8), 8)?))
    }

    fn bundle_size(&self) -> Result<u64> {
        let (mut entry, mut end) = (32, 0);
        for _ in 0..self.number(24, 8)?.min(MOST_PARTS) {
            end = end.max(self.end_of_part(entry)?);
            entry = (entry + 24).saturating_add(self.number(entry + 16, 8)?);
        }
        Ok(end.max(entry))
    }

    /// Linkers put the section headers last, and some other tools don't.
    fn elf_size(&self) -> Result<u64> {
        const NO_BITS: u64 = 8;
        let (table, entry_size, count) = (self.number(0x28, 8)?, self.number(0x3a, 2)?, self.number(0x3c, 2)?);
        let mut end = table.saturating_add(entry_size * count);
        for header in (0..count).map(|index| table.saturating_add(index * entry_size)) {
            if self.number(header.saturating_add(4), 4)? != NO_BITS {
                end = end.max(self.end_of_part(header + 0x18)?);
            }
        }
        Ok(end)
    }

    /// The first compressed format gives only the size of its contents, which it can't much exceed.
    fn unsized_compressed(&self, contents: u64) -> Vec<u8> {
        let (mut bytes, wanted) = (Vec::new(), self.limit.min(contents + PAGE));
        while let offset = bytes.len() as u64
            && offset < wanted
            && let Ok(page) = self.bytes(offset, (PAGE - self.start.wrapping_add(offset) % PAGE).min(wanted - offset))
        {
            bytes.extend(page);
        }
        bytes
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
