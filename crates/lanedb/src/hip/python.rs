//! Unpacks the Python that the binary carries, which puts Triton's kernels on the virtual GPU.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::library::{in_own_folder, install, make_private};

const PREFIX: &str = "python-";
const PACKAGE: &str = "lanedb_triton";

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../python/", $name)))),*] };
}

/// The first is what Python runs, so it is written last.
const FILES: &[(&str, &str)] = files! {
    "sitecustomize.py" "lanedb_triton/__init__.py" "lanedb_triton/cuda.py" "lanedb_triton/debug_info.py"
    "lanedb_triton/driver.py" "lanedb_triton/hip.py" "lanedb_triton/mirrors.py" "lanedb_triton/operators.py"
    "lanedb_triton/tensors.py" "lanedb_triton/variables.py"
};

/// The folder to put first in `PYTHONPATH`.
pub fn unpack() -> Result<PathBuf> {
    let mut digest = DefaultHasher::new();
    FILES.hash(&mut digest);
    in_own_folder(|parent| {
        let folder = make_private(&parent.join(format!("{PREFIX}{:016x}", digest.finish())))?;
        make_private(&folder.join(PACKAGE))?;
        FILES.iter().rev().try_for_each(|(name, text)| install(folder.join(name), text.as_bytes()).map(drop))?;
        Ok(folder)
    })
}

/// Whether an entry of `PYTHONPATH` is one that some version of lanedb unpacked.
pub fn is_ours(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX)) && folder.join(PACKAGE).is_dir()
}
