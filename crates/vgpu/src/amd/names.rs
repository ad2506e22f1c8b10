//! What ROCgdb calls agents, queues, dispatches, waves and lanes. Those of CUDA code are named as on NVIDIA's GPUs.

use lanedb_machine::Lane;
use lanedb_target::{ThreadId, WavePosition};

pub(crate) const QUEUE_KIND: &str = "HSA";
/// The barrier bit, and the scopes of the acquire and the release, as the dispatch packet has them.
pub(crate) const FENCE: &str = "B|As|Rs";

pub(crate) fn agent(agent: u32, is_cuda: bool) -> String {
    if is_cuda { format!("CUDA Device {}", agent - 1) } else { format!("AMDGPU Agent (GPUID {agent})") }
}

pub(crate) fn queue(agent: u32, queue: u32, is_cuda: bool) -> String {
    if is_cuda {
        return format!("CUDA Stream {}:{queue}", agent - 1);
    }
    format!("AMDGPU Queue {agent}:{queue} (QID {})", queue - 1)
}

pub(crate) fn dispatch(agent: u32, queue: u32, dispatch: u64, packet: u64, is_cuda: bool) -> String {
    if is_cuda {
        return format!("CUDA Grid {}:{dispatch}", agent - 1);
    }
    format!("AMDGPU Dispatch {agent}:{queue}:{dispatch} (PKID {packet})")
}

pub(crate) fn wave(ThreadId(id): ThreadId, position: WavePosition) -> String {
    let WavePosition { agent, queue, dispatch, group: [x, y, z], wave, .. } = position;
    if position.is_cuda {
        return format!("CUDA Warp {}:{dispatch} ({x},{y},{z})/{wave}", agent.wrapping_sub(1));
    }
    format!("AMDGPU Wave {agent}:{queue}:{dispatch}:{id} ({x},{y},{z})/{wave}")
}

pub(crate) fn lane(ThreadId(id): ThreadId, position: WavePosition, lane: Lane) -> String {
    let ([i, j, k], WavePosition { agent, queue, dispatch, group: [x, y, z], .. }) =
        (position.work_item(lane), position);
    if position.is_cuda {
        return format!("CUDA Lane {}:{dispatch} ({x},{y},{z})[{i},{j},{k}]", agent.wrapping_sub(1));
    }
    format!("AMDGPU Lane {agent}:{queue}:{dispatch}:{id}/{lane} ({x},{y},{z})[{i},{j},{k}]")
}
