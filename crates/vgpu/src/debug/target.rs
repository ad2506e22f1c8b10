use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use crate::amd::{self, Interpreter, generic_pointer, registers, resolve};
use crate::execute::{Group, Traps};
use crate::loader::CodeObject;
use crate::schedule::{Debugger, Locked, State};
use crate::{Options, Schedule, Server, Service, VirtualGpu};
use lanedb_machine::{Address, LaneMask, Register, Space};
use lanedb_target::{
    Architecture, Call, Caller, Checks, Condition, Control, Error, Event, Focus, Gpu, History, Inspect, ModuleId,
    Motion, Result, Resume, Scope, ThreadId, ThreadInfo, Watch, WatchId, WatchKind, Watchpoints, Writer,
};
use nix::sys::eventfd::EventFd;
use nix::sys::signal::Signal;

use super::checks::Checking;
use super::memory::visit_global;
use crate::memory::Memory;

/// The signals that waves raise, and so the only ones that they can be given.
const SIGNALS: [Signal; 6] =
    [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGABRT, Signal::SIGTRAP, Signal::SIGFPE];

/// A debugger's hold on a [`VirtualGpu`]. Dropping it lets the GPU run free.
pub struct VirtualTarget {
    pub(super) gpu: VirtualGpu,
    event_fd: Arc<EventFd>,
    server: Option<Server>,
    pub(super) checking: Checking,
    /// The schedule to use when the debugger asks for none.
    pub(super) own_schedule: Schedule,
    /// Replays run on the debugger's thread.
    pub(super) interpreter: Interpreter,
}

impl State {
    pub(super) fn debugger_mut(&mut self) -> &mut Debugger {
        self.debugger.as_mut().expect("a target is only dropped once its host is detached")
    }

    fn traps_mut(&mut self) -> &mut Traps {
        Arc::make_mut(&mut self.debugger_mut().traps)
    }

    /// Tells the debugger if a change of holds or scope has left a wave that it follows stuck at its barrier.
    fn report_blocked(&mut self, thread: ThreadId) {
        let (scope, mut events) = (self.debugger_mut().scope, Vec::new());
        let is_present = !self.is_rewound();
        if let Some((group, _)) = self.find_mut(thread).filter(|_| is_present) {
            group.report_blocked(scope, &mut events);
        }
        self.debugger_mut().raise(events);
    }

    /// Lets the debugger change a wave or its group. No turn may be running.
    fn change_wave<T>(&mut self, thread: ThreadId, change: impl FnOnce(&mut Group, usize) -> Result<T>) -> Result<T> {
        self.refuse_in_past()?;
        let key = self.find(thread).ok_or(Error::NoThread)?.0.id.key();
        let group = self.groups.get_mut(&key).ok_or(Error::NoThread)?;
        self.tools.record(|recorder| recorder.will_change_group(group));
        change(group, (thread.0 - key) as usize)
    }

    /// Lets the GPU run as if it never had a debugger. No turn may be running.
    pub(super) fn run_free(&mut self) {
        for &address in self.debugger.take().iter().flat_map(|debugger| debugger.traps.breakpoints.keys()) {
            // Every breakpoint that is listed is in loaded code.
            let _ = self.code_at(address).map(|code| code.clear_breakpoint(address));
        }
        self.update_recorder();
        self.release_all();
    }

    fn code_at(&self, address: u64) -> Result<&CodeObject> {
        let module = self.modules.iter().find(|module| module.object.has_code_at(address));
        Ok(&module.ok_or(Error::Memory(Address::global(address)))?.object)
    }
}

impl VirtualGpu {
    /// A GPU that runs only what the target allows.
    pub fn debugged(options: Options) -> crate::Result<(VirtualGpu, VirtualTarget)> {
        let debugger = Debugger::new()?;
        let event_fd = debugger.event_fd();
        let gpu = VirtualGpu::with_debugger(&options, Some(debugger));
        Ok((gpu.clone(), VirtualTarget::new(gpu, event_fd)))
    }

    /// Takes hold of a GPU that has run free so far, and pauses it.
    pub(super) fn attach(&self) -> crate::Result<VirtualTarget> {
        let debugger = Debugger::new()?;
        let event_fd = debugger.event_fd();
        self.scheduler().paused().debugger = Some(debugger);
        Ok(VirtualTarget::new(self.clone(), event_fd))
    }
}

impl VirtualTarget {
    fn new(gpu: VirtualGpu, event_fd: Arc<EventFd>) -> VirtualTarget {
        let own_schedule = gpu.scheduler().lock().schedule();
        VirtualTarget {
            gpu,
            event_fd,
            server: None,
            checking: Checking::default(),
            own_schedule,
            interpreter: Interpreter::default(),
        }
    }

    /// Gives it the source lines that its checks need, and that it explains faults with.
    pub fn set_annotator(&mut self, annotator: Arc<dyn lanedb_target::Annotator>) {
        self.checking.annotator = Some(annotator);
    }

    /// Serves this process's child for as long as the target lives, and gives the [name](Server::name) of the socket.
    pub fn serve(&mut self, service: Service) -> crate::Result<&str> {
        Ok(self.server.insert(Server::start(self.gpu.clone(), service)?).name())
    }

    /// Serves the process `pid`, which has inherited the name of an ancestor's `socket`.
    pub fn serve_descendant(&mut self, service: Service, socket: &str, pid: u32) -> crate::Result<()> {
        self.server = Some(Server::start_for(self.gpu.clone(), service, socket, pid)?);
        Ok(())
    }

    /// The code that is loaded.
    pub(super) fn modules(&self) -> Vec<lanedb_target::Module> {
        self.lock().modules.iter().map(|module| module.object.module()).collect()
    }

    pub(super) fn lock(&self) -> Locked<'_> {
        self.gpu.scheduler().lock()
    }

    pub(super) fn paused(&self) -> Locked<'_> {
        self.gpu.scheduler().paused()
    }

    /// The state, with the wave's group in it if the wave is alive. Other groups may be running.
    fn lock_with(&self, thread: ThreadId) -> Locked<'_> {
        let state = self.lock();
        if state.find_shown(thread).is_some() { state } else { state.paused() }
    }

    pub(super) fn with_wave<T>(&self, thread: ThreadId, read: impl FnOnce(&Group, usize) -> Result<T>) -> Result<T> {
        let state = self.lock_with(thread);
        let (group, index) = state.find_shown(thread).ok_or(Error::NoThread)?;
        read(group, index)
    }

    fn read_global(&self, address: Address, bytes: &mut [u8]) -> Result<()> {
        let mut state = self.lock();
        let memory = state.client.as_ref().ok_or(Error::Memory(address))?.memory.clone();
        let find = if state.is_rewound() { Memory::find_ever } else { Memory::find };
        visit_global(&memory, find, address, bytes.len(), |at, part| {
            let bytes = &mut bytes[part];
            state.read_past(at, bytes).unwrap_or_else(|| memory.load(at, bytes).is_ok())
        })
    }

    fn write_global(&self, address: Address, bytes: &[u8]) -> Result<()> {
        let mut state = self.paused();
        state.refuse_in_past()?;
        let memory = state.client.as_ref().ok_or(Error::Memory(address))?.memory.clone();
        let is_code = |at| state.modules.iter().any(|module| module.object.has_code_at(at));
        if is_code(address.offset) || is_code(address.plus(bytes.len().saturating_sub(1) as u64).offset) {
            return Err(Error::Refused("The virtual GPU's code can't be changed.".into()));
        }
        visit_global(&memory, Memory::find, address, bytes.len(), |_, _| true)?;
        visit_global(&memory, Memory::find, address, bytes.len(), |at, part| {
            let to = memory.find(at).map(|_| at..at + part.len() as u64);
            state.tools.transfer(None, None, to, || memory.store(at, &bytes[part]).is_ok())
        })
    }
}

impl Drop for VirtualTarget {
    fn drop(&mut self) {
        // The server goes first, or the waves of a program that was killed would run on, and print or fault.
        self.server = None;
        self.paused().run_free();
    }
}

impl Inspect for VirtualTarget {
    fn threads(&self) -> Vec<ThreadId> {
        let state = self.paused();
        state.shown_groups().into_iter().flat_map(|group| group.live().map(|index| group.id.wave_id(index))).collect()
    }

    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo> {
        self.with_wave(thread, |group, index| {
            let (position, used_lanes) = (group.id.position(index), group.view(index).used_lanes.count());
            let target_id = amd::names::wave(thread, position);
            Ok(ThreadInfo { target_id, name: None, used_lanes, position: Some(position) })
        })
    }

    fn architecture(&self, thread: ThreadId) -> Result<Arc<dyn Architecture>> {
        self.with_wave(thread, |group, _| Ok(amd::architecture(group.id.dispatch.launch.kernel.subtarget)))
    }

    fn module_architecture(&self, module: ModuleId) -> Result<Arc<dyn Architecture>> {
        let state = self.lock();
        let found = state.modules.iter().find(|other| other.object.module().id == module);
        let found = found.ok_or_else(|| Error::Refused("The code object was unloaded.".into()))?;
        Ok(amd::architecture(found.object.subtarget()))
    }

    fn active_lanes(&self, thread: ThreadId) -> Result<LaneMask> {
        self.with_wave(thread, |group, index| Ok(group.view(index).active_lanes))
    }

    fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        let resolved = resolve(address);
        if resolved.space == Space::Global {
            return self.read_global(address, bytes);
        }
        let Focus { thread, lane } = focus.ok_or(Error::Memory(address))?;
        self.with_wave(thread, |group, index| {
            let read = group.read_own(index, lane, resolved, bytes);
            read.ok_or_else(|| Error::Memory(address.plus(group.reachable(index, lane, resolved, bytes.len()))))
        })
    }

    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        self.with_wave(focus.thread, |group, index| {
            registers::read(&group.slots[index].wave, register).ok_or(Error::Register(register))
        })
    }

    fn callers(&self, focus: Focus) -> Result<Option<Vec<Caller>>> {
        self.with_wave(focus.thread, |group, index| {
            let wave = &group.slots[index].wave;
            Ok(Some(wave.calls().iter().rev().map(|call| registers::caller(call, wave.width())).collect()))
        })
    }

    fn generic_pointer(&self, _: Focus, address: Address) -> Result<u64> {
        generic_pointer(address)
    }

    fn gpu(&self) -> Option<&dyn Gpu> {
        Some(self)
    }
}

impl Control for VirtualTarget {
    fn event_fd(&self) -> BorrowedFd<'_> {
        self.event_fd.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        let mut state = self.gpu.scheduler().lock();
        state.replay(&mut self.interpreter);
        let mut event = state.debugger_mut().next_event();
        event.as_mut().and_then(|event| self.checking.explain(&state, event));
        state.keep_replaying();
        Ok(event)
    }

    fn set_scope(&mut self, scope: Scope) -> Result<()> {
        let state = self.lock();
        if state.debugger.as_ref().is_some_and(|debugger| debugger.scope == scope) {
            return Ok(());
        }
        let mut state = state.paused();
        state.debugger_mut().scope = scope;
        state.debugger_mut().settled();
        state.keep_replaying();
        if let Scope::Only(thread) = scope {
            state.report_blocked(thread);
        }
        Ok(())
    }

    fn hold(&mut self, thread: ThreadId) -> Result<()> {
        let mut state = self.lock_with(thread);
        if state.is_rewound() {
            return state.index_in_group(thread).map(drop);
        }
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
        let mut state = if resume.signal.is_some() { self.paused() } else { self.lock_with(thread) };
        state.index_in_group(thread)?;
        if let Some(past) = state.past_mut() {
            past.controls.entry(thread).or_default().resume(resume);
            return Ok(());
        }
        let (group, index) = state.find_mut(thread).ok_or(Error::NoThread)?;
        let (dispatch, moving) = (group.id.dispatch.id, resume.motion != Motion::Continue);
        if let Some(fault) = group.resume(index, resume) {
            state.abandon(dispatch, Some(*fault));
        }
        state.release(thread, moving);
        state.report_blocked(thread);
        Ok(())
    }

    fn write_memory(&self, focus: Option<Focus>, address: Address, bytes: &[u8]) -> Result<()> {
        let resolved = resolve(address);
        if resolved.space == Space::Global {
            return self.write_global(address, bytes);
        }
        if resolved.space == Space::Parameter {
            return Err(Error::Refused(
                "The value is read from the kernel's arguments, which can't be changed.".into(),
            ));
        }
        let Focus { thread, lane } = focus.ok_or(Error::Memory(address))?;
        let mut state = self.paused();
        let key = state.change_wave(thread, |group, index| {
            let written = group.write_own(index, lane, resolved, bytes).map(|()| group.id.key());
            written.ok_or_else(|| Error::Memory(address.plus(group.reachable(index, lane, resolved, bytes.len()))))
        })?;
        let owner = if resolved.space == Space::Local { Some(Focus { thread: ThreadId(key), lane: 0 }) } else { focus };
        let written = Watch { address: resolved, length: bytes.len() as u64, kind: WatchKind::Write, owner };
        state.tools.record(|recorder| recorder.note(written, Writer::Debugger));
        Ok(())
    }

    fn write_register(&self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()> {
        self.paused().change_wave(focus.thread, |group, index| {
            registers::write(&mut group.slots[index].wave, register, bytes).ok_or(Error::Register(register))
        })
    }

    fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()> {
        let mut state = self.paused();
        state.code_at(address)?.set_breakpoint(address, filter.clone().map(amd::compiled_filter));
        state.traps_mut().breakpoints.insert(address, filter);
        Ok(())
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        let mut state = self.paused();
        // The program may have unloaded the code before the engine has heard of it.
        let removed = state.traps_mut().breakpoints.remove(&address);
        removed.map_or(Ok(()), |_| state.code_at(address).map(|code| code.clear_breakpoint(address)))
    }

    fn call(&self, focus: Focus, call: &Call<'_>) -> Result<Vec<u8>> {
        self.call_in_lane(focus, call)
    }

    fn watchpoints(&mut self) -> Option<&mut dyn Watchpoints> {
        Some(self)
    }

    fn history(&mut self) -> Option<&mut dyn History> {
        Some(self)
    }

    fn set_checks(&mut self, checks: Checks) {
        self.checking.set(&self.gpu, checks);
    }

    fn host_detached(&mut self) {
        self.paused().run_free();
    }
}

impl Watchpoints for VirtualTarget {
    fn insert(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        let address = resolve(watch.address);
        if !matches!(address.space, Space::Global | Space::Local | Space::PrivateLane) {
            return Err(Error::Refused(format!("Memory in {} can't be watched.", address.space.name())));
        }
        self.paused().traps_mut().watches.push((id, Watch { address, ..watch }));
        Ok(())
    }

    fn insert_for_registers(&mut self, id: WatchId, thread: ThreadId) -> Result<bool> {
        let mut state = self.paused();
        state.refuse_in_past()?;
        state.traps_mut().stepped.push((id, thread));
        Ok(true)
    }

    fn remove(&mut self, id: WatchId) -> Result<()> {
        let mut state = self.paused();
        state.traps_mut().watches.retain(|&(other, _)| other != id);
        state.traps_mut().stepped.retain(|&(other, _)| other != id);
        Ok(())
    }
}
