//! Moving threads whose hits are still queued, so that a step can go on.

use lanedb_target::{Motion, Resume};

use super::queue::{QueuedStop, Stage};
use crate::process::ThreadKey;
use crate::{Debugger, Notice, Result};

impl Debugger {
    /// Brings the held `mates` of a stepping thread to the barrier that it waits at, and no further. Their hits stay
    /// in the queue.
    pub(super) fn escort(&mut self, waiting: ThreadKey, mates: impl Iterator<Item = ThreadKey>) -> Result {
        let control = &self.process()?.control;
        if !control.is_awaited(waiting) || control.escorts.contains(&waiting) {
            return Ok(());
        }
        for mate in mates {
            if self.process()?.control.escorts.contains(&mate) {
                continue;
            }
            let mut stops = self.take_stops(mate, |_| true)?;
            if stops.iter().any(QueuedStop::is_signal) {
                // It will never reach the barrier, so its fault must not wait for the step.
                let urgent = stops.into_iter().map(|stop| QueuedStop { urgent: true, ..stop });
                self.process_mut()?.control.queue.extend(urgent);
                continue;
            }
            for stop in &mut stops {
                self.settle(stop)?;
                stop.stage = Stage::Moved;
            }
            stops.retain(|stop| !stop.hits.is_empty() || stop.interrupted);
            let process = self.process_mut()?;
            if stops.is_empty() && !process.control.held.contains_key(&mate) {
                process.carry_on(mate, None)?;
                continue;
            }
            // It may end on the way, and its hits are then announced by its number.
            process.number_of(mate);
            process.control.queue.extend(stops);
            process.control.escorts.insert(mate);
            process.resume(mate, Resume { motion: Motion::Barrier, ..Resume::default() })?;
        }
        Ok(())
    }

    /// Announces the queued hits of a thread that is leaving them behind. Its signals stay queued.
    pub(super) fn overtake(&mut self, thread: ThreadKey) -> Result {
        let mut hits = Vec::new();
        for mut stop in self.take_stops(thread, |stop| !stop.is_signal())? {
            if self.process()?.is_alive(thread) {
                self.settle(&mut stop)?;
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

    fn take_stops(&mut self, thread: ThreadKey, wanted: impl Fn(&QueuedStop) -> bool) -> Result<Vec<QueuedStop>> {
        let queue = &mut self.process_mut()?.control.queue;
        let mut taken = Vec::new();
        while let Some(index) = queue.iter().position(|stop| stop.thread == thread && wanted(stop)) {
            taken.extend(queue.remove(index));
        }
        Ok(taken)
    }
}
