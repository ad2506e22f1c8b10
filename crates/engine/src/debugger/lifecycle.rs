//! Starting, attaching to and ending a process.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use lanedb_expr::Value;
use lanedb_target::{ExitStatus, Launch, ModuleKind, Snapshot, ThreadId};

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::jit::Jit;
use crate::inferior::process::{Process, Targets};
use crate::inferior::program::Program;
use crate::notice::{Notice, Warning};

impl Debugger {
    /// Starts the program, and leaves it stopped before its first instruction. A process that is there is killed.
    ///
    /// `streams` are its standard input, output and error, if it isn't to share the debugger's.
    pub fn launch(&mut self, streams: Option<[OwnedFd; 3]>) -> Result {
        let program = self.program().ok_or(Error::NoProgram)?.to_owned();
        if self.inferiors.process().is_some() {
            self.kill()?;
        }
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
        self.adopt(Targets::Live { host, gpus, attached: false }, jit)
    }

    /// Takes control of a running process's host threads, and leaves them stopped.
    pub fn attach(&mut self, pid: u32) -> Result {
        let host = self.backends.host.attach(pid)?;
        if self.inferiors.process().is_some() {
            self.kill()?;
        }
        self.adopt(Targets::Live { host, gpus: Vec::new(), attached: true }, Jit::default())?;
        if self.inferiors.current().program.is_none() {
            let executable = self.modules().iter().find(|module| module.kind == ModuleKind::Executable);
            self.inferiors.current_mut().program = executable
                .and_then(|module| Program::open(module.name.as_ref(), self.current_inferior(), &self.settings).ok());
        }
        Ok(())
    }

    /// Shows a process that can only be looked at, in place of the one that is there. Its first thread is selected.
    pub fn open_snapshot(&mut self, Snapshot { pid, targets }: Snapshot) -> Result {
        self.let_process_go()?;
        let (targets, modules): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
        if targets.is_empty() {
            return Err(Error::NoProcess);
        }
        self.adopt(Targets::Snapshot { pid, targets }, Jit::default())?;
        self.process()?.target_ids().zip(modules).try_for_each(|(target, modules)| self.on_loaded(target, modules))
    }

    fn adopt(&mut self, targets: Targets, jit: Jit) -> Result {
        let mut process = Process::new(self.current_inferior(), targets, self.settings.non_stop);
        process.jit = jit;
        let threads = process.live_threads();
        if process.is_live() {
            threads.iter().try_for_each(|&thread| process.hold(thread))?;
        }
        process.threads.get_mut().selected = threads.first().map(|&thread| (thread, 0));
        if let Ok(history) = process.history() {
            history.configure(self.history_options);
        }
        self.inferiors.current_mut().process = Some(process);
        self.rebind_breakpoints();
        self.collect_all_events();
        self.arm_watchpoints();
        Ok(())
    }

    /// The process id, if there is a process.
    pub fn pid(&self) -> Option<u32> {
        self.inferiors.process().map(Process::pid)
    }

    /// Whether the process was attached to rather than started.
    pub fn is_attached(&self) -> bool {
        self.inferiors.process().is_some_and(|process| matches!(process.targets, Targets::Live { attached: true, .. }))
    }

    /// Ends the process, or closes a snapshot.
    pub fn kill(&mut self) -> Result {
        let killed = self.process_mut()?.host_mut().map_or(Ok(()), |host| host.kill());
        self.forget_process();
        Ok(killed?)
    }

    /// Lets the process run on by itself, with no breakpoint left in it.
    pub fn detach(&mut self) -> Result {
        self.pause()?;
        self.collect_all_events();
        self.disarm_watchpoints();
        self.abandon_calls()?;
        let process = self.inferiors.process_mut().ok_or(Error::NoProcess)?;
        process.remove_sites();
        process.release_for_detach(&self.settings.signals)?;
        if let Targets::Live { host, gpus, .. } = &mut process.targets {
            host.detach()?;
            gpus.iter_mut().for_each(|gpu| gpu.host_detached());
            self.released_gpus.append(gpus);
        }
        self.forget_process();
        Ok(())
    }

    /// Kills a process that was started here, and detaches from one that wasn't.
    pub fn let_process_go(&mut self) -> Result {
        match self.inferiors.process() {
            None => Ok(()),
            Some(_) if self.is_attached() => self.detach(),
            Some(_) => self.kill(),
        }
    }

    fn forget_process(&mut self) {
        self.inferiors.current_mut().process = None;
        self.notices.retain(|notice| {
            !matches!(
                notice,
                Notice::Stopped(_) | Notice::Logged { .. } | Notice::StepAbandoned | Notice::NothingRunning
            )
        });
        self.expire_watchpoints();
        self.rebind_breakpoints();
    }

    pub(crate) fn on_exit(&mut self, status: ExitStatus) -> Result {
        let pid = self.process()?.pid();
        let (code, signal) = match status {
            ExitStatus::Code(code) => (Value::int(code), Value::void()),
            ExitStatus::Signal(signal) => (Value::void(), Value::int(signal)),
        };
        self.store.set("_exitcode", code);
        self.store.set("_exitsignal", signal);
        self.explain_unbound_breakpoints();
        self.forget_process();
        self.notify(Notice::Exited { pid, status });
        Ok(())
    }

    pub(crate) fn on_exec(&mut self, id: ThreadId, path: PathBuf) -> Result {
        let survivor = ThreadKey { target: self.host_id(), id };
        let process = self.process_mut()?;
        process.modules.retain(|module| !module.target.is_host());
        process.unread.clear();
        process.sites.forget(|target, _| target.is_host());
        process.control.keep_only_host_thread(survivor);
        process.threads.get_mut().selected = Some((survivor, 0));
        let pid = process.pid();
        self.expire_watchpoints();
        self.rebind_breakpoints();
        self.notify(Notice::Exec { pid, path });
        Ok(())
    }
}
