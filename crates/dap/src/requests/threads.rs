//! The list of threads, and choosing one work-item out of a grid.

use lanedb_engine::{Dim3, Selection, Thread, WorkItemSpec};
use lanedb_machine::Lane;
use lanedb_render::escape;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::NoArguments;
use crate::error::{Result, refusal};
use crate::session::Session;

/// The id of the row that stands for the waves that aren't listed.
pub(super) const UNLISTED: u32 = i32::MAX as u32;

/// The host's threads, then the selected wave and those nearest to it. Waves of a running program would be gone before
/// the editor had drawn them.
pub fn list(session: &mut Session, _: NoArguments) -> Result<Json> {
    let (mut waves, hosts): (Vec<_>, Vec<_>) =
        session.debugger.threads().into_iter().partition(|thread| thread.position.is_some());
    waves.retain(|wave| !wave.running);
    let selected = session.debugger.selection().ok();
    let centre = waves.iter().position(|wave| selected.is_some_and(|at| at.thread == wave.number)).unwrap_or(0);
    let shown = session.listed_waves.min(waves.len());
    let first = centre.saturating_sub(shown / 2).min(waves.len() - shown);
    let row = |thread: &Thread| json!({"id": thread.number, "name": title(thread)});
    let mut rows: Vec<_> = hosts.iter().chain(&waves[first..][..shown]).map(row).collect();
    if shown < waves.len() {
        rows.push(json!({"id": UNLISTED, "name": format!("{} more waves", waves.len() - shown)}));
    }
    Ok(json!({"threads": rows}))
}

/// `reduce: block 3, thread 70 (lane 6)`, or `name: Thread 0x... (LWP 12)`.
fn title(thread: &Thread) -> String {
    let identity = match thread.position {
        Some(position) => format!(
            "block {}, thread {} (lane {})",
            coordinates(position.group, position.grid),
            coordinates(position.work_item(thread.lane), position.block),
            thread.lane
        ),
        None => thread.target_id.clone(),
    };
    thread.name.as_ref().map_or(identity.clone(), |name| format!("{}: {identity}", escape(name)))
}

/// An index, in as many dimensions as `size` has.
pub(super) fn coordinates(index: Dim3, size: Dim3) -> String {
    let used = size.iter().rposition(|&extent| extent > 1).unwrap_or(0);
    index[..=used].iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}

/// Reads `3`, `3,1` or `(3, 1, 0)`.
pub(super) fn parse_coordinates(text: &str) -> Result<Dim3> {
    WorkItemSpec::coordinates(text, parse_coordinate)
}

fn parse_coordinate(text: &str) -> Result<u32> {
    text.parse().map_err(|_| refusal(format!("`{text}` is not a coordinate.")))
}

pub(super) fn parse_lane(text: &str) -> Result<Lane> {
    text.trim().parse().map_err(|_| refusal(format!("`{}` is not the number of a lane.", text.trim())))
}

/// A lane to look at. What is left out stays as it is in `thread_id`, or else in the selected thread.
#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Focus {
    pub(super) thread_id: Option<u32>,
    pub(super) lane: Option<Lane>,
    pub(super) block: Option<Dim3>,
    pub(super) thread: Option<Dim3>,
}

impl Focus {
    /// Reads the console's `lane N`, `thread N` and `focus block X,Y thread X,Y`. None of them is an expression, so
    /// variables can have these names. `None` if `text` is none of them.
    pub(super) fn parse(text: &str) -> Option<Result<Focus>> {
        let (word, rest) = text.trim().split_once(' ')?;
        let (rest, nothing) = (rest.trim_start(), Focus::default());
        match word {
            "lane" => Some(Ok(Focus { lane: Some(rest.parse().ok()?), ..nothing })),
            "thread" => Some(Ok(Focus { thread_id: Some(rest.parse().ok()?), ..nothing })),
            "focus" if rest.starts_with("block") || rest.starts_with("thread") => Some(Focus::parse_work_item(rest)),
            _ => None,
        }
    }

    fn parse_work_item(text: &str) -> Result<Focus> {
        let WorkItemSpec { block, thread } = WorkItemSpec::parse(text, parse_coordinate)?;
        Ok(Focus { block, thread, ..Focus::default() })
    }
}

pub fn focus(session: &mut Session, focus: Focus) -> Result<Json> {
    let thread = session.focus(&focus)?;
    Ok(json!({"threadId": thread.number, "lane": thread.lane, "name": title(&thread)}))
}

impl Session {
    /// Selects a lane, and has the editor show it.
    pub(super) fn focus(&mut self, focus: &Focus) -> Result<Thread> {
        let selected = self.debugger.selection()?;
        let mut at = self.top_frame(focus.thread_id.unwrap_or(selected.thread))?;
        if focus.block.is_some() || focus.thread.is_some() {
            self.debugger.select(at)?;
            let found = self.debugger.find_work_item(focus.block, focus.thread);
            self.debugger.select(selected)?;
            at = found?;
        }
        self.debugger.select(Selection { lane: focus.lane.unwrap_or(at.lane), level: 0, ..at })?;
        // A stop is the only event that moves an editor to a thread. Neovim resumes a stop that follows another.
        self.tell("continued", json!({"threadId": selected.thread, "allThreadsContinued": true}));
        self.tell_stopped(at.thread, "goto", None, None);
        Ok(self.debugger.thread(at.thread)?)
    }

    /// As [`focus`](Session::focus), with a sentence for the console.
    pub(super) fn focus_in_words(&mut self, focus: &Focus) -> Result<String> {
        let thread = self.focus(focus)?;
        let inactive = !self.debugger.active_lanes(thread.number)?.contains(thread.lane);
        Ok(format!("{}{}", title(&thread), if inactive { ", which is inactive" } else { "" }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_told_from_expressions() {
        let parse = |text| Focus::parse(text).map(|focus| focus.ok());
        assert_eq!(["lane", "lane + 1", "lane -1", "focus * 2", "thread == 3"].map(parse), [const { None }; 5]);
        assert_eq!(parse("lane 7"), Some(Some(Focus { lane: Some(7), ..Focus::default() })));
        let item = Focus { block: Some([3, 1, 0]), thread: Some([70, 0, 0]), ..Focus::default() };
        assert_eq!(parse("focus thread 70 block (3, 1)"), Some(Some(item)));
        assert_eq!(parse("focus block x"), Some(None));
    }
}
