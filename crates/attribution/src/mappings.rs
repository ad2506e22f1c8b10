//! Which files a process has mapped.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

struct Mapping {
    addresses: Range<u64>,
    starts_file: bool,
    path: PathBuf,
}

pub struct Mappings(Vec<Mapping>);

impl Mappings {
    /// There are none if the process has ended.
    pub fn of(pid: u32) -> Mappings {
        let table = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
        Mappings(table.split(|&byte| byte == b'\n').filter_map(parse).collect())
    }

    /// The file that is mapped at `address`, and the address of its first byte.
    pub fn file_at(&self, address: u64) -> Option<(&Path, u64)> {
        let index = self.0.iter().position(|mapping| mapping.addresses.contains(&address))?;
        let path = &self.0[index].path;
        let is_first = |mapping: &&Mapping| mapping.starts_file && mapping.path == *path;
        // A linker may put several small segments in a file's first page, and each is then mapped from offset 0.
        let same_file = self.0[..=index].iter().rev().take_while(|mapping| mapping.path == *path);
        Some((path, same_file.filter(is_first).last()?.addresses.start))
    }
}

/// Reads `START-END PERMISSIONS OFFSET DEVICE INODE PATH`.
fn parse(line: &[u8]) -> Option<Mapping> {
    let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
    let mut fields = std::str::from_utf8(fields).ok()?.split([' ', '-']);
    let mut number = || u64::from_str_radix(fields.next()?, 16).ok();
    let addresses = number()?..number()?;
    let offset = line.split(|&byte| byte == b' ').nth(2)?;
    Some(Mapping {
        addresses,
        starts_file: offset.iter().all(|&digit| digit == b'0'),
        path: OsStr::from_bytes(path).into(),
    })
}
