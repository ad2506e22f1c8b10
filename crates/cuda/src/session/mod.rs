//! One program's dealings with the driver: its GPUs, its code and its events.

mod access;
mod barrier;
mod breakpoints;
mod control;
mod faults;
mod guards;
mod hits;
mod stepping;

pub use faults::signal_of;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use lanedb_target::{Agent, Condition, Event, Result, Scope};
use rustc_hash::{FxHashMap, FxHashSet};

use self::guards::Guards;
use crate::api::{Api, DeviceInfo, DriverEvent, ImageInfo, Snapshot};
use crate::cubin::Cubins;
use crate::other_debuggers;
use crate::sass::Sass;
use crate::warps::Warps;
use lanedb_sass::Generation;

/// A GPU that the program has used.
pub struct Device {
    pub info: DeviceInfo,
    pub architecture: Arc<Sass>,
    /// The driver stops and starts a GPU only while the program has a context on it.
    pub contexts: u32,
    pub is_suspended: bool,
    /// The multiprocessors whose exceptions have been dealt with. The driver goes on listing them.
    pub blamed: BTreeSet<u32>,
    pub snapshot: Snapshot,
}

pub struct Session {
    pub api: Api,
    /// The program, unless this is a replay.
    pub pid: Option<u32>,
    pub devices: BTreeMap<u32, Device>,
    pub cubins: Cubins,
    pub warps: Warps,
    pub scope: Scope,
    /// Whether the GPUs are stopped, and `warps` is as they are.
    pub is_still: bool,
    /// Whether a fault of the present stop has been reported. Others that came with it have the same cause.
    pub has_reported_fault: bool,
    /// The engine's breakpoints and their filters.
    pub breakpoints: FxHashMap<u64, Option<Arc<Condition>>>,
    /// A breakpoint of the session's own, where a warp on a long motion is going.
    pub destination: Option<u64>,
    pub guards: Guards,
    /// How many bursts have been spent on bringing warps to barriers.
    pub gathering_bursts: usize,
    /// Whether the engine has been told what a warp at a barrier waits for.
    pub has_announced_wait: bool,
    /// Everywhere that a breakpoint has been. A warp that traps elsewhere does so of its own accord.
    pub trap_sites: FxHashSet<u64>,
    pub events: VecDeque<Event>,
    /// Whether the program waits to hear that the engine has dealt with `events`.
    owes_acknowledgement: bool,
}

impl Session {
    pub fn new(api: Api, pid: Option<u32>, scope: Scope) -> Session {
        Session {
            api,
            pid,
            devices: BTreeMap::new(),
            cubins: Cubins::default(),
            warps: Warps::default(),
            scope,
            is_still: scope != Scope::All,
            has_reported_fault: false,
            breakpoints: FxHashMap::default(),
            destination: None,
            guards: Guards::default(),
            gathering_bursts: 0,
            has_announced_wait: false,
            trap_sites: FxHashSet::default(),
            events: VecDeque::new(),
            owes_acknowledgement: false,
        }
    }

    /// Does a bounded amount of work, once the engine has had all earlier events. Tells whether there is more to do.
    pub fn work(&mut self) -> Result<bool> {
        if std::mem::take(&mut self.owes_acknowledgement) {
            self.api.acknowledge()?;
        }
        let (events, is_awaited) = self.api.take_events()?;
        self.owes_acknowledgement = is_awaited;
        for event in events {
            self.handle(event)?;
        }
        Ok(is_awaited || !self.events.is_empty() || self.advance()?)
    }

    pub fn handle(&mut self, event: DriverEvent) -> Result<()> {
        match event {
            DriverEvent::ContextCreated { device } => self.add_context(device)?,
            DriverEvent::ContextDestroyed { device, context } => {
                self.unload(|image| image.context == context);
                self.devices.entry(device).and_modify(|device| device.contexts = device.contexts.saturating_sub(1));
            }
            DriverEvent::Loaded(info) => self.load(info)?,
            DriverEvent::FunctionsLoaded { module } => {
                self.cubins.image_of(module).map_or(Ok(()), |info| self.load(info))?
            }
            DriverEvent::Launched { device, task, grid, entry } => {
                // Before this launch can be taken for the one that made it.
                self.look_for_silent_fault()?;
                if !self.has_unreported_fault() {
                    self.events.push_back(Event::Launched { task, agent: device + 1, dispatch: grid, kernel: entry });
                }
            }
            DriverEvent::Unloaded { handle } => self.unload(|image| image.handle == handle),
            DriverEvent::Suspended { faulted } => {
                self.suspend()?;
                if faulted && self.warps.find_notable(|warp| warp.state.exception != 0).is_none() {
                    self.blame_exited_warp();
                }
                if faulted {
                    self.take_new_exceptions();
                }
            }
            DriverEvent::InternalError(code) => self.warn(format!("CUDA kernels may not stop from here on: {code}.")),
            DriverEvent::AttachComplete | DriverEvent::DetachComplete | DriverEvent::Other => {}
        }
        Ok(())
    }

    fn load(&mut self, info: ImageInfo) -> Result<()> {
        let known = self.cubins.assertion_entries.len();
        let device = self.devices.get(&info.device).map(|device| Generation::of(&device.info.architecture));
        let module = self.cubins.add(info, device.unwrap_or_default(), self.api.image(info)?);
        for &entry in &self.cubins.assertion_entries[known..] {
            self.api.set_breakpoint(info.device, entry, true)?;
        }
        self.events.push_back(Event::Loaded(vec![module]));
        Ok(())
    }

    pub fn warn(&mut self, sentence: impl Into<String>) {
        self.events.push_back(Event::Warning(sentence.into()));
    }

    fn add_context(&mut self, index: u32) -> Result<()> {
        if let Some(device) = self.devices.get_mut(&index) {
            device.contexts += 1;
            return Ok(());
        }
        if let Some(other) = self.pid.and_then(|pid| other_debuggers::find(Path::new("/proc"), pid)) {
            self.warn(format!(
                "Another debugger holds CUDA process {other}. If that uses this GPU, the driver may lose stops or hang."
            ));
        }
        let (info, snapshot) = (self.api.device(index)?, self.api.empty_snapshot(index)?);
        let architecture = Arc::new(Sass::new(&info.architecture, self.cubins.listings.clone()));
        self.devices.insert(
            index,
            Device { info, architecture, contexts: 1, is_suspended: false, blamed: BTreeSet::new(), snapshot },
        );
        Ok(())
    }

    /// Forgets cubins, and the breakpoints in them.
    pub fn unload(&mut self, is_gone: impl Fn(&ImageInfo) -> bool) {
        _ = self.remove_guards();
        self.guards = Guards::default();
        let planted: Vec<(u32, u64)> = self.planted().collect();
        let ids = self.cubins.remove(is_gone);
        for (device, address) in planted.into_iter().filter(|&(_, address)| self.cubins.code_at(address).is_none()) {
            // The driver may have forgotten it already.
            _ = self.api.set_breakpoint(device, address, false);
            self.breakpoints.remove(&address);
            self.destination.take_if(|destination| *destination == address);
        }
        if !ids.is_empty() {
            self.events.push_back(Event::Unloaded(ids));
        }
    }

    pub fn agents(&self) -> Vec<Agent> {
        self.devices.iter().map(|(&index, device)| device.info.agent(index)).collect()
    }
}

impl Drop for Session {
    /// A program that was detached from runs on, and must not trap.
    fn drop(&mut self) {
        self.unload(|_| true);
        _ = self.resume_devices();
    }
}
