//! The process's devices, queues and dispatches.

use lanedb_machine::Lane;
use lanedb_target::{Agent, Dim3, Dispatch, Gpu, Queue};

use crate::{Debugger, Error, Result, Selection};

impl Debugger {
    /// The devices that the program uses.
    pub fn agents(&mut self) -> Vec<Agent> {
        self.gather(|gpu| gpu.agents())
    }

    /// Their queues.
    pub fn queues(&mut self) -> Vec<Queue> {
        self.gather(|gpu| gpu.queues())
    }

    /// The running dispatches.
    pub fn dispatches(&mut self) -> Vec<Dispatch> {
        self.gather(|gpu| gpu.dispatches())
    }

    fn gather<T>(&mut self, list: impl Fn(&dyn Gpu) -> Vec<T>) -> Vec<T> {
        let Some(process) = &mut self.process else { return Vec::new() };
        process.target_ids().filter_map(|id| process.target_mut(id).gpu().map(|gpu| list(gpu))).flatten().collect()
    }

    /// How the system names a lane. A host thread's only lane has the thread's name.
    pub fn lane_id(&mut self, thread: u32, lane: Lane) -> Result<String> {
        let process = self.process_mut()?;
        let key = process.key_of(thread)?;
        match process.target_mut(key.target).gpu() {
            Some(gpu) => Ok(gpu.lane_id(key.focus(lane))?),
            None => Ok(self.thread(thread)?.target_id),
        }
    }

    /// The lane that runs the work-item with this `blockIdx` and `threadIdx`. What isn't given is taken from the
    /// selected lane, whose dispatch is preferred.
    pub fn find_work_item(&self, block: Option<Dim3>, item: Option<Dim3>) -> Result<Selection> {
        let selected = self.selection().and_then(|selection| self.thread(selection.thread)).ok();
        let here = selected.and_then(|thread| Some((thread.position?, thread.lane)));
        let block = block.or(here.map(|(position, _)| position.group)).unwrap_or_default();
        let item = item.or(here.map(|(position, lane)| position.work_item(lane))).unwrap_or_default();
        let waves: Vec<_> = self.threads().into_iter().filter_map(|thread| Some((thread.position?, thread))).collect();
        if waves.is_empty() {
            return Err(Error::refused("No kernel is running."));
        }
        let found = waves.iter().filter(|(position, _)| position.group == block).filter_map(|(position, thread)| {
            let lane = (0..thread.used_lanes).find(|&lane| position.work_item(lane) == item)?;
            let elsewhere = here.is_some_and(|(selected, _)| selected.dispatch != position.dispatch);
            Some((elsewhere, Selection { thread: thread.number, lane, level: 0 }))
        });
        found.min_by_key(|&(elsewhere, _)| elsewhere).map(|(_, selection)| selection).ok_or_else(|| {
            let within = |index: Dim3, size: Dim3| index.iter().zip(size).all(|(&index, size)| index < size);
            let exists = waves.iter().any(|(position, _)| within(block, position.grid) && within(item, position.block));
            Error::refused(if exists {
                "That thread has ended or has yet to start. A breakpoint with a condition on blockIdx will catch it."
            } else {
                "That thread is outside the grid."
            })
        })
    }
}
