//! Where the user's own files are, by the XDG rules.

use std::path::PathBuf;

fn folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("lanedb"))
}

/// Holds the init file.
pub fn config() -> Option<PathBuf> {
    folder("XDG_CONFIG_HOME", ".config")
}

/// Holds the command history.
pub fn state() -> Option<PathBuf> {
    folder("XDG_STATE_HOME", ".local/state")
}
