//! Names of files that each process fills in for itself: `%p` is its id, and `%r` its rank.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

/// The same pattern for a process that may run in another folder.
pub fn absolute(pattern: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let literal = here.as_os_str().as_bytes().split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]);
    Path::new(OsStr::from_bytes(&literal)).join(pattern)
}

/// Whether it names another file for another process.
pub fn is_pattern(path: &Path) -> bool {
    expand(path, 1, 1).ok() != expand(path, 2, 2).ok()
}

pub fn expand(pattern: &Path, pid: u32, rank: u32) -> Result<PathBuf> {
    let (mut expanded, mut bytes) = (Vec::new(), pattern.as_os_str().as_bytes().iter().copied());
    while let Some(byte) = bytes.next() {
        match (byte == b'%').then(|| bytes.next()) {
            None | Some(Some(b'%')) => expanded.push(byte),
            Some(Some(b'p')) => expanded.extend(pid.to_string().bytes()),
            Some(Some(b'r')) => expanded.extend(rank.to_string().bytes()),
            Some(_) => bail!("{}: a % must be followed by p, r or %", pattern.display()),
        }
    }
    Ok(OsString::from_vec(expanded).into())
}
