//! Starting, and attaching to a process.

use std::os::fd::OwnedFd;

use lanedb_target::{Control, GpuBackend, Launch, ModuleKind};

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::control::Heed;
use crate::inferior::jit::Jit;
use crate::inferior::process::{Process, Targets};
use crate::inferior::program::Program;
use crate::inferior::threads::Threads;
use crate::module::LoadedModule;
use crate::notice::{Notice, Warning};

impl Debugger {
    /// Starts the program, and leaves it stopped before its first instruction. A process that is there is killed.
    ///
    /// `streams` are its standard input, output and error, if it isn't to share the debugger's.
    pub fn launch(&mut self, streams: Option<[OwnedFd; 3]>) -> Result {
        self.program().ok_or(Error::NoProgram)?;
        if self.inferiors.relatives().next().is_some() {
            self.kill()?;
        }
        // A watched child is started by starting its family.
        let program = self.program().ok_or(Error::NoProgram)?.to_owned();
        let mut launch = Launch {
            program,
            arguments: self.settings.arguments.clone().into(),
            environment: self.settings.environment.clone(),
            directory: self.settings.directory.clone(),
            streams,
            randomize: !self.settings.disable_randomization,
        };
        let jit = self.prepare_runtimes(&mut launch);
        let mut gpus = Vec::new();
        for backend in &self.backends.gpus {
            match backend.prepare(&mut launch) {
                Ok(target) => gpus.push(target),
                Err(error) => self.notices.push_back(Notice::Warning(Warning::Failed(error.into()))),
            }
        }
        let host = self.backends.host.launch(launch)?;
        self.breakpoints.reset_hit_counts();
        self.adopt(Targets::Live { host, gpus, attached: false }, Vec::new(), jit)
    }

    /// Takes control of a running process and of the GPUs that it is using, and leaves them stopped.
    pub fn attach(&mut self, pid: u32) -> Result {
        let first = self.gpus_for(|backend| backend.attach_first(pid));
        let host = self.backends.host.attach(pid)?;
        if self.inferiors.process().is_some() {
            self.kill()?;
        }
        let mut gpus = self.gpus_for(|backend| backend.attach(host.pid()));
        gpus.extend(first);
        self.adopt(Targets::Live { host, gpus, attached: true }, Vec::new(), Jit::default())?;
        self.take_program_from_process();
        self.process().map(|process| drop(process.live_threads()))
    }

    /// The target that each kind of GPU has for a process. One that fails is left out, with a warning.
    pub(super) fn gpus_for(
        &mut self,
        target: impl Fn(&dyn GpuBackend) -> lanedb_target::Result<Option<Box<dyn Control>>>,
    ) -> Vec<Box<dyn Control>> {
        let outcomes: Vec<_> = self.backends.gpus.iter().map(|backend| target(&**backend)).collect();
        let usable =
            |outcome: Result<_, _>| outcome.map_err(|error| self.warn(Warning::Failed(Error::Target(error)))).ok()?;
        outcomes.into_iter().filter_map(usable).collect()
    }

    /// Makes the file that the current process is running the inferior's program.
    pub(super) fn take_program_from_process(&mut self) {
        let Some(executable) = self.modules().iter().find(|module| module.kind == ModuleKind::Executable) else {
            return;
        };
        let program = self.inferiors.current().program.as_ref();
        if !program.is_some_and(|program| program.module.is_none() || program.is_current_at(executable.name.as_ref())) {
            self.inferiors.current_mut().program = Some(Program::of(executable));
        }
    }

    /// Gives the current inferior a process that is stopped, and that has these `modules` already.
    pub(super) fn adopt(&mut self, targets: Targets, modules: Vec<LoadedModule>, jit: Jit) -> Result {
        if self.inferiors.processes().next().is_none() {
            self.last_thread_number.set(0);
            self.open_files.clear();
        }
        let id = self.inferiors.current().id;
        let threads = id.map_or_else(Threads::default, |id| Threads::of_listed(id, &self.last_thread_number));
        let mut process = Process::new(self.current_key(), targets, threads, self.settings.non_stop);
        (process.modules, process.jit) = (modules, jit);
        process.control.heed = if id.is_some() { Heed::All } else { Heed::None };
        let threads = process.live_threads();
        // Waves stay still by their target's scope alone, which is all that they need outside non-stop mode.
        let must_hold = |thread: &&ThreadKey| process.is_live() && (thread.is_host() || self.settings.non_stop);
        for thread in threads.iter().filter(must_hold).copied().collect::<Vec<_>>() {
            process.hold(thread)?;
        }
        process.threads.get_mut().selected = threads.first().map(|&thread| (thread, 0));
        if let Ok(history) = process.history() {
            history.configure(self.history_options);
        }
        self.inferiors.current_mut().process = Some(process);
        self.rebind_breakpoints();
        self.collect_all_events();
        self.request_launches();
        self.arm_watchpoints();
        Ok(())
    }

    /// The process id, if there is a process, live or in a core file.
    pub fn pid(&self) -> Option<u32> {
        self.inferiors.process().map(Process::pid)
    }

    /// Whether there is a process that can run.
    pub fn is_live(&self) -> bool {
        self.inferiors.process().is_some_and(Process::is_live)
    }

    /// Whether the process was attached to rather than started.
    pub fn is_attached(&self) -> bool {
        self.inferiors.process().is_some_and(Process::is_attached)
    }
}
