//! The process's devices, queues and dispatches, and what its GPUs must hear of its host.

use lanedb_machine::Lane;
use lanedb_target::{Agent, Dispatch, Gpu, Hook, Queue};

use super::Debugger;
use crate::error::Result;
use crate::ids::TargetId;
use crate::inferior::launches::LaunchSite;
use crate::inferior::process::Process;
use crate::inferior::stack::exported;

impl Debugger {
    /// The devices that the program uses.
    pub fn agents(&self) -> Vec<Agent> {
        self.gather(|gpu| gpu.agents())
    }

    /// Their queues.
    pub fn queues(&self) -> Vec<Queue> {
        self.gather(|gpu| gpu.queues())
    }

    /// The running dispatches.
    pub fn dispatches(&self) -> Vec<Dispatch> {
        self.gather(|gpu| gpu.dispatches())
    }

    fn gather<T>(&self, list: impl Fn(&dyn Gpu) -> Vec<T>) -> Vec<T> {
        let Some(process) = self.inferiors.process() else { return Vec::new() };
        process.target_ids().filter_map(|id| process.target(id).gpu().map(&list)).flatten().collect()
    }

    /// The Python calls that launched a wave's kernel, on a GPU that doesn't tell of them itself.
    pub fn launch_site(&self, thread: u32) -> Option<LaunchSite> {
        let process = self.process_with(thread).ok()?;
        process.launch_site(process.key_of(thread).ok()?)
    }

    /// Asks to hear of launches, if the program is Python.
    pub(super) fn request_launches(&mut self) {
        if let Some(process) = self.inferiors.process_mut().filter(|process| process.interpreter().is_some()) {
            process.gpus_mut().iter_mut().for_each(|gpu| gpu.announce_launches());
        }
    }

    /// Tells the GPUs that want to know of a host thread at `pc`. Their events are served before its stop.
    pub(super) fn serve_hooks(&mut self, pc: u64) -> Result {
        let reached: Vec<_> = self.process()?.hooks.iter().filter(|&&(.., address)| address == pc).copied().collect();
        for (target, hook, _) in reached {
            self.request_launches();
            let process = self.process_mut()?;
            let pid = process.pid();
            process.live_mut(target)?.hook_reached(hook, pid);
            while self.collect_from(target)? {}
            self.sync_own_sites();
        }
        Ok(())
    }

    /// How the system names a lane. A host thread's only lane has the thread's name.
    pub fn lane_id(&self, thread: u32, lane: Lane) -> Result<String> {
        let process = self.process_with(thread)?;
        let key = process.key_of(thread)?;
        match process.target(key.target).gpu() {
            Some(gpu) => Ok(gpu.lane_id(key.focus(lane))?),
            None => Ok(self.thread(thread)?.target_id),
        }
    }
}

impl Process {
    /// Each function of the host that a GPU must hear of, with its address.
    pub(super) fn find_hooks(&self) -> Vec<(TargetId, Hook, u64)> {
        let wanted = self.target_ids().flat_map(|id| {
            self.live(id).into_iter().flat_map(move |gpu| gpu.hooks().iter().map(move |&hook| (id, hook)))
        });
        let locate = |(id, hook): (TargetId, Hook)| {
            let is_library = |name: &str| name.rsplit('/').next().is_some_and(|file| file.starts_with(hook.library));
            let module = self.modules.iter().chain(&self.unread).find(|module| is_library(&module.name))?;
            Some((id, hook, exported(&module.symbols, hook.function)?))
        };
        wanted.filter_map(locate).collect()
    }
}
