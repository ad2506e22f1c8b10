//! Where the user's own files are, by the XDG rules.

use std::path::PathBuf;

fn folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(std::env::home_dir()?.join(under_home)))
}

pub(crate) fn cache() -> Option<PathBuf> {
    folder("XDG_CACHE_HOME", ".cache")
}

fn config() -> Option<PathBuf> {
    folder("XDG_CONFIG_HOME", ".config")
}

/// GDB's start-up file with this name, if the user has one. Like GDB, this takes only the first that it finds.
pub fn gdb_file(name: &str) -> Option<PathBuf> {
    let hidden = std::env::home_dir().map(|home| home.join(format!(".{name}")));
    config().map(|folder| folder.join("gdb").join(name)).into_iter().chain(hidden).find(|file| file.exists())
}

/// lanedb's start-up file, if the user has one.
pub fn own_init_file() -> Option<PathBuf> {
    Some(config()?.join("lanedb/init")).filter(|file| file.exists())
}

/// The folder that holds the command history.
pub fn state_folder() -> Option<PathBuf> {
    Some(folder("XDG_STATE_HOME", ".local/state")?.join("lanedb"))
}
