//! Opening and writing core files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanedb_expr::Value;
use lanedb_machine::{Address, LaneMask, Register};
use lanedb_target::{
    Architecture, CoreFile, FilePart, Focus, Inspect, ModuleId, SavedStop, SavedTarget, Signal, Snapshot, StopReason,
    ThreadId, ThreadInfo,
};

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::control::Delivery;
use crate::inferior::jit::Jit;
use crate::inferior::process::{Process, Targets};
use crate::notice::Warning;

/// What a core file says of how it came about.
#[derive(Clone, Debug)]
pub struct CoreSummary {
    /// The start of the process's command line, or nothing if the file doesn't say.
    pub command: String,
    /// The signal of the thread that is now selected.
    pub signal: Option<Signal>,
}

impl Debugger {
    /// Shows the process in a core file, in place of the one that is there.
    pub fn open_core(&mut self, path: &Path) -> Result<CoreSummary> {
        let (snapshot, command) = match whole_file(path).and_then(|file| self.restore_gpu(&file)) {
            Some(gpu) => {
                let host = SavedTarget { state: Box::new(NoHost), modules: Vec::new(), stop: None };
                (Snapshot { pid: 0, targets: vec![host, gpu?] }, String::new())
            }
            None => self.read_core(path)?,
        };
        let signal = self.show_snapshot(snapshot, Some(std::path::absolute(path).unwrap_or(path.into())))?;
        self.store.set("_exitcode", Value::void());
        self.store.set("_exitsignal", signal.as_ref().map_or(Value::void(), |signal| Value::int(signal.number)));
        Ok(CoreSummary { command, signal })
    }

    fn read_core(&mut self, path: &Path) -> Result<(Snapshot, String)> {
        let program = self.inferiors.current().program.as_ref().filter(|program| program.module.is_some());
        let CoreFile { pid, command, host, gpus, warnings } =
            self.backends.host.open_core(path, program.map(|program| program.path.as_path()))?;
        warnings.into_iter().for_each(|warning| self.warn(Warning::Backend(warning)));
        let mut targets = vec![host];
        for saved in &gpus {
            match self.restore_gpu(saved) {
                Some(Ok(gpu)) => targets.push(gpu),
                Some(Err(error)) => self.warn(Warning::Failed(error.into())),
                None => self.warn(Warning::UnknownSavedGpu),
            }
        }
        Ok((Snapshot { pid, targets }, command))
    }

    fn restore_gpu(&self, saved: &FilePart) -> Option<lanedb_target::Result<SavedTarget>> {
        self.backends.gpus.iter().find_map(|backend| backend.restore(saved).transpose())
    }

    /// Shows a process that can only be looked at, in place of the one that is there.
    pub fn open_snapshot(&mut self, snapshot: Snapshot) -> Result {
        self.show_snapshot(snapshot, None).map(drop)
    }

    /// Selects the lane that the snapshot was made for, and gives its signal.
    fn show_snapshot(&mut self, Snapshot { pid, targets }: Snapshot, core: Option<PathBuf>) -> Result<Option<Signal>> {
        self.let_family_go()?;
        let (targets, rest): (Vec<_>, Vec<_>) =
            targets.into_iter().map(|target| (target.state, (target.modules, target.stop))).unzip();
        if targets.is_empty() {
            return Err(Error::NoProcess);
        }
        self.adopt(Targets::Snapshot { pid, targets, core }, Vec::new(), Jit::default())?;
        let mut last = None;
        for (target, (modules, stop)) in self.process()?.target_ids().zip(rest) {
            self.on_loaded(target, modules)?;
            last = stop.map(|stop| (ThreadKey { target, id: stop.focus.thread }, stop)).or(last);
        }
        let process = self.process()?;
        let Some((thread, stop)) = last.filter(|(thread, _)| process.is_alive(*thread)) else { return Ok(None) };
        process.set_lane(thread, stop.focus.lane);
        let level = self.users_frame(thread, stop.focus.lane).map_or(0, |frame| frame.level);
        process.threads.borrow_mut().selected = Some((thread, level));
        Ok(stop.signal)
    }

    /// Writes a core file that only its owner can read. A file of that name is replaced only by a whole one.
    pub fn write_core(&mut self, path: &Path) -> Result {
        let failed = |error| lanedb_target::Error::io(format!("Cannot write {}", path.display()), error);
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(failed(std::io::Error::other("it is not a regular file")).into());
        }
        let process = self.process_mut()?;
        process.host()?;
        let folder = std::path::absolute(path).map_err(failed)?.with_file_name("");
        // The name of the temporary file would only confuse.
        let file = tempfile::NamedTempFile::new_in(folder).map_err(|error| failed(error.kind().into()))?;
        process.target_ids().try_for_each(|target| process.pause_briefly(target))?;
        let written = process.write_core(file.as_file());
        process.apply_scopes()?;
        written?.into_iter().for_each(|warning| self.warn(Warning::Backend(warning)));
        Ok(file.persist(path).map(drop).map_err(|error| failed(error.error))?)
    }
}

fn whole_file(path: &Path) -> Option<FilePart> {
    let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    Some(FilePart { file: std::fs::File::open(path).ok()?.into(), range: 0..size })
}

/// The host in a core file that a GPU's driver wrote, which has nothing of it.
struct NoHost;

impl Inspect for NoHost {
    fn threads(&self) -> Vec<ThreadId> {
        Vec::new()
    }

    fn thread_info(&self, _: ThreadId) -> lanedb_target::Result<ThreadInfo> {
        Err(lanedb_target::Error::NoThread)
    }

    fn architecture(&self, _: ThreadId) -> lanedb_target::Result<Arc<dyn Architecture>> {
        Err(lanedb_target::Error::NoThread)
    }

    fn module_architecture(&self, _: ModuleId) -> lanedb_target::Result<Arc<dyn Architecture>> {
        Err(lanedb_target::Error::NoThread)
    }

    fn active_lanes(&self, _: ThreadId) -> lanedb_target::Result<LaneMask> {
        Err(lanedb_target::Error::NoThread)
    }

    fn read_memory(&self, _: Option<Focus>, address: Address, _: &mut [u8]) -> lanedb_target::Result<()> {
        Err(lanedb_target::Error::Memory(address))
    }

    fn read_register(&self, _: Focus, _: Register) -> lanedb_target::Result<Vec<u8>> {
        Err(lanedb_target::Error::NoThread)
    }
}

impl Process {
    fn write_core(&self, file: &std::fs::File) -> Result<Vec<String>> {
        let stop = self.stop_to_save();
        let stop_in = |target| stop.as_ref().filter(|(thread, _)| thread.target == target).map(|(_, stop)| stop);
        let gpus: Vec<_> = self.target_ids().filter_map(|id| Some((self.target(id).gpu()?, stop_in(id)))).collect();
        Ok(self.host()?.write_core(file, self.target_ids().next().and_then(stop_in), &gpus)?)
    }

    /// The thread that has stopped with a signal, or is about to, or else the selected one.
    fn stop_to_save(&self) -> Option<(ThreadKey, SavedStop)> {
        let control = &self.control;
        let is_pending =
            |(thread, _): &(ThreadKey, _)| matches!(control.held.get(thread), Some(Some(Delivery::Received(_))));
        let mut queued = control.queue.iter().filter_map(|stop| match &stop.reason {
            StopReason::Signal(signal) => Some((stop.thread, signal.clone())),
            _ => None,
        });
        let (thread, signal) = match control.last_signal.clone().filter(is_pending).or_else(|| queued.next()) {
            Some((thread, signal)) => (thread, Some(signal)),
            None => (self.threads.borrow().selected?.0, None),
        };
        let selected = self.lane_of(thread);
        let blamed =
            signal.as_ref().filter(|signal| !signal.lanes.contains(selected)).and_then(|signal| signal.lanes.first());
        Some((thread, SavedStop { focus: thread.focus(blamed.unwrap_or(selected)), signal }))
    }
}
