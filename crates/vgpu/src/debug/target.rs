use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use lanedb_machine::{Address, LaneMask, Register, Space};
use lanedb_target::{
    Architecture, Caller, Condition, Error, Event, Focus, Gpu, ModuleId, Motion, Result, Resume, Scope, Target,
    ThreadId, ThreadInfo, Watch, WatchId, Watchpoints,
};
use nix::sys::eventfd::EventFd;
use nix::sys::signal::Signal;

use super::memory::{generic_pointer, resolve, visit_global};
use super::{Debugger, Traps, inventory};
use crate::amd::{self, registers};
use crate::schedule::{Group, Locked, State};
use crate::{HostCall, Server, Service, VirtualGpu};

/// The signals that waves raise, and so the only ones that they can be given.
const SIGNALS: [Signal; 6] =
    [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGABRT, Signal::SIGTRAP, Signal::SIGFPE];

/// A debugger's hold on a [`VirtualGpu`]. Dropping it lets the GPU run free.
pub struct VirtualTarget {
    pub(super) gpu: VirtualGpu,
    bell: Arc<EventFd>,
    server: Option<Server>,
}

impl State {
    fn debugger_mut(&mut self) -> &mut Debugger {
        self.debugger.as_mut().expect("the GPU has a debugger for as long as its target lives")
    }

    fn traps_mut(&mut self) -> &mut Traps {
        Arc::make_mut(&mut self.debugger_mut().traps)
    }

    /// Tells the debugger if a change of holds or scope has left a wave that it follows stuck at its barrier.
    fn report_blocked(&mut self, thread: ThreadId) {
        let (scope, mut events) = (self.debugger_mut().scope, Vec::new());
        if let Some((group, _)) = self.find_mut(thread) {
            group.report_blocked(scope, &mut events);
        }
        self.debugger_mut().raise(events);
    }

    fn set_breakpoint(&self, address: u64, set: bool) -> Result<()> {
        let module = self.modules.iter().find(|module| module.object.code.contains(address));
        module.ok_or(Error::Memory(Address::global(address)))?.object.code.set_breakpoint(address, set);
        Ok(())
    }
}

impl VirtualTarget {
    pub(crate) fn new(gpu: VirtualGpu, bell: Arc<EventFd>) -> VirtualTarget {
        VirtualTarget { gpu, bell, server: None }
    }

    /// Serves this process's child for as long as the target lives, and gives the [name](Server::name) of the socket.
    pub fn serve(&mut self, service: Service) -> crate::Result<&str> {
        Ok(self.server.insert(Server::start(self.gpu.clone(), service)?).name())
    }

    pub(super) fn lock(&self) -> Locked<'_> {
        self.gpu.scheduler().lock()
    }

    fn still(&self) -> Locked<'_> {
        self.gpu.scheduler().still()
    }

    /// The state, with the wave's group in it if the wave is alive. Other groups may be running.
    fn lock_with(&self, thread: ThreadId) -> Locked<'_> {
        let state = self.lock();
        if state.find(thread).is_some() { state } else { state.still() }
    }

    pub(super) fn with_wave<T>(&self, thread: ThreadId, read: impl FnOnce(&Group, usize) -> Result<T>) -> Result<T> {
        let state = self.lock_with(thread);
        let (group, index) = state.find(thread).ok_or(Error::NoThread)?;
        read(group, index)
    }

    fn change_wave(&self, thread: ThreadId, change: impl FnOnce(&mut Group, usize) -> Result<()>) -> Result<()> {
        let mut state = self.still();
        let (group, index) = state.find_mut(thread).ok_or(Error::NoThread)?;
        change(group, index)
    }

    fn write_global(&self, address: Address, bytes: &[u8]) -> Result<()> {
        let mut state = self.still();
        let memory = state.client.as_ref().ok_or(Error::Memory(address))?.memory.clone();
        let is_code = |at| state.modules.iter().any(|module| module.object.code.contains(at));
        if is_code(address.offset) || is_code(address.plus(bytes.len().saturating_sub(1) as u64).offset) {
            return Err(Error::Refused("The virtual GPU's code can't be changed.".into()));
        }
        visit_global(&memory, address, bytes.len(), |_, _| true)?;
        visit_global(&memory, address, bytes.len(), |at, part| {
            if memory.find(at).is_some() {
                state.tools.transfer(&HostCall::default(), None, Some(at..at + part.len() as u64));
            }
            memory.store(at, &bytes[part]).is_ok()
        })
    }
}

impl Drop for VirtualTarget {
    fn drop(&mut self) {
        let mut state = self.still();
        for &address in state.debugger.take().iter().flat_map(|debugger| debugger.traps.breakpoints.keys()) {
            // Every breakpoint that is listed is in loaded code.
            let _ = state.set_breakpoint(address, false);
        }
        for group in state.groups.values_mut() {
            group.live().for_each(|index| drop(group.resume(index, Resume::default())));
        }
        for key in state.groups.keys().copied().collect::<Vec<_>>() {
            state.line_up(key, false);
        }
    }
}

impl Target for VirtualTarget {
    fn event_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        Ok(self.lock().debugger_mut().next_event())
    }

    fn threads(&self) -> Vec<ThreadId> {
        self.still().groups.values().flat_map(|group| group.live().map(|index| group.place.wave_id(index))).collect()
    }

    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo> {
        self.with_wave(thread, |group, index| {
            let (target_id, used_lanes) = (inventory::wave_id(group, index), group.view(index).used_lanes().count());
            Ok(ThreadInfo { target_id, name: None, used_lanes, position: Some(group.place.position(index)) })
        })
    }

    fn architecture(&self, thread: ThreadId) -> Result<Arc<dyn Architecture>> {
        self.with_wave(thread, |group, _| {
            Ok(amd::architecture(group.place.dispatch.launch.kernel.object.code.architecture()))
        })
    }

    fn module_architecture(&self, module: ModuleId) -> Result<Arc<dyn Architecture>> {
        let state = self.lock();
        let found = state.modules.iter().find(|other| other.object.module().id == module);
        let found = found.ok_or_else(|| Error::Refused("The code object was unloaded.".into()))?;
        Ok(amd::architecture(found.object.code.architecture()))
    }

    fn active_lanes(&self, thread: ThreadId) -> Result<LaneMask> {
        self.with_wave(thread, |group, index| Ok(group.view(index).active_lanes()))
    }

    fn set_scope(&mut self, scope: Scope) -> Result<()> {
        let state = self.lock();
        if state.debugger.as_ref().is_some_and(|debugger| debugger.scope == scope) {
            return Ok(());
        }
        let mut state = state.still();
        state.debugger_mut().scope = scope;
        state.debugger_mut().settled();
        if let Scope::Only(thread) = scope {
            state.report_blocked(thread);
        }
        Ok(())
    }

    fn hold(&mut self, thread: ThreadId) -> Result<()> {
        let mut state = self.lock_with(thread);
        let (group, index) = state.find_mut(thread).ok_or(Error::NoThread)?;
        group.held |= 1 << index;
        state.report_blocked(thread);
        Ok(())
    }

    fn resume(&mut self, thread: ThreadId, resume: Resume) -> Result<()> {
        if let Some(number) = resume.signal.filter(|&number| !SIGNALS.iter().any(|&signal| signal as i32 == number)) {
            let name = Signal::try_from(number).map_or(number.to_string(), |signal| signal.to_string());
            return Err(Error::Refused(format!("Resuming with signal {name} is not supported by this agent.")));
        }
        let mut state = if resume.signal.is_some() { self.still() } else { self.lock_with(thread) };
        let (group, index) = state.find_mut(thread).ok_or(Error::NoThread)?;
        let (key, dispatch, moving) = (group.place.key(), group.place.dispatch.id, resume.motion != Motion::Continue);
        if let Some(fault) = group.resume(index, resume) {
            state.abandon(dispatch, Some(*fault));
        }
        state.line_up(key, moving);
        state.report_blocked(thread);
        Ok(())
    }

    fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        let resolved = resolve(address);
        if resolved.space == Space::Global {
            let memory = self.lock().client.as_ref().ok_or(Error::Memory(address))?.memory.clone();
            return visit_global(&memory, address, bytes.len(), |at, part| memory.load(at, &mut bytes[part]).is_ok());
        }
        let Focus { thread, lane } = focus.ok_or(Error::Memory(address))?;
        self.with_wave(thread, |group, index| {
            let read = group.read_own(index, lane, resolved, bytes);
            read.ok_or_else(|| Error::Memory(address.plus(group.reachable(index, lane, resolved, bytes.len()))))
        })
    }

    fn write_memory(&self, focus: Option<Focus>, address: Address, bytes: &[u8]) -> Result<()> {
        let resolved = resolve(address);
        if resolved.space == Space::Global {
            return self.write_global(address, bytes);
        }
        let Focus { thread, lane } = focus.ok_or(Error::Memory(address))?;
        self.change_wave(thread, |group, index| {
            let written = group.write_own(index, lane, resolved, bytes);
            written.ok_or_else(|| Error::Memory(address.plus(group.reachable(index, lane, resolved, bytes.len()))))
        })
    }

    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        self.with_wave(focus.thread, |group, index| {
            registers::read(&group.slots[index].wave, register).ok_or(Error::Register(register))
        })
    }

    fn write_register(&self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()> {
        self.change_wave(focus.thread, |group, index| {
            registers::write(&mut group.slots[index].wave, register, bytes).ok_or(Error::Register(register))
        })
    }

    fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()> {
        let mut state = self.still();
        state.set_breakpoint(address, true)?;
        state.traps_mut().breakpoints.insert(address, filter);
        Ok(())
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        let mut state = self.still();
        // The program may have unloaded the code before the engine has heard of it.
        state.traps_mut().breakpoints.remove(&address).map_or(Ok(()), |_| state.set_breakpoint(address, false))
    }

    fn callers(&self, focus: Focus) -> Result<Option<Vec<Caller>>> {
        self.with_wave(focus.thread, |group, index| {
            Ok(Some(group.slots[index].wave.calls().iter().rev().map(registers::caller).collect()))
        })
    }

    fn generic_pointer(&self, _: Focus, address: Address) -> Result<u64> {
        generic_pointer(address)
    }

    fn watchpoints(&mut self) -> Option<&mut dyn Watchpoints> {
        Some(self)
    }

    fn gpu(&mut self) -> Option<&mut dyn Gpu> {
        Some(self)
    }
}

impl Watchpoints for VirtualTarget {
    fn insert(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        let address = resolve(watch.address);
        if !matches!(address.space, Space::Global | Space::Local | Space::PrivateLane) {
            return Err(Error::Refused(format!("Memory in {} can't be watched.", address.space.name())));
        }
        self.still().traps_mut().watches.push((id, Watch { address, ..watch }));
        Ok(())
    }

    fn remove(&mut self, id: WatchId) -> Result<()> {
        self.still().traps_mut().watches.retain(|&(other, _)| other != id);
        Ok(())
    }
}
