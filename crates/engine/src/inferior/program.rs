//! The program that is to be run: its file, and the symbols in that.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use lanedb_symbols::{Module, ObjectFile, OpenError};
use lanedb_target::{ModuleId, ModuleKind};
use nix::errno::Errno;

use crate::error::{Error, Result};
use crate::ids::{InferiorKey, TargetId};
use crate::module::LoadedModule;
use crate::settings::Settings;

/// The file that `run` starts.
pub(crate) struct Program {
    pub path: PathBuf,
    /// Its symbols, at their file addresses. A script has none.
    pub module: Option<LoadedModule>,
    pub modified: Option<SystemTime>,
}

impl Program {
    pub fn open(name: &Path, inferior: InferiorKey, settings: &Settings) -> Result<Program> {
        let refuse = |error| Error::Open(name.to_owned(), error);
        let absence = if name.is_dir() { Errno::EISDIR } else { Errno::ENOENT };
        let path = find_program(name).ok_or_else(|| refuse(OpenError::Io(absence.into())))?;
        let module = match ObjectFile::open_with(&path, &settings.debug_search) {
            Ok(object) => Some(LoadedModule {
                name: path.display().to_string(),
                kind: ModuleKind::Executable,
                symbols: Module::new(object, 0),
                target: TargetId::host(inferior),
                id: ModuleId(0),
            }),
            Err(OpenError::NotElf) if is_script(&path) => None,
            Err(error) => return Err(refuse(error)),
        };
        Ok(Program { modified: modified(&path), path, module })
    }

    /// The program that a process is running.
    pub fn of(executable: &LoadedModule) -> Program {
        let (path, symbols) = (PathBuf::from(&executable.name), Module::new(executable.symbols.object.clone(), 0));
        let module = Some(LoadedModule { symbols, id: ModuleId(0), ..executable.clone() });
        Program { modified: modified(&path), path, module }
    }

    /// The same program, for another inferior.
    pub fn copy_for(&self, inferior: InferiorKey) -> Program {
        let module = self.module.clone().map(|module| LoadedModule { target: TargetId::host(inferior), ..module });
        Program { path: self.path.clone(), module, modified: self.modified }
    }

    /// Whether it has been rebuilt since it was read.
    pub fn has_changed(&self) -> bool {
        modified(&self.path) != self.modified
    }

    /// Whether `path` is this very file, unchanged since it was read.
    pub fn is_current_at(&self, path: &Path) -> bool {
        modified(path) == self.modified && path.canonicalize().ok() == self.path.canonicalize().ok()
    }
}

/// A name with no slash is looked for in the working directory, then along `PATH`.
fn find_program(name: &Path) -> Option<PathBuf> {
    let search = std::env::var_os("PATH").filter(|_| name.components().count() == 1).unwrap_or_default();
    let elsewhere = std::env::split_paths(&search).map(|folder| folder.join(name));
    let found = [name.to_owned()].into_iter().chain(elsewhere).find(|path| path.is_file())?;
    std::path::absolute(found).ok()
}

fn is_script(path: &Path) -> bool {
    use std::io::Read;
    let mut start = [0; 2];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
