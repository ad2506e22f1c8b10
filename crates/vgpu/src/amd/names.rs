//! What ROCgdb calls agents, queues, dispatches, waves and lanes.

use lanedb_machine::Lane;
use lanedb_target::{ThreadId, WavePosition};

pub(crate) const QUEUE_KIND: &str = "HSA";
/// The barrier bit, and the scopes of the acquire and the release, as the dispatch packet has them.
pub(crate) const FENCE: &str = "B|As|Rs";

pub(crate) fn agent(agent: u32) -> String {
    format!("AMDGPU Agent (GPUID {agent})")
}

pub(crate) fn queue(agent: u32, queue: u32) -> String {
    format!("AMDGPU Queue {agent}:{queue} (QID {})", queue - 1)
}

pub(crate) fn dispatch(agent: u32, queue: u32, dispatch: u64, packet: u64) -> String {
    format!("AMDGPU Dispatch {agent}:{queue}:{dispatch} (PKID {packet})")
}

pub(crate) fn wave(ThreadId(id): ThreadId, position: WavePosition) -> String {
    let WavePosition { agent, queue, dispatch, group: [x, y, z], wave, .. } = position;
    format!("AMDGPU Wave {agent}:{queue}:{dispatch}:{id} ({x},{y},{z})/{wave}")
}

pub(crate) fn lane(ThreadId(id): ThreadId, position: WavePosition, lane: Lane) -> String {
    let ([i, j, k], WavePosition { agent, queue, dispatch, group: [x, y, z], .. }) =
        (position.work_item(lane), position);
    format!("AMDGPU Lane {agent}:{queue}:{dispatch}:{id}/{lane} ({x},{y},{z})[{i},{j},{k}]")
}
