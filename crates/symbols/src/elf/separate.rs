//! Finding debug information that is kept in another file.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Elf, string_at};

/// Where distributions install debug files.
pub const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Where debug files are looked for.
#[derive(Clone, Debug, Default)]
pub struct DebugSearch {
    /// Folders such as [`DEBUG_FOLDER`].
    pub folders: Vec<PathBuf>,
    /// Who is asked for a file that is in none of them.
    pub server: Option<Arc<dyn DebugServer>>,
}

/// Downloads debug files.
pub trait DebugServer: Debug + Send + Sync {
    /// Where it has put the one with this build id, which is for the object `name`.
    fn debug_file(&self, build_id: &[u8], name: &str) -> Option<PathBuf>;
}

impl DebugSearch {
    /// The debug file of `elf`, which is at `path`, found by build id or debug link. A stale one is passed over.
    pub(crate) fn debug_file(&self, elf: &Elf, path: Option<&Path>) -> Option<(Elf, PathBuf)> {
        let local = build_id(elf).and_then(|id| by_build_id(id, &self.folders));
        local.or_else(|| by_debug_link(elf, path?, &self.folders)).or_else(|| self.download(build_id(elf)?, path?))
    }

    /// The file into which `dwz` moved what `elf`, which is at `path`, shares with other files.
    pub(crate) fn supplementary_file(&self, elf: &Elf, path: Option<&Path>) -> Option<Elf> {
        let link = elf.contents(".gnu_debugaltlink");
        let name = string_at(link, 0);
        let id = link.get(name.len() + 1..)?;
        let named = path.and_then(directory_of).unwrap_or_default().join(OsStr::from_bytes(name));
        let local = with_build_id(named.clone(), id).or_else(|| by_build_id(id, &self.folders));
        local.or_else(|| self.download(id, &named)).map(|(elf, _)| elf)
    }

    fn download(&self, id: &[u8], path: &Path) -> Option<(Elf, PathBuf)> {
        let server = self.server.as_ref().filter(|_| (1..=64).contains(&id.len()))?;
        with_build_id(server.debug_file(id, &path.to_string_lossy())?, id)
    }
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
