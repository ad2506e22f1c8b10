//! The kernel's list of a process's mappings.

use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::task::Task;

pub struct Mapping {
    pub range: Range<u64>,
    /// As in `r-xp`.
    pub permissions: String,
    /// Where it starts in its file.
    pub offset: u64,
    pub path: Option<PathBuf>,
    /// Whether any page is the process's own rather than a file's. Only `smaps` tells.
    pub has_own_pages: bool,
    /// Whether it is a device's, or the program wants it left out of core files. Only `smaps` tells.
    pub is_withheld: bool,
}

/// Reads the task's `maps` or `smaps`.
pub fn mappings(task: Task, file: &str) -> io::Result<Vec<Mapping>> {
    let mut all: Vec<Mapping> = Vec::new();
    for line in std::fs::read(task.file(file))?.split(|&byte| byte == b'\n') {
        let (fields, path) = line.split_at(memchr::memchr(b'/', line).unwrap_or(line.len()));
        let fields = String::from_utf8_lossy(fields);
        match (&fields.split_whitespace().collect::<Vec<_>>()[..], all.last_mut()) {
            (["Anonymous:" | "Swap:", size, ..], Some(last)) => last.has_own_pages |= *size != "0",
            (["VmFlags:", flags @ ..], Some(last)) => {
                last.is_withheld = flags.iter().any(|flag| ["dd", "io", "pf"].contains(flag));
            }
            (words, _) => all.extend(parse(words, path)),
        }
    }
    Ok(all)
}

fn parse(words: &[&str], path: &[u8]) -> Option<Mapping> {
    let [range, permissions, offset, ..] = words else { return None };
    let (number, (start, end)) = (|digits| u64::from_str_radix(digits, 16).ok(), range.split_once('-')?);
    Some(Mapping {
        range: number(start)?..number(end)?,
        permissions: (*permissions).to_owned(),
        offset: number(offset)?,
        path: (!path.is_empty()).then(|| OsStr::from_bytes(path).into()),
        // The kernel supplies these pages, and no file has them.
        has_own_pages: words.last() == Some(&"[vdso]"),
        is_withheld: false,
    })
}
