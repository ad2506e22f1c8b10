//! Naming one thread of a grid by its `blockIdx` and `threadIdx`.

use lanedb_engine::Dim3;

use crate::error::{Result, bail};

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
    pub fn parse(text: &str, number: impl Fn(&str) -> Result<u32>) -> Result<WorkItemSpec> {
        let start_of = |keyword: &str| {
            let in_name = |character: char| character.is_alphabetic() || character == '_' || character == '$';
            let is_word =
                |&at: &usize| !text[..at].ends_with(in_name) && !text[at + keyword.len()..].starts_with(in_name);
            text.match_indices(keyword).map(|(at, _)| at).find(is_word)
        };
        let starts = ["block", "thread"].map(start_of);
        if !starts.contains(&Some(0)) {
            bail!("Expected \"block\" or \"thread\", as in `focus block 3,1 thread 70`.");
        }
        let part = |start: Option<usize>, keyword: &str| {
            let end = starts.into_iter().find(|&other| other > start).flatten().unwrap_or(text.len());
            start.map(|start| WorkItemSpec::coordinates(&text[start + keyword.len()..end], &number)).transpose()
        };
        Ok(WorkItemSpec { block: part(starts[0], "block")?, thread: part(starts[1], "thread")? })
    }

    /// Reads `3`, `3,1` or `(3, 1, 0)`.
    pub fn coordinates(text: &str, number: impl Fn(&str) -> Result<u32>) -> Result<Dim3> {
        let text = text.trim();
        let parts: Vec<&str> =
            text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text).split(',').collect();
        let mut index = [0; 3];
        if text.is_empty() || parts.len() > index.len() {
            bail!("Expected one to three coordinates, as in `focus block 3,1 thread 70`.");
        }
        for (axis, part) in index.iter_mut().zip(parts) {
            *axis = number(part.trim())?;
        }
        Ok(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_whole_words() {
        let parse = |text| WorkItemSpec::parse(text, |part| Ok(part.len() as u32)).ok();
        let both = WorkItemSpec { block: Some([10, 1, 0]), thread: Some([11, 0, 0]) };
        assert_eq!(parse("thread threadIdx.x block (blockIdx.x, 1)"), Some(both));
        assert_eq!(["blocks 1", "1 block 1", "block", "block 1,2,3,4"].map(parse), [None; 4]);
    }
}
