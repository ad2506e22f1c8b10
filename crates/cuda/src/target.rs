//! The GPUs as the engine sees them. There is nothing to see until the program starts the driver.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use lanedb_machine::{Address, LaneMask, Register, Space};
use lanedb_target::{
    Agent, Architecture, Caller, Condition, Control, Dispatch, Error, Event, Focus, Gpu, Hook, Inspect, ModuleId,
    Queue, Result, Resume, Scope, ThreadId, ThreadInfo,
};

use crate::program::{Attempt, IS_RUNNING, LIBRARY, Program};
use crate::session::Session;
use crate::wakeup::Wakeup;
use crate::{Cuda, connect};

/// Every use of the driver begins here. Until then a process can fork, and each child use a GPU of its own.
const START: Hook = Hook { library: LIBRARY, function: "cuInit" };
/// The last chance to look for a fault that the driver has hidden.
const ENDS: [Hook; 2] = [Hook { library: "libc.so", function: "exit" }, Hook { library: "libc.so", function: "_exit" }];

/// While other debuggers share the GPU, the driver now and then fails to announce a trap, and the warp waits for ever.
/// So a GPU that has breakpoints is stopped and looked at after so many ticks of running.
const TICKS_OF_SILENCE: u64 = 20;

pub struct CudaTarget {
    /// `None` in a replay.
    backend: Option<Cuda>,
    hooks: &'static [Hook],
    session: Option<Session>,
    program: Option<Program>,
    announces_launches: bool,
    scope: Scope,
    /// Events that belong to no session.
    events: VecDeque<Event>,
    wakeup: Wakeup,
}

impl CudaTarget {
    pub fn new(backend: Option<Cuda>, session: Option<Session>) -> Result<CudaTarget> {
        let wakeup = Wakeup::new().map_err(|error| Error::io("Cannot watch for CUDA's events", error))?;
        let (scope, events) = (Scope::None, VecDeque::new());
        Ok(CudaTarget {
            backend,
            hooks: &[START],
            session,
            program: None,
            announces_launches: false,
            scope,
            events,
            wakeup,
        })
    }

    /// Joins the program's driver if it is running already, and otherwise when it starts.
    pub fn attach(&mut self, pid: u32) {
        if let Some(program) = Program::find(pid).filter(|program| program.read(IS_RUNNING).is_ok_and(|it| it != 0)) {
            self.join(program, connect::attach);
        }
    }

    fn join(&mut self, program: Program, how: impl FnOnce(&Cuda, &Program, BorrowedFd<'_>) -> Attempt<Session>) {
        let Some(backend) = &self.backend else { return };
        match how(backend, &program, self.wakeup.bell.as_fd()) {
            Ok(session) => (self.session, self.program, self.hooks) = (Some(session), Some(program), &ENDS),
            Err(why) => {
                self.hooks = &[];
                self.events
                    .push_back(Event::Warning(format!("Only host code can be debugged, not CUDA kernels: {why}.")));
            }
        }
        if std::mem::take(&mut self.announces_launches) {
            self.announce_launches();
        }
        self.wakeup.ring();
    }

    fn disconnect(&mut self) {
        if let Some(mut session) = self.session.take() {
            session.unload(|_| true);
            if let (Some(backend), Some(program)) = (&self.backend, self.program.take()) {
                session.leave(&program, &*backend.hosts, self.wakeup.bell.as_fd());
            }
            self.events.append(&mut session.events);
        }
        self.wakeup.keep_ticking(false);
    }

    fn session(&self) -> Result<&Session> {
        self.session.as_ref().ok_or(Error::NoThread)
    }

    /// The session, for a change that may give it work or events.
    fn session_mut(&mut self) -> Result<&mut Session> {
        self.wakeup.ring();
        self.session.as_mut().ok_or(Error::NoThread)
    }

    fn device_architecture(&self, device: Option<u32>) -> Result<Arc<dyn Architecture>> {
        let device = device.and_then(|device| self.session.as_ref()?.devices.get(&device));
        Ok(device.ok_or_else(|| Error::Refused("That code is no longer loaded.".into()))?.architecture.clone())
    }
}

impl Drop for CudaTarget {
    fn drop(&mut self) {
        self.disconnect();
    }
}

impl Inspect for CudaTarget {
    fn threads(&self) -> Vec<ThreadId> {
        self.session.iter().flat_map(|session| session.warps.iter().map(|(id, _)| id)).collect()
    }

    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo> {
        Ok(self.session()?.warps.get(thread)?.info())
    }

    fn architecture(&self, thread: ThreadId) -> Result<Arc<dyn Architecture>> {
        self.device_architecture(Some(self.session()?.warps.get(thread)?.slot.device))
    }

    fn module_architecture(&self, module: ModuleId) -> Result<Arc<dyn Architecture>> {
        self.device_architecture(self.session()?.cubins.device_of(module))
    }

    fn active_lanes(&self, thread: ThreadId) -> Result<LaneMask> {
        Ok(self.session()?.still_warp(thread)?.state.active)
    }

    fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        self.session.as_ref().ok_or(Error::Memory(address))?.read_memory(focus, address, bytes)
    }

    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        self.session()?.read_register(focus, register)
    }

    fn waiting_lane_pc(&self, focus: Focus) -> Option<u64> {
        self.session.as_ref()?.waiting_lane_pc(focus)
    }

    fn callers(&self, focus: Focus) -> Result<Option<Vec<Caller>>> {
        self.session()?.callers(focus).map(Some)
    }

    fn result_address(&self, focus: Focus, size: u64) -> Option<Address> {
        self.session.as_ref()?.result_address(focus, size)
    }

    fn generic_pointer(&self, _: Focus, address: Address) -> Result<u64> {
        match address.space {
            Space::Global | Space::Generic => Ok(address.offset),
            _ => Err(Error::Refused(format!("NVIDIA's driver does not tell the generic address of {address}."))),
        }
    }

    /// A driver that is still starting has nothing to show, yet it is in use and must be detached from.
    fn gpu(&self) -> Option<&dyn Gpu> {
        self.session.as_ref().is_none_or(|session| !session.devices.is_empty()).then_some(self)
    }
}

impl Control for CudaTarget {
    fn event_fd(&self) -> BorrowedFd<'_> {
        self.wakeup.fd()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        if let Some(ticks) = self.wakeup.take()
            && let Some(session) = self.session.as_mut().filter(|session| !session.is_still)
        {
            // They fail if the program is just ending its use of the GPU.
            _ = session.look_for_silent_fault();
            if ticks.is_multiple_of(TICKS_OF_SILENCE) && session.expects_traps() {
                _ = session.look_for_lost_traps();
            }
        }
        let queued = self.events.pop_front().or_else(|| self.session.as_mut()?.events.pop_front());
        let Some(session) = self.session.as_mut().filter(|_| queued.is_none()) else { return Ok(queued) };
        let has_more = session.work()?;
        let event = session.events.pop_front();
        self.wakeup.keep_ticking(!session.is_still && !session.devices.is_empty());
        if has_more {
            self.wakeup.ring();
        }
        Ok(event)
    }

    fn set_scope(&mut self, scope: Scope) -> Result<()> {
        self.scope = scope;
        if self.session.is_some() { self.session_mut()?.set_scope(scope) } else { Ok(()) }
    }

    fn hold(&mut self, thread: ThreadId) -> Result<()> {
        self.session_mut()?.hold(thread)
    }

    fn resume(&mut self, thread: ThreadId, resume: Resume) -> Result<()> {
        self.session_mut()?.resume(thread, resume)
    }

    fn write_memory(&self, focus: Option<Focus>, address: Address, bytes: &[u8]) -> Result<()> {
        self.session.as_ref().ok_or(Error::Memory(address))?.write_memory(focus, address, bytes)
    }

    fn write_register(&self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()> {
        self.session()?.write_register(focus, register, bytes)
    }

    fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()> {
        self.session_mut()?.insert_breakpoint(address, filter)
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        self.session.as_mut().map_or(Ok(()), |session| session.remove_breakpoint(address))
    }

    fn hooks(&self) -> &'static [Hook] {
        self.hooks
    }

    fn hook_reached(&mut self, hook: Hook, pid: u32) {
        self.hooks = if hook == ENDS[0] { &ENDS[1..] } else { &[] };
        if hook != START {
            // A fault shows some milliseconds after its kernel has ended, and stopping the GPU waits for that. It fails
            // if the program has ended its use of the GPU.
            _ = self.session_mut().and_then(|session| session.suspend().and_then(|()| session.look_for_silent_fault()));
        // A child whose parent had started the driver can't use it.
        } else if let Some(program) = Program::find(pid).filter(|program| program.read(IS_RUNNING).unwrap_or(0) == 0) {
            let scope = self.scope;
            self.join(program, |cuda, program, bell| connect::start(cuda, program, bell, scope));
        }
    }

    fn announce_launches(&mut self) {
        if !std::mem::replace(&mut self.announces_launches, true)
            && let Some(session) = &self.session
        {
            // Without it, a fault only lacks the place of its launch.
            _ = session.api.announce_launches(true);
        }
    }

    fn host_replaced(&mut self) {
        self.disconnect();
        (self.hooks, self.announces_launches) = (&[START], false);
        self.wakeup.ring();
    }

    fn host_detached(&mut self) {
        self.disconnect();
    }
}

impl Gpu for CudaTarget {
    fn lane_id(&self, focus: Focus) -> Result<String> {
        Ok(self.session()?.warps.get(focus.thread)?.lane_id(focus.lane))
    }

    fn agents(&self) -> Vec<Agent> {
        self.session.as_ref().map(Session::agents).unwrap_or_default()
    }

    /// The driver says nothing of streams.
    fn queues(&self) -> Vec<Queue> {
        Vec::new()
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        self.session.as_ref().map(|session| session.warps.dispatches()).unwrap_or_default()
    }
}
