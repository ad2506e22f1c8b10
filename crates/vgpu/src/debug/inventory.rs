//! Agents, queues, dispatches and waves.

use std::sync::Arc;

use lanedb_amdgcn::Subtarget;
use lanedb_target::{Activity, Agent, Architecture, Dispatch, Error, Focus, Gpu, Queue, Result, SavedStop, ThreadId};
use serde::{Deserialize, Serialize};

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
            target_id: names::agent(id, state.has_cuda()),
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
            target_id: names::queue(queue.agent + 1, id.0, state.has_cuda()),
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

    fn save(&self, stop: Option<&SavedStop>, out: &mut dyn std::io::Write) -> Result<()> {
        super::saved::save(self, stop, out)
    }
}

/// A GPU's agents, queues and dispatches, as they are sent or stored.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Inventory {
    pub agents: Vec<Agent>,
    queues: Vec<Queue>,
    dispatches: Vec<Dispatch>,
}

impl Inventory {
    pub fn of(gpu: &dyn Gpu) -> Inventory {
        Inventory { agents: gpu.agents(), queues: gpu.queues(), dispatches: gpu.dispatches() }
    }

    pub fn queues(&self) -> Vec<Queue> {
        self.queues.iter().map(|queue| Queue { kind: names::QUEUE_KIND, ..queue.clone() }).collect()
    }

    pub fn dispatches(&self) -> Vec<Dispatch> {
        self.dispatches.iter().map(|dispatch| Dispatch { fence: names::FENCE, ..dispatch.clone() }).collect()
    }
}

/// How an instruction set is sent or stored, such as `amdgcn:gfx1100/32`.
pub(super) fn architecture_key(architecture: Arc<dyn Architecture>) -> String {
    format!("{}/{}", architecture.name(), architecture.lanes())
}

/// The instruction set with this [key](architecture_key).
pub(super) fn architecture_named(key: &str) -> Result<Arc<dyn Architecture>> {
    let widths = |architecture| [32, 64].map(|wave_width| Subtarget { architecture, wave_width });
    let mut all = crate::Chip::ALL.into_iter().flat_map(widths);
    let found = all.find(|it| key == format!("amdgcn:{}/{}", it.architecture.name(), it.wave_width));
    let unknown = || Error::Refused(format!("This lanedb doesn't know the instruction set {key:?}."));
    found.map(amd::architecture).ok_or_else(unknown)
}

fn describe(dispatch: &crate::Dispatch) -> Dispatch {
    let (id, agent, launch) = (dispatch.id, dispatch.agent + 1, &dispatch.launch);
    Dispatch {
        id,
        agent,
        target_id: names::dispatch(agent, dispatch.queue.0, id, dispatch.packet, launch.kernel.object.is_cuda),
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
