//! Finding one thread of a grid by its `blockIdx` and `threadIdx`.

use lanedb_target::Dim3;

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::Selection;

impl Debugger {
    /// The lane that runs the work-item with this `blockIdx` and `threadIdx`. What isn't given is taken from the
    /// selected lane, whose dispatch is preferred.
    pub fn find_work_item(&self, block: Option<Dim3>, item: Option<Dim3>) -> Result<Selection> {
        let selected = self.selection().and_then(|selection| self.thread(selection.thread)).ok();
        let here = selected.and_then(|thread| Some((thread.position?, thread.lane)));
        let block = block.or(here.map(|(position, _)| position.group)).unwrap_or_default();
        let item = item.or(here.map(|(position, lane)| position.work_item(lane))).unwrap_or_default();
        let waves: Vec<_> = self.threads().into_iter().filter_map(|thread| Some((thread.position?, thread))).collect();
        if waves.is_empty() {
            return Err(Error::NoKernel);
        }
        let found = waves.iter().filter(|(position, _)| position.group == block).filter_map(|(position, thread)| {
            let lane = (0..thread.used_lanes).find(|&lane| position.work_item(lane) == item)?;
            let in_other_dispatch = here.is_some_and(|(selected, _)| selected.dispatch != position.dispatch);
            let elsewhere = (thread.inferior != self.current_inferior(), in_other_dispatch);
            Some((elsewhere, Selection { thread: thread.number, lane, level: 0 }))
        });
        found.min_by_key(|&(elsewhere, _)| elsewhere).map(|(_, selection)| selection).ok_or_else(|| {
            let within = |index: Dim3, size: Dim3| index.iter().zip(size).all(|(&index, size)| index < size);
            let exists = waves.iter().any(|(position, _)| within(block, position.grid) && within(item, position.block));
            if exists { Error::WorkItemNotResident } else { Error::WorkItemOutsideGrid }
        })
    }
}
