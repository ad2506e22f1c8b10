//! Listing threads, and selecting a thread, a lane and a frame.

use lanedb_machine::LaneMask;

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::Selection;
use crate::inferior::Thread;

impl Debugger {
    /// The live threads, by number.
    pub fn threads(&self) -> Vec<Thread> {
        let Some(process) = self.inferiors.process() else { return Vec::new() };
        let described = process.live_threads().into_iter().filter_map(|key| process.describe(key));
        let mut threads: Vec<Thread> = described.filter(|thread| !thread.exited).collect();
        threads.sort_by_key(|thread| thread.number);
        threads
    }

    /// The thread with this number.
    pub fn thread(&self, number: u32) -> Result<Thread> {
        let process = self.process().map_err(|_| Error::UnknownThread(number))?;
        process.describe(process.key_of(number)?).ok_or(Error::UnknownThread(number))
    }

    /// Whether the process has had more than one thread, so that a report must say which it is about.
    pub fn has_had_threads(&self) -> bool {
        self.inferiors.process().is_some_and(|process| process.threads.borrow().count() > 1)
    }

    /// Gives a thread a name, or takes it back.
    pub fn name_thread(&mut self, number: u32, name: Option<String>) -> Result {
        let process = self.process()?;
        let key = process.key_of(number)?;
        process.threads.borrow_mut().set_name(key, name);
        Ok(())
    }

    /// The active lanes of a stopped thread.
    pub fn active_lanes(&self, thread: u32) -> Result<LaneMask> {
        let process = self.process()?;
        process.active_lanes(process.stopped_thread(thread)?)
    }

    /// How many lanes a thread has, used or not.
    pub fn lane_count(&self, thread: u32) -> Result<u32> {
        let process = self.process()?;
        let key = process.key_of(thread)?;
        Ok(process.target(key.target).architecture(key.id)?.lanes())
    }

    /// What commands apply to.
    pub fn selection(&self) -> Result<Selection> {
        let process = self.inferiors.process().ok_or(Error::NoSelection)?;
        let (key, level) = process.threads.borrow().selected.ok_or(Error::NoSelection)?;
        Ok(Selection { thread: process.number_of(key).ok_or(Error::NoSelection)?, lane: process.lane_of(key), level })
    }

    /// Selects a thread, a lane and a frame. A thread that isn't stopped has only level 0.
    pub fn select(&mut self, selection: Selection) -> Result {
        let process = self.process().map_err(|_| Error::UnknownThread(selection.thread))?;
        let key = process.key_of(selection.thread)?;
        if self.lane_count(selection.thread).is_ok_and(|count| selection.lane >= count) {
            return Err(Error::NoLane(selection.lane));
        }
        if selection.level > 0 {
            self.frame(selection)?;
        }
        process.set_lane(key, selection.lane);
        process.threads.borrow_mut().selected = Some((key, selection.level));
        Ok(())
    }
}
