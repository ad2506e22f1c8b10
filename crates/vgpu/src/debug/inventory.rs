//! Agents, queues, dispatches and waves, under the names that ROCgdb gives them.

use lanedb_target::{Activity, Agent, Dispatch, Focus, Gpu, Queue, Result, ThreadId, WavePosition};

use super::VirtualTarget;
use crate::schedule::Group;
use crate::{amd, limits};

/// `agent:queue:dispatch:wave`, and the group's coordinates.
fn wave_names(group: &Group, index: usize) -> (String, String) {
    let WavePosition { agent, queue, dispatch, group: [x, y, z], .. } = group.place.position(index);
    (format!("{agent}:{queue}:{dispatch}:{}", group.place.wave_id(index).0), format!("({x},{y},{z})"))
}

pub(super) fn wave_id(group: &Group, index: usize) -> String {
    let (wave, coordinates) = wave_names(group, index);
    format!("AMDGPU Wave {wave} {coordinates}/{index}")
}

impl Gpu for VirtualTarget {
    fn lane_id(&self, Focus { thread, lane }: Focus) -> Result<String> {
        self.with_wave(thread, |group, index| {
            let ((wave, coordinates), [i, j, k]) =
                (wave_names(group, index), group.place.position(index).work_item(lane));
            Ok(format!("AMDGPU Lane {wave}/{lane} {coordinates}[{i},{j},{k}]"))
        })
    }

    fn activity(&self, wave: ThreadId) -> Option<Activity> {
        self.with_wave(wave, |group, index| Ok(group.activity(index))).ok()
    }

    fn agents(&self) -> Vec<Agent> {
        let state = self.lock();
        let architecture = state
            .modules
            .first()
            .map_or(lanedb_amdgcn::Architecture::default().name(), |module| module.object.architecture());
        let agent = |id| Agent {
            id,
            target_id: format!("AMDGPU Agent (GPUID {id})"),
            architecture: architecture.into(),
            name: limits::DEVICE_NAME.into(),
            cores: limits::COMPUTE_UNITS,
            threads: limits::RESIDENT_WAVES,
            location: format!("0000:{id:02x}:00.0"),
        };
        state.client.iter().flat_map(|_| 1..=self.gpu.agents()).map(agent).collect()
    }

    fn queues(&self) -> Vec<Queue> {
        let state = self.lock();
        let queues = state.queues.iter().map(|(id, queue)| Queue {
            id: id.0,
            target_id: format!("AMDGPU Queue {}:{} (QID {})", queue.agent + 1, id.0, id.0 - 1),
            kind: "HSA",
            read: queue.read,
            write: queue.write,
        });
        queues.collect()
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        let state = self.lock();
        if state.past.is_none() {
            return state.running.values().map(|progress| describe(&progress.dispatch)).collect();
        }
        let mut groups = state.shown_groups();
        groups.dedup_by_key(|group| group.place.dispatch.id);
        groups.iter().map(|group| describe(&group.place.dispatch)).collect()
    }
}

fn describe(dispatch: &crate::Dispatch) -> Dispatch {
    let (id, agent, launch) = (dispatch.id, dispatch.agent + 1, &dispatch.launch);
    Dispatch {
        id,
        agent,
        target_id: format!("AMDGPU Dispatch {agent}:{}:{id} (PKID {})", dispatch.queue.0, dispatch.packet),
        kernel: launch.kernel.entry,
        grid: launch.grid,
        block: launch.block,
        shared_size: launch.shared_size(),
        private_size: dispatch.private_size,
        fence: "B|As|Rs",
        descriptor: Some(launch.kernel.descriptor_address),
        arguments: Some(amd::arguments_address(dispatch.buffer)),
    }
}
