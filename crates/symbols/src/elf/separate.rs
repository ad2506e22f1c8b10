//! Finding debug information that is kept in another file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Elf, string_at};

/// Where distributions install debug files.
const DEBUG_ROOT: &str = "/usr/lib/debug";

/// The debug file of `elf`, which is at `path`, found by build id or debug link. A stale one is passed over.
pub(crate) fn debug_file(elf: &Elf, path: Option<&Path>) -> Option<(Elf, PathBuf)> {
    let id = build_id(elf);
    id.and_then(|id| with_build_id(by_build_id(id)?, id)).or_else(|| by_debug_link(elf, path?))
}

/// The file into which `dwz` moved what `elf`, which is at `path`, shares with other files.
pub(crate) fn supplementary_file(elf: &Elf, path: Option<&Path>) -> Option<Elf> {
    let link = elf.contents(".gnu_debugaltlink");
    let name = string_at(link, 0);
    let id = link.get(name.len() + 1..)?;
    let named = path.and_then(directory_of).unwrap_or_default().join(OsStr::from_bytes(name));
    with_build_id(named, id).or_else(|| with_build_id(by_build_id(id)?, id)).map(|(elf, _)| elf)
}

fn build_id(elf: &Elf) -> Option<&[u8]> {
    // The note's header is three words and the owner, "GNU".
    elf.contents(".note.gnu.build-id").get(16..)
}

fn by_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("{DEBUG_ROOT}/.build-id/{first:02x}/{rest}.debug").into())
}

fn with_build_id(path: PathBuf, id: &[u8]) -> Option<(Elf, PathBuf)> {
    Elf::open(&path).ok().filter(|elf| build_id(elf) == Some(id)).map(|elf| (elf, path))
}

fn directory_of(path: &Path) -> Option<PathBuf> {
    Some(path.canonicalize().ok()?.parent()?.to_owned())
}

fn by_debug_link(elf: &Elf, path: &Path) -> Option<(Elf, PathBuf)> {
    let link = elf.contents(".gnu_debuglink");
    let checksum = u32::from_le_bytes(*link.last_chunk()?);
    let name = OsStr::from_bytes(string_at(link, 0));
    let directory = directory_of(path)?;
    let mirrored = Path::new(DEBUG_ROOT).join(directory.strip_prefix("/").ok()?);
    [directory.join(name), directory.join(".debug").join(name), mirrored.join(name)].into_iter().find_map(|candidate| {
        let debug = Elf::open(&candidate).ok().filter(|debug| debug.has(".debug_info"))?;
        let belongs = match (build_id(elf), build_id(&debug)) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => crc32fast::hash(&debug.image) == checksum,
        };
        belongs.then_some((debug, candidate))
    })
}
