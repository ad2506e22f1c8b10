//! Finding debug information that is kept in another file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Elf, string_at};

/// Where distributions install debug files.
pub const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// The debug file of `elf`, which is at `path`, found by build id or debug link. A stale one is passed over.
pub(crate) fn debug_file(elf: &Elf, path: Option<&Path>, folders: &[PathBuf]) -> Option<(Elf, PathBuf)> {
    build_id(elf).and_then(|id| by_build_id(id, folders)).or_else(|| by_debug_link(elf, path?, folders))
}

/// The file into which `dwz` moved what `elf`, which is at `path`, shares with other files.
pub(crate) fn supplementary_file(elf: &Elf, path: Option<&Path>, folders: &[PathBuf]) -> Option<Elf> {
    let link = elf.contents(".gnu_debugaltlink");
    let name = string_at(link, 0);
    let id = link.get(name.len() + 1..)?;
    let named = path.and_then(directory_of).unwrap_or_default().join(OsStr::from_bytes(name));
    with_build_id(named, id).or_else(|| by_build_id(id, folders)).map(|(elf, _)| elf)
}

pub(crate) fn build_id(elf: &Elf) -> Option<&[u8]> {
    // The note's header is three words and the owner, "GNU".
    elf.contents(".note.gnu.build-id").get(16..)
}

fn by_build_id(id: &[u8], folders: &[PathBuf]) -> Option<(Elf, PathBuf)> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    folders.iter().find_map(|folder| with_build_id(folder.join(format!(".build-id/{first:02x}/{rest}.debug")), id))
}

fn with_build_id(path: PathBuf, id: &[u8]) -> Option<(Elf, PathBuf)> {
    Elf::open(&path).ok().filter(|elf| build_id(elf) == Some(id)).map(|elf| (elf, path))
}

fn directory_of(path: &Path) -> Option<PathBuf> {
    Some(path.canonicalize().ok()?.parent()?.to_owned())
}

fn by_debug_link(elf: &Elf, path: &Path, folders: &[PathBuf]) -> Option<(Elf, PathBuf)> {
    let link = elf.contents(".gnu_debuglink");
    let checksum = u32::from_le_bytes(*link.last_chunk()?);
    let name = OsStr::from_bytes(string_at(link, 0));
    let directory = directory_of(path)?;
    let from_root = directory.strip_prefix("/").ok()?;
    let mirrors = folders.iter().map(|folder| folder.join(from_root));
    [directory.clone(), directory.join(".debug")].into_iter().chain(mirrors).find_map(|place| {
        let candidate = place.join(name);
        let debug = Elf::open(&candidate).ok().filter(|debug| debug.has(".debug_info"))?;
        let belongs = match (build_id(elf), build_id(&debug)) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => crc32fast::hash(&debug.image) == checksum,
        };
        belongs.then_some((debug, candidate))
    })
}
