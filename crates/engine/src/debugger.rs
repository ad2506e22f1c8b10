//! The debugger's state, and the program that it is given.

use std::cell::Cell;
use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use lanedb_expr::Store;
use lanedb_symbols::{Module, ObjectFile, OpenError};
use lanedb_target::{GpuBackend, HistoryOptions, HostBackend, ModuleId, ModuleKind, Target};

use crate::breakpoints::Breakpoints;
use crate::process::{LoadedModule, Process, TargetId};
use crate::{Error, Notice, Result, Settings};

/// The back ends that a debugger can use.
pub struct Backends {
    /// Runs processes.
    pub host: Box<dyn HostBackend>,
    /// One for each kind of GPU.
    pub gpus: Vec<Box<dyn GpuBackend>>,
}

/// One program under one user's control.
pub struct Debugger {
    /// What the user can set. A change applies from the next command on.
    pub settings: Settings,
    /// The value history and convenience variables.
    pub store: Store,
    /// Becomes readable when the user wants a call of one of the program's functions abandoned.
    pub cancel: Option<OwnedFd>,
    pub(crate) backends: Backends,
    pub(crate) program: Option<Program>,
    pub(crate) process: Option<Process>,
    /// The GPUs of detached processes, which may live in this one.
    pub(crate) released_gpus: Vec<Box<dyn Target>>,
    pub(crate) breakpoints: Breakpoints,
    pub(crate) notices: VecDeque<Notice>,
    /// Whether an expression has called a function, which may have loaded code or ended the process.
    pub(crate) has_called: Cell<bool>,
    pub(crate) history_options: HistoryOptions,
    pub(crate) checks_bugs: bool,
}

/// The file that `run` starts.
pub(crate) struct Program {
    pub path: PathBuf,
    /// Its symbols, at their file addresses. A script has none.
    pub module: Option<LoadedModule>,
    modified: Option<SystemTime>,
}

impl Program {
    pub fn open(name: &Path, settings: &Settings) -> Result<Program> {
        let refuse = |reason: String| Error::Open { path: name.to_owned(), reason };
        let absence = if name.is_dir() { "Is a directory" } else { "No such file or directory" };
        let path = find_program(name).ok_or_else(|| refuse(absence.into()))?;
        let module = match ObjectFile::open_with(&path, &settings.debug_folders) {
            Ok(object) => Some(LoadedModule {
                name: path.display().to_string(),
                kind: ModuleKind::Executable,
                symbols: Module::new(object, 0),
                target: TargetId::HOST,
                id: ModuleId(0),
            }),
            Err(OpenError::NotElf) if is_script(&path) => None,
            Err(OpenError::NotElf) => {
                return Err(refuse("not in executable format: file format not recognized".into()));
            }
            Err(error) => return Err(refuse(error.to_string())),
        };
        Ok(Program { modified: modified(&path), path, module })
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

impl Debugger {
    /// A debugger with no program.
    pub fn new(backends: Backends) -> Debugger {
        Debugger {
            settings: Settings::default(),
            store: Store::default(),
            cancel: None,
            backends,
            program: None,
            process: None,
            released_gpus: Vec::new(),
            breakpoints: Breakpoints::default(),
            notices: VecDeque::new(),
            checks_bugs: false,
            has_called: Cell::new(false),
            history_options: crate::history::DEFAULT_OPTIONS,
        }
    }

    /// Chooses the program for the next run, or none.
    pub fn set_program(&mut self, name: Option<&Path>) -> Result {
        self.program = name.map(|name| Program::open(name, &self.settings)).transpose()?;
        if self.process.is_none() {
            self.rebind_breakpoints();
        }
        Ok(())
    }

    /// The program's absolute path.
    pub fn program(&self) -> Option<&Path> {
        self.program.as_ref().map(|program| program.path.as_path())
    }

    /// When the program was built.
    pub fn program_modified(&self) -> Option<SystemTime> {
        self.program.as_ref()?.modified
    }

    /// Reads the program again if it has been rebuilt, and says whether it had been.
    pub fn reload_program(&mut self) -> Result<bool> {
        let Some(program) = self.program.as_ref().filter(|program| modified(&program.path) != program.modified) else {
            return Ok(false);
        };
        self.set_program(Some(&program.path.clone())).map(|()| true)
    }

    /// The loaded modules, in the order of loading. With no process, the program alone.
    pub fn modules(&self) -> &[LoadedModule] {
        match (&self.process, &self.program) {
            (Some(process), _) => &process.modules,
            (None, Some(program)) => program.module.as_slice(),
            (None, None) => &[],
        }
    }

    /// The module that holds a run-time address.
    pub fn module_at(&self, address: u64) -> Option<&LoadedModule> {
        self.modules().iter().rev().find(|module| module.symbols.contains(address))
    }

    pub(crate) fn process(&self) -> Result<&Process> {
        self.process.as_ref().ok_or(Error::NoProcess)
    }

    pub(crate) fn process_mut(&mut self) -> Result<&mut Process> {
        self.process.as_mut().ok_or(Error::NoProcess)
    }

    pub(crate) fn notify(&mut self, notice: Notice) {
        self.notices.push_back(notice);
    }
}
