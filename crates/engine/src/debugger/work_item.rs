//! Naming one thread of a grid by its `blockIdx` and `threadIdx`.

use lanedb_target::Dim3;

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::Selection;

/// A work-item as the user named it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkItemSpec {
    /// `blockIdx`, if it was given.
    pub block: Option<Dim3>,
    /// `threadIdx`, if it was given.
    pub thread: Option<Dim3>,
}

impl WorkItemSpec {
    /// Reads `block X,Y,Z thread X,Y,Z`, in either order, or one half of it. `number` reads each coordinate.
    pub fn parse<E: From<Error>>(text: &str, number: impl Fn(&str) -> Result<u32, E>) -> Result<WorkItemSpec, E> {
        let start_of = |keyword: &str| {
            let in_name = |character: char| character.is_alphabetic() || character == '_' || character == '$';
            let is_word =
                |&at: &usize| !text[..at].ends_with(in_name) && !text[at + keyword.len()..].starts_with(in_name);
            text.match_indices(keyword).map(|(at, _)| at).find(is_word)
        };
        let starts = ["block", "thread"].map(start_of);
        if !starts.contains(&Some(0)) {
            return Err(Error::NoWorkItemKeyword.into());
        }
        let part = |start: Option<usize>, keyword: &str| {
            let end = starts.into_iter().find(|&other| other > start).flatten().unwrap_or(text.len());
            start.map(|start| WorkItemSpec::coordinates(&text[start + keyword.len()..end], &number)).transpose()
        };
        Ok(WorkItemSpec { block: part(starts[0], "block")?, thread: part(starts[1], "thread")? })
    }

    /// Reads `3`, `3,1` or `(3, 1, 0)`.
    pub fn coordinates<E: From<Error>>(text: &str, number: impl Fn(&str) -> Result<u32, E>) -> Result<Dim3, E> {
        let text = text.trim();
        let parts: Vec<&str> =
            text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text).split(',').collect();
        let mut index = [0; 3];
        if text.is_empty() || parts.len() > index.len() {
            return Err(Error::BadCoordinates.into());
        }
        for (axis, part) in index.iter_mut().zip(parts) {
            *axis = number(part.trim())?;
        }
        Ok(index)
    }
}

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
            let elsewhere = here.is_some_and(|(selected, _)| selected.dispatch != position.dispatch);
            Some((elsewhere, Selection { thread: thread.number, lane, level: 0 }))
        });
        found.min_by_key(|&(elsewhere, _)| elsewhere).map(|(_, selection)| selection).ok_or_else(|| {
            let within = |index: Dim3, size: Dim3| index.iter().zip(size).all(|(&index, size)| index < size);
            let exists = waves.iter().any(|(position, _)| within(block, position.grid) && within(item, position.block));
            if exists { Error::WorkItemNotResident } else { Error::WorkItemOutsideGrid }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_whole_words() {
        let parse = |text| WorkItemSpec::parse::<Error>(text, |part| Ok(part.len() as u32)).ok();
        let both = WorkItemSpec { block: Some([10, 1, 0]), thread: Some([11, 0, 0]) };
        assert_eq!(parse("thread threadIdx.x block (blockIdx.x, 1)"), Some(both));
        assert_eq!(["blocks 1", "1 block 1", "block", "block 1,2,3,4"].map(parse), [None; 4]);
    }
}
