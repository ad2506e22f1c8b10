//! Listing threads, and selecting a thread, a lane and a frame.

use lanedb_machine::LaneMask;

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::Selection;
use crate::inferior::Thread;

impl Debugger {
    /// The live threads of every inferior, in order of their inferiors and then of their numbers.
    pub fn threads(&self) -> Vec<Thread> {
        let processes = self.inferiors.listed().flat_map(|inferior| &inferior.process);
        let described =
            processes.flat_map(|process| process.live_threads().into_iter().filter_map(|key| process.describe(key)));
        let mut threads: Vec<Thread> = described.filter(|thread| !thread.exited).collect();
        threads.sort_by_key(|thread| (thread.inferior, thread.local));
        threads
    }

    /// The thread with this number.
    pub fn thread(&self, number: u32) -> Result<Thread> {
        let process = self.process_with(number).map_err(|_| Error::UnknownThread(number))?;
        process.describe(process.key_of(number)?).ok_or(Error::UnknownThread(number))
    }

    /// Whether there has been more than one thread, so that a report must say which it is about.
    pub fn has_had_threads(&self) -> bool {
        self.last_thread_number.get() > 1
    }

    /// Gives a thread a name, or takes it back.
    pub fn name_thread(&mut self, number: u32, name: Option<String>) -> Result {
        let process = self.process_with(number)?;
        let key = process.key_of(number)?;
        process.threads.borrow_mut().set_name(key, name);
        Ok(())
    }

    /// The active lanes of a stopped thread.
    pub fn active_lanes(&self, thread: u32) -> Result<LaneMask> {
        let process = self.process_with(thread)?;
        process.active_lanes(process.stopped_thread(thread)?)
    }

    /// How many lanes a thread has, used or not.
    pub fn lane_count(&self, thread: u32) -> Result<u32> {
        let process = self.process_with(thread)?;
        let key = process.key_of(thread)?;
        Ok(process.target(key.target).architecture(key.id)?.lanes())
    }

    /// What commands apply to.
    pub fn selection(&self) -> Result<Selection> {
        let process = self.inferiors.process().ok_or(Error::NoSelection)?;
        let (key, level) = process.threads.borrow().selected.ok_or(Error::NoSelection)?;
        Ok(Selection { thread: process.number_of(key).ok_or(Error::NoSelection)?, lane: process.lane_of(key), level })
    }

    /// Selects a thread with its inferior, a lane and a frame. A thread that isn't stopped has only level 0.
    pub fn select(&mut self, selection: Selection) -> Result {
        let process = self.process_with(selection.thread).map_err(|_| Error::UnknownThread(selection.thread))?;
        let key = process.key_of(selection.thread)?;
        if self.lane_count(selection.thread).is_ok_and(|count| selection.lane >= count) {
            return Err(Error::NoLane(selection.lane));
        }
        if selection.level > 0 {
            self.frame(selection)?;
        }
        process.set_lane(key, selection.lane);
        process.threads.borrow_mut().selected = Some((key, selection.level));
        if key.target.inferior != self.inferiors.selected {
            self.switch_to(key.target.inferior);
        }
        Ok(())
    }
}
