//! One program, from its greeting until it hangs up.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use lanedb_check::Polling;
use lanedb_wire::{Failure, Reply, Request, Span, VERSION, Welcome};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::calls::Code;
use super::drain::Drains;
use super::progress::DrawProgress;
use super::queues::Queues;
use super::socket::{ProtocolError, Receiver, send};
use super::{Service, Supervisor};
use crate::{Cause, Context, Fault, Output, Program, VirtualGpu, lock};

/// The most threads of a program that can wait for the GPU at once.
const MOST_LINES: usize = 1 << 16;

/// The server thread's end of a program's socket.
pub(super) struct Connection {
    gpu: VirtualGpu,
    service: Service,
    pid: Pid,
    receiver: Receiver,
    session: Option<Arc<Mutex<Session>>>,
}

/// All that a program has asked for. The server thread and the workers that end its kernels take turns with it.
pub(super) struct Session {
    pub gpu: VirtualGpu,
    pub context: Context,
    pub pid: Pid,
    pub this: Weak<Mutex<Session>>,
    pub code: Code,
    pub queues: Queues,
    pub drains: Drains,
    /// Whether the program reports its accesses to memory that it shares with the GPU.
    pub is_watching: bool,
    /// Whether it last had loads that it couldn't report.
    pub may_poll_unseen: bool,
    /// What has been worked out about each of its instructions that has faulted, by its address and its caller's.
    pub polling: HashMap<(u64, u64), Polling>,
    pub began: Instant,
    /// When each event was last stamped, in nanoseconds since the session began.
    pub stamps: HashMap<u64, u64>,
    pub progress: Option<DrawProgress>,
    /// When the wait began whose progress is shown.
    pub waiting_since: Option<Instant>,
    pub supervisor: Option<Arc<dyn Supervisor>>,
    /// Whether a kernel has faulted. Nothing more runs.
    pub aborted: bool,
    /// What a CUDA program is told of that, in place of being aborted.
    sticky: Option<Failure>,
    /// The file for its next call.
    pub lent: Option<OwnedFd>,
    lines: Vec<OwnedFd>,
}

impl Connection {
    pub fn new(gpu: &VirtualGpu, service: &Service, socket: UnixStream, pid: Pid) -> Connection {
        Connection {
            gpu: gpu.clone(),
            service: service.clone(),
            pid,
            receiver: Receiver::new(socket.into()),
            session: None,
        }
    }

    /// How long it can go without [`handle_input`](Connection::handle_input), if nothing arrives.
    pub fn timeout(&self) -> Option<Duration> {
        let session = lock(self.session.as_ref()?);
        session.queues.timeout().or(session.drains.timeout()).or(session.timeout())
    }

    /// Deals with what has arrived, and says whether the connection goes on.
    pub fn handle_input(&mut self) -> bool {
        self.try_handle_input().unwrap_or_else(|ProtocolError(what)| {
            self.complain(&format!("the program sent the virtual GPU {what}, and has lost the use of it"));
            false
        })
    }

    fn try_handle_input(&mut self) -> Result<bool, ProtocolError> {
        let open = self.receiver.receive()?;
        while let Some(request) = self.receiver.request()? {
            match (&self.session, request) {
                (Some(session), request) => lock(session).handle(request, &mut self.receiver)?,
                (None, Request::Hello { version: VERSION, reserved }) => self.greet(reserved)?,
                (None, _) => return Err(ProtocolError("a greeting from another version of lanedb")),
            }
        }
        if let Some(session) = &self.session {
            let mut session = lock(session);
            session.advance();
            session.show_progress();
        }
        Ok(open)
    }

    fn greet(&mut self, reserved: Span) -> Result<(), ProtocolError> {
        let (stdout, stderr) = (self.receiver.descriptor()?, self.receiver.descriptor()?);
        let window = reserved.address..reserved.address.saturating_add(reserved.size);
        let program = Program { pid: self.pid.as_raw() as u32, window, stdout, stderr };
        let context = self.gpu.connect(program).map_err(|error| {
            self.complain(&error.to_string());
            ProtocolError("addresses that it can't use")
        })?;
        let line = self.receiver.as_fd().try_clone_to_owned().map_err(|_| ProtocolError("one descriptor too many"))?;
        let Service { launch_sites, asks_at_exit, .. } = self.service;
        let checks_host = context.check(|checker| checker.checks_host()).unwrap_or(false);
        let welcome = Welcome {
            devices: self.gpu.agents(),
            launch_sites,
            asks_at_exit: asks_at_exit || checks_host,
            checks_host,
        };
        send(&line, &Reply::Welcome { welcome }, self.service.supervisor.as_ref().and_then(|it| it.saved_findings()));
        self.session = Some(Arc::new_cyclic(|this| {
            Mutex::new(Session {
                gpu: self.gpu.clone(),
                progress: self.service.progress.filter(|_| context.console().is_terminal()),
                waiting_since: None,
                supervisor: self.service.supervisor.clone(),
                context,
                pid: self.pid,
                this: this.clone(),
                code: Code::default(),
                queues: Queues::default(),
                drains: Drains::default(),
                is_watching: false,
                may_poll_unseen: false,
                polling: HashMap::new(),
                began: Instant::now(),
                stamps: HashMap::new(),
                aborted: false,
                sticky: None,
                lent: None,
                lines: vec![line],
            })
        }));
        Ok(())
    }

    fn complain(&self, message: &str) {
        match &self.session {
            Some(session) => lock(session).context.console().complain(message),
            None => eprintln!("lanedb: {message}"),
        }
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.receiver.as_fd()
    }
}

impl Drop for Connection {
    /// A worker may hold the session a moment longer, and the program's kernels must end now.
    fn drop(&mut self) {
        if let Some(session) = &self.session {
            let mut session = lock(session);
            let is_abandoned = !std::mem::replace(&mut session.aborted, true) && session.queues.has_launches();
            session.supervisor.iter().filter(|_| is_abandoned).for_each(|supervisor| supervisor.kernel_abandoned());
            session.hide_progress();
            session.context.close();
        }
    }
}

impl Session {
    fn handle(&mut self, request: Request, receiver: &mut Receiver) -> Result<(), ProtocolError> {
        match request {
            Request::Hello { .. } => return Err(ProtocolError("a second greeting")),
            Request::OpenLine if self.lines.len() == MOST_LINES => {
                return Err(ProtocolError("too many waiting threads"));
            }
            Request::OpenLine => self.lines.push(receiver.descriptor()?),
            Request::Redirect => self.context.console().redirect(receiver.descriptor()?, receiver.descriptor()?),
            Request::OpenQueue { queue, device } => self.open_queue(queue, device)?,
            Request::CloseQueue { queue } => self.close_queue(queue),
            Request::Enqueue { queue, after, operation, site } => self.enqueue(queue, after, operation, site)?,
            Request::CallbackReturned { queue } => self.callback_returned(queue)?,
            Request::ForgetEvent { event } => drop(self.stamps.remove(&event)),
            Request::Lend => self.lent = Some(receiver.descriptor()?),
            Request::WatchHost => self.watch_host(receiver.descriptor()?)?,
            Request::Call { line, call } if (line as usize) < self.lines.len() => self.call(line, call),
            Request::Call { .. } => return Err(ProtocolError("a call on a line that it hasn't opened")),
        }
        self.advance();
        Ok(())
    }

    pub fn reply(&self, line: u32, reply: &Reply, descriptor: Option<&OwnedFd>) {
        send(&self.lines[line as usize], reply, descriptor);
    }

    /// The answer to every wait once a kernel has faulted.
    pub fn reply_after_fault(&self) -> Reply {
        self.sticky.map_or(Reply::Abort, |failure| Reply::Failed { failure, message: String::new() })
    }

    /// Explains a fault and aborts the program, as ROCm does. A program in CUDA gets an error and goes on, unless it is
    /// being checked, or the fault is one that NVIDIA's GPUs wouldn't have.
    pub fn fail(&mut self, fault: &Fault) {
        if std::mem::replace(&mut self.aborted, true) {
            return;
        }
        self.hide_progress();
        match self.supervisor.as_ref().map(|supervisor| supervisor.faulted(fault)) {
            Some(text) => self.context.console().print(Output::Error, text.as_bytes()),
            None => self.context.console().complain(&fault.to_string()),
        }
        self.sticky = match fault.cause {
            _ if !fault.position.is_cuda || self.context.check(|_| ()).is_some() => None,
            Cause::Memory { .. } | Cause::Jump(_) => Some(Failure::KernelAddress),
            Cause::Abort => Some(Failure::KernelAssertion),
            Cause::Trap(_) => Some(Failure::KernelTrap),
            _ => None,
        };
        // A thread that is waiting aborts in its own call, which makes the more useful backtrace.
        if self.sticky.is_none() && !self.queues.has_waiters() && !self.drains.are_waiting() {
            let _ = kill(self.pid, Signal::SIGABRT);
        }
    }
}
