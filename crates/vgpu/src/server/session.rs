//! One program, from its greeting until it hangs up.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use lanedb_check::Polling;
use lanedb_wire::{Failure, Reply, Request, Span, VERSION, Welcome, unframe};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::accesses::HeldAccesses;
use super::calls::Code;
use super::crowd::Crowd;
use super::delays::Delays;
use super::drain::Drains;
use super::progress::DrawProgress;
use super::queues::Queues;
use super::shortcut::{Shortcut, this_core};
use super::socket::{ProtocolError, Receiver, send};
use super::{Service, Supervisor};
use crate::schedule::Assistant;
use crate::{Cause, Context, Fault, HostCall, Output, Program, VirtualGpu, lock};

/// The most threads of a program that can wait for the GPU at once.
const MOST_LINES: usize = 1 << 16;

/// The longest that the ring is served with no look at the descriptors.
const LONGEST_LINGERING: Duration = Duration::from_millis(2);

/// The server thread's end of a program's socket.
pub(super) struct Connection {
    gpu: VirtualGpu,
    service: Service,
    pid: Pid,
    receiver: Receiver,
    session: Option<Arc<Mutex<Session>>>,
    shortcut: Option<Arc<Shortcut>>,
    /// Room for what is taken out of its ring.
    posted: Vec<u8>,
    /// What was wrong with that.
    failure: Option<ProtocolError>,
    assistant: Assistant,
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
    pub delays: Delays,
    pub crowd: Crowd,
    /// Present if the program reports its accesses to memory that it shares with the GPU.
    pub held: Option<HeldAccesses>,
    /// Whether it last had loads that it couldn't report.
    pub may_poll_unseen: bool,
    /// What has been worked out about each of its instructions that has faulted, by its address and its caller's.
    pub polling: HashMap<(u64, u64), Polling>,
    /// Under a check, the return addresses of its last launch.
    pub last_launch: Vec<u64>,
    /// When each event was last stamped, in nanoseconds of `CLOCK_MONOTONIC`, which the program can read too.
    pub stamps: HashMap<u64, u64>,
    pub progress: Option<DrawProgress>,
    /// When the wait began whose progress is shown.
    pub waiting_since: Option<Instant>,
    pub supervisor: Option<Arc<dyn Supervisor>>,
    /// Whether a kernel has faulted. Nothing more runs.
    pub aborted: bool,
    /// Whether a program in HIP has asked not to be aborted then.
    survives_faults: bool,
    /// What the program is told of the fault, if it isn't aborted.
    sticky: Option<Failure>,
    /// The file for its next call.
    pub lent: Option<OwnedFd>,
    pub shortcut: Option<Arc<Shortcut>>,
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
            shortcut: None,
            posted: Vec::new(),
            failure: None,
            assistant: Assistant::new(gpu.scheduler().clone()),
        }
    }

    /// Serves the ring for as long as the program keeps it busy. Gives how long it can then go without
    /// [`handle_input`](Connection::handle_input), if nothing arrives.
    pub fn linger(&mut self) -> Option<Duration> {
        let start = Instant::now();
        loop {
            if self.shortcut.as_ref().is_some_and(|shortcut| shortcut.linger(this_core())) {
                self.failure = self.serve_requests().err();
            } else if lock(self.session.as_ref()?).wake_next(true).crowd.dismiss() {
                break;
            } else {
                std::thread::yield_now();
            }
            if self.failure.is_some() || start.elapsed() > LONGEST_LINGERING {
                return Some(Duration::ZERO);
            }
        }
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
        self.failure.take().map_or(Ok(()), Err)?;
        let open = self.receiver.receive()?;
        self.serve_requests().map(|()| open)
    }

    fn serve_requests(&mut self) -> Result<(), ProtocolError> {
        self.assistant.stand_by();
        let outcome = self.take_requests();
        self.assistant.work();
        outcome
    }

    fn take_requests(&mut self) -> Result<(), ProtocolError> {
        if let (Some(shortcut), Some(session)) = (&self.shortcut, &self.session) {
            self.posted.clear();
            shortcut.collect(&mut self.posted);
            let mut rest = &self.posted[..];
            while !rest.is_empty() {
                let (request, length) = unframe(rest).ok().flatten().ok_or(ProtocolError("a malformed message"))?;
                lock(session).handle(request, &mut self.receiver)?;
                rest = &rest[length..];
            }
        }
        while let Some(request) = self.receiver.request()? {
            match (&self.session, request) {
                (_, Request::Wake) => {}
                (Some(session), request) => {
                    self.shortcut.iter().for_each(|shortcut| shortcut.was_bypassed());
                    let mut session = lock(session);
                    session.handle(request, &mut self.receiver)?;
                    self.shortcut.clone_from(&session.shortcut);
                }
                (None, Request::Hello { version: VERSION, reserved }) => self.greet(reserved)?,
                (None, _) => return Err(ProtocolError("a greeting from another version of lanedb")),
            }
        }
        if let Some(session) = &self.session {
            let mut session = lock(session);
            session.advance();
            session.show_progress();
            // Under the checker, when a wait ends is a matter for its delays.
            let lines = if session.delays.is_on { 0 } else { session.lines.len() };
            session.crowd.attend(lines);
            session.wake_next(false);
        }
        Ok(())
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
                delays: Delays::new(checks_host),
                crowd: Crowd::default(),
                held: None,
                may_poll_unseen: false,
                polling: HashMap::new(),
                last_launch: Vec::new(),
                stamps: HashMap::new(),
                aborted: false,
                survives_faults: false,
                sticky: None,
                lent: None,
                shortcut: None,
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
            session.shortcut = None;
            let is_abandoned = !std::mem::replace(&mut session.aborted, true) && session.queues.has_launches();
            session.supervisor.iter().filter(|_| is_abandoned).for_each(|supervisor| supervisor.kernel_abandoned());
            session.hide_progress();
            session.context.close();
        }
    }
}

impl Session {
    fn handle(&mut self, request: Request, receiver: &mut Receiver) -> Result<(), ProtocolError> {
        self.delays.has_called = true;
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
            Request::Reset { device } => drop(self.context.check(|checker| checker.device_was_reset(device))),
            Request::ForgetEvent { event } => drop(self.stamps.remove(&event)),
            Request::Wake => {}
            Request::SurviveFaults => self.survives_faults = true,
            Request::Lend => self.lent = Some(receiver.descriptor()?),
            Request::WatchHost => self.watch_host(receiver.descriptor()?, receiver.descriptor()?)?,
            Request::Bar { address, devices } => drop(self.context.check(|checker| checker.barred(address, devices))),
            Request::Abandon { address, site } => {
                self.context.check(|checker| checker.retired(&HostCall { queue: None, callers: site }, address));
            }
            Request::Threaded => self.delays.has_threads = true,
            Request::Unwatched { reason } => drop(self.context.check(|checker| checker.host_is_unwatched(&reason))),
            Request::Call { line, call } if (line as usize) < self.lines.len() => self.call(line, call),
            Request::Call { .. } => return Err(ProtocolError("a call on a line that it hasn't opened")),
        }
        self.advance();
        Ok(())
    }

    pub fn reply(&self, line: u32, reply: &Reply, descriptor: Option<&OwnedFd>) {
        if !self.shortcut.as_ref().is_some_and(|it| it.deliver(line, descriptor.is_none().then_some(reply))) {
            send(&self.lines[line as usize], reply, descriptor);
        }
    }

    /// Answers the next of a crowd if its time has come.
    fn wake_next(&mut self, is_idle: bool) -> &mut Session {
        self.crowd.next(is_idle).inspect(|&line| self.reply(line, &Reply::Done, None));
        self
    }

    /// The answer to every wait once a kernel has faulted.
    pub fn reply_after_fault(&self) -> Reply {
        self.sticky.map_or(Reply::Abort, |failure| Reply::Failed { failure, message: String::new() })
    }

    /// Explains a fault and aborts the program, as ROCm 6 does. One that is in CUDA or has asked to survive gets an
    /// error and goes on, unless it is being checked, or the fault is one that hardware wouldn't have.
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
            _ if !(fault.position.is_cuda || self.survives_faults) || self.context.check(|_| ()).is_some() => None,
            Cause::Memory { .. } | Cause::Jump(_) => Some(Failure::KernelAddress),
            Cause::Abort if fault.position.is_cuda => Some(Failure::KernelAssertion),
            Cause::Abort | Cause::Trap(_) => Some(Failure::KernelTrap),
            _ => None,
        };
        // A thread that is waiting aborts in its own call, which makes the more useful backtrace.
        if self.sticky.is_none()
            && !self.queues.has_waiters()
            && !self.drains.are_waiting()
            && !self.delays.has_answers()
        {
            let _ = kill(self.pid, Signal::SIGABRT);
        }
    }
}
