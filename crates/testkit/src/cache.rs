//! Folders in the user's cache that are costly to fill, shared by every checkout and process.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Holds the recipe that an entry was filled from. It is written last, so an interrupted fill is done again.
const STAMP: &str = ".recipe";

/// Where tools and compiled programs are kept.
pub fn cache_folder() -> PathBuf {
    let base = std::env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    base.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache")).join("lanedb-dev")
}

/// Whether `folder` holds the whole result of `recipe`.
pub(crate) fn is_filled(folder: &Path, recipe: &str) -> bool {
    fs::read_to_string(folder.join(STAMP)).is_ok_and(|stamp| stamp == recipe)
}

/// Calls `fill` with `folder` empty, unless it [is filled](is_filled). Other processes that want it wait.
pub(crate) fn fill_once(folder: &Path, recipe: &str, fill: impl FnOnce() -> Result<()>) -> Result<()> {
    if is_filled(folder, recipe) {
        return Ok(());
    }
    // The folder itself is touched only under the lock, as its owner empties it.
    let parent = folder.with_file_name("");
    fs::create_dir_all(&parent).with_context(|| format!("cannot create {}", parent.display()))?;
    let lock = File::create(folder.with_added_extension("lock"))?;
    lock.lock()?;
    if !is_filled(folder, recipe) {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir(folder)?;
        fill()?;
        fs::write(folder.join(STAMP), recipe)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_filled_again_only_after_a_failure_or_for_a_new_recipe() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join("entry");
        let mut fills = 0;
        assert!(fill_once(&folder, "one", || anyhow::bail!("interrupted")).is_err());
        for recipe in ["one", "one", "two"] {
            fill_once(&folder, recipe, || {
                fills += 1;
                Ok(())
            })?;
        }
        assert_eq!(fills, 2);
        Ok(())
    }
}
