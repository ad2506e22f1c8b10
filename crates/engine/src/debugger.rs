//! The debugger's state.

use std::cell::Cell;
use std::collections::VecDeque;
use std::os::fd::OwnedFd;

use lanedb_expr::Store;
use lanedb_target::{Control, GpuBackend, HistoryOptions, HostBackend};

use crate::breakpoints::Breakpoints;
use crate::process::{LoadedModule, Process};
use crate::program::Program;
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
    pub(crate) released_gpus: Vec<Box<dyn Control>>,
    pub(crate) breakpoints: Breakpoints,
    pub(crate) notices: VecDeque<Notice>,
    /// Whether an expression has called a function, which may have loaded code or ended the process.
    pub(crate) has_called: Cell<bool>,
    pub(crate) history_options: HistoryOptions,
    pub(crate) checks_bugs: bool,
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
