//! A process: its targets, and the code loaded into them.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use lanedb_machine::{Address, Lane, Space};
use lanedb_target::{Control, Focus, Hook, Host, Inspect};
use rustc_hash::FxHashMap;

use super::control::RunControl;
use super::jit::Jit;
use super::launches::Launches;
use super::python::PythonControl;
use super::sites::Sites;
use super::stack::Stack;
use super::threads::Threads;
use crate::error::{Error, Result};
use crate::ids::{InferiorKey, TargetId, ThreadKey};
use crate::module::LoadedModule;

/// A process's host, and its GPUs.
pub(crate) enum Targets {
    Live {
        // Dropped first, so that the program doesn't see its GPUs go.
        host: Box<dyn Host>,
        gpus: Vec<Box<dyn Control>>,
        attached: bool,
    },
    /// They can only be looked at. The host is the first.
    Snapshot { pid: u32, targets: Vec<Box<dyn Inspect>>, core: Option<PathBuf> },
}

pub(crate) struct Process {
    pub targets: Targets,
    inferior: InferiorKey,
    pub modules: Vec<LoadedModule>,
    /// Libraries whose symbols the user has discarded.
    pub unread: Vec<LoadedModule>,
    pub threads: RefCell<Threads>,
    pub control: RunControl,
    pub sites: Sites,
    /// The sites in the host that GPUs have asked for.
    pub hooks: Vec<(TargetId, Hook, u64)>,
    pub jit: Jit,
    pub python: PythonControl,
    pub launches: Launches,
    /// Stacks unwound since the program last changed.
    pub stacks: RefCell<FxHashMap<(ThreadKey, Lane), Rc<Stack>>>,
}

impl Process {
    pub fn new(inferior: InferiorKey, targets: Targets, threads: Threads, non_stop: bool) -> Process {
        Process {
            targets,
            inferior,
            modules: Vec::new(),
            unread: Vec::new(),
            threads: threads.into(),
            control: RunControl::new(non_stop),
            sites: Sites::default(),
            hooks: Vec::new(),
            jit: Jit::default(),
            python: PythonControl::default(),
            launches: Launches::default(),
            stacks: RefCell::default(),
        }
    }

    pub fn pid(&self) -> u32 {
        match &self.targets {
            Targets::Live { host, .. } => host.pid(),
            Targets::Snapshot { pid, .. } => *pid,
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self.targets, Targets::Live { .. })
    }

    pub fn is_attached(&self) -> bool {
        matches!(self.targets, Targets::Live { attached: true, .. })
    }

    /// The host, then the GPUs.
    pub fn target_ids(&self) -> impl Iterator<Item = TargetId> + use<> {
        let inferior = self.inferior;
        let count = match &self.targets {
            Targets::Live { gpus, .. } => 1 + gpus.len(),
            Targets::Snapshot { targets, .. } => targets.len(),
        };
        (0..count).map(move |index| TargetId { inferior, index })
    }

    /// A target, to look at.
    pub fn target(&self, id: TargetId) -> &dyn Inspect {
        match &self.targets {
            Targets::Live { host, .. } if id.is_host() => &**host,
            Targets::Live { gpus, .. } => &*gpus[id.index - 1],
            Targets::Snapshot { targets, .. } => &*targets[id.index],
        }
    }

    /// A target, to change. A snapshot refuses.
    pub fn live(&self, id: TargetId) -> Result<&dyn Control> {
        match &self.targets {
            Targets::Live { gpus, .. } if !id.is_host() => Ok(&*gpus[id.index - 1]),
            _ => Ok(self.host()?),
        }
    }

    pub fn live_mut(&mut self, id: TargetId) -> Result<&mut dyn Control> {
        match &mut self.targets {
            Targets::Live { host, .. } if id.is_host() => Ok(&mut **host),
            Targets::Live { gpus, .. } => Ok(&mut *gpus[id.index - 1]),
            Targets::Snapshot { .. } => Err(Error::NoProcess),
        }
    }

    pub fn host(&self) -> Result<&dyn Host> {
        let Targets::Live { host, .. } = &self.targets else { return Err(Error::NoProcess) };
        Ok(&**host)
    }

    pub fn host_mut(&mut self) -> Result<&mut dyn Host> {
        let Targets::Live { host, .. } = &mut self.targets else { return Err(Error::NoProcess) };
        Ok(&mut **host)
    }

    /// Its live GPUs.
    pub fn gpus_mut(&mut self) -> &mut [Box<dyn Control>] {
        if let Targets::Live { gpus, .. } = &mut self.targets { gpus } else { &mut [] }
    }

    /// The module of `target` that holds `address`.
    pub fn module_at(&self, target: TargetId, address: u64) -> Option<&LoadedModule> {
        self.modules.iter().rev().find(|module| module.target == target && module.symbols.contains(address))
    }

    pub fn pc(&self, thread: ThreadKey) -> Result<u64> {
        let target = self.target(thread.target);
        let register = target.architecture(thread.id)?.program_counter();
        Ok(little_endian(&target.read_register(thread.focus(0), register)?))
    }

    /// Forgets what was worked out from registers and memory, as they may have changed.
    pub fn invalidate(&self) {
        self.stacks.borrow_mut().clear();
    }

    pub fn read_memory(&self, from: Option<(ThreadKey, Lane)>, address: Address, bytes: &mut [u8]) -> Result {
        self.access(from, address, |target, focus, address| {
            Ok(self.target(target).read_memory(focus, address, bytes)?)
        })
    }

    pub fn write_memory(&self, from: Option<(ThreadKey, Lane)>, address: Address, bytes: &[u8]) -> Result {
        self.invalidate();
        self.access(from, address, |target, focus, address| {
            Ok(self.live(target)?.write_memory(focus, address, bytes)?)
        })
    }

    /// Tries the thread's own target, then the others: a host has pointers to device memory, and the reverse.
    fn access(
        &self,
        from: Option<(ThreadKey, Lane)>,
        address: Address,
        mut attempt: impl FnMut(TargetId, Option<Focus>, Address) -> Result,
    ) -> Result {
        let global = matches!(address.space, Space::Global | Space::Generic).then(|| Address::global(address.offset));
        let own = from.map_or(TargetId::host(self.inferior), |(thread, _)| thread.target);
        let own_address = global.filter(|_| own.is_host()).unwrap_or(address);
        attempt(own, from.map(|(thread, lane)| thread.focus(lane)), own_address).or_else(|error| {
            let mut others = self.target_ids().filter(|&id| id != own);
            let found = global.is_some_and(|global| others.any(|id| attempt(id, None, global).is_ok()));
            if found { Ok(()) } else { Err(error) }
        })
    }
}

/// The number in the first 8 of `bytes`.
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    lanedb_expr::little_endian(&bytes[..bytes.len().min(8)]) as u64
}
