//! What belongs to a whole session, and the commands. Those that name no inferior apply to the current one.

mod activity;
mod breakpoints;
mod checks;
mod code;
mod context;
mod control;
mod core_file;
mod endings;
mod forks;
mod frames;
mod gpus;
mod history;
mod inferiors;
mod jit;
mod lifecycle;
mod modules;
mod pop;
mod program;
mod python;
mod siginfo;
mod threads;
mod work_item;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use lanedb_expr::{Evaluator, Store};
use lanedb_machine::Address;
use lanedb_target::{Control, GpuBackend, HistoryOptions, HostBackend};

pub use activity::WaveGroup;
pub use breakpoints::ApiError;
pub use control::Wakeup;
pub use core_file::CoreSummary;
pub use history::LastWrite;
pub use inferiors::InferiorInfo;
pub use jit::{Clues, Runtime};

use self::breakpoints::Breakpoints;
use crate::breakpoint::Breakpoint;
use crate::error::{Error, Result};
use crate::ids::TargetId;
use crate::inferior::Inferiors;
use crate::inferior::process::Process;
use crate::module::LoadedModule;
use crate::notice::{Notice, Warning};
use crate::settings::Settings;

/// The back ends that a debugger can use.
pub struct Backends {
    /// Runs processes.
    pub host: Box<dyn HostBackend>,
    /// One for each kind of GPU.
    pub gpus: Vec<Box<dyn GpuBackend>>,
}

/// One user's breakpoints, settings and inferiors.
pub struct Debugger {
    /// What the user can set. A change applies from the next command on.
    pub settings: Settings,
    /// The value history and convenience variables.
    pub store: Rc<Store>,
    /// Becomes readable when the user wants a call of one of the program's functions abandoned.
    pub cancel: Option<OwnedFd>,
    /// Words the [message](Breakpoint::log) of a breakpoint that is hit inside a called function, where the
    /// front end, which is in the middle of an expression, can't be given a turn.
    pub format_log: fn(&Evaluator<'_>, &Breakpoint) -> String,
    /// The runtimes whose environment a launch sets.
    pub runtimes: &'static [Runtime],
    backends: Backends,
    inferiors: Inferiors,
    last_thread_number: Rc<Cell<u32>>,
    open_files: modules::OpenFiles,
    /// The GPUs of detached processes, which may live in this one.
    released_gpus: Vec<Box<dyn Control>>,
    breakpoints: Breakpoints,
    notices: VecDeque<Notice>,
    /// The memory that expressions have written, until a front end [takes](Debugger::take_writes) it.
    writes: RefCell<Vec<(Address, usize)>>,
    /// How many called functions the program has stopped or ended in. An evaluation during which this changes has
    /// moved its thread away from the stop that it was for.
    unfinished_calls: u64,
    history_options: HistoryOptions,
    checks_bugs: bool,
}

impl Debugger {
    /// A debugger with one inferior, which has no program.
    pub fn new(backends: Backends) -> Debugger {
        let debugger = Debugger {
            settings: Settings::default(),
            store: Rc::default(),
            cancel: None,
            format_log: |_, _| String::new(),
            runtimes: &[],
            backends,
            inferiors: Inferiors::default(),
            last_thread_number: Rc::default(),
            open_files: modules::OpenFiles::default(),
            released_gpus: Vec::new(),
            breakpoints: Breakpoints::default(),
            notices: VecDeque::new(),
            writes: RefCell::default(),
            unfinished_calls: 0,
            history_options: history::DEFAULT_OPTIONS,
            checks_bugs: false,
        };
        debugger.set_inferior_variables();
        debugger
    }

    /// The loaded modules, in the order of loading. With no process, the program alone.
    pub fn modules(&self) -> &[LoadedModule] {
        self.inferiors.current().modules()
    }

    /// The module that holds a run-time address.
    pub fn module_at(&self, address: u64) -> Option<&LoadedModule> {
        self.modules().iter().rev().find(|module| module.symbols.contains(address))
    }

    fn host_id(&self) -> TargetId {
        TargetId::host(self.current_key())
    }

    fn process(&self) -> Result<&Process> {
        self.inferiors.process().ok_or(Error::NoProcess)
    }

    fn process_mut(&mut self) -> Result<&mut Process> {
        self.inferiors.process_mut().ok_or(Error::NoProcess)
    }

    /// Tells the front end, unless the current inferior is a child that it hasn't heard of.
    fn notify(&mut self, notice: Notice) {
        if notice.ends_command() && !self.is_non_stop() {
            self.pause_others();
        }
        let is_for_breakpoints =
            matches!(&notice, Notice::Warning(warning) if !matches!(warning, Warning::UnreadableSymbols(..)));
        if self.is_listed() || is_for_breakpoints || matches!(notice, Notice::Failed(_)) {
            self.notices.push_back(notice);
        }
    }

    fn warn(&mut self, warning: Warning) {
        self.notify(Notice::Warning(warning));
    }
}
