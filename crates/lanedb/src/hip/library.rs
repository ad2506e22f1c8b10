//! Unpacks the `libamdhip64` that the binary carries, where no other user can change it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use lanedb_target::plain_words;
use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;

include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

/// The files to preload, in order, which outlast this process. Only a checked program is to have the first.
pub fn unpack() -> Result<Vec<PathBuf>> {
    in_own_folder(unpack_in)
}

/// The library that OpenCL's loader opens, beside those.
pub fn unpack_opencl() -> Result<PathBuf> {
    install(unpack()?[0].with_file_name(OPENCL.0), OPENCL.1)
}

/// Does `action` in the first of the user's folders for lanedb in which it succeeds.
pub fn in_own_folder<T>(action: impl Fn(&Path) -> Result<T>) -> Result<T> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let temporary = variable("TMPDIR").into_iter().chain(["/tmp".into(), "/dev/shm".into()]);
    let own = format!("lanedb-{}", geteuid());
    let mut refusals = String::new();
    for folder in cache.map(|cache| cache.join("lanedb")).into_iter().chain(temporary.map(|folder| folder.join(&own))) {
        match make_private(&folder).and_then(|folder| action(&folder)) {
            Ok(result) => return Ok(result),
            Err(error) => refusals += &format!("\n  {}: {}", folder.display(), plain_words(error)),
        }
    }
    Err(anyhow!("there is nowhere to unpack the HIP library; set XDG_CACHE_HOME to a folder of your own{refusals}"))
}

/// The same for a child of this process. With no folder to write to, as in a read-only container, they are kept in
/// memory for as long as this process lives.
pub fn unpack_for_child() -> Result<Vec<PathBuf>> {
    static HELD: LazyLock<io::Result<Vec<File>>> =
        LazyLock::new(|| FILES.iter().map(|(name, bytes)| hold(name, bytes)).collect());
    let path = |file: &File| PathBuf::from(format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()));
    unpack().or_else(|error| HELD.as_ref().map(|files| files.iter().map(path).collect()).map_err(|_| error))
}

/// A file in memory that nobody can change.
fn hold(name: &str, bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create(name, MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?);
    file.write_all(bytes)?;
    let seals = SealFlag::F_SEAL_WRITE | SealFlag::F_SEAL_SHRINK | SealFlag::F_SEAL_GROW | SealFlag::F_SEAL_SEAL;
    fcntl(&file, FcntlArg::F_ADD_SEALS(seals))?;
    Ok(file)
}

/// Whether a file to preload is one that some version of lanedb unpacked.
pub fn is_ours(path: &Path) -> bool {
    let folder = path.parent().and_then(Path::file_name);
    folder.is_some_and(|folder| folder.as_bytes().starts_with(b"hip-"))
        && FILES.iter().any(|(name, _)| path.ends_with(name))
}

fn unpack_in(parent: &Path) -> Result<Vec<PathBuf>> {
    let folder = make_private(&parent.join(format!("hip-{DIGEST}")))?;
    ensure!(!statvfs(&folder)?.flags().contains(FsFlags::ST_NOEXEC), "its file system allows no programs");
    FILES.iter().map(|(name, bytes)| install(folder.join(name), bytes)).collect()
}

/// Makes a folder, checks that only this user can change what its path leads to, and gives that path without links.
pub fn make_private(folder: &Path) -> Result<PathBuf> {
    const STICKY: u32 = 0o1000;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let folder = folder.canonicalize()?;
    let splits = folder.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte));
    ensure!(!splits, "LD_PRELOAD can't hold a path with a space, a colon or a dollar sign");
    let user = geteuid().as_raw();
    for (height, ancestor) in folder.ancestors().enumerate() {
        let status = fs::metadata(ancestor)?;
        let is_above = height > 0;
        let owned = status.uid() == user || is_above && status.uid() == 0;
        let guarded = status.mode() & 0o022 == 0 || is_above && status.mode() & STICKY != 0;
        ensure!(owned && guarded, "other users can write to {}", ancestor.display());
    }
    Ok(folder)
}

/// Writes a file unless it is there and whole. Several lanedbs may do this at once.
pub fn install(path: PathBuf, bytes: &[u8]) -> Result<PathBuf> {
    if fs::metadata(&path).is_ok_and(|status| status.len() == bytes.len() as u64) {
        return Ok(path);
    }
    let partial = path.with_added_extension(std::process::id().to_string());
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o700).open(&partial)?;
    file.write_all(bytes)
        .and_then(|()| fs::rename(&partial, &path))
        .inspect_err(|_| drop(fs::remove_file(&partial)))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_memory_can_be_opened_by_its_path_and_not_changed() {
        let file = hold("library", b"code").unwrap();
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        assert!(fs::write(&path, b"evil").is_err());
        assert_eq!(fs::read(&path).unwrap(), b"code");
    }
}
