//! The end that is with the GPU.

use std::io::{self, IoSlice, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;

use lanedb_target::{Annotator, Checks, Control, Event, Gpu, Inspect, Scope, StopReason, Watchpoints};
use nix::sys::signal::SigSet;
use nix::sys::socket::{ControlMessage, MsgFlags, getsockopt, sendmsg, sockopt::PeerCredentials};
use serde::Serialize;
use serde_bytes::{ByteBuf, Bytes};

use super::messages::{CHUNK, Failure, GREETING, GpuEvent, Request, receive, send};
use crate::debug::VirtualTarget;
use crate::debug::inventory::{Inventory, architecture_key};
use crate::server::{status_number, wait_for};
use crate::{Error, Result, VirtualGpu};

/// Is given the process id of a program whose kernel has faulted, and may have a debugger attach to it.
type FaultHandler = Box<dyn FnOnce(u32) + Send>;

/// Lets the debugger that has attached to a program reach the program's GPU.
pub struct Monitor {
    gpu: VirtualGpu,
    annotator: Arc<dyn Annotator>,
    on_fault: Option<FaultHandler>,
    /// Keeps a wave that faults where it is, while there is a handler and no debugger.
    guard: Option<VirtualTarget>,
}

impl Monitor {
    /// One that does nothing until it is [started](Monitor::start).
    pub fn new(gpu: &VirtualGpu, annotator: Arc<dyn Annotator>) -> Monitor {
        Monitor { gpu: gpu.clone(), annotator, on_fault: None, guard: None }
    }

    /// Has the GPU stay as it is at its first fault until `handler` returns. No kernel runs before the start.
    pub fn on_fault(&mut self, handler: impl FnOnce(u32) + Send + 'static) -> Result<()> {
        self.guard = Some(self.gpu.attach()?);
        self.on_fault = Some(Box::new(handler));
        Ok(())
    }

    /// Serves the debuggers of the process `pid`, on a thread that lasts as long as this process.
    pub fn start(self, pid: u32) -> Result<()> {
        let listener = super::address(pid).and_then(|address| UnixListener::bind_addr(&address));
        let thread = std::thread::Builder::new().name("gpu monitor".into());
        let started = listener.and_then(|listener| thread.spawn(move || self.listen(&listener, pid)));
        started.map(drop).map_err(|error| Error::io("listening for debuggers", error))
    }

    fn listen(mut self, listener: &UnixListener, pid: u32) -> Result<()> {
        // Signals are for the thread that waits for them. If this fails, they are merely handled here.
        let _ = SigSet::all().thread_block();
        loop {
            if self.on_fault.is_some() && self.guard.is_none() {
                self.guard = Some(self.gpu.attach()?);
            }
            let stops = self.guard.as_mut().map(run_to_fault).unwrap_or_default();
            if !stops.is_empty()
                && let (Some(target), Some(handler)) = (self.guard.take(), self.on_fault.take())
            {
                self.handle_fault(target, stops, handler, listener, pid);
                continue;
            }
            let watched: Vec<_> =
                [listener.as_fd()].into_iter().chain(self.guard.as_ref().map(Control::event_fd)).collect();
            if wait_for(&watched, None)[0]
                && let Some(socket) = accept_tracer(listener, pid)
            {
                self.guard = None;
                self.serve(self.gpu.attach()?, Vec::new(), &socket);
            }
        }
    }

    /// Runs `handler`, and serves the debugger that it starts. A wave that is then let go faults again, for good.
    fn handle_fault(
        &self,
        target: VirtualTarget,
        stops: Vec<Event>,
        handler: FaultHandler,
        listener: &UnixListener,
        pid: u32,
    ) {
        let Ok((ended, running)) = io::pipe() else { return };
        std::thread::scope(|scope| {
            scope.spawn(move || {
                handler(pid);
                drop(running);
            });
            while !wait_for(&[ended.as_fd(), listener.as_fd()], None)[0] {
                if let Some(socket) = accept_tracer(listener, pid) {
                    return self.serve(target, stops, &socket);
                }
            }
        });
    }

    /// Serves one debugger until it hangs up. It hears first of the code that is loaded, and then of `stops`.
    fn serve(&self, mut target: VirtualTarget, stops: Vec<Event>, socket: &UnixStream) {
        target.set_annotator(self.annotator.clone());
        // The checks of `lanedb check` are not the debugger's to replace.
        let may_check = target.lock().tools.observer.is_none();
        let mut state = target.lock();
        let loaded = Event::Loaded(state.modules.iter().map(|module| module.object.module()).collect());
        state.debugger_mut().start_over([loaded].into_iter().chain(stops));
        drop(state);
        let mut outcome = greet(socket, target.event_fd());
        while outcome.is_ok() {
            outcome = receive(socket).and_then(|request| answer(&mut target, request, may_check, socket));
        }
        target.set_checks(Checks::default());
    }
}

/// Takes the GPU's events. If they are of faults it pauses the GPU and gives those, and otherwise it lets it run.
fn run_to_fault(target: &mut VirtualTarget) -> Vec<Event> {
    let mut events: Vec<Event> = std::iter::from_fn(|| target.next_event().ok()?).collect();
    events.retain(|event| matches!(event, Event::Stopped { reason: StopReason::Signal(_), .. }));
    // This GPU can't refuse a scope.
    let _ = target.set_scope(if events.is_empty() { Scope::All } else { Scope::None });
    events
}

/// Anybody can connect to an abstract name. The kernel has already decided who may debug the program, so only the
/// process that is doing so gets its GPU, and through that its memory.
fn accept_tracer(listener: &UnixListener, pid: u32) -> Option<UnixStream> {
    let (socket, _) = listener.accept().ok()?;
    let (peer, tracer) = (getsockopt(&socket, PeerCredentials).ok()?.pid(), status_number(pid, "TracerPid")?);
    Path::new(&format!("/proc/{peer}/task/{tracer}")).exists().then_some(socket)
}

fn greet(socket: &UnixStream, events: BorrowedFd<'_>) -> io::Result<()> {
    let rights = [ControlMessage::ScmRights(&[events.as_raw_fd()])];
    sendmsg::<()>(socket.as_raw_fd(), &[IoSlice::new(&[0])], &rights, MsgFlags::MSG_NOSIGNAL, None)?;
    send(socket, &GREETING)
}

fn answer(target: &mut VirtualTarget, request: Request, may_check: bool, socket: &UnixStream) -> io::Result<()> {
    fn reply<T: Serialize>(socket: &UnixStream, outcome: lanedb_target::Result<T>) -> io::Result<()> {
        send(socket, &outcome.map_err(Failure::from))
    }
    match request {
        Request::Threads => reply(socket, Ok(target.threads())),
        Request::ThreadInfo(thread) => reply(socket, target.thread_info(thread)),
        Request::Architecture(thread) => reply(socket, target.architecture(thread).map(architecture_key)),
        Request::ModuleArchitecture(id) => reply(socket, target.module_architecture(id).map(architecture_key)),
        Request::ActiveLanes(thread) => reply(socket, target.active_lanes(thread)),
        Request::ReadMemory(focus, address, size) => {
            let mut bytes = vec![0; CHUNK.min(size as usize)];
            let outcome = target.read_memory(focus, address, &mut bytes).map_err(Failure::from);
            reply(socket, Ok((ByteBuf::from(bytes), outcome)))
        }
        Request::ReadRegister(focus, register) => {
            reply(socket, target.read_register(focus, register).map(ByteBuf::from))
        }
        Request::Callers(focus) => reply(socket, target.callers(focus)),
        Request::LaneId(focus) => reply(socket, target.lane_id(focus)),
        Request::Activity(wave) => reply(socket, Ok(target.activity(wave))),
        Request::Inventory => reply(socket, Ok(Inventory::of(target))),
        Request::Save(stop) => {
            let outcome = target.save(stop.as_ref(), &mut Pieces(socket));
            send(socket, &Bytes::new(&[])).and_then(|()| reply(socket, outcome))
        }
        Request::NextEvent => reply(socket, target.next_event().map(|event| event.map(GpuEvent::from))),
        Request::SetScope(scope) => reply(socket, target.set_scope(scope)),
        Request::Hold(thread) => reply(socket, target.hold(thread)),
        Request::Resume(thread, resume) => reply(socket, target.resume(thread, resume)),
        Request::WriteMemory(focus, address, bytes) => reply(socket, target.write_memory(focus, address, &bytes)),
        Request::WriteRegister(focus, register, bytes) => reply(socket, target.write_register(focus, register, &bytes)),
        Request::InsertBreakpoint(address, filter) => {
            reply(socket, target.insert_breakpoint(address, filter.map(Arc::new)))
        }
        Request::RemoveBreakpoint(address) => reply(socket, target.remove_breakpoint(address)),
        Request::InsertWatch(id, watch) => reply(socket, target.insert(id, watch)),
        Request::RemoveWatch(id) => reply(socket, target.remove(id)),
        Request::SetChecks(checks) => {
            if may_check {
                target.set_checks(checks);
            }
            reply(socket, Ok(may_check || checks == Checks::default()))
        }
    }
}

/// Sends what is written to it as one message after another, none of them empty.
struct Pieces<'a>(&'a UnixStream);

impl Write for Pieces<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(CHUNK)];
        if !piece.is_empty() {
            send(self.0, &Bytes::new(piece))?;
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
