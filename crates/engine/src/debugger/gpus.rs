//! The process's devices, queues and dispatches.

use lanedb_machine::Lane;
use lanedb_target::{Agent, Dispatch, Gpu, Queue};

use super::Debugger;
use crate::error::Result;

impl Debugger {
    /// The devices that the program uses.
    pub fn agents(&self) -> Vec<Agent> {
        self.gather(|gpu| gpu.agents())
    }

    /// Their queues.
    pub fn queues(&self) -> Vec<Queue> {
        self.gather(|gpu| gpu.queues())
    }

    /// The running dispatches.
    pub fn dispatches(&self) -> Vec<Dispatch> {
        self.gather(|gpu| gpu.dispatches())
    }

    fn gather<T>(&self, list: impl Fn(&dyn Gpu) -> Vec<T>) -> Vec<T> {
        let Some(process) = self.inferiors.process() else { return Vec::new() };
        process.target_ids().filter_map(|id| process.target(id).gpu().map(&list)).flatten().collect()
    }

    /// How the system names a lane. A host thread's only lane has the thread's name.
    pub fn lane_id(&self, thread: u32, lane: Lane) -> Result<String> {
        let process = self.process_with(thread)?;
        let key = process.key_of(thread)?;
        match process.target(key.target).gpu() {
            Some(gpu) => Ok(gpu.lane_id(key.focus(lane))?),
            None => Ok(self.thread(thread)?.target_id),
        }
    }
}
