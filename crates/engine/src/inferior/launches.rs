//! The Python lines that launched kernels on a GPU that keeps no such record. They are gone by the time of a fault.

use std::collections::VecDeque;

use lanedb_cpython::site::{self, Call};
use lanedb_machine::Address;

use super::process::Process;
use crate::ids::{TargetId, ThreadKey};

/// More launches than a driver lets wait.
const MOST_KEPT: usize = 1 << 14;

pub(crate) struct Launch {
    pub target: TargetId,
    pub agent: u32,
    pub dispatch: u64,
    pub kernel: u64,
}

/// The latest, each with its site.
#[derive(Default)]
pub(crate) struct Launches(VecDeque<(Launch, Vec<u64>)>);

/// The Python calls that launched a kernel.
#[derive(Debug)]
pub struct LaunchSite {
    /// Innermost first.
    pub calls: Vec<Call>,
    /// If not, the wave's grid is unknown, and this is its kernel's latest launch.
    pub is_certain: bool,
}

impl Process {
    /// Notes where the host's thread with the system's number `task` is, which waits in a launch.
    pub fn note_launch(&mut self, launch: Launch, task: u32) {
        let read = |address, bytes: &mut [u8]| self.read_memory(None, Address::global(address), bytes).is_ok();
        let frames = self.interpreter().and_then(|interpreter| {
            let reader = lanedb_cpython::Reader::new(interpreter.version, &read);
            Some(reader.frames(reader.task_state(interpreter.runtime, task)?, site::DEEPEST))
        });
        if self.launches.0.len() == MOST_KEPT {
            self.launches.0.pop_front();
        }
        self.launches.0.push_back((launch, site::encode(&frames.unwrap_or_default())));
    }

    pub fn launch_site(&self, wave: ThreadKey) -> Option<LaunchSite> {
        let position = self.target(wave.target).thread_info(wave.id).ok()?.position;
        let function = || {
            let (pc, module) =
                self.pc(wave).ok().and_then(|pc| Some((pc, &self.module_at(wave.target, pc)?.symbols)))?;
            Some(module.address(module.object.symbol_at(module.file_address(pc))?.address))
        };
        let kernel = if position.is_none() { function() } else { None };
        let is_its = |launch: &Launch| match &position {
            Some(position) => (launch.agent, launch.dispatch) == (position.agent, position.dispatch),
            None => kernel == Some(launch.kernel),
        };
        let (_, site) = self.launches.0.iter().rfind(|(launch, _)| launch.target == wave.target && is_its(launch))?;
        Some(LaunchSite { calls: site::decode(site).1, is_certain: position.is_some() })
            .filter(|it| !it.calls.is_empty())
    }
}
