//! A live process: its targets, and the code loaded into them.

use std::cell::RefCell;
use std::rc::Rc;

use lanedb_machine::{Address, Lane, Space};
use lanedb_symbols::Module;
use lanedb_target::{Control, Focus, Host, ModuleId, ModuleKind, ThreadId};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::breakpoints::Sites;
use crate::control::RunControl;
use crate::jit::Jit;
use crate::stack::Stack;
use crate::threads::Threads;

/// One of a process's targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TargetId(usize);

impl TargetId {
    pub const HOST: TargetId = TargetId(0);
}

/// A thread of a process, whether or not the user has a number for it yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ThreadKey {
    pub target: TargetId,
    pub id: ThreadId,
}

impl ThreadKey {
    pub fn is_host(self) -> bool {
        self.target == TargetId::HOST
    }

    pub fn focus(self, lane: Lane) -> Focus {
        Focus { thread: self.id, lane }
    }
}

/// An ELF image in the process, with its symbols.
#[derive(Clone, Debug)]
pub struct LoadedModule {
    /// A path, or a URI for code that has no file of its own.
    pub name: String,
    /// How it came to be loaded.
    pub kind: ModuleKind,
    /// Its symbols, and where they were loaded.
    pub symbols: Module,
    pub(crate) target: TargetId,
    pub(crate) id: ModuleId,
}

pub(crate) struct Process {
    // Dropped first, so that the program doesn't see its GPUs go.
    pub host: Box<dyn Host>,
    gpus: Vec<Box<dyn Control>>,
    pub attached: bool,
    pub modules: Vec<LoadedModule>,
    /// Libraries whose symbols the user has discarded.
    pub unread: Vec<LoadedModule>,
    pub threads: RefCell<Threads>,
    pub control: RunControl,
    pub sites: Sites,
    pub jit: Jit,
    /// Stacks unwound since the program last changed.
    pub stacks: RefCell<FxHashMap<(ThreadKey, Lane), Rc<Stack>>>,
}

impl Process {
    pub fn new(host: Box<dyn Host>, gpus: Vec<Box<dyn Control>>, attached: bool, non_stop: bool) -> Process {
        Process {
            host,
            gpus,
            attached,
            modules: Vec::new(),
            unread: Vec::new(),
            threads: RefCell::default(),
            control: RunControl::new(non_stop),
            sites: Sites::default(),
            jit: Jit::default(),
            stacks: RefCell::default(),
        }
    }

    /// The host, then the GPUs.
    pub fn target_ids(&self) -> impl Iterator<Item = TargetId> + use<> {
        (0..=self.gpus.len()).map(TargetId)
    }

    pub fn target(&self, id: TargetId) -> &dyn Control {
        match id.0.checked_sub(1) {
            None => &*self.host,
            Some(index) => &*self.gpus[index],
        }
    }

    pub fn target_mut(&mut self, id: TargetId) -> &mut dyn Control {
        match id.0.checked_sub(1) {
            None => &mut *self.host,
            Some(index) => &mut *self.gpus[index],
        }
    }

    pub fn take_gpus(&mut self) -> Vec<Box<dyn Control>> {
        std::mem::take(&mut self.gpus)
    }

    /// Lets each GPU back end look at a module that the host has just loaded.
    pub fn show_gpus(&mut self, module: &lanedb_target::Module) -> Result {
        let pid = self.host.pid();
        for gpu in &mut self.gpus {
            gpu.host_loaded(pid, module, &mut *self.host)?;
        }
        Ok(())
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

    pub fn read_memory(&self, from: Option<(ThreadKey, Lane)>, address: Address, bytes: &mut [u8]) -> TargetResult {
        self.access(from, address, |target, focus, address| target.read_memory(focus, address, bytes))
    }

    pub fn write_memory(&self, from: Option<(ThreadKey, Lane)>, address: Address, bytes: &[u8]) -> TargetResult {
        self.invalidate();
        self.access(from, address, |target, focus, address| target.write_memory(focus, address, bytes))
    }

    /// Tries the thread's own target, then the others: a host has pointers to device memory, and the reverse.
    fn access(
        &self,
        from: Option<(ThreadKey, Lane)>,
        address: Address,
        mut attempt: impl FnMut(&dyn Control, Option<Focus>, Address) -> TargetResult,
    ) -> TargetResult {
        let global = matches!(address.space, Space::Global | Space::Generic).then(|| Address::global(address.offset));
        let own = from.map_or(TargetId::HOST, |(thread, _)| thread.target);
        let own_address = global.filter(|_| own == TargetId::HOST).unwrap_or(address);
        attempt(self.target(own), from.map(|(thread, lane)| thread.focus(lane)), own_address).or_else(|error| {
            let mut others = self.target_ids().filter(|&id| id != own);
            let found = global.is_some_and(|global| others.any(|id| attempt(self.target(id), None, global).is_ok()));
            if found { Ok(()) } else { Err(error) }
        })
    }
}

type TargetResult = lanedb_target::Result<()>;

/// The number in the first 8 of `bytes`.
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    lanedb_expr::little_endian(&bytes[..bytes.len().min(8)]) as u64
}
