//! Catching forks, new programs, libraries, system calls and signals.

use lanedb_machine::LaneMask;
use lanedb_target::{ModuleKind, StopReason};

use crate::breakpoint::{Breakpoint, Catch, Hit, HitDetail, Incident};
use crate::debugger::Debugger;
use crate::error::Result;
use crate::ids::ThreadKey;
use crate::inferior::control::{QueuedStop, Stage};
use crate::module::LoadedModule;
use crate::notice::Warning;
use crate::settings::signal_bit;

impl Debugger {
    /// Every system call's number and name.
    pub fn system_calls(&self) -> Vec<(u32, &'static str)> {
        self.backends.host.system_calls()
    }

    /// The catchpoints that apply to the current inferior. A child that the user hasn't heard of has none.
    fn catches(&self) -> impl Iterator<Item = (&Breakpoint, &Catch)> {
        let applies = |breakpoint: &&Breakpoint| breakpoint.enabled && breakpoint.applies_to(self.current_key());
        let own = self.all_breakpoints().filter(applies).filter(|_| self.is_listed());
        own.filter_map(|breakpoint| Some((breakpoint, breakpoint.kind.spec()?.as_catch()?)))
    }

    /// Has the host report what there are catchpoints for.
    pub(super) fn sync_catches(&mut self) {
        let calls = self.catches().any(|(_, catch)| matches!(catch, Catch::SystemCalls(_)));
        let signals =
            self.catches().flat_map(|(_, catch)| if let Catch::Signals(all) = catch { &all[..] } else { &[] });
        let signals = signals.fold(0, |mask, &number| mask | signal_bit(number));
        let Some(process) = self.inferiors.process_mut() else { return };
        process.control.caught_signals = signals;
        if let Ok(Err(error)) = process.host_mut().map(|host| host.trace_system_calls(calls)) {
            self.warn(Warning::Failed(error.into()));
        }
    }

    /// The hits of the catchpoints for what a thread has done. Nothing is counted yet.
    pub(crate) fn incident_hits(
        &mut self,
        thread: ThreadKey,
        lanes: LaneMask,
        incident: &Incident,
    ) -> Result<Vec<Hit>> {
        let covering = self.catches().filter(|(_, catch)| catch.covers(incident));
        let hit = |(breakpoint, _)| (Hit::new(breakpoint, lanes, HitDetail::Caught(incident.clone())), None);
        let candidates: Vec<_> = covering.map(hit).collect();
        if !candidates.is_empty() {
            self.process()?.invalidate();
        }
        self.test_conditions(thread, candidates)
    }

    /// Queues a stop for a host thread that waits at an incident, if that is caught, and says whether it is.
    pub(crate) fn catch(&mut self, thread: ThreadKey, incident: &Incident) -> Result<bool> {
        let hits = self.incident_hits(thread, LaneMask::only(0), incident)?;
        if hits.is_empty() {
            return Ok(false);
        }
        let process = self.process_mut()?;
        process.host_mut()?.hold(thread.id)?;
        let (pc, reason, stage) = (process.pc(thread)?, StopReason::Breakpoint, Stage::Caught);
        process.control.queue.push_back(QueuedStop {
            thread,
            pc,
            reason,
            hits,
            stage,
            interrupted: false,
            urgent: true,
        });
        Ok(true)
    }

    /// Catches the libraries among `modules`, which have just come or gone. Those that a program starts with count
    /// only once it is running.
    pub(crate) fn catch_libraries(
        &mut self,
        modules: &[LoadedModule],
        incident: fn(Vec<String>) -> Incident,
    ) -> Result {
        let process = self.process()?;
        if !process.control.running || modules.iter().any(|module| module.kind != ModuleKind::Library) {
            return Ok(());
        }
        let Some(id) = process.host()?.waiting_thread() else { return Ok(()) };
        let names = modules.iter().map(|module| module.name.clone()).collect();
        self.catch(ThreadKey { target: self.host_id(), id }, &incident(names)).map(drop)
    }
}
