//! Moving threads whose hits are still queued, so that a step can go on.

use lanedb_target::{Motion, Resume};

use crate::debugger::Debugger;
use crate::error::Result;
use crate::ids::ThreadKey;
use crate::inferior::control::{QueuedStop, Stage};
use crate::notice::Notice;

impl Debugger {
    /// Brings the held `siblings` of a stepping thread to the barrier that it waits at, and no further. Their hits stay
    /// in the queue.
    pub(super) fn bring_to_barrier(&mut self, waiting: ThreadKey, siblings: impl Iterator<Item = ThreadKey>) -> Result {
        let control = &self.process()?.control;
        if !control.is_awaited(waiting) || control.bound_for_barrier.contains(&waiting) {
            return Ok(());
        }
        for sibling in siblings {
            if self.process()?.control.bound_for_barrier.contains(&sibling) {
                continue;
            }
            let mut stops = self.process_mut()?.control.take_stops(sibling, |_| true);
            if stops.iter().any(QueuedStop::is_signal) {
                // It will never reach the barrier, so its fault must not wait for the step.
                let urgent = stops.into_iter().map(|stop| QueuedStop { urgent: true, ..stop });
                self.process_mut()?.control.queue.extend(urgent);
                continue;
            }
            for stop in &mut stops {
                self.test_breakpoints(stop)?;
                stop.stage = Stage::Moved;
            }
            stops.retain(|stop| !stop.hits.is_empty() || stop.interrupted);
            let process = self.process_mut()?;
            if stops.is_empty() && !process.control.held.contains_key(&sibling) {
                process.keep_going(sibling, None)?;
                continue;
            }
            // It may end on the way, and its hits are then announced by its number.
            process.number_of(sibling);
            process.control.queue.extend(stops);
            process.control.bound_for_barrier.insert(sibling);
            process.resume(sibling, Resume { motion: Motion::Barrier, ..Resume::default() })?;
        }
        Ok(())
    }

    /// Announces the queued hits of a thread that is leaving them behind. Its signals stay queued.
    pub(super) fn announce_queued_hits(&mut self, thread: ThreadKey) -> Result {
        let mut hits = Vec::new();
        for mut stop in self.process_mut()?.control.take_stops(thread, |stop| !stop.is_signal()) {
            if self.process()?.is_alive(thread) {
                self.test_breakpoints(&mut stop)?;
            }
            hits.extend(self.count_hits(stop.hits));
        }
        if !hits.is_empty()
            && let Some(thread) = self.process()?.describe(thread)
        {
            self.notify(Notice::Overtaken { thread, hits });
        }
        Ok(())
    }
}
