//! Serves a program's `libamdhip64`: everything between its messages and its [`Context`](crate::Context).
//!
//! One thread reads the socket and never waits for the program, so a host thread that is stopped in mid-call holds up
//! nothing. It runs small kernels itself, and the GPU's workers move the queues on as the others end.

mod accesses;
mod activity;
mod calls;
mod crowd;
mod delays;
mod drain;
mod host;
mod image;
mod operations;
mod progress;
mod queues;
mod session;
mod shortcut;
mod socket;
#[cfg(test)]
mod tests;
mod waits;
mod x86;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::signal::SigSet;
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::{Pid, geteuid};

pub use self::progress::{DrawProgress, Progress};
use self::session::Connection;
use crate::{Error, Fault, Result, VirtualGpu};

/// How a program is served.
#[derive(Clone, Default)]
pub struct Service {
    /// Whether launches and copies say where in the host's code they were made. Allocations always do.
    pub launch_sites: bool,
    /// If given, a long wait shows its progress on the program's terminal.
    pub progress: Option<DrawProgress>,
    /// Who has a say in how the program ends.
    pub supervisor: Option<Arc<dyn Supervisor>>,
    /// Whether the program, as it exits, waits for [`Supervisor::fails_at_exit`].
    pub asks_at_exit: bool,
}

/// Has a say in how a program ends.
pub trait Supervisor: Send + Sync {
    /// The program is about to be aborted for a bug in a kernel. Gives the whole lines to print first.
    fn faulted(&self, fault: &Fault) -> String;

    /// The program has given the GPU a code object, which was loaded or was for other chips than the GPU's.
    fn code_offered(&self, _is_loaded: bool) {}

    /// The program is about to learn that work which it gave the GPU has ended.
    fn work_ended(&self) {}

    /// The program has gone, and one of its launches has not ended.
    fn kernel_abandoned(&self) {}

    /// A file of [`lanedb_wire::SAVED_FINDINGS_SIZE`] bytes for the program to keep.
    fn saved_findings(&self) -> Option<&OwnedFd> {
        None
    }

    /// The program is exiting. Says whether it must fail even if it meant to succeed.
    fn fails_at_exit(&self) -> bool {
        false
    }
}

/// Serves a child of this process on a thread of its own, until it is dropped. A child that calls `exec` starts
/// afresh. Its own children are turned away, and start servers for themselves unless a debugger has given them one.
pub struct Server {
    name: String,
    stop: Arc<EventFd>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    /// Listens on a new socket, which has no file and serves no other user.
    pub fn start(gpu: VirtualGpu, service: Service) -> Result<Server> {
        Server::start_named(gpu, service, unique_name(), None)
    }

    /// Serves the process `pid`, which has inherited the name of an ancestor's `socket`.
    pub fn start_for(gpu: VirtualGpu, service: Service, socket: &str, pid: u32) -> Result<Server> {
        Server::start_named(gpu, service, lanedb_wire::own_socket(socket, pid), Some(Pid::from_raw(pid as i32)))
    }

    fn start_named(gpu: VirtualGpu, service: Service, name: String, client: Option<Pid>) -> Result<Server> {
        let start = || {
            let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
            listener.set_nonblocking(true)?;
            let stop = Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC)?);
            let stopped = stop.clone();
            let thread = std::thread::Builder::new().name("gpu server".into());
            let thread = thread.spawn(move || listen(&gpu, &service, &listener, client, stopped.as_fd()))?;
            io::Result::Ok(Server { name, stop, thread: Some(thread) })
        };
        start().map_err(|error| Error::io("listening for the program", error))
    }

    /// Whether this process made the socket with this [name](Server::name).
    pub fn is_of_this_process(name: &str) -> bool {
        name.starts_with(&format!("lanedb-{}-", std::process::id()))
    }

    /// What the program must have in [`lanedb_wire::variables::SOCKET`].
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let (Ok(_), Some(thread)) = (self.stop.write(1), self.thread.take()) {
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

/// Serves the program at the other end of `socket` until it hangs up.
pub fn serve(gpu: &VirtualGpu, service: &Service, socket: UnixStream) -> Result<()> {
    let peer = getsockopt(&socket, PeerCredentials).map_err(|error| Error::io("identifying the program", error))?;
    let mut connection = Connection::new(gpu, service, socket, Pid::from_raw(peer.pid()));
    loop {
        let timeout = connection.linger();
        wait_for(&[connection.as_fd()], timeout);
        if !connection.handle_input() {
            return Ok(());
        }
    }
}

fn listen(gpu: &VirtualGpu, service: &Service, listener: &UnixListener, client: Option<Pid>, stop: BorrowedFd<'_>) {
    // Signals are for the thread that waits for them. If this fails, they are merely handled here.
    let _ = SigSet::all().thread_block();
    let mut current: Option<Connection> = None;
    loop {
        let timeout = current.as_mut().and_then(Connection::linger);
        let watched: Vec<_> = [stop, listener.as_fd()].into_iter().chain(current.as_ref().map(AsFd::as_fd)).collect();
        let ready = wait_for(&watched, timeout);
        // What a program sent just before it ended says whether it left a kernel unfinished.
        if ready[0] && ready.get(2) != Some(&true) {
            return;
        }
        current.take_if(|connection| !connection.handle_input());
        if let Some((socket, pid)) = ready[1].then(|| accept(listener, client)).flatten() {
            current = Some(Connection::new(gpu, service, socket, pid));
        }
    }
}

/// Accepts the `client`, or with none a child of this process.
fn accept(listener: &UnixListener, client: Option<Pid>) -> Option<(UnixStream, Pid)> {
    let (socket, _) = listener.accept().ok()?;
    let peer = getsockopt(&socket, PeerCredentials).ok()?;
    let pid = Pid::from_raw(peer.pid());
    let is_child = || status_number(pid.as_raw() as u32, "PPid") == Some(std::process::id());
    (peer.uid() == geteuid().as_raw() && client.map_or_else(is_child, |client| client == pid)).then_some((socket, pid))
}

/// The first number in a field of `/proc/PID/status`.
pub(crate) fn status_number(pid: u32, field: &str) -> Option<u32> {
    let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?.split_whitespace().next()?.parse().ok()
}

/// Sleeps until a descriptor can be read or `timeout` runs out, and says which can.
pub(crate) fn wait_for(descriptors: &[BorrowedFd<'_>], timeout: Option<Duration>) -> Vec<bool> {
    let mut polled: Vec<_> = descriptors.iter().map(|&descriptor| PollFd::new(descriptor, PollFlags::POLLIN)).collect();
    let timeout = timeout.and_then(|timeout| timeout.try_into().ok()).unwrap_or(PollTimeout::NONE);
    while poll(&mut polled, timeout) == Err(Errno::EINTR) {}
    polled.iter().map(|descriptor| descriptor.any().unwrap_or(true)).collect()
}

/// Containers that share a network share these names too, and may have the same process ids.
fn unique_name() -> String {
    static SERVERS: AtomicU32 = AtomicU32::new(0);
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!("lanedb-{}-{}-{time:x}", std::process::id(), SERVERS.fetch_add(1, Ordering::Relaxed))
}
