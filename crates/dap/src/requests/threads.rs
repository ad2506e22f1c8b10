//! The list of threads, and choosing one work-item out of a grid.

use dapts::ThreadsResponse;
use lanedb_engine::{Dim3, Selection, Thread};
use lanedb_machine::Lane;
use lanedb_render::escape;
use lanedb_session::{Result, Session, WorkItemSpec};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Adapter, NoArguments, refusal};

/// The id of the row that stands for the waves that aren't listed.
pub(super) const UNLISTED: u64 = i32::MAX as u64;

pub fn list(_: &mut Adapter, session: &mut Session, _: NoArguments) -> Result<ThreadsResponse> {
    let (threads, unlisted) = session.listed_threads();
    let row = |thread: &Thread| dapts::Thread { id: thread.number.into(), name: title(thread) };
    let noun = threads.iter().find_map(|thread| thread.position).map_or("wave", |position| position.noun());
    let more = (unlisted > 0).then(|| dapts::Thread { id: UNLISTED, name: format!("{unlisted} more {noun}s") });
    Ok(ThreadsResponse { threads: threads.iter().map(row).chain(more).collect() })
}

/// `reduce: block 3, thread 70 (lane 6)`, or `name: Thread 0x... (LWP 12)`.
pub(super) fn title(thread: &Thread) -> String {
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
    WorkItemSpec::coordinates(text, |part| part.parse().map_err(|_| refusal(format!("`{part}` is not a coordinate."))))
}

pub(super) fn parse_lane(text: &str) -> Result<Lane> {
    text.trim().parse().map_err(|_| refusal(format!("`{}` is not the number of a lane.", text.trim())))
}

/// A lane to look at. What is left out stays as it is in `thread_id`, or else in the selected thread.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Focus {
    pub(super) thread_id: Option<u32>,
    pub(super) lane: Option<Lane>,
    pub(super) block: Option<Dim3>,
    pub(super) thread: Option<Dim3>,
}

/// lanedb's own request: selects a lane, and has the editor show it.
pub fn focus(adapter: &mut Adapter, session: &mut Session, focus: Focus) -> Result<Json> {
    let selected = session.debugger.selection()?;
    let mut at = session.top_frame(focus.thread_id.unwrap_or(selected.thread))?;
    if focus.block.is_some() || focus.thread.is_some() {
        session.debugger.select(at)?;
        let found = session.debugger.find_work_item(focus.block, focus.thread);
        session.debugger.select(selected)?;
        at = found?;
    }
    session.debugger.select(Selection { lane: focus.lane.unwrap_or(at.lane), level: 0, ..at })?;
    adapter.show_thread(session, at.thread);
    let thread = session.debugger.thread(at.thread)?;
    Ok(json!({"threadId": thread.number, "lane": thread.lane, "name": title(&thread)}))
}
