//! Opening and writing core files.

use std::path::{Path, PathBuf};

use lanedb_expr::Value;
use lanedb_target::{CoreFile, SavedStop, Signal, Snapshot, StopReason};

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
    /// The start of the process's command line.
    pub command: String,
    /// The signal of the thread that is now selected.
    pub signal: Option<Signal>,
}

impl Debugger {
    /// Shows the process in a core file, in place of the one that is there.
    pub fn open_core(&mut self, path: &Path) -> Result<CoreSummary> {
        let program = self.inferiors.current().program.as_ref().filter(|program| program.module.is_some());
        let CoreFile { pid, command, host, gpus, warnings } =
            self.backends.host.open_core(path, program.map(|program| program.path.as_path()))?;
        warnings.into_iter().for_each(|warning| self.warn(Warning::Backend(warning)));
        let mut targets = vec![host];
        for saved in &gpus {
            match self.backends.gpus.iter().find_map(|backend| backend.restore(saved).transpose()) {
                Some(Ok(gpu)) => targets.push(gpu),
                Some(Err(error)) => self.warn(Warning::Failed(error.into())),
                None => self.warn(Warning::UnknownSavedGpu),
            }
        }
        let signal =
            self.show_snapshot(Snapshot { pid, targets }, Some(std::path::absolute(path).unwrap_or(path.into())))?;
        self.store.set("_exitcode", Value::void());
        self.store.set("_exitsignal", signal.as_ref().map_or(Value::void(), |signal| Value::int(signal.number)));
        Ok(CoreSummary { command, signal })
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
