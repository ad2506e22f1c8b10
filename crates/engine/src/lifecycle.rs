//! Starting, attaching to and ending a process.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use lanedb_expr::Value;
use lanedb_target::{ExitStatus, Launch, ModuleKind, ThreadId};

use crate::process::{Process, TargetId, ThreadKey};
use crate::program::Program;
use crate::{Debugger, Error, Notice, Result};

impl Debugger {
    /// Starts the program, and leaves it stopped before its first instruction. A process that is there is killed.
    ///
    /// `streams` are its standard input, output and error, if it isn't to share the debugger's.
    pub fn launch(&mut self, streams: Option<[OwnedFd; 3]>) -> Result {
        let program = self.program().ok_or(Error::NoProgram)?.to_owned();
        if self.process.is_some() {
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
                Err(error) => self.notices.push_back(Notice::Warning(error.to_string())),
            }
        }
        let host = self.backends.host.launch(launch)?;
        self.breakpoints.reset_hit_counts();
        let mut process = Process::new(host, gpus, false, self.settings.non_stop);
        process.jit = jit;
        self.adopt(process)
    }

    /// Takes control of a running process's host threads, and leaves them stopped.
    pub fn attach(&mut self, pid: u32) -> Result {
        let host = self.backends.host.attach(pid)?;
        if self.process.is_some() {
            self.kill()?;
        }
        self.adopt(Process::new(host, Vec::new(), true, self.settings.non_stop))?;
        if self.program.is_none() {
            let executable = self.modules().iter().find(|module| module.kind == ModuleKind::Executable);
            self.program = executable.and_then(|module| Program::open(module.name.as_ref(), &self.settings).ok());
        }
        Ok(())
    }

    fn adopt(&mut self, mut process: Process) -> Result {
        let threads = process.live_threads();
        for &thread in &threads {
            process.hold(thread)?;
        }
        process.threads.get_mut().selected = threads.first().map(|&thread| (thread, 0));
        if let Ok(history) = process.history() {
            history.configure(self.history_options);
        }
        self.process = Some(process);
        self.rebind_breakpoints();
        self.collect_all_events();
        self.arm_watchpoints();
        Ok(())
    }

    /// The process id, if there is a process.
    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(|process| process.host.pid())
    }

    /// Whether the process was attached to rather than started.
    pub fn is_attached(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.attached)
    }

    /// Ends the process.
    pub fn kill(&mut self) -> Result {
        let killed = self.process_mut()?.host.kill();
        self.forget_process();
        Ok(killed?)
    }

    /// Lets the process run on by itself, with no breakpoint left in it.
    pub fn detach(&mut self) -> Result {
        self.pause()?;
        self.collect_all_events();
        self.disarm_watchpoints();
        let process = self.process.as_mut().ok_or(Error::NoProcess)?;
        process.remove_sites();
        process.release_for_good(&self.settings.signals)?;
        process.host.detach()?;
        let mut gpus = process.take_gpus();
        gpus.iter_mut().for_each(|gpu| gpu.host_detached());
        self.released_gpus.extend(gpus);
        self.forget_process();
        Ok(())
    }

    /// Kills a process that was started here, and detaches from one that wasn't.
    pub fn let_process_go(&mut self) -> Result {
        match &self.process {
            None => Ok(()),
            Some(process) if process.attached => self.detach(),
            Some(_) => self.kill(),
        }
    }

    fn forget_process(&mut self) {
        self.process = None;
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
        let pid = self.process()?.host.pid();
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
        let process = self.process_mut()?;
        let survivor = ThreadKey { target: TargetId::HOST, id };
        process.modules.retain(|module| module.target != TargetId::HOST);
        process.unread.clear();
        process.sites.forget(|target, _| target == TargetId::HOST);
        process.control.keep_only_host_thread(survivor);
        process.threads.get_mut().selected = Some((survivor, 0));
        let pid = process.host.pid();
        self.expire_watchpoints();
        self.rebind_breakpoints();
        self.notify(Notice::Exec { pid, path });
        Ok(())
    }
}
