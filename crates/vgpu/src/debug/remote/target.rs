//! The end that is with the debugger.

use std::cell::Cell;
use std::io::{self, IoSliceMut, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use lanedb_machine::{Address, LaneMask, Register};
use lanedb_target::{
    Activity, Agent, Architecture, Caller, Checks, Condition, Control, Dispatch, Error, Event, Focus, Gpu, Inspect,
    ModuleId, Queue, Result, Resume, SavedStop, Scope, ThreadId, ThreadInfo, Watch, WatchId, Watchpoints,
};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, getsockopt, recvmsg, sockopt::PeerCredentials};
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use super::messages::{CHUNK, GREETING, GpuEvent, Reply, Request, receive, send};
use crate::amd::generic_pointer;
use crate::debug::inventory::{Inventory, architecture_named};
use crate::server::status_number;

/// A monitor answers at once, unless its process has been stopped.
const PATIENCE: Duration = Duration::from_secs(60);

/// The virtual GPU of a process that has been attached to. It keeps no history.
pub struct RemoteTarget {
    socket: UnixStream,
    events: OwnedFd,
    /// Once it is, the GPU has no threads and can't be asked anything.
    is_lost: Cell<bool>,
    checks: Checks,
    warning: Option<String>,
}

impl RemoteTarget {
    /// Pauses the GPU of a process that this one is tracing. `None` if it has none.
    pub fn connect(pid: u32) -> Result<Option<RemoteTarget>> {
        let Ok(socket) = super::address(pid).and_then(|address| UnixStream::connect_addr(&address)) else {
            return Ok(None);
        };
        let failed = |error| Error::io("Cannot reach the program's virtual GPU", error);
        // Anybody can take an abstract name.
        let owner = getsockopt(&socket, PeerCredentials).map_err(|error| failed(error.into()))?.uid();
        if Some(owner) != status_number(pid, "Uid") && owner != 0 {
            return Err(failed(io::ErrorKind::PermissionDenied.into()));
        }
        let events =
            socket.set_read_timeout(Some(PATIENCE)).and_then(|()| receive_descriptor(&socket)).map_err(failed)?;
        if receive::<String>(&socket).map_err(failed)? != GREETING {
            return Err(failed(io::Error::other("it is in another version of lanedb")));
        }
        Ok(Some(RemoteTarget { socket, events, is_lost: false.into(), checks: Checks::default(), warning: None }))
    }

    fn attempt<T>(&self, exchange: impl FnOnce(&UnixStream) -> io::Result<T>) -> Result<T> {
        let outcome = if self.is_lost.get() { None } else { exchange(&self.socket).ok() };
        outcome.ok_or_else(|| {
            self.hang_up();
            Error::Refused("The lanedb that has the program's virtual GPU no longer answers.".into())
        })
    }

    fn hang_up(&self) {
        self.is_lost.set(true);
        // It fails only if the monitor has hung up first.
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        Ok(self.attempt(|socket| send(socket, &request).and_then(|()| receive::<Reply<T>>(socket)))??)
    }

    /// Makes a call that a GPU which has gone has no need of, so that the host can still be debugged.
    fn command(&self, request: Request) -> Result<()> {
        self.call(request).or_else(|error| if self.is_lost.get() { Ok(()) } else { Err(error) })
    }

    fn inventory(&self) -> Inventory {
        self.call(Request::Inventory).unwrap_or_default()
    }
}

fn receive_descriptor(socket: &UnixStream) -> io::Result<OwnedFd> {
    let (mut byte, mut room) = ([0], nix::cmsg_space!(i32));
    let mut buffers = [IoSliceMut::new(&mut byte)];
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut room), MsgFlags::MSG_CMSG_CLOEXEC)?;
    match message.cmsgs()?.next() {
        // SAFETY: the kernel has just made the descriptor for this process, and nothing else knows of it.
        Some(ControlMessageOwned::ScmRights(all)) if let [only] = all[..] => Ok(unsafe { OwnedFd::from_raw_fd(only) }),
        _ => Err(io::ErrorKind::ConnectionRefused.into()),
    }
}

impl Inspect for RemoteTarget {
    fn threads(&self) -> Vec<ThreadId> {
        self.call(Request::Threads).unwrap_or_default()
    }

    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo> {
        self.call(Request::ThreadInfo(thread))
    }

    fn architecture(&self, thread: ThreadId) -> Result<Arc<dyn Architecture>> {
        architecture_named(&self.call::<String>(Request::Architecture(thread))?)
    }

    fn module_architecture(&self, module: ModuleId) -> Result<Arc<dyn Architecture>> {
        architecture_named(&self.call::<String>(Request::ModuleArchitecture(module))?)
    }

    fn active_lanes(&self, thread: ThreadId) -> Result<LaneMask> {
        self.call(Request::ActiveLanes(thread))
    }

    fn read_memory(&self, focus: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        for (part, start) in bytes.chunks_mut(CHUNK).zip((0..).step_by(CHUNK)) {
            let request = Request::ReadMemory(focus, address.plus(start), part.len() as u32);
            let (read, outcome): (ByteBuf, Reply<()>) = self.call(request)?;
            part.iter_mut().zip(read).for_each(|(byte, read)| *byte = read);
            outcome?;
        }
        Ok(())
    }

    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        self.call(Request::ReadRegister(focus, register)).map(ByteBuf::into_vec)
    }

    fn callers(&self, focus: Focus) -> Result<Option<Vec<Caller>>> {
        self.call(Request::Callers(focus))
    }

    fn generic_pointer(&self, _: Focus, address: Address) -> Result<u64> {
        generic_pointer(address)
    }

    fn gpu(&self) -> Option<&dyn Gpu> {
        Some(self)
    }
}

impl Gpu for RemoteTarget {
    fn lane_id(&self, focus: Focus) -> Result<String> {
        self.call(Request::LaneId(focus))
    }

    fn activity(&self, wave: ThreadId) -> Option<Activity> {
        self.call(Request::Activity(wave)).ok()?
    }

    fn agents(&self) -> Vec<Agent> {
        self.inventory().agents
    }

    fn queues(&self) -> Vec<Queue> {
        self.inventory().queues()
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        self.inventory().dispatches()
    }

    fn save(&self, stop: Option<&SavedStop>, out: &mut dyn Write) -> Result<()> {
        let mut written = Ok(());
        let saved = self.attempt(|socket| {
            send(socket, &Request::Save(stop.cloned()))?;
            // Every piece is taken even if the disk is full, so that the next reply is found.
            while let piece @ [_, ..] = &receive::<ByteBuf>(socket)?[..] {
                if written.is_ok() {
                    written = out.write_all(piece);
                }
            }
            receive::<Reply<()>>(socket)
        })?;
        written.map_err(|error| Error::io("Cannot save the GPU", error))?;
        Ok(saved?)
    }
}

impl Control for RemoteTarget {
    fn event_fd(&self) -> BorrowedFd<'_> {
        self.events.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        if let Some(warning) = self.warning.take() {
            return Ok(Some(Event::Warning(warning)));
        }
        match self.call::<Option<GpuEvent>>(Request::NextEvent) {
            // The monitor goes when the program ends. Nobody else is left to make the descriptor unreadable.
            Err(_) if self.is_lost.get() => {
                let _ = nix::unistd::read(&self.events, &mut [0; 8]);
                Ok(None)
            }
            event => Ok(event?.map(Event::from)),
        }
    }

    fn set_scope(&mut self, scope: Scope) -> Result<()> {
        self.command(Request::SetScope(scope))
    }

    fn hold(&mut self, thread: ThreadId) -> Result<()> {
        self.command(Request::Hold(thread))
    }

    fn resume(&mut self, thread: ThreadId, resume: Resume) -> Result<()> {
        self.command(Request::Resume(thread, resume))
    }

    fn write_memory(&self, focus: Option<Focus>, address: Address, bytes: &[u8]) -> Result<()> {
        self.call(Request::WriteMemory(focus, address, ByteBuf::from(bytes)))
    }

    fn write_register(&self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()> {
        self.call(Request::WriteRegister(focus, register, ByteBuf::from(bytes)))
    }

    fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()> {
        self.call(Request::InsertBreakpoint(address, filter.map(Arc::unwrap_or_clone)))
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        self.command(Request::RemoveBreakpoint(address))
    }

    fn watchpoints(&mut self) -> Option<&mut dyn Watchpoints> {
        Some(self)
    }

    fn set_checks(&mut self, checks: Checks) {
        if std::mem::replace(&mut self.checks, checks) != checks
            && matches!(self.call(Request::SetChecks(checks)), Ok(false))
        {
            self.warning =
                Some("The program runs under `lanedb check`, whose findings are reported and don't stop it.".into());
        }
    }

    fn host_detached(&mut self) {
        self.hang_up();
    }
}

impl Watchpoints for RemoteTarget {
    fn insert(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        self.call(Request::InsertWatch(id, watch))
    }

    fn remove(&mut self, id: WatchId) -> Result<()> {
        self.command(Request::RemoveWatch(id))
    }
}
