//! The GPUs as the engine sees them. There is nothing to see until the program loads the driver.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanedb_machine::{Address, LaneMask, Register, Space};
use lanedb_target::{
    Agent, Architecture, Caller, Condition, Control, Dispatch, Error, Event, Focus, Gpu, Inspect, Module, ModuleId,
    ModuleKind, Queue, Result, Resume, Scope, ThreadId, ThreadInfo,
};

use crate::api::{Api, Outcome};
use crate::driver::{Driver, Library, Recorder};
use crate::session::Session;
use crate::startup;
use crate::wakeup::Wakeup;

pub struct CudaTarget {
    session: Option<Session>,
    scope: Scope,
    /// Events that belong to no session.
    events: VecDeque<Event>,
    wakeup: Wakeup,
    record: Option<PathBuf>,
}

impl CudaTarget {
    pub fn new(record: Option<PathBuf>) -> Result<CudaTarget> {
        let wakeup = Wakeup::new().map_err(|error| Error::io("Cannot watch for CUDA's events", error))?;
        Ok(CudaTarget { session: None, scope: Scope::None, events: VecDeque::new(), wakeup, record })
    }

    pub fn connect(&mut self, driver: Box<dyn Driver>, pid: Option<u32>) -> Outcome {
        self.session = Some(Session::new(Api::start(driver)?, pid, self.scope));
        self.wakeup.ring();
        Ok(())
    }

    /// Starts the driver's debugger and points the program's driver at it. The error is the end of a sentence.
    fn start(&mut self, pid: u32, path: &Path, bias: u64, host: &dyn Control) -> Result<(), String> {
        let session = startup::new_session();
        let settings = startup::settings(path, session);
        let settings = settings.ok_or_else(|| format!("{} has no debugger interface", path.display()))?;
        let library = Library::open(session, Arc::clone(&self.wakeup.bell))?;
        let driver: Box<dyn Driver> = match &self.record {
            Some(file) => Box::new(Recorder::new(library, file).map_err(|why| format!("{}: {why}", file.display()))?),
            None => Box::new(library),
        };
        self.connect(driver, Some(pid)).map_err(|failure| failure.code.to_string())?;
        startup::apply(&settings, bias, host).map_err(|error| error.to_string())
    }

    fn disconnect(&mut self) {
        if let Some(mut session) = self.session.take() {
            session.unload(|_| true);
            self.events.append(&mut session.events);
        }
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

    fn generic_pointer(&self, _: Focus, address: Address) -> Result<u64> {
        match address.space {
            Space::Global | Space::Generic => Ok(address.offset),
            _ => Err(Error::Refused(format!("NVIDIA's driver does not tell the generic address of {address}."))),
        }
    }

    fn gpu(&self) -> Option<&dyn Gpu> {
        Some(self)
    }
}

impl Control for CudaTarget {
    fn event_fd(&self) -> BorrowedFd<'_> {
        self.wakeup.fd()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        if self.wakeup.take()
            && let Some(session) = self.session.as_mut().filter(|session| session.expects_traps())
        {
            // It fails if the program is just ending its use of the GPU.
            _ = session.look_for_lost_traps();
        }
        let queued = self.events.pop_front().or_else(|| self.session.as_mut()?.events.pop_front());
        let Some(session) = self.session.as_mut().filter(|_| queued.is_none()) else { return Ok(queued) };
        let has_more = session.work()?;
        let event = session.events.pop_front();
        self.wakeup.expect_traps(session.expects_traps());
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

    fn host_loaded(&mut self, pid: u32, module: &Module, host: &mut dyn Control) -> Result<()> {
        let driver = startup::driver_file(module);
        // A new program, or a driver that is loaded anew, knows nothing of the old session.
        if driver.is_some() || module.kind == ModuleKind::Executable {
            self.disconnect();
            self.wakeup.ring();
        }
        if let Some(Err(why)) = driver.map(|path| self.start(pid, path, module.bias, host)) {
            self.disconnect();
            self.events.push_back(Event::Warning(format!("Only host code can be debugged, not CUDA kernels: {why}.")));
        }
        Ok(())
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
