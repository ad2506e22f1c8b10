//! Agents, queues, dispatches and waves.

use lanedb_target::{Activity, Agent, Dispatch, Focus, Gpu, Queue, Result, ThreadId};

use super::VirtualTarget;
use crate::amd::{self, names};
use crate::limits;

impl Gpu for VirtualTarget {
    fn lane_id(&self, Focus { thread, lane }: Focus) -> Result<String> {
        self.with_wave(thread, |group, index| Ok(names::lane(thread, group.id.position(index), lane)))
    }

    fn activity(&self, wave: ThreadId) -> Option<Activity> {
        self.with_wave(wave, |group, index| Ok(group.activity(index))).ok()
    }

    fn agents(&self) -> Vec<Agent> {
        let state = self.lock();
        let loaded = || state.modules.first().map(|module| module.object.chip().chip());
        let told = state.client.as_ref().and_then(|client| client.device.get());
        let chip = told.map(|device| device.chip).or_else(loaded).unwrap_or_default();
        let agent = |id| Agent {
            id,
            target_id: names::agent(id),
            architecture: chip.name().into(),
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
            target_id: names::queue(queue.agent + 1, id.0),
            kind: names::QUEUE_KIND,
            read: queue.read,
            write: queue.write,
        });
        queues.collect()
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        let state = self.lock();
        if !state.is_rewound() {
            return state.running.values().map(|progress| describe(&progress.dispatch)).collect();
        }
        let mut groups = state.shown_groups();
        groups.dedup_by_key(|group| group.id.dispatch.id);
        groups.iter().map(|group| describe(&group.id.dispatch)).collect()
    }
}

fn describe(dispatch: &crate::Dispatch) -> Dispatch {
    let (id, agent, launch) = (dispatch.id, dispatch.agent + 1, &dispatch.launch);
    Dispatch {
        id,
        agent,
        target_id: names::dispatch(agent, dispatch.queue.0, id, dispatch.packet),
        kernel: launch.kernel.entry,
        grid: launch.grid,
        block: launch.block,
        shared_size: launch.shared_size(),
        private_size: dispatch.private_size,
        fence: names::FENCE,
        descriptor: Some(launch.kernel.descriptor_address),
        arguments: Some(amd::arguments_address(dispatch.buffer)),
    }
}
