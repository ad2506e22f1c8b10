//! The variables that show a shell's build systems our compilers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::users_hipcc;
use crate::install::Home;
use crate::kits::commands;
use crate::words::variable;

/// What to set so that make and CMake find a compiler, where the machine has none. It fetches nothing, and setting it
/// twice changes nothing more.
pub fn shell_settings() -> Result<Vec<(&'static str, OsString)>> {
    let root = commands::get(&Home::find()?)?;
    let (mut path, mut prefixes) = (others("PATH"), others("CMAKE_PREFIX_PATH"));
    let mut settings = Vec::new();
    match users_hipcc() {
        Some(hipcc) => path.extend(hipcc.parent().map(Path::to_owned).filter(|folder| !path.contains(folder))),
        None => {
            path.push(root.join("bin"));
            prefixes.push(root.clone());
            settings.push(("CMAKE_PREFIX_PATH", std::env::join_paths(prefixes)?));
            let defaults =
                [("HIPCXX", root.join(commands::CLANG)), ("ROCM_PATH", root.clone()), ("HIP_PATH", root.clone())];
            let unset = defaults.into_iter().filter(|(name, _)| others(name).is_empty());
            settings.extend(unset.map(|(name, path)| (name, path.into())));
        }
    }
    path.push(root.join("cuda/bin"));
    settings.push(("PATH", std::env::join_paths(path)?));
    Ok(settings)
}

/// The paths in a variable that no lanedb put there.
fn others(name: &str) -> Vec<PathBuf> {
    let paths = |list: OsString| std::env::split_paths(&list).filter(|path| !commands::is_ours(path)).collect();
    variable(name).map(paths).unwrap_or_default()
}
