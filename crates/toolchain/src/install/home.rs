//! The folder that holds the toolchain. Each entry in it is whole or absent, and named after what it was made from.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::words::variable;

/// Names the folder, in place of `lanedb/toolchain` in the user's cache.
const HOME: &str = "LANEDB_TOOLCHAIN";

pub struct Home(PathBuf);

impl Home {
    pub fn find() -> Result<Home> {
        if let Some(folder) = variable(HOME) {
            return Ok(Home(std::path::absolute(folder)?));
        }
        let cache = variable("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let ours = cache.with_context(|| format!("there is no home folder; set {HOME}"))?.join("lanedb");
        let advice = || format!("set {HOME} to a folder for the compiler");
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&ours);
        made.with_context(|| format!("can't create {}; {}", ours.display(), advice()))?;
        // Programs are run from it, so another user mustn't have been the one to make it.
        let is_own = fs::metadata(&ours)?.uid() == fs::metadata("/proc/self")?.uid();
        ensure!(is_own, "{} belongs to another user; {}", ours.display(), advice());
        Ok(Home(ours.join("toolchain")))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where the entry is that is made from `ingredients`.
    pub fn entry(&self, name: &str, ingredients: impl IntoIterator<Item = impl AsRef<[u8]>>) -> PathBuf {
        self.0.join(format!("{name}-{}", digest(ingredients)))
    }
}

/// A short name for these contents.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref().len().to_le_bytes());
        hasher.update(part);
    }
    hexadecimal(&hasher.finalize()[..8])
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Makes `folder` unless it exists. `fill` gets an empty folder, which takes that name only once it is complete.
/// Other processes that want it wait, and call `on_wait` first.
pub fn make_once(folder: &Path, on_wait: impl FnOnce(), fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if folder.exists() {
        return Ok(());
    }
    let parent = folder.with_file_name("");
    let lock = fs::create_dir_all(&parent).and_then(|()| File::create(folder.with_added_extension("lock")));
    let lock = lock.with_context(|| format!("can't write to {}", parent.display()))?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        on_wait();
    }
    lock.lock()?;
    if folder.exists() {
        return Ok(());
    }
    let partial = folder.with_added_extension("partial");
    if partial.exists() {
        fs::remove_dir_all(&partial)?;
    }
    fs::create_dir(&partial)?;
    fill(&partial).inspect_err(|_| drop(fs::remove_dir_all(&partial)))?;
    Ok(fs::rename(&partial, folder)?)
}

/// Writes a file, and makes the folders above it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, contents));
    written.with_context(|| format!("can't write {}", path.display()))
}

/// Makes a symbolic link, and the folders above it.
pub fn link(path: &Path, target: &Path) -> Result<()> {
    let made = fs::create_dir_all(path.with_file_name("")).and_then(|()| std::os::unix::fs::symlink(target, path));
    made.with_context(|| format!("can't create {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[test]
    fn a_folder_is_made_once_and_has_nothing_from_a_failed_or_killed_try() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join("entry");
        let failing = |partial: &Path| write(&partial.join("half"), "").and_then(|()| anyhow::bail!("no network"));
        assert!(make_once(&folder, || (), failing).is_err() && !folder.exists());
        write(&scratch.path().join("entry.partial/killed"), "")?;
        let fills = AtomicU32::new(0);
        let fill = |partial: &Path| write(&partial.join(fills.fetch_add(1, Ordering::Relaxed).to_string()), "");
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| make_once(&folder, || (), fill).unwrap()))));
        let names: Vec<_> = fs::read_dir(&folder)?.map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!((names, fills.into_inner()), (vec!["0".into()], 1));
        Ok(())
    }
}
