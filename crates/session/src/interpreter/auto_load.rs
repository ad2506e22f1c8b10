//! The scripts that come with a program or a library. They run only from the safe paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lanedb_python::Script;
use lanedb_render::escape;
use lanedb_symbols::ObjectFile;
use regex_lite::Regex;

use super::{Session, arguments};
use crate::error::Result;

/// GDB's safe path, and where it looks for scripts.
pub const DEFAULT_FOLDERS: &str = "$debugdir:$datadir/auto-load";

/// Libraries whose types and frames lanedb shows by itself. Their scripts don't make it start Python, and are loaded
/// once something else has.
const UNDERSTOOD: [&str; 3] = ["libstdc++", "libpython", "python"];

/// The entries of `.debug_gdb_scripts` that are Python's: a file's name, and a name and a text.
const PYTHON_FILE: u8 = 1;
const PYTHON_TEXT: u8 = 4;

pub struct AutoLoad {
    pub python_scripts: bool,
    pub gdb_scripts: bool,
    pub local_init_file: bool,
    /// Folders and files, with colons between them.
    pub safe_path: String,
    /// Folders that mirror the tree of objects, likewise.
    pub script_folders: String,
    /// What `$datadir` stands for in those.
    pub data_folder: PathBuf,
    /// The scripts that have been found, and whether each ran.
    pub found: BTreeMap<String, bool>,
    seen: Vec<ObjectFile>,
    has_advised: bool,
}

impl Default for AutoLoad {
    fn default() -> AutoLoad {
        AutoLoad {
            python_scripts: true,
            gdb_scripts: true,
            local_init_file: true,
            safe_path: DEFAULT_FOLDERS.to_owned(),
            script_folders: DEFAULT_FOLDERS.to_owned(),
            data_folder: "/usr/share/gdb".into(),
            found: BTreeMap::new(),
            seen: Vec::new(),
            has_advised: false,
        }
    }
}

fn is_understood(object: &Path) -> bool {
    let name = object.file_name().unwrap_or_default().to_string_lossy();
    UNDERSTOOD.iter().any(|start| name.starts_with(start))
}

impl Session {
    /// Runs the scripts of the objects that have been loaded since the last time.
    pub(crate) fn auto_load(&mut self) -> Result {
        let is_due = |path: &Path| self.python.is_running() || !is_understood(path);
        let objects = self.debugger.modules().iter().map(|module| &module.symbols.object);
        let due: Vec<_> = objects.filter(|object| object.path().is_some_and(is_due)).cloned().collect();
        let seen = std::mem::replace(&mut self.auto_load.seen, due.clone());
        for object in due.iter().filter(|object| !seen.contains(object)) {
            self.attempt(&|session| session.load_scripts_of(object))?;
        }
        Ok(())
    }

    /// The working directory's `.gdbinit`, if it is in the safe path and is not the user's own.
    pub(crate) fn local_init_file(&mut self) -> Option<PathBuf> {
        let file = Path::new(".gdbinit").canonicalize().ok().filter(|_| self.auto_load.local_init_file)?;
        let own = std::env::home_dir().and_then(|home| home.join(".gdbinit").canonicalize().ok());
        (own.as_ref() != Some(&file) && self.admit(&file.to_string_lossy(), &file)).then_some(file)
    }

    fn load_scripts_of(&mut self, object: &ObjectFile) -> Result {
        let Some(path) = object.path().and_then(|path| path.canonicalize().ok()) else { return Ok(()) };
        if let Some(file) = self.script_beside(&path, "-gdb.gdb").filter(|_| self.auto_load.gdb_scripts)
            && self.admit(&file.to_string_lossy(), &file)
        {
            self.source(&file)?;
        }
        if !self.auto_load.python_scripts {
            return Ok(());
        }
        // Nothing is lost without the script of a library that lanedb understands, so declining it takes no warning.
        let is_wanted = |file: &PathBuf| !is_understood(&path) || self.is_safe_to_load(file);
        let mut files = Vec::from_iter(self.script_beside(&path, "-gdb.py").filter(is_wanted));
        for entry in object.section_contents(".debug_gdb_scripts").split(|&byte| byte == 0) {
            let Some((&kind, text)) = entry.split_first() else { continue };
            let text = String::from_utf8_lossy(text);
            match (kind, text.split_once('\n')) {
                (PYTHON_FILE, _) => {
                    let folders = self.sources.directories.iter().map(PathBuf::as_path).chain([Path::new(".")]);
                    files.extend(folders.map(|folder| folder.join(&*text)).find(|file| file.is_file()));
                }
                (PYTHON_TEXT, Some((name, text))) if self.admit(name, &path) => {
                    self.python.clone().run(self, Script::Text(text), Some(object))?;
                }
                _ => {}
            }
        }
        files.dedup();
        for file in files {
            if self.admit(&file.to_string_lossy(), &file) {
                self.python.clone().run(self, Script::File(&file), Some(object))?;
            }
        }
        Ok(())
    }

    /// The file that is named as the `object` with this `suffix`, beside it or under a folder of scripts.
    fn script_beside(&self, object: &Path, suffix: &str) -> Option<PathBuf> {
        let beside = |folder: PathBuf| {
            let mut name = folder.into_os_string();
            name.extend([object.as_os_str(), suffix.as_ref()]);
            PathBuf::from(name)
        };
        let folders = [PathBuf::new()].into_iter().chain(self.folders_in(&self.auto_load.script_folders));
        folders.map(beside).find(|file| file.is_file())
    }

    fn folders_in(&self, list: &str) -> Vec<PathBuf> {
        let expand = |entry: &str| match (entry.strip_prefix("$debugdir"), entry.strip_prefix("$datadir")) {
            (Some(rest), _) => self
                .debugger
                .settings
                .debug_search
                .folders
                .iter()
                .map(|folder| format!("{}{rest}", folder.display()).into())
                .collect(),
            (_, Some(rest)) => vec![format!("{}{rest}", self.auto_load.data_folder.display()).into()],
            _ => vec![arguments::path(entry)],
        };
        list.split(':').filter(|entry| !entry.is_empty()).flat_map(expand).collect()
    }

    /// Whether `file` is in the safe path, whose entries may have `*` and `?` in them.
    pub fn is_safe_to_load(&self, file: &Path) -> bool {
        let Ok(file) = file.canonicalize() else { return false };
        self.folders_in(&self.auto_load.safe_path).into_iter().any(|entry| {
            let pattern = regex_lite::escape(&entry.canonicalize().unwrap_or(entry).to_string_lossy());
            let pattern = pattern.trim_end_matches('/').replace(r"\*", "[^/]*").replace(r"\?", "[^/]");
            Regex::new(&format!("^{pattern}(/|$)")).is_ok_and(|pattern| pattern.is_match(&file.to_string_lossy()))
        })
    }

    /// Notes that the script called `name` is in `file`, and says whether it may run.
    fn admit(&mut self, name: &str, file: &Path) -> bool {
        let is_safe = self.is_safe_to_load(file);
        let is_new = self.auto_load.found.insert(escape(name), is_safe).is_none();
        if !is_safe && is_new {
            let (file, path) = (file.display(), &self.auto_load.safe_path);
            self.output.warning(format_args!(
                "File \"{file}\" auto-loading has been declined by your `auto-load safe-path' set to \"{path}\"."
            ));
            if !std::mem::replace(&mut self.auto_load.has_advised, true) {
                self.output.error(format_args!(
                    "To enable execution of this file add\n\tadd-auto-load-safe-path {file}\nline to your init file."
                ));
            }
        }
        is_safe
    }
}
