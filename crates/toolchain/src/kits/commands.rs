//! A folder of links to this executable, under the names of ROCm's and CUDA's commands. Making it fetches nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{cuda, rocm};
use crate::install::{Home, link, make_once};

/// Marks the folder, so that it isn't taken for a real ROCm.
const MARK: &str = "lanedb";

const COMMANDS: [&str; 9] = [
    MARK,
    "bin/hipcc",
    "bin/hipconfig",
    "bin/rocm_agent_enumerator",
    "bin/amdclang++",
    CLANG,
    "llvm/bin/lld",
    DEVICE_LINKER,
    "cuda/bin/nvcc",
];

/// What clang runs as the linker, for `nvcc -dlink`.
pub const DEVICE_LINKER: &str = "llvm/bin/lanedb-dlink";

/// What build systems run as clang, and what clang takes for itself.
pub const CLANG: &str = "llvm/bin/clang++";

/// Makes it unless it is there, and gives its path.
pub fn get(home: &Home) -> Result<PathBuf> {
    let executable = std::env::current_exe().context("can't find lanedb's own executable")?;
    let (rocm, cuda) = (rocm::folder(home), cuda::folder(home));
    let commands = COMMANDS.map(|name| (name, executable.clone()));
    let parts = ["include", "lib", "share"].map(|part| (part, rocm.join(part)));
    // CMake knows a CUDA toolkit by its `nvvm/libdevice`.
    let cuda_parts = [("cuda/include", "include"), ("cuda/lib64", "lib"), ("cuda/nvvm/libdevice", "lib")];
    let links = [&commands[..], &parts, &cuda_parts.map(|(name, part)| (name, cuda.join(part)))].concat();
    let ingredients = links.iter().flat_map(|(name, target)| [name.as_bytes(), target.as_os_str().as_encoded_bytes()]);
    let folder = home.entry("commands", ingredients);
    make_once(&folder, || (), |kit| links.iter().try_for_each(|(name, target)| link(&kit.join(name), target)))?;
    Ok(folder)
}

/// Whether `path` is in such a folder, of any lanedb.
pub fn is_ours(path: &Path) -> bool {
    let is_named =
        |folder: &Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"commands-"));
    path.ancestors().any(|folder| is_named(folder) && folder.join(MARK).is_symlink())
}
