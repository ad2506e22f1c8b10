//! What belongs to a whole session, and the commands. Those that name no inferior apply to the current one.

mod activity;
mod breakpoints;
mod checks;
mod code;
mod context;
mod control;
mod frames;
mod gpus;
mod history;
mod jit;
mod lifecycle;
mod modules;
mod pop;
mod program;
mod siginfo;
mod threads;
mod work_item;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use lanedb_expr::{Evaluator, Store};
use lanedb_machine::Address;
use lanedb_target::{Control, GpuBackend, HistoryOptions, HostBackend};

pub use activity::WaveGroup;
pub use breakpoints::ApiError;
pub use control::Wakeup;
pub use history::LastWrite;

use self::breakpoints::Breakpoints;
use crate::breakpoint::Breakpoint;
use crate::error::{Error, Result};
use crate::ids::{InferiorId, TargetId};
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
    backends: Backends,
    inferiors: Inferiors,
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
        Debugger {
            settings: Settings::default(),
            store: Rc::default(),
            cancel: None,
            format_log: |_, _| String::new(),
            backends,
            inferiors: Inferiors::default(),
            released_gpus: Vec::new(),
            breakpoints: Breakpoints::default(),
            notices: VecDeque::new(),
            writes: RefCell::default(),
            unfinished_calls: 0,
            history_options: history::DEFAULT_OPTIONS,
            checks_bugs: false,
        }
    }

    /// Adds an inferior that has no program.
    pub fn add_inferior(&mut self) -> InferiorId {
        self.inferiors.add()
    }

    /// The inferior that commands apply to. A stop makes its own inferior the current one.
    pub fn current_inferior(&self) -> InferiorId {
        self.inferiors.current().id
    }

    /// Chooses the inferior that commands apply to.
    pub fn select_inferior(&mut self, id: InferiorId) -> Result {
        self.inferiors.select(id).then_some(()).ok_or(Error::NoInferior(id))
    }

    /// Every inferior, by number.
    pub fn inferior_ids(&self) -> Vec<InferiorId> {
        self.inferiors.iter().map(|inferior| inferior.id).collect()
    }

    /// Runs `work` while another inferior is the current one.
    fn in_inferior<T>(&mut self, id: InferiorId, work: impl FnOnce(&mut Debugger) -> T) -> T {
        let current = self.current_inferior();
        self.inferiors.select(id);
        let outcome = work(self);
        self.inferiors.select(current);
        outcome
    }

    fn in_each_inferior(&mut self, mut work: impl FnMut(&mut Debugger)) {
        self.inferior_ids().into_iter().for_each(|id| self.in_inferior(id, &mut work));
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
        TargetId::host(self.current_inferior())
    }

    fn process(&self) -> Result<&Process> {
        self.inferiors.process().ok_or(Error::NoProcess)
    }

    fn process_mut(&mut self) -> Result<&mut Process> {
        self.inferiors.process_mut().ok_or(Error::NoProcess)
    }

    fn notify(&mut self, notice: Notice) {
        self.notices.push_back(notice);
    }

    fn warn(&mut self, warning: Warning) {
        self.notify(Notice::Warning(warning));
    }
}
