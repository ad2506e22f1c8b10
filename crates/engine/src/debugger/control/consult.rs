//! Giving scripts their say on a breakpoint's hits, before those are counted.

use lanedb_machine::LaneMask;

use crate::debugger::Debugger;
use crate::error::Result;
use crate::inferior::control::{QueuedStop, Stage};
use crate::notice::Notice;

impl Debugger {
    /// Inside a called function no script can be given a turn, so the hit counts.
    pub(super) fn needs_consulting(&self, stop: &QueuedStop) -> bool {
        !matches!(stop.stage, Stage::Consulted { .. })
            && stop.hits.iter().any(|hit| hit.breakpoint.consults_script)
            && self.process().is_ok_and(|process| process.control.calls.is_empty())
    }

    pub(super) fn consult(&mut self, stop: QueuedStop) -> Result {
        self.list_current()?;
        let hits = stop.hits.iter().filter(|hit| hit.breakpoint.consults_script).cloned().collect();
        let process = self.process_mut()?;
        let thread = process.number_of(stop.thread).ok_or(lanedb_target::Error::NoThread)?;
        process.control.logging = Some(stop.thread);
        let stage = Stage::Consulted { moved: stop.has_moved() };
        process.control.queue.push_front(QueuedStop { urgent: true, stage, ..stop });
        self.notify(Notice::Consulted { thread, hits });
        Ok(())
    }

    /// Answers a [`Notice::Consulted`]: the hit of the breakpoint with this number counts only in these lanes.
    pub fn narrow_hit(&mut self, number: u32, lanes: LaneMask) {
        let Ok(process) = self.process_mut() else { return };
        let asking = process.control.logging;
        for stop in process.control.queue.iter_mut().filter(|stop| Some(stop.thread) == asking) {
            stop.hits.iter_mut().filter(|hit| hit.breakpoint.number == number).for_each(|hit| hit.lanes = lanes);
            stop.hits.retain(|hit| !hit.lanes.is_empty());
        }
    }
}
