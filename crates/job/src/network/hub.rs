//! The console's end: starts the launcher, and takes in the agents that it starts.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, TcpListener, TcpStream};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lanedb_engine::plain_words;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use socket2::SockRef;

use super::invitation::{Invitation, VARIABLES};
use super::link::{self, Key, Sender};
use super::messages::{Hello, ToConsole};

/// The one address to listen at, in place of all of IPv4's.
const ADDRESS_VARIABLE: &str = "LANEDB_JOB_ADDRESS";
/// Anybody can connect, so few threads serve those who have yet to show the secret. The others wait in the backlog.
const MOST_STRANGERS: usize = 128;
const BACKLOG: i32 = 4096;
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// News of a job. Each connection has its own number.
pub enum Arrival {
    /// An agent has shown the secret.
    Joined(usize, Hello, Sender),
    /// It has said something.
    Message(usize, ToConsole),
    /// Its link has ended, for this reason.
    Closed(usize, String),
    /// The launcher has ended.
    Ended(ExitStatus),
}

/// A job whose launcher has been started. Dropping it stops listening.
pub struct Hub {
    listener: Arc<TcpListener>,
    launcher: Pid,
    status: Arc<OnceLock<ExitStatus>>,
}

impl Hub {
    /// Runs `launcher` with an invitation in its environment. Other threads give the news to `post`.
    pub fn start(mut launcher: Command, post: impl Fn(Arrival) + Clone + Send + 'static) -> io::Result<Hub> {
        let address = listening_address()?;
        let listener = TcpListener::bind((address, 0))
            .map_err(|error| io::Error::other(format!("can't listen at {address}: {}", plain_words(error))))?;
        SockRef::from(&listener).listen(BACKLOG)?;
        let invitation = Invitation::new(listener.local_addr()?)?;
        let text = invitation.encode()?;
        let mut child = launcher.envs(VARIABLES.map(|name| (name, &text))).spawn().map_err(|error| {
            io::Error::other(format!("can't run {}: {}", launcher.get_program().display(), plain_words(error)))
        })?;
        // Each rank takes a descriptor, and the usual soft limit is 1,024.
        let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));

        let hub = Hub { listener: listener.into(), launcher: Pid::from_raw(child.id() as i32), status: Arc::default() };
        let (listener, status, post_end) = (hub.listener.clone(), hub.status.clone(), post.clone());
        std::thread::spawn(move || post_end(Arrival::Ended(*status.get_or_init(|| child.wait().unwrap_or_default()))));
        std::thread::spawn(move || accept_all(&listener, invitation.key, post));
        Ok(hub)
    }

    /// How the launcher ended, if it has.
    pub fn status(&self) -> Option<ExitStatus> {
        self.status.get().copied()
    }

    /// Asks the launcher to end the job.
    pub fn terminate(&self) {
        if self.status().is_none() {
            let _ = kill(self.launcher, Signal::SIGTERM);
        }
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let _ = SockRef::from(&*self.listener).shutdown(std::net::Shutdown::Read);
    }
}

fn listening_address() -> io::Result<IpAddr> {
    match std::env::var_os(ADDRESS_VARIABLE).filter(|text| !text.is_empty()) {
        None => Ok(Ipv4Addr::UNSPECIFIED.into()),
        Some(text) => (text.to_string_lossy().parse())
            .map_err(|_| io::Error::other(format!("{ADDRESS_VARIABLE} is {text:?}, which is not an IP address"))),
    }
}

fn accept_all(listener: &TcpListener, key: Key, post: impl Fn(Arrival) + Clone + Send + 'static) {
    let strangers = Arc::new(AtomicUsize::new(0));
    for number in 0.. {
        while strangers.load(Ordering::Relaxed) >= MOST_STRANGERS {
            std::thread::sleep(RETRY_INTERVAL);
        }
        match listener.accept() {
            Ok((socket, _)) => {
                let (post, count) = (post.clone(), strangers.clone());
                strangers.fetch_add(1, Ordering::Relaxed);
                if std::thread::Builder::new().spawn(move || listen_to(socket, &key, number, &count, post)).is_err() {
                    strangers.fetch_sub(1, Ordering::Relaxed);
                }
            }
            // It has been shut down.
            Err(error) if error.kind() == ErrorKind::InvalidInput => return,
            Err(_) => std::thread::sleep(RETRY_INTERVAL),
        }
    }
}

fn listen_to(socket: TcpStream, key: &Key, number: usize, strangers: &AtomicUsize, post: impl Fn(Arrival)) {
    let opened = link::open(socket, key, false)
        .and_then(|(sender, mut receiver)| Ok((receiver.receive_first()?, sender, receiver)));
    strangers.fetch_sub(1, Ordering::Relaxed);
    let Ok((hello, sender, mut receiver)) = opened else { return };
    post(Arrival::Joined(number, hello, sender));
    let error = loop {
        match receiver.receive() {
            Ok(message) => post(Arrival::Message(number, message)),
            Err(error) => break error,
        }
    };
    let reason = match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => "its agent has ended".into(),
        ErrorKind::InvalidData => "its link was corrupted".into(),
        ErrorKind::TimedOut | ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable => {
            "its node doesn't answer".into()
        }
        _ => plain_words(error),
    };
    post(Arrival::Closed(number, reason));
}
